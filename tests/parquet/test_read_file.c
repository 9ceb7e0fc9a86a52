/* The reader on whole files. Other writers' files are read in tests/python. */
#include "base/block.h"
#include "column/builder.h"
#include "column/select.h"
#include "parquet/read.h"
#include "parquet/write.h"
#include "support/rows.h"
#include "support/test_store.h"

#include <stdio.h>
#include <unistd.h>

static const char *const file_name = "rows.parquet";

static void write_file(fixture *f, const silt_array *batch, silt_compression compression) {
    SCOPED(silt_parquet_writer_drop) silt_parquet_writer *writer = NULL;
    silt_parquet_options options = {.compression = compression};
    assert_ok(silt_parquet_writer_open(f->store, fixture_path(f, file_name), SILT_PUT_HINT,
                                       batch->type, &options, &writer, &f->error));
    assert_ok(silt_parquet_write_group(writer, &batch, 1, &f->error));
    assert_ok(silt_parquet_writer_finish(writer, &f->arena, NULL, &f->error));
}

static void write_rows(fixture *f, const char *columns, const char *rows) {
    write_file(f, rows_batch(f, columns, rows), SILT_COMPRESSION_SNAPPY);
}

typedef struct opened {
    silt_parquet_file *file;
    const silt_parquet_column *root;
} opened;

static void opened_release(opened *o) { silt_parquet_drop(&o->file); }

static silt_status open_as(fixture *f, silt_store *store, const silt_type *wanted,
                           silt_field_match match, opened *out) {
    TRY(silt_parquet_open(store, fixture_path(f, file_name), &out->file, &f->error));
    return silt_parquet_resolve(out->file, wanted, match, &f->arena, &out->root, &f->error);
}

static silt_status read_whole(fixture *f, const opened *o, size_t index, silt_array **out) {
    SCOPED(silt_parquet_reader_drop) silt_parquet_reader *reader = NULL;
    TRY(silt_parquet_reader_open(silt_parquet_field(o->root, index), 0, false, &reader, &f->error));
    return silt_parquet_read(reader, 0, silt_parquet_group_rows(o->file, 0), NULL, out, &f->error);
}

static silt_status read_as(fixture *f, const silt_type *wanted, silt_field_match match,
                           const char **text) {
    SCOPED(opened_release) opened o = {0};
    TRY(open_as(f, f->store, wanted, match, &o));
    silt_array *batch = rows_keep(f, silt_array_new(wanted, silt_parquet_group_rows(o.file, 0)));
    for (size_t i = 0; i < wanted->field_count; i++) TRY(read_whole(f, &o, i, &batch->children[i]));
    *text = rows_text(f, batch);
    return SILT_OK;
}

static silt_status read_by_name(fixture *f, const char *columns, const char **text) {
    return read_as(f, rows_schema(f, columns), SILT_MATCH_PHYSICAL_NAME, text);
}

static void assert_reads(fixture *f, const char *columns, const char *expected) {
    const char *text = NULL;
    assert_ok(read_by_name(f, columns, &text));
    assert_string_equal(text, expected);
}

static void narrower_types_widen_at_any_depth(void **state) {
    fixture *f = *state;
    write_rows(f, "a tinyint, b array<int>, c map<int,float>, d struct<x:decimal(4,2),y:date>",
               "[[-128, [2147483647, null], [[-1, 0.5]], ['-99.99', '1969-12-31']]]");
    assert_reads(f,
                 "a bigint, b array<double>, c map<bigint,double>, d "
                 "struct<x:decimal(30,5),y:timestamp_ntz>",
                 "{-128, [2.147483647E9, null], {-1 -> 0.5}, {-99.99000, 1969-12-31 00:00:00}}");
    assert_reads(f, "a decimal(12,2), b array<decimal(10,0)>", "{-128.00, [2147483647, null]}");
}

static void a_value_that_does_not_fit_is_refused(void **state) {
    fixture *f = *state;
    const char *text;
    write_rows(f, "n bigint, d decimal(30,1), s string", "[[2147483648, '1000.0', 'a']]");
    assert_fails(read_by_name(f, "n int", &text), SILT_BAD_VALUE, "does not fit int");
    assert_fails(read_by_name(f, "n decimal(10,1)", &text), SILT_BAD_VALUE, file_name);
    assert_fails(read_by_name(f, "d decimal(5,2)", &text), SILT_BAD_VALUE, "column `d`");
    assert_fails(read_by_name(f, "d decimal(30,0)", &text), SILT_UNSUPPORTED, "decimal(30,1)");
    assert_fails(read_by_name(f, "n double", &text), SILT_UNSUPPORTED, "cannot be read as double");
    assert_fails(read_by_name(f, "s array<string>", &text), SILT_UNSUPPORTED, "column `s`");
}

