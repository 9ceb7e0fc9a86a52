/* A segment, and what has been read of it so far. A replay serves one thread at a time. */
#pragma once

#include "log/checkpoint_read.h"
#include "log/segment.h"

typedef struct silt_replay {
    silt_store *store;
    const char *root;
    silt_arena *arena; /* Like the store and the root, the owner's. */
    silt_segment segment;
    silt_segment_avoid avoid;
    /* Each is NULL until it is read. */
    silt_action_set **commits;
    silt_checkpoint *checkpoint;
    silt_checkpoint_adds *adds;
    bool checkpoint_failed; /* Whether the checkpoint is to blame for the last failure. */
} silt_replay;

/* Starts on `segment`, forgetting what was read. */
silt_status silt_replay_start(silt_replay *replay, const silt_segment *segment, silt_error *err);
/* Shares what `base` has read, whose segment is the start of this one. */
void silt_replay_inherit(silt_replay *replay, const silt_replay *base);
void silt_replay_release(silt_replay *replay);

/* Runs `step`. If a checkpoint or compacted file fails it, turns to older files and runs it anew.
 */
typedef silt_status (*silt_replay_step)(silt_replay *replay, void *context, silt_error *err);
silt_status silt_replay_run(silt_replay *replay, silt_replay_step step, void *context,
                            silt_error *err);

/* Reads, in parallel, the commits from this position in the segment on. A set that was read in less
 * detail is replaced. */
silt_status silt_replay_read_commits(silt_replay *replay, size_t first, silt_action_detail detail,
                                     silt_error *err);
/* The same for all of them. Meanwhile it tries to open a remote checkpoint, which is mostly wanted
 * next. */
silt_status silt_replay_read_tail(silt_replay *replay, silt_action_detail detail, silt_error *err);
silt_status silt_replay_read_checkpoint(silt_replay *replay, silt_error *err);
/* Reads all that the file list needs. */
silt_status silt_replay_read_files(silt_replay *replay, const silt_metadata *metadata,
                                   silt_file_detail detail, silt_error *err);

/* The sets of actions, oldest first: the checkpoint's, then each commit's. One may be NULL. */
static inline size_t silt_replay_set_count(const silt_replay *replay) {
    return replay->segment.commits.count + 1;
}
static inline silt_action_set *silt_replay_set(const silt_replay *replay, size_t index) {
    if (index > 0) return replay->commits[index - 1];
    return replay->checkpoint ? replay->checkpoint->actions : NULL;
}

/* A reference to such a set in this detail, which the replay does not keep if it had to be read.
 * Threads may call it together. */
silt_status silt_replay_load_set(const silt_replay *replay, size_t index, silt_action_detail detail,
                                 silt_action_set **out, silt_error *err);

/* The newest action of this kind in the sets that were read, from `first_set` on; or NULL. */
const silt_json *silt_replay_newest(const silt_replay *replay, size_t first_set, const char *kind);
/* A JSON array, in the replay's arena, of the newest action of this kind for each value of its
 * member `key`, without those that are marked as removed. */
silt_status silt_replay_collect(silt_replay *replay, const char *kind, const char *key,
                                const silt_json **out, silt_error *err);
