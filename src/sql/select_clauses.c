/* The clauses of one SELECT: what their names mean, and the steps that they become. */
#include "sql/select_plan.h"

/* Where a name is looked for first. */
typedef enum lookup {
    INPUT_ONLY,
    INPUT_FIRST,  /* The select list, GROUP BY and the arguments of aggregates: then the aliases. */
    KEYS_FIRST,   /* HAVING: a column that is grouped by, then the results, then any column. */
    RESULTS_FIRST /* ORDER BY. */
} lookup;

/* Its lists hold expressions over the input, until the aggregation is planned. */
typedef struct selection {
    silt_planner *planner;
    silt_arena *arena;
    const silt_query *query;
    silt_query_plan *plan;
    silt_scope scope;
    lookup lookup;

    silt_expr_list columns; /* The `result_count` results, then what only ORDER BY needs. */
    const char **names;
    size_t result_count;
    silt_expr_list group_keys, aggregates, sort_keys;
    const silt_expr *having;
} selection;

static bool is_aggregate(void *context, const silt_expr *node) {
    (void)context;
    return silt_expr_is_aggregate(node);
}

static bool has_aggregate(const silt_expr *expr) { return silt_expr_any(expr, is_aggregate, NULL); }

static bool is_random_call(void *context, const silt_expr *node) {
    selection *self = context;
    const silt_expr *bound;
    return node->kind == SILT_EXPR_CALL && !silt_expr_reads_column(node) &&
           silt_expr_bind(node, &self->scope, self->arena, &bound, NULL) == SILT_OK &&
           !silt_expr_is_deterministic(bound);
}

/* The position of `node` in the list, or -1. Equal constants and random values are not the same. */
static ptrdiff_t find_expr(silt_expr_list list, const silt_expr *node) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] == node) return (ptrdiff_t)i;
    if (!silt_expr_reads_column(node) && !has_aggregate(node)) return -1;
    for (size_t i = 0; i < list.count; i++)
        if (silt_expr_equal(list.items[i], node)) return (ptrdiff_t)i;
    return -1;
}

static const silt_expr *field_of(selection *self, const silt_expr *parent, const char *name) {
    return silt_expr_node(self->arena, SILT_EXPR_FIELD, name, &parent, 1);
}

static silt_status add_fields(selection *self, silt_names parts, size_t first,
                              const silt_expr **expr, silt_error *err) {
    if (parts.count > SILT_MAX_TYPE_DEPTH + first)
        return silt_fail(err, SILT_UNSUPPORTED, "a name has more than %d parts; shorten it",
                         SILT_MAX_TYPE_DEPTH);
    for (size_t i = first; i < parts.count; i++) *expr = field_of(self, *expr, parts.items[i]);
    TRY_ALLOC(*expr);
    return SILT_OK;
}

static silt_status fail_ambiguous(const char *name, silt_error *err) {
    return silt_fail_as(err, SILT_INVALID, "AMBIGUOUS_REFERENCE",
                        "two columns are called `%s`; give one another alias", name);
}

/* A subquery may give two columns one name, which is of use only if they are the same column. */
static silt_status check_unambiguous(const selection *self, size_t position, silt_error *err) {
    const silt_type *schema = self->scope.schema;
    const silt_query_plan *source = self->plan;
    while (source->kind != SILT_PLAN_PROJECT && source->input) source = source->input;
    if (source->kind == SILT_PLAN_SCAN || silt_type_is_indexed(schema)) return SILT_OK;
    const silt_expr *const *exprs = source->exprs.items;
    for (size_t i = position + 1; i < schema->field_count; i++) {
        if (!silt_name_equal(schema->fields[i].name, schema->fields[position].name)) continue;
        if (!exprs || exprs[i]->kind != SILT_EXPR_COLUMN ||
            !silt_expr_equal(exprs[i], exprs[position]))
            return fail_ambiguous(schema->fields[i].name, err);
    }
    return SILT_OK;
}

