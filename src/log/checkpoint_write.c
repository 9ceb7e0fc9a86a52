/* Writes a checkpoint: classic, or v2 with one sidecar. The file actions of the last one pass
 * through as arrays, a batch at a time, so memory grows only with the commits since. */
#include "base/block.h"
#include "base/system.h"
#include "column/select.h"
#include "log/checkpoint.h"
#include "log/checkpoint_sink.h"
#include "log/features.h"
#include "log/parsed_stats.h"
#include "log/properties.h"
#include "log/reconcile.h"
#include "log/snapshot_state.h"
#include "log/tombstones.h"

typedef struct checkpointer {
    silt_snapshot *snapshot;
    silt_replay *replay;
    silt_arena arena;
    const silt_type *schema;
    silt_reconciler reconciler;
    silt_buffer counting; /* See silt_reconcile_sets. */
    int64_t oldest_tombstone;
    silt_checkpoint_sink *sink;
    bool sink_failed;
    silt_file_kind kind; /* Of the file actions that are being written. */
    int64_t file_count, total_size;
    silt_buffer manifest;         /* The JSON file of a v2 checkpoint. */
    const char *manifest_name;    /* NULL for a classic one. */
    silt_parquet_summary written; /* Its rows and size are those of the whole checkpoint. */
} checkpointer;

static void checkpointer_release(checkpointer *state) {
    silt_checkpoint_sink_drop(&state->sink);
    silt_reconciler_release(&state->reconciler);
    silt_buffer_release(&state->counting);
    silt_buffer_release(&state->manifest);
    silt_arena_release(&state->arena);
}

static silt_checkpoint_column file_column(const checkpointer *state) {
    return state->kind == SILT_FILE_ADD ? SILT_CHECKPOINT_ADD : SILT_CHECKPOINT_REMOVE;
}

static silt_status add_built(checkpointer *state, silt_checkpoint_column column,
                             silt_builder *builder, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *actions = NULL;
    TRY(silt_builder_finish(builder, &actions, err));
    return silt_checkpoint_sink_add(state->sink, column, actions, err);
}

static void add_manifest_line(checkpointer *state, const char *kind, const silt_json *action) {
    silt_buffer_byte(&state->manifest, '{');
    silt_json_write_key(&state->manifest, kind);
    silt_json_write(&state->manifest, action);
    silt_buffer_text(&state->manifest, "}\n");
    state->written.row_count++;
}

/* `action` and those after it, but for any last updated before `oldest`. */
static silt_status add_json(checkpointer *state, silt_checkpoint_column column,
                            const silt_json *action, bool has_siblings, int64_t oldest,
                            silt_error *err) {
    SCOPED(silt_builder_release) silt_builder builder = {0};
    const silt_field *field = &state->schema->fields[column];
    TRY(silt_builder_init(&builder, field->type, err));
    for (; action; action = has_siblings ? action->next : NULL) {
        int64_t updated;
        if (silt_json_integer(silt_json_get(action, "lastUpdated"), &updated) && updated < oldest)
            continue;
        if (state->manifest_name)
            add_manifest_line(state, field->name, action);
        else
            silt_checkpoint_row_from_json(&builder, action);
    }
    return state->manifest_name ? SILT_OK : add_built(state, column, &builder, err);
}

static silt_status add_header(checkpointer *state, silt_error *err) {
    const silt_summary *summary = &state->snapshot->summary;
    int64_t retention =
        silt_property_millis(&state->snapshot->metadata, "delta.setTransactionRetentionDuration");
    int64_t oldest = retention < 0 ? INT64_MIN : silt_now_millis() - retention;
    TRY(add_json(state, SILT_CHECKPOINT_PROTOCOL, summary->protocol, false, INT64_MIN, err));
    TRY(add_json(state, SILT_CHECKPOINT_METADATA, summary->metadata, false, INT64_MIN, err));
    TRY(add_json(state, SILT_CHECKPOINT_TXN, summary->transactions->first, true, oldest, err));
    TRY(add_json(state, SILT_CHECKPOINT_DOMAIN, summary->domains->first, true, INT64_MIN, err));
    return SILT_OK;
}

