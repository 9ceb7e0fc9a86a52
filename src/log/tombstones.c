#include "log/tombstones.h"

#include "base/system.h"
#include "log/properties.h"
#include "log/snapshot_state.h"

typedef struct tombstone_walk {
    silt_tombstone_visitor visit;
    void *context;
    int64_t oldest;
} tombstone_walk;

static silt_status visit_batch(void *context, const silt_array *rows, silt_error *err) {
    const tombstone_walk *walk = context;
    silt_array *const *fields = rows->children;
    for (size_t row = 0; row < rows->length; row++) {
        int64_t time;
        if (!silt_checkpoint_read_long(fields[SILT_FIELD_TIME], row, &time) || time <= walk->oldest)
            continue;
        silt_vector_descriptor vector;
        bool has_vector = !silt_array_is_null(fields[SILT_FIELD_VECTOR], row);
        if (has_vector)
            TRY(silt_checkpoint_read_vector(fields[SILT_FIELD_VECTOR], row, &vector, err));
        TRY(walk->visit(walk->context, silt_array_bytes(fields[SILT_FIELD_PATH], row),
                        has_vector ? &vector : NULL, err));
    }
    return SILT_OK;
}

static silt_status visit_all(silt_replay *replay, void *context, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const tombstone_walk *walk = context;
    const silt_type *schema = silt_checkpoint_schema(&scratch);
    TRY_ALLOC(schema);
    TRY(silt_replay_read_checkpoint(replay, err));
    TRY(silt_replay_read_commits(replay, 0, err));
    for (size_t i = 0; replay->checkpoint && i < replay->checkpoint->file_count; i++)
        TRY(silt_checkpoint_visit(replay->checkpoint->files[i],
                                  &schema->fields[SILT_CHECKPOINT_REMOVE], visit_batch, context,
                                  err));
    for (size_t i = 0; i < silt_replay_set_count(replay); i++) {
        const silt_action_set *set = silt_replay_set(replay, i);
        for (size_t n = 0; set && n < set->file_count; n++) {
            const silt_file_action *action = &set->files[n].action;
            if (action->kind == SILT_FILE_REMOVE && action->time_millis > walk->oldest)
                TRY(walk->visit(walk->context, action->path, action->vector, err));
        }
    }
    return SILT_OK;
}

silt_status silt_tombstones_visit(silt_snapshot *snapshot, silt_tombstone_visitor visit,
                                  void *context, silt_error *err) {
    int64_t retention =
        silt_property_millis(&snapshot->metadata, "delta.deletedFileRetentionDuration");
    return silt_snapshot_replay(
        snapshot, visit_all, &(tombstone_walk){visit, context, silt_now_millis() - retention}, err);
}
