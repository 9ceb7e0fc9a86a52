/* SHALLOW CLONE: a table whose first files are another table's. */
#pragma once

#include "table/define/create.h"

/* The part of silt_create_table that commits, for a request with `clone_source`. `replaced` is NULL
 * or the table at `root`, which must have no files. */
silt_status silt_clone_commit(silt_store *store, const char *root, silt_snapshot *replaced,
                              const silt_create_request *request, silt_error *err);
