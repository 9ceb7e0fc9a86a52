#include "sql/select_plan.h"

#include "log/schema_json.h"

void silt_planner_release(silt_planner *planner) {
    for (silt_query_source *source = MOVE(planner->sources); source; source = source->previous) {
        silt_scan_drop(&source->scan);
        silt_relation_release(&source->relation);
        silt_store_drop(&source->store);
    }
}

silt_scope silt_planner_scope(const silt_planner *planner, const silt_type *schema) {
    return (silt_scope){.schema = schema,
                        .zone = planner->context->zone,
                        .now_micros = planner->context->now_micros};
}

silt_status silt_planner_bind(silt_planner *planner, const silt_expr *expr, const silt_type *schema,
                              const silt_expr **out, silt_error *err) {
    silt_scope scope = silt_planner_scope(planner, schema);
    return silt_expr_bind(expr, &scope, planner->arena, out, err);
}

silt_status silt_planner_constant(silt_planner *planner, const silt_expr *expr, silt_type_id type,
                                  const char *use, silt_value *out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *row = NULL;
    TRY_ALLOC(expr = silt_planner_cast(planner, expr, silt_type_of(type)));
    silt_status status = silt_sql_evaluate(planner->context, expr, planner->arena, &row, err);
    if (status != SILT_OK) {
        silt_error_prefix(err, "in %s: ", use);
        return status;
    }
    *out = silt_array_value(row, 0);
    if (out->is_null) return silt_fail(err, SILT_INVALID, "%s is null; give it a value", use);
    TRY_ALLOC(silt_value_keep(row->type, out, planner->arena));
    return SILT_OK;
}

const silt_expr *silt_planner_cast(silt_planner *planner, const silt_expr *expr,
                                   const silt_type *to) {
    return silt_expr_cast_node(planner->arena, expr, to, SILT_CAST_ANSI);
}

bool silt_planner_add(silt_planner *planner, silt_query_plan_kind kind, silt_query_plan **plan) {
    silt_query_plan *step = ARENA_NEW(planner->arena, silt_query_plan, 1);
    if (!step) return false;
    *step = (silt_query_plan){kind, *plan ? (*plan)->schema : NULL, *plan, planner->context->zone,
                              .limit = SILT_ALL_ROWS};
    *plan = step;
    return true;
}

silt_query_plan *silt_planner_add_source(silt_planner *planner, silt_query_plan_kind kind,
                                         const char *label) {
    silt_query_plan *plan = NULL;
    silt_query_source *source = ARENA_NEW(planner->arena, silt_query_source, 1);
    if (!label || !source || !silt_planner_add(planner, kind, &plan)) return NULL;
    source->label = label;
    source->previous = planner->sources;
    plan->source = planner->sources = source;
    return plan;
}

silt_status silt_planner_columns(silt_planner *planner, const silt_type *schema, size_t count,
                                 silt_expr_list *out, silt_error *err) {
    *out = (silt_expr_list){0};
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(
            silt_expr_list_add(out, silt_expr_column(planner->arena, schema, i), planner->arena));
    return SILT_OK;
}

/* Puts a copy of the member `key` of `from`, if it has one, in the field's metadata. */
static bool inherit(silt_arena *arena, const silt_field *from, const char *key, silt_field *field) {
    const silt_json *member = silt_json_get(from->metadata, key);
    return !member || silt_field_annotate_json(arena, field, key, member);
}

typedef struct collation_search {
    const silt_type *schema;
    const silt_field *found;
} collation_search;

static bool find_collated(void *context, const silt_expr *node) {
    collation_search *search = context;
    if (node->kind != SILT_EXPR_COLUMN || !node->is_collated) return false;
    search->found = &search->schema->fields[node->position];
    return true;
}

/* A result keeps a column's comment and collation. The rest of its metadata, such as how it is
 * generated or mapped, is about the table that it came from. */
static bool describe(silt_arena *arena, const silt_expr *bound, const silt_type *input,
                     silt_field *field) {
    field->type = bound->type;
    /* Only a whole column stays known to hold whole days from step to step; a copy forgets it. */
    if (silt_type_is_nested(field->type) && silt_type_contains(field->type, SILT_TYPE_DAY_TIME) &&
        !(field->type = silt_type_copy(arena, field->type)))
        return false;
    field->nullable = bound->nullable;
    collation_search search = {input, NULL};
    if (bound->is_collated && silt_expr_any(bound, find_collated, &search) &&
        !inherit(arena, search.found, "__COLLATIONS", field))
        return false;
    return bound->kind != SILT_EXPR_COLUMN ||
           inherit(arena, &input->fields[bound->position], "comment", field);
}

