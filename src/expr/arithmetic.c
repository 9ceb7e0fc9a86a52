/* The operators on numbers. A kernel does the usual case, and where a row might fail it leaves the
 * whole column to the row functions, which know of nulls and errors. */
#include "expr/function.h"

#include "base/cpu.h"
#include "base/decimal.h"

#include <math.h>

enum operation { ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, POSITIVE_REMAINDER, QUOTIENT };

/* Kernels */

static bool has_divisor(const silt_call *call, size_t row) {
    return !silt_array_is_null(call->in[1], silt_row_in(call->in[1], row));
}

/* Runs `step` with x and y as the operands of row i. */
#define FOR_EACH_PAIR(T, step)                                                                     \
    do {                                                                                           \
        const T *a = call->in[0]->values, *b = call->in[1]->values, a0 = a[0], b0 = b[0];          \
        if (call->in[1]->length == 1)                                                              \
            for (size_t i = 0; i < count; i++) {                                                   \
                T x = a[i], y = b0;                                                                \
                step;                                                                              \
            }                                                                                      \
        else if (call->in[0]->length == 1)                                                         \
            for (size_t i = 0; i < count; i++) {                                                   \
                T x = a0, y = b[i];                                                                \
                step;                                                                              \
            }                                                                                      \
        else                                                                                       \
            for (size_t i = 0; i < count; i++) {                                                   \
                T x = a[i], y = b[i];                                                              \
                step;                                                                              \
            }                                                                                      \
    } while (0)

#define ARITHMETIC_KERNEL(name, T)                                                                 \
    KERNEL(name, (const silt_call *call, size_t count, T *restrict out, bool *done),               \
           (call, count, out, done))

/* The sign bit of `trouble` gathers the overflows. */
#define DEFINE_INTEGER_KERNEL(name, T, U)                                                          \
    ARITHMETIC_KERNEL(name, T) {                                                                   \
        T trouble = 0;                                                                             \
        switch (call->node->function->variant) {                                                   \
        case ADD:                                                                                  \
            FOR_EACH_PAIR(T, out[i] = (T)((U)x + (U)y); trouble |= (x ^ out[i]) & (y ^ out[i]));   \
            break;                                                                                 \
        case SUBTRACT:                                                                             \
            FOR_EACH_PAIR(T, out[i] = (T)((U)x - (U)y); trouble |= (x ^ y) & (x ^ out[i]));        \
            break;                                                                                 \
        case MULTIPLY: FOR_EACH_PAIR(T, trouble |= -__builtin_mul_overflow(x, y, &out[i])); break; \
        case REMAINDER:                                                                            \
            FOR_EACH_PAIR(T, if (y <= 0 && has_divisor(call, i)) return; out[i] = x % MAX(y, 1));  \
            break;                                                                                 \
        case QUOTIENT:                                                                             \
            FOR_EACH_PAIR(T, if (y <= 0 && has_divisor(call, i)) return; out[i] = x / MAX(y, 1));  \
            break;                                                                                 \
        default: return;                                                                           \
        }                                                                                          \
        *done = trouble >= 0;                                                                      \
    }

#define DEFINE_REAL_KERNEL(name, T)                                                                \
    ARITHMETIC_KERNEL(name, T) {                                                                   \
        int64_t zeros = 0;                                                                         \
        switch (call->node->function->variant) {                                                   \
        case ADD: FOR_EACH_PAIR(T, out[i] = x + y); break;                                         \
        case SUBTRACT: FOR_EACH_PAIR(T, out[i] = x - y); break;                                    \
        case MULTIPLY: FOR_EACH_PAIR(T, out[i] = x * y); break;                                    \
        case DIVIDE: FOR_EACH_PAIR(T, out[i] = x / y; zeros += y == 0); break;                     \
        default: return;                                                                           \
        }                                                                                          \
        if (zeros) FOR_EACH_PAIR(T, (void)x; if (y == 0 && has_divisor(call, i)) return );         \
        *done = true;                                                                              \
    }

