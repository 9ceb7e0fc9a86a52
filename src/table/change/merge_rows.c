#include "table/change/merge_rows.h"

#include "base/block.h"
#include "base/settings.h"
#include "base/system.h"
#include "column/select.h"
#include "query/operators.h"

enum {
    MAX_CHUNK_ROWS = 65536,
    MAX_CHUNK_SIZE = 16 << 20,
    CHUNKS_IN_BUDGET = 8 /* Of the join. */
};

/* Rows of the table, of the source, or pairs of them. A side that has no batch has no numbers. */
typedef struct row_list {
    const silt_array *target, *source;
    int32_t *target_rows, *source_rows;
    size_t count;
} row_list;

typedef struct merger {
    silt_merge_work *work;
    const silt_merge_plan *plan;
    size_t chunk_size;
    bool is_in_order;
    silt_spill spill;
    silt_pile *inserts; /* For each step. */
    silt_pile updates;  /* Those that must be sorted first. */

    /* For one chunk of the table's rows: what each clause made of it, and the row of each. */
    silt_array **updated;
    size_t updated_count;
    int32_t *updated_rows;
    size_t updated_row_count;
    /* Scratch, of MAX_CHUNK_ROWS each. */
    row_list matched, unmatched, taken;
} merger;

static void drop_updated(merger *self) {
    while (self->updated_count) silt_array_drop(&self->updated[--self->updated_count]);
    self->updated_row_count = 0;
}

static void merger_release(merger *self) {
    drop_updated(self);
    for (size_t i = 0; self->inserts && i < self->plan->step_count; i++)
        silt_pile_release(&self->inserts[i]);
    silt_pile_release(&self->updates);
    silt_spill_release(&self->spill);
}

/* Handing changes on. A narrow batch of the table's rows ends with their positions. */

static size_t end_of_file(const int32_t *tasks, size_t first, size_t count) {
    size_t end = first + 1;
    while (end < count && tasks[end] == tasks[first]) end++;
    return end;
}

static silt_status delete_rows(const merger *self, row_list rows, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *tasks = NULL;
    SCOPED(silt_array_drop) silt_array *positions = NULL;
    TRY(silt_array_take(silt_position_column(rows.target, SILT_POSITION_TASK), rows.target_rows,
                        rows.count, &tasks, err));
    TRY(silt_array_take(silt_position_column(rows.target, SILT_POSITION_ROW), rows.target_rows,
                        rows.count, &positions, err));
    const int32_t *numbers = tasks->values;
    for (size_t first = 0, end; first < rows.count; first = end) {
        end = end_of_file(numbers, first, rows.count);
        silt_scan_task task = silt_scan_get_task(self->work->scan, (size_t)numbers[first]);
        TRY(silt_modify_delete(self->work->modify, &task.file,
                               (const int64_t *)positions->values + first, end - first, err));
    }
    return SILT_OK;
}

/* `rows` are of the plan's `updated`, in the order of the scan. */
static silt_status send_updates(const merger *self, const silt_array *rows, silt_error *err) {
    const int32_t *tasks = silt_position_column(rows, SILT_POSITION_TASK)->values;
    const int64_t *positions = silt_position_column(rows, SILT_POSITION_ROW)->values;
    for (size_t first = 0, end; first < rows->length; first = end) {
        end = end_of_file(tasks, first, rows->length);
        SCOPED(silt_array_drop)
        silt_array *of_file = silt_array_new(self->plan->metadata.schema, end - first);
        TRY_ALLOC(of_file);
        for (size_t i = 0; i < rows->child_count - SILT_POSITION_COLUMNS; i++)
            TRY_ALLOC(of_file->children[self->plan->updated.positions[i]] =
                          silt_array_slice(rows->children[i], first, end - first));
        silt_scan_task task = silt_scan_get_task(self->work->scan, (size_t)tasks[first]);
        TRY(silt_modify_update(self->work->modify, &task.file, positions + first, of_file, err));
    }
    return SILT_OK;
}

