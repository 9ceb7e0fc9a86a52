/* Open addressing. A slot is 0 when free, else a tag from the hash above the code plus one. Values
 * go in blocks: all their slots are fetched before any is probed, so cache misses overlap. */
#include "parquet/write_dictionary.h"

#include "base/block.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    BLOCK = 256,
    SHORT_STRING = 16,
    CODE_MASK = (1 << SILT_DICTIONARY_CODE_BITS) - 1,
    FIRST_SLOT_BITS = 11,
    /* A table up to this size stays in cache, and is kept sparse so that probes seldom collide. */
    CACHED_SLOT_BITS = 15,
    CACHED_BYTES = 256 << 10,
    MOST_STRING_BYTES = 1 << 28,
};

/* The high bits choose the slot. This spreads runs of numbers with hardly a collision. */
ALWAYS_INLINE uint64_t hash_number(uint64_t key) { return (key ^ key >> 29) * SILT_GOLDEN_RATIO; }

/* A product's best bits are its high ones, so each word of a block is turned to put them elsewhere.
 * Zero stays zero: a short string's hash is the same whether two words are read or four. */
ALWAYS_INLINE uint64_t hash_words(const char *text, const char *mask, size_t words) {
    static const uint64_t FACTORS[] = {UINT64_C(0xc2b2ae3d27d4eb4f), UINT64_C(0xd6e8feb86659fd93),
                                       UINT64_C(0xa54ff53a5f1d36f1), UINT64_C(0x94d049bb133111eb)};
    uint64_t hash = 0;
    for (size_t i = 0; i < words; i++) {
        uint64_t word = silt_load_word(text + 8 * i, 8) & silt_load_word(mask + 8 * i, 8);
        uint64_t product = word * FACTORS[i];
        hash ^= product << (13 * i + 9) | product >> (55 - 13 * i);
    }
    return hash;
}

ALWAYS_INLINE uint64_t hash_string(const char *text, size_t size, bool is_short) {
    if (!is_short && size > SILT_STRING_SLACK) return XXH3_64bits(text, size);
    return hash_number(size + hash_words(text, silt_slack_mask(size), is_short ? 2 : 4));
}

ALWAYS_INLINE uint32_t tag_of(uint64_t hash) {
    return (uint32_t)(hash >> 8) & ~(uint32_t)CODE_MASK;
}

ALWAYS_INLINE uint64_t hash_fixed(const char *value, size_t width) {
    if (width <= 8) return hash_number(silt_load_word(value, width));
    return hash_number(silt_load_word(value, 8) + hash_number(silt_load_word(value + 8, 8)));
}

static uint64_t hash_of_entry(const silt_dictionary *dictionary, size_t width, uint32_t code) {
    const char *keys = dictionary->plain.data;
    if (width == 4) return hash_fixed(keys + code * width, 4);
    if (width == 8) return hash_fixed(keys + code * width, 8);
    if (width == 16) return hash_fixed(keys + code * width, 16);
    silt_bytes text = silt_dictionary_string(dictionary, code);
    return hash_string(text.data, text.size, false);
}

/* Makes sure that a block of new values would leave the table sparse enough. */
static bool grow_slots(silt_dictionary *dictionary, size_t width) {
    unsigned bits = dictionary->slot_bits;
    /* Tags make probing cheap, so a table of strings may be fuller. */
    size_t eighths = bits < CACHED_SLOT_BITS ? 1 : width ? 4 : 6;
    if (dictionary->slots && dictionary->count * 8 <= eighths << bits) return true;
    bits = bits ? bits + 2 : FIRST_SLOT_BITS;
    size_t last = ((size_t)1 << bits) - 1;
    uint32_t *slots = silt_block_zeroed((last + 1) * sizeof *slots);
    if (!slots) return false;
    for (uint32_t code = 0; code < dictionary->count; code++) {
        uint64_t hash = hash_of_entry(dictionary, width, code);
        size_t at = hash >> (64 - bits);
        while (slots[at]) at = (at + 1) & last;
        slots[at] = (width ? 0 : tag_of(hash)) | (code + 1);
    }
    silt_block_free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_bits = bits;
    return true;
}

