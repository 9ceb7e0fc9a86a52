#include "table/define/rules.h"

#include "base/block.h"
#include "column/format.h"
#include "column/select.h"
#include "expr/function.h"
#include "table/define/stored.h"
#include "table/write/conform.h"

enum { SHOWN_VALUE_BYTES = 100, SHOWN_ROW_BYTES = 800 };

typedef struct rule {
    silt_stored stored;
    const silt_expr *condition; /* For a generated column, that it holds its expression's value. */
} rule;

struct silt_rules {
    const silt_type *schema;
    const silt_zone *zone;
    const silt_conformer *conformer; /* From the schema to itself. */
    const silt_expr **generations;
    bool *nulls_empty; /* For each column. */
    rule *items;
    size_t count;
};

static silt_status bind_rule(silt_rules *rules, rule *item, silt_arena *arena, silt_error *err) {
    const silt_stored *stored = &item->stored;
    TRY(silt_stored_bind(stored, rules->schema, rules->zone, arena, &item->condition, err));
    if (stored->kind != SILT_STORED_GENERATION) return SILT_OK;
    silt_scope scope = {.schema = rules->schema, .zone = rules->zone};
    silt_binding binding = {arena, &scope};
    if (rules->nulls_empty[stored->column]) {
        const silt_expr *pair[] = {
            item->condition,
            silt_expr_literal(arena, item->condition->type, (silt_value){.bytes = {"", 0}})};
        TRY_ALLOC(pair[1]);
        TRY(silt_bind_call(&binding, "nullif", pair, 2, &item->condition, err));
    }
    rules->generations[stored->column] = item->condition;
    const silt_expr *sides[] = {silt_expr_column(arena, rules->schema, stored->column),
                                item->condition};
    return silt_bind_call(&binding, "<=>", sides, 2, &item->condition, err);
}

silt_status silt_rules_new(const silt_metadata *metadata, const silt_zone *zone, silt_arena *arena,
                           const silt_rules **out, silt_error *err) {
    const silt_type *schema = metadata->schema;
    silt_rules *rules = ARENA_NEW(arena, silt_rules, 1);
    TRY_ALLOC(rules);
    *rules = (silt_rules){schema, zone};
    const silt_stored *stored;
    TRY(silt_stored_list(metadata, arena, &stored, &rules->count, err));
    rules->items = ARENA_NEW(arena, rule, rules->count);
    rules->generations = ARENA_NEW(arena, const silt_expr *, schema->field_count);
    rules->nulls_empty = ARENA_NEW(arena, bool, schema->field_count);
    TRY_ALLOC(rules->items && rules->generations && rules->nulls_empty);
    for (size_t i = 0; rules->count > 0 && i < metadata->partition_count; i++) {
        const silt_field *field = silt_partition_field(metadata, i);
        rules->nulls_empty[metadata->partition_columns[i]] =
            field->nullable && silt_type_is_bytes(field->type);
    }
    for (size_t i = 0; i < rules->count; i++) {
        rules->items[i].stored = stored[i];
        TRY(bind_rule(rules, &rules->items[i], arena, err));
    }
    *out = rules;
    return silt_conformer_new(schema, schema, SILT_BY_POSITION_STORE, zone, arena,
                              &rules->conformer, err);
}

const silt_expr *silt_rules_generation(const silt_rules *rules, size_t column) {
    return rules->generations[column];
}

silt_status silt_rules_null_empty(const silt_rules *rules, size_t column, silt_array **values,
                                  silt_error *err) {
    if (!rules->nulls_empty[column]) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *given = MOVE(*values);
    TRY_ALLOC(*values = silt_array_view(given, given->type));
    uint8_t *filled = silt_block_zeroed(silt_bitmap_size(given->length));
    TRY_ALLOC(filled);
    for (size_t row = 0; row < given->length; row++)
        if (!silt_array_is_null(given, row) && silt_array_bytes(given, row).size > 0)
            silt_bit_set(filled, row);
    silt_array_set_validity(*values, filled);
    return SILT_OK;
}

static bool is_marked(void *marks, const silt_expr *node) {
    return node->kind == SILT_EXPR_COLUMN && ((const bool *)marks)[node->position];
}

static bool reads_any(const rule *item, const bool *columns) {
    return silt_expr_any(item->condition, is_marked, (void *)columns);
}

void silt_rules_mark_inputs(const silt_rules *rules, const bool *changed, bool *used) {
    for (size_t i = 0; i < rules->count; i++)
        if (reads_any(&rules->items[i], changed))
            silt_expr_mark_columns(rules->items[i].condition, used);
}

