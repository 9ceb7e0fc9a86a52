/* Decides what becomes of each changed file, and does it. */
#include "base/pool.h"
#include "base/settings.h"
#include "table/change/modify_state.h"
#include "table/scan/file.h"

enum {
    WINDOW_ROWS = 1 << 16, /* Edits reach a rewrite for so many of the file's rows at a time. */
    LARGE_FILE = 32 << 20,
    LARGEST_GROUP = 128 << 20,
    MEMORY_PER_STORED_BYTE = 4,
    REWRITES_PER_THREAD = 2,
    GROUP_VALUES_SHARE_OF_MEMORY = 8
};

typedef struct file_work {
    silt_modify *modify;
    const silt_scan_spec *no_columns;
    const silt_rewrite_plan *plan;
    pthread_t caller;
    _Atomic size_t next_file;
} file_work;

static silt_status report(const file_work *work, size_t done, silt_error *err) {
    if (!pthread_equal(pthread_self(), work->caller)) return SILT_OK;
    return silt_progress_report(&work->modify->setup.files.progress, "files", done,
                                work->modify->file_count, err);
}

/* About the most bytes of new values that fall in one row group. */
static uint64_t measure_group_values(const silt_edited_file *file, const silt_scan_file *opened) {
    uint64_t updated = silt_vector_count(file->updated), most_rows = 0;
    for (size_t i = 0; i < opened->group_count; i++)
        most_rows = MAX(most_rows, opened->groups[i].row_count);
    return updated > most_rows ? file->values.size / updated * most_rows : file->values.size;
}

/* The footer counts the rows: a file is never dropped on the word of its statistics. */
static silt_status decide_fate(void *context, size_t index, silt_error *err) {
    const file_work *work = context;
    const silt_modify_setup *setup = &work->modify->setup;
    silt_edited_file *file = work->modify->files[index];
    TRY(report(work, index, err));
    SCOPED(silt_scan_file_drop) silt_scan_file *opened = NULL;
    TRY(silt_scan_file_open(setup->store, work->no_columns, &(silt_scan_task){file->action},
                            &opened, err));
    file->row_count = silt_parquet_row_count(opened->parquet);

    /* When every row is updated, a rewrite copies the other columns where a vector saves nothing.
     */
    uint64_t hidden = opened->hidden ? silt_vector_count(opened->hidden) : 0;
    bool updates_all = silt_vector_count(file->updated) + hidden == (uint64_t)file->row_count;
    bool takes_vector = setup->writes_vectors && !updates_all;
    /* A rewrite holds a row group's new values whole, where the write path streams them. */
    uint64_t values_size = measure_group_values(file, opened);
    file->moves_updated |=
        takes_vector || values_size > silt_memory_limit() / GROUP_VALUES_SHARE_OF_MEMORY;
    if (!file->moves_updated) file->group_values_size = values_size;

    SCOPED(silt_vector_drop) silt_vector *gone = silt_vector_new();
    TRY_ALLOC(gone);
    TRY(silt_vector_unite(gone, opened->hidden, err));
    TRY(silt_vector_unite(gone, file->deleted, err));
    if (file->moves_updated) TRY(silt_vector_unite(gone, file->updated, err));
    file->remaining_rows = file->row_count - (int64_t)silt_vector_count(gone);
    if (file->remaining_rows == 0) return SILT_OK;
    file->fate = takes_vector ? SILT_FATE_VECTOR : SILT_FATE_REWRITTEN;
    return takes_vector ? silt_vector_encode(gone, &file->vector, err) : SILT_OK;
}

typedef struct window {
    int64_t first;
    size_t count;
    uint8_t bits[WINDOW_ROWS / 8];
    int64_t dropped[WINDOW_ROWS], updated[WINDOW_ROWS];
    const silt_array *values[]; /* For each column. */
} window;

/* Lists the window's rows that are in either vector. Each may be NULL. */
static size_t list_rows(window *at, const silt_vector *some, const silt_vector *more,
                        int64_t *out) {
    memset(at->bits, 0, sizeof at->bits);
    size_t marked = 0;
    if (some) marked += silt_vector_mark(some, (uint64_t)at->first, at->count, at->bits, true);
    if (more) marked += silt_vector_mark(more, (uint64_t)at->first, at->count, at->bits, true);
    return marked ? silt_bitmap_positions_from(at->bits, at->count, at->first, out) : 0;
}

