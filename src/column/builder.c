/* Validity is built only from the first null on: while its buffer is empty, every row is valid. */
#include "column/builder.h"
#include "base/block.h"
#include "column/select.h"

silt_status silt_builder_init(silt_builder *builder, const silt_type *type, silt_error *err) {
    *builder = (silt_builder){.type = type};
    if (type->field_count == 0) return SILT_OK;
    TRY_ALLOC(builder->children = calloc(type->field_count, sizeof(silt_builder)));
    builder->child_count = type->field_count;
    for (size_t i = 0; i < type->field_count; i++)
        TRY(silt_builder_init(&builder->children[i], type->fields[i].type, err));
    return SILT_OK;
}

static void clear(silt_builder *builder) {
    silt_buffer_release(&builder->validity);
    silt_buffer_release(&builder->values);
    silt_buffer_release(&builder->offsets);
    builder->length = 0;
    builder->too_large = false;
}

void silt_builder_release(silt_builder *builder) {
    for (size_t i = 0; i < builder->child_count; i++) silt_builder_release(&builder->children[i]);
    free(builder->children);
    clear(builder);
    *builder = (silt_builder){0};
}

void silt_builder_reserve(silt_builder *builder, const silt_array *like) {
    size_t size = like->length * silt_type_width(like->type);
    if (like->offsets) silt_buffer_reserve(&builder->offsets, (like->length + 1) * sizeof(int32_t));
    if (like->offsets && !like->child_count)
        size = (size_t)(like->offsets[like->length] - like->offsets[0]);
    if (size > 0) silt_buffer_reserve(&builder->values, size);
    for (size_t i = 0; !like->offsets && i < like->child_count; i++)
        silt_builder_reserve(&builder->children[i], like->children[i]);
}

/* Lengthens a bitmap with set bits; NULL after a failure. */
static uint8_t *reach_bits(silt_buffer *bits, size_t length) {
    size_t size = silt_bitmap_size(length);
    if (size > bits->size) silt_buffer_fill(bits, 0xff, size - bits->size);
    return bits->failed ? NULL : (uint8_t *)bits->data;
}

/* Room for `count` more offsets, after the leading 0; NULL after a failure. */
static int32_t *extend_offsets(silt_builder *builder, size_t count) {
    silt_buffer *offsets = &builder->offsets;
    if (offsets->size == 0) silt_buffer_fill(offsets, 0, sizeof(int32_t));
    int32_t *room = (int32_t *)silt_buffer_reserve(offsets, count * sizeof(int32_t));
    if (room) offsets->size += count * sizeof(int32_t);
    return room;
}

/* Where the contents of the next row start. */
static size_t content_end(const silt_builder *builder) {
    return builder->children ? builder->children[0].length : builder->values.size;
}

void silt_builder_close(silt_builder *builder) {
    if (silt_type_has_offsets(builder->type)) {
        int32_t *offset = extend_offsets(builder, 1);
        builder->too_large |= content_end(builder) > INT32_MAX;
        if (offset) *offset = (int32_t)content_end(builder);
    }
    builder->length++;
}

/* Zero, or empty: what lies under a null. */
static void append_blank(silt_builder *builder) {
    const silt_type *type = builder->type;
    if (!silt_type_is_nested(type) && type->id != SILT_TYPE_VOID) {
        silt_builder_value(builder, &(silt_value){.decimal = 0});
        return;
    }
    for (size_t i = 0; !silt_type_is_list(type) && i < builder->child_count; i++) {
        if (type->fields[i].nullable)
            silt_builder_null(&builder->children[i]);
        else
            append_blank(&builder->children[i]);
    }
    silt_builder_close(builder);
}

void silt_builder_null(silt_builder *builder) {
    uint8_t *validity = reach_bits(&builder->validity, builder->length + 1);
    if (validity) silt_bit_clear(validity, builder->length);
    append_blank(builder);
}

void silt_builder_value(silt_builder *builder, const silt_value *value) {
    silt_type_id id = builder->type->id;
    if (value->is_null || id == SILT_TYPE_VOID) {
        silt_builder_null(builder);
        return;
    }
    if (silt_type_is_bytes(builder->type)) {
        silt_builder_bytes(builder, value->bytes);
        return;
    }
    if (id == SILT_TYPE_BOOLEAN) {
        uint8_t *bits = reach_bits(&builder->values, builder->length + 1);
        if (bits) silt_bit_put(bits, builder->length, value->integer != 0);
    } else if (id == SILT_TYPE_FLOAT) {
        float narrow = (float)value->real;
        silt_buffer_append(&builder->values, &narrow, sizeof narrow);
    } else { /* The low bytes of any member come first, and a block's padding takes the rest. */
        size_t width = silt_type_width(builder->type);
        char *end = silt_buffer_reserve(&builder->values, width);
        if (end) memcpy(end, &value->integer, sizeof value->integer);
        if (end && id == SILT_TYPE_DECIMAL) memcpy(end, &value->decimal, sizeof value->decimal);
        builder->values.size += end ? width : 0;
    }
    builder->length++;
}

