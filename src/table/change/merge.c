/* The source is read first, since its keys say which files of the table matter. Of those, only the
 * columns that the conditions and values read are scanned, and joined with the source. */
#include "table/change/merge.h"

#include "base/system.h"
#include "table/change/merge_rows.h"
#include "table/change/merge_source.h"
#include "table/optimize/optimize.h"

typedef struct merging {
    silt_arena arena;
    silt_snapshot *base;
    const silt_merge_request *request;
    silt_merge_plan plan;
    silt_modify_setup setup;
    silt_scan *base_scan; /* What was read, in terms of the schema before it evolved. */
    silt_merge_work work;
} merging;

static void merging_release(merging *self) {
    silt_modify_drop(&self->work.modify);
    silt_transaction_drop(&self->work.transaction);
    silt_scan_drop(&self->work.scan);
    silt_scan_drop(&self->base_scan);
    silt_arena_release(&self->arena);
}

/* Reads the files that `base_scan` chose as if the table had its new schema already. */
static silt_status plan_evolved_scan(merging *self, const silt_scan_request *request,
                                     silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_scan_spec *spec;
    TRY(silt_scan_spec_make(silt_snapshot_root(self->base), &self->plan.metadata, false, request,
                            &arena, &spec, err));
    size_t count = silt_scan_task_count(self->base_scan);
    silt_scan_task *tasks = ARENA_NEW(&arena, silt_scan_task, count);
    TRY_ALLOC(tasks);
    for (size_t i = 0; i < count; i++) tasks[i] = silt_scan_get_task(self->base_scan, i);
    return silt_scan_of_tasks(silt_snapshot_store(self->base), self->base, spec, tasks, count,
                              &arena, &self->work.scan, err);
}

static silt_status plan_scan(merging *self, const silt_expr *filter, silt_error *err) {
    const silt_merge_plan *plan = &self->plan;
    size_t count = plan->target.narrow->field_count - SILT_POSITION_COLUMNS;
    const char **names = ARENA_NEW(&self->arena, const char *, count);
    TRY_ALLOC(names);
    for (size_t i = 0; i < count; i++) names[i] = plan->target.narrow->fields[i].name;
    bool has_evolved = plan->metadata.schema != plan->names.target.schema;
    silt_names columns = {names, has_evolved ? 0 : count};
    silt_scan_request request = {.columns = &columns,
                                 .where = filter,
                                 .zone = plan->names.joined.zone,
                                 .now_micros = plan->names.joined.now_micros,
                                 .progress = plan->join.progress,
                                 .with_positions = true};
    TRY(silt_scan_plan(self->base, &request, &self->base_scan, err));
    columns.count = count;
    if (has_evolved) return plan_evolved_scan(self, &request, err);
    self->work.scan = silt_scan_retain(self->base_scan);
    return SILT_OK;
}

static silt_status note_read(const merging *self, silt_error *err) {
    const silt_file_list *files;
    silt_merge_outcome *outcome = self->work.outcome;
    TRY(silt_snapshot_files(self->base, SILT_FILES_WHOLE, &files, err));
    outcome->scanned_files = (int64_t)silt_scan_task_count(self->base_scan);
    outcome->skipped_files = (int64_t)silt_file_list_count(files) - outcome->scanned_files;
    if (self->request->source_reads_table) silt_transaction_read_all(self->work.transaction);
    return silt_scan_note_read(self->base_scan, self->work.transaction, err);
}

static silt_status find_changes(merging *self, silt_stream *source, silt_error *err) {
    SCOPED(silt_spill_release) silt_spill spill = {0};
    SCOPED(silt_pile_release) silt_pile rows = silt_join_pile(&self->plan.join, &spill);
    const silt_expr *filter;
    int64_t start = silt_now_millis();
    TRY(silt_merge_read_source(&self->plan, source, &rows, &filter, err));
    self->work.outcome->source_rows = (int64_t)rows.row_count;
    self->work.outcome->source_millis = silt_now_millis() - start;
    TRY(plan_scan(self, filter, err));
    TRY(note_read(self, err));
    return silt_merge_rows(&self->work, &rows, err);
}

static silt_status stage_changes(merging *self, silt_error *err) {
    silt_merge_work *work = &self->work;
    silt_modify_result result;
    TRY(silt_modify_finish(work->modify, &self->arena, &result, err));
    TRY(silt_modify_stage(work->transaction, work->files, &result, err));
    work->outcome->inserted_rows = work->inserted.rows;
    silt_modify_metrics *changes = &work->outcome->changes;
    *changes = result.metrics;
    changes->added_files += work->inserted.files;
    changes->added_bytes += work->inserted.bytes;
    return SILT_OK;
}

/* The commit */

static void write_condition(silt_buffer *out, const silt_expr *condition) {
    SCOPED(silt_buffer_release) silt_buffer sql = {0};
    silt_expr_write_sql(&sql, condition);
    silt_json_write_string(out, silt_buffer_bytes(&sql));
    out->failed |= sql.failed;
}

static const char *describe_on(merging *self) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_byte(&text, '[');
    write_condition(&text, self->request->on);
    silt_buffer_byte(&text, ']');
    return silt_buffer_copy(&text, &self->arena);
}

