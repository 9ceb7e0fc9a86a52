#include "log/definition.h"

#include "base/limits.h"
#include "base/name_index.h"
#include "base/system.h"
#include "log/column_mapping.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/row_tracking.h"
#include "log/schema_json.h"
#include "log/stats.h"

#define INVALID_CHARACTERS " ,;{}()\n\t="

static silt_status check_distinct(const silt_type *type, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_name_index names = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        ptrdiff_t first = silt_name_index_add(&names, type->fields[i].name, &scratch);
        TRY_ALLOC(first >= 0);
        if ((size_t)first < i)
            return silt_fail_as(err, SILT_INVALID, "DELTA_DUPLICATE_COLUMNS_FOUND",
                                "the columns `%s` and `%s` have the same name, as case does not "
                                "count; rename one",
                                type->fields[first].name, type->fields[i].name);
    }
    return SILT_OK;
}

static silt_status check_name(const char *name, bool is_mapped, silt_error *err) {
    if (!*name) return silt_fail(err, SILT_INVALID, "a column has an empty name; give it one");
    if (!is_mapped && strpbrk(name, INVALID_CHARACTERS))
        return silt_fail_as(err, SILT_INVALID, "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES",
                            "the column name `%s` holds a space, tab, line break or one of ,;{}()= "
                            "which Delta allows only with column mapping; rename it, or set the "
                            "table property '" SILT_MAPPING_MODE_KEY "' to 'name'",
                            name);
    return SILT_OK;
}

static silt_status check_type(const silt_type *type, const char *column, bool is_in_list,
                              bool is_mapped, silt_error *err) {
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
    if (type->field_count > SILT_MAX_COLUMNS)
        return silt_fail(
            err, SILT_UNSUPPORTED,
            "there are more than %d columns or fields in one place; keep some in a map",
            SILT_MAX_COLUMNS);
    if (type->id == SILT_TYPE_STRUCT) TRY(check_distinct(type, err));
    for (size_t i = 0; i < type->field_count; i++) {
        const silt_field *field = &type->fields[i];
        TRY(check_name(field->name, is_mapped, err));
        TRY(check_type(field->type, *column ? column : field->name,
                       is_in_list || silt_type_is_list(type), is_mapped, err));
    }
    return SILT_OK;
}

/* A schema that comes from another table says how that one stores its columns. */
static bool forget_storage(const silt_field *field, void *unused) {
    (void)unused;
    silt_field_forget(field, "delta.columnMapping.");
    silt_field_forget(field, "delta.typeChanges");
    return false;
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

static bool copy_text(silt_arena *arena, const char *text, const char **out) {
    return !text || (*out = silt_arena_text(arena, text));
}

static silt_column_mapping asked_mapping(silt_properties properties) {
    const char *mode = silt_properties_get(properties, SILT_MAPPING_MODE_KEY);
    if (!mode || silt_name_equal(mode, "none")) return SILT_MAPPING_NONE;
    return silt_name_equal(mode, "id") ? SILT_MAPPING_ID : SILT_MAPPING_NAME;
}

/* Makes the metadata what a reader of the log will have, physical names included. */
static silt_status read_back(silt_metadata *metadata, silt_arena *arena, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    const silt_json *line;
    silt_metadata_write(&text, metadata);
    TRY_ALLOC(!text.failed);
    if (!silt_utf8_is_valid(silt_buffer_bytes(&text)))
        return silt_fail(err, SILT_INVALID,
                         "a name, property or comment of the table is not UTF-8; correct it");
    TRY(silt_json_parse(silt_buffer_bytes(&text), arena, &line, err));
    return silt_metadata_read(line, arena, metadata, err);
}

/* Leaves the table unpartitioned. `old` is NULL for a new table. */
static silt_status set_schema(const silt_type *schema, const silt_metadata *old, bool keeps_files,
                              silt_arena *arena, silt_metadata *metadata, silt_error *err) {
    TRY(check_type(schema, "", false, metadata->mapping != SILT_MAPPING_NONE, err));
    TRY(silt_schema_clone(schema, arena, &metadata->schema, err));
    if (!keeps_files) silt_schema_find_field(metadata->schema, forget_storage, NULL);
    TRY(silt_mapping_assign(metadata, old, keeps_files, arena, err));
    metadata->partition_count = 0;
    return read_back(metadata, arena, err);
}

static silt_status settle_protocol(const silt_protocol *current, silt_properties requests,
                                   silt_arena *arena, silt_metadata *metadata,
                                   silt_protocol *protocol, silt_error *err) {
    TRY(silt_protocol_upgrade(current, metadata, requests, arena, protocol, err));
    if (silt_protocol_has(protocol, "rowTracking"))
        TRY(silt_row_tracking_name_columns(metadata, arena, err));
    TRY(silt_check_writable(protocol, metadata, err));
    return silt_check_allowed(protocol, metadata, err);
}

silt_status silt_definition_resolve(const silt_table_definition *definition,
                                    const silt_protocol *current, silt_arena *arena,
                                    silt_metadata *metadata, silt_protocol *protocol,
                                    silt_error *err) {
    char id[SILT_UUID_SIZE];
    silt_properties requests;
    TRY(silt_uuid_new(id, err));
    *metadata = (silt_metadata){id, definition->name, definition->description,
                                .created_millis = silt_now_millis()};
    TRY(silt_properties_check(definition->properties, arena, &metadata->configuration, &requests,
                              err));
    metadata->mapping = asked_mapping(metadata->configuration);
    TRY(set_schema(definition->schema, NULL, false, arena, metadata, err));
    TRY(set_partitioning(definition->partition_by, arena, metadata, err));
    TRY(silt_stats_check_columns(metadata, err));
    return settle_protocol(current, requests, arena, metadata, protocol, err);
}

/* The files that exist are found by the names that they have, so only one change is possible. */
static silt_status change_mapping(const silt_metadata_change *change, const silt_metadata *old,
                                  silt_metadata *metadata, silt_error *err) {
    static const char *const modes[] = {"none", "name", "id"};
    if (old->mapping != SILT_MAPPING_NONE ||
        silt_properties_get(change->set, SILT_MAPPING_MODE_KEY))
        metadata->mapping = asked_mapping(metadata->configuration);
    if (metadata->mapping == old->mapping) return SILT_OK;
    if (old->mapping != SILT_MAPPING_NONE || metadata->mapping != SILT_MAPPING_NAME)
        return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE",
                            "the column mapping mode cannot change from '%s' to '%s', only from "
                            "'none' to 'name'; replace the table to give it another",
                            modes[old->mapping], modes[metadata->mapping]);
    if (change->schema && !change->replaces_schema && !silt_type_equal(change->schema, old->schema))
        return silt_fail_as(err, SILT_INVALID, "DELTA_UNSUPPORTED_COLUMN_MAPPING_SCHEMA_CHANGE",
                            "the schema cannot change while column mapping is switched on; set "
                            "the property first");
    return SILT_OK;
}

