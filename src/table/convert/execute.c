/* Which columns get statistics depends on the merged schema, which is known only once every footer
 * has been read. So the first round bets that all files are like the first, and a second round runs
 * only where that bet is lost. */
#include "base/interner.h"
#include "base/pool.h"
#include "log/properties.h"
#include "log/schema_json.h"
#include "table/convert/task.h"
#include "table/define/schema_merge.h"

#include <pthread.h>
#include <stdatomic.h>

/* Enough tasks to keep every thread waiting on a slow store, yet few enough to share their set-up.
 */
enum { WANTED_TASKS = 8 * SILT_MAX_BLOCKED_THREADS, MOST_FILES_IN_TASK = 64 };

typedef struct execution {
    silt_store *store;
    const silt_inspect_task *whole;
    const silt_progress *progress;
    silt_inspected_file *results;
    size_t files_in_task;
    silt_arena *task_arenas;
    pthread_t caller;
    _Atomic size_t done;
} execution;

static silt_status run_task(void *context, size_t index, silt_error *err) {
    execution *run = context;
    silt_inspect_task task = *run->whole;
    size_t first = index * run->files_in_task, total = task.files.count;
    task.files = (silt_names){task.files.items + first, MIN(run->files_in_task, total - first)};
    TRY(silt_inspect_task_run(run->store, &task, &run->task_arenas[index], run->results + first,
                              err));
    size_t done = atomic_fetch_add(&run->done, task.files.count) + task.files.count;
    if (!pthread_equal(pthread_self(), run->caller)) return SILT_OK;
    return silt_progress_report(run->progress, "files", done, total, err);
}

silt_status silt_inspect_in_parallel(silt_store *store, const silt_inspect_task *task,
                                     const silt_progress *progress, silt_arena *arena,
                                     silt_inspected_file *out, silt_error *err) {
    size_t total = task->files.count;
    execution run = {store,
                     task,
                     progress,
                     out,
                     MIN(total / WANTED_TASKS + 1, MOST_FILES_IN_TASK),
                     .caller = pthread_self()};
    size_t count = (total + run.files_in_task - 1) / run.files_in_task;
    TRY_ALLOC(run.task_arenas = ARENA_NEW(arena, silt_arena, count));
    silt_status status = silt_parallel_for(count, run_task, &run, err);
    for (size_t i = 0; i < count; i++) silt_arena_adopt(arena, &run.task_arenas[i]);
    TRY(status);
    return silt_progress_report(progress, "files", total, total, err);
}

/* Bets on the schema of the round's first file. */
static silt_status read_first_schema(silt_store *store, silt_inspect_task *round, silt_arena *arena,
                                     silt_error *err) {
    round->schema = silt_type_of(SILT_TYPE_STRUCT);
    silt_inspect_task task = *round;
    task.files.count = 1;
    task.statistics = SILT_STATISTICS_NONE;
    task.configuration = (silt_properties){0};
    silt_inspected_file result;
    TRY(silt_inspect_task_run(store, &task, arena, &result, err));
    return result.schema
               ? silt_schema_parse(silt_bytes_of(result.schema), arena, &round->schema, err)
               : SILT_OK;
}

static silt_status merge_schemas(const silt_inspection *run, const silt_type **merged,
                                 silt_error *err) {
    const silt_inspected_file *results = run->results;
    const silt_conversion *conversion = run->conversion;
    silt_merge_rules rules = run->request->only_reading ? SILT_MERGE_WIDENING : SILT_MERGE_STRICT;
    SCOPED(silt_interner_release) silt_interner seen = {0};
    for (size_t i = 0; i < conversion->names.count; i++) {
        if (!results[i].schema) continue;
        silt_bytes text = silt_bytes_of(results[i].schema);
        if (silt_interner_find(&seen, text) >= 0) continue;
        TRY_ALLOC(silt_interner_add(&seen, text) >= 0);
        const silt_type *schema;
        TRY(silt_schema_parse(text, run->arena, &schema, err));
        silt_error caught;
        silt_status status = silt_schema_merge(*merged, schema, rules, run->arena, merged, &caught);
        if (status == SILT_NO_MEMORY) return silt_no_memory(err);
        if (status != SILT_OK)
            return silt_fail_as(err, status, "DELTA_FAILED_MERGE_SCHEMA_FILE",
                                "Failed to merge schema of file '%s/%s': %s; rewrite the files so "
                                "that they agree",
                                conversion->root, conversion->names.items[i], caught.message);
    }
    return SILT_OK;
}

