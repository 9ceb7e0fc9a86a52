#include "sql/select_plan.h"

#include "expr/literal.h"

/* A flag for each column of the plan, or NULL. */
static bool *new_flags(silt_planner *planner, const silt_query_plan *plan, bool value) {
    bool *flags = ARENA_NEW(planner->arena, bool, plan->schema->field_count);
    for (size_t i = 0; flags && i < plan->schema->field_count; i++) flags[i] = value;
    return flags;
}

/* The step's conditions as one; NULL when memory runs out. */
static const silt_expr *whole_condition(silt_planner *planner, const silt_query_plan *plan) {
    if (plan->exprs.count == 1) return plan->exprs.items[0];
    return silt_expr_call(planner->arena, "and", plan->exprs.items, plan->exprs.count);
}

silt_status silt_planner_scan(silt_planner *planner, silt_query_plan *plan, silt_error *err) {
    silt_names columns = {0};
    silt_scan_request request = {.zone = plan->zone,
                                 .now_micros = planner->context->now_micros,
                                 .has_limit = plan->limit != SILT_ALL_ROWS,
                                 .limit = plan->limit,
                                 .will_count = plan->only_counted,
                                 .progress = planner->context->progress};
    if (plan->kept) {
        const char **names = ARENA_NEW(planner->arena, const char *, plan->schema->field_count);
        TRY_ALLOC(columns.items = names);
        for (size_t i = 0; i < plan->schema->field_count; i++)
            if (plan->kept[i]) names[columns.count++] = plan->schema->fields[i].name;
        request.columns = &columns;
    }
    if (plan->exprs.count) TRY_ALLOC(request.where = whole_condition(planner, plan));

    silt_query_source *source = plan->source;
    silt_scan_drop(&source->scan);
    if (!source->store)
        return silt_scan_plan(source->relation.snapshot, &request, &source->scan, err);
    return silt_changes_plan(source->store, source->root, &source->changes, &request, &source->scan,
                             err);
}

static bool only_counts_rows(const silt_query_plan *aggregation) {
    return aggregation->input->schema->field_count == 0;
}

/* `needed` is this call's to change and keep. */
static silt_status prune(silt_planner *planner, silt_query_plan *plan, bool *needed,
                         bool only_counted, silt_error *err) {
    TRY_ALLOC(plan->kept = needed);
    switch (plan->kind) {
    case SILT_PLAN_SCAN:
        plan->only_counted = only_counted;
        return silt_planner_scan(planner, plan, err);
    case SILT_PLAN_ROWS: TRY_ALLOC(plan->kept = new_flags(planner, plan, true)); return SILT_OK;
    case SILT_PLAN_UNION:
        for (size_t i = 0; i < plan->part_count; i++)
            TRY(prune(planner, plan->parts[i], needed, only_counted, err));
        return SILT_OK;
    case SILT_PLAN_PROJECT:
        TRY_ALLOC(needed = new_flags(planner, plan->input, false));
        for (size_t i = 0; i < plan->exprs.count; i++)
            if (plan->kept[i]) silt_expr_mark_columns(plan->exprs.items[i], needed);
        return prune(planner, plan->input, needed, only_counted, err);
    case SILT_PLAN_AGGREGATE:
        TRY_ALLOC(plan->kept = new_flags(planner, plan, true));
        return prune(planner, plan->input, new_flags(planner, plan->input, true),
                     only_counts_rows(plan), err);
    case SILT_PLAN_DISTINCT: needed = new_flags(planner, plan, true); break;
    case SILT_PLAN_FILTER:
        for (size_t i = 0; i < plan->exprs.count; i++)
            silt_expr_mark_columns(plan->exprs.items[i], needed);
        break;
    case SILT_PLAN_ORDER:
        for (size_t i = 0; i < plan->key_count; i++) needed[plan->key_columns[i]] = true;
        break;
    case SILT_PLAN_LIMIT: break;
    }
    TRY(prune(planner, plan->input, needed, false, err));
    plan->kept = plan->input->kept;
    return SILT_OK;
}

