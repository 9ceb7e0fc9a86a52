/* Grammar that several statements share. */
#include "sql/statement.h"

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
        if (silt_parser_at(parser, *clauses))
            return silt_fail(
                err, SILT_UNSUPPORTED,
                "silt does not support %s; Delta Lake on Spark can run it on the same tables",
                *clauses);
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
