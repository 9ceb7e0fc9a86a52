#include "column/builder.h"
#include "column/format.h"
#include "parquet/format.h"
#include "parquet/read.h"
#include "parquet/write.h"
#include "support/rows.h"
#include "support/test_store.h"

/* Writes each batch as a row group of the file `name`. */
static silt_status write_file(fixture *f, silt_store *store, const char *name,
                              const silt_array *const *batches, size_t count,
                              silt_parquet_summary *out) {
    SCOPED(silt_parquet_writer_drop) silt_parquet_writer *writer = NULL;
    TRY(silt_parquet_writer_open(store, fixture_path(f, name), SILT_PUT_FRESH, batches[0]->type,
                                 NULL, &writer, &f->error));
    for (size_t i = 0; i < count; i++)
        TRY(silt_parquet_write_group(writer, &batches[i], 1, &f->error));
    return silt_parquet_writer_finish(writer, &f->arena, out, &f->error);
}

static silt_status write_rows(fixture *f, const char *name, const char *columns, const char *rows) {
    const silt_array *batch = rows_batch(f, columns, rows);
    return write_file(f, f->store, name, &batch, 1, NULL);
}

static void assert_leaf(const silt_bounds *leaf, const silt_type *type, const char *expected) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    if (leaf->has_min) silt_value_write_text(&text, type, &leaf->min, NULL);
    silt_buffer_text(&text, "..");
    if (leaf->has_max) silt_value_write_text(&text, type, &leaf->max, NULL);
    silt_buffer_format(&text, " %d null%s", (int)leaf->null_count,
                       leaf->may_hold_nan ? " NaN" : "");
    assert_string_equal(silt_buffer_string(&text), expected);
}

static void the_summary_is_exact_across_row_groups(void **state) {
    fixture *f = *state;
    const char *columns =
        "s struct<n:int,t:string>, v void, a array<int>, d double, m decimal(30,1)";
    const silt_array *batches[] = {
        rows_batch(f, columns,
                   "[[null, null, [null], 'NaN', '-5.5'], [[7, 'b'], null, null, 'NaN', null]]"),
        rows_batch(f, columns, "[[[-2, null], null, [], 1.5, '12345678901234567890123.4']]"),
        rows_batch(f, columns, "[[[null, ''], null, [1, 2], '-Infinity', 0]]"),
    };
    silt_parquet_summary summary;
    assert_ok(write_file(f, f->store, "a.parquet", batches, COUNT_OF(batches), &summary));
    assert_int_equal(summary.row_count, 4);
    assert_int_equal(summary.size, fixture_get(f, "a.parquet").size);
    assert_int_equal(summary.leaf_count, 6);
    assert_leaf(&summary.leaves[0], rows_type(f, "int"), "-2..7 2 null");
    assert_leaf(&summary.leaves[1], rows_type(f, "string"), "..b 2 null");
    assert_leaf(&summary.leaves[2], NULL, ".. 4 null");
    assert_leaf(&summary.leaves[3], NULL, ".. 1 null");
    assert_leaf(&summary.leaves[4], rows_type(f, "double"), "-Infinity..1.5 0 null NaN");
    assert_leaf(&summary.leaves[5], rows_type(f, "decimal(30,1)"),
                "-5.5..12345678901234567890123.4 1 null");
}

