/* What names and constants mean to a statement. A name is a view before it is a table. */
#include "expr/parser.h"
#include "sql/select.h"
#include "sql/statement.h"
#include "sql/target.h"
#include "sql/view.h"
#include "table/convert/import.h"

silt_status silt_sql_evaluate(const silt_sql_context *context, const silt_expr *expr,
                              silt_arena *arena, silt_array **out, silt_error *err) {
    silt_scope scope = {.zone = context->zone, .now_micros = context->now_micros};
    SCOPED(silt_array_drop) silt_array *one_row = silt_array_new(silt_type_of(SILT_TYPE_VOID), 1);
    TRY_ALLOC(one_row);
    TRY(silt_expr_bind(expr, &scope, arena, &expr, err));
    return silt_expr_evaluate(expr, one_row, out, err);
}

/* Of csv.`path` and json.`path`. */
static silt_file_format text_format_of(silt_table_name name) {
    if (!name.qualifier) return SILT_FORMAT_UNKNOWN;
    if (silt_name_equal(name.qualifier, "csv")) return SILT_FORMAT_CSV;
    return silt_name_equal(name.qualifier, "json") ? SILT_FORMAT_JSON : SILT_FORMAT_UNKNOWN;
}

silt_status silt_table_name_parse(silt_parser *parser, silt_table_name *out, silt_error *err) {
    if (parser->token.kind != SILT_TOKEN_WORD && parser->token.kind != SILT_TOKEN_QUOTED_NAME)
        return silt_parser_fail(parser, "a table name, or a path as delta.`path`", err);
    silt_names parts;
    TRY(silt_parser_name(parser, &parts, err));
    if (parts.count > 3 ||
        (parts.count == 3 && !silt_name_equal(parts.items[0], SILT_CATALOG_NAME)))
        return silt_fail_as(err, SILT_NOT_FOUND, "REQUIRES_SINGLE_PART_NAMESPACE",
                            "`%s.%s.%s` has too many parts; write table, database.table or "
                            "delta.`path`",
                            parts.items[0], parts.items[1], parts.items[2]);
    *out = (silt_table_name){parts.count > 1 ? parts.items[parts.count - 2] : NULL,
                             parts.items[parts.count - 1]};
    if (!text_format_of(*out) || !silt_parser_at(parser, "WITH (")) return SILT_OK;
    silt_parser_advance(parser);
    return silt_statement_properties(parser, &out->options, err);
}

silt_status silt_table_name_from_text(const char *text, silt_arena *arena, silt_table_name *out,
                                      silt_error *err) {
    silt_parser parser = silt_parser_start(silt_bytes_of(text), SILT_DIALECT_SPARK, arena);
    TRY(silt_table_name_parse(&parser, out, err));
    if (parser.token.kind == SILT_TOKEN_END) return SILT_OK;
    return silt_parser_fail(&parser, "the end of the table's name", err);
}

bool silt_table_name_is_path(silt_table_name name) {
    return name.qualifier &&
           (silt_name_equal(name.qualifier, "delta") || silt_name_equal(name.qualifier, "parquet"));
}

const char *silt_sql_database_of(const silt_sql_context *context, silt_table_name name) {
    return name.qualifier ? name.qualifier : context->database;
}

static silt_view *find_view(const silt_sql_context *context, silt_table_name name) {
    return name.qualifier ? NULL : silt_view_look_up(context, name.name);
}

bool silt_sql_is_view(const silt_sql_context *context, silt_table_name name) {
    SCOPED(silt_view_drop) silt_view *view = find_view(context, name);
    return view != NULL;
}

static silt_status enter_view(silt_sql_context *context, silt_view *view, const silt_query **query,
                              silt_sql_context **inner, silt_error *err) {
    if (context->view_depth >= SILT_MAX_VIEW_DEPTH)
        return silt_fail_as(err, SILT_UNSUPPORTED, "VIEW_EXCEED_MAX_NESTED_DEPTH",
                            "views are nested more than %d deep at `%s`; store some as tables",
                            SILT_MAX_VIEW_DEPTH, view->name);
    TRY_ALLOC(*inner = ARENA_NEW(context->arena, silt_sql_context, 1));
    **inner = *context;
    (*inner)->view_depth++;
    (*inner)->zone = view->zone;
    if (view->keeps_views) {
        /* The statement's list is what keeps this view, and so its list, alive. */
        TRY_ALLOC(context->views && !context->views->pointers.failed);
        (*inner)->views = &view->views;
        (*inner)->sees_only_held_views = true;
        (*inner)->new_view = NULL;
    }
    TRY_ALLOC((*inner)->database = silt_arena_text(context->arena, view->database));
    silt_parser parser =
        silt_parser_start(silt_bytes_of(view->query), SILT_DIALECT_SPARK, context->arena);
    return silt_query_parse(&parser, query, err);
}

