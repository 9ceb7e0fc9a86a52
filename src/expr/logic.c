/* Three-valued logic, nulls, and the forms that evaluate an argument only on the rows that reach
 * it. */
#include "expr/function.h"

#include "base/block.h"
#include "column/select.h"

/* Some of the rows being evaluated. */
typedef struct subset {
    silt_rows rows;
    int32_t *places;    /* Among the rows that it was picked from. */
    int32_t *positions; /* In the batch, if they differ. */
} subset;

static void release_subset(subset *some) {
    silt_block_free(some->places);
    silt_block_free(some->positions);
}

static silt_status pick_subset(const silt_rows *rows, const uint8_t *bits, subset *out,
                               silt_error *err) {
    size_t count = silt_bitmap_count(bits, 0, rows->count);
    TRY_ALLOC(out->places = silt_block_alloc(count * sizeof(int32_t)));
    silt_bitmap_positions(bits, rows->count, out->places);
    out->rows = *rows;
    if (count == rows->count) return SILT_OK;
    out->rows.count = count;
    out->rows.positions = out->places;
    if (!rows->positions) return SILT_OK;
    TRY_ALLOC(out->rows.positions = out->positions = silt_block_alloc(count * sizeof(int32_t)));
    for (size_t i = 0; i < count; i++) out->positions[i] = rows->positions[out->places[i]];
    return SILT_OK;
}

/* AND and OR */

typedef struct junction {
    const silt_rows *rows;
    bool decisive;    /* The value that settles a row: false for AND. */
    uint8_t *open;    /* The rows that are not settled. */
    uint8_t *unknown; /* Those that have met a null. If NULL, a null settles a row too. */
} junction;

static void release_junction(junction *state) {
    silt_block_free(state->open);
    silt_block_free(state->unknown);
}

static void absorb_all(junction *state, const silt_array *operand) {
    size_t size = silt_bitmap_size(state->rows->count);
    const uint8_t *values = operand->values, *valid = operand->validity;
    uint8_t *restrict open = state->open, *restrict unknown = state->unknown;
    uint8_t flip = state->decisive ? 0xFF : 0;
    if (!valid) {
        for (size_t i = 0; i < size; i++) open[i] &= values[i] ^ flip;
    } else if (!unknown) {
        for (size_t i = 0; i < size; i++) open[i] &= (values[i] ^ flip) & valid[i];
    } else {
        for (size_t i = 0; i < size; i++) open[i] &= (values[i] ^ flip) | ~valid[i];
        for (size_t i = 0; i < size; i++) unknown[i] |= ~valid[i];
    }
}

static void absorb_some(junction *state, const silt_array *operand, const subset *some) {
    for (size_t i = 0; i < some->rows.count; i++) {
        size_t row = silt_row_in(operand, i), place = (size_t)some->places[i];
        if (!silt_array_is_null(operand, row))
            silt_bit_put(state->open, place, silt_bit_get(operand->values, row) != state->decisive);
        else if (state->unknown)
            silt_bit_set(state->unknown, place);
        else
            silt_bit_clear(state->open, place);
    }
}

static silt_status absorb(junction *state, const silt_expr *operand, size_t open_count,
                          silt_error *err) {
    /* Picking rows out costs about as much as comparing this many. */
    enum { PICKING_COST = 24 };
    size_t count = state->rows->count;
    SCOPED(silt_array_drop) silt_array *result = NULL, *repeated = NULL;
    if (open_count < count && (operand->can_fail || open_count < count / PICKING_COST)) {
        SCOPED(release_subset) subset some = {0};
        TRY(pick_subset(state->rows, state->open, &some, err));
        TRY(silt_evaluate(operand, &some.rows, &result, err));
        absorb_some(state, result, &some);
        return SILT_OK;
    }
    TRY(silt_evaluate(operand, state->rows, &result, err));
    if (result->length != count) TRY(silt_array_repeat(result, 0, count, &repeated, err));
    absorb_all(state, repeated ? repeated : result);
    return SILT_OK;
}

static silt_status absorb_operands(junction *state, const silt_expr *const *operands, size_t count,
                                   silt_error *err) {
    size_t open_count = state->rows->count;
    TRY_ALLOC(state->open = silt_bitmap_new(open_count, true));
    for (size_t i = 0; i < count && open_count > 0; i++) {
        TRY(absorb(state, operands[i], open_count, err));
        if (i + 1 < count) open_count = silt_bitmap_count(state->open, 0, state->rows->count);
    }
    return SILT_OK;
}

