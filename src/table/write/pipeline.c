#include "table/write/pipeline.h"

#include "base/settings.h"

enum {
    /* A wave reads all the segments that hold its rows, so fewer waves read less; smaller ones copy
     * less at a time, and reach the disk sooner. */
    USUAL_WAVE_SIZE = 32 << 20,
    WAVES_PER_BUFFER = 8,
    MOST_WAVE_CHUNKS = 4096, /* However few rows a chunk has, it takes some memory. */
    THREADS_PER_WAVE = 4,
    MOST_STORING_WAVES = 4,
    USUAL_GROUP = 96 << 20, /* Of rows. Two or three groups are in memory at once, encoded. */
    LONG_STRING = 256,
    LONG_STRING_GROUP = 16 << 20,
};

static void push(silt_wave_queue *queue, silt_wave *wave) {
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = wave;
    queue->count++;
    queue->newest = wave;
}

static silt_wave *pop(silt_wave_queue *queue) {
    silt_wave *wave = queue->oldest;
    queue->oldest = MOVE(wave->next);
    queue->count--;
    return wave;
}

static silt_status finish_storing(silt_write_pipeline *pipeline, silt_error *err) {
    SCOPED(silt_wave_drop) silt_wave *wave = pop(&pipeline->storing);
    TRY(silt_job_finish(MOVE(wave->job), err));
    for (size_t i = 0; i < wave->group_count; i++) {
        const silt_wave_group *group = &wave->groups[i];
        if (!group->add.path.data) continue;
        silt_buffer_append(&pipeline->adds, &group->add, sizeof group->add);
        pipeline->totals.files++;
        pipeline->totals.rows += group->file_rows;
        pipeline->totals.bytes += group->add.size;
    }
    return SILT_OK;
}

static bool must_finish_storing(const silt_wave_queue *storing, const silt_wave *next) {
    return storing->oldest &&
           (storing->count >= MOST_STORING_WAVES || storing->oldest->number <= next->follows ||
            silt_job_is_done(storing->oldest->job));
}

static silt_status finish_encoding(silt_write_pipeline *pipeline, silt_error *err) {
    SCOPED(silt_wave_drop) silt_wave *wave = pop(&pipeline->encoding);
    TRY(silt_job_finish(MOVE(wave->job), err));
    for (size_t i = 0; i < wave->group_count; i++)
        pipeline->encoded_rows += wave->groups[i].rows.row_count;
    while (must_finish_storing(&pipeline->storing, wave)) TRY(finish_storing(pipeline, err));
    TRY_ALLOC(silt_wave_start_storing(wave, &pipeline->buffer));
    push(&pipeline->storing, MOVE(wave));
    return silt_progress_report(&pipeline->plan->options.progress, "rows", pipeline->encoded_rows,
                                0, err);
}

/* The new wave starts before an old one is waited for, so the pool never runs dry. */
static silt_status launch(silt_write_pipeline *pipeline, silt_error *err) {
    if (pipeline->filling) {
        TRY_ALLOC(silt_wave_start_encoding(pipeline->filling));
        push(&pipeline->encoding, MOVE(pipeline->filling));
    }
    silt_wave_queue *encoding = &pipeline->encoding;
    size_t most = 1 + silt_thread_count() / THREADS_PER_WAVE;
    while (encoding->oldest && (encoding->count > most || silt_job_is_done(encoding->oldest->job)))
        TRY(finish_encoding(pipeline, err));
    return SILT_OK;
}

static silt_status encode_all(silt_write_pipeline *pipeline, silt_error *err) {
    TRY(launch(pipeline, err));
    while (pipeline->encoding.oldest) TRY(finish_encoding(pipeline, err));
    return SILT_OK;
}

/* Makes the rows that wait in a partition a row group. */
static silt_status flush(silt_write_pipeline *pipeline, silt_partition *partition, bool is_last,
                         silt_error *err) {
    if (pipeline->filling && partition->last_wave == pipeline->filling->number)
        TRY(launch(pipeline, err));
    if (!pipeline->filling) {
        TRY_ALLOC(pipeline->filling = malloc(sizeof *pipeline->filling));
        *pipeline->filling =
            (silt_wave){.number = ++pipeline->wave_count, .output = &pipeline->output};
    }
    silt_wave *wave = pipeline->filling;
    TRY_ALLOC(silt_wave_add(wave, partition, is_last));
    const silt_write_plan *plan = pipeline->plan;
    size_t enough =
        MAX(MIN(USUAL_WAVE_SIZE, plan->group_size), pipeline->buffer.size / WAVES_PER_BUFFER);
    bool is_full = wave->size >= enough ||
                   wave->group_count * plan->stored_schema->field_count >= MOST_WAVE_CHUNKS;
    return is_full ? launch(pipeline, err) : SILT_OK;
}

static int larger_first(const void *left, const void *right) {
    const silt_partition *const *a = left, *const *b = right;
    return ((*a)->waiting.size < (*b)->waiting.size) - ((*a)->waiting.size > (*b)->waiting.size);
}

