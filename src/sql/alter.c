/* ALTER TABLE and COMMENT ON. */
#include "sql/alter.h"

#include "sql/session.h"
#include "sql/statement.h"
#include "sql/target.h"

static silt_status alter(silt_sql_context *context, silt_table_name name,
                         silt_alteration alteration, silt_error *err) {
    SCOPED(silt_target_release) silt_target target = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    TRY(silt_target_find_delta(context, name, &target, &table, err));
    alteration.zone = context->zone;
    alteration.progress = context->progress;
    return silt_alter_table(table, &alteration, NULL, err);
}

static silt_status rename_table(silt_sql_context *context, silt_parser *parser,
                                silt_table_name name, silt_error *err) {
    silt_table_name new_name;
    TRY(silt_table_name_parse(parser, &new_name, err));
    TRY(silt_statement_end(parser, err));
    if (silt_table_name_is_path(name) || silt_table_name_is_path(new_name))
        return silt_fail(err, SILT_INVALID,
                         "RENAME TO changes a name in the catalog, not a path; move the folder, or "
                         "name it with CREATE TABLE name LOCATION 'path'");
    SCOPED(silt_target_release) silt_target target = {0};
    TRY(silt_target_find(context, name, &target, err));
    const char *database = new_name.qualifier ? new_name.qualifier : target.entry->database;
    return silt_catalog_rename_table(context->session->warehouse, target.entry, database,
                                     new_name.name, err);
}

silt_status silt_sql_alter_table(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                                 silt_error *err) {
    (void)out;
    silt_table_name name;
    silt_alteration alteration;
    silt_statement_skip_words(parser, 2);
    TRY(silt_table_name_parse(parser, &name, err));
    if (silt_parser_accept(parser, "RENAME TO")) return rename_table(context, parser, name, err);
    if (silt_parser_accept(parser, "REPARTITION BY"))
        return silt_sql_repartition(context, parser, name, err);
    TRY(silt_alteration_parse(parser, &alteration, err));
    return alter(context, name, alteration, err);
}

silt_status silt_sql_comment_on_table(silt_sql_context *context, silt_parser *parser,
                                      silt_stream **out, silt_error *err) {
    (void)out;
    silt_table_name name;
    silt_property comment = {"comment", ""};
    silt_statement_skip_words(parser, 3);
    TRY(silt_table_name_parse(parser, &name, err));
    TRY(silt_parser_expect(parser, "IS", err));
    if (!silt_parser_accept(parser, "NULL")) TRY(silt_parser_string(parser, &comment.value, err));
    TRY(silt_statement_end(parser, err));
    return alter(context, name,
                 (silt_alteration){SILT_ALTER_SET_PROPERTIES, .properties = {&comment, 1}}, err);
}
