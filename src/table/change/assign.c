#include "table/change/assign.h"

#include "expr/tree.h"
#include "table/define/identity.h"
#include "table/define/rules.h"
#include "table/define/stored.h"
#include "table/write/conform.h"

/* A column, or a field inside one. It has a value, or fields that do, or is left alone. */
typedef struct target {
    const silt_expr *value;
    const silt_type *given;          /* A struct of the value alone, */
    const silt_conformer *conformer; /* and its cast. */
    struct target *fields;
    bool is_generated; /* The value reads the new row. */
    bool keeps_part;   /* Of what it holds now. */
} target;

struct silt_assigner {
    const silt_type *schema;
    target *columns;
    const silt_rules *rules;
};

static silt_status parse_value(silt_parser *parser, const silt_expr **out, silt_error *err) {
    silt_token after = silt_parser_peek(parser, 1);
    bool goes_on =
        after.kind == SILT_TOKEN_SYMBOL && !silt_token_is(after, ",") && !silt_token_is(after, ";");
    *out = NULL;
    if (!goes_on && silt_parser_accept(parser, "DEFAULT")) return SILT_OK;
    return silt_parser_expression(parser, out, err);
}

silt_status silt_parser_assignments(silt_parser *parser, silt_assignments *out, silt_error *err) {
    silt_assignment *items = NULL;
    size_t count = 0;
    do {
        silt_assignment item = {0};
        TRY(silt_parser_name(parser, &item.target, err));
        TRY(silt_parser_expect(parser, "=", err));
        TRY(parse_value(parser, &item.value, err));
        TRY_ALLOC(items = silt_arena_grow(parser->arena, items, count, sizeof item));
        items[count++] = item;
    } while (silt_parser_accept(parser, ","));
    *out = (silt_assignments){items, count};
    return SILT_OK;
}

silt_status silt_assignment_parse(const char *target_text, const char *value, silt_dialect dialect,
                                  silt_arena *arena, silt_assignment *out, silt_error *err) {
    *out = (silt_assignment){0};
    silt_parser parser = silt_parser_start(silt_bytes_of(target_text), dialect, arena);
    TRY(silt_parser_name(&parser, &out->target, err));
    TRY(silt_parser_expect_end(&parser, err));
    parser = silt_parser_start(silt_bytes_of(value), dialect, arena);
    TRY(parse_value(&parser, &out->value, err));
    return silt_parser_expect_end(&parser, err);
}

typedef struct planner {
    const silt_scope *table;
    bool allow_missing_fields;
    silt_arena *arena;
    target *columns;
    const silt_rules *rules;
} planner;

static bool is_assigned(const target *at) { return at->value || at->fields; }

static silt_status fail_conflict(const silt_field *field, silt_error *err) {
    return silt_fail_as(err, SILT_INVALID, "DELTA_CONFLICT_SET_COLUMN",
                        "`%s` is set twice, as a whole or in part; set it once", field->name);
}

/* Finds the target of a bound name, making those above it. */
static silt_status find_target(const planner *plan, const silt_expr *name, target **out,
                               const silt_field **field, silt_error *err) {
    if (name->kind == SILT_EXPR_COLUMN) {
        *out = &plan->columns[name->position];
        *field = &plan->table->schema->fields[name->position];
        return silt_identity_check_updatable(*field, err);
    }
    if (name->kind != SILT_EXPR_FIELD || name->arguments[0]->type->id != SILT_TYPE_STRUCT)
        return silt_fail_as(err, SILT_INVALID, "DELTA_UNSUPPORTED_FIELD_UPDATE_NON_STRUCT",
                            "only columns and the fields of structs can be set; give an array or "
                            "a map a whole new value");
    target *parent;
    TRY(find_target(plan, name->arguments[0], &parent, field, err));
    if (parent->value) return fail_conflict(*field, err);
    const silt_type *type = (*field)->type;
    if (!parent->fields)
        TRY_ALLOC(parent->fields = ARENA_NEW(plan->arena, target, type->field_count));
    parent->keeps_part = true;
    *out = &parent->fields[name->position];
    *field = &type->fields[name->position];
    return SILT_OK;
}

/* The name of a field of `to` that `from` lacks, at any depth; NULL if there is none. */
static const char *find_missing(const silt_type *from, const silt_type *to) {
    if (from->id != to->id) return NULL;
    for (size_t i = 0; i < to->field_count; i++) {
        ptrdiff_t found =
            to->id == SILT_TYPE_STRUCT ? silt_type_find(from, to->fields[i].name, i) : (ptrdiff_t)i;
        if (found < 0) return to->fields[i].name;
        const char *missing = find_missing(from->fields[found].type, to->fields[i].type);
        if (missing) return missing;
    }
    return NULL;
}

