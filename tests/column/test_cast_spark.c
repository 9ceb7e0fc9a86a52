/* Every expected value here is what Spark 4 gives, in ANSI mode, in America/Los_Angeles, with
 * two exceptions. Floats have their shortest digits, as from Java 19 on. And a number too large for
 * a timestamp overflows, where Spark gives some other time. */
#include "column/builder.h"
#include "column/cast.h"
#include "column/format.h"
#include "support/rows.h"

#define OVERFLOW "CAST_OVERFLOW"
#define MALFORMED "CAST_INVALID_INPUT"
#define TOO_WIDE "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"

/* clang-format off */
static const char *const targets[] = {"boolean",       "tinyint",        "smallint", "int",
                                      "bigint",        "float",          "double",   "decimal(5,2)",
                                      "decimal(38,0)", "decimal(38,30)", "date",     "timestamp",
                                      "timestamp_ntz", "year_month",     "day_time", "string"};

/* A result for each target that the type can be cast to, but itself. */
static const struct {
    const char *type, *value, *results[COUNT_OF(targets)];
} typed_cases[] = {
    {"boolean", "true", {"1", "1", "1", "1", "1.0", "1.0", "1.00", "1",
     "1.000000000000000000000000000000", "true"}},
    {"tinyint", "-128", {"true", "-128", "-128", "-128", "-128.0", "-128.0", "-128.00", "-128",
     "-128.000000000000000000000000000000", "1969-12-31 15:57:52", "INTERVAL '-10-8' YEAR TO MONTH",
     "INTERVAL '-0 00:02:08' DAY TO SECOND", "-128"}},
    {"smallint", "300", {"true", OVERFLOW, "300", "300", "300.0", "300.0", "300.00", "300",
     "300.000000000000000000000000000000", "1969-12-31 16:05:00", "INTERVAL '25-0' YEAR TO MONTH",
     "INTERVAL '0 00:05:00' DAY TO SECOND", "300"}},
    {"int", "-7", {"true", "-7", "-7", "-7", "-7.0", "-7.0", "-7.00", "-7",
     "-7.000000000000000000000000000000", "1969-12-31 15:59:53", "INTERVAL '-0-7' YEAR TO MONTH",
     "INTERVAL '-0 00:00:07' DAY TO SECOND", "-7"}},
    {"int", "2147483647", {"true", OVERFLOW, OVERFLOW, "2147483647", "2.1474836E9",
     "2.147483647E9", TOO_WIDE, "2147483647", TOO_WIDE, "2038-01-18 19:14:07",
     "INTERVAL '178956970-7' YEAR TO MONTH", "INTERVAL '24855 03:14:07' DAY TO SECOND",
     "2147483647"}},
    {"bigint", "9223372036854775807", {"true", OVERFLOW, OVERFLOW, OVERFLOW, "9.223372E18",
     "9.223372036854776E18", TOO_WIDE, "9223372036854775807", TOO_WIDE,
     OVERFLOW, OVERFLOW, OVERFLOW, "9223372036854775807"}},
    {"bigint", "16777217", {"true", OVERFLOW, OVERFLOW, "16777217", "1.6777216E7", "1.6777217E7",
     TOO_WIDE, "16777217", "16777217.000000000000000000000000000000", "1970-07-13 21:20:17",
     "INTERVAL '1398101-5' YEAR TO MONTH", "INTERVAL '194 04:20:17' DAY TO SECOND", "16777217"}},
    {"float", "0.1", {"true", "0", "0", "0", "0", "0.10000000149011612", "0.10", "0",
     "0.100000001490116120000000000000", "1969-12-31 16:00:00.1", "0.1"}},
    {"float", "-128.9", {"true", "-128", "-128", "-128", "-128", "-128.89999389648438", "-128.90",
     "-129", "-128.899993896484380000000000000000", "1969-12-31 15:57:51.100007", "-128.9"}},
    {"float", "NaN", {"true", OVERFLOW, OVERFLOW, OVERFLOW, OVERFLOW, "NaN", "null", "null", "null",
     MALFORMED, "NaN"}},
    {"float", "2147483648", {"true", OVERFLOW, OVERFLOW, OVERFLOW, "2147483648", "2.147483648E9",
     TOO_WIDE, "2147483648", TOO_WIDE, "2038-01-18 19:14:08", "2.1474836E9"}},
    {"double", "1.005", {"true", "1", "1", "1", "1", "1.005", "1.01", "1",
     "1.005000000000000000000000000000", "1969-12-31 16:00:01.004999", "1.005"}},
    {"double", "-0.0", {"false", "0", "0", "0", "0", "-0.0", "0.00", "0",
     "0.000000000000000000000000000000", "1969-12-31 16:00:00", "-0.0"}},
    {"double", "9.223372036854775807E18", {"true", OVERFLOW, OVERFLOW, OVERFLOW,
     "9223372036854775807", "9.223372E18", TOO_WIDE, "9223372036854776000", TOO_WIDE, OVERFLOW,
     "9.223372036854776E18"}},
    {"double", "1E300", {"true", OVERFLOW, OVERFLOW, OVERFLOW, OVERFLOW, "Infinity", TOO_WIDE,
     TOO_WIDE, TOO_WIDE, OVERFLOW, "1.0E300"}},
    {"double", "-Infinity", {"true", OVERFLOW, OVERFLOW, OVERFLOW, OVERFLOW, "-Infinity", "null",
     "null", "null", MALFORMED, "-Infinity"}},
    {"double", "2147483647.9", {"true", OVERFLOW, OVERFLOW, "2147483647", "2147483647",
     "2.1474836E9", TOO_WIDE, "2147483648", TOO_WIDE, "2038-01-18 19:14:07.9", "2.1474836479E9"}},
    {"decimal(5,2)", "-128.99", {"true", "-128", "-128", "-128", "-128", "-128.99", "-128.99",
     "-129", "-128.990000000000000000000000000000", "1969-12-31 15:57:51.01",
     "INTERVAL '-10-9' YEAR TO MONTH", "INTERVAL '-0 00:02:08.99' DAY TO SECOND", "-128.99"}},
    {"decimal(5,2)", "0.50", {"true", "0", "0", "0", "0", "0.5", "0.5", "1",
     "0.500000000000000000000000000000", "1969-12-31 16:00:00.5", "INTERVAL '0-1' YEAR TO MONTH",
     "INTERVAL '0 00:00:00.5' DAY TO SECOND", "0.50"}},
    {"decimal(38,0)", "99999999999999999999999999999999999999", {"true", OVERFLOW, OVERFLOW,
     OVERFLOW, OVERFLOW, "1.0E38", "1.0E38", TOO_WIDE, TOO_WIDE, OVERFLOW,
     OVERFLOW, OVERFLOW, "99999999999999999999999999999999999999"}},
    {"decimal(38,30)", "1.23456789012345678901234567895", {"true", "1", "1", "1", "1", "1.2345679",
     "1.2345678901234567", "1.23", "1", "1969-12-31 16:00:01.234567",
     "INTERVAL '0-1' YEAR TO MONTH", "INTERVAL '0 00:00:01.234568' DAY TO SECOND",
     "1.234567890123456789012345678950"}},
    {"decimal(38,30)", "0.00000001", {"true", "0", "0", "0", "0", "1.0E-8", "1.0E-8", "0.00", "0",
     "1969-12-31 16:00:00", "INTERVAL '0-0' YEAR TO MONTH", "INTERVAL '0 00:00:00' DAY TO SECOND",
     "0.000000010000000000000000000000"}},
    {"date", "2024-03-10", {"2024-03-10 00:00:00", "2024-03-10 00:00:00", "2024-03-10"}},
    {"timestamp", "1969-12-31 15:59:58.5", {"-2", "-2", "-2", "-2", "-1.5", "-1.5", "-1.50", "-2",
     "-1.500000000000000000000000000000", "1969-12-31", "1969-12-31 15:59:58.5",
     "1969-12-31 15:59:58.5"}},
    {"timestamp", "2024-11-03 01:30:00.123456", {OVERFLOW, OVERFLOW, "1730622600", "1730622600",
     "1.7306226E9", "1.730622600123456E9", TOO_WIDE, "1730622600", TOO_WIDE, "2024-11-03",
     "2024-11-03 01:30:00.123456", "2024-11-03 01:30:00.123456"}},
    {"timestamp_ntz", "2024-03-10 02:30:00", {"2024-03-10", "2024-03-10 03:30:00",
     "2024-03-10 02:30:00"}},
    {"year_month", "-1-2", {"-14", "-14", "-14", "-14", "-14.00", "-14",
     "-14.000000000000000000000000000000", "INTERVAL '-1-2' YEAR TO MONTH"}},
    {"day_time", "-1 02:03:04.5", {OVERFLOW, OVERFLOW, "-93784", "-93784", TOO_WIDE, "-93785",
     "-93784.500000000000000000000000000000", "INTERVAL '-1 02:03:04.5' DAY TO SECOND"}},
    {"binary", "ab", {"ab"}},
};

