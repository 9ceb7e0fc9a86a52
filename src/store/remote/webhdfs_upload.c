/* A file is written under a hidden name and then renamed. An append to HDFS cannot be repeated
 * safely, so the contents wait here, on disk once they are large, and go up in one request. */
#include "base/system.h"
#include "store/local.h"
#include "store/location.h"
#include "store/remote/webhdfs.h"

#include <errno.h>

enum { MOST_IN_MEMORY = 8 << 20 };

typedef struct hdfs_upload {
    silt_transfer transfer;
    silt_buffer pending;
    FILE *spool;
} hdfs_upload;

static void abort_upload(silt_upload *upload) {
    hdfs_upload *self = (hdfs_upload *)upload;
    if (self->spool) (void)fclose(self->spool);
    silt_buffer_release(&self->pending);
    silt_transfer_free(&self->transfer);
}

static silt_status spool(hdfs_upload *self, silt_bytes data, silt_error *err) {
    if (self->spool && fwrite(data.data, 1, data.size, self->spool) == data.size &&
        fflush(self->spool) == 0)
        return SILT_OK;
    return silt_fail(
        err, SILT_IO,
        "cannot hold '%s' in a temporary file in '%s': %s; set TMPDIR to a folder with more room",
        self->transfer.location, silt_temporary_folder(), strerror(errno));
}

static silt_status append(silt_upload *upload, silt_bytes data, silt_error *err) {
    hdfs_upload *self = (hdfs_upload *)upload;
    self->transfer.size += data.size;
    if (self->transfer.size <= MOST_IN_MEMORY) {
        silt_buffer_append(&self->pending, data.data, data.size);
        TRY_ALLOC(!self->pending.failed);
        return SILT_OK;
    }
    if (!self->spool) {
        self->spool = silt_temporary_file();
        TRY(spool(self, silt_buffer_bytes(&self->pending), err));
        silt_buffer_release(&self->pending);
    }
    return spool(self, data, err);
}

/* Each attempt has its own name, so that one that arrives late spoils nothing. */
static silt_status write_aside(hdfs_upload *self, const char **aside, silt_error *err) {
    silt_transfer *transfer = &self->transfer;
    silt_store *store = &transfer->remote->store;
    for (int failures = 1;; failures++) {
        TRY(silt_location_aside(transfer->location, &transfer->arena, aside, err));
        SCOPED(silt_request_release)
        silt_request request = {
            "PUT", "write", *aside, .is_sent_once = true,
            .body = {{silt_buffer_bytes(&self->pending).data, transfer->size}, self->spool}};
        silt_pairs_add(&request.query, "op", "CREATE");
        silt_pairs_add(&request.query, "createflag", "create,sync_block");
        silt_pairs_add(&request.headers, "content-type", "application/octet-stream");
        silt_error caught;
        if (silt_request_send(transfer->remote, &request, &caught) == SILT_OK) return SILT_OK;
        if (request.reply.was_sent) store->ops->remove(store, *aside, NULL);
        if (!silt_request_pause(transfer->remote, &request, failures))
            return silt_fail_as(err, SILT_IO, SILT_STORAGE_REFUSED, "%s", caught.message);
    }
}

/* After a rename with no clear answer. Only this upload knows the hidden name, so the rename landed
 * if that is gone and the file is in its place. */
static silt_status settle(const silt_transfer *transfer, const char *aside,
                          const silt_error *failure, silt_error *err) {
    silt_store *store = &transfer->remote->store;
    silt_entry found = {0};
    silt_status status = store->ops->stat(store, aside, &found, NULL);
    if (status == SILT_NOT_FOUND &&
        store->ops->stat(store, transfer->location, &found, NULL) == SILT_OK &&
        (uint64_t)found.size == transfer->size)
        return SILT_OK;
    store->ops->remove(store, aside, NULL);
    if (status == SILT_OK && failure->status == SILT_EXISTS)
        return silt_error_forward(failure, err);
    return silt_fail(err, SILT_IO, "%s", failure->message);
}

static silt_status publish(hdfs_upload *self, silt_error *err) {
    const silt_transfer *transfer = &self->transfer;
    silt_remote *remote = transfer->remote;
    const char *aside, *destination;
    TRY(silt_remote_path(remote, transfer->location, &destination, err));
    TRY(write_aside(self, &aside, err));
    SCOPED(silt_request_release) silt_request request = {"PUT", "rename", aside};
    bool replaces = transfer->mode == SILT_PUT_REPLACE || transfer->mode == SILT_PUT_HINT;
    silt_pairs_add(&request.query, "op", "RENAME");
    silt_pairs_add(&request.query, "destination", destination);
    silt_pairs_add(&request.query, "renameoptions", replaces ? "OVERWRITE" : "NONE");
    silt_error caught;
    silt_status status = silt_request_send(remote, &request, &caught);
    /* A gateway that ignores the options refuses a taken name with {"boolean":false}. */
    if (status == SILT_OK && !strstr(silt_buffer_string(&request.reply.body), "false"))
        return SILT_OK;
    if (status == SILT_OK || status == SILT_EXISTS)
        silt_error_set(&caught, SILT_EXISTS, NULL, "'%s' exists already", transfer->location);
    if (request.is_in_doubt) return settle(transfer, aside, &caught, err);
    remote->store.ops->remove(&remote->store, aside, NULL);
    return silt_error_forward(&caught, err);
}

static silt_status finish(silt_upload *upload, int64_t *modified_millis, silt_error *err) {
    silt_status status = publish((hdfs_upload *)upload, err);
    if (modified_millis) *modified_millis = silt_now_millis();
    abort_upload(upload);
    return status;
}

silt_status silt_webhdfs_create(silt_store *store, const char *path, silt_put_mode mode,
                                silt_upload **out, silt_error *err) {
    static const struct silt_upload_ops ops = {append, finish, abort_upload};
    return silt_transfer_new(sizeof(hdfs_upload), &ops, store, path, mode, out, err);
}
