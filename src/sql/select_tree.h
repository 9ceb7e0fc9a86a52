/* A parsed query. A WITH name has been replaced by the query that it stands for. */
#pragma once

#include "column/sort_key.h"
#include "expr/list.h"
#include "expr/tree.h"
#include "sql/context.h"
#include "sql/select.h"

typedef struct silt_select_item {
    const silt_expr *expr; /* NULL for a star. */
    const char *alias;
    silt_names star_prefix; /* The `t` of `t.*`. */
    silt_expr_list except;  /* Names. */
} silt_select_item;

typedef enum silt_from_kind {
    SILT_FROM_NOTHING,
    SILT_FROM_TABLE,
    SILT_FROM_FUNCTION,
    SILT_FROM_QUERY
} silt_from_kind;

typedef struct silt_from {
    silt_from_kind kind;
    silt_table_name name; /* Of a table or function. */
    silt_time_travel travel;
    silt_expr_list arguments;
    const silt_query *query;
    const char *alias;
    silt_names column_aliases;
} silt_from;

typedef enum silt_query_kind {
    SILT_QUERY_SELECT,
    SILT_QUERY_VALUES,
    SILT_QUERY_UNION
} silt_query_kind;

struct silt_query {
    silt_query_kind kind;

    bool distinct;
    const silt_select_item *items;
    size_t item_count;
    silt_from from;
    const silt_expr *where, *having, *limit, *offset;
    silt_expr_list group_by, order_by;
    const silt_sort_order *orders;
    bool group_by_all, order_by_all; /* The list then holds the name `all`, for such a column. */

    silt_expr_list cells; /* Of VALUES, row after row. */
    size_t width;

    const silt_query *const *parts; /* Of UNION ALL. */
    size_t part_count;
};

/* The failure of a query that is nested more than SILT_MAX_QUERY_DEPTH deep. */
silt_status silt_query_too_deep(silt_error *err);
