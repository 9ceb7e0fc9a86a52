#include "base/pool.h"
#include "store/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { ENTRIES_PER_ITEM = 256 };

typedef struct folder_scan {
    const char *folder;
    int descriptor;
    silt_listing listing;
} folder_scan;

static void close_folder(DIR **folder) {
    if (*folder) closedir(*folder);
}

/* Follows links. One that leads nowhere is listed as a file, so that reading it names the fault. An
 * entry that has gone meanwhile loses its name. */
static silt_status describe(const folder_scan *scan, silt_entry *entry, silt_error *err) {
    struct stat facts;
    if (fstatat(scan->descriptor, entry->name, &facts, 0) == 0 ||
        (errno == ENOENT &&
         fstatat(scan->descriptor, entry->name, &facts, AT_SYMLINK_NOFOLLOW) == 0))
        silt_local_describe(&facts, entry);
    else if (errno == ENOENT)
        entry->name = NULL;
    else
        return silt_local_fail(err, "list", scan->folder);
    return SILT_OK;
}

static silt_status describe_some(void *context, size_t item, silt_error *err) {
    const folder_scan *scan = context;
    size_t end = MIN((item + 1) * ENTRIES_PER_ITEM, scan->listing.count);
    for (size_t i = item * ENTRIES_PER_ITEM; i < end; i++) {
        silt_entry *entry = &scan->listing.entries[i];
        if (entry->name && !entry->is_folder && entry->size < 0) TRY(describe(scan, entry, err));
    }
    return SILT_OK;
}

static silt_status read_names(folder_scan *scan, DIR *folder, const char *after, silt_arena *arena,
                              silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer entries = {0};
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(folder);
        if (!found) break;
        const char *name = found->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) continue;
        if (after && strcmp(name, after) <= 0) continue;
        silt_entry entry = {silt_arena_text(arena, name), found->d_type == DT_DIR, -1, -1};
        TRY_ALLOC(entry.name);
        if (found->d_type == DT_LNK || found->d_type == DT_UNKNOWN)
            TRY(describe(scan, &entry, err));
        struct stat facts;
        entry.is_link = found->d_type == DT_LNK ||
                        (found->d_type == DT_UNKNOWN &&
                         fstatat(scan->descriptor, name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
                         S_ISLNK(facts.st_mode));
        silt_buffer_append(&entries, &entry, sizeof entry);
    }
    if (errno != 0) return silt_local_fail(err, "list", scan->folder);
    TRY_ALLOC(scan->listing.entries = (silt_entry *)silt_buffer_copy(&entries, arena));
    scan->listing.count = entries.size / sizeof(silt_entry);
    return SILT_OK;
}

silt_status silt_local_list(silt_store *store, const char *folder, const char *after,
                            silt_list_detail detail, silt_arena *arena, silt_listing *out,
                            silt_error *err) {
    (void)store;
    *out = (silt_listing){0};
    SCOPED(close_folder) DIR *opened = opendir(folder);
    if (!opened)
        return errno == ENOENT || errno == ENOTDIR ? SILT_OK : silt_local_fail(err, "list", folder);
    folder_scan scan = {folder, dirfd(opened)};
    TRY(read_names(&scan, opened, after, arena, err));
    size_t items = (scan.listing.count + ENTRIES_PER_ITEM - 1) / ENTRIES_PER_ITEM;
    if (detail == SILT_LIST_DETAILS) TRY(silt_parallel_for(items, describe_some, &scan, err));

    out->entries = scan.listing.entries;
    for (size_t i = 0; i < scan.listing.count; i++)
        if (out->entries[i].name) out->entries[out->count++] = out->entries[i];
    silt_listing_sort(out);
    return SILT_OK;
}