/* Puts what several clauses made of the rows from `first` to `end` back in their order. */
static silt_status interleave_updated(merger *self, size_t first, size_t end, silt_array **out,
                                      silt_error *err) {
    SCOPED(silt_array_drop) silt_array *joined = NULL;
    TRY(silt_array_concat((const silt_array *const *)self->updated, self->updated_count, &joined,
                          err));
    SCOPED(silt_block_drop) int32_t *order = silt_block_alloc((end - first) * sizeof(int32_t));
    TRY_ALLOC(order);
    memset(order, -1, (end - first) * sizeof *order);
    for (size_t i = 0; i < joined->length; i++) order[self->updated_rows[i] - first] = (int32_t)i;
    for (size_t i = 0, count = 0; i < end - first; i++)
        if (order[i] >= 0) order[count++] = order[i];
    return silt_array_take(joined, order, joined->length, out, err);
}

static silt_status flush_updated(merger *self, size_t first, size_t end, silt_error *err) {
    if (self->updated_count == 0) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *rows = NULL;
    if (self->updated_count == 1)
        rows = silt_array_retain(self->updated[0]);
    else
        TRY(interleave_updated(self, first, end, &rows, err));
    drop_updated(self);
    return self->is_in_order ? send_updates(self, rows, err)
                             : silt_pile_add(&self->updates, rows, err);
}

/* Clauses */

/* A batch of the joined schema, with the `wanted` columns. */
static silt_status gather(const silt_merge_plan *plan, row_list rows, const bool *wanted,
                          silt_array **out, silt_error *err) {
    TRY_ALLOC(*out = silt_array_new(plan->names.joined.schema, rows.count));
    if (rows.target)
        TRY(silt_subset_take(&plan->target, rows.target, rows.target_rows, wanted, *out, err));
    if (rows.source)
        TRY(silt_subset_take(&plan->source, rows.source, rows.source_rows, wanted, *out, err));
    return SILT_OK;
}

static silt_status update_rows(merger *self, const silt_merge_step *step, row_list rows,
                               silt_error *err) {
    const silt_subset *subset = &self->plan->updated;
    SCOPED(silt_array_drop) silt_array *joined = NULL;
    SCOPED(silt_array_drop) silt_array *values = NULL;
    TRY(gather(self->plan, rows, step->action_inputs, &joined, err));
    TRY(silt_assigner_apply(step->assigner, joined, &values, err));
    silt_array *updated = silt_array_new(subset->narrow, rows.count);
    TRY_ALLOC(updated);
    self->updated[self->updated_count++] = updated;
    for (size_t i = 0; i < updated->child_count; i++) {
        size_t column = subset->positions[i];
        updated->children[i] =
            silt_array_retain((column < values->child_count ? values : joined)->children[column]);
    }
    memcpy(self->updated_rows + self->updated_row_count, rows.target_rows,
           rows.count * sizeof(int32_t));
    self->updated_row_count += rows.count;
    return SILT_OK;
}

static silt_status insert_rows(const merger *self, const silt_merge_step *step, row_list rows,
                               silt_error *err) {
    SCOPED(silt_array_drop) silt_array *joined = NULL;
    SCOPED(silt_array_drop) silt_array *values = silt_array_new(step->inserted, rows.count);
    TRY_ALLOC(values);
    TRY(gather(self->plan, rows, step->action_inputs, &joined, err));
    for (size_t i = 0; i < values->child_count; i++)
        TRY(silt_expr_evaluate(step->values[i], joined, &values->children[i], err));
    return silt_pile_add(&self->inserts[step - self->plan->steps], values, err);
}

static silt_status act(merger *self, const silt_merge_step *step, row_list rows, silt_error *err) {
    silt_merge_outcome *outcome = self->work->outcome;
    if (rows.count == 0) return SILT_OK;
    if (!rows.target) return insert_rows(self, step, rows, err);
    (step->deletes ? outcome->deleted_rows : outcome->updated_rows)[step->group] +=
        (int64_t)rows.count;
    return step->deletes ? delete_rows(self, rows, err) : update_rows(self, step, rows, err);
}

/* Moves the numbers whose bit is set from `numbers` to `taken`. */
static void split_numbers(int32_t *numbers, size_t count, const uint8_t *bits, int32_t *taken) {
    for (size_t i = 0, taken_count = 0; i < count; i++) {
        int32_t number = numbers[i];
        taken[taken_count] = numbers[i - taken_count] = number;
        taken_count += silt_bit_get(bits, i);
    }
}

