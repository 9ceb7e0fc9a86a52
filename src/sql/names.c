/* The short statements that make, choose and drop names. */
#include "sql/select.h"
#include "sql/statement.h"
#include "sql/target.h"
#include "sql/view.h"

/* Turns the failure that IF EXISTS or IF NOT EXISTS expects into success. */
static silt_status forgive(silt_status status, bool is_expected, const silt_error *caught,
                           silt_error *err) {
    return status == SILT_OK || is_expected ? SILT_OK : silt_error_forward(caught, err);
}

silt_status silt_sql_create_database(silt_sql_context *context, silt_parser *parser,
                                     silt_stream **out, silt_error *err) {
    (void)out;
    const char *name, *comment = "";
    silt_statement_skip_words(parser, 2);
    bool if_not_exists = silt_parser_accept(parser, "IF NOT EXISTS");
    TRY(silt_statement_database(parser, &name, err));
    if (silt_parser_accept(parser, "COMMENT")) TRY(silt_parser_string(parser, &comment, err));
    REFUSE_CLAUSES(parser, "LOCATION", "WITH DBPROPERTIES", "WITH PROPERTIES");
    TRY(silt_statement_end(parser, err));
    if (silt_table_name_is_path((silt_table_name){name, ""}))
        return silt_fail_as(err, SILT_INVALID, "INVALID_SCHEMA_OR_RELATION_NAME",
                            "a database cannot be called `%s`, as %s.`path` names a folder; choose "
                            "another name",
                            name, name);
    silt_error caught;
    silt_status status =
        silt_catalog_add_database(context->session->warehouse, name, comment, &caught);
    return forgive(status, if_not_exists && status == SILT_EXISTS, &caught, err);
}

silt_status silt_sql_drop_database(silt_sql_context *context, silt_parser *parser,
                                   silt_stream **out, silt_error *err) {
    (void)out;
    const char *name;
    silt_statement_skip_words(parser, 2);
    bool if_exists = silt_parser_accept(parser, "IF EXISTS");
    TRY(silt_statement_database(parser, &name, err));
    bool cascade = !silt_parser_accept(parser, "RESTRICT") && silt_parser_accept(parser, "CASCADE");
    TRY(silt_statement_end(parser, err));
    silt_error caught;
    silt_status status =
        silt_catalog_drop_database(context->session->warehouse, name, cascade, &caught);
    return forgive(status, if_exists && status == SILT_NOT_FOUND, &caught, err);
}

silt_status silt_sql_use(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                         silt_error *err) {
    (void)out;
    const char *name;
    silt_statement_skip_words(parser, 1);
    if (!silt_parser_accept(parser, "DATABASE")) silt_parser_accept(parser, "SCHEMA");
    TRY(silt_statement_database(parser, &name, err));
    TRY(silt_statement_end(parser, err));
    silt_catalog_database database;
    TRY(silt_catalog_find_database(context->session->warehouse, name, context->arena, &database,
                                   err));
    silt_session_set_database(context->session, database.name);
    return SILT_OK;
}

silt_status silt_sql_drop_table(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                                silt_error *err) {
    (void)out;
    silt_table_name name;
    silt_statement_skip_words(parser, 2);
    bool if_exists = silt_parser_accept(parser, "IF EXISTS");
    TRY(silt_table_name_parse(parser, &name, err));
    silt_parser_accept(parser, "PURGE"); /* There is no trash to bypass. */
    TRY(silt_statement_end(parser, err));
    if (silt_table_name_is_path(name))
        return silt_fail(
            err, SILT_INVALID,
            "'%s' is a path, and DROP TABLE takes a name in the catalog; to delete the "
            "table, delete its folder",
            name.name);
    if (!name.qualifier && silt_view_remove(context->session, name.name)) return SILT_OK;

    bool dropped = false;
    silt_error caught;
    silt_status status =
        silt_catalog_drop_table(context->session->warehouse, silt_sql_database_of(context, name),
                                name.name, &dropped, &caught);
    TRY(forgive(status, if_exists && status == SILT_NOT_FOUND, &caught, err));
    return dropped || if_exists ? SILT_OK : silt_fail_no_table(context, name, err);
}

/* The text of a view whose columns are renamed, or else `query` itself; NULL without memory. */
static const char *view_text(silt_bytes query, silt_names columns, silt_arena *arena) {
    if (columns.count == 0) return silt_arena_copy(arena, query.data, query.size);
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_text(&text, "SELECT * FROM (");
    silt_buffer_append(&text, query.data, query.size);
    for (size_t i = 0; i < columns.count; i++) {
        silt_buffer_text(&text, i ? ", " : ") AS renamed (");
        silt_quote_name(&text, columns.items[i]);
    }
    silt_buffer_byte(&text, ')');
    return silt_buffer_copy(&text, arena);
}

/* Plans the query, so that its mistakes show now and not when the view is read. */
static silt_status check_view(silt_sql_context *context, const char *name, const char *text,
                              silt_error *err) {
    silt_sql_context inner = *context;
    inner.new_view = name;
    inner.view_depth++;
    silt_parser parser = silt_parser_start(silt_bytes_of(text), SILT_DIALECT_SPARK, context->arena);
    const silt_query *query;
    TRY(silt_query_parse(&parser, &query, err));
    SCOPED(silt_stream_drop) silt_stream *plan = NULL;
    return silt_query_explain(&inner, query, &plan, err);
}

silt_status silt_sql_create_view(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                                 silt_error *err) {
    (void)out;
    silt_statement_skip_words(parser, 1);
    bool may_replace = silt_parser_accept(parser, "OR REPLACE");
    if (silt_parser_at(parser, "VIEW"))
        return silt_fail(err, SILT_UNSUPPORTED,
                         "silt does not keep views in the catalog; use CREATE TEMPORARY VIEW");
    silt_statement_skip_words(parser, 2);
    REFUSE_CLAUSES(parser, "IF NOT EXISTS");
    const char *name;
    silt_names columns = {0};
    TRY(silt_parser_identifier(parser, &name, err));
    if (silt_parser_accept(parser, "(")) TRY(silt_statement_name_list(parser, &columns, err));
    REFUSE_CLAUSES(parser, "USING", "COMMENT", "TBLPROPERTIES");
    TRY(silt_parser_expect(parser, "AS", err));
    size_t start = parser->token.offset;
    const silt_query *query;
    TRY(silt_query_parse(parser, &query, err));
    TRY(silt_statement_end(parser, err));

    silt_bytes written = {parser->text.data + start, parser->previous_end - start};
    const char *text = view_text(written, columns, context->arena);
    TRY_ALLOC(text);
    TRY(check_view(context, name, text, err));
    return silt_view_add_query(context, name, text, may_replace, err);
}

silt_status silt_sql_drop_view(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                               silt_error *err) {
    (void)out;
    const char *name;
    silt_statement_skip_words(parser, 2);
    bool if_exists = silt_parser_accept(parser, "IF EXISTS");
    TRY(silt_parser_identifier(parser, &name, err));
    TRY(silt_statement_end(parser, err));
    if (silt_view_remove(context->session, name) || if_exists) return SILT_OK;
    return silt_fail_as(err, SILT_NOT_FOUND, "TABLE_OR_VIEW_NOT_FOUND",
                        "there is no temporary view `%s`; see SHOW TABLES, or add IF EXISTS", name);
}
