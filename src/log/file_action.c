/* The add, remove and cdc actions as JSON. */
#include "log/actions.h"

static const char *const action_names[] = {
    [SILT_FILE_ADD] = "add", [SILT_FILE_REMOVE] = "remove", [SILT_FILE_CDC] = "cdc"};

static void put_bytes(silt_buffer *out, const char *key, silt_bytes value) {
    silt_json_write_key(out, key);
    if (value.data)
        silt_json_write_string(out, value);
    else
        silt_json_write(out, NULL);
}

static void put_vector(silt_buffer *out, const silt_vector_descriptor *vector) {
    silt_json_put_object(out, "deletionVector");
    put_bytes(out, "storageType", (silt_bytes){&vector->storage, 1});
    put_bytes(out, "pathOrInlineDv", vector->path_or_data);
    if (vector->offset >= 0) silt_json_put_integer(out, "offset", vector->offset);
    silt_json_put_integer(out, "sizeInBytes", vector->size);
    silt_json_put_integer(out, "cardinality", vector->cardinality);
    silt_buffer_byte(out, '}');
}

void silt_file_action_write(silt_buffer *out, const silt_file_action *action,
                            const silt_metadata *metadata) {
    bool is_whole = action->kind != SILT_FILE_REMOVE ||
                    (action->size >= 0 && (action->partition_values || !metadata->partition_count));
    silt_buffer_byte(out, '{');
    silt_json_put_object(out, action_names[action->kind]);
    put_bytes(out, "path", action->path);
    if (is_whole) {
        silt_json_put_object(out, "partitionValues");
        for (size_t i = 0; i < metadata->partition_count; i++)
            put_bytes(out, silt_partition_column_name(metadata, i), action->partition_values[i]);
        silt_buffer_byte(out, '}');
        silt_json_put_integer(out, "size", action->size);
    }
    if (action->kind == SILT_FILE_ADD)
        silt_json_put_integer(out, "modificationTime", action->time_millis);
    if (action->kind == SILT_FILE_REMOVE) {
        silt_json_put_integer(out, "deletionTimestamp", action->time_millis);
        silt_json_put_boolean(out, "extendedFileMetadata", is_whole);
    }
    silt_json_put_boolean(out, "dataChange", action->data_change);
    if (action->stats.size) put_bytes(out, "stats", action->stats);
    if (action->tags.count) {
        silt_json_write_key(out, "tags");
        silt_properties_write_json(out, action->tags);
    }
    if (action->vector) put_vector(out, action->vector);
    if (action->has_row_ids) {
        silt_json_put_integer(out, "baseRowId", action->base_row_id);
        silt_json_put_integer(out, "defaultRowCommitVersion", action->default_commit_version);
    }
    if (action->kind == SILT_FILE_ADD && action->clustering_provider.size)
        put_bytes(out, "clusteringProvider", action->clustering_provider);
    silt_buffer_text(out, "}}");
}

bool silt_is_file_action(const silt_json *member, silt_file_kind *kind) {
    for (*kind = SILT_FILE_ADD; *kind <= SILT_FILE_CDC; (*kind)++)
        if (silt_bytes_is(member->key, action_names[*kind])) return true;
    return false;
}

static bool keep(silt_arena *arena, silt_bytes text, silt_bytes *out) {
    *out = (silt_bytes){text.data ? silt_arena_copy(arena, text.data, text.size) : NULL, text.size};
    return out->data || !text.data;
}

