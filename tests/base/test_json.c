#include "base/json.h"
#include "base/limits.h"
#include "support/fixture.h"

static const silt_json *parse(fixture *f, const char *text) {
    const silt_json *json = NULL;
    assert_ok(silt_json_parse(silt_bytes_of(text), &f->arena, &json, &f->error));
    return json;
}

static const char *text_of(fixture *f, const silt_json *json) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_json_write(&text, json);
    return silt_buffer_copy(&text, &f->arena);
}

static void values_keep_their_text(void **state) {
    fixture *f = *state;
    static const char *const texts[] = {
        "null",
        "true",
        "\"\"",
        "-0",
        "1.50",
        "1E+400",
        "[]",
        "{}",
        "[[],{},[{}]]",
        "123456789012345678901234567890.12345678",
        "{\"a\":[1,false,null],\"\":{\"{\":\"[\"},\"a\":\"\\\"\\\\\\n\\u0000\\u001F é😀\"}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_string_equal(text_of(f, parse(f, texts[i])), texts[i]);
        assert_string_equal(text_of(f, silt_json_copy(&f->arena, parse(f, texts[i]))), texts[i]);
    }
    assert_string_equal(text_of(f, parse(f, " [ 1 \t, true\r\n, \"\\ud83d\\ude00\\/\" ] ")),
                        "[1,true,\"😀/\"]");
}

static void malformed_text_is_refused(void **state) {
    fixture *f = *state;
    static const char *const texts[] = {
        "",         " ",         "{",   "}",        "]",     "[1,]",      "{\"a\":1,}",
        "{\"a\"}",  "{a:1}",     "1 2", "1,2",      "1],[2", "1]",        "{}{}",
        "[1}",      "{\"a\":1]", "01",  "1.",       ".5",    "+1",        "-",
        "1e",       "NaN",       "tru", "nulll",    "\"a",   "\"\\x\"",   "\"\\ud83d\"",
        "\"\xff\"", "\"a\nb\"",  "[,]", "{\"a\":}", "[:]",   "[\"a\":1]", "[[1]"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const silt_json *json;
        if (silt_json_parse(silt_bytes_of(texts[i]), &f->arena, &json, NULL) != SILT_CORRUPT)
            fail_msg("accepted: %s", texts[i]);
    }
}

static void damaged_text_is_refused_or_is_still_json(void **state) {
    fixture *f = *state;
    const char whole[] =
        "{\"a\":[1,{\"b\":\"c\\n\"},[]],\"d\":{\"e\":-2.5e3,\"f\":{\"g\":[null,true]}}}";
    const char marks[] = "{}[]\",:\\ 0e";
    const silt_bytes key = {"f", 1};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[sizeof whole];
        memcpy(text, whole, sizeof whole);
        for (int i = 0; i <= round % 3; i++)
            text[random_below(&seed, sizeof whole - 1)] = marks[random_below(&seed, sizeof marks)];
        const silt_json *json;
        silt_json_parse_inner_keys(silt_bytes_of(text), &key, 1, &f->arena, &json, NULL);
        if (silt_json_parse(silt_bytes_of(text), &f->arena, &json, NULL) != SILT_OK) continue;
        assert_string_equal(text_of(f, parse(f, text_of(f, json))), text_of(f, json));
    }
}

static void nesting_is_limited(void **state) {
    fixture *f = *state;
    for (size_t depth = SILT_MAX_JSON_DEPTH; depth < 100000; depth = depth * 8 + 1) {
        char *text = memset(silt_arena_alloc(&f->arena, 2 * depth), ']', 2 * depth);
        memset(text, '[', depth);
        const silt_json *json;
        assert_int_equal(silt_json_parse((silt_bytes){text, 2 * depth}, &f->arena, &json, NULL),
                         depth > SILT_MAX_JSON_DEPTH ? SILT_UNSUPPORTED : SILT_OK);
    }
}

static void integers_are_exact_or_refused(void **state) {
    fixture *f = *state;
    int64_t value;
    assert_true(silt_json_integer(parse(f, "-9223372036854775808"), &value) && value == INT64_MIN);
    assert_true(silt_json_integer(parse(f, "9223372036854775807"), &value) && value == INT64_MAX);
    const silt_json *others = parse(
        f,
        "[9223372036854775808, -9223372036854775809, 18446744073709551617, 1.0, 1e2, \"1\", null]");
    for (const silt_json *other = others->first; other; other = other->next)
        assert_false(silt_json_integer(other, &value));
}

static void look_ups_can_be_chained(void **state) {
    fixture *f = *state;
    const silt_json *json = parse(f, "{\"a\":{\"b\":\"c\"},\"n\":null,\"l\":[1,2]}");
    assert_string_equal(silt_json_string(silt_json_get(silt_json_get(json, "a"), "b")), "c");
    assert_null(silt_json_get(json, "n"));
    assert_null(silt_json_string(silt_json_get(silt_json_get(json, "missing"), "b")));
    assert_null(silt_json_get(silt_json_get(json, "l"), ""));
    assert_int_equal(silt_json_count(silt_json_get(json, "l")), 2);
}

static void inner_keys_pick_members_of_the_second_level_only(void **state) {
    fixture *f = *state;
    const silt_json *json;
    const char *text = "{\"n\":1,\"o\":{\"x\":[{\"b\":0}],\"b\":{\"y\":2},\"z\":\"}\"}}";
    assert_ok(silt_json_parse_inner_keys(silt_bytes_of(text), &(silt_bytes){"b", 1}, 1, &f->arena,
                                         &json, &f->error));
    assert_string_equal(text_of(f, json), "{\"n\":1,\"o\":{\"b\":{\"y\":2}}}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(values_keep_their_text),
        FIXTURE_TEST(malformed_text_is_refused),
        FIXTURE_TEST(damaged_text_is_refused_or_is_still_json),
        FIXTURE_TEST(nesting_is_limited),
        FIXTURE_TEST(integers_are_exact_or_refused),
        FIXTURE_TEST(look_ups_can_be_chained),
        FIXTURE_TEST(inner_keys_pick_members_of_the_second_level_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
