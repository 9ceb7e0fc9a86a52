/* Statements. Adding one takes a function here, and a line in the table of statement.c. */
#pragma once

#include "expr/parser.h"
#include "sql/context.h"

/* Runs the statement at the parser, and stops before the `;` that may end it. `*out` borrows
 * nothing, and has no columns if the statement has no result. */
silt_status silt_statement_run(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                               silt_error *err);

/* One statement, from its first word. It calls silt_statement_end before it changes anything, and
 * leaves `*out` NULL if it has no result. */
typedef silt_status silt_statement(silt_sql_context *context, silt_parser *parser,
                                   silt_stream **out, silt_error *err);

silt_statement silt_sql_create_table, silt_sql_drop_table, silt_sql_insert, silt_sql_convert;
silt_statement silt_sql_delete, silt_sql_update, silt_sql_merge, silt_sql_truncate;
silt_statement silt_sql_optimize, silt_sql_reorg, silt_sql_analyze;
silt_statement silt_sql_create_view, silt_sql_drop_view;
silt_statement silt_sql_create_database, silt_sql_drop_database, silt_sql_use, silt_sql_set_zone;
silt_statement silt_sql_show_tables, silt_sql_show_databases, silt_sql_show_partitions,
    silt_sql_show_properties, silt_sql_show_columns, silt_sql_show_functions;
silt_statement silt_sql_vacuum, silt_sql_restore, silt_sql_repair, silt_sql_generate;
silt_statement silt_sql_describe, silt_sql_set;
silt_statement silt_sql_alter_table, silt_sql_comment_on_table;
silt_statement silt_sql_verify, silt_sql_diagnose, silt_sql_checkpoint;
/* What follows ALTER TABLE name REPARTITION BY. */
silt_status silt_sql_repartition(silt_sql_context *context, silt_parser *parser,
                                 silt_table_name name, silt_error *err);

/* A result of one row. `columns` is SQL, and `counts` has a number for each. */
silt_status silt_statement_counts(const char *columns, const int64_t *counts, silt_stream **out,
                                  silt_error *err);

/* grammar.c: what several statements share. */

/* Fails unless the statement has no more tokens. */
silt_status silt_statement_end(const silt_parser *parser, silt_error *err);
/* Takes the words by which the table of statements knew this one. */
void silt_statement_skip_words(silt_parser *parser, size_t count);
/* Takes `VERB TABLE name`. */
silt_status silt_statement_verb_and_table(silt_parser *parser, silt_table_name *out,
                                          silt_error *err);
/* SILT_UNSUPPORTED if the parser is at one of these clauses; the list ends with NULL. */
silt_status silt_statement_refuse(const silt_parser *parser, const char *const *clauses,
                                  silt_error *err);
#define REFUSE_CLAUSES(parser, ...)                                                                \
    TRY(silt_statement_refuse(parser, (const char *const[]){__VA_ARGS__, NULL}, err))
/* The name of the table that DELETE, UPDATE or MERGE changes, and its alias or else its full name.
 */
silt_status silt_statement_changed_table(silt_sql_context *context, silt_parser *parser,
                                         silt_table_name *name, silt_names *qualifiers,
                                         silt_error *err);
/* A table's name, or the path of a Delta table in quotes. */
silt_status silt_table_name_or_path_parse(silt_parser *parser, silt_table_name *out,
                                          silt_error *err);
/* `name, ...)`, after its opening bracket. */
silt_status silt_statement_name_list(silt_parser *parser, silt_names *out, silt_error *err);
/* `db` or `spark_catalog.db`. */
silt_status silt_statement_database(silt_parser *parser, const char **out, silt_error *err);
/* A string, or words with dots between. */
silt_status silt_statement_property_key(silt_parser *parser, const char **out, silt_error *err);
/* `(key = value, ...)` */
silt_status silt_statement_properties(silt_parser *parser, silt_properties *out, silt_error *err);
/* Refuses a table property that Spark keeps for itself. */
silt_status silt_statement_check_property(const char *key, silt_error *err);

/* `PARTITION (a = 1, b)`. */
typedef struct silt_partition_spec {
    const char *column;
    const silt_expr *value; /* NULL if only the column is named. */
} silt_partition_spec;

/* Gives none if the parser is not at PARTITION. */
silt_status silt_partition_spec_parse(silt_parser *parser, const silt_partition_spec **out,
                                      size_t *count, silt_error *err);
/* Checks that the column partitions the table, and gives its place among those that do. `*value` is
 * one row of the column's type, or NULL if the entry has no value. */
silt_status silt_partition_spec_resolve(const silt_sql_context *context, silt_partition_spec spec,
                                        const silt_metadata *table, size_t *place,
                                        silt_array **value, silt_error *err);