DEFINE_INTEGER_KERNEL(compute_int32, int32_t, uint32_t)
DEFINE_INTEGER_KERNEL(compute_int64, int64_t, uint64_t)
DEFINE_REAL_KERNEL(compute_float, float)
DEFINE_REAL_KERNEL(compute_double, double)

/* Below 38 digits, the result's type holds every result exactly. */
static bool compute_decimals(const silt_call *call, size_t count, silt_uint128 *restrict out) {
    const silt_type *type = call->node->type;
    int operation = call->node->function->variant;
    if (type->precision == SILT_MAX_DECIMAL_PRECISION || operation > MULTIPLY) return false;
    silt_uint128 left = silt_powers_of_ten[type->scale - call->in[0]->type->scale];
    silt_uint128 right = silt_powers_of_ten[type->scale - call->in[1]->type->scale];
    if (operation == SUBTRACT) right = -right;
    if (operation == MULTIPLY)
        FOR_EACH_PAIR(silt_uint128, out[i] = x * y);
    else
        FOR_EACH_PAIR(silt_uint128, out[i] = x * left + y * right);
    return true;
}

static silt_status compute_column(const silt_call *call, silt_array **out, silt_error *err) {
    const silt_type *type = call->node->type;
    if (type->id != call->in[0]->type->id) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *result = silt_array_alloc(type, call->length);
    TRY_ALLOC(result);
    bool done = false;
    switch (type->id) {
    case SILT_TYPE_INTEGER: compute_int32(call, call->length, result->values, &done); break;
    case SILT_TYPE_LONG: compute_int64(call, call->length, result->values, &done); break;
    case SILT_TYPE_FLOAT: compute_float(call, call->length, result->values, &done); break;
    case SILT_TYPE_DOUBLE: compute_double(call, call->length, result->values, &done); break;
    case SILT_TYPE_DECIMAL: done = compute_decimals(call, call->length, result->values); break;
    default: break;
    }
    return done ? silt_call_finish(call, &result, out, err) : SILT_OK;
}

/* Rows */

static silt_status fail_by_zero(const silt_row *row) {
    if (row->variant == REMAINDER || row->variant == POSITIVE_REMAINDER)
        return silt_row_fail(row, "REMAINDER_BY_ZERO", "the divisor is zero; try_mod gives null");
    return silt_row_fail(row, "DIVIDE_BY_ZERO", "division by zero; try_divide gives null");
}

static silt_status compute_integer(silt_row *row) {
    silt_int128 x = row->in[0].integer, y = row->in[1].integer;
    if (row->variant >= DIVIDE && y == 0) return fail_by_zero(row);
    switch (row->variant) {
    case ADD: return silt_row_integer(row, x + y);
    case SUBTRACT: return silt_row_integer(row, x - y);
    case MULTIPLY: return silt_row_integer(row, x * y);
    case QUOTIENT: return silt_row_integer(row, x / y);
    case REMAINDER: return silt_row_integer(row, x % y);
    default: return silt_row_integer(row, x % y < 0 ? (x % y + y) % y : x % y);
    }
}

/* A double holds these results of floats closely enough that rounding it again is exact. */
static silt_status compute_real(silt_row *row) {
    double x = row->in[0].real, y = row->in[1].real;
    if (row->variant >= DIVIDE && y == 0) return fail_by_zero(row);
    switch (row->variant) {
    case ADD: row->out.real = x + y; break;
    case SUBTRACT: row->out.real = x - y; break;
    case MULTIPLY: row->out.real = x * y; break;
    case DIVIDE: row->out.real = x / y; break;
    default: row->out.real = fmod(x, y);
    }
    if (row->variant == POSITIVE_REMAINDER && row->out.real < 0) {
        double sum = row->out.real + y;
        row->out.real = fmod(row->node->type->id == SILT_TYPE_FLOAT ? (float)sum : sum, y);
    }
    return SILT_OK;
}

