/* The new values of updated rows, which wait for their file's turn: in memory, and then on disk. */
#pragma once

#include "column/spill.h"

#include <pthread.h>

/* What the queues of one operation share. Threads may use different queues together. */
typedef struct silt_value_store {
    const silt_type *schema; /* Of every batch. */
    size_t room;             /* The bytes that may still be kept in memory. */
    pthread_mutex_t lock;
    silt_spill spill;
} silt_value_store;

/* Zero but for `store` is empty. */
typedef struct silt_value_queue {
    silt_value_store *store;
    silt_buffer entries;
    uint64_t size; /* Of all its batches, in memory or not. */
} silt_value_queue;

silt_status silt_value_queue_add(silt_value_queue *queue, const silt_array *batch, silt_error *err);
void silt_value_queue_release(silt_value_queue *queue);

/* Zero but for `queue` is at its start. Reading leaves the queue as it is. */
typedef struct silt_value_reader {
    const silt_value_queue *queue;
    size_t next_entry;
    silt_array *batch;
    size_t taken;
} silt_value_reader;

/* At least one row and at most `most`, as they lie together in one of the queue's batches. */
silt_status silt_value_reader_take_some(silt_value_reader *reader, size_t most, silt_array **out,
                                        silt_error *err);
static inline void silt_value_reader_release(silt_value_reader *reader) {
    silt_array_drop(&reader->batch);
}
