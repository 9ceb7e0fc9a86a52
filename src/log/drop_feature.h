/* Taking a feature out of the protocol, so that programs that lack it can use the table again. */
#pragma once

#include "log/transaction.h"

/* Rewrites, in commits of its own, every file of `snapshot` that has a deletion vector. */
typedef silt_status (*silt_vector_purge)(void *context, silt_snapshot *snapshot, silt_error *err);

/* Switches the feature off, removes its traces and lowers the protocol, in several commits; after a
 * failure it can be run again. `purge` is called only if a live file has a vector. */
silt_status silt_feature_drop(silt_snapshot *base, const char *name, silt_vector_purge purge,
                              void *context, const silt_commit_extras *extras, int64_t *version,
                              silt_error *err);
