#include "store/location.h"
#include "support/fixture.h"

#include <unistd.h>

static void what_users_type_becomes_one_location(void **state) {
    fixture *f = *state;
    static const char *const cases[][2] = {
        {"/a//b/./c/../d/", "/a/b/d"},
        {"/..", "/"},
        {"file:/a/b%20c", "/a/b c"},
        {"file:///a/b", "/a/b"},
        {"FILE://localhost/a", "/a"},
        {"/a/50%25", "/a/50%25"},
        {"s3://bucket/a/../../b", "s3://bucket/b"},
        {"lake/x=1:2", "/usr/lake/x=1:2"},
        {"a:b", "/usr/a:b"},
        {".", "/usr"},
    };
    assert_int_equal(chdir("/usr"), 0);
    const char *location;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(silt_location_normalize(cases[i][0], &f->arena, &location, &f->error));
        assert_string_equal(location, cases[i][1]);
    }
    assert_fails(silt_location_normalize("", &f->arena, &location, &f->error), SILT_INVALID,
                 "empty");
    silt_store *store;
    assert_fails(silt_store_open("gs://bucket/t", NULL, &f->arena, &store, &location, &f->error),
                 SILT_UNSUPPORTED, "not supported");
}

static silt_status from_uri(fixture *f, const char *root, const char *uri, const char **out) {
    return silt_location_from_uri(root, silt_bytes_of(uri), &f->arena, out, &f->error);
}

static void logged_paths_are_decoded_exactly_once(void **state) {
    fixture *f = *state;
    static const char *const cases[][2] = {
        {"p=a+b/f.parquet", "/t%20/p=a+b/f.parquet"},
        {"c=17%253A01%20x/f", "/t%20/c=17%3A01 x/f"},
        {"c%3A/f", "/t%20/c:/f"},
        {"file:/other/a%20b", "/other/a b"},
        {"file:///other/f", "/other/f"},
        {"/other/f", "/other/f"},
        {"./f", "/t%20/f"},
    };
    const char *location;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(from_uri(f, "/t%20", cases[i][0], &location));
        assert_string_equal(location, cases[i][1]);
    }
    assert_fails(from_uri(f, "/t", "a%00b", &location), SILT_CORRUPT, "NUL");
}

static void a_remote_table_never_reaches_local_files(void **state) {
    fixture *f = *state;
    const char *location;
    assert_fails(from_uri(f, "s3://b/t", "file:/data/f", &location), SILT_UNSUPPORTED, "/data/f");
    assert_fails(from_uri(f, "s3://b/t", "/data/f", &location), SILT_UNSUPPORTED, "/data/f");
    assert_ok(from_uri(f, "s3://b/t", "../../../f", &location));
    assert_string_equal(location, "s3://b/f");
}

static void paths_are_logged_as_java_can_parse_them(void **state) {
    (void)state;
    silt_buffer uri = {0};
    silt_uri_write_path(&uri, silt_bytes_of("c=17%3A a+ñ\u3000}/x:y"));
    assert_string_equal(silt_buffer_string(&uri), "c=17%253A%20a+%C3%B1%E3%80%80%7D/x%3Ay");
    silt_buffer_release(&uri);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(what_users_type_becomes_one_location),
        FIXTURE_TEST(logged_paths_are_decoded_exactly_once),
        FIXTURE_TEST(a_remote_table_never_reaches_local_files),
        cmocka_unit_test(paths_are_logged_as_java_can_parse_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
