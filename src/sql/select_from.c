/* What FROM names: tables, their earlier versions and changes, views, subqueries and `range`. */
#include "sql/select_plan.h"

static silt_status plan_nothing(silt_planner *planner, silt_query_plan **out, silt_error *err) {
    silt_query_plan *plan = *out = silt_planner_add_source(planner, SILT_PLAN_ROWS, "One row");
    TRY_ALLOC(plan);
    TRY(silt_stream_of_bare_rows(1, &plan->source->relation.rows, err));
    plan->schema = plan->source->relation.rows->schema;
    return SILT_OK;
}

static silt_status evaluate_as_of(silt_planner *planner, silt_as_of_kind kind,
                                  const silt_expr *expr, silt_as_of *out, silt_error *err) {
    bool is_version = kind == SILT_AT_VERSION;
    SCOPED(silt_array_drop) silt_array *given = NULL;
    TRY(silt_sql_evaluate(planner->context, expr, planner->arena, &given, err));
    /* A cast would read 1.5 as version 1, and 3 as a time in 1970. */
    if (silt_type_is_numeric(given->type) && !(is_version && silt_type_is_integer(given->type)))
        return silt_fail_as(err, SILT_INVALID, "INVALID_TIME_TRAVEL_SPEC",
                            "a value of type %s is no %s", silt_type_name(given->type).text,
                            is_version ? "version; give a whole number"
                                       : "time; give one such as '2024-03-01 10:00:00'");
    silt_value value;
    TRY(silt_planner_constant(planner, expr, is_version ? SILT_TYPE_LONG : SILT_TYPE_TIMESTAMP,
                              is_version ? "the version" : "the timestamp", &value, err));
    *out = (silt_as_of){kind, value.integer};
    return SILT_OK;
}

silt_status silt_time_travel_evaluate(silt_sql_context *context, silt_time_travel travel,
                                      silt_as_of *out, silt_error *err) {
    SCOPED(silt_planner_release) silt_planner planner = {context, context->arena};
    *out = (silt_as_of){SILT_LATEST};
    return travel.value ? evaluate_as_of(&planner, travel.kind, travel.value, out, err) : SILT_OK;
}

/* Takes `@v12` or `@yyyyMMddHHmmssSSS` off a name. `*as_of` stays as it is if there is neither. */
static silt_status split_suffix(silt_planner *planner, silt_table_name *name, silt_as_of *as_of,
                                silt_error *err) {
    enum { TIME_DIGITS = 17 };
    const char *at = strrchr(name->name, '@');
    if (!at) return SILT_OK;
    bool is_version = at[1] == 'v' || at[1] == 'V';
    const char *digits = at + 1 + is_version;
    size_t count = strspn(digits, "0123456789");
    if (digits[count] || (is_version ? count == 0 : count != TIME_DIGITS)) return SILT_OK;

    const char *text = is_version
                           ? digits
                           : silt_arena_format(planner->arena, "%.4s-%.2s-%.2s %.2s:%.2s:%.2s.%s",
                                               digits, digits + 4, digits + 6, digits + 8,
                                               digits + 10, digits + 12, digits + 14);
    TRY_ALLOC(text && (name->name = silt_arena_copy(planner->arena, name->name, at - name->name)));
    const silt_expr *literal = silt_expr_literal(planner->arena, silt_type_of(SILT_TYPE_STRING),
                                                 (silt_value){.bytes = silt_bytes_of(text)});
    TRY_ALLOC(literal);
    return evaluate_as_of(planner, is_version ? SILT_AT_VERSION : SILT_AT_TIME, literal, as_of,
                          err);
}

