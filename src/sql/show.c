/* The SHOW statements, but for SHOW PARTITIONS. */
#include "sql/show.h"
#include "expr/function.h"

#include "base/number_text.h"
#include "sql/statement.h"
#include "sql/target.h"
#include "sql/view.h"
#include "table/define/column_paths.h"
#include "table/maintain/report.h"

#include <fnmatch.h>

/* Spark's patterns have `*` for anything and `|` between alternatives. None matches every name. */
static silt_status parse_patterns(silt_parser *parser, silt_names *out, silt_error *err) {
    const char *text = "*";
    if (silt_parser_accept(parser, "LIKE") || parser->token.kind == SILT_TOKEN_STRING)
        TRY(silt_parser_string(parser, &text, err));
    const char **patterns = NULL;
    size_t count = 0;
    do {
        silt_bytes pattern = {text, strcspn(text, "|")};
        text += pattern.size;
        pattern = silt_bytes_trim(pattern);
        TRY_ALLOC(patterns = silt_arena_grow(parser->arena, patterns, count, sizeof *patterns));
        TRY_ALLOC(patterns[count++] = silt_arena_copy(parser->arena, pattern.data, pattern.size));
    } while (*text++);
    *out = (silt_names){patterns, count};
    return silt_statement_end(parser, err);
}

static bool matches(silt_names patterns, const char *name) {
    for (size_t i = 0; i < patterns.count; i++)
        if (fnmatch(patterns.items[i], name, FNM_CASEFOLD) == 0) return true;
    return false;
}

static bool accept_from(silt_parser *parser) {
    return silt_parser_accept(parser, "FROM") || silt_parser_accept(parser, "IN");
}

/* Views have no database. */
static void add_tables(silt_report *report, const char *database, silt_names names,
                       silt_names patterns) {
    silt_builder *cells = report->rows.children;
    for (size_t i = 0; i < names.count; i++) {
        if (!matches(patterns, names.items[i])) continue;
        silt_builder_text(&cells[0], database ? database : "");
        silt_builder_text(&cells[1], names.items[i]);
        silt_builder_integer(&cells[2], database == NULL);
        silt_builder_close(&report->rows);
    }
}

silt_status silt_sql_show_tables(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                                 silt_error *err) {
    const char *name = context->database, *warehouse = context->session->warehouse;
    silt_names patterns, tables, views;
    silt_statement_skip_words(parser, 2);
    if (accept_from(parser)) TRY(silt_statement_database(parser, &name, err));
    TRY(parse_patterns(parser, &patterns, err));
    silt_catalog_database database;
    TRY(silt_catalog_find_database(warehouse, name, context->arena, &database, err));
    TRY(silt_catalog_list_tables(warehouse, name, context->arena, &tables, err));
    TRY(silt_view_names(context->session, context->arena, &views, err));

    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(&report, "namespace STRING, tableName STRING, isTemporary BOOLEAN", err));
    add_tables(&report, database.name, tables, patterns);
    add_tables(&report, NULL, views, patterns);
    return silt_report_finish(&report, out, err);
}

silt_status silt_sql_show_databases(silt_sql_context *context, silt_parser *parser,
                                    silt_stream **out, silt_error *err) {
    silt_names patterns, names;
    silt_statement_skip_words(parser, 2);
    TRY(parse_patterns(parser, &patterns, err));
    TRY(silt_catalog_list_databases(context->session->warehouse, context->arena, &names, err));
    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(&report, "namespace STRING", err));
    for (size_t i = 0; i < names.count; i++)
        if (matches(patterns, names.items[i])) REPORT_ROW(&report, names.items[i]);
    return silt_report_finish(&report, out, err);
}

silt_status silt_sql_show_functions(silt_sql_context *context, silt_parser *parser,
                                    silt_stream **out, silt_error *err) {
    silt_names patterns, names = silt_function_names(context->arena);
    TRY_ALLOC(names.items);
    silt_statement_skip_words(parser, 2);
    TRY(parse_patterns(parser, &patterns, err));
    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(&report, "function STRING", err));
    for (size_t i = 0; i < names.count; i++)
        if (matches(patterns, names.items[i])) REPORT_ROW(&report, names.items[i]);
    return silt_report_finish(&report, out, err);
}

