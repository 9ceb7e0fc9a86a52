/* The protocol, metaData and domainMetadata actions as JSON. */
#include "log/actions.h"
#include "log/column_mapping.h"
#include "log/schema_json.h"

silt_status silt_properties_from_json(const silt_json *object, silt_arena *arena,
                                      silt_properties *out, silt_error *err) {
    silt_property *items = ARENA_NEW(arena, silt_property, silt_json_count(object));
    TRY_ALLOC(items);
    *out = (silt_properties){items, 0};
    for (const silt_json *member = silt_json_members(object); member; member = member->next) {
        silt_bytes value = silt_json_scalar_text(member);
        if (!value.data) continue;
        silt_property *item = &items[out->count++];
        TRY_ALLOC(item->key = silt_arena_text(arena, member->key.data));
        TRY_ALLOC(item->value = silt_arena_text(arena, value.data));
    }
    return SILT_OK;
}

void silt_properties_write_json(silt_buffer *out, silt_properties properties) {
    silt_buffer_byte(out, '{');
    for (size_t i = 0; i < properties.count; i++)
        silt_json_put_text(out, properties.items[i].key, properties.items[i].value);
    silt_buffer_byte(out, '}');
}

static silt_status read_names(const silt_json *action, const char *key, silt_arena *arena,
                              silt_names *out, silt_error *err) {
    const silt_json *list = silt_json_get(action, key);
    const char **items = ARENA_NEW(arena, const char *, silt_json_count(list));
    TRY_ALLOC(items);
    *out = (silt_names){items, 0};
    bool is_valid = !list || list->kind == SILT_JSON_ARRAY;
    for (const silt_json *item = silt_json_elements(list); item && is_valid; item = item->next)
        is_valid = (items[out->count++] = silt_json_string(item)) != NULL;
    return is_valid ? SILT_OK : silt_fail(err, SILT_CORRUPT, "'%s' is not a list of names", key);
}

static silt_status read_version(const silt_json *action, const char *key, int *out,
                                silt_error *err) {
    int64_t version;
    if (!silt_json_integer(silt_json_get(action, key), &version) || version != (int)version)
        return silt_fail(err, SILT_CORRUPT, "the protocol action has no valid '%s'", key);
    *out = (int)version;
    return SILT_OK;
}

silt_status silt_protocol_from_json(const silt_json *action, silt_arena *arena, silt_protocol *out,
                                    silt_error *err) {
    TRY(read_version(action, "minReaderVersion", &out->reader_version, err));
    TRY(read_version(action, "minWriterVersion", &out->writer_version, err));
    TRY(read_names(action, "readerFeatures", arena, &out->reader_features, err));
    return read_names(action, "writerFeatures", arena, &out->writer_features, err);
}

static void put_names(silt_buffer *out, const char *key, silt_names names) {
    silt_json_write_key(out, key);
    silt_json_write_names(out, names.items, names.count);
}

void silt_protocol_write(silt_buffer *out, const silt_protocol *protocol) {
    silt_buffer_text(out, "{\"protocol\":{");
    silt_json_put_integer(out, "minReaderVersion", protocol->reader_version);
    silt_json_put_integer(out, "minWriterVersion", protocol->writer_version);
    if (protocol->reader_version >= SILT_READER_FEATURES_VERSION)
        put_names(out, "readerFeatures", protocol->reader_features);
    if (protocol->writer_version >= SILT_WRITER_FEATURES_VERSION)
        put_names(out, "writerFeatures", protocol->writer_features);
    silt_buffer_text(out, "}}");
}

/* Fills in a field that was just parsed, and is true if its annotations fall short. */
static bool fails_to_map(const silt_field *parsed, void *mapping) {
    silt_field *field = (silt_field *)parsed;
    int64_t id = 0;
    field->physical_name = silt_json_string(silt_json_get(field->metadata, SILT_PHYSICAL_NAME_KEY));
    field->has_id = silt_json_integer(silt_json_get(field->metadata, SILT_COLUMN_ID_KEY), &id) &&
                    id == (int32_t)id;
    field->id = (int32_t)id;
    return !field->physical_name ||
           (!field->has_id && *(silt_column_mapping *)mapping == SILT_MAPPING_ID);
}

static silt_status map_columns(silt_metadata *metadata, silt_error *err) {
    const char *mode = silt_properties_get(metadata->configuration, SILT_MAPPING_MODE_KEY);
    if (!mode || silt_name_equal(mode, "none")) return SILT_OK;
    if (!silt_name_equal(mode, "name") && !silt_name_equal(mode, "id"))
        return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE",
                            "the column mapping mode '%s' is not none, name or id", mode);
    /* Some writers store the property without acting on it. */
    if (metadata->schema->field_count &&
        !silt_schema_find_annotated(metadata->schema, SILT_PHYSICAL_NAME_KEY))
        return SILT_OK;
    metadata->mapping = silt_name_equal(mode, "id") ? SILT_MAPPING_ID : SILT_MAPPING_NAME;
    const silt_field *bare =
        silt_schema_find_field(metadata->schema, fails_to_map, &metadata->mapping);
    if (bare)
        return silt_fail(err, SILT_CORRUPT,
                         "columns are mapped, but `%s` has no physical name or id", bare->name);
    return SILT_OK;
}

