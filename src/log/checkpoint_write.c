/* Writes a classic checkpoint, holding no more than one row group of it in memory. */
#include "base/block.h"
#include "base/pool.h"
#include "base/system.h"
#include "column/select.h"
#include "log/checkpoint.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/snapshot_state.h"
#include "parquet/write.h"

enum {
    BATCH_ROWS = 4 << 10,
    BATCHES_AT_ONCE = 8,
    GROUP_ROWS = 64 << 10,
    GROUP_BYTES = 64 << 20,
    WRITTEN_COLUMNS = SILT_CHECKPOINT_SIDECAR
};

typedef struct checkpointer {
    silt_snapshot *snapshot;
    silt_arena arena;
    const silt_type *schema;
    silt_file_list *files;
    silt_tail_removes removes;
    int64_t oldest_tombstone;

    silt_parquet_writer *writer;
    bool writer_failed;
    silt_buffer pending; /* The batches of the next row group. */
    size_t pending_rows, pending_bytes;
    size_t first_file;
    silt_array *built[BATCHES_AT_ONCE];
} checkpointer;

static void drop_pending(checkpointer *state) {
    silt_array **batches = (silt_array **)state->pending.data;
    for (size_t i = 0; i < state->pending.size / sizeof *batches; i++) silt_array_drop(&batches[i]);
    state->pending.size = state->pending_rows = state->pending_bytes = 0;
}

static void checkpointer_release(checkpointer *state) {
    silt_parquet_writer_drop(&state->writer);
    for (size_t i = 0; i < BATCHES_AT_ONCE; i++) silt_array_drop(&state->built[i]);
    drop_pending(state);
    silt_buffer_release(&state->pending);
    silt_tail_removes_release(&state->removes);
    silt_file_list_drop(&state->files);
    silt_arena_release(&state->arena);
}

static silt_status flush_group(checkpointer *state, silt_error *err) {
    if (!state->pending_rows) return SILT_OK;
    silt_status status =
        silt_parquet_write_group(state->writer, (const silt_array *const *)state->pending.data,
                                 state->pending.size / sizeof(silt_array *), err);
    state->writer_failed = status != SILT_OK;
    drop_pending(state);
    return status;
}

/* Adds rows that hold this one kind of action. */
static silt_status add_rows(checkpointer *state, silt_checkpoint_column column,
                            const silt_array *actions, silt_error *err) {
    if (!actions->length) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *batch = silt_array_new(state->schema, actions->length);
    TRY_ALLOC(batch);
    for (size_t i = 0; i < WRITTEN_COLUMNS; i++)
        TRY_ALLOC(batch->children[i] = i == column ? silt_array_retain(actions)
                                                   : silt_array_nulls(state->schema->fields[i].type,
                                                                      actions->length));
    silt_buffer_append(&state->pending, (const void *)&batch, sizeof batch);
    TRY_ALLOC(!state->pending.failed);
    batch = NULL;
    state->pending_rows += actions->length;
    state->pending_bytes += silt_array_size(actions);
    bool is_full = state->pending_rows >= GROUP_ROWS || state->pending_bytes >= GROUP_BYTES;
    return is_full ? flush_group(state, err) : SILT_OK;
}

static silt_status add_built(checkpointer *state, silt_checkpoint_column column,
                             silt_builder *builder, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *actions = NULL;
    TRY(silt_builder_finish(builder, &actions, err));
    return add_rows(state, column, actions, err);
}

/* `action` and those after it, but for any last updated before `oldest`. */
static silt_status add_json(checkpointer *state, silt_checkpoint_column column,
                            const silt_json *action, bool has_siblings, int64_t oldest,
                            silt_error *err) {
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, state->schema->fields[column].type, err));
    for (; action; action = has_siblings ? action->next : NULL) {
        int64_t updated;
        if (!silt_json_integer(silt_json_get(action, "lastUpdated"), &updated) || updated >= oldest)
            silt_checkpoint_row_from_json(&builder, action);
    }
    return add_built(state, column, &builder, err);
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
    /* In a row group of their own, readers find these without decoding any other row. */
    return silt_file_list_count(state->files) > BATCH_ROWS ? flush_group(state, err) : SILT_OK;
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

/* All fields but the partition values and the last. */
static void build_file(silt_builder *fields, const silt_file_action *action) {
    silt_builder_bytes(&fields[SILT_FIELD_PATH], action->path);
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
}

