/* Decimals as unscaled 128-bit integers, computed as Spark does: exactly, then rounded once, half
 * away from zero. Precisions are from 1 to 38, and scales from 0 to 38 unless a function says so. A
 * function that gives false found that the result has more digits than its precision. */
#pragma once

#include "base/buffer.h"

typedef struct silt_decimal {
    silt_int128 unscaled;
    int scale;
} silt_decimal;

/* 10^0 to 10^38. */
extern const silt_int128 silt_powers_of_ten[39];

static inline bool silt_decimal_fits(silt_int128 unscaled, int precision) {
    return unscaled < silt_powers_of_ten[precision] && unscaled > -silt_powers_of_ten[precision];
}
/* At least 1. */
int silt_decimal_digits(silt_int128 unscaled);
int silt_decimal_compare(silt_decimal a, silt_decimal b);

/* Either scale may be any number, so that a negative one rounds to tens or hundreds. */
bool silt_decimal_rescale(silt_decimal value, int precision, int scale, silt_int128 *out);
/* To subtract, negate `b`. */
bool silt_decimal_add(silt_decimal a, silt_decimal b, int precision, int scale, silt_int128 *out);
bool silt_decimal_multiply(silt_decimal a, silt_decimal b, int precision, int scale,
                           silt_int128 *out);
/* These two also give false if `b` is zero. A remainder has the sign of `a`. */
bool silt_decimal_divide(silt_decimal a, silt_decimal b, int precision, int scale,
                         silt_int128 *out);
bool silt_decimal_remainder(silt_decimal a, silt_decimal b, int precision, int scale,
                            silt_int128 *out);
/* The whole part of a / b, as `div` gives it; false if `b` is zero or it has over 38 digits. */
bool silt_decimal_quotient(silt_decimal a, silt_decimal b, silt_int128 *out);

typedef enum silt_decimal_parsed {
    SILT_DECIMAL_EXACT,
    SILT_DECIMAL_ROUNDED,
    SILT_DECIMAL_OVERFLOW, /* This and the next leave `out` as it is. */
    SILT_DECIMAL_MALFORMED
} silt_decimal_parsed;

/* Reads `-12.5` or `1.25E+3`, of any length, with no space around it. */
silt_decimal_parsed silt_decimal_parse(silt_bytes text, int precision, int scale, silt_int128 *out);
/* Every digit of the scale, and no exponent. */
void silt_decimal_write(silt_buffer *out, silt_decimal value);

/* Correctly rounded. */
double silt_decimal_to_double(silt_decimal value);
float silt_decimal_to_float(silt_decimal value);
/* From the double's shortest text, so 0.1 is 0.1. NaN and the infinities give false. */
bool silt_decimal_from_double(double value, int precision, int scale, silt_int128 *out);