/* Numbers have no tag: comparing the value costs no more. */
ALWAYS_INLINE void encode_numbers(silt_dictionary *dictionary, const char *values, size_t count,
                                  size_t width, uint32_t *restrict codes) {
    uint32_t *slots = dictionary->slots, known = (uint32_t)dictionary->count;
    char *keys = dictionary->plain.data;
    unsigned shift = 64 - dictionary->slot_bits;
    size_t last = ((size_t)1 << dictionary->slot_bits) - 1;
    if (dictionary->slot_bits > CACHED_SLOT_BITS)
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(&slots[hash_fixed(values + i * width, width) >> shift]);
    for (size_t i = 0; i < count; i++) {
        char key[sizeof(silt_int128)];
        memcpy(key, values + i * width, width);
        size_t at = hash_fixed(key, width) >> shift;
        uint32_t slot;
        while ((slot = slots[at]) && memcmp(keys + (slot - 1) * width, key, width) != 0)
            at = (at + 1) & last;
        if (!slot) {
            memcpy(keys + known * width, key, width);
            slot = slots[at] = ++known;
        }
        codes[i] = slot - 1;
    }
    dictionary->count = known;
    dictionary->plain.size = known * width;
}

KERNEL(encode_fixed,
       (silt_dictionary * into, const char *values, size_t count, size_t width, uint32_t *codes),
       (into, values, count, width, codes)) {
    switch (width) {
    case 4: encode_numbers(into, values, count, 4, codes); break;
    case 8: encode_numbers(into, values, count, 8, codes); break;
    default: encode_numbers(into, values, count, 16, codes);
    }
}

