#include "base/datetime.h"
#include "support/fixture.h"

#include <time.h>

static const silt_zone *zone_named(fixture *f, const char *name) {
    const silt_zone *zone = NULL;
    assert_ok(silt_zone_find(silt_bytes_of(name), &zone, &f->error));
    return zone;
}

static const char *iso(fixture *f, const char *text, int digits, const char *zone_name) {
    const silt_zone *zone = zone_named(f, zone_name);
    int64_t instant = 0;
    assert_true(silt_timestamp_parse(silt_bytes_of(text), zone, &instant));
    SCOPED(silt_buffer_release) silt_buffer out = {0};
    silt_timestamp_write_iso(&out, instant, digits, zone);
    return silt_buffer_copy(&out, &f->arena);
}

static void the_calendar_agrees_with_the_c_library(void **state) {
    (void)state;
    uint64_t seed = 4;
    for (int i = 0; i < 200000; i++) {
        int64_t days = i % 4 ? i - 100000 : (int32_t)random_next(&seed);
        struct tm expected;
        assert_non_null(gmtime_r(&(time_t){days * 86400}, &expected));
        silt_civil date = silt_civil_from_days(days);
        assert_true(date.year == expected.tm_year + 1900 && date.month == expected.tm_mon + 1 &&
                    date.day == expected.tm_mday);
        assert_true(silt_civil_is_valid(date));
        assert_int_equal(silt_days_from_civil(date), days);
    }
}

static void every_instant_survives_as_text(void **state) {
    const silt_zone *zone = zone_named(*state, "Australia/Lord_Howe");
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    uint64_t seed = 5;
    for (int i = 0; i < 5000; i++) {
        int64_t instant = i < 2 ? (int64_t[]){INT64_MIN, INT64_MAX}[i]
                                : (int64_t)random_next(&seed) >> i % 16,
                back = 0;
        text.size = 0;
        silt_timestamp_write_iso(&text, instant, 6, zone);
        assert_true(silt_timestamp_parse(silt_buffer_bytes(&text), NULL, &back));
        assert_int_equal(back, instant);
    }
}

static void a_gap_moves_later_and_an_overlap_is_the_earlier_instant(void **state) {
    assert_string_equal(iso(*state, "2024-03-31 02:30:00", 0, "Europe/Paris"),
                        "2024-03-31T03:30:00+02:00");
    assert_string_equal(iso(*state, "2024-10-27 02:30:00", 0, "Europe/Paris"),
                        "2024-10-27T02:30:00+02:00");
    assert_string_equal(iso(*state, "2018-11-04", 0, "America/Sao_Paulo"),
                        "2018-11-04T01:00:00-02:00");
    assert_string_equal(iso(*state, "1969-12-31 23:59:59.9999", 3, "UTC"),
                        "1969-12-31T23:59:59.999Z");
}

static void a_zone_is_a_name_and_never_a_path(void **state) {
    fixture *f = *state;
    static const char *const names[] = {"",           "localtime", "/usr/share/zoneinfo/UTC",
                                        "Etc/../UTC", "file:UTC",  "libc:UTC",
                                        "Europe",     "+19",       "+123",
                                        "+01:"};
    const silt_zone *zone;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_fails(silt_zone_find(silt_bytes_of(names[i]), &zone, &f->error), SILT_INVALID,
                     "Europe/Paris");
    assert_ptr_equal(zone_named(f, "PST"), zone_named(f, "PST"));
    assert_string_equal(silt_zone_name(zone_named(f, "Asia/Tokyo")), "Asia/Tokyo");
    assert_int_equal(silt_zone_offset(zone_named(f, "Etc/GMT+5"), 0), -5 * 3600);
    assert_int_equal(silt_zone_offset(zone_named(f, "GMT+5"), 0), 5 * 3600);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_calendar_agrees_with_the_c_library),
        FIXTURE_TEST(every_instant_survives_as_text),
        FIXTURE_TEST(a_gap_moves_later_and_an_overlap_is_the_earlier_instant),
        FIXTURE_TEST(a_zone_is_a_name_and_never_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
