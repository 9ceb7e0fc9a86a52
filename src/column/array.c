#include "column/array.h"
#include "base/block.h"

#include <stdatomic.h>

silt_array *silt_array_new(const silt_type *type, size_t length) {
    silt_array *array = calloc(1, sizeof *array + type->field_count * sizeof(silt_array *));
    if (!array) return NULL;
    array->type = type;
    array->length = length;
    array->child_count = type->field_count;
    array->children = (silt_array **)(array + 1);
    atomic_init(&array->references, 1);
    return array;
}

size_t silt_values_size(const silt_type *type, size_t length) {
    return type->id == SILT_TYPE_BOOLEAN ? silt_bitmap_size(length)
                                         : silt_type_width(type) * length;
}

silt_array *silt_array_alloc(const silt_type *type, size_t length) {
    SCOPED(silt_array_drop)
    silt_array *array = length < SIZE_MAX / 32 ? silt_array_new(type, length) : NULL;
    if (!array) return NULL;
    if (silt_type_has_offsets(type)) {
        array->offsets = silt_block_alloc((length + 1) * sizeof(int32_t));
        if (!array->offsets) return NULL;
    } else if (silt_values_size(type, 1) > 0) {
        array->values = silt_block_alloc(silt_values_size(type, length));
        if (!array->values) return NULL;
    }
    return MOVE(array);
}

silt_array *silt_array_nulls(const silt_type *type, size_t length) {
    SCOPED(silt_array_drop) silt_array *array = silt_array_alloc(type, length);
    if (!array) return NULL;
    if (array->values) memset(array->values, 0, silt_values_size(type, length));
    if (array->offsets) memset(array->offsets, 0, (length + 1) * sizeof(int32_t));
    if (silt_type_is_bytes(type) && !(array->values = silt_block_alloc(0))) return NULL;
    if (length > 0 && !(array->validity = silt_bitmap_new(length, false))) return NULL;
    array->null_count = length;
    for (size_t i = 0; i < array->child_count; i++) {
        const silt_field *field = &type->fields[i];
        silt_array *child = silt_array_nulls(field->type, silt_type_is_list(type) ? 0 : length);
        if (!child) return NULL;
        array->children[i] = child;
        /* Arrow's consumers reject nulls in a field that is not nullable, even under a null. */
        if (!field->nullable && field->type->id != SILT_TYPE_VOID)
            silt_array_set_validity(child, NULL);
    }
    return MOVE(array);
}

static void release_array(void *owner) {
    silt_array *array = owner;
    silt_array_drop(&array);
}

silt_array *silt_array_view(const silt_array *array, const silt_type *type) {
    silt_array *view = silt_array_new(type, array->length);
    if (!view) return NULL;
    view->null_count = array->null_count;
    view->validity = array->validity;
    view->values = array->values;
    view->offsets = array->offsets;
    for (size_t i = 0; i < MIN(view->child_count, array->child_count); i++)
        view->children[i] = silt_array_retain(array->children[i]);
    view->dictionary = silt_array_retain(array->dictionary);
    view->borrowed = SILT_BORROWS_VALIDITY | SILT_BORROWS_VALUES | SILT_BORROWS_OFFSETS;
    if (array->validity || array->values || array->offsets) {
        view->release_owner = release_array;
        view->owner = silt_array_retain(array);
    }
    return view;
}

static uint8_t *copy_bits(const uint8_t *bits, size_t first, size_t count) {
    uint8_t *copy = silt_bitmap_new(count, false);
    if (copy) silt_bitmap_copy(copy, 0, bits, first, count);
    return copy;
}

