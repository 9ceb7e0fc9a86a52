/* Rows that fit in memory are read once: sampled as they come, then placed and sorted. Others have
 * their keys sampled in a pass of their own, and go through the sort that can spill, with their
 * places as one more column. So do the rows of a single key column, which is its own curve. */
#include "table/optimize/cluster.h"

#include "base/block.h"
#include "base/settings.h"
#include "query/operator.h"
#include "query/operators.h"
#include "query/sorted_rows.h"
#include "table/define/column_paths.h"
#include "table/optimize/cluster_places.h"

enum {
    HELD_SHARE_OF_MEMORY = 4,
    USUAL_EXPANSION = 2,
    BYTES_TO_SORT_A_ROW = 16,
    CHUNKS_IN_MEMORY = 128
};

typedef struct clusterer {
    silt_operator base;
    silt_store *store;
    const silt_optimize_task *task;
    silt_file_options options;
    silt_placer placer;
    silt_held_rows held;
    silt_sorted_rows sorted;
    silt_array *first_sorted; /* Of the sort that can spill. */
    uint64_t row_count;
} clusterer;

static void release_clusterer(silt_operator *base) {
    clusterer *self = (clusterer *)base;
    silt_placer_release(&self->placer);
    silt_held_rows_release(&self->held);
    silt_sorted_rows_release(&self->sorted);
    silt_array_drop(&self->first_sorted);
}

/* `*has_all` tells whether the input ended. */
static silt_status hold_rows(clusterer *self, size_t room, bool *has_all, silt_error *err) {
    silt_held_rows *held = &self->held;
    while (held->size + held->row_count * BYTES_TO_SORT_A_ROW < room) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(self->base.input->next(self->base.input, &batch, err));
        if ((*has_all = !batch)) break;
        TRY(silt_placer_sample(&self->placer, batch, self->task->columns, err));
        TRY(silt_held_rows_add(held, batch, err));
    }
    return SILT_OK;
}

static silt_status next_from_memory(silt_stream *stream, silt_array **out, silt_error *err) {
    clusterer *self = (clusterer *)stream;
    *out = NULL;
    if (self->sorted.next == self->sorted.count) return SILT_OK;
    TRY(silt_progress_report(&self->options.progress, "rows", self->sorted.next, 0, err));
    return silt_sorted_rows_take(
        &self->sorted,
        silt_sorted_rows_fitting(&self->sorted, silt_memory_limit() / CHUNKS_IN_MEMORY), out, err);
}

static silt_status sort_in_memory(clusterer *self, silt_error *err) {
    SCOPED(silt_block_drop) int32_t *positions = NULL;
    self->base.stream.next = next_from_memory;
    self->row_count = self->held.row_count;
    if (self->row_count == 0) return SILT_OK;
    TRY(silt_held_rows_seal(&self->held, err));
    TRY(silt_placer_rank(&self->placer, err));
    TRY(silt_placer_sort(&self->placer, &self->held, &positions, err));
    return silt_sorted_rows_make(&self->sorted, &self->held, positions, self->held.row_count, err);
}

/* So that two scans never hold memory at once. */
static silt_status start_over(clusterer *self, silt_error *err) {
    silt_held_rows_release(&self->held);
    silt_placer_release(&self->placer);
    TRY(silt_placer_init(&self->placer, self->task, err));
    silt_stream_drop(&self->base.input);
    return silt_moved_rows_read(self->store, &self->task->input, &self->options, &self->base.input,
                                err);
}

static silt_status sample_files(clusterer *self, silt_error *err) {
    const silt_optimize_task *task = self->task;
    silt_names names;
    const silt_field_path *paths;
    TRY(silt_fields_project(task->input.metadata->schema, task->columns, task->column_count,
                            &self->base.arena, &names, &paths, err));
    silt_scan_request request = {&names, .zone = self->options.zone,
                                 .progress = self->options.progress};
    SCOPED(silt_stream_drop) silt_stream *keys = NULL;
    TRY(silt_file_set_scan(self->store, &task->input, &request, &keys, err));
    for (;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(keys->next(keys, &batch, err));
        if (!batch) return silt_placer_rank(&self->placer, err);
        TRY(silt_placer_sample(&self->placer, batch, paths, err));
    }
}

/* Adds the column of places to its input, and counts the rows. */
typedef struct placed_rows {
    silt_operator base;
    clusterer *owner;
} placed_rows;

