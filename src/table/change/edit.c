#include "table/change/edit.h"

#include "base/system.h"
#include "log/stats.h"
#include "table/optimize/optimize.h"

/* The text from the parser's opening bracket to the one that closes it. */
static silt_bytes bracketed_text(silt_parser parser) {
    size_t start = parser.token.offset, depth = 0;
    do {
        depth += silt_token_is(parser.token, "(");
        depth -= silt_token_is(parser.token, ")");
        silt_parser_advance(&parser);
    } while (depth > 0 && parser.token.kind != SILT_TOKEN_END &&
             parser.token.kind != SILT_TOKEN_UNCLOSED);
    return (silt_bytes){parser.text.data + start, parser.previous_end - start};
}

silt_status silt_parser_edit_condition(silt_parser *parser, bool updates, const silt_expr **out,
                                       silt_error *err) {
    enum { SHOWN_BYTES = 1000 };
    silt_status status = silt_parser_expression(parser, out, err);
    bool at_subquery = silt_parser_at(parser, "( SELECT") || silt_parser_at(parser, "( WITH");
    if (status != SILT_UNSUPPORTED || !at_subquery) return status;
    silt_bytes subquery = silt_utf8_prefix(bracketed_text(*parser), SHOWN_BYTES);
    return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_UNSUPPORTED_SUBQUERY",
                        "the condition of %s cannot hold a subquery; join on it with MERGE:\n"
                        "  MERGE INTO <table> AS target USING %.*s AS source\n"
                        "  ON target.<key> = source.<key> WHEN MATCHED THEN %s\n"
                        "For NOT IN or NOT EXISTS, write WHEN NOT MATCHED BY SOURCE instead",
                        updates ? "an UPDATE" : "a DELETE", BYTES_ARGS(subquery),
                        updates ? "UPDATE SET ..." : "DELETE");
}

/* What applies one statement to the rows that a scan finds. */
typedef struct editor {
    silt_arena arena;
    const silt_assigner *assigner; /* NULL when deleting. */
    silt_modify *modify;
} editor;

static void release_editor(editor *self) {
    silt_modify_drop(&self->modify);
    silt_arena_release(&self->arena);
}

static silt_status start_editor(editor *self, const silt_modify_setup *setup,
                                const silt_scope *scope, silt_assignments set, silt_error *err) {
    if (set.count == 0) return silt_modify_new(setup, NULL, &self->modify, err);
    silt_assignment *bound = ARENA_NEW(&self->arena, silt_assignment, set.count);
    bool *changed = ARENA_NEW(&self->arena, bool, scope->schema->field_count);
    TRY_ALLOC(bound && changed);
    for (size_t i = 0; i < set.count; i++) {
        bound[i] = set.items[i];
        if (bound[i].value)
            TRY(silt_expr_bind(set.items[i].value, scope, &self->arena, &bound[i].value, err));
    }
    TRY(silt_assigner_new(setup->metadata, scope, (silt_assignments){bound, set.count}, false,
                          &self->arena, &self->assigner, err));
    silt_assigner_mark_changed(self->assigner, changed);
    return silt_modify_new(setup, changed, &self->modify, err);
}

static silt_status list_inputs(editor *self, const silt_type *schema, silt_names *out,
                               silt_error *err) {
    bool *used = ARENA_NEW(&self->arena, bool, schema->field_count);
    const char **names = ARENA_NEW(&self->arena, const char *, schema->field_count);
    TRY_ALLOC(used && names);
    *out = (silt_names){names};
    if (!self->assigner) return SILT_OK;
    silt_assigner_mark_inputs(self->assigner, used);
    silt_modify_mark_inputs(self->modify, used);
    for (size_t i = 0; i < schema->field_count; i++)
        if (used[i]) names[out->count++] = schema->fields[i].name;
    return SILT_OK;
}

silt_status silt_edit_plan(silt_snapshot *base, const silt_modify_setup *setup,
                           const silt_edit_request *request, silt_scan **out, silt_error *err) {
    silt_scope scope = {silt_snapshot_metadata(base)->schema, request->qualifiers,
                        setup->files.zone, request->now_micros};
    SCOPED(release_editor) editor trial = {0};
    silt_names inputs;
    TRY(start_editor(&trial, setup, &scope, request->set, err));
    TRY(list_inputs(&trial, scope.schema, &inputs, err));
    silt_scan_request scan = {.columns = &inputs,
                              .where = request->where,
                              .qualifiers = scope.qualifiers,
                              .zone = scope.zone,
                              .now_micros = scope.now_micros,
                              .progress = setup->files.progress,
                              .with_positions = true};
    return silt_scan_plan(base, &scan, out, err);
}

