/* Schemas that only older or rarer writers make, and the bounds that their footers hold. */
#include "parquet/metadata.h"
#include "support/rows.h"

#include <math.h>

#define LEAF(name, repetition, ...)                                                                \
    { name, SILT_PHYSICAL_INT32, SILT_##repetition, __VA_ARGS__ }
#define GROUP(name, repetition, children, annotation)                                              \
    { name, -1, SILT_##repetition, children, .logical = SILT_LOGICAL_##annotation }
#define LIST GROUP("c", OPTIONAL, 1, LIST)

/* The elements of one column, which end at the first without a name. */
typedef silt_parquet_element column_elements[6];

static silt_status build(fixture *f, const column_elements column, silt_parquet_file *file) {
    silt_parquet_element *elements = ARENA_NEW(&f->arena, silt_parquet_element, 8);
    size_t count = 1;
    elements[0] = (silt_parquet_element)GROUP("root", REQUIRED, 1, NONE);
    for (; column->name; column++) elements[count++] = *column;
    *file = (silt_parquet_file){.path = "old.parquet"};
    silt_status status = silt_parquet_build_tree(file, elements, count, &f->error);
    silt_arena_adopt(&f->arena, &file->arena);
    return status;
}

static silt_status type_of(fixture *f, const column_elements column, const silt_type **out) {
    silt_parquet_file file;
    TRY(build(f, column, &file));
    TRY(silt_parquet_schema(&file, &f->arena, out, &f->error));
    *out = (*out)->fields[0].type;
    return SILT_OK;
}

static void every_layout_of_a_list_is_an_array(void **state) {
    fixture *f = *state;
    static const struct {
        const char *type;
        column_elements elements;
    } cases[] = {
        {"array<int>", {LEAF("c", REPEATED)}},
        {"array<int>", {LIST, LEAF("element", REPEATED)}},
        {"array<int>", {LIST, GROUP("bag", REPEATED, 1, NONE), LEAF("a", OPTIONAL)}},
        {"array<struct<a:int>>", {GROUP("c", REPEATED, 1, NONE), LEAF("a", OPTIONAL)}},
        {"array<struct<a:int>>", {LIST, GROUP("array", REPEATED, 1, NONE), LEAF("a", REQUIRED)}},
        {"array<struct<a:int>>", {LIST, GROUP("c_tuple", REPEATED, 1, NONE), LEAF("a", REQUIRED)}},
        {"array<struct<a:int,b:int>>",
         {LIST, GROUP("list", REPEATED, 2, NONE), LEAF("a", REQUIRED), LEAF("b", REQUIRED)}},
        {"array<array<int>>", {LIST, GROUP("array", REPEATED, 1, LIST), LEAF("array", REPEATED)}},
        {"map<int,int>",
         {GROUP("c", OPTIONAL, 1, MAP), GROUP("map", REPEATED, 2, MAP), LEAF("k", OPTIONAL),
          LEAF("v", OPTIONAL)}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const silt_type *type = NULL;
        assert_ok(type_of(f, cases[i].elements, &type));
        assert_string_equal(silt_type_name(type).text, cases[i].type);
    }
}

static void what_spark_refuses_is_named(void **state) {
    fixture *f = *state;
    const silt_type *type;
    const column_elements time = {LEAF("c", OPTIONAL, .logical = SILT_LOGICAL_TIME)};
    const column_elements unrepeated = {LIST, LEAF("element", OPTIONAL)};
    const column_elements cut_short = {LIST, GROUP("list", REPEATED, 1, NONE)};
    assert_fails(type_of(f, time, &type), SILT_UNSUPPORTED,
                 "`c` of 'old.parquet' holds times of day");
    assert_fails(type_of(f, unrepeated, &type), SILT_UNSUPPORTED, "malformed lists");
    assert_fails(type_of(f, cut_short, &type), SILT_CORRUPT, "old.parquet");
}

static silt_bounds bounds_of(fixture *f, silt_parquet_element element, const char *writer,
                             silt_parquet_statistics known) {
    silt_parquet_file file;
    const silt_type *schema = NULL;
    const silt_parquet_column *root = NULL;
    assert_ok(build(f, (column_elements){element}, &file));
    silt_parquet_chunk chunk = {.statistics = known};
    silt_row_group group = {10, 1, &chunk};
    file.groups = &group;
    file.created_by = silt_bytes_of(writer);
    file.leaves[0]->order = SILT_ORDER_OF_TYPE;
    assert_ok(silt_parquet_schema(&file, &f->arena, &schema, &f->error));
    assert_ok(
        silt_parquet_resolve(&file, schema, SILT_MATCH_PHYSICAL_NAME, &f->arena, &root, &f->error));
    return silt_parquet_group_bounds(silt_parquet_field(root, 0), 0, &f->arena);
}

static void only_bounds_found_in_the_right_order_are_believed(void **state) {
    fixture *f = *state;
    static const char bytes[32] = {1, 0, 0, 0, 2, 0, 0, 0};
    const char *current = "parquet-cpp-arrow version 21.0.0", *old = "parquet-cpp version 1.5.1";
    silt_parquet_statistics known = {{bytes, 4}, {bytes + 4, 4}}, legacy = known, inexact = known;
    legacy.is_legacy = inexact.is_inexact = true;
    silt_parquet_element integer = LEAF("c", OPTIONAL);
    silt_parquet_element natural =
        LEAF("c", OPTIONAL, .logical = SILT_LOGICAL_INTEGER, .bits = 32, .is_unsigned = true);
    silt_parquet_element decimal = {"c", SILT_PHYSICAL_FIXED_BYTES, .length = 4,
                                    .logical = SILT_LOGICAL_DECIMAL, .precision = 9};
    assert_true(bounds_of(f, integer, old, legacy).has_max);
    assert_false(bounds_of(f, integer, current, inexact).has_max);
    assert_true(bounds_of(f, natural, current, known).has_max);
    assert_false(bounds_of(f, natural, current, legacy).has_max);
    assert_true(bounds_of(f, decimal, current, known).has_max);
    assert_false(bounds_of(f, decimal, old, known).has_max);
}

static void nan_is_ruled_out_only_by_writers_that_would_show_it(void **state) {
    fixture *f = *state;
    static const double numbers[] = {1, 2, NAN};
    const char *java = "parquet-mr version 1.13.1 (build 1)",
               *arrow = "parquet-cpp-arrow version 21.0.0";
    silt_parquet_element real = {"c", SILT_PHYSICAL_DOUBLE};
    silt_parquet_statistics known = {
        {(const char *)numbers, 8}, {(const char *)&numbers[1], 8}, .nan_count = -1};
    assert_true(bounds_of(f, real, arrow, known).may_hold_nan);
    assert_true(bounds_of(f, real, "parquet-mr version 1.8.2", known).may_hold_nan);
    assert_false(bounds_of(f, real, java, known).may_hold_nan);
    known.nan_count = 1;
    assert_true(bounds_of(f, real, java, known).may_hold_nan);
    known.nan_count = 0;
    assert_false(bounds_of(f, real, arrow, known).may_hold_nan);
    known.nan_count = -1;
    known.max.data = (const char *)&numbers[2];
    silt_bounds bounds = bounds_of(f, real, java, known);
    assert_true(bounds.may_hold_nan && !bounds.has_max);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_layout_of_a_list_is_an_array),
        FIXTURE_TEST(what_spark_refuses_is_named),
        FIXTURE_TEST(only_bounds_found_in_the_right_order_are_believed),
        FIXTURE_TEST(nan_is_ruled_out_only_by_writers_that_would_show_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
