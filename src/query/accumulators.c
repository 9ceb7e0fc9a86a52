/* The aggregate functions, with Spark's result types. To add one, add an entry to `functions`. */
#include "query/aggregate.h"

#include "base/block.h"
#include "base/decimal.h"
#include "base/limits.h"
#include "column/compare.h"
#include "column/select.h"
#include "column/sort_key.h"
#include "expr/parser.h"

#include <stdio.h>

/* Runs `step` with `state` and `row` for each row. A lone group's state stays in registers. */
#define FOR_EACH_ROW(State, step)                                                                  \
    do {                                                                                           \
        State *all = states, lone = all[0], *state = &lone;                                        \
        const size_t count = input->count;                                                         \
        if (input->groups) {                                                                       \
            for (size_t row = 0; row < count; row++) {                                             \
                state = &all[input->groups[row]];                                                  \
                step;                                                                              \
            }                                                                                      \
        } else {                                                                                   \
            for (size_t row = 0; row < count; row++) step;                                         \
            all[0] = lone;                                                                         \
        }                                                                                          \
    } while (0)

static silt_status add_count(void *states, const silt_aggregate_input *input, silt_error *err) {
    (void)err;
    int64_t *counts = states;
    if (!input->groups) *counts += (int64_t)input->count;
    for (size_t row = 0; input->groups && row < input->count; row++) counts[input->groups[row]]++;
    return SILT_OK;
}

static silt_status finish_count(const silt_accumulator *self, const void *state, silt_builder *out,
                                silt_error *err) {
    (void)self, (void)err;
    silt_builder_integer(out, *(const int64_t *)state);
    return SILT_OK;
}

static bool bind_count(const silt_type *type, silt_accumulator *out) {
    (void)type;
    *out = (silt_accumulator){.result = silt_type_of(SILT_TYPE_LONG),
                              .state_size = sizeof(int64_t),
                              .add = add_count,
                              .finish = finish_count};
    return true;
}

/* An exact sum overflows only if its final value does, so the order of rows cannot matter. */
typedef struct total {
    union {
        silt_int128 exact;
        double real;
    };
    int64_t count;
    int64_t wraps; /* How often `exact` ran past its top, less how often past its bottom. */
} total;

static inline void add_decimal(total *state, silt_int128 value) {
    if (__builtin_add_overflow(state->exact, value, &state->exact))
        state->wraps += value > 0 ? 1 : -1;
}

#define ADD_TOTALS(T, add)                                                                         \
    do {                                                                                           \
        const T *values = input->values->values;                                                   \
        FOR_EACH_ROW(total, (add, state->count++));                                                \
    } while (0)

static silt_status add_total(void *states, const silt_aggregate_input *input, silt_error *err) {
    (void)err;
    switch (input->values->type->id) {
    case SILT_TYPE_DOUBLE: ADD_TOTALS(double, state->real += values[row]); break;
    case SILT_TYPE_DECIMAL: ADD_TOTALS(silt_int128, add_decimal(state, values[row])); break;
    case SILT_TYPE_INTEGER:
    case SILT_TYPE_YEAR_MONTH: ADD_TOTALS(int32_t, state->exact += values[row]); break;
    default: ADD_TOTALS(int64_t, state->exact += values[row]);
    }
    return SILT_OK;
}

static silt_status fail_overflow(const silt_accumulator *self, const char *function,
                                 silt_error *err) {
    return silt_fail_as(err, SILT_BAD_VALUE, "ARITHMETIC_OVERFLOW",
                        "%s overflows %s; cast its argument to a wider type, such as DOUBLE",
                        function, silt_type_name(self->result).text);
}

/* Appends an integer, an interval or an unscaled decimal; false if the type cannot hold it. */
static bool append_exact(silt_builder *out, silt_int128 exact) {
    if (out->type->id == SILT_TYPE_DECIMAL) {
        silt_builder_value(out, &(silt_value){.decimal = exact});
        return silt_decimal_fits(exact, out->type->precision);
    }
    silt_builder_integer(out, (int64_t)exact);
    return exact == (out->type->id == SILT_TYPE_YEAR_MONTH ? (int32_t)exact : (int64_t)exact);
}

static silt_status finish_sum(const silt_accumulator *self, const void *state, silt_builder *out,
                              silt_error *err) {
    const total *sum = state;
    if (sum->count == 0)
        silt_builder_null(out);
    else if (self->result->id == SILT_TYPE_DOUBLE)
        silt_builder_value(out, &(silt_value){.real = sum->real});
    else if (sum->wraps || !append_exact(out, sum->exact))
        return fail_overflow(self, "sum", err);
    return SILT_OK;
}

