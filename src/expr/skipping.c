/* A rule is built for "the condition may be true" or for "it may be false", so that NOT only
 * chooses between the two and never negates a rule. A NULL rule may always match. */
#include "expr/skipping.h"

#include "base/datetime.h"
#include "base/decimal.h"
#include "base/interner.h"
#include "expr/function.h"

#include <math.h>

typedef enum rule_kind {
    ALL_OF,
    ANY_OF, /* Of no children, it never matches. */
    HAS_NULL,
    HAS_VALUE,
    COMPARES,
    IN_SET,
    OUTSIDE_SET,
    STARTS_WITH
} rule_kind;

typedef struct silt_skip_node {
    rule_kind kind;
    const struct silt_skip_node **children;
    size_t child_count;
    size_t column;
    const silt_expr *operand; /* The column, perhaps under nodes that keep its order. */
    int orders;
    silt_value value;
    const silt_value_set *set;
} rule;

static const rule never = {ANY_OF};

typedef struct maker {
    silt_arena *arena;
    silt_interner paths; /* Numbers the columns. */
    silt_skip_column *columns;
    bool failed;
} maker;

/* Making rules */

/* Whether a node never makes a greater argument into a lesser value. */
static bool keeps_order(const silt_expr *expr) {
    if (expr->kind != SILT_EXPR_CAST) return silt_expr_calls(expr, "year");
    const silt_type *from = expr->arguments[0]->type, *to = expr->type;
    if (silt_type_is_datetime(from)) return silt_type_is_datetime(to);
    if (to->id == SILT_TYPE_DOUBLE) return silt_type_is_numeric(from);
    if (silt_type_is_integer(to)) return silt_type_is_integer(from);
    return to->id == SILT_TYPE_DECIMAL && silt_decimal_for(from)->id == SILT_TYPE_DECIMAL;
}

static bool is_column(const silt_expr *expr) {
    while (expr->kind == SILT_EXPR_FIELD) expr = expr->arguments[0];
    return expr->kind == SILT_EXPR_COLUMN;
}

static void *allocate(maker *m, size_t count, size_t size) {
    void *memory = silt_arena_zeroed(m->arena, count, size);
    m->failed |= !memory;
    return memory;
}

static bool number_column(maker *m, const silt_expr *column, size_t *out) {
    size_t depth = (size_t)column->height, known = m->paths.count;
    size_t *steps = allocate(m, depth, sizeof *steps);
    if (!steps) return false;
    const silt_expr *step = column;
    for (size_t i = depth; i-- > 0; step = i ? step->arguments[0] : step) steps[i] = step->position;
    int64_t number =
        silt_interner_add(&m->paths, (silt_bytes){(char *)steps, depth * sizeof *steps});
    if (number == (int64_t)known &&
        (m->columns = silt_arena_grow(m->arena, m->columns, known, sizeof *m->columns)))
        m->columns[known] = (silt_skip_column){{steps, depth}, column->type};
    m->failed |= number < 0 || !m->columns;
    *out = (size_t)number;
    return !m->failed;
}

/* Completes `model` as a rule about `operand`, if that is a column whose bounds can speak for it.
 */
static const rule *about(maker *m, const silt_expr *operand, rule model) {
    const silt_expr *column = operand;
    /* A cast that fails can give null, so nulls are known only of the column itself. */
    while (model.kind >= COMPARES && keeps_order(column)) column = column->arguments[0];
    if (m->failed || !is_column(column) || silt_type_is_nested(column->type) ||
        column->type->id == SILT_TYPE_VOID)
        return NULL;
    rule *made = allocate(m, 1, sizeof *made);
    if (!made || !number_column(m, column, &model.column)) return NULL;
    model.operand = operand;
    *made = model;
    return made;
}

static const rule *combine(maker *m, rule_kind kind, const rule **children, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (children[i]) children[kept++] = children[i];
    if (kind == ANY_OF ? kept < count : kept == 0) return NULL;
    rule *made = allocate(m, 1, sizeof *made);
    if (made) *made = (rule){kind, children, kept};
    return made;
}

static const rule *comparison_rule(maker *m, const silt_expr *call, int orders) {
    const silt_expr *other = call->arguments[1];
    if (other->kind != SILT_EXPR_LITERAL) return NULL;
    if (other->value.is_null) return &never;
    return about(m, call->arguments[0], (rule){COMPARES, .orders = orders, .value = other->value});
}

static const rule *null_safe_rule(maker *m, const silt_expr *call, bool wanted) {
    const silt_expr *operand = call->arguments[0], *other = call->arguments[1];
    if (other->kind == SILT_EXPR_LITERAL && other->value.is_null)
        return about(m, operand, (rule){wanted ? HAS_NULL : HAS_VALUE});
    if (wanted) return comparison_rule(m, call, SILT_EQUAL);
    const rule **either = allocate(m, 2, sizeof *either);
    if (!either || !(either[0] = comparison_rule(m, call, SILT_LESS | SILT_GREATER))) return NULL;
    either[1] = about(m, operand, (rule){HAS_NULL});
    return combine(m, ANY_OF, either, 2);
}

