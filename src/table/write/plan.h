/* What a write works out before it reads a row. Immutable, so threads may share it. */
#pragma once

#include "table/write/complete.h"

typedef struct silt_write_plan {
    silt_store *store;
    const char *root;
    const silt_metadata *metadata;
    silt_file_options options; /* With the defaults filled in. */
    const silt_completer *completer;

    /* What data files hold: the table's columns; those that partition it come last, if at all. */
    const silt_type *stored_schema;
    const size_t *stored_columns; /* Their positions in the table. */
    const silt_parquet_layout *layout;

    const silt_field_path *stats_columns;
    const size_t *stats_leaves; /* Their positions in a file's summary. */
    size_t stats_count;

    /* In bytes of rows as Arrow holds them: a slice, a row group, and all that may wait. */
    size_t slice_size, group_size, buffer_size;
} silt_write_plan;

enum { SILT_SLICE_ROWS = 1 << 16, SILT_GROUP_ROWS = 1 << 20 };

/* Completes a plan that has its first four members, for rows of `schema`. */
silt_status silt_write_plan_complete(silt_write_plan *plan, const silt_type *schema,
                                     silt_arena *arena, silt_error *err);
