#include "table/optimize/optimize.h"

#include "base/pool.h"
#include "base/settings.h"
#include "log/properties.h"

/* A task may use the whole memory budget, so tasks run together only while their files are a small
 * part of it. A large one runs alone, and keeps the pool busy by itself. */
enum { ROUND_SHARE_OF_MEMORY = 64, TASKS_PER_THREAD = 2 };

typedef struct task_output {
    silt_arena arena;
    silt_written_files files;
} task_output;

typedef struct task_round {
    silt_optimizing *work;
    const silt_optimize_task *tasks;
    task_output *outputs;
} task_round;

void silt_optimizing_release(silt_optimizing *self) {
    silt_transaction_drop(&self->transaction);
    silt_buffer_release(&self->added_sizes);
    silt_arena_release(&self->arena);
}

static void count_file(silt_file_sizes *sizes, int64_t size) {
    sizes->smallest = sizes->files++ ? MIN(sizes->smallest, size) : size;
    sizes->largest = MAX(sizes->largest, size);
    sizes->bytes += size;
}

silt_status silt_optimizing_stage(silt_optimizing *self, const silt_file_action *adds, size_t count,
                                  silt_error *err) {
    TRY(silt_write_stage(self->transaction, adds, count, err));
    for (size_t i = 0; i < count; i++) {
        count_file(&self->result.added, adds[i].size);
        silt_buffer_append(&self->added_sizes, &adds[i].size, sizeof(int64_t));
    }
    return SILT_OK;
}

static silt_status remove_input(silt_optimizing *self, const silt_file_set *input,
                                silt_error *err) {
    for (const silt_file_action *file = input->files; file < input->files + input->count; file++) {
        TRY(silt_transaction_remove(self->transaction, file, false, err));
        count_file(&self->result.removed, file->size);
        self->result.removed_vectors += file->vector != NULL;
        self->result.purged_rows += file->vector ? file->vector->cardinality : 0;
    }
    return SILT_OK;
}

static silt_status run_task(const task_round *round, size_t index, const silt_file_options *options,
                            silt_error *err) {
    task_output *output = &round->outputs[index];
    return silt_optimize_task_run(silt_transaction_store(round->work->transaction),
                                  &round->tasks[index], options, &output->arena, &output->files,
                                  err);
}

static silt_status run_beside_others(void *context, size_t index, silt_error *err) {
    const task_round *round = context;
    silt_file_options options = round->work->options;
    options.progress = (silt_progress){0}; /* It is for the caller's thread alone. */
    return run_task(round, index, &options, err);
}

static silt_status run_round(task_round *round, size_t count, silt_error *err) {
    task_output *outputs = round->outputs;
    memset(outputs, 0, count * sizeof *outputs);
    silt_status status = count > 1 ? silt_parallel_for(count, run_beside_others, round, err)
                                   : run_task(round, 0, &round->work->options, err);
    /* Even after a failure the transaction must learn of every new file, to remove it. */
    for (size_t i = 0; i < count; i++) {
        silt_status staged =
            silt_optimizing_stage(round->work, outputs[i].files.adds, outputs[i].files.count,
                                  status == SILT_OK ? err : NULL);
        if (status == SILT_OK) status = staged;
        silt_arena_release(&outputs[i].arena);
    }
    return status;
}

static silt_status run_tasks(silt_optimizing *self, silt_error *err) {
    size_t widest = TASKS_PER_THREAD * silt_thread_count(), total = self->plan.task_count;
    uint64_t room = silt_memory_limit() / ROUND_SHARE_OF_MEMORY;
    task_round round = {self, .outputs = ARENA_NEW(&self->arena, task_output, widest)};
    TRY_ALLOC(round.outputs);
    for (size_t done = 0, count; done < total; done += count) {
        TRY(silt_progress_report(&self->options.progress, "bins", done, total, err));
        round.tasks = self->plan.tasks + done;
        uint64_t size = 0;
        for (count = 0; count < MIN(widest, total - done); count++) {
            size += silt_optimize_task_size(&round.tasks[count]);
            if (count > 0 && size > room) break;
        }
        TRY(run_round(&round, count, err));
    }
    return SILT_OK;
}

