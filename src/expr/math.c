/* Rounding, and the functions of real numbers. */
#include "expr/function.h"

#include "base/decimal.h"
#include "base/number_text.h"

#include <math.h>
#include <stdio.h>
#include <sys/random.h>

/* Rounding */

enum { HALF_UP, HALF_EVEN, FLOOR, CEILING };

/* `value` without its last `digits` digits, rounded. */
static silt_int128 drop_digits(silt_int128 value, int64_t digits, int mode) {
    bool drops_all = digits > SILT_MAX_DECIMAL_PRECISION;
    silt_int128 unit = silt_powers_of_ten[drops_all ? 0 : digits];
    silt_int128 kept = drops_all ? 0 : value / unit, rest = drops_all ? value : value % unit;
    if (mode == FLOOR) return kept - (rest < 0);
    if (mode == CEILING) return kept + (rest > 0);
    silt_int128 size = rest < 0 ? -rest : rest;
    bool is_tie = size == unit - size;
    bool away = !drops_all && (is_tie ? mode == HALF_UP || kept % 2 : size > unit - size);
    return kept + (!away ? 0 : value < 0 ? -1 : 1);
}

/* Rounds to `places`, and gives the result at the scale `to`, which is not above the value's. */
static bool round_exact(silt_decimal value, int64_t places, int mode, int to, silt_int128 *out) {
    places = MIN(places, value.scale);
    *out = drop_digits(value.unscaled, value.scale - places, mode);
    if (*out == 0) return true;
    return to - places <= SILT_MAX_DECIMAL_PRECISION &&
           !__builtin_mul_overflow(*out, silt_powers_of_ten[to - places], out);
}

/* Spark rounds the shortest decimal text of the double, not its binary value. */
static double round_real(double value, int64_t places, int mode, bool as_float) {
    if (!isfinite(value)) return value;
    if (!as_float && places >= 0 && places <= 15) { /* Far from a tie, the two round alike. */
        double unit = (double)(int64_t)silt_powers_of_ten[places], scaled = value * unit;
        double nearest = rint(scaled);
        if (fabs(scaled) < 0x1p40 && fabs(scaled - nearest) < 0.499) return nearest / unit + 0.0;
    }
    char text[2 * SILT_REAL_TEXT_SIZE];
    silt_double_format(value, text);
    int64_t digits = 0, scale = 0;
    const char *c = text + (text[0] == '-');
    for (bool after_point = false; *c && *c != 'E'; after_point |= *c++ == '.') {
        if (*c != '.') digits = digits * 10 + (*c - '0');
        scale += after_point;
    }
    if (*c) scale -= strtol(c + 1, NULL, 10);
    if (scale <= places) return value + 0.0; /* A decimal has no -0.0. */
    digits = (int64_t)drop_digits(value < 0 ? -digits : digits, scale - places, mode);
    snprintf(text, sizeof text, "%" PRId64 "E%" PRId64, digits, -places);
    float narrow = 0;
    if (as_float ? silt_float_parse(silt_bytes_of(text), &narrow)
                 : silt_double_parse(silt_bytes_of(text), &value))
        return as_float ? narrow : value;
    return NAN;
}

static silt_status round_number(silt_row *row) {
    const silt_type *from = silt_row_type(row, 0), *to = row->node->type;
    int64_t places = row->count > 1 ? row->in[1].integer : 0;
    const silt_value *x = row->in;
    silt_int128 result;
    if (silt_type_is_floating(to)) {
        row->out.real = round_real(x->real, places, row->variant, to->id == SILT_TYPE_FLOAT);
    } else if (silt_type_is_floating(from)) {
        row->out.integer =
            silt_real_to_long(row->variant == FLOOR ? floor(x->real) : ceil(x->real));
    } else if (to->id != SILT_TYPE_DECIMAL) {
        if (!round_exact((silt_decimal){x->integer, 0}, places, row->variant, 0, &result))
            return silt_row_overflow(row);
        return silt_row_integer(row, result);
    } else if (!round_exact((silt_decimal){x->decimal, from->scale}, places, row->variant,
                            to->scale, &row->out.decimal) ||
               !silt_decimal_fits(row->out.decimal, to->precision)) {
        return silt_row_overflow(row);
    }
    return SILT_OK;
}

