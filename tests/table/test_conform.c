#include "expr/parser.h"
#include "support/rows.h"
#include "table/write/conform.h"

static silt_status conform_batch(fixture *f, const char *table, silt_column_matching matching,
                                 const silt_array *batch, const char **text) {
    const silt_type *schema;
    const silt_conformer *conformer;
    silt_array *result;
    assert_ok(silt_schema_parse_sql(table, &f->arena, &schema, &f->error));
    TRY(silt_conformer_new(batch->type, schema, matching, NULL, &f->arena, &conformer, &f->error));
    TRY(silt_conform(conformer, batch, &result, &f->error));
    assert_true(silt_type_equal(rows_keep(f, result)->type, schema));
    *text = rows_text(f, result);
    return SILT_OK;
}

static const char *fitted(fixture *f, const char *table, silt_column_matching matching,
                          const char *columns, const char *rows) {
    const char *text = NULL;
    assert_ok(conform_batch(f, table, matching, rows_batch(f, columns, rows), &text));
    return text;
}

static silt_status append(fixture *f, const char *table, const char *columns, const char *rows) {
    const char *text;
    return conform_batch(f, table, SILT_BY_NAME_EXACT, rows_batch(f, columns, rows), &text);
}

static void names_match_at_every_depth_and_missing_columns_are_null(void **state) {
    fixture *f = *state;
    assert_string_equal(
        fitted(f,
               "id bigint, note string, items array<struct<a:int,b:string,c:date>>, m "
               "map<string,struct<x:int,y:int>>",
               SILT_BY_NAME_EXACT,
               "M map<string,struct<Y:int>>, ITEMS array<struct<B:string,A:tinyint>>, Id int",
               "[[{'k': [5]}, [['p', 1], null], 7], [null, null, 8]]"),
        "{7, null, [{1, p, null}, null], {k -> {null, 5}}}, {8, null, null, null}");
    assert_string_equal(
        fitted(f, "a array<int>, b int", SILT_BY_NAME_EXACT, "a void, b void", "[[null, null]]"),
        "{null, null}");
}

static void positions_ignore_names_and_cast_as_insert_does(void **state) {
    fixture *f = *state;
    assert_string_equal(fitted(f, "a string, s struct<x:int,y:int>", SILT_BY_POSITION_STORE,
                               "s int, a struct<y:double,x:int>", "[[1, [2.7, 3]]]"),
                        "{1, {2, 3}}");
    const char *text;
    assert_fails(conform_batch(f, "a int, b int", SILT_BY_POSITION_STORE,
                               rows_batch(f, "a int", "[]"), &text),
                 SILT_INVALID, "the table has 2 column(s), but the rows have 1");
}

static void a_schema_that_cannot_fit_is_refused_without_rows(void **state) {
    fixture *f = *state;
    assert_fails(append(f, "amount int", "amuont int", "[]"), SILT_INVALID,
                 "did you mean `amount`");
    assert_fails(append(f, "s struct<a:int>", "s struct<a:int,b:int>", "[]"), SILT_INVALID,
                 "`s`.`b`");
    assert_fails(append(f, "a int", "a string", "[]"), SILT_INVALID,
                 "`a` is int in the table, but string");
    assert_fails(append(f, "a array<int>", "a int", "[]"), SILT_INVALID, "array<int> in the table");
    assert_fails(append(f, "a int", "a int, A int", "[]"), SILT_INVALID, "twice");
    assert_fails(append(f, "a int not null, b int", "b int", "[]"), SILT_INVALID,
                 "`a` is NOT NULL");
}

static void a_value_that_would_change_is_refused_with_its_column(void **state) {
    fixture *f = *state;
    assert_fails(append(f, "s struct<n:int>", "s struct<n:bigint>", "[[[1]], [[3000000000]]]"),
                 SILT_BAD_VALUE, "3000000000");
    assert_non_null(strstr(f->error.message, "`s`.`n`"));
}

static void not_null_holds_at_every_depth_but_not_under_a_null(void **state) {
    fixture *f = *state;
    const char *table = "a array<struct<n:int not null>>", *columns = "a array<struct<n:int>>";
    assert_ok(append(f, table, columns, "[[[[1], null]], [null]]"));
    assert_fails(append(f, table, columns, "[[[null, [null]]]]"), SILT_BAD_VALUE,
                 "`a`.`element`.`n`");
    assert_string_equal(f->error.class_name, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED");
    assert_fails(append(f, "a int not null", "a void", "[[null]]"), SILT_BAD_VALUE, "NOT NULL");
}

static void make_null(silt_array *array, size_t row) {
    uint8_t *validity = silt_bitmap_new(array->length, true);
    silt_bit_clear(validity, row);
    silt_array_set_validity(array, validity);
}

static void values_under_a_null_or_outside_a_slice_fail_nothing(void **state) {
    fixture *f = *state;
    silt_array *batch =
        rows_batch(f, "s struct<n:bigint>, a array<bigint>",
                   "[[[5000000000], [5000000000]], [[5000000000], [5000000000]], [[1], [2]]]");
    make_null(batch->children[0], 1);
    make_null(batch->children[1], 1);
    const char *table = "s struct<n:int>, a array<int>", *text = NULL;
    assert_ok(conform_batch(f, table, SILT_BY_NAME_EXACT,
                            rows_keep(f, silt_array_slice(batch, 1, 2)), &text));
    assert_string_equal(text, "{null, null}, {{1}, [2]}");
    assert_ok(conform_batch(f, table, SILT_BY_NAME_EXACT,
                            rows_keep(f, silt_array_slice(batch, 2, 1)), &text));
    assert_string_equal(text, "{{1}, [2]}");
}

static void lengths_count_characters_at_every_depth(void **state) {
    fixture *f = *state;
    assert_string_equal(fitted(f, "v varchar(2), c char(3)", SILT_BY_POSITION_STORE,
                               "v string, c string", "[['äö', 'ä'], [null, 'abc'], ['a ', null]]"),
                        "{äö, ä}, {null, abc}, {a , null}");
    assert_fails(append(f, "v varchar(2)", "v string", "[['ab ']]"), SILT_BAD_VALUE,
                 "`v` is varchar(2), which 'ab ' exceeds");
    const char *nested =
        "s struct<string:int,skipped:char(1),free:string,m:map<string,varchar(1)>>";
    const char *columns = "s struct<free:string,m:map<string,string>>";
    assert_ok(append(f, nested, columns, "[[['long', {'long': 'x'}]]]"));
    assert_fails(append(f, nested, columns, "[[['a', {'a': 'xy'}]]]"), SILT_BAD_VALUE,
                 "`s`.`m`.`value`");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(names_match_at_every_depth_and_missing_columns_are_null),
        FIXTURE_TEST(positions_ignore_names_and_cast_as_insert_does),
        FIXTURE_TEST(a_schema_that_cannot_fit_is_refused_without_rows),
        FIXTURE_TEST(a_value_that_would_change_is_refused_with_its_column),
        FIXTURE_TEST(not_null_holds_at_every_depth_but_not_under_a_null),
        FIXTURE_TEST(values_under_a_null_or_outside_a_slice_fail_nothing),
        FIXTURE_TEST(lengths_count_characters_at_every_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
