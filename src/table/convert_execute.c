/* Which columns get statistics depends on the merged schema, which is known only once every footer
 * has been read. So the first round bets that all files are like the first, and a second round runs
 * only where that bet is lost. */
#include "base/interner.h"
#include "base/pool.h"
#include "log/properties.h"
#include "log/schema_json.h"
#include "table/convert_task.h"
#include "table/schema_merge.h"

#include <pthread.h>
#include <stdatomic.h>

/* Enough tasks to keep every thread waiting on a slow store, yet few enough to share their set-up.
 */
enum { WANTED_TASKS = 8 * SILT_MAX_BLOCKED_THREADS, MOST_FILES_IN_TASK = 64 };

typedef struct execution {
    silt_store *store;
    const silt_conversion *conversion;
    const silt_convert_request *request;
    silt_arena *arena;
    silt_inspect_task model; /* The task of all the files of a round. */
    silt_inspected_file *results;
    size_t files_in_task;
    silt_arena *task_arenas;
    pthread_t caller;
    _Atomic size_t done;
} execution;

static silt_status run_task(void *context, size_t index, silt_error *err) {
    execution *run = context;
    silt_inspect_task task = run->model;
    size_t first = index * run->files_in_task, total = task.files.count;
    task.files = (silt_names){task.files.items + first, MIN(run->files_in_task, total - first)};
    TRY(silt_inspect_task_run(run->store, &task, &run->task_arenas[index], run->results + first,
                              err));
    size_t done = atomic_fetch_add(&run->done, task.files.count) + task.files.count;
    if (!pthread_equal(pthread_self(), run->caller)) return SILT_OK;
    return silt_progress_report(&run->request->progress, "files", done, total, err);
}

static silt_status run_round(execution *run, silt_names files, silt_inspected_file *results,
                             silt_error *err) {
    run->model.files = files;
    run->results = results;
    run->done = 0;
    run->files_in_task = MIN(files.count / WANTED_TASKS + 1, MOST_FILES_IN_TASK);
    size_t count = (files.count + run->files_in_task - 1) / run->files_in_task;
    TRY_ALLOC(run->task_arenas = ARENA_NEW(run->arena, silt_arena, count));
    silt_status status = silt_parallel_for(count, run_task, run, err);
    for (size_t i = 0; i < count; i++) silt_arena_adopt(run->arena, &run->task_arenas[i]);
    TRY(status);
    return silt_progress_report(&run->request->progress, "files", files.count, files.count, err);
}

static silt_status read_first_schema(execution *run, bool reads_nanoseconds, const char *file,
                                     const silt_type **out, silt_error *err) {
    static const silt_type no_columns = {.id = SILT_TYPE_STRUCT};
    silt_inspect_task task = {.root = run->conversion->root,
                              .files = {&file, 1},
                              .partitions = run->conversion->partitions,
                              .schema = &no_columns,
                              .reads_nanoseconds = reads_nanoseconds,
                              .statistics = SILT_STATISTICS_NONE};
    silt_inspected_file result;
    TRY(silt_inspect_task_run(run->store, &task, run->arena, &result, err));
    *out = &no_columns;
    return result.schema ? silt_schema_parse(silt_bytes_of(result.schema), run->arena, out, err)
                         : SILT_OK;
}

static silt_status merge_schemas(const execution *run, const silt_inspected_file *results,
                                 const silt_type **merged, silt_error *err) {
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

/* Gives statistics for `merged` to the files that lack them. */
static silt_status run_second_round(execution *run, const silt_type *merged,
                                    silt_inspected_file *results, silt_error *err) {
    silt_names all = run->conversion->names;
    bool redo_all = merged != run->model.schema;
    run->model.schema = merged;
    run->model.schema_is_merged = true;
    if (redo_all) return run_round(run, all, results, err);

    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) count += results[i].schema != NULL;
    if (count == 0) return SILT_OK;
    const char **names = ARENA_NEW(run->arena, const char *, count);
    silt_inspected_file *again = ARENA_NEW(run->arena, silt_inspected_file, count);
    TRY_ALLOC(names && again);
    for (size_t i = 0, next = 0; i < all.count; i++)
        if (results[i].schema) names[next++] = all.items[i];
    TRY(run_round(run, (silt_names){names, count}, again, err));
    for (size_t i = 0, next = 0; i < all.count; i++)
        if (results[i].schema) results[i] = again[next++];
    return SILT_OK;
}

silt_status silt_convert_execute(silt_store *store, silt_conversion *conversion,
                                 const silt_convert_request *request, silt_arena *arena,
                                 silt_error *err) {
    execution run = {store, conversion, request, arena, .caller = pthread_self()};
    run.model = (silt_inspect_task){.root = conversion->root,
                                    .partitions = conversion->partitions,
                                    .reads_nanoseconds = request->only_reading,
                                    .statistics = request->statistics};
    silt_properties protocol_requests;
    TRY(silt_properties_check(request->properties, arena, &run.model.configuration,
                              &protocol_requests, err));
    silt_names names = conversion->names;
    silt_inspected_file *results = ARENA_NEW(arena, silt_inspected_file, names.count);
    TRY_ALLOC(results && (conversion->row_counts = ARENA_NEW(arena, int64_t, names.count)));

    TRY(read_first_schema(&run, request->only_reading, names.items[0], &run.model.schema, err));
    TRY(run_round(&run, names, results, err));
    const silt_type *merged = run.model.schema;
    TRY(merge_schemas(&run, results, &merged, err));
    if (request->statistics != SILT_STATISTICS_NONE)
        TRY(run_second_round(&run, merged, results, err));

    for (size_t i = 0; i < names.count; i++) {
        conversion->row_counts[i] = results[i].row_count;
        conversion->adds[i].stats = results[i].stats;
        conversion->adds[i].tags = results[i].tags;
    }
    return silt_schema_merge(merged, conversion->partitions, SILT_MERGE_STRICT, arena,
                             &conversion->schema, err);
}
