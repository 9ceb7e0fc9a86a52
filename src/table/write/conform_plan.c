#include "table/write/conform_plan.h"

typedef struct planner {
    silt_column_matching matching;
    silt_cast_mode cast_mode;
    silt_arena *arena;
    /* Over the declared type of the enclosing field, which names its strings in the order that the
     * plan meets them. NULL if it has no CHAR or VARCHAR. */
    silt_parser *declared;
} planner;

static void skip_length_rules(silt_parser *declared, const silt_type *type) {
    if (type->id == SILT_TYPE_STRING) silt_length_rule_next(declared);
    for (size_t i = 0; declared && i < type->field_count; i++)
        skip_length_rules(declared, type->fields[i].type);
}

static const char *name_under(silt_arena *arena, const char *parent, const char *name) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    if (parent) silt_buffer_format(&text, "%s.", parent);
    silt_quote_name(&text, name);
    return silt_buffer_copy(&text, arena);
}

static silt_status refuse_extra(const planner *plan, const silt_conform_node *parent,
                                const char *name, silt_error *err) {
    const silt_type *type = parent->field->type;
    const char **known = ARENA_NEW(plan->arena, const char *, type->field_count);
    const char *shown = name_under(plan->arena, parent->name, name);
    TRY_ALLOC(known && shown);
    for (size_t i = 0; i < type->field_count; i++) known[i] = type->fields[i].name;
    silt_error_set(err, SILT_INVALID, "DELTA_METADATA_MISMATCH",
                   "schema mismatch: the rows have a column %s that the table lacks; leave it out, "
                   "or merge the schema (schema_mode='merge', mergeSchema, WITH SCHEMA EVOLUTION)",
                   shown);
    const char *likely = silt_names_closest((silt_names){known, type->field_count}, name);
    if (likely) silt_error_suffix(err, " (did you mean `%s`?)", likely);
    return SILT_INVALID;
}

static silt_status match_names(const planner *plan, const silt_type *from, silt_conform_node *node,
                               silt_error *err) {
    ptrdiff_t found = -1;
    for (size_t i = 0; i < from->field_count; i++) {
        found = silt_type_find(node->field->type, from->fields[i].name, (size_t)(found + 1));
        if (found < 0) return refuse_extra(plan, node, from->fields[i].name, err);
        silt_conform_node *child = &node->children[found];
        if (child->source >= 0)
            return silt_fail_as(err, SILT_INVALID, "DELTA_DUPLICATE_COLUMNS_FOUND",
                                "the rows have column %s twice, ignoring case; keep one",
                                child->name);
        child->source = (ptrdiff_t)i;
    }
    return SILT_OK;
}

static silt_status match_positions(const silt_type *from, silt_conform_node *node,
                                   silt_error *err) {
    size_t wanted = node->field->type->field_count;
    if (from->field_count != wanted)
        return silt_fail_as(
            err, SILT_INVALID, "DELTA_INSERT_COLUMN_ARITY_MISMATCH",
            "%s has %zu column(s), but the rows have %zu; give a value for each, or "
            "name the columns that you give",
            node->name ? node->name : "the table", wanted, from->field_count);
    for (size_t i = 0; i < wanted; i++) node->children[i].source = (ptrdiff_t)i;
    return SILT_OK;
}

static silt_status plan_node(planner plan, const silt_type *from, silt_conform_node *node,
                             bool is_entries, silt_error *err);

/* The struct of a map's entries has no name of its own, and its fields go by position. */
static silt_status plan_children(planner plan, const silt_type *from, silt_conform_node *node,
                                 bool is_entries, silt_error *err) {
    const silt_type *to = node->field->type;
    bool is_map = to->id == SILT_TYPE_MAP;
    TRY_ALLOC(node->children = ARENA_NEW(plan.arena, silt_conform_node, to->field_count));
    for (size_t i = 0; i < to->field_count; i++) {
        const char *name =
            is_map ? node->name : name_under(plan.arena, node->name, to->fields[i].name);
        TRY_ALLOC(name);
        node->children[i] =
            (silt_conform_node){.field = &to->fields[i], .name = name, .source = -1};
    }
    bool by_name =
        to->id == SILT_TYPE_STRUCT && !is_entries && plan.matching != SILT_BY_POSITION_STORE;
    TRY(by_name ? match_names(&plan, from, node, err) : match_positions(from, node, err));

    for (size_t i = 0; i < to->field_count; i++) {
        silt_conform_node *child = &node->children[i];
        if (child->source >= 0) {
            TRY(plan_node(plan, from->fields[child->source].type, child, is_map, err));
            continue;
        }
        if (!child->field->nullable)
            return silt_fail_as(err, SILT_INVALID, "DELTA_MISSING_NOT_NULL_COLUMN_VALUE",
                                "column %s is NOT NULL, but the rows lack it; give it a value",
                                child->name);
        skip_length_rules(plan.declared, child->field->type);
    }
    return SILT_OK;
}

static silt_status plan_node(planner plan, const silt_type *from, silt_conform_node *node,
                             bool is_entries, silt_error *err) {
    const silt_type *to = node->field->type;
    const char *text = silt_declared_type(node->field);
    silt_parser declared;
    if (text && !plan.declared) {
        declared = silt_parser_start(silt_bytes_of(text), SILT_DIALECT_SPARK, plan.arena);
        plan.declared = &declared;
    }
    if (from->id == to->id && silt_type_is_nested(to) && to->id != SILT_TYPE_VARIANT)
        return plan_children(plan, from, node, is_entries, err);

    if (to->id == SILT_TYPE_STRING)
        node->length = silt_length_rule_next(plan.declared);
    else
        skip_length_rules(plan.declared, to);
    if (from->id == SILT_TYPE_VOID || silt_type_equal(from, to) ||
        silt_can_cast(from, to, plan.cast_mode))
        return SILT_OK;
    return silt_fail_as(err, SILT_INVALID,
                        plan.cast_mode == SILT_CAST_EXACT
                            ? "DELTA_FAILED_TO_MERGE_FIELDS"
                            : "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
                        "schema mismatch: column %s is %s in the table, but %s in the rows; cast "
                        "it before writing",
                        node->name, silt_type_name(to).text, silt_type_name(from).text);
}

silt_status silt_conformer_new(const silt_type *from, const silt_type *to,
                               silt_column_matching matching, const silt_zone *zone,
                               silt_arena *arena, const silt_conformer **out, silt_error *err) {
    silt_conformer *conformer = ARENA_NEW(arena, silt_conformer, 1);
    silt_field *whole = ARENA_NEW(arena, silt_field, 1);
    TRY_ALLOC(conformer && whole);
    whole->type = to;
    silt_cast_mode mode = matching == SILT_BY_NAME_EXACT ? SILT_CAST_EXACT : SILT_CAST_ANSI;
    *conformer = (silt_conformer){.root.field = whole, .cast_mode = mode, .zone = zone};
    TRY(plan_children((planner){matching, mode, arena}, from, &conformer->root, false, err));
    *out = conformer;
    return SILT_OK;
}
