/* Which types meet in which, and the casts that the binder adds: Spark's ANSI rules. */
#include "expr/function.h"

#include "base/decimal.h"
#include "column/compare.h"

const silt_type *silt_decimal_for(const silt_type *type) {
    switch (type->id) {
    case SILT_TYPE_BYTE: return silt_decimal_type(3, 0);
    case SILT_TYPE_SHORT: return silt_decimal_type(5, 0);
    case SILT_TYPE_INTEGER: return silt_decimal_type(10, 0);
    case SILT_TYPE_LONG: return silt_decimal_type(20, 0);
    default: return type;
    }
}

bool silt_widens_exactly(const silt_type *from, const silt_type *to) {
    if (silt_type_is_integer(to)) return silt_type_is_integer(from) && from->id <= to->id;
    from = silt_decimal_for(from);
    return from->id == SILT_TYPE_DECIMAL && to->id == SILT_TYPE_DECIMAL &&
           from->scale <= to->scale && from->precision - from->scale <= to->precision - to->scale;
}

/* Past 38 digits, places after the point give way to those before it. */
static const silt_type *wider_decimal(const silt_type *a, const silt_type *b) {
    int whole = MAX(a->precision - a->scale, b->precision - b->scale);
    int scale = MIN(MAX(a->scale, b->scale), SILT_MAX_DECIMAL_PRECISION - whole);
    return silt_decimal_type(whole + scale, scale);
}

/* For types that differ, given in the order of their ids. */
static const silt_type *common_atomic(const silt_type *low, const silt_type *high) {
    if (high->id == SILT_TYPE_STRING) {
        if (silt_type_is_integer(low)) return silt_type_of(SILT_TYPE_LONG);
        if (silt_type_is_numeric(low)) return silt_type_of(SILT_TYPE_DOUBLE);
        return silt_type_is_interval(low) ? NULL : low;
    }
    if (low->id == SILT_TYPE_STRING) return high->id == SILT_TYPE_BINARY ? high : NULL;
    if (silt_type_is_datetime(low) && silt_type_is_datetime(high))
        return low->id == SILT_TYPE_DATE ? high : low;
    if (!silt_type_is_numeric(low) || !silt_type_is_numeric(high)) return NULL;
    if (silt_type_is_floating(low) || silt_type_is_floating(high))
        return silt_type_of(SILT_TYPE_DOUBLE);
    return high->id == SILT_TYPE_DECIMAL ? wider_decimal(silt_decimal_for(low), high) : high;
}

/* Values that are only compared may be structs whose fields are named differently. */
static silt_status common_type(const silt_type *a, const silt_type *b, bool any_names,
                               silt_arena *arena, const silt_type **out, silt_error *err) {
    *out = NULL;
    if (a == b || a->id == SILT_TYPE_VOID || b->id == SILT_TYPE_VOID)
        *out = a->id == SILT_TYPE_VOID ? b : a;
    else if (a->id != b->id || a->id == SILT_TYPE_DECIMAL)
        *out = a->id < b->id ? common_atomic(a, b) : common_atomic(b, a);
    else if (!silt_type_is_nested(a) || a->id == SILT_TYPE_VARIANT)
        *out = silt_type_of(a->id);
    if (*out || a->id != b->id || a->field_count != b->field_count) return SILT_OK;

    silt_type *merged = ARENA_NEW(arena, silt_type, 1);
    silt_field *fields = ARENA_NEW(arena, silt_field, a->field_count);
    TRY_ALLOC(merged && fields);
    for (size_t i = 0; i < a->field_count; i++) {
        const silt_field *left = &a->fields[i], *right = &b->fields[i];
        if (!any_names && !silt_name_equal(left->name, right->name)) return SILT_OK;
        fields[i] = (silt_field){.name = left->name, .nullable = left->nullable || right->nullable};
        TRY(common_type(left->type, right->type, any_names, arena, &fields[i].type, err));
        if (!fields[i].type) return SILT_OK;
    }
    *merged = (silt_type){.id = a->id, .field_count = a->field_count, .fields = fields};
    *out = merged;
    return SILT_OK;
}

silt_status silt_common_type(const silt_type *a, const silt_type *b, silt_arena *arena,
                             const silt_type **out, silt_error *err) {
    return common_type(a, b, false, arena, out, err);
}

