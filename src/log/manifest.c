#include "log/manifest.h"

#include "base/interner.h"
#include "base/pool.h"
#include "log/partition_path.h"
#include "log/properties.h"
#include "store/location.h"

#define MANIFEST_FOLDER "_symlink_format_manifest"
#define MANIFEST_NAME "manifest"
#define MANIFEST_PROPERTY "delta.compatibility.symlinkFormatManifest.enabled"

typedef struct manifests {
    silt_store *store;
    const char *folder;
    silt_arena arena;
    silt_interner paths;
    silt_buffer *texts; /* By the number of the path. */
} manifests;

static void manifests_release(manifests *all) {
    for (size_t i = 0; i < all->paths.count; i++) silt_buffer_release(&all->texts[i]);
    silt_interner_release(&all->paths);
    silt_arena_release(&all->arena);
}

static silt_status add_file(manifests *all, const silt_snapshot *table,
                            const silt_file_action *file, silt_arena *scratch, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer path = {0};
    const silt_metadata *metadata = silt_snapshot_metadata(table);
    silt_buffer_text(&path, all->folder);
    for (size_t i = 0; i < metadata->partition_count; i++) {
        silt_buffer_byte(&path, '/');
        silt_partition_folder_write(&path, silt_partition_column_name(metadata, i),
                                    file->partition_values[i]);
    }
    silt_buffer_text(&path, "/" MANIFEST_NAME);
    int64_t number = path.failed ? -1 : silt_interner_add(&all->paths, silt_buffer_bytes(&path));
    TRY_ALLOC(number >= 0);
    const char *location;
    TRY(silt_location_from_uri(silt_snapshot_root(table), file->path, scratch, &location, err));
    if (strpbrk(location, "\r\n"))
        return silt_fail(err, SILT_UNSUPPORTED,
                         "a manifest cannot list '%.*s', whose name holds a line break; rewrite it "
                         "with OPTIMIZE",
                         BYTES_ARGS(file->path));
    silt_buffer_format(&all->texts[number], "%s%s\n",
                       silt_location_is_local(location) ? "file:" : "", location);
    TRY_ALLOC(!all->texts[number].failed);
    return SILT_OK;
}

static silt_status put_manifest(void *context, size_t index, silt_error *err) {
    const manifests *all = context;
    return silt_store_put(all->store, silt_interner_key(&all->paths, index).data, SILT_PUT_REPLACE,
                          silt_buffer_bytes(&all->texts[index]), err);
}

static bool is_ours(const silt_entry *entry) {
    return !entry->is_link && (entry->is_folder || strcmp(entry->name, MANIFEST_NAME) == 0);
}

static silt_status remove_stale(manifests *all, silt_error *err) {
    silt_listing found;
    TRY(silt_store_walk(all->store, all->folder, is_ours, SILT_LIST_NAMES, &all->arena, &found,
                        err));
    const char **stale = ARENA_NEW(&all->arena, const char *, found.count);
    TRY_ALLOC(stale);
    size_t count = 0;
    for (size_t i = 0; i < found.count; i++) {
        TRY_ALLOC(stale[count] =
                      silt_location_join(&all->arena, all->folder, found.entries[i].name));
        count += silt_interner_find(&all->paths, silt_bytes_of(stale[count])) < 0;
    }
    return silt_store_remove_all(all->store, (silt_names){stale, count}, err);
}

static silt_status refuse_link(manifests *all, const char *root, silt_error *err) {
    silt_listing entries = {0};
    if (!all->store->is_remote)
        TRY(all->store->ops->list(all->store, root, "_", SILT_LIST_NAMES, &all->arena, &entries,
                                  err));
    for (size_t i = 0; i < entries.count; i++)
        if (entries.entries[i].is_link && strcmp(entries.entries[i].name, MANIFEST_FOLDER) == 0)
            return silt_fail(
                err, SILT_INVALID,
                "'%s' is a symbolic link, through which silt changes nothing; remove it",
                all->folder);
    return SILT_OK;
}

