/* Builds an array row by row or range by range. Failure sticks, and shows when finishing. */
#pragma once

#include "column/value.h"

typedef struct silt_builder {
    const silt_type *type;
    size_t length;
    size_t child_count;
    struct silt_builder *children; /* One for each field of a nested type. */
    silt_buffer validity, values, offsets;
    bool too_large;
} silt_builder;

/* Release the builder after a failure too. Zero may also be released. */
silt_status silt_builder_init(silt_builder *builder, const silt_type *type, silt_error *err);
void silt_builder_release(silt_builder *builder);

/* Makes room for as much as `like` holds, which spares growing step by step. */
void silt_builder_reserve(silt_builder *builder, const silt_array *like);

void silt_builder_null(silt_builder *builder);
/* These are for atomic types; a NULL `text` is a null. */
void silt_builder_value(silt_builder *builder, const silt_value *value);
void silt_builder_integer(silt_builder *builder, int64_t value);
void silt_builder_bytes(silt_builder *builder, silt_bytes bytes);
void silt_builder_text(silt_builder *builder, const char *text);
/* Ends a row of a nested type, whose contents were appended to the children. */
void silt_builder_close(silt_builder *builder);
/* Appends rows of an array of the same layout. */
void silt_builder_range(silt_builder *builder, const silt_array *from, size_t first, size_t count);

/* Leaves the builder empty and ready for more. */
silt_status silt_builder_finish(silt_builder *builder, silt_array **out, silt_error *err);

/* `value`, of an atomic type, `length` times. */
silt_status silt_array_repeat_value(const silt_type *type, const silt_value *value, size_t length,
                                    silt_array **out, silt_error *err);
