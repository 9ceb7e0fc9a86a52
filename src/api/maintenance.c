#include "api/arguments.h"
#include "log/cleanup.h"
#include "log/compaction.h"
#include "log/manifest.h"
#include "table/define/create.h"
#include "table/maintain/repair.h"
#include "table/maintain/restore.h"
#include "table/maintain/vacuum.h"

#include <silt/maintenance.h>

/* One block: the pointers, NULL, and the texts. */
static silt_status list_for_caller(silt_names names, char ***out, silt_error *err) {
    if (!out) return SILT_OK;
    size_t size = (names.count + 1) * sizeof(char *);
    for (size_t i = 0; i < names.count; i++) size += strlen(names.items[i]) + 1;
    char **list = (char **)malloc(size);
    TRY_ALLOC(list);
    char *next = (char *)(list + names.count + 1);
    for (size_t i = 0; i < names.count; i++) {
        list[i] = next;
        next = stpcpy(next, names.items[i]) + 1;
    }
    list[names.count] = NULL;
    *out = list;
    return SILT_OK;
}

silt_status silt_table_vacuum(silt_table *table, const silt_vacuum_options *options,
                              const silt_write_options *commit, char ***files, silt_error *err) {
    READ_OPTIONS(silt_vacuum_options, given, options);
    READ_WRITE_OPTIONS(commit_given, write, arena, commit);
    silt_vacuum_request request = {.has_retention = given.has_retention,
                                   .retention_hours = given.retention_hours,
                                   .skips_retention_check = given.skip_retention_check,
                                   .is_lite = given.lite,
                                   .is_dry_run = given.dry_run,
                                   .kept_versions = given.keep_versions,
                                   .kept_version_count = given.keep_version_count,
                                   .extras = write.extras,
                                   .progress = commit_given.progress};
    silt_names deleted;
    TRY(silt_vacuum(table->snapshot, &request, &arena, &deleted, err));
    return silt_result_status(list_for_caller(deleted, files, err), !given.dry_run, err);
}

silt_status silt_table_restore(silt_table *table, silt_point to, bool ignore_missing_files,
                               const silt_write_options *commit, silt_restore_result **out,
                               silt_error *err) {
    READ_WRITE_OPTIONS(commit_given, write, arena, commit);
    silt_restore_request request = {.ignores_missing_files = ignore_missing_files,
                                    .extras = write.extras};
    TRY(silt_as_of_from_point(to, &request.as_of, err));
    /* Allocated first: nothing may fail once the commit has landed. */
    SCOPED(silt_malloc_drop) silt_restore_result *result = malloc(sizeof *result);
    TRY_ALLOC(result);
    TRY(silt_restore(table->snapshot, &request, result, err));
    if (out) *out = MOVE(result);
    return SILT_OK;
}

silt_status silt_table_clone(silt_table *source, const char *path,
                             const silt_write_options *options, silt_error *err) {
    READ_WRITE_OPTIONS(commit_given, write, arena, options);
    silt_create_request request = {
        .mode = commit_given.mode == SILT_MODE_OVERWRITE ? SILT_CREATE_OR_REPLACE
                : commit_given.mode == SILT_MODE_IGNORE  ? SILT_CREATE_IGNORE
                                                         : SILT_CREATE_NEW,
        .definition = {.properties = write.properties,
                       .name = commit_given.name,
                       .description = commit_given.description},
        .clone_source = source->snapshot,
        .extras = write.extras};
    SCOPED(silt_store_drop) silt_store *store = NULL;
    const char *root;
    silt_creation creation;
    TRY(silt_store_open(path, commit_given.storage, &arena, &store, &root, err));
    return silt_create_table(store, root, &request, &arena, &creation, err);
}

silt_status silt_table_repair(silt_table *table, bool dry_run, const silt_write_options *commit,
                              char ***files, silt_error *err) {
    READ_WRITE_OPTIONS(commit_given, write, arena, commit);
    silt_names missing;
    TRY(silt_repair(table->snapshot, dry_run, &write.extras, &arena, &missing, err));
    return silt_result_status(list_for_caller(missing, files, err), !dry_run, err);
}

silt_status silt_table_generate_manifest(silt_table *table, silt_error *err) {
    return silt_manifest_generate(table->snapshot, err);
}

silt_status silt_table_clean_log(silt_table *table, silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *latest = NULL;
    TRY(silt_snapshot_refresh(table->snapshot, &latest, err));
    return silt_log_cleanup(latest, false, err);
}

silt_status silt_table_compact_log(silt_table *table, int64_t first, int64_t last,
                                   silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *latest = NULL;
    TRY(silt_snapshot_refresh(table->snapshot, &latest, err));
    return silt_log_compact(latest, first, last, err);
}
