#include "sql/select_tree.h"

#include "base/limits.h"
#include "sql/statement.h"

typedef struct named_query {
    const char *name;
    const silt_query *query;
    const struct named_query *previous;
} named_query;

/* What surrounds the query being read. */
typedef struct nesting {
    const named_query *names; /* From WITH, innermost first. */
    int depth;
} nesting;

static silt_status parse_query(silt_parser *parser, nesting outer, silt_query **out,
                               silt_error *err);

static const struct {
    const char *words, *what;
} engine_clauses[] = {
    {"JOIN", "joins"},
    {"INNER JOIN", "joins"},
    {"CROSS JOIN", "joins"},
    {"LEFT", "joins"},
    {"RIGHT", "joins"},
    {"FULL", "joins"},
    {"NATURAL", "joins"},
    {"SEMI JOIN", "joins"},
    {"ANTI JOIN", "joins"},
    {"LATERAL", "lateral views"},
    {"PIVOT (", "pivots"},
    {"UNPIVOT", "pivots"},
    {"TABLESAMPLE", "table samples"},
    {"WINDOW", "windows"},
    {"QUALIFY", "windows"},
    {"INTERSECT", "set operations other than UNION ALL"},
    {"EXCEPT", "set operations other than UNION ALL"},
    {"MINUS", "set operations other than UNION ALL"},
    {"GROUPING SETS", "grouping sets"},
    {"ROLLUP (", "grouping sets"},
    {"CUBE (", "grouping sets"},
    {"WITH ROLLUP", "grouping sets"},
    {"WITH CUBE", "grouping sets"},
    {"WITH RECURSIVE", "recursive queries"},
};

static silt_status refuse_engine_clause(const silt_parser *parser, silt_error *err) {
    for (size_t i = 0; i < COUNT_OF(engine_clauses); i++)
        if (silt_parser_at(parser, engine_clauses[i].words))
            return silt_fail_needs_engine(engine_clauses[i].what, err);
    return SILT_OK;
}

silt_status silt_query_too_deep(silt_error *err) {
    return silt_fail(err, SILT_UNSUPPORTED,
                     "queries are nested more than %d deep; write a step to a table, and go on "
                     "from there",
                     SILT_MAX_QUERY_DEPTH);
}

static silt_status add_expression(silt_parser *parser, silt_expr_list *list, silt_error *err) {
    const silt_expr *expr;
    TRY(silt_parser_expression(parser, &expr, err));
    TRY_ALLOC(silt_expr_list_add(list, expr, parser->arena));
    return SILT_OK;
}

/* From after the opening bracket to after the closing one. */
static silt_status add_bracketed(silt_parser *parser, silt_expr_list *list, silt_error *err) {
    do TRY(add_expression(parser, list, err));
    while (silt_parser_accept(parser, ","));
    return silt_parser_expect(parser, ")", err);
}

static silt_status parse_alias(silt_parser *parser, const char **out, silt_error *err) {
    if (!silt_parser_accept(parser, "AS") && !silt_parser_at_alias(parser)) return SILT_OK;
    return silt_parser_identifier(parser, out, err);
}

static silt_status parse_column_aliases(silt_parser *parser, silt_names *out, silt_error *err) {
    return silt_parser_accept(parser, "(") ? silt_statement_name_list(parser, out, err) : SILT_OK;
}

static silt_status parse_table_alias(silt_parser *parser, silt_from *from, silt_error *err) {
    const char *alias = NULL;
    TRY(refuse_engine_clause(parser, err));
    TRY(parse_alias(parser, &alias, err));
    if (!alias) return SILT_OK;
    from->alias = alias;
    return parse_column_aliases(parser, &from->column_aliases, err);
}

/* `SELECT * FROM from`; NULL when memory runs out. */
static silt_query *select_all(silt_arena *arena, silt_from from) {
    static const silt_select_item star = {0};
    silt_query *query = ARENA_NEW(arena, silt_query, 1);
    if (query) *query = (silt_query){.items = &star, .item_count = 1, .from = from};
    return query;
}

static silt_from from_query(const silt_query *query) {
    return (silt_from){.kind = SILT_FROM_QUERY, .query = query};
}