static const rule *rule_for(maker *m, const silt_expr *expr, bool wanted);

static const rule *junction_rule(maker *m, const silt_expr *call, rule_kind kind, bool wanted) {
    const rule **children = allocate(m, call->argument_count, sizeof *children);
    if (!children) return NULL;
    for (size_t i = 0; i < call->argument_count; i++)
        children[i] = rule_for(m, call->arguments[i], wanted);
    return combine(m, kind, children, call->argument_count);
}

/* The rule for whether `expr` may have the value `wanted`. */
static const rule *rule_for(maker *m, const silt_expr *expr, bool wanted) {
    if (expr->kind == SILT_EXPR_LITERAL)
        return expr->value.is_null || expr->value.integer != wanted ? &never : NULL;
    if (expr->kind != SILT_EXPR_CALL)
        return about(m, expr, (rule){COMPARES, .orders = SILT_EQUAL, .value.integer = wanted});
    if (expr->argument_count == 0) return NULL;

    const silt_expr *first = expr->arguments[0];
    int orders = silt_comparison_orders(expr);
    if (orders) return comparison_rule(m, expr, wanted ? orders : orders ^ SILT_ANY_ORDER);
    if (silt_expr_calls(expr, "not")) return rule_for(m, first, !wanted);
    if (silt_expr_calls(expr, "and") || silt_expr_calls(expr, "or"))
        return junction_rule(m, expr, silt_expr_calls(expr, "and") == wanted ? ALL_OF : ANY_OF,
                             wanted);
    if (silt_expr_calls(expr, "isnull") || silt_expr_calls(expr, "isnotnull"))
        return about(m, first,
                     (rule){silt_expr_calls(expr, "isnull") == wanted ? HAS_NULL : HAS_VALUE});
    if (silt_expr_calls(expr, "<=>")) return null_safe_rule(m, expr, wanted);
    if (silt_expr_calls(expr, "in")) {
        const silt_value_set *set = expr->prepared;
        if (wanted ? set->count == 0 : set->has_null) return &never;
        return about(m, first, (rule){wanted ? IN_SET : OUTSIDE_SET, .set = set});
    }
    silt_bytes prefix = silt_required_prefix(expr);
    if (!wanted || prefix.size == 0) return NULL;
    return about(m, first, (rule){STARTS_WITH, .value.bytes = prefix});
}

/* Appends the values of which a matching row must hold one, if they are all of one column. Floats
 * are left out, since equal ones can differ in their bits. */
static bool list_values(const rule *node, size_t *column, silt_buffer *values) {
    if (node->kind == ANY_OF) {
        for (size_t i = 0; i < node->child_count; i++)
            if (!list_values(node->children[i], column, values)) return false;
        return true;
    }
    if (node->kind != IN_SET && (node->kind != COMPARES || node->orders != SILT_EQUAL))
        return false;
    if (!is_column(node->operand) || silt_type_is_floating(node->operand->type) ||
        (*column != SIZE_MAX && *column != node->column))
        return false;
    *column = node->column;
    silt_buffer_append(values, node->set ? node->set->values : &node->value,
                       (node->set ? node->set->count : 1) * sizeof(silt_value));
    return true;
}

static void note_values(maker *m, const rule *node) {
    for (size_t i = 0; node->kind == ALL_OF && i < node->child_count; i++)
        note_values(m, node->children[i]);
    SCOPED(silt_buffer_release) silt_buffer values = {0};
    size_t number = SIZE_MAX;
    if (!list_values(node, &number, &values) || number == SIZE_MAX) return;
    silt_skip_column *column = &m->columns[number];
    size_t count = values.size / sizeof(silt_value);
    if (column->value_count && column->value_count <= count) return;
    silt_value *kept = allocate(m, count, sizeof *kept);
    if ((m->failed |= values.failed)) return;
    column->values = memcpy(kept, values.data, values.size);
    column->value_count = count;
}

silt_status silt_skip_rule_make(const silt_expr *condition, silt_arena *arena, silt_skip_rule *out,
                                silt_error *err) {
    maker m = {arena};
    const rule *root = rule_for(&m, condition, true);
    if (root && !m.failed) note_values(&m, root);
    *out = (silt_skip_rule){m.columns, root ? m.paths.count : 0, root};
    silt_interner_release(&m.paths);
    TRY_ALLOC(!m.failed);
    return SILT_OK;
}

/* Applying rules */