/* Moves the rows that satisfy the step's condition from `rows` to `self->taken`. */
static silt_status take_rows(merger *self, const silt_merge_step *step, row_list *rows,
                             silt_error *err) {
    SCOPED(silt_array_drop) silt_array *joined = NULL;
    SCOPED(silt_block_drop) uint8_t *holds = NULL;
    TRY(gather(self->plan, *rows, step->condition_inputs, &joined, err));
    TRY(silt_expr_select(step->condition, joined, &holds, err));
    row_list *taken = &self->taken;
    if (rows->target) split_numbers(rows->target_rows, rows->count, holds, taken->target_rows);
    if (rows->source) split_numbers(rows->source_rows, rows->count, holds, taken->source_rows);
    taken->target = rows->target;
    taken->source = rows->source;
    taken->count = silt_bitmap_count(holds, 0, rows->count);
    rows->count -= taken->count;
    return SILT_OK;
}

static silt_status run_group(merger *self, silt_clause_group group, row_list rows,
                             silt_error *err) {
    for (size_t i = 0; rows.count && i < self->plan->step_count; i++) {
        const silt_merge_step *step = &self->plan->steps[i];
        if (step->group != group) continue;
        if (!step->condition) return act(self, step, rows, err);
        TRY(take_rows(self, step, &rows, err));
        TRY(act(self, step, self->taken, err));
    }
    return SILT_OK;
}

/* The join's callbacks */

static size_t row_size(const silt_array *rows) {
    return rows && rows->length ? silt_array_size(rows) / rows->length : 0;
}

/* One wide row of the source may match many of the table, so a chunk is measured in bytes. */
static size_t rows_per_chunk(const merger *self, const silt_array *target,
                             const silt_array *source) {
    size_t fitting = self->chunk_size / (row_size(target) + row_size(source) + 1);
    return MIN(fitting + 1, (size_t)MAX_CHUNK_ROWS);
}

static silt_status on_probed(void *context, const silt_array *rows, const silt_array *block,
                             const int32_t *partners, silt_error *err) {
    merger *self = context;
    size_t most = rows_per_chunk(self, rows, block);
    bool wants_unmatched = self->plan->group_sizes[SILT_GROUP_NOT_MATCHED_BY_SOURCE] > 0;
    for (size_t first = 0, row = 0; first < rows->length; first = row) {
        row_list matched = {rows, block, self->matched.target_rows, self->matched.source_rows};
        row_list unmatched = {rows, NULL, self->unmatched.target_rows};
        for (; row < rows->length && matched.count + unmatched.count < most; row++) {
            if (partners[row] >= 0) {
                matched.target_rows[matched.count] = (int32_t)row;
                matched.source_rows[matched.count++] = partners[row];
            } else if (wants_unmatched && partners[row] == SILT_JOIN_UNMATCHED) {
                unmatched.target_rows[unmatched.count++] = (int32_t)row;
            }
        }
        TRY(run_group(self, SILT_GROUP_MATCHED, matched, err));
        TRY(run_group(self, SILT_GROUP_NOT_MATCHED_BY_SOURCE, unmatched, err));
        TRY(flush_updated(self, first, row, err));
    }
    return SILT_OK;
}

static silt_status on_left_over(void *context, const silt_array *block, const int32_t *rows,
                                size_t count, silt_error *err) {
    merger *self = context;
    size_t most = rows_per_chunk(self, NULL, block);
    for (size_t first = 0; first < count; first += most) {
        row_list chunk = {NULL, block, NULL, self->matched.source_rows, MIN(most, count - first)};
        memcpy(chunk.source_rows, rows + first, chunk.count * sizeof *rows);
        TRY(run_group(self, SILT_GROUP_NOT_MATCHED, chunk, err));
    }
    return SILT_OK;
}

static silt_status refuse_second_partner(void *context, silt_error *err) {
    (void)context;
    return silt_fail_as(err, SILT_BAD_VALUE,
                        "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE",
                        "multiple source rows match one row of the table, so it is not clear which "
                        "should change it; keep one source row for each key, or make ON stricter");
}

/* As in Spark: if the only thing to do with a match is to delete it, any number may ask. */
static bool only_deletes_matches(const silt_merge_plan *plan) {
    for (const silt_merge_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->group == SILT_GROUP_MATCHED) return step->deletes && !step->condition;
    return false;
}

