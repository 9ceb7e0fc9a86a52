#include "expr/tree.h"

#include "expr/function.h"

/* Works out what a node inherits from its arguments. */
static void summarise(silt_expr *node) {
    node->height = node->filter ? node->filter->height + 1 : 1;
    node->weight = 1;
    node->only_column = SILT_READS_NO_COLUMN;
    for (size_t i = 0; i < node->argument_count; i++) {
        const silt_expr *argument = node->arguments[i];
        node->height = MAX(node->height, argument->height + 1);
        node->weight = MIN(node->weight + argument->weight, SILT_MAX_EXPRESSION_NODES + (size_t)1);
        node->nullable |= argument->nullable;
        node->can_fail |= argument->can_fail;
        node->is_random |= argument->is_random;
        node->is_collated |= argument->is_collated;
        if (node->only_column == SILT_READS_NO_COLUMN)
            node->only_column = argument->only_column;
        else if (argument->only_column != SILT_READS_NO_COLUMN &&
                 argument->only_column != node->only_column)
            node->only_column = SILT_READS_MANY_COLUMNS;
    }
}

silt_expr *silt_expr_node(silt_arena *arena, silt_expr_kind kind, const char *name,
                          const silt_expr *const *arguments, size_t count) {
    silt_expr *node = silt_arena_alloc(arena, sizeof *node + count * sizeof *arguments);
    if (!node) return NULL;
    const silt_expr **copy = (const silt_expr **)(node + 1);
    for (size_t i = 0; i < count; i++)
        if (!(copy[i] = arguments[i])) return NULL;
    *node = (silt_expr){.kind = kind, .name = name, .arguments = copy, .argument_count = count};
    summarise(node);
    return node;
}

const silt_expr *silt_expr_literal(silt_arena *arena, const silt_type *type, silt_value value) {
    silt_expr *node = silt_expr_node(arena, SILT_EXPR_LITERAL, NULL, NULL, 0);
    if (!node || !type || (!value.is_null && !silt_value_keep(type, &value, arena))) return NULL;
    node->type = type;
    node->value = value;
    node->nullable = value.is_null;
    return node;
}

bool silt_field_is_collated(const silt_field *field) {
    if (silt_json_count(silt_json_get(field->metadata, "__COLLATIONS")) > 0) return true;
    for (size_t i = 0; i < field->type->field_count; i++)
        if (silt_field_is_collated(&field->type->fields[i])) return true;
    return false;
}

const silt_expr *silt_expr_column(silt_arena *arena, const silt_type *schema, size_t position) {
    const silt_field *field = &schema->fields[position];
    silt_expr *node = silt_expr_node(arena, SILT_EXPR_COLUMN, field->name, NULL, 0);
    if (!node) return NULL;
    node->type = field->type;
    node->position = position;
    node->only_column = (ptrdiff_t)position;
    node->nullable = field->nullable;
    node->is_collated = silt_field_is_collated(field);
    return node;
}

const silt_expr *silt_expr_name(silt_arena *arena, silt_names parts) {
    silt_expr *node = silt_expr_node(arena, SILT_EXPR_NAME, NULL, NULL, 0);
    const char **copy = ARENA_NEW(arena, const char *, parts.count);
    if (!node || !copy) return NULL;
    memcpy(copy, parts.items, parts.count * sizeof *copy);
    node->parts = (silt_names){copy, parts.count};
    return node;
}

const silt_expr *silt_expr_call(silt_arena *arena, const char *name,
                                const silt_expr *const *arguments, size_t count) {
    return silt_expr_node(arena, SILT_EXPR_CALL, name, arguments, count);
}

const silt_expr *silt_expr_cast_node(silt_arena *arena, const silt_expr *operand,
                                     const silt_type *type, silt_cast_mode mode) {
    silt_expr *node = silt_expr_node(arena, SILT_EXPR_CAST, NULL, &operand, 1);
    if (!node || !type) return NULL;
    node->type = type;
    node->cast_mode = mode;
    return node;
}

const silt_expr *silt_expr_and(silt_arena *arena, const silt_expr *const *conditions,
                               size_t count) {
    if (count == 0) return silt_expr_integer(arena, SILT_TYPE_BOOLEAN, true);
    if (count == 1) return conditions[0];
    silt_expr *node = silt_expr_node(arena, SILT_EXPR_CALL, "and", conditions, count);
    if (!node) return NULL;
    node->function = silt_function_find("and");
    node->type = silt_type_of(SILT_TYPE_BOOLEAN);
    return node;
}

bool silt_expr_any(const silt_expr *expr, bool (*test)(void *context, const silt_expr *node),
                   void *context) {
    if (test(context, expr)) return true;
    for (size_t i = 0; i < expr->argument_count; i++)
        if (silt_expr_any(expr->arguments[i], test, context)) return true;
    return expr->filter && silt_expr_any(expr->filter, test, context);
}

silt_status silt_expr_replace(const silt_expr *expr, silt_expr_replacer replacer, void *context,
                              silt_arena *arena, const silt_expr **out, silt_error *err) {
    const silt_expr *replacement = NULL, *filter = NULL, **arguments = NULL;
    TRY(replacer(context, expr, &replacement, err));
    *out = replacement ? replacement : expr;
    if (replacement || (expr->argument_count == 0 && !expr->filter)) return SILT_OK;

    if (expr->filter) TRY(silt_expr_replace(expr->filter, replacer, context, arena, &filter, err));
    bool changed = filter != expr->filter;
    TRY_ALLOC(arguments = ARENA_NEW(arena, const silt_expr *, expr->argument_count));
    for (size_t i = 0; i < expr->argument_count; i++) {
        TRY(silt_expr_replace(expr->arguments[i], replacer, context, arena, &arguments[i], err));
        changed |= arguments[i] != expr->arguments[i];
    }
    if (!changed) return SILT_OK;
    silt_expr *copy = ARENA_NEW(arena, silt_expr, 1);
    TRY_ALLOC(copy);
    *copy = *expr;
    copy->arguments = arguments;
    copy->filter = filter;
    summarise(copy);
    *out = copy;
    return copy->height > 2 * SILT_MAX_EXPRESSION_DEPTH ? silt_expr_too_deep(err) : SILT_OK;
}

