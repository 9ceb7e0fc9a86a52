/* Lists of a table's data files, for engines that read Parquet but not the log. */
#pragma once

#include "log/snapshot.h"

/* Writes `_symlink_format_manifest/<partition>/manifest` for each partition that has files, and
 * removes those of the others. Each is replaced atomically, but not all together. */
silt_status silt_manifest_generate(silt_snapshot *table, silt_error *err);

/* Whether the table's properties ask for manifests that follow every commit. */
bool silt_manifest_is_kept(const silt_metadata *metadata);
/* Refuses new metadata that asks for them where none can be made. `base` may be NULL. */
silt_status silt_manifest_check(const silt_metadata *metadata, silt_snapshot *base,
                                silt_error *err);
/* Generates those of the table's latest version. */
silt_status silt_manifest_update(silt_store *store, const char *root, silt_error *err);