static silt_status parse_values(silt_parser *parser, silt_query **out, silt_error *err) {
    silt_query *query = *out = ARENA_NEW(parser->arena, silt_query, 1);
    TRY_ALLOC(query);
    query->kind = SILT_QUERY_VALUES;
    do {
        size_t before = query->cells.count;
        if (silt_parser_accept(parser, "("))
            TRY(add_bracketed(parser, &query->cells, err));
        else
            TRY(add_expression(parser, &query->cells, err));
        if (before == 0) query->width = query->cells.count;
        if (query->cells.count - before != query->width)
            return silt_fail_as(err, SILT_INVALID, "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH",
                                "row %zu of VALUES has %zu values, but the first has %zu; give "
                                "every row the same number",
                                before / query->width + 1, query->cells.count - before,
                                query->width);
    } while (silt_parser_accept(parser, ","));
    return SILT_OK;
}

silt_status silt_time_travel_parse(silt_parser *parser, silt_time_travel *out, silt_error *err) {
    *out = (silt_time_travel){SILT_LATEST};
    bool is_required = silt_parser_accept(parser, "FOR");
    if (silt_parser_accept(parser, "VERSION AS OF") ||
        silt_parser_accept(parser, "SYSTEM_VERSION AS OF"))
        out->kind = SILT_AT_VERSION;
    else if (silt_parser_accept(parser, "TIMESTAMP AS OF") ||
             silt_parser_accept(parser, "SYSTEM_TIME AS OF"))
        out->kind = SILT_AT_TIME;
    else
        return is_required ? silt_parser_fail(parser, "VERSION AS OF or TIMESTAMP AS OF", err)
                           : SILT_OK;
    return silt_parser_expression(parser, &out->value, err);
}

static silt_status parse_as_of(silt_parser *parser, silt_from *from, silt_error *err) {
    if (silt_parser_accept(parser, "@")) {
        /* As a suffix of the name, where it also stands in a quoted path. */
        from->name.name = silt_arena_format(parser->arena, "%s@%.*s", from->name.name,
                                            BYTES_ARGS(parser->token.text));
        TRY_ALLOC(from->name.name);
        silt_parser_advance(parser);
    }
    return silt_time_travel_parse(parser, &from->travel, err);
}

static silt_status parse_named_source(silt_parser *parser, nesting outer, silt_from *from,
                                      silt_error *err) {
    TRY(silt_table_name_parse(parser, &from->name, err));
    if (!from->name.qualifier && silt_parser_accept(parser, "(")) {
        from->kind = SILT_FROM_FUNCTION;
        return silt_parser_accept(parser, ")") ? SILT_OK
                                               : add_bracketed(parser, &from->arguments, err);
    }
    for (const named_query *with = outer.names; with && !from->name.qualifier;
         with = with->previous)
        if (silt_name_equal(with->name, from->name.name)) {
            *from = from_query(with->query);
            from->alias = with->name;
            return SILT_OK;
        }
    from->kind = SILT_FROM_TABLE;
    return parse_as_of(parser, from, err);
}

static silt_status parse_subquery(silt_parser *parser, nesting outer, silt_query **out,
                                  silt_error *err) {
    TRY(silt_parser_expect(parser, "(", err));
    TRY(parse_query(parser, outer, out, err));
    return silt_parser_expect(parser, ")", err);
}

static silt_status parse_from(silt_parser *parser, nesting outer, silt_from *from,
                              silt_error *err) {
    silt_query *inner = NULL;
    if (silt_parser_at(parser, "("))
        TRY(parse_subquery(parser, outer, &inner, err));
    else if (silt_parser_accept(parser, "VALUES"))
        TRY(parse_values(parser, &inner, err));
    else
        TRY(parse_named_source(parser, outer, from, err));
    if (inner) *from = from_query(inner);
    TRY(parse_table_alias(parser, from, err));
    return silt_parser_at(parser, ",") ? silt_fail_needs_engine("joins", err) : SILT_OK;
}

/* Takes `*` or `prefix.*` if that is next. */
static bool accept_star(silt_parser *parser, silt_names *prefix) {
    if (silt_parser_accept(parser, "*")) return true;
    silt_parser ahead = *parser;
    if (!silt_token_is(silt_parser_peek(parser, 1), ".") ||
        silt_parser_name(&ahead, prefix, NULL) != SILT_OK || !silt_parser_accept(&ahead, ". *"))
        return false;
    *parser = ahead;
    return true;
}