/* The second round gives statistics for the merged schema to the files that lack them. */
static silt_status end_first_round(silt_inspection *run, silt_error *err) {
    const silt_type *expected = run->round.schema;
    TRY(merge_schemas(run, &run->round.schema, err));
    run->round.schema_is_merged = true;
    silt_names all = run->conversion->names;
    if (run->request->statistics == SILT_STATISTICS_NONE) return SILT_OK;
    if (run->round.schema != expected) {
        run->round.files = all;
        return SILT_OK;
    }
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) count += run->results[i].schema != NULL;
    const char **names = ARENA_NEW(run->arena, const char *, count);
    TRY_ALLOC(names && (run->round_results = ARENA_NEW(run->arena, silt_inspected_file, count)));
    for (size_t i = 0, next = 0; i < all.count; i++)
        if (run->results[i].schema) names[next++] = all.items[i];
    run->round.files = (silt_names){names, count};
    return SILT_OK;
}

static void end_second_round(silt_inspection *run) {
    if (run->round_results == run->results) return;
    for (size_t i = 0, next = 0; i < run->conversion->names.count; i++)
        if (run->results[i].schema) run->results[i] = run->round_results[next++];
}

silt_status silt_inspection_start(silt_store *store, silt_conversion *conversion,
                                  const silt_convert_request *request, silt_arena *arena,
                                  silt_inspection *out, silt_error *err) {
    size_t count = conversion->names.count;
    *out = (silt_inspection){conversion, request, arena};
    out->round = (silt_inspect_task){.root = conversion->root,
                                     .files = conversion->names,
                                     .partitions = conversion->partitions,
                                     .reads_nanoseconds = request->only_reading,
                                     .statistics = request->statistics};
    silt_properties protocol_requests;
    TRY(silt_properties_check(request->properties, arena, &out->round.configuration,
                              &protocol_requests, err));
    TRY_ALLOC(out->round_results = out->results = ARENA_NEW(arena, silt_inspected_file, count));
    TRY_ALLOC(conversion->row_counts = ARENA_NEW(arena, int64_t, count));
    return read_first_schema(store, &out->round, arena, err);
}

silt_status silt_inspection_advance(silt_inspection *inspection, silt_error *err) {
    inspection->round.files.count = 0;
    if (inspection->round.schema_is_merged)
        end_second_round(inspection);
    else
        TRY(end_first_round(inspection, err));
    if (inspection->round.files.count > 0) return SILT_OK;

    silt_conversion *conversion = inspection->conversion;
    for (size_t i = 0; i < conversion->names.count; i++) {
        conversion->row_counts[i] = inspection->results[i].row_count;
        conversion->adds[i].stats = inspection->results[i].stats;
        conversion->adds[i].tags = inspection->results[i].tags;
    }
    return silt_schema_merge(inspection->round.schema, conversion->partitions, SILT_MERGE_STRICT,
                             inspection->arena, &conversion->schema, err);
}

silt_status silt_convert_execute(silt_store *store, silt_conversion *conversion,
                                 const silt_convert_request *request, silt_arena *arena,
                                 silt_error *err) {
    silt_inspection run;
    TRY(silt_inspection_start(store, conversion, request, arena, &run, err));
    while (run.round.files.count > 0) {
        TRY(silt_inspect_in_parallel(store, &run.round, &request->progress, arena,
                                     run.round_results, err));
        TRY(silt_inspection_advance(&run, err));
    }
    return SILT_OK;
}
