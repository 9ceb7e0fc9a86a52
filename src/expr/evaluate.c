/* Evaluates bound expressions a column at a time. Constants stay one row long until the end. */
#include "expr/function.h"

#include "base/block.h"
#include "base/cpu.h"
#include "column/format.h"
#include "column/select.h"

/* Row by row */

silt_status silt_row_fail(const silt_row *row, const char *class_name, const char *problem) {
    if (row->node->function->flags & SILT_NULL_ON_ERROR) return SILT_BAD_VALUE;
    SCOPED(silt_buffer_release) silt_buffer values = {0};
    for (size_t i = 0; i < row->count; i++) {
        silt_value value = row->in[i];
        if (!value.is_null && silt_type_is_bytes(silt_row_type(row, i)))
            value.bytes = silt_utf8_prefix(value.bytes, 100);
        if (i > 0) silt_buffer_text(&values, " and ");
        silt_value_write_sql(&values, silt_row_type(row, i), &value);
    }
    return silt_fail_as(row->err, SILT_BAD_VALUE, class_name, "%s fails for %s: %s",
                        silt_expr_describe(row->node).text, silt_buffer_string(&values), problem);
}

silt_status silt_row_overflow(const silt_row *row) {
    const silt_type *type = row->node->type;
    if (silt_type_is_datetime(type))
        return silt_row_fail(row, "DATETIME_OVERFLOW",
                             "the result is out of range; check the values");
    bool is_narrow = type->id <= SILT_TYPE_SHORT && row->count == 2;
    return silt_row_fail(row,
                         type->id == SILT_TYPE_DECIMAL
                             ? "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
                         : silt_type_is_interval(type) ? "INTERVAL_ARITHMETIC_OVERFLOW"
                         : is_narrow                   ? "BINARY_ARITHMETIC_OVERFLOW"
                                                       : "ARITHMETIC_OVERFLOW",
                         "the result overflows its type; CAST to a wider one first");
}

silt_status silt_row_integer(silt_row *row, silt_int128 value) {
    int64_t most = silt_integer_max(row->node->type);
    if (value > most || value < -most - 1) return silt_row_overflow(row);
    row->out.integer = (int64_t)value;
    return SILT_OK;
}

static void release_row(silt_row *row) {
    if (row->state) row->release_state(row->state);
    silt_buffer_release(&row->text);
}

static silt_status compute_row(const silt_function *function, silt_row *row, silt_error *err) {
    row->out = (silt_value){0};
    row->text.size = 0;
    silt_status status = function->row(row);
    if (status == SILT_BAD_VALUE && function->flags & SILT_NULL_ON_ERROR)
        row->out.is_null = true;
    else if (status != SILT_OK)
        return status == SILT_NO_MEMORY ? silt_no_memory(err) : status;
    TRY_ALLOC(!row->text.failed);
    if (silt_type_is_bytes(row->node->type) && !row->out.bytes.data)
        row->out.bytes = silt_buffer_bytes(&row->text);
    return SILT_OK;
}

/* Writes the commonest types in place, which is several times faster than a call for each. */
static inline void read_value(const silt_array *array, size_t row, silt_value *out) {
    silt_type_id id = array->type->id;
    if ((out->is_null = silt_array_is_null(array, row))) return;
    if (array->offsets)
        out->bytes = silt_array_bytes(array, row);
    else if (id == SILT_TYPE_INTEGER || id == SILT_TYPE_DATE)
        out->integer = ((const int32_t *)array->values)[row];
    else if (id == SILT_TYPE_LONG || id == SILT_TYPE_DOUBLE || id == SILT_TYPE_TIMESTAMP)
        memcpy(&out->integer, (const int64_t *)array->values + row, sizeof out->integer);
    else
        *out = silt_array_value(array, row);
}

silt_status silt_call_by_rows(const silt_call *call, silt_array **out, silt_error *err) {
    const silt_function *function = call->node->function;
    SCOPED(silt_malloc_drop) silt_value *in = malloc((call->count + 1) * sizeof *in);
    SCOPED(silt_builder_release) silt_builder builder = {0};
    SCOPED(release_row) silt_row row = {call->node, function->variant, in, call->count};
    TRY_ALLOC(in);
    TRY(silt_builder_init(&builder, call->node->type, err));
    row.elements = builder.child_count ? builder.children : NULL;
    row.err = err;
    for (size_t i = 0; i < call->length; i++) {
        bool has_null = false;
        for (size_t k = 0; k < call->count; k++) {
            if (i == 0 || call->in[k]->length > 1) read_value(call->in[k], i, &in[k]);
            has_null |= in[k].is_null;
        }
        if (has_null && !(function->flags & SILT_SEES_NULLS))
            row.out.is_null = true;
        else
            TRY(compute_row(function, &row, err));
        if (row.out.is_null)
            silt_builder_null(&builder);
        else if (row.elements)
            silt_builder_close(&builder);
        else
            silt_builder_value(&builder, &row.out);
    }
    return silt_builder_finish(&builder, out, err);
}