/* The column is the longest start of the name that takes no field; it has `*length` parts. */
static silt_status find_column(selection *self, const silt_expr *name, const silt_expr **out,
                               size_t *length, silt_error *err) {
    for (silt_expr start = *name;; start.parts.count--) {
        *length = start.parts.count;
        TRY(silt_expr_bind(&start, &self->scope, self->arena, out, err));
        if ((*out)->argument_count == 0) return SILT_OK;
    }
}

static silt_status find_input(selection *self, const silt_expr *name, const silt_expr **out,
                              silt_error *err) {
    size_t length;
    TRY(find_column(self, name, out, &length, err));
    if ((*out)->kind == SILT_EXPR_COLUMN) TRY(check_unambiguous(self, (*out)->position, err));
    return add_fields(self, name->parts, length, out, err);
}

/* Leaves `*out` NULL if no result so far has the name. */
static silt_status find_result(selection *self, const silt_expr *name, const silt_expr **out,
                               silt_error *err) {
    const char *first = name->parts.items[0];
    *out = NULL;
    for (size_t i = 0; i < self->result_count && self->lookup != INPUT_ONLY; i++) {
        if (!silt_name_equal(self->names[i], first)) continue;
        if (*out && !silt_expr_equal(*out, self->columns.items[i]))
            return fail_ambiguous(first, err);
        if (!*out) *out = self->columns.items[i];
    }
    return *out ? add_fields(self, name->parts, 1, out, err) : SILT_OK;
}

/* An alias stands for its expression, which is then computed again, unless it is grouped by. */
static silt_status check_reusable(selection *self, const silt_expr *name, const silt_expr *result,
                                  silt_error *err) {
    bool is_large = silt_expr_is_too_large_to_copy(result);
    if (!is_large &&
        (find_expr(self->group_keys, result) >= 0 || !silt_expr_any(result, is_random_call, self)))
        return SILT_OK;
    return silt_fail(err, SILT_UNSUPPORTED,
                     "`%s` is %s, so its alias cannot be used in the same SELECT; compute it in a "
                     "subquery in FROM",
                     name->parts.items[0], is_large ? "a very large expression" : "random");
}

static silt_status resolve_name(selection *self, const silt_expr *name, const silt_expr **out,
                                silt_error *err) {
    if (self->lookup == RESULTS_FIRST && name->parts.count == 1) {
        TRY(find_result(self, name, out, err));
        if (*out) return SILT_OK;
    }
    silt_error missing;
    const silt_expr *input = NULL, *result = NULL;
    if (find_input(self, name, &input, &missing) != SILT_OK) {
        if (!silt_starts_with(missing.class_name, "UNRESOLVED_COLUMN"))
            return silt_error_forward(&missing, err);
        input = NULL;
    }
    bool may_be_hidden = self->lookup == KEYS_FIRST && name->parts.count == 1;
    if (!input || (may_be_hidden && find_expr(self->group_keys, input) < 0))
        TRY(find_result(self, name, &result, err));
    if (result && self->lookup != RESULTS_FIRST) TRY(check_reusable(self, name, result, err));
    *out = result ? result : input;
    return *out ? SILT_OK : silt_error_forward(&missing, err);
}

static silt_status resolve(selection *self, const silt_expr *expr, lookup order,
                           const silt_expr **out, silt_error *err);

static silt_status resolve_node(void *context, const silt_expr *node, const silt_expr **replacement,
                                silt_error *err) {
    selection *self = context;
    if (node->kind == SILT_EXPR_NAME) return resolve_name(self, node, replacement, err);
    if (self->lookup > INPUT_FIRST && silt_expr_is_aggregate(node))
        return resolve(self, node, INPUT_FIRST, replacement, err);
    return SILT_OK;
}

static silt_status resolve(selection *self, const silt_expr *expr, lookup order,
                           const silt_expr **out, silt_error *err) {
    lookup outer = self->lookup;
    self->lookup = order;
    silt_status status = silt_expr_replace(expr, resolve_node, self, self->arena, out, err);
    self->lookup = outer;
    return status;
}

