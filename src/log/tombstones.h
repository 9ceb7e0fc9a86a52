/* The files that were removed from a table, and that its older versions need. */
#pragma once

#include "log/snapshot.h"

/* `file` has no partition values, and lives for the call, which must not use the snapshot. */
typedef silt_status (*silt_tombstone_visitor)(void *context, const silt_file_action *file,
                                              silt_error *err);

/* Visits, at least once, each of the snapshot's remove actions whose time is after `since_millis`.
 * A file that was added again may be among them. Those that had expired when its checkpoint was
 * written are not. */
silt_status silt_tombstones_visit(silt_snapshot *snapshot, int64_t since_millis,
                                  silt_tombstone_visitor visit, void *context, silt_error *err);
/* The same from the commits that are still in the log, which also gives their cdc actions. An
 * action without a time has its commit's. */
silt_status silt_tombstones_visit_log(silt_snapshot *snapshot, int64_t since_millis,
                                      silt_tombstone_visitor visit, void *context, silt_error *err);
/* The time up to which removals have expired, by `delta.deletedFileRetentionDuration`. */
int64_t silt_tombstones_cutoff(const silt_snapshot *snapshot);
