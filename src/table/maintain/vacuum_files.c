#include "table/maintain/vacuum_files.h"

#include "log/deletion_vector.h"
#include "log/tombstones.h"
#include "store/location.h"

static silt_bytes bare_name(const char *location) {
    return silt_bytes_of(strrchr(location, '/') + 1);
}

static bool is_plainly_inside(const char *root, const char *location) {
    size_t size = strlen(root);
    return strncmp(location, root, size) == 0 && location[size] == '/' &&
           !strstr(location + size, "//");
}

static silt_status need_location(silt_needed_files *needed, const char *location, silt_error *err) {
    bool is_inside = is_plainly_inside(needed->root, location);
    TRY_ALLOC(silt_interner_add(&needed->keys,
                                is_inside ? silt_bytes_of(location) : bare_name(location)) >= 0);
    if (!silt_location_is_local(location) || (is_inside && !needed->resolves_links)) return SILT_OK;
    SCOPED(silt_malloc_drop) char *target = realpath(location, NULL);
    if (target && strcmp(target, location) != 0)
        TRY_ALLOC(silt_interner_add(&needed->keys, bare_name(target)) >= 0);
    return SILT_OK;
}

/* The second is NULL unless a file holds a vector for the first. */
static silt_status locate(const char *root, const silt_file_action *file, silt_arena *arena,
                          const char *locations[2], silt_error *err) {
    locations[1] = NULL;
    TRY(silt_location_from_uri(root, file->path, arena, &locations[0], err));
    return file->vector ? silt_vector_location(root, file->vector, arena, &locations[1], err)
                        : SILT_OK;
}

static silt_status need_file(void *context, const silt_file_action *file, silt_error *err) {
    silt_needed_files *needed = context;
    const char *locations[2];
    silt_arena_reset(&needed->scratch);
    TRY(locate(needed->root, file, &needed->scratch, locations, err));
    for (size_t i = 0; i < 2 && locations[i]; i++) TRY(need_location(needed, locations[i], err));
    if (!memchr(file->path.data, '%', file->path.size)) return SILT_OK;
    /* Some writers log a path without escaping it. */
    const char *literal =
        silt_arena_format(&needed->scratch, "%s/%.*s", needed->root, BYTES_ARGS(file->path));
    TRY_ALLOC(literal && silt_interner_add(&needed->keys, silt_bytes_of(literal)) >= 0);
    return SILT_OK;
}

silt_status silt_needed_add_version(silt_needed_files *needed, silt_snapshot *version,
                                    silt_error *err) {
    const silt_file_list *list;
    TRY(silt_snapshot_files(version, SILT_FILES_BARE, &list, err));
    for (size_t i = 0; i < silt_file_list_count(list); i++) {
        silt_file_action file = silt_file_list_get(list, i);
        TRY(need_file(needed, &file, err));
    }
    return SILT_OK;
}

/* A checkpoint forgets removals by the retention of its day, which may have been shorter. */
static silt_status visit_history(silt_snapshot *latest, int64_t since_millis,
                                 silt_tombstone_visitor visit, void *context, silt_error *err) {
    TRY(silt_tombstones_visit(latest, since_millis, visit, context, err));
    return silt_tombstones_visit_log(latest, since_millis, visit, context, err);
}

silt_status silt_needed_add_history(silt_needed_files *needed, silt_snapshot *latest,
                                    int64_t since_millis, silt_error *err) {
    return visit_history(latest, since_millis, need_file, needed, err);
}

bool silt_is_needed(const silt_needed_files *needed, const char *location) {
    return silt_interner_find(&needed->keys, silt_bytes_of(location)) >= 0 ||
           silt_interner_find(&needed->keys, bare_name(location)) >= 0;
}

void silt_needed_release(silt_needed_files *needed) {
    silt_interner_release(&needed->keys);
    silt_arena_release(&needed->scratch);
}

typedef struct retired_files {
    const char *root;
    silt_interner *locations;
    silt_arena *scratch;
} retired_files;

static silt_status retire_file(void *context, const silt_file_action *file, silt_error *err) {
    const retired_files *retired = context;
    const char *locations[2];
    silt_arena_reset(retired->scratch);
    TRY(locate(retired->root, file, retired->scratch, locations, err));
    for (size_t i = 0; i < 2 && locations[i]; i++) {
        const char *path = locations[i];
        if (!is_plainly_inside(retired->root, path)) continue;
        for (size_t end = strlen(path), top = strlen(retired->root); end > top; end--)
            if (!path[end] || path[end] == '/')
                TRY_ALLOC(silt_interner_add(retired->locations, (silt_bytes){path, end}) >= 0);
    }
    return SILT_OK;
}

silt_status silt_retired_files(silt_snapshot *latest, silt_interner *out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    return visit_history(latest, INT64_MIN, retire_file,
                         &(retired_files){silt_snapshot_root(latest), out, &scratch}, err);
}
