/* The checks that a change of a table's definition must pass. */
#include "table/define/stored.h"

#include "expr/tree.h"
#include "log/schema_json.h"
#include "table/define/identity.h"
#include "table/define/rules.h"
#include "table/scan/scan.h"

static silt_status refuse_varying(const silt_stored *stored, silt_error *err) {
    return silt_fail_as(err, SILT_INVALID,
                        stored->kind == SILT_STORED_DEFAULT ? "INVALID_DEFAULT_VALUE.NOT_CONSTANT"
                        : stored->kind == SILT_STORED_GENERATION
                            ? "DELTA_NON_DETERMINISTIC_EXPRESSION_IN_GENERATED_COLUMN"
                            : "DELTA_NON_DETERMINISTIC_EXPRESSION_IN_CHECK_CONSTRAINT",
                        "%s does not give the same value each time; use an expression that does",
                        silt_stored_describe(stored).text);
}

/* Of a parsed node: binding turns the present into a constant. */
static bool reads_clock(void *schema, const silt_expr *node) {
    static const char *const names[] = {"current_date", "current_timestamp", "now",
                                        "curdate",      "current_timezone",  "unix_timestamp"};
    if (node->kind == SILT_EXPR_NAME) return silt_type_find(schema, node->parts.items[0], 0) < 0;
    return node->kind == SILT_EXPR_CALL && node->argument_count == 0 &&
           silt_names_find((silt_names){names, COUNT_OF(names)}, node->name) >= 0;
}

/* Spark refuses any later change to a table whose generated column needs a cast. */
static silt_status validate_generation(const silt_stored *stored, const silt_type *schema,
                                       silt_arena *arena, silt_error *err) {
    const silt_type *type = stored->field->type;
    if (silt_type_contains(type, SILT_TYPE_VARIANT) || silt_type_contains(type, SILT_TYPE_MAP))
        return silt_fail_as(err, SILT_INVALID, "DELTA_UNSUPPORTED_DATA_TYPE_IN_GENERATED_COLUMN",
                            "%s is of type %s, whose values cannot be compared; use another type",
                            silt_stored_describe(stored).text, silt_type_name(type).text);
    const silt_expr *parsed, *value;
    TRY(silt_expr_parse(stored->text, SILT_DIALECT_SPARK, arena, &parsed, err));
    TRY(silt_expr_bind(parsed, &(silt_scope){schema}, arena, &value, err));
    if (silt_expr_any(parsed, reads_clock, (void *)schema)) return refuse_varying(stored, err);
    if (silt_type_equal(value->type, type)) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_GENERATED_COLUMNS_EXPR_TYPE_MISMATCH",
                        "%s is declared %s, but its expression gives %s; add a CAST",
                        silt_stored_describe(stored).text, silt_type_name(type).text,
                        silt_type_name(value->type).text);
}

static silt_status validate_expression(const silt_stored *stored, const silt_type *schema,
                                       silt_arena *arena, const silt_expr **out, silt_error *err) {
    TRY(silt_stored_bind(stored, schema, NULL, arena, out, err));
    if (!silt_expr_is_deterministic(*out)) return refuse_varying(stored, err);
    if (stored->kind != SILT_STORED_GENERATION) return SILT_OK;
    return validate_generation(stored, schema, arena, err);
}

static silt_status validate_default(const silt_field *field, silt_arena *arena, silt_error *err) {
    silt_stored stored = silt_stored_of_field(field, SILT_STORED_DEFAULT);
    const silt_expr *value;
    TRY(validate_expression(&stored, NULL, arena, &value, err));
    SCOPED(silt_array_drop) silt_array *row = silt_array_new(silt_type_of(SILT_TYPE_VOID), 1);
    SCOPED(silt_array_drop) silt_array *result = NULL;
    TRY_ALLOC(row);
    silt_status status = silt_expr_evaluate(value, row, &result, err);
    if (status != SILT_OK)
        silt_error_prefix(err, "cannot evaluate %s: ", silt_stored_describe(&stored).text);
    return status;
}

static silt_status validate_column(const silt_field *field, silt_arena *arena, silt_error *err) {
    bool has_default = silt_field_has_default(field), is_identity = silt_field_is_identity(field);
    if (has_default + is_identity + silt_field_is_generated(field) > 1)
        return silt_fail(err, SILT_INVALID,
                         "column `%s` has more than one of a default, a generation expression and "
                         "an identity; keep one",
                         field->name);
    silt_identity identity;
    if (is_identity) return silt_identity_read(field, &identity, err);
    return has_default ? validate_default(field, arena, err) : SILT_OK;
}

silt_status silt_stored_validate(const silt_metadata *metadata, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_type *schema = metadata->schema;
    for (size_t i = 0; i < schema->field_count; i++)
        TRY(validate_column(&schema->fields[i], &arena, err));
    for (size_t i = 0; i < metadata->partition_count; i++) {
        const silt_field *field = silt_partition_field(metadata, i);
        if (silt_field_is_identity(field))
            return silt_fail_as(err, SILT_INVALID, "DELTA_IDENTITY_COLUMNS_PARTITION_NOT_SUPPORTED",
                                "the identity column `%s` cannot partition a table; choose another",
                                field->name);
    }
    const silt_stored *all;
    size_t count;
    TRY(silt_stored_list(metadata, &arena, &all, &count, err));
    for (size_t i = 0; i < count; i++) {
        const silt_expr *bound;
        TRY(validate_expression(&all[i], schema, &arena, &bound, err));
    }
    return SILT_OK;
}

