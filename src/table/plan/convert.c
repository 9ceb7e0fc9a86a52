/* A conversion whose footers are read elsewhere. */
#include "table/convert/task.h"
#include "table/plan/state.h"

enum { FOOTER_COST = 16 << 10 };

typedef struct convert_plan {
    silt_plan plan;
    silt_convert_request request;
    silt_conversion conversion; /* Of no files, if the folder is a table already. */
    silt_inspection inspection;
} convert_plan;

static void release(silt_plan *plan) { (void)plan; }

static silt_status start_round(convert_plan *self, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    size_t count = self->inspection.round.files.count;
    uint64_t *costs = ARENA_NEW(&scratch, uint64_t, count);
    TRY_ALLOC(costs);
    for (size_t i = 0; i < count; i++) costs[i] = FOOTER_COST;
    return silt_plan_divide(&self->plan, SILT_TASK_INSPECT, costs, count, err);
}

static void write_task(const silt_plan *plan, size_t index, silt_buffer *out) {
    silt_inspect_task task = ((const convert_plan *)plan)->inspection.round;
    size_t first = plan->starts[index];
    task.files = (silt_names){task.files.items + first, plan->starts[index + 1] - first};
    silt_inspect_task_write(out, &task);
    silt_buffer_byte(out, '\n');
}

silt_status silt_attempt_inspect(silt_attempt *attempt, silt_error *err) {
    silt_arena *arena = &attempt->task.arena;
    silt_inspect_task task;
    TRY(silt_inspect_task_read(silt_next_line(&attempt->task.rest), arena, &task, err));
    silt_inspected_file *files = ARENA_NEW(arena, silt_inspected_file, task.files.count);
    TRY_ALLOC(files);
    TRY(silt_inspect_in_parallel(attempt->setup.store, &task, &attempt->options.progress, arena,
                                 files, err));
    silt_inspected_files_write(&attempt->details, files, task.files.count);
    silt_buffer_byte(&attempt->details, '\n');
    return SILT_OK;
}

static silt_status accept_result(silt_plan *plan, silt_message *result, silt_error *err) {
    const size_t *start = plan->starts + result->index;
    return silt_inspected_files_read(
        silt_next_line(&result->rest), start[1] - start[0], &plan->arena,
        ((convert_plan *)plan)->inspection.round_results + *start, err);
}

static silt_status advance(silt_plan *plan, silt_error *err) {
    convert_plan *self = (convert_plan *)plan;
    TRY(silt_inspection_advance(&self->inspection, err));
    return start_round(self, err);
}

static silt_status commit(silt_plan *plan, silt_plan **next, silt_error *err) {
    (void)next;
    const convert_plan *self = (convert_plan *)plan;
    size_t count = self->conversion.names.count;
    if (count == 0) return SILT_OK;
    TRY(silt_convert_commit(plan->store, &self->conversion, &self->request, NULL, err));
    uint64_t rows = 0;
    for (size_t i = 0; i < count; i++) rows += (uint64_t)self->conversion.row_counts[i];
    plan->info.added_files = (int64_t)count;
    plan->info.rows = (int64_t)rows;
    return SILT_OK;
}

silt_status silt_plan_of_convert(silt_store *store, const char *root,
                                 const silt_convert_request *request,
                                 const silt_plan_options *options, silt_arena *arena,
                                 silt_plan **out, silt_error *err) {
    static const silt_plan_ops OPS = {write_task, accept_result, advance, commit, release};
    SCOPED(silt_plan_drop) silt_plan *plan = NULL;
    TRY(silt_plan_new(sizeof(convert_plan), &OPS, store, root, options, arena, &plan, err));
    convert_plan *self = (convert_plan *)plan;
    self->request = *request;
    SCOPED(silt_snapshot_drop) silt_snapshot *existing = NULL;
    TRY(silt_snapshot_find(store, root, &existing, err));
    if (existing) {
        plan->info.version = silt_snapshot_version(existing);
    } else {
        TRY(silt_convert_plan(store, plan->root, request, &plan->arena, &self->conversion, err));
        TRY(silt_inspection_start(store, &self->conversion, &self->request, &plan->arena,
                                  &self->inspection, err));
        TRY(start_round(self, err));
    }
    *out = MOVE(plan);
    return SILT_OK;
}
