#include "table/optimize/task.h"

#include "base/pool.h"
#include "base/settings.h"
#include "base/system.h"
#include "log/properties.h"
#include "query/operators.h"
#include "table/change/modify_copy.h"
#include "table/change/rewrite_join.h"
#include "table/optimize/cluster.h"

enum { MOST_OPEN_FILES = 16, HELD_SHARE_OF_MEMORY = 8, LITTLE_HELD = 4 << 20 };

/* Gives the next rows of its input, and ends after `left`. */
typedef struct portion {
    silt_stream stream;
    silt_stream *input;
    silt_array *batch;
    size_t next_row;
    uint64_t left;
} portion;

/* The next portion goes on where this one ended. */
static void leave_open(silt_stream *stream) { (void)stream; }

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
    TRY_ALLOC(*out = silt_array_slice(part->batch, part->next_row, count));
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

/* The rows of one new file, and what became of them. */
typedef struct output {
    const struct writing *owner;
    silt_stream *rows;
    uint64_t row_count;
    size_t size;             /* Of the rows that are in memory. */
    _Atomic bool is_encoded; /* Its rows are freed, and it only waits for storage. */
    silt_job *job;
    silt_arena arena;
    silt_file_action *add;
    size_t count; /* 0 or 1. */
} output;

/* A file whose rows fit in memory is written on the pool while the next ones are gathered: alone,
 * it would leave the processors idle while it is synced. */
typedef struct writing {
    silt_store *store;
    const silt_optimize_task *task;
    silt_file_options options;
    silt_arena *arena;
    portion part;
    output files[MOST_OPEN_FILES]; /* A ring. */
    size_t started_count, ended_count;
    silt_file_action *adds;
    size_t add_count;
} writing;

static silt_status write_output(output *file, const silt_file_options *options, silt_error *err) {
    const silt_file_set *input = &file->owner->task->input;
    if (!file->rows) return SILT_OK;
    return silt_moved_rows_write(file->owner->store, input->root, input->metadata, file->rows,
                                 options, &file->arena, &file->add, &file->count, err);
}

static void end_output(writing *self, output *file) {
    silt_job_cancel(file->job);
    silt_stream_drop(&file->rows);
    silt_arena_adopt(self->arena, &file->arena);
    if (file->count) {
        /* As they were logged, since a timestamp there may name no zone. */
        file->add->partition_values = self->task->input.files->partition_values;
        self->adds[self->add_count++] = *file->add;
    }
    *file = (output){0};
}

static bool note_encoded(void *data, const char *unit, uint64_t done, uint64_t total) {
    (void)unit, (void)total;
    output *file = data;
    if (done == file->row_count) file->is_encoded = true;
    return true;
}

static silt_status write_beside_others(void *context, size_t index, silt_error *err) {
    (void)index;
    output *file = context;
    silt_file_options options = file->owner->options;
    options.progress = (silt_progress){note_encoded, file}; /* The caller's is for its thread. */
    return write_output(file, &options, err);
}

static silt_status finish_oldest(writing *self, size_t left_running, silt_error *err) {
    for (; self->started_count - self->ended_count > left_running; self->ended_count++) {
        output *file = &self->files[self->ended_count % MOST_OPEN_FILES];
        TRY(silt_job_finish(MOVE(file->job), err));
        end_output(self, file);
    }
    return SILT_OK;
}

/* Waits until another file can start, and those that are not encoded hold at most `room` bytes. */
static silt_status make_room(writing *self, size_t room, silt_error *err) {
    for (;;) {
        size_t running = self->started_count - self->ended_count, encoding = 0, size = 0;
        for (size_t i = self->ended_count; i < self->started_count; i++) {
            const output *file = &self->files[i % MOST_OPEN_FILES];
            if (file->is_encoded) continue;
            encoding++;
            size += file->size;
        }
        bool is_busy = encoding > silt_thread_count() && size > LITTLE_HELD;
        if (running < MOST_OPEN_FILES && size <= room && !is_busy) return SILT_OK;
        TRY(finish_oldest(self, running - 1, err));
    }
}

