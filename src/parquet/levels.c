#include "parquet/levels.h"

#include "base/block.h"
#include "base/cpu.h"
#include "parquet/selection.h"

#if defined(__SSE2__)
#include <emmintrin.h>

static inline uint64_t reach_word(const uint8_t *levels, uint8_t least) {
    __m128i bound = _mm_set1_epi8((char)least);
    uint64_t word = 0;
    for (int i = 0; i < 64; i += 16) {
        __m128i some = _mm_loadu_si128((const void *)(levels + i));
        word |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_max_epu8(some, bound), some)) << i;
    }
    return word;
}
#else
static inline uint64_t reach_word(const uint8_t *levels, uint8_t least) {
    uint64_t word = 0;
    for (int i = 0; i < 64; i++) word |= (uint64_t)(levels[i] >= least) << i;
    return word;
}
#endif

void silt_levels_at_least(const uint8_t *levels, size_t count, uint8_t least, uint64_t *out) {
    for (size_t first = 0; first < count; first += 64)
        out[first / 64] = reach_word(levels + first, least);
    if (count % 64) out[count / 64] &= (UINT64_C(1) << count % 64) - 1;
}

/* Marks the entries of a step that start a slot of `node`. */
static void find_starts(const silt_entry_levels *levels, size_t first, size_t count,
                        const silt_parquet_node *node, silt_step_bits *out) {
    silt_step_bits deeper;
    silt_levels_at_least((const uint8_t *)levels->definition.data + first, count,
                         node->slot_definition, out->words);
    silt_levels_at_least((const uint8_t *)levels->repetition.data + first, count,
                         node->slot_repetition + 1, deeper.words);
    for (size_t i = 0; i * 64 < count; i++) out->words[i] &= ~deeper.words[i];
}

/* A list's offset is the number of items that start before its slot does. */
KERNEL(put_offsets,
       (const uint64_t *slots, const uint64_t *items, size_t count, int32_t *total, int32_t *out),
       (slots, items, count, total, out)) {
    int32_t before = *total;
    for (size_t i = 0; i * 64 < count; i++) {
        for (uint64_t word = slots[i]; word; word &= word - 1)
            *out++ = before + __builtin_popcountll(items[i] & ((word & -word) - 1));
        before += __builtin_popcountll(items[i]);
    }
    *total = before;
}

static void find_repeated_slots(const silt_entry_levels *levels, const silt_parquet_node *node,
                                silt_slots *out) {
    int32_t item_count = 0;
    for (size_t first = 0; first < levels->count; first += SILT_STEP) {
        size_t count = MIN(levels->count - first, SILT_STEP);
        silt_step_bits starts, bits, valid;
        find_starts(levels, first, count, node, &starts);
        size_t found = silt_bitmap_count(silt_step_bytes(&starts), 0, count);
        if (out->validity) {
            silt_levels_at_least((const uint8_t *)levels->definition.data + first, count,
                                 node->definition, bits.words);
            silt_bits_extract(&bits, &starts, count, &valid);
            silt_bitmap_copy(out->validity, out->count, silt_step_bytes(&valid), 0, found);
        }
        if (out->offsets) {
            find_starts(levels, first, count, node->children, &bits);
            put_offsets(starts.words, bits.words, count, &item_count, out->offsets + out->count);
        }
        out->count += found;
    }
    if (out->offsets) out->offsets[out->count] = item_count;
}

bool silt_slots_find(const silt_entry_levels *levels, const silt_parquet_node *node,
                     silt_slots *out) {
    bool is_list = node->kind == SILT_NODE_LIST || node->kind == SILT_NODE_MAP;
    bool may_be_null = node->definition > node->slot_definition;
    *out = (silt_slots){0};
    if (may_be_null && !(out->validity = silt_block_alloc(silt_bitmap_size(levels->count))))
        return false;
    if (is_list && !(out->offsets = silt_block_alloc((levels->count + 1) * sizeof(int32_t))))
        return false;
    if (is_list || levels->repetition.size > 0) {
        find_repeated_slots(levels, node, out);
        return true;
    }
    out->count = levels->count;
    if (may_be_null)
        silt_levels_at_least((const uint8_t *)levels->definition.data, levels->count,
                             node->definition, (uint64_t *)out->validity);
    return true;
}

void silt_slots_release(silt_slots *slots) {
    silt_block_drop(&slots->validity);
    silt_block_drop(&slots->offsets);
}

void silt_entry_levels_release(silt_entry_levels *levels) {
    silt_buffer_release(&levels->repetition);
    silt_buffer_release(&levels->definition);
}
