#include "table/scan/file.h"
#include "column/builder.h"
#include "log/deletion_vector.h"
#include "table/scan/data_file.h"

enum { MOST_VALUES_SOUGHT = 16 }; /* More are found sooner by the condition itself. */

void silt_scan_file_drop(silt_scan_file **pointer) {
    silt_scan_file *file = MOVE(*pointer);
    if (!file) return;
    for (size_t i = 0; file->constants && i < file->spec->source->field_count; i++)
        silt_array_drop(&file->constants[i]);
    silt_vector_drop(&file->hidden);
    silt_vector_drop(&file->only);
    silt_parquet_drop(&file->parquet);
    silt_arena_release(&file->arena);
    free(file);
}

/* Where the skip rule's column `index` lies in the file; NULL if the log gives its value. */
static const silt_parquet_column *skip_column(const silt_scan_file *file, size_t index) {
    silt_field_path path = file->spec->skip.columns[index].path;
    if (file->constants[path.steps[0]]) return NULL;
    const silt_parquet_column *column =
        silt_parquet_field(file->stored, (size_t)file->spec->columns[path.steps[0]].stored);
    for (size_t i = 1; i < path.depth; i++) column = silt_parquet_field(column, path.steps[i]);
    return column;
}

static silt_status group_bounds(const silt_scan_file *file, size_t group, silt_arena *arena,
                                silt_bounds **out, silt_error *err) {
    size_t count = file->spec->skip.column_count;
    silt_bounds *bounds = *out = ARENA_NEW(arena, silt_bounds, count);
    TRY_ALLOC(bounds);
    for (size_t i = 0; i < count; i++) {
        const silt_parquet_column *column = skip_column(file, i);
        if (column) bounds[i] = silt_parquet_group_bounds(column, group, arena);
    }
    return silt_scan_task_bounds(file->spec, &file->task, bounds, err);
}

static uint64_t decoded_size(const silt_scan_file *file, size_t group, size_t rows) {
    uint64_t size = 0;
    for (size_t i = 0; i < file->spec->source->field_count; i++) {
        ptrdiff_t stored = file->spec->columns[i].stored;
        if (file->constants[i])
            size += silt_array_size(file->constants[i]) * rows;
        else if (stored >= 0)
            size +=
                silt_parquet_decoded_size(silt_parquet_field(file->stored, (size_t)stored), group);
    }
    return size;
}

/* A row group belongs to the part of the file that holds its middle row. */
static bool is_in_part(const silt_scan_task *task, uint64_t middle_row, uint64_t file_rows) {
    return task->parts == 0 ||
           (silt_uint128)middle_row * (uint64_t)task->parts / file_rows == (uint64_t)task->part;
}

static silt_status choose_groups(silt_scan_file *file, silt_error *err) {
    size_t count = silt_parquet_group_count(file->parquet);
    TRY_ALLOC(file->groups = ARENA_NEW(&file->arena, silt_scan_group, count));
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    uint64_t file_rows = (uint64_t)silt_parquet_row_count(file->parquet), first_row = 0;
    for (size_t i = 0; i < count; i++) {
        size_t rows = silt_parquet_group_rows(file->parquet, i);
        bool may_match = rows > 0 && is_in_part(&file->task, first_row + rows / 2, file_rows);
        if (may_match && file->spec->skip.column_count > 0) {
            silt_bounds *bounds;
            silt_arena_reset(&scratch);
            TRY(group_bounds(file, i, &scratch, &bounds, err));
            may_match = silt_skip_rule_may_match(&file->spec->skip, bounds);
        }
        if (may_match)
            file->groups[file->group_count++] =
                (silt_scan_group){i, first_row, rows, decoded_size(file, i, rows)};
        first_row += rows;
    }
    return SILT_OK;
}

static silt_status find_constants(silt_scan_file *file, silt_error *err) {
    const silt_type *source = file->spec->source;
    TRY_ALLOC(file->constants = ARENA_NEW(&file->arena, silt_array *, source->field_count));
    for (size_t i = 0; i < source->field_count; i++) {
        if (file->spec->columns[i].last_use < 0) continue;
        bool known;
        silt_value value;
        TRY(silt_scan_task_constant(file->spec, &file->task, i, &known, &value, err));
        if (known)
            TRY(silt_array_repeat_value(source->fields[i].type, &value, 1, &file->constants[i],
                                        err));
    }
    return SILT_OK;
}

