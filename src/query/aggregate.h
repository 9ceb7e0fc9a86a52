/* GROUP BY and the aggregate functions. */
#pragma once

#include "column/builder.h"
#include "column/stream.h"

/* Rows to add to their groups' states, which start as zero bytes. */
typedef struct silt_aggregate_input {
    const silt_array *values; /* Without nulls; NULL for a function that only counts. */
    const int32_t *groups;    /* NULL if all rows are of group 0. */
    size_t count;
    size_t *held; /* Grows by the bytes that the states hold outside themselves. */
} silt_aggregate_input;

/* How one function works on one type of value. */
typedef struct silt_accumulator {
    const silt_type *argument; /* What values are cast to first; NULL if only rows count. */
    const silt_type *result;
    bool nullable;
    bool compares; /* It needs an orderable argument. */
    size_t state_size;
    silt_status (*add)(void *states, const silt_aggregate_input *input, silt_error *err);
    silt_status (*finish)(const struct silt_accumulator *, const void *state, silt_builder *out,
                          silt_error *err);
    void (*release)(void *state); /* May be NULL. */
} silt_accumulator;

/* Finds the function `name`, in lower case, for `count` arguments of which the first is of `type`.
 * `count(*)` has none. The result may borrow `type`. */
silt_status silt_accumulator_find(const char *name, const silt_type *type, size_t count,
                                  silt_accumulator *out, silt_error *err);

/* Rows where an argument is null, or the filter is not true, are left out. */
typedef struct silt_aggregate {
    silt_accumulator accumulator;
    size_t first_argument, argument_count; /* Columns of the input. */
    bool distinct, has_filter;             /* The filter is the column after the arguments. */
} silt_aggregate;

/* Groups by the first `key_count` columns, and gives those and then an aggregate for each other
 * field of `schema`. With no keys there is always one row. Otherwise as in query/operators.h. */
silt_status silt_stream_aggregate(silt_stream **stream, const silt_type *schema, size_t key_count,
                                  const silt_aggregate *aggregates, silt_arena *arena,
                                  silt_error *err);
