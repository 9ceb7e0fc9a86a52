/* A column of values in Arrow's layout. A batch of rows is a struct array without nulls.
 *
 * Arrays are counted references, immutable once handed on, and threads may share them. An array
 * borrows its type, which must outlive every use but the drop. Unlike Arrow's, they have no offset:
 * `validity` and boolean `values` start at bit 0, and a struct's children are as long as it is. But
 * `offsets[0]` need not be 0, what lies under a null is arbitrary (offsets still ascend), and
 * buffers that came from a caller have no padding: never read past their end. */
#pragma once

#include "column/bitmap.h"
#include "column/type.h"

typedef struct silt_array {
    const silt_type *type;
    size_t length, null_count;
    uint8_t *validity; /* NULL exactly when `null_count` is 0. */
    void *values;      /* Fixed-width values, bits, the bytes of strings, or int32_t codes. */
    int32_t *offsets;  /* `length + 1`, for strings, binaries, arrays and maps. */
    size_t child_count;
    struct silt_array **children;
    /* If set, `values` are positions in this array, all in range, and `offsets` is NULL. Only
     * functions that say so give or take such a coded array; see silt_array_decode. */
    struct silt_array *dictionary;

    _Atomic size_t references;
    /* If set, buffers that `borrowed` names are not blocks of this array, but are kept alive by
     * `owner`, which is let go with the array. */
    void (*release_owner)(void *owner);
    void *owner;
    unsigned borrowed;
} silt_array;

enum { SILT_BORROWS_VALIDITY = 1, SILT_BORROWS_VALUES = 2, SILT_BORROWS_OFFSETS = 4 };

/* All that make an array give NULL when memory runs out. */

/* No buffers yet, and a NULL child for each field. The caller puts in blocks (base/block.h) and
 * children, which the array then owns. */
silt_array *silt_array_new(const silt_type *type, size_t length);
/* Also with uninitialised fixed-width or boolean `values`, or `offsets`, as the type needs. */
silt_array *silt_array_alloc(const silt_type *type, size_t length);
silt_array *silt_array_nulls(const silt_type *type, size_t length);
/* Shares the buffers and children of `array` under another type of the same layout. Until it is
 * handed on, the caller may set its validity or replace its children. */
silt_array *silt_array_view(const silt_array *array, const silt_type *type);
silt_array *silt_array_slice(const silt_array *array, size_t first, size_t count);

/* Takes over a block of validity bits, or NULL, and counts the nulls. */
void silt_array_set_validity(silt_array *array, uint8_t *validity);
/* Also makes null each row of `array` that is null in `other`; false when memory runs out. */
bool silt_array_add_nulls(silt_array *array, const silt_array *other);
/* A struct's field, null wherever the struct is. */
silt_array *silt_array_field(const silt_array *parent, size_t index);

silt_array *silt_array_retain(const silt_array *array);
void silt_array_drop(silt_array **array);
/* Drops each array of a buffer of pointers, and then frees it. */
void silt_array_list_release(silt_buffer *list);
/* The bytes of `values` for a type without offsets. */
size_t silt_values_size(const silt_type *type, size_t length);
/* The bytes that the rows take, children included. */
size_t silt_array_size(const silt_array *array);

static inline bool silt_array_is_null(const silt_array *array, size_t row) {
    return array->validity && !silt_bit_get(array->validity, row);
}

/* Of a string or binary. */
static inline silt_bytes silt_array_bytes(const silt_array *array, size_t row) {
    const int32_t *offsets = array->offsets + row;
    return (silt_bytes){(const char *)array->values + offsets[0],
                        (size_t)(offsets[1] - offsets[0])};
}