static silt_status add_column(selection *self, const silt_expr *expr, const char *name,
                              silt_error *err) {
    TRY_ALLOC(self->names =
                  silt_arena_grow(self->arena, self->names, self->columns.count, sizeof name));
    self->names[self->columns.count] = name;
    TRY_ALLOC(name && silt_expr_list_add(&self->columns, expr, self->arena));
    return SILT_OK;
}

static bool names_the_table(const selection *self, silt_names prefix) {
    silt_names full = self->scope.qualifiers;
    if (prefix.count > full.count) return false;
    for (size_t i = 0; i < prefix.count; i++)
        if (!silt_name_equal(prefix.items[i], full.items[full.count - prefix.count + i]))
            return false;
    return true;
}

/* What `prefix.*` takes the fields of; `*parent` stays NULL for the table itself. */
static silt_status find_star_parent(selection *self, silt_names prefix, const silt_expr **parent,
                                    const silt_type **type, silt_error *err) {
    *type = self->scope.schema;
    if (self->query->from.kind == SILT_FROM_NOTHING)
        return silt_fail_as(err, SILT_INVALID, "INVALID_USAGE_OF_STAR_OR_REGEX",
                            "there is no table for * to take columns from; add FROM");
    if (names_the_table(self, prefix)) return SILT_OK;
    const silt_expr *name = silt_expr_name(self->arena, prefix), *bound;
    TRY_ALLOC(name);
    TRY(find_input(self, name, parent, err));
    TRY(silt_planner_bind(self->planner, *parent, self->scope.schema, &bound, err));
    *type = bound->type;
    if (bound->type->id == SILT_TYPE_STRUCT) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "CANNOT_RESOLVE_STAR_EXPAND",
                        "`%s` is %s, not a struct or a table; select it without .*",
                        prefix.items[prefix.count - 1], silt_type_name(bound->type).text);
}

static silt_status expand_star(selection *self, const silt_select_item *item, silt_error *err) {
    const silt_expr *parent = NULL;
    const silt_type *type;
    TRY(find_star_parent(self, item->star_prefix, &parent, &type, err));
    bool *is_left_out = ARENA_NEW(self->arena, bool, type->field_count);
    TRY_ALLOC(is_left_out);
    for (size_t i = 0; i < item->except.count; i++) {
        silt_names name = item->except.items[i]->parts;
        size_t position;
        if (!names_the_table(self, (silt_names){name.items, name.count - 1}))
            return silt_fail(err, SILT_UNSUPPORTED,
                             "EXCEPT takes whole columns, not the field `%s`; rebuild its struct "
                             "with named_struct",
                             name.items[name.count - 1]);
        TRY(silt_type_resolve(type, name.items[name.count - 1], &position, err));
        if (!parent) TRY(check_unambiguous(self, position, err));
        is_left_out[position] = true;
    }
    for (size_t i = 0; i < type->field_count; i++) {
        const char *name = type->fields[i].name;
        if (is_left_out[i]) continue;
        TRY(add_column(
            self, parent ? field_of(self, parent, name) : silt_expr_column(self->arena, type, i),
            name, err));
    }
    return SILT_OK;
}

/* Spark's default names leave out the table: `max(t.a)` is called `max(a)`. */
static silt_status drop_qualifier(void *context, const silt_expr *node,
                                  const silt_expr **replacement, silt_error *err) {
    selection *self = context;
    const silt_expr *column;
    size_t length;
    if (node->kind != SILT_EXPR_NAME || node->parts.count == 1 ||
        find_column(self, node, &column, &length, NULL) != SILT_OK)
        return SILT_OK;
    silt_names rest = {node->parts.items + length - 1, node->parts.count - length + 1};
    TRY_ALLOC(*replacement = silt_expr_name(self->arena, rest));
    return SILT_OK;
}

