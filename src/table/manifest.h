/* Lists of a table's data files, for engines that read Parquet but not the log. */
#pragma once

#include "log/snapshot.h"

/* Writes `_symlink_format_manifest/<partition>/manifest` for each partition that has files, and
 * removes those of the others. Each is replaced atomically, but not all together. */
silt_status silt_manifest_generate(silt_snapshot *table, silt_error *err);
