#include "log/definition.h"

#include "base/system.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/schema_json.h"
#include "log/stats.h"

#define INVALID_CHARACTERS " ,;{}()\n\t="

typedef struct hashed_name {
    uint64_t hash;
    const char *name;
} hashed_name;

static int compare_hashes(const void *a, const void *b) {
    uint64_t first = ((const hashed_name *)a)->hash, second = ((const hashed_name *)b)->hash;
    return (first > second) - (first < second);
}

static silt_status check_distinct(const silt_type *type, silt_error *err) {
    SCOPED(silt_malloc_drop) hashed_name *names = calloc(type->field_count + 1, sizeof *names);
    TRY_ALLOC(names);
    for (size_t i = 0; i < type->field_count; i++)
        names[i] = (hashed_name){silt_name_hash(type->fields[i].name), type->fields[i].name};
    qsort(names, type->field_count, sizeof *names, compare_hashes);
    for (size_t i = 0; i < type->field_count; i++)
        for (size_t n = i + 1; n < type->field_count && names[n].hash == names[i].hash; n++)
            if (silt_name_equal(names[i].name, names[n].name))
                return silt_fail_as(
                    err, SILT_INVALID, "DELTA_DUPLICATE_COLUMNS_FOUND",
                    "the columns `%s` and `%s` have the same name, as case does not "
                    "count; rename one",
                    names[i].name, names[n].name);
    return SILT_OK;
}

static silt_status check_name(const char *name, silt_error *err) {
    if (!*name) return silt_fail(err, SILT_INVALID, "a column has an empty name; give it one");
    if (strpbrk(name, INVALID_CHARACTERS))
        return silt_fail_as(err, SILT_INVALID, "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES",
                            "the column name `%s` holds a space, tab, line break or one of ,;{}()= "
                            "which Delta allows only with column mapping; rename it",
                            name);
    return SILT_OK;
}

static silt_status check_type(const silt_type *type, const char *column, bool is_in_list,
                              silt_error *err) {
    if (type->id == SILT_TYPE_YEAR_MONTH || type->id == SILT_TYPE_DAY_TIME)
        return silt_fail_as(err, SILT_INVALID, "DELTA_UNSUPPORTED_DATA_TYPES",
                            "column `%s` holds an interval, which Delta cannot store; cast it to a "
                            "number or a string",
                            column);
    if (type->id == SILT_TYPE_VOID && is_in_list)
        return silt_fail_as(
            err, SILT_INVALID, "DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE",
            "column `%s` has void inside an array or map, which Delta cannot store; "
            "cast it to the type that it should have",
            column);
    if (type->id == SILT_TYPE_STRUCT) TRY(check_distinct(type, err));
    for (size_t i = 0; i < type->field_count; i++) {
        const silt_field *field = &type->fields[i];
        TRY(check_name(field->name, err));
        TRY(check_type(field->type, column ? column : field->name,
                       is_in_list || silt_type_is_list(type), err));
    }
    return SILT_OK;
}

/* A schema that comes from another table says how that one stores its columns. The field and its
 * metadata were just parsed, and so may be changed. */
static bool forget_storage(const silt_field *field, void *unused) {
    (void)unused;
    if (!field->metadata) return false;
    for (const silt_json **link = &((silt_json *)field->metadata)->first; *link;) {
        silt_json *member = (silt_json *)*link;
        if (silt_starts_with(member->key.data, "delta.columnMapping.") ||
            silt_bytes_is(member->key, "delta.typeChanges"))
            *link = member->next;
        else
            link = &member->next;
    }
    return false;
}

/* The copy is parsed from JSON, so it is just what later readers will see. */
static silt_status copy_schema(const silt_type *schema, silt_arena *arena, const silt_type **out,
                               silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_type_write_json(&text, schema);
    TRY_ALLOC(!text.failed);
    if (!silt_utf8_is_valid(silt_buffer_bytes(&text)))
        return silt_fail(err, SILT_INVALID, "a column's name or comment is not UTF-8; correct it");
    TRY(silt_schema_parse(silt_buffer_bytes(&text), arena, out, err));
    silt_schema_find_field(*out, forget_storage, NULL);
    return SILT_OK;
}

