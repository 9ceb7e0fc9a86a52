/* A query as a tree of steps. Its expressions are parsed ones in which every name has become a
 * column of the step's input, so they can be moved to other steps, and are bound only when the plan
 * is opened. All of it lives in the planner's arena. */
#pragma once

#include "base/limits.h"
#include "query/aggregate.h"
#include "query/operators.h"
#include "sql/select_tree.h"
#include "table/scan/changes.h"

typedef enum silt_query_plan_kind {
    SILT_PLAN_SCAN,
    SILT_PLAN_ROWS,
    SILT_PLAN_FILTER,
    SILT_PLAN_PROJECT,
    SILT_PLAN_AGGREGATE,
    SILT_PLAN_DISTINCT,
    SILT_PLAN_ORDER,
    SILT_PLAN_LIMIT,
    SILT_PLAN_UNION
} silt_query_plan_kind;

/* What a scan or a step of ready rows holds until the planner is released. */
typedef struct silt_query_source {
    const char *label;
    silt_relation relation;
    silt_store *store; /* With `root` and `changes`, set for a change feed. */
    const char *root;
    silt_changes_request changes;
    silt_scan *scan;
    struct silt_query_source *previous;
} silt_query_source;

typedef struct silt_query_plan {
    silt_query_plan_kind kind;
    const silt_type *schema;
    struct silt_query_plan *input;
    const silt_zone *zone; /* The steps of a view have the view's. */
    /* The columns of a projection, or the conditions of a filter or scan. */
    silt_expr_list exprs;
    bool is_random;         /* One of them is not deterministic. */
    uint64_t offset, limit; /* A scan or a sort has the `limit` of a LIMIT step above it. */

    silt_query_source *source;
    size_t key_count; /* An aggregation groups by its input's first columns. */
    const silt_aggregate *aggregates;
    const size_t *key_columns; /* A sort has `key_count` of these and of `orders`. */
    const silt_sort_order *orders;
    struct silt_query_plan **parts; /* Of a union; each is a projection. */
    size_t part_count;

    /* Set by silt_planner_prune. */
    const bool *kept;  /* Which columns of `schema` the step's stream has. */
    bool only_counted; /* Of a scan: nothing is wanted but the number of its rows. */
} silt_query_plan;

typedef struct silt_planner {
    silt_sql_context *context;
    silt_arena *arena;
    silt_query_source *sources;
    int depth;
    size_t part_count;
} silt_planner;

void silt_planner_release(silt_planner *planner);

/* select.c and select_from.c: from a query to its plan. */

silt_status silt_planner_query(silt_planner *planner, const silt_query *query,
                               silt_query_plan **out, silt_error *err);
/* `*qualifiers` are the names that may stand before the result's columns. */
silt_status silt_planner_from(silt_planner *planner, const silt_from *from, silt_query_plan **out,
                              silt_names *qualifiers, silt_error *err);
/* `target` is as for silt_query_run. */
silt_status silt_planner_values(silt_planner *planner, const silt_query *query,
                                const silt_type *target, silt_query_plan **out, silt_error *err);
silt_status silt_planner_select(silt_planner *planner, const silt_query *query,
                                silt_query_plan **out, silt_error *err);

/* select_plan.c: expressions. Those that give a node give NULL when memory runs out. */

silt_scope silt_planner_scope(const silt_planner *planner, const silt_type *schema);
silt_status silt_planner_bind(silt_planner *planner, const silt_expr *expr, const silt_type *schema,
                              const silt_expr **out, silt_error *err);
/* silt_sql_evaluate, cast to an atomic type and never null. `use` names the value in errors. */
silt_status silt_planner_constant(silt_planner *planner, const silt_expr *expr, silt_type_id type,
                                  const char *use, silt_value *out, silt_error *err);
const silt_expr *silt_planner_cast(silt_planner *planner, const silt_expr *expr,
                                   const silt_type *to);

static inline bool silt_expr_reads_column(const silt_expr *expr) {
    return expr->only_column != SILT_READS_NO_COLUMN;
}
/* Putting expressions in the place of their names could otherwise double a tree at each step. */
static inline bool silt_expr_is_too_large_to_copy(const silt_expr *expr) {
    return expr->weight > SILT_MAX_ALIAS_SIZE || expr->height >= SILT_MAX_EXPRESSION_DEPTH / 2;
}

/* select_plan.c: steps. Each puts a step on top of `*plan`, or has a step below do its work. */

/* A step with the schema of `*plan`, if that is not NULL; false when memory runs out. */
bool silt_planner_add(silt_planner *planner, silt_query_plan_kind kind, silt_query_plan **plan);
/* A first step, whose schema and source the caller fills in; NULL when memory runs out. */
silt_query_plan *silt_planner_add_source(silt_planner *planner, silt_query_plan_kind kind,
                                         const char *label);
/* Where `names` is NULL, columns get Spark's default names. */
silt_status silt_planner_project(silt_planner *planner, silt_expr_list columns,
                                 const char *const *names, silt_query_plan **plan, silt_error *err);
/* The first `count` columns of `schema`, as expressions. */
silt_status silt_planner_columns(silt_planner *planner, const silt_type *schema, size_t count,
                                 silt_expr_list *out, silt_error *err);
silt_status silt_planner_filter(silt_planner *planner, const silt_expr *condition,
                                silt_query_plan **plan, silt_error *err);
silt_status silt_planner_limit(silt_planner *planner, uint64_t offset, uint64_t limit,
                               silt_query_plan **plan, silt_error *err);
/* Gives the keys, then the result of each aggregate call. */
silt_status silt_planner_aggregate(silt_planner *planner, silt_expr_list keys, silt_expr_list calls,
                                   silt_query_plan **plan, silt_error *err);
/* Fails unless a column of the plan can be compared for `use`, such as "ORDER BY". */
silt_status silt_planner_check_comparable(silt_planner *planner, const silt_query_plan *plan,
                                          size_t column, const char *use, silt_error *err);

/* select_open.c and select_explain.c: from a plan to its rows. */

/* Plans the scan of a step's kept columns into `source->scan`; before pruning, of all columns. */
silt_status silt_planner_scan(silt_planner *planner, silt_query_plan *plan, silt_error *err);
/* Works out which columns each step must give, and plans the scans. */
silt_status silt_planner_prune(silt_planner *planner, silt_query_plan *plan, silt_error *err);
/* These take a pruned plan, and their streams borrow nothing from it. */
silt_status silt_planner_open(silt_planner *planner, silt_query_plan *plan, silt_stream **out,
                              silt_error *err);
silt_status silt_query_plan_explain(const silt_query_plan *plan, silt_stream **out,
                                    silt_error *err);
