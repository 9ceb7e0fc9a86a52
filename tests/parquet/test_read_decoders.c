/* The pieces of the reader, each against the format's own examples or a plain reference. */
#include "base/block.h"
#include "base/cpu.h"
#include "parquet/decompress.h"
#include "parquet/expand.h"
#include "parquet/selection.h"
#include "parquet/thrift.h"
#include "parquet/unpack.h"
#include "support/rows.h"

#include <libdeflate.h>

/* A copy that is followed by the padding of a block, and no more. */
static silt_bytes padded(fixture *f, const void *data, size_t size) {
    char *copy = silt_arena_zeroed(&f->arena, size + SILT_BLOCK_PADDING, 1);
    return (silt_bytes){memcpy(copy, data, size), size};
}

/* Spaces set the parts of an input apart. */
static silt_bytes hex(fixture *f, const char *spaced) {
    char digits[128] = {0};
    for (size_t count = 0; *spaced; spaced++)
        if (*spaced != ' ') digits[count++] = *spaced;
    silt_bytes bytes = rows_from_hex(f, digits);
    return padded(f, bytes.data, bytes.size);
}

static void assert_holds(fixture *f, silt_buffer *buffer, const char *digits) {
    silt_bytes expected = hex(f, digits);
    assert_int_equal(buffer->size, expected.size);
    assert_memory_equal(buffer->data, expected.data, expected.size);
    silt_buffer_release(buffer);
}

static void every_width_unpacks_from_every_position(void **state) {
    fixture *f = *state;
    uint64_t seed = 1, words[64];
    for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = random_next(&seed);
    const uint8_t *packed = (const uint8_t *)padded(f, words, sizeof words).data;
    for (unsigned round = 0; round < 33 * 2 * 9; round++) {
        unsigned width = round % 33;
        size_t first = round / 66, count = 100 + first;
        uint32_t values[128];
        silt_cpu_set_portable(round / 33 % 2);
        silt_unpack(packed, width, first, count, values);
        for (size_t i = 0; i < count; i++) {
            uint32_t expected = 0;
            for (unsigned bit = 0; bit < width; bit++)
                expected |= (uint32_t)silt_bit_get(packed, (first + i) * width + bit) << bit;
            assert_int_equal(values[i], expected);
        }
    }
    silt_cpu_set_portable(false);
}

static silt_hybrid hybrid(fixture *f, unsigned width, const char *digits) {
    return (silt_hybrid){.in = silt_cursor_over(hex(f, digits)), .width = width};
}

static void runs_are_read_across_their_ends(void **state) {
    fixture *f = *state;
    uint32_t values[16 + SILT_UNPACK_SLACK];
    silt_hybrid decoder = hybrid(f, 3, "0605 0388c6fa"); /* Three fives, then 0 to 7. */
    assert_true(silt_hybrid_skip(&decoder, 1));
    assert_false(silt_hybrid_skip_repeats(&decoder, 3, 5));
    assert_true(silt_hybrid_read(&decoder, 5, values));
    assert_true(silt_hybrid_read(&decoder, 5, values + 5));
    assert_memory_equal(values, ((uint32_t[]){5, 5, 0, 1, 2, 3, 4, 5, 6, 7}), 10 * sizeof *values);
    assert_false(silt_hybrid_read(&decoder, 1, values));

    uint64_t words[2];
    decoder = hybrid(f, 1, "7801 03a5 0400"); /* Sixty ones, eight mixed, two zeros. */
    assert_true(silt_hybrid_read_bits(&decoder, 70, words));
    assert_int_equal(words[0], 0x5fffffffffffffff);
    assert_int_equal(words[1], 0xa);

    decoder = hybrid(f, 1, "0202");
    assert_false(silt_hybrid_read(&decoder, 1, values));
}

static void old_levels_are_packed_from_the_highest_bit(void **state) {
    fixture *f = *state;
    silt_buffer out = {0};
    assert_true(silt_expand_levels(hex(f, "053977"), 3, 8, &out));
    assert_holds(f, &out, "0388c6fa");
}

static void deltas_wrap_around_and_cannot_outnumber_their_page(void **state) {
    fixture *f = *state;
    silt_parquet_element element = {.physical = SILT_PHYSICAL_INT32};
    silt_buffer out = {0};
    /* The greatest integer, and twice one more. The unused miniblocks have any width. */
    silt_bytes page = hex(f, "8001 04 03 feffffff0f 02 00ffffff");
    assert_true(silt_expand_values(&element, SILT_ENCODING_DELTA_BINARY_PACKED, page, 3, &out));
    assert_holds(f, &out, "ffffff7f 00000080 01000080");
    assert_false(silt_expand_values(&element, SILT_ENCODING_DELTA_BINARY_PACKED, page, 2, &out));

    /* One string, which claims to share a byte with the one before it. */
    element.physical = SILT_PHYSICAL_BYTE_ARRAY;
    page = hex(f, "8001040102 8001040102 61");
    assert_false(silt_expand_values(&element, SILT_ENCODING_DELTA_BYTE_ARRAY, page, 1, &out));
    silt_buffer_release(&out);
}

