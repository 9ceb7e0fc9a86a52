#include "parquet/expand.h"

#include "base/cpu.h"
#include "column/bitmap.h"
#include "parquet/unpack.h"

enum { STRIDE = 256, LENGTH_SIZE = 4 };

/* The running value of DELTA_BINARY_PACKED, whose sums wrap around. */
typedef struct delta_sum {
    uint64_t value, least_delta;
    size_t width;
    char *out;
} delta_sum;

ALWAYS_INLINE void emit(delta_sum *sum, uint64_t delta, size_t width) {
    sum->value += sum->least_delta + delta;
    memcpy(sum->out, &sum->value, width);
    sum->out += width;
}

static void add_miniblock(delta_sum *total, const uint8_t *packed, unsigned bits, size_t count) {
    delta_sum sum = *total;
    uint32_t deltas[STRIDE + SILT_UNPACK_SLACK];
    for (size_t first = 0; first < count && bits <= 32; first += STRIDE) {
        size_t piece = MIN(count - first, STRIDE);
        silt_unpack(packed, bits, first, piece, deltas);
        if (sum.width == 4)
            for (size_t i = 0; i < piece; i++) emit(&sum, deltas[i], 4);
        else
            for (size_t i = 0; i < piece; i++) emit(&sum, deltas[i], 8);
    }
    for (size_t i = 0; i < count && bits > 32; i++) {
        silt_uint128 window;
        memcpy(&window, packed + i * bits / 8, sizeof window);
        emit(&sum, (uint64_t)(window >> i * bits % 8) & UINT64_MAX >> (64 - bits), sum.width);
    }
    *total = sum;
}

/* Leaves the cursor after the last miniblock in use. */
static bool expand_deltas(silt_cursor *in, size_t width, size_t most, silt_buffer *out) {
    uint64_t block_size = silt_cursor_varint(in), miniblocks = silt_cursor_varint(in);
    uint64_t left = silt_cursor_varint(in);
    delta_sum sum = {.value = (uint64_t)silt_cursor_zigzag(in), .width = width};
    if (in->failed || left > most || block_size == 0 || block_size > INT32_MAX || miniblocks == 0 ||
        miniblocks > block_size || block_size % (miniblocks * 8) != 0)
        return false;
    if (left == 0) return true;
    size_t per_miniblock = block_size / miniblocks;
    silt_buffer_append(out, &sum.value, width);
    for (left--; left > 0;) {
        sum.least_delta = (uint64_t)silt_cursor_zigzag(in);
        const uint8_t *widths = silt_cursor_take(in, miniblocks);
        if (!widths) return false;
        for (size_t i = 0; i < miniblocks && left > 0; i++) {
            size_t count = MIN(left, per_miniblock), bits = widths[i];
            if (bits > 64 || silt_bitmap_size(count * bits) > in->left) return false;
            const uint8_t *packed = silt_cursor_take(in, MIN(per_miniblock * bits / 8, in->left));
            if (!(sum.out = silt_buffer_reserve(out, count * width))) return false;
            add_miniblock(&sum, packed, (unsigned)bits, count);
            out->size += count * width;
            left -= count;
        }
    }
    return !out->failed;
}

/* DELTA_LENGTH_BYTE_ARRAY, and DELTA_BYTE_ARRAY, whose values also start with a part of the one
 * before. Values of a `fixed` length are written without it. */
static bool expand_strings(silt_cursor *in, bool has_prefixes, size_t fixed, size_t most,
                           silt_buffer *out) {
    SCOPED(silt_buffer_release) silt_buffer numbers = {0};
    bool valid = !has_prefixes || expand_deltas(in, LENGTH_SIZE, most, &numbers);
    size_t prefix_count = numbers.size / LENGTH_SIZE;
    valid = valid && expand_deltas(in, LENGTH_SIZE, most, &numbers);
    out->failed |= numbers.failed;
    size_t count = numbers.size / LENGTH_SIZE - prefix_count;
    if (!valid || (has_prefixes && prefix_count != count)) return false;
    if (count == 0) return true;

    const uint32_t *prefixes = (const void *)numbers.data, *suffixes = prefixes + prefix_count;
    size_t total = 0, stored = 0, length = 0, header = fixed ? 0 : LENGTH_SIZE;
    for (size_t i = 0; i < count; i++) {
        size_t prefix = has_prefixes ? prefixes[i] : 0;
        if (prefix > length) return false;
        length = prefix + suffixes[i];
        stored += suffixes[i];
        total += header + length;
        if ((fixed && length != fixed) || stored > in->left || total > INT32_MAX) return false;
    }
    char *to = silt_buffer_reserve(out, total);
    if (!to) return false;
    const char *previous = to;
    for (size_t i = 0; i < count; i++) {
        uint32_t prefix = has_prefixes ? prefixes[i] : 0, size = prefix + suffixes[i];
        if (header) memcpy(to, &size, LENGTH_SIZE);
        to += header;
        if (prefix) memcpy(to, previous, prefix);
        memcpy(to + prefix, in->next, suffixes[i]);
        silt_cursor_take(in, suffixes[i]);
        previous = to;
        to += size;
    }
    out->size += total;
    return true;
}

ALWAYS_INLINE void interleave(const char *restrict streams, size_t width, size_t count,
                              char *restrict out) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = streams[byte * count + i];
}

