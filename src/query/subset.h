/* Some columns of a wide schema. Rows are kept and moved as narrow batches of just those, and laid
 * out at their wide positions only for expressions, which let the other columns be NULL. */
#pragma once

#include "column/array.h"

typedef struct silt_subset {
    const silt_type *wide, *narrow;
    const size_t *positions; /* In `wide`, of each field of `narrow`; ascending. */
} silt_subset;

/* `chosen` has a flag for each column of `wide`. */
silt_status silt_subset_make(const silt_type *wide, const bool *chosen, silt_arena *arena,
                             silt_subset *out, silt_error *err);

/* These two share the columns, and give NULL when memory runs out. */
silt_array *silt_subset_narrow(const silt_subset *subset, const silt_array *wide);
silt_array *silt_subset_widen(const silt_subset *subset, const silt_array *narrow);

/* Puts `rows` of a narrow batch, which are as many as `wide` has, in its empty children. `wanted`
 * has a flag for each wide column; NULL is all. */
silt_status silt_subset_take(const silt_subset *subset, const silt_array *narrow,
                             const int32_t *rows, const bool *wanted, silt_array *wide,
                             silt_error *err);
