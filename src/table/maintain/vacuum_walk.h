/* The part of a table's folder that VACUUM may touch: nothing hidden, no symbolic link, and no
 * folder that holds another table. */
#pragma once

#include "base/interner.h"
#include "log/snapshot.h"

typedef struct silt_vacuum_folder {
    const char *location;
    size_t parent;      /* Its position; the table's own folder is first. */
    size_t entry_count; /* Of all that it holds. */
    silt_listing files; /* Their names are locations. */
} silt_vacuum_folder;

typedef struct silt_vacuum_tree {
    silt_vacuum_folder *folders; /* Each comes after its parent. */
    size_t count;
    bool has_links;
} silt_vacuum_tree;

/* Enters just the folders whose locations are in `only`, unless that is NULL. */
silt_status silt_vacuum_walk(const silt_snapshot *table, const silt_interner *only,
                             const silt_progress *progress, silt_arena *arena,
                             silt_vacuum_tree *out, silt_error *err);
