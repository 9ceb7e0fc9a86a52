/* The operations that are the same on every service. */
#include "base/pool.h"
#include "store/remote/remote.h"

/* Reading past a gap this small costs less than another request. */
enum { LARGEST_GAP = 256 << 10, LARGEST_MERGED = 8 << 20 };

#define READING(path)                                                                              \
    { .method = "GET", .verb = "read", .location = (path) }

/* From `Content-Range: bytes 0-9/10`; -1 if the reply does not say. */
static int64_t size_in_range_header(const silt_request *request) {
    const char *range = silt_http_header(&request->reply, "content-range");
    const char *slash = range ? strchr(range, '/') : NULL;
    return slash ? silt_reply_number(slash + 1) : -1;
}

/* `*out` is short if the file is. */
static silt_status fetch(silt_remote *remote, silt_request *request, uint64_t offset, size_t size,
                         silt_bytes *out, silt_error *err) {
    *out = (silt_bytes){"", 0};
    TRY(remote->service->ask_for_range(request, offset, size, err));
    silt_error caught;
    silt_status status = silt_request_send(remote, request, &caught);
    if (status == SILT_CORRUPT) return SILT_OK;
    if (status != SILT_OK) return silt_error_forward(&caught, err);
    *out = silt_buffer_bytes(&request->reply.body);
    /* HTTP lets a server answer a Range header with the whole file. */
    bool is_whole_file = request->reply.status == 200 && request->headers.count > 0;
    size_t skipped = is_whole_file ? MIN(offset, out->size) : 0;
    *out = (silt_bytes){out->data + skipped, MIN(out->size - skipped, size)};
    return SILT_OK;
}

typedef struct reading {
    silt_remote *remote;
    const char *path;
    const silt_range *ranges;
    const size_t *starts; /* Of each run of ranges that one request serves, then the count. */
} reading;

static silt_status read_run(void *context, size_t run, silt_error *err) {
    const reading *job = context;
    const silt_range *first = job->ranges + job->starts[run];
    const silt_range *last = job->ranges + job->starts[run + 1] - 1;
    size_t size = last->offset + last->size - first->offset;
    if (size == 0) return SILT_OK;
    SCOPED(silt_request_release) silt_request request = READING(job->path);
    silt_bytes data;
    TRY(fetch(job->remote, &request, first->offset, size, &data, err));
    if (data.size < size) return silt_store_fail_short(job->path, first->offset + size, err);
    for (const silt_range *range = first; range <= last; range++)
        if (range->size)
            memcpy(range->into, data.data + (range->offset - first->offset), range->size);
    return SILT_OK;
}

static bool joins_run(const silt_range *first, const silt_range *range) {
    uint64_t end = range[-1].offset + range[-1].size;
    return range->offset >= end && range->offset - end <= LARGEST_GAP &&
           range->offset + range->size - first->offset <= LARGEST_MERGED;
}

silt_status silt_remote_read(silt_store *store, const char *path, const silt_range *ranges,
                             size_t count, silt_error *err) {
    SCOPED(silt_malloc_drop) size_t *starts = calloc(count + 1, sizeof *starts);
    TRY_ALLOC(starts);
    size_t runs = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || !joins_run(&ranges[starts[runs - 1]], &ranges[i])) starts[runs++] = i;
    starts[runs] = count;
    reading job = {(silt_remote *)store, path, ranges, starts};
    return silt_parallel_for(runs, read_run, &job, err);
}

static silt_status append_tail(silt_buffer *out, silt_bytes data, size_t size, silt_error *err) {
    size = MIN(size, data.size);
    silt_buffer_append(out, data.data + data.size - size, size);
    TRY_ALLOC(!out->failed);
    return SILT_OK;
}

/* Without suffix ranges the size is needed first. Asking for the start tells it, and is all that a
 * small file takes. */
static silt_status read_tail_in_steps(silt_remote *remote, const char *path, size_t size,
                                      silt_buffer *out, uint64_t *file_size, silt_error *err) {
    SCOPED(silt_request_release) silt_request request = READING(path);
    silt_bytes start;
    TRY(fetch(remote, &request, 0, MAX(size, 1), &start, err));
    silt_entry file = {.size = start.size < size ? (int64_t)start.size
                                                 : size_in_range_header(&request)};
    if (file.size < 0) TRY(remote->store.ops->stat(&remote->store, path, &file, err));
    *file_size = (uint64_t)file.size;
    if (*file_size == start.size) return append_tail(out, start, size, err);
    size = MIN(size, *file_size);
    char *into = silt_buffer_reserve(out, size);
    TRY_ALLOC(into);
    TRY(silt_store_read(&remote->store, path, *file_size - size, size, into, err));
    out->size += size;
    return SILT_OK;
}