static void an_array_has_the_bounds_that_a_file_would(void **state) {
    fixture *f = *state;
    static const char *const CASES[][3] = {
        {"string", "['pear', null, 'apple', 'apples']", "apple..pear 1 null"},
        {"tinyint", "[-128, 5]", "-128..5 0 null"},
        {"decimal(9,2)", "['-1.25', null, '3']", "-1.25..3.00 1 null"},
        {"float", "['NaN', -2.5, -1]", "-2.5..-1.0 0 null NaN"},
        {"date", "[null]", ".. 1 null"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const silt_array *array = rows_array(f, CASES[i][0], CASES[i][1]);
        silt_bounds bounds;
        assert_ok(silt_array_bounds(array, &f->arena, &bounds, &f->error));
        assert_leaf(&bounds, array->type, CASES[i][2]);
    }
}

static bool says_it_is_free_of_nan(fixture *f, const char *name) {
    SCOPED(silt_parquet_drop) silt_parquet_file *file = NULL;
    assert_ok(silt_parquet_open(f->store, fixture_path(f, name), &file, &f->error));
    return silt_bytes_is(silt_parquet_property(file, SILT_PARQUET_NAN_FREE_KEY), "true");
}

static void only_a_file_without_nan_says_so(void **state) {
    fixture *f = *state;
    assert_ok(write_rows(f, "clean", "a array<float>", "[[[1, 'Infinity']]]"));
    assert_ok(write_rows(f, "other", "a array<float>", "[[[1, 'NaN']]]"));
    assert_true(says_it_is_free_of_nan(f, "clean"));
    assert_false(says_it_is_free_of_nan(f, "other"));
}

static void variants_and_mapped_names_and_ids_read_back(void **state) {
    fixture *f = *state;
    const silt_array *given =
        rows_batch(f, "v variant, a array<variant>",
                   "[[['010000', '0c07'], [null, ['010000', '04']]], [null, []]]");
    silt_field fields[] = {given->type->fields[0], given->type->fields[1]};
    fields[0].physical_name = "col-1";
    fields[0].has_id = true;
    fields[0].id = 41;
    const silt_array *batch =
        rows_keep(f, silt_array_view(given, silt_struct_type(&f->arena, fields, 2)));
    assert_ok(write_file(f, f->store, "a", &batch, 1, NULL));

    SCOPED(silt_parquet_drop) silt_parquet_file *file = NULL;
    const silt_type *schema;
    const silt_parquet_column *whole;
    assert_ok(silt_parquet_open(f->store, fixture_path(f, "a"), &file, &f->error));
    assert_ok(silt_parquet_schema(file, &f->arena, &schema, &f->error));
    assert_string_equal(silt_type_name(schema).text, "struct<`col-1`:variant,a:array<variant>>");
    assert_int_equal(schema->fields[0].id, 41);
    assert_ok(
        silt_parquet_resolve(file, schema, SILT_MATCH_PHYSICAL_NAME, &f->arena, &whole, &f->error));
    static const char *const EXPECTED[] = {"7, null", "[null, true], []"};
    for (size_t i = 0; i < COUNT_OF(EXPECTED); i++) {
        SCOPED(silt_parquet_reader_drop) silt_parquet_reader *reader = NULL;
        silt_array *column;
        assert_ok(
            silt_parquet_reader_open(silt_parquet_field(whole, i), 0, false, &reader, &f->error));
        assert_ok(silt_parquet_read(reader, 0, 2, NULL, &column, &f->error));
        assert_string_equal(rows_text(f, rows_keep(f, column)), EXPECTED[i]);
    }
}

static void what_parquet_cannot_hold_is_refused_by_name(void **state) {
    fixture *f = *state;
    assert_fails(write_rows(f, "a", "a struct<b:struct<>>", "[]"), SILT_UNSUPPORTED, "`a`.`b`");
    assert_fails(write_rows(f, "a", "a struct<b:void>", "[]"), SILT_UNSUPPORTED, "`a` is a struct");
    assert_fails(write_rows(f, "a", "a array<void>", "[]"), SILT_UNSUPPORTED, "array<void>");
    assert_fails(write_rows(f, "a", "a day_time", "[]"), SILT_UNSUPPORTED, "`a` is an interval");
    assert_fails(write_rows(f, "a", "a void", "[]"), SILT_INVALID, "no column");

    silt_array *batch = rows_keep(
        f, silt_array_view(rows_batch(f, "a int", "[[null]]"), rows_schema(f, "a int not null")));
    assert_fails(write_file(f, f->store, "a", (const silt_array *[]){batch}, 1, NULL),
                 SILT_BAD_VALUE, "`a` has a null");
    assert_false(fixture_exists(f, "a"));
}

/* Numbers that repeat at first and are then all different, so that pages of both kinds are made. */
static silt_array *many_numbers(fixture *f, size_t count) {
    SCOPED(silt_builder_release) silt_builder rows = {0};
    assert_ok(silt_builder_init(&rows, rows_schema(f, "n bigint"), &f->error));
    uint64_t seed = 4;
    for (size_t i = 0; i < count; i++) {
        if (i % 1000 == 999)
            silt_builder_null(rows.children);
        else
            silt_builder_integer(rows.children,
                                 i < 50000 ? (int64_t)(i / 1000) : (int64_t)random_next(&seed));
        silt_builder_close(&rows);
    }
    silt_array *batch;
    assert_ok(silt_builder_finish(&rows, &batch, &f->error));
    return rows_keep(f, batch);
}

static void the_page_index_gives_each_page_its_own_bounds(void **state) {
    fixture *f = *state;
    const silt_array *batch = many_numbers(f, 250000), *numbers = batch->children[0];
    assert_ok(write_file(f, f->store, "a", &batch, 1, NULL));
    SCOPED(silt_parquet_drop) silt_parquet_file *file = NULL;
    const silt_parquet_column *whole;
    const silt_page_bounds *pages;
    size_t count;
    assert_ok(silt_parquet_open(f->store, fixture_path(f, "a"), &file, &f->error));
    assert_ok(silt_parquet_resolve(file, batch->type, SILT_MATCH_PHYSICAL_NAME, &f->arena, &whole,
                                   &f->error));
    assert_ok(silt_parquet_page_bounds(silt_parquet_field(whole, 0), 0, &f->arena, &pages, &count,
                                       &f->error));
    assert_true(count > 10);
    for (size_t i = 0; i < count; i++) {
        int64_t low = INT64_MAX, high = INT64_MIN, nulls = 0;
        size_t end = i + 1 < count ? pages[i + 1].first_row : batch->length;
        for (size_t row = pages[i].first_row; row < end; row++) {
            silt_value value = silt_array_value(numbers, row);
            nulls += value.is_null;
            if (!value.is_null) low = MIN(low, value.integer), high = MAX(high, value.integer);
        }
        assert_int_equal(pages[i].bounds.min.integer, low);
        assert_int_equal(pages[i].bounds.max.integer, high);
        assert_int_equal(pages[i].bounds.null_count, nulls);
    }
}

/* The sanitizer sees any read past these buffers, which lie in memory of their exact size. */
static void buffers_without_padding_are_not_read_past(void **state) {
    fixture *f = *state;
    enum { ROWS = 9001 };
    for (int distinct = 3; distinct < 100000; distinct *= 100) {
        SCOPED(silt_builder_release) silt_builder rows = {0};
        assert_ok(silt_builder_init(&rows, rows_schema(f, "s string"), &f->error));
        for (int i = 0; i < ROWS; i++) {
            silt_builder_text(rows.children,
                              i % 7 == 1 ? NULL : silt_arena_format(&f->arena, "%d", i % distinct));
            silt_builder_close(&rows);
        }
        silt_array *padded;
        assert_ok(silt_builder_finish(&rows, &padded, &f->error));
        const silt_array *strings = rows_keep(f, padded)->children[0];
        size_t size = (size_t)strings->offsets[ROWS];
        SCOPED(silt_malloc_drop) void *bytes = malloc(size);
        SCOPED(silt_malloc_drop) void *validity = malloc(silt_bitmap_size(ROWS));
        assert_true(bytes && validity);
        SCOPED(silt_array_drop) silt_array *batch = silt_array_new(padded->type, ROWS);
        silt_array *bare = batch->children[0] = silt_array_view(strings, strings->type);
        bare->values = memcpy(bytes, strings->values, size);
        bare->validity = memcpy(validity, strings->validity, silt_bitmap_size(ROWS));

        const char *name = silt_arena_format(&f->arena, "%d", distinct);
        silt_parquet_summary summary;
        assert_ok(write_file(f, f->store, name, (const silt_array *[]){batch}, 1, &summary));
        assert_int_equal(summary.leaves[0].null_count, strings->null_count);
        assert_true(silt_bytes_is(summary.leaves[0].min.bytes, "0"));
    }
}

static void no_file_is_left_whichever_call_fails(void **state) {
    fixture *f = *state;
    const silt_array *batch = many_numbers(f, 100000), *batches[] = {batch, batch};
    test_store *failing = test_store_new(f->store);
    SCOPED(silt_store_drop) silt_store *store = &failing->store;
    assert_ok(write_file(f, store, "whole", batches, 2, NULL));
    int calls = failing->calls;
    assert_true(calls >= 4);
    for (int nth = 1; nth <= calls; nth++) {
        test_store_reset(failing);
        failing->failing_call = nth;
        assert_fails(write_file(f, store, "broken", batches, 2, NULL), SILT_IO, "broken");
        assert_false(fixture_exists(f, "broken"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_summary_is_exact_across_row_groups),
        FIXTURE_TEST(an_array_has_the_bounds_that_a_file_would),
        FIXTURE_TEST(only_a_file_without_nan_says_so),
        FIXTURE_TEST(variants_and_mapped_names_and_ids_read_back),
        FIXTURE_TEST(what_parquet_cannot_hold_is_refused_by_name),
        FIXTURE_TEST(the_page_index_gives_each_page_its_own_bounds),
        FIXTURE_TEST(buffers_without_padding_are_not_read_past),
        FIXTURE_TEST(no_file_is_left_whichever_call_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
