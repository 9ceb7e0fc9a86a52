/* Columns and the fields inside them, by name or position, and the clustering that lists them. */
#pragma once

#include "column/array.h"
#include "log/transaction.h"

typedef struct silt_column_paths {
    const silt_names *items;
    size_t count;
} silt_column_paths;

/* Follows `names` as far as they lead through structs: it stops at an array or a map. */
silt_status silt_column_path_resolve(const silt_type *schema, silt_names names, silt_arena *arena,
                                     silt_field_path *out, silt_error *err);
/* `a.b`, with backticks where they are needed; NULL when memory runs out. */
const char *silt_column_path_text(silt_names path, silt_arena *arena);
/* Writes a JSON array of those texts. */
silt_status silt_column_paths_write_json(silt_buffer *out, silt_column_paths paths,
                                         silt_error *err);

/* A field at any depth, null wherever a struct above it is; NULL when memory runs out. */
silt_array *silt_batch_field(const silt_array *batch, silt_field_path path);
/* The names of the top-level columns that hold these fields, and the fields' paths among those. */
silt_status silt_fields_project(const silt_type *schema, const silt_field_path *fields,
                                size_t count, silt_arena *arena, silt_names *names,
                                const silt_field_path **projected, silt_error *err);

/* The names borrow from the snapshot. */
silt_status silt_clustering_names(silt_snapshot *snapshot, silt_arena *arena,
                                  silt_column_paths *out, silt_error *err);
silt_status silt_cluster_by_names(silt_transaction *transaction, silt_column_paths columns,
                                  silt_error *err);
