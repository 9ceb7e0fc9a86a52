/* OPTIMIZE, REORG, ANALYZE TABLE and ALTER TABLE ... REPARTITION BY. */
#include "table/optimize/optimize.h"
#include "sql/alter.h"
#include "sql/statement.h"
#include "sql/target.h"
#include "table/maintain/report.h"
#include "table/optimize/analyze.h"
#include "table/optimize/repartition.h"

#define SIZES "STRUCT<min: BIGINT, max: BIGINT, avg: DOUBLE, totalFiles: BIGINT, totalSize: BIGINT>"
#define RESULT_COLUMNS                                                                             \
    "path STRING, metrics STRUCT<numFilesAdded: BIGINT, numFilesRemoved: BIGINT, "                 \
    "filesAdded: " SIZES ", filesRemoved: " SIZES ", partitionsOptimized: BIGINT, "                \
    "numBins: BIGINT, numBatches: BIGINT, totalConsideredFiles: BIGINT, "                          \
    "totalFilesSkipped: BIGINT, deletionVectorStats: STRUCT<numDeletionVectorsRemoved: BIGINT, "   \
    "numDeletionVectorRowsRemoved: BIGINT>>"

static void report_sizes(silt_builder *out, silt_file_sizes sizes) {
    silt_builder *field = out->children;
    bool is_empty = sizes.files == 0;
    silt_builder_value(field++, &(silt_value){.is_null = is_empty, .integer = sizes.smallest});
    silt_builder_value(field++, &(silt_value){.is_null = is_empty, .integer = sizes.largest});
    silt_builder_value(field++,
                       &(silt_value){.real = (double)sizes.bytes / (double)MAX(sizes.files, 1)});
    silt_builder_integer(field++, sizes.files);
    silt_builder_integer(field, sizes.bytes);
    silt_builder_close(out);
}

static void report_metrics(silt_builder *out, const silt_optimize_result *result) {
    silt_builder *field = out->children;
    silt_builder_integer(field++, result->added.files);
    silt_builder_integer(field++, result->removed.files);
    report_sizes(field++, result->added);
    report_sizes(field++, result->removed);
    silt_builder_integer(field++, result->partitions);
    silt_builder_integer(field++, result->bins);
    silt_builder_integer(field++, result->bins > 0);
    silt_builder_integer(field++, result->considered_files);
    silt_builder_integer(field++, result->considered_files - result->removed.files);
    silt_builder_integer(&field->children[0], result->removed_vectors);
    silt_builder_integer(&field->children[1], result->purged_rows);
    silt_builder_close(field);
    silt_builder_close(out);
}

static silt_file_options options_of(const silt_sql_context *context) {
    return (silt_file_options){.zone = context->zone, .progress = context->progress};
}

static silt_status optimize(silt_sql_context *context, silt_table_name name,
                            silt_optimize_request request, silt_stream **out, silt_error *err) {
    SCOPED(silt_report_release) silt_report report = {0};
    SCOPED(silt_target_release) silt_target target = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    silt_optimize_result result;
    request.files = options_of(context);
    TRY(silt_report_start(&report, RESULT_COLUMNS, err));
    TRY(silt_target_find_delta(context, name, &target, &table, err));
    TRY(silt_optimize_table(table, &request, &result, err));
    context->has_acted = true;
    silt_builder_text(&report.rows.children[0], target.root);
    report_metrics(&report.rows.children[1], &result);
    silt_builder_close(&report.rows);
    return silt_report_finish(&report, out, err);
}

silt_status silt_sql_optimize(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                              silt_error *err) {
    silt_table_name name;
    silt_optimize_request request = {0};
    silt_statement_skip_words(parser, 1);
    TRY(silt_table_name_or_path_parse(parser, &name, err));
    if (silt_parser_accept(parser, "FULL")) request.kind = SILT_OPTIMIZE_FULL;
    if (silt_parser_accept(parser, "WHERE"))
        TRY(silt_parser_expression(parser, &request.where, err));
    if (silt_parser_accept(parser, "ZORDER BY"))
        TRY(silt_parser_at(parser, "(") ? silt_cluster_by_parse(parser, &request.zorder_by, err)
                                        : silt_column_paths_parse(parser, &request.zorder_by, err));
    TRY(silt_statement_end(parser, err));
    return optimize(context, name, request, out, err);
}

silt_status silt_sql_reorg(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                           silt_error *err) {
    silt_table_name name;
    silt_optimize_request request = {SILT_OPTIMIZE_PURGE};
    TRY(silt_statement_verb_and_table(parser, &name, err));
    if (silt_parser_accept(parser, "WHERE"))
        TRY(silt_parser_expression(parser, &request.where, err));
    TRY(silt_parser_expect(parser, "APPLY (", err));
    REFUSE_CLAUSES(parser, "UPGRADE UNIFORM");
    TRY(silt_parser_expect(parser, "PURGE )", err));
    TRY(silt_statement_end(parser, err));
    return optimize(context, name, request, out, err);
}

silt_status silt_sql_analyze(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                             silt_error *err) {
    (void)out;
    silt_table_name name;
    TRY(silt_statement_verb_and_table(parser, &name, err));
    TRY(silt_parser_expect(parser, "COMPUTE DELTA STATISTICS", err));
    TRY(silt_statement_end(parser, err));
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    TRY(silt_sql_open_delta(context, name, &table, err));
    silt_file_options options = options_of(context);
    return silt_analyze_table(table, &options, &(silt_commit_extras){0}, err);
}

silt_status silt_sql_repartition(silt_sql_context *context, silt_parser *parser,
                                 silt_table_name name, silt_error *err) {
    silt_names columns = {0};
    TRY(silt_parser_expect(parser, "(", err));
    if (!silt_parser_accept(parser, ")")) TRY(silt_statement_name_list(parser, &columns, err));
    TRY(silt_statement_end(parser, err));
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    TRY(silt_sql_open_delta(context, name, &table, err));
    silt_file_options options = options_of(context);
    return silt_repartition_table(table, columns, &options, &(silt_commit_extras){0}, err);
}