static silt_status read_partition_columns(const silt_json *action, silt_arena *arena,
                                          silt_metadata *out, silt_error *err) {
    silt_names names;
    TRY(read_names(action, "partitionColumns", arena, &names, err));
    size_t *positions = ARENA_NEW(arena, size_t, names.count);
    TRY_ALLOC(out->partition_columns = positions);
    for (size_t i = 0; i < names.count; i++) {
        ptrdiff_t found = silt_type_find(out->schema, names.items[i], 0);
        if (found < 0 || silt_type_is_nested(out->schema->fields[found].type))
            return silt_fail(err, SILT_CORRUPT,
                             "the partition column `%s` is not an atomic column of the schema",
                             names.items[i]);
        positions[out->partition_count++] = (size_t)found;
    }
    return SILT_OK;
}

silt_status silt_metadata_from_json(const silt_json *action, silt_arena *arena, silt_metadata *out,
                                    silt_error *err) {
    *out = (silt_metadata){.id = silt_json_string(silt_json_get(action, "id")),
                           .name = silt_json_string(silt_json_get(action, "name")),
                           .description = silt_json_string(silt_json_get(action, "description")),
                           .created_millis = -1};
    silt_json_integer(silt_json_get(action, "createdTime"), &out->created_millis);
    const char *schema = silt_json_string(silt_json_get(action, "schemaString"));
    const char *format =
        silt_json_string(silt_json_get(silt_json_get(action, "format"), "provider"));
    if (!out->id || !schema)
        return silt_fail(err, SILT_CORRUPT, "the metaData action has no id or no schema");
    if (format && !silt_name_equal(format, "parquet"))
        return silt_fail(err, SILT_UNSUPPORTED, "the data files are '%s', not Parquet", format);
    TRY(silt_schema_parse(silt_bytes_of(schema), arena, &out->schema, err));
    TRY(silt_properties_from_json(silt_json_get(action, "configuration"), arena,
                                  &out->configuration, err));
    TRY(map_columns(out, err));
    return read_partition_columns(action, arena, out, err);
}

silt_status silt_metadata_read(const silt_json *line, silt_arena *arena, silt_metadata *out,
                               silt_error *err) {
    return silt_metadata_from_json(silt_json_get(line, "metaData"), arena, out, err);
}

void silt_metadata_write(silt_buffer *out, const silt_metadata *metadata) {
    SCOPED(silt_buffer_release) silt_buffer schema = {0};
    silt_type_write_json(&schema, metadata->schema);
    out->failed |= schema.failed;

    silt_buffer_text(out, "{\"metaData\":{");
    silt_json_put_text(out, "id", metadata->id ? metadata->id : "");
    silt_json_put_text(out, "name", metadata->name);
    silt_json_put_text(out, "description", metadata->description);
    silt_buffer_text(out,
                     ",\"format\":{\"provider\":\"parquet\",\"options\":{}},\"schemaString\":");
    silt_json_write_string(out, silt_buffer_bytes(&schema));
    silt_buffer_text(out, ",\"partitionColumns\":[");
    for (size_t i = 0; i < metadata->partition_count; i++) {
        silt_json_write_comma(out);
        silt_json_write_string(out, silt_bytes_of(silt_partition_field(metadata, i)->name));
    }
    silt_buffer_text(out, "],\"configuration\":");
    silt_properties_write_json(out, metadata->configuration);
    if (metadata->created_millis >= 0)
        silt_json_put_integer(out, "createdTime", metadata->created_millis);
    silt_buffer_text(out, "}}");
}

bool silt_metadata_equal(const silt_metadata *a, const silt_metadata *b) {
    SCOPED(silt_buffer_release) silt_buffer first = {0};
    SCOPED(silt_buffer_release) silt_buffer second = {0};
    silt_metadata_write(&first, a);
    silt_metadata_write(&second, b);
    return !first.failed && !second.failed &&
           silt_bytes_equal(silt_buffer_bytes(&first), silt_buffer_bytes(&second));
}

void silt_domain_write(silt_buffer *out, const char *domain, const char *configuration) {
    silt_buffer_text(out, "{\"domainMetadata\":{");
    silt_json_put_text(out, "domain", domain);
    silt_json_put_text(out, "configuration", configuration ? configuration : "");
    silt_json_put_boolean(out, "removed", !configuration);
    silt_buffer_text(out, "}}\n");
}