static silt_status add_item(selection *self, const silt_select_item *item, silt_error *err) {
    const silt_expr *expr, *shown;
    TRY(resolve(self, item->expr, INPUT_FIRST, &expr, err));
    if (item->alias) return add_column(self, expr, item->alias, err);
    TRY(silt_expr_replace(item->expr, drop_qualifier, self, self->arena, &shown, err));
    return add_column(self, expr, silt_expr_output_name(shown, self->arena), err);
}

static silt_status resolve_items(selection *self, silt_error *err) {
    for (size_t i = 0; i < self->query->item_count; i++) {
        const silt_select_item *item = &self->query->items[i];
        TRY(item->expr ? add_item(self, item, err) : expand_star(self, item, err));
        self->result_count = self->columns.count;
    }
    return SILT_OK;
}

/* A key of GROUP BY or ORDER BY, where a whole number is a position in the select list. */
static silt_status resolve_key(selection *self, const silt_expr *key, bool is_grouping,
                               const silt_expr **out, silt_error *err) {
    if (key->kind == SILT_EXPR_LITERAL && key->type->id == SILT_TYPE_INTEGER &&
        !key->value.is_null) {
        int64_t position = key->value.integer;
        if (position < 1 || (size_t)position > self->result_count)
            return silt_fail_as(
                err, SILT_INVALID,
                is_grouping ? "GROUP_BY_POS_OUT_OF_RANGE" : "ORDER_BY_POS_OUT_OF_RANGE",
                "the select list has no position %" PRId64 "; use one from 1 to %zu", position,
                self->result_count);
        *out = self->columns.items[position - 1];
        return SILT_OK;
    }
    bool is_alias = is_grouping && key->kind == SILT_EXPR_NAME && key->parts.count == 1 &&
                    silt_type_find(self->scope.schema, key->parts.items[0], 0) < 0;
    return resolve(self, key, is_grouping && !is_alias ? INPUT_FIRST : RESULTS_FIRST, out, err);
}

static silt_status resolve_keys(selection *self, silt_expr_list keys, bool is_all, bool is_grouping,
                                silt_expr_list *out, silt_error *err) {
    silt_names results = {self->names, self->result_count};
    if (is_all && silt_type_find(self->scope.schema, "all", 0) < 0 &&
        silt_names_find(results, "all") < 0) {
        for (size_t i = 0; i < self->result_count; i++)
            if (!is_grouping || !has_aggregate(self->columns.items[i]))
                TRY_ALLOC(silt_expr_list_add(out, self->columns.items[i], self->arena));
        return SILT_OK;
    }
    for (size_t i = 0; i < keys.count; i++) {
        const silt_expr *key;
        TRY(resolve_key(self, keys.items[i], is_grouping, &key, err));
        if (is_grouping && has_aggregate(key))
            return silt_fail_as(
                err, SILT_INVALID, "GROUP_BY_AGGREGATE",
                "key %zu of GROUP BY is an aggregate; group by it in an outer query", i + 1);
        TRY_ALLOC(silt_expr_list_add(out, key, self->arena));
    }
    return SILT_OK;
}

/* Puts a sort key in terms of the columns, adding those that it needs and nobody selected. */
static silt_status refer_to_column(void *context, const silt_expr *node,
                                   const silt_expr **replacement, silt_error *err) {
    selection *self = context;
    ptrdiff_t position = find_expr(self->columns, node);
    if (position < 0) {
        if (node->kind != SILT_EXPR_COLUMN && !silt_expr_is_aggregate(node) &&
            find_expr(self->group_keys, node) < 0)
            return SILT_OK;
        position = (ptrdiff_t)self->columns.count;
        TRY(add_column(self, node, silt_expr_output_name(node, self->arena), err));
    }
    if (self->query->distinct && (size_t)position >= self->result_count)
        return silt_fail_as(err, SILT_INVALID, "UNRESOLVED_COLUMN.WITH_SUGGESTION",
                            "ORDER BY uses `%s`, which SELECT DISTINCT leaves out; select it too",
                            self->names[position]);
    silt_expr *column =
        silt_expr_node(self->arena, SILT_EXPR_COLUMN, self->names[position], NULL, 0);
    TRY_ALLOC(*replacement = column);
    column->position = column->only_column = position;
    return SILT_OK;
}

