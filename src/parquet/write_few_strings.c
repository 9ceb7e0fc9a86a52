#include "parquet/write_few_strings.h"

enum { WORDS = SILT_STRING_SLACK / sizeof(uint64_t), SLOT_BITS = 12, MOST_ATTEMPTS = 16 };

struct silt_few_strings {
    uint64_t factor;                              /* 0 if the strings have no perfect hash. */
    uint64_t words[SILT_MOST_FEW_STRINGS][WORDS]; /* Zero past the end of each. */
    uint64_t sizes[SILT_MOST_FEW_STRINGS];
    uint8_t codes[1 << SLOT_BITS];
};

ALWAYS_INLINE void load_words(const char *text, size_t size, size_t count, uint64_t *out) {
    const char *mask = silt_slack_mask(size);
    for (size_t i = 0; i < count; i++)
        out[i] = silt_load_word(text + 8 * i, 8) & silt_load_word(mask + 8 * i, 8);
}

/* Words of zero add nothing, so a short string needs only its first ones. */
ALWAYS_INLINE size_t slot_of(const uint64_t *words, size_t count, size_t size, uint64_t factor) {
    uint64_t sum = words[0] + size;
    for (size_t i = 1; i < count; i++) sum += words[i] << 13 * i | words[i] >> (64 - 13 * i);
    return sum * factor >> (64 - SLOT_BITS);
}

static size_t slot_of_entry(const silt_few_strings *few, size_t code) {
    return slot_of(few->words[code], WORDS, few->sizes[code], few->factor);
}

static bool place_entries(silt_few_strings *few, size_t count) {
    for (size_t code = 0; code < count; code++)
        few->codes[slot_of_entry(few, code)] = (uint8_t)code;
    for (size_t code = 0; code < count; code++)
        if (few->codes[slot_of_entry(few, code)] != code) return false;
    return true;
}

silt_few_strings *silt_few_strings_new(silt_bytes plain) {
    silt_few_strings *few = calloc(1, sizeof *few);
    if (!few) return NULL;
    size_t count = 0;
    for (const char *next = plain.data; next < plain.data + plain.size; count++) {
        silt_bytes text = silt_plain_string_at(next);
        load_words(text.data, MIN(text.size, SILT_STRING_SLACK), WORDS, few->words[count]);
        few->sizes[count] = text.size;
        next = text.data + text.size;
    }
    few->factor = SILT_GOLDEN_RATIO;
    for (size_t attempt = 0; attempt < MOST_ATTEMPTS; attempt++, few->factor *= SILT_GOLDEN_RATIO)
        if (place_entries(few, count)) return few;
    few->factor = 0;
    return few;
}

ALWAYS_INLINE bool find_strings(const silt_few_strings *few, silt_string_block block,
                                size_t word_count, uint32_t *restrict codes) {
    uint64_t differing = 0, words[WORDS];
    for (size_t i = 0; i < block.count; i++) {
        size_t start = (uint32_t)block.starts[i], size = (uint32_t)block.ends[i] - start;
        load_words(block.data + start, size, word_count, words);
        size_t code = codes[i] = few->codes[slot_of(words, word_count, size, few->factor)];
        differing |= size ^ few->sizes[code];
        for (size_t word = 0; word < word_count; word++)
            differing |= words[word] ^ few->words[code][word];
    }
    return differing == 0;
}

KERNEL(find_few, (const silt_few_strings *few, silt_string_block block, uint32_t *codes, bool *out),
       (few, block, codes, out)) {
    *out = block.longest <= 8    ? find_strings(few, block, 1, codes)
           : block.longest <= 16 ? find_strings(few, block, 2, codes)
           : block.longest <= 24 ? find_strings(few, block, 3, codes)
                                 : find_strings(few, block, WORDS, codes);
}

bool silt_few_strings_find(const silt_few_strings *few, silt_string_block block, uint32_t *codes) {
    bool found = false;
    if (few->factor && block.longest <= SILT_STRING_SLACK) find_few(few, block, codes, &found);
    return found;
}
