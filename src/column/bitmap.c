#include "column/bitmap.h"
#include "base/block.h"
#include "base/cpu.h"

uint8_t *silt_bitmap_new(size_t length, bool value) {
    uint8_t *bits = silt_block_alloc(silt_bitmap_size(length));
    return bits ? memset(bits, value ? 0xff : 0, silt_bitmap_size(length)) : NULL;
}

KERNEL(count_bits, (const uint8_t *bits, size_t first, size_t end, size_t *out),
       (bits, first, end, out)) {
    size_t total = 0;
    for (; first < end && first % 8; first++) total += silt_bit_get(bits, first);
    for (; first < end; first += 64)
        total += (size_t)__builtin_popcountll(silt_bitmap_word(bits, first, end));
    *out = total;
}

size_t silt_bitmap_count(const uint8_t *bits, size_t first, size_t count) {
    size_t total;
    count_bits(bits, first, first + count, &total);
    return total;
}

void silt_bitmap_fill(uint8_t *bits, size_t first, size_t count, bool value) {
    size_t end = first + count;
    for (; first < end && first % 8; first++) silt_bit_put(bits, first, value);
    size_t whole = (end - first) / 8;
    if (whole) memset(bits + first / 8, value ? 0xff : 0, whole);
    for (first += whole * 8; first < end; first++) silt_bit_put(bits, first, value);
}

void silt_bitmap_copy(uint8_t *to, size_t to_first, const uint8_t *from, size_t from_first,
                      size_t count) {
    for (; count > 0 && to_first % 8; count--)
        silt_bit_put(to, to_first++, silt_bit_get(from, from_first++));
    if (count == 0) return;
    uint8_t *restrict out = to + to_first / 8;
    const uint8_t *in = from + from_first / 8;
    size_t whole = count / 8;
    unsigned shift = from_first % 8;
    if (shift == 0)
        memcpy(out, in, whole);
    else
        for (size_t i = 0; i < whole; i++)
            out[i] = (uint8_t)(in[i] >> shift | in[i + 1] << (8 - shift));
    for (size_t i = whole * 8; i < count; i++) silt_bit_put(out, i, silt_bit_get(in, shift + i));
}

void silt_bitmap_and(uint8_t *into, const uint8_t *other, size_t length) {
    for (size_t i = 0, size = silt_bitmap_size(length); i < size; i++) into[i] &= other[i];
}

void silt_bitmap_narrow(uint8_t *bits, size_t length, const uint8_t *chosen) {
    for (size_t first = 0, seen = 0; first < length; first += 64) {
        uint64_t kept = 0;
        for (uint64_t word = silt_bitmap_word(bits, first, length); word; word &= word - 1)
            kept |= word & -word & -(uint64_t)silt_bit_get(chosen, seen++);
        if (length - first >= 64)
            memcpy(bits + first / 8, &kept, 8);
        else
            memcpy(bits + first / 8, &kept, silt_bitmap_size(length - first));
    }
}

size_t silt_bitmap_find(const uint8_t *bits, size_t first, size_t length, bool value) {
    while (first < length) {
        size_t start = first - first % 8;
        uint64_t word = silt_bitmap_word(bits, start, length);
        word = (value ? word : ~word) >> first % 8;
        if (word) return MIN(first + (size_t)__builtin_ctzll(word), length);
        first = start + 64;
    }
    return length;
}

void silt_bitmap_pack(uint8_t *bits, const uint8_t *bytes, size_t length) {
    /* The multiplication gathers the low bit of each byte in the top byte. */
    const uint64_t gather = UINT64_C(0x0102040810204080);
    uint64_t word;
    for (size_t i = 0; i < length / 8; i++) {
        memcpy(&word, bytes + i * 8, 8);
        bits[i] = (uint8_t)(word * gather >> 56);
    }
    if (length % 8 == 0) return;
    word = 0;
    memcpy(&word, bytes + length / 8 * 8, length % 8);
    bits[length / 8] = (uint8_t)(word * gather >> 56);
}

size_t silt_bitmap_positions(const uint8_t *bits, size_t length, int32_t *out) {
    size_t count = 0;
    for (size_t first = 0; first < length; first += 64)
        for (uint64_t word = silt_bitmap_word(bits, first, length); word; word &= word - 1)
            out[count++] = (int32_t)first + __builtin_ctzll(word);
    return count;
}

size_t silt_bitmap_positions_from(const uint8_t *bits, size_t length, int64_t first, int64_t *out) {
    size_t count = 0;
    for (size_t i = 0; i < length; i += 64)
        for (uint64_t word = silt_bitmap_word(bits, i, length); word; word &= word - 1)
            out[count++] = first + (int64_t)i + __builtin_ctzll(word);
    return count;
}
