#include "table/change/rewrite_group.h"

#include "base/block.h"
#include "column/select.h"
#include "log/partition_value.h"
#include "log/row_tracking.h"
#include "parquet/carry.h"
#include "table/scan/data_file.h"

silt_status silt_old_file_open(const silt_rewrite_plan *plan, const silt_file_action *action,
                               silt_old_file **out, silt_error *err) {
    const silt_write_plan *write = &plan->write;
    silt_old_file *file = *out = malloc(sizeof *file);
    TRY_ALLOC(file);
    *file = (silt_old_file){plan, action};
    TRY(silt_data_file_open(write->store, write->root, write->metadata, action, plan->schema,
                            &file->arena, &file->parquet, &file->columns, err));
    file->row_count = silt_parquet_row_count(file->parquet);
    return action->vector ? silt_vector_load(write->store, write->root, action->vector,
                                             (uint64_t)file->row_count, &file->hidden, err)
                          : SILT_OK;
}

void silt_old_file_drop(silt_old_file **file) {
    if (!*file) return;
    silt_vector_drop(&(*file)->hidden);
    silt_parquet_drop(&(*file)->parquet);
    silt_arena_release(&(*file)->arena);
    silt_malloc_drop(file);
}

static size_t data_count(const silt_rewrite_group *group) { return group->file->plan->data_count; }

silt_rewrite_group *silt_rewrite_group_new(const silt_old_file *file, size_t number,
                                           int64_t first_row) {
    SCOPED(silt_rewrite_group_drop) silt_rewrite_group *group = malloc(sizeof *group);
    if (!group) return NULL;
    size_t rows = silt_parquet_group_rows(file->parquet, number);
    *group = (silt_rewrite_group){file, number, rows, first_row,
                                  .size = silt_parquet_group_size(file->parquet, number)};
    group->keep = silt_bitmap_new(rows, true);
    group->updated = silt_bitmap_new(rows, false);
    group->columns = calloc(data_count(group), sizeof *group->columns);
    if (!group->keep || !group->updated || !group->columns) return NULL;
    if (file->hidden) silt_vector_mark(file->hidden, (uint64_t)first_row, rows, group->keep, false);
    return MOVE(group);
}

static void free_group(silt_rewrite_group *group) {
    silt_job_cancel(group->job);
    for (size_t i = 0; group->columns && i < data_count(group); i++) {
        silt_builder_release(&group->columns[i].values);
        silt_buffer_release(&group->columns[i].rows);
    }
    silt_parquet_group_drop(&group->made);
    silt_block_free(group->keep);
    silt_block_free(group->updated);
    free(group->columns);
    free(group->order);
    silt_old_file_drop(&group->owned_file);
    free(group);
}

void silt_rewrite_group_drop(silt_rewrite_group **pointer) {
    for (silt_rewrite_group *group = MOVE(*pointer), *joined; group; group = joined) {
        joined = group->joined;
        free_group(group);
    }
}

static size_t kept_rows(const silt_rewrite_group *group) {
    size_t kept = 0;
    for (; group; group = group->joined)
        kept += silt_bitmap_count(group->keep, 0, group->row_count);
    return kept;
}

