/* INSERT INTO and INSERT OVERWRITE. */
#include "column/select.h"
#include "expr/tree.h"
#include "sql/insert_defaults.h"
#include "sql/select.h"
#include "sql/statement.h"
#include "sql/target.h"
#include "sql/write_options.h"

typedef struct insert_statement {
    bool overwrites, by_name, evolves;
    silt_table_name name;
    silt_properties options;
    const silt_partition_spec *partitions;
    size_t partition_count;
    silt_names columns;
    const silt_expr *replace_where;
    const silt_query *query;
} insert_statement;

/* The query's rows under the names of the columns that they go to, and among them the constants of
 * the PARTITION clause. Rows that are matched by position so keep the table's order. */
typedef struct labelled_rows {
    silt_stream stream;
    silt_stream *source;
    silt_array **table_constants; /* For each column of the table: one row, or NULL. */
    size_t table_width;
    const silt_array **constants; /* The same for each column of this stream. */
} labelled_rows;

static void labelled_rows_release(labelled_rows *rows) {
    for (size_t i = 0; i < rows->table_width; i++) silt_array_drop(&rows->table_constants[i]);
    silt_stream_drop(&rows->source);
}

static silt_status next_labelled(silt_stream *stream, silt_array **out, silt_error *err) {
    labelled_rows *rows = (labelled_rows *)stream;
    SCOPED(silt_array_drop) silt_array *given = NULL;
    TRY(rows->source->next(rows->source, &given, err));
    *out = NULL;
    if (!given) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *batch = silt_array_new(stream->schema, given->length);
    TRY_ALLOC(batch);
    for (size_t i = 0, next = 0; i < batch->child_count; i++) {
        if (rows->constants[i])
            TRY(silt_array_repeat(rows->constants[i], 0, given->length, &batch->children[i], err));
        else
            batch->children[i] = silt_array_retain(given->children[next++]);
    }
    *out = MOVE(batch);
    return SILT_OK;
}

/* Tells a list of columns from a query in brackets. */
static bool at_columns(const silt_parser *parser) {
    silt_token after_name = silt_parser_peek(parser, 2);
    return silt_parser_at(parser, "(") &&
           (silt_token_is(after_name, ",") || silt_token_is(after_name, ")"));
}

static silt_status parse(silt_parser *parser, insert_statement *out, silt_error *err) {
    silt_statement_skip_words(parser, 1);
    *out = (insert_statement){.evolves = silt_parser_accept(parser, "WITH SCHEMA EVOLUTION")};
    out->overwrites = silt_parser_accept(parser, "OVERWRITE");
    if (out->overwrites) REFUSE_CLAUSES(parser, "DIRECTORY", "LOCAL DIRECTORY");
    if (!out->overwrites) TRY(silt_parser_expect(parser, "INTO", err));
    silt_parser_accept(parser, "TABLE");
    TRY(silt_table_name_parse(parser, &out->name, err));
    out->options = out->name.options; /* In a database called csv or json, the name took them. */
    if (silt_parser_at(parser, "WITH (")) {
        silt_parser_advance(parser);
        TRY(silt_statement_properties(parser, &out->options, err));
    }
    TRY(silt_partition_spec_parse(parser, &out->partitions, &out->partition_count, err));
    out->by_name = silt_parser_accept(parser, "BY NAME");
    if (!out->by_name && at_columns(parser)) {
        silt_parser_advance(parser);
        TRY(silt_statement_name_list(parser, &out->columns, err));
    }
    if (!out->overwrites && !out->partition_count && silt_parser_accept(parser, "REPLACE WHERE"))
        TRY(silt_parser_expression(parser, &out->replace_where, err));
    REFUSE_CLAUSES(parser, "REPLACE USING", "REPLACE ON");
    TRY(silt_query_parse(parser, &out->query, err));
    return silt_statement_end(parser, err);
}

