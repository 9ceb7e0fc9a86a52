/* A small object goes up in one request. A large one goes up in parts while more is appended, and
 * appears when they are joined. Either last request may land although its reply is lost. */
#include "base/pool.h"
#include "base/settings.h"
#include "base/system.h"
#include "store/remote/objects.h"

#include <stdatomic.h>

enum {
    FIRST_PART_SIZE = 8 << 20,
    PARTS_OF_ONE_SIZE = 1000, /* Then it doubles, so that S3's 10,000 parts hold its 5 TB. */
    MOST_PARTS = 10000,
    PARTS_IN_FLIGHT = 4
};

typedef struct part {
    const silt_transfer *transfer;
    size_t number;
    silt_buffer data, receipt;
    silt_job *job;
} part;

typedef struct object_upload {
    silt_transfer transfer;
    silt_buffer pending, receipts;
    part parts[PARTS_IN_FLIGHT]; /* A ring. */
    size_t started, finished;
} object_upload;

static atomic_size_t bytes_in_flight; /* Of all uploads. */

static void release_data(part *self) {
    bytes_in_flight -= self->data.size;
    silt_buffer_release(&self->data);
    self->data = (silt_buffer){0};
}

static silt_status send_part(void *context, size_t index, silt_error *err) {
    (void)index;
    part *self = context;
    silt_status status = self->transfer->remote->service->put_part(
        self->transfer, self->number, silt_buffer_bytes(&self->data), &self->receipt, err);
    release_data(self);
    return status;
}

static silt_status finish_oldest_part(object_upload *self, silt_error *err) {
    part *oldest = &self->parts[self->finished++ % PARTS_IN_FLIGHT];
    TRY(silt_job_finish(MOVE(oldest->job), err));
    silt_buffer_append(&self->receipts, oldest->receipt.data, oldest->receipt.size);
    TRY_ALLOC(!oldest->receipt.failed && !self->receipts.failed);
    oldest->receipt.size = 0;
    return SILT_OK;
}

static silt_status start_part(object_upload *self, silt_error *err) {
    silt_transfer *transfer = &self->transfer;
    if (self->started == MOST_PARTS)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "'%s' is too large for an object; write smaller files",
                         transfer->location);
    const silt_service_ops *service = transfer->remote->service;
    if (!transfer->id && service->check_writable)
        TRY(service->check_writable(transfer, NULL, &(bool){0}, err));
    if (!transfer->id) TRY(service->begin_parts(transfer, err));
    if (self->started - self->finished == PARTS_IN_FLIGHT) TRY(finish_oldest_part(self, err));
    part *next = &self->parts[self->started++ % PARTS_IN_FLIGHT];
    *next = (part){transfer, self->started, self->pending, next->receipt};
    self->pending = (silt_buffer){0};
    bytes_in_flight += next->data.size;
    TRY_ALLOC(next->job = silt_job_start(1, send_part, next));
    while (self->finished < self->started && bytes_in_flight > silt_memory_limit() / 4)
        TRY(finish_oldest_part(self, err));
    return SILT_OK;
}

static silt_status append(silt_upload *upload, silt_bytes data, silt_error *err) {
    object_upload *self = (object_upload *)upload;
    self->transfer.size += data.size;
    while (data.size > 0) {
        size_t part_size = (size_t)FIRST_PART_SIZE << self->started / PARTS_OF_ONE_SIZE;
        size_t size = MIN(data.size, part_size - self->pending.size);
        if (size == 0) TRY(start_part(self, err));
        silt_buffer_append(&self->pending, data.data, size);
        TRY_ALLOC(!self->pending.failed);
        data = (silt_bytes){data.data + size, data.size - size};
    }
    return SILT_OK;
}

static void abort_upload(silt_upload *upload) {
    object_upload *self = (object_upload *)upload;
    for (part *each = self->parts; each < self->parts + PARTS_IN_FLIGHT; each++) {
        silt_job_cancel(each->job);
        release_data(each);
        silt_buffer_release(&each->receipt);
    }
    silt_remote *remote = self->transfer.remote;
    if (self->transfer.id && remote->service->abandon_parts)
        remote->service->abandon_parts(&self->transfer);
    silt_buffer_release(&self->pending);
    silt_buffer_release(&self->receipts);
    silt_transfer_free(&self->transfer);
}

/* After an attempt that may have landed, "the name is taken" may speak of this very upload. It is
 * reported only once the object is seen to be another's. */
static silt_status settle(object_upload *self, const silt_error *failure, silt_error *err) {
    const silt_transfer *transfer = &self->transfer;
    silt_store *store = &transfer->remote->store;
    const char *path = transfer->location;
    if (!transfer->id) {
        SCOPED(silt_buffer_release) silt_buffer found = {0};
        if (transfer->mode == SILT_PUT_IF_ABSENT &&
            silt_store_read_all(store, path, &found, NULL) == SILT_OK)
            return silt_bytes_equal(silt_buffer_bytes(&found), silt_buffer_bytes(&self->pending))
                       ? SILT_OK
                       : silt_fail(err, SILT_EXISTS, "'%s' exists already", path);
    } else if (transfer->mode == SILT_PUT_FRESH) {
        silt_entry found = {0};
        if (store->ops->stat(store, path, &found, NULL) == SILT_OK &&
            (uint64_t)found.size == transfer->size)
            return SILT_OK;
    }
    if (transfer->mode == SILT_PUT_FRESH) store->ops->remove(store, path, NULL);
    return silt_fail(err, SILT_IO, "%s", failure->message);
}

static silt_status publish(object_upload *self, silt_error *err) {
    silt_transfer *transfer = &self->transfer;
    const silt_service_ops *service = transfer->remote->service;
    SCOPED(silt_request_release) silt_request request = {"PUT", "write", transfer->location};
    if (transfer->mode == SILT_PUT_IF_ABSENT)
        silt_pairs_add(&request.headers, "if-none-match", "*");
    if (transfer->id) {
        TRY(start_part(self, err));
        while (self->finished < self->started) TRY(finish_oldest_part(self, err));
        const char *receipts = silt_buffer_copy(&self->receipts, &request.arena);
        TRY_ALLOC(receipts);
        TRY(service->describe_joining(transfer, receipts, &request, err));
    } else {
        request.body.bytes = silt_buffer_bytes(&self->pending);
        bool is_put = false;
        if (service->check_writable)
            TRY(service->check_writable(transfer, &request.body.bytes, &is_put, err));
        if (is_put) return SILT_OK;
        service->describe_put(transfer, &request);
    }
    silt_error caught;
    if (silt_request_send(transfer->remote, &request, &caught) == SILT_OK) return SILT_OK;
    return request.is_in_doubt ? settle(self, &caught, err) : silt_error_forward(&caught, err);
}

static silt_status finish(silt_upload *upload, int64_t *modified_millis, silt_error *err) {
    object_upload *self = (object_upload *)upload;
    silt_status status = publish(self, err);
    if (status == SILT_OK) self->transfer.id = NULL;
    if (modified_millis) *modified_millis = silt_now_millis();
    abort_upload(upload);
    return status;
}

silt_status silt_object_create(silt_store *store, const char *path, silt_put_mode mode,
                               silt_upload **out, silt_error *err) {
    static const struct silt_upload_ops ops = {append, finish, abort_upload};
    return silt_transfer_new(sizeof(object_upload), &ops, store, path, mode, out, err);
}
