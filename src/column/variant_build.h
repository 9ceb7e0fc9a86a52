/* Builds a variant's value from the inside out: a container's values are written first, and its
 * header is then put in front of them. A failed allocation shows in the buffers. */
#pragma once

#include "column/variant_encoding.h"

typedef struct silt_variant_member {
    silt_bytes name; /* With `id`, only in an object. */
    size_t id, offset;
} silt_variant_member;

/* Zero is empty. */
typedef struct silt_variant_writer {
    silt_buffer value;
    silt_buffer members; /* A stack: those of each container that is open. */
} silt_variant_writer;

typedef struct silt_variant_container {
    int kind;
    size_t start, first_member;
} silt_variant_container;

static inline silt_variant_container silt_variant_begin(const silt_variant_writer *writer,
                                                        int kind) {
    return (silt_variant_container){kind, writer->value.size, writer->members.size};
}
static inline void silt_variant_push(silt_variant_writer *writer, silt_variant_member member) {
    silt_buffer_append(&writer->members, &member, sizeof member);
}
/* Every id is below `name_count`. False if a name repeats. */
bool silt_variant_close(silt_variant_writer *writer, silt_variant_container container,
                        size_t name_count);
void silt_variant_writer_release(silt_variant_writer *writer);

/* The metadata that lists these names, in this order. */
void silt_variant_write_names(silt_buffer *out, const silt_bytes *names, size_t count);