static const struct {
    const char *text, *type, *result;
} text_cases[] = {
    {" T ", "boolean", "true"},
    {"yes", "boolean", "true"},
    {"0", "boolean", "false"},
    {"no", "boolean", "false"},
    {"2", "boolean", MALFORMED},
    {"", "boolean", MALFORMED},
    {" +12\t", "int", "12"},
    {"1.0", "int", MALFORMED},
    {"1.", "int", MALFORMED},
    {"1e2", "int", MALFORMED},
    {"", "int", MALFORMED},
    {"-", "int", MALFORMED},
    {"2147483648", "int", MALFORMED},
    {"-2147483648", "int", "-2147483648"},
    {"0x1", "int", MALFORMED},
    {"128", "tinyint", MALFORMED},
    {"-9223372036854775808", "bigint", "-9223372036854775808"},
    {"9223372036854775808", "bigint", MALFORMED},
    {"1e7", "double", "1.0E7"},
    {"9999999", "double", "9999999.0"},
    {"0.001", "double", "0.001"},
    {"0.0001", "double", "1.0E-4"},
    {".5", "double", "0.5"},
    {"5.", "double", "5.0"},
    {"1.5d", "double", "1.5"},
    {"1.5F", "double", "1.5"},
    {" +inf ", "double", "Infinity"},
    {"-INFINITY", "double", "-Infinity"},
    {"nan", "double", "NaN"},
    {"-NaN", "double", "NaN"},
    {"+nan", "double", MALFORMED},
    {"1e400", "double", "Infinity"},
    {"1e-400", "double", "0.0"},
    {"4.9e-324", "double", "4.9E-324"},
    {"0x1.8p1", "double", "3.0"},
    {"0x10", "double", MALFORMED},
    {"1e", "double", MALFORMED},
    {"e1", "double", MALFORMED},
    {".", "double", MALFORMED},
    {"1_0", "double", MALFORMED},
    {"infinityd", "double", MALFORMED},
    {"nan(1)", "double", MALFORMED},
    {"--1", "double", MALFORMED},
    {"+-1", "double", MALFORMED},
    {"1e39", "float", "Infinity"},
    {"16777217", "float", "1.6777216E7"},
    {"1.4e-45", "float", "1.4E-45"},
    {"3.4028235e38", "float", "3.4028235E38"},
    {" 1.005 ", "decimal(5,2)", "1.01"},
    {"-1.005", "decimal(5,2)", "-1.01"},
    {"999.995", "decimal(5,2)", TOO_WIDE},
    {"1e2", "decimal(5,2)", "100.00"},
    {"1E-3", "decimal(5,2)", "0.00"},
    {"5e-3", "decimal(5,2)", "0.01"},
    {".5", "decimal(5,2)", "0.50"},
    {"5.", "decimal(5,2)", "5.00"},
    {"1e-99999", "decimal(5,2)", "0.00"},
    {"abc", "decimal(5,2)", MALFORMED},
    {"", "decimal(5,2)", MALFORMED},
    {"1d", "decimal(5,2)", MALFORMED},
    {"0.000000000000000000000000000000000000000000000000001", "decimal(5,2)", "0.00"},
    {"+0001.5", "decimal(5,2)", "1.50"},
    {"NaN", "decimal(5,2)", MALFORMED},
    {"2024", "date", "2024-01-01"},
    {"2024-3", "date", "2024-03-01"},
    {"2024-3-1", "date", "2024-03-01"},
    {"2024-03-01T", "date", "2024-03-01"},
    {"2024-03-01 junk", "date", "2024-03-01"},
    {"2024-03 x", "date", MALFORMED},
    {"2024-02-30", "date", MALFORMED},
    {"24-03-01", "date", MALFORMED},
    {"+12345-01-01", "date", "+12345-01-01"},
    {"-0001-12-31", "date", "-0001-12-31"},
    {"0000-02-29", "date", "0000-02-29"},
    {"20240301", "date", MALFORMED},
    {"2024-03-01x", "date", MALFORMED},
    {"5881580-07-11", "date", "+5881580-07-11"},
    {"5881580-07-12", "date", MALFORMED},
    {"2024-003-01", "date", MALFORMED},
    {"2024-", "date", MALFORMED},
    {"epoch", "date", MALFORMED},
    {"2024", "timestamp", "2024-01-01 00:00:00"},
    {"2024-03", "timestamp", "2024-03-01 00:00:00"},
    {"2024-03-01T", "timestamp", MALFORMED},
    {"2024-03-01 ", "timestamp", "2024-03-01 00:00:00"},
    {"2024-03-01 1", "timestamp", "2024-03-01 01:00:00"},
    {"2024-03-01 1:2", "timestamp", "2024-03-01 01:02:00"},
    {"2024-03-01T1:2:3", "timestamp", "2024-03-01 01:02:03"},
    {"2024-03-01 10:00:00.", "timestamp", "2024-03-01 10:00:00"},
    {"2024-03-01 10:00:00.1234569", "timestamp", "2024-03-01 10:00:00.123456"},
    {"2024-03-01 10:00:00Z", "timestamp", "2024-03-01 02:00:00"},
    {"2024-03-01 10:00Z", "timestamp", MALFORMED},
    {"2024-03-01 10:00:00+1", "timestamp", "2024-03-01 01:00:00"},
    {"2024-03-01 10:00:00 +0530", "timestamp", "2024-02-29 20:30:00"},
    {"2024-03-01 10:00:00-1:5", "timestamp", "2024-03-01 03:05:00"},
    {"2024-03-01 10:00:00.5 UTC+01:00", "timestamp", "2024-03-01 01:00:00.5"},
    {"2024-03-01 10:00:00GMT-3", "timestamp", "2024-03-01 05:00:00"},
    {"2024-03-01 10:00:00 Europe/Paris", "timestamp", "2024-03-01 01:00:00"},
    {"2024-03-01 10:00:00 EST", "timestamp", "2024-03-01 07:00:00"},
    {"2024-03-01 10:00:00 IST", "timestamp", "2024-02-29 20:30:00"},
    {"2024-03-01 10:00:00 Mars/Base", "timestamp", MALFORMED},
    {"2024-03-01 10:00:00+18:01", "timestamp", MALFORMED},
    {"2024-03-01 10:00:00+01:02:03", "timestamp", "2024-03-01 00:57:57"},
    {"2024-03-01 24:00:00", "timestamp", MALFORMED},
    {"2024-03-01 10:00:60", "timestamp", MALFORMED},
    {"2024-03-10 02:30:00", "timestamp", "2024-03-10 03:30:00"},
    {"1800-01-01 00:00:00Z", "timestamp", "1799-12-31 16:07:02"},
    {"2500-07-01 12:00:00Z", "timestamp", "2500-07-01 05:00:00"},
    {"-0044-03-15 12:00:00", "timestamp", "-0044-03-15 12:00:00"},
    {"294247-01-10 04:00:54.775807Z", "timestamp", "+294247-01-09 20:00:54.775807"},
    {"294247-01-10 04:00:54.775808Z", "timestamp", MALFORMED},
    {"2024-03-01  10:00:00", "timestamp", MALFORMED},
    {"2024-03-01Z", "timestamp", MALFORMED},
    {"2024-03-01 10:00:00 utc", "timestamp", MALFORMED},
    {"2024-03-01 10:", "timestamp", MALFORMED},
    {"2024-03-01 10:00:00+05:00", "timestamp_ntz", "2024-03-01 10:00:00"},
    {"2024-03-01 10:00:00 Mars/Base", "timestamp_ntz", MALFORMED},
    {"10:00:00", "timestamp_ntz", MALFORMED},
    {"1-11", "year_month", "INTERVAL '1-11' YEAR TO MONTH"},
    {"1-12", "year_month", MALFORMED},
    {"INTERVAL -'-1-2' YEAR TO MONTH", "year_month", "INTERVAL '1-2' YEAR TO MONTH"},
    {"interval '0-0' year to month", "year_month", "INTERVAL '0-0' YEAR TO MONTH"},
    {"3", "year_month", MALFORMED},
    {"+1 2:3:4", "day_time", "INTERVAL '1 02:03:04' DAY TO SECOND"},
    {"1 24:00:00", "day_time", MALFORMED},
    {"INTERVAL '-0 00:00:00.000001' DAY TO SECOND", "day_time",
     "INTERVAL '-0 00:00:00.000001' DAY TO SECOND"},
    {"106751991 04:00:54.775807", "day_time", "INTERVAL '106751991 04:00:54.775807' DAY TO SECOND"},
    {"106751992 00:00:00", "day_time", MALFORMED},
    {"1 day", "day_time", MALFORMED},
};
/* clang-format on */

