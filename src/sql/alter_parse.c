#include "sql/alter.h"
#include "sql/column_parse.h"
#include "sql/statement.h"
#include "table/define/stored.h"

typedef silt_status (*edit_reader)(silt_parser *, silt_column_edit *, silt_error *);

static silt_status one_property(silt_parser *parser, const char *key, const char *value,
                                silt_properties *out, silt_error *err) {
    silt_property *pair = ARENA_NEW(parser->arena, silt_property, 1);
    TRY_ALLOC(pair);
    *pair = (silt_property){key, value};
    *out = (silt_properties){pair, 1};
    return SILT_OK;
}

static silt_status read_set(silt_parser *parser, silt_alteration *out, silt_error *err) {
    TRY(silt_statement_properties(parser, &out->properties, err));
    for (size_t i = 0; i < out->properties.count; i++)
        TRY(silt_statement_check_property(out->properties.items[i].key, err));
    return SILT_OK;
}

/* As in Spark, a key that the table lacks is no error, with or without IF EXISTS. */
static silt_status read_unset(silt_parser *parser, silt_alteration *out, silt_error *err) {
    const char **keys = NULL;
    size_t count = 0;
    silt_parser_accept(parser, "IF EXISTS");
    TRY(silt_parser_expect(parser, "(", err));
    do {
        TRY_ALLOC(keys = silt_arena_grow(parser->arena, keys, count, sizeof *keys));
        TRY(silt_statement_property_key(parser, &keys[count++], err));
    } while (silt_parser_accept(parser, ","));
    out->keys = (silt_names){keys, count};
    return silt_parser_expect(parser, ")", err);
}

/* Each edit starts with its path, and `read`, if given, takes the rest. */
static silt_status read_edits(silt_parser *parser, edit_reader read, bool is_list,
                              silt_alteration *out, silt_error *err) {
    bool is_bracketed = is_list && silt_parser_accept(parser, "(");
    silt_column_edit *edits = NULL;
    do {
        TRY_ALLOC(edits = silt_arena_grow(parser->arena, edits, out->column_count, sizeof *edits));
        silt_column_edit *edit = &edits[out->column_count++];
        *edit = (silt_column_edit){0};
        TRY(silt_parser_name(parser, &edit->path, err));
        if (read) TRY(read(parser, edit, err));
    } while (is_list && silt_parser_accept(parser, ","));
    out->columns = edits;
    return is_bracketed ? silt_parser_expect(parser, ")", err) : SILT_OK;
}

static silt_status read_position(silt_parser *parser, silt_column_edit *edit, silt_error *err) {
    if (silt_parser_accept(parser, "AFTER"))
        return silt_parser_identifier(parser, &edit->position.after, err);
    edit->position.is_first = silt_parser_accept(parser, "FIRST");
    return SILT_OK;
}

static const char *last_name(silt_names path) { return path.items[path.count - 1]; }

static silt_status read_new_column(silt_parser *parser, silt_column_edit *edit, silt_error *err) {
    TRY(silt_parser_table_column(parser, last_name(edit->path), &edit->field, err));
    return read_position(parser, edit, err);
}

static silt_status read_add(silt_parser *parser, silt_alteration *out, silt_error *err) {
    return read_edits(parser, read_new_column, true, out, err);
}

static silt_status read_drop(silt_parser *parser, silt_alteration *out, silt_error *err) {
    out->if_exists = silt_parser_accept(parser, "IF EXISTS");
    return read_edits(parser, NULL, true, out, err);
}

static silt_status read_new_name(silt_parser *parser, silt_column_edit *edit, silt_error *err) {
    TRY(silt_parser_expect(parser, "TO", err));
    return silt_parser_identifier(parser, &edit->new_name, err);
}

static silt_status read_rename(silt_parser *parser, silt_alteration *out, silt_error *err) {
    return read_edits(parser, read_new_name, false, out, err);
}