static silt_status evaluate_junction(const silt_expr *node, const silt_rows *rows, silt_array **out,
                                     silt_error *err) {
    SCOPED(release_junction) junction state = {rows, node->function->variant};
    TRY_ALLOC(state.unknown = silt_bitmap_new(rows->count, false));
    TRY(absorb_operands(&state, node->arguments, node->argument_count, err));
    for (size_t i = 0; i < silt_bitmap_size(rows->count); i++) {
        state.unknown[i] = ~(state.unknown[i] & state.open[i]);
        state.open[i] ^= state.decisive ? 0xFF : 0;
    }
    TRY_ALLOC(*out = silt_array_new(node->type, rows->count));
    (*out)->values = MOVE(state.open);
    silt_array_set_validity(*out, MOVE(state.unknown));
    return SILT_OK;
}

silt_status silt_evaluate_truth(const silt_expr *condition, const silt_rows *rows, uint8_t **out,
                                silt_error *err) {
    SCOPED(release_junction) junction state = {rows};
    /* One column's conditions stay together, for a single pass over its dictionary. */
    if (silt_expr_calls(condition, "and") && (condition->only_column < 0 || condition->can_fail))
        TRY(absorb_operands(&state, condition->arguments, condition->argument_count, err));
    else
        TRY(absorb_operands(&state, &condition, 1, err));
    *out = MOVE(state.open);
    return SILT_OK;
}

/* NOT and IS NULL */

static silt_status copy_bits(const silt_call *call, const uint8_t *from, bool inverted,
                             silt_array **out, silt_error *err) {
    TRY_ALLOC(*out = silt_array_alloc(call->node->type, call->length));
    uint8_t *to = (*out)->values, flip = inverted ? 0xFF : 0;
    for (size_t i = 0; i < silt_bitmap_size(call->length); i++)
        to[i] = (from ? from[i] : 0xFF) ^ flip;
    return SILT_OK;
}

static silt_status negate(const silt_call *call, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *result = NULL;
    TRY(copy_bits(call, call->in[0]->values, true, &result, err));
    return silt_call_finish(call, &result, out, err);
}

static silt_status test_null(const silt_call *call, silt_array **out, silt_error *err) {
    return copy_bits(call, call->in[0]->validity, call->node->function->variant, out, err);
}

/* CASE and coalesce */

/* A result that is put together from parts, each for some of the rows. */
typedef struct choice {
    const silt_rows *rows;
    uint8_t *open;  /* The rows that have no value yet. */
    int32_t *picks; /* For each row, its place in the parts laid end to end, or -1. */
    silt_array **parts;
    size_t part_count, total;
} choice;

static void release_choice(choice *state) {
    for (size_t i = 0; i < state->part_count; i++) silt_array_drop(&state->parts[i]);
    free(state->parts);
    silt_block_free(state->open);
    silt_block_free(state->picks);
}

static silt_status start_choice(choice *state, const silt_expr *node, silt_error *err) {
    size_t count = state->rows->count;
    TRY_ALLOC(state->open = silt_bitmap_new(count, true));
    TRY_ALLOC(state->picks = silt_block_alloc(count * sizeof *state->picks));
    TRY_ALLOC(state->parts = calloc(node->argument_count, sizeof *state->parts));
    memset(state->picks, 0xFF, count * sizeof *state->picks);
    return SILT_OK;
}

static bool has_open_rows(const choice *state) {
    return silt_bitmap_find(state->open, 0, state->rows->count, true) < state->rows->count;
}

/* Gives `value` to the rows in `bits`, but where it is null only if `takes_null`. */
static silt_status choose(choice *state, const silt_expr *value, const uint8_t *bits,
                          bool takes_null, silt_error *err) {
    SCOPED(release_subset) subset some = {0};
    TRY(pick_subset(state->rows, bits, &some, err));
    if (some.rows.count == 0) return SILT_OK;
    TRY(silt_evaluate(value, &some.rows, &state->parts[state->part_count], err));
    const silt_array *part = state->parts[state->part_count++];
    if (state->total + part->length > INT32_MAX) return silt_array_too_large(err);
    for (size_t i = 0; i < some.rows.count; i++) {
        size_t row = silt_row_in(part, i);
        if (!takes_null && silt_array_is_null(part, row)) continue;
        state->picks[some.places[i]] = (int32_t)(state->total + row);
        silt_bit_clear(state->open, (size_t)some.places[i]);
    }
    state->total += part->length;
    return SILT_OK;
}

static silt_status choose_when(choice *state, const silt_expr *condition, const silt_expr *value,
                               silt_error *err) {
    SCOPED(release_junction) junction reached = {state->rows};
    size_t count = state->rows->count;
    TRY_ALLOC(reached.open = silt_block_alloc(silt_bitmap_size(count)));
    memcpy(reached.open, state->open, silt_bitmap_size(count));
    TRY(absorb(&reached, condition, silt_bitmap_count(state->open, 0, count), err));
    return choose(state, value, reached.open, true, err);
}

