/* The DESCRIBE statements. */
#include "table/maintain/describe.h"
#include "log/schema_json.h"
#include "sql/select.h"
#include "sql/session.h"
#include "sql/show.h"
#include "sql/statement.h"
#include "sql/target.h"
#include "store/location.h"
#include "table/define/stored.h"
#include "table/maintain/report.h"

#define COLUMN_REPORT "col_name STRING, data_type STRING, comment STRING"
#define INFO_REPORT "info_name STRING, info_value STRING"

/* These give NULL when memory runs out. */
static const char *type_text(const silt_type *type, silt_arena *arena) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_type_write_sql(&text, type);
    return silt_buffer_copy(&text, arena);
}

static const char *location_text(const char *location, silt_arena *arena) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_uri_write_location(&text, location);
    return silt_buffer_copy(&text, arena);
}

static const char *comment_of(const silt_field *field) {
    return silt_json_string(silt_json_get(field->metadata, "comment"));
}

static silt_status add_column(silt_report *report, const silt_field *field, silt_error *err) {
    const char *type = type_text(field->type, &report->arena);
    TRY_ALLOC(type);
    REPORT_ROW(report, field->name, type, comment_of(field));
    return SILT_OK;
}

static silt_status start_with_columns(silt_report *report, const silt_type *schema,
                                      silt_error *err) {
    TRY(silt_report_start(report, COLUMN_REPORT, err));
    for (size_t i = 0; i < schema->field_count; i++)
        TRY(add_column(report, &schema->fields[i], err));
    return SILT_OK;
}

static silt_status add_partitioning(silt_report *report, const silt_metadata *table,
                                    silt_error *err) {
    if (table->partition_count == 0) return SILT_OK;
    REPORT_ROW(report, "# Partition Information", "", "");
    REPORT_ROW(report, "# col_name", "data_type", "comment");
    for (size_t i = 0; i < table->partition_count; i++)
        TRY(add_column(report, silt_partition_field(table, i), err));
    return SILT_OK;
}

static silt_status add_properties(silt_report *report, silt_snapshot *table, silt_error *err) {
    silt_properties properties;
    TRY(silt_shown_properties(table, &report->arena, &properties, err));
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    for (size_t i = 0; i < properties.count; i++) {
        const silt_property *property = &properties.items[i];
        silt_buffer_format(&text, "%c%s=%s", i ? ',' : '[', property->key,
                           property->value ? property->value : "null");
    }
    silt_buffer_byte(&text, ']');
    REPORT_ROW(report, "Table Properties", silt_buffer_string(&text), "");
    TRY_ALLOC(!text.failed);
    return SILT_OK;
}

static silt_status add_details(silt_report *report, const silt_target *target, silt_snapshot *table,
                               silt_error *err) {
    const silt_catalog_table *entry = target->entry;
    const char *description = silt_snapshot_metadata(table)->description;
    const char *location = location_text(target->root, &report->arena);
    TRY_ALLOC(location);
    REPORT_ROW(report, "", "", "");
    REPORT_ROW(report, "# Detailed Table Information", "", "");
    if (entry) {
        /* Some versions of Spark show the name whole, and others in parts. */
        REPORT_ROW(report, "Name", target->full_name, "");
        REPORT_ROW(report, "Catalog", SILT_CATALOG_NAME, "");
        REPORT_ROW(report, "Namespace", entry->database, "");
        REPORT_ROW(report, "Database", entry->database, "");
        REPORT_ROW(report, "Table", entry->name, "");
        REPORT_ROW(report, "Type", entry->is_managed ? "MANAGED" : "EXTERNAL", "");
    }
    if (description) REPORT_ROW(report, "Comment", description, "");
    REPORT_ROW(report, "Location", location, "");
    REPORT_ROW(report, "Provider", target->is_parquet ? "parquet" : "delta", "");
    if (entry && entry->is_managed) REPORT_ROW(report, "Is_managed_location", "true", "");
    return target->is_parquet ? SILT_OK : add_properties(report, table, err);
}

static silt_status add_defaults(silt_report *report, const silt_type *schema, silt_error *err) {
    if (!silt_schema_find_annotated(schema, SILT_DEFAULT_KEY)) return SILT_OK;
    REPORT_ROW(report, "", "", "");
    REPORT_ROW(report, "# Column Default Values", "", "");
    for (size_t i = 0; i < schema->field_count; i++) {
        const silt_field *field = &schema->fields[i];
        const char *value = silt_json_string(silt_json_get(field->metadata, SILT_DEFAULT_KEY));
        if (!value) continue;
        const char *type = type_text(field->type, &report->arena);
        TRY_ALLOC(type);
        REPORT_ROW(report, field->name, type, value);
    }
    return SILT_OK;
}

static silt_status describe_table(silt_sql_context *context, silt_table_name name, bool is_extended,
                                  silt_stream **out, silt_error *err) {
    SCOPED(silt_target_release) silt_target target = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    TRY(silt_target_find(context, name, &target, err));
    TRY(silt_target_open(context, &target, (silt_as_of){0}, &table, err));
    SCOPED(silt_report_release) silt_report report = {0};
    TRY(start_with_columns(&report, silt_snapshot_metadata(table)->schema, err));
    TRY(add_partitioning(&report, silt_snapshot_metadata(table), err));
    if (is_extended) TRY(add_details(&report, &target, table, err));
    if (is_extended) TRY(add_defaults(&report, silt_snapshot_metadata(table)->schema, err));
    return silt_report_finish(&report, out, err);
}