static silt_status replace_each(selection *self, silt_expr_list list, silt_expr_replacer replacer,
                                silt_error *err) {
    for (size_t i = 0; i < list.count; i++)
        TRY(silt_expr_replace(list.items[i], replacer, self, self->arena, &list.items[i], err));
    return SILT_OK;
}

static silt_status collect_aggregate(void *context, const silt_expr *node,
                                     const silt_expr **replacement, silt_error *err) {
    selection *self = context;
    if (!silt_expr_is_aggregate(node)) return SILT_OK;
    bool is_nested = node->filter && has_aggregate(node->filter);
    for (size_t i = 0; i < node->argument_count; i++)
        is_nested |= has_aggregate(node->arguments[i]);
    if (is_nested)
        return silt_fail_as(
            err, SILT_INVALID, "NESTED_AGGREGATE_FUNCTION",
            "%s holds another aggregate; compute the inner one in a subquery in FROM", node->name);
    if (find_expr(self->aggregates, node) < 0)
        TRY_ALLOC(silt_expr_list_add(&self->aggregates, node, self->arena));
    *replacement = node;
    return SILT_OK;
}

/* Puts an expression in terms of the aggregation's keys and results. */
static silt_status refer_to_group(void *context, const silt_expr *node,
                                  const silt_expr **replacement, silt_error *err) {
    selection *self = context;
    ptrdiff_t position = silt_expr_is_aggregate(node)
                             ? (ptrdiff_t)self->group_keys.count + find_expr(self->aggregates, node)
                             : find_expr(self->group_keys, node);
    if (position >= 0)
        TRY_ALLOC(*replacement = silt_expr_column(self->arena, self->plan->schema, position));
    if (position >= 0 || node->kind != SILT_EXPR_COLUMN) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID,
                        self->query->group_by.count ? "MISSING_AGGREGATION" : "MISSING_GROUP_BY",
                        "`%s` is neither grouped by nor inside an aggregate; add it to GROUP BY, "
                        "or use min or max of it",
                        self->scope.schema->fields[node->position].name);
}

static silt_status plan_groups(selection *self, silt_error *err) {
    silt_expr_list having = {&self->having, self->having ? 1 : 0};
    TRY(replace_each(self, self->columns, collect_aggregate, err));
    TRY(replace_each(self, having, collect_aggregate, err));
    if (!self->group_keys.count && !self->aggregates.count && !self->having) return SILT_OK;
    TRY(silt_planner_aggregate(self->planner, self->group_keys, self->aggregates, &self->plan,
                               err));
    TRY(replace_each(self, self->columns, refer_to_group, err));
    TRY(replace_each(self, having, refer_to_group, err));
    return self->having ? silt_planner_filter(self->planner, self->having, &self->plan, err)
                        : SILT_OK;
}

static silt_status plan_where(selection *self, silt_error *err) {
    const silt_expr *condition;
    if (has_aggregate(self->query->where))
        return silt_fail_as(err, SILT_INVALID, "INVALID_WHERE_CONDITION",
                            "WHERE holds an aggregate; move that condition to HAVING");
    TRY(resolve(self, self->query->where, INPUT_ONLY, &condition, err));
    return silt_planner_filter(self->planner, condition, &self->plan, err);
}

static silt_status plan_distinct(selection *self, silt_error *err) {
    for (size_t i = 0; i < self->result_count; i++)
        TRY(silt_planner_check_comparable(self->planner, self->plan, i, "DISTINCT", err));
    TRY_ALLOC(silt_planner_add(self->planner, SILT_PLAN_DISTINCT, &self->plan));
    return SILT_OK;
}

