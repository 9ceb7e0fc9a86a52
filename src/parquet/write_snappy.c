/* Each value is a copy of part of an earlier one, and a literal. The format is described in
 * Snappy's format_description.txt. */
#include "parquet/write_snappy.h"

#include "parquet/write_thrift.h"
#include "parquet/write_values.h"

enum {
    SHORTEST_COPY = 4,
    LONGEST_NEAR_COPY = 11, /* A near copy takes two bytes, any other three. */
    NEAR_DISTANCE = 2048,
    LONGEST_SHORT_LITERAL = 60,
    TABLE_BITS = 13,
    SAMPLED_STRINGS = 16,
};

/* The low 16 bits of where each key was last seen. A stale entry is only a poor guess. */
typedef uint16_t sightings[1 << TABLE_BITS];

/* How far back the key was last seen: at most `position`, and 0 if it was not. */
ALWAYS_INLINE size_t sight(sightings table, uint64_t key, size_t position) {
    uint16_t *entry = &table[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS)];
    size_t distance = (uint16_t)(position - *entry);
    *entry = (uint16_t)position;
    return distance;
}

typedef struct match {
    size_t size, distance;
} match;

ALWAYS_INLINE size_t is_near(match found) {
    return (found.size <= LONGEST_NEAR_COPY) & (found.distance < NEAR_DISTANCE);
}

/* Without branches, since on random values the choice cannot be predicted. */
ALWAYS_INLINE match better_of(match a, match b) {
    size_t takes_b = -(size_t)(b.size + is_near(b) > a.size + is_near(a));
    return (match){a.size ^ ((a.size ^ b.size) & takes_b),
                   a.distance ^ ((a.distance ^ b.distance) & takes_b)};
}

ALWAYS_INLINE char *write_copy(char *out, match found) {
    uint32_t size = (uint32_t)found.size, distance = (uint32_t)found.distance;
    uint32_t near = 1 | (size - SHORTEST_COPY) << 2 | distance >> 8 << 5 | distance << 8;
    uint32_t far = 2 | (size - 1) << 2 | distance << 8;
    uint32_t chosen = far ^ ((far ^ near) & -(uint32_t)is_near(found));
    memcpy(out, &chosen, sizeof chosen);
    return out + 3 - is_near(found);
}

ALWAYS_INLINE char *write_literal(char *out, const char *from, size_t size) {
    if (size == 0) return out;
    if (size > LONGEST_SHORT_LITERAL) {
        uint32_t last = (uint32_t)size - 1, bytes = 4 - (uint32_t)__builtin_clz(last) / 8;
        *out++ = (char)((LONGEST_SHORT_LITERAL - 1 + bytes) << 2);
        memcpy(out, &last, sizeof last);
        out += bytes;
    } else {
        *out++ = (char)((size - 1) << 2);
    }
    return silt_copy_with_slack(out, from, size);
}

ALWAYS_INLINE match shared_high_bytes(const char *at, size_t distance) {
    uint64_t differing = silt_load_word(at, 8) ^ silt_load_word(at - distance, 8);
    return (match){(size_t)__builtin_clzll(differing | 1) / 8 & -(size_t)(distance > 0), distance};
}

/* A number may share its high bytes with the one before, or with one that is close in value. */
KERNEL(compress_numbers, (const char *values, size_t size, char **end), (values, size, end)) {
    enum { WIDTH = sizeof(uint64_t) };
    sightings table = {0};
    char *out = *end;
    for (size_t position = 0; position < size; position += WIDTH) {
        const char *at = values + position;
        size_t distance = sight(table, silt_load_word(at, WIDTH) >> 16, position);
        match found =
            better_of(shared_high_bytes(at, MIN(position, WIDTH)), shared_high_bytes(at, distance));
        size_t literal = found.size < SHORTEST_COPY ? WIDTH : WIDTH - found.size;
        *out++ = (char)((literal - 1) << 2);
        memcpy(out, at, WIDTH);
        out += literal;
        if (literal < WIDTH) out = write_copy(out, found);
    }
    *end = out;
}

static size_t stored_size(const char *at) {
    return sizeof(uint32_t) + silt_plain_string_at(at).size;
}

ALWAYS_INLINE match shared_start(const char *at, size_t size, size_t distance) {
    size_t shared = silt_block_difference(at, at - distance, SILT_STRING_SLACK);
    return (match){MIN(shared, size) & -(size_t)(distance > 0), distance};
}

/* How many bytes, the length's included, the first strings all start with; at least the length's.
 */
static size_t common_start(const char *values, size_t size) {
    size_t common = SILT_STRING_SLACK, position = stored_size(values);
    for (int i = 0; i < SAMPLED_STRINGS && position < size; i++) {
        size_t stored = stored_size(values + position);
        common = shared_start(values + position, MIN(common, stored), position).size;
        position += stored;
    }
    return MAX(common, sizeof(uint32_t));
}

/* A string may share one more byte than all do with a near one, or three with a distant one. */
KERNEL(compress_strings, (const char *values, size_t size, char **end), (values, size, end)) {
    sightings by_one = {0}, by_three = {0};
    size_t common = common_start(values, size);
    char *out = *end;
    for (size_t position = 0, stored; position < size; position += stored) {
        const char *at = values + position;
        stored = stored_size(at);
        uint64_t length = silt_load_word(at, 4),
                 key = silt_load_word(at + common, 4) << 32 | length;
        match found = better_of(shared_start(at, stored, sight(by_one, key << 24, position)),
                                shared_start(at, stored, sight(by_three, key << 8, position)));
        if (found.size < SHORTEST_COPY) found.size = 0;
        if (found.size) out = write_copy(out, found);
        out = write_literal(out, at + found.size, stored - found.size);
    }
    *end = out;
}

size_t silt_snappy_by_value(silt_plain_page page, char *out) {
    char *end = silt_varint_store(out, page.bytes.size);
    end = write_literal(end, page.bytes.data, page.values_start);
    size_t size = page.bytes.size - page.values_start;
    if (size > 0)
        (page.holds_strings ? compress_strings
                            : compress_numbers)(page.bytes.data + page.values_start, size, &end);
    return (size_t)(end - out);
}

silt_plain_page silt_plain_page_head(silt_plain_page page, size_t size) {
    size_t end = page.values_start;
    while (end - page.values_start < size && end < page.bytes.size)
        end += page.holds_strings ? stored_size(page.bytes.data + end) : sizeof(uint64_t);
    page.bytes.size = end;
    return page;
}
