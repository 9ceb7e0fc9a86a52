/* Numbers the distinct partitions of a table's files. */
#pragma once

#include "base/interner.h"

/* Zero, with `width` set, is an empty set. */
typedef struct silt_partition_set {
    size_t width; /* The number of partition columns. */
    silt_interner keys;
    silt_buffer key;
    silt_buffer values; /* silt_bytes, `width` for each partition. */
    int64_t last;
} silt_partition_set;

/* The partition's number, or -1 when memory runs out. Copies the values. */
int64_t silt_partition_set_add(silt_partition_set *set, const silt_bytes *values);
void silt_partition_set_release(silt_partition_set *set);

/* Valid until the next is added. */
static inline const silt_bytes *silt_partition_set_values(const silt_partition_set *set,
                                                          size_t number) {
    return set->width ? (const silt_bytes *)set->values.data + number * set->width : NULL;
}
