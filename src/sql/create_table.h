/* CREATE TABLE and REPLACE TABLE, as written. */
#pragma once

#include "sql/select.h"
#include "sql/statement.h"
#include "table/define/column_paths.h"
#include "table/write/write.h"

typedef struct silt_create_statement {
    bool may_create, may_replace, if_not_exists;
    bool is_parquet;
    silt_table_name name;
    const char *location; /* As written; may be NULL. */
    /* Its schema, with the columns that PARTITIONED BY declares, is NULL if none are listed. */
    silt_table_definition definition;
    silt_column_paths cluster_by;
    silt_properties write_options;
    const silt_query *query;         /* May be NULL. */
    silt_stream *rows;               /* In place of a query; may be NULL. */
    const silt_write_request *write; /* In place of `write_options`; may be NULL. */
    silt_table_name clone_source;    /* Its name is NULL without SHALLOW CLONE. */
    silt_time_travel clone_travel;
} silt_create_statement;

/* Reads to the end of the statement. The result lives in the parser's arena. */
silt_status silt_create_statement_parse(silt_parser *parser, silt_create_statement *out,
                                        silt_error *err);
silt_status silt_create_statement_run(silt_sql_context *context,
                                      const silt_create_statement *statement, silt_error *err);