/* Whether an action that counts belongs in the checkpoint. Adds it to the totals. */
static bool take_file(checkpointer *state, int64_t size, int64_t time_millis) {
    if (state->kind == SILT_FILE_REMOVE) return time_millis > state->oldest_tombstone;
    state->file_count++;
    if (__builtin_add_overflow(state->total_size, size, &state->total_size))
        state->total_size = INT64_MAX;
    return true;
}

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
        build_entry(&fields[SILT_FIELD_PARTITION], file->partition[i].column,
                    file->partition[i].value);
    (is_add || file->partition ? silt_builder_close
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
        silt_builder_integer(&fields[SILT_FIELD_EXTENDED], file->partition && action->size >= 0);
    }
    silt_builder_close(builder);
}

static silt_status add_new_files(checkpointer *state, silt_error *err) {
    silt_checkpoint_column column = file_column(state);
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, state->schema->fields[column].type, err));
    const silt_action_place *places = (const silt_action_place *)state->counting.data;
    for (size_t i = state->counting.size / sizeof *places; i-- > 0;) {
        const silt_logged_file *file =
            &silt_replay_set(state->replay, places[i].set)->files[places[i].row];
        if (file->action.kind != state->kind ||
            !take_file(state, file->action.size, file->action.time_millis))
            continue;
        build_file(&builder, file);
        if (builder.length == SILT_CHECKPOINT_BATCH_ROWS)
            TRY(add_built(state, column, &builder, err));
    }
    return add_built(state, column, &builder, err);
}

static silt_status choose_old_files(checkpointer *state, const silt_array *rows, uint8_t *keep,
                                    silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer scratch = {0};
    silt_array *const *fields = rows->children;
    if (state->kind == SILT_FILE_ADD) TRY(silt_checkpoint_check_adds(fields, err));
    for (size_t row = 0; row < rows->length; row++) {
        silt_vector_descriptor vector;
        bool has_vector = !silt_array_is_null(fields[SILT_FIELD_VECTOR], row);
        if (has_vector)
            TRY(silt_checkpoint_read_vector(fields[SILT_FIELD_VECTOR], row, &vector, err));
        int64_t size = 0, time = 0;
        silt_checkpoint_read_long(fields[SILT_FIELD_SIZE], row, &size);
        silt_checkpoint_read_long(fields[SILT_FIELD_TIME], row, &time);
        if (silt_reconciler_allows(&state->reconciler, state->kind,
                                   silt_array_bytes(fields[SILT_FIELD_PATH], row),
                                   has_vector ? &vector : NULL, &scratch) &&
            take_file(state, size, time))
            silt_bit_set(keep, row);
    }
    TRY_ALLOC(!scratch.failed);
    return SILT_OK;
}

/* The rows may have `stats_parsed` after the fields that are written. */
static silt_status add_old_batch(void *context, const silt_array *rows, silt_error *err) {
    checkpointer *state = context;
    silt_checkpoint_column column = file_column(state);
    SCOPED(silt_block_drop) uint8_t *keep = silt_bitmap_new(rows->length, false);
    SCOPED(silt_array_drop)
    silt_array *actions = silt_array_new(state->schema->fields[column].type, rows->length);
    SCOPED(silt_array_drop) silt_array *kept = NULL;
    TRY_ALLOC(keep && actions);
    for (size_t i = 0; i < actions->child_count; i++)
        actions->children[i] = silt_array_retain(rows->children[i]);
    if (rows->child_count > SILT_FIELD_COUNT)
        TRY(silt_parsed_stats_fill_in(&actions->children[SILT_FIELD_STATS],
                                      rows->children[SILT_FIELD_COUNT], err));
    TRY(choose_old_files(state, actions, keep, err));
    TRY(silt_array_filter(actions, keep, &kept, err));
    silt_status status = silt_checkpoint_sink_add(state->sink, column, kept, err);
    state->sink_failed = status != SILT_OK;
    return status;
}

/* Adds `stats_parsed` to the fields of `action`, if the file has it with types that fit. */
static silt_status want_parsed_stats(checkpointer *state, const silt_parquet_file *file,
                                     silt_field *action, silt_error *err) {
    silt_arena *arena = &state->arena;
    const silt_field *parsed = silt_parsed_stats_field(arena, state->snapshot->metadata.schema);
    silt_field *fields = ARENA_NEW(arena, silt_field, SILT_FIELD_COUNT + 1);
    TRY_ALLOC(parsed && fields);
    memcpy(fields, action->type->fields, SILT_FIELD_COUNT * sizeof *fields);
    fields[SILT_FIELD_COUNT] = *parsed;
    const silt_type *wanted =
        silt_checkpoint_projection(arena, action->name, fields, SILT_FIELD_COUNT + 1);
    TRY_ALLOC(wanted);
    const silt_parquet_column *column;
    if (silt_parquet_resolve(file, wanted, SILT_MATCH_PHYSICAL_NAME, arena, &column, NULL) ==
            SILT_OK &&
        !silt_parquet_is_missing(column = silt_parquet_field(column, 0)) &&
        !silt_parquet_is_missing(silt_parquet_field(column, SILT_FIELD_COUNT)))
        *action = wanted->fields[0];
    return SILT_OK;
}

