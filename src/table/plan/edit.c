/* A DELETE or an UPDATE whose files are read and rewritten elsewhere. New deletion vectors come
 * back in the results, and the transaction packs them. */
#include "base/base64.h"
#include "table/plan/state.h"

enum { METRIC_COUNT = sizeof(silt_modify_metrics) / sizeof(int64_t) };

typedef union metric_list {
    silt_modify_metrics named;
    int64_t values[METRIC_COUNT];
} metric_list;

silt_status silt_edit_round_start(silt_plan *plan, const silt_edit_round *round, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    if (!silt_edit_reads_files(round->scan, round->set)) {
        silt_modify_result result;
        TRY(silt_edit_execute(round->scan, &round->setup, round->set, &scratch, &result, err));
        *round->metrics = result.metrics;
        return silt_modify_retire(round->transaction, &result, err);
    }
    size_t count = silt_scan_task_count(round->scan);
    uint64_t *costs = ARENA_NEW(&scratch, uint64_t, count);
    TRY_ALLOC(costs);
    for (size_t i = 0; i < count; i++)
        costs[i] = (uint64_t)MAX(silt_scan_get_task(round->scan, i).file.size, 0) + SILT_FILE_COST;
    return silt_plan_divide(plan, SILT_TASK_EDIT, costs, count, err);
}

static void write_assignment(silt_buffer *out, const silt_assignment *assignment) {
    SCOPED(silt_buffer_release) silt_buffer target = {0};
    SCOPED(silt_buffer_release) silt_buffer value = {0};
    for (size_t i = 0; i < assignment->target.count; i++) {
        if (i > 0) silt_buffer_byte(&target, '.');
        silt_quote_name(&target, assignment->target.items[i]);
    }
    if (assignment->value)
        silt_expr_write_sql(&value, assignment->value);
    else
        silt_buffer_text(&value, "DEFAULT");
    silt_json_write_comma(out);
    silt_buffer_byte(out, '{');
    silt_json_put_text(out, "target", silt_buffer_string(&target));
    silt_json_put_text(out, "value", silt_buffer_string(&value));
    silt_json_put_boolean(out, "lenient", assignment->is_lenient);
    silt_buffer_byte(out, '}');
    out->failed |= target.failed || value.failed;
}

void silt_edit_round_write_task(const silt_plan *plan, const silt_edit_round *round, size_t index,
                                silt_buffer *out) {
    const silt_scan_spec *spec = silt_scan_get_spec(round->scan);
    silt_setup_write(out, &round->setup);
    silt_buffer_byte(out, '[');
    for (size_t i = 0; i < round->set.count; i++) write_assignment(out, &round->set.items[i]);
    silt_buffer_text(out, "]\n");
    silt_scan_spec_write(out, spec);
    silt_buffer_byte(out, '\n');
    for (size_t i = plan->starts[index]; i < plan->starts[index + 1]; i++) {
        silt_scan_task task = silt_scan_get_task(round->scan, i);
        silt_scan_task_write(out, spec, &task);
        silt_buffer_byte(out, '\n');
    }
}

static silt_status read_assignments(silt_message *task, silt_assignments *out, silt_error *err) {
    const silt_json *list;
    TRY(silt_message_json(task, &list, err));
    if (list->kind != SILT_JSON_ARRAY) return silt_message_damaged(err);
    silt_assignment *items = ARENA_NEW(&task->arena, silt_assignment, silt_json_count(list));
    TRY_ALLOC(items);
    *out = (silt_assignments){items};
    for (const silt_json *item = list->first; item; item = item->next) {
        const char *target = silt_json_string(silt_json_get(item, "target"));
        const char *value = silt_json_string(silt_json_get(item, "value"));
        if (!target || !value) return silt_message_damaged(err);
        silt_assignment *next = &items[out->count++];
        TRY(silt_assignment_parse(target, value, SILT_DIALECT_SPARK, &task->arena, next, err));
        next->is_lenient = silt_json_is_true(silt_json_get(item, "lenient"));
    }
    return SILT_OK;
}

static void write_retired(silt_buffer *out, const silt_retired_file *retired,
                          const silt_metadata *metadata) {
    silt_buffer_text(out, "{\"file\":");
    silt_file_action_write(out, &retired->file, metadata);
    silt_json_put_integer(out, "rows", retired->row_count);
    silt_json_put_integer(out, "deleted", retired->cardinality);
    silt_buffer_text(out, ",\"vector\":\"");
    silt_base64_write(out, retired->vector);
    silt_buffer_text(out, "\"}\n");
}