static bool positive_remainder(silt_decimal x, silt_decimal y, const silt_type *type,
                               silt_int128 *out) {
    enum { DIGITS = SILT_MAX_DECIMAL_PRECISION };
    silt_decimal rest = {.scale = type->scale};
    if (!silt_decimal_remainder(x, y, DIGITS, rest.scale, &rest.unscaled)) return false;
    if (rest.unscaled < 0 && y.unscaled > 0)
        return silt_decimal_add(rest, y, type->precision, type->scale, out);
    return silt_decimal_rescale(rest, type->precision, type->scale, out);
}

static silt_status compute_decimal(silt_row *row) {
    silt_decimal x = {row->in[0].decimal, silt_row_type(row, 0)->scale};
    silt_decimal y = {row->in[1].decimal, silt_row_type(row, 1)->scale};
    int precision = row->node->type->precision, scale = row->node->type->scale;
    silt_int128 *out = &row->out.decimal, whole;
    bool fits;
    if (row->variant >= DIVIDE && y.unscaled == 0) return fail_by_zero(row);
    if (row->variant == SUBTRACT) y.unscaled = -y.unscaled;
    switch (row->variant) {
    case MULTIPLY: fits = silt_decimal_multiply(x, y, precision, scale, out); break;
    case DIVIDE: fits = silt_decimal_divide(x, y, precision, scale, out); break;
    case REMAINDER: fits = silt_decimal_remainder(x, y, precision, scale, out); break;
    case POSITIVE_REMAINDER: fits = positive_remainder(x, y, row->node->type, out); break;
    case QUOTIENT:
        return silt_decimal_quotient(x, y, &whole) ? silt_row_integer(row, whole)
                                                   : silt_row_overflow(row);
    default: fits = silt_decimal_add(x, y, precision, scale, out);
    }
    return fits ? SILT_OK : silt_row_overflow(row);
}

static silt_status compute(silt_row *row) {
    const silt_type *type = silt_row_type(row, 0);
    if (type->id == SILT_TYPE_DECIMAL) return compute_decimal(row);
    return silt_type_is_floating(type) ? compute_real(row) : compute_integer(row);
}

enum { NEGATE, ABSOLUTE, KEEP_SIGN };

static silt_status change_sign(silt_row *row) {
    const silt_value *x = row->in;
    int variant = row->variant;
    if (silt_type_is_floating(row->node->type))
        row->out.real = variant == NEGATE ? -x->real : fabs(x->real);
    else if (row->node->type->id == SILT_TYPE_DECIMAL)
        row->out.decimal = variant == NEGATE || x->decimal < 0 ? -x->decimal : x->decimal;
    else
        return silt_row_integer(row, variant == NEGATE || x->integer < 0 ? -(silt_int128)x->integer
                                                                         : x->integer);
    return SILT_OK;
}

static silt_status combine_bits(silt_row *row) {
    int64_t x = row->in[0].integer, y = row->in[row->count - 1].integer;
    switch (row->variant) {
    case '&': row->out.integer = x & y; break;
    case '|': row->out.integer = x | y; break;
    case '^': row->out.integer = x ^ y; break;
    default: row->out.integer = ~x;
    }
    return SILT_OK;
}

enum { LEFT, RIGHT, RIGHT_UNSIGNED };

/* As in Java, the distance is taken modulo the width. */
static silt_status shift(silt_row *row) {
    bool is_long = row->node->type->id == SILT_TYPE_LONG;
    int distance = (int)(row->in[1].integer & (is_long ? 63 : 31));
    uint64_t bits = is_long ? (uint64_t)row->in[0].integer : (uint32_t)row->in[0].integer;
    bits = row->variant == LEFT    ? bits << distance
           : row->variant == RIGHT ? (uint64_t)(row->in[0].integer >> distance)
                                   : bits >> distance;
    row->out.integer = is_long ? (int64_t)bits : (int32_t)bits;
    return SILT_OK;
}

