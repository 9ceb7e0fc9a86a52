/* Building the list of live files. Its accessors are in log/snapshot.h. */
#pragma once

#include "log/reconcile.h"
#include "log/replay.h"

/* What a checkpoint needs besides the list. Zero is empty. */
typedef struct silt_tail_removes {
    silt_reconciler reconciler; /* Has seen every action that is not in a Parquet file. */
    silt_buffer tombstones;     /* Pointers to the silt_logged_file of each remove that counts. */
} silt_tail_removes;

void silt_tail_removes_release(silt_tail_removes *removes);

/* Reads what it needs, and keeps that alive. `removes` is filled unless it is NULL. */
silt_status silt_file_list_build(silt_replay *replay, const silt_metadata *metadata,
                                 silt_file_detail detail, silt_tail_removes *removes,
                                 silt_file_list **out, silt_error *err);
/* Gives `list` the positions and partition numbers of `model`, which holds the same files and must
 * outlive it. They differ only if the two were read from different checkpoints. */
silt_status silt_file_list_align(silt_file_list *list, const silt_file_list *model,
                                 silt_error *err);
void silt_file_list_drop(silt_file_list **list);