static silt_status next_placed(silt_stream *stream, silt_array **out, silt_error *err) {
    placed_rows *self = (placed_rows *)stream;
    const silt_optimize_task *task = self->owner->task;
    SCOPED(silt_array_drop) silt_array *read = NULL;
    *out = NULL;
    TRY(self->base.input->next(self->base.input, &read, err));
    if (!read) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *batch = silt_batch_reshape(read, stream->schema);
    TRY_ALLOC(batch);
    silt_array **places = &batch->children[read->child_count];
    if (task->column_count == 1) {
        TRY_ALLOC(*places = silt_batch_field(read, task->columns[0]));
    } else {
        TRY_ALLOC(*places = silt_array_alloc(silt_type_of(SILT_TYPE_LONG), read->length));
        TRY(silt_placer_place(&self->owner->placer, read, NULL, (*places)->values, err));
    }
    self->owner->row_count += read->length;
    *out = MOVE(batch);
    return SILT_OK;
}

static const silt_type *with_places(const silt_type *schema, const silt_optimize_task *task,
                                    silt_arena *arena) {
    silt_field *fields = ARENA_NEW(arena, silt_field, schema->field_count + 1);
    if (!fields) return NULL;
    memcpy(fields, schema->fields, schema->field_count * sizeof *fields);
    const silt_type *type = task->column_count == 1 ? silt_field_at(schema, task->columns[0])->type
                                                    : silt_type_of(SILT_TYPE_LONG);
    fields[schema->field_count] = (silt_field){"_place", type, true};
    return silt_struct_type(arena, fields, schema->field_count + 1);
}

static silt_status next_without_places(silt_stream *stream, silt_array **out, silt_error *err) {
    clusterer *self = (clusterer *)stream;
    SCOPED(silt_array_drop) silt_array *batch = MOVE(self->first_sorted);
    *out = NULL;
    if (!batch) TRY(self->base.input->next(self->base.input, &batch, err));
    if (batch) TRY_ALLOC(*out = silt_batch_reshape(batch, stream->schema));
    return SILT_OK;
}

/* A sort has read all its input by the time it gives a batch, so the rows are then counted. */
static silt_status sort_with_spilling(clusterer *self, silt_error *err) {
    silt_stream **rows = &self->base.input;
    const silt_type *schema = self->base.stream.schema = (*rows)->schema;
    placed_rows *placed = silt_operator_new(sizeof *placed, next_placed, rows, NULL);
    TRY_ALLOC(placed);
    placed->owner = self;
    TRY_ALLOC((*rows)->schema = with_places(schema, self->task, &placed->base.arena));
    silt_ordering ordering = {.columns = &schema->field_count,
                              .count = 1,
                              .limit = SILT_ALL_ROWS,
                              .progress = self->options.progress,
                              .memory = silt_memory_limit() / 4 * 3}; /* The scan holds the rest. */
    TRY(silt_stream_order(rows, &ordering, NULL, err));
    return (*rows)->next(*rows, &self->first_sorted, err);
}

static silt_status sort_rows(clusterer *self, silt_error *err) {
    if (self->task->column_count == 1) return sort_with_spilling(self, err);
    /* Rows are numbered in 32 bits. */
    size_t room =
        MIN(silt_memory_limit() / HELD_SHARE_OF_MEMORY, (uint64_t)INT32_MAX * BYTES_TO_SORT_A_ROW);
    bool has_all = false;
    TRY(silt_placer_init(&self->placer, self->task, err));
    if (silt_optimize_task_size(self->task) < room / USUAL_EXPANSION) {
        TRY(hold_rows(self, room, &has_all, err));
        if (has_all) return sort_in_memory(self, err);
        TRY(start_over(self, err));
    }
    TRY(sample_files(self, err));
    return sort_with_spilling(self, err);
}

silt_status silt_cluster_rows(silt_store *store, const silt_optimize_task *task,
                              const silt_file_options *options, silt_stream **out,
                              uint64_t *row_count, silt_error *err) {
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    TRY(silt_moved_rows_read(store, &task->input, options, &rows, err));
    clusterer *self = silt_operator_new(sizeof *self, next_without_places, &rows, NULL);
    TRY_ALLOC(self);
    self->base.release = release_clusterer;
    self->store = store;
    self->task = task;
    self->options = *options;
    TRY(sort_rows(self, err));
    *row_count = self->row_count;
    *out = MOVE(rows);
    return SILT_OK;
}
