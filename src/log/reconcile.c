#include "log/reconcile.h"

/* A path alone is the key of its logical file without a vector, and also tells if it was added. */
enum { SEEN = 1, ADDED = 2 };

/* The same for every spelling of a path. It is part of `path`, or in `scratch`. */
static silt_bytes path_key(silt_bytes path, silt_buffer *scratch) {
    if (path.size > 5 && memcmp(path.data, "file:/", 6) == 0)
        path = (silt_bytes){path.data + 5, path.size - 5};
    while (path.size > 1 && path.data[0] == '/' && path.data[1] == '/')
        path = (silt_bytes){path.data + 1, path.size - 1};
    if (!path.size || !memchr(path.data, '%', path.size)) return path;
    scratch->size = 0;
    silt_percent_decode(scratch, path);
    return silt_buffer_bytes(scratch);
}

static silt_bytes vector_key(int64_t path_number, const silt_vector_descriptor *vector,
                             silt_buffer *scratch) {
    scratch->size = 0;
    silt_buffer_byte(scratch, '\0'); /* No path starts so. */
    silt_buffer_append(scratch, &path_number, sizeof path_number);
    silt_buffer_append(scratch, &vector->offset, sizeof vector->offset);
    silt_buffer_byte(scratch, vector->storage);
    silt_buffer_append(scratch, vector->path_or_data.data, vector->path_or_data.size);
    return silt_buffer_bytes(scratch);
}

static int64_t add_key(silt_reconciler *reconciler, silt_bytes key, silt_buffer *scratch) {
    bool is_lasting = reconciler->borrows_paths && key.data != scratch->data;
    int64_t number =
        (is_lasting ? silt_interner_borrow : silt_interner_add)(&reconciler->keys, key);
    if (reconciler->marks.size < reconciler->keys.count) silt_buffer_byte(&reconciler->marks, 0);
    scratch->failed |= number < 0 || reconciler->marks.failed;
    return number;
}

static bool counts(const char *marks, silt_file_kind kind, int64_t path, int64_t file) {
    return !(file >= 0 && (marks[file] & SEEN)) &&
           !(kind == SILT_FILE_ADD && (marks[path] & ADDED));
}

bool silt_reconciler_admit(silt_reconciler *reconciler, const silt_file_action *action,
                           silt_buffer *scratch) {
    int64_t path = add_key(reconciler, path_key(action->path, scratch), scratch), file = path;
    if (action->vector)
        file = add_key(reconciler, vector_key(path, action->vector, scratch), scratch);
    if (scratch->failed) return false;
    char *marks = reconciler->marks.data;
    bool is_admitted = counts(marks, action->kind, path, file);
    marks[file] |= SEEN;
    /* An add that was itself removed has still replaced the older ones of its path. */
    if (action->kind == SILT_FILE_ADD) marks[path] |= ADDED;
    return is_admitted;
}

silt_status silt_reconcile_sets(silt_reconciler *reconciler, silt_action_set *const *sets,
                                size_t count, silt_buffer *counting, silt_error *err) {
    enum { PREFETCH_DISTANCE = 6 };
    SCOPED(silt_buffer_release) silt_buffer scratch = {0};
    for (size_t i = count; i-- > 0;) {
        const silt_action_set *set = sets[i];
        for (size_t row = set ? set->file_count : 0; row-- > 0;) {
            const silt_file_action *action = &set->files[row].action;
            if (row >= PREFETCH_DISTANCE) {
                silt_bytes coming = set->files[row - PREFETCH_DISTANCE].action.path;
                __builtin_prefetch(coming.data);
                __builtin_prefetch(coming.data + coming.size);
            }
            if (action->kind != SILT_FILE_CDC &&
                silt_reconciler_admit(reconciler, action, &scratch))
                silt_buffer_append(counting, &(silt_action_place){(uint32_t)i, (uint32_t)row},
                                   sizeof(silt_action_place));
        }
    }
    TRY_ALLOC(!scratch.failed && !counting->failed);
    return SILT_OK;
}

bool silt_reconciler_allows(const silt_reconciler *reconciler, silt_file_kind kind, silt_bytes path,
                            const silt_vector_descriptor *vector, silt_buffer *scratch) {
    if (!reconciler->keys.count) return true;
    int64_t number = silt_interner_find(&reconciler->keys, path_key(path, scratch));
    if (number < 0) return true;
    int64_t file = vector
                       ? silt_interner_find(&reconciler->keys, vector_key(number, vector, scratch))
                       : number;
    return counts(reconciler->marks.data, kind, number, file);
}

void silt_reconciler_release(silt_reconciler *reconciler) {
    silt_interner_release(&reconciler->keys);
    silt_buffer_release(&reconciler->marks);
}

bool silt_reconciler_admit_other(silt_reconciler *reconciler, const silt_json *action,
                                 silt_buffer *scratch) {
    const char *name = silt_json_string(silt_json_get(action, "appId"));
    if (!name) name = silt_json_string(silt_json_get(action, "domain"));
    size_t count = reconciler->keys.count;
    scratch->size = 0;
    silt_buffer_format(scratch, "%s %s", action->key.data, name ? name : "");
    add_key(reconciler, silt_buffer_bytes(scratch), scratch);
    return reconciler->keys.count > count || silt_bytes_is(action->key, "commitInfo");
}

silt_status silt_check_compacted(const silt_action_set *set, const char *path, silt_error *err) {
    SCOPED(silt_reconciler_release) silt_reconciler seen = {0};
    SCOPED(silt_buffer_release) silt_buffer scratch = {0};
    bool is_reconciled = true;
    for (size_t i = 0; is_reconciled && i < set->other_count; i++)
        is_reconciled = silt_reconciler_admit_other(&seen, set->others[i], &scratch);
    for (size_t i = 0; is_reconciled && i < set->file_count; i++)
        is_reconciled = set->files[i].action.kind == SILT_FILE_CDC ||
                        silt_reconciler_admit(&seen, &set->files[i].action, &scratch);
    TRY_ALLOC(!scratch.failed);
    if (is_reconciled) return SILT_OK;
    return silt_fail(err, SILT_CORRUPT,
                     "'%s' holds actions that contradict each other; delete it, and restore any "
                     "missing commit that it stands for",
                     path);
}
