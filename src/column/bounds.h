/* What is known of a column's values in a file, row group or page. A missing bound is safe; a wrong
 * one loses rows. So whatever is read from a log, footer or page index passes through
 * silt_bounds_trust before anything else sees it. */
#pragma once

#include "column/value.h"

typedef struct silt_bounds {
    bool has_min, has_max;
    silt_value min, max;           /* Enclose every value that is neither null nor NaN. */
    bool may_hold_nan;             /* Only ever set for floats and doubles. */
    int64_t null_count, row_count; /* -1 if unknown. */
} silt_bounds;

#define SILT_BOUNDS_UNKNOWN ((silt_bounds){.may_hold_nan = true, .null_count = -1, .row_count = -1})

typedef enum silt_bounds_source {
    SILT_BOUNDS_FROM_LOG,
    SILT_BOUNDS_FROM_PARQUET,       /* `min_value` and `max_value`, or a page index. */
    SILT_BOUNDS_FROM_LEGACY_PARQUET /* `min` and `max`, ordered as signed bytes. */
} silt_bounds_source;

/* Drops or widens the bounds that writers are known to get wrong. `known_free_of_nan` is for files
 * that say so, as silt's own do. A widened string lives in `arena`. */
void silt_bounds_trust(silt_bounds *bounds, const silt_type *type, silt_bounds_source source,
                       bool known_free_of_nan, silt_arena *arena);

/* Of a column that holds this one value throughout. */
silt_bounds silt_bounds_of(const silt_type *type, silt_value value);

/* Makes `total` also cover the rows of `part`, borrowing its strings. Start from the first part. */
void silt_bounds_merge(silt_bounds *total, const silt_bounds *part, const silt_type *type);