static silt_status edit_window(const silt_modify *modify, const silt_edited_file *file, window *at,
                               silt_value_reader *reader, silt_rewrite *rewrite, silt_error *err) {
    const silt_vector *moved = file->moves_updated ? file->updated : NULL;
    size_t dropped = list_rows(at, file->deleted, moved, at->dropped);
    size_t updated = moved ? 0 : list_rows(at, file->updated, NULL, at->updated);
    silt_row_edits edits = {.dropped = at->dropped, .updated = at->updated, .values = at->values};
    /* New values go batch by batch, as those of a whole window may not fit in memory. */
    while (updated > 0) {
        SCOPED(silt_array_drop) silt_array *values = NULL;
        TRY(silt_value_reader_take_some(reader, updated, &values, err));
        for (size_t i = 0, next = 0; next < values->child_count; next += modify->changed[i++])
            if (modify->changed[i] && !(modify->same && modify->same[i]))
                at->values[i] = values->children[next];
        edits.updated_count = values->length;
        while (edits.dropped_count < dropped &&
               edits.dropped[edits.dropped_count] <= edits.updated[values->length - 1])
            edits.dropped_count++;
        TRY(silt_rewrite_apply(rewrite, &edits, err));
        updated -= edits.updated_count;
        dropped -= edits.dropped_count;
        edits = (silt_row_edits){.dropped = edits.dropped + edits.dropped_count,
                                 .updated = edits.updated + edits.updated_count,
                                 .values = at->values};
    }
    edits.dropped_count = dropped;
    return dropped ? silt_rewrite_apply(rewrite, &edits, err) : SILT_OK;
}

static silt_status rewrite_file(file_work *work, size_t index, window *at, silt_error *err) {
    silt_edited_file *file = work->modify->files[index];
    SCOPED(silt_rewrite_drop) silt_rewrite *rewrite = NULL;
    SCOPED(silt_value_reader_release) silt_value_reader reader = {&file->values};
    TRY(silt_rewrite_open(work->plan, &file->action, &rewrite, err));
    for (at->first = 0; at->first < file->row_count; at->first += WINDOW_ROWS) {
        at->count = (size_t)MIN(file->row_count - at->first, WINDOW_ROWS);
        TRY(report(work, index, err));
        TRY(edit_window(work->modify, file, at, &reader, rewrite, err));
    }
    return silt_rewrite_finish(rewrite, &file->arena, &file->rewritten, err);
}

/* One of a few lanes, each of which rewrites a file at a time. */
static silt_status rewrite_files(void *context, size_t lane, silt_error *err) {
    (void)lane;
    file_work *work = context;
    const silt_modify *modify = work->modify;
    size_t width = modify->setup.metadata->schema->field_count;
    SCOPED(silt_malloc_drop) window *at = calloc(1, sizeof *at + width * sizeof(silt_array *));
    TRY_ALLOC(at);
    for (size_t i; (i = work->next_file++) < modify->file_count;) {
        if (modify->files[i]->fate != SILT_FATE_REWRITTEN) continue;
        silt_status status = rewrite_file(work, i, at, err);
        if (status == SILT_OK) continue;
        work->next_file = modify->file_count;
        return status;
    }
    return SILT_OK;
}

/* A rewrite holds about one row group, which is at most its file. */
static size_t count_lanes(const silt_modify *modify) {
    size_t rewrites = 0;
    int64_t largest = 1;
    for (size_t i = 0; i < modify->file_count; i++) {
        if (modify->files[i]->fate != SILT_FATE_REWRITTEN) continue;
        rewrites++;
        largest = MAX(largest, MIN(modify->files[i]->action.size, LARGEST_GROUP));
        largest = MAX(largest, (int64_t)modify->files[i]->group_values_size / 2);
    }
    size_t affordable = silt_memory_limit() / 2 / MEMORY_PER_STORED_BYTE / (size_t)largest;
    /* More large files than this would only queue for a local disk, holding their row groups. */
    size_t threads = silt_thread_count();
    bool is_disk_bound = !modify->setup.store->is_remote && largest >= LARGE_FILE;
    size_t useful = is_disk_bound ? threads + 1 : REWRITES_PER_THREAD * threads;
    return MIN(MIN(rewrites, MAX(affordable, 1)), useful);
}

silt_status silt_modify_apply_to_files(silt_modify *modify, silt_error *err) {
    const silt_modify_setup *setup = &modify->setup;
    file_work work = {modify, .caller = pthread_self()};
    silt_scan_request request = {.columns = &(silt_names){0}};
    TRY(silt_scan_spec_make(setup->root, setup->metadata, false, &request, &modify->arena,
                            &work.no_columns, err));
    TRY(silt_parallel_for(modify->file_count, decide_fate, &work, err));
    size_t lanes = count_lanes(modify);
    if (lanes == 0) return SILT_OK;
    TRY(silt_rewrite_plan_new(setup->store, setup->root, setup->metadata, &setup->files,
                              &modify->arena, &work.plan, err));
    return silt_parallel_for(lanes, rewrite_files, &work, err);
}
