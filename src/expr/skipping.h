/* Reasons from bounds about whether any row can satisfy a condition. It never says no wrongly. */
#pragma once

#include "expr/expr.h"

/* A column, or a field inside structs, whose bounds the reasoning can use. */
typedef struct silt_skip_column {
    silt_field_path path;
    const silt_type *type;
    /* If `value_count` is not 0, a row can match only by holding one of these values here. */
    const silt_value *values;
    size_t value_count;
} silt_skip_column;

typedef struct silt_skip_rule {
    const silt_skip_column
        *columns; /* Each at most once. None means that nothing can be skipped. */
    size_t column_count;
    const struct silt_skip_node *root;
} silt_skip_rule;

/* From a bound condition, which the rule borrows. */
silt_status silt_skip_rule_make(const silt_expr *condition, silt_arena *arena, silt_skip_rule *out,
                                silt_error *err);
/* `bounds` has an entry for each of the rule's columns. Allocates nothing. */
bool silt_skip_rule_may_match(const silt_skip_rule *rule, const silt_bounds *bounds);