static silt_status finish_average(const silt_accumulator *self, const void *state,
                                  silt_builder *out, silt_error *err) {
    const total *sum = state;
    if (sum->count == 0) {
        silt_builder_null(out);
    } else if (self->result->id == SILT_TYPE_DOUBLE) {
        double real = self->argument->id == SILT_TYPE_DOUBLE ? sum->real : (double)sum->exact;
        silt_builder_value(out, &(silt_value){.real = real / (double)sum->count});
    } else {
        silt_decimal dividend = {sum->exact, self->argument->scale}, divisor = {sum->count, 0};
        silt_int128 mean;
        if (sum->wraps || !silt_decimal_fits(sum->exact, SILT_MAX_DECIMAL_PRECISION) ||
            !silt_decimal_divide(dividend, divisor, SILT_MAX_DECIMAL_PRECISION, self->result->scale,
                                 &mean) ||
            !append_exact(out, mean))
            return fail_overflow(self, "avg", err);
    }
    return SILT_OK;
}

static const silt_type *wider_decimal(const silt_type *type, int more_digits, int more_scale) {
    return silt_decimal_type(MIN(type->precision + more_digits, SILT_MAX_DECIMAL_PRECISION),
                             MIN(type->scale + more_scale, SILT_MAX_DECIMAL_PRECISION));
}

static bool bind_sum(const silt_type *type, silt_accumulator *out) {
    *out = (silt_accumulator){type,
                              type,
                              .nullable = true,
                              .state_size = sizeof(total),
                              .add = add_total,
                              .finish = finish_sum};
    if (silt_type_is_integer(type)) {
        out->result = silt_type_of(SILT_TYPE_LONG);
        if (type->id != SILT_TYPE_LONG) out->argument = silt_type_of(SILT_TYPE_INTEGER);
    } else if (type->id == SILT_TYPE_DECIMAL) {
        out->result = wider_decimal(type, 10, 0);
    } else if (silt_type_is_floating(type) || type->id == SILT_TYPE_STRING ||
               type->id == SILT_TYPE_VOID) {
        out->argument = out->result = silt_type_of(SILT_TYPE_DOUBLE);
    } else {
        return type->id == SILT_TYPE_YEAR_MONTH || type->id == SILT_TYPE_DAY_TIME;
    }
    return true;
}

static bool bind_average(const silt_type *type, silt_accumulator *out) {
    if (!bind_sum(type, out)) return false;
    out->finish = finish_average;
    if (silt_type_is_integer(type)) out->result = silt_type_of(SILT_TYPE_DOUBLE);
    if (type->id == SILT_TYPE_DECIMAL) out->result = wider_decimal(type, 4, 4);
    return true;
}

/* The least or greatest value so far. While a batch is added, a better row is only noted in
 * `row_after`; its value is copied once, at the end. */
typedef struct extreme {
    silt_value value; /* A string's bytes are from malloc. */
    union {
        uint64_t word;
        silt_array *nested; /* Of one row. */
    };
    uint32_t row_after; /* The row plus one, or 0. */
    bool is_set, owns_bytes, owns_nested;
} extreme;

static void release_extreme(void *state) {
    extreme *best = state;
    if (best->owns_bytes) free((void *)best->value.bytes.data);
    if (best->owns_nested) silt_array_drop(&best->nested);
    best->owns_bytes = best->owns_nested = false;
}

#define NOTE_IF(is_better)                                                                         \
    FOR_EACH_ROW(extreme, if (!(state->is_set || state->row_after) || (is_better))                 \
                              state->row_after = (uint32_t)row + 1)

static inline void note_word(extreme *state, uint64_t word, size_t row) {
    if ((state->is_set || state->row_after) && word <= state->word) return;
    state->word = word;
    state->row_after = (uint32_t)row + 1;
}

static silt_status note_words(void *states, const silt_aggregate_input *input, int sign,
                              silt_error *err) {
    SCOPED(silt_block_drop) uint64_t *words = silt_block_alloc(input->count * sizeof *words);
    TRY_ALLOC(words);
    silt_sort_words(input->values, 0, input->count, words);
    uint64_t flip = sign < 0 ? UINT64_MAX : 0;
    FOR_EACH_ROW(extreme, note_word(state, words[row] ^ flip, row));
    return SILT_OK;
}

static inline int compare_decimal(const extreme *state, const silt_int128 *values, size_t row) {
    silt_int128 best = state->row_after ? values[state->row_after - 1] : state->value.decimal;
    return (values[row] > best) - (values[row] < best);
}

static inline int compare_bytes(const extreme *state, const silt_array *values, size_t row) {
    silt_bytes best =
        state->row_after ? silt_array_bytes(values, state->row_after - 1) : state->value.bytes;
    return silt_bytes_compare(silt_array_bytes(values, row), best);
}

