#include "sql/alter.h"
#include "sql/column_parse.h"
#include "sql/create_table.h"
#include "sql/select.h"
#include "table/define/stored.h"

#include <strings.h>

typedef struct field_list {
    silt_field *items;
    size_t count;
} field_list;

typedef struct reading {
    silt_parser *parser;
    silt_create_statement *out;
    field_list columns;
    field_list partitions; /* Their types are NULL where only names are given. */
    size_t unnamed_count;  /* Of constraints. */
} reading;

static silt_status append_field(silt_arena *arena, field_list *list, silt_field field,
                                silt_error *err) {
    TRY_ALLOC(list->items = silt_arena_grow(arena, list->items, list->count, sizeof field));
    list->items[list->count++] = field;
    return SILT_OK;
}

static silt_status append_pair(reading *r, silt_properties *list, silt_property pair,
                               silt_error *err) {
    silt_property *items = silt_arena_grow(r->parser->arena, list->items, list->count, sizeof pair);
    TRY_ALLOC(items);
    items[list->count] = pair;
    *list = (silt_properties){items, list->count + 1};
    return SILT_OK;
}

static silt_status add_property(reading *r, silt_property pair, silt_error *err);

static bool at_constraint(const silt_parser *parser) {
    return silt_parser_at(parser, "CONSTRAINT") || silt_parser_at(parser, "CHECK (");
}

static silt_status read_constraint(reading *r, silt_error *err) {
    silt_parser *parser = r->parser;
    const char *name;
    if (silt_parser_accept(parser, "CONSTRAINT"))
        TRY(silt_parser_identifier(parser, &name, err));
    else
        TRY_ALLOC(name = silt_arena_format(parser->arena, "check_%zu", ++r->unnamed_count));
    silt_property pair = {silt_constraint_key(parser->arena, name)};
    TRY_ALLOC(pair.key);
    if (silt_properties_get(r->out->definition.properties, pair.key))
        return silt_fail_as(err, SILT_INVALID, "DELTA_CONSTRAINT_ALREADY_EXISTS",
                            "two constraints are called `%s`; rename one", name);
    TRY(silt_check_parse(parser, &pair.value, err));
    return add_property(r, pair, err);
}

static silt_status read_column(reading *r, silt_error *err) {
    silt_parser *parser = r->parser;
    const char *name;
    silt_field field;
    TRY(silt_parser_identifier(parser, &name, err));
    TRY(silt_parser_table_column(parser, name, &field, err));
    while (at_constraint(parser)) {
        TRY(read_constraint(r, err));
        TRY(silt_parser_field_options(parser, &field, err));
    }
    REFUSE_CLAUSES(parser, "PRIMARY KEY", "UNIQUE", "REFERENCES", "COLLATE");
    return append_field(parser->arena, &r->columns, field, err);
}

static silt_status read_columns(reading *r, silt_error *err) {
    silt_parser *parser = r->parser;
    do {
        REFUSE_CLAUSES(parser, "PRIMARY KEY", "FOREIGN KEY");
        TRY(at_constraint(parser) ? read_constraint(r, err) : read_column(r, err));
    } while (silt_parser_accept(parser, ","));
    return silt_parser_expect(parser, ")", err);
}

static silt_status read_partitions(reading *r, silt_error *err) {
    silt_parser *parser = r->parser;
    TRY(silt_parser_expect(parser, "(", err));
    do {
        silt_field field = {0};
        TRY(silt_parser_identifier(parser, &field.name, err));
        if (silt_parser_at(parser, "("))
            return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_OPERATION_NOT_ALLOWED",
                                "a Delta table cannot be partitioned by the expression %s(...); "
                                "store it in a column, and name that",
                                field.name);
        if (parser->token.kind == SILT_TOKEN_WORD)
            TRY(silt_parser_table_column(parser, field.name, &field, err));
        if (r->partitions.count && !field.type != !r->partitions.items[0].type)
            return silt_fail(err, SILT_INVALID,
                             "PARTITIONED BY mixes columns with and without types, at `%s`; give "
                             "types to all or to none",
                             field.name);
        TRY(append_field(parser->arena, &r->partitions, field, err));
    } while (silt_parser_accept(parser, ","));
    return silt_parser_expect(parser, ")", err);
}