static silt_status edit_rows(const editor *self, const silt_scan *scan, const silt_array *found,
                             silt_error *err) {
    const silt_scan_spec *spec = silt_scan_get_spec(scan);
    silt_array *const *place = found->children + spec->output_count;
    size_t task = (size_t)silt_array_value(place[SILT_POSITION_TASK], 0).integer;
    silt_file_action file = silt_scan_get_task(scan, task).file;
    const int64_t *positions = place[SILT_POSITION_ROW]->values;
    if (!self->assigner)
        return silt_modify_delete(self->modify, &file, positions, found->length, err);

    SCOPED(silt_array_drop) silt_array *before = silt_array_new(spec->source, found->length);
    SCOPED(silt_array_drop) silt_array *after = NULL;
    TRY_ALLOC(before);
    for (size_t i = 0; i < spec->output_count; i++)
        before->children[spec->output_columns[i]] = silt_array_retain(found->children[i]);
    TRY(silt_assigner_apply(self->assigner, before, &after, err));
    return silt_modify_update(self->modify, &file, positions, after, err);
}

static silt_status collect_edits(const editor *self, silt_scan *scan, silt_error *err) {
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    TRY(silt_scan_run(silt_scan_retain(scan), &rows, err));
    for (;;) {
        SCOPED(silt_array_drop) silt_array *found = NULL;
        TRY(rows->next(rows, &found, err));
        if (!found) return SILT_OK;
        TRY(edit_rows(self, scan, found, err));
    }
}

static silt_status count_removed_file(const silt_file_action *file, const silt_type *schema,
                                      silt_arena *scratch, silt_modify_metrics *metrics,
                                      silt_error *err) {
    metrics->removed_files++;
    metrics->removed_bytes += file->size;
    metrics->removed_vectors += file->vector != NULL;
    if (metrics->deleted_rows < 0) return SILT_OK;
    int64_t rows, hidden = file->vector ? file->vector->cardinality : 0;
    silt_arena_reset(scratch);
    TRY(silt_stats_read(file, schema, NULL, 0, scratch, NULL, &rows, err));
    if (hidden < 0 || rows < hidden ||
        __builtin_add_overflow(metrics->deleted_rows, rows - hidden, &metrics->deleted_rows))
        metrics->deleted_rows = -1;
    return SILT_OK;
}

static silt_status remove_unread(const silt_scan *scan, silt_arena *arena, silt_modify_result *out,
                                 silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    size_t count = silt_scan_task_count(scan);
    silt_retired_file *retired = ARENA_NEW(arena, silt_retired_file, count);
    TRY_ALLOC(retired);
    *out = (silt_modify_result){.retired = retired, .retired_count = count};
    for (size_t i = 0; i < count; i++) {
        retired[i].file = silt_scan_get_task(scan, i).file;
        TRY(count_removed_file(&retired[i].file, silt_scan_get_spec(scan)->source, &scratch,
                               &out->metrics, err));
    }
    return SILT_OK;
}

bool silt_edit_reads_files(const silt_scan *scan, silt_assignments set) {
    return set.count > 0 || silt_scan_get_spec(scan)->stage_count > 1;
}

silt_status silt_edit_execute(silt_scan *scan, const silt_modify_setup *setup, silt_assignments set,
                              silt_arena *arena, silt_modify_result *out, silt_error *err) {
    const silt_scan_spec *spec = silt_scan_get_spec(scan);
    if (!silt_edit_reads_files(scan, set)) return remove_unread(scan, arena, out, err);
    silt_scope scope = {spec->source, spec->qualifiers, spec->zone, spec->now_micros};
    SCOPED(release_editor) editor self = {0};
    TRY(start_editor(&self, setup, &scope, set, err));
    TRY(collect_edits(&self, scan, err));
    return silt_modify_finish(self.modify, arena, out, err);
}

