/* Writes a checkpoint: classic, or v2 with one sidecar. */
#include "base/system.h"
#include "log/checkpoint.h"
#include "log/checkpoint_files.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/snapshot_state.h"
#include "log/tombstones.h"

typedef struct checkpointer {
    silt_snapshot *snapshot;
    silt_replay *replay;
    silt_arena arena;
    const silt_type *schema;
    silt_checkpoint_sink *sink;
    silt_file_totals live;
    silt_buffer manifest;         /* The JSON file of a v2 checkpoint. */
    const char *manifest_name;    /* NULL for a classic one. */
    silt_parquet_summary written; /* Its rows and size are those of the whole checkpoint. */
} checkpointer;

static void checkpointer_release(checkpointer *state) {
    silt_checkpoint_sink_drop(&state->sink);
    silt_buffer_release(&state->manifest);
    silt_arena_release(&state->arena);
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
    if (state->manifest_name) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *actions = NULL;
    TRY(silt_builder_finish(&builder, &actions, err));
    return silt_checkpoint_sink_add(state->sink, column, actions, NULL, err);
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
    silt_json_put_integer(&text, "numOfAddFiles", state->live.count);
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
    silt_checkpoint_files files = {state->snapshot, state->schema, state->sink, &state->arena,
                                   silt_tombstones_cutoff(state->snapshot)};
    silt_status status = silt_checkpoint_add_recent(&files, err);
    if (status == SILT_OK) status = silt_checkpoint_add_earlier(&files, err);
    silt_reconciler_release(&files.reconciler);
    TRY(status);
    state->live = files.live;
    summary->has_totals = true;
    summary->file_count = state->live.count;
    summary->total_size = state->live.size;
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
    const char *name = silt_arena_format(arena, SILT_SIDECAR_FOLDER "/%s.parquet", uuid);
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
    TRY(silt_replay_read_tail(replay, SILT_ACTIONS_HEADER, err));
    TRY(silt_replay_read_checkpoint(replay, err));
    TRY(silt_snapshot_complete_summary(snapshot, err));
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