/* Takes over `more`, after a failure too. */
static silt_status add_rows(output *file, silt_stream *more, silt_error *err) {
    SCOPED(silt_stream_drop) silt_stream *rows = more;
    if (file->rows) return silt_stream_append(&file->rows, &rows, err);
    file->rows = MOVE(rows);
    return SILT_OK;
}

/* Holds the portion's rows if there is `room`; else writes them as they come. */
static silt_status take_portion(writing *self, size_t room, silt_error *err) {
    output *file = &self->files[self->started_count % MOST_OPEN_FILES];
    file->owner = self;
    while (file->size < room) {
        TRY(make_room(self, room - file->size, err));
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(next_of_portion(&self->part.stream, &batch, err));
        if (!batch) {
            TRY_ALLOC(file->job = silt_job_start(1, write_beside_others, file));
            self->started_count++;
            return make_room(self, room, err);
        }
        silt_stream *rows;
        file->size += silt_array_size(batch);
        file->row_count += batch->length;
        TRY(silt_stream_of_batch(self->part.stream.schema, batch, NULL, &rows, err));
        TRY(add_rows(file, rows, err));
    }
    TRY(finish_oldest(self, 0, err));
    TRY(add_rows(file, &self->part.stream, err));
    TRY(write_output(file, &self->options, err));
    end_output(self, file);
    return SILT_OK;
}

static silt_status join_files(writing *self, bool *is_done, silt_error *err) {
    const silt_file_set *input = &self->task->input;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_rewrite_plan *plan;
    silt_file_options options = self->options;
    options.parquet.copies_no_pages = options.parquet.compression_level != 0;
    TRY(silt_rewrite_plan_new(self->store, input->root, input->metadata, &options, &scratch, &plan,
                              err));
    silt_rewritten_file joined = {0};
    TRY(silt_rewrite_join(plan, input->files, input->count, self->arena, &joined, is_done, err));
    joined.add.data_change = false;
    if (joined.row_count) self->adds[self->add_count++] = joined.add;
    return SILT_OK;
}

static silt_status write_files(writing *self, silt_error *err) {
    const silt_optimize_task *task = self->task;
    portion *part = &self->part;
    bool sorts = task->curve != SILT_CURVE_NONE;
    bool is_joined = false;
    if (!sorts) TRY(join_files(self, &is_joined, err));
    if (is_joined) return SILT_OK;
    uint64_t rows = 0;
    silt_stream *input;
    TRY(sorts ? silt_cluster_rows(self->store, task, &self->options, &input, &rows, err)
              : silt_moved_rows_read(self->store, &task->input, &self->options, &input, err));
    part->input = input;
    part->stream.schema = input->schema;
    uint64_t file_count = MIN((uint64_t)task->output_count, rows + !rows);
    size_t room = file_count > 1 ? silt_memory_limit() / HELD_SHARE_OF_MEMORY : 0;
    for (uint64_t files_left = file_count; files_left > 0; files_left--) {
        /* The last file takes all that remains, so no row depends on the count. */
        part->left = files_left == 1 ? UINT64_MAX : rows / files_left;
        rows -= MIN(rows, part->left);
        TRY(take_portion(self, room, err));
    }
    TRY(finish_oldest(self, 0, err));
    return task->cluster_tag ? mark_clustered(task, self->adds, self->add_count, self->arena, err)
                             : SILT_OK;
}

silt_status silt_optimize_task_run(silt_store *store, const silt_optimize_task *task,
                                   const silt_file_options *options, silt_arena *arena,
                                   silt_written_files *out, silt_error *err) {
    writing self = {store, task, *options, arena, {{NULL, next_of_portion, leave_open}}};
    self.options.target_file_size = INT64_MAX;
    TRY_ALLOC(self.adds = ARENA_NEW(arena, silt_file_action, (size_t)task->output_count));
    silt_status status = write_files(&self, err);
    for (size_t i = 0; i < MOST_OPEN_FILES; i++) end_output(&self, &self.files[i]);
    silt_array_drop(&self.part.batch);
    silt_stream_drop(&self.part.input);
    if (status == SILT_OK)
        *out = (silt_written_files){self.adds, self.add_count};
    else
        silt_discard_written(store, task->input.root, self.adds, self.add_count);
    return status;
}
