/* Runs a scan's tasks ahead of their reader, within the memory budget, and keeps their order.
 *
 * A piece is one job: opening a file, or reading some of a row group. Files wait in `opening`; from
 * there each goes to `reading` behind the pieces for its row groups, so that it outlives them. A
 * small file is read whole by the job that opens it. Only the reader's thread touches the queues.
 */
#include "base/pool.h"
#include "base/settings.h"
#include "table/scan/rows.h"
#include "table/scan/scan.h"

enum { LARGEST_STEP = 64 << 20, STEPS_PER_THREAD = 2, MOST_PIECES = 64, SMALL_FILE_SHARE = 32 };

enum { USUAL_PAGE_SIZE = 512 << 10 };

typedef struct piece {
    struct piece *next;
    struct scan_stream *owner;
    silt_job *job;
    size_t task;
    silt_scan_file *file;  /* Owned by the piece that has no group. */
    size_t groups_started; /* Of that piece. */
    const silt_scan_group *group;
    silt_scan_rows *rows; /* While the group has more. */
    silt_buffer batches;  /* silt_array * */
} piece;

typedef struct queue {
    piece *first, *last;
    size_t count;
} queue;

typedef struct scan_stream {
    silt_stream stream;
    silt_scan *scan;
    const silt_scan_spec *spec;
    size_t step_size; /* The bytes that one job may produce. */
    size_t budget, reserved;
    size_t page_budget, pages_reserved; /* For what the readers of unfinished groups hold. */
    size_t window;                      /* The pieces that a queue may hold. */
    size_t tasks_started, tasks_done;
    uint64_t rows_wanted;
    queue opening, reading;
    silt_buffer ready; /* silt_array *, handed out from `ready_taken` on. */
    size_t ready_taken;
} scan_stream;

static void push(queue *pieces, piece *last) {
    last->next = NULL;
    *(pieces->first ? &pieces->last->next : &pieces->first) = last;
    pieces->last = last;
    pieces->count++;
}

static piece *pop(queue *pieces) {
    piece *first = pieces->first;
    pieces->first = first->next;
    pieces->count--;
    return first;
}

static size_t batch_count(const silt_buffer *batches) {
    return batches->size / sizeof(silt_array *);
}

static void free_piece(piece *done) {
    silt_job_cancel(done->job);
    silt_array_list_release(&done->batches);
    silt_scan_rows_drop(&done->rows);
    if (!done->group) silt_scan_file_drop(&done->file);
    free(done);
}

/* Reads until the group ends, or the job has produced its share or all the rows that are wanted. */
static silt_status read_group(piece *at, const silt_scan_group *group, size_t share, uint64_t limit,
                              silt_error *err) {
    if (!at->rows)
        TRY(silt_scan_rows_open(at->file, group, at->owner->step_size / 2, &at->rows, err));
    for (size_t size = 0, count = 0; !silt_scan_rows_is_done(at->rows);) {
        if (size >= share || count >= limit) return SILT_OK;
        silt_array *batch;
        TRY_ALLOC(silt_buffer_reserve(&at->batches, sizeof(silt_array *)));
        TRY(silt_scan_rows_next(at->rows, &batch, err));
        if (!batch) continue;
        silt_buffer_append(&at->batches, &batch, sizeof(silt_array *));
        size += silt_array_size(batch) + sizeof *batch * (batch->child_count + 1) + batch->length;
        count += batch->length;
    }
    silt_scan_rows_drop(&at->rows);
    return SILT_OK;
}

static silt_status read_step(void *context, size_t unused, silt_error *err) {
    (void)unused;
    piece *at = context;
    return read_group(at, at->group, at->owner->step_size, at->owner->spec->limit, err);
}

static silt_status open_file(void *context, size_t unused, silt_error *err) {
    (void)unused;
    piece *at = context;
    const scan_stream *self = at->owner;
    silt_scan_task task = silt_scan_get_task(self->scan, at->task);
    TRY(silt_scan_file_open(silt_scan_store(self->scan), self->spec, &task, &at->file, err));
    uint64_t size = 0;
    for (size_t i = 0; i < at->file->group_count; i++)
        size += at->file->groups[i].size + at->file->groups[i].row_count;
    if (size > self->step_size / SMALL_FILE_SHARE) return SILT_OK;
    for (size_t i = 0; i < at->file->group_count; i++)
        TRY(read_group(at, &at->file->groups[i], SIZE_MAX, UINT64_MAX, err));
    silt_scan_file_drop(&at->file);
    return SILT_OK;
}

static silt_status start_piece(queue *pieces, piece model, silt_work work, silt_error *err) {
    piece *made = malloc(sizeof *made);
    TRY_ALLOC(made);
    *made = model;
    push(pieces, made);
    TRY_ALLOC(made->job = silt_job_start(1, work, made));
    return SILT_OK;
}

static size_t reservation(const scan_stream *self, const silt_scan_group *group) {
    return group ? MIN(group->size, self->step_size) : 0;
}

/* A group that takes several batches keeps a page of each column, both as stored and decompressed.
 * In a wide table that may be all of the group. */
