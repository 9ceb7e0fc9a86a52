/* Lists a tree one level at a time, each level's folders in parallel. */
#include "base/limits.h"
#include "base/pool.h"
#include "store/location.h"
#include "store/store.h"

typedef struct visit {
    const char *name; /* Relative to the top; NULL for the top itself. */
    silt_arena arena;
    silt_listing wanted;
} visit;

typedef struct walk {
    silt_store *store;
    const char *top;
    bool (*is_wanted)(const silt_entry *);
    silt_list_detail detail;
    visit *level;
} walk;

static int by_name(const void *a, const void *b) {
    return strcmp(((const silt_entry *)a)->name, ((const silt_entry *)b)->name);
}

void silt_listing_sort(silt_listing *listing) {
    if (listing->count > 1) qsort(listing->entries, listing->count, sizeof(silt_entry), by_name);
}

static silt_status visit_folder(void *context, size_t index, silt_error *err) {
    const walk *tree = context;
    visit *at = &tree->level[index];
    const char *folder = at->name ? silt_location_join(&at->arena, tree->top, at->name) : tree->top;
    TRY_ALLOC(folder);
    silt_listing all;
    TRY(tree->store->ops->list(tree->store, folder, NULL, tree->detail, &at->arena, &all, err));
    at->wanted.entries = all.entries;
    for (size_t i = 0; i < all.count; i++) {
        silt_entry entry = all.entries[i];
        if (tree->is_wanted && !tree->is_wanted(&entry)) continue;
        if (at->name) TRY_ALLOC(entry.name = silt_location_join(&at->arena, at->name, entry.name));
        at->wanted.entries[at->wanted.count++] = entry;
    }
    return SILT_OK;
}

static silt_status walk_levels(silt_store *store, const char *folder,
                               bool (*wanted)(const silt_entry *), silt_list_detail detail,
                               silt_arena *arena, silt_listing *out, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer files = {0}, next_level = {0};
    silt_buffer_append(&next_level, &(visit){0}, sizeof(visit));
    for (int depth = 0; next_level.size > 0 && !next_level.failed; depth++) {
        if (depth > SILT_MAX_FOLDER_DEPTH)
            return silt_fail(err, SILT_UNSUPPORTED,
                             "'%s' has folders more than %d deep; look for a link that loops",
                             folder, SILT_MAX_FOLDER_DEPTH);
        SCOPED(silt_buffer_release) silt_buffer level = next_level;
        next_level = (silt_buffer){0};
        walk tree = {store, folder, wanted, detail, (visit *)level.data};
        size_t count = level.size / sizeof(visit);
        silt_status status = silt_parallel_for(count, visit_folder, &tree, err);
        for (visit *at = tree.level; at < tree.level + count; at++) {
            silt_arena_adopt(arena, &at->arena);
            for (size_t i = 0; i < at->wanted.count; i++) {
                const silt_entry *entry = &at->wanted.entries[i];
                if (entry->is_folder)
                    silt_buffer_append(&next_level, &(visit){entry->name}, sizeof(visit));
                else
                    silt_buffer_append(&files, entry, sizeof *entry);
            }
        }
        TRY(status);
    }
    TRY_ALLOC(!next_level.failed);
    TRY_ALLOC(out->entries = (silt_entry *)silt_buffer_copy(&files, arena));
    out->count = files.size / sizeof(silt_entry);
    silt_listing_sort(out);
    return SILT_OK;
}

/* Whether a walk would have reached the file, whose name is a whole relative path. `copy` is a
 * copy of the name, to cut up. */
static bool is_reached(silt_entry file, char *copy, bool (*wanted)(const silt_entry *)) {
    while (copy) {
        file.name = strsep(&copy, "/");
        file.is_folder = copy != NULL;
        bool has_location =
            *file.name && strcmp(file.name, ".") != 0 && strcmp(file.name, "..") != 0;
        if (!has_location || (wanted && !wanted(&file))) return false;
    }
    return true;
}

silt_status silt_store_walk(silt_store *store, const char *folder,
                            bool (*wanted)(const silt_entry *), silt_list_detail detail,
                            silt_arena *arena, silt_listing *out, silt_error *err) {
    silt_listing all;
    bool is_whole = false;
    if (store->ops->list_small_tree)
        TRY(store->ops->list_small_tree(store, folder, arena, &all, &is_whole, err));
    if (!is_whole) return walk_levels(store, folder, wanted, detail, arena, out, err);
    *out = (silt_listing){all.entries, 0};
    for (size_t i = 0; i < all.count; i++) {
        SCOPED(silt_malloc_drop) char *copy = strdup(all.entries[i].name);
        TRY_ALLOC(copy);
        if (is_reached(all.entries[i], copy, wanted)) out->entries[out->count++] = all.entries[i];
    }
    return SILT_OK;
}