static void a_character_split_between_two_values_is_not_text(void **state) {
    fixture *f = *state;
    silt_array *batch = rows_batch(f, "b binary", "[['a'], ['b']]");
    const char *text;
    memcpy(batch->children[0]->values, "\xc3\xa9", 2);
    write_file(f, batch, SILT_COMPRESSION_NONE);
    assert_fails(read_by_name(f, "b string", &text), SILT_BAD_VALUE, "not UTF-8");
    write_rows(f, "b binary", "[['\xc3\xa9'], ['']]");
    assert_reads(f, "b string", "{\xc3\xa9}, {}");
}

static void missing_fields_are_null_under_the_nulls_of_their_parents(void **state) {
    fixture *f = *state;
    write_rows(f, "s struct<old:array<int>>, l array<struct<old:int>>",
               "[[[[1, 2]], [[1], null]], [null, []], [[null], null]]");
    assert_reads(f, "gone struct<a:int>, L array<struct<new:string>>, s struct<new:int>",
                 "{null, [{null}, null], {null}}, {null, [], null}, {null, null, {null}}");
}

static void fields_are_found_by_exact_name_or_by_id(void **state) {
    fixture *f = *state;
    const silt_type *integer = silt_type_of(SILT_TYPE_INTEGER);
    const silt_field stored[] = {{"ab", integer, true, true, 7}, {"AB", integer, true, true, 8}};
    const silt_field wanted[] = {{"x", integer, true, true, 7, "AB"},
                                 {"y", integer, true, true, 9, "ab"}};
    const silt_type *schema = silt_struct_type(&f->arena, wanted, 2);
    const char *text = NULL;
    write_file(f, rows_array_of(f, silt_struct_type(&f->arena, stored, 2), "[[1, 2]]"),
               SILT_COMPRESSION_NONE);
    assert_ok(read_as(f, schema, SILT_MATCH_PHYSICAL_NAME, &text));
    assert_string_equal(text, "{2, 1}");
    assert_ok(read_as(f, schema, SILT_MATCH_ID, &text));
    assert_string_equal(text, "{1, null}");
    assert_fails(read_by_name(f, "Ab int", &text), SILT_INVALID, "only in case");
    write_rows(f, "ab int", "[[1]]");
    assert_fails(read_as(f, schema, SILT_MATCH_ID, &text), SILT_CORRUPT, "no field ids");
}

static void a_shredded_variant_is_rebuilt(void **state) {
    fixture *f = *state;
    silt_array *batch = rows_batch(f, "v struct<typed_value:bigint,metadata:binary not null>",
                                   "[[[7, 'abc']], [null]]");
    memcpy(batch->children[0]->children[1]->values, "\1\0\0", 3); /* Version 1, and no keys. */
    write_file(f, batch, SILT_COMPRESSION_NONE);
    assert_reads(f, "v variant", "{7}, {null}");
}

static void append_random(silt_builder *builder, size_t variety, uint64_t *seed) {
    const silt_type *type = builder->type;
    if (type->id != SILT_TYPE_LONG && random_below(seed, 6) == 0) {
        silt_builder_null(builder);
    } else if (silt_type_is_nested(type)) {
        for (size_t left = silt_type_is_list(type) ? random_below(seed, 4) : 1; left > 0; left--)
            for (size_t i = 0; i < builder->child_count; i++)
                append_random(&builder->children[i], variety, seed);
        silt_builder_close(builder);
    } else if (silt_type_is_bytes(type)) {
        char text[64];
        size_t number = random_below(seed, variety);
        snprintf(text, sizeof text, "%0*zu", (int)(number % 40), number);
        silt_builder_text(builder, text);
    } else {
        size_t end = type->id == SILT_TYPE_BOOLEAN ? 2 : variety;
        silt_builder_integer(builder, (int64_t)random_below(seed, end));
    }
}

/* Values are below `variety`, which decides whether they get a dictionary. Longs are never null. */
static silt_array *random_batch(fixture *f, const char *columns, size_t count, size_t variety) {
    SCOPED(silt_builder_release) silt_builder builder = {0};
    uint64_t seed = variety;
    silt_array *batch = NULL;
    assert_ok(silt_builder_init(&builder, rows_schema(f, columns), &f->error));
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < builder.child_count; i++)
            append_random(&builder.children[i], variety, &seed);
        silt_builder_close(&builder);
    }
    assert_ok(silt_builder_finish(&builder, &batch, &f->error));
    return rows_keep(f, batch);
}