static silt_status parse_item(silt_parser *parser, silt_select_item *item, silt_error *err) {
    *item = (silt_select_item){0};
    if (silt_parser_at(parser, "FROM")) return silt_parser_fail(parser, "a column or *", err);
    if (!accept_star(parser, &item->star_prefix)) {
        TRY(silt_parser_expression(parser, &item->expr, err));
        return parse_alias(parser, &item->alias, err);
    }
    if (!silt_parser_accept(parser, "EXCEPT (")) return SILT_OK;
    do {
        silt_names name;
        TRY(silt_parser_name(parser, &name, err));
        TRY_ALLOC(
            silt_expr_list_add(&item->except, silt_expr_name(parser->arena, name), parser->arena));
    } while (silt_parser_accept(parser, ","));
    return silt_parser_expect(parser, ")", err);
}

/* Adds an expression, or the word ALL where it opens the list. */
static silt_status add_key(silt_parser *parser, silt_expr_list *keys, bool *is_all,
                           silt_error *err) {
    static const char *const all[] = {"all"};
    if (keys->count || !silt_parser_accept(parser, "ALL")) return add_expression(parser, keys, err);
    const silt_expr *name = silt_expr_name(parser->arena, (silt_names){all, 1});
    TRY_ALLOC(silt_expr_list_add(keys, name, parser->arena));
    *is_all = !silt_parser_at(parser, ",");
    return SILT_OK;
}

static silt_status parse_select(silt_parser *parser, nesting outer, silt_query **out,
                                silt_error *err) {
    silt_query *query = *out = ARENA_NEW(parser->arena, silt_query, 1);
    TRY_ALLOC(query);
    query->distinct = !silt_parser_accept(parser, "ALL") && silt_parser_accept(parser, "DISTINCT");
    do {
        silt_select_item *items =
            silt_arena_grow(parser->arena, query->items, query->item_count, sizeof *items);
        TRY_ALLOC(query->items = items);
        TRY(parse_item(parser, &items[query->item_count++], err));
    } while (silt_parser_accept(parser, ","));

    if (silt_parser_accept(parser, "FROM")) TRY(parse_from(parser, outer, &query->from, err));
    if (silt_parser_accept(parser, "WHERE"))
        TRY(silt_parser_expression(parser, &query->where, err));
    if (silt_parser_accept(parser, "GROUP BY")) {
        TRY(refuse_engine_clause(parser, err));
        do TRY(add_key(parser, &query->group_by, &query->group_by_all, err));
        while (silt_parser_accept(parser, ","));
    }
    if (!silt_parser_accept(parser, "HAVING")) return SILT_OK;
    return silt_parser_expression(parser, &query->having, err);
}

/* One part of a union. It has no ORDER BY, LIMIT or OFFSET of its own yet. */
static silt_status parse_part(silt_parser *parser, nesting outer, silt_query **out,
                              silt_error *err) {
    silt_from from = {0};
    if (silt_parser_accept(parser, "SELECT")) return parse_select(parser, outer, out, err);
    if (silt_parser_accept(parser, "TABLE")) {
        TRY(parse_named_source(parser, outer, &from, err));
    } else if (silt_parser_accept(parser, "VALUES")) {
        TRY(parse_values(parser, out, err));
        from = from_query(*out);
        TRY(parse_table_alias(parser, &from, err));
        if (!from.alias) return SILT_OK;
    } else if (silt_parser_at(parser, "(")) {
        TRY(parse_subquery(parser, outer, out, err));
        if (!(*out)->order_by.count && !(*out)->limit && !(*out)->offset) return SILT_OK;
        from = from_query(*out);
    } else {
        return silt_parser_fail(parser, "SELECT or VALUES", err);
    }
    TRY_ALLOC(*out = select_all(parser->arena, from));
    return SILT_OK;
}

static silt_status parse_union(silt_parser *parser, nesting outer, silt_query **out,
                               silt_error *err) {
    const silt_query **parts = NULL;
    size_t count = 0;
    do {
        TRY(parse_part(parser, outer, out, err));
        TRY(refuse_engine_clause(parser, err));
        TRY_ALLOC(parts = silt_arena_grow(parser->arena, parts, count, sizeof *parts));
        parts[count++] = *out;
    } while (silt_parser_accept(parser, "UNION ALL"));
    if (silt_parser_at(parser, "UNION"))
        return silt_fail_needs_engine("set operations other than UNION ALL", err);
    if (count == 1) return SILT_OK;
    TRY_ALLOC(*out = ARENA_NEW(parser->arena, silt_query, 1));
    **out = (silt_query){.kind = SILT_QUERY_UNION, .parts = parts, .part_count = count};
    return SILT_OK;
}

