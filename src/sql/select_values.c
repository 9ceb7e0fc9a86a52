/* VALUES. A column's cells are collected by their own type, so that each type is cast in one go. */
#include "sql/select_plan.h"

#include "base/block.h"
#include "column/select.h"

typedef struct cell_group {
    silt_builder values;
    size_t start; /* Of its values, once the groups are joined. */
} cell_group;

typedef struct column_cells {
    silt_arena *arena;
    cell_group *groups;
    silt_array **parts; /* Each group's values, cast. */
    size_t group_count;
    int32_t *group_of_row, *position_of_row; /* Both are -1 for a NULL. */
} column_cells;

static void release_cells(column_cells *cells) {
    for (size_t i = 0; i < cells->group_count; i++) {
        silt_builder_release(&cells->groups[i].values);
        if (cells->parts) silt_array_drop(&cells->parts[i]);
    }
    silt_block_free(cells->group_of_row);
    silt_block_free(cells->position_of_row);
}

/* Gives the builder that takes this row's value. */
static silt_status place_cell(column_cells *cells, size_t row, const silt_type *type,
                              silt_builder **out, silt_error *err) {
    size_t at = 0;
    while (at < cells->group_count && !silt_type_equal(cells->groups[at].values.type, type)) at++;
    if (at == cells->group_count) {
        cell_group *groups = silt_arena_grow(cells->arena, cells->groups, at, sizeof *groups);
        TRY_ALLOC(groups && (type = silt_type_copy_nullable(cells->arena, type)));
        cells->groups = groups;
        groups[cells->group_count++] = (cell_group){0};
        TRY(silt_builder_init(&groups[at].values, type, err));
    }
    *out = &cells->groups[at].values;
    cells->group_of_row[row] = (int32_t)at;
    cells->position_of_row[row] = (int32_t)(*out)->length;
    return SILT_OK;
}

static silt_status add_cell(silt_planner *planner, column_cells *cells, size_t row,
                            const silt_expr *cell, silt_arena *scratch, silt_error *err) {
    silt_builder *values;
    if (cell->kind != SILT_EXPR_LITERAL) {
        SCOPED(silt_array_drop) silt_array *value = NULL;
        silt_arena_reset(scratch);
        TRY(silt_sql_evaluate(planner->context, cell, scratch, &value, err));
        TRY(place_cell(cells, row, value->type, &values, err));
        silt_builder_range(values, value, 0, 1);
    } else if (cell->type->id == SILT_TYPE_VOID) {
        cells->group_of_row[row] = cells->position_of_row[row] = -1;
    } else {
        TRY(place_cell(cells, row, cell->type, &values, err));
        if (cell->value.is_null)
            silt_builder_null(values);
        else
            silt_builder_value(values, &cell->value);
    }
    return SILT_OK;
}

/* Unlike elsewhere in Spark, text does not meet other types here. */
static silt_status find_common_type(const column_cells *cells, silt_field *field, silt_error *err) {
    field->type = silt_type_of(SILT_TYPE_VOID);
    for (size_t i = 0; i < cells->group_count; i++) {
        const silt_type *type = cells->groups[i].values.type, *common;
        TRY(silt_common_type(field->type, type, cells->arena, &common, err));
        bool mixes_text = field->type->id != SILT_TYPE_VOID && type->id != SILT_TYPE_VOID &&
                          (field->type->id == SILT_TYPE_STRING) != (type->id == SILT_TYPE_STRING);
        if (!common || mixes_text)
            return silt_fail_as(err, SILT_INVALID,
                                "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE",
                                "it holds both %s and %s; cast the values to one type",
                                silt_type_name(field->type).text, silt_type_name(type).text);
        TRY_ALLOC(field->type = silt_type_copy_nullable(cells->arena, common));
    }
    return SILT_OK;
}