static const char *const mixed_columns =
    "n bigint, i int, b boolean, s string, l array<array<string>>, t struct<a:int,b:array<int>>";

static void check_random_selections(fixture *f, const silt_parquet_column *column,
                                    const silt_array *whole, uint64_t *seed) {
    SCOPED(silt_parquet_reader_drop) silt_parquet_reader *reader = NULL;
    assert_ok(silt_parquet_reader_open(column, 0, random_below(seed, 2), &reader, &f->error));
    for (size_t first = 0, count; first < whole->length; first += count) {
        count = 1 + random_below(seed, random_below(seed, 3) ? 300 : 30000);
        count = MIN(count, whole->length - first);
        if (random_below(seed, 4) == 0) continue;
        size_t per_thousand = (size_t[]){0, 1, 500, 990, 1000}[random_below(seed, 5)];
        SCOPED(silt_block_drop) uint8_t *keep = silt_bitmap_new(count, false);
        for (size_t i = 0; i < count; i++)
            silt_bit_put(keep, i, random_below(seed, 1000) < per_thousand);
        SCOPED(silt_array_drop) silt_array *got = NULL;
        SCOPED(silt_array_drop) silt_array *expected = NULL;
        assert_ok(silt_parquet_read(reader, first, count, keep, &got, &f->error));
        assert_ok(silt_array_filter(rows_keep(f, silt_array_slice(whole, first, count)), keep,
                                    &expected, &f->error));
        assert_true(strcmp(rows_text(f, got), rows_text(f, expected)) == 0);
    }
}

static void any_selection_gives_the_rows_that_filtering_would(void **state) {
    fixture *f = *state;
    uint64_t seed = 1;
    for (size_t variety = 50; variety < INT32_MAX; variety *= 1000000) {
        silt_array *batch = random_batch(f, mixed_columns, 50000, variety);
        write_file(f, batch, SILT_COMPRESSION_SNAPPY);
        SCOPED(opened_release) opened o = {0};
        assert_ok(open_as(f, f->store, batch->type, SILT_MATCH_PHYSICAL_NAME, &o));
        for (size_t i = 0; i < batch->child_count * 2; i++)
            check_random_selections(f, silt_parquet_field(o.root, i / 2), batch->children[i / 2],
                                    &seed);
    }
}

static void only_wanted_pages_are_fetched_and_remote_ones_together(void **state) {
    fixture *f = *state;
    silt_array *batch = random_batch(f, "n bigint", 200000, INT64_MAX);
    write_file(f, batch, SILT_COMPRESSION_SNAPPY);
    test_store *counting = test_store_new(f->store);
    SCOPED(silt_store_drop) silt_store *store = &counting->store;
    SCOPED(opened_release) opened o = {0};
    assert_ok(open_as(f, store, batch->type, SILT_MATCH_PHYSICAL_NAME, &o));
    assert_int_equal(counting->calls, 1);
    const silt_parquet_column *column = silt_parquet_field(o.root, 0);
    const silt_page_bounds *pages;
    size_t page_count;
    assert_ok(silt_parquet_page_bounds(column, 0, &f->arena, &pages, &page_count, &f->error));
    assert_true(page_count > 5);

    SCOPED(silt_parquet_reader_drop) silt_parquet_reader *reader = NULL;
    silt_array *got = NULL;
    test_store_reset(counting);
    assert_ok(silt_parquet_reader_open(column, 0, false, &reader, &f->error));
    assert_ok(silt_parquet_read(reader, pages[3].first_row + 1, 1, NULL, &got, &f->error));
    assert_int_equal(silt_array_value(rows_keep(f, got), 0).integer,
                     silt_array_value(batch->children[0], pages[3].first_row + 1).integer);
    assert_in_range(counting->bytes_read, 1, pages[3].bounds.row_count * 8 + 100);
    assert_fails(silt_parquet_read(reader, 0, 1, NULL, &got, &f->error), SILT_INVALID,
                 "out of order");

    store->is_remote = true;
    test_store_reset(counting);
    assert_ok(read_whole(f, &o, 0, &got));
    assert_memory_equal(rows_keep(f, got)->values, batch->children[0]->values, batch->length * 8);
    assert_int_equal(counting->calls, 1);
}