static bool literals_equal(const silt_expr *a, const silt_expr *b) {
    if (a->value.is_null || b->value.is_null) return a->value.is_null == b->value.is_null;
    /* By their bits, since 0.0 and -0.0 are different literals. */
    if (silt_type_is_floating(a->type)) return a->value.integer == b->value.integer;
    return silt_value_compare(a->type, &a->value, &b->value) == 0;
}

static bool nodes_equal(const silt_expr *a, const silt_expr *b) {
    if (a->kind != b->kind || !a->type != !b->type) return false;
    if (a->type && !silt_type_equal(a->type, b->type)) return false;
    switch (a->kind) {
    case SILT_EXPR_LITERAL: return a->type && literals_equal(a, b);
    case SILT_EXPR_COLUMN: return a->position == b->position;
    case SILT_EXPR_FIELD: return silt_name_equal(a->name, b->name);
    case SILT_EXPR_CAST: return a->cast_mode == b->cast_mode && a->zone == b->zone;
    case SILT_EXPR_CALL:
        return strcmp(a->name, b->name) == 0 && a->distinct == b->distinct && a->star == b->star;
    case SILT_EXPR_NAME: break;
    }
    if (a->parts.count != b->parts.count) return false;
    for (size_t i = 0; i < a->parts.count; i++)
        if (!silt_name_equal(a->parts.items[i], b->parts.items[i])) return false;
    return true;
}

bool silt_expr_equal(const silt_expr *a, const silt_expr *b) {
    if (a == b) return true;
    if (!a || !b || a->argument_count != b->argument_count || !nodes_equal(a, b)) return false;
    for (size_t i = 0; i < a->argument_count; i++)
        if (!silt_expr_equal(a->arguments[i], b->arguments[i])) return false;
    return silt_expr_equal(a->filter, b->filter);
}

bool silt_expr_is_aggregate(const silt_expr *expr) {
    static const char *const aggregates[] = {"count",
                                             "sum",
                                             "avg",
                                             "mean",
                                             "min",
                                             "max",
                                             "count_if",
                                             "first",
                                             "last",
                                             "first_value",
                                             "last_value",
                                             "any_value",
                                             "any",
                                             "some",
                                             "every",
                                             "bool_and",
                                             "bool_or",
                                             "stddev",
                                             "stddev_pop",
                                             "stddev_samp",
                                             "variance",
                                             "var_pop",
                                             "var_samp",
                                             "median",
                                             "mode",
                                             "percentile",
                                             "min_by",
                                             "max_by",
                                             "collect_list",
                                             "collect_set",
                                             "array_agg",
                                             "corr",
                                             "try_sum",
                                             "try_avg",
                                             "listagg",
                                             "string_agg",
                                             "approx_count_distinct",
                                             "percentile_approx",
                                             "approx_percentile"};
    if (expr->kind != SILT_EXPR_CALL || expr->is_operator) return false;
    for (size_t i = 0; i < COUNT_OF(aggregates); i++)
        if (strcmp(expr->name, aggregates[i]) == 0) return true;
    return false;
}

bool silt_expr_is_deterministic(const silt_expr *expr) { return !expr->is_random; }

void silt_expr_mark_columns(const silt_expr *expr, bool *used) {
    if (expr->only_column >= 0) used[expr->only_column] = true;
    if (expr->only_column != SILT_READS_MANY_COLUMNS) return;
    for (size_t i = 0; i < expr->argument_count; i++)
        silt_expr_mark_columns(expr->arguments[i], used);
}

/* Counts the conjuncts on from `count`, and lists them if `out` is set. */
static size_t list_conjuncts(const silt_expr *expr, const silt_expr **out, size_t count) {
    if (!silt_expr_calls(expr, "and")) {
        if (out) out[count] = expr;
        return count + 1;
    }
    for (size_t i = 0; i < expr->argument_count; i++)
        count = list_conjuncts(expr->arguments[i], out, count);
    return count;
}

const silt_expr *const *silt_expr_conjuncts(const silt_expr *expr, silt_arena *arena,
                                            size_t *count) {
    const silt_expr **conjuncts =
        ARENA_NEW(arena, const silt_expr *, list_conjuncts(expr, NULL, 0));
    *count = conjuncts ? list_conjuncts(expr, conjuncts, 0) : 0;
    return conjuncts;
}

const silt_expr *silt_expr_fails(silt_arena *arena, const silt_expr *condition) {
    const silt_expr *cases[] = {silt_expr_call(arena, "not", &condition, 1),
                                silt_expr_call(arena, "isnull", &condition, 1)};
    return silt_expr_call(arena, "or", cases, COUNT_OF(cases));
}

const silt_expr *silt_expr_column_is(silt_arena *arena, const silt_field *column,
                                     silt_value value) {
    const silt_expr *sides[] = {silt_expr_name(arena, (silt_names){&column->name, 1}),
                                silt_expr_literal(arena, column->type, value)};
    return silt_expr_call(arena, "<=>", sides, COUNT_OF(sides));
}
