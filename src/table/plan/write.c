/* A write whose rows are elsewhere. Writers turn them into files in the first round; a second
 * deletes what an overwrite's condition replaces. */
#include "column/arrow.h"
#include "table/define/identity.h"
#include "table/plan/state.h"
#include "table/write/plan.h"
#include "table/write/steps.h"

typedef struct write_plan {
    silt_plan plan;
    silt_planned_write write;
    silt_writing work;
    silt_edit_round deletion; /* Its setup is the writers' too. */
    int64_t writer_count;     /* As the first result has it. */
    int64_t *identity_counts; /* For each column, the greatest so far. */
} write_plan;

static void release(silt_plan *plan) {
    write_plan *self = (write_plan *)plan;
    silt_writing_release(&self->work);
    silt_snapshot_drop(&self->write.base);
}

/* Change files stand for their whole commit, so the inserts need them if the deletes may. */
static bool feeds_inserts(const silt_edit_round *deletion) {
    return deletion->scan && silt_scan_task_count(deletion->scan) > 0 &&
           silt_edit_reads_files(deletion->scan, deletion->set) &&
           silt_modify_feeds_deletes(&deletion->setup);
}

static void write_task(const silt_plan *plan, size_t index, silt_buffer *out) {
    const write_plan *self = (const write_plan *)plan;
    const silt_edit_round *deletion = &self->deletion;
    if (plan->kind == SILT_TASK_EDIT) {
        silt_edit_round_write_task(plan, deletion, index, out);
        return;
    }
    silt_setup_write(out, &deletion->setup);
    silt_buffer_byte(out, '{');
    if (self->write.base)
        silt_json_put_integer(out, "base", silt_snapshot_version(self->write.base));
    silt_json_put_boolean(out, "truncates", self->write.truncate_timestamps);
    silt_json_put_boolean(out, "identity", plan->info.needs_writer_count);
    silt_json_put_boolean(out, "feeds", feeds_inserts(deletion));
    silt_json_put_integer(out, "now",
                          deletion->scan ? silt_scan_get_spec(deletion->scan)->now_micros : 0);
    SCOPED(silt_buffer_release) silt_buffer where = {0};
    if (self->write.request.replace_where) {
        silt_expr_write_sql(&where, self->write.request.replace_where);
        silt_json_put_text(out, "where", silt_buffer_string(&where));
    }
    out->failed |= where.failed;
    silt_buffer_text(out, "}\n");
}

/* What an overwrite with a condition asks of a writer's files. */
static silt_status check_and_feed(silt_attempt *attempt, const silt_json *orders,
                                  const silt_written_files *files, silt_error *err) {
    const char *text = silt_json_string(silt_json_get(orders, "where"));
    if (!text) return SILT_OK;
    silt_arena *arena = &attempt->task.arena;
    const silt_expr *where;
    int64_t now;
    TRY(silt_message_count(orders, "now", &now, err));
    TRY(silt_expr_parse(text, SILT_DIALECT_SPARK, arena, &where, err));
    TRY(silt_overwrite_check_files(&attempt->setup, files->adds, files->count, where, now, err));
    if (!silt_json_is_true(silt_json_get(orders, "feeds"))) return SILT_OK;
    silt_written_files feed;
    TRY(silt_modify_feed_inserts(&attempt->setup, files->adds, files->count, arena, &feed, err));
    return silt_attempt_keep(attempt, feed.adds, feed.count, err);
}

static silt_status take_turn(const silt_attempt *attempt, const silt_json *orders,
                             silt_file_options *files, silt_error *err) {
    int64_t writer = attempt->options.writer, count = attempt->options.writer_count;
    if (writer < 0)
        return silt_fail(err, SILT_INVALID, "the writer's number is negative; count from 0");
    if (!silt_json_is_true(silt_json_get(orders, "identity"))) return SILT_OK;
    if (writer >= count || count > INT32_MAX)
        return silt_fail(err, SILT_INVALID,
                         "writer %" PRId64 " of %" PRId64 " has no turn at identity values; give a "
                         "count of writers that is above every number, and fits 31 bits",
                         writer, count);
    files->writer = writer;
    files->writer_count = count;
    return SILT_OK;
}

