#include "base/decimal.h"

#include "base/limits.h"
#include "base/number_text.h"

#define THREE_POWERS(first) (first), (first)*10, (first)*100
#define NINE_POWERS(first)                                                                         \
    THREE_POWERS(first), THREE_POWERS((first)*1000), THREE_POWERS((first)*1000000)
#define E9 ((silt_int128)1000000000)
#define E18 (E9 * E9)

const silt_int128 silt_powers_of_ten[39] = {NINE_POWERS(1), NINE_POWERS(E9), NINE_POWERS(E18),
                                            NINE_POWERS((E18) * (E9)), THREE_POWERS((E18) * (E18))};

enum {
    MAX_DIGITS = SILT_MAX_DECIMAL_PRECISION,
    WORD_DIGITS = 19, /* The most that always fit in 64 bits. */
    WIDE_WORDS = 7,
    TEXT_SIZE = 48,
};

static silt_uint128 magnitude(silt_int128 value) {
    return value < 0 ? -(silt_uint128)value : (silt_uint128)value;
}

static bool finish(silt_uint128 size, bool negative, int precision, silt_int128 *out) {
    if (size >= (silt_uint128)silt_powers_of_ten[precision]) return false;
    *out = negative ? -(silt_int128)size : (silt_int128)size;
    return true;
}

static silt_uint128 divide_rounded(silt_uint128 dividend, silt_uint128 divisor) {
    silt_uint128 quotient = dividend / divisor, rest = dividend - quotient * divisor;
    return quotient + (rest >= divisor - rest);
}

/* `size` times 10^`places`, which is not negative; false if that outgrows 128 bits. */
static bool shift_left(silt_uint128 size, int64_t places, silt_uint128 *out) {
    *out = 0;
    if (places > MAX_DIGITS) return size == 0;
    return !__builtin_mul_overflow(size, (silt_uint128)silt_powers_of_ten[places], out);
}

/* For the rare intermediate that outgrows 128 bits. The largest is a dividend of 39 digits, moved
 * 77 places. The lowest word is first. */
typedef struct wide {
    uint64_t words[WIDE_WORDS];
} wide;

static wide wide_of(silt_uint128 value) {
    return (wide){{(uint64_t)value, (uint64_t)(value >> 64)}};
}

static silt_uint128 wide_low(const wide *value) {
    return (silt_uint128)value->words[1] << 64 | value->words[0];
}

static bool wide_is_narrow(const wide *value) {
    uint64_t high = 0;
    for (int i = 2; i < WIDE_WORDS; i++) high |= value->words[i];
    return high == 0;
}

static int wide_compare(const wide *a, const wide *b) {
    for (int i = WIDE_WORDS - 1; i >= 0; i--)
        if (a->words[i] != b->words[i]) return a->words[i] < b->words[i] ? -1 : 1;
    return 0;
}

/* Adds `b`, or subtracts a `b` that is no larger. */
static void wide_add(wide *a, const wide *b, bool subtract) {
    silt_uint128 carry = subtract;
    for (int i = 0; i < WIDE_WORDS; i++, carry >>= 64) {
        carry += (silt_uint128)a->words[i] + (subtract ? ~b->words[i] : b->words[i]);
        a->words[i] = (uint64_t)carry;
    }
}

static wide wide_multiply(wide a, silt_uint128 b) {
    wide product = {0};
    for (int half = 0; half < 2; half++, b >>= 64) {
        silt_uint128 carry = 0;
        for (int i = half; i < WIDE_WORDS; i++, carry >>= 64) {
            carry += (silt_uint128)a.words[i - half] * (uint64_t)b + product.words[i];
            product.words[i] = (uint64_t)carry;
        }
    }
    return product;
}

static wide wide_shift_left(wide value, int places) {
    for (; places > 0; places -= MAX_DIGITS)
        value = wide_multiply(value, (silt_uint128)silt_powers_of_ten[MIN(places, MAX_DIGITS)]);
    return value;
}

