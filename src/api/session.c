#include "api/arguments.h"
#include "base/settings.h"
#include "column/arrow.h"
#include "sql/select.h"
#include "sql/statement.h"
#include "sql/target.h"
#include "sql/view.h"
#include "store/location.h"

#include <silt/session.h>

#include <strings.h>

static void session_drop(silt_session **session) { silt_session_free(*session); }

silt_status silt_session_open(const silt_session_options *options, silt_session **out,
                              silt_error *err) {
    READ_OPTIONS(silt_session_options, chosen, options);
    TRY(silt_settings_check(err));
    const char *warehouse = chosen.warehouse ? chosen.warehouse : getenv("SILT_WAREHOUSE");
    if (!chosen.warehouse && !(warehouse && warehouse[0])) warehouse = "silt-warehouse";

    SCOPED(session_drop) silt_session *session = calloc(1, sizeof *session);
    TRY_ALLOC(session);
    TRY(silt_location_normalize(warehouse, &session->arena, &session->warehouse, err));
    if (!silt_location_is_local(session->warehouse))
        return silt_fail(
            err, SILT_UNSUPPORTED,
            "the warehouse '%s' is not a local folder, as its catalog needs; choose one",
            warehouse);
    TRY(silt_zone_from_name(chosen.time_zone, &session->zone, err));
    TRY_ALLOC(session->storage = silt_storage_options_copy(chosen.storage, &session->arena));
    session->truncate_timestamps = chosen.truncate_timestamps;
    silt_session_set_database(session, SILT_DEFAULT_DATABASE);
    *out = MOVE(session);
    return SILT_OK;
}

void silt_session_free(silt_session *session) {
    if (!session) return;
    while (session->views) silt_view_remove(session, session->views->name);
    silt_arena_release(&session->arena);
    free(session);
}

static void skip_semicolons(silt_parser *parser) {
    while (silt_parser_at(parser, ";")) silt_parser_advance(parser);
}

/* Stops at the `;` or the end that follows the statement. */
static void skip_statement(silt_parser *parser) {
    while (parser->token.kind != SILT_TOKEN_END && !silt_parser_at(parser, ";"))
        silt_parser_advance(parser);
}

static silt_status start(silt_session *session, const silt_parser *parser,
                         const silt_statement_options *options, silt_view_list *views,
                         silt_sql_context *out, silt_error *err) {
    READ_OPTIONS(silt_statement_options, chosen, options);
    silt_parser end = *parser;
    skip_statement(&end);
    size_t first = parser->token.offset;
    TRY(silt_parser_check_size(end.token.offset - first, err));
    if (!silt_utf8_is_valid((silt_bytes){parser->text.data + first, end.token.offset - first}))
        return silt_fail(err, SILT_INVALID, "the statement is not valid UTF-8; save it as UTF-8");
    TRY(silt_sql_context_start(session, parser->arena, out, err));
    out->progress = chosen.progress;
    out->views = views;
    return SILT_OK;
}

/* A name that cannot be resolved is the last quoted part of its message's first clause. Bound trees
 * keep no places, so the caret goes under the first token that spells that name. */
static void show_unresolved(silt_parser statement, silt_error *err) {
    if (!err || !(silt_starts_with(err->class_name, "UNRESOLVED_") ||
                  strcmp(err->class_name, "TABLE_OR_VIEW_NOT_FOUND") == 0))
        return;
    const char *quote = strpbrk(err->message, "`'");
    const char *close = quote ? strchr(quote + 1, *quote) : NULL;
    if (close && silt_starts_with(close, "`.`")) {
        quote = close + 2;
        close = strchr(quote + 1, '`');
    }
    if (!close) return; /* A long name is cut short with its message. */
    silt_bytes name = {quote + 1, (size_t)(close - quote - 1)};
    for (; statement.token.kind != SILT_TOKEN_END && !silt_parser_at(&statement, ";");
         silt_parser_advance(&statement)) {
        silt_bytes text = statement.token.text;
        if (statement.token.kind == SILT_TOKEN_QUOTED_NAME)
            text = (silt_bytes){text.data + 1, text.size - 2};
        if (text.size == name.size && strncasecmp(text.data, name.data, name.size) == 0) {
            silt_parser_show_place(&statement, err);
            return;
        }
    }
}

static silt_status run(silt_session *session, silt_parser *parser,
                       const silt_statement_options *options, struct ArrowArrayStream *rows,
                       const char **note, silt_error *err) {
    SCOPED(silt_view_list_release) silt_view_list views = {0};
    silt_sql_context context;
    TRY(start(session, parser, options, &views, &context, err));
    silt_stream *result;
    silt_parser first = *parser;
    silt_status status = silt_statement_run(&context, parser, &result, err);
    if (status != SILT_OK)
        show_unresolved(first, err);
    else if (rows)
        status = silt_stream_export(result, rows, err);
    else
        silt_stream_drop(&result);
    if (status == SILT_OK && note) *note = context.note;
    return silt_result_status(status, context.has_acted, err);
}

