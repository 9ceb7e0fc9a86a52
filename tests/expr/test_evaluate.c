/* What a comparison with Spark cannot show; tests/interop/test_expressions.py checks the values. */
#include "base/block.h"
#include "expr/function.h"
#include "support/expressions.h"

#include <stdio.h>

#define assert_values(text, expected)                                                              \
    assert_string_equal(expression_values(f, batch, text), expected)

static void logic_has_three_values(void **state) {
    fixture *f = *state;
    const silt_array *batch = rows_batch(
        f, "a boolean, b boolean", "[[true, null], [false, null], [null, null], [true, false]]");
    assert_values("a and b", "null, false, null, false");
    assert_values("a or b", "true, null, null, true");
    assert_values("not a", "false, true, null, false");
    assert_values("a <=> b", "false, false, true, false");
    assert_values("a is not true", "false, true, true, false");
}

static void rows_that_do_not_reach_a_branch_cannot_fail_in_it(void **state) {
    fixture *f = *state;
    const silt_array *batch =
        rows_batch(f, "a int, b int", "[[6, 0], [6, 2], [null, 0], [6, null]]");
    assert_values("b != 0 and b is not null and a div b = 3", "false, true, false, false");
    assert_values("b = 0 or a % b = 0", "true, true, true, null");
    assert_values("case when b = 0 then -1 when a div b > 1 then a div b end", "-1, 3, -1, null");
    assert_values("coalesce(a, b, 1 / 0)", "6.0, 6.0, 0.0, 6.0");
    assert_values("if(a > 6, 1 div 0, 2)", "2, 2, 2, 2");
    assert_fails(expression_try(f, batch, "a / b"), SILT_BAD_VALUE, "6.0D and 0.0D");
    assert_string_equal(f->error.class_name, "DIVIDE_BY_ZERO");
}

static void what_lies_under_a_null_cannot_fail(void **state) {
    fixture *f = *state;
    silt_array *batch = rows_batch(f, "a int", "[[null], [1]]");
    ((int32_t *)batch->children[0]->values)[0] = INT32_MAX;
    assert_values("a + 1", "null, 2");
    assert_values("a * a", "null, 1");
}

static void unused_dictionary_entries_cannot_fail(void **state) {
    fixture *f = *state;
    silt_array *batch = rows_batch(f, "s string", "[['1'], ['1'], ['1']]");
    silt_array *coded = silt_array_new(batch->children[0]->type, 3);
    coded->values = silt_block_zeroed(3 * sizeof(int32_t));
    coded->dictionary = silt_array_retain(rows_array(f, "string", "['7', 'seven']"));
    silt_array_drop(&batch->children[0]);
    batch->children[0] = coded;
    assert_values("s::int + 1", "8, 8, 8");
    ((int32_t *)coded->values)[1] = 1;
    assert_fails(expression_try(f, batch, "s::int + 1"), SILT_BAD_VALUE, "seven");
    silt_array_set_validity(coded, silt_bitmap_new(3, false));
    assert_values("s::int is null", "true, true, true");
}

