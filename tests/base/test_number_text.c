#include "base/number_text.h"
#include "support/fixture.h"

#include <math.h>

static void reals_are_laid_out_as_in_java(void **state) {
    (void)state;
    static const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0.0"},
                 {-0.0, "-0.0"},
                 {100, "100.0"},
                 {0.00123, "0.00123"},
                 {0.00099, "9.9E-4"},
                 {1234567.5, "1234567.5"},
                 {12345678, "1.2345678E7"},
                 {5e-324, "4.9E-324"},
                 {-2.2250738585072014e-308, "-2.2250738585072014E-308"},
                 {-NAN, "NaN"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[SILT_REAL_TEXT_SIZE];
        assert_int_equal(silt_double_format(cases[i].value, text), strlen(cases[i].text));
        assert_string_equal(text, cases[i].text);
    }
}

static void every_double_survives_as_text(void **state) {
    (void)state;
    uint64_t seed = 6;
    for (int i = 0; i < 50000; i++) {
        double value, back = 0;
        memcpy(&value, &(uint64_t){random_next(&seed)}, sizeof value);
        if (isnan(value)) continue;
        if (i % 2) value = ldexp(frexp(value, &(int){0}), i % 41 - 14);
        char text[SILT_REAL_TEXT_SIZE];
        assert_true(silt_double_parse((silt_bytes){text, silt_double_format(value, text)}, &back));
        assert_true(back == value && strtod(text, NULL) == value);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(reals_are_laid_out_as_in_java),
        FIXTURE_TEST(every_double_survives_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
