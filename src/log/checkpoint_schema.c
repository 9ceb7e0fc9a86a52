#include "log/checkpoint_schema.h"

#include "log/stats.h"

/* An array is always one of strings, and a map from strings to strings. */
typedef struct field_shape {
    const char *name; /* NULL ends a list. */
    silt_type_id id;
    const struct field_shape *fields;
} field_shape;

enum { STORAGE, PATH_OR_DATA, OFFSET, SIZE, CARDINALITY };

static const field_shape vector_shape[] = {
    [STORAGE] = {"storageType", SILT_TYPE_STRING},
    [PATH_OR_DATA] = {"pathOrInlineDv", SILT_TYPE_STRING},
    [OFFSET] = {"offset", SILT_TYPE_INTEGER},
    [SIZE] = {"sizeInBytes", SILT_TYPE_INTEGER},
    [CARDINALITY] = {"cardinality", SILT_TYPE_LONG},
    {0},
};

#define FILE_SHAPE(time_name, last_name, last_type, clustering_name)                               \
    {                                                                                              \
        [SILT_FIELD_PATH] = {"path", SILT_TYPE_STRING},                                            \
        [SILT_FIELD_PARTITION] = {"partitionValues", SILT_TYPE_MAP},                               \
        [SILT_FIELD_SIZE] = {"size", SILT_TYPE_LONG},                                              \
        [SILT_FIELD_TIME] = {time_name, SILT_TYPE_LONG},                                           \
        [SILT_FIELD_DATA_CHANGE] = {"dataChange", SILT_TYPE_BOOLEAN},                              \
        [SILT_FIELD_VECTOR] = {"deletionVector", SILT_TYPE_STRUCT, vector_shape},                  \
        [SILT_FIELD_BASE_ROW_ID] = {"baseRowId", SILT_TYPE_LONG},                                  \
        [SILT_FIELD_COMMIT_VERSION] = {"defaultRowCommitVersion", SILT_TYPE_LONG},                 \
        [SILT_FIELD_TAGS] = {"tags", SILT_TYPE_MAP}, [SILT_FIELD_STATS] = {last_name, last_type},  \
        [SILT_FIELD_CLUSTERING] = {clustering_name, SILT_TYPE_STRING}, [SILT_FIELD_COUNT] = {0},   \
    }

static const field_shape add_shape[] =
    FILE_SHAPE("modificationTime", "stats", SILT_TYPE_STRING, "clusteringProvider");
static const field_shape remove_shape[] =
    FILE_SHAPE("deletionTimestamp", "extendedFileMetadata", SILT_TYPE_BOOLEAN, NULL);

/* From here on, an action's first field is one that it cannot lack. */
static const field_shape protocol_shape[] = {
    {"minReaderVersion", SILT_TYPE_INTEGER},
    {"minWriterVersion", SILT_TYPE_INTEGER},
    {"readerFeatures", SILT_TYPE_ARRAY},
    {"writerFeatures", SILT_TYPE_ARRAY},
    {0},
};

static const field_shape format_shape[] = {
    {"provider", SILT_TYPE_STRING}, {"options", SILT_TYPE_MAP}, {0}};

static const field_shape metadata_shape[] = {
    {"id", SILT_TYPE_STRING},
    {"name", SILT_TYPE_STRING},
    {"description", SILT_TYPE_STRING},
    {"format", SILT_TYPE_STRUCT, format_shape},
    {"schemaString", SILT_TYPE_STRING},
    {"partitionColumns", SILT_TYPE_ARRAY},
    {"configuration", SILT_TYPE_MAP},
    {"createdTime", SILT_TYPE_LONG},
    {0},
};

static const field_shape txn_shape[] = {
    {"appId", SILT_TYPE_STRING}, {"version", SILT_TYPE_LONG}, {"lastUpdated", SILT_TYPE_LONG}, {0}};

static const field_shape domain_shape[] = {{"domain", SILT_TYPE_STRING},
                                           {"configuration", SILT_TYPE_STRING},
                                           {"removed", SILT_TYPE_BOOLEAN},
                                           {0}};