/* `TYPE [COMMENT 'text']`. */
static silt_status read_new_type(silt_parser *parser, silt_column_edit *edit, silt_error *err) {
    TRY(silt_parser_column_named(parser, last_name(edit->path), &edit->field, err));
    edit->sets_not_null = !edit->field.nullable;
    const char *comment = silt_json_string(silt_json_get(edit->field.metadata, "comment"));
    return comment ? one_property(parser, "comment", comment, &edit->metadata, err) : SILT_OK;
}

/* Hive's `name name TYPE ...`, which says the name again. */
static bool accept_same_name(silt_parser *parser, const silt_column_edit *edit) {
    silt_parser ahead = *parser;
    const char *name;
    if (silt_parser_identifier(&ahead, &name, NULL) != SILT_OK ||
        !silt_name_equal(name, last_name(edit->path)))
        return false;
    *parser = ahead;
    return true;
}

static silt_status read_change(silt_parser *parser, silt_column_edit *edit, silt_error *err) {
    if (silt_parser_at(parser, "FIRST") || silt_parser_at(parser, "AFTER"))
        return read_position(parser, edit, err);
    if (silt_parser_accept(parser, "COMMENT")) {
        const char *comment;
        TRY(silt_parser_string(parser, &comment, err));
        return one_property(parser, "comment", comment, &edit->metadata, err);
    }
    if (silt_parser_accept(parser, "SET DEFAULT"))
        return silt_parser_stored(parser, &edit->new_default, err);
    if ((edit->drops_default = silt_parser_accept(parser, "DROP DEFAULT")) ||
        (edit->drops_not_null = silt_parser_accept(parser, "DROP NOT NULL")) ||
        (edit->sets_not_null = silt_parser_accept(parser, "SET NOT NULL")))
        return SILT_OK;
    if (!silt_parser_accept(parser, "TYPE") && !accept_same_name(parser, edit))
        return silt_parser_fail(parser,
                                "TYPE, COMMENT, FIRST, AFTER, DROP NOT NULL, SET DEFAULT, DROP "
                                "DEFAULT or SYNC IDENTITY",
                                err);
    TRY(read_new_type(parser, edit, err));
    return read_position(parser, edit, err);
}

static silt_status read_changes(silt_parser *parser, silt_alteration *out, silt_error *err) {
    silt_parser ahead = *parser;
    silt_names path;
    TRY(silt_parser_name(&ahead, &path, err));
    if (!silt_parser_at(&ahead, "SYNC IDENTITY"))
        return read_edits(parser, read_change, true, out, err);
    out->kind = SILT_ALTER_SYNC_IDENTITY;
    TRY(read_edits(parser, NULL, false, out, err));
    return silt_parser_expect(parser, "SYNC IDENTITY", err);
}