static const silt_type *struct_of_one(silt_arena *arena, const char *name, const silt_type *type) {
    silt_field *field = ARENA_NEW(arena, silt_field, 1);
    if (!field) return NULL;
    *field = (silt_field){name, type, true};
    return silt_struct_type(arena, field, 1);
}

static silt_status set_value(const planner *plan, target *at, const silt_field *field,
                             const silt_expr *value, silt_error *err) {
    const char *missing = find_missing(value->type, field->type);
    if (missing && !plan->allow_missing_fields)
        return silt_fail_as(err, SILT_INVALID, "DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION",
                            "the value for `%s` lacks the field `%s`; give every field, or set "
                            "them one by one",
                            field->name, missing);
    at->value = value;
    at->keeps_part = missing != NULL;
    const silt_type *wanted =
        struct_of_one(plan->arena, field->name, silt_type_copy_nullable(plan->arena, field->type));
    TRY_ALLOC(wanted && wanted->fields->type);
    TRY_ALLOC(at->given = struct_of_one(plan->arena, field->name, value->type));
    return silt_conformer_new(at->given, wanted, SILT_BY_NAME_STORE, plan->table->zone, plan->arena,
                              &at->conformer, err);
}

static silt_status add_default(const planner *plan, const silt_expr *name, target *at,
                               const silt_field *field, silt_error *err) {
    const silt_expr *value = NULL;
    if (name->kind == SILT_EXPR_COLUMN) value = silt_rules_generation(plan->rules, name->position);
    at->is_generated = value != NULL;
    if (!value) TRY(silt_field_default(field, plan->table->zone, plan->arena, &value, err));
    return set_value(plan, at, field, value, err);
}

static silt_status add_assignment(const planner *plan, silt_assignment item, silt_error *err) {
    const silt_expr *name = silt_expr_name(plan->arena, item.target);
    TRY_ALLOC(name);
    TRY(silt_expr_bind(name, plan->table, plan->arena, &name, err));
    target *at;
    const silt_field *field;
    TRY(find_target(plan, name, &at, &field, err));
    if (is_assigned(at)) return fail_conflict(field, err);
    if (!item.value) return add_default(plan, name, at, field, err);
    if (item.is_lenient && !silt_type_is_nested(field->type))
        TRY(silt_expr_cast(item.value, field->type, SILT_CAST_TRY, plan->table->zone, plan->arena,
                           &item.value, err));
    return set_value(plan, at, field, item.value, err);
}

static bool reads_assigned(void *columns, const silt_expr *node) {
    return node->kind == SILT_EXPR_COLUMN && is_assigned((target *)columns + node->position);
}

static silt_status add_generated(const planner *plan, silt_error *err) {
    const silt_type *schema = plan->table->schema;
    for (size_t i = 0; i < schema->field_count; i++) {
        if (is_assigned(&plan->columns[i])) continue;
        const silt_expr *value = silt_rules_generation(plan->rules, i);
        if (!value || !silt_expr_any(value, reads_assigned, plan->columns)) continue;
        plan->columns[i].is_generated = true;
        TRY(set_value(plan, &plan->columns[i], &schema->fields[i], value, err));
    }
    return SILT_OK;
}

silt_status silt_assigner_new(const silt_metadata *metadata, const silt_scope *table,
                              silt_assignments bound, bool allow_missing_fields, silt_arena *arena,
                              const silt_assigner **out, silt_error *err) {
    silt_assigner *assigner = ARENA_NEW(arena, silt_assigner, 1);
    planner plan = {table, allow_missing_fields, arena,
                    ARENA_NEW(arena, target, metadata->schema->field_count)};
    TRY_ALLOC(assigner && plan.columns);
    TRY(silt_rules_new(metadata, table->zone, arena, &plan.rules, err));
    for (size_t i = 0; i < bound.count; i++) TRY(add_assignment(&plan, bound.items[i], err));
    TRY(add_generated(&plan, err));
    *assigner = (silt_assigner){metadata->schema, plan.columns, plan.rules};
    *out = assigner;
    return SILT_OK;
}

void silt_assigner_mark_changed(const silt_assigner *assigner, bool *changed) {
    for (size_t i = 0; i < assigner->schema->field_count; i++)
        changed[i] |= is_assigned(&assigner->columns[i]);
}