silt_status silt_sql_show_columns(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                                  silt_error *err) {
    silt_table_name name;
    silt_statement_skip_words(parser, 2);
    if (!accept_from(parser)) return silt_parser_fail(parser, "FROM or IN", err);
    TRY(silt_table_name_parse(parser, &name, err));
    if (!name.qualifier && accept_from(parser))
        TRY(silt_statement_database(parser, &name.qualifier, err));
    TRY(silt_statement_end(parser, err));
    SCOPED(silt_relation_release) silt_relation relation = {0};
    TRY(silt_sql_resolve(context, name, (silt_as_of){0}, &relation, err));

    const silt_type *schema = silt_relation_schema(&relation);
    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(&report, "col_name STRING", err));
    for (size_t i = 0; i < schema->field_count; i++) REPORT_ROW(&report, schema->fields[i].name);
    return silt_report_finish(&report, out, err);
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const silt_property *)a)->key, ((const silt_property *)b)->key);
}

/* As a JSON array of paths, each an array of names. */
static silt_status clustering_text(silt_snapshot *snapshot, silt_arena *arena, const char **out,
                                   silt_error *err) {
    silt_column_paths columns;
    TRY(silt_clustering_names(snapshot, arena, &columns, err));
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_byte(&text, '[');
    for (size_t i = 0; i < columns.count; i++) {
        silt_json_write_comma(&text);
        silt_json_write_names(&text, columns.items[i].items, columns.items[i].count);
    }
    silt_buffer_byte(&text, ']');
    TRY_ALLOC(*out = silt_buffer_copy(&text, arena));
    return SILT_OK;
}

silt_status silt_shown_properties(silt_snapshot *snapshot, silt_arena *arena, silt_properties *out,
                                  silt_error *err) {
    const silt_protocol *protocol = silt_snapshot_protocol(snapshot);
    silt_properties stored = silt_snapshot_metadata(snapshot)->configuration;
    silt_names features = protocol->writer_features;
    silt_property *all = ARENA_NEW(arena, silt_property, stored.count + features.count + 3);
    TRY_ALLOC(all);
    all[0] = (silt_property){"delta.minReaderVersion",
                             silt_arena_format(arena, "%d", protocol->reader_version)};
    all[1] = (silt_property){"delta.minWriterVersion",
                             silt_arena_format(arena, "%d", protocol->writer_version)};
    TRY_ALLOC(all[0].value && all[1].value);
    size_t count = 2;
    for (size_t i = 0; i < features.count; i++) {
        all[count].value = "supported";
        TRY_ALLOC(all[count++].key =
                      silt_arena_format(arena, "delta.feature.%s", features.items[i]));
    }
    if (silt_names_find(features, "clustering") >= 0) {
        all[count].key = "clusteringColumns";
        TRY(clustering_text(snapshot, arena, &all[count++].value, err));
    }
    /* Some writers also store what they asked of the protocol. */
    silt_properties of_protocol = {all, count};
    for (size_t i = 0; i < stored.count; i++)
        if (!silt_properties_get(of_protocol, stored.items[i].key)) all[count++] = stored.items[i];
    qsort(all, count, sizeof *all, compare_keys);
    *out = (silt_properties){all, count};
    return SILT_OK;
}

silt_status silt_sql_show_properties(silt_sql_context *context, silt_parser *parser,
                                     silt_stream **out, silt_error *err) {
    silt_table_name name;
    const char *key = NULL;
    silt_statement_skip_words(parser, 2);
    TRY(silt_table_name_parse(parser, &name, err));
    if (silt_parser_accept(parser, "(")) {
        TRY(silt_statement_property_key(parser, &key, err));
        TRY(silt_parser_expect(parser, ")", err));
    }
    TRY(silt_statement_end(parser, err));
    SCOPED(silt_target_release) silt_target target = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    TRY(silt_target_find_delta(context, name, &target, &table, err));
    silt_properties properties;
    TRY(silt_shown_properties(table, context->arena, &properties, err));

    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(&report, "key STRING, value STRING", err));
    for (size_t i = 0; i < properties.count; i++)
        if (!key || silt_name_equal(key, properties.items[i].key))
            REPORT_ROW(&report, properties.items[i].key, properties.items[i].value);
    if (key && report.rows.length == 0) {
        const char *absent =
            silt_arena_format(context->arena, "Table %s does not have property: %s",
                              target.entry ? target.full_name : target.root, key);
        TRY_ALLOC(absent);
        REPORT_ROW(&report, key, absent);
    }
    return silt_report_finish(&report, out, err);
}
