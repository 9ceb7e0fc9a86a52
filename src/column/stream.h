/* Batches of rows, pulled by one thread at a time. An implementation's struct begins with this. */
#pragma once

#include "column/array.h"

typedef struct silt_stream {
    const silt_type *schema; /* Lives as long as the stream, as do the types of its batches. */
    /* Gives the caller a batch of plain arrays, or NULL at the end. After a failure, only close. */
    silt_status (*next)(struct silt_stream *, silt_array **batch, silt_error *);
    void (*close)(struct silt_stream *);
} silt_stream;

static inline void silt_stream_drop(silt_stream **stream) {
    if (*stream) (*stream)->close(*stream);
    *stream = NULL;
}

/* A stream of one batch, or of none if it is NULL. It takes over all that `arena` holds (which may
 * be NULL), so a schema made there stays alive. */
silt_status silt_stream_of_batch(const silt_type *schema, const silt_array *batch,
                                 silt_arena *arena, silt_stream **out, silt_error *err);
