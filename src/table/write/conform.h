/* Fits batches to a table's schema: its columns, types and rules, at every depth. */
#pragma once

#include "column/cast.h"

typedef enum silt_column_matching {
    SILT_BY_NAME_EXACT, /* Appending data: by name at all depths, with casts that keep values. */
    SILT_BY_POSITION_STORE, /* INSERT: by position, with Spark's ANSI cast. */
    SILT_BY_NAME_STORE      /* INSERT with a column list or BY NAME. */
} silt_column_matching;

/* Immutable, so threads may share it. */
typedef struct silt_conformer silt_conformer;

/* Refuses rows of the schema `from` if none could fit `to`. Borrows both, and `zone`. */
silt_status silt_conformer_new(const silt_type *from, const silt_type *to,
                               silt_column_matching matching, const silt_zone *zone,
                               silt_arena *arena, const silt_conformer **out, silt_error *err);
/* A row that does not fit is SILT_BAD_VALUE, naming its column. */
silt_status silt_conform(const silt_conformer *conformer, const silt_array *batch, silt_array **out,
                         silt_error *err);
/* The same for the values of one column, by its position in `to`. */
silt_status silt_conform_column(const silt_conformer *conformer, size_t column,
                                const silt_array *values, silt_array **out, silt_error *err);