static silt_status add_files(checkpointer *state, silt_file_kind kind, silt_error *err) {
    const silt_checkpoint *old = state->replay->checkpoint;
    state->kind = kind;
    for (size_t i = 0; old && i < old->file_count; i++) {
        silt_field action = state->schema->fields[file_column(state)];
        if (kind == SILT_FILE_ADD) TRY(want_parsed_stats(state, old->files[i], &action, err));
        silt_status status =
            silt_checkpoint_visit(old->files[i], &action, add_old_batch, state, err);
        state->replay->checkpoint_failed = status != SILT_OK && !state->sink_failed;
        TRY(status);
    }
    return add_new_files(state, err);
}

/* Hadoop keeps a checksum beside each local file, and refuses the file once that is stale. */
static silt_status remove_side_file(checkpointer *state, const char *path, silt_error *err) {
    silt_store *store = state->snapshot->store;
    const char *name = strrchr(path, '/') + 1;
    const char *side =
        silt_arena_format(&state->arena, "%.*s.%s.crc", (int)(name - path), path, name);
    TRY_ALLOC(side);
    return store->is_remote ? SILT_OK : store->ops->remove(store, side, err);
}

/* Fills and closes an object. */
static void put_file(silt_buffer *out, const char *name, int64_t size, int64_t modified_millis) {
    silt_json_put_text(out, "path", name);
    silt_json_put_integer(out, "sizeInBytes", size);
    silt_json_put_integer(out, "modificationTime", modified_millis);
    silt_buffer_byte(out, '}');
}

static silt_status write_hint(checkpointer *state, silt_error *err) {
    const silt_parquet_summary *written = &state->written;
    const silt_snapshot *snapshot = state->snapshot;
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    int64_t hinted = silt_log_hint(snapshot->store, snapshot->root);
    if (hinted > snapshot->version) {
        silt_log_listing listing;
        TRY(silt_log_list(snapshot->store, snapshot->root, hinted, SILT_LIST_NAMES, &state->arena,
                          &listing, err));
        if (silt_log_find(&listing, SILT_LOG_CHECKPOINT, hinted)) return SILT_OK;
    }
    silt_buffer_byte(&text, '{');
    silt_json_put_integer(&text, "version", snapshot->version);
    silt_json_put_integer(&text, "size", written->row_count);
    silt_json_put_integer(&text, "sizeInBytes", written->size);
    silt_json_put_integer(&text, "numOfAddFiles", state->file_count);
    if (state->manifest_name) {
        silt_json_put_object(&text, "v2Checkpoint");
        put_file(&text, state->manifest_name, (int64_t)state->manifest.size,
                 written->modified_millis);
    }
    silt_buffer_text(&text, "}\n");
    const char *path = silt_log_path(&state->arena, snapshot->root, SILT_LAST_CHECKPOINT);
    TRY_ALLOC(path && !text.failed);
    TRY(remove_side_file(state, path, err));
    return silt_store_put(snapshot->store, path, SILT_PUT_HINT, silt_buffer_bytes(&text), err);
}

static silt_status finish_files(checkpointer *state, silt_error *err) {
    silt_summary *summary = &state->snapshot->summary;
    TRY(add_files(state, SILT_FILE_ADD, err));
    TRY(add_files(state, SILT_FILE_REMOVE, err));
    summary->has_totals = true;
    summary->file_count = state->file_count;
    summary->total_size = state->total_size;
    return silt_checkpoint_sink_finish(state->sink, &state->written, err);
}

static silt_status write_classic(checkpointer *state, silt_error *err) {
    silt_snapshot *snapshot = state->snapshot;
    const char *path = silt_log_version_path(&state->arena, snapshot->root, snapshot->version,
                                             ".checkpoint.parquet");
    TRY_ALLOC(path);
    /* Others may be reading a checkpoint of this name, so only an unreadable one is replaced. */
    const char *failed = state->replay->avoid.checkpoints_from;
    bool replaces = failed && strcmp(failed, strrchr(path, '/') + 1) <= 0;
    if (replaces) TRY(remove_side_file(state, path, err));
    TRY(silt_checkpoint_sink_open(snapshot->store, path,
                                  replaces ? SILT_PUT_REPLACE : SILT_PUT_IF_ABSENT, state->schema,
                                  SILT_CHECKPOINT_SIDECAR, &state->sink, err));
    TRY(add_header(state, err));
    return finish_files(state, err);
}

