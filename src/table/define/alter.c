#include "table/define/alter.h"

#include "log/drop_feature.h"
#include "log/properties.h"
#include "log/schema_json.h"
#include "table/define/alter_columns.h"
#include "table/define/identity.h"
#include "table/define/stored.h"
#include "table/optimize/optimize.h"

enum { MOST_PARAMETERS = 3 };

/* An alteration under way, and what the history will say of it. */
typedef struct altering {
    const silt_alteration *request;
    silt_snapshot *base;
    silt_transaction *transaction;
    silt_arena arena;
    silt_buffer text; /* The parameter being written. */
    const char *operation;
    silt_property parameters[MOST_PARAMETERS];
    size_t parameter_count;
} altering;

static void altering_release(altering *a) {
    silt_transaction_drop(&a->transaction);
    silt_buffer_release(&a->text);
    silt_arena_release(&a->arena);
}

/* A NULL value is memory that ran out. */
static silt_status log_parameter(altering *a, const char *key, const char *value, silt_error *err) {
    TRY_ALLOC(value);
    a->parameters[a->parameter_count++] = (silt_property){key, value};
    return SILT_OK;
}

static silt_status log_text(altering *a, const char *key, silt_error *err) {
    const char *value = silt_buffer_copy(&a->text, &a->arena);
    a->text.size = 0;
    return log_parameter(a, key, value, err);
}

static silt_status check_settable(const char *key, silt_error *err) {
    if (!silt_is_constraint_key(key)) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_ADD_CONSTRAINTS",
                        "'%s' is a constraint, which the rows must be checked against; use ALTER "
                        "TABLE ... ADD CONSTRAINT",
                        key);
}

static silt_status check_versions_kept(const altering *a, silt_error *err) {
    const silt_protocol *old = silt_snapshot_protocol(a->base);
    const silt_protocol *new = silt_transaction_protocol(a->transaction);
    if (old->reader_version == new->reader_version && old->writer_version == new->writer_version)
        return SILT_OK;
    return silt_fail(err, SILT_INVALID,
                     "this would raise the table's protocol from (%d, %d) to (%d, %d), which older "
                     "programs may lack; allow the versions to increase",
                     old->reader_version, old->writer_version, new->reader_version,
                     new->writer_version);
}

static silt_status set_properties(altering *a, silt_error *err) {
    silt_properties given = a->request->properties;
    silt_property *set = ARENA_NEW(&a->arena, silt_property, given.count);
    TRY_ALLOC(set);
    silt_metadata_change change = {.set.items = set};
    for (size_t i = 0; i < given.count; i++) {
        TRY(check_settable(given.items[i].key, err));
        if (strcmp(given.items[i].key, "comment") == 0)
            change.description = given.items[i].value;
        else
            set[change.set.count++] = given.items[i];
    }
    TRY(silt_transaction_alter(a->transaction, &change, err));
    if (a->request->keeps_versions) TRY(check_versions_kept(a, err));
    a->operation = "SET TBLPROPERTIES";
    silt_properties_write_json(&a->text, given);
    return log_text(a, "properties", err);
}

static silt_status unset_properties(altering *a, silt_error *err) {
    silt_metadata_change change = {.unset = a->request->keys};
    if (silt_names_find(change.unset, "comment") >= 0) change.description = "";
    TRY(silt_transaction_alter(a->transaction, &change, err));
    a->operation = "UNSET TBLPROPERTIES";
    silt_json_write_names(&a->text, change.unset.items, change.unset.count);
    TRY(log_text(a, "properties", err));
    return log_parameter(a, "ifExists", "true", err);
}

static silt_status set_name(altering *a, silt_error *err) {
    a->operation = "UPDATE TABLE METADATA";
    TRY(log_parameter(a, "name", a->request->name, err));
    return silt_transaction_alter(a->transaction, &(silt_metadata_change){.name = a->request->name},
                                  err);
}

static silt_status edit_columns(altering *a, const char *operation, const silt_field **fields,
                                silt_error *err) {
    silt_edited_schema edited;
    TRY(silt_columns_edit(a->base, a->request, &a->arena, &edited, err));
    a->operation = operation;
    *fields = edited.fields;
    return silt_transaction_alter(a->transaction, &(silt_metadata_change){.schema = edited.schema},
                                  err);
}

static bool has_position(silt_column_position position) {
    return position.is_first || position.after;
}

static const char *position_text(silt_column_position position, silt_arena *arena) {
    return position.after ? silt_arena_format(arena, "AFTER %s", position.after) : "FIRST";
}

static silt_status add_columns(altering *a, silt_error *err) {
    const silt_field *fields;
    TRY(edit_columns(a, "ADD COLUMNS", &fields, err));
    silt_buffer_byte(&a->text, '[');
    for (size_t i = 0; i < a->request->column_count; i++) {
        silt_column_position position = a->request->columns[i].position;
        silt_buffer_text(&a->text, i ? ",{" : "{");
        silt_json_write_key(&a->text, "column");
        silt_field_write_json(&a->text, &fields[i]);
        if (has_position(position))
            silt_json_put_text(&a->text, "position", position_text(position, &a->arena));
        silt_buffer_byte(&a->text, '}');
    }
    silt_buffer_byte(&a->text, ']');
    return log_text(a, "columns", err);
}

