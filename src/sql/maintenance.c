/* VACUUM, RESTORE, FSCK REPAIR TABLE and GENERATE. */
#include "base/number_text.h"
#include "log/manifest.h"
#include "sql/select.h"
#include "sql/statement.h"
#include "sql/target.h"
#include "store/location.h"
#include "table/maintain/repair.h"
#include "table/maintain/report.h"
#include "table/maintain/restore.h"
#include "table/maintain/vacuum.h"

/* Ends the statement, and opens the latest version of its table. */
static silt_status open_table(silt_sql_context *context, const silt_parser *parser,
                              silt_table_name name, silt_snapshot **out, silt_error *err) {
    SCOPED(silt_target_release) silt_target target = {0};
    TRY(silt_statement_end(parser, err));
    return silt_target_find_delta(context, name, &target, out, err);
}

static silt_status parse_hours(silt_parser *parser, double *hours, silt_error *err) {
    bool is_negative = silt_parser_accept(parser, "-");
    if (parser->token.kind != SILT_TOKEN_NUMBER || !silt_double_parse(parser->token.text, hours))
        return silt_parser_fail(parser, "a number of hours", err);
    if (is_negative) *hours = -*hours;
    silt_parser_advance(parser);
    return silt_parser_expect(parser, "HOURS", err);
}

/* They come in any order, each at most once. */
static silt_status parse_vacuum_clauses(silt_parser *parser, silt_vacuum_request *request,
                                        silt_error *err) {
    for (bool has_kind = false;;) {
        REFUSE_CLAUSES(parser, "USING INVENTORY");
        if (!has_kind && (silt_parser_at(parser, "LITE") || silt_parser_at(parser, "FULL"))) {
            has_kind = true;
            request->is_lite = silt_parser_at(parser, "LITE");
            silt_parser_advance(parser);
        } else if (!request->has_retention && silt_parser_accept(parser, "RETAIN")) {
            request->has_retention = true;
            TRY(parse_hours(parser, &request->retention_hours, err));
        } else if (!request->is_dry_run && silt_parser_accept(parser, "DRY RUN")) {
            request->is_dry_run = true;
        } else {
            return SILT_OK;
        }
    }
}

silt_status silt_sql_vacuum(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                            silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    SCOPED(silt_report_release) silt_report report = {0};
    silt_table_name name;
    silt_vacuum_request request = {.skips_retention_check = context->settings.skips_retention_check,
                                   .logs_idle_run = true,
                                   .progress = context->progress};
    silt_statement_skip_words(parser, 1);
    TRY(silt_table_name_or_path_parse(parser, &name, err));
    TRY(parse_vacuum_clauses(parser, &request, err));
    TRY(open_table(context, parser, name, &table, err));
    TRY(silt_report_start(&report, "path STRING", err));
    silt_names files;
    TRY(silt_vacuum(table, &request, context->arena, &files, err));
    context->has_acted = !request.is_dry_run;

    const char *root = silt_snapshot_root(table);
    TRY_ALLOC(root = silt_arena_format(context->arena, "%s%s",
                                       silt_location_is_local(root) ? "file:" : "", root));
    if (!request.is_dry_run) REPORT_ROW(&report, root);
    for (size_t i = 0; request.is_dry_run && i < files.count; i++) {
        const char *path = silt_location_join(context->arena, root, files.items[i]);
        TRY_ALLOC(path);
        REPORT_ROW(&report, path);
    }
    return silt_report_finish(&report, out, err);
}

silt_status silt_sql_restore(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                             silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    silt_table_name name;
    silt_time_travel travel;
    silt_statement_skip_words(parser, 1);
    silt_parser_accept(parser, "TABLE");
    TRY(silt_table_name_parse(parser, &name, err));
    silt_parser_accept(parser, "TO");
    TRY(silt_time_travel_parse(parser, &travel, err));
    if (!travel.value) return silt_parser_fail(parser, "VERSION AS OF or TIMESTAMP AS OF", err);
    TRY(open_table(context, parser, name, &table, err));
    silt_restore_request request = {0};
    silt_restore_result result;
    TRY(silt_time_travel_evaluate(context, travel, &request.as_of, err));
    TRY(silt_restore(table, &request, &result, err));
    context->has_acted = true;
    const int64_t cells[] = {result.table_bytes,    result.table_files,   result.removed_files,
                             result.restored_files, result.removed_bytes, result.restored_bytes};
    return silt_statement_counts(
        "table_size_after_restore BIGINT, num_of_files_after_restore BIGINT, "
        "num_removed_files BIGINT, num_restored_files BIGINT, "
        "removed_files_size BIGINT, restored_files_size BIGINT",
        cells, out, err);
}

silt_status silt_sql_repair(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                            silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    SCOPED(silt_report_release) silt_report report = {0};
    silt_table_name name;
    TRY(silt_parser_expect(parser, "FSCK REPAIR TABLE", err));
    TRY(silt_table_name_parse(parser, &name, err));
    bool is_dry_run = silt_parser_accept(parser, "DRY RUN");
    TRY(open_table(context, parser, name, &table, err));
    TRY(silt_report_start(&report, "dataFilePath STRING", err));
    silt_names missing;
    TRY(silt_repair(table, is_dry_run, &(silt_commit_extras){0}, context->arena, &missing, err));
    context->has_acted = !is_dry_run;
    for (size_t i = 0; i < missing.count; i++) REPORT_ROW(&report, missing.items[i]);
    return silt_report_finish(&report, out, err);
}

silt_status silt_sql_generate(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                              silt_error *err) {
    (void)out;
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    silt_table_name name;
    const char *mode;
    silt_statement_skip_words(parser, 1);
    TRY(silt_parser_identifier(parser, &mode, err));
    if (!silt_name_equal(mode, "symlink_format_manifest"))
        return silt_fail_as(err, SILT_INVALID, "DELTA_MODE_NOT_SUPPORTED",
                            "GENERATE has no mode '%s'; give symlink_format_manifest", mode);
    TRY(silt_parser_expect(parser, "FOR TABLE", err));
    TRY(silt_table_name_parse(parser, &name, err));
    TRY(open_table(context, parser, name, &table, err));
    return silt_manifest_generate(table, err);
}