/* Gives the remainder. */
static uint64_t wide_divide_by_word(wide *value, uint64_t divisor) {
    uint64_t rest = 0;
    for (int i = WIDE_WORDS - 1; i >= 0; i--) {
        silt_uint128 part = (silt_uint128)rest << 64 | value->words[i];
        if (part == 0) continue;
        value->words[i] = (uint64_t)(part / divisor);
        rest = (uint64_t)part - value->words[i] * divisor;
    }
    return rest;
}

/* Gives the remainder. `divisor` is at most 2^127. */
static silt_uint128 wide_divide(wide *value, silt_uint128 divisor) {
    if (divisor >> 64 == 0) return wide_divide_by_word(value, (uint64_t)divisor);
    silt_uint128 rest = 0;
    for (int i = WIDE_WORDS - 1; i >= 0; i--) {
        uint64_t word = value->words[i];
        if (rest == 0 && word == 0) continue;
        for (int bit = 0; bit < 64; bit++) {
            rest = rest << 1 | word >> 63;
            word = word << 1 | (rest >= divisor);
            if (rest >= divisor) rest -= divisor;
        }
        value->words[i] = word;
    }
    return rest;
}

/* Multiplies by 10^`places`, which may be negative, rounds, and checks the precision. */
static bool wide_finish(wide value, bool negative, int places, int precision, silt_int128 *out) {
    bool round_up = false;
    while (places < 0) {
        int step = MIN(-places, WORD_DIGITS);
        uint64_t divisor = (uint64_t)silt_powers_of_ten[step];
        round_up = wide_divide_by_word(&value, divisor) >= divisor / 2;
        places += step;
    }
    silt_uint128 size;
    return wide_is_narrow(&value) && shift_left(wide_low(&value), places, &size) &&
           !__builtin_add_overflow(size, round_up, &size) && finish(size, negative, precision, out);
}

static wide wide_at_scale(silt_decimal value, int scale) {
    return wide_shift_left(wide_of(magnitude(value.unscaled)), scale - value.scale);
}

/* Brings both to the larger scale, if 128 bits can hold them there. */
static bool align(silt_decimal a, silt_decimal b, silt_int128 *left, silt_int128 *right) {
    *left = a.unscaled;
    *right = b.unscaled;
    if (a.scale == b.scale) return true;
    silt_int128 *coarser = a.scale < b.scale ? left : right;
    return !__builtin_mul_overflow(*coarser, silt_powers_of_ten[abs(a.scale - b.scale)], coarser);
}

int silt_decimal_digits(silt_int128 unscaled) {
    int digits = 1;
    while (digits <= MAX_DIGITS && !silt_decimal_fits(unscaled, digits)) digits++;
    return digits;
}

int silt_decimal_compare(silt_decimal a, silt_decimal b) {
    silt_int128 left, right;
    if (align(a, b, &left, &right)) return (left > right) - (left < right);
    /* The one that overflowed is further from zero. */
    return (a.scale < b.scale ? a.unscaled > 0 : b.unscaled < 0) ? 1 : -1;
}

bool silt_decimal_rescale(silt_decimal value, int precision, int scale, silt_int128 *out) {
    int64_t places = (int64_t)scale - value.scale;
    silt_uint128 size = magnitude(value.unscaled);
    if (places < -MAX_DIGITS)
        size = 0;
    else if (places < 0)
        size = divide_rounded(size, (silt_uint128)silt_powers_of_ten[-places]);
    else if (places > 0 && !shift_left(size, places, &size))
        return false;
    return finish(size, value.unscaled < 0, precision, out);
}

