#include "sql/statement.h"

#include "sql/select.h"
#include "table/maintain/report.h"

static silt_status run_query(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                             silt_error *err) {
    const silt_query *query;
    TRY(silt_query_parse(parser, &query, err));
    TRY(silt_statement_end(parser, err));
    return silt_query_run(context, query, NULL, out, err);
}

static silt_status explain(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                           silt_error *err) {
    silt_statement_skip_words(parser, 1);
    REFUSE_CLAUSES(parser, "CODEGEN", "COST");
    if (!silt_parser_accept(parser, "EXTENDED")) silt_parser_accept(parser, "FORMATTED");
    if (!silt_query_is_next(parser)) return silt_parser_fail(parser, "a query to explain", err);
    const silt_query *query;
    TRY(silt_query_parse(parser, &query, err));
    TRY(silt_statement_end(parser, err));
    return silt_query_explain(context, query, out, err);
}

/* The first entry whose words match decides.  */
static const struct {
    const char *words;
    silt_statement *run;
} statements[] = {
    {"CREATE TABLE", silt_sql_create_table},
    {"CREATE EXTERNAL TABLE", silt_sql_create_table},
    {"CREATE OR REPLACE TABLE", silt_sql_create_table},
    {"REPLACE TABLE", silt_sql_create_table},
    {"DROP TABLE", silt_sql_drop_table},
    {"ALTER TABLE", silt_sql_alter_table},
    {"COMMENT ON TABLE", silt_sql_comment_on_table},
    {"INSERT", silt_sql_insert},
    {"MERGE", silt_sql_merge},
    {"CONVERT", silt_sql_convert},
    {"CREATE TEMP VIEW", silt_sql_create_view},
    {"CREATE TEMPORARY VIEW", silt_sql_create_view},
    {"CREATE OR REPLACE TEMP VIEW", silt_sql_create_view},
    {"CREATE OR REPLACE TEMPORARY VIEW", silt_sql_create_view},
    {"CREATE VIEW", silt_sql_create_view},
    {"CREATE OR REPLACE VIEW", silt_sql_create_view},
    {"DROP VIEW", silt_sql_drop_view},
    {"CREATE DATABASE", silt_sql_create_database},
    {"CREATE SCHEMA", silt_sql_create_database},
    {"DROP DATABASE", silt_sql_drop_database},
    {"DROP SCHEMA", silt_sql_drop_database},
    {"USE", silt_sql_use},
    {"SET TIME ZONE", silt_sql_set_zone},
    {"SET", silt_sql_set},
    {"RESET", silt_sql_set},
    {"SHOW TABLES", silt_sql_show_tables},
    {"SHOW DATABASES", silt_sql_show_databases},
    {"SHOW SCHEMAS", silt_sql_show_databases},
    {"SHOW PARTITIONS", silt_sql_show_partitions},
    {"SHOW TBLPROPERTIES", silt_sql_show_properties},
    {"SHOW COLUMNS", silt_sql_show_columns},
    {"SHOW FUNCTIONS", silt_sql_show_functions},
    {"DESCRIBE", silt_sql_describe},
    {"DESC", silt_sql_describe},
    {"EXPLAIN", explain},
    {"VERIFY TABLE", silt_sql_verify},
    {"DIAGNOSE TABLE", silt_sql_diagnose},
    {"CHECKPOINT TABLE", silt_sql_checkpoint},
    {"DELETE", silt_sql_delete},
    {"UPDATE", silt_sql_update},
    {"TRUNCATE", silt_sql_truncate},
    {"VACUUM", silt_sql_vacuum},
    {"RESTORE", silt_sql_restore},
    {"FSCK", silt_sql_repair},
    {"GENERATE", silt_sql_generate},
    {"OPTIMIZE", silt_sql_optimize},
    {"REORG", silt_sql_reorg},
    {"ANALYZE", silt_sql_analyze},
};

static silt_status fail_unknown(silt_parser *parser, silt_error *err) {
    REFUSE_CLAUSES(parser, "ALTER DATABASE", "ALTER SCHEMA", "ALTER VIEW", "COMMENT ON", "CACHE",
                   "UNCACHE", "REFRESH", "LOAD DATA", "MSCK REPAIR", "SHOW CREATE TABLE",
                   "SHOW VIEWS", "CREATE FUNCTION", "CREATE GLOBAL");
    /* A verb that starts statements is not the mistake: the word after it is. */
    if (silt_parser_accept(parser, "SHOW"))
        return silt_parser_fail(
            parser, "TABLES, DATABASES, PARTITIONS, TBLPROPERTIES, COLUMNS or FUNCTIONS", err);
    if (silt_parser_accept(parser, "CREATE OR REPLACE"))
        return silt_parser_fail(parser, "TABLE or TEMPORARY VIEW", err);
    if (silt_parser_accept(parser, "CREATE"))
        return silt_parser_fail(parser, "TABLE, DATABASE or TEMPORARY VIEW", err);
    if (silt_parser_accept(parser, "ALTER")) return silt_parser_fail(parser, "TABLE", err);
    if (silt_parser_accept(parser, "DROP"))
        return silt_parser_fail(parser, "TABLE, DATABASE or VIEW", err);
    return silt_parser_fail(
        parser, "a statement, such as SELECT, CREATE, INSERT, CONVERT, DESCRIBE or SHOW", err);
}

silt_status silt_statement_run(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                               silt_error *err) {
    if (silt_query_is_next(parser)) return run_query(context, parser, out, err);
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        if (!silt_parser_at(parser, statements[i].words)) continue;
        *out = NULL;
        TRY(statements[i].run(context, parser, out, err));
        context->has_acted |= !*out;
        return *out ? SILT_OK
                    : silt_stream_of_batch(silt_type_of(SILT_TYPE_STRUCT), NULL, NULL, out, err);
    }
    return fail_unknown(parser, err);
}

silt_status silt_statement_counts(const char *columns, const int64_t *counts, silt_stream **out,
                                  silt_error *err) {
    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(&report, columns, err));
    for (size_t i = 0; i < report.rows.child_count; i++)
        silt_builder_integer(&report.rows.children[i], counts[i]);
    silt_builder_close(&report.rows);
    return silt_report_finish(&report, out, err);
}
