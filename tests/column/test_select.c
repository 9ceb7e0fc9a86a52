#include "base/block.h"
#include "base/cpu.h"
#include "column/builder.h"
#include "column/select.h"
#include "support/rows.h"

static const char *const columns =
    "b boolean, t tinyint, i int, d decimal(20,2), s string, v void, l array<array<string>>, "
    "m map<string,struct<x:bigint not null>>, r struct<a:string not null,b:array<int>>";
static const char *const samples =
    "[[true, 1, 10, '1.50', 'one', null, [['a'], null, []], {'k': [1]}, ['x', [1, null]]],"
    " [null, null, null, null, null, null, null, null, null],"
    " [false, -3, 30, '-0.01', '', null, [], {}, ['', null]],"
    " [true, 4, 40, '7', 'a string that is longer than a short copy', null, [[null, 'b']],"
    "  {'p': null, 'q': [2]}, ['y', []]]]";
enum { SAMPLES = 4, MOST_ROWS = 200 };

/* The text of these rows of `array`, each got by itself. */
static const char *expected_text(fixture *f, const silt_array *array, const int32_t *rows,
                                 size_t count) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        if (i > 0) silt_buffer_text(&text, ", ");
        if (rows[i] < 0)
            silt_buffer_text(&text, "null");
        else
            silt_buffer_text(
                &text, rows_text(f, rows_keep(f, silt_array_slice(array, (size_t)rows[i], 1))));
    }
    return silt_buffer_copy(&text, &f->arena);
}

static void every_kernel_agrees_with_picking_rows_one_by_one(void **state) {
    fixture *f = *state;
    const silt_array *source = rows_batch(f, columns, samples);
    uint64_t seed = 7;
    for (int round = 0; round < 40; round++) {
        silt_cpu_set_portable(round % 2);
        int32_t rows[MOST_ROWS], kept[MOST_ROWS];
        size_t count = 1 + random_below(&seed, MOST_ROWS), kept_count = 0;
        for (size_t i = 0; i < count; i++) rows[i] = (int32_t)random_below(&seed, SAMPLES + 1) - 1;
        silt_array *taken, *filtered, *joined, *repeated;
        assert_ok(silt_array_take(source, rows, count, &taken, &f->error));
        assert_string_equal(rows_text(f, rows_keep(f, taken)),
                            expected_text(f, source, rows, count));

        size_t first = random_below(&seed, count), length = count - first;
        const silt_array *tail = rows_keep(f, silt_array_slice(taken, first, length));
        uint8_t keep[MOST_ROWS / 8] = {0};
        for (size_t i = 0; i < length; i++) {
            if (random_below(&seed, round % 3 ? 2 : 40) == 0) continue;
            silt_bit_set(keep, i);
            kept[kept_count++] = rows[first + i];
        }
        assert_ok(silt_array_filter(tail, keep, &filtered, &f->error));
        assert_string_equal(rows_text(f, rows_keep(f, filtered)),
                            expected_text(f, source, kept, kept_count));

        const silt_array *parts[] = {rows_keep(f, silt_array_slice(taken, 0, first)), tail};
        assert_ok(silt_array_concat(parts, 2, &joined, &f->error));
        assert_string_equal(rows_text(f, rows_keep(f, joined)), rows_text(f, taken));

        for (size_t i = 0; i < count; i++) rows[i] = round % SAMPLES;
        for (size_t i = 0; i < source->child_count; i++) {
            const silt_array *column = source->children[i];
            assert_ok(silt_array_repeat(column, (size_t)rows[0], count % 9, &repeated, &f->error));
            assert_string_equal(rows_text(f, rows_keep(f, repeated)),
                                expected_text(f, column, rows, MIN(count % 9, count)));
        }
    }
}

static void coded_arrays_stay_coded_until_decoded(void **state) {
    fixture *f = *state;
    const silt_array *codes = rows_array(f, "int", "[2, null, 0, 2, 1]");
    silt_array *coded = rows_keep(f, silt_array_view(codes, rows_type(f, "string")));
    coded->dictionary = silt_array_retain(rows_array(f, "string", "['a', 'b', 'c']"));
    silt_array *filtered, *plain;
    assert_ok(silt_array_filter(coded, &(uint8_t){0x17}, &filtered, &f->error));
    assert_ptr_equal(rows_keep(f, filtered)->dictionary, coded->dictionary);
    assert_ok(silt_array_decode(filtered, &plain, &f->error));
    assert_null(rows_keep(f, plain)->dictionary);
    assert_string_equal(rows_text(f, plain), "c, null, a, b");
    const silt_array *all_null = rows_keep(f, silt_array_slice(coded, 1, 1));
    assert_ok(silt_array_take(all_null, (int32_t[]){0, 0}, 2, &filtered, &f->error));
    assert_ptr_equal(rows_keep(f, filtered)->dictionary, coded->dictionary);
}

static void a_field_is_null_wherever_its_struct_is(void **state) {
    fixture *f = *state;
    const silt_array *parent = rows_array(f, "struct<a:int not null>", "[[1], null]");
    assert_int_equal(parent->children[0]->null_count, 0);
    assert_string_equal(rows_text(f, rows_keep(f, silt_array_field(parent, 0))), "1, null");
}

static void a_result_past_two_gigabytes_is_refused(void **state) {
    fixture *f = *state;
    silt_array *out;
    silt_value value = {.bytes = silt_bytes_of("0123456789")};
    assert_fails(silt_array_repeat_value(rows_type(f, "string"), &value, 1 << 28, &out, &f->error),
                 SILT_UNSUPPORTED, "2 GiB");
}

static void bitmaps_agree_with_single_bits(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        size_t length = 1 + random_below(&seed, 300), first = random_below(&seed, length);
        size_t count = random_below(&seed, length - first + 1), size = silt_bitmap_size(length);
        uint8_t *from = malloc(size), *to = calloc(1, size), *narrowed = malloc(size), bytes[300];
        for (size_t i = 0; i < length; i++) bytes[i] = random_below(&seed, 1 + round % 90) == 0;
        silt_bitmap_pack(from, bytes, length);
        size_t target = random_below(&seed, length - count + 1), set = 0, seen = 0;
        silt_bitmap_copy(to, target, from, first, count);
        silt_bitmap_narrow(memcpy(narrowed, from, size), length, to);
        for (size_t i = 0; i < length; i++) {
            bool is_copied = i >= target && i < target + count;
            assert_int_equal(silt_bit_get(to, i), is_copied && bytes[i - target + first]);
            assert_int_equal(silt_bit_get(narrowed, i), bytes[i] && silt_bit_get(to, seen++));
            set += silt_bit_get(to, i);
        }
        assert_int_equal(silt_bitmap_count(from, first, count), set);
        const uint8_t *next = memchr(bytes + first, round % 2, length - first);
        assert_int_equal(silt_bitmap_find(from, first, length, round % 2),
                         next ? (size_t)(next - bytes) : length);
        free(from);
        free(to);
        free(narrowed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_kernel_agrees_with_picking_rows_one_by_one),
        FIXTURE_TEST(coded_arrays_stay_coded_until_decoded),
        FIXTURE_TEST(a_field_is_null_wherever_its_struct_is),
        FIXTURE_TEST(a_result_past_two_gigabytes_is_refused),
        cmocka_unit_test(bitmaps_agree_with_single_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
