#include "table/define/create.h"

#include "log/properties.h"
#include "log/segment.h"
#include "store/location.h"
#include "table/define/clone.h"
#include "table/define/stored.h"
#include "table/write/overwrite.h"

static bool same_nullability(const silt_type *a, const silt_type *b) {
    for (size_t i = 0; i < a->field_count; i++)
        if (a->fields[i].nullable != b->fields[i].nullable ||
            !same_nullability(a->fields[i].type, b->fields[i].type))
            return false;
    return true;
}

static silt_short_text describe_column(const silt_type *schema, size_t position) {
    silt_short_text out = {"missing"};
    if (position >= schema->field_count) return out;
    const silt_field *field = &schema->fields[position];
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_format(&text, "`%s` %s%s", field->name, silt_type_name(field->type).text,
                       field->nullable ? "" : " NOT NULL");
    silt_bytes start = silt_utf8_prefix(silt_buffer_bytes(&text), sizeof out.text - 1);
    memcpy(out.text, start.data, start.size);
    out.text[start.size] = '\0';
    return out;
}

static silt_status compare_schema(const char *root, const silt_type *given, const silt_type *found,
                                  silt_error *err) {
    size_t i = 0;
    for (; i < MIN(given->field_count, found->field_count); i++) {
        const silt_field *a = &given->fields[i], *b = &found->fields[i];
        if (!silt_name_equal(a->name, b->name) || a->nullable != b->nullable ||
            !silt_type_equal(a->type, b->type) || !same_nullability(a->type, b->type))
            break;
    }
    if (i == given->field_count && i == found->field_count) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_CREATE_TABLE_SCHEME_MISMATCH",
                        "the table at '%s' has another schema: its column %zu is %s, but the "
                        "statement's is %s; leave out the columns to take the table as it is",
                        root, i + 1, describe_column(found, i).text,
                        describe_column(given, i).text);
}

static silt_status compare_partitioning(const char *root, silt_names given,
                                        const silt_metadata *found, silt_error *err) {
    if (silt_is_partitioned_by(found, given)) return SILT_OK;
    SCOPED(silt_buffer_release) silt_buffer names = {0};
    for (size_t i = 0; i < found->partition_count; i++) {
        if (i) silt_buffer_text(&names, ", ");
        silt_quote_name_if_needed(&names, silt_partition_field(found, i)->name);
    }
    return silt_fail_as(err, SILT_INVALID, "DELTA_CREATE_TABLE_WITH_DIFFERENT_PARTITIONING",
                        "the table at '%s' is partitioned by (%s); give the same columns, or leave "
                        "out the columns and PARTITIONED BY to take the table as it is",
                        root, silt_buffer_string(&names));
}

/* A key of `a` that `b` lacks or has another value for, or NULL. */
static const char *differing_key(silt_properties a, silt_properties b) {
    for (size_t i = 0; i < a.count; i++) {
        const char *value = silt_properties_get(b, a.items[i].key);
        if (!value || !a.items[i].value || strcmp(value, a.items[i].value) != 0)
            return a.items[i].key;
    }
    return NULL;
}

static silt_status compare_properties(const char *root, silt_properties given,
                                      const silt_metadata *found, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_properties configuration, protocol_requests;
    TRY(silt_properties_check(given, &scratch, &configuration, &protocol_requests, err));
    const char *key = differing_key(configuration, found->configuration);
    if (!key) key = differing_key(found->configuration, configuration);
    if (!key) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY",
                        "the table at '%s' has other properties, such as '%s'; give all that it "
                        "has, or leave out TBLPROPERTIES",
                        root, key);
}

static silt_status compare_clustering(silt_snapshot *table, silt_column_paths given,
                                      silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_buffer_release) silt_buffer wanted = {0};
    SCOPED(silt_buffer_release) silt_buffer actual = {0};
    silt_column_paths found;
    TRY(silt_clustering_names(table, &scratch, &found, err));
    TRY(silt_column_paths_write_json(&wanted, given, err));
    TRY(silt_column_paths_write_json(&actual, found, err));
    bool agree = silt_name_equal(silt_buffer_string(&wanted), silt_buffer_string(&actual));
    TRY_ALLOC(!wanted.failed && !actual.failed);
    if (agree) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_CREATE_TABLE_WITH_DIFFERENT_CLUSTERING",
                        "the table at '%s' is clustered by %s; give the same columns, or leave out "
                        "CLUSTER BY",
                        silt_snapshot_root(table), silt_buffer_string(&actual));
}

