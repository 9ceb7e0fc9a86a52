#include "query/operators.h"

#include "column/builder.h"
#include "query/aggregate.h"
#include "support/rows.h"

#define PADDING "some text that takes up room"

/* Batches of (key, sequence number, padding), with random keys. */
typedef struct source {
    silt_stream stream;
    uint64_t seed;
    size_t rows_left, key_range, batches_given;
    int64_t sequence;
    bool is_closed;
} source;

static silt_status next_random(silt_stream *stream, silt_array **out, silt_error *err) {
    source *self = (source *)stream;
    SCOPED(silt_builder_release) silt_builder rows = {0};
    *out = NULL;
    if (self->rows_left == 0) return SILT_OK;
    TRY(silt_builder_init(&rows, stream->schema, err));
    for (size_t count = random_below(&self->seed, 400); count && self->rows_left;
         count--, self->rows_left--) {
        silt_builder_integer(&rows.children[0],
                             (int64_t)random_below(&self->seed, self->key_range));
        silt_builder_integer(&rows.children[1], self->sequence++);
        silt_builder_text(&rows.children[2], PADDING);
        silt_builder_close(&rows);
    }
    self->batches_given++;
    return silt_builder_finish(&rows, out, err);
}

static void close_source(silt_stream *stream) { ((source *)stream)->is_closed = true; }

static source random_source(fixture *f, size_t rows, size_t key_range) {
    const silt_type *schema = rows_schema(f, "key bigint, sequence bigint, padding string");
    return (source){{schema, next_random, close_source}, 7, rows, key_range};
}

typedef struct pair {
    int64_t key, sequence;
} pair;

static size_t drain(fixture *f, silt_stream *stream, pair *out) {
    for (size_t count = 0;;) {
        silt_array *batch;
        assert_ok(stream->next(stream, &batch, &f->error));
        if (!batch) {
            silt_stream_drop(&stream);
            return count;
        }
        for (size_t row = 0; row < batch->length; row++)
            out[count++] = (pair){silt_array_value(batch->children[0], row).integer,
                                  silt_array_value(batch->children[1], row).integer};
        silt_array_drop(&batch);
    }
}

static int by_key_then_sequence(const void *left, const void *right) {
    const pair *a = left, *b = right;
    return (int)(a->key != b->key ? a->key - b->key : a->sequence - b->sequence);
}

static void check_order(fixture *f, size_t row_count, size_t key_range, uint64_t limit) {
    pair *expected = ARENA_NEW(&f->arena, pair, row_count),
         *got = ARENA_NEW(&f->arena, pair, row_count);
    source rows = random_source(f, row_count, key_range), same = rows;
    drain(f, &same.stream, expected);
    qsort(expected, row_count, sizeof *expected, by_key_then_sequence);

    silt_stream *stream = &rows.stream;
    silt_ordering ordering = {(size_t[]){0}, (silt_sort_order[]){{0}}, 1, limit};
    assert_ok(silt_stream_order(&stream, &ordering, NULL, &f->error));
    assert_int_equal(drain(f, stream, got), MIN(limit, row_count));
    assert_memory_equal(got, expected, MIN(limit, row_count) * sizeof *got);
}

/* The smallest limit makes more runs than one merge takes. */
static void order_is_the_same_stable_one_in_memory_and_spilled(void **state) {
    fixture *f = *state;
    const char *memory_limits[] = {"1GB", "4MB", "1MB"};
    for (size_t i = 0; i < COUNT_OF(memory_limits); i++) {
        assert_ok(silt_set_memory_limit(memory_limits[i], &f->error));
        check_order(f, 0, 1, SILT_ALL_ROWS);
        check_order(f, 30000, 3, SILT_ALL_ROWS);
        check_order(f, i == 2 ? 150000 : 30000, 20000, SILT_ALL_ROWS);
        for (uint64_t limit = 1; limit < 100000; limit *= 13) check_order(f, 30000, 500, limit);
    }
    assert_ok(silt_set_memory_limit(NULL, &f->error));
}

/* Enough rows for the padding to be held as codes. */
static void order_gives_back_strings_that_it_held_as_codes(void **state) {
    fixture *f = *state;
    source rows = random_source(f, 100000, 50);
    silt_stream *stream = &rows.stream;
    silt_ordering ordering = {(size_t[]){2, 1}, NULL, 2, SILT_ALL_ROWS};
    assert_ok(silt_stream_order(&stream, &ordering, NULL, &f->error));
    int64_t count = 0;
    for (silt_array *batch;; silt_array_drop(&batch)) {
        assert_ok(stream->next(stream, &batch, &f->error));
        if (!batch) break;
        for (size_t row = 0; row < batch->length; row++) {
            assert_int_equal(silt_array_value(batch->children[1], row).integer, count++);
            assert_true(silt_bytes_is(silt_array_bytes(batch->children[2], row), PADDING));
        }
    }
    assert_int_equal(count, 100000);
    silt_stream_drop(&stream);
}

static void limit_closes_its_input_once_it_has_its_rows(void **state) {
    fixture *f = *state;
    source rows = random_source(f, 1000000, 10);
    silt_stream *stream = &rows.stream;
    silt_array *batch;
    assert_ok(silt_stream_limit(&stream, 1000, 1, &f->error));
    assert_ok(stream->next(stream, &batch, &f->error));
    assert_true(rows.is_closed && rows.sequence < 1400);
    assert_string_equal(rows_text(f, rows_keep(f, batch)->children[1]), "1000");
    silt_stream_drop(&stream);
}