silt_status silt_planner_prune(silt_planner *planner, silt_query_plan *plan, silt_error *err) {
    return prune(planner, plan, new_flags(planner, plan, true), false, err);
}

/* Sets up one step over the open stream of its input. */
typedef struct opener {
    silt_planner *planner;
    const silt_query_plan *plan;
    silt_stream *stream;
    /* The stream's, as they were planned, so that expressions get their planned types again. */
    const silt_type *columns;
    size_t *positions; /* Where each column of the input's schema is in the stream. */
    silt_arena arena;  /* For the operator to take over. */
} opener;

static void release_opener(opener *self) {
    silt_stream_drop(&self->stream);
    silt_arena_release(&self->arena);
}

/* A copy, for the operator, of the fields that a step keeps; NULL when memory runs out. */
static const silt_type *kept_schema(opener *self, const silt_query_plan *step) {
    const silt_type *schema = step->schema;
    silt_field *fields = ARENA_NEW(self->planner->arena, silt_field, schema->field_count);
    silt_type kept = {.id = SILT_TYPE_STRUCT, .fields = fields};
    if (!fields) return NULL;
    for (size_t i = 0; i < schema->field_count; i++)
        if (step->kept[i]) fields[kept.field_count++] = schema->fields[i];
    const silt_type *copy = silt_type_copy(&self->arena, &kept);
    /* Copying forgets that an interval holds whole days, which decides the type of a sum. */
    for (size_t i = 0; copy && i < kept.field_count; i++)
        if (fields[i].type == &silt_whole_days_type)
            ((silt_field *)copy->fields)[i].type = fields[i].type;
    return copy;
}

static silt_status renumber_column(void *context, const silt_expr *node,
                                   const silt_expr **replacement, silt_error *err) {
    opener *self = context;
    if (node->kind == SILT_EXPR_COLUMN)
        TRY_ALLOC(*replacement = silt_expr_column(self->planner->arena, self->columns,
                                                  self->positions[node->position]));
    return SILT_OK;
}

static silt_status bind_to_stream(opener *self, const silt_expr *expr, const silt_expr **out,
                                  silt_error *err) {
    if (!self->columns) TRY_ALLOC(self->columns = kept_schema(self, self->plan->input));
    silt_scope scope = silt_planner_scope(self->planner, self->columns);
    scope.zone = self->plan->zone;
    TRY_ALLOC(expr);
    TRY(silt_expr_replace(expr, renumber_column, self, self->planner->arena, &expr, err));
    if (self->plan->kind == SILT_PLAN_FILTER)
        return silt_expr_bind_condition(expr, &scope, &self->arena, out, err);
    return silt_expr_bind(expr, &scope, &self->arena, out, err);
}

static silt_status open_filter(opener *self, silt_error *err) {
    const silt_expr *condition;
    TRY(bind_to_stream(self, whole_condition(self->planner, self->plan), &condition, err));
    return silt_stream_filter(&self->stream, condition, &self->arena, err);
}

static silt_status open_projection(opener *self, silt_error *err) {
    const silt_query_plan *plan = self->plan;
    const silt_type *schema = kept_schema(self, plan);
    const silt_expr **columns = ARENA_NEW(&self->arena, const silt_expr *, plan->exprs.count);
    TRY_ALLOC(schema && columns);
    for (size_t i = 0, count = 0; i < plan->exprs.count; i++)
        if (plan->kept[i]) TRY(bind_to_stream(self, plan->exprs.items[i], &columns[count++], err));
    return silt_stream_project(&self->stream, schema, columns, &self->arena, err);
}