/* Calls */

silt_status silt_call_finish(const silt_call *call, silt_array **result, silt_array **out,
                             silt_error *err) {
    for (size_t i = 0; i < call->count; i++) {
        const silt_array *argument = call->in[i];
        if (argument->null_count == argument->length) {
            TRY_ALLOC(*out = silt_array_nulls(call->node->type, call->length));
            return SILT_OK;
        }
        if (argument->null_count) TRY_ALLOC(silt_array_add_nulls(*result, argument));
    }
    *out = MOVE(*result);
    return SILT_OK;
}

typedef struct arrays {
    silt_array **items;
    size_t count;
} arrays;

static void release_arrays(arrays *list) {
    for (size_t i = 0; i < list->count; i++) silt_array_drop(&list->items[i]);
    free(list->items);
}

static silt_status evaluate_call(const silt_expr *node, const silt_rows *rows, silt_array **out,
                                 silt_error *err) {
    const silt_function *function = node->function;
    if (function->lazy) return function->lazy(node, rows, out, err);
    SCOPED(release_arrays) arrays in = {calloc(node->argument_count + 1, sizeof *in.items)};
    TRY_ALLOC(in.items);
    silt_call call = {node, in.items, node->argument_count, 1};
    if (function->flags & SILT_RANDOM) call.length = rows->count;
    for (; in.count < call.count; in.count++) {
        TRY(silt_evaluate(node->arguments[in.count], rows, &in.items[in.count], err));
        call.length = MAX(call.length, in.items[in.count]->length);
    }
    *out = NULL;
    if (function->kernel) TRY(function->kernel(&call, out, err));
    return *out ? SILT_OK : silt_call_by_rows(&call, out, err);
}

/* Columns */

static silt_status pick_rows(const silt_array *array, const silt_rows *rows, silt_array **out,
                             silt_error *err) {
    if (rows->positions) return silt_array_take(array, rows->positions, rows->count, out, err);
    *out = silt_array_retain(array);
    return SILT_OK;
}

static silt_status read_column(const silt_expr *node, const silt_rows *rows, silt_array **out,
                               silt_error *err) {
    SCOPED(silt_array_drop) silt_array *picked = NULL;
    TRY(pick_rows(rows->substitute ? rows->substitute : rows->batch->children[node->position], rows,
                  &picked, err));
    return silt_array_decode(picked, out, err);
}

enum { CHUNK = 1024 };

KERNEL(look_up_bits, (const int32_t *codes, size_t count, const uint8_t *table, uint8_t *bits),
       (codes, count, table, bits)) {
    uint8_t bytes[CHUNK];
    for (size_t first = 0; first < count; first += CHUNK) {
        size_t size = MIN(count - first, CHUNK);
        for (size_t i = 0; i < size; i++) bytes[i] = table[codes[first + i]];
        silt_bitmap_pack(bits + first / 8, bytes, size);
    }
}

/* Gives each row of `coded` the bit of its entry, and each null row the one after the entries. */
static uint8_t *spread_bits(const silt_array *coded, const uint8_t *entry_bits) {
    size_t entries = coded->dictionary->length;
    SCOPED(silt_malloc_drop) uint8_t *table = malloc(entries);
    uint8_t *bits = table ? silt_block_alloc(silt_bitmap_size(coded->length)) : NULL;
    if (!bits) return NULL;
    for (size_t i = 0; i < entries; i++) table[i] = silt_bit_get(entry_bits, i);
    look_up_bits(coded->values, coded->length, table, bits);
    if (!coded->validity) return bits;
    uint8_t for_nulls = silt_bit_get(entry_bits, entries) ? 0xFF : 0;
    for (size_t i = 0; i < silt_bitmap_size(coded->length); i++)
        bits[i] = (bits[i] & coded->validity[i]) | (for_nulls & ~coded->validity[i]);
    return bits;
}

static silt_status spread_booleans(const silt_array *coded, const silt_array *results,
                                   silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *spread = silt_array_new(results->type, coded->length);
    TRY_ALLOC(spread && (spread->values = spread_bits(coded, results->values)));
    if (results->null_count == 1 && coded->validity &&
        silt_array_is_null(results, results->length - 1)) {
        TRY_ALLOC(silt_array_add_nulls(spread, coded));
    } else if (results->null_count) {
        uint8_t *validity = spread_bits(coded, results->validity);
        TRY_ALLOC(validity);
        silt_array_set_validity(spread, validity);
    }
    *out = MOVE(spread);
    return SILT_OK;
}

