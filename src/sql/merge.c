/* MERGE INTO. */
#include "table/change/merge.h"
#include "sql/select_tree.h"
#include "sql/statement.h"
#include "sql/target.h"

typedef struct merge_statement {
    silt_table_name name;
    const silt_query *source;
    silt_merge_request request;
} merge_statement;

/* `(a, b) VALUES (1, DEFAULT)` */
static silt_status parse_insert(silt_parser *parser, silt_assignments *out, silt_error *err) {
    silt_assignment *items = NULL;
    size_t count = 0, value_count = 0;
    if (!silt_parser_accept(parser, "("))
        return silt_parser_fail(parser, "* or a list of columns in brackets", err);
    do {
        TRY_ALLOC(items = silt_arena_grow(parser->arena, items, count, sizeof *items));
        items[count] = (silt_assignment){0};
        TRY(silt_parser_name(parser, &items[count++].target, err));
    } while (silt_parser_accept(parser, ","));
    TRY(silt_parser_expect(parser, ") VALUES (", err));
    do {
        const silt_expr *value = NULL;
        if (silt_parser_at(parser, "DEFAULT ,") || silt_parser_at(parser, "DEFAULT )"))
            silt_parser_advance(parser);
        else
            TRY(silt_parser_expression(parser, &value, err));
        if (value_count < count) items[value_count].value = value;
        value_count++;
    } while (silt_parser_accept(parser, ","));
    TRY(silt_parser_expect(parser, ")", err));
    *out = (silt_assignments){items, count};
    if (value_count == count) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "MERGE_INSERT_VALUE_COUNT_MISMATCH",
                        "INSERT names %zu column(s), but has %zu value(s); give one for each",
                        count, value_count);
}

/* From after WHEN. */
static silt_status parse_clause(silt_parser *parser, silt_when_clause *out, silt_error *err) {
    *out = (silt_when_clause){SILT_GROUP_MATCHED};
    if (silt_parser_accept(parser, "NOT MATCHED BY SOURCE"))
        out->group = SILT_GROUP_NOT_MATCHED_BY_SOURCE;
    else if (silt_parser_accept(parser, "NOT MATCHED BY TARGET") ||
             silt_parser_accept(parser, "NOT MATCHED"))
        out->group = SILT_GROUP_NOT_MATCHED;
    else if (!silt_parser_accept(parser, "MATCHED"))
        return silt_parser_fail(parser, "MATCHED or NOT MATCHED", err);
    if (silt_parser_accept(parser, "AND"))
        TRY(silt_parser_expression(parser, &out->condition, err));
    TRY(silt_parser_expect(parser, "THEN", err));

    if (out->group == SILT_GROUP_NOT_MATCHED) {
        TRY(silt_parser_expect(parser, "INSERT", err));
        out->is_star = silt_parser_accept(parser, "*");
        return out->is_star ? SILT_OK : parse_insert(parser, &out->assignments, err);
    }
    out->deletes = silt_parser_accept(parser, "DELETE");
    if (out->deletes) return SILT_OK;
    if (!silt_parser_accept(parser, "UPDATE SET"))
        return silt_parser_fail(parser, "UPDATE SET or DELETE", err);
    out->is_star = out->group == SILT_GROUP_MATCHED && silt_parser_accept(parser, "*");
    return out->is_star ? SILT_OK : silt_parser_assignments(parser, &out->assignments, err);
}

static silt_status parse_source(silt_sql_context *context, silt_parser *parser,
                                merge_statement *out, silt_error *err) {
    TRY(silt_query_parse_from(parser, &out->source, err));
    const silt_from *from = &out->source->from;
    silt_names *qualifiers = &out->request.source_qualifiers;
    if (from->alias)
        *qualifiers = (silt_names){&from->alias, 1};
    else if (from->kind == SILT_FROM_TABLE)
        TRY(silt_sql_qualifiers(context, from->name, qualifiers, err));
    return SILT_OK;
}

static silt_status parse(silt_sql_context *context, silt_parser *parser, merge_statement *out,
                         silt_error *err) {
    silt_merge_request *request = &out->request;
    silt_statement_skip_words(parser, 1);
    request->evolves_schema |= silt_parser_accept(parser, "WITH SCHEMA EVOLUTION");
    TRY(silt_parser_expect(parser, "INTO", err));
    TRY(silt_statement_changed_table(context, parser, &out->name, &request->target_qualifiers,
                                     err));
    TRY(silt_parser_expect(parser, "USING", err));
    TRY(parse_source(context, parser, out, err));
    TRY(silt_parser_expect(parser, "ON", err));
    TRY(silt_parser_expression(parser, &request->on, err));
    silt_when_clause *clauses = NULL;
    while (silt_parser_accept(parser, "WHEN")) {
        clauses = silt_arena_grow(parser->arena, clauses, request->clause_count, sizeof *clauses);
        TRY_ALLOC(request->clauses = clauses);
        TRY(parse_clause(parser, &clauses[request->clause_count++], err));
    }
    return silt_statement_end(parser, err);
}

silt_status silt_sql_merge(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                           silt_error *err) {
    merge_statement statement = {
        .request = {.evolves_schema = context->settings.merges_schema,
                    .now_micros = context->now_micros,
                    .files = {.zone = context->zone, .progress = context->progress}}};
    TRY(parse(context, parser, &statement, err));
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    SCOPED(silt_stream_drop) silt_stream *source = NULL;
    TRY(silt_sql_open_delta(context, statement.name, &table, err));
    silt_sql_context reading = *context;
    reading.written_id = silt_snapshot_metadata(table)->id;
    reading.has_read_written = &statement.request.source_reads_table;
    TRY(silt_query_run(&reading, statement.source, NULL, &source, err));

    silt_merge_outcome outcome;
    TRY(silt_merge(table, source, &statement.request, &outcome, err));
    context->has_acted = true;
    int64_t updated = outcome.changes.updated_rows, deleted = outcome.changes.deleted_rows;
    int64_t counts[] = {updated + deleted + outcome.inserted_rows, updated, deleted,
                        outcome.inserted_rows};
    return silt_statement_counts("num_affected_rows BIGINT, num_updated_rows BIGINT, "
                                 "num_deleted_rows BIGINT, num_inserted_rows BIGINT",
                                 counts, out, err);
}
