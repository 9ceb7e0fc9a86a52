/* The table is made first and named second, so a name never stands for a table that is half made.
 */
#include "sql/create_table.h"

#include "sql/select.h"
#include "sql/session.h"
#include "sql/target.h"
#include "sql/write_options.h"
#include "store/location.h"
#include "table/define/create.h"

static silt_status open_clone_source(silt_sql_context *context,
                                     const silt_create_statement *statement, silt_snapshot **out,
                                     silt_error *err) {
    SCOPED(silt_target_release) silt_target source = {0};
    silt_as_of as_of;
    TRY(silt_time_travel_evaluate(context, statement->clone_travel, &as_of, err));
    TRY(silt_target_find(context, statement->clone_source, &source, err));
    TRY(silt_target_check_delta(&source, err));
    return silt_target_open(context, &source, as_of, out, err);
}

static silt_status read_options(silt_sql_context *context, const silt_create_statement *statement,
                                silt_create_request *out, silt_error *err) {
    silt_write_request asked = {.files = {.matching = SILT_BY_POSITION_STORE,
                                          .zone = context->zone,
                                          .progress = context->progress}};
    TRY(silt_sql_write_options(statement->write_options, context->arena, &asked, err));
    if (asked.schema_action != SILT_KEEP_SCHEMA || asked.replaces_partitions)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "mergeSchema and partitionOverwriteMode keep what a table holds; give "
                         "them to INSERT");
    if (asked.replace_where && (statement->may_replace || !statement->query))
        return silt_fail(err, SILT_INVALID,
                         "here replaceWhere can only check the first rows of a new table; use "
                         "INSERT INTO ... REPLACE WHERE");
    if (statement->write) asked = *statement->write;
    out->files = asked.files;
    out->extras = asked.extras;
    out->holds = asked.replace_where;
    return SILT_OK;
}

static silt_status create(silt_sql_context *context, const silt_create_statement *statement,
                          const silt_target *target, silt_create_request request,
                          silt_creation *out, silt_error *err) {
    TRY(read_options(context, statement, &request, err));
    /* The query may read the table, and a commit that it has not seen must be a conflict. */
    SCOPED(silt_snapshot_drop) silt_snapshot *replaced = NULL;
    if (statement->may_replace)
        TRY(silt_snapshot_find(target->store, target->root, &replaced, err));
    request.replaced = replaced;
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    if (statement->query) TRY(silt_query_run(context, statement->query, NULL, &rows, err));
    SCOPED(silt_snapshot_drop) silt_snapshot *source = NULL;
    if (statement->clone_source.name) TRY(open_clone_source(context, statement, &source, err));
    request.clone_source = source;
    request.never_replaces &= !source || (request.is_managed && !target->entry);
    request.definition = statement->definition;
    request.cluster_by = statement->cluster_by;
    request.rows = rows ? rows : statement->rows;
    TRY(silt_create_table(target->store, target->root, &request, context->arena, out, err));
    if (statement->may_replace && !out->committed)
        context->note =
            "The table at that location has this definition already, and keeps its rows; "
            "REPLACE TABLE would empty it";
    return SILT_OK;
}

static silt_status fail_exists(const silt_catalog_table *table, silt_error *err) {
    return silt_fail_as(
        err, SILT_EXISTS, "TABLE_OR_VIEW_ALREADY_EXISTS",
        "the table `%s`.`%s` already exists; choose another name, add IF NOT EXISTS, "
        "or use CREATE OR REPLACE",
        table->database, table->name);
}

/* For a table whose place is settled, by its path or by the catalog. */
static silt_status create_in_place(silt_sql_context *context,
                                   const silt_create_statement *statement, silt_error *err) {
    SCOPED(silt_target_release) silt_target target = {0};
    silt_table_name name = {silt_sql_database_of(context, statement->name), statement->name.name};
    TRY(silt_target_find(context, name, &target, err));
    target.is_parquet |= statement->is_parquet;
    TRY(silt_target_check_delta(&target, err));
    const char *location = target.root;
    if (statement->location)
        TRY(silt_location_normalize(statement->location, context->arena, &location, err));
    if (strcmp(location, target.root) != 0)
        return silt_fail_as(err, SILT_INVALID, "DELTA_TABLE_LOCATION_MISMATCH",
                            "the table lies at '%s', not at '%s'; leave out LOCATION", target.root,
                            location);
    silt_create_request request = {.is_managed = target.entry && target.entry->is_managed,
                                   .never_replaces = !target.entry && !statement->query};
    if (statement->may_replace)
        request.mode = statement->may_create ? SILT_CREATE_OR_REPLACE : SILT_CREATE_REPLACE;
    else
        request.mode = statement->if_not_exists ? SILT_CREATE_IGNORE : SILT_CREATE_NEW;
    silt_creation creation;
    return create(context, statement, &target, request, &creation, err);
}

