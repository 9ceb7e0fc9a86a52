/* The add and remove actions of a checkpoint that is being written. */
#pragma once

#include "log/checkpoint_sink.h"
#include "log/reconcile.h"
#include "log/snapshot.h"

typedef struct silt_file_totals {
    int64_t count, size;
} silt_file_totals;

static inline void silt_totals_add(silt_file_totals *totals, int64_t count, int64_t size) {
    totals->count += count;
    if (__builtin_add_overflow(totals->size, size, &totals->size)) totals->size = INT64_MAX;
}

typedef struct silt_checkpoint_files {
    silt_snapshot *snapshot; /* Within a replay step that has read the checkpoint and commits. */
    const silt_type *schema; /* silt_checkpoint_schema's. */
    silt_checkpoint_sink *sink;
    silt_arena *arena; /* The sink borrows from it. */
    int64_t oldest_tombstone;
    silt_reconciler reconciler;
    silt_file_totals live; /* Of the adds so far. */
} silt_checkpoint_files;

/* First those since the last checkpoint, whose adds the sink holds back. */
silt_status silt_checkpoint_add_recent(silt_checkpoint_files *files, silt_error *err);
/* Then those of the last checkpoint that still count. */
silt_status silt_checkpoint_add_earlier(silt_checkpoint_files *files, silt_error *err);

static inline silt_checkpoint_column silt_checkpoint_column_of(silt_file_kind kind) {
    return kind == SILT_FILE_ADD ? SILT_CHECKPOINT_ADD : SILT_CHECKPOINT_REMOVE;
}

static inline bool silt_checkpoint_has_expired(const silt_checkpoint_files *files,
                                               silt_file_kind kind, int64_t time_millis) {
    return kind == SILT_FILE_REMOVE && time_millis <= files->oldest_tombstone;
}