silt_status silt_sql_view_query(silt_sql_context *context, silt_table_name name,
                                const silt_query **query, silt_sql_context **inner,
                                silt_error *err) {
    *query = NULL;
    if (!name.qualifier && context->new_view && silt_name_equal(name.name, context->new_view))
        return silt_fail_as(err, SILT_INVALID, "RECURSIVE_VIEW",
                            "the view `%s` would read itself; give it another name, or write a "
                            "table of that name with its database",
                            name.name);
    SCOPED(silt_view_drop) silt_view *view = find_view(context, name);
    return view && view->query ? enter_view(context, view, query, inner, err) : SILT_OK;
}

static silt_status read_view(silt_sql_context *context, silt_view *view, silt_as_of as_of,
                             silt_stream **out, silt_error *err) {
    if (as_of.kind != SILT_LATEST)
        return silt_fail_as(err, SILT_INVALID, "UNSUPPORTED_FEATURE.TIME_TRAVEL",
                            "the temporary view `%s` has no versions; name a Delta table",
                            view->name);
    if (!view->query) return silt_view_read(view, out, err);
    const silt_query *query;
    silt_sql_context *inner;
    TRY(enter_view(context, view, &query, &inner, err));
    return silt_query_run(inner, query, NULL, out, err);
}

silt_status silt_sql_is_text(const silt_sql_context *context, silt_table_name name, bool *out,
                             silt_error *err) {
    *out = text_format_of(name) != SILT_FORMAT_UNKNOWN;
    if (!*out || name.options.count || silt_catalog_check_name(name.name, NULL) != SILT_OK)
        return SILT_OK;
    const silt_catalog_table *table = NULL;
    silt_error caught;
    silt_status status = silt_catalog_find_table(context->session->warehouse, name.qualifier,
                                                 name.name, context->arena, &table, &caught);
    if (status != SILT_OK && status != SILT_NOT_FOUND) return silt_error_forward(&caught, err);
    *out = table == NULL;
    return SILT_OK;
}

static silt_status read_text(silt_sql_context *context, silt_table_name name, silt_as_of as_of,
                             silt_stream **out, silt_error *err) {
    if (as_of.kind != SILT_LATEST)
        return silt_fail_as(err, SILT_INVALID, "UNSUPPORTED_FEATURE.TIME_TRAVEL",
                            "'%s' has no versions; name a Delta table", name.name);
    silt_import_request request = {{.zone = context->zone, .progress = context->progress},
                                   context->session->storage};
    TRY(silt_read_options_parse(name.options, &request.text.options, err));
    request.text.options.format = text_format_of(name);
    return silt_import_open((silt_names){&name.name, 1}, &request, NULL, out, err);
}

silt_status silt_sql_qualifiers(const silt_sql_context *context, silt_table_name name,
                                silt_names *out, silt_error *err) {
    const char **parts = ARENA_NEW(context->arena, const char *, 3);
    TRY_ALLOC(parts);
    parts[0] = SILT_CATALOG_NAME;
    parts[1] = silt_sql_database_of(context, name);
    parts[2] = name.name;
    *out = (silt_names){parts, 3};
    return SILT_OK;
}

silt_status silt_sql_resolve(silt_sql_context *context, silt_table_name name, silt_as_of as_of,
                             silt_relation *out, silt_error *err) {
    *out = (silt_relation){0};
    TRY(silt_sql_qualifiers(context, name, &out->qualifiers, err));
    bool is_text;
    TRY(silt_sql_is_text(context, name, &is_text, err));
    if (is_text) return read_text(context, name, as_of, &out->rows, err);

    SCOPED(silt_view_drop) silt_view *view = find_view(context, name);
    if (view) {
        out->qualifiers = (silt_names){out->qualifiers.items + 2, 1};
        return read_view(context, view, as_of, &out->rows, err);
    }
    SCOPED(silt_target_release) silt_target target = {0};
    TRY(silt_target_find(context, name, &target, err));
    TRY(silt_target_open(context, &target, as_of, &out->snapshot, err));
    const char *id = silt_snapshot_metadata(out->snapshot)->id;
    /* The id tells a table under any name or link. A fixed version of it cannot change. */
    if (context->written_id && as_of.kind == SILT_LATEST && id &&
        strcmp(context->written_id, id) == 0)
        *context->has_read_written = true;
    return SILT_OK;
}
