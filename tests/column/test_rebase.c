/* The stored numbers are from files that Spark wrote with its rebase mode set to LEGACY. */
#include "base/datetime.h"
#include "column/rebase.h"
#include "support/fixture.h"

static const struct {
    const char *meant;
    int32_t day;
    int64_t in_utc, in_los_angeles;
} cases[] = {{"0001-01-01 00:00:00", -719164, -62135769600000000, -62135740800000000},
             {"1000-02-28 23:59:59.5", -354222, -30604694400500000, -30604665600500000},
             {"1000-03-01 00:00:00", -354220, -30604608000000000, -30604579200000000},
             {"1582-10-04 23:59:59", -141428, -12219292801000000, -12219264001000000},
             {"1582-10-15 00:00:00", -141427, -12219292800000000, -12219264000000000},
             {"1883-11-18 12:00:00", -31455, -2717668800000000, -2717640000000000},
             {"1883-11-18 12:10:00", -31455, -2717668200000000, -2717639400000000},
             {"1899-12-31 23:59:59", -25568, -2208988801000000, -2208960001000000},
             {"1900-01-01 12:00:00", -25567, -2208945600000000, -2208916800000000}};

static void expect_timestamp(int64_t stored, const silt_zone *zone, const char *meant) {
    int64_t expected = 0;
    assert_true(silt_timestamp_parse(silt_bytes_of(meant), zone, &expected));
    silt_rebase_timestamps(&stored, 1, zone);
    assert_int_equal(stored, expected);
}

static void old_values_read_as_spark_meant_them(void **state) {
    fixture *f = *state;
    const silt_zone *los_angeles = NULL;
    assert_ok(silt_zone_find(silt_bytes_of("America/Los_Angeles"), &los_angeles, &f->error));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int32_t day = cases[i].day, expected = 0;
        assert_true(silt_date_parse(silt_bytes_of(cases[i].meant), &expected));
        silt_rebase_dates(&day, 1);
        assert_int_equal(day, expected);
        expect_timestamp(cases[i].in_utc, NULL, cases[i].meant);
        expect_timestamp(cases[i].in_los_angeles, los_angeles, cases[i].meant);
    }
}

static void extreme_values_stay_in_the_far_past(void **state) {
    fixture *f = *state;
    const silt_zone *zone = NULL;
    assert_ok(silt_zone_find(silt_bytes_of("-08:00"), &zone, &f->error));
    int32_t day = INT32_MIN;
    int64_t micros[] = {INT64_MIN, INT64_MIN + SILT_MICROS_PER_DAY};
    silt_rebase_dates(&day, 1);
    silt_rebase_timestamps(micros, COUNT_OF(micros), zone);
    assert_true(day < INT32_MIN / 2 && micros[0] < INT64_MIN / 2 && micros[1] < INT64_MIN / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(old_values_read_as_spark_meant_them),
        FIXTURE_TEST(extreme_values_stay_in_the_far_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
