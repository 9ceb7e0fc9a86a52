/* The plan of a scan. */
#include "table/scan/scan.h"
#include "base/block.h"
#include "base/pool.h"
#include "log/features.h"
#include "log/stats.h"
#include "table/scan/generated.h"
#include "table/scan/prune.h"

#include <stdatomic.h>

enum { FILES_PER_ITEM = 1024 };
#define DROPPED UINT32_MAX

/* The tasks are either `positions` in `files`, which costs four bytes a file, or `tasks`. */
struct silt_scan {
    _Atomic size_t references;
    silt_arena arena;
    silt_store *store;
    silt_snapshot *snapshot;
    const silt_scan_spec *spec;
    size_t count;
    const silt_file_list *files;
    uint32_t *positions;
    const silt_scan_task *tasks;
};

silt_scan *silt_scan_retain(silt_scan *scan) {
    scan->references++;
    return scan;
}

void silt_scan_drop(silt_scan **pointer) {
    silt_scan *scan = MOVE(*pointer);
    if (!scan || --scan->references > 0) return;
    silt_arena_release(&scan->arena);
    silt_snapshot_drop(&scan->snapshot);
    silt_store_drop(&scan->store);
    free(scan);
}

silt_status silt_scan_of_tasks(silt_store *store, silt_snapshot *snapshot,
                               const silt_scan_spec *spec, const silt_scan_task *tasks,
                               size_t count, silt_arena *arena, silt_scan **out, silt_error *err) {
    silt_scan *scan = *out = malloc(sizeof *scan);
    TRY_ALLOC(scan);
    *scan = (silt_scan){.references = 1,
                        .store = silt_store_retain(store),
                        .snapshot = snapshot ? silt_snapshot_retain(snapshot) : NULL,
                        .spec = spec,
                        .count = count,
                        .tasks = tasks};
    silt_arena_adopt(&scan->arena, arena);
    return SILT_OK;
}

silt_store *silt_scan_store(const silt_scan *scan) { return scan->store; }
const silt_type *silt_scan_schema(const silt_scan *scan) { return scan->spec->output; }
const silt_scan_spec *silt_scan_get_spec(const silt_scan *scan) { return scan->spec; }
size_t silt_scan_task_count(const silt_scan *scan) { return scan->count; }

silt_scan_task silt_scan_get_task(const silt_scan *scan, size_t index) {
    if (scan->files)
        return (silt_scan_task){silt_file_list_get(scan->files, scan->positions[index]), index};
    silt_scan_task task = scan->tasks[index];
    task.index = index;
    return task;
}

const uint32_t *silt_scan_files(const silt_scan *scan, size_t *count) {
    *count = scan->files ? scan->count : 0;
    return scan->positions;
}

/* Without the feature, a generation expression in the schema has bound no writer. */
static silt_status choose_partitions(const silt_scan *scan, const silt_bytes *const *values,
                                     size_t count, uint8_t **keep, silt_error *err) {
    TRY(silt_prune_partitions(scan->spec, values, count, keep, err));
    if (!silt_protocol_has(silt_snapshot_protocol(scan->snapshot), "generatedColumns"))
        return SILT_OK;
    return silt_prune_generated(scan->spec, values, count, *keep, err);
}

silt_status silt_scan_note_read(const silt_scan *scan, silt_transaction *transaction,
                                silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    size_t *files = ARENA_NEW(&scratch, size_t, scan->count);
    TRY_ALLOC(files);
    for (size_t i = 0; i < scan->count; i++) files[i] = scan->positions[i];
    silt_reading reading = {scan->spec->condition, scan->spec->zone, files, scan->count};
    return silt_transaction_read(transaction, &reading, err);
}

/* Partitions whose files are all gone stay out of it: their values must not make a condition fail.
 */
static silt_status prune_by_partition(silt_scan *scan, silt_error *err) {
    size_t file_count = silt_file_list_count(scan->files), live_count = 0;
    size_t partition_count = silt_file_list_partition_count(scan->files);
    const uint32_t *partitions = silt_file_list_partitions(scan->files);
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    uint32_t *successors =
        ARENA_NEW(&scratch, uint32_t, partition_count); /* Live number plus one. */
    const silt_bytes **values = ARENA_NEW(&scratch, const silt_bytes *, partition_count);
    TRY_ALLOC(successors && values);
    for (size_t i = 0; i < file_count; i++) {
        if (successors[partitions[i]]) continue;
        values[live_count++] = silt_file_list_partition_values(scan->files, partitions[i]);
        successors[partitions[i]] = (uint32_t)live_count;
    }
    SCOPED(silt_block_drop) uint8_t *keep = NULL;
    TRY(choose_partitions(scan, values, live_count, &keep, err));
    TRY_ALLOC(scan->positions = silt_arena_alloc(&scan->arena, file_count * sizeof(uint32_t)));
    for (size_t i = 0; i < file_count; i++)
        if (silt_bit_get(keep, successors[partitions[i]] - 1))
            scan->positions[scan->count++] = (uint32_t)i;
    return SILT_OK;
}