silt_status silt_attempt_write(silt_attempt *attempt, silt_error *err) {
    const silt_modify_setup *setup = &attempt->setup;
    const silt_json *orders;
    TRY(silt_setup_read(attempt, err));
    TRY(silt_message_json(&attempt->task, &orders, err));
    silt_file_options options = setup->files;
    TRY(take_turn(attempt, orders, &options, err));
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    silt_import_options import = {silt_json_is_true(silt_json_get(orders, "truncates"))};
    TRY(silt_stream_import(attempt->rows, &import, &rows, err));
    silt_written_files files;
    TRY(silt_write_data(setup->store, setup->root, setup->metadata, rows, &options,
                        &attempt->task.arena, &files, err));
    TRY(silt_attempt_keep(attempt, files.adds, files.count, err));
    TRY(check_and_feed(attempt, orders, &files, err));

    silt_buffer *out = &attempt->details;
    silt_buffer_byte(out, '{');
    silt_json_put_integer(out, "rows", files.totals.rows);
    silt_json_put_integer(out, "writers", options.writer_count);
    silt_message_put_integers(out, "identity", files.identity_counts,
                              setup->metadata->schema->field_count);
    silt_buffer_text(out, "}\n");
    return SILT_OK;
}

static silt_status note_identity_values(write_plan *self, silt_message *result,
                                        const silt_json *line, silt_error *err) {
    size_t width = self->plan.metadata->schema->field_count;
    int64_t *counts = ARENA_NEW(&result->arena, int64_t, width), writer_count;
    TRY_ALLOC(counts);
    TRY(silt_message_count(line, "writers", &writer_count, err));
    TRY(silt_message_integers(line, "identity", counts, width, err));
    if (self->writer_count == 0) self->writer_count = writer_count;
    for (size_t i = 0; i < width; i++) {
        if (counts[i] > 0 && (writer_count == 0 || writer_count != self->writer_count))
            return silt_fail(err, SILT_INVALID,
                             "the writers disagree on how many they are, so identity values could "
                             "repeat; give each the same count, and rows of the planned schema");
        self->identity_counts[i] = MAX(self->identity_counts[i], counts[i]);
    }
    return SILT_OK;
}

static silt_status accept_result(silt_plan *plan, silt_message *result, silt_error *err) {
    write_plan *self = (write_plan *)plan;
    if (plan->kind == SILT_TASK_EDIT) return silt_edit_round_accept(&self->deletion, result, err);
    TRY(silt_write_stage(self->work.transaction, result->written, result->written_count, err));
    silt_write_totals *totals = &self->work.totals;
    const silt_json *line;
    int64_t rows;
    TRY(silt_message_json(result, &line, err));
    TRY(silt_message_count(line, "rows", &rows, err));
    bool overflows = __builtin_add_overflow(totals->rows, rows, &totals->rows);
    for (size_t i = 0; i < result->written_count; i++) {
        bool is_data = result->written[i].kind == SILT_FILE_ADD;
        totals->files += is_data;
        overflows |= __builtin_add_overflow(totals->bytes, is_data ? result->written[i].size : 0,
                                            &totals->bytes);
        self->deletion.metrics->change_files += !is_data;
    }
    return overflows ? silt_message_damaged(err) : note_identity_values(self, result, line, err);
}

static silt_status advance(silt_plan *plan, silt_error *err) {
    write_plan *self = (write_plan *)plan;
    silt_writing *work = &self->work;
    if (plan->kind == SILT_TASK_EDIT) return SILT_OK;
    for (size_t i = 0; i < plan->metadata->schema->field_count; i++)
        TRY(silt_identity_advance(work->transaction, i, self->identity_counts[i], err));
    if (!self->write.request.replace_where)
        return silt_overwrite_finish(&work->overwrite, work->transaction, self->write.base,
                                     &self->write.request, err);
    return self->deletion.scan ? silt_edit_round_start(plan, &self->deletion, err) : SILT_OK;
}

static silt_status commit(silt_plan *plan, silt_plan **next, silt_error *err) {
    write_plan *self = (write_plan *)plan;
    silt_writing *work = &self->work;
    if (!work->transaction) return SILT_OK;
    TRY(silt_writing_commit(work, &self->write.request, &plan->info.version, err));
    if (silt_transaction_was_repeat(work->transaction)) return SILT_OK;
    plan->info.added_files = work->totals.files + work->overwrite.metrics.added_files;
    plan->info.removed_files = work->overwrite.metrics.removed_files;
    plan->info.rows = work->totals.rows;
    silt_plan_compact_after(plan, work->transaction, &self->write.request.files, next);
    return SILT_OK;
}