static silt_status keep_partitioning(const silt_metadata *old, silt_arena *arena,
                                     silt_metadata *metadata, silt_error *err) {
    const char **names = ARENA_NEW(arena, const char *, old->partition_count);
    TRY_ALLOC(names);
    for (size_t i = 0; i < old->partition_count; i++) {
        ptrdiff_t found =
            silt_type_find_physical(metadata->schema, silt_partition_column_name(old, i));
        if (found < 0)
            return silt_fail_as(err, SILT_INVALID, "DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN",
                                "`%s` partitions the table and cannot be dropped; overwrite the "
                                "table with a new schema instead",
                                silt_partition_field(old, i)->name);
        names[i] = metadata->schema->fields[found].name;
    }
    return set_partitioning((silt_names){names, old->partition_count}, arena, metadata, err);
}

static silt_status change_schema(const silt_metadata_change *change, const silt_metadata *old,
                                 silt_arena *arena, silt_metadata *metadata, silt_error *err) {
    bool replaces = change->replaces_schema;
    TRY(set_schema(change->schema ? change->schema : old->schema, old, !replaces, arena, metadata,
                   err));
    TRY(replaces ? set_partitioning(change->partition_by, arena, metadata, err)
                 : keep_partitioning(old, arena, metadata, err));
    if (silt_type_equal(old->schema, metadata->schema) && !replaces) return SILT_OK;
    return silt_stats_follow_columns(old, replaces, arena, metadata, err);
}

silt_status silt_definition_change(const silt_metadata_change *change, silt_arena *arena,
                                   silt_metadata *metadata, silt_protocol *protocol,
                                   silt_error *err) {
    const silt_metadata old = *metadata;
    const silt_protocol current = *protocol;
    silt_properties requests;
    TRY_ALLOC(copy_text(arena, change->name, &metadata->name) &&
              copy_text(arena, change->description, &metadata->description));
    if (change->description && !*change->description) metadata->description = NULL;
    TRY(silt_properties_change(&metadata->configuration, change->set, change->unset, arena,
                               &requests, err));
    TRY(change_mapping(change, &old, metadata, err));
    if (change->schema || change->replaces_schema || metadata->mapping != old.mapping)
        TRY(change_schema(change, &old, arena, metadata, err));
    if (change->repartitions) TRY(set_partitioning(change->partition_by, arena, metadata, err));
    if (change->repartitions || silt_properties_get(change->set, "delta.dataSkippingStatsColumns"))
        TRY(silt_stats_check_columns(metadata, err));
    return settle_protocol(&current, requests, arena, metadata, protocol, err);
}