static silt_status drop_columns(altering *a, silt_error *err) {
    const silt_field *fields;
    TRY(edit_columns(a, "DROP COLUMNS", &fields, err));
    silt_buffer_byte(&a->text, '[');
    for (size_t i = 0; i < a->request->column_count; i++) {
        if (!fields[i].name) continue;
        silt_json_write_comma(&a->text);
        silt_json_write_string(&a->text, silt_bytes_of(fields[i].name));
    }
    silt_buffer_byte(&a->text, ']');
    return log_text(a, "columns", err);
}

static silt_status rename_column(altering *a, silt_error *err) {
    const silt_column_edit *edit = a->request->columns;
    const silt_field *field;
    TRY(edit_columns(a, "RENAME COLUMN", &field, err));
    TRY(log_parameter(a, "oldColumnPath", field->name, err));
    for (size_t i = 0; i + 1 < edit->path.count; i++) {
        silt_quote_name_if_needed(&a->text, edit->path.items[i]);
        silt_buffer_byte(&a->text, '.');
    }
    silt_quote_name_if_needed(&a->text, edit->new_name);
    return log_text(a, "newColumnPath", err);
}

static silt_status change_columns(altering *a, silt_error *err) {
    const silt_column_edit *edits = a->request->columns;
    size_t count = a->request->column_count;
    const silt_field *fields;
    TRY(edit_columns(a, count == 1 ? "CHANGE COLUMN" : "CHANGE COLUMNS", &fields, err));
    bool sets_default = false;
    for (size_t i = 0; i < count; i++) {
        sets_default |= edits[i].new_default != NULL;
        if (count > 1) silt_buffer_byte(&a->text, i ? ',' : '[');
        silt_field_write_json(&a->text, &fields[i]);
    }
    if (sets_default) TRY(silt_stored_validate(silt_transaction_metadata(a->transaction), err));
    if (count > 1) silt_buffer_byte(&a->text, ']');
    TRY(log_text(a, count == 1 ? "column" : "columns", err));
    if (count > 1 || !has_position(edits->position)) return SILT_OK;
    return log_parameter(a, "position", position_text(edits->position, &a->arena), err);
}

static silt_status sync_identity(altering *a, silt_error *err) {
    const silt_type *schema = silt_snapshot_metadata(a->base)->schema;
    silt_names path = a->request->columns->path;
    size_t column;
    TRY(silt_identity_sync(a->transaction, a->base, path, &column, err));
    a->operation = "CHANGE COLUMN";
    silt_field_write_json(&a->text, &schema->fields[column]);
    return log_text(a, "column", err);
}

/* Gives the property's key, and the condition that the table has under it, or NULL. */
static silt_status find_constraint(altering *a, const char *name, const char **key,
                                   const char **condition, silt_error *err) {
    TRY_ALLOC(*key = silt_constraint_key(&a->arena, name));
    *condition =
        silt_properties_get(silt_transaction_metadata(a->transaction)->configuration, *key);
    return SILT_OK;
}

static const char *canonical_text(const silt_expr *parsed, silt_arena *arena) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_expr_write_sql(&text, parsed);
    return silt_buffer_copy(&text, arena);
}

/* A table stores Spark SQL. The text stays as it was written, unless Spark would misread it. */
static silt_status translate(altering *a, const char **text, silt_error *err) {
    silt_scope scope = {silt_snapshot_metadata(a->base)->schema, .zone = a->request->zone};
    const silt_expr *meant, *bound, *misread;
    TRY(silt_expr_parse(*text, a->request->dialect, &a->arena, &meant, err));
    TRY(silt_expr_bind_condition(meant, &scope, &a->arena, &bound, err));
    const char *translated = canonical_text(meant, &a->arena), *literal = "";
    if (silt_expr_parse(*text, SILT_DIALECT_SPARK, &a->arena, &misread, NULL) == SILT_OK)
        literal = canonical_text(misread, &a->arena);
    TRY_ALLOC(translated && literal);
    if (strcmp(translated, literal) != 0) *text = translated;
    return SILT_OK;
}

static silt_status add_constraint(altering *a, const char *name, const char **text,
                                  silt_error *err) {
    const char *key, *present;
    TRY(find_constraint(a, name, &key, &present, err));
    if (present)
        return silt_fail_as(err, SILT_EXISTS, "DELTA_CONSTRAINT_ALREADY_EXISTS",
                            "the table already has the constraint `%s` (%s); drop it first, or "
                            "choose another name",
                            name, present);
    if (a->request->dialect != SILT_DIALECT_SPARK) TRY(translate(a, text, err));
    TRY(silt_constraint_check_rows(a->base, name, *text, a->request->zone, err));
    silt_metadata_change change = {.set = {&(silt_property){key, *text}, 1}};
    return silt_transaction_alter(a->transaction, &change, err);
}