/* Finds what is wrong with the rows' columns before any writer starts. */
static silt_status start_writers(write_plan *self, silt_error *err) {
    silt_plan *plan = &self->plan;
    silt_writing *work = &self->work;
    self->deletion = (silt_edit_round){
        work->transaction, silt_modify_setup_of(work->transaction, &self->write.request.files),
        work->overwrite.scan, .metrics = &work->overwrite.metrics};
    plan->metadata = self->deletion.setup.metadata;
    size_t width = plan->metadata->schema->field_count;
    TRY_ALLOC(self->identity_counts = ARENA_NEW(&plan->arena, int64_t, width));
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_write_plan trial = {plan->store, plan->root, plan->metadata, self->deletion.setup.files};
    TRY(silt_write_plan_complete(&trial, self->write.schema, &scratch, err));
    for (size_t i = 0; i < width; i++)
        plan->info.needs_writer_count |= silt_completer_identity_count(trial.completer, i, 1) > 0;
    plan->kind = SILT_TASK_WRITE;
    plan->info.task_count = 1;
    plan->info.takes_rows = plan->info.writes_files = true;
    return SILT_OK;
}

/* Goes back to the version that an earlier plan read, and gives the metadata that it came to. */
static silt_status recall(write_plan *self, const char *text, const silt_metadata **out,
                          silt_error *err) {
    silt_plan *plan = &self->plan;
    silt_attempt earlier = {0};
    const silt_json *orders = NULL;
    silt_status status = silt_message_open(text, &earlier.task, err);
    if (status == SILT_OK) status = silt_setup_read(&earlier, err);
    if (status == SILT_OK) status = silt_message_json(&earlier.task, &orders, err);
    silt_arena_adopt(&plan->arena, &earlier.task.arena);
    TRY(status);
    const char *root = silt_json_string(silt_json_get(earlier.task.header, "root"));
    if (!silt_json_get(orders, "truncates") || !silt_bytes_is(silt_bytes_of(root), plan->root))
        return silt_fail(err, SILT_INVALID,
                         "the task to resume is not that of a write to '%s'; give the path that it "
                         "was planned with",
                         plan->root);
    plan->id = earlier.task.plan;
    *out = earlier.setup.metadata;
    silt_as_of base = {SILT_AT_VERSION};
    bool has_base = silt_json_integer(silt_json_get(orders, "base"), &base.value);
    if (has_base && (base.value < 0 || base.value == INT64_MAX)) return silt_message_damaged(err);
    TRY(silt_plan_note_committed(plan, has_base ? base.value + 1 : 0, err));
    silt_snapshot **held = &self->write.base;
    if (has_base && *held && silt_snapshot_version(*held) == base.value) return SILT_OK;
    silt_snapshot_drop(held);
    return has_base ? silt_snapshot_open(plan->store, plan->root, base, held, err) : SILT_OK;
}

silt_status silt_plan_of_write(const silt_planned_write *write, const silt_plan_options *options,
                               silt_arena *arena, silt_plan **out, silt_error *err) {
    static const silt_plan_ops OPS = {write_task, accept_result, advance, commit, release};
    SCOPED(silt_plan_drop) silt_plan *plan = NULL;
    TRY(silt_plan_new(sizeof(write_plan), &OPS, write->store, write->root, options, arena, &plan,
                      err));
    write_plan *self = (write_plan *)plan;
    self->write = *write;
    self->write.base = silt_snapshot_retain(write->base);
    const silt_metadata *earlier = NULL;
    if (options->resumes) TRY(recall(self, options->resumes, &earlier, err));
    if (self->write.base) plan->info.version = silt_snapshot_version(self->write.base);
    TRY(silt_writing_begin(plan->store, plan->root, self->write.base, write->schema,
                           &write->request, &self->work, err));
    if (self->work.transaction) {
        if (earlier) TRY(silt_transaction_resume(self->work.transaction, earlier, err));
        TRY(start_writers(self, err));
    }
    *out = MOVE(plan);
    return SILT_OK;
}