silt_status silt_attempt_edit(silt_attempt *attempt, silt_error *err) {
    silt_assignments set;
    silt_modify_result result;
    TRY(silt_setup_read(attempt, err));
    TRY(read_assignments(&attempt->task, &set, err));
    TRY(silt_attempt_read_scan(attempt, err));
    TRY(silt_edit_execute(attempt->scan, &attempt->setup, set, &attempt->task.arena, &result, err));
    TRY(silt_attempt_keep(attempt, result.written, result.written_count, err));
    silt_buffer *out = &attempt->details;
    metric_list metrics = {result.metrics};
    silt_buffer_byte(out, '{');
    silt_message_put_integers(out, "metrics", metrics.values, METRIC_COUNT);
    silt_buffer_text(out, "}\n");
    for (size_t i = 0; i < result.retired_count; i++)
        write_retired(out, &result.retired[i], attempt->setup.metadata);
    return SILT_OK;
}

static silt_status retire_next(const silt_edit_round *round, silt_message *result,
                               silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer vector = {0};
    silt_retired_file retired;
    const silt_json *line;
    TRY(silt_message_json(result, &line, err));
    const silt_json *file = silt_json_get(line, "file");
    const char *encoded = silt_json_string(silt_json_get(line, "vector"));
    bool is_whole = file && encoded && silt_base64_read(&vector, silt_bytes_of(encoded));
    TRY_ALLOC(!vector.failed);
    if (!is_whole) return silt_message_damaged(err);
    retired.vector = silt_buffer_bytes(&vector);
    TRY(silt_message_count(line, "rows", &retired.row_count, err));
    TRY(silt_message_count(line, "deleted", &retired.cardinality, err));
    TRY(silt_file_action_read(file, round->setup.metadata, &result->arena, &retired.file, err));
    return silt_modify_retire(round->transaction,
                              &(silt_modify_result){.retired = &retired, .retired_count = 1}, err);
}

silt_status silt_edit_round_accept(const silt_edit_round *round, silt_message *result,
                                   silt_error *err) {
    TRY(silt_write_stage(round->transaction, result->written, result->written_count, err));
    const silt_json *line;
    metric_list own, sum = {*round->metrics};
    TRY(silt_message_json(result, &line, err));
    TRY(silt_message_integers(line, "metrics", own.values, METRIC_COUNT, err));
    for (size_t i = 0; i < METRIC_COUNT; i++)
        if (__builtin_add_overflow(sum.values[i], own.values[i], &sum.values[i]))
            return silt_message_damaged(err);
    /* Tasks run side by side, so their times do not add up. */
    sum.named.rewrite_millis = MAX(round->metrics->rewrite_millis, own.named.rewrite_millis);
    *round->metrics = sum.named;
    while (result->rest.size > 0) TRY(retire_next(round, result, err));
    return SILT_OK;
}

typedef struct edit_plan {
    silt_plan plan;
    silt_edit_request request;
    silt_editing work;
    silt_edit_round round;
} edit_plan;

static void release(silt_plan *plan) { silt_editing_release(&((edit_plan *)plan)->work); }

static void write_task(const silt_plan *plan, size_t index, silt_buffer *out) {
    silt_edit_round_write_task(plan, &((const edit_plan *)plan)->round, index, out);
}

static silt_status accept_result(silt_plan *plan, silt_message *result, silt_error *err) {
    return silt_edit_round_accept(&((edit_plan *)plan)->round, result, err);
}

static silt_status commit(silt_plan *plan, silt_plan **next, silt_error *err) {
    edit_plan *self = (edit_plan *)plan;
    if (self->work.scan) TRY(silt_editing_commit(&self->work, &self->request, err));
    const silt_modify_metrics *counts = &self->work.outcome.metrics;
    plan->info = (silt_plan_info){.version = self->work.outcome.version,
                                  .added_files = counts->added_files,
                                  .removed_files = counts->removed_files,
                                  .rows = counts->updated_rows + counts->deleted_rows};
    if (counts->added_files)
        silt_plan_compact_after(plan, self->work.transaction, &self->request.files, next);
    return SILT_OK;
}

silt_status silt_plan_of_edit(silt_snapshot *table, const silt_edit_request *request,
                              const silt_plan_options *options, silt_arena *arena, silt_plan **out,
                              silt_error *err) {
    static const silt_plan_ops OPS = {write_task, accept_result, NULL, commit, release};
    SCOPED(silt_plan_drop) silt_plan *plan = NULL;
    TRY(silt_plan_new(sizeof(edit_plan), &OPS, silt_snapshot_store(table),
                      silt_snapshot_root(table), options, arena, &plan, err));
    edit_plan *self = (edit_plan *)plan;
    silt_editing *work = &self->work;
    self->request = *request;
    TRY(silt_editing_begin(table, request, work, err));
    plan->metadata = silt_transaction_metadata(work->transaction);
    self->round = (silt_edit_round){work->transaction, work->setup, work->scan, request->set,
                                    &work->outcome.metrics};
    if (work->scan) TRY(silt_edit_round_start(plan, &self->round, err));
    *out = MOVE(plan);
    return SILT_OK;
}