static silt_status add_constraints(altering *a, silt_error *err) {
    silt_properties given = a->request->properties;
    SCOPED(silt_buffer_release) silt_buffer names = {0};
    silt_transaction_read_all(a->transaction);
    for (size_t i = 0; i < given.count; i++) {
        const char *text = given.items[i].value;
        TRY(add_constraint(a, given.items[i].key, &text, err));
        silt_buffer_format(&names, i ? ", %s" : "%s", given.items[i].key);
        silt_buffer_format(&a->text, i ? ", %s" : "%s", text);
    }
    a->operation = "ADD CONSTRAINT";
    TRY(log_parameter(a, "name", silt_buffer_copy(&names, &a->arena), err));
    return log_text(a, "expr", err);
}

static silt_status drop_constraint(altering *a, silt_error *err) {
    const char *name = a->request->name, *key, *present;
    TRY(find_constraint(a, name, &key, &present, err));
    a->operation = "DROP CONSTRAINT";
    if (!present && a->request->if_exists) return SILT_OK;
    if (!present)
        return silt_fail_as(err, SILT_NOT_FOUND, "DELTA_CONSTRAINT_DOES_NOT_EXIST",
                            "the table has no constraint `%s`; see SHOW TBLPROPERTIES, or write "
                            "DROP CONSTRAINT IF EXISTS",
                            name);
    TRY(log_parameter(a, "name", name, err));
    TRY(log_parameter(a, "expr", present, err));
    TRY(log_parameter(a, "existed", "true", err));
    return silt_transaction_alter(a->transaction, &(silt_metadata_change){.unset = {&key, 1}}, err);
}

static silt_status log_clustering(altering *a, const char *key, silt_column_paths columns,
                                  silt_error *err) {
    for (size_t i = 0; i < columns.count; i++) {
        const char *name = silt_column_path_text(columns.items[i], &a->arena);
        TRY_ALLOC(name);
        silt_buffer_format(&a->text, i ? ",%s" : "%s", name);
    }
    return log_text(a, key, err);
}

static silt_status cluster_by(altering *a, silt_error *err) {
    silt_column_paths before;
    TRY(silt_clustering_names(a->base, &a->arena, &before, err));
    TRY(silt_cluster_by_names(a->transaction, a->request->cluster_by, err));
    a->operation = "CLUSTER BY";
    TRY(log_clustering(a, "oldClusteringColumns", before, err));
    return log_clustering(a, "newClusteringColumns", a->request->cluster_by, err);
}

static silt_status purge(void *progress, silt_snapshot *snapshot, silt_error *err) {
    silt_optimize_request request = {SILT_OPTIMIZE_PURGE_VECTORS,
                                     .files.progress = *(silt_progress *)progress};
    return silt_optimize_table(snapshot, &request, NULL, err);
}

silt_status silt_alter_table(silt_snapshot *base, const silt_alteration *alteration,
                             int64_t *version, silt_error *err) {
    static silt_status (*const STEPS[])(altering *, silt_error *) = {
        [SILT_ALTER_SET_PROPERTIES] = set_properties,
        [SILT_ALTER_UNSET_PROPERTIES] = unset_properties,
        [SILT_ALTER_SET_NAME] = set_name,
        [SILT_ALTER_ADD_COLUMNS] = add_columns,
        [SILT_ALTER_DROP_COLUMNS] = drop_columns,
        [SILT_ALTER_RENAME_COLUMN] = rename_column,
        [SILT_ALTER_CHANGE_COLUMNS] = change_columns,
        [SILT_ALTER_SYNC_IDENTITY] = sync_identity,
        [SILT_ALTER_ADD_CONSTRAINTS] = add_constraints,
        [SILT_ALTER_DROP_CONSTRAINT] = drop_constraint,
        [SILT_ALTER_CLUSTER_BY] = cluster_by};
    silt_progress progress = alteration->progress;
    if (alteration->kind == SILT_ALTER_DROP_FEATURE)
        return silt_feature_drop(base, alteration->name, purge, &progress, &alteration->extras,
                                 version, err);

    SCOPED(altering_release) altering a = {alteration, base};
    TRY(silt_transaction_begin(silt_snapshot_store(base), silt_snapshot_root(base), a.base,
                               &a.transaction, err));
    bool repeats;
    TRY(silt_transaction_repeats(a.transaction, &alteration->extras, &repeats, err));
    if (repeats && version) *version = silt_snapshot_version(a.base);
    if (repeats) return SILT_OK;
    TRY(STEPS[alteration->kind](&a, err));
    silt_operation operation = {.name = a.operation,
                                .parameters = {a.parameters, a.parameter_count},
                                .extras = alteration->extras};
    return silt_transaction_commit(a.transaction, &operation, version, err);
}