static silt_status read_vector(const silt_json *json, silt_arena *arena, silt_file_action *action,
                               silt_error *err) {
    const char *storage = silt_json_string(silt_json_get(json, "storageType"));
    const char *path_or_data = silt_json_string(silt_json_get(json, "pathOrInlineDv"));
    silt_vector_descriptor *vector = ARENA_NEW(arena, silt_vector_descriptor, 1);
    TRY_ALLOC(vector);
    if (!storage || strlen(storage) != 1 || !path_or_data ||
        !silt_json_integer(silt_json_get(json, "sizeInBytes"), &vector->size) ||
        !silt_json_integer(silt_json_get(json, "cardinality"), &vector->cardinality))
        return silt_fail(err, SILT_CORRUPT, "a deletion vector's descriptor is incomplete");
    if (!silt_json_integer(silt_json_get(json, "offset"), &vector->offset)) vector->offset = -1;
    vector->storage = storage[0];
    TRY_ALLOC(keep(arena, silt_bytes_of(path_or_data), &vector->path_or_data));
    action->vector = vector;
    return SILT_OK;
}

static bool has_columns(const silt_json *object, const silt_logged_file *file) {
    const silt_json *member = object->first;
    for (size_t i = 0; i < file->partition_count; i++, member = member->next)
        if (!member || !silt_bytes_equal(member->key, file->partition_columns[i])) return false;
    return !member && file->partition_columns;
}

static bool has_values(const silt_json *object, const silt_bytes *values) {
    for (const silt_json *member = object->first; member; member = member->next)
        if (!silt_partition_value_equal(silt_json_scalar_text(member), *values++)) return false;
    return true;
}

static const silt_bytes *keep_members(const silt_json *object, bool as_keys, silt_arena *arena) {
    silt_bytes *kept = ARENA_NEW(arena, silt_bytes, silt_json_count(object)), *next = kept;
    for (const silt_json *member = object->first; kept && member; member = member->next)
        if (!keep(arena, as_keys ? member->key : silt_json_scalar_text(member), next++))
            return NULL;
    return kept;
}

static silt_status read_partition(const silt_json *object, const silt_logged_file *previous,
                                  silt_arena *arena, silt_logged_file *out, silt_error *err) {
    if (object->kind != SILT_JSON_OBJECT)
        return silt_fail(err, SILT_CORRUPT, "a file's partition values are not a map");
    bool is_alike = previous && has_columns(object, previous);
    out->partition_count = silt_json_count(object);
    out->partition_columns =
        is_alike ? previous->partition_columns : keep_members(object, true, arena);
    out->partition_values = is_alike && has_values(object, previous->partition_values)
                                ? previous->partition_values
                                : keep_members(object, false, arena);
    TRY_ALLOC(out->partition_columns && out->partition_values);
    return SILT_OK;
}

static silt_status read_member(const silt_json *member, const silt_logged_file *previous,
                               silt_arena *arena, silt_logged_file *out, silt_error *err) {
    silt_file_action *action = &out->action;
    silt_bytes key = member->key;
    if (silt_bytes_is(key, "path") && member->kind == SILT_JSON_STRING)
        TRY_ALLOC(keep(arena, member->text, &action->path));
    else if (silt_bytes_is(key, "stats") && member->kind == SILT_JSON_STRING)
        TRY_ALLOC(keep(arena, member->text, &action->stats));
    else if (silt_bytes_is(key, "size"))
        silt_json_integer(member, &action->size);
    else if (silt_bytes_is(key, "modificationTime") || silt_bytes_is(key, "deletionTimestamp"))
        silt_json_integer(member, &action->time_millis);
    else if (silt_bytes_is(key, "dataChange"))
        action->data_change = silt_json_is_true(member);
    else if (silt_bytes_is(key, "baseRowId"))
        action->has_row_ids = silt_json_integer(member, &action->base_row_id);
    else if (silt_bytes_is(key, "defaultRowCommitVersion"))
        silt_json_integer(member, &action->default_commit_version);
    else if (silt_bytes_is(key, "partitionValues"))
        return read_partition(member, previous, arena, out, err);
    else if (silt_bytes_is(key, "clusteringProvider") && member->kind == SILT_JSON_STRING)
        TRY_ALLOC(keep(arena, member->text, &action->clustering_provider));
    else if (silt_bytes_is(key, "tags"))
        return silt_properties_from_json(member, arena, &action->tags, err);
    else if (silt_bytes_is(key, "deletionVector"))
        return read_vector(member, arena, action, err);
    return SILT_OK;
}

