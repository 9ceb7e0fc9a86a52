/* Writes Thrift's compact protocol. A struct's fields go in the order of their numbers. */
#pragma once

#include "base/buffer.h"
#include "parquet/format.h"

/* A struct being written. */
typedef struct silt_record {
    silt_buffer *out;
    int last_field;
} silt_record;

enum { SILT_MAX_VARINT_SIZE = 10 };

/* Gives the end of what it wrote. */
static inline char *silt_varint_store(char *next, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *next++ = (char)(value | 0x80);
    *next++ = (char)value;
    return next;
}

static inline void silt_emit_varint(silt_buffer *out, uint64_t value) {
    char *start = silt_buffer_reserve(out, SILT_MAX_VARINT_SIZE);
    if (start) out->size += (size_t)(silt_varint_store(start, value) - start);
}

/* These two write an element of a list. */
static inline void silt_emit_integer(silt_buffer *out, int64_t value) {
    silt_emit_varint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static inline void silt_emit_bytes(silt_buffer *out, silt_bytes bytes) {
    silt_emit_varint(out, bytes.size);
    silt_buffer_append(out, bytes.data, bytes.size);
}

static inline void silt_record_field(silt_record *record, int field, silt_thrift_type type) {
    int step = field - record->last_field;
    silt_buffer_byte(record->out, (step <= 15 ? step << 4 : 0) | (int)type);
    if (step > 15) silt_emit_integer(record->out, field);
    record->last_field = field;
}

static inline void silt_record_bool(silt_record *record, int field, bool value) {
    silt_record_field(record, field, value ? SILT_THRIFT_TRUE : SILT_THRIFT_FALSE);
}

static inline void silt_record_i8(silt_record *record, int field, int value) {
    silt_record_field(record, field, SILT_THRIFT_I8);
    silt_buffer_byte(record->out, value);
}

static inline void silt_record_i32(silt_record *record, int field, int32_t value) {
    silt_record_field(record, field, SILT_THRIFT_I32);
    silt_emit_integer(record->out, value);
}

static inline void silt_record_i64(silt_record *record, int field, int64_t value) {
    silt_record_field(record, field, SILT_THRIFT_I64);
    silt_emit_integer(record->out, value);
}

static inline void silt_record_bytes(silt_record *record, int field, silt_bytes value) {
    silt_record_field(record, field, SILT_THRIFT_BINARY);
    silt_emit_bytes(record->out, value);
}

/* The caller then writes `count` elements. */
static inline void silt_record_list(silt_record *record, int field, silt_thrift_type element,
                                    size_t count) {
    silt_record_field(record, field, SILT_THRIFT_LIST);
    silt_buffer_byte(record->out, (int)MIN(count, 15) << 4 | (int)element);
    if (count >= 15) silt_emit_varint(record->out, count);
}

static inline silt_record silt_record_open(silt_record *parent, int field) {
    silt_record_field(parent, field, SILT_THRIFT_STRUCT);
    return (silt_record){.out = parent->out};
}

static inline void silt_record_close(silt_record *record) {
    silt_buffer_byte(record->out, SILT_THRIFT_STOP);
}

/* A field that is a struct without fields. */
static inline void silt_record_marker(silt_record *parent, int field) {
    silt_record marker = silt_record_open(parent, field);
    silt_record_close(&marker);
}
