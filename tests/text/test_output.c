#include "column/arrow.h"
#include "support/rows.h"

#include <silt/text.h>

#define COLUMNS                                                                                    \
    "`a,b` string, n decimal(38,2), t timestamp, b binary, m map<date,array<double>>, v variant"
#define ROWS                                                                                       \
    "[['say \\u0022hi\\u0022\\n', '123456789012345678901234567890.5', '2024-03-01 10:00:00.5', "   \
    "'abcd', {'2024-03-01': ['NaN', null]}, ['010000', '0561']],"                                  \
    " ['', null, null, '', {}, null], [null, 0, null, null, null, ['010000', '00']]]"

static const silt_text_options in_paris = {sizeof in_paris, "Europe/Paris"};

static bool collect(void *buffer, const char *text, size_t size) {
    silt_buffer_append(buffer, text, size);
    return true;
}

static bool refuse(void *calls, const char *text, size_t size) {
    (void)text, (void)size;
    return ++*(int *)calls < 2;
}

static struct ArrowArrayStream *exported(fixture *f, silt_stream *stream) {
    struct ArrowArrayStream *rows = ARENA_NEW(&f->arena, struct ArrowArrayStream, 1);
    assert_ok(silt_stream_export(stream, rows, &f->error));
    return rows;
}

static const char *written(fixture *f, __typeof__(silt_write_csv) write, silt_stream *stream) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    assert_ok(write(exported(f, stream), &in_paris, (silt_text_sink){collect, &text}, &f->error));
    return silt_buffer_copy(&text, &f->arena);
}

static void csv_keeps_null_and_empty_apart(void **state) {
    assert_string_equal(written(*state, silt_write_csv, rows_stream(*state, COLUMNS, ROWS)),
                        "\"a,b\",n,t,b,m,v\n"
                        "\"say "
                        "\"\"hi\"\"\n\",123456789012345678901234567890.50,2024-03-01T11:00:00."
                        "500000+01:00,YWJjZA==,"
                        "\"{\"\"2024-03-01\"\":[\"\"NaN\"\",null]}\",\"\"\"a\"\"\"\n"
                        "\"\",,,\"\",{},\n"
                        ",0.00,,,,null\n");
    assert_string_equal(written(*state, silt_write_csv, rows_stream(*state, "a int, b int", "[]")),
                        "a,b\n");
}

static void json_lines_have_every_column_and_digit(void **state) {
    assert_string_equal(written(*state, silt_write_json_lines, rows_stream(*state, COLUMNS, ROWS)),
                        "{\"a,b\":\"say "
                        "\\\"hi\\\"\\n\",\"n\":123456789012345678901234567890.50,\"t\":\"2024-03-"
                        "01T11:00:00.500000+01:00\","
                        "\"b\":\"YWJjZA==\",\"m\":{\"2024-03-01\":[\"NaN\",null]},\"v\":\"a\"}\n"
                        "{\"a,b\":\"\",\"n\":null,\"t\":null,\"b\":\"\",\"m\":{},\"v\":null}\n"
                        "{\"a,b\":null,\"n\":0.00,\"t\":null,\"b\":null,\"m\":null,\"v\":null}\n");
}

static void a_large_batch_keeps_its_order(void **state) {
    fixture *f = *state;
    enum { COUNT = 70001 };
    silt_array *batch = rows_keep(f, silt_array_new(rows_schema(f, "n int"), COUNT));
    batch->children[0] = silt_array_alloc(rows_type(f, "int"), COUNT);
    SCOPED(silt_buffer_release) silt_buffer expected = {0};
    silt_buffer_text(&expected, "n\n");
    for (int32_t i = 0; i < COUNT; i++) {
        ((int32_t *)batch->children[0]->values)[i] = i;
        silt_buffer_format(&expected, "%d\n", i);
    }
    silt_stream *stream = NULL;
    assert_ok(silt_stream_of_batch(batch->type, batch, NULL, &stream, &f->error));
    assert_true(strcmp(written(f, silt_write_csv, stream), silt_buffer_string(&expected)) == 0);
}

static void shown_values_are_spelled_as_in_spark(void **state) {
    fixture *f = *state;
    struct ArrowArrayStream shown;
    silt_stream *stream = NULL;
    assert_ok(silt_rows_as_text(exported(f, rows_stream(f, COLUMNS, ROWS)), &in_paris, &shown,
                                &f->error));
    assert_ok(silt_stream_import(&shown, NULL, &stream, &f->error));
    assert_int_equal(stream->schema->fields[1].type->id, SILT_TYPE_STRING);
    assert_string_equal(rows_stream_text(f, stream),
                        "{say \"hi\"\n, 123456789012345678901234567890.50, 2024-03-01 11:00:00.5, "
                        "[61 62 63 64], {2024-03-01 -> [NaN, NULL]}, \"a\"}, "
                        "{, null, null, [], {}, null}, {null, 0.00, null, null, null, null}");
}

static void a_failure_still_releases_the_rows(void **state) {
    fixture *f = *state;
    int calls = 0;
    silt_text_sink sink = {refuse, &calls};
    struct ArrowArrayStream *rows = exported(f, rows_stream(f, COLUMNS, ROWS));
    assert_fails(silt_write_csv(rows, NULL, sink, &f->error), SILT_IO, "output");
    assert_null(rows->release);
    assert_fails(silt_write_csv(rows, NULL, sink, &f->error), SILT_INVALID, "already used");
    silt_text_options on_mars = {sizeof on_mars, "Mars/Base"};
    assert_fails(silt_write_json_lines(exported(f, rows_stream(f, COLUMNS, ROWS)), &on_mars, sink,
                                       &f->error),
                 SILT_INVALID, "Mars/Base");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(csv_keeps_null_and_empty_apart),
        FIXTURE_TEST(json_lines_have_every_column_and_digit),
        FIXTURE_TEST(a_large_batch_keeps_its_order),
        FIXTURE_TEST(shown_values_are_spelled_as_in_spark),
        FIXTURE_TEST(a_failure_still_releases_the_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
