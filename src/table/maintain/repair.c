#include "table/maintain/repair.h"

#include "base/pool.h"
#include "log/deletion_vector.h"
#include "store/location.h"

typedef struct search {
    silt_store *store;
    const char **locations, **vectors;
} search;

static silt_status look_for(silt_store *store, const char **location, silt_error *err) {
    silt_entry entry;
    silt_status status = *location ? store->ops->stat(store, *location, &entry, err) : SILT_OK;
    if (status == SILT_OK) *location = NULL;
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

static silt_status look_for_file(void *context, size_t index, silt_error *err) {
    const search *all = context;
    TRY(look_for(all->store, &all->locations[index], err));
    if (all->locations[index]) return SILT_OK;
    all->locations[index] = all->vectors[index];
    return look_for(all->store, &all->locations[index], err);
}

silt_status silt_find_missing(const silt_snapshot *table, const silt_file_action *files,
                              size_t count, bool checks_vectors, silt_arena *arena,
                              const char ***out, silt_error *err) {
    const char *root = silt_snapshot_root(table);
    search all = {silt_snapshot_store(table), ARENA_NEW(arena, const char *, count),
                  ARENA_NEW(arena, const char *, count)};
    TRY_ALLOC(all.locations && all.vectors);
    for (size_t i = 0; i < count; i++) {
        TRY(silt_location_from_uri(root, files[i].path, arena, &all.locations[i], err));
        if (checks_vectors && files[i].vector)
            TRY(silt_vector_location(root, files[i].vector, arena, &all.vectors[i], err));
    }
    *out = all.locations;
    return silt_parallel_for(count, look_for_file, &all, err);
}

silt_status silt_repair(silt_snapshot *table, bool is_dry_run, const silt_commit_extras *extras,
                        silt_arena *arena, silt_names *out, silt_error *err) {
    const silt_file_list *list;
    TRY(silt_snapshot_files(table, SILT_FILES_WHOLE, &list, err));
    size_t count = silt_file_list_count(list), found = 0;
    SCOPED(silt_malloc_drop) silt_file_action *files = calloc(count + 1, sizeof *files);
    TRY_ALLOC(files);
    for (size_t i = 0; i < count; i++) files[i] = silt_file_list_get(list, i);
    const char **paths;
    TRY(silt_find_missing(table, files, count, false, arena, &paths, err));
    for (size_t i = 0; i < count; i++) {
        if (!paths[i]) continue;
        files[found] = files[i];
        TRY_ALLOC(paths[found++] = silt_arena_copy(arena, files[i].path.data, files[i].path.size));
    }
    *out = (silt_names){paths, found};
    if (is_dry_run || !found) return SILT_OK;

    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    TRY(silt_transaction_begin(silt_snapshot_store(table), silt_snapshot_root(table), table,
                               &transaction, err));
    for (size_t i = 0; i < found; i++)
        TRY(silt_transaction_remove(transaction, &files[i], true, err));
    silt_metric removed = {"numRemovedFiles", (int64_t)found};
    silt_operation operation = {"FSCK", .metrics = &removed, .metric_count = 1, .extras = *extras};
    return silt_transaction_commit(transaction, &operation, NULL, err);
}
