#include "table/change/merge_plan.h"

#include "base/settings.h"
#include "expr/function.h"
#include "table/define/identity.h"
#include "table/define/stored.h"
#include "table/scan/spec.h"

enum {
    /* A block is held twice while it is put together, and its keys again in the hash table; the
     * scan and the waiting updates have shares of their own. */
    JOIN_SHARE_OF_MEMORY = 8,
    MAX_BLOCK_SIZE = 1 << 30 /* Keeps a block within 32-bit offsets. */
};

static const struct {
    const char *words, *misplaced_class;
    unsigned visible;
} GROUPS[] = {
    {"WHEN MATCHED", "DELTA_NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION", SILT_SIDE_BOTH},
    {"WHEN NOT MATCHED", "DELTA_NON_LAST_NOT_MATCHED_CLAUSE_OMIT_CONDITION", SILT_SIDE_SOURCE},
    {"WHEN NOT MATCHED BY SOURCE", "DELTA_NON_LAST_NOT_MATCHED_BY_SOURCE_CLAUSE_OMIT_CONDITION",
     SILT_SIDE_TARGET},
};

static silt_status check_clauses(const silt_merge_request *request, silt_error *err) {
    if (request->clause_count == 0)
        return silt_fail_as(err, SILT_INVALID, "DELTA_MERGE_MISSING_WHEN",
                            "the MERGE has no WHEN clause; add one that says what to do");
    bool takes_all[SILT_GROUP_COUNT] = {0};
    for (size_t i = 0; i < request->clause_count; i++) {
        silt_clause_group group = request->clauses[i].group;
        if (takes_all[group])
            return silt_fail_as(err, SILT_INVALID, GROUPS[group].misplaced_class,
                                "a %s clause without a condition leaves no rows for the next; give "
                                "it a condition, or put it last",
                                GROUPS[group].words);
        takes_all[group] = !request->clauses[i].condition;
    }
    return SILT_OK;
}

static bool *new_flags(const silt_merge_plan *plan) {
    return ARENA_NEW(plan->names.arena, bool, plan->names.joined.schema->field_count);
}

static bool is_aggregate(void *unused, const silt_expr *node) {
    (void)unused;
    return silt_expr_is_aggregate(node);
}

static silt_status bind_condition(const silt_merge_names *names, const silt_expr *resolved,
                                  const char *place, const silt_expr **out, silt_error *err) {
    if (silt_expr_any(resolved, is_aggregate, NULL))
        return silt_fail_as(err, SILT_INVALID, "DELTA_AGGREGATION_NOT_SUPPORTED",
                            "the condition of %s holds an aggregate; compute it in the source",
                            place);
    TRY(silt_expr_bind_condition(resolved, &names->joined, names->arena, out, err));
    if (silt_expr_is_deterministic(*out)) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED",
                        "the condition of %s is not deterministic; compute its random part in the "
                        "source",
                        place);
}

/* ON */

static bool is_pair(const silt_expr *expr, const char *name) {
    return silt_expr_calls(expr, name) && expr->argument_count == 2;
}

/* Which operand reads the table alone, if the other reads the source alone; else -1. */
static int find_target_operand(const silt_merge_names *names, const silt_expr *condition) {
    if (!is_pair(condition, "=") && !is_pair(condition, "<=>")) return -1;
    unsigned left = silt_merge_sides(names, condition->arguments[0]);
    unsigned right = silt_merge_sides(names, condition->arguments[1]);
    if (left == SILT_SIDE_TARGET && right == SILT_SIDE_SOURCE) return 0;
    return left == SILT_SIDE_SOURCE && right == SILT_SIDE_TARGET ? 1 : -1;
}

static bool find_key(const silt_merge_names *names, const silt_expr *bound, silt_join_key *out) {
    int target = find_target_operand(names, bound);
    if (target < 0) return false;
    *out = (silt_join_key){bound->arguments[target], bound->arguments[!target],
                           silt_expr_calls(bound, "<=>")};
    return silt_type_equal(out->probe->type, out->build->type) &&
           out->probe->type->id != SILT_TYPE_VOID;
}

static bool tests_for_null(const silt_expr *both, const silt_expr *operand) {
    for (size_t i = 0; i < both->argument_count; i++)
        if (silt_expr_calls(both->arguments[i], "isnull") &&
            both->arguments[i]->argument_count == 1 &&
            silt_expr_equal(both->arguments[i]->arguments[0], operand))
            return true;
    return false;
}

/* `a = b OR (a IS NULL AND b IS NULL)` is true just when `a <=> b` is, which can be a key. Gives
 * any other condition as it is, and NULL when memory runs out. */