static void bounds_have_the_wanted_type(void **state) {
    fixture *f = *state;
    write_rows(f, "s struct<n:int>, x float", "[[[-3], 1.5], [null, 2.5], [[9], null]]");
    SCOPED(opened_release) opened o = {0};
    assert_ok(open_as(f, f->store, rows_schema(f, "s struct<n:decimal(12,2),gone:int>, x double"),
                      SILT_MATCH_PHYSICAL_NAME, &o));
    const silt_parquet_column *parent = silt_parquet_field(o.root, 0);
    silt_bounds n = silt_parquet_group_bounds(silt_parquet_field(parent, 0), 0, &f->arena);
    silt_bounds gone = silt_parquet_group_bounds(silt_parquet_field(parent, 1), 0, &f->arena);
    silt_bounds x = silt_parquet_group_bounds(silt_parquet_field(o.root, 1), 0, &f->arena);
    assert_true(n.has_min && n.min.decimal == -300 && n.has_max && n.max.decimal == 900);
    assert_int_equal(n.null_count, 1);
    assert_int_equal(gone.null_count, 3);
    assert_true(x.has_max && x.max.real == 2.5 && !x.may_hold_nan);
}

static silt_status use_everything(fixture *f, const silt_type *schema) {
    SCOPED(opened_release) opened o = {0};
    TRY(open_as(f, f->store, schema, SILT_MATCH_PHYSICAL_NAME, &o));
    for (size_t i = 0; i < schema->field_count && silt_parquet_group_count(o.file) > 0; i++) {
        const silt_parquet_column *column = silt_parquet_field(o.root, i);
        const silt_page_bounds *pages;
        size_t page_count;
        SCOPED(silt_array_drop) silt_array *dictionary = NULL;
        SCOPED(silt_array_drop) silt_array *values = NULL;
        silt_parquet_group_bounds(column, 0, &f->arena);
        TRY(silt_parquet_page_bounds(column, 0, &f->arena, &pages, &page_count, &f->error));
        TRY(silt_parquet_dictionary(column, 0, &dictionary, &f->error));
        TRY(read_whole(f, &o, i, &values));
        rows_text(f, values); /* Touches every value, for the sanitizer. */
    }
    return SILT_OK;
}

static void overwrite_file(fixture *f, const char *data, size_t size) {
    FILE *file = fopen(fixture_path(f, file_name), "r+b");
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(ftruncate(fileno(file), (off_t)size) | fclose(file), 0);
}

static void damage_is_an_error_that_names_the_file(void **state) {
    fixture *f = *state;
    uint64_t seed = 1;
    for (unsigned kind = 0; kind < 4; kind++) {
        silt_array *batch = random_batch(f, mixed_columns, 40, kind % 2 ? 4 : 1000000);
        write_file(f, batch, kind / 2 ? SILT_COMPRESSION_SNAPPY : SILT_COMPRESSION_NONE);
        silt_bytes whole = fixture_get(f, file_name);
        size_t failures = 0;
        for (unsigned round = 0; round < 600; round++) {
            SCOPED(silt_malloc_drop)
            char *data = memcpy(malloc(whole.size), whole.data, whole.size);
            size_t size = round % 20 ? whole.size : random_below(&seed, whole.size);
            for (unsigned i = 0; i <= round % 3; i++)
                data[random_below(&seed, whole.size)] = (char)random_next(&seed);
            overwrite_file(f, data, size);
            silt_status status = use_everything(f, batch->type);
            assert_true(status != SILT_OK || size == whole.size);
            if (status == SILT_OK) continue;
            failures++;
            if (!strstr(f->error.message, file_name)) fail_msg("%s", f->error.message);
        }
        assert_true(failures > 100);
    }
}

static void encrypted_and_foreign_files_are_refused_as_such(void **state) {
    fixture *f = *state;
    const char *text;
    fixture_put(f, file_name, "PARE and a footer PARE");
    assert_fails(read_by_name(f, "a int", &text), SILT_UNSUPPORTED, "encrypted");
    overwrite_file(f, "a,b\n", 4);
    assert_fails(read_by_name(f, "a int", &text), SILT_CORRUPT, "not a Parquet file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(narrower_types_widen_at_any_depth),
        FIXTURE_TEST(a_value_that_does_not_fit_is_refused),
        FIXTURE_TEST(a_character_split_between_two_values_is_not_text),
        FIXTURE_TEST(missing_fields_are_null_under_the_nulls_of_their_parents),
        FIXTURE_TEST(fields_are_found_by_exact_name_or_by_id),
        FIXTURE_TEST(a_shredded_variant_is_rebuilt),
        FIXTURE_TEST(any_selection_gives_the_rows_that_filtering_would),
        FIXTURE_TEST(only_wanted_pages_are_fetched_and_remote_ones_together),
        FIXTURE_TEST(bounds_have_the_wanted_type),
        FIXTURE_TEST(damage_is_an_error_that_names_the_file),
        FIXTURE_TEST(encrypted_and_foreign_files_are_refused_as_such),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
