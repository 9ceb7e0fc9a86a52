/* The columns by which a table is clustered. */
#pragma once

#include "log/snapshot.h"

#define SILT_CLUSTERING_DOMAIN "delta.clustering"

/* As paths in the snapshot's schema; none if it is not clustered. */
silt_status silt_clustering_columns(silt_snapshot *snapshot, silt_arena *arena,
                                    const silt_field_path **columns, size_t *count,
                                    silt_error *err);

bool silt_path_is_among(silt_field_path path, const silt_field_path *paths, size_t count);
