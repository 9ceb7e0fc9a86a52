#include "base/cpu.h"
#include "column/builder.h"
#include "column/cast_atomic.h"
#include "column/format.h"
#include "support/rows.h"

static silt_status try_cast(fixture *f, const silt_array *array, const char *to,
                            silt_cast_mode mode, silt_array **out) {
    TRY(silt_cast(array, rows_type(f, to), mode, NULL, out, &f->error));
    rows_keep(f, *out);
    return SILT_OK;
}

static silt_array *cast(fixture *f, const silt_array *array, const char *to, silt_cast_mode mode) {
    silt_array *result = NULL;
    assert_ok(try_cast(f, array, to, mode, &result));
    return result;
}

static void make_null(silt_array *array, size_t row) {
    uint8_t *validity = silt_bitmap_new(array->length, true);
    silt_bit_clear(validity, row);
    silt_array_set_validity(array, validity);
}

static void an_exact_cast_keeps_every_value(void **state) {
    fixture *f = *state;
    static const char *const cases[][4] = {
        {"bigint", "[-2147483648, null, 7]", "int", "-2147483648, null, 7"},
        {"double", "[3.0, -0.0, null]", "tinyint", "3, 0, null"},
        {"double", "[0.5, 'NaN', '-inf']", "float", "0.5, NaN, -Infinity"},
        {"double", "[0.1, 19.99]", "decimal(5,2)", "0.10, 19.99"},
        {"bigint", "[4611686018427387904]", "double", "4.611686018427388E18"},
        {"decimal(7,3)", "[1.25]", "decimal(5,2)", "1.25"},
        {"timestamp_ntz", "['2024-03-01']", "date", "2024-03-01"},
        {"void", "[null]", "array<int>", "null"},
        {"binary", "['é']", "string", "é"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(rows_text(f, cast(f, rows_array(f, cases[i][0], cases[i][1]),
                                              cases[i][2], SILT_CAST_EXACT)),
                            cases[i][3]);
}

static void an_exact_cast_names_the_value_that_would_change(void **state) {
    fixture *f = *state;
    static const char *const cases[][4] = {
        {"bigint", "[1, 2147483648]", "int", "2147483648"},
        {"bigint", "[9007199254740993]", "double", "9007199254740993"},
        {"bigint", "[9223372036854775807]", "double", "9223372036854775807"},
        {"int", "[16777217]", "float", "16777217"},
        {"double", "[9223372036854775808]", "bigint", "9.223372036854776E18"},
        {"double", "[1.5]", "bigint", "1.5"},
        {"double", "[0.1]", "float", "0.1"},
        {"double", "['NaN']", "decimal(5,2)", "NaN"},
        {"decimal(7,3)", "[1.255]", "decimal(5,2)", "1.255"},
        {"timestamp", "['2024-03-01 00:00:01']", "date", "00:00:01"},
        {"array<struct<a:double>>", "[[[2.5]]]", "array<struct<a:int>>", "2.5"}};
    silt_array *out;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_cast(f, rows_array(f, cases[i][0], cases[i][1]), cases[i][2],
                              SILT_CAST_EXACT, &out),
                     SILT_BAD_VALUE, cases[i][3]);
    assert_fails(try_cast(f, rows_array(f, "int", "[1]"), "string", SILT_CAST_EXACT, &out),
                 SILT_INVALID, "explicitly");
}

static void nested_values_cast_part_by_part(void **state) {
    fixture *f = *state;
    silt_array *rows = rows_array(f, "struct<a:array<string>,m:map<int,string>>",
                                  "[[['0'], {}], [['1', 'x', null], {'2': '3'}], null]");
    silt_array *tail = rows_keep(f, silt_array_slice(rows, 1, 2));
    assert_string_equal(
        rows_text(f, cast(f, tail, "struct<b:array<int>,n:map<double,int>>", SILT_CAST_TRY)),
        "{[1, null, null], {2.0 -> 3}}, null");
    assert_string_equal(rows_text(f, cast(f, tail, "string", SILT_CAST_ANSI)),
                        "{[1, x, null], {2 -> 3}}, null");
    silt_array *out;
    assert_fails(try_cast(f, rows_array(f, "map<int,int>", "[{'300': 1}]"), "map<tinyint,int>",
                          SILT_CAST_TRY, &out),
                 SILT_BAD_VALUE, "key");
    assert_false(
        silt_can_cast(rows->type, rows_type(f, "struct<a:array<string>>"), SILT_CAST_ANSI));
}

static void what_lies_under_a_null_never_raises(void **state) {
    fixture *f = *state;
    static const char *const cases[][4] = {
        {"bigint", "[1, 300, 3]", "tinyint", "1, null, 3"},
        {"string", "['1', 'x', '3']", "int", "1, null, 3"},
        {"array<int>", "[[1], [300], [2, 3]]", "array<tinyint>", "[1], null, [2, 3]"},
        {"map<string,int>", "[{'1': 1}, {'x': 2}, {}]", "map<int,int>", "{1 -> 1}, null, {}"},
        {"struct<a:array<int>>", "[[[1]], [[300]], [[3]]]", "struct<a:array<tinyint>>",
         "{[1]}, null, {[3]}"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        silt_array *array = rows_array(f, cases[i][0], cases[i][1]);
        make_null(array, 1);
        assert_string_equal(rows_text(f, cast(f, array, cases[i][2], SILT_CAST_ANSI)), cases[i][3]);
    }
    silt_array *required = rows_array(f, "struct<a:int not null>", "[[1], null]");
    assert_int_equal(
        cast(f, required, "struct<a:bigint not null>", SILT_CAST_ANSI)->children[0]->null_count, 0);
}

static void an_identical_layout_is_shared(void **state) {
    fixture *f = *state;
    silt_array *array = rows_array(f, "array<decimal(5,2)>", "[[1.5], null]");
    silt_array *wider = cast(f, array, "array<decimal(9,2)>", SILT_CAST_EXACT);
    assert_ptr_equal(wider->children[0]->values, array->children[0]->values);
    assert_int_equal(wider->children[0]->type->precision, 9);
}

static void bytes_that_are_not_text_never_become_a_string(void **state) {
    fixture *f = *state;
    silt_array *bytes = rows_array(f, "array<binary>", "[['a']]"), *out;
    *(char *)bytes->children[0]->values = '\xff';
    assert_fails(try_cast(f, bytes->children[0], "string", SILT_CAST_ANSI, &out), SILT_BAD_VALUE,
                 "X'FF'");
    assert_string_equal(rows_text(f, cast(f, bytes, "string", SILT_CAST_TRY)), "null");
}

/* Mostly close to a power of two, where ranges end. */
static silt_value random_number(uint64_t *seed, const silt_type *type) {
    size_t bits = type->id == SILT_TYPE_DECIMAL ? (size_t)type->precision * 3
                                                : MIN(8 * silt_type_width(type), 64);
    silt_int128 number =
        ((silt_int128)1 << random_below(seed, silt_type_is_floating(type) ? 66 : bits)) -
        (int)random_below(seed, 3);
    if (random_below(seed, 2)) number = -number;
    if (type->id == SILT_TYPE_DECIMAL) return (silt_value){.decimal = number};
    if (!silt_type_is_floating(type)) return (silt_value){.integer = (int64_t)number};
    return (silt_value){.real = (double)number + (double)random_below(seed, 3) * 0.4};
}

static bool loop_agrees(fixture *f, const silt_cast_plan *plan, silt_value value) {
    SCOPED(silt_array_drop) silt_array *input = NULL;
    SCOPED(silt_array_drop) silt_array *output = silt_array_alloc(plan->to, 33);
    assert_ok(silt_array_repeat_value(plan->from, &value, 33, &input, &f->error));
    if (!silt_cast_numbers(plan, input, output->values)) return false;
    silt_value stored = silt_array_value(input, 0), expected, found = silt_array_value(output, 7);
    assert_ok(silt_cast_value(plan, &stored, &expected, &f->error));
    assert_string_equal(silt_value_name(plan->to, &found).text,
                        silt_value_name(plan->to, &expected).text);
    return true;
}

static void typed_loops_agree_with_the_cast_of_one_value(void **state) {
    fixture *f = *state;
    const silt_type *types =
        rows_schema(f, "a tinyint, b smallint, c int, d bigint, e float, f double, g decimal(9,2), "
                       "h decimal(38,10), i decimal(2,2), j date, k timestamp_ntz");
    uint64_t seed = 1;
    int compared = 0;
    for (int i = 0; i < 60000; i++) {
        silt_cpu_set_portable(i % 2);
        silt_cast_plan plan = {types->fields[random_below(&seed, types->field_count)].type,
                               types->fields[random_below(&seed, types->field_count)].type,
                               random_below(&seed, 2) ? SILT_CAST_EXACT : SILT_CAST_ANSI};
        compared += loop_agrees(f, &plan, random_number(&seed, plan.from));
    }
    assert_true(compared > 10000);
}

static void values_are_written_as_sql_literals(void **state) {
    fixture *f = *state;
    silt_array *row = rows_batch(f,
                                 "a tinyint, b bigint, c float, d double, e decimal(5,2), f "
                                 "timestamp, g binary, h date, i int",
                                 "[[1, -2, 1.5, 'NaN', 1.5, '2024-03-01 10:00:00', 'a', null, 3]]");
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    for (size_t i = 0; i < row->child_count; i++) {
        silt_value value = silt_array_value(row->children[i], 0);
        silt_value_write_sql(&text, row->children[i]->type, &value);
        silt_buffer_byte(&text, ';');
    }
    assert_string_equal(silt_buffer_string(&text),
                        "1Y;-2L;1.5F;CAST('NaN' AS double);CAST(1.50 AS decimal(5,2));"
                        "TIMESTAMP '2024-03-01 10:00:00Z';X'61';CAST(NULL AS date);3;");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_exact_cast_keeps_every_value),
        FIXTURE_TEST(an_exact_cast_names_the_value_that_would_change),
        FIXTURE_TEST(nested_values_cast_part_by_part),
        FIXTURE_TEST(what_lies_under_a_null_never_raises),
        FIXTURE_TEST(an_identical_layout_is_shared),
        FIXTURE_TEST(bytes_that_are_not_text_never_become_a_string),
        FIXTURE_TEST(typed_loops_agree_with_the_cast_of_one_value),
        FIXTURE_TEST(values_are_written_as_sql_literals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
