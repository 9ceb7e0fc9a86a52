/* Typed loops for the common casts. They look at no validity and word no error: a slot that might
 * fail, or that needs rounding, only raises a doubt. */
#include "column/cast_atomic.h"

#include "base/block.h"
#include "base/cpu.h"
#include "base/datetime.h"
#include "base/decimal.h"

typedef struct loop_job {
    const void *in;
    void *out;
    size_t count;
    bool exact;
    silt_int128 factor, limit; /* To a decimal: the multiplier, and the least input too large. */
    bool in_doubt;
} loop_job;

typedef void (*cast_loop)(loop_job *job);

/* `fits` tests the input `x` before it is converted, and `kept` the result `y`. */
#define LOOP(name, From, To, fits, result, kept)                                                   \
    KERNEL(name, (loop_job * job), (job)) {                                                        \
        const loop_job given = *job;                                                               \
        const From *in = given.in;                                                                 \
        To *restrict out = given.out;                                                              \
        int in_doubt = 0;                                                                          \
        for (size_t i = 0; i < given.count; i++) {                                                 \
            From x = in[i];                                                                        \
            int fit = (fits);                                                                      \
            x = fit ? x : 0;                                                                       \
            To y = (To)(result);                                                                   \
            out[i] = y;                                                                            \
            in_doubt |= !(fit & (kept));                                                           \
        }                                                                                          \
        job->in_doubt = in_doubt;                                                                  \
    }

#define WITHIN(limit) ((x > -(limit)) & (x < (limit)))
#define UNCHANGED (!given.exact | (y == x) | (y != y))

#define TO_INTEGER(name, From, To) LOOP(name, From, To, true, x, y == x)
#define FROM_INTEGER(tag, From)                                                                    \
    TO_INTEGER(tag##_to_byte, From, int8_t)                                                        \
    TO_INTEGER(tag##_to_short, From, int16_t)                                                      \
    TO_INTEGER(tag##_to_integer, From, int32_t)                                                    \
    TO_INTEGER(tag##_to_long, From, int64_t)                                                       \
    LOOP(tag##_to_float, From, float, true, x, !given.exact | (__builtin_fabsf(y) < 0x1p24F))      \
    LOOP(tag##_to_double, From, double, true, x, !given.exact | (__builtin_fabs(y) < 0x1p53))      \
    LOOP(tag##_to_decimal, From, silt_int128, WITHIN(given.limit), x *given.factor, true)
#define FROM_REAL(tag, From)                                                                       \
    LOOP(tag##_to_byte, From, int8_t, WITHIN(0x1p7F), x, UNCHANGED)                                \
    LOOP(tag##_to_short, From, int16_t, WITHIN(0x1p15F), x, UNCHANGED)                             \
    LOOP(tag##_to_integer, From, int32_t, WITHIN(0x1p31F), x, UNCHANGED)                           \
    LOOP(tag##_to_long, From, int64_t, WITHIN(0x1p63F), x, UNCHANGED)
#define TO_INTEGERS(tag)                                                                           \
    [SILT_TYPE_BYTE] = tag##_to_byte, tag##_to_short, tag##_to_integer, tag##_to_long
#define TO_NUMBERS(tag) TO_INTEGERS(tag), tag##_to_float, tag##_to_double, tag##_to_decimal

FROM_INTEGER(byte, int8_t)
FROM_INTEGER(short, int16_t)
FROM_INTEGER(integer, int32_t)
FROM_INTEGER(long, int64_t)
FROM_REAL(float, float)
FROM_REAL(double, double)
LOOP(float_to_double, float, double, true, x, UNCHANGED)
LOOP(double_to_float, double, float, true, x, UNCHANGED)
LOOP(decimal_to_decimal, silt_int128, silt_int128, WITHIN(given.limit), x *given.factor, true)
LOOP(decimal_to_double, silt_int128, double, !given.exact && WITHIN(given.limit),
     (double)(int64_t)x / (double)(int64_t)given.factor, true)
LOOP(date_to_micros, int32_t, int64_t, WITHIN(INT64_MAX / SILT_MICROS_PER_DAY),
     x *SILT_MICROS_PER_DAY, true)
LOOP(micros_to_date, int64_t, int32_t, !given.exact, silt_floor_div(x, SILT_MICROS_PER_DAY), true)

static const cast_loop loops[SILT_TYPE_TIMESTAMP_NTZ + 1][SILT_TYPE_TIMESTAMP_NTZ + 1] = {
    [SILT_TYPE_BYTE] = {TO_NUMBERS(byte)},
    [SILT_TYPE_SHORT] = {TO_NUMBERS(short)},
    [SILT_TYPE_INTEGER] = {TO_NUMBERS(integer)},
    [SILT_TYPE_LONG] = {TO_NUMBERS(long)},
    [SILT_TYPE_FLOAT] = {TO_INTEGERS(float), [SILT_TYPE_DOUBLE] = float_to_double},
    [SILT_TYPE_DOUBLE] = {TO_INTEGERS(double), [SILT_TYPE_FLOAT] = double_to_float},
    [SILT_TYPE_DECIMAL] =
        {[SILT_TYPE_DOUBLE] = decimal_to_double, [SILT_TYPE_DECIMAL] = decimal_to_decimal},
    [SILT_TYPE_DATE] =
        {[SILT_TYPE_TIMESTAMP] = date_to_micros, [SILT_TYPE_TIMESTAMP_NTZ] = date_to_micros},
    [SILT_TYPE_TIMESTAMP] = {[SILT_TYPE_DATE] = micros_to_date},
    [SILT_TYPE_TIMESTAMP_NTZ] = {[SILT_TYPE_DATE] = micros_to_date},
};

bool silt_cast_numbers(const silt_cast_plan *plan, const silt_array *array, void *out) {
    const silt_type *from = plan->from, *to = plan->to;
    if (MAX(from->id, to->id) > SILT_TYPE_TIMESTAMP_NTZ) return false;
    void (*loop)(loop_job *) = loops[from->id][to->id];
    if (!loop || (plan->zone && to->id == SILT_TYPE_TIMESTAMP)) return false;
    loop_job job = {array->values, out, array->length, plan->mode == SILT_CAST_EXACT};
    SCOPED(silt_block_drop) int64_t *local = NULL;
    if (plan->zone && from->id == SILT_TYPE_TIMESTAMP) {
        job.in = local = silt_block_alloc(array->length * sizeof *local);
        if (!local || !silt_zone_to_local_all(plan->zone, array->values, array->length, local))
            return false;
    }
    if (to->id == SILT_TYPE_DECIMAL) {
        int places = to->scale - from->scale;
        if (places < 0) return false;
        job.factor = silt_powers_of_ten[places];
        job.limit = silt_powers_of_ten[to->precision - places];
    } else if (from->id == SILT_TYPE_DECIMAL) { /* One division rounds right if both are exact. */
        job.factor = silt_powers_of_ten[from->scale];
        job.limit = INT64_C(1) << 53;
        if (job.factor > INT64_MAX) return false;
    }
    loop(&job);
    return !job.in_doubt;
}
