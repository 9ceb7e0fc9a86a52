/* Whole columns on a wall clock. */
#include "expr/clock.h"

#include "base/block.h"
#include "base/cpu.h"
#include "column/select.h"

/* Gives NULL, to leave the work to the rows, if memory runs out or a value is near the limits. */
static const int64_t *local_times(const silt_call *call, size_t index, int64_t **block) {
    const silt_array *times = call->in[index];
    const silt_zone *zone = times->type->id == SILT_TYPE_TIMESTAMP ? call->node->zone : NULL;
    if (!zone) return times->values;
    *block = silt_block_alloc(times->length * sizeof **block);
    return *block && silt_zone_to_local_all(zone, times->values, times->length, *block) ? *block
                                                                                        : NULL;
}

/* A constant divisor becomes a multiplication. */
#define TIME_PART(name, unit, limit)                                                               \
    KERNEL(name, (const int64_t *times, size_t count, int32_t *restrict parts),                    \
           (times, count, parts)) {                                                                \
        for (size_t i = 0; i < count; i++)                                                         \
            parts[i] = (int32_t)((uint64_t)silt_floor_mod(times[i], (unit) * (limit)) / (unit));   \
    }
TIME_PART(hours_of, SILT_MICROS_PER_HOUR, 24)
TIME_PART(minutes_of, SILT_MICROS_PER_MINUTE, 60)
TIME_PART(seconds_of, SILT_MICROS_PER_SECOND, 60)

silt_status silt_time_parts(const silt_call *call, silt_array **out, silt_error *err) {
    SCOPED(silt_block_drop) int64_t *block = NULL;
    const int64_t *times = local_times(call, 0, &block);
    if (!times) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *result = silt_array_alloc(call->node->type, call->length);
    TRY_ALLOC(result);
    int unit = call->node->function->variant;
    (unit == 1    ? seconds_of
     : unit == 60 ? minutes_of
                  : hours_of)(times, call->length, result->values);
    return silt_call_finish(call, &result, out, err);
}

/* Each row's period since 1970. */
static bool number_periods(const silt_call *call, size_t index, int64_t period, int64_t *numbers) {
    const silt_array *column = call->in[index];
    size_t count = column->length;
    if (column->type->id == SILT_TYPE_DATE) {
        for (size_t i = 0; i < count; i++) numbers[i] = ((const int32_t *)column->values)[i];
        return true;
    }
    SCOPED(silt_block_drop) int64_t *block = NULL;
    const int64_t *times = local_times(call, index, &block);
    if (!times) return false;
    if (period == SILT_MICROS_PER_DAY)
        for (size_t i = 0; i < count; i++)
            numbers[i] = silt_floor_div(times[i], SILT_MICROS_PER_DAY);
    else
        for (size_t i = 0; i < count; i++) numbers[i] = silt_floor_div(times[i], period);
    return true;
}

/* Gives each row a code, or -1 if it is null, and each code one of its rows. Gives the number of
 * codes, or 0 if the rows are too far apart for this to pay. */
static size_t code_periods(const silt_array *column, const int64_t *numbers, int32_t *codes,
                           int32_t *examples) {
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (size_t i = 0; i < column->length; i++) {
        if (silt_array_is_null(column, i)) continue;
        first = MIN(first, numbers[i]);
        last = MAX(last, numbers[i]);
    }
    if (last < first || (uint64_t)last - (uint64_t)first >= column->length / 2) return 0;
    size_t count = (size_t)(last - first) + 1;
    memset(examples, -1, count * sizeof *examples);
    for (size_t i = 0; i < column->length; i++) {
        codes[i] = silt_array_is_null(column, i) ? -1 : (int32_t)(numbers[i] - first);
        if (codes[i] >= 0) examples[codes[i]] = (int32_t)i;
    }
    return count;
}

silt_status silt_call_by_period(const silt_call *call, size_t index, int64_t period,
                                silt_array **out, silt_error *err) {
    const silt_array *column = call->in[index];
    if (call->length == 1 || call->in[1 - index]->length > 1) return SILT_OK;
    SCOPED(silt_block_drop) int64_t *numbers = silt_block_alloc(call->length * sizeof *numbers);
    SCOPED(silt_block_drop) int32_t *codes = silt_block_alloc(2 * call->length * sizeof *codes);
    TRY_ALLOC(numbers && codes);
    int32_t *examples = codes + call->length;
    if (!number_periods(call, index, period, numbers)) return SILT_OK;
    size_t count = code_periods(column, numbers, codes, examples);
    if (count == 0) return SILT_OK;

    SCOPED(silt_array_drop) silt_array *sample = NULL, *results = NULL;
    TRY(silt_array_take(column, examples, count, &sample, err));
    silt_array *in[] = {call->in[0], call->in[1]};
    in[index] = sample;
    TRY(silt_call_by_rows(&(silt_call){call->node, in, COUNT_OF(in), count}, &results, err));
    return silt_array_take(results, codes, call->length, out, err);
}