silt_status silt_planner_project(silt_planner *planner, silt_expr_list columns,
                                 const char *const *names, silt_query_plan **plan,
                                 silt_error *err) {
    const silt_type *input = (*plan)->schema;
    silt_field *fields = ARENA_NEW(planner->arena, silt_field, columns.count);
    TRY_ALLOC(fields && silt_planner_add(planner, SILT_PLAN_PROJECT, plan));
    for (size_t i = 0; i < columns.count; i++) {
        const silt_expr *bound;
        TRY(silt_planner_bind(planner, columns.items[i], input, &bound, err));
        fields[i].name = names ? names[i] : silt_expr_output_name(columns.items[i], planner->arena);
        TRY_ALLOC(fields[i].name && describe(planner->arena, bound, input, &fields[i]));
        (*plan)->is_random |= !silt_expr_is_deterministic(bound);
    }
    (*plan)->exprs = columns;
    TRY_ALLOC((*plan)->schema = silt_struct_type(planner->arena, fields, columns.count));
    return SILT_OK;
}

typedef struct substitution {
    const silt_query_plan *projection;
    bool is_safe;
} substitution;

static silt_status substitute_column(void *context, const silt_expr *node,
                                     const silt_expr **replacement, silt_error *err) {
    (void)err;
    substitution *self = context;
    if (node->kind != SILT_EXPR_COLUMN) return SILT_OK;
    const silt_expr *source = self->projection->exprs.items[node->position];
    /* A constant would meet other types by other rules than the column that holds it does. */
    self->is_safe &= silt_expr_reads_column(source) && !silt_expr_is_too_large_to_copy(source);
    *replacement = self->is_safe ? source : node;
    return SILT_OK;
}

static silt_status push_condition(silt_planner *planner, const silt_expr *condition,
                                  const silt_expr *bound, silt_query_plan **plan, silt_error *err);

/* Hands the condition to the projection's input, if it can be put in terms of that. */
static silt_status push_through(silt_planner *planner, const silt_expr *condition,
                                silt_query_plan *projection, bool *pushed, silt_error *err) {
    substitution self = {projection, true};
    *pushed = false;
    if (projection->is_random || condition->height >= SILT_MAX_EXPRESSION_DEPTH / 2) return SILT_OK;
    const silt_expr *moved, *bound;
    TRY(silt_expr_replace(condition, substitute_column, &self, planner->arena, &moved, err));
    if (!self.is_safe) return SILT_OK;
    if (moved->weight > condition->weight && silt_expr_is_too_large_to_copy(moved)) return SILT_OK;
    TRY(silt_planner_bind(planner, moved, projection->input->schema, &bound, err));
    *pushed = true;
    return push_condition(planner, moved, bound, &projection->input, err);
}

/* Moves a condition as near to the scan as it can go without changing the result. */
static silt_status push_condition(silt_planner *planner, const silt_expr *condition,
                                  const silt_expr *bound, silt_query_plan **plan, silt_error *err) {
    silt_query_plan *step = *plan;
    bool is_random = !silt_expr_is_deterministic(bound), pushed = false;
    bool is_same_zone = step->zone == planner->context->zone, may_move = is_same_zone && !is_random;
    if (may_move && step->kind == SILT_PLAN_PROJECT) {
        TRY(push_through(planner, condition, step, &pushed, err));
    } else if (may_move && step->kind == SILT_PLAN_UNION) {
        pushed = true;
        for (size_t i = 0; i < step->part_count; i++) {
            bool part_took_it;
            TRY(push_through(planner, condition, step->parts[i], &part_took_it, err));
            pushed &= part_took_it;
        }
    } else if (may_move &&
               (step->kind == SILT_PLAN_ORDER ||
                (step->kind == SILT_PLAN_FILTER && !step->is_random && !bound->can_fail))) {
        /* A condition that can fail stays behind the filters that may be there to guard it. */
        return push_condition(planner, condition, bound, &step->input, err);
    }
    if (pushed) return SILT_OK;
    bool takes_it =
        step->kind == SILT_PLAN_SCAN ? may_move : step->kind == SILT_PLAN_FILTER && is_same_zone;
    TRY_ALLOC(takes_it || silt_planner_add(planner, SILT_PLAN_FILTER, plan));
    (*plan)->is_random |= is_random;
    TRY_ALLOC(silt_expr_list_add(&(*plan)->exprs, condition, planner->arena));
    return SILT_OK;
}

static silt_status push_conjuncts(silt_planner *planner, const silt_expr *condition,
                                  silt_query_plan **plan, silt_error *err) {
    if (condition->kind == SILT_EXPR_CALL && strcmp(condition->name, "and") == 0) {
        for (size_t i = 0; i < condition->argument_count; i++)
            TRY(push_conjuncts(planner, condition->arguments[i], plan, err));
        return SILT_OK;
    }
    const silt_expr *bound;
    TRY(silt_planner_bind(planner, condition, (*plan)->schema, &bound, err));
    if (bound->type->id == SILT_TYPE_BOOLEAN)
        return push_condition(planner, condition, bound, plan, err);
    /* The cast that AND would have added. */
    TRY_ALLOC(condition = silt_planner_cast(planner, condition, silt_type_of(SILT_TYPE_BOOLEAN)));
    return push_conjuncts(planner, condition, plan, err);
}

static silt_status check_condition(silt_planner *planner, const silt_expr *condition,
                                   const silt_type *schema, silt_error *err) {
    silt_scope scope = silt_planner_scope(planner, schema);
    return silt_expr_bind_condition(condition, &scope, planner->arena, &condition, err);
}