bool silt_assigner_sets(const silt_assigner *assigner, size_t column, const silt_expr *value) {
    const target *at = &assigner->columns[column];
    return at->value && !at->is_generated && silt_expr_equal(at->value, value) &&
           silt_type_equal(value->type, assigner->schema->fields[column].type);
}

bool silt_assigner_changes(const silt_assigner *assigner, size_t column) {
    return is_assigned(&assigner->columns[column]);
}

static void mark_inputs(const target *at, const silt_type *type, bool *used) {
    if (at->value) silt_expr_mark_columns(at->value, used);
    for (size_t i = 0; at->fields && i < type->field_count; i++)
        mark_inputs(&at->fields[i], type->fields[i].type, used);
}

void silt_assigner_mark_inputs(const silt_assigner *assigner, bool *used) {
    for (size_t i = 0; i < assigner->schema->field_count; i++) {
        used[i] |= assigner->columns[i].keeps_part;
        mark_inputs(&assigner->columns[i], assigner->schema->fields[i].type, used);
    }
}

/* Puts the old values back into the struct fields that the type `given` lacks. */
static silt_status restore_missing(const silt_type *given, const silt_array *old,
                                   silt_array **value, silt_error *err) {
    if (given->id != SILT_TYPE_STRUCT || old->type->id != SILT_TYPE_STRUCT) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *cast = MOVE(*value);
    TRY_ALLOC(*value = silt_array_view(cast, cast->type));
    for (size_t i = 0; i < old->child_count; i++) {
        SCOPED(silt_array_drop) silt_array *field = silt_array_field(old, i);
        TRY_ALLOC(field);
        silt_array **child = &(*value)->children[i];
        ptrdiff_t found = silt_type_find(given, old->type->fields[i].name, i);
        if (found >= 0) {
            TRY(restore_missing(given->fields[found].type, field, child, err));
        } else {
            silt_array_drop(child);
            *child = MOVE(field);
        }
    }
    return SILT_OK;
}

static silt_status compute(const target *at, const silt_array *batch, silt_array **out,
                           silt_error *err) {
    SCOPED(silt_array_drop) silt_array *given = silt_array_new(at->given, batch->length);
    SCOPED(silt_array_drop) silt_array *cast = NULL;
    TRY_ALLOC(given);
    TRY(silt_expr_evaluate(at->value, batch, &given->children[0], err));
    silt_error caught;
    if (silt_conform(at->conformer, given, &cast, &caught) == SILT_OK) {
        *out = silt_array_retain(cast->children[0]);
        return SILT_OK;
    }
    if (strcmp(caught.class_name, "CAST_OVERFLOW") != 0) return silt_error_forward(&caught, err);
    return silt_fail_as(err, SILT_BAD_VALUE, "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE", "%s",
                        caught.message);
}

/* As in Spark, setting a field of a null struct gives a struct whose other fields are null. */
static silt_status apply(const target *at, const silt_array *old, const silt_array *batch,
                         silt_array **out, silt_error *err) {
    if (at->value) {
        TRY(compute(at, batch, out, err));
        return at->keeps_part ? restore_missing(at->value->type, old, out, err) : SILT_OK;
    }
    if (!at->fields) {
        *out = old ? silt_array_retain(old) : NULL;
        return SILT_OK;
    }
    TRY_ALLOC(*out = silt_array_new(old->type, old->length));
    for (size_t i = 0; i < old->child_count; i++) {
        SCOPED(silt_array_drop) silt_array *field = silt_array_field(old, i);
        TRY_ALLOC(field);
        TRY(apply(&at->fields[i], field, batch, &(*out)->children[i], err));
    }
    return SILT_OK;
}

silt_status silt_assigner_apply(const silt_assigner *assigner, const silt_array *batch,
                                silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *rows = silt_array_new(assigner->schema, batch->length);
    TRY_ALLOC(rows);
    const target *columns = assigner->columns;
    for (size_t i = 0; i < rows->child_count; i++) {
        if (columns[i].is_generated) continue;
        TRY(apply(&columns[i], batch->children[i], batch, &rows->children[i], err));
        if (columns[i].value)
            TRY(silt_rules_null_empty(assigner->rules, i, &rows->children[i], err));
    }
    for (size_t i = 0; i < rows->child_count; i++)
        if (columns[i].is_generated) TRY(compute(&columns[i], rows, &rows->children[i], err));
    *out = MOVE(rows);
    return SILT_OK;
}