static int compare_nested(const extreme *state, const silt_array *values, size_t row) {
    if (state->row_after) return silt_rows_compare(values, row, values, state->row_after - 1);
    return silt_rows_compare(values, row, state->nested, 0);
}

static silt_status keep_noted(extreme *best, const silt_aggregate_input *input, silt_error *err) {
    const silt_array *values = input->values;
    int32_t row = (int32_t)best->row_after - 1;
    if (best->owns_bytes) *input->held -= best->value.bytes.size;
    if (best->owns_nested) *input->held -= sizeof(silt_array) + silt_array_size(best->nested);
    release_extreme(best);
    best->row_after = 0;
    best->is_set = true;
    if (silt_type_is_nested(values->type)) {
        TRY(silt_array_take(values, &row, 1, &best->nested, err));
        best->owns_nested = true;
        *input->held += sizeof(silt_array) + silt_array_size(best->nested);
        return SILT_OK;
    }
    best->value = silt_array_value(values, row);
    if (!silt_type_is_bytes(values->type)) return SILT_OK;
    char *copy = malloc(best->value.bytes.size + 1);
    TRY_ALLOC(copy);
    if (best->value.bytes.size) memcpy(copy, best->value.bytes.data, best->value.bytes.size);
    best->value.bytes.data = copy;
    best->owns_bytes = true;
    *input->held += best->value.bytes.size;
    return SILT_OK;
}

/* `sign` is 1 for the greatest and -1 for the least. */
static silt_status add_extreme(void *states, const silt_aggregate_input *input, int sign,
                               silt_error *err) {
    const silt_array *values = input->values;
    if (silt_type_has_sort_word(values->type))
        TRY(note_words(states, input, sign, err));
    else if (silt_type_is_bytes(values->type))
        NOTE_IF((int64_t)sign * compare_bytes(state, values, row) > 0);
    else if (silt_type_is_nested(values->type))
        NOTE_IF((int64_t)sign * compare_nested(state, values, row) > 0);
    else
        NOTE_IF(sign * compare_decimal(state, values->values, row) > 0);

    for (size_t row = 0; row < (input->groups ? input->count : 1); row++) {
        extreme *best = (extreme *)states + (input->groups ? input->groups[row] : 0);
        if (best->row_after) TRY(keep_noted(best, input, err));
    }
    return SILT_OK;
}

static silt_status add_least(void *states, const silt_aggregate_input *input, silt_error *err) {
    return add_extreme(states, input, -1, err);
}

static silt_status add_greatest(void *states, const silt_aggregate_input *input, silt_error *err) {
    return add_extreme(states, input, 1, err);
}

static silt_status finish_extreme(const silt_accumulator *self, const void *state,
                                  silt_builder *out, silt_error *err) {
    (void)self, (void)err;
    const extreme *best = state;
    if (!best->is_set)
        silt_builder_null(out);
    else if (best->owns_nested)
        silt_builder_range(out, best->nested, 0, 1);
    else
        silt_builder_value(out, &best->value);
    return SILT_OK;
}

static bool bind_least(const silt_type *type, silt_accumulator *out) {
    *out = (silt_accumulator){type,
                              type,
                              .nullable = true,
                              .compares = true,
                              .state_size = sizeof(extreme),
                              .add = add_least,
                              .finish = finish_extreme,
                              .release = release_extreme};
    return true;
}

static bool bind_greatest(const silt_type *type, silt_accumulator *out) {
    bind_least(type, out);
    out->add = add_greatest;
    return true;
}

static const struct {
    const char *name;
    bool (*bind)(const silt_type *type, silt_accumulator *out); /* False for a wrong type. */
    bool takes_any_number; /* Of arguments; the others take one. */
} functions[] = {
    {"avg", bind_average},  {"count", bind_count, true}, {"max", bind_greatest},
    {"mean", bind_average}, {"min", bind_least},         {"sum", bind_sum},
};

silt_status silt_accumulator_find(const char *name, const silt_type *type, size_t count,
                                  silt_accumulator *out, silt_error *err) {
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(functions[i].name, name) != 0) continue;
        if (count != 1 && !functions[i].takes_any_number)
            return silt_fail_as(err, SILT_INVALID, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                                "%s takes one argument, not %zu; give it one column or expression",
                                name, count);
        if (functions[i].bind(type, out)) return SILT_OK;
        return silt_fail_as(err, SILT_INVALID, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                            "%s takes numbers or intervals, not %s; cast its argument", name,
                            silt_type_name(type).text);
    }
    char what[100];
    snprintf(what, sizeof what, "aggregates such as %s", name);
    return silt_fail_needs_engine(what, err);
}