/* Types */

static const silt_type *decimal_result(int operation, const silt_type *a, const silt_type *b) {
    enum { LEAST_PLACES = 6 };
    int a_whole = a->precision - a->scale, b_whole = b->precision - b->scale;
    int scale = MAX(a->scale, b->scale), whole = MIN(a_whole, b_whole);
    if (operation <= SUBTRACT) {
        whole = MAX(a_whole, b_whole) + 1;
    } else if (operation == MULTIPLY) {
        whole = a_whole + b_whole + 1;
        scale = a->scale + b->scale;
    } else if (operation == DIVIDE) {
        whole = a_whole + b->scale;
        scale = MAX(LEAST_PLACES, a->scale + b->precision + 1);
    }
    if (whole + scale <= SILT_MAX_DECIMAL_PRECISION)
        return silt_decimal_type(MAX(whole + scale, 1), scale);
    return silt_decimal_type(SILT_MAX_DECIMAL_PRECISION,
                             MAX(SILT_MAX_DECIMAL_PRECISION - whole, MIN(scale, LEAST_PLACES)));
}

static silt_status bind_decimals(silt_binding *call, const silt_type *common, silt_error *err) {
    for (size_t i = 0; i < 2; i++) {
        TRY(silt_bind_as_decimal(call, i, err));
        if (call->arguments[i]->type->id == SILT_TYPE_VOID)
            TRY(silt_bind_cast(call, i, common, err));
    }
    int operation = call->function->variant;
    call->type = operation == QUOTIENT ? silt_type_of(SILT_TYPE_LONG)
                                       : decimal_result(operation, call->arguments[0]->type,
                                                        call->arguments[1]->type);
    return SILT_OK;
}

static silt_status bind_arithmetic(silt_binding *call, silt_error *err) {
    const silt_type *a = call->arguments[0]->type, *b = call->arguments[1]->type, *type;
    int operation = call->function->variant;
    bool has_interval = silt_type_is_interval(a) || silt_type_is_interval(b);
    if (operation <= SUBTRACT &&
        (has_interval || silt_type_is_datetime(a) || silt_type_is_datetime(b)))
        return silt_bind_time_sum(call, operation == ADD ? 1 : -1, err);
    if (operation <= DIVIDE && has_interval)
        return silt_bind_interval_scale(call, operation == MULTIPLY ? 1 : -1, err);

    TRY(silt_common_type(a, b, call->arena, &type, err));
    if (type && type->id == SILT_TYPE_VOID)
        type = silt_type_of(operation == QUOTIENT ? SILT_TYPE_LONG : SILT_TYPE_DOUBLE);
    if (!type || !silt_type_is_numeric(type)) return silt_bind_mismatch(call, "two numbers", err);
    if (type->id == SILT_TYPE_DECIMAL) return bind_decimals(call, type, err);
    if (operation == DIVIDE && call->dialect == SILT_DIALECT_DELTALAKE &&
        silt_type_is_integer(type))
        return silt_fail(
            err, SILT_INVALID,
            "%s / %s divides an integer by an integer, which deltalake rounds and Spark "
            "does not; write `div` to round, or CAST one side AS DOUBLE",
            silt_expr_describe(call->arguments[0]).text,
            silt_expr_describe(call->arguments[1]).text);
    if (operation == QUOTIENT && !silt_type_is_integer(type))
        return silt_bind_mismatch(call, "integers or decimals", err);
    call->type = operation == DIVIDE     ? silt_type_of(SILT_TYPE_DOUBLE)
                 : operation == QUOTIENT ? silt_type_of(SILT_TYPE_LONG)
                                         : type;
    for (size_t i = 0; i < 2; i++) {
        if (call->arguments[i]->type->id == SILT_TYPE_STRING)
            TRY(silt_bind_cast(call, i, type, err));
        TRY(silt_bind_cast(call, i, call->type, err));
    }
    return SILT_OK;
}

