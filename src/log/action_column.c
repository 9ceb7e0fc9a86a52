#include "log/action_column.h"

#include "base/settings.h"
#include "column/select.h"
#include "log/checkpoint_schema.h"

silt_status silt_action_column_find(const silt_parquet_file *file, const silt_field *action,
                                    silt_arena *arena, silt_action_column *out, silt_error *err) {
    /* An add's path is the larger part of it, and its size is as sure to be there. */
    const silt_type *type = action->type;
    bool has_size = strcmp(action->name, "add") == 0 && type->field_count > SILT_FIELD_SIZE;
    const silt_field *required = &type->fields[has_size ? SILT_FIELD_SIZE : 0];
    const silt_type *narrow = silt_checkpoint_projection(arena, action->name, required, 1);
    const silt_type *wide = silt_struct_type(arena, action, 1);
    TRY_ALLOC(narrow && wide);
    const silt_parquet_column *probe, *whole;
    TRY(silt_parquet_resolve(file, narrow, SILT_MATCH_PHYSICAL_NAME, arena, &probe, err));
    TRY(silt_parquet_resolve(file, wide, SILT_MATCH_PHYSICAL_NAME, arena, &whole, err));
    *out = (silt_action_column){file, silt_parquet_field(whole, 0),
                                type->field_count > 1 ? silt_parquet_field(probe, 0) : NULL};
    return SILT_OK;
}

bool silt_action_column_is_empty(const silt_action_column *column, size_t group) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    return silt_parquet_is_missing(column->whole) ||
           silt_parquet_group_bounds(silt_parquet_field(column->whole, 0), group, &scratch)
                   .null_count == (int64_t)silt_parquet_group_rows(column->file, group);
}

silt_status silt_checkpoint_refuse_uneven(silt_error *err) {
    return silt_fail(err, SILT_CORRUPT, "the columns of a checkpoint do not agree");
}

/* Mostly no row of a batch holds the action, which the probe shows at little cost. */
silt_status silt_action_reader_read(silt_action_reader *reader, size_t first, size_t count,
                                    silt_array **out, silt_error *err) {
    const silt_action_column *column = reader->column;
    SCOPED(silt_array_drop) silt_array *probed = NULL;
    SCOPED(silt_array_drop) silt_array *actions = NULL;
    *out = NULL;
    if (!reader->probe)
        TRY(silt_parquet_reader_open(column->probe ? column->probe : column->whole, reader->group,
                                     false, &reader->probe, err));
    TRY(silt_parquet_read(reader->probe, first, count, NULL, &probed, err));
    if (probed->null_count == count) return SILT_OK;
    if (first > 0) TRY(silt_interrupt_check(err));
    if (!column->probe) {
        if (probed->null_count) return silt_array_filter(probed, probed->validity, out, err);
        *out = MOVE(probed);
        return SILT_OK;
    }
    if (!reader->whole)
        TRY(silt_parquet_reader_open(column->whole, reader->group, false, &reader->whole, err));
    TRY(silt_parquet_read(reader->whole, first, count, probed->validity, &actions, err));
    if (actions->null_count) return silt_checkpoint_refuse_uneven(err);
    *out = MOVE(actions);
    return SILT_OK;
}

void silt_action_reader_release(silt_action_reader *reader) {
    silt_parquet_reader_drop(&reader->probe);
    silt_parquet_reader_drop(&reader->whole);
}

silt_status silt_action_column_visit(const silt_action_column *column, size_t group,
                                     silt_batch_visitor visit, void *context, silt_error *err) {
    SCOPED(silt_action_reader_release) silt_action_reader reader = {column, group};
    size_t rows = silt_parquet_group_rows(column->file, group);
    if (silt_action_column_is_empty(column, group)) return SILT_OK;
    for (size_t first = 0; first < rows; first += SILT_CHECKPOINT_VISIT_ROWS) {
        SCOPED(silt_array_drop) silt_array *actions = NULL;
        TRY(silt_action_reader_read(&reader, first, MIN(rows - first, SILT_CHECKPOINT_VISIT_ROWS),
                                    &actions, err));
        if (actions) TRY(visit(context, actions, err));
    }
    return SILT_OK;
}

silt_status silt_checkpoint_visit(const silt_parquet_file *file, const silt_field *action,
                                  silt_batch_visitor visit, void *context, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_action_column column;
    TRY(silt_action_column_find(file, action, &scratch, &column, err));
    for (size_t group = 0; group < silt_parquet_group_count(file); group++)
        TRY(silt_action_column_visit(&column, group, visit, context, err));
    return SILT_OK;
}