silt_status silt_scan_file_open(silt_store *store, const silt_scan_spec *spec,
                                const silt_scan_task *task, silt_scan_file **out, silt_error *err) {
    SCOPED(silt_scan_file_drop) silt_scan_file *file = malloc(sizeof *file);
    TRY_ALLOC(file);
    *file = (silt_scan_file){.spec = spec, .task = *task};
    TRY(silt_data_file_open(store, spec->root, spec->metadata, &task->file, spec->stored,
                            &file->arena, &file->parquet, &file->stored, err));
    TRY(find_constants(file, err));
    TRY(choose_groups(file, err));
    uint64_t rows = (uint64_t)silt_parquet_row_count(file->parquet);
    if (file->group_count > 0 && task->file.vector)
        TRY(silt_vector_load(store, spec->root, task->file.vector, rows, &file->hidden, err));
    if (file->group_count > 0 && task->only)
        TRY(silt_vector_load(store, spec->root, task->only, rows, &file->only, err));
    *out = MOVE(file);
    return SILT_OK;
}

static bool holds_any(const silt_array *dictionary, const silt_skip_column *sought) {
    for (size_t row = 0; row < dictionary->length; row++) {
        silt_value value = silt_array_value(dictionary, row);
        for (size_t i = 0; i < sought->value_count && !value.is_null; i++)
            if (silt_value_compare(sought->type, &value, &sought->values[i]) == 0) return true;
    }
    return false;
}

static silt_status may_hold_values(const silt_scan_file *file, size_t group, bool *out,
                                   silt_error *err) {
    *out = true;
    for (size_t i = 0; i < file->spec->skip.column_count && *out; i++) {
        const silt_skip_column *sought = &file->spec->skip.columns[i];
        const silt_parquet_column *column = skip_column(file, i);
        if (!column || sought->value_count == 0) continue;
        TRY(silt_parquet_may_contain(column, group, sought->values, sought->value_count, out, err));
        if (!*out || sought->value_count > MOST_VALUES_SOUGHT) continue;
        SCOPED(silt_array_drop) silt_array *dictionary = NULL;
        TRY(silt_parquet_dictionary(column, group, &dictionary, err));
        *out = !dictionary || holds_any(dictionary, sought);
    }
    return SILT_OK;
}

/* The pages of one column that a sweep has yet to enter. */
typedef struct page_list {
    const silt_page_bounds *next;
    size_t left;
} page_list;

/* Columns break their pages at different rows, so the rule is tried between each two breaks. */
static silt_status sweep_pages(const silt_skip_rule *rule, page_list *pages, silt_bounds *bounds,
                               size_t row_count, silt_arena *arena, const silt_row_range **out,
                               size_t *count, silt_error *err) {
    silt_row_range *ranges = NULL;
    for (size_t first = 0, end; first < row_count; first = end) {
        end = row_count;
        for (size_t i = 0; i < rule->column_count; i++) {
            page_list *list = &pages[i];
            for (; list->left > 0 && list->next->first_row <= first; list->next++, list->left--)
                bounds[i] = list->next->bounds;
            if (list->left > 0) end = MIN(end, list->next->first_row);
        }
        if (rule->column_count > 0 && !silt_skip_rule_may_match(rule, bounds)) continue;
        if (*count == 0 || ranges[*count - 1].end < first) {
            TRY_ALLOC(*out = ranges = silt_arena_grow(arena, ranges, *count, sizeof *ranges));
            ranges[(*count)++].first = first;
        }
        ranges[*count - 1].end = end;
    }
    return SILT_OK;
}

silt_status silt_scan_file_ranges(const silt_scan_file *file, const silt_scan_group *group,
                                  silt_arena *arena, const silt_row_range **ranges, size_t *count,
                                  silt_error *err) {
    const silt_skip_rule *rule = &file->spec->skip;
    *count = 0;
    bool may_hold;
    TRY(may_hold_values(file, group->number, &may_hold, err));
    if (!may_hold) return SILT_OK;

    silt_bounds *bounds;
    TRY(group_bounds(file, group->number, arena, &bounds, err));
    page_list *pages = ARENA_NEW(arena, page_list, rule->column_count);
    TRY_ALLOC(pages);
    for (size_t i = 0; i < rule->column_count; i++) {
        const silt_parquet_column *column = skip_column(file, i);
        if (column)
            TRY(silt_parquet_page_bounds(column, group->number, arena, &pages[i].next,
                                         &pages[i].left, err));
    }
    return sweep_pages(rule, pages, bounds, group->row_count, arena, ranges, count, err);
}
