/* Which files VACUUM must keep, and which the log has given up. */
#pragma once

#include "base/interner.h"
#include "log/snapshot.h"

/* Start it with just `root` and `resolves_links`. */
typedef struct silt_needed_files {
    const char *root;
    bool resolves_links; /* The table's folder holds some. */
    /* Locations. A file that may lie in the table under another spelling is there by its bare name
     * too, which keeps every file that is called so. */
    silt_interner keys;
    silt_arena scratch;
} silt_needed_files;

/* Adds the data and vector files of one version. */
silt_status silt_needed_add_version(silt_needed_files *needed, silt_snapshot *version,
                                    silt_error *err);
/* Adds those that were removed, and the change files that were committed, after a time. */
silt_status silt_needed_add_history(silt_needed_files *needed, silt_snapshot *latest,
                                    int64_t since_millis, silt_error *err);
bool silt_is_needed(const silt_needed_files *needed, const char *location);
void silt_needed_release(silt_needed_files *needed);

/* Adds to `out` the locations of all removed files and change files, with their folders. */
silt_status silt_retired_files(silt_snapshot *latest, silt_interner *out, silt_error *err);