static void a_wider_literal_does_not_cast_the_column(void **state) {
    fixture *f = *state;
    const silt_array *batch = rows_batch(f, "a tinyint", "[[-128], [1], [2], [127], [null]]");
    static const char *const cases[][2] = {
        {"a = 2L", "false, false, true, false, null"},
        {"1.5 < a", "false, false, true, true, null"},
        {"a <= -127.5", "true, false, false, false, null"},
        {"a < 1000", "true, true, true, true, null"},
        {"a >= -1000", "true, true, true, true, null"},
        {"a in (1, 257, 2.5)", "false, true, false, false, null"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_values(cases[i][0], cases[i][1]);
        assert_int_equal(expression_bind(f, batch->type, cases[i][0])->arguments[0]->kind,
                         SILT_EXPR_COLUMN);
    }
}

static void long_lists_find_exactly_their_values(void **state) {
    fixture *f = *state;
    const silt_array *batch =
        rows_batch(f, "i int, s string",
                   "[[0, '0'], [1, '1'], [14997, '14997'], [15000, '15000'], [null, null]]");
    for (int quoted = 0; quoted < 2; quoted++) {
        SCOPED(silt_buffer_release) silt_buffer text = {0};
        silt_buffer_text(&text, quoted ? "s in ('0'" : "i in (0");
        for (int value = 0; value < 15000; value += 3)
            silt_buffer_format(&text, quoted ? ", '%d'" : ", %d", value);
        silt_buffer_byte(&text, ')');
        assert_values(silt_buffer_string(&text), "true, false, true, false, null");
    }
}

static void expressions_that_differ_are_not_equal(void **state) {
    fixture *f = *state;
    const silt_type *schema = rows_schema(f, "s string, t timestamp, a array<struct<x:int,y:int>>");
    static const char *const cases[] = {"s in ('a', 'b')",
                                        "s in ('a', 'c')",
                                        "s like 'a_'",
                                        "s like 'b_'",
                                        "a.x",
                                        "a.y",
                                        "extract(hour from t - t)",
                                        "extract(minute from t - t)",
                                        "t + interval 1 day",
                                        "t - interval 1 day",
                                        "s::int",
                                        "try_cast(s as int)",
                                        "0.0D",
                                        "-0.0D"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (size_t k = 0; k <= i; k++)
            assert_int_equal(silt_expr_equal(expression_bind(f, schema, cases[i]),
                                             expression_bind(f, schema, cases[k])),
                             i == k);
}

static void mistakes_are_named_with_their_fix(void **state) {
    fixture *f = *state;
    const silt_array *batch = rows_batch(f, "name string, m map<int,int>", "[['a', null]]");
    assert_fails(expression_try(f, batch, "lenght(name)"), SILT_INVALID, "did you mean 'length'");
    assert_fails(expression_try(f, batch, "nme"), SILT_NOT_FOUND, "did you mean `name`");
    assert_fails(expression_try(f, batch, "substr(name)"), SILT_INVALID, "give it 2 to 3");
    assert_fails(expression_try(f, batch, "max(name)"), SILT_INVALID, "the aggregate max(name)");
    assert_fails(expression_try(f, batch, "m = m"), SILT_INVALID, "have no order");
    assert_fails(expression_try(f, batch, "m + 1"), SILT_INVALID, "m (map<int,int>)");
}

static void what_would_differ_from_spark_is_refused(void **state) {
    fixture *f = *state;
    const silt_array *batch = rows_batch(f, "a string", "[['a']]");
    static const char *const cases[] = {
        "rand(1)",          "rand() between 0.1 and 0.2", "a rlike '[a-z&&[^b]]'",
        "a rlike '(?m)^a'", "date_format(now(), 'zzz')",  "string(interval 1 hour)"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(expression_try(f, batch, cases[i]), SILT_UNSUPPORTED);
    assert_fails(expression_try(f, batch, "repeat(a, 60) || '!b' rlike '^(a|aa)+b'"),
                 SILT_BAD_VALUE, "too many steps");
}

static void collated_text_can_be_read_but_not_compared(void **state) {
    fixture *f = *state;
    silt_array *batch =
        rows_batch(f, "a string, s struct<b:string,c:string>", "[['x', ['y', 'z']]]");
    silt_field *a = (silt_field *)batch->type->fields, *b = (silt_field *)a[1].type->fields;
    assert_ok(silt_json_parse(silt_bytes_of("{\"__COLLATIONS\":{\"a\":\"spark.UTF8_LCASE\"}}"),
                              &f->arena, &a->metadata, &f->error));
    b->metadata = a->metadata;
    assert_values("a is null or length(s.b) = 1 and s.c = 'z'", "true");
    static const char *const cases[] = {"a = 'X'",          "a || '' in ('X')",
                                        "s.b like 'Y'",     "s = s",
                                        "struct(a).a > ''", "array_contains(array(a), 'X')"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(expression_try(f, batch, cases[i]), SILT_UNSUPPORTED, "collation");
}

static void random_values_differ_from_row_to_row(void **state) {
    fixture *f = *state;
    const silt_array *batch = rows_batch(f, "a int", "[[1], [1]]");
    assert_false(silt_expr_is_deterministic(expression_bind(f, batch->type, "a + rand()")));
    assert_values("rand() < 1 and rand() >= 0 and if(rand() > 1, 1, null) is null", "true, true");
    const char *texts = expression_values(f, batch, "uuid()");
    assert_memory_not_equal(texts, texts + 38, 36);
}

/* Every function, with each number and many kinds of arguments, gives a value or an error. */
static void no_arguments_break_a_function(void **state) {
    fixture *f = *state;
    const silt_array *batch = rows_batch(
        f,
        "i int, l bigint, r double, n decimal(38,10), s string, d date, t timestamp, a array<int>, "
        "m map<string,int>",
        "[[-2147483648, -9223372036854775808, 'NaN', '-9999999999999999999999999999.9999999999', "
        "'', '-5877641-06-23', '-290308-12-22', [], {}],"
        " [null, null, null, null, null, null, null, null, null],"
        " [3, 9223372036854775807, 1e308, '0.5', 'é1', '+5881580-07-11', '+294247-01-10', [1, "
        "null], {'a': 1}]]");
    static const char *const operands[] = {"i",
                                           "l",
                                           "r",
                                           "n",
                                           "s",
                                           "d",
                                           "t",
                                           "a",
                                           "m",
                                           "null",
                                           "0",
                                           "-1",
                                           "2",
                                           "'year'",
                                           "'yyyy'",
                                           "'UTC'",
                                           "x''",
                                           "true",
                                           "interval 1 day",
                                           "interval 1 year"};
    silt_names names = silt_function_names(&f->arena);
    uint64_t seed = 1;
    size_t successes = 0;
    for (size_t i = 0; i < names.count * 120; i++) {
        SCOPED(silt_buffer_release) silt_buffer text = {0};
        silt_buffer_format(&text, "%s(", names.items[i % names.count]);
        for (size_t k = 0, count = random_below(&seed, 4); k < count; k++)
            silt_buffer_format(&text, "%s%s", k ? ", " : "",
                               operands[random_below(&seed, COUNT_OF(operands))]);
        silt_buffer_byte(&text, ')');
        f->error.message[0] = '\0';
        if (expression_try(f, batch, silt_buffer_string(&text)) == SILT_OK)
            successes++;
        else
            assert_non_null(strchr(f->error.message, ' '));
    }
    assert_true(successes > names.count * 10);
}

static void the_manual_lists_exactly_the_functions(void **state) {
    fixture *f = *state;
    static char manual[1 << 16];
    FILE *file = fopen(SILT_SOURCE_FOLDER "/docs/expressions.md", "r");
    assert_non_null(file);
    manual[fread(manual, 1, sizeof manual - 1, file)] = '\0';
    fclose(file);
    char *list = strstr(manual, "\n## Functions\n"), *end = list ? strstr(list + 1, "\n## ") : NULL;
    assert_non_null(end);
    *end = '\0';
    silt_names names = silt_function_names(&f->arena);
    size_t quotes = 0;
    for (const char *c = list; c < end; c++) quotes += *c == '`';
    for (size_t i = 0; i < names.count; i++)
        if (!strstr(list, silt_arena_format(&f->arena, "`%s`", names.items[i])))
            fail_msg("docs/expressions.md lacks %s", names.items[i]);
    assert_int_equal(quotes, 2 * names.count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(logic_has_three_values),
        FIXTURE_TEST(rows_that_do_not_reach_a_branch_cannot_fail_in_it),
        FIXTURE_TEST(what_lies_under_a_null_cannot_fail),
        FIXTURE_TEST(unused_dictionary_entries_cannot_fail),
        FIXTURE_TEST(a_wider_literal_does_not_cast_the_column),
        FIXTURE_TEST(long_lists_find_exactly_their_values),
        FIXTURE_TEST(expressions_that_differ_are_not_equal),
        FIXTURE_TEST(mistakes_are_named_with_their_fix),
        FIXTURE_TEST(what_would_differ_from_spark_is_refused),
        FIXTURE_TEST(collated_text_can_be_read_but_not_compared),
        FIXTURE_TEST(random_values_differ_from_row_to_row),
        FIXTURE_TEST(no_arguments_break_a_function),
        FIXTURE_TEST(the_manual_lists_exactly_the_functions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