silt_status silt_bare_file_line_parse(silt_bytes line, silt_arena *arena, const silt_json **out,
                                      silt_error *err) {
#define KEY(name)                                                                                  \
    { name, sizeof(name) - 1 }
    static const silt_bytes keys[] = {KEY("path"),
                                      KEY("partitionValues"),
                                      KEY("size"),
                                      KEY("modificationTime"),
                                      KEY("dataChange"),
                                      KEY("deletionTimestamp"),
                                      KEY("deletionVector"),
                                      KEY("baseRowId"),
                                      KEY("defaultRowCommitVersion")};
#undef KEY
    return silt_json_parse_inner_keys(line, keys, COUNT_OF(keys), arena, out, err);
}

silt_status silt_logged_file_read(const silt_json *member, silt_file_kind kind,
                                  const silt_logged_file *previous, silt_arena *arena,
                                  silt_logged_file *out, silt_error *err) {
    *out = (silt_logged_file){.action = {.kind = kind, .size = -1}};
    for (const silt_json *item = silt_json_members(member); item; item = item->next)
        if (item->kind != SILT_JSON_NULL) TRY(read_member(item, previous, arena, out, err));
    if (!out->action.path.size)
        return silt_fail(err, SILT_CORRUPT, "an action '%s' has no path", action_names[kind]);
    if (kind != SILT_FILE_REMOVE && out->action.size < 0)
        return silt_fail(err, SILT_CORRUPT, "the action for '%s' has no valid size",
                         out->action.path.data);
    return SILT_OK;
}

ptrdiff_t silt_partition_column_find(const silt_metadata *layout, silt_bytes name, size_t hint) {
    size_t count = layout->partition_count;
    if (hint < count && silt_bytes_is(name, silt_partition_column_name(layout, hint)))
        return (ptrdiff_t)hint;
    for (size_t i = 0; i < count; i++)
        if (silt_bytes_is(name, silt_partition_column_name(layout, i))) return (ptrdiff_t)i;

    /* Old writers logged the name in the case that the user typed. */
    SCOPED(silt_buffer_release) silt_buffer copy = {0};
    silt_buffer_append(&copy, name.data, name.size);
    for (size_t i = 0; i < count; i++)
        if (silt_name_equal(silt_buffer_string(&copy), silt_partition_column_name(layout, i)))
            return (ptrdiff_t)i;
    return -1;
}

void silt_logged_file_partition(const silt_logged_file *file, const silt_metadata *layout,
                                silt_bytes *values) {
    memset(values, 0, layout->partition_count * sizeof *values);
    for (size_t i = 0; i < file->partition_count; i++) {
        ptrdiff_t number = silt_partition_column_find(layout, file->partition_columns[i], i);
        if (number >= 0) values[number] = file->partition_values[i];
    }
}

silt_status silt_logged_file_resolve(const silt_logged_file *file, const silt_metadata *layout,
                                     silt_arena *arena, silt_file_action *out, silt_error *err) {
    silt_bytes *values = ARENA_NEW(arena, silt_bytes, layout->partition_count);
    TRY_ALLOC(values);
    silt_logged_file_partition(file, layout, values);
    *out = file->action;
    out->partition_values = file->partition_values || out->kind != SILT_FILE_REMOVE ? values : NULL;
    return SILT_OK;
}

silt_status silt_file_action_read(const silt_json *line, const silt_metadata *metadata,
                                  silt_arena *arena, silt_file_action *out, silt_error *err) {
    for (const silt_json *member = silt_json_members(line); member; member = member->next) {
        silt_file_kind kind;
        silt_logged_file file;
        if (member->kind == SILT_JSON_NULL || !silt_is_file_action(member, &kind)) continue;
        TRY(silt_logged_file_read(member, kind, NULL, arena, &file, err));
        return silt_logged_file_resolve(&file, metadata, arena, out, err);
    }
    return silt_fail(err, SILT_CORRUPT, "expected an add, remove or cdc action");
}