static silt_status fail_not_empty(const char *root, const silt_create_request *request,
                                  bool is_table, silt_error *err) {
    const char *fix = is_table
                          ? "use the table that is there with CREATE TABLE name LOCATION 'path'"
                          : "make a table of Parquet files that are there with CONVERT TO DELTA";
    return silt_fail_as(
        err, SILT_EXISTS, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
        "cannot create a table at '%s', which is not empty; choose another %s, or %s", root,
        request->is_managed ? "name" : "location", fix);
}

static silt_status adopt(silt_snapshot *table, const silt_create_request *request,
                         silt_error *err) {
    const char *root = silt_snapshot_root(table);
    if (request->rows) return fail_not_empty(root, request, true, err);
    /* Such a table is what a racing or interrupted run of the same statement leaves. */
    if (request->is_managed) {
        const silt_file_list *files = NULL;
        if (silt_snapshot_version(table) == 0)
            TRY(silt_snapshot_files(table, SILT_FILES_BARE, &files, err));
        if (!files || silt_file_list_count(files) > 0)
            return fail_not_empty(root, request, true, err);
    }
    const silt_table_definition *given = &request->definition;
    const silt_metadata *found = silt_snapshot_metadata(table);
    if (given->schema) TRY(compare_schema(root, given->schema, found->schema, err));
    if (given->schema || given->partition_by.count)
        TRY(compare_partitioning(root, given->partition_by, found, err));
    if (request->cluster_by.count) TRY(compare_clustering(table, request->cluster_by, err));
    return given->properties.count ? compare_properties(root, given->properties, found, err)
                                   : SILT_OK;
}

/* Lies in the log while the rows of a new table are written to a folder that held nothing else. */
#define UNFINISHED_MARK ".creating"

static bool holds_only_log(silt_listing listing) {
    return listing.count == 1 && strcmp(listing.entries[0].name, SILT_LOG_FOLDER) == 0;
}

/* An attempt that failed or is still running may have left a log folder with no commit, and, under
 * the mark, data files. `*is_ours` is false if the folder holds anything else. */
static silt_status inspect_folder(silt_store *store, const char *root, const char *mark,
                                  silt_arena *arena, bool *is_ours, silt_creation *out,
                                  silt_error *err) {
    silt_listing listing;
    TRY(store->ops->list(store, root, NULL, SILT_LIST_NAMES, arena, &listing, err));
    *is_ours = listing.count == 0 || holds_only_log(listing);
    if (listing.count == 0)
        return silt_store_existing_folder(store, root, arena, &out->existing_folder, err);
    if (*is_ours || store->is_remote) return SILT_OK;
    silt_entry entry;
    silt_error caught;
    *is_ours = store->ops->stat(store, mark, &entry, &caught) == SILT_OK;
    return *is_ours || caught.status == SILT_NOT_FOUND ? SILT_OK : silt_error_forward(&caught, err);
}

static const char *operation_name(const silt_create_request *request, silt_arena *arena) {
    const char *verb = request->mode == SILT_CREATE_OR_REPLACE ? "CREATE OR REPLACE"
                       : request->mode == SILT_CREATE_REPLACE  ? "REPLACE"
                                                               : "CREATE";
    return silt_arena_format(arena, "%s TABLE%s", verb, request->rows ? " AS SELECT" : "");
}