static silt_status finish_choice(const choice *state, const silt_type *type, silt_array **out,
                                 silt_error *err) {
    if (state->part_count == 0) {
        TRY_ALLOC(*out = silt_array_nulls(type, 1));
        return SILT_OK;
    }
    SCOPED(silt_array_drop) silt_array *joined = NULL, *typed = NULL;
    TRY(silt_array_concat((const silt_array *const *)state->parts, state->part_count, &joined,
                          err));
    TRY_ALLOC(typed = silt_array_view(joined, type));
    return silt_array_take(typed, state->picks, state->rows->count, out, err);
}

static silt_status evaluate_case(const silt_expr *node, const silt_rows *rows, silt_array **out,
                                 silt_error *err) {
    SCOPED(release_choice) choice state = {rows};
    TRY(start_choice(&state, node, err));
    for (size_t i = 0; i < node->argument_count && has_open_rows(&state); i += 2) {
        if (i + 1 < node->argument_count)
            TRY(choose_when(&state, node->arguments[i], node->arguments[i + 1], err));
        else
            TRY(choose(&state, node->arguments[i], state.open, true, err));
    }
    return finish_choice(&state, node->type, out, err);
}

static silt_status evaluate_coalesce(const silt_expr *node, const silt_rows *rows, silt_array **out,
                                     silt_error *err) {
    SCOPED(release_choice) choice state = {rows};
    TRY(start_choice(&state, node, err));
    for (size_t i = 0; i < node->argument_count && has_open_rows(&state); i++)
        TRY(choose(&state, node->arguments[i], state.open, false, err));
    return finish_choice(&state, node->type, out, err);
}

static silt_status bind_coalesce(silt_binding *call, silt_error *err) {
    return silt_bind_common(call, 0, 1, &call->type, err);
}

static silt_status bind_case(silt_binding *call, silt_error *err) {
    size_t count = 0;
    silt_binding values = *call;
    TRY_ALLOC(values.arguments = ARENA_NEW(call->arena, const silt_expr *, call->count));
    for (size_t i = 0; i < call->count; i++) {
        if (i % 2 || i + 1 == call->count)
            values.arguments[count++] = call->arguments[i];
        else if (call->arguments[i]->type->id > SILT_TYPE_BOOLEAN)
            return silt_bind_mismatch(call, "boolean conditions", err);
        else
            TRY(silt_bind_letter(call, i, 'b', err));
    }
    values.count = count;
    TRY(silt_bind_common(&values, 0, 1, &call->type, err));
    for (size_t i = 0; i < count; i++)
        call->arguments[MIN(2 * i + 1, call->count - 1)] = values.arguments[i];
    return SILT_OK;
}

static silt_status bind_typeof(silt_binding *call, silt_error *err) {
    const silt_type *type = call->arguments[0]->type;
    SCOPED(silt_buffer_release) silt_buffer name = {0};
    if (type == &silt_whole_days_type)
        silt_buffer_text(&name, "interval day");
    else
        silt_type_write_sql(&name, type);
    TRY_ALLOC(!name.failed);
    TRY_ALLOC(call->result = silt_expr_string(call->arena, silt_buffer_bytes(&name)));
    return SILT_OK;
}

enum {
    CONNECTIVE = SILT_TOTAL | SILT_SYNTAX,
    CHOOSES = SILT_CANNOT_FAIL | SILT_ANY_COLLATION,
    NULL_TEST = CHOOSES | SILT_NEVER_NULL
};

const silt_function silt_logic_functions[] = {
    {"and", "b+>b", NULL, false, CONNECTIVE, .lazy = evaluate_junction},
    {"or", "b+>b", NULL, true, CONNECTIVE, .lazy = evaluate_junction},
    {"not", "b>b", NULL, 0, CONNECTIVE, .kernel = negate},
    {"case", "**+", NULL, 0, CHOOSES | SILT_SYNTAX, bind_case, .lazy = evaluate_case},
    {"if", "***", NULL, 0, CHOOSES, bind_case, .lazy = evaluate_case},
    {"isnull", "*>b", NULL, true, NULL_TEST, .kernel = test_null},
    {"isnotnull", "*>b", NULL, false, NULL_TEST, .kernel = test_null},
    {"coalesce", "*+", NULL, 0, CHOOSES, bind_coalesce, .lazy = evaluate_coalesce},
    {"nvl", "**", .flags = CHOOSES, .means = "coalesce(a, b)"},
    {"ifnull", "**", .flags = CHOOSES, .means = "coalesce(a, b)"},
    {"nvl2", "***", .flags = CHOOSES, .means = "if(a IS NOT NULL, b, c)"},
    {"nullif", "**", .means = "if(a = b, NULL, a)"},
    {"nullifzero", "*", .means = "nullif(a, 0)"},
    {"zeroifnull", "*", .means = "coalesce(a, 0)"},
    {"typeof", "*", .flags = SILT_ANY_COLLATION, .bind = bind_typeof},
    {0}};
