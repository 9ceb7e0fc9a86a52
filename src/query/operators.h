/* Operators over streams of batches. Each puts itself in the place of `*stream`, which it then
 * owns; after a failure the caller still drops `*stream`. One that is given an `arena` takes over
 * all that it holds: its other arguments must live there, or in `*stream`. */
#pragma once

#include "column/sort_key.h"
#include "column/stream.h"
#include "expr/expr.h"

#define SILT_ALL_ROWS UINT64_MAX

/* Keeps the rows for which a bound condition is true. */
silt_status silt_stream_filter(silt_stream **stream, const silt_expr *condition, silt_arena *arena,
                               silt_error *err);
/* Gives a bound expression's values for each field of `schema`. */
silt_status silt_stream_project(silt_stream **stream, const silt_type *schema,
                                const silt_expr *const *columns, silt_arena *arena,
                                silt_error *err);
/* Skips `offset` rows and gives at most `limit`, closing its input as soon as it has them. */
silt_status silt_stream_limit(silt_stream **stream, uint64_t offset, uint64_t limit,
                              silt_error *err);
/* Keeps the first of equal rows. Every column is orderable. */
silt_status silt_stream_distinct(silt_stream **stream, silt_error *err);
/* The rows of `*stream`, then those of `*more`, whose columns have the same types. Takes `*more`
 * too. Appending to the result again does not make it deeper. */
silt_status silt_stream_append(silt_stream **stream, silt_stream **more, silt_error *err);

typedef struct silt_ordering {
    const size_t *columns; /* Of orderable types. */
    const silt_sort_order *orders;
    size_t count;
    uint64_t limit; /* Only so many first rows are wanted; at least 1. */
    silt_progress progress;
    size_t memory; /* The bytes that the sort may hold; 0 is the whole memory limit. */
} silt_ordering;

/* A stable sort, which spills to a temporary file past the memory limit. */
silt_status silt_stream_order(silt_stream **stream, const silt_ordering *ordering,
                              silt_arena *arena, silt_error *err);

typedef struct silt_sequence {
    int64_t start, end, step; /* `end` is left out; `step` is not 0. */
} silt_sequence;

/* The one column `id BIGINT NOT NULL`. */
silt_status silt_stream_of_range(silt_sequence range, silt_progress progress, silt_stream **out,
                                 silt_error *err);
/* One batch of `count` rows without columns. */
silt_status silt_stream_of_bare_rows(size_t count, silt_stream **out, silt_error *err);