silt_status silt_check_parse(silt_parser *parser, const char **condition, silt_error *err) {
    REFUSE_CLAUSES(parser, "PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "REFERENCES");
    TRY(silt_parser_expect(parser, "CHECK (", err));
    TRY(silt_parser_stored(parser, condition, err));
    return silt_parser_expect(parser, ")", err);
}

static silt_status read_constraint(silt_parser *parser, silt_alteration *out, silt_error *err) {
    const char *name, *condition;
    TRY(silt_parser_identifier(parser, &name, err));
    TRY(silt_check_parse(parser, &condition, err));
    return one_property(parser, name, condition, &out->properties, err);
}

static silt_status read_dropped_constraint(silt_parser *parser, silt_alteration *out,
                                           silt_error *err) {
    out->if_exists = silt_parser_accept(parser, "IF EXISTS");
    return silt_parser_identifier(parser, &out->name, err);
}

silt_status silt_column_paths_parse(silt_parser *parser, silt_column_paths *out, silt_error *err) {
    silt_names *paths = NULL;
    size_t count = 0;
    do {
        TRY_ALLOC(paths = silt_arena_grow(parser->arena, paths, count, sizeof *paths));
        TRY(silt_parser_name(parser, &paths[count++], err));
    } while (silt_parser_accept(parser, ","));
    *out = (silt_column_paths){paths, count};
    return SILT_OK;
}

silt_status silt_cluster_by_parse(silt_parser *parser, silt_column_paths *out, silt_error *err) {
    REFUSE_CLAUSES(parser, "AUTO");
    TRY(silt_parser_expect(parser, "(", err));
    TRY(silt_column_paths_parse(parser, out, err));
    return silt_parser_expect(parser, ")", err);
}

static silt_status read_clustering(silt_parser *parser, silt_alteration *out, silt_error *err) {
    return silt_parser_accept(parser, "NONE")
               ? SILT_OK
               : silt_cluster_by_parse(parser, &out->cluster_by, err);
}

static silt_status read_feature(silt_parser *parser, silt_alteration *out, silt_error *err) {
    TRY(silt_statement_property_key(parser, &out->name, err));
    if (!silt_parser_at(parser, "TRUNCATE HISTORY")) return SILT_OK;
    return silt_fail(err, SILT_UNSUPPORTED,
                     "silt does not support TRUNCATE HISTORY; leave it out, and the feature is "
                     "dropped at once, with the history kept");
}

silt_status silt_alteration_parse(silt_parser *parser, silt_alteration *out, silt_error *err) {
    static const struct {
        const char *words;
        silt_alter_kind kind;
        silt_status (*read)(silt_parser *, silt_alteration *, silt_error *);
    } actions[] = {{"SET TBLPROPERTIES", SILT_ALTER_SET_PROPERTIES, read_set},
                   {"UNSET TBLPROPERTIES", SILT_ALTER_UNSET_PROPERTIES, read_unset},
                   {"ADD COLUMN", SILT_ALTER_ADD_COLUMNS, read_add},
                   {"ADD COLUMNS", SILT_ALTER_ADD_COLUMNS, read_add},
                   {"DROP COLUMN", SILT_ALTER_DROP_COLUMNS, read_drop},
                   {"DROP COLUMNS", SILT_ALTER_DROP_COLUMNS, read_drop},
                   {"RENAME COLUMN", SILT_ALTER_RENAME_COLUMN, read_rename},
                   {"ALTER COLUMN", SILT_ALTER_CHANGE_COLUMNS, read_changes},
                   {"CHANGE COLUMN", SILT_ALTER_CHANGE_COLUMNS, read_changes},
                   {"ALTER", SILT_ALTER_CHANGE_COLUMNS, read_changes},
                   {"CHANGE", SILT_ALTER_CHANGE_COLUMNS, read_changes},
                   {"ADD CONSTRAINT", SILT_ALTER_ADD_CONSTRAINTS, read_constraint},
                   {"DROP CONSTRAINT", SILT_ALTER_DROP_CONSTRAINT, read_dropped_constraint},
                   {"CLUSTER BY", SILT_ALTER_CLUSTER_BY, read_clustering},
                   {"DROP FEATURE", SILT_ALTER_DROP_FEATURE, read_feature}};
    REFUSE_CLAUSES(parser, "REPLACE COLUMNS", "SET LOCATION", "SET SERDE", "SET SERDEPROPERTIES",
                   "ADD PARTITION", "DROP PARTITION", "RECOVER PARTITIONS");
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (!silt_parser_accept(parser, actions[i].words)) continue;
        *out = (silt_alteration){.kind = actions[i].kind};
        TRY(actions[i].read(parser, out, err));
        return silt_statement_end(parser, err);
    }
    return silt_parser_fail(parser,
                            "a change, such as ADD COLUMN, ALTER COLUMN, RENAME COLUMN, DROP "
                            "COLUMN, ADD CONSTRAINT or SET TBLPROPERTIES",
                            err);
}
