#include "query/operator.h"

#include "base/settings.h"

static void close_operator(silt_stream *stream) {
    silt_operator *self = (silt_operator *)stream;
    if (self->release) self->release(self);
    silt_stream_drop(&self->input);
    silt_arena_release(&self->arena);
    free(self);
}

void *silt_operator_new(size_t size, silt_operator_next next, silt_stream **stream,
                        silt_arena *arena) {
    silt_operator *self = calloc(1, size);
    if (!self) return NULL;
    self->input = *stream;
    self->stream = (silt_stream){.next = next, .close = close_operator};
    if (self->input) self->stream.schema = self->input->schema;
    if (arena) silt_arena_adopt(&self->arena, arena);
    *stream = &self->stream;
    return self;
}

silt_status silt_operator_check_memory(size_t size, const char *clause, silt_error *err) {
    if (size <= silt_memory_limit()) return SILT_OK;
    return silt_fail_as(err, SILT_NO_MEMORY, "SILT_MEMORY_LIMIT_EXCEEDED",
                        "%s has more distinct values than fit in the memory limit of %zu bytes; "
                        "raise it with --memory-limit or SILT_MEMORY_LIMIT, or filter first",
                        clause, silt_memory_limit());
}

silt_array *silt_batch_reshape(const silt_array *batch, const silt_type *schema) {
    silt_array *result = silt_array_new(schema, batch->length);
    for (size_t i = 0; result && i < MIN(batch->child_count, result->child_count); i++)
        result->children[i] = silt_array_retain(batch->children[i]);
    return result;
}