static const char *describe_group(merging *self, silt_clause_group group) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_byte(&text, '[');
    for (size_t i = 0; i < self->request->clause_count; i++) {
        const silt_when_clause *clause = &self->request->clauses[i];
        if (clause->group != group) continue;
        silt_buffer_text(&text, text.size > 1 ? ",{" : "{");
        if (clause->condition) {
            silt_buffer_text(&text, "\"predicate\":");
            write_condition(&text, clause->condition);
            silt_buffer_byte(&text, ',');
        }
        const char *action = clause->deletes ? "delete" : "update";
        silt_buffer_format(&text, "\"actionType\":\"%s\"}",
                           group == SILT_GROUP_NOT_MATCHED ? "insert" : action);
    }
    silt_buffer_byte(&text, ']');
    return silt_buffer_copy(&text, &self->arena);
}

static silt_status commit(merging *self, silt_error *err) {
    silt_merge_outcome *outcome = self->work.outcome;
    const silt_modify_metrics *changes = &outcome->changes;
    silt_property parameters[] = {
        {"predicate", describe_on(self)},
        {"matchedPredicates", describe_group(self, SILT_GROUP_MATCHED)},
        {"notMatchedPredicates", describe_group(self, SILT_GROUP_NOT_MATCHED)},
        {"notMatchedBySourcePredicates", describe_group(self, SILT_GROUP_NOT_MATCHED_BY_SOURCE)}};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) TRY_ALLOC(parameters[i].value);
    const int64_t *updated = outcome->updated_rows, *deleted = outcome->deleted_rows;
    silt_metric metrics[] = {
        {"numSourceRows", outcome->source_rows},
        {"numOutputRows", outcome->inserted_rows + changes->updated_rows + changes->copied_rows},
        {"numTargetRowsInserted", outcome->inserted_rows},
        {"numTargetRowsUpdated", changes->updated_rows},
        {"numTargetRowsDeleted", changes->deleted_rows},
        {"numTargetRowsCopied", changes->copied_rows},
        {"numTargetRowsMatchedUpdated", updated[SILT_GROUP_MATCHED]},
        {"numTargetRowsMatchedDeleted", deleted[SILT_GROUP_MATCHED]},
        {"numTargetRowsNotMatchedBySourceUpdated", updated[SILT_GROUP_NOT_MATCHED_BY_SOURCE]},
        {"numTargetRowsNotMatchedBySourceDeleted", deleted[SILT_GROUP_NOT_MATCHED_BY_SOURCE]},
        {"numTargetFilesAdded", changes->added_files},
        {"numTargetFilesRemoved", changes->removed_files},
        {"numTargetBytesAdded", changes->added_bytes},
        {"numTargetBytesRemoved", changes->removed_bytes},
        {"numTargetChangeFilesAdded", changes->change_files},
        {"numTargetDeletionVectorsAdded", changes->added_vectors},
        {"numTargetDeletionVectorsRemoved", changes->removed_vectors},
        {"numTargetDeletionVectorsUpdated", changes->updated_vectors},
        {"materializeSourceTimeMs", outcome->source_millis},
        {"executionTimeMs", outcome->total_millis},
        {"scanTimeMs", outcome->scan_millis},
        {"rewriteTimeMs", changes->rewrite_millis}};
    silt_operation operation = {.name = "MERGE",
                                .parameters = {parameters, COUNT_OF(parameters)},
                                .metrics = metrics,
                                .metric_count = COUNT_OF(metrics),
                                .extras = self->request->extras};
    TRY(silt_transaction_commit(self->work.transaction, &operation, &outcome->version, err));
    if (silt_transaction_was_repeat(self->work.transaction))
        *outcome = (silt_merge_outcome){.version = outcome->version};
    if (changes->added_files) silt_compact_after(self->work.transaction, &self->request->files);
    return SILT_OK;
}

silt_status silt_merge(silt_snapshot *base, silt_stream *source, const silt_merge_request *request,
                       silt_merge_outcome *out, silt_error *err) {
    int64_t start = silt_now_millis();
    *out = (silt_merge_outcome){.version = silt_snapshot_version(base)};
    SCOPED(merging_release) merging self = {.base = base, .request = request};
    silt_merge_work *work = &self.work;
    *work = (silt_merge_work){.plan = &self.plan, .files = &request->files, .outcome = out};
    TRY(silt_transaction_begin(silt_snapshot_store(base), silt_snapshot_root(base), base,
                               &work->transaction, err));
    bool repeats;
    TRY(silt_transaction_repeats(work->transaction, &request->extras, &repeats, err));
    if (repeats) return SILT_OK;

    TRY(silt_merge_plan_make(work->transaction, source->schema, request, &self.arena, &self.plan,
                             err));
    self.setup = silt_modify_setup_of(work->transaction, &request->files);
    TRY(silt_modify_new(&self.setup, self.plan.changed, &work->modify, err));
    silt_modify_note_same(work->modify, self.plan.same);
    TRY(silt_merge_plan_choose_columns(&self.plan, work->modify, err));
    TRY(find_changes(&self, source, err));
    TRY(stage_changes(&self, err));
    out->total_millis = silt_now_millis() - start;
    return commit(&self, err);
}