static size_t page_reservation(const scan_stream *self, const silt_scan_group *group) {
    if (!group || group->size <= self->step_size / 2) return 0;
    return 2 * MIN(group->size, self->spec->stored->field_count * (uint64_t)USUAL_PAGE_SIZE);
}

static silt_status start_ahead(scan_stream *self, silt_error *err) {
    for (;;) {
        while (self->opening.count < self->window &&
               self->tasks_started < silt_scan_task_count(self->scan))
            TRY(start_piece(&self->opening, (piece){.owner = self, .task = self->tasks_started++},
                            open_file, err));
        piece *opened = self->opening.first;
        if (!opened || self->reading.count >= self->window || self->reserved >= self->budget)
            return SILT_OK;
        bool has_work_for_all = self->reading.count >= STEPS_PER_THREAD * silt_thread_count();
        if (opened->job && has_work_for_all && !silt_job_is_done(opened->job)) return SILT_OK;
        TRY(silt_job_finish(MOVE(opened->job), err));
        if (!opened->file || opened->groups_started == opened->file->group_count) {
            push(&self->reading, pop(&self->opening));
            continue;
        }
        const silt_scan_group *group = &opened->file->groups[opened->groups_started];
        size_t pages = page_reservation(self, group);
        if (self->pages_reserved && self->pages_reserved + pages > self->page_budget)
            return SILT_OK;
        opened->groups_started++;
        self->pages_reserved += pages;
        self->reserved += reservation(self, group);
        TRY(start_piece(&self->reading,
                        (piece){.owner = self, .file = opened->file, .group = group}, read_step,
                        err));
    }
}

/* Waits for the first piece and takes its batches. */
static silt_status take_first(scan_stream *self, silt_error *err) {
    piece *first = self->reading.first;
    TRY(silt_job_finish(MOVE(first->job), err));
    silt_array_list_release(&self->ready);
    self->ready = first->batches;
    self->ready_taken = 0;
    first->batches = (silt_buffer){0};
    for (size_t i = 0; i < batch_count(&self->ready); i++) {
        silt_array **batch = (silt_array **)self->ready.data + i;
        SCOPED(silt_array_drop) silt_array *whole = MOVE(*batch);
        if (self->rows_wanted == 0) continue;
        TRY_ALLOC(*batch = silt_array_slice(whole, 0, MIN(whole->length, self->rows_wanted)));
        self->rows_wanted -= (*batch)->length;
    }
    if (self->rows_wanted == 0) return SILT_OK;
    if (first->rows) {
        TRY_ALLOC(first->job = silt_job_start(1, read_step, first));
        return SILT_OK;
    }
    self->reserved -= reservation(self, first->group);
    self->pages_reserved -= page_reservation(self, first->group);
    self->tasks_done += !first->group;
    self->window = MIN(self->window * 2, MOST_PIECES);
    free_piece(pop(&self->reading));
    return SILT_OK;
}

static silt_status next_batch(silt_stream *stream, silt_array **batch, silt_error *err) {
    scan_stream *self = (scan_stream *)stream;
    for (*batch = NULL; !*batch;) {
        TRY(silt_progress_report(&self->spec->progress, "files", self->tasks_done,
                                 silt_scan_task_count(self->scan), err));
        if (self->rows_wanted > 0) TRY(start_ahead(self, err));
        if (self->ready_taken < batch_count(&self->ready)) {
            silt_array **next = (silt_array **)self->ready.data + self->ready_taken++;
            *batch = MOVE(*next);
        } else if (self->rows_wanted > 0 && self->reading.first) {
            TRY(take_first(self, err));
        } else {
            break;
        }
    }
    return SILT_OK;
}

static void close_stream(silt_stream *stream) {
    scan_stream *self = (scan_stream *)stream;
    while (self->opening.first) push(&self->reading, pop(&self->opening));
    for (piece *at = self->reading.first; at; at = at->next) silt_job_skip(at->job);
    while (self->reading.first) free_piece(pop(&self->reading));
    silt_array_list_release(&self->ready);
    silt_scan_drop(&self->scan);
    free(self);
}

silt_status silt_scan_run(silt_scan *scan, silt_stream **out, silt_error *err) {
    SCOPED(silt_scan_drop) silt_scan *taken = scan;
    scan_stream *self = malloc(sizeof *self);
    TRY_ALLOC(self);
    const silt_scan_spec *spec = silt_scan_get_spec(scan);
    /* Half of the budget is left to whatever consumes the rows, and a job may overshoot its step.
     */
    size_t steps = STEPS_PER_THREAD * silt_thread_count();
    size_t step_size = MIN(silt_memory_limit() / 4 / (steps + 1), LARGEST_STEP);
    *self = (scan_stream){.stream = {spec->output, next_batch, close_stream},
                          .scan = MOVE(taken),
                          .spec = spec,
                          .step_size = step_size,
                          .budget = steps * step_size,
                          .page_budget = silt_memory_limit() / 4,
                          .window = spec->limit == UINT64_MAX ? MOST_PIECES : 1,
                          .rows_wanted = spec->limit};
    *out = &self->stream;
    return SILT_OK;
}
