/* Reads Thrift's compact protocol from a cursor, whose failure sticks. A value of an unexpected
 * type is skipped and reads as zero, since some writers have put fields of their own under numbers
 * that the format later used. */
#pragma once

#include "base/cursor.h"
#include "parquet/format.h"

typedef struct silt_thrift_field {
    uint16_t id;
    silt_thrift_type type;
} silt_thrift_field;

/* Runs its body for each field of the struct at the cursor. The body reads or skips the value. */
#define THRIFT_FIELDS(cursor, field)                                                               \
    for (silt_thrift_field field = {0}; silt_thrift_next(cursor, &field);)

void silt_thrift_skip(silt_cursor *in, silt_thrift_type type);
/* Starts a list and gives its length, which the bytes left can hold at `least` bytes an item. */
size_t silt_thrift_list(silt_cursor *in, silt_thrift_type type, silt_thrift_type item,
                        size_t least);
/* Skips a union, and gives the number of the member that is set. */
int silt_thrift_union(silt_cursor *in, silt_thrift_type type);

static inline uint8_t silt_thrift_byte(silt_cursor *in) {
    const uint8_t *byte = silt_cursor_take(in, 1);
    return byte ? *byte : 0;
}

static inline bool silt_thrift_next(silt_cursor *in, silt_thrift_field *field) {
    uint8_t header = silt_thrift_byte(in);
    field->type = header & 15;
    if (field->type == SILT_THRIFT_STOP) return false;
    field->id = (uint16_t)(header >> 4 ? field->id + (header >> 4) : silt_cursor_zigzag(in));
    return true;
}

/* Whether the value is a struct, whose fields come next; anything else is skipped. */
static inline bool silt_thrift_enter(silt_cursor *in, silt_thrift_type type) {
    if (type != SILT_THRIFT_STRUCT) silt_thrift_skip(in, type);
    return type == SILT_THRIFT_STRUCT;
}

static inline int64_t silt_thrift_i64(silt_cursor *in, silt_thrift_type type) {
    if (type >= SILT_THRIFT_I16 && type <= SILT_THRIFT_I64) return silt_cursor_zigzag(in);
    if (type == SILT_THRIFT_I8) return (int8_t)silt_thrift_byte(in);
    silt_thrift_skip(in, type);
    return 0;
}

/* A count that is -1 unless it is really there, as zero would be a claim. */
static inline int64_t silt_thrift_count(silt_cursor *in, silt_thrift_type type) {
    int64_t value = silt_thrift_i64(in, type);
    return type == SILT_THRIFT_I64 && value >= 0 ? value : -1;
}

static inline int32_t silt_thrift_i32(silt_cursor *in, silt_thrift_type type) {
    int64_t value = silt_thrift_i64(in, type);
    if (value != (int32_t)value) in->failed = true;
    return (int32_t)value;
}

/* Of a field; a list's booleans are bytes. */
static inline bool silt_thrift_bool(silt_cursor *in, silt_thrift_type type) {
    silt_thrift_skip(in, type);
    return type == SILT_THRIFT_TRUE;
}

/* Borrows the cursor's bytes. `data` is NULL on failure. */
static inline silt_bytes silt_thrift_binary(silt_cursor *in, silt_thrift_type type) {
    if (type != SILT_THRIFT_BINARY) {
        silt_thrift_skip(in, type);
        return (silt_bytes){0};
    }
    uint64_t size = silt_cursor_varint(in);
    const char *data = (const char *)silt_cursor_take(in, size);
    return (silt_bytes){data, data ? size : 0};
}
