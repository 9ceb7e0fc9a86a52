#include "table/define/clone.h"

#include "base/system.h"
#include "log/adopt.h"
#include "log/deletion_vector.h"
#include "log/properties.h"
#include "store/location.h"

/* The scheme and host of a URL; empty for a local path. */
static silt_bytes storage_of(const char *location) {
    if (silt_location_is_local(location)) return (silt_bytes){location, 0};
    const char *host = strchr(location, '/');
    host += strspn(host, "/");
    return (silt_bytes){location, (size_t)(host - location) + strcspn(host, "/")};
}

static silt_status check_target(const char *root, silt_snapshot *replaced, const char *source,
                                silt_error *err) {
    if (!silt_bytes_equal(storage_of(root), storage_of(source)))
        return silt_fail(err, SILT_UNSUPPORTED,
                         "a clone at '%s' could not reach the files of '%s'; put it on the same "
                         "storage, or copy the rows with CREATE TABLE AS SELECT",
                         root, source);
    if (strcmp(root, source) == 0)
        return silt_fail_as(err, SILT_INVALID, "DELTA_CLONE_AMBIGUOUS_TARGET",
                            "'%s' cannot be its own clone; use RESTORE", root);
    if (!replaced) return SILT_OK;
    const silt_file_list *list;
    TRY(silt_snapshot_files(replaced, SILT_FILES_BARE, &list, err));
    if (silt_file_list_count(list) == 0) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_UNSUPPORTED_NON_EMPTY_CLONE",
                        "the table at '%s' has files, so a clone cannot replace it; TRUNCATE it "
                        "first, or choose another location",
                        root);
}

static silt_status clone_metadata(const silt_snapshot *source, silt_arena *arena,
                                  silt_metadata *out, silt_error *err) {
    /* The clone numbers its rows anew, so it must not see the ids that the source's files hold. */
    static const char *const of_source_alone[] = {
        "delta.rowTracking.materializedRowIdColumnName",
        "delta.rowTracking.materializedRowCommitVersionColumnName",
        "delta.requireCheckpointProtectionBeforeVersion"};
    char id[SILT_UUID_SIZE];
    TRY(silt_uuid_new(id, err));
    *out = *silt_snapshot_metadata(source);
    TRY_ALLOC(out->id = silt_arena_text(arena, id));
    out->name = out->description = NULL;
    out->created_millis = silt_now_millis();
    for (size_t i = 0; i < COUNT_OF(of_source_alone); i++)
        TRY(silt_properties_put(&out->configuration, of_source_alone[i], NULL, arena, err));
    return SILT_OK;
}

static silt_status add_file(silt_transaction *transaction, const char *source,
                            silt_file_action file, silt_arena *scratch, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer uri = {0}, vector_uri = {0};
    const char *location;
    TRY(silt_location_from_uri(source, file.path, scratch, &location, err));
    silt_uri_write_location(&uri, location);
    file.path = silt_buffer_bytes(&uri);
    silt_vector_descriptor vector;
    if (file.vector && file.vector->storage != 'i') {
        TRY(silt_vector_location(source, file.vector, scratch, &location, err));
        silt_uri_write_location(&vector_uri, location);
        vector = *file.vector;
        vector.storage = 'p';
        vector.path_or_data = silt_buffer_bytes(&vector_uri);
        file.vector = &vector;
    }
    TRY_ALLOC(!uri.failed && !vector_uri.failed);
    file.data_change = true;
    file.has_row_ids = false;
    return silt_transaction_add(transaction, &file, SILT_FILE_EXISTING, err);
}

static silt_status commit(silt_transaction *transaction, const silt_create_request *request,
                          const silt_file_list *files, silt_arena *arena, silt_error *err) {
    const silt_snapshot *source = request->clone_source;
    silt_property parameters[] = {
        {"source", silt_arena_format(arena, "delta.`%s`", silt_snapshot_root(source))},
        {"sourceVersion", silt_arena_format(arena, "%" PRId64, silt_snapshot_version(source))}};
    TRY_ALLOC(parameters[0].value && parameters[1].value);
    silt_metric metrics[] = {{"sourceTableSize", silt_file_list_total_size(files)},
                             {"sourceNumOfFiles", (int64_t)silt_file_list_count(files)},
                             {"numRemovedFiles", 0},
                             {"numCopiedFiles", 0},
                             {"removedFilesSize", 0},
                             {"copiedFilesSize", 0}};
    silt_operation operation = {"CLONE",
                                {parameters, COUNT_OF(parameters)},
                                metrics,
                                COUNT_OF(metrics),
                                .extras = request->extras};
    return silt_transaction_commit(transaction, &operation, NULL, err);
}

silt_status silt_clone_commit(silt_store *store, const char *root, silt_snapshot *replaced,
                              const silt_create_request *request, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0}, scratch = {0};
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    silt_snapshot *source = request->clone_source;
    const silt_table_definition *given = &request->definition;
    silt_metadata metadata;
    TRY(check_target(root, replaced, silt_snapshot_root(source), err));
    TRY(clone_metadata(source, &arena, &metadata, err));
    TRY(silt_transaction_begin(store, root, replaced, &transaction, err));
    if (replaced) silt_transaction_read_all(transaction);
    TRY(silt_transaction_adopt(transaction, source, &metadata, err));
    silt_metadata_change change = {
        .set = given->properties, .name = given->name, .description = given->description};
    TRY(silt_transaction_alter(transaction, &change, err));
    for (size_t i = 0; i < given->properties.count; i++)
        if (silt_is_constraint_key(given->properties.items[i].key))
            return silt_fail(err, SILT_INVALID,
                             "a clone's rows are not read, so it takes no new constraint; add it "
                             "with ALTER TABLE afterwards");
    const silt_file_list *files;
    TRY(silt_snapshot_files(source, SILT_FILES_WHOLE, &files, err));
    for (size_t i = 0; i < silt_file_list_count(files); i++, silt_arena_reset(&scratch))
        TRY(add_file(transaction, silt_snapshot_root(source), silt_file_list_get(files, i),
                     &scratch, err));
    return commit(transaction, request, files, &arena, err);
}