static silt_status commit(silt_transaction *transaction, const silt_create_request *request,
                          const silt_metric *metrics, size_t metric_count, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_buffer_release) silt_buffer partition_by = {0};
    SCOPED(silt_buffer_release) silt_buffer properties = {0};
    SCOPED(silt_buffer_release) silt_buffer cluster_by = {0};
    const silt_table_definition *definition = &request->definition;
    TRY(silt_column_paths_write_json(&cluster_by, request->cluster_by, err));
    silt_json_write_names(&partition_by, definition->partition_by.items,
                          definition->partition_by.count);
    silt_properties_write_json(&properties, silt_transaction_metadata(transaction)->configuration);
    silt_property parameters[] = {{"partitionBy", silt_buffer_string(&partition_by)},
                                  {"properties", silt_buffer_string(&properties)},
                                  {"clusterBy", silt_buffer_string(&cluster_by)},
                                  {"isManaged", request->is_managed ? "true" : "false"},
                                  {"description", definition->description}};
    silt_operation operation = {
        .name = operation_name(request, &scratch),
        .parameters = {parameters, COUNT_OF(parameters) - (definition->description == NULL)},
        .metrics = metrics,
        .metric_count = metric_count,
        .extras = request->extras};
    TRY_ALLOC(operation.name && !partition_by.failed && !properties.failed && !cluster_by.failed);
    return silt_transaction_commit(transaction, &operation, NULL, err);
}

static silt_status define_and_commit(silt_store *store, const char *root, silt_snapshot *replaced,
                                     const silt_create_request *request, silt_arena *arena,
                                     silt_error *err) {
    if (request->clone_source) return silt_clone_commit(store, root, replaced, request, err);
    silt_table_definition definition = request->definition;
    if (!definition.schema)
        TRY_ALLOC(definition.schema = silt_type_copy_nullable(arena, request->rows->schema));
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    silt_write_totals written = {0}, removed = {0};
    TRY(silt_transaction_begin(store, root, replaced, &transaction, err));
    bool is_repeat;
    TRY(silt_transaction_repeats(transaction, &request->extras, &is_repeat, err));
    if (is_repeat) return SILT_OK;
    if (replaced)
        TRY(silt_transaction_remove_all(transaction, &removed.files, &removed.bytes, err));
    TRY(silt_transaction_define(transaction, &definition, err));
    TRY(silt_stored_validate(silt_transaction_metadata(transaction), err));
    if (request->cluster_by.count)
        TRY(silt_cluster_by_names(transaction, request->cluster_by, err));
    if (!request->rows) return commit(transaction, request, NULL, 0, err);

    TRY(silt_write_files(transaction, request->rows, &request->files, &written, err));
    if (request->holds)
        TRY(silt_overwrite_check_added(transaction, request->holds, &request->files, 0, err));
    silt_metric metrics[] = {{"numFiles", written.files},
                             {"numOutputRows", written.rows},
                             {"numOutputBytes", written.bytes},
                             {"numRemovedFiles", removed.files},
                             {"numRemovedBytes", removed.bytes}};
    return commit(transaction, request, metrics, COUNT_OF(metrics) - (replaced ? 0 : 2), err);
}

static silt_status create_under_mark(silt_store *store, const char *root, const char *mark,
                                     const silt_create_request *request, silt_arena *arena,
                                     silt_error *err) {
    TRY(silt_store_put(store, mark, SILT_PUT_HINT, silt_bytes_of(""), err));
    TRY(silt_store_sync_names(store, root, (silt_names){&mark, 1}, err));
    return define_and_commit(store, root, NULL, request, arena, err);
}

static silt_status create_new(silt_store *store, const char *root,
                              const silt_create_request *request, silt_arena *arena,
                              silt_creation *out, silt_error *err) {
    const char *mark = silt_log_path(arena, root, UNFINISHED_MARK);
    TRY_ALLOC(mark);
    bool is_ours;
    TRY(inspect_folder(store, root, mark, arena, &is_ours, out, err));
    bool ignores_files =
        request->rows && request->mode == SILT_CREATE_OR_REPLACE && !request->is_managed;
    if (!is_ours && !ignores_files) return fail_not_empty(root, request, false, err);
    if (!is_ours || !request->rows || store->is_remote)
        return define_and_commit(store, root, NULL, request, arena, err);

    silt_status status = create_under_mark(store, root, mark, request, arena, err);
    silt_listing left;
    if (status == SILT_OK ||
        (store->ops->list(store, root, NULL, SILT_LIST_NAMES, arena, &left, NULL) == SILT_OK &&
         holds_only_log(left)))
        silt_store_discard(store, out->existing_folder ? out->existing_folder : root,
                           (silt_names){&mark, 1});
    return status;
}

