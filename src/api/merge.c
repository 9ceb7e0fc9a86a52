#include "table/change/merge.h"
#include "api/arguments.h"
#include "column/arrow.h"

#include <silt/merge.h>

static silt_status read_clause(const silt_merge_clause *given, const silt_write_options *options,
                               silt_arena *arena, silt_when_clause *out, silt_error *err) {
    static const silt_when_clause ACTIONS[] = {
        [SILT_MATCHED_UPDATE] = {SILT_GROUP_MATCHED},
        [SILT_MATCHED_DELETE] = {SILT_GROUP_MATCHED, .deletes = true},
        [SILT_NOT_MATCHED_INSERT] = {SILT_GROUP_NOT_MATCHED},
        [SILT_NOT_MATCHED_BY_SOURCE_UPDATE] = {SILT_GROUP_NOT_MATCHED_BY_SOURCE},
        [SILT_NOT_MATCHED_BY_SOURCE_DELETE] = {SILT_GROUP_NOT_MATCHED_BY_SOURCE, .deletes = true}};
    if ((size_t)given->action >= COUNT_OF(ACTIONS))
        return silt_fail(err, SILT_INVALID,
                         "a clause's action is unknown; give one of silt/merge.h");
    *out = ACTIONS[given->action];
    out->is_star = !out->deletes && !given->set;
    out->except = silt_names_from_list(given->except);
    if (out->deletes && given->set)
        return silt_fail(err, SILT_INVALID, "a clause that deletes sets columns; leave them out");
    if (given->set ? !given->set[0] : given->action == SILT_NOT_MATCHED_BY_SOURCE_UPDATE)
        return silt_fail(err, SILT_INVALID, "a clause sets no column; give at least one");
    if (given->condition)
        TRY(silt_expr_parse(given->condition, silt_dialect_of(options->deltalake_dialect), arena,
                            &out->condition, err));
    return silt_assignments_from_list(given->set, options, arena, &out->assignments, err);
}

static silt_status read_request(const silt_merge_spec *spec, const silt_write_options *options,
                                silt_arena *arena, silt_merge_request *out, silt_error *err) {
    if (!spec->on)
        return silt_fail(err, SILT_INVALID, "the merge has no condition to join on; give `on`");
    silt_write_request write;
    TRY(silt_write_request_read(options, arena, &write, err));
    silt_when_clause *clauses = ARENA_NEW(arena, silt_when_clause, spec->clause_count);
    TRY_ALLOC(clauses);
    *out = (silt_merge_request){.target_qualifiers = {&spec->target_alias, !!spec->target_alias},
                                .source_qualifiers = {&spec->source_alias, !!spec->source_alias},
                                .clauses = clauses,
                                .clause_count = spec->clause_count,
                                .evolves_schema = options->merge_schema,
                                .star_skips_missing = options->deltalake_dialect,
                                .casts_leniently = options->null_if_unfit,
                                .files = write.files,
                                .extras = write.extras};
    for (size_t i = 0; i < spec->clause_count; i++)
        TRY(read_clause(&spec->clauses[i], options, arena, &clauses[i], err));
    return silt_expr_parse(spec->on, silt_dialect_of(options->deltalake_dialect), arena, &out->on,
                           err);
}

silt_status silt_table_merge(silt_table *table, struct ArrowArrayStream *source,
                             const silt_merge_spec *spec, const silt_write_options *options,
                             silt_merge_result **out, silt_error *err) {
    SCOPED(silt_arrow_stream_release) struct ArrowArrayStream *unread = source;
    READ_OPTIONS(silt_write_options, given, options);
    READ_OPTIONS(silt_merge_spec, wanted, spec);
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_merge_request request;
    TRY(read_request(&wanted, &given, &arena, &request, err));
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    silt_import_options import = {.truncate_timestamps = given.truncate_timestamps};
    TRY(silt_stream_import(MOVE(unread), &import, &rows, err));

    /* Allocated first: nothing may fail once the commit has landed. */
    SCOPED(silt_malloc_drop) silt_merge_result *result = malloc(sizeof *result);
    TRY_ALLOC(result);
    silt_merge_outcome outcome;
    TRY(silt_merge(table->snapshot, rows, &request, &outcome, err));
    *result = (silt_merge_result){.version = outcome.version,
                                  .source_rows = outcome.source_rows,
                                  .inserted_rows = outcome.inserted_rows,
                                  .updated_rows = outcome.changes.updated_rows,
                                  .deleted_rows = outcome.changes.deleted_rows,
                                  .copied_rows = outcome.changes.copied_rows,
                                  .scanned_files = outcome.scanned_files,
                                  .skipped_files = outcome.skipped_files,
                                  .added_files = outcome.changes.added_files,
                                  .removed_files = outcome.changes.removed_files,
                                  .scan_millis = outcome.scan_millis,
                                  .rewrite_millis = outcome.changes.rewrite_millis,
                                  .total_millis = outcome.total_millis};
    if (out) *out = MOVE(result);
    return SILT_OK;
}