static silt_status read_format(reading *r, silt_error *err) {
    const char *format;
    TRY(silt_parser_identifier(r->parser, &format, err));
    r->out->is_parquet = silt_name_equal(format, "parquet");
    if (r->out->is_parquet || silt_name_equal(format, "delta")) return SILT_OK;
    return silt_fail(err, SILT_UNSUPPORTED, "silt makes no tables USING %s; write USING DELTA",
                     format);
}

static silt_status set_once(const char **setting, const char *value, const char *what,
                            silt_error *err) {
    if (*setting)
        return silt_fail_as(err, SILT_INVALID, "DUPLICATE_CLAUSES",
                            "the table's %s is given twice; give it once", what);
    *setting = value;
    return SILT_OK;
}

static silt_status read_location(reading *r, silt_error *err) {
    const char *location;
    TRY(silt_parser_string(r->parser, &location, err));
    return set_once(&r->out->location, location, "location", err);
}

static silt_status read_comment(reading *r, silt_error *err) {
    const char *comment;
    TRY(silt_parser_string(r->parser, &comment, err));
    return set_once(&r->out->definition.description, comment, "comment", err);
}

static silt_status add_property(reading *r, silt_property pair, silt_error *err) {
    if (strcmp(pair.key, "comment") == 0)
        return set_once(&r->out->definition.description, pair.value, "comment", err);
    TRY(silt_statement_check_property(pair.key, err));
    return append_pair(r, &r->out->definition.properties, pair, err);
}

static silt_status add_option(reading *r, silt_property pair, silt_error *err) {
    if (silt_name_equal(pair.key, "path"))
        return set_once(&r->out->location, pair.value, "location", err);
    if (strncasecmp(pair.key, "delta.", strlen("delta.")) == 0) return add_property(r, pair, err);
    return append_pair(r, &r->out->write_options, pair, err);
}

static silt_status read_pairs(reading *r,
                              silt_status (*add)(reading *, silt_property, silt_error *),
                              silt_error *err) {
    silt_properties pairs;
    TRY(silt_statement_properties(r->parser, &pairs, err));
    for (size_t i = 0; i < pairs.count; i++) TRY(add(r, pairs.items[i], err));
    return SILT_OK;
}

static silt_status read_properties(reading *r, silt_error *err) {
    return read_pairs(r, add_property, err);
}

static silt_status read_options(reading *r, silt_error *err) {
    return read_pairs(r, add_option, err);
}

static silt_status read_clustering(reading *r, silt_error *err) {
    return silt_cluster_by_parse(r->parser, &r->out->cluster_by, err);
}

static silt_status read_clauses(reading *r, silt_error *err) {
    static const struct {
        const char *words;
        silt_status (*read)(reading *, silt_error *);
    } clauses[] = {{"USING", read_format},
                   {"PARTITIONED BY", read_partitions},
                   {"LOCATION", read_location},
                   {"COMMENT", read_comment},
                   {"TBLPROPERTIES", read_properties},
                   {"OPTIONS", read_options},
                   {"CLUSTER BY", read_clustering}};
    bool was_given[COUNT_OF(clauses)] = {0};
    for (;;) {
        REFUSE_CLAUSES(r->parser, "CLUSTERED BY", "SKEWED BY", "STORED AS", "STORED BY",
                       "ROW FORMAT", "LIKE", "DEEP CLONE", "CLONE", "DEFAULT COLLATION");
        size_t i = 0;
        while (i < COUNT_OF(clauses) && !silt_parser_accept(r->parser, clauses[i].words)) i++;
        if (i == COUNT_OF(clauses)) return SILT_OK;
        if (was_given[i])
            return silt_fail_as(err, SILT_INVALID, "DUPLICATE_CLAUSES",
                                "%s is given twice; give it once", clauses[i].words);
        was_given[i] = true;
        TRY(clauses[i].read(r, err));
    }
}

/* A typed partition column is a new column, unless it repeats a listed one, which keeps its place.
 */
