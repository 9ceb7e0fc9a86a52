/* Queries: SELECT and VALUES. */
#pragma once

#include "column/stream.h"
#include "expr/expr.h"
#include "log/snapshot.h"

typedef struct silt_parser silt_parser;           /* See expr/parser.h. */
typedef struct silt_sql_context silt_sql_context; /* See sql/context.h. */
typedef struct silt_query silt_query;             /* Parsed; lives in the parser's arena. */

/* Whether the next token starts a query. */
bool silt_query_is_next(const silt_parser *parser);
silt_status silt_query_parse(silt_parser *parser, const silt_query **out, silt_error *err);
/* What may follow FROM, with its alias, as the query that selects all of it. */
silt_status silt_query_parse_from(silt_parser *parser, const silt_query **out, silt_error *err);

/* The stream borrows nothing from the query or the context. If the rows are to be inserted,
 * `target` has the columns that they go to, by position, and a bare VALUES list is cast to those.
 */
silt_status silt_query_run(silt_sql_context *context, const silt_query *query,
                           const silt_type *target, silt_stream **out, silt_error *err);
/* The plan, as rows of text. */
silt_status silt_query_explain(silt_sql_context *context, const silt_query *query,
                               silt_stream **out, silt_error *err);

/* `[FOR] VERSION AS OF x` or `[FOR] TIMESTAMP AS OF x`. Without either, `value` is NULL. */
typedef struct silt_time_travel {
    silt_as_of_kind kind;
    const silt_expr *value;
} silt_time_travel;

silt_status silt_time_travel_parse(silt_parser *parser, silt_time_travel *out, silt_error *err);
silt_status silt_time_travel_evaluate(silt_sql_context *context, silt_time_travel travel,
                                      silt_as_of *out, silt_error *err);
