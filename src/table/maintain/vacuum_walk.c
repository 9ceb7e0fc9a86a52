#include "table/maintain/vacuum_walk.h"

#include "base/pool.h"
#include "log/partition_path.h"
#include "log/segment.h"
#include "store/location.h"

enum { FOLDERS_AT_ONCE = 256 };

typedef struct wave {
    silt_store *store;
    silt_vacuum_folder *folders;
    silt_arena arenas[FOLDERS_AT_ONCE];
} wave;

static silt_status list_folder(void *context, size_t index, silt_error *err) {
    wave *next = context;
    silt_vacuum_folder *folder = &next->folders[index];
    return next->store->ops->list(next->store, folder->location, NULL, SILT_LIST_DETAILS,
                                  &next->arenas[index], &folder->files, err);
}

static bool holds_log(silt_listing entries) {
    for (size_t i = 0; i < entries.count; i++)
        if (strcmp(entries.entries[i].name, SILT_LOG_FOLDER) == 0) return true;
    return false;
}

static silt_status is_hidden(const silt_metadata *metadata, const char *name, silt_arena *arena,
                             bool *out, silt_error *err) {
    if (name[0] != '_' && name[0] != '.') {
        /* UniForm keeps Iceberg's log there. */
        *out = !*name || (strcmp(name, "metadata") == 0 &&
                          silt_properties_get(metadata->configuration,
                                              "delta.universalFormat.enabledFormats"));
        return SILT_OK;
    }
    const char *column;
    silt_bytes value;
    TRY(silt_partition_folder_read(silt_bytes_of(name), arena, &column, &value, err));
    *out = strcmp(name, "_change_data") != 0 &&
           !(column && silt_partition_column_find(metadata, silt_bytes_of(column), 0) >= 0);
    return SILT_OK;
}

/* Leaves the folder with its files, and appends its folders to the tree. */
static silt_status sort_out(const silt_metadata *metadata, const silt_interner *only,
                            size_t position, silt_arena *arena, silt_vacuum_tree *tree,
                            silt_error *err) {
    silt_listing all = tree->folders[position].files, files = {all.entries, 0};
    bool is_other_table = position > 0 && holds_log(all);
    for (size_t i = 0; !is_other_table && i < all.count; i++) {
        silt_entry entry = all.entries[i];
        bool hidden;
        TRY(is_hidden(metadata, entry.name, arena, &hidden, err));
        tree->has_links |= entry.is_link;
        if (hidden || entry.is_link) continue;
        TRY_ALLOC(entry.name =
                      silt_location_join(arena, tree->folders[position].location, entry.name));
        if (!entry.is_folder) {
            files.entries[files.count++] = entry;
        } else if (!only || silt_interner_find(only, silt_bytes_of(entry.name)) >= 0) {
            TRY_ALLOC(tree->folders = silt_arena_grow(arena, tree->folders, tree->count,
                                                      sizeof *tree->folders));
            tree->folders[tree->count++] = (silt_vacuum_folder){entry.name, position};
        }
    }
    tree->folders[position].entry_count = all.count;
    tree->folders[position].files = files;
    return SILT_OK;
}

silt_status silt_vacuum_walk(const silt_snapshot *table, const silt_interner *only,
                             const silt_progress *progress, silt_arena *arena,
                             silt_vacuum_tree *out, silt_error *err) {
    *out = (silt_vacuum_tree){silt_arena_grow(arena, NULL, 0, sizeof *out->folders), 1};
    TRY_ALLOC(out->folders);
    out->folders[0] = (silt_vacuum_folder){silt_snapshot_root(table)};
    for (size_t done = 0; done < out->count;) {
        TRY(silt_progress_report(progress, "folders", done, out->count, err));
        wave next = {silt_snapshot_store(table), out->folders + done};
        size_t count = MIN(out->count - done, (size_t)FOLDERS_AT_ONCE);
        silt_status status = silt_parallel_for(count, list_folder, &next, err);
        for (size_t i = 0; i < count; i++) silt_arena_adopt(arena, &next.arenas[i]);
        TRY(status);
        for (size_t i = 0; i < count; i++)
            TRY(sort_out(silt_snapshot_metadata(table), only, done++, arena, out, err));
    }
    return SILT_OK;
}
