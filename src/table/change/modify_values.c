#include "table/change/modify_values.h"

enum { ARRAY_OVERHEAD = 256 };

typedef struct entry {
    silt_array *batch; /* NULL if it is on disk, */
    uint64_t position; /* here. */
} entry;

static size_t entry_count(const silt_value_queue *queue) {
    return queue->entries.size / sizeof(entry);
}

silt_status silt_value_queue_add(silt_value_queue *queue, const silt_array *batch,
                                 silt_error *err) {
    silt_value_store *store = queue->store;
    TRY_ALLOC(silt_buffer_reserve(&queue->entries, sizeof(entry)));
    size_t size = silt_array_size(batch) + ARRAY_OVERHEAD * (batch->child_count + 1);
    queue->size += size;
    silt_status status = SILT_OK;
    pthread_mutex_lock(&store->lock);
    entry added = {.position = store->spill.size};
    if (size <= store->room) {
        store->room -= size;
        added.batch = silt_array_retain(batch);
    } else {
        status = silt_spill_write(&store->spill, batch, err);
    }
    pthread_mutex_unlock(&store->lock);
    silt_buffer_append(&queue->entries, &added, sizeof added);
    return status;
}

void silt_value_queue_release(silt_value_queue *queue) {
    for (size_t i = 0; i < entry_count(queue); i++)
        silt_array_drop(&((entry *)queue->entries.data)[i].batch);
    silt_buffer_release(&queue->entries);
}

static silt_status refill(silt_value_reader *reader, silt_error *err) {
    if (reader->batch && reader->taken < reader->batch->length) return SILT_OK;
    if (reader->next_entry == entry_count(reader->queue))
        return silt_fail(err, SILT_CORRUPT,
                         "a data file changed while it was being updated; run the operation again");
    entry next = ((const entry *)reader->queue->entries.data)[reader->next_entry++];
    silt_array_drop(&reader->batch);
    reader->taken = 0;
    if (next.batch) {
        reader->batch = silt_array_retain(next.batch);
        return SILT_OK;
    }
    silt_value_store *store = reader->queue->store;
    pthread_mutex_lock(&store->lock);
    silt_status status =
        silt_spill_read(&store->spill, store->schema, &next.position, &reader->batch, err);
    pthread_mutex_unlock(&store->lock);
    return status;
}

silt_status silt_value_reader_take_some(silt_value_reader *reader, size_t most, silt_array **out,
                                        silt_error *err) {
    TRY(refill(reader, err));
    size_t count = MIN(most, reader->batch->length - reader->taken);
    TRY_ALLOC(*out = silt_array_slice(reader->batch, reader->taken, count));
    reader->taken += count;
    return SILT_OK;
}
