/* Sort keys, sorting and grouping, held against the plain comparison of rows. */
#include "column/sort.h"

#include "base/block.h"
#include "column/compare.h"
#include "column/hash.h"
#include "column/select.h"
#include "support/rows.h"

/* Each list ascends in Spark's order, with no two values equal. */
static const struct {
    const char *type, *values;
} ascending[] = {
    {"void", "[null]"},
    {"boolean", "[null, false, true]"},
    {"tinyint", "[null, -128, -1, 0, 1, 127]"},
    {"smallint", "[null, -32768, -1, 0, 255, 256, 32767]"},
    {"date", "[null, '1500-01-01', '1970-01-01', '2024-03-01']"},
    {"bigint", "[null, -9223372036854775808, -1, 0, 4294967296, 9223372036854775807]"},
    {"float", "[null, '-Infinity', -1.5, -1e-40, 0, 1e-40, 2, 'Infinity', 'NaN']"},
    {"double", "[null, '-Infinity', -1e300, -1, 0, 5e-324, 1, 'Infinity', 'NaN']"},
    {"decimal(38,1)", "[null, -99999999999999999999999.9, -0.1, 0, 0.1, 1844674407370955161.6]"},
    {"string", "[null, '', 'Z', 'a', 'a long shared start', 'a long shared start!', 'b', 'é']"},
    {"string", "[null, '', '\\u0000', '\\u0000\\u0000', '\\u0001', 'a', 'a\\u0000', 'a\\u0000b']"},
    {"array<int>", "[null, [], [null], [null, 1], [-1], [1], [1, null], [1, 0], [2]]"},
    {"struct<a:string,b:array<string>>",
     "[null, [null, null], [null, []], ['', ['z']], ['a', null], ['a', ['']], ['a', ['', '']]]"},
};

static int sign(int number) { return (number > 0) - (number < 0); }

static void rows_and_their_keys_compare_in_sparks_order(void **state) {
    fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(ascending); i++) {
        const silt_array *values = rows_array(f, ascending[i].type, ascending[i].values);
        silt_sort_keys keys = {0};
        assert_ok(silt_sort_keys_encode(&keys, &values, NULL, 1, values->length, &f->error));
        for (int a = 0; a < (int)values->length; a++)
            for (int b = 0; b < (int)values->length; b++) {
                int by_key = silt_bytes_compare(silt_sort_key(&keys, a), silt_sort_key(&keys, b));
                assert_int_equal(sign(silt_rows_compare(values, a, values, b)), sign(a - b));
                assert_int_equal(sign(by_key), sign(a - b));
            }
        silt_sort_keys_release(&keys);
    }
}

enum { MAX_COLUMNS = 3, MAX_ROWS = 1500 };

typedef struct sample {
    const silt_array *columns[MAX_COLUMNS];
    silt_sort_order orders[MAX_COLUMNS];
    size_t column_count, row_count;
} sample;

static sample random_sample(fixture *f, uint64_t *seed) {
    sample made = {.column_count = 1 + random_below(seed, MAX_COLUMNS),
                   .row_count = random_below(seed, random_below(seed, 2) ? MAX_ROWS : 40)};
    for (size_t i = 0; i < made.column_count; i++) {
        size_t choice = random_below(seed, COUNT_OF(ascending));
        silt_array *values = rows_array(f, ascending[choice].type, ascending[choice].values),
                   *column;
        int32_t rows[MAX_ROWS + 1];
        for (size_t row = 0; row <= made.row_count; row++)
            rows[row] = (int32_t)random_below(seed, values->length);
        assert_ok(silt_array_take(values, rows, made.row_count + 1, &column, &f->error));
        made.columns[i] = rows_keep(f, silt_array_slice(rows_keep(f, column), 1, made.row_count));
        made.orders[i] = (silt_sort_order){random_below(seed, 2), random_below(seed, 2)};
    }
    return made;
}

static int compare_in(const sample *rows, size_t a, size_t b) {
    for (size_t i = 0; i < rows->column_count; i++) {
        const silt_array *column = rows->columns[i];
        int order = silt_rows_compare(column, a, column, b);
        bool has_null = silt_array_is_null(column, a) || silt_array_is_null(column, b);
        if (order)
            return (has_null ? rows->orders[i].nulls_last : rows->orders[i].descending) ? -order
                                                                                        : order;
    }
    return 0;
}

static void sorting_is_ordered_and_stable(void **state) {
    fixture *f = *state;
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        sample rows = random_sample(f, &seed);
        silt_sort_keys keys = {0};
        int32_t *sorted;
        assert_ok(silt_sort_keys_encode(&keys, rows.columns, rows.orders, rows.column_count,
                                        rows.row_count, &f->error));
        assert_ok(silt_sort_rows(&keys, &sorted, &f->error));
        for (size_t i = 1; i < rows.row_count; i++) {
            int order = compare_in(&rows, sorted[i - 1], sorted[i]);
            assert_true(order < 0 || (order == 0 && sorted[i - 1] < sorted[i]));
        }
        silt_block_free(sorted);
        silt_sort_keys_release(&keys);
    }
}

static void groups_are_the_sets_of_equal_rows(void **state) {
    fixture *f = *state;
    for (uint64_t round = 0, seed = 2; round < 150; round++) {
        sample rows = random_sample(f, &seed);
        silt_grouper grouper = {0};
        int32_t groups[MAX_ROWS], again[MAX_ROWS], firsts[MAX_ROWS];
        assert_ok(silt_grouper_add(&grouper, rows.columns, rows.column_count, rows.row_count,
                                   groups, firsts, &f->error));
        size_t count = grouper.count;
        for (size_t row = 0; row < rows.row_count; row++)
            assert_int_equal(compare_in(&rows, row, firsts[groups[row]]), 0);
        for (size_t a = 0; a < count; a++)
            for (size_t b = 0; b < a; b++)
                assert_true(firsts[b] < firsts[a] && compare_in(&rows, firsts[a], firsts[b]));

        assert_ok(silt_grouper_add(&grouper, rows.columns, rows.column_count, rows.row_count, again,
                                   firsts, &f->error));
        assert_int_equal(grouper.count, count);
        assert_memory_equal(groups, again, rows.row_count * sizeof *groups);
        silt_grouper_release(&grouper);
    }
}

static void zeros_group_together_and_so_do_all_nans(void **state) {
    fixture *f = *state;
    silt_array *values = rows_array(f, "double", "[0, 0, 'NaN', 'NaN', 1]");
    ((uint64_t *)values->values)[1] = UINT64_C(0x8000000000000000);
    ((uint64_t *)values->values)[3] = UINT64_C(0xfff8000000000123);
    const silt_array *columns[] = {values, values};
    for (size_t count = 1; count <= 2; count++) {
        silt_grouper grouper = {0};
        int32_t groups[5], firsts[5], expected[] = {0, 0, 1, 1, 2};
        assert_ok(silt_grouper_add(&grouper, columns, count, 5, groups, firsts, &f->error));
        assert_memory_equal(groups, expected, sizeof groups);
        silt_grouper_release(&grouper);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(rows_and_their_keys_compare_in_sparks_order),
        FIXTURE_TEST(sorting_is_ordered_and_stable),
        FIXTURE_TEST(groups_are_the_sets_of_equal_rows),
        FIXTURE_TEST(zeros_group_together_and_so_do_all_nans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
