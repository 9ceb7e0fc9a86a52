/* The files that were removed from a table, but that its recent versions still need. */
#pragma once

#include "log/snapshot.h"

/* `path` is as logged, and `vector` may be NULL. It must not call the snapshot's functions. */
typedef silt_status (*silt_tombstone_visitor)(void *context, silt_bytes path,
                                              const silt_vector_descriptor *vector,
                                              silt_error *err);

/* Visits, at least once, each that is younger than `delta.deletedFileRetentionDuration`. One that
 * was added again may be among them. */
silt_status silt_tombstones_visit(silt_snapshot *snapshot, silt_tombstone_visitor visit,
                                  void *context, silt_error *err);
