#include "parquet/write_rle.h"

#include "base/cpu.h"
#include "parquet/write_thrift.h"

/* Eight values take `width` whole bytes. Stores are words, which the buffer's padding allows. */
enum { GROUP = 8, RUN_OVERHEAD_BITS = 24 };

ALWAYS_INLINE uint64_t join_two(const uint32_t *values, unsigned width) {
    return values[0] | (uint64_t)values[1] << width;
}

ALWAYS_INLINE uint64_t join_four(const uint32_t *values, unsigned width) {
    return join_two(values, width) | join_two(values + 2, width) << 2 * width;
}

ALWAYS_INLINE void store_word(char *out, uint64_t word) { memcpy(out, &word, sizeof word); }

KERNEL(pack_groups, (const uint32_t *values, size_t groups, unsigned width, char *restrict out),
       (values, groups, width, out)) {
    const uint32_t *end = values + groups * GROUP;
    if (width <= 8) {
        for (; values < end; values += GROUP, out += width)
            store_word(out, join_four(values, width) | join_four(values + 4, width) << 4 * width);
    } else if (width < 16) {
        for (; values < end; values += GROUP, out += width) {
            uint64_t high = join_four(values + 4, width);
            store_word(out, join_four(values, width) | high << 4 * width);
            store_word(out + 8, high >> (64 - 4 * width));
        }
    } else {
        uint64_t pending = 0;
        for (unsigned bits = 0; values < end; values += 2) {
            pending |= join_two(values, width) << bits;
            bits += 2 * width;
            store_word(out, pending);
            out += bits / 8;
            pending >>= bits & ~7U;
            bits %= 8;
        }
    }
}

void silt_rle_write_packed(silt_buffer *out, const uint32_t *values, size_t count, unsigned width) {
    size_t whole = count / GROUP, size = (count + GROUP - 1) / GROUP * width;
    char *next = silt_buffer_reserve(out, size);
    if (!next) return;
    pack_groups(values, whole, width, next);
    if (count % GROUP) {
        uint32_t last[GROUP] = {0};
        memcpy(last, values + whole * GROUP, count % GROUP * sizeof *values);
        pack_groups(last, 1, width, next + whole * width);
    }
    out->size += size;
}

static void write_run(silt_buffer *out, uint32_t value, size_t count, unsigned width) {
    silt_emit_varint(out, count << 1);
    silt_buffer_append(out, &value, (width + 7) / 8);
}

static void write_literals(silt_buffer *out, const uint32_t *values, size_t count, unsigned width) {
    if (count == 0) return;
    silt_emit_varint(out, (count + GROUP - 1) / GROUP << 1 | 1);
    silt_rle_write_packed(out, values, count, width);
}

static inline bool group_is(const uint32_t *group, uint32_t value) {
    uint64_t pairs[GROUP / 2], twice = value | (uint64_t)value << 32;
    memcpy(pairs, group, sizeof pairs);
    return ((pairs[0] ^ twice) | (pairs[1] ^ twice) | (pairs[2] ^ twice) | (pairs[3] ^ twice)) == 0;
}

/* The first group where a run of `shortest` values may start, judging by its two ends. */
static size_t find_run(const uint32_t *values, size_t start, size_t count, size_t shortest) {
    for (; start + shortest <= count; start += GROUP) {
        const uint32_t *group = values + start;
        if (memcmp(group, group + shortest - GROUP / 2, GROUP / 2 * sizeof *group) == 0)
            return start;
    }
    return count;
}

/* Only the last literals may be padded, so a run starts a whole number of groups after them. */
void silt_rle_write(silt_buffer *out, const uint32_t *values, size_t count, unsigned width) {
    size_t written = 0, shortest = (RUN_OVERHEAD_BITS / MAX(width, 1) / GROUP + 1) * GROUP;
    for (size_t start = 0; (start = find_run(values, start, count, shortest)) < count;) {
        uint32_t value = values[start];
        size_t end = start;
        while (end + GROUP <= count && group_is(values + end, value)) end += GROUP;
        if (end - start < shortest) {
            start = MAX(end, start + GROUP);
            continue;
        }
        while (end < count && values[end] == value) end++;
        write_literals(out, values + written, start - written, width);
        write_run(out, value, end - start, width);
        written = start = end;
    }
    write_literals(out, values + written, count - written, width);
}

void silt_rle_write_levels(silt_buffer *out, const uint32_t *levels, size_t count, uint32_t largest,
                           uint32_t usual) {
    silt_buffer_fill(out, 0, sizeof(uint32_t));
    size_t start = out->size;
    if (levels)
        silt_rle_write(out, levels, count, silt_bit_width(largest));
    else
        write_run(out, usual, count, silt_bit_width(largest));
    uint32_t size = (uint32_t)(out->size - start);
    if (!out->failed) memcpy(out->data + start - sizeof size, &size, sizeof size);
}
