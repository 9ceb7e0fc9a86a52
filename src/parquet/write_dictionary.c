/* Open addressing. A slot is 0 when free, else a tag from the hash above the code plus one. Values
 * go in blocks: all their slots are fetched before any is probed, so cache misses overlap. */
#include "parquet/write_dictionary.h"

#include "base/block.h"

enum {
    BLOCK = 256,
    CODE_MASK = (1 << SILT_DICTIONARY_CODE_BITS) - 1,
    FIRST_SLOT_BITS = 11,
    /* A table up to this size stays in cache, and is kept sparse so that probes seldom collide. */
    CACHED_SLOT_BITS = 15,
    MOST_STRING_BYTES = 1 << 28,
};

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

ALWAYS_INLINE uint64_t load_word(const char *at, size_t width) {
    uint64_t word = 0;
    memcpy(&word, at, width);
    return word;
}

/* The high bits choose the slot. This spreads runs of numbers with hardly a collision. */
ALWAYS_INLINE uint64_t hash_number(uint64_t key) { return (key ^ key >> 29) * GOLDEN_RATIO; }

/* Adding the factors keeps a zero in one from hiding the other. */
ALWAYS_INLINE uint64_t mix(uint64_t a, uint64_t b) {
    silt_uint128 product = (silt_uint128)a * b;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) + a + b;
}

ALWAYS_INLINE uint64_t hash_block(const char *text, const uint64_t mask[4], uint64_t seed) {
    return mix((load_word(text, 8) & mask[0]) ^ UINT64_C(0xc2b2ae3d27d4eb4f),
               (load_word(text + 8, 8) & mask[1]) ^ seed) ^
           mix((load_word(text + 16, 8) & mask[2]) ^ UINT64_C(0xd6e8feb86659fd93),
               (load_word(text + 24, 8) & mask[3]) ^ UINT64_C(0xa54ff53a5f1d36f1));
}

/* Masks off the slack where a general hash branches on the size, which is seldom predictable. */
ALWAYS_INLINE uint64_t hash_string(const char *text, size_t size) {
    static const uint64_t ONES_THEN_ZEROS[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    uint64_t hash = GOLDEN_RATIO + size, mask[4];
    for (; size > SILT_STRING_SLACK; size -= SILT_STRING_SLACK, text += SILT_STRING_SLACK)
        hash = hash_block(text, ONES_THEN_ZEROS, hash);
    memcpy(mask, (const char *)ONES_THEN_ZEROS + SILT_STRING_SLACK - size, sizeof mask);
    return hash_block(text, mask, hash) * GOLDEN_RATIO;
}

ALWAYS_INLINE uint32_t tag_of(uint64_t hash) {
    return (uint32_t)(hash >> 8) & ~(uint32_t)CODE_MASK;
}

static uint64_t hash_of_entry(const silt_dictionary *dictionary, size_t width, uint32_t code) {
    const char *keys = dictionary->plain.data;
    if (width == 4) return hash_number(load_word(keys + code * width, 4));
    if (width == 8) return hash_number(load_word(keys + code * width, 8));
    silt_bytes text = silt_dictionary_string(dictionary, code);
    return hash_string(text.data, text.size);
}

/* Makes sure that a block of new values would leave the table sparse enough. */
static bool grow_slots(silt_dictionary *dictionary, size_t width) {
    unsigned bits = dictionary->slot_bits;
    size_t spread = bits < CACHED_SLOT_BITS ? 8 : 2;
    if (dictionary->slots && dictionary->count * spread <= (size_t)1 << bits) return true;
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
            __builtin_prefetch(&slots[hash_number(load_word(values + i * width, width)) >> shift]);
    for (size_t i = 0; i < count; i++) {
        uint64_t key = load_word(values + i * width, width);
        size_t at = hash_number(key) >> shift;
        uint32_t slot;
        while ((slot = slots[at]) && load_word(keys + (slot - 1) * width, width) != key)
            at = (at + 1) & last;
        if (!slot) {
            memcpy(keys + known * width, &key, width);
            slot = slots[at] = ++known;
        }
        codes[i] = slot - 1;
    }
    dictionary->count = known;
    dictionary->plain.size = known * width;
}

KERNEL(encode_32, (silt_dictionary * into, const char *values, size_t count, uint32_t *codes),
       (into, values, count, codes)) {
    encode_numbers(into, values, count, sizeof(uint32_t), codes);
}

KERNEL(encode_64, (silt_dictionary * into, const char *values, size_t count, uint32_t *codes),
       (into, values, count, codes)) {
    encode_numbers(into, values, count, sizeof(uint64_t), codes);
}

KERNEL(encode_strings,
       (silt_dictionary * dictionary, const silt_dense_values *dense, size_t first, size_t count,
        uint32_t *restrict codes),
       (dictionary, dense, first, count, codes)) {
    const char *data = dense->data;
    const int32_t *starts = dense->starts + first, *ends = dense->ends + first;
    uint32_t *slots = dictionary->slots, known = (uint32_t)dictionary->count;
    uint32_t *entries = (uint32_t *)dictionary->starts.data;
    char *plain = dictionary->plain.data, *next = plain + dictionary->plain.size;
    unsigned shift = 64 - dictionary->slot_bits;
    size_t last = ((size_t)1 << dictionary->slot_bits) - 1;

    uint64_t hashes[BLOCK];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_string(data + starts[i], (size_t)(ends[i] - starts[i]));
        __builtin_prefetch(&slots[hashes[i] >> shift]);
    }
    for (size_t i = 0; i < count; i++) {
        const char *text = data + starts[i];
        uint32_t size = (uint32_t)(ends[i] - starts[i]), tag = tag_of(hashes[i]), slot;
        size_t at = hashes[i] >> shift;
        for (; (slot = slots[at]); at = (at + 1) & last) {
            if ((slot ^ tag) > CODE_MASK) continue;
            silt_bytes entry = silt_plain_string_at(plain + entries[(slot ^ tag) - 1]);
            if (entry.size == size && silt_first_difference(entry.data, text, size) >= size) break;
        }
        if (!slot) {
            entries[known] = (uint32_t)(next - plain);
            next = silt_plain_store_string(next, text, size);
            slot = slots[at] = tag | ++known;
        }
        codes[i] = (slot ^ tag) - 1;
    }
    dictionary->count = known;
    dictionary->starts.size = known * sizeof *entries;
    dictionary->plain.size = (size_t)(next - plain);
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
            (width == sizeof(uint32_t) ? encode_32 : encode_64)(
                dictionary, (const char *)dense->data + first * width, size, codes + first);
        else
            encode_strings(dictionary, dense, first, size, codes + first);
    }
    return true;
}

void silt_dictionary_release(silt_dictionary *dictionary) {
    silt_buffer_release(&dictionary->plain);
    silt_buffer_release(&dictionary->starts);
    silt_block_free(dictionary->slots);
    *dictionary = (silt_dictionary){0};
}
