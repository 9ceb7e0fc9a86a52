#include "support/rows.h"
#include "text/csv.h"
#include "text/read.h"

#define CSV                                                                                        \
    "Sales report\r\n\r\nid;name;price;day\r\n1;\"a;\"\"b\"\"\r\nc\";1,5;25.03.2024\r\n"           \
    "2;Zo\xc3\xab;-2,25;02.04.2024 10:30 PM\r\n3;;;\r\n"
#define JSON                                                                                       \
    "{\"id\":1,\"s\":{\"a\":[1,2.5]},\"t\":\"2024-03-25T10:00:00Z\",\"v\":{\"k\":[true]}}\n"       \
    "{\"id\":2,\"s\":null,\"m\":{\"1\":\"YQ==\"},\"v\":3}\n"

static silt_status open_text(fixture *f, const char *name, const char *text, silt_stream **out) {
    fixture_put(f, name, text);
    silt_text_file file = {f->store, fixture_path(f, name), name, strlen(text)};
    silt_text_request request = {.options.format = silt_format_of_file(name),
                                 .declared = rows_schema(f, "v variant, m map<int,binary>")};
    return silt_text_open(&file, 1, &request, NULL, out, &f->error);
}

static const char *rows_in(fixture *f, const char *name, const char *text) {
    silt_stream *rows;
    assert_ok(open_text(f, name, text, &rows));
    return rows_stream_text(f, rows);
}

static void values_keep_their_meaning(void **state) {
    assert_string_equal(rows_in(*state, "a.csv", CSV),
                        "{1, a;\"b\"\r\nc, 1.5, 2024-03-25 00:00:00}, "
                        "{2, Zo\xc3\xab, -2.25, 2024-04-02 22:30:00}, {3, null, null, null}");
    assert_string_equal(rows_in(*state, "a.jsonl", JSON),
                        "{1, {[1.0, 2.5]}, 2024-03-25 10:00:00, {\"k\":[true]}, null}, "
                        "{2, null, null, 3, {1 -> a}}");
}

static void a_key_is_not_cut_at_a_nul(void **state) {
    fixture *f = *state;
    silt_stream *rows;
    assert_fails(open_text(f, "a.jsonl", "{\"a\\u0000b\":1}", &rows), SILT_BAD_VALUE, "NUL");
}

/* Wherever the text read so far ends, the cut must be a place where the parser ends a record. */
static void chunks_end_where_records_do(void **state) {
    (void)state;
    enum { SIZE = 24 };
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        SCOPED(silt_buffer_release) silt_buffer text = {0};
        for (size_t i = 0; i < SIZE; i++)
            silt_buffer_byte(&text, "a\"\",, \r\n"[random_below(&seed, 8)]);
        silt_csv_dialect dialect = {',', round % 2};
        SCOPED(silt_csv_cursor_release)
        silt_csv_cursor cursor = {text.data, text.data + SIZE, dialect};
        bool is_end[SIZE + 1] = {true};
        const silt_csv_field *fields;
        for (size_t count; silt_csv_next(&cursor, &fields, &count);)
            is_end[cursor.next - text.data] = true;
        for (size_t size = 0; size <= SIZE; size++)
            assert_true(is_end[silt_csv_whole_records((silt_bytes){text.data, size}, dialect)]);
    }
}

static silt_status drain(silt_stream *rows, silt_error *err) {
    for (;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(rows->next(rows, &batch, err));
        if (!batch) return SILT_OK;
    }
}

/* Types come from all the rows, so a CSV file that opens also reads. */
static void damaged_text_is_read_or_refused(void **state) {
    static const char bytes[] = "\"\",;\t|\r\n {}[]:-+.e019T/\\\xff";
    fixture *f = *state;
    uint64_t seed = 2;
    size_t opened = 0, rounds = 1500;
    for (size_t round = 0; round < rounds; round++) {
        bool is_csv = round % 2;
        char *text = silt_arena_format(&f->arena, "%s", is_csv ? CSV : JSON);
        size_t size = strlen(text);
        for (size_t left = 1 + random_below(&seed, 3); left > 0; left--)
            text[random_below(&seed, size)] = bytes[random_below(&seed, sizeof bytes)];
        SCOPED(silt_stream_drop) silt_stream *rows = NULL;
        if (open_text(f, is_csv ? "a.csv" : "a.jsonl", text, &rows) != SILT_OK) {
            if (!strstr(f->error.message, "; ")) fail_msg("no fix in: %s", f->error.message);
            continue;
        }
        opened++;
        if (drain(rows, &f->error) != SILT_OK && is_csv) fail_msg("%s: %s", f->error.message, text);
    }
    assert_in_range(opened, rounds / 20, rounds - rounds / 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(values_keep_their_meaning),
        FIXTURE_TEST(a_key_is_not_cut_at_a_nul),
        FIXTURE_TEST(chunks_end_where_records_do),
        FIXTURE_TEST(damaged_text_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