static const silt_expr *as_null_safe(const silt_expr *condition, silt_arena *arena) {
    for (size_t i = 0; i < 2 && is_pair(condition, "or"); i++) {
        const silt_expr *equal = condition->arguments[i], *both = condition->arguments[!i];
        if (is_pair(equal, "=") && is_pair(both, "and") &&
            !silt_expr_equal(equal->arguments[0], equal->arguments[1]) &&
            tests_for_null(both, equal->arguments[0]) && tests_for_null(both, equal->arguments[1]))
            return silt_expr_call(arena, "<=>", equal->arguments, 2);
    }
    return condition;
}

static silt_status split_on(silt_merge_plan *plan, const silt_expr *on, silt_error *err) {
    const silt_merge_names *names = &plan->names;
    silt_arena *arena = names->arena;
    size_t count, residual_count = 0;
    TRY(silt_merge_resolve(names, on, SILT_SIDE_BOTH, "ON", &on, err));
    const silt_expr *const *parts = silt_expr_conjuncts(on, arena, &count);
    const silt_expr **residuals = ARENA_NEW(arena, const silt_expr *, count);
    silt_join_key *keys = ARENA_NEW(arena, silt_join_key, count);
    silt_field *key_fields = ARENA_NEW(arena, silt_field, count);
    plan->target_keys = ARENA_NEW(arena, const silt_expr *, count);
    plan->target_conditions = ARENA_NEW(arena, const silt_expr *, count);
    TRY_ALLOC(parts && residuals && keys && key_fields && plan->target_keys &&
              plan->target_conditions);

    silt_join *join = &plan->join;
    for (size_t i = 0; i < count; i++) {
        const silt_expr *part = as_null_safe(parts[i], arena), *bound;
        TRY_ALLOC(part);
        TRY(bind_condition(names, part, "ON", &bound, err));
        if (find_key(names, bound, &keys[join->key_count])) {
            int target = find_target_operand(names, part);
            plan->target_keys[join->key_count] = target < 0 ? NULL : part->arguments[target];
            key_fields[join->key_count] = (silt_field){"key", bound->arguments[0]->type, true};
            join->key_count++;
            continue;
        }
        bool is_for_scan = !(silt_merge_sides(names, part) & SILT_SIDE_SOURCE);
        if (is_for_scan) plan->target_conditions[plan->target_condition_count++] = part;
        /* NOT MATCHED BY SOURCE makes the scan let through rows that fail these. */
        if (!is_for_scan || plan->group_sizes[SILT_GROUP_NOT_MATCHED_BY_SOURCE])
            residuals[residual_count++] = bound;
    }
    join->keys = keys;
    TRY_ALLOC(join->key_schema = silt_struct_type(arena, key_fields, join->key_count));
    if (residual_count) TRY_ALLOC(join->residual = silt_expr_and(arena, residuals, residual_count));
    return SILT_OK;
}

/* Clauses */

static silt_status expand_star(const silt_merge_plan *plan, const silt_merge_request *request,
                               const silt_when_clause *clause, silt_assignment *items,
                               size_t *count, silt_error *err) {
    const silt_merge_names *names = &plan->names;
    const silt_type *table = plan->metadata.schema;
    ptrdiff_t found = -1;
    for (size_t i = 0; i < table->field_count; i++) {
        const silt_field *field = &table->fields[i];
        if (silt_names_find(clause->except, field->name) >= 0) continue;
        found = silt_type_find(names->source.schema, field->name, (size_t)(found + 1));
        if (found >= 0) {
            items[*count] = (silt_assignment){
                {&field->name, 1},
                silt_expr_column(names->arena, names->joined.schema, names->source_start + found)};
            TRY_ALLOC(items[(*count)++].value);
        } else if (!request->evolves_schema && !request->star_skips_missing &&
                   !silt_field_is_generated(field) && !silt_field_is_identity(field)) {
            return silt_fail_as(err, SILT_INVALID, "DELTA_MERGE_UNRESOLVED_EXPRESSION",
                                "the * of %s needs the column `%s`, which the source lacks; add it "
                                "there, or list the columns",
                                GROUPS[clause->group].words, field->name);
        }
    }
    return SILT_OK;
}

