#include "column/hash.h"

#include "base/block.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WORDS_AT_ONCE = 512, INTERNED_KEY_OVERHEAD = 56 };

typedef struct __attribute__((packed, aligned(4))) silt_word_slot {
    uint64_t word;
    int32_t group_after; /* The group plus one, so that zero is a free slot. */
} word_slot;

/* Its high bits are the well mixed ones. */
static inline uint64_t mix(uint64_t word) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = word * golden_ratio;
    return (mixed ^ mixed >> 32) * golden_ratio;
}

static void hash_words(const silt_array *column, uint64_t *hashes) {
    uint64_t words[WORDS_AT_ONCE];
    for (size_t first = 0; first < column->length; first += WORDS_AT_ONCE) {
        size_t count = MIN((size_t)WORDS_AT_ONCE, column->length - first);
        silt_sort_words(column, first, count, words);
        for (size_t i = 0; column->validity && i < count; i++)
            if (silt_array_is_null(column, first + i)) words[i] = 0;
        for (size_t i = 0; i < count; i++) hashes[first + i] = mix(hashes[first + i] ^ words[i]);
    }
}

static inline uint64_t hash_bytes(uint64_t hash, silt_bytes bytes) {
    return mix(hash ^ XXH3_64bits(bytes.data, bytes.size));
}

static silt_status hash_column(const silt_array *column, uint64_t *hashes, silt_error *err) {
    if (silt_type_has_sort_word(column->type)) {
        hash_words(column, hashes);
    } else if (silt_type_is_bytes(column->type)) {
        for (size_t row = 0; row < column->length; row++)
            if (!silt_array_is_null(column, row))
                hashes[row] = hash_bytes(hashes[row], silt_array_bytes(column, row));
    } else {
        SCOPED(silt_sort_keys_release) silt_sort_keys encoded = {0};
        TRY(silt_sort_keys_encode(&encoded, &column, NULL, 1, column->length, err));
        for (size_t row = 0; row < column->length; row++)
            hashes[row] = hash_bytes(hashes[row], silt_sort_key(&encoded, row));
    }
    return SILT_OK;
}

silt_status silt_hash_rows(const silt_array *keys, uint64_t seed, uint64_t *hashes,
                           silt_error *err) {
    for (size_t row = 0; row < keys->length; row++) hashes[row] = mix(seed + 1);
    for (size_t i = 0; i < keys->child_count; i++) TRY(hash_column(keys->children[i], hashes, err));
    return SILT_OK;
}

static inline size_t home_of(uint64_t word, size_t slot_count) {
    return mix(word) >> (64 - __builtin_ctzll(slot_count));
}

static inline word_slot *find_slot(word_slot *slots, size_t slot_count, uint64_t word) {
    size_t at = home_of(word, slot_count);
    while (slots[at].group_after && slots[at].word != word) at = (at + 1) & (slot_count - 1);
    return &slots[at];
}

/* Keeps the table at most half full, whatever the next words are. */
static bool make_room(silt_grouper *grouper) {
    if (2 * (grouper->count + WORDS_AT_ONCE) <= grouper->slot_count) return true;
    size_t slot_count = MAX(2 * grouper->slot_count, (size_t)4 * WORDS_AT_ONCE);
    word_slot *slots = silt_block_zeroed(slot_count * sizeof *slots);
    if (!slots) return false;
    for (size_t i = 0; i < grouper->slot_count; i++)
        if (grouper->slots[i].group_after)
            *find_slot(slots, slot_count, grouper->slots[i].word) = grouper->slots[i];
    silt_block_free(grouper->slots);
    grouper->slots = slots;
    grouper->slot_count = slot_count;
    grouper->size = slot_count * sizeof *slots;
    return true;
}