static silt_create_mode mode_of(const silt_create_request *request) {
    bool only_adopts = request->mode == SILT_CREATE_OR_REPLACE && request->never_replaces;
    silt_create_mode mode = only_adopts ? SILT_CREATE_ADOPT : request->mode;
    return mode == SILT_CREATE_ADOPT && request->clone_source ? SILT_CREATE_NEW : mode;
}

static silt_status create_once(silt_store *store, const char *root,
                               const silt_create_request *request, silt_arena *arena,
                               silt_creation *out, silt_error *err) {
    *out = (silt_creation){0};
    SCOPED(silt_snapshot_drop) silt_snapshot *existing = NULL;
    if (request->replaced)
        existing = silt_snapshot_retain(request->replaced);
    else
        TRY(silt_snapshot_find(store, root, &existing, err));
    silt_create_mode mode = mode_of(request);
    if (existing && mode == SILT_CREATE_IGNORE) return SILT_OK;
    if (existing && mode == SILT_CREATE_ADOPT) return adopt(existing, request, err);
    if (existing && mode == SILT_CREATE_NEW)
        return silt_fail_as(err, SILT_EXISTS, "TABLE_OR_VIEW_ALREADY_EXISTS",
                            "there is already a table at '%s'; choose another location, or replace "
                            "the table",
                            root);
    if (!existing && mode == SILT_CREATE_REPLACE)
        return silt_fail_as(err, SILT_NOT_FOUND, "TABLE_OR_VIEW_NOT_FOUND",
                            "there is no table to replace at '%s'; use CREATE OR REPLACE TABLE",
                            root);

    if (!request->definition.schema && !request->rows && mode == SILT_CREATE_ADOPT &&
        !request->is_managed)
        return silt_fail_as(
            err, SILT_NOT_FOUND, "DELTA_CREATE_EXTERNAL_TABLE_WITHOUT_TXN_LOG",
            "there is no Delta table at '%s'; check the path, list the columns of a "
            "new table, or run CONVERT TO DELTA on Parquet files there",
            root);
    if (!request->definition.schema && !request->rows && !request->clone_source)
        return silt_fail_as(err, SILT_INVALID, "DELTA_SCHEMA_NOT_PROVIDED",
                            "the table at '%s' needs columns; list them, or add AS SELECT", root);
    TRY(existing ? define_and_commit(store, root, existing, request, arena, err)
                 : create_new(store, root, request, arena, out, err));
    out->committed = true;
    return SILT_OK;
}

silt_status silt_create_table(silt_store *store, const char *root,
                              const silt_create_request *request, silt_arena *arena,
                              silt_creation *out, silt_error *err) {
    silt_error caught;
    silt_status status = create_once(store, root, request, arena, out, &caught);
    /* Whoever won the race has made a table, which the mode decides about. No rows are read again.
     */
    silt_create_mode mode = mode_of(request);
    bool is_beaten = status == SILT_CONFLICT || status == SILT_EXISTS;
    if (is_beaten && (mode == SILT_CREATE_IGNORE || mode == SILT_CREATE_ADOPT)) {
        SCOPED(silt_snapshot_drop) silt_snapshot *winner = NULL;
        *out = (silt_creation){0};
        TRY(silt_snapshot_find(store, root, &winner, err));
        if (winner) return mode == SILT_CREATE_ADOPT ? adopt(winner, request, err) : SILT_OK;
    }
    return status == SILT_OK ? SILT_OK : silt_error_forward(&caught, err);
}

static bool any_entry(const silt_entry *entry) { return entry != NULL; }

void silt_create_undo(silt_store *store, const char *root, const silt_creation *creation) {
    if (!creation->committed || !creation->existing_folder) return;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    silt_listing files;
    if (silt_store_walk(store, root, any_entry, SILT_LIST_NAMES, &scratch, &files, NULL) !=
            SILT_OK ||
        silt_snapshot_find(store, root, &table, NULL) != SILT_OK || !table ||
        silt_snapshot_version(table) != 0)
        return;
    const char **paths = ARENA_NEW(&scratch, const char *, files.count);
    if (!paths) return;
    for (size_t i = 0; i < files.count; i++) {
        paths[i] = silt_location_join(&scratch, root, files.entries[i].name);
        if (!paths[i]) return;
    }
    silt_store_discard(store, creation->existing_folder, (silt_names){paths, files.count});
}
