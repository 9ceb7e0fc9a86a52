/* Bytes that grow at the end. Zero is an empty buffer. A failed allocation sticks and later appends
 * do nothing, so one check at the end is enough. */
#pragma once

#include "base/arena.h"

#include <stdarg.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct silt_buffer {
    char *data; /* A block: see base/block.h. */
    size_t size, capacity;
    bool failed;
} silt_buffer;

bool silt_buffer_grow(silt_buffer *buffer, size_t extra);

/* Room for `extra` more bytes, or NULL. The caller adds what it wrote to `size`. */
static inline char *silt_buffer_reserve(silt_buffer *buffer, size_t extra) {
    if (extra >= buffer->capacity - buffer->size && !silt_buffer_grow(buffer, extra)) return NULL;
    return buffer->data + buffer->size;
}

static inline void silt_buffer_append(silt_buffer *buffer, const void *data, size_t size) {
    char *end = silt_buffer_reserve(buffer, size);
    if (!end || size == 0) return;
    memcpy(end, data, size);
    buffer->size += size;
}

static inline void silt_buffer_byte(silt_buffer *buffer, int byte) {
    char value = (char)byte;
    silt_buffer_append(buffer, &value, 1);
}

static inline void silt_buffer_text(silt_buffer *buffer, const char *text) {
    silt_buffer_append(buffer, text, strlen(text));
}

static inline silt_bytes silt_buffer_bytes(const silt_buffer *buffer) {
    silt_bytes bytes = {buffer->data ? buffer->data : "", buffer->size};
    return bytes;
}

void silt_buffer_fill(silt_buffer *buffer, int byte, size_t count);
void silt_buffer_integer(silt_buffer *buffer, int64_t value);
PRINTF_LIKE(2, 3) void silt_buffer_format(silt_buffer *buffer, const char *format, ...);

/* The contents with a NUL after them, for messages; "" after a failure. */
const char *silt_buffer_string(silt_buffer *buffer);
/* A NUL-terminated copy in `arena`; NULL if this or any earlier allocation failed. */
char *silt_buffer_copy(const silt_buffer *buffer, silt_arena *arena);
/* Gives the block to the caller and empties the buffer; NULL if an allocation failed. */
void *silt_buffer_detach(silt_buffer *buffer);
void silt_buffer_release(silt_buffer *buffer);

#ifdef __cplusplus
}
#endif