static silt_status add_words(silt_grouper *grouper, const silt_array *column, int32_t *groups,
                             int32_t *first_rows, silt_error *err) {
    uint64_t words[WORDS_AT_ONCE];
    for (size_t first = 0; first < column->length; first += WORDS_AT_ONCE) {
        size_t count = MIN((size_t)WORDS_AT_ONCE, column->length - first);
        TRY_ALLOC(make_room(grouper));
        silt_sort_words(column, first, count, words);
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(&grouper->slots[home_of(words[i], grouper->slot_count)]);
        for (size_t i = 0, row = first; i < count; i++, row++) {
            if (silt_array_is_null(column, row)) {
                if (!grouper->has_null_group) {
                    grouper->has_null_group = true;
                    grouper->null_group = (int32_t)grouper->count++;
                    *first_rows++ = (int32_t)row;
                }
                groups[row] = grouper->null_group;
                continue;
            }
            word_slot *slot = find_slot(grouper->slots, grouper->slot_count, words[i]);
            if (!slot->group_after) {
                *slot = (word_slot){words[i], (int32_t)++grouper->count};
                *first_rows++ = (int32_t)row;
            }
            groups[row] = slot->group_after - 1;
        }
    }
    return SILT_OK;
}

static silt_status add_keys(silt_grouper *grouper, int32_t *groups, int32_t *first_rows,
                            silt_error *err) {
    for (size_t row = 0; row < grouper->keys.count; row++) {
        silt_bytes key = silt_sort_key(&grouper->keys, row);
        int64_t group = silt_interner_add(&grouper->interner, key);
        TRY_ALLOC(group >= 0);
        groups[row] = (int32_t)group;
        if ((size_t)group < grouper->count) continue;
        grouper->count++;
        grouper->size += key.size + INTERNED_KEY_OVERHEAD;
        *first_rows++ = (int32_t)row;
    }
    return SILT_OK;
}

silt_status silt_grouper_add(silt_grouper *grouper, const silt_array *const *columns,
                             size_t column_count, size_t row_count, int32_t *groups,
                             int32_t *first_rows, silt_error *err) {
    if (grouper->count + row_count >= INT32_MAX)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "there are more than %d groups; group by less, or filter first",
                         INT32_MAX);
    if (column_count == 1 && silt_type_has_sort_word(columns[0]->type))
        return add_words(grouper, columns[0], groups, first_rows, err);
    TRY(silt_sort_keys_encode(&grouper->keys, columns, NULL, column_count, row_count, err));
    return add_keys(grouper, groups, first_rows, err);
}

static void find_words(const silt_grouper *grouper, const silt_array *column, int32_t *groups) {
    uint64_t words[WORDS_AT_ONCE];
    for (size_t first = 0; first < column->length; first += WORDS_AT_ONCE) {
        size_t count = MIN((size_t)WORDS_AT_ONCE, column->length - first);
        silt_sort_words(column, first, count, words);
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(&grouper->slots[home_of(words[i], grouper->slot_count)]);
        for (size_t i = 0; i < count; i++)
            groups[first + i] =
                find_slot(grouper->slots, grouper->slot_count, words[i])->group_after - 1;
    }
    for (size_t row = 0; column->validity && row < column->length; row++)
        if (silt_array_is_null(column, row))
            groups[row] = grouper->has_null_group ? grouper->null_group : -1;
}

silt_status silt_grouper_find(const silt_grouper *grouper, const silt_array *const *columns,
                              size_t column_count, size_t row_count, int32_t *groups,
                              silt_error *err) {
    if (grouper->slots) {
        find_words(grouper, columns[0], groups);
        return SILT_OK;
    }
    SCOPED(silt_sort_keys_release) silt_sort_keys keys = {0};
    TRY(silt_sort_keys_encode(&keys, columns, NULL, column_count, row_count, err));
    for (size_t row = 0; row < row_count; row++)
        groups[row] = (int32_t)silt_interner_find(&grouper->interner, silt_sort_key(&keys, row));
    return SILT_OK;
}

void silt_grouper_release(silt_grouper *grouper) {
    silt_block_free(grouper->slots);
    silt_interner_release(&grouper->interner);
    silt_sort_keys_release(&grouper->keys);
    *grouper = (silt_grouper){0};
}