static void decimals_of_any_length_keep_their_sign(void **state) {
    fixture *f = *state;
    silt_buffer out = {0};
    assert_true(silt_expand_decimals(
        hex(f, "01000000 85 11000000 000102030405060708090a0b0c0d0e0f10"), 2, &out));
    assert_holds(f, &out, "ffffffffffffffffffffffffffffff85 0102030405060708090a0b0c0d0e0f10");
    assert_false(
        silt_expand_decimals(hex(f, "11000000 008002030405060708090a0b0c0d0e0f10"), 1, &out));
}

static void choose_at_random(silt_selection *selection, size_t count, uint64_t *seed) {
    size_t percent = (size_t[]){0, 2, 50, 98, 100}[random_below(seed, 5)];
    *selection = (silt_selection){.count = count};
    for (size_t i = 0; i < count; i++) {
        bool keeps = random_below(seed, 100) < percent;
        silt_bit_put(silt_step_bytes(&selection->bits), i, keeps);
        selection->kept += keeps;
    }
}

static void spreading_undoes_compacting(void **state) {
    (void)state;
    uint64_t seed = 2;
    static _Alignas(16) uint8_t original[SILT_STEP * 16], items[SILT_STEP * 16], zeros[16];
    for (size_t i = 0; i < sizeof original; i++) original[i] = (uint8_t)random_next(&seed);
    for (unsigned round = 0; round < 200; round++) {
        size_t width = 1U << round % 5,
               count = 1 + random_below(&seed, round % 3 ? 200 : SILT_STEP);
        silt_cpu_set_portable(round % 2);
        silt_selection chosen, other;
        silt_step_bits extracted;
        choose_at_random(&chosen, count, &seed);
        choose_at_random(&other, count, &seed);
        const uint8_t *bits = silt_step_bytes(&chosen.bits);
        silt_bits_extract(&other.bits, &chosen.bits, count, &extracted);
        silt_compact(original, width, &chosen, items);
        silt_spread(items, width, chosen.kept, bits, count);
        for (size_t i = 0, next = 0; i < count; i++) {
            bool is_kept = silt_bit_get(bits, i);
            assert_memory_equal(items + i * width, is_kept ? original + i * width : zeros, width);
            if (is_kept)
                assert_int_equal(silt_bit_get(silt_step_bytes(&extracted), next++),
                                 silt_bit_get(silt_step_bytes(&other.bits), i));
        }
    }
    silt_cpu_set_portable(false);
}

static void pages_may_hold_several_gzip_members_or_lz4_blocks(void **state) {
    fixture *f = *state;
    char stored[128], out[6 + SILT_BLOCK_PADDING];
    struct libdeflate_compressor *gzip = libdeflate_alloc_compressor(1);
    size_t size = libdeflate_gzip_compress(gzip, "abcd", 4, stored, sizeof stored);
    size += libdeflate_gzip_compress(gzip, "ef", 2, stored + size, sizeof stored - size);
    libdeflate_free_compressor(gzip);
    const struct {
        silt_codec codec;
        silt_bytes input;
    } pages[] = {
        {SILT_CODEC_GZIP, padded(f, stored, size)},
        {SILT_CODEC_LZ4_HADOOP,
         hex(f, "00000004 00000003206162 00000003206364 00000002 00000003206566")},
        {SILT_CODEC_LZ4_HADOOP, hex(f, "60616263646566")},
    };
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        SCOPED(silt_decompressor_release) silt_decompressor codecs = {0};
        memset(out, 0, sizeof out);
        assert_int_equal(silt_decompress(&codecs, pages[i].codec, pages[i].input, out, 6), SILT_OK);
        assert_memory_equal(out, "abcdef", 6);
        assert_int_equal(silt_decompress(&codecs, pages[i].codec, pages[i].input, out, 7),
                         SILT_CORRUPT);
    }
}

static void unknown_thrift_fields_are_skipped_to_a_bounded_depth(void **state) {
    fixture *f = *state;
    /* A list of booleans, a map, a double under a distant number, and then one more byte. */
    silt_cursor in = silt_cursor_over(hex(f, "19210102 1b0158020161 07c8010000000000000000 00 2a"));
    silt_thrift_skip(&in, SILT_THRIFT_STRUCT);
    assert_int_equal(silt_thrift_byte(&in), 0x2a);

    char nested[4000] = {0};
    memset(nested, 0x10 | SILT_THRIFT_STRUCT, 1000);
    in = silt_cursor_over((silt_bytes){nested, sizeof nested});
    silt_thrift_skip(&in, SILT_THRIFT_STRUCT);
    assert_true(in.failed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_width_unpacks_from_every_position),
        FIXTURE_TEST(runs_are_read_across_their_ends),
        FIXTURE_TEST(old_levels_are_packed_from_the_highest_bit),
        FIXTURE_TEST(deltas_wrap_around_and_cannot_outnumber_their_page),
        FIXTURE_TEST(decimals_of_any_length_keep_their_sign),
        FIXTURE_TEST(spreading_undoes_compacting),
        FIXTURE_TEST(pages_may_hold_several_gzip_members_or_lz4_blocks),
        FIXTURE_TEST(unknown_thrift_fields_are_skipped_to_a_bounded_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