static const field_shape sidecar_shape[] = {{"path", SILT_TYPE_STRING}, {0}};

static const field_shape checkpoint_shape[] = {
    [SILT_CHECKPOINT_ADD] = {"add", SILT_TYPE_STRUCT, add_shape},
    [SILT_CHECKPOINT_REMOVE] = {"remove", SILT_TYPE_STRUCT, remove_shape},
    [SILT_CHECKPOINT_PROTOCOL] = {"protocol", SILT_TYPE_STRUCT, protocol_shape},
    [SILT_CHECKPOINT_METADATA] = {"metaData", SILT_TYPE_STRUCT, metadata_shape},
    [SILT_CHECKPOINT_TXN] = {"txn", SILT_TYPE_STRUCT, txn_shape},
    [SILT_CHECKPOINT_DOMAIN] = {"domainMetadata", SILT_TYPE_STRUCT, domain_shape},
    [SILT_CHECKPOINT_SIDECAR] = {"sidecar", SILT_TYPE_STRUCT, sidecar_shape},
    {0},
};

static const silt_type *type_of_shape(silt_arena *arena, silt_type_id id,
                                      const field_shape *shapes) {
    const silt_type *string = silt_type_of(SILT_TYPE_STRING);
    if (id == SILT_TYPE_ARRAY) return silt_array_type(arena, string, true);
    if (id == SILT_TYPE_MAP) return silt_map_type(arena, string, string, true);
    if (id != SILT_TYPE_STRUCT) return silt_type_of(id);
    size_t count = 0;
    while (shapes[count].name) count++;
    silt_field *fields = ARENA_NEW(arena, silt_field, count);
    for (size_t i = 0; fields && i < count; i++) {
        fields[i] = (silt_field){shapes[i].name,
                                 type_of_shape(arena, shapes[i].id, shapes[i].fields), true};
        if (!fields[i].type) return NULL;
    }
    return fields ? silt_struct_type(arena, fields, count) : NULL;
}

const silt_type *silt_checkpoint_schema(silt_arena *arena) {
    return type_of_shape(arena, SILT_TYPE_STRUCT, checkpoint_shape);
}

const silt_type *silt_checkpoint_projection(silt_arena *arena, const char *action,
                                            const silt_field *fields, size_t count) {
    silt_field *column = ARENA_NEW(arena, silt_field, 1);
    if (!column) return NULL;
    *column = (silt_field){action, silt_struct_type(arena, fields, count), true};
    return column->type ? silt_struct_type(arena, column, 1) : NULL;
}

silt_status silt_checkpoint_check_adds(silt_array *const fields[SILT_FIELD_COUNT],
                                       silt_error *err) {
    const silt_array *paths = fields[SILT_FIELD_PATH], *sizes = fields[SILT_FIELD_SIZE];
    bool is_valid = !paths == !sizes;
    for (size_t row = 0; paths && is_valid && row < paths->length; row++) {
        int64_t size;
        is_valid =
            silt_checkpoint_read_long(sizes, row, &size)
                ? size >= 0 && !silt_array_is_null(paths, row) && silt_array_bytes(paths, row).size
                : silt_array_is_null(paths, row);
    }
    return is_valid ? SILT_OK
                    : silt_fail(err, SILT_CORRUPT, "an add action has no path or no valid size");
}

silt_status silt_checkpoint_read_vector(const silt_array *vectors, size_t row,
                                        silt_vector_descriptor *out, silt_error *err) {
    silt_value values[CARDINALITY + 1];
    for (size_t i = 0; i <= CARDINALITY; i++) {
        values[i] = silt_array_value(vectors->children[i], row);
        if (values[i].is_null ? i != OFFSET : i == STORAGE && values[i].bytes.size != 1)
            return silt_fail(err, SILT_CORRUPT, "a deletion vector's descriptor is incomplete");
    }
    *out = (silt_vector_descriptor){.storage = values[STORAGE].bytes.data[0],
                                    .path_or_data = values[PATH_OR_DATA].bytes,
                                    .offset = values[OFFSET].is_null ? -1 : values[OFFSET].integer,
                                    .size = values[SIZE].integer,
                                    .cardinality = values[CARDINALITY].integer};
    return SILT_OK;
}