/* From a result for each entry of the dictionary, and then one for null if the column has any. */
static silt_status spread_results(const silt_array *coded, const silt_array *results,
                                  silt_array **out, silt_error *err) {
    if (results->length == 1) {
        *out = silt_array_retain(results);
        return SILT_OK;
    }
    if (results->type->id == SILT_TYPE_BOOLEAN) return spread_booleans(coded, results, out, err);
    const int32_t *codes = coded->values;
    if (!coded->validity) return silt_array_take(results, codes, coded->length, out, err);
    SCOPED(silt_block_drop) int32_t *picks = silt_block_alloc(coded->length * sizeof *picks);
    TRY_ALLOC(picks);
    for (size_t i = 0; i < coded->length; i++)
        picks[i] = silt_bit_get(coded->validity, i) ? codes[i] : (int32_t)results->length - 1;
    return silt_array_take(results, picks, coded->length, out, err);
}

static silt_status evaluate_dictionary(const silt_expr *node, const silt_array *column,
                                       const silt_rows *rows, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *coded = NULL, *null = NULL, *with_null = NULL;
    SCOPED(silt_array_drop) silt_array *results = NULL;
    TRY(pick_rows(column, rows, &coded, err));
    const silt_array *entries = column->dictionary;
    if (coded->validity) {
        TRY_ALLOC(null = silt_array_nulls(entries->type, 1));
        TRY(silt_array_concat((const silt_array *[]){entries, null}, 2, &with_null, err));
        entries = with_null;
    }
    silt_rows all = {.substitute = entries, .count = entries->length, .must_decode = true};
    if (coded->dictionary && silt_evaluate(node, &all, &results, NULL) == SILT_OK)
        return spread_results(coded, results, out, err);
    /* The entry that failed may be one that no row holds, and rows that are all null lose their
     * codes. */
    silt_rows decoded = *rows;
    decoded.must_decode = true;
    return silt_evaluate(node, &decoded, out, err);
}

/* The one column that `node` reads, if evaluating its dictionary is less work. */
static const silt_array *coded_source(const silt_expr *node, const silt_rows *rows) {
    if (node->only_column < 0 || node->is_random || rows->must_decode) return NULL;
    const silt_array *column = rows->batch->children[node->only_column];
    const silt_array *entries = column->dictionary;
    return entries && entries->length > 0 && entries->length < rows->count ? column : NULL;
}

silt_status silt_evaluate(const silt_expr *expr, const silt_rows *rows, silt_array **out,
                          silt_error *err) {
    if (expr->kind == SILT_EXPR_COLUMN) return read_column(expr, rows, out, err);
    if (expr->kind == SILT_EXPR_LITERAL) {
        if (!expr->value.is_null)
            return silt_array_repeat_value(expr->type, &expr->value, 1, out, err);
        TRY_ALLOC(*out = silt_array_nulls(expr->type, 1));
        return SILT_OK;
    }
    const silt_array *coded = coded_source(expr, rows);
    if (coded) return evaluate_dictionary(expr, coded, rows, out, err);
    if (expr->kind == SILT_EXPR_CALL) return evaluate_call(expr, rows, out, err);

    SCOPED(silt_array_drop) silt_array *operand = NULL, *field = NULL;
    TRY(silt_evaluate(expr->arguments[0], rows, &operand, err));
    if (expr->kind == SILT_EXPR_CAST)
        return silt_cast(operand, expr->type, expr->cast_mode, expr->zone, out, err);
    TRY_ALLOC(field = silt_array_field(operand, expr->position));
    return silt_array_decode(field, out, err);
}

silt_status silt_expr_evaluate(const silt_expr *expr, const silt_array *batch, silt_array **out,
                               silt_error *err) {
    if (batch->length == 0) {
        TRY_ALLOC(*out = silt_array_nulls(expr->type, 0));
        return SILT_OK;
    }
    SCOPED(silt_array_drop) silt_array *result = NULL;
    TRY(silt_evaluate(expr, &(silt_rows){.batch = batch, .count = batch->length}, &result, err));
    if (result->length != batch->length)
        return silt_array_repeat(result, 0, batch->length, out, err);
    *out = MOVE(result);
    return SILT_OK;
}

silt_status silt_expr_select(const silt_expr *condition, const silt_array *batch, uint8_t **keep,
                             silt_error *err) {
    if (batch->length > 0)
        return silt_evaluate_truth(condition, &(silt_rows){.batch = batch, .count = batch->length},
                                   keep, err);
    TRY_ALLOC(*keep = silt_bitmap_new(0, false));
    return SILT_OK;
}