/* Flushes the largest partitions, until at most `kept_size` bytes of rows wait. */
static silt_status flush_largest(silt_write_pipeline *pipeline, size_t kept_size, silt_error *err) {
    const silt_write_buffer *buffer = &pipeline->buffer;
    SCOPED(silt_malloc_drop)
    silt_partition **sorted = calloc(buffer->partition_count, sizeof *sorted);
    TRY_ALLOC(sorted);
    size_t count = 0, size = 0;
    for (size_t i = 0; i < buffer->partition_count; i++) {
        size += buffer->partitions[i]->waiting.size;
        if (buffer->partitions[i]->waiting.first) sorted[count++] = buffer->partitions[i];
    }
    qsort(sorted, count, sizeof *sorted, larger_first);
    for (size_t i = 0; i < count && size > kept_size; i++) {
        size -= sorted[i]->waiting.size;
        TRY(flush(pipeline, sorted[i], false, err));
    }
    return encode_all(pipeline, err);
}

/* Frees at least a quarter of the buffer, so that its cost is spread over as many new rows. */
static silt_status make_room(silt_write_pipeline *pipeline, silt_error *err) {
    silt_write_buffer *buffer = &pipeline->buffer;
    size_t limit = pipeline->plan->buffer_size, roomy = limit - limit / 4;
    TRY(encode_all(pipeline, err));
    if (buffer->size <= roomy) return SILT_OK;
    TRY(flush_largest(pipeline, limit / 2, err));
    TRY(silt_write_buffer_compact(buffer, err));
    return buffer->size <= roomy ? SILT_OK : flush_largest(pipeline, 0, err);
}

/* A column of a row group is encoded by one thread. Where long strings are most of the work, only
 * smaller groups can keep the other threads and the disk busy. */
static size_t group_size_for(const silt_write_plan *plan, const silt_array *batch) {
    size_t least = MAX(silt_array_size(batch) / 2, batch->length * LONG_STRING);
    for (size_t i = 0; i < batch->child_count; i++)
        if (silt_type_is_bytes(batch->children[i]->type) &&
            silt_array_size(batch->children[i]) > least)
            return MIN(plan->group_size, LONG_STRING_GROUP);
    return MIN(plan->group_size, USUAL_GROUP);
}

silt_status silt_write_pipeline_add(silt_write_pipeline *pipeline, const silt_array *batch,
                                    silt_partition_runs *runs, silt_error *err) {
    const silt_write_plan *plan = pipeline->plan;
    size_t group_size = group_size_for(plan, batch);
    silt_segment *segment = silt_write_buffer_hold(&pipeline->buffer, batch, runs);
    TRY_ALLOC(segment);
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    for (size_t i = 0; i < runs->count; i++) {
        silt_span *span = &segment->spans[i];
        silt_partition *partition;
        TRY(silt_write_buffer_partition(&pipeline->buffer, span, &scratch, &partition, err));
        silt_span_list *waiting = &partition->waiting;
        if (waiting->first && (waiting->row_count + span->count > SILT_GROUP_ROWS ||
                               waiting->size + silt_span_size(span) > group_size))
            TRY(flush(pipeline, partition, false, err));
        silt_span_list_append(waiting, span);
    }
    TRY(launch(pipeline, err));
    return pipeline->buffer.size > plan->buffer_size ? make_room(pipeline, err) : SILT_OK;
}

silt_status silt_write_pipeline_finish(silt_write_pipeline *pipeline, silt_written_files *out,
                                       silt_error *err) {
    for (size_t i = 0; i < pipeline->buffer.partition_count; i++)
        TRY(flush(pipeline, pipeline->buffer.partitions[i], true, err));
    TRY(encode_all(pipeline, err));
    while (pipeline->storing.oldest) TRY(finish_storing(pipeline, err));

    /* Syncing may have taken long, and this is the last chance to cancel. */
    uint64_t rows = pipeline->encoded_rows;
    TRY(silt_progress_report(&pipeline->plan->options.progress, "rows", rows, rows, err));

    silt_arena *arena = pipeline->output.arena;
    const void *adds = silt_buffer_copy(&pipeline->adds, arena);
    TRY_ALLOC(adds);
    silt_arena_adopt(arena, &pipeline->buffer.arena);
    *out = (silt_written_files){adds, (size_t)pipeline->totals.files, pipeline->totals};
    return SILT_OK;
}

silt_write_pipeline silt_write_pipeline_new(const silt_write_plan *plan, silt_arena *arena) {
    return (silt_write_pipeline){
        .plan = plan,
        .buffer.plan = plan,
        .output = {.plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena},
    };
}

void silt_write_pipeline_release(silt_write_pipeline *pipeline) {
    silt_wave_queue *queues[] = {&pipeline->encoding, &pipeline->storing};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        for (silt_wave *wave = queues[i]->oldest; wave; wave = wave->next) silt_job_skip(wave->job);
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        while (queues[i]->oldest) {
            silt_wave *wave = pop(queues[i]);
            silt_wave_drop(&wave);
        }
    }
    silt_wave_drop(&pipeline->filling);
    silt_write_buffer_release(&pipeline->buffer);
    silt_buffer_release(&pipeline->adds);
    pthread_mutex_destroy(&pipeline->output.lock);
}
