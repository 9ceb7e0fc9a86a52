#include "table/optimize_task.h"

#include "base/system.h"
#include "log/properties.h"
#include "table/cluster.h"
#include "table/modify_copy.h"

/* Gives the next rows of its input, without their place on the curve, and ends after `left`. */
typedef struct portion {
    silt_stream stream;
    silt_stream *input;
    silt_array *batch;
    size_t next_row;
    uint64_t left;
} portion;

static void portion_release(portion *part) {
    silt_array_drop(&part->batch);
    silt_stream_drop(&part->input);
}

static silt_status next_of_portion(silt_stream *stream, silt_array **out, silt_error *err) {
    portion *part = (portion *)stream;
    *out = NULL;
    if (part->left == 0) return SILT_OK;
    if (!part->batch || part->next_row == part->batch->length) {
        silt_array_drop(&part->batch);
        part->next_row = 0;
        TRY(part->input->next(part->input, &part->batch, err));
        if (!part->batch) return SILT_OK;
    }
    size_t count = MIN(part->batch->length - part->next_row, part->left);
    SCOPED(silt_array_drop) silt_array *rows = silt_array_slice(part->batch, part->next_row, count);
    TRY_ALLOC(rows && (*out = silt_batch_reshape(rows, stream->schema)));
    part->next_row += count;
    part->left -= count;
    return SILT_OK;
}

static silt_status mark_clustered(const silt_optimize_task *task, silt_file_action *adds,
                                  size_t count, silt_arena *arena, silt_error *err) {
    char *cube = silt_arena_alloc(arena, SILT_UUID_SIZE);
    TRY_ALLOC(cube);
    TRY(silt_uuid_new(cube, err));
    for (size_t i = 0; i < count; i++) {
        adds[i].clustering_provider = silt_bytes_of(SILT_CLUSTERING_PROVIDER);
        TRY(silt_properties_put(&adds[i].tags, SILT_CUBE_ID_TAG, cube, arena, err));
        TRY(silt_properties_put(&adds[i].tags, SILT_CUBE_COLUMNS_TAG, task->cluster_tag, arena,
                                err));
    }
    return SILT_OK;
}

/* `adds` has room for the task's files. */
static silt_status write_files(silt_store *store, const silt_optimize_task *task,
                               const silt_file_options *options, silt_arena *arena,
                               silt_file_action *adds, size_t *count, silt_error *err) {
    SCOPED(portion_release) portion part = {.stream.next = next_of_portion};
    const silt_file_set *input = &task->input;
    bool sorts = task->curve != SILT_CURVE_NONE;
    uint64_t rows = 0;
    TRY(sorts ? silt_cluster_rows(store, task, options, &part.input, &rows, err)
              : silt_moved_rows_read(store, input, options, &part.input, err));
    const silt_type *schema = part.input->schema;
    TRY_ALLOC(part.stream.schema =
                  silt_struct_type(arena, schema->fields, schema->field_count - sorts));
    uint64_t file_count = MIN((uint64_t)task->output_count, rows + !rows);
    for (uint64_t files_left = file_count; files_left > 0; files_left--) {
        /* The last file takes all that remains, so no row depends on the count. */
        part.left = files_left == 1 ? UINT64_MAX : rows / files_left;
        rows -= MIN(rows, part.left);
        silt_file_action *written;
        size_t written_count;
        TRY(silt_moved_rows_write(store, input->root, input->metadata, &part.stream, options, arena,
                                  &written, &written_count, err));
        if (written_count == 0) continue;
        /* As they were logged, since a timestamp there may name no zone. */
        written->partition_values = input->files->partition_values;
        adds[(*count)++] = *written;
    }
    return task->cluster_tag ? mark_clustered(task, adds, *count, arena, err) : SILT_OK;
}

silt_status silt_optimize_task_run(silt_store *store, const silt_optimize_task *task,
                                   const silt_file_options *options, silt_arena *arena,
                                   silt_written_files *out, silt_error *err) {
    silt_file_options unsplit = *options;
    unsplit.target_file_size = INT64_MAX;
    silt_file_action *adds = ARENA_NEW(arena, silt_file_action, (size_t)task->output_count);
    TRY_ALLOC(adds);
    size_t count = 0;
    silt_status status = write_files(store, task, &unsplit, arena, adds, &count, err);
    if (status == SILT_OK)
        *out = (silt_written_files){adds, count};
    else
        silt_discard_written(store, task->input.root, adds, count);
    return status;
}
