/* Numbers the distinct values of a column chunk, keeping them as a dictionary page holds them.
 * Only wide decimals stay in their dense form. */
#pragma once

#include "parquet/write_few_strings.h"

/* A slot of the hash table has a code in its low bits, and bits of the hash in the rest. */
enum { SILT_DICTIONARY_CODE_BITS = 22 };
/* The bytes that a dictionary may grow to; more where values repeat often. */
enum { SILT_SMALL_DICTIONARY = 1 << 20, SILT_LARGE_DICTIONARY = 8 << 20 };

/* Zero is an empty dictionary, for strings or for numbers of 4, 8 or 16 bytes. */
typedef struct silt_dictionary {
    size_t count;
    silt_buffer plain;  /* The values, in the order of their codes. */
    silt_buffer starts; /* Where each string is in `plain`, as uint32_t. */
    uint32_t *slots;
    unsigned slot_bits;
    silt_few_strings *few; /* NULL, or all the strings. */
} silt_dictionary;

static inline bool silt_dictionary_suits(const silt_stored_leaf *leaf) {
    return leaf->physical != SILT_PHYSICAL_BOOLEAN;
}

/* Whether the dictionary could number these values even if all were new. */
bool silt_dictionary_has_room(const silt_dictionary *dictionary, const silt_dense_values *dense);
/* Writes the code of each value, for which there must be room. `width` is 0 for strings. False when
 * memory runs out. */
bool silt_dictionary_encode(silt_dictionary *dictionary, size_t width,
                            const silt_dense_values *dense, uint32_t *codes);
/* Leaves it empty. */
void silt_dictionary_release(silt_dictionary *dictionary);

static inline silt_bytes silt_dictionary_string(const silt_dictionary *dictionary, uint32_t code) {
    return silt_plain_string_at(dictionary->plain.data +
                                ((const uint32_t *)dictionary->starts.data)[code]);
}

/* Judges from samples how many bytes a dictionary of these rows may grow to before plain pages take
 * over; 0 if it would not pay at all. */
silt_status silt_dictionary_budget(const silt_stored_leaf *leaf, const silt_parquet_part *parts,
                                   size_t count, size_t *out, silt_error *err);
