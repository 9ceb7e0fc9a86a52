#include "base/buffer.h"
#include "base/block.h"

#include <stdio.h>

enum { SMALLEST_CAPACITY = 128 };

bool silt_buffer_grow(silt_buffer *buffer, size_t extra) {
    char *larger = NULL;
    size_t capacity = 0;
    if (!buffer->failed && extra < SIZE_MAX / 4) {
        capacity = MAX(MAX(buffer->size + extra + 1, buffer->capacity * 2), SMALLEST_CAPACITY);
        larger = silt_block_resize(buffer->data, capacity);
    }
    if (!larger) {
        buffer->failed = true;
        buffer->capacity = buffer->size; /* So that no later append finds room. */
        return false;
    }
    buffer->data = larger;
    buffer->capacity = capacity;
    return true;
}

void silt_buffer_fill(silt_buffer *buffer, int byte, size_t count) {
    char *end = silt_buffer_reserve(buffer, count);
    if (!end) return;
    memset(end, byte, count);
    buffer->size += count;
}

void silt_buffer_integer(silt_buffer *buffer, int64_t value) {
    char digits[24], *end = digits + sizeof digits, *first = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0) *--first = '-';
    silt_buffer_append(buffer, first, (size_t)(end - first));
}

void silt_buffer_format(silt_buffer *buffer, const char *format, ...) {
    for (size_t wanted = 0;;) {
        char *end = silt_buffer_reserve(buffer, wanted);
        if (!end) return;
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        wanted = (size_t)vsnprintf(end, room, format, arguments);
        va_end(arguments);
        if (wanted < room) {
            buffer->size += wanted;
            return;
        }
    }
}

const char *silt_buffer_string(silt_buffer *buffer) {
    char *end = silt_buffer_reserve(buffer, 0);
    if (!end || buffer->failed) return "";
    *end = '\0';
    return buffer->data;
}

char *silt_buffer_copy(const silt_buffer *buffer, silt_arena *arena) {
    return buffer->failed ? NULL : silt_arena_copy(arena, buffer->data, buffer->size);
}

void *silt_buffer_detach(silt_buffer *buffer) {
    void *block = buffer->failed ? NULL : silt_block_resize(buffer->data, buffer->size);
    if (block) buffer->data = NULL;
    silt_buffer_release(buffer);
    return block;
}

void silt_buffer_release(silt_buffer *buffer) {
    silt_block_free(buffer->data);
    *buffer = (silt_buffer){0};
}
