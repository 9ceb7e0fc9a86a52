/* A small result that is built cell by cell, such as DESCRIBE gives. */
#pragma once

#include "column/builder.h"
#include "column/stream.h"

typedef struct silt_report {
    silt_arena arena;
    silt_builder rows; /* Its children are the columns. */
} silt_report;

/* `columns` is SQL: "key STRING, value STRING". Release the report, which starts as zero, after a
 * failure too. */
silt_status silt_report_start(silt_report *report, const char *columns, silt_error *err);
/* Adds a row whose columns are all strings; NULL is null. */
void silt_report_texts(silt_report *report, const char *const *cells);
#define REPORT_ROW(report, ...) silt_report_texts(report, (const char *const[]){__VA_ARGS__})
silt_status silt_report_finish(silt_report *report, silt_stream **out, silt_error *err);
void silt_report_release(silt_report *report);