/* Fetches each string's slot, and then the entry that is there. */
ALWAYS_INLINE void prefetch_strings(const silt_dictionary *dictionary, const uint64_t *hashes,
                                    size_t count) {
    const uint32_t *slots = dictionary->slots, *entries = (const void *)dictionary->starts.data;
    unsigned shift = 64 - dictionary->slot_bits;
    uint32_t codes[BLOCK];
    for (size_t i = 0; i < count; i++) {
        uint32_t code = slots[hashes[i] >> shift] & CODE_MASK;
        codes[i] = code - (code != 0);
        __builtin_prefetch(&entries[codes[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        const char *entry = dictionary->plain.data + entries[codes[i]];
        __builtin_prefetch(entry);
        __builtin_prefetch(entry + SILT_STRING_SLACK + SHORT_STRING);
    }
}

/* The last block overlaps the one before, and so needs no mask. */
ALWAYS_INLINE bool are_long_strings_equal(const char *a, const char *b, size_t size) {
    typedef uint64_t block __attribute__((vector_size(SILT_STRING_SLACK), aligned(1), may_alias));
    size_t last = size - sizeof(block), done = 0;
    block differing = *(const block *)(a + last) ^ *(const block *)(b + last);
    do differing |= *(const block *)(a + done) ^ *(const block *)(b + done);
    while ((done += sizeof(block)) < last);
    return (differing[0] | differing[1] | differing[2] | differing[3]) == 0;
}

ALWAYS_INLINE bool is_entry(const char *entry, const char *text, uint32_t size, bool is_short) {
    silt_bytes known = silt_plain_string_at(entry);
    if (known.size != size) return false;
    if (is_short) return silt_block_difference(known.data, text, SHORT_STRING) >= size;
    if (size > SILT_STRING_SLACK) return are_long_strings_equal(known.data, text, size);
    return silt_block_difference(known.data, text, SILT_STRING_SLACK) >= size;
}

ALWAYS_INLINE void encode_string_block(silt_dictionary *dictionary, silt_string_block block,
                                       bool is_short, uint32_t *restrict codes) {
    uint32_t *slots = dictionary->slots, *entries = (uint32_t *)dictionary->starts.data;
    char *plain = dictionary->plain.data;
    unsigned shift = 64 - dictionary->slot_bits;
    size_t last = ((size_t)1 << dictionary->slot_bits) - 1;
    uint64_t hashes[BLOCK];
    for (size_t i = 0; i < block.count; i++) {
        size_t size = (uint32_t)(block.ends[i] - block.starts[i]);
        hashes[i] = hash_string(block.data + block.starts[i], size, is_short);
        __builtin_prefetch(&slots[hashes[i] >> shift]);
    }
    if (dictionary->plain.size > CACHED_BYTES) prefetch_strings(dictionary, hashes, block.count);

    size_t span = (size_t)(block.ends[block.count - 1] - block.starts[0]);
    for (size_t i = 0; i < block.count; i++) {
        const char *text = block.data + block.starts[i];
        __builtin_prefetch((const char *)((uintptr_t)text + span)); /* Of the next block. */
        uint32_t size = (uint32_t)(block.ends[i] - block.starts[i]), tag = tag_of(hashes[i]), slot;
        size_t at = hashes[i] >> shift;
        while ((slot = slots[at]) &&
               ((slot ^ tag) > CODE_MASK ||
                !is_entry(plain + entries[(slot ^ tag) - 1], text, size, is_short)))
            at = (at + 1) & last;
        if (!slot) {
            size_t start = dictionary->plain.size;
            dictionary->plain.size =
                (size_t)(silt_plain_store_string(plain + start, text, size) - plain);
            entries[dictionary->count++] = (uint32_t)start;
            slot = slots[at] = tag | (uint32_t)dictionary->count;
        }
        codes[i] = (slot ^ tag) - 1;
    }
    dictionary->starts.size = dictionary->count * sizeof *entries;
}

KERNEL(encode_strings, (silt_dictionary * into, silt_string_block block, uint32_t *codes),
       (into, block, codes)) {
    if (block.longest <= SHORT_STRING)
        encode_string_block(into, block, true, codes);
    else
        encode_string_block(into, block, false, codes);
}

KERNEL(find_longest, (silt_string_block * block), (block)) {
    int32_t longest = 0;
    for (size_t i = 0; i < block->count; i++)
        longest = MAX(longest, block->ends[i] - block->starts[i]);
    block->longest = (size_t)longest;
}

static bool add_strings(silt_dictionary *dictionary, silt_string_block block, uint32_t *codes) {
    find_longest(&block);
    if (dictionary->few && silt_few_strings_find(dictionary->few, block, codes)) return true;
    size_t known = dictionary->count;
    encode_strings(dictionary, block, codes);
    if (dictionary->count > known) {
        silt_malloc_drop(&dictionary->few);
    } else if (!dictionary->few && known <= SILT_MOST_FEW_STRINGS && block.count == BLOCK) {
        dictionary->few = silt_few_strings_new(silt_buffer_bytes(&dictionary->plain));
        return dictionary->few != NULL;
    }
    return true;
}

bool silt_dictionary_has_room(const silt_dictionary *dictionary, const silt_dense_values *dense) {
    return dictionary->count + dense->count < CODE_MASK &&
           dictionary->plain.size + dense->string_bytes < MOST_STRING_BYTES;
}

bool silt_dictionary_encode(silt_dictionary *dictionary, size_t width,
                            const silt_dense_values *dense, uint32_t *codes) {
    size_t count = dense->count;
    size_t most = width ? count * width : dense->string_bytes + count * sizeof(uint32_t);
    if (!silt_buffer_reserve(&dictionary->plain, most)) return false;
    if (!width && !silt_buffer_reserve(&dictionary->starts, count * sizeof(uint32_t))) return false;
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t size = MIN(BLOCK, count - first);
        if (!grow_slots(dictionary, width)) return false;
        if (width)
            encode_fixed(dictionary, (const char *)dense->data + first * width, size, width,
                         codes + first);
        else if (!add_strings(dictionary,
                              (silt_string_block){dense->data, dense->starts + first,
                                                  dense->ends + first, size},
                              codes + first))
            return false;
    }
    return true;
}

void silt_dictionary_release(silt_dictionary *dictionary) {
    silt_buffer_release(&dictionary->plain);
    silt_buffer_release(&dictionary->starts);
    silt_block_free(dictionary->slots);
    free(dictionary->few);
    *dictionary = (silt_dictionary){0};
}