silt_status silt_planner_filter(silt_planner *planner, const silt_expr *condition,
                                silt_query_plan **plan, silt_error *err) {
    TRY(check_condition(planner, condition, (*plan)->schema, err));
    return push_conjuncts(planner, condition, plan, err);
}

silt_status silt_planner_limit(silt_planner *planner, uint64_t offset, uint64_t limit,
                               silt_query_plan **plan, silt_error *err) {
    silt_query_plan *below = *plan;
    while (below->kind == SILT_PLAN_PROJECT) below = below->input;
    if (limit != SILT_ALL_ROWS && (below->kind == SILT_PLAN_SCAN || below->kind == SILT_PLAN_ORDER))
        below->limit = MAX(offset + limit, 1U);
    TRY_ALLOC(silt_planner_add(planner, SILT_PLAN_LIMIT, plan));
    (*plan)->offset = offset;
    (*plan)->limit = limit;
    return SILT_OK;
}

silt_status silt_planner_check_comparable(silt_planner *planner, const silt_query_plan *plan,
                                          size_t column, const char *use, silt_error *err) {
    const silt_expr *expr = silt_expr_column(planner->arena, plan->schema, column);
    TRY_ALLOC(expr);
    return silt_expr_check_comparable(expr, use, err);
}

/* Adds what an aggregate call reads to the columns that are computed for it. */
static silt_status add_operands(silt_planner *planner, const silt_expr *call,
                                const silt_type *input, silt_expr_list *columns,
                                silt_aggregate *out, silt_error *err) {
    bool is_count = strcmp(call->name, "count") == 0;
    if (call->star ? !is_count || call->distinct : call->argument_count == 0)
        return silt_fail_as(err, SILT_INVALID, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                            "%s needs an argument here; name a column or an expression",
                            call->name);
    *out = (silt_aggregate){.first_argument = columns->count, .distinct = call->distinct};
    for (size_t i = 0; i < call->argument_count; i++) {
        const silt_expr *argument = call->arguments[i];
        if (is_count && !call->distinct && argument->kind == SILT_EXPR_LITERAL &&
            !argument->value.is_null)
            continue;
        TRY_ALLOC(silt_expr_list_add(columns, argument, planner->arena));
        out->argument_count++;
    }
    if (!call->filter) return SILT_OK;
    TRY(check_condition(planner, call->filter, input, err));
    const silt_expr *filter =
        silt_planner_cast(planner, call->filter, silt_type_of(SILT_TYPE_BOOLEAN));
    TRY_ALLOC(silt_expr_list_add(columns, filter, planner->arena));
    out->has_filter = true;
    return SILT_OK;
}

static silt_status choose_accumulator(silt_planner *planner, const silt_expr *call,
                                      const silt_query_plan *operands, silt_aggregate *aggregate,
                                      silt_field *result, silt_error *err) {
    size_t first = aggregate->first_argument, count = aggregate->argument_count;
    silt_accumulator *accumulator = &aggregate->accumulator;
    TRY(silt_accumulator_find(call->name, count ? operands->schema->fields[first].type : NULL,
                              count, accumulator, err));
    for (size_t i = 0; i < count && (call->distinct || accumulator->compares); i++)
        TRY(silt_planner_check_comparable(planner, operands, first + i,
                                          call->distinct ? "DISTINCT" : call->name, err));
    *result = (silt_field){silt_expr_output_name(call, planner->arena), accumulator->result,
                           accumulator->nullable};
    TRY_ALLOC(result->name);
    return SILT_OK;
}

silt_status silt_planner_aggregate(silt_planner *planner, silt_expr_list keys, silt_expr_list calls,
                                   silt_query_plan **plan, silt_error *err) {
    silt_aggregate *aggregates = ARENA_NEW(planner->arena, silt_aggregate, calls.count);
    silt_field *fields = ARENA_NEW(planner->arena, silt_field, keys.count + calls.count);
    TRY_ALLOC(aggregates && fields);
    silt_expr_list columns = keys;
    for (size_t i = 0; i < calls.count; i++)
        TRY(add_operands(planner, calls.items[i], (*plan)->schema, &columns, &aggregates[i], err));
    TRY(silt_planner_project(planner, columns, NULL, plan, err));

    for (size_t i = 0; i < keys.count; i++) {
        TRY(silt_planner_check_comparable(planner, *plan, i, "GROUP BY", err));
        fields[i] = (*plan)->schema->fields[i];
    }
    for (size_t i = 0; i < calls.count; i++)
        TRY(choose_accumulator(planner, calls.items[i], *plan, &aggregates[i],
                               &fields[keys.count + i], err));
    TRY_ALLOC(silt_planner_add(planner, SILT_PLAN_AGGREGATE, plan));
    (*plan)->key_count = keys.count;
    (*plan)->aggregates = aggregates;
    TRY_ALLOC((*plan)->schema = silt_struct_type(planner->arena, fields, keys.count + calls.count));
    return SILT_OK;
}
