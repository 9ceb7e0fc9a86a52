#include "log/replay.h"

#include "base/pool.h"
#include "base/settings.h"
#include "log/reconcile.h"

enum { FEW_COMMITS = 16 }; /* They are read sooner than anyone could lose patience. */

void silt_replay_release(silt_replay *replay) {
    for (size_t i = 0; replay->commits && i < replay->segment.commits.count; i++)
        silt_action_set_drop(&replay->commits[i]);
    silt_checkpoint_drop(&replay->checkpoint);
    silt_checkpoint_adds_drop(&replay->adds);
}

silt_status silt_replay_start(silt_replay *replay, const silt_segment *segment, silt_error *err) {
    silt_action_set **commits = ARENA_NEW(replay->arena, silt_action_set *, segment->commits.count);
    TRY_ALLOC(commits);
    silt_replay_release(replay);
    replay->commits = commits;
    replay->segment = *segment;
    return SILT_OK;
}

void silt_replay_inherit(silt_replay *replay, const silt_replay *base) {
    for (size_t i = 0; i < base->segment.commits.count; i++)
        replay->commits[i] = silt_action_set_retain(base->commits[i]);
    replay->checkpoint = silt_checkpoint_retain(base->checkpoint);
    replay->adds = silt_checkpoint_adds_retain(base->adds);
}

/* Another way to the same version: from a newer checkpoint, if cleanup has taken files since the
 * log was listed, and else without the shortcut that just failed. */
static bool fall_back(silt_replay *replay, silt_status failure) {
    const silt_segment *failed = &replay->segment;
    silt_segment_avoid avoid = replay->avoid;
    silt_log_listing listing;
    silt_segment segment;
    bool has_shortcut = replay->checkpoint_failed || failed->has_compacted;
    if (failure == SILT_NO_MEMORY || failure == SILT_CANCELLED ||
        (!has_shortcut && failure != SILT_NOT_FOUND) ||
        silt_log_list(replay->store, replay->root, 0, SILT_LIST_NAMES, replay->arena, &listing,
                      NULL) != SILT_OK)
        return false;
    if (silt_segment_choose(&listing, failed->version, avoid, replay->arena, &segment, NULL) !=
            SILT_OK ||
        segment.checkpoint_version <= failed->checkpoint_version) {
        if (replay->checkpoint_failed)
            avoid.checkpoints_from = failed->checkpoint.items[0];
        else
            avoid.compacted = true;
        if (!has_shortcut || silt_segment_choose(&listing, failed->version, avoid, replay->arena,
                                                 &segment, NULL) != SILT_OK)
            return false;
    }
    replay->avoid = avoid;
    return silt_replay_start(replay, &segment, NULL) == SILT_OK;
}

silt_status silt_replay_run(silt_replay *replay, silt_replay_step step, void *context,
                            silt_error *err) {
    silt_error caught;
    do {
        replay->checkpoint_failed = false;
        if (step(replay, context, &caught) == SILT_OK) return SILT_OK;
    } while (fall_back(replay, caught.status));
    return silt_error_forward(&caught, err);
}

typedef struct commit_range {
    silt_replay *replay;
    size_t first;
    silt_action_detail detail;
} commit_range;

static bool is_read(const silt_action_set *set, silt_action_detail detail) {
    return set && set->detail >= detail;
}

silt_status silt_replay_load_set(const silt_replay *replay, size_t index, silt_action_detail detail,
                                 silt_action_set **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_action_set_drop) silt_action_set *set = NULL;
    if (index == 0 || is_read(silt_replay_set(replay, index), detail)) {
        *out = silt_action_set_retain(silt_replay_set(replay, index));
        return SILT_OK;
    }
    const char *path =
        silt_log_path(&scratch, replay->root, replay->segment.commits.items[index - 1]);
    TRY_ALLOC(path);
    bool is_compacted = silt_ends_with(path, ".compacted.json");
    TRY(silt_action_set_read(replay->store, path, is_compacted ? SILT_ACTIONS_WHOLE : detail, &set,
                             err));
    if (is_compacted) TRY(silt_check_compacted(set, path, err));
    *out = MOVE(set);
    return SILT_OK;
}