static silt_status check_single(silt_parser parser, silt_error *err) {
    skip_statement(&parser);
    skip_semicolons(&parser);
    if (parser.token.kind == SILT_TOKEN_END) return SILT_OK;
    return silt_parser_fail(&parser, "nothing more, as one statement runs at a time", err);
}

silt_status silt_session_run(silt_session *session, const char *statement,
                             const silt_statement_options *options, struct ArrowArrayStream *rows,
                             const char **note, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_parser parser = silt_parser_start(silt_bytes_of(statement), SILT_DIALECT_SPARK, &arena);
    TRY(check_single(parser, err));
    return run(session, &parser, options, rows, note, err);
}

/* A parser at the first statement from `offset` on. It sees little past that statement, as
 * measuring the whole script for each would take quadratic time. */
static silt_parser parser_at(const char *script, size_t offset, silt_arena *arena) {
    for (size_t reach = 4096;; reach *= 2) {
        size_t size = strnlen(script + offset, reach);
        silt_parser parser =
            silt_parser_start((silt_bytes){script, offset ? 0 : size}, SILT_DIALECT_SPARK, arena);
        if (offset > 0) {
            parser.text.size = offset + size;
            parser.token = (silt_token){.offset = offset};
            silt_parser_advance(&parser);
        }
        skip_semicolons(&parser);
        silt_parser end = parser;
        skip_statement(&end);
        if (size < reach || end.token.kind != SILT_TOKEN_END) return parser;
    }
}

silt_status silt_session_run_next(silt_session *session, const char *script, size_t *offset,
                                  const silt_statement_options *options,
                                  struct ArrowArrayStream *rows, const char **note,
                                  silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_parser parser = parser_at(script, *offset, &arena);
    if (rows) *rows = (struct ArrowArrayStream){0};
    if (note) *note = NULL;
    if (parser.token.kind != SILT_TOKEN_END) TRY(run(session, &parser, options, rows, note, err));
    *offset = parser.token.offset;
    return SILT_OK;
}

size_t silt_script_line(const char *script, size_t offset) {
    size_t line = 1, start = parser_at(script, offset, NULL).token.offset;
    for (size_t i = 0; i < start; i++) line += script[i] == '\n';
    return line;
}

bool silt_script_is_complete(const char *script) {
    silt_parser parser = silt_parser_start(silt_bytes_of(script), SILT_DIALECT_SPARK, NULL);
    bool is_complete = true;
    for (; parser.token.kind != SILT_TOKEN_END; silt_parser_advance(&parser))
        is_complete = silt_parser_at(&parser, ";");
    return is_complete;
}

silt_status silt_session_time_zone(silt_session *session, char **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_sql_context context;
    TRY(silt_sql_context_start(session, &arena, &context, err));
    TRY_ALLOC(*out = strdup(silt_zone_name(context.zone)));
    return SILT_OK;
}

silt_status silt_session_locate(silt_session *session, const char *name, char **out,
                                silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_store_drop) silt_store *store = NULL;
    silt_sql_context context;
    silt_table_name parsed;
    const char *root;
    TRY(silt_sql_context_start(session, &arena, &context, err));
    TRY(silt_table_name_from_text(name, &arena, &parsed, err));
    TRY(silt_sql_locate(&context, parsed, &store, &root, err));
    TRY_ALLOC(*out = strdup(root));
    return SILT_OK;
}

static silt_status check_view_name(const char *name, silt_error *err) {
    if (!name || !name[0] || !silt_utf8_is_valid(silt_bytes_of(name)))
        return silt_fail(err, SILT_INVALID, "a temporary view needs a name; give one in UTF-8");
    return SILT_OK;
}

silt_status silt_session_register(silt_session *session, const char *name,
                                  struct ArrowArrayStream *rows, silt_error *err) {
    silt_import_options options = {.truncate_timestamps = session->truncate_timestamps};
    SCOPED(silt_stream_drop) silt_stream *imported = NULL;
    TRY(silt_stream_import(rows, &options, &imported, err));
    TRY(check_view_name(name, err));
    return silt_view_add_rows(session, name, MOVE(imported), err);
}

silt_status silt_session_keep(silt_session *session, const char *name, const char *statement,
                              const silt_statement_options *options, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_view_list_release) silt_view_list views = {0};
    silt_parser parser = silt_parser_start(silt_bytes_of(statement), SILT_DIALECT_SPARK, &arena);
    silt_sql_context context;
    TRY(check_view_name(name, err));
    TRY(check_single(parser, err));
    TRY(start(session, &parser, options, &views, &context, err));
    bool is_query = silt_query_is_next(&parser);
    context.view_depth = is_query;
    SCOPED(silt_stream_drop) silt_stream *result = NULL;
    silt_status status = silt_statement_run(&context, &parser, &result, err);
    if (status == SILT_OK)
        status = is_query ? silt_view_keep_query(&context, name, statement, err)
                          : silt_view_add_rows(session, name, MOVE(result), err);
    return silt_result_status(status, context.has_acted, err);
}
