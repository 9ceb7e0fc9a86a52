/* Steps through UTF-8. Bytes that are not valid UTF-8 are never read past. */
#pragma once

#include "base/buffer.h"

static inline bool silt_continues_character(char byte) { return (byte & 0xC0) == 0x80; }

/* The end of the character that starts at `at`, which must be within the text. */
static inline size_t silt_character_end(silt_bytes text, size_t at) {
    do at++;
    while (at < text.size && silt_continues_character(text.data[at]));
    return at;
}

static inline int64_t silt_character_count(silt_bytes text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) count += !silt_continues_character(text.data[i]);
    return (int64_t)count;
}

/* Where the character after the first `count` starts, or the end of the text. */
static inline size_t silt_character_offset(silt_bytes text, int64_t count) {
    size_t at = 0;
    for (; count > 0 && at < text.size; count--) at = silt_character_end(text, at);
    return at;
}

static inline silt_bytes silt_bytes_between(silt_bytes text, size_t start, size_t end) {
    return (silt_bytes){text.size ? text.data + start : "", end - start};
}

static inline void silt_buffer_add(silt_buffer *out, silt_bytes text) {
    silt_buffer_append(out, text.data, text.size);
}