/* A table whose own name looks like a suffix wins over the suffix. */
static silt_status resolve_table(silt_planner *planner, const silt_from *from, silt_relation *out,
                                 silt_error *err) {
    silt_as_of as_of = {SILT_LATEST}, suffix = {SILT_LATEST};
    silt_table_name name = from->name;
    if (from->travel.value)
        TRY(evaluate_as_of(planner, from->travel.kind, from->travel.value, &as_of, err));
    silt_error missing;
    if (silt_sql_resolve(planner->context, name, as_of, out, &missing) == SILT_OK) return SILT_OK;
    if (missing.status == SILT_NOT_FOUND) TRY(split_suffix(planner, &name, &suffix, err));
    if (suffix.kind == SILT_LATEST) return silt_error_forward(&missing, err);
    if (from->travel.value)
        return silt_fail_as(err, SILT_INVALID, "DELTA_UNSUPPORTED_TIME_TRAVEL_MULTIPLE_FORMATS",
                            "`%s` has both an @ suffix and AS OF; keep one", from->name.name);
    return silt_sql_resolve(planner->context, name, suffix, out, err);
}

static const char *label_of(silt_arena *arena, const char *opening, silt_table_name name) {
    return silt_arena_format(arena, "%s%s%s`%s`", opening, name.qualifier ? name.qualifier : "",
                             name.qualifier ? "." : "", name.name);
}

static silt_status plan_table(silt_planner *planner, const silt_from *from, silt_query_plan **out,
                              silt_names *qualifiers, silt_error *err) {
    const silt_query *view = NULL;
    silt_sql_context *outer = planner->context, *inner;
    if (!from->travel.value) TRY(silt_sql_view_query(outer, from->name, &view, &inner, err));
    if (view) {
        *qualifiers = (silt_names){&from->name.name, 1};
        planner->context = inner;
        silt_status status = silt_planner_query(planner, view, out, err);
        planner->context = outer;
        return status;
    }
    silt_query_plan *plan = *out =
        silt_planner_add_source(planner, SILT_PLAN_SCAN, label_of(planner->arena, "", from->name));
    TRY_ALLOC(plan);
    silt_relation *relation = &plan->source->relation;
    TRY(resolve_table(planner, from, relation, err));
    if (relation->rows) plan->kind = SILT_PLAN_ROWS;
    plan->schema = silt_relation_schema(relation);
    *qualifiers = relation->qualifiers;
    return SILT_OK;
}

static silt_status plan_range(silt_planner *planner, silt_expr_list arguments,
                              silt_query_plan **out, silt_error *err) {
    /* A fourth argument is Spark's number of partitions, which changes no row. */
    int64_t numbers[] = {0, 0, 1, 1};
    for (size_t i = 0; i < arguments.count; i++) {
        silt_value value;
        TRY(silt_planner_constant(planner, arguments.items[i], SILT_TYPE_LONG,
                                  "an argument of range", &value, err));
        numbers[arguments.count == 1 ? 1 : i] = value.integer;
    }
    silt_sequence range = {numbers[0], numbers[1], numbers[2]};
    if (range.step == 0)
        return silt_fail(err, SILT_INVALID, "the step of range is 0; give another");
    silt_query_plan *plan = *out = silt_planner_add_source(planner, SILT_PLAN_ROWS, "Range");
    TRY_ALLOC(plan);
    TRY(silt_stream_of_range(range, planner->context->progress, &plan->source->relation.rows, err));
    plan->schema = plan->source->relation.rows->schema;
    return SILT_OK;
}

/* An integer is a version, and anything else a time. */
static silt_status evaluate_end(silt_planner *planner, const silt_expr *expr, silt_as_of *out,
                                silt_error *err) {
    SCOPED(silt_array_drop) silt_array *given = NULL;
    TRY(silt_sql_evaluate(planner->context, expr, planner->arena, &given, err));
    return evaluate_as_of(planner,
                          silt_type_is_integer(given->type) ? SILT_AT_VERSION : SILT_AT_TIME, expr,
                          out, err);
}

