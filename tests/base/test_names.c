#include "base/text.h"
#include "support/fixture.h"

static void names_match_without_case_beyond_ascii(void **state) {
    (void)state;
    assert_true(silt_name_equal("Größe_Ñ", "gRÖße_ñ"));
    assert_int_equal(silt_name_hash("Größe_Ñ"), silt_name_hash("gRÖße_ñ"));
    assert_false(silt_name_equal("a", "ab"));
    assert_false(silt_name_equal("[", "{"));
    assert_false(silt_name_equal("\xff", "\xfe"));
}

static void only_a_near_name_is_suggested(void **state) {
    (void)state;
    silt_names names = {(const char *[]){"id", "event_time", "event_type"}, 3};
    assert_string_equal(silt_names_closest(names, "Evnet_typ"), "event_type");
    assert_string_equal(silt_names_closest(names, "di"), "id");
    assert_null(silt_names_closest(names, "country"));
    assert_null(silt_names_closest(names, "x"));
}

static void quoted_text_stays_text(void **state) {
    (void)state;
    silt_buffer out = {0};
    silt_quote_name_if_needed(&out, "plain_1");
    silt_quote_name_if_needed(&out, "1a");
    silt_quote_name_if_needed(&out, "a`b");
    silt_quote_string(&out, (silt_bytes){"'\\\n\0é", 6});
    assert_string_equal(silt_buffer_string(&out), "plain_1`1a``a``b`'\\'\\\\\\u000A\\u0000é'");
    out.size = 0;
    silt_percent_decode(&out, silt_bytes_of("a%253a+%2f%zz%2"));
    assert_string_equal(silt_buffer_string(&out), "a%3a+/%zz%2");
    silt_buffer_release(&out);
}

static void messages_are_utf8_whatever_they_quote(void **state) {
    (void)state;
    silt_error err;
    assert_int_equal(silt_fail(&err, SILT_CORRUPT, "bad %s", "\xff é"), SILT_CORRUPT);
    silt_error_prefix(&err, "in %s: ", "a");
    silt_error_suffix(&err, "; %s", "fix it");
    assert_string_equal(err.message, "in a: bad ? é; fix it");
    assert_string_equal(err.class_name, "SILT_CORRUPT");
    silt_error_set(&err, SILT_IO, "CLASS", "%*sé", (int)sizeof err.message - 2, "");
    assert_int_equal(err.message[sizeof err.message - 2], '?');
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_without_case_beyond_ascii),
        cmocka_unit_test(only_a_near_name_is_suggested),
        cmocka_unit_test(quoted_text_stays_text),
        cmocka_unit_test(messages_are_utf8_whatever_they_quote),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