silt_status silt_editing_commit(silt_editing *editing, const silt_edit_request *request,
                                silt_error *err) {
    silt_transaction *transaction = editing->transaction;
    silt_edit_outcome *out = &editing->outcome;
    out->total_millis = silt_now_millis() - editing->start_millis;
    out->scan_millis = MAX(out->total_millis - out->metrics.rewrite_millis, 0);
    const char *where_sql = silt_scan_get_spec(editing->scan)->where_sql;
    bool updates = request->set.count > 0;
    SCOPED(silt_buffer_release) silt_buffer predicate = {0};
    silt_json_write_names(&predicate, &where_sql, where_sql != NULL);
    silt_property parameter = {"predicate", silt_buffer_string(&predicate)};
    TRY_ALLOC(!predicate.failed);
    const silt_modify_metrics *counts = &out->metrics;
    silt_metric metrics[] = {
        {"numCopiedRows", counts->copied_rows},
        {"numAddedFiles", counts->added_files},
        {"numAddedBytes", counts->added_bytes},
        {"numRemovedFiles", counts->removed_files},
        {"numRemovedBytes", counts->removed_bytes},
        {"numAddedChangeFiles", counts->change_files},
        {"numDeletionVectorsAdded", counts->added_vectors},
        {"numDeletionVectorsRemoved", counts->removed_vectors},
        {"numDeletionVectorsUpdated", counts->updated_vectors},
        {"executionTimeMs", out->total_millis},
        {"scanTimeMs", out->scan_millis},
        {"rewriteTimeMs", counts->rewrite_millis},
        updates ? (silt_metric){"numUpdatedRows", counts->updated_rows}
                : (silt_metric){"numDeletedRows", counts->deleted_rows},
    };
    silt_operation operation = {.name = updates ? "UPDATE" : "DELETE",
                                .parameters = {&parameter, 1},
                                .metrics = metrics,
                                .metric_count = COUNT_OF(metrics) - (counts->deleted_rows < 0),
                                .extras = request->extras};
    TRY(silt_transaction_commit(transaction, &operation, &out->version, err));
    if (silt_transaction_was_repeat(transaction)) out->metrics = (silt_modify_metrics){0};
    return SILT_OK;
}

static silt_status begin_removing(silt_snapshot *base, silt_transaction **out, silt_error *err) {
    TRY(silt_transaction_begin(silt_snapshot_store(base), silt_snapshot_root(base), base, out,
                               err));
    return silt_transaction_check_removable(*out, err);
}

void silt_editing_release(silt_editing *editing) {
    silt_transaction_drop(&editing->transaction);
    silt_scan_drop(&editing->scan);
}

silt_status silt_editing_begin(silt_snapshot *base, const silt_edit_request *request,
                               silt_editing *out, silt_error *err) {
    out->start_millis = silt_now_millis();
    out->outcome.version = silt_snapshot_version(base);
    bool is_repeat;
    TRY(begin_removing(base, &out->transaction, err));
    TRY(silt_transaction_repeats(out->transaction, &request->extras, &is_repeat, err));
    if (is_repeat) return SILT_OK;
    out->setup = silt_modify_setup_of(out->transaction, &request->files);
    TRY(silt_edit_plan(base, &out->setup, request, &out->scan, err));
    return silt_scan_note_read(out->scan, out->transaction, err);
}

silt_status silt_edit_table(silt_snapshot *base, const silt_edit_request *request,
                            silt_edit_outcome *out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_editing_release) silt_editing editing = {0};
    TRY(silt_editing_begin(base, request, &editing, err));
    if (editing.scan) {
        silt_modify_result result;
        TRY(silt_edit_execute(editing.scan, &editing.setup, request->set, &arena, &result, err));
        TRY(silt_modify_stage(editing.transaction, &request->files, &result, err));
        editing.outcome.metrics = result.metrics;
        TRY(silt_editing_commit(&editing, request, err));
    }
    *out = editing.outcome;
    if (out->metrics.added_files) silt_compact_after(editing.transaction, &request->files);
    return SILT_OK;
}

silt_status silt_truncate_table(silt_snapshot *base, const silt_commit_extras *extras,
                                silt_error *err) {
    int64_t start = silt_now_millis(), files, bytes;
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    TRY(begin_removing(base, &transaction, err));
    TRY(silt_transaction_remove_all(transaction, &files, &bytes, err));
    silt_metric metrics[] = {{"numRemovedFiles", files},
                             {"executionTimeMs", silt_now_millis() - start}};
    silt_operation operation = {"TRUNCATE", .metrics = metrics, .metric_count = COUNT_OF(metrics),
                                .extras = *extras};
    return silt_transaction_commit(transaction, &operation, NULL, err);
}
