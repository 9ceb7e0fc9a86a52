/* Building the list of live files. Its accessors are in log/snapshot.h. */
#pragma once

#include "log/replay.h"

/* Reads what it needs, and keeps that alive. */
silt_status silt_file_list_build(silt_replay *replay, const silt_metadata *metadata,
                                 silt_file_detail detail, silt_file_list **out, silt_error *err);
/* Gives `list` the positions and partition numbers of `model`, which holds the same files and must
 * outlive it. They differ only if the two were read from different checkpoints. */
silt_status silt_file_list_align(silt_file_list *list, const silt_file_list *model,
                                 silt_error *err);
void silt_file_list_drop(silt_file_list **list);
