/* A list of expressions that grows in an arena. */
#pragma once

#include "expr/expr.h"

/* Zero is empty. */
typedef struct silt_expr_list {
    const silt_expr **items;
    size_t count;
} silt_expr_list;

/* False if memory runs out or `expr` is NULL. */
static inline bool silt_expr_list_add(silt_expr_list *list, const silt_expr *expr,
                                      silt_arena *arena) {
    const silt_expr **items = silt_arena_grow(arena, list->items, list->count, sizeof *items);
    if (!items || !expr) return false;
    items[list->count++] = expr;
    list->items = items;
    return true;
}