/* The value as text, or the class of the error. */
static const char *cast_one(fixture *f, const char *from, const char *text, const char *to,
                            silt_cast_mode mode) {
    const silt_zone *zone;
    assert_ok(silt_zone_find(silt_bytes_of("America/Los_Angeles"), &zone, &f->error));
    silt_value value;
    silt_array *input = NULL, *output = NULL;
    assert_true(silt_value_parse(rows_type(f, from), silt_bytes_of(text), zone, &value));
    assert_ok(silt_array_repeat_value(rows_type(f, from), &value, 1, &input, &f->error));
    if (silt_cast(rows_keep(f, input), rows_type(f, to), mode, zone, &output, &f->error) != SILT_OK)
        return silt_arena_text(&f->arena, f->error.class_name);
    SCOPED(silt_buffer_release) silt_buffer result = {0};
    assert_ok(silt_row_write_text(&result, rows_keep(f, output), 0, zone, &f->error));
    return silt_buffer_copy(&result, &f->arena);
}

static int count_faults(fixture *f, const char *from, const char *text, const char *to,
                        const char *expected) {
    bool fails =
        !strcmp(expected, OVERFLOW) || !strcmp(expected, MALFORMED) || !strcmp(expected, TOO_WIDE);
    const char *strict = cast_one(f, from, text, to, SILT_CAST_ANSI),
               *tried = cast_one(f, from, text, to, SILT_CAST_TRY);
    if (!strcmp(strict, expected) && !strcmp(tried, fails ? "null" : expected)) return 0;
    print_error("%s '%s' to %s: %s (tried: %s), not %s\n", from, text, to, strict, tried, expected);
    return 1;
}

