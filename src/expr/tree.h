/* The nodes of an expression, for code that takes trees apart or puts them together. Whatever gives
 * a node gives NULL when memory runs out or a part is NULL. */
#pragma once

#include "base/limits.h"
#include "expr/expr.h"

typedef enum silt_expr_kind {
    SILT_EXPR_LITERAL, /* `type` and `value`. Only a null is of a nested type. */
    SILT_EXPR_NAME,    /* Parsed only: `parts`, such as t.address.city. */
    SILT_EXPR_COLUMN,  /* `position` in the schema. A parsed tree may hold these too. */
    SILT_EXPR_FIELD,   /* Field `name` of the one argument; once bound, at `position`. */
    SILT_EXPR_CAST,    /* The one argument to `type`, by `cast_mode`. */
    SILT_EXPR_CALL /* Functions and operators alike, by `name` in lower case: "sum", "+", "and". */
} silt_expr_kind;

struct silt_expr {
    silt_expr_kind kind;
    const char *name;
    const silt_expr *const *arguments;
    size_t argument_count;
    const silt_type *type; /* Of every bound node. */
    silt_value value;
    silt_names parts;
    size_t position;
    silt_cast_mode cast_mode;
    int height; /* Of the tree from here down, which SILT_MAX_EXPRESSION_DEPTH bounds. */

    /* Of a parsed call. `count(*)` has `star` and no arguments. */
    bool distinct, star;
    const silt_expr *filter; /* FILTER (WHERE ...), or NULL. */
    bool is_operator;        /* Written in a syntax of its own, not as `name(...)`. */
    silt_dialect dialect;

    /* Of a bound node. */
    bool nullable, can_fail, is_random;
    bool is_collated;      /* It carries text from a column that has a collation. */
    bool is_written;       /* A literal as the user wrote it, not one that was computed. */
    ptrdiff_t only_column; /* The one column that it reads, or one of the two values below. */
    size_t weight;         /* How many nodes evaluation visits. */
    const struct silt_function *function;
    const void *prepared; /* What the function worked out when it was bound. */
    const silt_zone *zone;
};

enum { SILT_READS_NO_COLUMN = -1, SILT_READS_MANY_COLUMNS = -2 };

/* These two are parsed and bound at once. A literal's bytes are copied. */
const silt_expr *silt_expr_literal(silt_arena *arena, const silt_type *type, silt_value value);
const silt_expr *silt_expr_column(silt_arena *arena, const silt_type *schema, size_t position);

/* Parsed nodes, which copy the list that they are given but not its items. */
const silt_expr *silt_expr_name(silt_arena *arena, silt_names parts);
const silt_expr *silt_expr_call(silt_arena *arena, const char *name,
                                const silt_expr *const *arguments, size_t count);

/* `condition IS NOT TRUE`, parsed. */
const silt_expr *silt_expr_fails(silt_arena *arena, const silt_expr *condition);
/* `column <=> value`, parsed, for a top-level column of an atomic type. */
const silt_expr *silt_expr_column_is(silt_arena *arena, const silt_field *column, silt_value value);

/* `operand` cast to `type`, as the parser gives it. */
const silt_expr *silt_expr_cast_node(silt_arena *arena, const silt_expr *operand,
                                     const silt_type *type, silt_cast_mode mode);
/* A node for the caller to complete, with all that follows from its arguments filled in. */
silt_expr *silt_expr_node(silt_arena *arena, silt_expr_kind kind, const char *name,
                          const silt_expr *const *arguments, size_t count);

#define silt_expr_too_deep(err)                                                                    \
    silt_fail(err, SILT_UNSUPPORTED,                                                               \
              "an expression nests deeper than %d levels or has over %d parts; simplify it",       \
              SILT_MAX_EXPRESSION_DEPTH, SILT_MAX_EXPRESSION_NODES)

/* Bound nodes from bound parts. The AND of no conditions is true. */
const silt_expr *silt_expr_and(silt_arena *arena, const silt_expr *const *conditions, size_t count);
/* Gives `expr` itself if it has the type already, and fails if `mode` allows no such cast. */
silt_status silt_expr_cast(const silt_expr *expr, const silt_type *to, silt_cast_mode mode,
                           const silt_zone *zone, silt_arena *arena, const silt_expr **out,
                           silt_error *err);

/* Whether `test` holds for `expr` or any node below it, parents first. Filters are visited too. */
bool silt_expr_any(const silt_expr *expr, bool (*test)(void *context, const silt_expr *node),
                   void *context);

/* Sets `*replacement` to stand for `node` and all below it, or leaves it NULL to go on down. */
typedef silt_status (*silt_expr_replacer)(void *context, const silt_expr *node,
                                          const silt_expr **replacement, silt_error *err);
/* Copies a tree with some nodes replaced, parents first, sharing what does not change. In a bound
 * tree, a replacement must be bound and of the same type. */
silt_status silt_expr_replace(const silt_expr *expr, silt_expr_replacer replacer, void *context,
                              silt_arena *arena, const silt_expr **out, silt_error *err);

/* Whether two bound, or two parsed, expressions are the same, node for node. */
bool silt_expr_equal(const silt_expr *a, const silt_expr *b);
/* Whether a parsed node calls an aggregate function, be it one that silt lacks. */
bool silt_expr_is_aggregate(const silt_expr *expr);
/* The name that Spark gives a result column, from a parsed expression: `a`, `(a + 1)`, `count(1)`.
 */
const char *silt_expr_output_name(const silt_expr *parsed, silt_arena *arena);

/* The type that values of both types are cast to where they meet, as in CASE or VALUES. `*out` is
 * NULL if there is none. */
silt_status silt_common_type(const silt_type *a, const silt_type *b, silt_arena *arena,
                             const silt_type **out, silt_error *err);
/* Fails, naming `use` ("ORDER BY"), unless values of a bound expression can be compared: maps,
 * variants and collated text cannot. */
silt_status silt_expr_check_comparable(const silt_expr *expr, const char *use, silt_error *err);
