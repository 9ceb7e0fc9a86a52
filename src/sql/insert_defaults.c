#include "sql/insert_defaults.h"

#include "sql/select_tree.h"
#include "table/define/identity.h"
#include "table/define/stored.h"

static bool is_default(const silt_expr *cell) {
    return cell->kind == SILT_EXPR_NAME && cell->parts.count == 1 &&
           silt_name_equal(cell->parts.items[0], "default");
}

/* Gives what DEFAULT stands for in a column, or NULL if the column is to be left out. */
static silt_status resolve_column(silt_arena *arena, const silt_query *values, size_t column,
                                  const silt_field *field, const silt_expr **out, silt_error *err) {
    size_t count = 0;
    for (size_t i = column; i < values->cells.count; i += values->width)
        count += is_default(values->cells.items[i]);
    const char *text = count ? silt_stored_of_field(field, SILT_STORED_DEFAULT).text : NULL;
    if (count == 0 || !(silt_field_is_generated(field) || silt_field_is_identity(field)))
        return silt_expr_parse(text ? text : "NULL", SILT_DIALECT_SPARK, arena, out, err);
    if (count == values->cells.count / values->width) return SILT_OK;
    return silt_fail(err, SILT_UNSUPPORTED,
                     "the generated column `%s` is DEFAULT in only some rows; insert those in a "
                     "statement of their own",
                     field->name);
}

silt_status silt_insert_resolve_defaults(silt_arena *arena, const silt_query **query,
                                         const silt_type **columns, silt_error *err) {
    const silt_query *values = *query;
    size_t width = values->width, first = 0, kept = 0;
    if (values->kind != SILT_QUERY_VALUES || width != (*columns)->field_count) return SILT_OK;
    while (first < values->cells.count && !is_default(values->cells.items[first])) first++;
    if (first == values->cells.count) return SILT_OK;

    const silt_expr **defaults = ARENA_NEW(arena, const silt_expr *, width);
    silt_field *fields = ARENA_NEW(arena, silt_field, width);
    silt_query *resolved = (silt_query *)silt_arena_copy(arena, values, sizeof *values);
    TRY_ALLOC(defaults && fields && resolved);
    for (size_t i = 0; i < width; i++) {
        TRY(resolve_column(arena, values, i, &(*columns)->fields[i], &defaults[i], err));
        if (defaults[i]) fields[kept++] = (*columns)->fields[i];
    }
    if (kept == 0)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "the rows have only generated columns; give a value for another too");
    resolved->width = kept;
    resolved->cells = (silt_expr_list){0};
    for (size_t i = 0; i < values->cells.count; i++) {
        const silt_expr *cell = values->cells.items[i], *value = defaults[i % width];
        if (value)
            TRY_ALLOC(silt_expr_list_add(&resolved->cells, is_default(cell) ? value : cell, arena));
    }
    *query = resolved;
    TRY_ALLOC(*columns = silt_struct_type(arena, fields, kept));
    return SILT_OK;
}
