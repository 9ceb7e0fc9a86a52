/* Types, arrays and streams to and from short text. All that these give belongs to the fixture: do
 * not drop it. Any fault fails the test.
 *
 * Values are JSON in which ' stands for ". An atomic value may also be a string, which is read as a
 * cast reads it ('2024-03-01', 'NaN'). A struct, and so a row, is a list of its fields' values or
 * an object; a map is an object or a list of pairs; a variant is ['hex metadata', 'hex value']. */
#pragma once

#include "column/stream.h"
#include "support/fixture.h"
#include "table/scan/scan.h"

/* `bigint`, `decimal(5,2)`, `map<string,array<int>>`, `struct<a:int not null,b:date>`; the
 * intervals are `year_month` and `day_time`. */
const silt_type *rows_type(fixture *f, const char *type);
/* `id bigint not null, name string` */
const silt_type *rows_schema(fixture *f, const char *columns);

/* rows_array(f, "int", "[1, null, 3]") */
silt_array *rows_array(fixture *f, const char *type, const char *values);
silt_array *rows_array_of(fixture *f, const silt_type *type, const char *values);
/* rows_batch(f, "id int, name string", "[[1, 'a'], [2, null]]") */
silt_array *rows_batch(fixture *f, const char *columns, const char *rows);
/* A stream of that one batch. This alone is the caller's, to close or hand on. */
silt_stream *rows_stream(fixture *f, const char *columns, const char *rows);

silt_bytes rows_from_hex(fixture *f, const char *hex);

/* Hands an array to the fixture, which drops it at the end, and gives it back. */
silt_array *rows_keep(fixture *f, silt_array *array);

/* Values as Spark casts them to strings, in UTC: `1, null, 3`, and for a batch `{1, a}, {2, null}`.
 * A coded array shows its values. */
const char *rows_text(fixture *f, const silt_array *array);
/* The same for all the rows of a stream, which it closes. */
const char *rows_stream_text(fixture *f, silt_stream *stream);
/* The same with the rows' texts in byte order, for streams whose order is not fixed. */
const char *rows_stream_sorted_text(fixture *f, silt_stream *stream);
/* Runs the scan, for the same. */
const char *rows_scan_sorted_text(fixture *f, silt_scan *scan);
