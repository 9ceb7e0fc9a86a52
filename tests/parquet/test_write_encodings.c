/* The pieces of the writer, each against a reference that shares no code with it. */
#include "base/cursor.h"
#include "parquet/write_bounds.h"
#include "parquet/write_rle.h"
#include "support/rows.h"

enum { MOST_VALUES = 700 };

static size_t decode_bit_by_bit(silt_bytes encoded, unsigned width, uint32_t *out) {
    silt_cursor cursor = silt_cursor_over(encoded);
    size_t count = 0;
    while (cursor.left) {
        uint64_t header = silt_cursor_varint(&cursor), length = header >> 1;
        if (header & 1) {
            const uint8_t *bits = silt_cursor_take(&cursor, length * width);
            assert_non_null(bits);
            for (size_t i = 0; i < length * 8; i++, count++) {
                out[count] = 0;
                for (unsigned bit = 0; bit < width; bit++)
                    out[count] |= (uint32_t)silt_bit_get(bits, i * width + bit) << bit;
            }
        } else {
            uint32_t value = (uint32_t)silt_cursor_little(&cursor, (width + 7) / 8);
            while (length--) out[count++] = value;
        }
        assert_false(cursor.failed);
    }
    return count;
}

static void runs_and_literals_of_every_width_decode(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (unsigned round = 0; round < 960; round++) {
        unsigned width = 1 + round % 24;
        silt_cpu_set_portable(round / 24 % 2);
        uint32_t values[MOST_VALUES], decoded[MOST_VALUES + 8];
        size_t count = random_below(&seed, MOST_VALUES);
        for (size_t i = 0; i < count;) {
            uint32_t value = (uint32_t)random_below(&seed, 1U << width);
            size_t run = random_below(&seed, 12) ? 1 : 1 + random_below(&seed, 70);
            while (run-- && i < count) values[i++] = value;
        }
        silt_buffer encoded = {0};
        silt_rle_write(&encoded, values, count, width);
        size_t padded = decode_bit_by_bit(silt_buffer_bytes(&encoded), width, decoded);
        silt_buffer_release(&encoded);
        assert_in_range(padded, count, count + 7);
        assert_memory_equal(decoded, values, count * sizeof *values);
    }
    silt_cpu_set_portable(false);
}

/* Shows each slot of the column's last leaf as repetition/definition. */
static const char *levels_of(fixture *f, const char *column, const char *rows, size_t first) {
    const silt_array *batch = rows_batch(f, column, rows);
    const silt_parquet_layout *layout;
    assert_ok(silt_parquet_layout_new(batch->type, NULL, &f->arena, &layout, &f->error));
    const silt_stored_leaf *leaf = &layout->leaves[layout->leaf_count - 1];
    SCOPED(silt_levels_release) silt_levels levels = {0};
    silt_parquet_part part = {batch->children[0], first, batch->length - first};
    assert_ok(silt_levels_compute(&levels, leaf, part, &f->error));
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    for (size_t i = 0; i < levels.slot_count; i++)
        silt_buffer_format(&text, "%s%u/%u", i ? " " : "",
                           levels.repetitions ? levels.repetitions[i] : 0,
                           levels.definitions ? levels.definitions[i] : leaf->max_definition);
    return silt_buffer_copy(&text, &f->arena);
}

static void levels_tell_nulls_from_empty_lists_at_each_depth(void **state) {
    fixture *f = *state;
    const char *lists = "[[[[1, null], [], null, [2]]], [null], [[]], [[[3]]]]";
    assert_string_equal(levels_of(f, "a array<array<int>>", lists, 0),
                        "0/5 2/4 1/3 1/2 1/5 0/0 0/1 0/5");
    assert_string_equal(levels_of(f, "a array<array<int>>", lists, 2), "0/1 0/5");
    assert_string_equal(levels_of(f, "s struct<m:map<string,int>>",
                                  "[[null], [[null]], [[{}]], [[{'a': null, 'b': 1}]]]", 0),
                        "0/0 0/1 0/2 0/3 1/4");
    assert_string_equal(levels_of(f, "s struct<a:int not null>", "[[[1]], [null]]", 0), "0/1 0/0");
}

static void short_bounds_enclose_long_strings_and_stay_text(void **state) {
    fixture *f = *state;
    static const char *const PIECES[] = {
        "a", "\x7f", "\xc2\xbf", "\xed\x9f\xbf", "\xe2\x82\xac", "\xf4\x8f\xbf\xbf"};
    uint64_t seed = 3;
    size_t shortened = 0;
    for (size_t round = 0; round < 600; round++) {
        SCOPED(silt_buffer_release) silt_buffer text = {0};
        size_t size = 55 + random_below(&seed, 30), usual = random_below(&seed, COUNT_OF(PIECES));
        while (text.size < size)
            silt_buffer_text(&text,
                             PIECES[random_below(&seed, 9) ? usual : round % COUNT_OF(PIECES)]);
        silt_bytes whole = silt_buffer_bytes(&text);
        silt_bounds bounds = {true, true, {.bytes = whole}, {.bytes = whole}};
        assert_true(silt_bounds_for_file(&bounds, silt_type_of(SILT_TYPE_STRING), &f->arena));
        assert_true(bounds.min.bytes.size <= 64);
        assert_true(silt_bytes_compare(bounds.min.bytes, whole) <= 0);
        assert_true(silt_bytes_compare(bounds.max.bytes, whole) >= 0);
        assert_true(silt_utf8_is_valid(bounds.min.bytes) && silt_utf8_is_valid(bounds.max.bytes));
        shortened += bounds.max.bytes.size < whole.size;
    }
    assert_true(shortened > 100);
}

static void a_dictionary_numbers_strings_by_first_sight(void **state) {
    fixture *f = *state;
    enum { COUNT = 60000, DISTINCT = 20000 };
    SCOPED(silt_buffer_release) silt_buffer data = {0};
    int32_t *offsets = ARENA_NEW(&f->arena, int32_t, COUNT + 1);
    uint32_t *codes = ARENA_NEW(&f->arena, uint32_t, COUNT);
    for (int i = 0; i < COUNT; i++) {
        /* Whole blocks of short strings, and blocks that mix the same ones with long ones. */
        int number = i % DISTINCT;
        silt_buffer_format(&data, "%0*d", number % 300 ? 1 + number % 16 : 70, number);
        offsets[i + 1] = (int32_t)data.size;
    }
    silt_dense_values strings = {COUNT, data.data, offsets, offsets + 1, data.size};
    SCOPED(silt_dictionary_release) silt_dictionary dictionary = {0};
    assert_true(silt_dictionary_encode(&dictionary, 0, &strings, codes));
    assert_int_equal(dictionary.count, DISTINCT);
    for (int i = 0; i < COUNT; i++) assert_int_equal(codes[i], i % DISTINCT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_and_literals_of_every_width_decode),
        FIXTURE_TEST(levels_tell_nulls_from_empty_lists_at_each_depth),
        FIXTURE_TEST(short_bounds_enclose_long_strings_and_stay_text),
        FIXTURE_TEST(a_dictionary_numbers_strings_by_first_sight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