static silt_status join_cells(column_cells *cells, size_t row_count, const silt_type *type,
                              const silt_zone *zone, silt_array **out, silt_error *err) {
    if (cells->group_count == 0) {
        TRY_ALLOC(*out = silt_array_nulls(type, row_count));
        return SILT_OK;
    }
    TRY_ALLOC(cells->parts = ARENA_NEW(cells->arena, silt_array *, cells->group_count));
    for (size_t i = 0, start = 0; i < cells->group_count; start += cells->parts[i++]->length) {
        SCOPED(silt_array_drop) silt_array *values = NULL;
        TRY(silt_builder_finish(&cells->groups[i].values, &values, err));
        if (!silt_can_cast(values->type, type, SILT_CAST_ANSI))
            return silt_fail_as(
                err, SILT_INVALID, "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
                "a value of type %s cannot be stored as %s; write a value of that type, or CAST it",
                silt_type_name(values->type).text, silt_type_name(type).text);
        TRY(silt_cast(values, type, SILT_CAST_ANSI, zone, &cells->parts[i], err));
        cells->groups[i].start = start;
    }
    for (size_t row = 0; row < row_count; row++)
        if (cells->group_of_row[row] >= 0)
            cells->position_of_row[row] += (int32_t)cells->groups[cells->group_of_row[row]].start;
    SCOPED(silt_array_drop) silt_array *joined = NULL;
    TRY(silt_array_concat((const silt_array *const *)cells->parts, cells->group_count, &joined,
                          err));
    return silt_array_take(joined, cells->position_of_row, row_count, out, err);
}

/* Sets the field's type, unless it has one to store the values as. Types go to `arena`. */
static silt_status build_column(silt_planner *planner, const silt_query *query, size_t column,
                                silt_arena *arena, silt_field *field, silt_array **out,
                                silt_error *err) {
    size_t row_count = query->cells.count / query->width;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(release_cells) column_cells cells = {arena};
    TRY_ALLOC(cells.group_of_row = silt_block_alloc(row_count * sizeof(int32_t)));
    TRY_ALLOC(cells.position_of_row = silt_block_alloc(row_count * sizeof(int32_t)));
    for (size_t row = 0; row < row_count; row++)
        TRY(add_cell(planner, &cells, row, query->cells.items[row * query->width + column],
                     &scratch, err));

    if (!field->type) TRY(find_common_type(&cells, field, err));
    TRY(join_cells(&cells, row_count, field->type, planner->context->zone, out, err));
    field->nullable = (*out)->null_count > 0;
    return SILT_OK;
}

silt_status silt_planner_values(silt_planner *planner, const silt_query *query,
                                const silt_type *target, silt_query_plan **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_field *fields = ARENA_NEW(&arena, silt_field, query->width);
    silt_type *schema = ARENA_NEW(&arena, silt_type, 1);
    TRY_ALLOC(fields && schema &&
              (*out = silt_planner_add_source(planner, SILT_PLAN_ROWS, "Values")));
    *schema = (silt_type){.id = SILT_TYPE_STRUCT, .field_count = query->width, .fields = fields};
    SCOPED(silt_array_drop)
    silt_array *batch = silt_array_new(schema, query->cells.count / query->width);
    TRY_ALLOC(batch);

    /* With another number of columns, the statement that inserts has the better error. */
    if (target && target->field_count != query->width) target = NULL;
    for (size_t i = 0; i < query->width; i++) {
        TRY_ALLOC(fields[i].name = silt_arena_format(&arena, "col%zu", i + 1));
        if (target)
            TRY_ALLOC(fields[i].type = silt_type_copy_nullable(&arena, target->fields[i].type));
        silt_status status =
            build_column(planner, query, i, &arena, &fields[i], &batch->children[i], err);
        if (status == SILT_OK) continue;
        silt_error_prefix(err,
                          "in VALUES, column `%s`: ", (target ? target->fields : fields)[i].name);
        return status;
    }
    (*out)->schema = schema;
    return silt_stream_of_batch(schema, batch, &arena, &(*out)->source->relation.rows, err);
}