/* Adds the lines of a v2 checkpoint to the totals of its sidecar. */
static silt_status compose_manifest(checkpointer *state, const char *sidecar, silt_error *err) {
    silt_buffer *text = &state->manifest;
    silt_buffer_format(text, "{\"checkpointMetadata\":{\"version\":%" PRId64 "}}\n{\"sidecar\":{",
                       state->snapshot->version);
    put_file(text, sidecar, state->written.size, state->written.modified_millis);
    silt_buffer_text(text, "}\n");
    TRY(add_header(state, err));
    TRY_ALLOC(!text->failed);
    state->written.row_count += 2;
    state->written.size += (int64_t)text->size;
    return SILT_OK;
}

static silt_status write_v2(checkpointer *state, silt_error *err) {
    silt_snapshot *snapshot = state->snapshot;
    silt_store *store = snapshot->store;
    silt_arena *arena = &state->arena;
    char uuid[SILT_UUID_SIZE];
    TRY(silt_uuid_new(uuid, err));
    const char *ending = silt_arena_format(arena, ".checkpoint.%s.json", uuid);
    const char *name = silt_arena_format(arena, "_sidecars/%s.parquet", uuid);
    TRY_ALLOC(ending && name);
    const char *path = silt_log_version_path(arena, snapshot->root, snapshot->version, ending);
    const char *sidecar = silt_log_path(arena, snapshot->root, name);
    TRY_ALLOC(path && sidecar);
    state->manifest_name = strrchr(path, '/') + 1;
    TRY(silt_checkpoint_sink_open(store, sidecar, SILT_PUT_FRESH, state->schema,
                                  SILT_CHECKPOINT_PROTOCOL, &state->sink, err));
    TRY(finish_files(state, err));
    silt_status status = compose_manifest(state, strrchr(sidecar, '/') + 1, err);
    if (status == SILT_OK)
        status = silt_store_sync_names(store, snapshot->root, (silt_names){&sidecar, 1}, err);
    if (status != SILT_OK) store->ops->remove(store, sidecar, NULL);
    TRY(status);
    /* A put that fails may still land, and so the sidecar stays from here on. */
    return silt_store_put(store, path, SILT_PUT_IF_ABSENT, silt_buffer_bytes(&state->manifest),
                          err);
}

static silt_status write_checkpoint(silt_replay *replay, void *context, silt_error *err) {
    silt_snapshot *snapshot = context;
    if (replay->segment.checkpoint_version == snapshot->version) /* It only has to be readable. */
        return silt_replay_read_files(replay, &snapshot->metadata, SILT_FILES_WHOLE, err);
    SCOPED(checkpointer_release) checkpointer state = {snapshot, replay};
    state.oldest_tombstone = silt_tombstones_cutoff(snapshot);
    TRY(silt_replay_read_checkpoint(replay, err));
    TRY(silt_replay_read_commits(replay, 0, err));
    TRY(silt_snapshot_complete_summary(snapshot, err));
    TRY(silt_reconcile_sets(&state.reconciler, replay, &state.counting, err));
    TRY_ALLOC(state.schema = silt_checkpoint_schema(&state.arena));
    bool is_v2 = silt_protocol_has(&snapshot->protocol, "v2Checkpoint") &&
                 silt_feature_is_used("v2Checkpoint", &snapshot->metadata);
    silt_status status = is_v2 ? write_v2(&state, err) : write_classic(&state, err);
    if (status != SILT_OK) return status == SILT_EXISTS ? SILT_OK : status;
    return write_hint(&state, err);
}

silt_status silt_checkpoint_write(silt_snapshot *snapshot, silt_error *err) {
    TRY(silt_check_checkpointable(&snapshot->protocol, &snapshot->metadata, err));
    /* A checkpoint in a table that was made anew would bring back the rows of the dropped one. */
    SCOPED(silt_snapshot_drop) silt_snapshot *same = NULL;
    bool continues;
    TRY(silt_snapshot_advance(snapshot, snapshot->version, &same, &continues, err));
    if (!continues) return silt_snapshot_refuse_stale(snapshot, err);
    return silt_snapshot_replay(snapshot, write_checkpoint, snapshot, err);
}