static silt_status declare_partition(reading *r, size_t listed_count, silt_field field,
                                     silt_error *err) {
    silt_type listed = {SILT_TYPE_STRUCT, .field_count = listed_count, .fields = r->columns.items};
    ptrdiff_t at = silt_type_find(&listed, field.name, 0);
    if (at < 0) return append_field(r->parser->arena, &r->columns, field, err);
    silt_field *column = &r->columns.items[at];
    if (!silt_type_equal(column->type, field.type))
        return silt_fail_as(err, SILT_INVALID, "COLUMN_ALREADY_EXISTS",
                            "the column `%s` is listed as %s, but as %s in PARTITIONED BY; give it "
                            "one type",
                            field.name, silt_type_name(column->type).text,
                            silt_type_name(field.type).text);
    column->nullable = column->nullable && field.nullable;
    if (!column->metadata) column->metadata = field.metadata;
    return SILT_OK;
}

static silt_status assemble_schema(reading *r, silt_error *err) {
    silt_arena *arena = r->parser->arena;
    silt_table_definition *definition = &r->out->definition;
    const char **names = ARENA_NEW(arena, const char *, r->partitions.count);
    TRY_ALLOC(names);
    size_t listed_count = r->columns.count;
    for (size_t i = 0; i < r->partitions.count; i++) {
        names[i] = r->partitions.items[i].name;
        if (r->partitions.items[i].type)
            TRY(declare_partition(r, listed_count, r->partitions.items[i], err));
    }
    definition->partition_by = (silt_names){names, r->partitions.count};
    if (r->columns.count == 0) return SILT_OK;
    if (r->out->query)
        return silt_fail(err, SILT_INVALID,
                         "AS SELECT takes its columns from the query; list none, and give no types "
                         "in PARTITIONED BY");
    TRY_ALLOC(definition->schema = silt_struct_type(arena, r->columns.items, r->columns.count));
    return SILT_OK;
}

/* Tells a list of columns from a query in brackets. */
static bool at_columns(const silt_parser *parser) {
    return silt_parser_at(parser, "(") && !silt_parser_at(parser, "( SELECT") &&
           !silt_parser_at(parser, "( (");
}

silt_status silt_create_statement_parse(silt_parser *parser, silt_create_statement *out,
                                        silt_error *err) {
    *out = (silt_create_statement){.may_create = silt_parser_accept(parser, "CREATE")};
    out->may_replace = silt_parser_accept(parser, out->may_create ? "OR REPLACE" : "REPLACE");
    bool is_external = silt_parser_accept(parser, "EXTERNAL");
    TRY(silt_parser_expect(parser, "TABLE", err));
    if (out->may_replace && silt_parser_at(parser, "IF NOT EXISTS"))
        return silt_parser_fail(parser, "a table name, as REPLACE takes no IF NOT EXISTS", err);
    out->if_not_exists = silt_parser_accept(parser, "IF NOT EXISTS");
    TRY(silt_table_name_parse(parser, &out->name, err));

    reading r = {parser, out};
    if (at_columns(parser)) {
        silt_parser_advance(parser);
        TRY(read_columns(&r, err));
    } else if (silt_parser_accept(parser, "SHALLOW CLONE")) {
        TRY(silt_table_name_parse(parser, &out->clone_source, err));
        TRY(silt_time_travel_parse(parser, &out->clone_travel, err));
    }
    TRY(read_clauses(&r, err));
    if (silt_parser_accept(parser, "AS") || silt_query_is_next(parser))
        TRY(silt_query_parse(parser, &out->query, err));
    TRY(silt_statement_end(parser, err));
    if (out->clone_source.name &&
        (out->query || out->is_parquet || r.partitions.count || out->cluster_by.count))
        return silt_fail(err, SILT_INVALID,
                         "a clone has its source's rows and layout; give it only TBLPROPERTIES, "
                         "COMMENT and LOCATION");
    if (is_external && !out->location)
        return silt_fail(err, SILT_INVALID,
                         "an EXTERNAL table needs a folder; add LOCATION 'path'");
    return assemble_schema(&r, err);
}
