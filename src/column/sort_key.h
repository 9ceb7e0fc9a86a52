/* Rows of key columns as byte strings whose plain order is the rows' order, and which are equal
 * exactly when Spark groups the rows together. No key is the start of another. Keys made from
 * different batches of the same types can be compared. */
#pragma once

#include "base/buffer.h"
#include "column/array.h"

/* Zero is Spark's default: ascending, nulls first. */
typedef struct silt_sort_order {
    bool descending, nulls_last;
} silt_sort_order;

/* Zero is empty. Eight bytes past the last key may be read. */
typedef struct silt_sort_keys {
    size_t count;
    silt_buffer bytes;
    silt_buffer offsets; /* size_t, `count + 1` of them. */
} silt_sort_keys;

/* Replaces what `keys` holds, reusing its memory. The columns are plain, of orderable types and
 * `row_count` long. NULL `orders` is the default for each. */
silt_status silt_sort_keys_encode(silt_sort_keys *keys, const silt_array *const *columns,
                                  const silt_sort_order *orders, size_t column_count,
                                  size_t row_count, silt_error *err);
void silt_sort_keys_release(silt_sort_keys *keys);

static inline silt_bytes silt_sort_key(const silt_sort_keys *keys, size_t row) {
    const size_t *offsets = (const size_t *)keys->offsets.data + row;
    return (silt_bytes){keys->bytes.data + offsets[0], offsets[1] - offsets[0]};
}

/* Whether silt_sort_words takes the type: the atomic ones of at most 8 bytes. */
bool silt_type_has_sort_word(const silt_type *type);
/* For each row, an unsigned number of the type's width, in the values' order. Nulls give anything.
 */
void silt_sort_words(const silt_array *column, size_t first, size_t count, uint64_t *out);