static silt_status parse_order_by(silt_parser *parser, silt_query *query, silt_error *err) {
    do {
        size_t count = query->order_by.count;
        silt_sort_order *orders =
            silt_arena_grow(parser->arena, query->orders, count, sizeof *orders);
        TRY_ALLOC(query->orders = orders);
        TRY(add_key(parser, &query->order_by, &query->order_by_all, err));
        bool descending = !silt_parser_accept(parser, "ASC") && silt_parser_accept(parser, "DESC");
        bool nulls_last = silt_parser_accept(parser, "NULLS LAST") ||
                          (!silt_parser_accept(parser, "NULLS FIRST") && descending);
        orders[count] = (silt_sort_order){descending, nulls_last};
    } while (silt_parser_accept(parser, ","));
    query->order_by_all &= query->order_by.count == 1;
    return SILT_OK;
}

static silt_status parse_with(silt_parser *parser, nesting *scope, silt_error *err) {
    const named_query *outer_names = scope->names;
    do {
        named_query *with = ARENA_NEW(parser->arena, named_query, 1);
        silt_from from = {.kind = SILT_FROM_QUERY};
        silt_query *query;
        TRY_ALLOC(with);
        TRY(silt_parser_identifier(parser, &with->name, err));
        for (const named_query *other = scope->names; other != outer_names; other = other->previous)
            if (silt_name_equal(other->name, with->name))
                return silt_fail_as(err, SILT_INVALID, "DUPLICATED_CTE_NAMES",
                                    "WITH defines `%s` twice; rename one", with->name);
        if (!silt_query_is_next(parser))
            TRY(parse_column_aliases(parser, &from.column_aliases, err));
        silt_parser_accept(parser, "AS");
        TRY(parse_subquery(parser, *scope, &query, err));
        from.query = query;
        TRY_ALLOC(with->query =
                      from.column_aliases.count ? select_all(parser->arena, from) : query);
        with->previous = scope->names;
        scope->names = with;
    } while (silt_parser_accept(parser, ","));
    return SILT_OK;
}

static silt_status parse_query(silt_parser *parser, nesting outer, silt_query **out,
                               silt_error *err) {
    if (++outer.depth > SILT_MAX_QUERY_DEPTH) return silt_query_too_deep(err);
    TRY(refuse_engine_clause(parser, err));
    if (silt_parser_accept(parser, "WITH")) TRY(parse_with(parser, &outer, err));
    TRY(parse_union(parser, outer, out, err));
    if (!silt_parser_at(parser, "ORDER BY") && !silt_parser_at(parser, "LIMIT") &&
        !silt_parser_at(parser, "OFFSET"))
        return SILT_OK;

    if ((*out)->kind != SILT_QUERY_SELECT)
        TRY_ALLOC(*out = select_all(parser->arena, from_query(*out)));
    silt_query *query = *out;
    if (silt_parser_accept(parser, "ORDER BY")) TRY(parse_order_by(parser, query, err));
    if (!silt_parser_accept(parser, "LIMIT ALL") && silt_parser_accept(parser, "LIMIT"))
        TRY(silt_parser_expression(parser, &query->limit, err));
    if (!silt_parser_accept(parser, "OFFSET")) return SILT_OK;
    return silt_parser_expression(parser, &query->offset, err);
}

bool silt_query_is_next(const silt_parser *parser) {
    silt_parser ahead = *parser;
    while (silt_parser_accept(&ahead, "(")) continue;
    return silt_parser_at(&ahead, "SELECT") || silt_parser_at(&ahead, "VALUES") ||
           silt_parser_at(&ahead, "WITH") || silt_parser_at(&ahead, "TABLE");
}

silt_status silt_query_parse(silt_parser *parser, const silt_query **out, silt_error *err) {
    silt_query *query;
    TRY(parse_query(parser, (nesting){0}, &query, err));
    *out = query;
    return SILT_OK;
}

silt_status silt_query_parse_from(silt_parser *parser, const silt_query **out, silt_error *err) {
    silt_from from = {0};
    TRY(parse_from(parser, (nesting){0}, &from, err));
    TRY_ALLOC(*out = select_all(parser->arena, from));
    return SILT_OK;
}
