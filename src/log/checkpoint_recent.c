/* Commits are read a few at a time, newest first. Of each file only its path is kept, and its row
 * once that is compressed. */
#include "base/pool.h"
#include "base/settings.h"
#include "log/checkpoint_files.h"
#include "log/snapshot_state.h"

enum { TEXT_FOR_THREAD = 1 << 20 };

static void build_entry(silt_builder *map, silt_bytes key, silt_bytes value) {
    silt_builder *entry = map->children;
    silt_builder_bytes(&entry->children[0], key);
    silt_builder_value(&entry->children[1], &(silt_value){!value.data, .bytes = value});
    silt_builder_close(entry);
}

static void build_long(silt_builder *builder, bool is_known, int64_t value) {
    silt_builder_value(builder, &(silt_value){!is_known, .integer = value});
}

static void build_text(silt_builder *builder, silt_bytes text) {
    silt_builder_value(builder, &(silt_value){!text.size, .bytes = text});
}

static void build_file(silt_builder *builder, const silt_logged_file *file) {
    const silt_file_action *action = &file->action;
    bool is_add = action->kind == SILT_FILE_ADD;
    silt_builder *fields = builder->children;
    silt_builder_bytes(&fields[SILT_FIELD_PATH], action->path);
    for (size_t i = 0; i < file->partition_count; i++)
        build_entry(&fields[SILT_FIELD_PARTITION], file->partition_columns[i],
                    file->partition_values[i]);
    (is_add || file->partition_values ? silt_builder_close
                                      : silt_builder_null)(&fields[SILT_FIELD_PARTITION]);
    build_long(&fields[SILT_FIELD_SIZE], action->size >= 0, action->size);
    silt_builder_integer(&fields[SILT_FIELD_TIME], action->time_millis);
    silt_builder_integer(&fields[SILT_FIELD_DATA_CHANGE], false);
    silt_checkpoint_build_vector(&fields[SILT_FIELD_VECTOR], action->vector);
    build_long(&fields[SILT_FIELD_BASE_ROW_ID], action->has_row_ids, action->base_row_id);
    build_long(&fields[SILT_FIELD_COMMIT_VERSION], action->has_row_ids,
               action->default_commit_version);
    for (size_t i = 0; i < action->tags.count; i++)
        build_entry(&fields[SILT_FIELD_TAGS], silt_bytes_of(action->tags.items[i].key),
                    silt_bytes_of(action->tags.items[i].value));
    (action->tags.count ? silt_builder_close : silt_builder_null)(&fields[SILT_FIELD_TAGS]);
    if (is_add) {
        build_text(&fields[SILT_FIELD_STATS], action->stats);
        build_text(&fields[SILT_FIELD_CLUSTERING], action->clustering_provider);
    } else {
        silt_builder_integer(&fields[SILT_FIELD_EXTENDED],
                             file->partition_values && action->size >= 0);
    }
    silt_builder_close(builder);
}

/* `counting` is as silt_reconcile_sets gives it for `sets`. */
static silt_status add_kind(silt_checkpoint_files *files, silt_file_kind kind,
                            silt_action_set *const *sets, silt_bytes counting, silt_error *err) {
    silt_checkpoint_column column = silt_checkpoint_column_of(kind);
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, files->schema->fields[column].type, err));
    const silt_action_place *next = (const void *)counting.data;
    for (const silt_action_place *end = next + counting.size / sizeof *next; next < end;) {
        const silt_logged_file *batch[SILT_CHECKPOINT_VISIT_ROWS];
        size_t count = 0;
        for (; next < end && count < COUNT_OF(batch); next++) {
            const silt_logged_file *file = &sets[next->set]->files[next->row];
            if (file->action.kind != kind ||
                silt_checkpoint_has_expired(files, kind, file->action.time_millis))
                continue;
            if (kind == SILT_FILE_ADD) silt_totals_add(&files->live, 1, file->action.size);
            batch[count++] = file;
        }
        while (count > 0) build_file(&builder, batch[--count]);
        SCOPED(silt_array_drop) silt_array *actions = NULL;
        TRY(silt_builder_finish(&builder, &actions, err));
        TRY(kind == SILT_FILE_ADD
                ? silt_checkpoint_sink_hold(files->sink, actions, err)
                : silt_checkpoint_sink_add(files->sink, column, actions, NULL, err));
    }
    return SILT_OK;
}

/* Consecutive sets of the replay, which a job reads whole. */
typedef struct window {
    const silt_replay *replay;
    size_t first, count;
    silt_action_set **sets;
    silt_job *job;
} window;

static void window_release(window *part) {
    silt_job_cancel(part->job);
    for (size_t i = 0; part->sets && i < part->count; i++) silt_action_set_drop(&part->sets[i]);
    free((void *)part->sets);
    *part = (window){0};
}

static silt_status load_set(void *context, size_t index, silt_error *err) {
    const window *part = context;
    return silt_replay_load_set(part->replay, part->first + index, SILT_ACTIONS_WHOLE,
                                &part->sets[index], err);
}

/* Starts on the sets before `end`, of which there may be none. */
static silt_status window_start(window *part, const silt_replay *replay, size_t end,
                                silt_error *err) {
    *part = (window){replay, end};
    for (size_t size = 0; part->first > 0 && size < TEXT_FOR_THREAD * silt_thread_count();) {
        const silt_action_set *set = silt_replay_set(replay, --part->first);
        size += set ? set->text_size : 0;
    }
    if ((part->count = end - part->first) == 0) return SILT_OK;
    TRY_ALLOC(part->sets = (silt_action_set **)calloc(part->count, sizeof *part->sets));
    TRY_ALLOC(part->job = silt_job_start(part->count, load_set, part));
    return SILT_OK;
}

static silt_status add_window(silt_checkpoint_files *files, const window *part, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer counting = {0};
    TRY(silt_reconcile_sets(&files->reconciler, part->sets, part->count, &counting, err));
    TRY(add_kind(files, SILT_FILE_ADD, part->sets, silt_buffer_bytes(&counting), err));
    return add_kind(files, SILT_FILE_REMOVE, part->sets, silt_buffer_bytes(&counting), err);
}

silt_status silt_checkpoint_add_recent(silt_checkpoint_files *files, silt_error *err) {
    const silt_replay *replay = &files->snapshot->replay;
    SCOPED(window_release) window one = {0};
    SCOPED(window_release) window other = {0};
    TRY(window_start(&one, replay, silt_replay_set_count(replay), err));
    for (window *part = &one; part->count;) {
        window *older = part == &one ? &other : &one;
        TRY(silt_job_finish(MOVE(part->job), err));
        if (part->first > 0) TRY(silt_interrupt_check(err));
        TRY(window_start(older, replay, part->first, err));
        TRY(add_window(files, part, err));
        window_release(part);
        part = older;
    }
    return SILT_OK;
}