static silt_status plan_changes(silt_planner *planner, silt_expr_list arguments, bool is_path,
                                silt_query_plan **out, silt_error *err) {
    silt_value text;
    TRY(silt_planner_constant(planner, arguments.items[0], SILT_TYPE_STRING, "the table", &text,
                              err));
    silt_table_name name = {"delta",
                            silt_arena_copy(planner->arena, text.bytes.data, text.bytes.size)};
    TRY_ALLOC(name.name);
    if (strlen(name.name) != text.bytes.size)
        return silt_fail(err, SILT_INVALID, "the table's name holds a NUL character; remove it");
    if (!is_path) TRY(silt_table_name_from_text(name.name, planner->arena, &name, err));

    silt_query_plan *plan = *out = silt_planner_add_source(
        planner, SILT_PLAN_SCAN, label_of(planner->arena, "changes of ", name));
    TRY_ALLOC(plan);
    silt_query_source *source = plan->source;
    TRY(evaluate_end(planner, arguments.items[1], &source->changes.start, err));
    if (arguments.count > 2)
        TRY(evaluate_end(planner, arguments.items[2], &source->changes.end, err));
    TRY(silt_sql_locate(planner->context, name, &source->store, &source->root, err));
    TRY(silt_planner_scan(planner, plan, err));
    TRY_ALLOC(plan->schema = silt_type_copy(planner->arena, silt_scan_schema(source->scan)));
    return SILT_OK;
}

static silt_status plan_table_changes(silt_planner *planner, silt_expr_list arguments,
                                      silt_query_plan **out, silt_error *err) {
    return plan_changes(planner, arguments, false, out, err);
}

static silt_status plan_path_changes(silt_planner *planner, silt_expr_list arguments,
                                     silt_query_plan **out, silt_error *err) {
    return plan_changes(planner, arguments, true, out, err);
}

static const struct {
    const char *name, *arguments;
    size_t least, most;
    silt_status (*plan)(silt_planner *, silt_expr_list arguments, silt_query_plan **out,
                        silt_error *);
} table_functions[] = {
    {"range", "[start,] end [, step]", 1, 4, plan_range},
    {"table_changes", "'table', start [, end]", 2, 3, plan_table_changes},
    {"table_changes_by_path", "'path', start [, end]", 2, 3, plan_path_changes},
};

static silt_status plan_function(silt_planner *planner, const silt_from *from,
                                 silt_query_plan **out, silt_error *err) {
    size_t count = from->arguments.count;
    for (size_t i = 0; i < COUNT_OF(table_functions); i++) {
        const char *name = table_functions[i].name;
        if (!silt_name_equal(name, from->name.name)) continue;
        if (count >= table_functions[i].least && count <= table_functions[i].most)
            return table_functions[i].plan(planner, from->arguments, out, err);
        return silt_fail_as(err, SILT_INVALID, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                            "%s has the wrong number of arguments; call it as %s(%s)", name, name,
                            table_functions[i].arguments);
    }
    return silt_fail_as(
        err, SILT_INVALID, "UNRESOLVABLE_TABLE_VALUED_FUNCTION",
        "there is no table function `%s`; use range, table_changes or table_changes_by_path",
        from->name.name);
}

static silt_status rename_columns(silt_planner *planner, silt_names names, silt_query_plan **plan,
                                  silt_error *err) {
    silt_expr_list columns;
    if (names.count != (*plan)->schema->field_count)
        return silt_fail_as(err, SILT_INVALID, "ASSIGNMENT_ARITY_MISMATCH",
                            "the alias names %zu columns, but there are %zu; name each once",
                            names.count, (*plan)->schema->field_count);
    TRY(silt_planner_columns(planner, (*plan)->schema, names.count, &columns, err));
    return silt_planner_project(planner, columns, names.items, plan, err);
}

silt_status silt_planner_from(silt_planner *planner, const silt_from *from, silt_query_plan **out,
                              silt_names *qualifiers, silt_error *err) {
    switch (from->kind) {
    case SILT_FROM_NOTHING: TRY(plan_nothing(planner, out, err)); break;
    case SILT_FROM_TABLE: TRY(plan_table(planner, from, out, qualifiers, err)); break;
    case SILT_FROM_FUNCTION: TRY(plan_function(planner, from, out, err)); break;
    case SILT_FROM_QUERY: TRY(silt_planner_query(planner, from->query, out, err)); break;
    }
    if (from->alias) *qualifiers = (silt_names){&from->alias, 1};
    return from->column_aliases.count ? rename_columns(planner, from->column_aliases, out, err)
                                      : SILT_OK;
}