static silt_status show_value(silt_buffer *out, const silt_array *column, size_t row,
                              const silt_zone *zone, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *taken = NULL;
    SCOPED(silt_array_drop) silt_array *plain = NULL;
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    TRY(silt_array_take(column, &(int32_t){(int32_t)row}, 1, &taken, err));
    TRY(silt_array_decode(taken, &plain, err));
    TRY(silt_row_write_shown(&text, plain, 0, zone, err));
    silt_bytes shown = silt_utf8_prefix(silt_buffer_bytes(&text), SHOWN_VALUE_BYTES);
    if (plain->type->id == SILT_TYPE_STRING && plain->null_count == 0)
        silt_quote_string(out, shown);
    else
        silt_buffer_append(out, shown.data, shown.size);
    if (shown.size < text.size) silt_buffer_text(out, "...");
    return SILT_OK;
}

silt_status silt_rules_show_row(silt_buffer *out, const silt_array *rows, size_t row,
                                const bool *shown, const silt_zone *zone, silt_error *err) {
    for (size_t i = 0; i < rows->child_count && out->size < SHOWN_ROW_BYTES; i++) {
        if (shown && !shown[i]) continue;
        silt_buffer_text(out, out->size ? ", " : " with values ");
        silt_quote_name_if_needed(out, rows->type->fields[i].name);
        silt_buffer_text(out, " = ");
        TRY(show_value(out, rows->children[i], row, zone, err));
    }
    return SILT_OK;
}

static silt_status report_violation(const silt_rules *rules, const rule *item,
                                    const silt_array *rows, size_t row, silt_error *err) {
    SCOPED(silt_malloc_drop) bool *used = calloc(rules->schema->field_count, sizeof *used);
    SCOPED(silt_buffer_release) silt_buffer values = {0};
    TRY_ALLOC(used);
    silt_expr_mark_columns(item->condition, used);
    TRY(silt_rules_show_row(&values, rows, row, used, rules->zone, err));
    return silt_fail_as(
        err, SILT_BAD_VALUE, "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES", "%s violated by row%s; %s",
        silt_stored_describe(&item->stored).text, silt_buffer_string(&values),
        item->stored.kind == SILT_STORED_GENERATION ? "leave the column out, and it is computed"
                                                    : "correct the row, or leave it out");
}

/* As in Spark, a condition that is null is violated. */
static silt_status check_rule(const silt_rules *rules, const rule *item, const silt_array *rows,
                              silt_error *err) {
    SCOPED(silt_block_drop) uint8_t *holds = NULL;
    silt_status status = silt_expr_select(item->condition, rows, &holds, err);
    if (status != SILT_OK) {
        silt_error_prefix(err, "in %s: ", silt_stored_describe(&item->stored).text);
        return status;
    }
    size_t row = silt_bitmap_find(holds, 0, rows->length, false);
    return row == rows->length ? SILT_OK : report_violation(rules, item, rows, row, err);
}

silt_status silt_rules_check(const silt_rules *rules, const bool *computed, const silt_array *rows,
                             silt_error *err) {
    for (size_t i = 0; rows->length > 0 && i < rules->count; i++) {
        const rule *item = &rules->items[i];
        if (item->stored.kind != SILT_STORED_GENERATION || !computed[item->stored.column])
            TRY(check_rule(rules, item, rows, err));
    }
    return SILT_OK;
}

silt_status silt_rules_fit_column(const silt_rules *rules, size_t column, silt_array **values,
                                  silt_error *err) {
    SCOPED(silt_array_drop) silt_array *given = MOVE(*values);
    return silt_conform_column(rules->conformer, column, given, values, err);
}

silt_status silt_rules_check_update(const silt_rules *rules, const bool *changed,
                                    const silt_array *rows, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *result = silt_array_new(rules->schema, rows->length);
    TRY_ALLOC(result);
    for (size_t i = 0; i < result->child_count; i++) {
        if (rows->children[i]) result->children[i] = silt_array_retain(rows->children[i]);
        if (changed[i]) TRY(silt_rules_fit_column(rules, i, &result->children[i], err));
    }
    for (size_t i = 0; rows->length > 0 && i < rules->count; i++)
        if (reads_any(&rules->items[i], changed))
            TRY(check_rule(rules, &rules->items[i], result, err));
    *out = MOVE(result);
    return SILT_OK;
}