bool silt_decimal_add(silt_decimal a, silt_decimal b, int precision, int scale, silt_int128 *out) {
    silt_decimal sum = {.scale = MAX(a.scale, b.scale)};
    silt_int128 left, right;
    if (align(a, b, &left, &right) && !__builtin_add_overflow(left, right, &sum.unscaled))
        return silt_decimal_rescale(sum, precision, scale, out);
    wide sizes[] = {wide_at_scale(a, sum.scale), wide_at_scale(b, sum.scale)};
    bool negative[] = {a.unscaled < 0, b.unscaled < 0};
    int larger = wide_compare(&sizes[0], &sizes[1]) < 0;
    wide_add(&sizes[larger], &sizes[!larger], negative[0] != negative[1]);
    return wide_finish(sizes[larger], negative[larger], scale - sum.scale, precision, out);
}

bool silt_decimal_multiply(silt_decimal a, silt_decimal b, int precision, int scale,
                           silt_int128 *out) {
    silt_decimal product = {.scale = a.scale + b.scale};
    if (!__builtin_mul_overflow(a.unscaled, b.unscaled, &product.unscaled))
        return silt_decimal_rescale(product, precision, scale, out);
    wide size = wide_multiply(wide_of(magnitude(a.unscaled)), magnitude(b.unscaled));
    return wide_finish(size, (a.unscaled < 0) != (b.unscaled < 0), scale - product.scale, precision,
                       out);
}

/* The size of a / b, times 10^`scale`, rounded down. */
static wide divide_down(silt_decimal a, silt_decimal b, int scale) {
    int places = scale + b.scale - a.scale;
    wide size = wide_shift_left(wide_of(magnitude(a.unscaled)), places);
    wide_divide(&size, magnitude(b.unscaled));
    if (places < 0) wide_divide(&size, (silt_uint128)silt_powers_of_ten[-places]);
    return size;
}

bool silt_decimal_divide(silt_decimal a, silt_decimal b, int precision, int scale,
                         silt_int128 *out) {
    if (b.unscaled == 0) return false;
    bool negative = (a.unscaled < 0) != (b.unscaled < 0);
    int places = scale + b.scale - a.scale;
    silt_uint128 dividend;
    if (places >= 0 && shift_left(magnitude(a.unscaled), places, &dividend))
        return finish(divide_rounded(dividend, magnitude(b.unscaled)), negative, precision, out);
    /* One more digit is all that rounding half up looks at. */
    return wide_finish(divide_down(a, b, scale + 1), negative, -1, precision, out);
}

bool silt_decimal_quotient(silt_decimal a, silt_decimal b, silt_int128 *out) {
    bool negative = (a.unscaled < 0) != (b.unscaled < 0);
    return b.unscaled != 0 && wide_finish(divide_down(a, b, 0), negative, 0, MAX_DIGITS, out);
}

bool silt_decimal_remainder(silt_decimal a, silt_decimal b, int precision, int scale,
                            silt_int128 *out) {
    if (b.unscaled == 0) return false;
    silt_decimal rest = {a.unscaled, MAX(a.scale, b.scale)};
    silt_int128 left, right;
    if (align(a, b, &left, &right)) {
        rest.unscaled = right == -1 ? 0 : left % right;
    } else if (a.scale < b.scale) { /* Otherwise `b` is the larger, and all of `a` remains. */
        wide size = wide_at_scale(a, b.scale);
        rest.unscaled = (silt_int128)wide_divide(&size, magnitude(b.unscaled));
        if (a.unscaled < 0) rest.unscaled = -rest.unscaled;
    }
    return silt_decimal_rescale(rest, precision, scale, out);
}

/* Counts the digits before any exponent, and those of them after the point. Gives where they end.
 */
static size_t scan_digits(silt_bytes text, size_t at, int64_t *digits, int64_t *fraction_digits) {
    bool after_point = false;
    for (; at < text.size; at++) {
        if (text.data[at] == '.' && !after_point) {
            after_point = true;
            continue;
        }
        if (text.data[at] < '0' || text.data[at] > '9') break;
        ++*digits;
        *fraction_digits += after_point;
    }
    return at;
}