static silt_status find_partition_column(const silt_type *schema, const char *name, size_t *out,
                                         silt_error *err) {
    silt_error caught;
    if (silt_type_resolve(schema, name, out, &caught) != SILT_OK)
        return silt_fail_as(err, SILT_INVALID, "DELTA_PARTITION_COLUMN_NOT_FOUND",
                            "cannot partition by `%s`: %s", name, caught.message);
    const silt_type *type = schema->fields[*out].type;
    if (silt_type_is_nested(type) || type->id == SILT_TYPE_VOID)
        return silt_fail_as(err, SILT_INVALID, "DELTA_INVALID_PARTITION_COLUMN_TYPE",
                            "cannot partition by `%s`, which is of type %s; choose a column of "
                            "strings, numbers, dates or timestamps",
                            name, silt_type_name(type).text);
    return SILT_OK;
}

static silt_status set_partitioning(silt_names names, silt_arena *arena, silt_metadata *metadata,
                                    silt_error *err) {
    size_t *positions = ARENA_NEW(arena, size_t, names.count);
    bool *is_taken = ARENA_NEW(arena, bool, metadata->schema->field_count);
    TRY_ALLOC(positions && is_taken);
    for (size_t i = 0; i < names.count; i++) {
        TRY(find_partition_column(metadata->schema, names.items[i], &positions[i], err));
        if (is_taken[positions[i]])
            return silt_fail_as(err, SILT_INVALID, "DELTA_DUPLICATE_COLUMNS_FOUND",
                                "the partition column `%s` is listed twice; list it once",
                                names.items[i]);
        is_taken[positions[i]] = true;
    }
    if (names.count && names.count == metadata->schema->field_count)
        return silt_fail_as(
            err, SILT_INVALID, "DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION",
            "cannot use all columns for partitioning; leave at least one for the data files");
    metadata->partition_columns = positions;
    metadata->partition_count = names.count;
    return SILT_OK;
}

static silt_status check_change_feed(const silt_metadata *metadata, silt_error *err) {
    static const char *const reserved[] = {"_change_type", "_commit_version", "_commit_timestamp"};
    if (!silt_property_flag(metadata, "delta.enableChangeDataFeed")) return SILT_OK;
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (silt_type_find(metadata->schema, reserved[i], 0) >= 0)
            return silt_fail_as(
                err, SILT_INVALID, "DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS",
                "the change data feed needs the column name `%s`; rename that column", reserved[i]);
    return SILT_OK;
}

static bool copy_text(silt_arena *arena, const char *text, const char **out) {
    return !text || (*out = silt_arena_text(arena, text));
}

silt_status silt_definition_resolve(const silt_table_definition *definition,
                                    const silt_protocol *current, silt_arena *arena,
                                    silt_metadata *metadata, silt_protocol *protocol,
                                    silt_error *err) {
    char id[SILT_UUID_SIZE];
    silt_properties requests;
    *metadata = (silt_metadata){.created_millis = silt_now_millis()};
    TRY(silt_uuid_new(id, err));
    TRY_ALLOC(copy_text(arena, id, &metadata->id) &&
              copy_text(arena, definition->name, &metadata->name) &&
              copy_text(arena, definition->description, &metadata->description));
    TRY(check_type(definition->schema, NULL, false, err));
    TRY(copy_schema(definition->schema, arena, &metadata->schema, err));
    TRY(set_partitioning(definition->partition_by, arena, metadata, err));
    TRY(silt_properties_check(definition->properties, arena, &metadata->configuration, &requests,
                              err));
    TRY(silt_stats_check_columns(metadata, err));
    TRY(check_change_feed(metadata, err));
    TRY(silt_protocol_upgrade(current, metadata, requests, arena, protocol, err));
    return silt_check_writable(protocol, metadata, err);
}