static silt_status bind_round(silt_binding *call, silt_error *err) {
    if (call->count > 1) TRY(silt_bind_constant(call, 1, err));
    const silt_type *from = call->type = call->arguments[0]->type;
    if (from->id != SILT_TYPE_DECIMAL) return SILT_OK;
    int64_t places = call->count > 1 && silt_expr_has_value(call->arguments[1])
                         ? call->arguments[1]->value.integer
                         : 0;
    int scale = (int)MAX(MIN(places, from->scale), 0);
    int64_t precision = MAX(from->precision - from->scale + 1 + scale, 1 - places);
    call->type = silt_decimal_type((int)MIN(precision, SILT_MAX_DECIMAL_PRECISION), scale);
    return SILT_OK;
}

/* With a number of places, floor and ceil work on decimals. */
static silt_status bind_floor(silt_binding *call, silt_error *err) {
    const silt_type *from = call->arguments[0]->type;
    if (call->count > 1) {
        TRY(silt_bind_cast(call, 0,
                           from->id == SILT_TYPE_FLOAT    ? silt_decimal_type(14, 7)
                           : from->id == SILT_TYPE_DOUBLE ? silt_decimal_type(30, 15)
                                                          : silt_decimal_for(from),
                           err));
    } else if (from->scale == 0) {
        call->type = from->id == SILT_TYPE_DECIMAL ? from : silt_type_of(SILT_TYPE_LONG);
        return SILT_OK;
    }
    return bind_round(call, err);
}

/* Real functions */

/* Defines a row function of the doubles x and y that is null outside its domain. */
#define REAL_FUNCTION(name, domain, result)                                                        \
    static silt_status real_##name(silt_row *row) {                                                \
        double x = row->in[0].real, y = row->in[row->count - 1].real;                              \
        (void)y;                                                                                   \
        row->out = (domain) ? (silt_value){.real = (result)} : (silt_value){.is_null = true};      \
        return SILT_OK;                                                                            \
    }

REAL_FUNCTION(sqrt, true, sqrt(x))
REAL_FUNCTION(cbrt, true, (double)cbrtl(x)) /* The C library's cbrt(27) is not 3. */
REAL_FUNCTION(exp, true, exp(x))
REAL_FUNCTION(expm1, true, expm1(x))
REAL_FUNCTION(log, !(x <= 0) && !(y <= 0), row->count > 1 ? log(y) / log(x) : log(x))
REAL_FUNCTION(log10, !(x <= 0), log10(x))
REAL_FUNCTION(log1p, !(x <= -1), log1p(x))
/* C gives 1 for these powers of 1 and -1, and Java NaN. */
REAL_FUNCTION(pow, true, fabs(x) == 1 && !isfinite(y) ? NAN : pow(x, y))
REAL_FUNCTION(sign, true, x > 0 ? 1 : x < 0 ? -1 : x)
REAL_FUNCTION(rint, true, rint(x))
REAL_FUNCTION(sin, true, sin(x))
REAL_FUNCTION(cos, true, cos(x))
REAL_FUNCTION(tan, true, tan(x))
REAL_FUNCTION(asin, true, asin(x))
REAL_FUNCTION(acos, true, acos(x))
REAL_FUNCTION(atan, true, atan(x))
REAL_FUNCTION(atan2, true, atan2(x + 0.0, y + 0.0))
REAL_FUNCTION(hypot, true, hypot(x, y))

static silt_status bind_nanvl(silt_binding *call, silt_error *err) {
    bool floats = call->arguments[0]->type->id == SILT_TYPE_FLOAT;
    silt_type_id second = call->arguments[1]->type->id;
    floats &= second == SILT_TYPE_FLOAT || second == SILT_TYPE_VOID;
    for (size_t i = 0; i < 2 && !floats; i++) TRY(silt_bind_letter(call, i, 'd', err));
    return SILT_OK;
}