static silt_status build_adds(void *context, size_t index, silt_error *err) {
    checkpointer *state = context;
    const silt_metadata *metadata = &state->snapshot->metadata;
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, state->schema->fields[SILT_CHECKPOINT_ADD].type, err));
    silt_builder *fields = builder.children;
    size_t first = state->first_file + index * BATCH_ROWS;
    size_t end = MIN(first + BATCH_ROWS, silt_file_list_count(state->files));
    for (size_t position = first; position < end; position++) {
        silt_file_action add = silt_file_list_get(state->files, position);
        build_file(fields, &add);
        for (size_t i = 0; i < metadata->partition_count; i++)
            build_entry(&fields[SILT_FIELD_PARTITION],
                        silt_bytes_of(silt_partition_column_name(metadata, i)),
                        add.partition_values[i]);
        silt_builder_close(&fields[SILT_FIELD_PARTITION]);
        silt_builder_value(&fields[SILT_FIELD_STATS],
                           &(silt_value){!add.stats.size, .bytes = add.stats});
        silt_builder_close(&builder);
    }
    return silt_builder_finish(&builder, &state->built[index], err);
}

static silt_status add_files(checkpointer *state, silt_error *err) {
    size_t total = silt_file_list_count(state->files);
    for (; state->first_file < total; state->first_file += BATCHES_AT_ONCE * BATCH_ROWS) {
        size_t count =
            MIN((total - state->first_file + BATCH_ROWS - 1) / BATCH_ROWS, BATCHES_AT_ONCE);
        TRY(silt_parallel_for(count, build_adds, state, err));
        for (size_t i = 0; i < count; i++) {
            TRY(add_rows(state, SILT_CHECKPOINT_ADD, state->built[i], err));
            silt_array_drop(&state->built[i]);
        }
    }
    return SILT_OK;
}

static silt_status add_new_tombstones(checkpointer *state, silt_error *err) {
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, state->schema->fields[SILT_CHECKPOINT_REMOVE].type, err));
    silt_builder *fields = builder.children;
    const silt_logged_file **files = (const silt_logged_file **)state->removes.tombstones.data;
    for (size_t i = state->removes.tombstones.size / sizeof *files; i-- > 0;) {
        const silt_logged_file *file = files[i];
        if (file->action.time_millis <= state->oldest_tombstone) continue;
        build_file(fields, &file->action);
        for (size_t n = 0; n < file->partition_count; n++)
            build_entry(&fields[SILT_FIELD_PARTITION], file->partition[n].column,
                        file->partition[n].value);
        (file->partition ? silt_builder_close : silt_builder_null)(&fields[SILT_FIELD_PARTITION]);
        silt_builder_integer(&fields[SILT_FIELD_EXTENDED],
                             file->partition && file->action.size >= 0);
        silt_builder_close(&builder);
        if (builder.length == BATCH_ROWS)
            TRY(add_built(state, SILT_CHECKPOINT_REMOVE, &builder, err));
    }
    return add_built(state, SILT_CHECKPOINT_REMOVE, &builder, err);
}

/* The last checkpoint's tombstones pass through as arrays, without the expired and superseded. */
static silt_status add_old_tombstones(void *context, const silt_array *rows, silt_error *err) {
    checkpointer *state = context;
    SCOPED(silt_buffer_release) silt_buffer scratch = {0};
    SCOPED(silt_block_drop) uint8_t *keep = silt_bitmap_new(rows->length, false);
    SCOPED(silt_array_drop) silt_array *kept = NULL;
    TRY_ALLOC(keep);
    silt_array *const *fields = rows->children;
    for (size_t row = 0; row < rows->length; row++) {
        silt_value time = silt_array_value(fields[SILT_FIELD_TIME], row);
        if (time.is_null || time.integer <= state->oldest_tombstone) continue;
        silt_vector_descriptor vector;
        bool has_vector = !silt_array_is_null(fields[SILT_FIELD_VECTOR], row);
        if (has_vector)
            TRY(silt_checkpoint_read_vector(fields[SILT_FIELD_VECTOR], row, &vector, err));
        silt_bit_put(keep, row,
                     silt_reconciler_allows(&state->removes.reconciler, SILT_FILE_REMOVE,
                                            silt_array_bytes(fields[SILT_FIELD_PATH], row),
                                            has_vector ? &vector : NULL, &scratch));
    }
    TRY_ALLOC(!scratch.failed);
    TRY(silt_array_filter(rows, keep, &kept, err));
    return add_rows(state, SILT_CHECKPOINT_REMOVE, kept, err);
}