static silt_status read_commit(void *context, size_t index, silt_error *err) {
    const commit_range *range = context;
    silt_action_set **commit = &range->replay->commits[range->first + index], *set;
    if (index >= FEW_COMMITS) TRY(silt_interrupt_check(err));
    TRY(silt_replay_load_set(range->replay, range->first + index + 1, range->detail, &set, err));
    silt_action_set_drop(commit);
    *commit = set;
    return SILT_OK;
}

silt_status silt_replay_read_commits(silt_replay *replay, size_t first, silt_action_detail detail,
                                     silt_error *err) {
    size_t count = replay->segment.commits.count;
    while (first < count && is_read(replay->commits[first], detail)) first++;
    return silt_parallel_for(count - first, read_commit, &(commit_range){replay, first, detail},
                             err);
}

silt_status silt_replay_read_checkpoint(silt_replay *replay, silt_error *err) {
    if (replay->checkpoint || !replay->segment.checkpoint.count) return SILT_OK;
    silt_status status = silt_checkpoint_open(replay->store, replay->root,
                                              replay->segment.checkpoint, &replay->checkpoint, err);
    replay->checkpoint_failed = status != SILT_OK;
    return status;
}

static silt_status try_checkpoint(void *context, size_t index, silt_error *err) {
    (void)index;
    silt_replay *replay = context;
    return silt_checkpoint_open(replay->store, replay->root, replay->segment.checkpoint,
                                &replay->checkpoint, err);
}

silt_status silt_replay_read_tail(silt_replay *replay, silt_action_detail detail, silt_error *err) {
    bool tries = replay->store->is_remote && !replay->checkpoint &&
                 replay->segment.checkpoint.count && replay->segment.commits.count;
    silt_job *job = tries ? silt_job_start(1, try_checkpoint, replay) : NULL;
    silt_status status = silt_replay_read_commits(replay, 0, detail, err);
    silt_job_finish(job, NULL);
    return status;
}

silt_status silt_replay_read_files(silt_replay *replay, const silt_metadata *metadata,
                                   silt_file_detail detail, silt_error *err) {
    TRY(silt_replay_read_tail(
        replay, detail == SILT_FILES_BARE ? SILT_ACTIONS_BARE : SILT_ACTIONS_WHOLE, err));
    TRY(silt_replay_read_checkpoint(replay, err));
    if (replay->checkpoint && (!replay->adds || replay->adds->detail < detail)) {
        silt_checkpoint_adds_drop(&replay->adds);
        silt_status status =
            silt_checkpoint_read_adds(replay->checkpoint, metadata, detail, &replay->adds, err);
        if ((replay->checkpoint_failed = status != SILT_OK)) {
            silt_error_prefix(err, "cannot read the checkpoint '%s' of '%s': ",
                              replay->segment.checkpoint.items[0], replay->root);
            return status;
        }
    }
    return SILT_OK;
}

const silt_json *silt_replay_newest(const silt_replay *replay, size_t first_set, const char *kind) {
    const silt_json *found = NULL;
    for (size_t i = silt_replay_set_count(replay); !found && i-- > first_set;)
        found = silt_action_set_last(silt_replay_set(replay, i), kind);
    return found;
}

silt_status silt_replay_collect(silt_replay *replay, const char *kind, const char *key,
                                const silt_json **out, silt_error *err) {
    SCOPED(silt_interner_release) silt_interner seen = {0};
    TRY(silt_replay_read_checkpoint(replay, err));
    TRY(silt_replay_read_commits(replay, 0, SILT_ACTIONS_HEADER, err));
    silt_json *array = ARENA_NEW(replay->arena, silt_json, 1);
    TRY_ALLOC(array);
    array->kind = SILT_JSON_ARRAY;
    for (size_t i = silt_replay_set_count(replay); i-- > 0;) {
        const silt_action_set *set = silt_replay_set(replay, i);
        for (size_t n = set ? set->other_count : 0; n-- > 0;) {
            const silt_json *action = set->others[n];
            silt_bytes name = silt_json_scalar_text(silt_json_get(action, key));
            if (!silt_bytes_is(action->key, kind) || !name.data ||
                silt_interner_find(&seen, name) >= 0)
                continue;
            TRY_ALLOC(silt_interner_add(&seen, name) >= 0);
            if (silt_json_is_true(silt_json_get(action, "removed"))) continue;
            silt_json *copy = silt_json_copy(replay->arena, action);
            TRY_ALLOC(copy);
            copy->next = array->first;
            array->first = copy;
        }
    }
    *out = array;
    return SILT_OK;
}
