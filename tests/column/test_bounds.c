#include "column/bounds.h"
#include "support/rows.h"

static silt_bounds trusted(fixture *f, const char *type, const char *pair,
                           silt_bounds_source source) {
    const silt_array *values = rows_array(f, type, pair);
    silt_bounds bounds = {true, true, silt_array_value(values, 0), silt_array_value(values, 1),
                          .row_count = 2};
    silt_bounds_trust(&bounds, values->type, source, false, &f->arena);
    return bounds;
}

/* Whether logged bounds, once trusted, leave room for a value. */
static bool admits(fixture *f, const char *type, const char *pair, const char *text) {
    silt_bounds bounds = trusted(f, type, pair, SILT_BOUNDS_FROM_LOG);
    const silt_array *array = rows_array(f, type, silt_arena_format(&f->arena, "['%s']", text));
    silt_value value = silt_array_value(array, 0);
    return (!bounds.has_min || silt_value_compare(array->type, &bounds.min, &value) <= 0) &&
           (!bounds.has_max || silt_value_compare(array->type, &value, &bounds.max) <= 0);
}

static void logged_bounds_cover_what_writers_cut_off(void **state) {
    fixture *f = *state;
    const char *wide = "['70000000000000000', '70000000000000000']";
    assert_true(admits(f, "decimal(38,18)", wide, "70000000000000003.5"));
    assert_true(admits(f, "decimal(38,18)", wide, "69999999999999996.5"));
    assert_false(admits(f, "decimal(38,18)", wide, "70000000001000000"));
    assert_false(admits(f, "decimal(38,2)", "['1.25', '1.25']", "1.26"));

    const char *instant = "['2031-05-06 07:08:09.250', '2031-05-06 07:08:09.250']";
    assert_true(admits(f, "timestamp", instant, "2031-05-06 07:08:09.250999"));
    assert_false(admits(f, "timestamp", instant, "2031-05-06 07:08:09.251"));

    assert_true(admits(f, "string", "['abc', 'abc']", "abc and more"));
    assert_true(admits(f, "string", "['abc', 'abc\uFFFD']", "abc\U0001F30D"));
    assert_false(admits(f, "string", "['abc', 'abc']", "abd"));
    assert_true(admits(f, "int", "[5, 1]", "9"));
}

static void finite_bounds_never_rule_out_nan(void **state) {
    fixture *f = *state;
    silt_bounds bounds = trusted(f, "double", "[4.5, 4.5]", SILT_BOUNDS_FROM_PARQUET);
    assert_true(bounds.has_max && bounds.may_hold_nan);
    bounds = trusted(f, "double", "[1, 'NaN']", SILT_BOUNDS_FROM_LOG);
    assert_true(bounds.has_min && !bounds.has_max);
    bounds = trusted(f, "double", "[1, 'NaN']", SILT_BOUNDS_FROM_PARQUET);
    assert_false(bounds.has_min || bounds.has_max);
}

static void signed_legacy_bounds_count_only_for_plain_numbers(void **state) {
    fixture *f = *state;
    assert_false(trusted(f, "string", "['a', 'b']", SILT_BOUNDS_FROM_LEGACY_PARQUET).has_min);
    assert_false(trusted(f, "decimal(5,0)", "[1, 2]", SILT_BOUNDS_FROM_LEGACY_PARQUET).has_max);
    assert_true(trusted(f, "int", "[1, 2]", SILT_BOUNDS_FROM_LEGACY_PARQUET).has_max);
}

static void a_part_without_bounds_spoils_the_total_unless_it_is_all_null(void **state) {
    fixture *f = *state;
    const silt_type *type = rows_type(f, "int");
    silt_bounds total = {.null_count = 3, .row_count = 3};
    silt_bounds low = trusted(f, "int", "[1, 2]", SILT_BOUNDS_FROM_PARQUET);
    silt_bounds high = trusted(f, "int", "[5, 9]", SILT_BOUNDS_FROM_PARQUET);
    silt_bounds_merge(&total, &high, type);
    silt_bounds_merge(&total, &low, type);
    assert_true(total.has_min && total.min.integer == 1 && total.max.integer == 9);
    assert_int_equal(total.row_count, 7);
    silt_bounds_merge(&total, &SILT_BOUNDS_UNKNOWN, type);
    assert_false(total.has_min || total.has_max || total.null_count >= 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(logged_bounds_cover_what_writers_cut_off),
        FIXTURE_TEST(finite_bounds_never_rule_out_nan),
        FIXTURE_TEST(signed_legacy_bounds_count_only_for_plain_numbers),
        FIXTURE_TEST(a_part_without_bounds_spoils_the_total_unless_it_is_all_null),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
