#include "column/stream.h"

typedef struct batch_stream {
    silt_stream stream;
    silt_array *batch;
    silt_arena arena;
} batch_stream;

static silt_status next_batch(silt_stream *stream, silt_array **batch, silt_error *err) {
    (void)err;
    *batch = MOVE(((batch_stream *)stream)->batch);
    return SILT_OK;
}

static void close_batch_stream(silt_stream *stream) {
    batch_stream *self = (batch_stream *)stream;
    silt_array_drop(&self->batch);
    silt_arena_release(&self->arena);
    free(self);
}

silt_status silt_stream_of_batch(const silt_type *schema, const silt_array *batch,
                                 silt_arena *arena, silt_stream **out, silt_error *err) {
    batch_stream *self = calloc(1, sizeof *self);
    TRY_ALLOC(self);
    self->stream = (silt_stream){schema, next_batch, close_batch_stream};
    self->batch = silt_array_retain(batch);
    if (arena) silt_arena_adopt(&self->arena, arena);
    *out = &self->stream;
    return SILT_OK;
}
