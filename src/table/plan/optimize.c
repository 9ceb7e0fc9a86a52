/* An OPTIMIZE whose bins are rewritten elsewhere. Small bins share a task. */
#include "table/plan/state.h"

typedef struct optimize_plan {
    silt_plan plan;
    silt_optimize_request request;
    silt_optimizing work;
} optimize_plan;

static void release(silt_plan *plan) { silt_optimizing_release(&((optimize_plan *)plan)->work); }

static void write_task(const silt_plan *plan, size_t index, silt_buffer *out) {
    const silt_optimizing *work = &((const optimize_plan *)plan)->work;
    silt_setup_write(out, &(silt_modify_setup){.metadata = plan->metadata, .files = work->options});
    for (size_t i = plan->starts[index]; i < plan->starts[index + 1]; i++) {
        silt_optimize_task_write(out, &work->plan.tasks[i]);
        silt_buffer_byte(out, '\n');
    }
}

silt_status silt_attempt_optimize(silt_attempt *attempt, silt_error *err) {
    silt_message *task = &attempt->task;
    TRY(silt_setup_read(attempt, err));
    while (task->rest.size > 0) {
        silt_optimize_task bin;
        silt_written_files files;
        TRY(silt_optimize_task_read(silt_next_line(&task->rest), &task->arena, &bin, err));
        TRY(silt_optimize_task_run(attempt->setup.store, &bin, &attempt->setup.files, &task->arena,
                                   &files, err));
        TRY(silt_attempt_keep(attempt, files.adds, files.count, err));
    }
    return SILT_OK;
}

static silt_status accept_result(silt_plan *plan, silt_message *result, silt_error *err) {
    return silt_optimizing_stage(&((optimize_plan *)plan)->work, result->written,
                                 result->written_count, err);
}

static silt_status commit(silt_plan *plan, silt_plan **next, silt_error *err) {
    (void)next;
    optimize_plan *self = (optimize_plan *)plan;
    TRY(silt_optimizing_commit(&self->work, &self->request, err));
    const silt_optimize_result *result = &self->work.result;
    plan->info = (silt_plan_info){.version = result->version,
                                  .added_files = result->added.files,
                                  .removed_files = result->removed.files,
                                  .rows = -1};
    return SILT_OK;
}

silt_status silt_plan_of_optimize(silt_snapshot *table, const silt_optimize_request *request,
                                  const silt_plan_options *options, silt_arena *arena,
                                  silt_plan **out, silt_error *err) {
    static const silt_plan_ops OPS = {write_task, accept_result, NULL, commit, release};
    SCOPED(silt_plan_drop) silt_plan *plan = NULL;
    TRY(silt_plan_new(sizeof(optimize_plan), &OPS, silt_snapshot_store(table),
                      silt_snapshot_root(table), options, arena, &plan, err));
    optimize_plan *self = (optimize_plan *)plan;
    self->request = *request;
    TRY(silt_optimizing_begin(table, request, &self->work, err));
    plan->metadata = silt_transaction_metadata(self->work.transaction);
    const silt_optimize_task *bins = self->work.plan.tasks;
    size_t count = self->work.plan.task_count;
    uint64_t *costs = ARENA_NEW(&plan->arena, uint64_t, count);
    TRY_ALLOC(costs);
    for (size_t i = 0; i < count; i++)
        costs[i] = silt_optimize_task_size(&bins[i]) + bins[i].input.count * SILT_FILE_COST;
    TRY(silt_plan_divide(plan, SILT_TASK_OPTIMIZE, costs, count, err));
    *out = MOVE(plan);
    return SILT_OK;
}

void silt_plan_compact_after(const silt_plan *plan, const silt_transaction *committed,
                             const silt_file_options *files, silt_plan **next) {
    if (!next) return;
    silt_optimize_request request;
    SCOPED(silt_snapshot_drop)
    silt_snapshot *table = silt_compaction_after(committed, files, &request);
    silt_error ignored;
    if (table)
        (void)silt_plan_of_optimize(table, &request, &plan->options, &(silt_arena){0}, next,
                                    &ignored);
}
