/* One schema for rows that came with several. */
#pragma once

#include "column/type.h"

typedef enum silt_merge_rules {
    SILT_MERGE_STRICT,  /* Spark's: of different types, only byte, short, int and void merge. */
    SILT_MERGE_WIDENING /* Also int with long, and float with double. */
} silt_merge_rules;

/* Matches fields by name at all depths. `base` keeps its order, spelling, nullability and metadata;
 * new fields go to the end of their struct. The result borrows from both, and is `base` itself if
 * that needs no change. A clash is SILT_INVALID and names the column. */
silt_status silt_schema_merge(const silt_type *base, const silt_type *addition,
                              silt_merge_rules rules, silt_arena *arena, const silt_type **out,
                              silt_error *err);
