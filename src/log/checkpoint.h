/* Writing checkpoints. */
#pragma once

#include "log/snapshot.h"

/* Writes the snapshot's state in the form that `delta.checkpointPolicy` asks for, and points
 * `_last_checkpoint` at it unless a newer checkpoint is known. Does nothing if the snapshot was
 * read from one of its own version. */
silt_status silt_checkpoint_write(silt_snapshot *snapshot, silt_error *err);