static void every_pair_of_types_casts_as_in_spark(void **state) {
    fixture *f = *state;
    int faults = 0;
    for (size_t i = 0; i < COUNT_OF(typed_cases); i++) {
        const char *from = typed_cases[i].type, *const *result = typed_cases[i].results;
        for (size_t j = 0; j < COUNT_OF(targets); j++) {
            if (!strcmp(from, targets[j]) ||
                !silt_can_cast(rows_type(f, from), rows_type(f, targets[j]), SILT_CAST_ANSI))
                continue;
            assert_non_null(*result);
            faults += count_faults(f, from, typed_cases[i].value, targets[j], *result++);
        }
        assert_null(*result);
    }
    assert_int_equal(faults, 0);
}

static void text_is_read_as_in_spark(void **state) {
    int faults = 0;
    for (size_t i = 0; i < COUNT_OF(text_cases); i++)
        faults += count_faults(*state, "string", text_cases[i].text, text_cases[i].type,
                               text_cases[i].result);
    assert_int_equal(faults, 0);
}

static void the_same_pairs_are_allowed_as_in_spark(void **state) {
    fixture *f = *state;
    /* Row to column: `s` may be stored, `c` only cast. */
    static const char *const rules[][2] = {
        {"void", "ssssssssssssssss"},         {"boolean", ".sccccccc......s"},
        {"tinyint", ".csssssss.c.cc.s"},      {"smallint", ".csssssss.c.cc.s"},
        {"int", ".csssssss.c.cc.s"},          {"bigint", ".csssssss.c.cc.s"},
        {"float", ".csssssss.c....s"},        {"double", ".csssssss.c....s"},
        {"decimal(5,2)", ".csssssss.c.cc.s"}, {"date", ".........sss...s"},
        {"timestamp", "..cccccccsss...s"},    {"timestamp_ntz", ".........sss...s"},
        {"year_month", "..cccc..c...s..s"},   {"day_time", "..cccc..c....s.s"},
        {"binary", "..............ss"},       {"string", ".ccccccccccccccs"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        char found[COUNT_OF(rules) + 1] = {0};
        for (size_t j = 0; j < COUNT_OF(rules); j++) {
            const silt_type *from = rows_type(f, rules[i][0]), *to = rows_type(f, rules[j][0]);
            found[j] = ".cs"[silt_can_cast(from, to, SILT_CAST_ANSI) +
                             silt_can_cast(from, to, SILT_CAST_STORE)];
        }
        assert_string_equal(found, rules[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_pair_of_types_casts_as_in_spark),
        FIXTURE_TEST(text_is_read_as_in_spark),
        FIXTURE_TEST(the_same_pairs_are_allowed_as_in_spark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