silt_status silt_remote_read_tail(silt_store *store, const char *path, size_t size,
                                  silt_buffer *out, uint64_t *file_size, silt_error *err) {
    silt_remote *remote = (silt_remote *)store;
    bool wants_all = size > INT64_MAX;
    if (!wants_all && !remote->service->has_suffix_ranges)
        return read_tail_in_steps(remote, path, size, out, file_size, err);
    SCOPED(silt_request_release) silt_request request = READING(path);
    char range[32];
    (void)snprintf(range, sizeof range, "bytes=-%zu", MAX(size, 1));
    if (!wants_all) silt_pairs_add(&request.headers, "range", range);
    silt_error caught;
    silt_status status = silt_request_send(remote, &request, &caught);
    *file_size = 0;
    if (status == SILT_CORRUPT) return SILT_OK; /* No range fits an empty file. */
    if (status != SILT_OK) return silt_error_forward(&caught, err);
    silt_bytes data = silt_buffer_bytes(&request.reply.body);
    int64_t whole =
        request.reply.status == 206 ? size_in_range_header(&request) : (int64_t)data.size;
    if (whole < 0 || data.size < MIN(size, (uint64_t)whole) || data.size > (uint64_t)whole)
        return silt_request_fail_odd(&request, err);
    *file_size = (uint64_t)whole;
    return append_tail(out, data, size, err);
}

/* It asks for one byte too many, which only a longer file has. */
silt_status silt_remote_read_expected_tail(silt_store *store, const char *path, uint64_t expected,
                                           size_t size, silt_buffer *out, bool *is_read,
                                           silt_error *err) {
    SCOPED(silt_request_release) silt_request request = READING(path);
    silt_bytes data;
    TRY(fetch((silt_remote *)store, &request, expected - size, size + 1, &data, err));
    *is_read = data.size == size;
    return *is_read ? append_tail(out, data, size, err) : SILT_OK;
}

silt_status silt_page_add(silt_page *page, silt_entry entry, silt_error *err) {
    const char *name = entry.name;
    if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
        (page->after && strcmp(name, page->after) <= 0))
        return SILT_OK;
    TRY_ALLOC(entry.name = silt_arena_text(page->arena, name));
    silt_buffer_append(&page->entries, &entry, sizeof entry);
    TRY_ALLOC(!page->entries.failed);
    return SILT_OK;
}

void silt_page_release(silt_page *page) { silt_buffer_release(&page->entries); }

silt_status silt_page_turn(silt_remote *remote, silt_page *page, silt_error *err) {
    const char *previous = page->marker;
    TRY(remote->service->list_page(remote, page, err));
    if (!previous || !page->marker || strcmp(previous, page->marker) != 0) return SILT_OK;
    return silt_request_fail_odd(&(silt_request){.verb = "list", .location = page->folder}, err);
}

silt_status silt_page_finish(const silt_page *page, silt_listing *out, silt_error *err) {
    TRY_ALLOC(out->entries = (silt_entry *)silt_buffer_copy(&page->entries, page->arena));
    out->count = page->entries.size / sizeof(silt_entry);
    silt_listing_sort(out);
    return SILT_OK;
}

silt_status silt_remote_list(silt_store *store, const char *folder, const char *after,
                             silt_list_detail detail, silt_arena *arena, silt_listing *out,
                             silt_error *err) {
    (void)detail;
    SCOPED(silt_page_release) silt_page page = {.folder = folder, .after = after, .arena = arena};
    do {
        TRY(silt_page_turn((silt_remote *)store, &page, err));
    } while (page.marker);
    return silt_page_finish(&page, out, err);
}

silt_status silt_remote_delete(silt_remote *remote, silt_request *request, silt_error *err) {
    request->method = "DELETE";
    request->verb = "delete";
    silt_error caught;
    silt_status status = silt_request_send(remote, request, &caught);
    return status == SILT_OK || status == SILT_NOT_FOUND ? SILT_OK
                                                         : silt_error_forward(&caught, err);
}

silt_status silt_transfer_new(size_t size, const struct silt_upload_ops *ops, silt_store *store,
                              const char *path, silt_put_mode mode, silt_upload **out,
                              silt_error *err) {
    silt_transfer *transfer = calloc(1, size);
    TRY_ALLOC(transfer);
    *transfer = (silt_transfer){{ops}, (silt_remote *)silt_store_retain(store), .mode = mode};
    SCOPED(silt_upload_drop) silt_upload *upload = &transfer->upload;
    TRY_ALLOC(transfer->location = silt_arena_text(&transfer->arena, path));
    *out = MOVE(upload);
    return SILT_OK;
}

void silt_transfer_free(silt_transfer *transfer) {
    silt_arena_release(&transfer->arena);
    silt_store_drop(&(silt_store *){&transfer->remote->store});
    free(transfer);
}

silt_status silt_remote_skip(silt_store *store, const char *folder, silt_error *err) {
    (void)store, (void)folder, (void)err;
    return SILT_OK;
}