static silt_status add_tombstones(checkpointer *state, silt_replay *replay, silt_error *err) {
    state->oldest_tombstone =
        silt_now_millis() -
        silt_property_millis(&state->snapshot->metadata, "delta.deletedFileRetentionDuration");
    for (size_t i = 0; replay->checkpoint && i < replay->checkpoint->file_count; i++) {
        silt_status status = silt_checkpoint_visit(replay->checkpoint->files[i],
                                                   &state->schema->fields[SILT_CHECKPOINT_REMOVE],
                                                   add_old_tombstones, state, err);
        replay->checkpoint_failed = status != SILT_OK && !state->writer_failed;
        TRY(status);
    }
    return add_new_tombstones(state, err);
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

static silt_status write_hint(checkpointer *state, const silt_parquet_summary *written,
                              silt_error *err) {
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
    silt_json_put_integer(&text, "numOfAddFiles", (int64_t)silt_file_list_count(state->files));
    silt_buffer_text(&text, "}\n");
    const char *path = silt_log_path(&state->arena, snapshot->root, SILT_LAST_CHECKPOINT);
    TRY_ALLOC(path && !text.failed);
    TRY(remove_side_file(state, path, err));
    return silt_store_put(snapshot->store, path, SILT_PUT_HINT, silt_buffer_bytes(&text), err);
}

static silt_status write_file(checkpointer *state, silt_replay *replay,
                              silt_parquet_summary *written, silt_error *err) {
    const silt_snapshot *snapshot = state->snapshot;
    const char *path = silt_log_version_path(&state->arena, snapshot->root, snapshot->version,
                                             ".checkpoint.parquet");
    const silt_type *all = silt_checkpoint_schema(&state->arena);
    TRY_ALLOC(path && all &&
              (state->schema = silt_struct_type(&state->arena, all->fields, WRITTEN_COLUMNS)));
    /* Others may be reading a checkpoint of this name, so only an unreadable one is replaced. */
    const char *failed = replay->avoid.checkpoints_from;
    bool replaces = failed && strcmp(failed, strrchr(path, '/') + 1) <= 0;
    if (replaces) TRY(remove_side_file(state, path, err));
    TRY(silt_parquet_writer_open(snapshot->store, path,
                                 replaces ? SILT_PUT_REPLACE : SILT_PUT_IF_ABSENT, state->schema,
                                 NULL, &state->writer, err));
    TRY(add_header(state, err));
    TRY(add_files(state, err));
    TRY(add_tombstones(state, replay, err));
    TRY(flush_group(state, err));
    return silt_parquet_writer_finish(state->writer, &state->arena, written, err);
}

static silt_status write_checkpoint(silt_replay *replay, void *context, silt_error *err) {
    silt_snapshot *snapshot = context;
    SCOPED(checkpointer_release) checkpointer state = {.snapshot = snapshot};
    TRY(silt_file_list_build(replay, &snapshot->metadata, SILT_FILES_WHOLE, &state.removes,
                             &state.files, err));
    silt_snapshot_set_totals(snapshot, state.files);
    if (replay->segment.checkpoint_version == snapshot->version) return SILT_OK;
    TRY(silt_snapshot_complete_summary(snapshot, err));
    silt_parquet_summary written;
    silt_status status = write_file(&state, replay, &written, err);
    if (status != SILT_OK) return status == SILT_EXISTS ? SILT_OK : status;
    return write_hint(&state, &written, err);
}

silt_status silt_checkpoint_write(silt_snapshot *snapshot, silt_error *err) {
    TRY(silt_check_checkpointable(&snapshot->protocol, &snapshot->metadata, err));
    /* A checkpoint in a table that was made anew would bring back the rows of the dropped one. */
    SCOPED(silt_snapshot_drop) silt_snapshot *same = NULL;
    bool continues;
    TRY(silt_snapshot_advance(snapshot, snapshot->version, &same, &continues, err));
    if (!continues)
        return silt_fail_as(err, SILT_CONFLICT, "DELTA_CONCURRENT_WRITE",
                            "the log of '%s' was cleaned up or made anew since version %" PRId64
                            " was read; open the table again",
                            snapshot->root, snapshot->version);
    return silt_snapshot_replay(snapshot, write_checkpoint, snapshot, err);
}