static silt_status check_listable(const silt_metadata *metadata, silt_snapshot *table,
                                  silt_error *err) {
    if (metadata->mapping != SILT_MAPPING_NONE)
        return silt_fail_as(err, SILT_UNSUPPORTED,
                            "DELTA_UNSUPPORTED_MANIFEST_GENERATION_WITH_COLUMN_MAPPING",
                            "the files of a table with column mapping lack its column names, so a "
                            "manifest would mislead; copy the rows to a table without it");
    if (!table) return SILT_OK;
    const silt_file_list *list;
    TRY(silt_snapshot_files(table, SILT_FILES_BARE, &list, err));
    for (size_t i = 0; i < silt_file_list_count(list); i++)
        if (silt_file_list_get(list, i).vector)
            return silt_fail_as(
                err, SILT_UNSUPPORTED, "DELTA_UNSUPPORTED_GENERATE_WITH_DELETION_VECTORS",
                "a manifest would show the rows that deletion vectors hide; run REORG "
                "TABLE ... APPLY (PURGE) first");
    return SILT_OK;
}

silt_status silt_manifest_generate(silt_snapshot *table, silt_error *err) {
    SCOPED(manifests_release) manifests all = {silt_snapshot_store(table)};
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_metadata *metadata = silt_snapshot_metadata(table);
    TRY(check_listable(metadata, table, err));
    const silt_file_list *list;
    TRY(silt_snapshot_files(table, SILT_FILES_BARE, &list, err));
    TRY_ALLOC(all.folder =
                  silt_location_join(&all.arena, silt_snapshot_root(table), MANIFEST_FOLDER));
    TRY_ALLOC(all.texts =
                  ARENA_NEW(&all.arena, silt_buffer, silt_file_list_partition_count(list) + 1));
    TRY(refuse_link(&all, silt_snapshot_root(table), err));
    for (size_t i = 0; i < silt_file_list_count(list); i++, silt_arena_reset(&scratch)) {
        silt_file_action file = silt_file_list_get(list, i);
        TRY(add_file(&all, table, &file, &scratch, err));
    }
    if (metadata->partition_count == 0) { /* It has its manifest even without files. */
        const char *path = silt_location_join(&all.arena, all.folder, MANIFEST_NAME);
        TRY_ALLOC(path && silt_interner_add(&all.paths, silt_bytes_of(path)) >= 0);
    }
    TRY(silt_parallel_for(all.paths.count, put_manifest, &all, err));
    return remove_stale(&all, err);
}

bool silt_manifest_is_kept(const silt_metadata *metadata) {
    return silt_property_flag(metadata, MANIFEST_PROPERTY);
}

silt_status silt_manifest_check(const silt_metadata *metadata, silt_snapshot *base,
                                silt_error *err) {
    if (!silt_manifest_is_kept(metadata)) return SILT_OK;
    if (silt_property_flag(metadata, "delta.enableDeletionVectors"))
        return silt_fail_as(err, SILT_INVALID, "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED",
                            "a manifest would show the rows that deletion vectors hide; set "
                            "delta.enableDeletionVectors or " MANIFEST_PROPERTY " to false");
    bool is_new = base && !silt_manifest_is_kept(silt_snapshot_metadata(base));
    return check_listable(metadata, is_new ? base : NULL, err);
}

/* A slow writer may overwrite a newer one's manifests, so it looks at the log again afterwards. */
silt_status silt_manifest_update(silt_store *store, const char *root, silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *latest = NULL;
    TRY(silt_snapshot_open(store, root, (silt_as_of){SILT_LATEST}, &latest, err));
    for (;;) {
        SCOPED(silt_snapshot_drop) silt_snapshot *listed = MOVE(latest);
        TRY(silt_manifest_generate(listed, err));
        TRY(silt_snapshot_refresh(listed, &latest, err));
        if (silt_snapshot_version(latest) == silt_snapshot_version(listed)) return SILT_OK;
    }
}