void silt_builder_integer(silt_builder *builder, int64_t value) {
    silt_builder_value(builder, &(silt_value){.integer = value});
}

void silt_builder_bytes(silt_builder *builder, silt_bytes bytes) {
    silt_buffer_append(&builder->values, bytes.data, bytes.size);
    silt_builder_close(builder);
}

void silt_builder_text(silt_builder *builder, const char *text) {
    silt_builder_value(builder, &(silt_value){.is_null = !text, .bytes = silt_bytes_of(text)});
}

static void append_with_offsets(silt_builder *builder, const silt_array *from, size_t first,
                                size_t count) {
    const int32_t *offsets = from->offsets + first;
    size_t start = (size_t)offsets[0], size = (size_t)offsets[count] - start;
    builder->too_large |= content_end(builder) + size > INT32_MAX;
    int32_t *room = builder->too_large ? NULL : extend_offsets(builder, count);
    if (!room) return;
    int32_t shift = (int32_t)content_end(builder) - offsets[0];
    for (size_t i = 0; i < count; i++) room[i] = offsets[i + 1] + shift;
    if (builder->children)
        silt_builder_range(builder->children, from->children[0], start, size);
    else if (size)
        silt_buffer_append(&builder->values, (const char *)from->values + start, size);
}

void silt_builder_range(silt_builder *builder, const silt_array *from, size_t first, size_t count) {
    if (count == 0) return;
    if (from->dictionary || from->type->id == SILT_TYPE_VOID) {
        for (size_t row = first; row < first + count; row++) {
            silt_value value = silt_array_value(from, row);
            silt_builder_value(builder, &value);
        }
        return;
    }
    size_t length = builder->length + count, width = silt_type_width(builder->type);
    uint8_t *bits;
    if (from->validity && (bits = reach_bits(&builder->validity, length)))
        silt_bitmap_copy(bits, builder->length, from->validity, first, count);
    if (from->offsets) {
        append_with_offsets(builder, from, first, count);
    } else if (builder->type->id == SILT_TYPE_BOOLEAN) {
        if ((bits = reach_bits(&builder->values, length)))
            silt_bitmap_copy(bits, builder->length, from->values, first, count);
    } else if (width > 0) {
        silt_buffer_append(&builder->values, (const char *)from->values + first * width,
                           count * width);
    } else {
        for (size_t i = 0; i < builder->child_count; i++)
            silt_builder_range(&builder->children[i], from->children[i], first, count);
    }
    builder->length = length;
}

static silt_status fill_array(silt_builder *builder, silt_array *array, silt_error *err) {
    const silt_type *type = builder->type;
    if (builder->too_large) return silt_array_too_large(err);
    if (type->id == SILT_TYPE_VOID) {
        uint8_t *validity = silt_bitmap_new(builder->length, false);
        TRY_ALLOC(validity);
        silt_array_set_validity(array, validity);
        return SILT_OK;
    }
    if (builder->validity.size > 0 || builder->validity.failed) {
        reach_bits(&builder->validity, builder->length);
        uint8_t *validity = silt_buffer_detach(&builder->validity);
        TRY_ALLOC(validity);
        silt_array_set_validity(array, validity);
    }
    if (silt_type_has_offsets(type)) {
        extend_offsets(builder, 0);
        TRY_ALLOC(array->offsets = silt_buffer_detach(&builder->offsets));
    }
    if (!silt_type_is_nested(type)) TRY_ALLOC(array->values = silt_buffer_detach(&builder->values));
    for (size_t i = 0; i < builder->child_count; i++)
        TRY(silt_builder_finish(&builder->children[i], &array->children[i], err));
    return SILT_OK;
}

silt_status silt_builder_finish(silt_builder *builder, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *array = silt_array_new(builder->type, builder->length);
    TRY_ALLOC(array);
    TRY(fill_array(builder, array, err));
    clear(builder);
    *out = MOVE(array);
    return SILT_OK;
}

silt_status silt_array_repeat_value(const silt_type *type, const silt_value *value, size_t length,
                                    silt_array **out, silt_error *err) {
    SCOPED(silt_builder_release) silt_builder builder = {0};
    SCOPED(silt_array_drop) silt_array *one = NULL;
    TRY(silt_builder_init(&builder, type, err));
    silt_builder_value(&builder, value);
    TRY(silt_builder_finish(&builder, &one, err));
    return silt_array_repeat(one, 0, length, out, err);
}