silt_array *silt_array_slice(const silt_array *array, size_t first, size_t count) {
    if (count == array->length) return silt_array_retain(array);
    SCOPED(silt_array_drop) silt_array *slice = silt_array_view(array, array->type);
    if (!slice) return NULL;
    slice->length = count;
    if (array->validity) {
        uint8_t *validity = copy_bits(array->validity, first, count);
        if (!validity) return NULL;
        silt_array_set_validity(slice, validity);
    }
    if (array->dictionary) {
        slice->values = (int32_t *)array->values + first;
    } else if (array->offsets) {
        slice->offsets += first;
    } else if (array->type->id == SILT_TYPE_BOOLEAN) {
        slice->borrowed &= ~(unsigned)SILT_BORROWS_VALUES;
        if (!(slice->values = copy_bits(array->values, first, count))) return NULL;
    } else if (array->values) {
        slice->values = (char *)array->values + silt_values_size(array->type, first);
    }
    for (size_t i = 0; !array->offsets && i < array->child_count; i++) {
        if (!array->children[i]) continue;
        silt_array_drop(&slice->children[i]);
        if (!(slice->children[i] = silt_array_slice(array->children[i], first, count))) return NULL;
    }
    return MOVE(slice);
}

void silt_array_set_validity(silt_array *array, uint8_t *validity) {
    if (!(array->borrowed & SILT_BORROWS_VALIDITY) && array->validity != validity)
        silt_block_free(array->validity);
    array->borrowed &= ~(unsigned)SILT_BORROWS_VALIDITY;
    array->null_count =
        validity ? array->length - silt_bitmap_count(validity, 0, array->length) : 0;
    if (array->null_count == 0) silt_block_drop(&validity);
    array->validity = validity;
}

bool silt_array_add_nulls(silt_array *array, const silt_array *other) {
    if (!other->validity) return true;
    uint8_t *validity = copy_bits(other->validity, 0, array->length);
    if (!validity) return false;
    if (array->validity) silt_bitmap_and(validity, array->validity, array->length);
    silt_array_set_validity(array, validity);
    return true;
}

silt_array *silt_array_field(const silt_array *parent, size_t index) {
    const silt_array *child = parent->children[index];
    if (!parent->validity) return silt_array_retain(child);
    SCOPED(silt_array_drop) silt_array *field = silt_array_view(child, child->type);
    return field && silt_array_add_nulls(field, parent) ? MOVE(field) : NULL;
}

silt_array *silt_array_retain(const silt_array *array) {
    silt_array *shared = (silt_array *)array;
    if (shared) atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void silt_array_drop(silt_array **pointer) {
    silt_array *array = MOVE(*pointer);
    if (!array || atomic_fetch_sub_explicit(&array->references, 1, memory_order_acq_rel) > 1)
        return;
    if (!(array->borrowed & SILT_BORROWS_VALIDITY)) silt_block_free(array->validity);
    if (!(array->borrowed & SILT_BORROWS_VALUES)) silt_block_free(array->values);
    if (!(array->borrowed & SILT_BORROWS_OFFSETS)) silt_block_free(array->offsets);
    for (size_t i = 0; i < array->child_count; i++) silt_array_drop(&array->children[i]);
    silt_array_drop(&array->dictionary);
    if (array->release_owner) array->release_owner(array->owner);
    free(array);
}

static size_t range_size(const silt_array *array, size_t first, size_t count) {
    if (!array) return 0;
    size_t size = array->validity ? silt_bitmap_size(count) : 0;
    if (array->dictionary)
        return size + count * sizeof(int32_t) + silt_array_size(array->dictionary);
    size += silt_values_size(array->type, count);
    if (array->offsets) {
        size += count * sizeof(int32_t);
        count = (size_t)(array->offsets[first + count] - array->offsets[first]);
        first = (size_t)array->offsets[first];
        if (array->child_count == 0) size += count;
    }
    for (size_t i = 0; i < array->child_count; i++)
        size += range_size(array->children[i], first, count);
    return size;
}

size_t silt_array_size(const silt_array *array) { return range_size(array, 0, array->length); }

void silt_array_list_release(silt_buffer *list) {
    for (size_t i = 0; i < list->size / sizeof(silt_array *); i++)
        silt_array_drop((silt_array **)list->data + i);
    silt_buffer_release(list);
}