static silt_status claim(bool *is_given, const silt_type *schema, size_t column, silt_error *err) {
    if (is_given[column])
        return silt_fail_as(err, SILT_INVALID, "COLUMN_ALREADY_EXISTS",
                            "the statement names the column `%s` twice; name it once",
                            schema->fields[column].name);
    is_given[column] = true;
    return SILT_OK;
}

static silt_status evaluate_constants(silt_sql_context *context, const insert_statement *statement,
                                      const silt_metadata *table, bool *is_given,
                                      labelled_rows *rows, silt_error *err) {
    size_t width = table->schema->field_count;
    TRY_ALLOC(rows->table_constants = ARENA_NEW(context->arena, silt_array *, width));
    rows->table_width = width;
    for (size_t i = 0; i < statement->partition_count; i++) {
        size_t place;
        SCOPED(silt_array_drop) silt_array *value = NULL;
        TRY(silt_partition_spec_resolve(context, statement->partitions[i], table, &place, &value,
                                        err));
        if (!value) continue;
        size_t column = table->partition_columns[place];
        TRY(claim(is_given, table->schema, column, err));
        rows->table_constants[column] = MOVE(value);
    }
    return SILT_OK;
}

/* The columns that the query's go to, by position: those listed, else all that have no constant. */
static silt_status choose_columns(silt_names listed, const silt_type *schema, bool *is_given,
                                  silt_arena *arena, const silt_type **out, silt_error *err) {
    silt_field *fields = ARENA_NEW(arena, silt_field, schema->field_count);
    TRY_ALLOC(fields);
    size_t count = 0;
    for (size_t i = 0; i < listed.count; i++) {
        size_t column = i;
        if (i >= schema->field_count || !silt_name_equal(schema->fields[i].name, listed.items[i]))
            TRY(silt_type_resolve(schema, listed.items[i], &column, err));
        TRY(claim(is_given, schema, column, err));
        fields[count++] = schema->fields[column];
    }
    for (size_t i = 0; listed.count == 0 && i < schema->field_count; i++)
        if (!is_given[i]) fields[count++] = schema->fields[i];
    TRY_ALLOC(*out = silt_struct_type(arena, fields, count));
    return SILT_OK;
}

/* `columns` is NULL if the query's own names count, as they do for any that it `may_add`. */
static silt_status label(labelled_rows *rows, const silt_type *table, const silt_type *columns,
                         bool may_add, silt_arena *arena, silt_error *err) {
    const silt_type *given = rows->source->schema;
    size_t named = columns ? columns->field_count : 0;
    if (columns && (named > given->field_count || (named < given->field_count && !may_add)))
        return silt_fail_as(err, SILT_INVALID, "DELTA_INSERT_COLUMN_ARITY_MISMATCH",
                            "the rows have %zu column(s), but they go to %zu: %s; give a value for "
                            "each, or list the columns after the table's name",
                            given->field_count, columns->field_count, silt_type_name(columns).text);
    size_t most = given->field_count + table->field_count, count = 0;
    silt_field *fields = ARENA_NEW(arena, silt_field, most);
    TRY_ALLOC(fields && (rows->constants = ARENA_NEW(arena, const silt_array *, most)));
    for (size_t place = 0, next = 0; place < table->field_count || next < given->field_count;
         place++) {
        if (place < table->field_count && rows->table_constants[place]) {
            rows->constants[count] = rows->table_constants[place];
            fields[count++] = table->fields[place];
        } else if (next < named && place < table->field_count &&
                   !silt_name_equal(table->fields[place].name, columns->fields[next].name)) {
            continue; /* The rows lack this column, or have it later. */
        } else if (next < given->field_count) {
            fields[count] = given->fields[next];
            if (next < named) fields[count].name = columns->fields[next].name;
            count++;
            next++;
        }
    }
    TRY_ALLOC(rows->stream.schema = silt_struct_type(arena, fields, count));
    return SILT_OK;
}

