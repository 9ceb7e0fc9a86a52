/* Names, UTF-8 and escapes. */
#pragma once

#include "base/buffer.h"

typedef struct silt_names {
    const char *const *items;
    size_t count;
} silt_names;

typedef struct silt_property {
    const char *key, *value;
} silt_property;

typedef struct silt_properties {
    const silt_property *items;
    size_t count;
} silt_properties;

/* Names match without regard to case, as Spark's do, beyond ASCII too. */
bool silt_name_equal(const char *a, const char *b);
/* Equal for names that are equal. */
uint64_t silt_name_hash(const char *name);
/* The position of `name`, or -1. */
ptrdiff_t silt_names_find(silt_names names, const char *name);
/* By their bytes. The first is for bsearch, and takes pointers to two items. */
int silt_texts_compare(const void *a, const void *b);
void silt_texts_sort(const char **texts, size_t count);
/* The candidate that `name` most likely misspells, or NULL. */
const char *silt_names_closest(silt_names candidates, const char *name);
/* The value of the key that equals `key` without regard to case, or NULL. */
const char *silt_properties_get(silt_properties properties, const char *key);

bool silt_starts_with(const char *text, const char *prefix);
bool silt_ends_with(const char *text, const char *suffix);
/* The longest start of `text`, of at most `size` bytes, that does not split a character. */
silt_bytes silt_utf8_prefix(silt_bytes text, size_t size);

/* `name` in backticks, as SQL reads it. */
void silt_quote_name(silt_buffer *out, const char *name);
/* The same, but bare if it is a plain word. */
void silt_quote_name_if_needed(silt_buffer *out, const char *name);
/* `text` as a Spark SQL string literal. */
void silt_quote_string(silt_buffer *out, silt_bytes text);
/* `text` as one word of a POSIX shell. */
void silt_quote_for_shell(silt_buffer *out, const char *text);

/* Reads a positive size such as `512MB` or `1.5g`. As in Spark, a kilobyte is 1,024 bytes however
 * it is spelt. */
bool silt_size_parse(const char *text, int64_t *out);

/* Writes %XX for each byte that `must_escape` picks. */
void silt_percent_encode(silt_buffer *out, silt_bytes text, bool (*must_escape)(unsigned char));
/* Decodes each %XX once. A `+`, and a `%` without two hex digits, stay as they are. */
void silt_percent_decode(silt_buffer *out, silt_bytes text);