static bool parse_exponent(silt_bytes text, int64_t *exponent) {
    return (text.data[0] == 'e' || text.data[0] == 'E') &&
           silt_integer_parse((silt_bytes){text.data + 1, text.size - 1}, exponent) &&
           *exponent == (int32_t)*exponent;
}

silt_decimal_parsed silt_decimal_parse(silt_bytes text, int precision, int scale,
                                       silt_int128 *out) {
    bool negative = text.size && text.data[0] == '-';
    size_t start = negative || (text.size && text.data[0] == '+');
    int64_t digits = 0, fraction_digits = 0, exponent = 0;
    size_t end = scan_digits(text, start, &digits, &fraction_digits);
    if (digits == 0) return SILT_DECIMAL_MALFORMED;
    if (end < text.size &&
        !parse_exponent((silt_bytes){text.data + end, text.size - end}, &exponent))
        return SILT_DECIMAL_MALFORMED;

    int64_t wanted = digits - fraction_digits + exponent + scale; /* Digits still to keep. */
    silt_uint128 size = 0;
    bool round_up = false, rounded = false;
    for (size_t i = start; i < end; i++) {
        if (text.data[i] == '.') continue;
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (wanted > 0) {
            if (size >= (silt_uint128)silt_powers_of_ten[MAX_DIGITS - 1])
                return SILT_DECIMAL_OVERFLOW;
            size = size * 10 + digit;
        } else {
            round_up |= wanted == 0 && digit >= 5;
            rounded |= digit != 0;
        }
        wanted--;
    }
    if (wanted > 0 && !shift_left(size, wanted, &size)) return SILT_DECIMAL_OVERFLOW;
    if (!finish(size + round_up, negative, precision, out)) return SILT_DECIMAL_OVERFLOW;
    return rounded ? SILT_DECIMAL_ROUNDED : SILT_DECIMAL_EXACT;
}

static silt_bytes format(silt_decimal value, char text[TEXT_SIZE]) {
    char *start = text + TEXT_SIZE;
    silt_uint128 size = magnitude(value.unscaled);
    for (int place = 0; size || place <= value.scale; place++) {
        if (place == value.scale && place > 0) *--start = '.';
        silt_uint128 tens = size >> 64 ? size / 10 : (uint64_t)size / 10;
        *--start = (char)('0' + (size - tens * 10));
        size = tens;
    }
    if (value.unscaled < 0) *--start = '-';
    return (silt_bytes){start, (size_t)(text + TEXT_SIZE - start)};
}

void silt_decimal_write(silt_buffer *out, silt_decimal value) {
    char text[TEXT_SIZE];
    silt_bytes written = format(value, text);
    silt_buffer_append(out, written.data, written.size);
}

/* In both, one division rounds correctly when the type holds both operands exactly. */
double silt_decimal_to_double(silt_decimal value) {
    if (magnitude(value.unscaled) >> 53 == 0 && value.scale <= 18)
        return (double)(int64_t)value.unscaled / (double)(int64_t)silt_powers_of_ten[value.scale];
    char text[TEXT_SIZE];
    double result = 0;
    silt_double_parse(format(value, text), &result);
    return result;
}

float silt_decimal_to_float(silt_decimal value) {
    if (magnitude(value.unscaled) >> 24 == 0 && value.scale <= 10)
        return (float)(int32_t)value.unscaled / (float)(int64_t)silt_powers_of_ten[value.scale];
    char text[TEXT_SIZE];
    float result = 0;
    silt_float_parse(format(value, text), &result);
    return result;
}

bool silt_decimal_from_double(double value, int precision, int scale, silt_int128 *out) {
    char text[SILT_REAL_TEXT_SIZE];
    silt_bytes shortest = {text, silt_double_format(value, text)};
    return silt_decimal_parse(shortest, precision, scale, out) <= SILT_DECIMAL_ROUNDED;
}
