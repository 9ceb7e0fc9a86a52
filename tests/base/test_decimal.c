#include "base/decimal.h"
#include "support/fixture.h"

#define NINES "99999999999999999999999999999999999999"

typedef bool (*operation)(silt_decimal, silt_decimal, int, int, silt_int128 *);

static silt_decimal literal(const char *text) {
    const char *point = strchr(text, '.');
    silt_decimal value = {.scale = point ? (int)strlen(point + 1) : 0};
    assert_int_equal(silt_decimal_parse(silt_bytes_of(text), 38, value.scale, &value.unscaled),
                     SILT_DECIMAL_EXACT);
    return value;
}

static const char *text_of(fixture *f, silt_decimal value) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_decimal_write(&text, value);
    return silt_buffer_copy(&text, &f->arena);
}

static void results_are_exact_until_rounded_once(void **state) {
    static const struct {
        operation apply;
        const char *a, *b;
        int scale;
        const char *expected;
    } cases[] = {
        {silt_decimal_add, NINES, "1", 0, "fails"},
        {silt_decimal_add, NINES, NINES, 0, "fails"},
        {silt_decimal_add, NINES, "0.49", 0, NINES},
        {silt_decimal_add, "-" NINES, "0.51", 0, "-99999999999999999999999999999999999998"},
        {silt_decimal_multiply, "0." NINES, "-0." NINES, 37,
         "-1.0000000000000000000000000000000000000"},
        {silt_decimal_multiply, "0." NINES, NINES, 0, "99999999999999999999999999999999999998"},
        {silt_decimal_multiply, NINES, NINES, 0, "fails"},
        {silt_decimal_divide, "-2", "3", 38, "-0.66666666666666666666666666666666666667"},
        {silt_decimal_divide, "1", "8", 2, "0.13"},
        {silt_decimal_divide, "0.150", "3", 1, "0.1"},
        {silt_decimal_divide, NINES, NINES, 6, "1.000000"},
        {silt_decimal_divide, NINES, "0." NINES, 38, "fails"},
        {silt_decimal_divide, "1", "0.0", 6, "fails"},
        {silt_decimal_remainder, "-" NINES, "0.07", 2, "-0.02"},
        {silt_decimal_remainder, "0.25", NINES, 2, "0.25"},
        {silt_decimal_remainder, "7.5", "-2", 1, "1.5"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        silt_decimal result = {.scale = cases[i].scale};
        bool fits = cases[i].apply(literal(cases[i].a), literal(cases[i].b), 38, result.scale,
                                   &result.unscaled);
        assert_string_equal(fits ? text_of(*state, result) : "fails", cases[i].expected);
    }
}

static silt_decimal random_decimal(uint64_t *seed, size_t most_digits, size_t most_scale) {
    silt_uint128 bits = (silt_uint128)random_next(seed) << 64;
    silt_int128 number = (silt_int128)(bits | random_next(seed));
    return (silt_decimal){number % silt_powers_of_ten[1 + random_below(seed, most_digits)],
                          (int)random_below(seed, most_scale + 1)};
}

/* The same value with as many digits as there can be, which sends it down the wide path. */
static silt_decimal padded(silt_decimal value) {
    int places = 38 - MAX(silt_decimal_digits(value.unscaled), value.scale);
    return (silt_decimal){value.unscaled * silt_powers_of_ten[places], value.scale + places};
}

static void trailing_zeros_change_no_result(void **state) {
    static const operation operations[] = {silt_decimal_add, silt_decimal_multiply,
                                           silt_decimal_divide, silt_decimal_remainder};
    uint64_t seed = 2;
    for (int i = 0; i < 20000; i++) {
        silt_decimal a = random_decimal(&seed, 18, 10), b = random_decimal(&seed, 18, 10);
        silt_decimal plain = {.scale = (int)random_below(&seed, 12)}, wide = plain;
        operation apply = operations[i % 4];
        assert_int_equal(apply(a, b, 38, plain.scale, &plain.unscaled),
                         apply(padded(a), padded(b), 38, wide.scale, &wide.unscaled));
        assert_string_equal(text_of(*state, plain), text_of(*state, wide));
        assert_int_equal(silt_decimal_compare(a, b), silt_decimal_compare(padded(a), padded(b)));
    }
}

static void conversions_agree_with_the_c_library(void **state) {
    uint64_t seed = 3;
    for (int i = 0; i < 20000; i++) {
        silt_decimal value = random_decimal(&seed, 38, 38);
        const char *text = text_of(*state, value);
        assert_true(literal(text).unscaled == value.unscaled);
        assert_true(silt_decimal_to_double(value) == strtod(text, NULL));
        assert_true(silt_decimal_to_float(value) == strtof(text, NULL));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(results_are_exact_until_rounded_once),
        FIXTURE_TEST(trailing_zeros_change_no_result),
        FIXTURE_TEST(conversions_agree_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