/* All columns if `column` is NULL. */
static silt_status describe_columns(const silt_type *schema, const char *column, silt_stream **out,
                                    silt_error *err) {
    SCOPED(silt_report_release) silt_report report = {0};
    if (!column) {
        TRY(start_with_columns(&report, schema, err));
        return silt_report_finish(&report, out, err);
    }
    size_t at;
    TRY(silt_type_resolve(schema, column, &at, err));
    const char *type = type_text(schema->fields[at].type, &report.arena);
    const char *comment = comment_of(&schema->fields[at]);
    TRY_ALLOC(type);
    TRY(silt_report_start(&report, INFO_REPORT, err));
    REPORT_ROW(&report, "col_name", schema->fields[at].name);
    REPORT_ROW(&report, "data_type", type);
    REPORT_ROW(&report, "comment", comment ? comment : "NULL");
    return silt_report_finish(&report, out, err);
}

static silt_status describe_query(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                                  silt_error *err) {
    const silt_query *query;
    TRY(silt_query_parse(parser, &query, err));
    TRY(silt_statement_end(parser, err));
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    TRY(silt_query_run(context, query, NULL, &rows, err));
    return describe_columns(rows->schema, NULL, out, err);
}

static silt_status describe_database(silt_sql_context *context, silt_parser *parser,
                                     silt_stream **out, silt_error *err) {
    const char *name;
    silt_parser_accept(parser, "EXTENDED");
    TRY(silt_statement_database(parser, &name, err));
    TRY(silt_statement_end(parser, err));
    silt_catalog_database database;
    TRY(silt_catalog_find_database(context->session->warehouse, name, context->arena, &database,
                                   err));
    const char *location = location_text(database.location, context->arena);
    TRY_ALLOC(location);
    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(&report, INFO_REPORT, err));
    REPORT_ROW(&report, "Catalog Name", SILT_CATALOG_NAME);
    REPORT_ROW(&report, "Namespace Name", database.name);
    REPORT_ROW(&report, "Comment", database.comment);
    REPORT_ROW(&report, "Location", location);
    return silt_report_finish(&report, out, err);
}

/* DETAIL and HISTORY, which also take a path in quotes. */
static silt_status describe_log(silt_sql_context *context, silt_parser *parser, bool is_history,
                                silt_stream **out, silt_error *err) {
    silt_table_name name;
    TRY(silt_table_name_or_path_parse(parser, &name, err));
    int64_t limit = -1;
    if (is_history && silt_parser_accept(parser, "LIMIT")) {
        if (silt_parser_at(parser, "-")) return silt_parser_fail(parser, "a count of commits", err);
        TRY(silt_parser_integer(parser, &limit, err));
    }
    TRY(silt_statement_end(parser, err));
    SCOPED(silt_target_release) silt_target target = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    TRY(silt_target_find_delta(context, name, &target, &table, err));
    return is_history ? silt_describe_history(table, limit, out, err)
                      : silt_describe_detail(table, target.full_name, out, err);
}

/* A keyword that nothing follows, or a dot, is a table's name: DESCRIBE history. */
static bool accept_keyword(silt_parser *parser, const char *word) {
    silt_token next = silt_parser_peek(parser, 1);
    bool is_name =
        next.kind == SILT_TOKEN_END || silt_token_is(next, ";") || silt_token_is(next, ".");
    return !is_name && silt_parser_accept(parser, word);
}

silt_status silt_sql_describe(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                              silt_error *err) {
    silt_statement_skip_words(parser, 1);
    if (accept_keyword(parser, "DETAIL")) return describe_log(context, parser, false, out, err);
    if (accept_keyword(parser, "HISTORY")) return describe_log(context, parser, true, out, err);
    if (accept_keyword(parser, "DATABASE") || accept_keyword(parser, "SCHEMA"))
        return describe_database(context, parser, out, err);
    if (!accept_keyword(parser, "TABLE") &&
        (accept_keyword(parser, "QUERY") || silt_query_is_next(parser)))
        return describe_query(context, parser, out, err);

    bool is_extended = accept_keyword(parser, "EXTENDED") || accept_keyword(parser, "FORMATTED");
    silt_table_name name;
    const char *column = NULL;
    TRY(silt_table_name_parse(parser, &name, err));
    REFUSE_CLAUSES(parser, "PARTITION (", "AS JSON");
    if (silt_parser_at_alias(parser)) TRY(silt_parser_identifier(parser, &column, err));
    TRY(silt_statement_end(parser, err));
    bool is_text;
    TRY(silt_sql_is_text(context, name, &is_text, err));
    if (!column && !is_text && !silt_sql_is_view(context, name))
        return describe_table(context, name, is_extended, out, err);
    SCOPED(silt_relation_release) silt_relation relation = {0};
    TRY(silt_sql_resolve(context, name, (silt_as_of){0}, &relation, err));
    return describe_columns(silt_relation_schema(&relation), column, out, err);
}
