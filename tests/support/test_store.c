#include "support/test_store.h"
#include "base/pool.h"

#include <unistd.h>

typedef struct test_upload {
    silt_upload upload;
    test_store *owner;
    silt_upload *inner;
    char *path;
} test_upload;

/* Gives whether this is the call that must fail. */
static bool enter(test_store *self, const char *verb, const char *path) {
    if (self->before) self->before(self, verb, path);
    pthread_mutex_lock(&self->lock);
    bool fails = ++self->calls == self->failing_call;
    self->in_flight++;
    self->most_in_flight = MAX(self->most_in_flight, self->in_flight);
    silt_buffer_format(&self->journal, "%s %s\n", verb, path);
    pthread_mutex_unlock(&self->lock);
    if (self->delay_millis > 0) {
        silt_blocking_begin();
        usleep((useconds_t)self->delay_millis * 1000);
        silt_blocking_end();
    }
    return fails;
}

static silt_status leave(test_store *self, bool fails, silt_status status, const char *path,
                         silt_error *err) {
    pthread_mutex_lock(&self->lock);
    self->in_flight--;
    pthread_mutex_unlock(&self->lock);
    return fails ? silt_fail(err, SILT_IO, "the test failed a call on '%s'", path) : status;
}

/* Needs `store`, `path` and `err` in scope. */
#define PASS_ON(verb, call)                                                                        \
    __extension__({                                                                                \
        test_store *self = (test_store *)store;                                                    \
        bool fails = enter(self, verb, path);                                                      \
        silt_status done = !fails || self->fail_after_doing ? (call) : SILT_OK;                    \
        leave(self, fails, done, path, err);                                                       \
    })
#define INNER(verb, ...) self->inner->ops->verb(self->inner, __VA_ARGS__)

static void count_bytes(silt_store *store, uint64_t size) {
    __atomic_fetch_add(&((test_store *)store)->bytes_read, size, __ATOMIC_RELAXED);
}

static silt_status read_ranges(silt_store *store, const char *path, const silt_range *ranges,
                               size_t count, silt_error *err) {
    for (size_t i = 0; i < count; i++) count_bytes(store, ranges[i].size);
    return PASS_ON("read", INNER(read, path, ranges, count, err));
}

static silt_status read_tail(silt_store *store, const char *path, size_t size, silt_buffer *out,
                             uint64_t *file_size, silt_error *err) {
    TRY(PASS_ON("read", INNER(read_tail, path, size, out, file_size, err)));
    count_bytes(store, MIN(size, *file_size));
    return SILT_OK;
}

static silt_status list(silt_store *store, const char *path, const char *after,
                        silt_list_detail detail, silt_arena *arena, silt_listing *out,
                        silt_error *err) {
    return PASS_ON("list", INNER(list, path, after, detail, arena, out, err));
}

static silt_status stat_path(silt_store *store, const char *path, silt_entry *out,
                             silt_error *err) {
    return PASS_ON("stat", INNER(stat, path, out, err));
}

static silt_status sync_folder(silt_store *store, const char *path, silt_error *err) {
    return PASS_ON("sync", INNER(sync_folder, path, err));
}

static silt_status remove_file(silt_store *store, const char *path, silt_error *err) {
    return PASS_ON("remove", INNER(remove, path, err));
}

static silt_status remove_folder(silt_store *store, const char *path, silt_error *err) {
    return PASS_ON("remove", INNER(remove_folder, path, err));
}

static silt_status remove_tree(silt_store *store, const char *path, silt_error *err) {
    return PASS_ON("remove", INNER(remove_tree, path, err));
}

static silt_status append(silt_upload *upload, silt_bytes data, silt_error *err) {
    test_upload *file = (test_upload *)upload;
    silt_store *store = &file->owner->store;
    const char *path = file->path;
    return PASS_ON("append", file->inner->ops->append(file->inner, data, err));
}

static void abort_upload(silt_upload *upload) {
    test_upload *file = (test_upload *)upload;
    silt_upload_drop(&file->inner);
    free(file->path);
    free(file);
}

static silt_status finish_inner(test_upload *file, int64_t *modified_millis, silt_error *err) {
    silt_upload *inner = MOVE(file->inner);
    return inner->ops->finish(inner, modified_millis, err);
}

static silt_status finish(silt_upload *upload, int64_t *modified_millis, silt_error *err) {
    test_upload *file = (test_upload *)upload;
    silt_store *store = &file->owner->store;
    const char *path = file->path;
    silt_status status = PASS_ON("finish", finish_inner(file, modified_millis, err));
    abort_upload(upload);
    return status;
}

static silt_status create(silt_store *store, const char *path, silt_put_mode mode,
                          silt_upload **out, silt_error *err) {
    static const struct silt_upload_ops ops = {append, finish, abort_upload};
    SCOPED(silt_upload_drop) silt_upload *inner = NULL;
    TRY(PASS_ON("create", INNER(create, path, mode, &inner, err)));
    test_upload *file = malloc(sizeof *file);
    *file = (test_upload){{&ops}, (test_store *)store, MOVE(inner), strdup(path)};
    *out = &file->upload;
    return SILT_OK;
}

static void destroy(silt_store *store) {
    test_store *self = (test_store *)store;
    silt_store_drop(&self->inner);
    silt_buffer_release(&self->journal);
    free(self);
}

test_store *test_store_new(silt_store *inner) {
    static const struct silt_store_ops ops = {
        .read = read_ranges,
        .read_tail = read_tail,
        .list = list,
        .stat = stat_path,
        .create = create,
        .sync_folder = sync_folder,
        .remove = remove_file,
        .remove_folder = remove_folder,
        .remove_tree = remove_tree,
        .destroy = destroy,
    };
    test_store *self = malloc(sizeof *self);
    *self = (test_store){.store = {.ops = &ops, .references = 1},
                         .inner = silt_store_retain(inner),
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    return self;
}

void test_store_reset(test_store *store) {
    store->calls = store->most_in_flight = 0;
    store->bytes_read = store->journal.size = 0;
}

int test_store_count(test_store *store, const char *words) {
    int count = 0;
    const char *rest = silt_buffer_string(&store->journal);
    for (; (rest = strstr(rest, words)) && (rest = strchr(rest, '\n')); rest++) count++;
    return count;
}