static silt_status bind_sign(silt_binding *call, silt_error *err) {
    if (!silt_type_is_interval(call->arguments[0]->type)) TRY(silt_bind_letter(call, 0, 'n', err));
    call->type = call->arguments[0]->type;
    if (call->function->variant == KEEP_SIGN) call->result = call->arguments[0];
    return SILT_OK;
}

static silt_status bind_bits(silt_binding *call, silt_error *err) {
    TRY(silt_bind_common(call, 0, 1, &call->type, err));
    for (size_t i = 0; i < call->count; i++) TRY(silt_bind_letter(call, i, 'k', err));
    call->type = call->arguments[0]->type;
    return SILT_OK;
}

static silt_status bind_shift(silt_binding *call, silt_error *err) {
    if (call->arguments[0]->type->id != SILT_TYPE_LONG) TRY(silt_bind_letter(call, 0, 'i', err));
    call->type = call->arguments[0]->type;
    return SILT_OK;
}

#define ARITHMETIC(name, operation, flags)                                                         \
    { name, "**", compute, operation, flags, bind_arithmetic, compute_column }

enum { OPERATOR = SILT_KEEPS_NULLS | SILT_SYNTAX };

const silt_function silt_arithmetic_functions[] = {
    ARITHMETIC("+", ADD, OPERATOR),
    ARITHMETIC("-", SUBTRACT, OPERATOR),
    ARITHMETIC("*", MULTIPLY, OPERATOR),
    ARITHMETIC("/", DIVIDE, SILT_SYNTAX),
    ARITHMETIC("%", REMAINDER, SILT_SYNTAX),
    ARITHMETIC("div", QUOTIENT, SILT_SYNTAX),
    ARITHMETIC("mod", REMAINDER, 0),
    ARITHMETIC("pmod", POSITIVE_REMAINDER, 0),
    ARITHMETIC("try_add", ADD, SILT_NULL_ON_ERROR),
    ARITHMETIC("try_subtract", SUBTRACT, SILT_NULL_ON_ERROR),
    ARITHMETIC("try_multiply", MULTIPLY, SILT_NULL_ON_ERROR),
    ARITHMETIC("try_divide", DIVIDE, SILT_NULL_ON_ERROR),
    ARITHMETIC("try_mod", REMAINDER, SILT_NULL_ON_ERROR),
    {"negative", "*", change_sign, NEGATE, SILT_KEEPS_NULLS, bind_sign},
    {"positive", "*", NULL, KEEP_SIGN, 0, bind_sign},
    {"abs", "*", change_sign, ABSOLUTE, SILT_KEEPS_NULLS, bind_sign},
    {"&", "**", combine_bits, '&', SILT_TOTAL | SILT_SYNTAX, bind_bits},
    {"|", "**", combine_bits, '|', SILT_TOTAL | SILT_SYNTAX, bind_bits},
    {"^", "**", combine_bits, '^', SILT_TOTAL | SILT_SYNTAX, bind_bits},
    {"~", "*", combine_bits, '~', SILT_TOTAL | SILT_SYNTAX, bind_bits},
    {"<<", "*i", shift, LEFT, SILT_TOTAL | SILT_SYNTAX, bind_shift},
    {">>", "*i", shift, RIGHT, SILT_TOTAL | SILT_SYNTAX, bind_shift},
    {">>>", "*i", shift, RIGHT_UNSIGNED, SILT_TOTAL | SILT_SYNTAX, bind_shift},
    {"shiftleft", "**", .means = "a << b"},
    {"shiftright", "**", .means = "a >> b"},
    {"shiftrightunsigned", "**", .means = "a >>> b"},
    {0}};