static silt_status prune_chosen_files(silt_scan *scan, const uint32_t *chosen, size_t count,
                                      silt_error *err) {
    const silt_bytes **values = ARENA_NEW(&scan->arena, const silt_bytes *, count);
    scan->positions = ARENA_NEW(&scan->arena, uint32_t, count);
    TRY_ALLOC(values && scan->positions);
    for (size_t i = 0; i < count; i++)
        values[i] = silt_file_list_get(scan->files, chosen[i]).partition_values;
    SCOPED(silt_block_drop) uint8_t *keep = NULL;
    TRY(choose_partitions(scan, values, count, &keep, err));
    for (size_t i = 0; i < count; i++)
        if (silt_bit_get(keep, i)) scan->positions[scan->count++] = chosen[i];
    return SILT_OK;
}

static size_t item_count(const silt_scan *scan) {
    return (scan->count + FILES_PER_ITEM - 1) / FILES_PER_ITEM;
}

static size_t item_end(const silt_scan *scan, size_t item) {
    return MIN((item + 1) * FILES_PER_ITEM, scan->count);
}

static silt_status prune_some(void *context, size_t item, silt_error *err) {
    silt_scan *scan = context;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    for (size_t i = item * FILES_PER_ITEM; i < item_end(scan, item); i++) {
        silt_scan_task task = silt_scan_get_task(scan, i);
        bool may_match;
        TRY(silt_prune_may_match(scan->spec, &task, &scratch, &may_match, err));
        if (!may_match) scan->positions[i] = DROPPED;
    }
    return SILT_OK;
}

static silt_status prune_by_statistics(silt_scan *scan, silt_error *err) {
    TRY(silt_parallel_for(item_count(scan), prune_some, scan, err));
    size_t kept = 0;
    for (size_t i = 0; i < scan->count; i++)
        if (scan->positions[i] != DROPPED) scan->positions[kept++] = scan->positions[i];
    scan->count = kept;
    return SILT_OK;
}

silt_status silt_scan_plan(silt_snapshot *snapshot, const silt_scan_request *request,
                           silt_scan **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_scan_drop) silt_scan *scan = NULL;
    const silt_scan_spec *spec;
    TRY(silt_scan_spec_make(silt_snapshot_root(snapshot), silt_snapshot_metadata(snapshot), false,
                            request, &arena, &spec, err));
    TRY(silt_scan_of_tasks(silt_snapshot_store(snapshot), snapshot, spec, NULL, 0, &arena, &scan,
                           err));
    bool uses_statistics = spec->skip.column_count > 0;
    bool needs_whole =
        uses_statistics || spec->has_positions || (request->will_count && spec->stage_count == 1);
    TRY(silt_snapshot_files(snapshot, needs_whole ? SILT_FILES_WHOLE : SILT_FILES_BARE,
                            &scan->files, err));
    TRY(request->files ? prune_chosen_files(scan, request->files, request->file_count, err)
                       : prune_by_partition(scan, err));
    if (uses_statistics) TRY(prune_by_statistics(scan, err));
    *out = MOVE(scan);
    return SILT_OK;
}

typedef struct row_counting {
    const silt_scan *scan;
    _Atomic uint64_t rows;
    atomic_bool is_unknown;
} row_counting;

static silt_status count_some(void *context, size_t item, silt_error *err) {
    row_counting *counting = context;
    const silt_scan *scan = counting->scan;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    uint64_t total = 0;
    for (size_t i = item * FILES_PER_ITEM; i < item_end(scan, item) && !counting->is_unknown; i++) {
        silt_file_action file = silt_scan_get_task(scan, i).file;
        int64_t rows, deleted = file.vector ? file.vector->cardinality : 0;
        silt_arena_reset(&scratch);
        TRY(silt_stats_read(&file, scan->spec->source, NULL, 0, &scratch, NULL, &rows, err));
        if (rows < deleted || deleted < 0)
            counting->is_unknown = true;
        else
            total += (uint64_t)(rows - deleted);
    }
    counting->rows += total;
    return SILT_OK;
}

static silt_status count_rows(silt_scan *scan, int64_t *out, silt_error *err) {
    *out = scan->count == 0 ? 0 : -1;
    bool keeps_whole_files = scan->files && scan->spec->stage_count == 1;
    if (scan->count == 0 || !keeps_whole_files) return SILT_OK;
    TRY(silt_snapshot_files(scan->snapshot, SILT_FILES_WHOLE, &scan->files, err));
    row_counting counting = {scan};
    TRY(silt_parallel_for(item_count(scan), count_some, &counting, err));
    if (!counting.is_unknown) *out = (int64_t)MIN(counting.rows, scan->spec->limit);
    return SILT_OK;
}

silt_status silt_scan_summarize(silt_scan *scan, silt_scan_summary *out, silt_error *err) {
    *out = (silt_scan_summary){.files_kept = scan->count, .files_total = scan->count};
    for (size_t i = 0; i < scan->count; i++)
        out->bytes_kept += (uint64_t)MAX(silt_scan_get_task(scan, i).file.size, 0);
    if (scan->files) {
        const int64_t *sizes = silt_file_list_sizes(scan->files);
        out->files_total = silt_file_list_count(scan->files);
        for (size_t i = 0; i < out->files_total; i++)
            out->bytes_total += (uint64_t)MAX(sizes[i], 0);
    } else {
        out->bytes_total = out->bytes_kept;
    }
    return count_rows(scan, &out->exact_rows, err);
}
