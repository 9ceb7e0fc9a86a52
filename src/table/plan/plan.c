/* A plan's life: its rounds, and which results count. */
#include "table/plan/state.h"

enum { DEFAULT_TASK_SIZE = 128 << 20, MOST_PARALLELISM = 1 << 20 };

silt_status silt_plan_new(size_t size, const silt_plan_ops *ops, silt_store *store,
                          const char *root, const silt_plan_options *options, silt_arena *arena,
                          silt_plan **out, silt_error *err) {
    silt_plan *plan = *out = calloc(1, size);
    TRY_ALLOC(plan);
    *plan = (silt_plan){ops, .store = silt_store_retain(store)};
    silt_arena_adopt(&plan->arena, arena);
    plan->options = (silt_plan_options){
        .parallelism = MIN(MAX(options->parallelism, 1), MOST_PARALLELISM),
        .task_size = options->task_size ? options->task_size : DEFAULT_TASK_SIZE};
    char *id = silt_arena_alloc(&plan->arena, SILT_UUID_SIZE);
    TRY_ALLOC((plan->id = id) && (plan->root = silt_arena_text(&plan->arena, root)));
    return silt_uuid_new(id, err);
}

void silt_plan_free(silt_plan *plan) {
    if (!plan) return;
    plan->ops->release(plan);
    silt_interner_release(&plan->answered);
    silt_interner_release(&plan->attempts);
    silt_interner_release(&plan->committed);
    silt_buffer_release(&plan->samples);
    silt_store_drop(&plan->store);
    silt_arena_release(&plan->arena);
    free(plan);
}

const silt_plan_info *silt_plan_describe(const silt_plan *plan) { return &plan->info; }

/* The tasks come in whole waves, so that none runs alone at the end. */
uint64_t silt_plan_share(const silt_plan *plan, uint64_t total) {
    uint64_t width = plan->options.parallelism;
    uint64_t waves = total / width / plan->options.task_size + 1;
    return total / width / waves + 1;
}

/* Laid end to end and cut into shares, an item goes to the share that holds its middle. */
silt_status silt_plan_divide(silt_plan *plan, silt_task_kind kind, const uint64_t *costs,
                             size_t count, silt_error *err) {
    uint64_t total = 0, before = 0, last_share = 0;
    for (size_t i = 0; i < count; i++) total += costs[i];
    uint64_t share = silt_plan_share(plan, total);
    size_t *starts = ARENA_NEW(&plan->arena, size_t, count + 1), tasks = 0;
    TRY_ALLOC(plan->starts = starts);
    for (size_t i = 0; i < count; before += costs[i++]) {
        uint64_t own_share = (before + costs[i] / 2) / share;
        if (i == 0 || own_share != last_share) starts[tasks++] = i;
        last_share = own_share;
    }
    starts[tasks] = count;
    plan->kind = kind;
    plan->info.task_count = tasks;
    plan->info.writes_files = kind == SILT_TASK_OPTIMIZE || kind == SILT_TASK_EDIT;
    return SILT_OK;
}

silt_status silt_plan_task(const silt_plan *plan, size_t index, char **out, silt_error *err) {
    if (index >= plan->info.task_count)
        return silt_fail(err, SILT_INVALID, "there is no task %zu; give a number below %zu", index,
                         plan->info.task_count);
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_message_start(&text, plan->id, plan->round, (int64_t)index);
    silt_json_put_integer(&text, "kind", plan->kind);
    silt_json_put_text(&text, "root", plan->root);
    silt_buffer_text(&text, "}\n");
    plan->ops->write_task(plan, index, &text);
    return silt_message_finish(&text, out, err);
}

/* `*counts` is false for a result that is late or comes second. */
static silt_status claim_task(silt_plan *plan, const silt_message *result, silt_bytes attempt,
                              bool *counts, silt_error *err) {
    silt_bytes task = {(const char *)&result->index, sizeof result->index};
    if (plan->is_over || result->round < plan->round ||
        silt_interner_find(&plan->answered, task) >= 0)
        return SILT_OK;
    if (result->round > plan->round ||
        (!plan->info.takes_rows && (uint64_t)result->index >= plan->info.task_count))
        return silt_message_damaged(err);
    TRY_ALLOC(silt_interner_add(&plan->answered, task) >= 0 &&
              silt_interner_add(&plan->attempts, attempt) >= 0);
    *counts = true;
    return SILT_OK;
}

silt_status silt_plan_accept(silt_plan *plan, const char *text, silt_error *err) {
    SCOPED(silt_message_release) silt_message result = {0};
    TRY(silt_message_open(text, &result, err));
    silt_bytes attempt = silt_bytes_of(silt_json_string(silt_json_get(result.header, "attempt")));
    if (!attempt.size || !plan->ops->accept || strcmp(result.plan, plan->id) != 0)
        return silt_fail(err, SILT_INVALID,
                         "this is no result of this plan; give it what its own tasks gave");
    if (silt_interner_find(&plan->attempts, attempt) >= 0) return SILT_OK;
    bool counts = false;
    silt_status status = silt_plan_read_written(plan, &result, err);
    if (status == SILT_OK) status = claim_task(plan, &result, attempt, &counts, err);
    if (counts)
        status = plan->ops->accept(plan, &result, err);
    else
        silt_discard_written(plan->store, plan->root, result.written, result.written_count);
    if (counts && status == SILT_OK) status = silt_plan_note_sample(plan, &result, err);
    plan->is_over |= status != SILT_OK;
    return status;
}

static silt_status check_open(const silt_plan *plan, silt_error *err) {
    if (!plan->ops->commit)
        return silt_fail(err, SILT_INVALID, "a scan has no results and no commit; free its plan");
    if (plan->is_over)
        return silt_fail(err, SILT_INVALID, "the plan has failed or has committed; make a new one");
    return SILT_OK;
}

silt_status silt_plan_advance(silt_plan *plan, silt_error *err) {
    TRY(check_open(plan, err));
    silt_plan_info *info = &plan->info;
    if (info->task_count == 0) return SILT_OK;
    if (!info->takes_rows && plan->answered.count < info->task_count)
        return silt_fail(err, SILT_INVALID, "only %zu of %zu tasks have a result; run the others",
                         plan->answered.count, info->task_count);
    silt_interner_release(&plan->answered);
    plan->round++;
    *info = (silt_plan_info){.version = info->version};
    silt_status status = plan->ops->advance ? plan->ops->advance(plan, err) : SILT_OK;
    plan->is_over = status != SILT_OK;
    return status;
}

silt_status silt_plan_commit(silt_plan *plan, silt_plan **next, silt_error *err) {
    if (next) *next = NULL;
    TRY(check_open(plan, err));
    if (plan->info.task_count > 0)
        return silt_fail(err, SILT_INVALID,
                         "the plan still has tasks; run them, then call silt_plan_advance");
    plan->is_over = true;
    TRY(silt_plan_find_samples(plan, err));
    return plan->ops->commit(plan, next, err);
}