static int compare_sizes(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Of the sorted sizes. */
static int64_t quartile(const silt_optimizing *self, int64_t number) {
    int64_t count = self->result.added.files;
    return count ? ((const int64_t *)self->added_sizes.data)[count * number / 4] : 0;
}

static const char *predicate_json(const silt_expr *where, silt_arena *arena) {
    SCOPED(silt_buffer_release) silt_buffer sql = {0};
    SCOPED(silt_buffer_release) silt_buffer json = {0};
    if (where) silt_expr_write_sql(&sql, where);
    const char *text = silt_buffer_string(&sql);
    silt_json_write_names(&json, &text, where != NULL);
    return sql.failed ? NULL : silt_buffer_copy(&json, arena);
}

silt_status silt_optimizing_commit(silt_optimizing *self, const silt_optimize_request *request,
                                   silt_error *err) {
    const silt_optimize_plan *plan = &self->plan;
    silt_optimize_result *result = &self->result;
    for (size_t i = 0; i < plan->task_count; i++)
        TRY(remove_input(self, &plan->tasks[i].input, err));
    const char *predicate = predicate_json(request->where, &self->arena);
    TRY_ALLOC(predicate && !self->added_sizes.failed);
    if (result->added.files)
        qsort(self->added_sizes.data, (size_t)result->added.files, sizeof(int64_t), compare_sizes);
    silt_property of_reorg[] = {{"predicate", predicate}, {"applyPurge", "true"}};
    silt_property of_optimize[] = {
        {"predicate", predicate},
        {"zOrderBy", plan->curve == SILT_CURVE_Z ? plan->columns_json : "[]"},
        {"clusterBy", plan->curve == SILT_CURVE_HILBERT ? plan->columns_json : "[]"},
        {"auto", request->kind == SILT_OPTIMIZE_AUTO ? "true" : "false"},
        {"isFull", request->kind == SILT_OPTIMIZE_FULL ? "true" : "false"}};
    silt_metric metrics[] = {{"numAddedFiles", result->added.files},
                             {"numAddedBytes", result->added.bytes},
                             {"numRemovedFiles", result->removed.files},
                             {"numRemovedBytes", result->removed.bytes},
                             {"minFileSize", result->added.smallest},
                             {"p25FileSize", quartile(self, 1)},
                             {"p50FileSize", quartile(self, 2)},
                             {"p75FileSize", quartile(self, 3)},
                             {"maxFileSize", result->added.largest},
                             {"numDeletionVectorsRemoved", result->removed_vectors}};
    silt_operation operation = {"OPTIMIZE",
                                {of_optimize, COUNT_OF(of_optimize)},
                                metrics,
                                COUNT_OF(metrics),
                                .extras = request->extras};
    if (request->kind >= SILT_OPTIMIZE_PURGE) {
        operation.name = "REORG";
        operation.parameters = (silt_properties){of_reorg, COUNT_OF(of_reorg)};
    }
    TRY(silt_transaction_commit(self->transaction, &operation, &result->version, err));
    if (silt_transaction_was_repeat(self->transaction))
        *result = (silt_optimize_result){result->version};
    return SILT_OK;
}

silt_status silt_optimizing_begin(silt_snapshot *table, const silt_optimize_request *request,
                                  silt_optimizing *out, silt_error *err) {
    const silt_optimize_plan *plan = &out->plan;
    TRY(silt_transaction_begin(silt_snapshot_store(table), silt_snapshot_root(table), table,
                               &out->transaction, err));
    out->options = silt_file_options_for(out->transaction, &request->files);
    TRY(silt_optimize_plan_make(table, request, &out->arena, &out->plan, err));
    out->result = (silt_optimize_result){.considered_files = (int64_t)plan->considered_count,
                                         .partitions = (int64_t)plan->partition_count,
                                         .bins = (int64_t)plan->task_count};
    silt_reading reading = {.files = plan->files, .file_count = plan->file_count};
    return plan->file_count ? silt_transaction_read(out->transaction, &reading, err) : SILT_OK;
}

silt_status silt_optimize_table(silt_snapshot *table, const silt_optimize_request *request,
                                silt_optimize_result *out, silt_error *err) {
    SCOPED(silt_optimizing_release) silt_optimizing self = {0};
    TRY(silt_optimizing_begin(table, request, &self, err));
    TRY(run_tasks(&self, err));
    TRY(silt_optimizing_commit(&self, request, err));
    if (out) *out = self.result;
    return SILT_OK;
}

silt_snapshot *silt_compaction_after(const silt_transaction *committed,
                                     const silt_file_options *files, silt_optimize_request *out) {
    const char *setting = silt_properties_get(silt_transaction_metadata(committed)->configuration,
                                              "delta.autoOptimize.autoCompact");
    if (!setting || silt_name_equal(setting, "false")) return NULL;
    *out = (silt_optimize_request){SILT_OPTIMIZE_AUTO,
                                   .files = {.zone = files->zone, .parquet = files->parquet}};
    silt_snapshot *table;
    silt_error ignored;
    silt_status status =
        silt_snapshot_open(silt_transaction_store(committed), silt_transaction_root(committed),
                           (silt_as_of){SILT_LATEST}, &table, &ignored);
    return status == SILT_OK ? table : NULL;
}

void silt_compact_after(const silt_transaction *committed, const silt_file_options *files) {
    silt_optimize_request request;
    SCOPED(silt_snapshot_drop)
    silt_snapshot *table = silt_compaction_after(committed, files, &request);
    silt_error ignored;
    if (table) (void)silt_optimize_table(table, &request, NULL, &ignored);
}