static silt_status run_join(merger *self, silt_pile *source, silt_error *err) {
    const silt_merge_plan *plan = self->plan;
    size_t insert_count = plan->group_sizes[SILT_GROUP_NOT_MATCHED];
    silt_join join = plan->join;
    join.context = self;
    if (insert_count) join.on_left_over = on_left_over;
    if (insert_count < plan->step_count) {
        join.on_probed = on_probed;
        if (!only_deletes_matches(plan)) join.on_second_partner = refuse_second_partner;
    }
    self->is_in_order = silt_join_keeps_order(&join, source);
    SCOPED(silt_stream_drop) silt_stream *target = NULL;
    TRY(silt_scan_run(silt_scan_retain(self->work->scan), &target, err));
    TRY(silt_join_run(&join, source, target, err));
    silt_pile_release(source);
    return SILT_OK;
}

/* After the join */

/* Clauses give different columns, and the write path fills in the rest, so each is written apart.
 */
static silt_status write_inserts(const merger *self, silt_pile *rows, silt_error *err) {
    if (rows->row_count == 0) return SILT_OK;
    silt_merge_work *work = self->work;
    silt_file_options options = *work->files;
    options.matching = SILT_BY_NAME_STORE;
    silt_pile_reader reader = silt_pile_read(rows, self->chunk_size);
    silt_write_totals totals;
    TRY(silt_write_files(work->transaction, &reader.stream, &options, &totals, err));
    work->inserted.files += totals.files;
    work->inserted.rows += totals.rows;
    work->inserted.bytes += totals.bytes;
    silt_pile_release(rows);
    return SILT_OK;
}

static silt_status send_sorted_updates(merger *self, silt_error *err) {
    if (self->updates.row_count == 0) return SILT_OK;
    size_t first = self->updates.schema->field_count - SILT_POSITION_COLUMNS;
    size_t columns[] = {first + SILT_POSITION_TASK, first + SILT_POSITION_ROW};
    silt_sort_order orders[SILT_POSITION_COLUMNS] = {0};
    /* The other half is for the values that are handed on. */
    silt_ordering ordering = {columns,
                              orders,
                              SILT_POSITION_COLUMNS,
                              SILT_ALL_ROWS,
                              self->plan->join.progress,
                              silt_memory_limit() / 2};
    silt_pile_reader reader = silt_pile_read(&self->updates, self->chunk_size);
    SCOPED(silt_stream_drop) silt_stream *sorted = &reader.stream;
    TRY(silt_stream_order(&sorted, &ordering, NULL, err));
    for (;;) {
        SCOPED(silt_array_drop) silt_array *rows = NULL;
        TRY(sorted->next(sorted, &rows, err));
        if (!rows) return SILT_OK;
        TRY(send_updates(self, rows, err));
    }
}

static silt_status prepare(merger *self, silt_error *err) {
    const silt_merge_plan *plan = self->plan;
    silt_arena *arena = plan->names.arena;
    int32_t **lists[] = {&self->updated_rows,        &self->matched.target_rows,
                         &self->matched.source_rows, &self->unmatched.target_rows,
                         &self->taken.target_rows,   &self->taken.source_rows};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        TRY_ALLOC(*lists[i] = silt_arena_alloc(arena, MAX_CHUNK_ROWS * sizeof(int32_t)));
    TRY_ALLOC(self->updated = ARENA_NEW(arena, silt_array *, plan->step_count));
    TRY_ALLOC(self->inserts = ARENA_NEW(arena, silt_pile, plan->step_count));
    for (size_t i = 0; i < plan->step_count; i++)
        if (plan->steps[i].inserted)
            self->inserts[i] =
                (silt_pile){plan->steps[i].inserted, &self->spill,
                            plan->join.budget / 2 / plan->group_sizes[SILT_GROUP_NOT_MATCHED]};
    self->updates = (silt_pile){plan->updated.narrow, &self->spill};
    self->chunk_size = MIN(plan->join.budget / CHUNKS_IN_BUDGET, (size_t)MAX_CHUNK_SIZE);
    return SILT_OK;
}

silt_status silt_merge_rows(silt_merge_work *work, silt_pile *source, silt_error *err) {
    SCOPED(merger_release) merger self = {work, work->plan};
    int64_t start = silt_now_millis();
    TRY(prepare(&self, err));
    TRY(run_join(&self, source, err));
    work->outcome->scan_millis = silt_now_millis() - start;
    for (size_t i = 0; i < self.plan->step_count; i++)
        TRY(write_inserts(&self, &self.inserts[i], err));
    return send_sorted_updates(&self, err);
}