static silt_status check_parquet_files(silt_sql_context *context,
                                       const silt_create_statement *statement,
                                       const silt_target *target, silt_error *err) {
    const silt_table_definition *definition = &statement->definition;
    if (!statement->location || statement->query || definition->schema ||
        statement->cluster_by.count || statement->write_options.count ||
        definition->partition_by.count || definition->properties.count || definition->description)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "USING PARQUET only names files that exist, and takes their columns from "
                         "them; give LOCATION alone, or write USING DELTA");
    SCOPED(silt_snapshot_drop) silt_snapshot *files = NULL;
    return silt_target_open(context, target, (silt_as_of){0}, &files, err);
}

static silt_status create_and_name(silt_sql_context *context,
                                   const silt_create_statement *statement, silt_error *err) {
    const char *warehouse = context->session->warehouse;
    silt_catalog_table table = {.database = silt_sql_database_of(context, statement->name),
                                .name = statement->name.name,
                                .location = statement->location,
                                .is_managed = !statement->location,
                                .is_parquet = statement->is_parquet};
    if (table.is_managed)
        TRY_ALLOC(table.location = silt_catalog_managed_location(warehouse, table.database,
                                                                 table.name, context->arena));
    SCOPED(silt_target_release) silt_target target = {.is_parquet = table.is_parquet};
    TRY(silt_store_open(table.location, context->session->storage, context->arena, &target.store,
                        &target.root, err));
    table.location = target.root;

    silt_creation creation = {0};
    silt_create_request request = {.mode = statement->may_replace ? SILT_CREATE_OR_REPLACE
                                                                  : SILT_CREATE_ADOPT,
                                   .never_replaces = table.is_managed || !statement->query,
                                   .is_managed = table.is_managed};
    if (table.is_parquet)
        TRY(check_parquet_files(context, statement, &target, err));
    else
        TRY(create(context, statement, &target, request, &creation, err));

    const silt_catalog_table *holder = NULL;
    silt_error caught;
    silt_status status =
        silt_catalog_add_table(warehouse, &table, context->arena, &holder, &caught);
    if (status == SILT_OK && !holder) return SILT_OK;
    /* A racing statement, or this one though it failed, may have named this very table. */
    bool is_named = status == SILT_OK ? strcmp(holder->location, table.location) == 0
                                      : strcmp(caught.class_name, SILT_COMMIT_UNKNOWN) == 0;
    /* After a conflict this table is gone, and what lies there is another's. */
    if (!is_named && status != SILT_CONFLICT)
        silt_create_undo(target.store, target.root, &creation);
    if (status != SILT_OK) return silt_error_forward(&caught, err);
    if (statement->if_not_exists || (is_named && statement->may_replace)) return SILT_OK;
    return fail_exists(holder, err);
}

static silt_status find_named(silt_sql_context *context, silt_table_name name,
                              const silt_catalog_table **out, silt_error *err) {
    return silt_catalog_find_table(context->session->warehouse, silt_sql_database_of(context, name),
                                   name.name, context->arena, out, err);
}

silt_status silt_create_statement_run(silt_sql_context *context,
                                      const silt_create_statement *statement, silt_error *err) {
    if (silt_table_name_is_path(statement->name)) return create_in_place(context, statement, err);

    const silt_catalog_table *table;
    TRY(silt_catalog_check_name(statement->name.name, err));
    TRY(find_named(context, statement->name, &table, err));
    if (!table && !statement->may_create) return silt_fail_no_table(context, statement->name, err);
    if (!table) {
        silt_error caught;
        silt_status status = create_and_name(context, statement, &caught);
        /* A racing statement may have made, named and filled the table since the look-up. */
        if (status == SILT_EXISTS && statement->if_not_exists)
            TRY(find_named(context, statement->name, &table, err));
        return status == SILT_OK || table ? SILT_OK : silt_error_forward(&caught, err);
    }
    if (statement->may_replace) return create_in_place(context, statement, err);
    return statement->if_not_exists ? SILT_OK : fail_exists(table, err);
}

silt_status silt_sql_create_table(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                                  silt_error *err) {
    (void)out;
    silt_create_statement statement;
    TRY(silt_create_statement_parse(parser, &statement, err));
    return silt_create_statement_run(context, &statement, err);
}
