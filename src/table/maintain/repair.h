/* Files that a log names and storage lacks. */
#pragma once

#include "log/transaction.h"

/* For each of the files, the location that is missing, or NULL. The results live in `arena`. */
silt_status silt_find_missing(const silt_snapshot *table, const silt_file_action *files,
                              size_t count, bool checks_vectors, silt_arena *arena,
                              const char ***out, silt_error *err);

/* FSCK REPAIR TABLE: removes the missing data files from the table, in one commit or none. `out`
 * gets their paths, as logged, in `arena`. */
silt_status silt_repair(silt_snapshot *table, bool is_dry_run, const silt_commit_extras *extras,
                        silt_arena *arena, silt_names *out, silt_error *err);