/* The statement's own words count before its options, and those before the session's settings. */
static silt_status make_request(const silt_sql_context *context, const insert_statement *statement,
                                silt_write_request *out, silt_error *err) {
    bool is_positional = !statement->by_name && !statement->columns.count;
    *out = (silt_write_request){
        .mode = statement->overwrites || statement->replace_where ? SILT_SAVE_OVERWRITE
                                                                  : SILT_SAVE_APPEND,
        .schema_action = context->settings.merges_schema ? SILT_MERGE_SCHEMA : SILT_KEEP_SCHEMA,
        .files = {.matching = is_positional ? SILT_BY_POSITION_STORE : SILT_BY_NAME_STORE,
                  .zone = context->zone,
                  .progress = context->progress},
        .replaces_partitions = context->settings.overwrites_dynamically &&
                               !silt_properties_get(statement->options, "replaceWhere")};
    TRY(silt_sql_write_options(statement->options, context->arena, out, err));
    if (statement->evolves) out->schema_action = SILT_MERGE_SCHEMA;
    if (statement->replace_where && out->replace_where)
        return silt_fail(err, SILT_INVALID,
                         "the statement has both REPLACE WHERE and replaceWhere; give one");
    if (statement->replace_where) out->replace_where = statement->replace_where;
    out->replaces_partitions &= statement->overwrites;
    return SILT_OK;
}

/* An overwrite replaces the partitions that have the constants of its PARTITION clause. */
static silt_status choose_replaced(const silt_sql_context *context,
                                   const insert_statement *statement, const silt_type *table,
                                   const labelled_rows *rows, silt_write_request *out,
                                   silt_error *err) {
    if (!statement->overwrites || out->replaces_partitions) return SILT_OK;
    for (size_t i = 0; i < table->field_count; i++) {
        const silt_array *constant = rows->table_constants[i];
        if (!constant) continue;
        silt_value value = silt_array_value(constant, 0);
        /* An empty partition value is stored as a null. */
        value.is_null |= silt_type_is_bytes(constant->type) && value.bytes.size == 0;
        const silt_expr *test = silt_expr_column_is(context->arena, &table->fields[i], value);
        const silt_expr *both[] = {out->replace_where, test};
        TRY_ALLOC(out->replace_where =
                      both[0] ? silt_expr_call(context->arena, "and", both, COUNT_OF(both)) : test);
    }
    return SILT_OK;
}

silt_status silt_sql_insert(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                            silt_error *err) {
    (void)out;
    insert_statement statement;
    silt_write_request request;
    TRY(parse(parser, &statement, err));
    TRY(make_request(context, &statement, &request, err));
    SCOPED(silt_target_release) silt_target target = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    TRY(silt_target_find_delta(context, statement.name, &target, &table, err));
    const silt_metadata *metadata = silt_snapshot_metadata(table);

    SCOPED(labelled_rows_release) labelled_rows rows = {.stream.next = next_labelled};
    bool *is_given = ARENA_NEW(context->arena, bool, metadata->schema->field_count);
    TRY_ALLOC(is_given);
    TRY(evaluate_constants(context, &statement, metadata, is_given, &rows, err));
    const silt_type *columns = NULL;
    if (!statement.by_name)
        TRY(choose_columns(statement.columns, metadata->schema, is_given, context->arena, &columns,
                           err));
    const silt_type *listed = columns;
    if (columns) TRY(silt_insert_resolve_defaults(context->arena, &statement.query, &columns, err));
    silt_sql_context reading = *context;
    reading.written_id = metadata->id;
    reading.has_read_written = &request.has_read_table;
    TRY(silt_query_run(&reading, statement.query, columns, &rows.source, err));
    /* VALUES with a DEFAULT have the table's own columns, but perhaps not at their positions. */
    if (columns != listed) request.schema_action = SILT_KEEP_SCHEMA;
    bool may_add = request.schema_action == SILT_MERGE_SCHEMA &&
                   request.files.matching == SILT_BY_POSITION_STORE;
    TRY(label(&rows, metadata->schema, columns, may_add, context->arena, err));
    TRY(choose_replaced(context, &statement, metadata->schema, &rows, &request, err));
    return silt_write_table(target.store, target.root, table, &rows.stream, &request, NULL, err);
}