silt_status silt_expr_check_comparable(const silt_expr *expr, const char *use, silt_error *err) {
    if (expr->is_collated)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "%s cannot take %s, whose text has a collation, since silt compares text "
                         "only by its bytes; run this in Spark",
                         use, silt_expr_describe(expr).text);
    if (silt_type_is_orderable(expr->type)) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE",
                        "%s cannot compare %s, of type %s, since maps and variants have no order; "
                        "use a part of it",
                        use, silt_expr_describe(expr).text, silt_type_name(expr->type).text);
}

/* Casts */

static bool holds_interval(const silt_type *type) {
    return silt_type_contains(type, SILT_TYPE_YEAR_MONTH) ||
           silt_type_contains(type, SILT_TYPE_DAY_TIME);
}

/* Spark's cast of an interval depends on the units that it was written in, which are not kept. */
static silt_status cast_interval(const silt_expr **expr, const silt_type *to, silt_arena *arena,
                                 silt_error *err) {
    if ((*expr)->type != &silt_whole_days_type || !silt_type_is_numeric(to) ||
        silt_type_is_floating(to))
        return silt_fail(err, SILT_UNSUPPORTED,
                         "silt cannot cast the interval %s to %s; take it apart with extract",
                         silt_expr_describe(*expr).text, silt_type_name(to).text);
    silt_binding call = {.arena = arena, .scope = &(silt_scope){0}, .arguments = expr, .count = 1};
    TRY(silt_bind_meaning(&call, "extract(DAY FROM a)", err));
    *expr = call.result;
    return SILT_OK;
}

silt_status silt_expr_cast(const silt_expr *expr, const silt_type *to, silt_cast_mode mode,
                           const silt_zone *zone, silt_arena *arena, const silt_expr **out,
                           silt_error *err) {
    if (holds_interval(expr->type) && !holds_interval(to))
        TRY(cast_interval(&expr, to, arena, err));
    const silt_type *from = expr->type;
    *out = expr;
    if (from == to || silt_type_equal(from, to)) return SILT_OK;
    if (!silt_can_cast(from, to, mode))
        return silt_fail_as(err, SILT_INVALID, "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
                            "cannot cast %s from %s to %s; convert it with a function",
                            silt_expr_describe(expr).text, silt_type_name(from).text,
                            silt_type_name(to).text);
    if (expr->kind == SILT_EXPR_LITERAL && expr->value.is_null) {
        TRY_ALLOC(*out = silt_expr_null(arena, to));
        return SILT_OK;
    }
    silt_expr *node = silt_expr_node(arena, SILT_EXPR_CAST, NULL, &expr, 1);
    TRY_ALLOC(node);
    bool is_total =
        silt_widens_exactly(from, to) ||
        (silt_type_is_numeric(from) && to->id == SILT_TYPE_DOUBLE && mode != SILT_CAST_EXACT);
    node->type = to;
    node->cast_mode = mode;
    node->zone = zone;
    node->nullable |= !is_total;
    node->can_fail |= !is_total && mode != SILT_CAST_TRY;
    node->is_collated &= silt_type_contains(to, SILT_TYPE_STRING);
    *out = node;
    return silt_expr_fold(out, arena, err);
}

silt_status silt_bind_cast(silt_binding *call, size_t index, const silt_type *to, silt_error *err) {
    return silt_expr_cast(call->arguments[index], to, SILT_CAST_ANSI, call->scope->zone,
                          call->arena, &call->arguments[index], err);
}

static const struct letter {
    char letter;
    silt_type_id id; /* What is not of a kind that the letter keeps is cast to this. */
    const char *needs;
} letters[] = {{'b', SILT_TYPE_BOOLEAN, "a boolean"},
               {'i', SILT_TYPE_INTEGER, "an integer"},
               {'l', SILT_TYPE_LONG, "an integer"},
               {'d', SILT_TYPE_DOUBLE, "a number"},
               {'s', SILT_TYPE_STRING, "a string"},
               {'x', SILT_TYPE_BINARY, "a binary"},
               {'D', SILT_TYPE_DATE, "a date"},
               {'T', SILT_TYPE_TIMESTAMP, "a timestamp"},
               {'n', SILT_TYPE_DOUBLE, "a number"},
               {'k', SILT_TYPE_INTEGER, "an integer"},
               {'y', SILT_TYPE_STRING, "a string"},
               {'t', SILT_TYPE_TIMESTAMP, "a timestamp"},
               {'*', SILT_TYPE_VOID, NULL}};