static void distinct_past_the_memory_limit_names_the_setting(void **state) {
    fixture *f = *state;
    source rows = random_source(f, 1000000, 10);
    silt_stream *stream = &rows.stream;
    silt_array *batch;
    silt_status status;
    assert_ok(silt_set_memory_limit("1MB", &f->error));
    assert_ok(silt_stream_distinct(&stream, &f->error));
    while ((status = stream->next(stream, &batch, &f->error)) == SILT_OK && batch)
        silt_array_drop(&batch);
    silt_stream_drop(&stream);
    assert_fails(status, SILT_NO_MEMORY, "SILT_MEMORY_LIMIT");
    assert_ok(silt_set_memory_limit(NULL, &f->error));
}

/* One function over the rows of two batches, with no keys. */
static silt_stream *aggregate_of(fixture *f, const char *function, const char *column,
                                 const char *first, const char *second) {
    silt_stream *stream = rows_stream(f, column, first), *more = rows_stream(f, column, second);
    silt_aggregate *aggregate = ARENA_NEW(&f->arena, silt_aggregate, 1);
    silt_field *result = ARENA_NEW(&f->arena, silt_field, 1);
    assert_ok(silt_stream_append(&stream, &more, &f->error));
    aggregate->argument_count = 1;
    assert_ok(silt_accumulator_find(function, stream->schema->fields[0].type, 1,
                                    &aggregate->accumulator, &f->error));
    *result = (silt_field){function, aggregate->accumulator.result, true};
    assert_ok(silt_stream_aggregate(&stream, silt_struct_type(&f->arena, result, 1), 0, aggregate,
                                    NULL, &f->error));
    return stream;
}

#define NINES "99999999999999999999999999999999999999"

static void aggregates_give_sparks_types_and_values(void **state) {
    fixture *f = *state;
    static const char *const cases[][6] = {
        {"sum", "a tinyint", "[[127], [null]]", "[[127]]", "bigint", "{254}"},
        {"sum", "a int", "[[null]]", "[]", "bigint", "{null}"},
        {"sum", "a bigint", "[[9223372036854775807], [1]]", "[[-2]]", "bigint",
         "{9223372036854775806}"},
        {"sum", "a string", "[['1.5']]", "[['2']]", "double", "{3.5}"},
        {"sum", "a decimal(5,2)", "[[999.99]]", "[[0.02]]", "decimal(15,2)", "{1000.01}"},
        {"sum", "a decimal(38,0)", "[[" NINES "], [" NINES "]]", "[[-" NINES "]]", "decimal(38,0)",
         "{" NINES "}"},
        {"avg", "a int", "[[1], [null]]", "[[2]]", "double", "{1.5}"},
        {"avg", "a decimal(5,2)", "[[-1], [0]]", "[[-1]]", "decimal(9,6)", "{-0.666667}"},
        {"count", "a string", "[['a'], [null]]", "[['a']]", "bigint", "{2}"},
        {"max", "a double", "[['NaN'], [1]]", "[['Infinity']]", "double", "{NaN}"},
        {"min", "a float", "[['NaN'], [2]]", "[[1], [3]]", "float", "{1.0}"},
        {"min", "a string", "[['b'], ['ab']]", "[['c'], ['aa']]", "string", "{aa}"},
        {"max", "a boolean", "[[false]]", "[[true], [null]]", "boolean", "{true}"},
        {"max", "a decimal(5,2)", "[[-3], [-1]]", "[[-2]]", "decimal(5,2)", "{-1.00}"},
        {"max", "a array<int>", "[[[1]], [[1, 0]]]", "[[[1, 2]], [[]]]", "array<int>", "{[1, 2]}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        silt_stream *stream = aggregate_of(f, cases[i][0], cases[i][1], cases[i][2], cases[i][3]);
        assert_string_equal(silt_type_name(stream->schema->fields[0].type).text, cases[i][4]);
        assert_string_equal(rows_stream_text(f, stream), cases[i][5]);
    }
}

static void sums_that_overflow_are_errors(void **state) {
    fixture *f = *state;
    static const char *const cases[][4] = {
        {"sum", "a bigint", "[[9223372036854775807]]", "[[1]]"},
        {"sum", "a decimal(38,0)", "[[" NINES "]]", "[[1]]"},
        {"sum", "a decimal(38,0)", "[[" NINES "], [" NINES "]]", "[[" NINES "]]"},
        {"avg", "a decimal(38,0)", "[[" NINES "]]", "[]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        silt_stream *stream = aggregate_of(f, cases[i][0], cases[i][1], cases[i][2], cases[i][3]);
        silt_array *batch;
        assert_fails(stream->next(stream, &batch, &f->error), SILT_BAD_VALUE, "overflows");
        silt_stream_drop(&stream);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(order_is_the_same_stable_one_in_memory_and_spilled),
        FIXTURE_TEST(order_gives_back_strings_that_it_held_as_codes),
        FIXTURE_TEST(limit_closes_its_input_once_it_has_its_rows),
        FIXTURE_TEST(distinct_past_the_memory_limit_names_the_setting),
        FIXTURE_TEST(aggregates_give_sparks_types_and_values),
        FIXTURE_TEST(sums_that_overflow_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
