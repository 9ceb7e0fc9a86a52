/* Reads untrusted bytes. Failure sticks and later reads give zero, so check once per record, and
 * before a value sizes anything. */
#pragma once

#include "base/common.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "silt needs a little-endian machine");

typedef struct silt_cursor {
    const uint8_t *next;
    size_t left;
    bool failed;
} silt_cursor;

static inline silt_cursor silt_cursor_over(silt_bytes bytes) {
    return (silt_cursor){.next = (const uint8_t *)bytes.data, .left = bytes.size};
}

static inline const uint8_t *silt_cursor_take(silt_cursor *cursor, size_t size) {
    if (size > cursor->left) cursor->failed = true; /* Lengths, as `next + size` could overflow. */
    if (cursor->failed) return NULL;
    const uint8_t *start = cursor->next;
    if (size) cursor->next += size;
    cursor->left -= size;
    return start;
}

/* An unsigned little-endian number of 1 to 8 bytes. */
static inline uint64_t silt_cursor_little(silt_cursor *cursor, size_t width) {
    uint64_t value = 0;
    const uint8_t *start = silt_cursor_take(cursor, width);
    if (start) memcpy(&value, start, width);
    return value;
}

/* ULEB128. */
static inline uint64_t silt_cursor_varint(silt_cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = silt_cursor_little(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) return cursor->failed ? 0 : value;
    }
    cursor->failed = true;
    return 0;
}

static inline int64_t silt_cursor_zigzag(silt_cursor *cursor) {
    uint64_t value = silt_cursor_varint(cursor);
    return (int64_t)((value >> 1) ^ -(value & 1));
}