void silt_checkpoint_build_vector(silt_builder *vectors, const silt_vector_descriptor *vector) {
    if (!vector) {
        silt_builder_null(vectors);
        return;
    }
    silt_builder *fields = vectors->children;
    silt_builder_bytes(&fields[STORAGE], (silt_bytes){&vector->storage, 1});
    silt_builder_bytes(&fields[PATH_OR_DATA], vector->path_or_data);
    silt_builder_value(&fields[OFFSET],
                       &(silt_value){vector->offset < 0, .integer = vector->offset});
    silt_builder_integer(&fields[SIZE], vector->size);
    silt_builder_integer(&fields[CARDINALITY], vector->cardinality);
    silt_builder_close(vectors);
}

static void write_fields(silt_buffer *out, const silt_array *array, size_t row) {
    silt_buffer_byte(out, '{');
    for (size_t i = 0; i < array->child_count; i++) {
        if (silt_array_is_null(array->children[i], row)) continue;
        size_t start = out->size;
        silt_json_write_key(out, silt_field_physical_name(&array->type->fields[i]));
        if (!silt_checkpoint_row_to_json(out, array->children[i], row)) out->size = start;
    }
    silt_buffer_byte(out, '}');
}

static void write_items(silt_buffer *out, const silt_array *array, size_t row) {
    bool is_map = array->type->id == SILT_TYPE_MAP;
    const silt_array *items = array->children[0];
    silt_buffer_byte(out, is_map ? '{' : '[');
    for (size_t i = (size_t)array->offsets[row]; i < (size_t)array->offsets[row + 1]; i++) {
        silt_json_write_comma(out);
        if (is_map) {
            silt_json_write_string(out, silt_array_bytes(items->children[0], i));
            silt_buffer_byte(out, ':');
        }
        if (!silt_checkpoint_row_to_json(out, is_map ? items->children[1] : items, i))
            silt_json_write(out, NULL);
    }
    silt_buffer_byte(out, is_map ? '}' : ']');
}

bool silt_checkpoint_row_to_json(silt_buffer *out, const silt_array *array, size_t row) {
    if (silt_array_is_null(array, row)) return false;
    if (array->type->id == SILT_TYPE_STRUCT) {
        write_fields(out, array, row);
    } else if (silt_type_is_list(array->type)) {
        write_items(out, array, row);
    } else {
        silt_value value = silt_array_value(array, row);
        return silt_stats_write_value(out, array->type, &value);
    }
    return true;
}

static void build_nested(silt_builder *builder, const silt_json *json) {
    silt_builder *children = builder->children;
    if (builder->type->id == SILT_TYPE_STRUCT) {
        for (size_t i = 0; i < builder->child_count; i++)
            silt_checkpoint_row_from_json(&children[i],
                                          silt_json_get(json, builder->type->fields[i].name));
    } else if (builder->type->id == SILT_TYPE_ARRAY) {
        for (const silt_json *item = silt_json_elements(json); item; item = item->next)
            silt_checkpoint_row_from_json(children, item);
    } else {
        for (const silt_json *item = silt_json_members(json); item; item = item->next) {
            silt_builder_bytes(&children->children[0], item->key);
            silt_checkpoint_row_from_json(&children->children[1], item);
            silt_builder_close(children);
        }
    }
    silt_builder_close(builder);
}

void silt_checkpoint_row_from_json(silt_builder *builder, const silt_json *json) {
    silt_bytes text = silt_json_scalar_text(json);
    int64_t integer;
    if (json && silt_type_is_nested(builder->type))
        build_nested(builder, json);
    else if (text.data && builder->type->id == SILT_TYPE_STRING)
        silt_builder_bytes(builder, text);
    else if (text.data && builder->type->id == SILT_TYPE_BOOLEAN)
        silt_builder_integer(builder, silt_json_is_true(json));
    else if (silt_json_integer(json, &integer))
        silt_builder_integer(builder, integer);
    else
        silt_builder_null(builder);
}
