#include "sql/alter.h"
#include "api/arguments.h"

#include <silt/alter.h>

static silt_status alter(silt_table *table, silt_alteration alteration,
                         const silt_write_options *options, int64_t *version, silt_error *err) {
    READ_WRITE_OPTIONS(given, request, arena, options);
    alteration.zone = request.files.zone;
    alteration.progress = request.files.progress;
    alteration.extras = request.extras;
    return silt_alter_table(table->snapshot, &alteration, version, err);
}

silt_status silt_table_alter(silt_table *table, const char *change,
                             const silt_write_options *options, int64_t *version, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_parser parser = silt_parser_start(silt_bytes_of(change), SILT_DIALECT_SPARK, &arena);
    silt_alteration alteration;
    TRY(silt_alteration_parse(&parser, &alteration, err));
    TRY(silt_parser_expect_end(&parser, err));
    return alter(table, alteration, options, version, err);
}

silt_status silt_table_add_columns(silt_table *table, const char *schema,
                                   const silt_write_options *options, int64_t *version,
                                   silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_type *columns;
    TRY(silt_schema_from_text(schema, &arena, &columns, err));
    silt_column_edit *edits = ARENA_NEW(&arena, silt_column_edit, columns->field_count);
    TRY_ALLOC(edits);
    for (size_t i = 0; i < columns->field_count; i++)
        edits[i] = (silt_column_edit){{&columns->fields[i].name, 1}, columns->fields[i]};
    silt_alteration alteration = {SILT_ALTER_ADD_COLUMNS, .columns = edits,
                                  .column_count = columns->field_count, .merges_columns = true};
    return alter(table, alteration, options, version, err);
}

silt_status silt_table_add_constraints(silt_table *table, const char *const *constraints,
                                       bool deltalake_dialect, const silt_write_options *options,
                                       int64_t *version, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_alteration alteration = {SILT_ALTER_ADD_CONSTRAINTS,
                                  .dialect = silt_dialect_of(deltalake_dialect)};
    TRY(silt_properties_from_list(constraints, &arena, &alteration.properties, err));
    return alter(table, alteration, options, version, err);
}

silt_status silt_table_add_features(silt_table *table, const char *const *features,
                                    bool may_raise_versions, const silt_write_options *options,
                                    int64_t *version, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_names names = silt_names_from_list(features);
    silt_property *requests = ARENA_NEW(&arena, silt_property, names.count);
    TRY_ALLOC(requests);
    for (size_t i = 0; i < names.count; i++) {
        TRY_ALLOC(requests[i].key = silt_arena_format(&arena, "delta.feature.%s", names.items[i]));
        requests[i].value = "supported";
    }
    silt_alteration alteration = {SILT_ALTER_SET_PROPERTIES, .properties = {requests, names.count},
                                  .keeps_versions = !may_raise_versions};
    return alter(table, alteration, options, version, err);
}

silt_status silt_table_set_column_metadata(silt_table *table, const char *column,
                                           const char *const *metadata,
                                           const silt_write_options *options, int64_t *version,
                                           silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_column_edit edit = {0};
    TRY(silt_column_path_from_text(column, SILT_DIALECT_SPARK, &arena, &edit.path, err));
    TRY(silt_properties_from_list(metadata, &arena, &edit.metadata, err));
    silt_alteration alteration = {SILT_ALTER_CHANGE_COLUMNS, .columns = &edit, .column_count = 1};
    return alter(table, alteration, options, version, err);
}

silt_status silt_table_set_name(silt_table *table, const char *name,
                                const silt_write_options *options, int64_t *version,
                                silt_error *err) {
    if (!name || !*name) return silt_fail(err, SILT_INVALID, "the table's name is empty; give one");
    return alter(table, (silt_alteration){SILT_ALTER_SET_NAME, .name = name}, options, version,
                 err);
}