static const struct letter *find_letter(char letter) {
    const struct letter *entry = letters;
    while (entry->needs && entry->letter != letter) entry++;
    return entry;
}

const silt_type *silt_letter_type(char letter) { return silt_type_of(find_letter(letter)->id); }

silt_status silt_bind_letter(silt_binding *call, size_t index, char letter, silt_error *err) {
    const silt_type *from = call->arguments[index]->type, *to = silt_letter_type(letter);
    if (letter == '*' || (letter == 'n' && silt_type_is_numeric(from)) ||
        (letter == 'k' && silt_type_is_integer(from)) ||
        (letter == 'y' && silt_type_is_bytes(from)) ||
        (letter == 't' && silt_type_is_timestamp(from)))
        return SILT_OK;
    if (from->id == SILT_TYPE_VOID || (letter != 'k' && (from->id == SILT_TYPE_STRING ||
                                                         silt_can_cast(from, to, SILT_CAST_STORE))))
        return silt_bind_cast(call, index, to, err);
    const char *needs =
        silt_arena_format(call->arena, "%s as argument %zu", find_letter(letter)->needs, index + 1);
    TRY_ALLOC(needs);
    return silt_bind_mismatch(call, needs, err);
}

static silt_status cast_to_common(silt_binding *call, size_t first, size_t step, bool any_names,
                                  const silt_type **type, silt_error *err) {
    *type = silt_type_of(SILT_TYPE_VOID);
    for (size_t i = first; i < call->count; i += step) {
        TRY(common_type(*type, call->arguments[i]->type, any_names, call->arena, type, err));
        if (!*type) return silt_bind_mismatch(call, "values of one kind", err);
    }
    for (size_t i = first; i < call->count; i += step) TRY(silt_bind_cast(call, i, *type, err));
    return SILT_OK;
}

silt_status silt_bind_common(silt_binding *call, size_t first, size_t step, const silt_type **type,
                             silt_error *err) {
    return cast_to_common(call, first, step, false, type, err);
}

silt_status silt_bind_comparable(silt_binding *call, const silt_type **type, silt_error *err) {
    TRY(cast_to_common(call, 0, 1, true, type, err));
    return silt_expr_check_comparable(call->arguments[0], call->function->name, err);
}

silt_status silt_bind_as_decimal(silt_binding *call, size_t index, silt_error *err) {
    const silt_expr *operand = call->arguments[index];
    if (!silt_type_is_integer(operand->type)) return SILT_OK;
    bool by_digits =
        silt_expr_has_value(operand) && operand->is_written && operand->type->id != SILT_TYPE_BYTE;
    return silt_bind_cast(call, index,
                          by_digits
                              ? silt_decimal_type(silt_decimal_digits(operand->value.integer), 0)
                              : silt_decimal_for(operand->type),
                          err);
}

silt_status silt_bind_constant(const silt_binding *call, size_t index, silt_error *err) {
    if (call->arguments[index]->kind == SILT_EXPR_LITERAL) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT",
                        "argument %zu of %s is %s; give a constant", index + 1,
                        call->function->name, silt_expr_describe(call->arguments[index]).text);
}

void silt_bind_set_mismatch(const silt_binding *call, const char *needs, silt_error *err) {
    enum { MOST_SHOWN = 6 };
    silt_error_set(err, SILT_INVALID, "DATATYPE_MISMATCH", "'%s' needs %s, but was given",
                   call->function->name, needs);
    for (size_t i = 0; i < MIN(call->count, MOST_SHOWN); i++)
        silt_error_suffix(err, "%s %.60s (%s)", i ? "," : "",
                          silt_expr_describe(call->arguments[i]).text,
                          silt_type_name(call->arguments[i]->type).text);
    silt_error_suffix(err, "%s; correct or CAST the values",
                      call->count > MOST_SHOWN ? ", ..." : "");
}