static silt_status add_values(silt_rewrite_group *group, size_t column, const silt_row_edits *edits,
                              size_t first, size_t count, silt_error *err) {
    const silt_write_plan *plan = &group->file->plan->write;
    const silt_array *values = edits->values[plan->stored_columns[column]];
    if (!values) return SILT_OK;
    struct silt_new_values *into = &group->columns[column];
    if (into->rows.size == 0)
        TRY(silt_builder_init(&into->values, plan->stored_schema->fields[column].type, err));
    int32_t *rows = (void *)silt_buffer_reserve(&into->rows, count * sizeof *rows);
    TRY_ALLOC(rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = (int32_t)(edits->updated[first + i] - group->first_row);
    into->rows.size += count * sizeof *rows;
    silt_builder_range(&into->values, values, first, count);
    group->size += silt_array_size(values) / values->length * count;
    return SILT_OK;
}

silt_status silt_rewrite_group_edit(silt_rewrite_group *group, const silt_row_edits *edits,
                                    size_t *dropped, size_t *updated, silt_error *err) {
    int64_t end = group->first_row + (int64_t)group->row_count;
    for (; *dropped < edits->dropped_count && edits->dropped[*dropped] < end; ++*dropped)
        silt_bit_clear(group->keep, (size_t)(edits->dropped[*dropped] - group->first_row));
    size_t first = *updated;
    for (; *updated < edits->updated_count && edits->updated[*updated] < end; ++*updated) {
        size_t row = (size_t)(edits->updated[*updated] - group->first_row);
        if (!silt_bit_get(group->keep, row))
            return silt_fail(err, SILT_INVALID, "a row cannot be both deleted and updated");
        silt_bit_set(group->updated, row);
    }
    for (size_t i = 0; *updated > first && i < data_count(group); i++)
        TRY(add_values(group, i, edits, first, *updated - first, err));
    return SILT_OK;
}

/* Spells out what a row takes from its file's action, as the new file will have another. */
static silt_status track_rows(const silt_rewrite_group *group, const silt_array *stored, bool is_id,
                              silt_array **out, silt_error *err) {
    const silt_file_action *action = group->file->action;
    size_t count = group->row_count;
    SCOPED(silt_array_drop) silt_array *all = silt_array_retain(stored);
    SCOPED(silt_block_drop) uint8_t *validity = silt_bitmap_new(count, true);
    SCOPED(silt_block_drop)
    int64_t *positions = is_id ? silt_block_alloc(count * sizeof *positions) : NULL;
    TRY_ALLOC(validity && (positions || !is_id));
    if (is_id) silt_bitmap_positions_from(validity, count, group->first_row, positions);
    TRY(silt_row_column_complete(&all, is_id ? action->base_row_id : action->default_commit_version,
                                 positions, err));
    if (!action->has_row_ids && stored->validity)
        silt_bitmap_and(validity, stored->validity, count);
    for (size_t i = 0; !is_id && i < silt_bitmap_size(count); i++)
        validity[i] &= (uint8_t)~group->updated[i];
    silt_array_set_validity(all, MOVE(validity));
    return silt_array_filter(all, group->keep, out, err);
}

static silt_status read_tracked(const silt_rewrite_group *group, size_t column, bool is_id,
                                silt_builder *into, silt_error *err) {
    SCOPED(silt_parquet_reader_drop) silt_parquet_reader *reader = NULL;
    SCOPED(silt_array_drop) silt_array *stored = NULL;
    SCOPED(silt_array_drop) silt_array *tracked = NULL;
    TRY(silt_parquet_reader_open(silt_parquet_field(group->file->columns, column), group->number,
                                 false, &reader, err));
    TRY(silt_parquet_read(reader, 0, group->row_count, NULL, &stored, err));
    TRY(track_rows(group, stored, is_id, &tracked, err));
    silt_builder_range(into, tracked, 0, tracked->length);
    return SILT_OK;
}

static silt_status make_tracking_column(const silt_rewrite_group *group, size_t column,
                                        const silt_parquet_source *source, silt_error *err) {
    const silt_rewrite_plan *plan = group->file->plan;
    bool is_id = column == plan->write.stored_schema->field_count;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    if (!group->joined &&
        silt_parquet_group_bounds(source->column, group->number, &scratch).null_count == 0 &&
        (is_id || silt_bitmap_count(group->updated, 0, group->row_count) == 0))
        return silt_parquet_group_carry(group->made, column, source, 1, err);
    SCOPED(silt_builder_release) silt_builder all = {0};
    TRY(silt_builder_init(&all, plan->schema->fields[column].type, err));
    for (const silt_rewrite_group *part = group; part; part = part->joined)
        TRY(read_tracked(part, column, is_id, &all, err));
    SCOPED(silt_array_drop) silt_array *tracked = NULL;
    TRY(silt_builder_finish(&all, &tracked, err));
    return silt_parquet_group_encode(group->made, column,
                                     &(silt_parquet_part){tracked, 0, tracked->length}, 1, err);
}

/* From the log, as the old file may lack the column. */
static silt_status make_partition_column(const silt_rewrite_group *group, size_t column,
                                         silt_error *err) {
    enum { PART_ROWS = 2048 };
    const silt_field *field = &group->file->plan->schema->fields[column];
    silt_bytes text = group->file->action->partition_values[column - data_count(group)];
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_value value;
    TRY(silt_partition_value_read(field, text, group->file->plan->write.options.zone, &value, err));
    SCOPED(silt_array_drop) silt_array *repeated = NULL;
    TRY(silt_array_repeat_value(field->type, &value, PART_ROWS, &repeated, err));
    size_t rows = kept_rows(group);
    size_t count = (rows + PART_ROWS - 1) / PART_ROWS;
    silt_parquet_part *parts = ARENA_NEW(&scratch, silt_parquet_part, count);
    TRY_ALLOC(parts);
    for (size_t i = 0; i < count; i++)
        parts[i] = (silt_parquet_part){repeated, 0, MIN(rows - i * PART_ROWS, PART_ROWS)};
    return silt_parquet_group_encode(group->made, column, parts, count, err);
}

static silt_status make_column(void *context, size_t index, silt_error *err) {
    silt_rewrite_group *group = context;
    size_t column = group->order[index].index;
    const silt_rewrite_plan *plan = group->file->plan;
    SCOPED(silt_buffer_release) silt_buffer list = {0};
    for (const silt_rewrite_group *part = group; part; part = part->joined) {
        silt_parquet_source source = {silt_parquet_field(part->file->columns, column), part->number,
                                      part->keep};
        silt_buffer_append(&list, &source, sizeof source);
    }
    TRY_ALLOC(!list.failed);
    silt_parquet_source *sources = (void *)list.data;
    if (column >= plan->write.stored_schema->field_count)
        return make_tracking_column(group, column, sources, err);
    if (column >= plan->data_count) return make_partition_column(group, column, err);
    struct silt_new_values *edits = &group->columns[column];
    SCOPED(silt_array_drop) silt_array *values = NULL;
    if (edits->rows.size) TRY(silt_builder_finish(&edits->values, &values, err));
    sources->values = values;
    sources->replaced = (const void *)edits->rows.data;
    return silt_parquet_group_carry(group->made, column, sources, list.size / sizeof *sources, err);
}

silt_status silt_rewrite_group_start(silt_rewrite_group *group, silt_error *err) {
    const silt_rewrite_plan *plan = group->file->plan;
    size_t kept = kept_rows(group);
    if (kept == 0) return SILT_OK;
    TRY_ALLOC(group->made = silt_parquet_group_new(plan->write.layout, kept));
    size_t count = plan->schema->field_count;
    TRY_ALLOC(group->order = calloc(count, sizeof *group->order));
    for (size_t i = 0; i < count; i++)
        group->order[i] = (silt_sized_item){
            i,
            silt_parquet_decoded_size(silt_parquet_field(group->file->columns, i), group->number)};
    silt_sort_largest_first(group->order, count);
    TRY_ALLOC(group->job = silt_job_start_in_line(plan, count, make_column, group));
    return SILT_OK;
}