silt_status silt_stored_check_none(const silt_metadata *metadata, silt_error *err) {
    if (metadata->mapping != SILT_MAPPING_NONE)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "files that are added unread do not have the names that column mapping "
                         "gives; write their rows instead, or switch it on afterwards");
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_stored *all;
    size_t count;
    TRY(silt_stored_list(metadata, &arena, &all, &count, err));
    const silt_field *identity =
        silt_schema_find_annotated(metadata->schema, SILT_IDENTITY_START_KEY);
    if (count == 0 && !identity) return SILT_OK;
    return silt_fail(err, SILT_UNSUPPORTED,
                     "files that are added unread cannot be held to %s%s; write their rows instead",
                     identity ? "the identity column " : "",
                     identity ? identity->name : silt_stored_describe(all).text);
}

/* What depends on a field */

typedef struct sought_field {
    const silt_type *schema;
    silt_field_path path;
} sought_field;

/* Goes by the parsed names, so that it also serves for expressions that silt cannot evaluate. What
 * is read of the elements of an array or a map is not told apart. */
static bool names_field(void *context, const silt_expr *node) {
    const sought_field *sought = context;
    if (node->kind != SILT_EXPR_NAME) return false;
    const silt_type *type = sought->schema;
    size_t depth = MIN(node->parts.count, sought->path.depth);
    for (size_t i = 0; i < depth && type->id == SILT_TYPE_STRUCT; i++) {
        const silt_field *field = &type->fields[sought->path.steps[i]];
        if (!silt_name_equal(field->name, node->parts.items[i])) return false;
        type = field->type;
    }
    return true;
}

silt_status silt_stored_check_unused(const silt_metadata *metadata, silt_field_path field,
                                     const char *action, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_field *changed = silt_field_at(metadata->schema, field);
    const silt_stored *all;
    size_t count;
    TRY(silt_stored_list(metadata, &arena, &all, &count, err));
    for (const silt_stored *stored = all; stored && stored < all + count; stored++) {
        if (stored->field == changed && strcmp(action, "drop") == 0) continue;
        const silt_expr *parsed;
        TRY(silt_expr_parse(stored->text, SILT_DIALECT_SPARK, &arena, &parsed, err));
        if (!silt_expr_any(parsed, names_field, &(sought_field){metadata->schema, field})) continue;
        return silt_fail_as(err, SILT_INVALID,
                            stored->kind == SILT_STORED_GENERATION
                                ? "DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE"
                                : "DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE",
                            "cannot %s column `%s`, because %s reads it; drop that first", action,
                            changed->name, silt_stored_describe(stored).text);
    }
    return SILT_OK;
}

/* A new constraint */

/* The rows for which the condition is false or null, with the columns that it reads. */
static silt_status scan_violations(silt_snapshot *snapshot, const silt_stored *constraint,
                                   const silt_zone *zone, silt_arena *arena, silt_stream **out,
                                   silt_error *err) {
    const silt_type *schema = silt_snapshot_metadata(snapshot)->schema;
    const silt_expr *bound, *parsed;
    TRY(validate_expression(constraint, schema, arena, &bound, err));
    bool *used = ARENA_NEW(arena, bool, schema->field_count);
    const char **names = ARENA_NEW(arena, const char *, schema->field_count);
    TRY_ALLOC(used && names);
    silt_expr_mark_columns(bound, used);
    silt_names columns = {names};
    for (size_t i = 0; i < schema->field_count; i++)
        if (used[i]) names[columns.count++] = schema->fields[i].name;

    TRY(silt_expr_parse(constraint->text, SILT_DIALECT_SPARK, arena, &parsed, err));
    silt_scan_request request = {&columns, silt_expr_fails(arena, parsed), .zone = zone};
    TRY_ALLOC(request.where);
    silt_scan *scan;
    TRY(silt_scan_plan(snapshot, &request, &scan, err));
    return silt_scan_run(scan, out, err);
}

silt_status silt_constraint_check_rows(silt_snapshot *snapshot, const char *name, const char *text,
                                       const silt_zone *zone, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_buffer_release) silt_buffer example = {0};
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    silt_stored constraint = {SILT_STORED_CONSTRAINT, name, text};
    TRY(scan_violations(snapshot, &constraint, zone, &arena, &rows, err));
    size_t count = 0;
    for (;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(rows->next(rows, &batch, err));
        if (!batch) break;
        if (count == 0 && batch->length > 0)
            TRY(silt_rules_show_row(&example, batch, 0, NULL, zone, err));
        count += batch->length;
    }
    if (count == 0) return SILT_OK;
    return silt_fail_as(err, SILT_BAD_VALUE, "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION",
                        "%zu row(s) of the table violate the new %s, such as the row%s; change or "
                        "delete them first",
                        count, silt_stored_describe(&constraint).text,
                        silt_buffer_string(&example));
}
