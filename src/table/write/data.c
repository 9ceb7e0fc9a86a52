/* Reads the stream in slices of a handy size, whatever its batches are: large ones are cut, and
 * tiny ones joined. A few slices at a time are completed and sorted by partition in parallel. */
#include "base/settings.h"
#include "column/builder.h"
#include "table/write/pipeline.h"

enum { TINY_ROWS = 2048, JOINED_ROWS = 16384, MOST_SLICES = 32, SLICES_PER_THREAD = 2 };

typedef struct slice {
    silt_array *rows;
    int64_t first_row;
    silt_partition_runs runs;
} slice;

typedef struct intake {
    const silt_write_plan *plan;
    silt_write_pipeline *pipeline;
    silt_builder joined;
    size_t joined_size;
    slice slices[MOST_SLICES];
    size_t slice_count, slices_size;
    int64_t row_count;
} intake;

static void release_slice(slice *done) {
    silt_array_drop(&done->rows);
    silt_partition_runs_release(&done->runs);
}

static void intake_release(intake *input) {
    silt_builder_release(&input->joined);
    for (size_t i = 0; i < input->slice_count; i++) release_slice(&input->slices[i]);
}

static silt_status prepare_slice(void *context, size_t index, silt_error *err) {
    intake *input = context;
    const silt_metadata *metadata = input->plan->metadata;
    slice *prepared = &input->slices[index];
    SCOPED(silt_array_drop) silt_array *given = MOVE(prepared->rows);
    TRY(silt_complete(input->plan->completer, given, prepared->first_row, &prepared->rows, err));
    return silt_partition_rows(prepared->rows, metadata->partition_columns,
                               metadata->partition_count, &prepared->runs, err);
}

static silt_status pass_on_slices(intake *input, silt_error *err) {
    TRY(silt_parallel_for(input->slice_count, prepare_slice, input, err));
    for (size_t i = 0; i < input->slice_count; i++) {
        slice *prepared = &input->slices[i];
        TRY(silt_write_pipeline_add(input->pipeline, prepared->rows, &prepared->runs, err));
        release_slice(prepared);
    }
    input->slice_count = input->slices_size = 0;
    return SILT_OK;
}

static silt_status cut_batch(intake *input, const silt_array *batch, silt_error *err) {
    const silt_write_plan *plan = input->plan;
    size_t most_slices = MIN(SLICES_PER_THREAD * silt_thread_count(), MOST_SLICES);
    for (size_t first = 0, count = SILT_SLICE_ROWS; first < batch->length;) {
        count = MIN(count, batch->length - first);
        SCOPED(silt_array_drop) silt_array *rows = silt_array_slice(batch, first, count);
        TRY_ALLOC(rows);
        size_t size = silt_array_size(rows);
        if (size > plan->slice_size && count > 1) {
            count /= 2;
            continue;
        }
        input->slices[input->slice_count].first_row = input->row_count;
        input->row_count += (int64_t)count;
        input->slices[input->slice_count++].rows = MOVE(rows);
        input->slices_size += size;
        if (input->slice_count >= most_slices || input->slices_size >= plan->group_size / 2)
            TRY(pass_on_slices(input, err));
        first += count;
        if (size <= plan->slice_size / 2) count = MIN(2 * count, SILT_SLICE_ROWS);
    }
    return SILT_OK;
}

static silt_status cut_joined(intake *input, silt_error *err) {
    if (input->joined.length == 0) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *batch = NULL;
    TRY(silt_builder_finish(&input->joined, &batch, err));
    input->joined_size = 0;
    return cut_batch(input, batch, err);
}

static silt_status take_batch(intake *input, const silt_array *batch, silt_error *err) {
    size_t size = silt_array_size(batch), enough = input->plan->slice_size / 2;
    if (batch->length >= TINY_ROWS || size >= enough) {
        TRY(cut_joined(input, err));
        return cut_batch(input, batch, err);
    }
    silt_builder_range(&input->joined, batch, 0, batch->length);
    input->joined_size += size;
    bool is_full = input->joined.length >= JOINED_ROWS || input->joined_size >= enough;
    return is_full ? cut_joined(input, err) : SILT_OK;
}

static silt_status write_stream(silt_write_pipeline *pipeline, silt_stream *rows,
                                silt_written_files *out, silt_error *err) {
    SCOPED(intake_release) intake input = {.plan = pipeline->plan, .pipeline = pipeline};
    TRY(silt_builder_init(&input.joined, rows->schema, err));
    for (;;) {
        TRY(silt_progress_report(&input.plan->options.progress, "rows", pipeline->encoded_rows, 0,
                                 err));
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(rows->next(rows, &batch, err));
        if (!batch) break;
        if (batch->length > 0) TRY(take_batch(&input, batch, err));
    }
    TRY(cut_joined(&input, err));
    TRY(pass_on_slices(&input, err));
    return silt_write_pipeline_finish(pipeline, out, err);
}

silt_status silt_write_data(silt_store *store, const char *root, const silt_metadata *metadata,
                            silt_stream *rows, const silt_file_options *options, silt_arena *arena,
                            silt_written_files *out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_write_plan plan = {store, root, metadata, options ? *options : (silt_file_options){0}};
    TRY(silt_write_plan_complete(&plan, rows->schema, &scratch, err));
    const char *existing;
    TRY(silt_store_existing_folder(store, root, &scratch, &existing, err));

    size_t column_count = metadata->schema->field_count;
    int64_t *identity_counts = ARENA_NEW(arena, int64_t, column_count);
    TRY_ALLOC(identity_counts);
    silt_write_pipeline pipeline = silt_write_pipeline_new(&plan, arena);
    silt_status status = write_stream(&pipeline, rows, out, err);
    silt_write_pipeline_release(&pipeline);
    if (status != SILT_OK) {
        silt_store_discard(store, existing,
                           (silt_names){pipeline.output.started, pipeline.output.started_count});
        return status;
    }
    for (size_t i = 0; i < column_count; i++)
        identity_counts[i] = silt_completer_identity_count(plan.completer, i, out->totals.rows);
    out->identity_counts = identity_counts;
    return SILT_OK;
}
