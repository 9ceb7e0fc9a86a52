/* DELETE, UPDATE and TRUNCATE. */
#include "table/change/edit.h"
#include "sql/statement.h"
#include "sql/target.h"

static silt_status run_edit(silt_sql_context *context, silt_parser *parser, bool updates,
                            silt_stream **out, silt_error *err) {
    silt_table_name name;
    silt_edit_request request = {.now_micros = context->now_micros,
                                 .files = {.zone = context->zone, .progress = context->progress}};
    TRY(silt_statement_changed_table(context, parser, &name, &request.qualifiers, err));
    if (updates) {
        TRY(silt_parser_expect(parser, "SET", err));
        TRY(silt_parser_assignments(parser, &request.set, err));
    }
    if (silt_parser_accept(parser, "WHERE"))
        TRY(silt_parser_edit_condition(parser, updates, &request.where, err));
    TRY(silt_statement_end(parser, err));

    SCOPED(silt_target_release) silt_target target = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    silt_edit_outcome outcome;
    TRY(silt_target_find_delta(context, name, &target, &table, err));
    TRY(silt_edit_table(table, &request, &outcome, err));
    context->has_acted = true;
    int64_t count = updates ? outcome.metrics.updated_rows : outcome.metrics.deleted_rows;
    return silt_statement_counts("num_affected_rows BIGINT", &count, out, err);
}

silt_status silt_sql_delete(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                            silt_error *err) {
    silt_statement_skip_words(parser, 1);
    TRY(silt_parser_expect(parser, "FROM", err));
    return run_edit(context, parser, false, out, err);
}

silt_status silt_sql_update(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                            silt_error *err) {
    silt_statement_skip_words(parser, 1);
    return run_edit(context, parser, true, out, err);
}

silt_status silt_sql_truncate(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                              silt_error *err) {
    (void)out;
    silt_table_name name;
    TRY(silt_statement_verb_and_table(parser, &name, err));
    if (silt_parser_at(parser, "PARTITION"))
        return silt_fail_as(err, SILT_INVALID, "DELTA_TRUNCATE_TABLE_PARTITION_NOT_SUPPORTED",
                            "TRUNCATE empties a whole table; to empty a partition, use DELETE with "
                            "a condition on its columns");
    TRY(silt_statement_end(parser, err));
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    TRY(silt_sql_open_delta(context, name, &table, err));
    return silt_truncate_table(table, &(silt_commit_extras){0}, err);
}
