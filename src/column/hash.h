/* Numbers the distinct rows of some key columns from 0, in order of first sight. As in Spark's
 * GROUP BY, null equals null, every NaN is the same, and -0.0 equals 0.0. */
#pragma once

#include "base/interner.h"
#include "column/sort_key.h"

/* Writes a hash for each of a batch's rows, which is equal for rows that would share a group. Those
 * of different seeds are unrelated. */
silt_status silt_hash_rows(const silt_array *keys, uint64_t seed, uint64_t *hashes,
                           silt_error *err);

/* Zero is empty. Every call on one grouper takes plain columns of the same orderable types. */
typedef struct silt_grouper {
    size_t count; /* Of groups. */
    size_t size;  /* About how many bytes it holds. */

    /* One column of at most 8 bytes is looked up by its sort word. */
    struct silt_word_slot *slots;
    size_t slot_count;
    bool has_null_group;
    int32_t null_group;
    /* Anything else is looked up by its sort key. */
    silt_interner interner;
    silt_sort_keys keys;
} silt_grouper;

/* Writes each row's group to `groups`. The first row of each new group goes to `first_rows`, in
 * the order of the groups; how many there are shows in `count`. Both have room for `row_count`. */
silt_status silt_grouper_add(silt_grouper *grouper, const silt_array *const *columns,
                             size_t column_count, size_t row_count, int32_t *groups,
                             int32_t *first_rows, silt_error *err);
/* Writes each row's group, or -1 if it has none. Threads may call it together while nothing is
 * added. */
silt_status silt_grouper_find(const silt_grouper *grouper, const silt_array *const *columns,
                              size_t column_count, size_t row_count, int32_t *groups,
                              silt_error *err);
void silt_grouper_release(silt_grouper *grouper);
