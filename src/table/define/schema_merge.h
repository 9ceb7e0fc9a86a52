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

/* How a table's schema gives way to rows. */
typedef struct silt_evolution {
    bool by_position;           /* Fields match by their place, and those at the end are new. */
    bool widens_types;          /* As the feature typeWidening allows, with a record of it. */
    bool widens_small_integers; /* Byte and short, up to int: Parquet stores the three alike. */
} silt_evolution;

/* The same for a table and rows that are to be written to it. Types that clash stay the table's,
 * and new fields are nullable and bring no rule of another table with them. */
silt_status silt_schema_merge_rows(const silt_type *table, const silt_type *rows,
                                   const silt_evolution *evolution, silt_arena *arena,
                                   const silt_type **out, silt_error *err);
