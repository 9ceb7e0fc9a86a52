#include "api/arguments.h"
#include "column/arrow.h"
#include "log/checkpoint.h"
#include "log/history.h"
#include "log/schema_json.h"

static const char *const *list_of_names(silt_arena *arena, silt_names names) {
    const char **list = ARENA_NEW(arena, const char *, names.count + 1);
    for (size_t i = 0; list && i < names.count; i++) list[i] = names.items[i];
    return list;
}

static const char *const *list_of_properties(silt_arena *arena, silt_properties properties) {
    const char **list = ARENA_NEW(arena, const char *, 2 * properties.count + 1);
    for (size_t i = 0, count = 0; list && i < properties.count; i++) {
        if (!properties.items[i].value) continue;
        list[count++] = properties.items[i].key;
        list[count++] = properties.items[i].value;
    }
    return list;
}

static const char *const *list_of_partition_columns(silt_arena *arena,
                                                    const silt_metadata *metadata) {
    const char **list = ARENA_NEW(arena, const char *, metadata->partition_count + 1);
    for (size_t i = 0; list && i < metadata->partition_count; i++)
        list[i] = silt_partition_field(metadata, i)->name;
    return list;
}

/* False when memory runs out. */
static bool fill_info(silt_table *table) {
    const silt_metadata *metadata = silt_snapshot_metadata(table->snapshot);
    const silt_protocol *protocol = silt_snapshot_protocol(table->snapshot);
    SCOPED(silt_buffer_release) silt_buffer schema = {0};
    silt_type_write_json(&schema, metadata->schema);
    silt_table_info *info = &table->info;
    *info = (silt_table_info){
        .location = silt_snapshot_root(table->snapshot),
        .version = silt_snapshot_version(table->snapshot),
        .id = metadata->id,
        .name = metadata->name,
        .description = metadata->description,
        .schema = silt_buffer_copy(&schema, &table->arena),
        .partition_columns = list_of_partition_columns(&table->arena, metadata),
        .properties = list_of_properties(&table->arena, metadata->configuration),
        .created_millis = metadata->created_millis,
        .reader_version = protocol->reader_version,
        .writer_version = protocol->writer_version,
        .reader_features = list_of_names(&table->arena, protocol->reader_features),
        .writer_features = list_of_names(&table->arena, protocol->writer_features),
    };
    return info->schema && info->partition_columns && info->properties && info->reader_features &&
           info->writer_features;
}

static silt_status table_of(silt_snapshot *snapshot, silt_table **out, silt_error *err) {
    silt_table *table = calloc(1, sizeof *table);
    TRY_ALLOC(table);
    table->snapshot = silt_snapshot_retain(snapshot);
    if (!fill_info(table)) {
        silt_table_free(table);
        return silt_no_memory(err);
    }
    *out = table;
    return SILT_OK;
}

silt_status silt_table_open(const char *path, const silt_open_options *options, silt_table **out,
                            silt_error *err) {
    READ_OPTIONS(silt_open_options, given, options);
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_store_drop) silt_store *store = NULL;
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    const char *root;
    silt_as_of as_of;
    TRY(silt_as_of_from_point(given.as_of, &as_of, err));
    if (as_of.kind == SILT_AT_TIME && given.allow_later_timestamp) as_of.kind = SILT_UP_TO_TIME;
    TRY(silt_store_open(path, given.storage, &arena, &store, &root, err));
    TRY(silt_snapshot_open(store, root, as_of, &snapshot, err));
    return table_of(snapshot, out, err);
}

silt_status silt_table_refresh(silt_table *table, silt_table **out, silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    TRY(silt_snapshot_refresh(table->snapshot, &snapshot, err));
    return table_of(snapshot, out, err);
}

void silt_table_free(silt_table *table) {
    if (!table) return;
    silt_snapshot_drop(&table->snapshot);
    silt_arena_release(&table->arena);
    free(table);
}

silt_status silt_table_exists(const char *path, silt_storage_options storage, bool *out,
                              silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_store_drop) silt_store *store = NULL;
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    const char *root;
    silt_error caught;
    TRY(silt_store_open(path, storage, &arena, &store, &root, err));
    silt_status status = silt_snapshot_find(store, root, &snapshot, &caught);
    bool is_unreadable = status == SILT_UNSUPPORTED || status == SILT_CORRUPT;
    if (status != SILT_OK && !is_unreadable) return silt_error_forward(&caught, err);
    *out = snapshot || is_unreadable;
    return SILT_OK;
}

const silt_table_info *silt_table_describe(const silt_table *table) { return &table->info; }

silt_status silt_table_schema(const silt_table *table, struct ArrowSchema *out, silt_error *err) {
    return silt_schema_export(silt_snapshot_metadata(table->snapshot)->schema, out, err);
}

silt_status silt_table_commit_time(silt_table *table, int64_t *out, silt_error *err) {
    return silt_snapshot_time(table->snapshot, out, err);
}

silt_status silt_table_app_version(silt_table *table, const char *app_id, bool *found,
                                   int64_t *version, silt_error *err) {
    return silt_snapshot_app_version(table->snapshot, app_id, found, version, err);
}

silt_status silt_table_history(silt_table *table, uint64_t limit, char **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_buffer_release) silt_buffer json = {0};
    const silt_commit *commits = NULL;
    size_t count = 0;
    uint64_t versions = (uint64_t)table->info.version + 1;
    if (limit > 0)
        TRY(silt_history_read(table->snapshot, (int64_t)(versions - MIN(limit, versions)), &arena,
                              &commits, &count, err));
    silt_buffer_byte(&json, '[');
    for (size_t i = 0; i < count; i++) {
        silt_json_write_comma(&json);
        silt_buffer_byte(&json, '{');
        silt_json_put_integer(&json, "version", commits[i].version);
        silt_json_put_integer(&json, "timestamp", commits[i].time_millis);
        silt_json_write_key(&json, "commitInfo");
        silt_json_write(&json, commits[i].info);
        silt_buffer_byte(&json, '}');
    }
    silt_buffer_byte(&json, ']');
    return silt_text_for_caller(&json, out, err);
}

silt_status silt_table_checkpoint(silt_table *table, silt_error *err) {
    return silt_checkpoint_write(table->snapshot, err);
}