/* SplitMix64, seeded anew for each batch. */
static silt_status random_reals(const silt_call *call, silt_array **out, silt_error *err) {
    uint64_t state;
    if (getentropy(&state, sizeof state) != 0)
        return silt_fail(err, SILT_IO, "the system gave no random bytes; try again");
    TRY_ALLOC(*out = silt_array_alloc(call->node->type, call->length));
    double *values = (*out)->values;
    for (size_t i = 0; i < call->length; i++) {
        uint64_t bits = state += 0x9E3779B97F4A7C15;
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
        values[i] = (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
    }
    return SILT_OK;
}

static silt_status bind_random(silt_binding *call, silt_error *err) {
    if (call->count == 0) return SILT_OK;
    return silt_fail(err, SILT_UNSUPPORTED,
                     "silt cannot repeat the numbers that Spark draws from a seed; call %s()",
                     call->function->name);
}

enum { RANDOM = SILT_RANDOM | SILT_NEVER_NULL | SILT_CANNOT_FAIL };

const silt_function silt_math_functions[] = {
    {"round", "n?i", round_number, HALF_UP, 0, bind_round},
    {"bround", "n?i", round_number, HALF_EVEN, 0, bind_round},
    {"floor", "n?i", round_number, FLOOR, 0, bind_floor},
    {"ceil", "n?i", round_number, CEILING, 0, bind_floor},
    {"ceiling", "n?i", round_number, CEILING, 0, bind_floor},
    {"rint", "d>d", real_rint},
    {"sign", "d>d", real_sign},
    {"signum", "d>d", real_sign},
    {"sqrt", "d>d", real_sqrt},
    {"cbrt", "d>d", real_cbrt},
    {"exp", "d>d", real_exp},
    {"expm1", "d>d", real_expm1},
    {"pow", "dd>d", real_pow},
    {"power", "dd>d", real_pow},
    {"ln", "d>d", real_log},
    {"log", "d?d>d", real_log},
    {"log2", "d", .means = "log(2, a)"},
    {"log10", "d>d", real_log10},
    {"log1p", "d>d", real_log1p},
    {"sin", "d>d", real_sin},
    {"cos", "d>d", real_cos},
    {"tan", "d>d", real_tan},
    {"asin", "d>d", real_asin},
    {"acos", "d>d", real_acos},
    {"atan", "d>d", real_atan},
    {"atan2", "dd>d", real_atan2},
    {"hypot", "dd>d", real_hypot},
    {"degrees", "d", .means = "a * (180 / pi())"},
    {"radians", "d", .means = "a * (pi() / 180)"},
    {"pi", "", .means = "3.141592653589793D"},
    {"e", "", .means = "2.718281828459045D"},
    {"isnan", "d", .means = "a <=> double('NaN')"},
    {"nanvl", "**", .bind = bind_nanvl, .means = "if(isnan(a), b, a)"},
    {"rand", "?*>d", NULL, 0, RANDOM, bind_random, random_reals},
    {"random", "?*>d", NULL, 0, RANDOM, bind_random, random_reals},
    {"boolean", "*", .means = "a::BOOLEAN"},
    {"tinyint", "*", .means = "a::TINYINT"},
    {"smallint", "*", .means = "a::SMALLINT"},
    {"int", "*", .means = "a::INT"},
    {"bigint", "*", .means = "a::BIGINT"},
    {"float", "*", .means = "a::FLOAT"},
    {"double", "*", .means = "a::DOUBLE"},
    {"decimal", "*", .means = "a::DECIMAL"},
    {"date", "*", .means = "a::DATE"},
    {"timestamp", "*", .means = "a::TIMESTAMP"},
    {"string", "*", .means = "a::STRING"},
    {"binary", "*", .means = "a::BINARY"},
    {0}};
