#include "table/optimize.h"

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

typedef struct optimizing {
    silt_arena arena;
    silt_transaction *transaction;
    silt_optimize_plan plan;
    silt_file_options options;
    const silt_optimize_task *round;
    task_output *outputs;    /* Of the round. */
    silt_buffer added_sizes; /* int64_t. */
    silt_optimize_result result;
} optimizing;

static void optimizing_release(optimizing *self) {
    silt_transaction_drop(&self->transaction);
    silt_buffer_release(&self->added_sizes);
    silt_arena_release(&self->arena);
}

static void count_file(silt_file_sizes *sizes, int64_t size) {
    sizes->smallest = sizes->files++ ? MIN(sizes->smallest, size) : size;
    sizes->largest = MAX(sizes->largest, size);
    sizes->bytes += size;
}

static silt_status run_beside_others(void *context, size_t index, silt_error *err) {
    const optimizing *self = context;
    silt_file_options options = self->options;
    options.progress = (silt_progress){0}; /* It is for the caller's thread alone. */
    task_output *output = &self->outputs[index];
    return silt_optimize_task_run(silt_transaction_store(self->transaction), &self->round[index],
                                  &options, &output->arena, &output->files, err);
}

static silt_status stage_task(optimizing *self, const silt_file_set *input,
                              const silt_written_files *written, silt_error *err) {
    TRY(silt_write_stage(self->transaction, written->adds, written->count, err));
    for (size_t i = 0; i < written->count; i++) {
        count_file(&self->result.added, written->adds[i].size);
        silt_buffer_append(&self->added_sizes, &written->adds[i].size, sizeof(int64_t));
    }
    for (const silt_file_action *file = input->files; file < input->files + input->count; file++) {
        TRY(silt_transaction_remove(self->transaction, file, false, err));
        count_file(&self->result.removed, file->size);
        self->result.removed_vectors += file->vector != NULL;
        self->result.purged_rows += file->vector ? file->vector->cardinality : 0;
    }
    return SILT_OK;
}

static silt_status run_round(optimizing *self, size_t count, silt_error *err) {
    task_output *outputs = self->outputs;
    memset(outputs, 0, count * sizeof *outputs);
    silt_status status =
        count > 1 ? silt_parallel_for(count, run_beside_others, self, err)
                  : silt_optimize_task_run(silt_transaction_store(self->transaction), self->round,
                                           &self->options, &outputs->arena, &outputs->files, err);
    /* Even after a failure the transaction must learn of every new file, to remove it. */
    for (size_t i = 0; i < count; i++) {
        silt_status staged = stage_task(self, &self->round[i].input, &outputs[i].files,
                                        status == SILT_OK ? err : NULL);
        if (status == SILT_OK) status = staged;
        silt_arena_release(&outputs[i].arena);
    }
    return status;
}

static silt_status run_tasks(optimizing *self, silt_error *err) {
    size_t widest = TASKS_PER_THREAD * silt_thread_count(), total = self->plan.task_count;
    uint64_t room = silt_memory_limit() / ROUND_SHARE_OF_MEMORY;
    TRY_ALLOC(self->outputs = ARENA_NEW(&self->arena, task_output, widest));
    for (size_t done = 0, count; done < total; done += count) {
        TRY(silt_progress_report(&self->options.progress, "bins", done, total, err));
        self->round = self->plan.tasks + done;
        uint64_t size = 0;
        for (count = 0; count < MIN(widest, total - done); count++) {
            const silt_file_set *input = &self->round[count].input;
            for (size_t i = 0; i < input->count; i++) size += (uint64_t)input->files[i].size;
            if (count > 0 && size > room) break;
        }
        TRY(run_round(self, count, err));
    }
    return SILT_OK;
}

static int compare_sizes(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Of the sorted sizes. */
static int64_t quartile(const optimizing *self, int64_t number) {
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

static silt_status commit(optimizing *self, const silt_optimize_request *request, silt_error *err) {
    const silt_optimize_plan *plan = &self->plan;
    silt_optimize_result *result = &self->result;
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
    return silt_transaction_commit(self->transaction, &operation, &result->version, err);
}

silt_status silt_optimize_table(silt_snapshot *table, const silt_optimize_request *request,
                                silt_optimize_result *out, silt_error *err) {
    SCOPED(optimizing_release) optimizing self = {0};
    const silt_optimize_plan *plan = &self.plan;
    TRY(silt_transaction_begin(silt_snapshot_store(table), silt_snapshot_root(table), table,
                               &self.transaction, err));
    self.options = silt_file_options_for(self.transaction, &request->files);
    TRY(silt_optimize_plan_make(table, request, &self.arena, &self.plan, err));
    self.result = (silt_optimize_result){.considered_files = (int64_t)plan->considered_count,
                                         .partitions = (int64_t)plan->partition_count,
                                         .bins = (int64_t)plan->task_count};
    silt_reading reading = {.files = plan->files, .file_count = plan->file_count};
    if (plan->file_count) TRY(silt_transaction_read(self.transaction, &reading, err));
    TRY(run_tasks(&self, err));
    TRY(commit(&self, request, err));
    if (silt_transaction_was_repeat(self.transaction))
        self.result = (silt_optimize_result){self.result.version};
    if (out) *out = self.result;
    return SILT_OK;
}

void silt_compact_after(const silt_transaction *committed, const silt_file_options *files) {
    const char *setting = silt_properties_get(silt_transaction_metadata(committed)->configuration,
                                              "delta.autoOptimize.autoCompact");
    if (!setting || silt_name_equal(setting, "false")) return;
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    silt_optimize_request request = {SILT_OPTIMIZE_AUTO,
                                     .files = {.zone = files->zone, .parquet = files->parquet}};
    silt_error ignored;
    if (silt_snapshot_open(silt_transaction_store(committed), silt_transaction_root(committed),
                           (silt_as_of){SILT_LATEST}, &table, &ignored) == SILT_OK)
        (void)silt_optimize_table(table, &request, NULL, &ignored);
}