static silt_status plan_order(selection *self, silt_error *err) {
    size_t count = self->sort_keys.count;
    size_t *positions = ARENA_NEW(self->arena, size_t, count);
    silt_sort_order *orders = ARENA_NEW(self->arena, silt_sort_order, count);
    silt_expr_list columns;
    TRY_ALLOC(positions && orders);
    TRY(silt_planner_columns(self->planner, self->plan->schema, self->columns.count, &columns,
                             err));
    for (size_t i = 0; i < count; i++) {
        const silt_expr *key = self->sort_keys.items[i];
        positions[i] = key->kind == SILT_EXPR_COLUMN ? key->position : columns.count;
        orders[i] = self->query->orders[self->query->order_by_all ? 0 : i];
        if (key->kind != SILT_EXPR_COLUMN)
            TRY_ALLOC(silt_expr_list_add(&columns, key, self->arena));
    }
    if (columns.count > self->columns.count)
        TRY(silt_planner_project(self->planner, columns, NULL, &self->plan, err));
    for (size_t i = 0; i < count; i++)
        TRY(silt_planner_check_comparable(self->planner, self->plan, positions[i], "ORDER BY",
                                          err));
    TRY_ALLOC(silt_planner_add(self->planner, SILT_PLAN_ORDER, &self->plan));
    self->plan->key_columns = positions;
    self->plan->orders = orders;
    self->plan->key_count = count;
    if (columns.count == self->result_count) return SILT_OK;
    TRY(silt_planner_columns(self->planner, self->plan->schema, self->result_count, &columns, err));
    return silt_planner_project(self->planner, columns, self->names, &self->plan, err);
}

static silt_status row_count(silt_planner *planner, const silt_expr *expr, const char *clause,
                             uint64_t *out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *count = NULL;
    if (!expr) return SILT_OK;
    TRY(silt_sql_evaluate(planner->context, expr, planner->arena, &count, err));
    if (!silt_type_is_integer(count->type) || count->null_count ||
        silt_array_value(count, 0).integer < 0)
        return silt_fail_as(err, SILT_INVALID, "INVALID_LIMIT_LIKE_EXPRESSION",
                            "%s is not a number of rows; give it a whole number, 0 or more",
                            clause);
    *out = (uint64_t)silt_array_value(count, 0).integer;
    return SILT_OK;
}

static silt_status plan_limit(selection *self, silt_error *err) {
    uint64_t offset = 0, limit = SILT_ALL_ROWS;
    TRY(row_count(self->planner, self->query->limit, "LIMIT", &limit, err));
    TRY(row_count(self->planner, self->query->offset, "OFFSET", &offset, err));
    return silt_planner_limit(self->planner, offset, limit, &self->plan, err);
}

silt_status silt_planner_select(silt_planner *planner, const silt_query *query,
                                silt_query_plan **out, silt_error *err) {
    selection self = {planner, planner->arena, query};
    silt_names qualifiers = {0};
    TRY(silt_planner_from(planner, &query->from, &self.plan, &qualifiers, err));
    self.scope = silt_planner_scope(planner, self.plan->schema);
    self.scope.qualifiers = qualifiers;
    if (query->where) TRY(plan_where(&self, err));

    TRY(resolve_items(&self, err));
    TRY(resolve_keys(&self, query->group_by, query->group_by_all, true, &self.group_keys, err));
    if (query->having) TRY(resolve(&self, query->having, KEYS_FIRST, &self.having, err));
    TRY(resolve_keys(&self, query->order_by, query->order_by_all, false, &self.sort_keys, err));
    TRY(replace_each(&self, self.sort_keys, refer_to_column, err));

    TRY(plan_groups(&self, err));
    TRY(silt_planner_project(planner, self.columns, self.names, &self.plan, err));
    if (query->distinct) TRY(plan_distinct(&self, err));
    if (self.sort_keys.count) TRY(plan_order(&self, err));
    if (query->limit || query->offset) TRY(plan_limit(&self, err));
    *out = self.plan;
    return SILT_OK;
}
