/* What one statement needs of its session. It serves one thread, and ends with the statement. */
#pragma once

#include "column/cast.h"
#include "column/stream.h"
#include "log/snapshot.h"

typedef struct silt_expr silt_expr;
typedef struct silt_parser silt_parser;
typedef struct silt_query silt_query;

/* What SET changes. Zero is every default. */
typedef struct silt_sql_settings {
    bool merges_schema;
    bool overwrites_dynamically;
    bool skips_retention_check;
} silt_sql_settings;

typedef struct silt_sql_context {
    const silt_zone *zone; /* Outlives the statement's stream. */
    silt_sql_settings settings;
    int64_t now_micros;
    silt_progress progress;
    silt_arena *arena; /* Released when the statement returns, before its rows are read. */

    struct silt_session *session;
    const char *database; /* The current one. */
    const char *note;     /* A static sentence for the user, which a statement may set. */
    bool has_acted;       /* The statement has taken effect, and only its result is left to make. */
    int view_depth;
    struct silt_view_list *views; /* The views found so far, which this holds; may be NULL. */
    bool sees_only_held_views;    /* Within a view that keeps the views that it named. */
    const char *new_view;         /* The name of the view whose query is being checked, if any. */
    /* While rows for a table are being queried: its id, and where to note a read of it. */
    const char *written_id;
    bool *has_read_written;
} silt_sql_context;

/* Binds a parsed expression that reads no column, in `arena`, and gives its one row. */
silt_status silt_sql_evaluate(const silt_sql_context *context, const silt_expr *expr,
                              silt_arena *arena, silt_array **out, silt_error *err);

/* `t`, `db.t`, `spark_catalog.db.t`, or a format and a path: delta.`path`, parquet.`path`. */
typedef struct silt_table_name {
    const char *qualifier; /* A database or a format; NULL if there is none. */
    const char *name;
    silt_properties options; /* `WITH (key = value, ...)`, for text files. */
} silt_table_name;

/* The result lives in the parser's arena. */
silt_status silt_table_name_parse(silt_parser *parser, silt_table_name *out, silt_error *err);
/* The same from the whole of `text`, as in table_changes('db.t', 0). */
silt_status silt_table_name_from_text(const char *text, silt_arena *arena, silt_table_name *out,
                                      silt_error *err);

/* Whether the name is delta.`path` or parquet.`path`. */
bool silt_table_name_is_path(silt_table_name name);
/* The database of a name that is no path. */
const char *silt_sql_database_of(const silt_sql_context *context, silt_table_name name);
/* Whether a temporary view has the name, and so hides any table. */
bool silt_sql_is_view(const silt_sql_context *context, silt_table_name name);
/* Whether the name is csv.`path` or json.`path`. A table in a database of that name comes first. */
silt_status silt_sql_is_text(const silt_sql_context *context, silt_table_name name, bool *out,
                             silt_error *err);
/* The parts of the table's full name, in the context's arena. */
silt_status silt_sql_qualifiers(const silt_sql_context *context, silt_table_name name,
                                silt_names *out, silt_error *err);

/* What a name stands for: exactly one of `snapshot` and `rows` is set. */
typedef struct silt_relation {
    silt_snapshot *snapshot; /* Of a Delta table, or made in memory for Parquet files. */
    silt_stream *rows;       /* Of a temporary view. It borrows nothing, and may be moved out. */
    silt_names qualifiers;   /* The parts of its full name, in the context's arena. */
} silt_relation;

/* Only Delta tables have versions other than the latest. */
silt_status silt_sql_resolve(silt_sql_context *context, silt_table_name name, silt_as_of as_of,
                             silt_relation *out, silt_error *err);
static inline const silt_type *silt_relation_schema(const silt_relation *relation) {
    return relation->rows ? relation->rows->schema
                          : silt_snapshot_metadata(relation->snapshot)->schema;
}
static inline void silt_relation_release(silt_relation *relation) {
    silt_snapshot_drop(&relation->snapshot);
    silt_stream_drop(&relation->rows);
}

/* If `name` is a view of a stored query, gives that query and the context to plan it in, both in
 * the context's arena; otherwise `*query` is NULL. */
silt_status silt_sql_view_query(silt_sql_context *context, silt_table_name name,
                                const silt_query **query, silt_sql_context **inner,
                                silt_error *err);

/* Where a Delta table lies, without reading it. The caller drops `*store`; `*root` lives in the
 * context's arena. */
silt_status silt_sql_locate(silt_sql_context *context, silt_table_name name, silt_store **store,
                            const char **root, silt_error *err);