static silt_status open_aggregation(opener *self, silt_error *err) {
    const silt_query_plan *plan = self->plan;
    size_t count = plan->schema->field_count - plan->key_count;
    const silt_type *schema = kept_schema(self, plan);
    silt_aggregate *aggregates = ARENA_NEW(&self->arena, silt_aggregate, count);
    TRY_ALLOC(schema && aggregates);
    for (size_t i = 0; i < count; i++) {
        aggregates[i] = plan->aggregates[i];
        silt_accumulator *accumulator = &aggregates[i].accumulator;
        accumulator->result = schema->fields[plan->key_count + i].type;
        if (accumulator->argument)
            TRY_ALLOC(accumulator->argument = silt_type_copy(&self->arena, accumulator->argument));
    }
    return silt_stream_aggregate(&self->stream, schema, plan->key_count, aggregates, &self->arena,
                                 err);
}

static silt_status open_order(opener *self, silt_error *err) {
    const silt_query_plan *plan = self->plan;
    size_t *columns = ARENA_NEW(&self->arena, size_t, plan->key_count);
    silt_sort_order *orders = ARENA_NEW(&self->arena, silt_sort_order, plan->key_count);
    TRY_ALLOC(columns && orders);
    for (size_t i = 0; i < plan->key_count; i++) {
        columns[i] = self->positions[plan->key_columns[i]];
        orders[i] = plan->orders[i];
    }
    silt_ordering ordering = {columns, orders, plan->key_count, plan->limit,
                              self->planner->context->progress};
    return silt_stream_order(&self->stream, &ordering, &self->arena, err);
}

static silt_status open_input(opener *self, silt_error *err) {
    silt_query_plan *input = self->plan->input;
    TRY_ALLOC(self->positions =
                  ARENA_NEW(self->planner->arena, size_t, input->schema->field_count));
    for (size_t i = 1; i < input->schema->field_count; i++)
        self->positions[i] = self->positions[i - 1] + input->kept[i - 1];
    return silt_planner_open(self->planner, input, &self->stream, err);
}

static silt_status open_operator(opener *self, silt_error *err) {
    const silt_query_plan *plan = self->plan;
    TRY(open_input(self, err));
    switch (plan->kind) {
    case SILT_PLAN_FILTER: return open_filter(self, err);
    case SILT_PLAN_PROJECT: return open_projection(self, err);
    case SILT_PLAN_AGGREGATE: return open_aggregation(self, err);
    case SILT_PLAN_DISTINCT: return silt_stream_distinct(&self->stream, err);
    case SILT_PLAN_ORDER: return open_order(self, err);
    default: return silt_stream_limit(&self->stream, plan->offset, plan->limit, err);
    }
}

static silt_status open_scan(opener *self, silt_error *err) {
    silt_query_source *source = self->plan->source;
    silt_scan_summary summary = {.exact_rows = -1};
    if (self->plan->only_counted) TRY(silt_scan_summarize(source->scan, &summary, err));
    if (summary.exact_rows < 0) return silt_scan_run(MOVE(source->scan), &self->stream, err);
    return silt_stream_of_bare_rows(summary.exact_rows, &self->stream, err);
}

static silt_status open_union(opener *self, silt_error *err) {
    TRY(silt_planner_open(self->planner, self->plan->parts[0], &self->stream, err));
    for (size_t i = 1; i < self->plan->part_count; i++) {
        SCOPED(silt_stream_drop) silt_stream *part = NULL;
        TRY(silt_planner_open(self->planner, self->plan->parts[i], &part, err));
        TRY(silt_stream_append(&self->stream, &part, err));
    }
    return SILT_OK;
}

silt_status silt_planner_open(silt_planner *planner, silt_query_plan *plan, silt_stream **out,
                              silt_error *err) {
    SCOPED(release_opener) opener self = {planner, plan};
    switch (plan->kind) {
    case SILT_PLAN_SCAN: TRY(open_scan(&self, err)); break;
    case SILT_PLAN_ROWS: self.stream = MOVE(plan->source->relation.rows); break;
    case SILT_PLAN_UNION: TRY(open_union(&self, err)); break;
    default: TRY(open_operator(&self, err));
    }
    *out = MOVE(self.stream);
    return SILT_OK;
}