static silt_status bind_assignments(const silt_merge_plan *plan, const silt_merge_request *request,
                                    const silt_when_clause *clause, silt_assignments *out,
                                    silt_error *err) {
    const silt_merge_names *names = &plan->names;
    size_t count = clause->assignments.count;
    silt_assignment *items =
        ARENA_NEW(names->arena, silt_assignment, count + plan->metadata.schema->field_count);
    TRY_ALLOC(items);
    for (size_t i = 0; i < count; i++) {
        silt_assignment given = clause->assignments.items[i];
        items[i].target = silt_merge_assigned_path(names, given.target);
        if (!given.value) continue;
        TRY(silt_merge_resolve(names, given.value, GROUPS[clause->group].visible,
                               GROUPS[clause->group].words, &given.value, err));
        TRY(silt_expr_bind(given.value, &names->joined, names->arena, &items[i].value, err));
    }
    if (clause->is_star) TRY(expand_star(plan, request, clause, items, &count, err));
    for (size_t i = 0; i < count; i++) {
        items[i].is_lenient = request->casts_leniently;
        silt_error unknown;
        size_t column;
        if (silt_type_find(plan->metadata.schema, items[i].target.items[0], i) < 0 &&
            silt_type_resolve(plan->metadata.schema, items[i].target.items[0], &column, &unknown))
            return silt_fail_as(err, SILT_INVALID, "DELTA_MERGE_UNRESOLVED_EXPRESSION", "in %s: %s",
                                GROUPS[clause->group].words, unknown.message);
    }
    *out = (silt_assignments){items, count};
    return SILT_OK;
}

/* The write path casts the values, and fills in the columns that are left out or DEFAULT. */
static silt_status plan_insert(const silt_merge_plan *plan, silt_assignments given,
                               silt_merge_step *step, silt_error *err) {
    silt_arena *arena = plan->names.arena;
    const silt_type *table = plan->metadata.schema;
    silt_field *fields = ARENA_NEW(arena, silt_field, given.count);
    bool *is_given = new_flags(plan);
    TRY_ALLOC(fields && is_given &&
              (step->values = ARENA_NEW(arena, const silt_expr *, given.count)));
    size_t count = 0;
    for (size_t i = 0; i < given.count; i++) {
        silt_assignment item = given.items[i];
        const silt_field *field = &table->fields[silt_type_find(table, item.target.items[0], i)];
        if (item.target.count > 1)
            return silt_fail_as(err, SILT_INVALID, "DELTA_UNSUPPORTED_NESTED_FIELD_IN_OPERATION",
                                "INSERT cannot give one field of `%s`; give the whole column, with "
                                "named_struct",
                                field->name);
        if (is_given[field - table->fields])
            return silt_fail_as(err, SILT_INVALID, "DELTA_DUPLICATE_COLUMNS_ON_INSERT",
                                "INSERT names the column `%s` twice; name it once", field->name);
        is_given[field - table->fields] = true;
        if (!item.value) continue;
        if (item.is_lenient && !silt_type_is_nested(field->type))
            TRY(silt_expr_cast(item.value, field->type, SILT_CAST_TRY, plan->names.joined.zone,
                               arena, &item.value, err));
        silt_expr_mark_columns(item.value, step->action_inputs);
        step->values[count] = item.value;
        fields[count++] = (silt_field){field->name, item.value->type, true};
    }
    TRY_ALLOC(step->inserted = silt_struct_type(arena, fields, count));
    return SILT_OK;
}

static silt_status plan_step(silt_merge_plan *plan, const silt_merge_request *request,
                             const silt_when_clause *clause, silt_merge_step *step,
                             silt_error *err) {
    const silt_merge_names *names = &plan->names;
    const char *place = GROUPS[clause->group].words;
    *step = (silt_merge_step){clause->group, clause->deletes, .condition_inputs = new_flags(plan),
                              .action_inputs = new_flags(plan)};
    TRY_ALLOC(step->condition_inputs && step->action_inputs);
    plan->group_sizes[clause->group]++;
    if (clause->condition) {
        const silt_expr *resolved;
        TRY(silt_merge_resolve(names, clause->condition, GROUPS[clause->group].visible, place,
                               &resolved, err));
        TRY(bind_condition(names, resolved, place, &step->condition, err));
        silt_expr_mark_columns(step->condition, step->condition_inputs);
        /* The scan would also try it on rows that have a match, so it must not fail. */
        if (clause->group == SILT_GROUP_NOT_MATCHED_BY_SOURCE && !step->condition->can_fail)
            plan->unmatched_conditions[plan->unmatched_condition_count++] = resolved;
    }
    if (clause->deletes) return SILT_OK;
    silt_assignments assignments;
    TRY(bind_assignments(plan, request, clause, &assignments, err));
    if (clause->group == SILT_GROUP_NOT_MATCHED) return plan_insert(plan, assignments, step, err);

    silt_scope table = names->joined;
    table.schema = plan->metadata.schema;
    TRY(silt_assigner_new(&plan->metadata, &table, assignments, request->evolves_schema,
                          names->arena, &step->assigner, err));
    if (!plan->changed) TRY_ALLOC(plan->changed = new_flags(plan));
    silt_assigner_mark_changed(step->assigner, plan->changed);
    silt_assigner_mark_inputs(step->assigner, step->action_inputs);
    return SILT_OK;
}