KERNEL(join_streams, (const char *streams, size_t width, size_t count, char *out),
       (streams, width, count, out)) {
    switch (width) {
    case 4: interleave(streams, 4, count, out); break;
    case 8: interleave(streams, 8, count, out); break;
    default: interleave(streams, width, count, out);
    }
}

static bool expand_streams(silt_bytes input, size_t width, silt_buffer *out) {
    if (width == 0 || input.size % width != 0) return false;
    char *to = silt_buffer_reserve(out, input.size);
    if (!to) return false;
    join_streams(input.data, width, input.size / width, to);
    out->size += input.size;
    return true;
}

static bool expand_plain_booleans(silt_bytes input, size_t most, silt_buffer *out) {
    size_t size = MIN(input.size, silt_bitmap_size(most));
    char *to = silt_buffer_reserve(out, size * 8);
    if (!to) return false;
    for (size_t i = 0; i < size; i++) {
        /* Each byte keeps its own bit of eight copies, and the sum carries that to the top. */
        uint64_t bits = (uint8_t)input.data[i] * UINT64_C(0x0101010101010101);
        bits = (bits & UINT64_C(0x8040201008040201)) + UINT64_C(0x7f7f7f7f7f7f7f7f);
        bits = bits >> 7 & UINT64_C(0x0101010101010101);
        memcpy(to + i * 8, &bits, sizeof bits);
    }
    out->size += size * 8;
    return true;
}

/* The page does not say how many values there are, so this takes runs until they end. */
static bool expand_boolean_runs(silt_cursor *in, size_t most, silt_buffer *out) {
    size_t size = silt_cursor_little(in, LENGTH_SIZE);
    silt_hybrid runs = {.in = {.next = silt_cursor_take(in, size), .left = size}, .width = 1};
    if (in->failed) return false;
    for (size_t piece; most > 0 && (runs.left > 0 || runs.in.left > 0); most -= piece) {
        piece = runs.left ? MIN(runs.left, most) : 1;
        uint8_t *to = (uint8_t *)silt_buffer_reserve(out, piece);
        if (!to) return false;
        if (!silt_hybrid_read_bytes(&runs, piece, to)) break;
        out->size += piece;
    }
    return true;
}

bool silt_expand_values(const silt_parquet_element *element, int32_t encoding, silt_bytes input,
                        size_t most, silt_buffer *out) {
    silt_cursor in = silt_cursor_over(input);
    size_t width = silt_parquet_stored_width(element);
    int32_t physical = element->physical;
    if (input.size == 0) return true;
    if (physical == SILT_PHYSICAL_BOOLEAN) {
        if (encoding == SILT_ENCODING_RLE) return expand_boolean_runs(&in, most, out);
        return encoding == SILT_ENCODING_PLAIN && expand_plain_booleans(input, most, out);
    }
    switch (encoding) {
    case SILT_ENCODING_DELTA_BINARY_PACKED:
        return (physical == SILT_PHYSICAL_INT32 || physical == SILT_PHYSICAL_INT64) &&
               expand_deltas(&in, width, most, out);
    case SILT_ENCODING_DELTA_LENGTH_BYTE_ARRAY:
    case SILT_ENCODING_DELTA_BYTE_ARRAY:
        return physical >= SILT_PHYSICAL_BYTE_ARRAY &&
               expand_strings(&in, encoding == SILT_ENCODING_DELTA_BYTE_ARRAY, width, most, out);
    case SILT_ENCODING_BYTE_STREAM_SPLIT: return expand_streams(input, width, out);
    default: return false;
    }
}

bool silt_decimal_bytes_widen(silt_bytes stored, uint8_t out[16]) {
    const uint8_t *bytes = (const uint8_t *)stored.data;
    uint8_t sign = stored.size > 0 && bytes[0] >= 0x80 ? 0xff : 0;
    size_t kept = MIN(stored.size, 16), extra = stored.size - kept;
    for (size_t i = 0; i < extra; i++)
        if (bytes[i] != sign) return false;
    memset(out, sign, 16);
    memcpy(out + 16 - kept, bytes + extra, kept);
    return (out[0] ^ sign) < 0x80;
}

bool silt_expand_decimals(silt_bytes input, size_t most, silt_buffer *out) {
    silt_cursor in = silt_cursor_over(input);
    for (; most > 0 && in.left > 0; most--) {
        size_t size = silt_cursor_little(&in, LENGTH_SIZE);
        silt_bytes stored = {(const char *)silt_cursor_take(&in, size), size};
        uint8_t wide[16];
        if (in.failed) break;
        if (!silt_decimal_bytes_widen(stored, wide)) return false;
        silt_buffer_append(out, wide, sizeof wide);
    }
    return !out->failed;
}

bool silt_expand_levels(silt_bytes input, unsigned width, size_t count, silt_buffer *out) {
    size_t groups = (count + 7) / 8, header = groups << 1 | 1;
    for (; header >= 0x80; header >>= 7) silt_buffer_byte(out, (int)(header & 0x7f) | 0x80);
    silt_buffer_byte(out, (int)header);
    silt_buffer_fill(out, 0, groups * width);
    if (out->failed) return false;
    uint8_t *packed = (uint8_t *)out->data + out->size - groups * width;
    for (size_t bit = 0; bit < count * width; bit++)
        if (silt_bit_get((const uint8_t *)input.data, bit ^ 7))
            silt_bit_set(packed, bit / width * width + (width - 1 - bit % width));
    return true;
}
