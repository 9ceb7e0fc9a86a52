#include "sql/target.h"

#include "sql/session.h"
#include "table/convert/parquet_folder.h"

silt_status silt_fail_no_table(silt_sql_context *context, silt_table_name name, silt_error *err) {
    const char *database = silt_sql_database_of(context, name);
    silt_names tables;
    TRY(silt_catalog_list_tables(context->session->warehouse, database, context->arena, &tables,
                                 err));
    const char *likely = silt_names_closest(tables, name.name);
    silt_error_set(err, SILT_NOT_FOUND, "TABLE_OR_VIEW_NOT_FOUND",
                   "there is no table or view `%s`.`%s` in the warehouse '%s'; ", database,
                   name.name, context->session->warehouse);
    if (likely)
        silt_error_suffix(err, "did you mean `%s`?", likely);
    else
        silt_error_suffix(err, "see SHOW TABLES, or name a folder as delta.`path`");
    return SILT_NOT_FOUND;
}

static silt_status find_entry(silt_sql_context *context, silt_table_name name,
                              const silt_catalog_table **out, silt_error *err) {
    if (silt_sql_is_view(context, name))
        return silt_fail_as(err, SILT_INVALID, "EXPECT_TABLE_NOT_VIEW",
                            "`%s` is a temporary view, and this needs a table; name one",
                            name.name);
    if (name.qualifier && strpbrk(name.name, "/."))
        return silt_fail_as(err, SILT_UNSUPPORTED, "UNSUPPORTED_DATASOURCE_FOR_DIRECT_QUERY",
                            "this statement takes no %s files; use delta.`path`, or query "
                            "parquet.`path`, csv.`path` or json.`path`",
                            name.qualifier);
    TRY(silt_catalog_find_table(context->session->warehouse, silt_sql_database_of(context, name),
                                name.name, context->arena, out, err));
    return *out ? SILT_OK : silt_fail_no_table(context, name, err);
}

silt_status silt_target_find(silt_sql_context *context, silt_table_name name, silt_target *out,
                             silt_error *err) {
    if (silt_table_name_is_path(name)) {
        out->is_parquet = silt_name_equal(name.qualifier, "parquet");
        return silt_store_open(name.name, context->session->storage, context->arena, &out->store,
                               &out->root, err);
    }
    TRY(find_entry(context, name, &out->entry, err));
    out->is_parquet = out->entry->is_parquet;
    TRY_ALLOC(out->full_name = silt_arena_format(context->arena, SILT_CATALOG_NAME ".%s.%s",
                                                 out->entry->database, out->entry->name));
    return silt_store_open(out->entry->location, context->session->storage, context->arena,
                           &out->store, &out->root, err);
}

silt_status silt_target_check_delta(const silt_target *target, silt_error *err) {
    if (!target->is_parquet) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_ONLY_OPERATION",
                        "'%s' is named as Parquet files, and this needs a Delta table; run CONVERT "
                        "TO DELTA on it, or name it as delta.`path`",
                        target->root);
}

silt_status silt_target_open(silt_sql_context *context, const silt_target *target, silt_as_of as_of,
                             silt_snapshot **out, silt_error *err) {
    if (as_of.kind != SILT_LATEST) TRY(silt_target_check_delta(target, err));
    if (!target->is_parquet)
        return silt_snapshot_open(target->store, target->root, as_of, out, err);
    silt_parquet_folder_options options = {context->zone, context->session->truncate_timestamps,
                                           context->progress};
    return silt_parquet_folder_open(target->store, target->root, &options, out, err);
}

silt_status silt_target_find_delta(silt_sql_context *context, silt_table_name name,
                                   silt_target *target, silt_snapshot **out, silt_error *err) {
    TRY(silt_target_find(context, name, target, err));
    TRY(silt_target_check_delta(target, err));
    return silt_target_open(context, target, (silt_as_of){0}, out, err);
}

silt_status silt_sql_open_delta(silt_sql_context *context, silt_table_name name,
                                silt_snapshot **out, silt_error *err) {
    SCOPED(silt_target_release) silt_target target = {0};
    return silt_target_find_delta(context, name, &target, out, err);
}

silt_status silt_sql_locate(silt_sql_context *context, silt_table_name name, silt_store **store,
                            const char **root, silt_error *err) {
    SCOPED(silt_target_release) silt_target target = {0};
    TRY(silt_target_find(context, name, &target, err));
    TRY(silt_target_check_delta(&target, err));
    *store = MOVE(target.store);
    *root = target.root;
    return SILT_OK;
}