/* Equal floats may differ in the sign of zero, also inside nested values. */
static bool keeps_key(const silt_merge_plan *plan, silt_join_key key) {
    const silt_type *type = key.probe->type;
    if (silt_type_is_floating(type) || silt_type_is_nested(type)) return false;
    for (const silt_merge_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->assigner && silt_assigner_changes(step->assigner, key.probe->position) &&
            !silt_assigner_sets(step->assigner, key.probe->position, key.build))
            return false;
    return true;
}

silt_status silt_merge_plan_make(silt_transaction *transaction, const silt_type *source,
                                 const silt_merge_request *request, silt_arena *arena,
                                 silt_merge_plan *plan, silt_error *err) {
    TRY(check_clauses(request, err));
    size_t count = request->clause_count;
    *plan = (silt_merge_plan){
        .steps = ARENA_NEW(arena, silt_merge_step, count),
        .step_count = count,
        .unmatched_conditions = ARENA_NEW(arena, const silt_expr *, count),
        .join = {.probe = &plan->target,
                 .build = &plan->source,
                 .budget = MIN(silt_memory_limit() / JOIN_SHARE_OF_MEMORY, (size_t)MAX_BLOCK_SIZE),
                 .progress = request->files.progress}};
    TRY_ALLOC(plan->steps && plan->unmatched_conditions);
    TRY(silt_merge_names_make(transaction, source, request, arena, &plan->names, err));
    plan->metadata = *silt_transaction_metadata(transaction);
    for (size_t i = 0; i < count; i++)
        TRY(plan_step(plan, request, &request->clauses[i], &plan->steps[i], err));
    TRY(split_on(plan, request->on, err));
    TRY_ALLOC(plan->same = new_flags(plan));
    for (size_t i = 0; i < plan->join.key_count; i++) {
        silt_join_key key = plan->join.keys[i];
        if (key.probe->kind == SILT_EXPR_COLUMN && keeps_key(plan, key))
            plan->same[key.probe->position] = true;
    }
    return SILT_OK;
}

/* Columns */

/* An update hands on every column that any update changes: its own values, and else the old. */
static silt_status mark_carried(const silt_merge_plan *plan, const bool *updated,
                                const silt_merge_step *step, silt_error *err) {
    bool *own = new_flags(plan);
    TRY_ALLOC(own);
    silt_assigner_mark_changed(step->assigner, own);
    for (size_t i = 0; i < plan->names.joined.schema->field_count; i++)
        step->action_inputs[i] |= updated[i] && !own[i];
    return SILT_OK;
}

silt_status silt_merge_plan_choose_columns(silt_merge_plan *plan, const silt_modify *modify,
                                           silt_error *err) {
    const silt_merge_names *names = &plan->names;
    const silt_type *joined = names->joined.schema;
    bool *updated = new_flags(plan), *used = new_flags(plan), *of_source = new_flags(plan);
    TRY_ALLOC(updated && used && of_source);
    if (plan->changed) {
        memcpy(updated, plan->changed, names->source_start);
        silt_modify_mark_inputs(modify, updated);
    }
    for (size_t i = names->positions_start; i < joined->field_count; i++)
        updated[i] = used[i] = true;

    for (const silt_merge_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->assigner) TRY(mark_carried(plan, updated, step, err));
        for (size_t i = 0; i < joined->field_count; i++)
            used[i] |= step->condition_inputs[i] || step->action_inputs[i];
    }
    for (size_t i = 0; i < plan->join.key_count; i++) {
        silt_expr_mark_columns(plan->join.keys[i].probe, used);
        silt_expr_mark_columns(plan->join.keys[i].build, used);
    }
    if (plan->join.residual) silt_expr_mark_columns(plan->join.residual, used);
    for (size_t i = names->source_start; i < names->positions_start; i++) {
        of_source[i] = used[i];
        used[i] = false;
    }
    TRY(silt_subset_make(joined, updated, names->arena, &plan->updated, err));
    TRY(silt_subset_make(joined, of_source, names->arena, &plan->source, err));
    return silt_subset_make(joined, used, names->arena, &plan->target, err);
}
