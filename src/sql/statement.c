#include "sql/statement.h"

#include "sql/select.h"
#include "sql/target.h"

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

/* The first entry whose words match decides. One without a function is refused by its name. */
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
    {"ALTER DATABASE"},
    {"ALTER SCHEMA"},
    {"ALTER VIEW"},
    {"COMMENT ON"},
    {"CACHE"},
    {"UNCACHE"},
    {"REFRESH"},
    {"LOAD DATA"},
    {"MSCK REPAIR"},
    {"SHOW CREATE TABLE"},
    {"SHOW VIEWS"},
    {"CREATE FUNCTION"},
    {"CREATE GLOBAL"},
};

static silt_status fail_unsupported(const char *words, silt_error *err) {
    return silt_fail(err, SILT_UNSUPPORTED,
                     "silt does not support %s; Delta Lake on Spark can run it on the same tables",
                     words);
}

/* A verb that starts statements is not the mistake: the word after it is. */
static silt_status fail_unknown(silt_parser *parser, silt_error *err) {
    if (silt_parser_accept(parser, "SHOW"))
        return silt_parser_fail(parser, "TABLES, DATABASES, PARTITIONS, TBLPROPERTIES or COLUMNS",
                                err);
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
    static const silt_type no_columns = {.id = SILT_TYPE_STRUCT};
    if (silt_query_is_next(parser)) return run_query(context, parser, out, err);
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        if (!silt_parser_at(parser, statements[i].words)) continue;
        if (!statements[i].run) return fail_unsupported(statements[i].words, err);
        *out = NULL;
        TRY(statements[i].run(context, parser, out, err));
        context->has_acted |= !*out;
        return *out ? SILT_OK : silt_stream_of_batch(&no_columns, NULL, NULL, out, err);
    }
    return fail_unknown(parser, err);
}

silt_status silt_statement_end(const silt_parser *parser, silt_error *err) {
    if (parser->token.kind == SILT_TOKEN_END || silt_parser_at(parser, ";")) return SILT_OK;
    return silt_parser_fail(parser, "the end of the statement", err);
}

void silt_statement_skip_words(silt_parser *parser, size_t count) {
    while (count--) silt_parser_advance(parser);
}

silt_status silt_statement_refuse(const silt_parser *parser, const char *const *clauses,
                                  silt_error *err) {
    for (; *clauses; clauses++)
        if (silt_parser_at(parser, *clauses)) return fail_unsupported(*clauses, err);
    return SILT_OK;
}

silt_status silt_statement_changed_table(silt_sql_context *context, silt_parser *parser,
                                         silt_table_name *name, silt_names *qualifiers,
                                         silt_error *err) {
    TRY(silt_table_name_parse(parser, name, err));
    if (!silt_parser_accept(parser, "AS") && !silt_parser_at_alias(parser))
        return silt_sql_qualifiers(context, *name, qualifiers, err);
    const char **alias = ARENA_NEW(context->arena, const char *, 1);
    TRY_ALLOC(alias);
    *qualifiers = (silt_names){alias, 1};
    return silt_parser_identifier(parser, alias, err);
}

silt_status silt_table_name_or_path_parse(silt_parser *parser, silt_table_name *out,
                                          silt_error *err) {
    if (parser->token.kind != SILT_TOKEN_STRING) return silt_table_name_parse(parser, out, err);
    *out = (silt_table_name){"delta"};
    return silt_parser_string(parser, &out->name, err);
}

silt_status silt_statement_name_list(silt_parser *parser, silt_names *out, silt_error *err) {
    const char **names = NULL;
    size_t count = 0;
    do {
        TRY_ALLOC(names = silt_arena_grow(parser->arena, names, count, sizeof *names));
        TRY(silt_parser_identifier(parser, &names[count++], err));
    } while (silt_parser_accept(parser, ","));
    *out = (silt_names){names, count};
    return silt_parser_expect(parser, ")", err);
}

silt_status silt_statement_database(silt_parser *parser, const char **out, silt_error *err) {
    silt_parser_accept(parser, "SPARK_CATALOG .");
    return silt_parser_identifier(parser, out, err);
}

silt_status silt_statement_property_key(silt_parser *parser, const char **out, silt_error *err) {
    if (parser->token.kind == SILT_TOKEN_STRING) return silt_parser_string(parser, out, err);
    silt_names parts;
    TRY(silt_parser_name(parser, &parts, err));
    SCOPED(silt_buffer_release) silt_buffer key = {0};
    for (size_t i = 0; i < parts.count; i++)
        silt_buffer_format(&key, i ? ".%s" : "%s", parts.items[i]);
    TRY_ALLOC(*out = silt_buffer_copy(&key, parser->arena));
    return SILT_OK;
}

static silt_status read_pair(silt_parser *parser, silt_property *out, silt_error *err) {
    TRY(silt_statement_property_key(parser, &out->key, err));
    silt_parser_accept(parser, "=");
    silt_token token = parser->token;
    if (token.kind == SILT_TOKEN_STRING) return silt_parser_string(parser, &out->value, err);
    if (token.kind == SILT_TOKEN_NUMBER)
        TRY_ALLOC(out->value = silt_arena_copy(parser->arena, token.text.data, token.text.size));
    else if (silt_token_is(token, "TRUE") || silt_token_is(token, "FALSE"))
        out->value = silt_token_is(token, "TRUE") ? "true" : "false";
    else
        return silt_parser_fail(parser, "a value: a string, a number, TRUE or FALSE", err);
    silt_parser_advance(parser);
    return SILT_OK;
}

silt_status silt_statement_check_property(const char *key, silt_error *err) {
    static const char *const reserved[] = {"location", "provider", "owner", "external"};
    if (silt_names_find((silt_names){reserved, COUNT_OF(reserved)}, key) < 0) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "UNSUPPORTED_FEATURE.SET_TABLE_PROPERTY",
                        "Spark reserves the table property '%s'; choose another key", key);
}

silt_status silt_statement_properties(silt_parser *parser, silt_properties *out, silt_error *err) {
    silt_property *items = NULL;
    size_t count = 0;
    TRY(silt_parser_expect(parser, "(", err));
    do {
        TRY_ALLOC(items = silt_arena_grow(parser->arena, items, count, sizeof *items));
        TRY(read_pair(parser, &items[count++], err));
    } while (silt_parser_accept(parser, ","));
    *out = (silt_properties){items, count};
    return silt_parser_expect(parser, ")", err);
}

silt_status silt_statement_verb_and_table(silt_parser *parser, silt_table_name *out,
                                          silt_error *err) {
    silt_statement_skip_words(parser, 1);
    TRY(silt_parser_expect(parser, "TABLE", err));
    return silt_table_name_parse(parser, out, err);
}