/* Clocks can go back, so between a wall clock and an instant a bound moves out by `margin`. */
static bool cast_time_bound(const silt_expr *cast, int64_t margin, int64_t *time) {
    silt_type_id from = cast->arguments[0]->type->id, to = cast->type->id;
    if (from == SILT_TYPE_DATE)
        return silt_date_to_timestamp(*time, to == SILT_TYPE_TIMESTAMP ? cast->zone : NULL, time);
    bool is_zoned = cast->zone && (from == SILT_TYPE_TIMESTAMP || to == SILT_TYPE_TIMESTAMP);
    if (is_zoned && __builtin_add_overflow(*time, margin, time)) return false;
    if (to == SILT_TYPE_DATE) *time = silt_floor_div(*time, SILT_MICROS_PER_DAY);
    return true;
}

/* Turns a bound of a column into one of `operand`; `side` is -1 for the lower. False if it is lost.
 */
static bool cast_bound(const silt_expr *operand, int side, silt_value *value) {
    if (is_column(operand)) return true;
    const silt_type *from = operand->arguments[0]->type, *to = operand->type;
    if (!cast_bound(operand->arguments[0], side, value)) return false;
    if (operand->kind == SILT_EXPR_CALL) {
        value->integer = silt_civil_from_days(value->integer).year;
        return true;
    }
    if (silt_type_is_datetime(from))
        return cast_time_bound(operand, side * SILT_MICROS_PER_DAY, &value->integer);
    if (silt_type_is_floating(from) || silt_type_is_integer(to)) return true;
    bool from_decimal = from->id == SILT_TYPE_DECIMAL;
    silt_decimal exact = {from_decimal ? value->decimal : value->integer, from->scale};
    if (to->id == SILT_TYPE_DECIMAL)
        return silt_decimal_rescale(exact, to->precision, to->scale, &value->decimal);
    value->real = from_decimal ? silt_decimal_to_double(exact) : (double)value->integer;
    return true;
}

/* The orders that the values within `bounds` may have against `value`. */
static int possible_orders(const silt_bounds *bounds, const silt_type *type,
                           const silt_value *value) {
    int low = bounds->has_min ? silt_value_compare(type, &bounds->min, value) : -1;
    int high = bounds->has_max ? silt_value_compare(type, &bounds->max, value) : 1;
    int orders = (low < 0 ? SILT_LESS : 0) | (high > 0 ? SILT_GREATER : 0) |
                 (low <= 0 && high >= 0 ? SILT_EQUAL : 0);
    if (!bounds->may_hold_nan) return orders;
    return orders | (isnan(value->real) ? SILT_EQUAL : SILT_GREATER);
}

static bool may_be_in_set(const silt_bounds *bounds, const silt_type *type,
                          const silt_value_set *set) {
    if (bounds->may_hold_nan && isnan(set->values[set->count - 1].real)) return true;
    size_t first = bounds->has_min ? silt_value_set_search(set, type, &bounds->min) : 0;
    return first < set->count &&
           (!bounds->has_max || silt_value_compare(type, &set->values[first], &bounds->max) <= 0);
}

static bool may_start_with(const silt_bounds *bounds, silt_bytes prefix) {
    silt_bytes low = {bounds->min.bytes.data, MIN(bounds->min.bytes.size, prefix.size)};
    return (!bounds->has_min || silt_bytes_compare(low, prefix) <= 0) &&
           (!bounds->has_max || silt_bytes_compare(bounds->max.bytes, prefix) >= 0);
}

static bool values_may_match(const rule *node, silt_bounds bounds) {
    const silt_type *type = node->operand->type;
    bounds.has_min = bounds.has_min && cast_bound(node->operand, -1, &bounds.min);
    bounds.has_max = bounds.has_max && cast_bound(node->operand, 1, &bounds.max);
    bounds.may_hold_nan &= silt_type_is_floating(type);
    switch (node->kind) {
    case COMPARES: return possible_orders(&bounds, type, &node->value) & node->orders;
    case IN_SET: return may_be_in_set(&bounds, type, node->set);
    case STARTS_WITH: return may_start_with(&bounds, node->value.bytes);
    case OUTSIDE_SET:
        return !bounds.has_min || possible_orders(&bounds, type, &bounds.min) != SILT_EQUAL ||
               node->set->count == 0 || !may_be_in_set(&bounds, type, node->set);
    default: return true;
    }
}

static bool may_match(const rule *node, const silt_bounds *all) {
    if (node->kind == ALL_OF || node->kind == ANY_OF) {
        bool decisive = node->kind == ANY_OF;
        for (size_t i = 0; i < node->child_count; i++)
            if (may_match(node->children[i], all) == decisive) return decisive;
        return !decisive;
    }
    const silt_bounds *bounds = &all[node->column];
    if (bounds->row_count == 0) return false;
    if (node->kind == HAS_NULL) return bounds->null_count != 0;
    if (bounds->row_count > 0 && bounds->null_count == bounds->row_count) return false;
    return values_may_match(node, *bounds);
}

bool silt_skip_rule_may_match(const silt_skip_rule *skip_rule, const silt_bounds *bounds) {
    return !skip_rule->root || may_match(skip_rule->root, bounds);
}
