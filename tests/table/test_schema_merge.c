#include "support/rows.h"
#include "table/define/schema_merge.h"

static silt_status merge(fixture *f, const char *base, const char *addition, silt_merge_rules rules,
                         const silt_type **out) {
    return silt_schema_merge(rows_schema(f, base), rows_schema(f, addition), rules, &f->arena, out,
                             &f->error);
}

static void new_fields_go_to_the_end_at_every_depth(void **state) {
    fixture *f = *state;
    const silt_type *merged;
    assert_ok(merge(f, "Id tinyint not null, a array<struct<x:int>>, m map<string,void>",
                    "note string, m map<string,date>, A array<struct<y:int,X:smallint>>, id int",
                    SILT_MERGE_STRICT, &merged));
    assert_string_equal(
        silt_type_name(merged).text,
        "struct<Id:int,a:array<struct<x:int,y:int>>,m:map<string,date>,note:string>");
    assert_false(merged->fields[0].nullable);
}

static void a_schema_that_needs_no_change_is_given_back(void **state) {
    fixture *f = *state;
    const silt_type *base = rows_schema(f, "a int, b struct<c:decimal(5,2),d:date>"), *merged;
    assert_ok(silt_schema_merge(base, rows_schema(f, "B struct<c:decimal(5,2)>, a smallint"),
                                SILT_MERGE_STRICT, &f->arena, &merged, &f->error));
    assert_ptr_equal(merged, base);
}

static void clashes_name_the_column_and_both_types(void **state) {
    fixture *f = *state;
    const silt_type *merged;
    assert_fails(
        merge(f, "z int, s struct<n:int>", "z int, s struct<n:bigint>", SILT_MERGE_STRICT, &merged),
        SILT_INVALID, "column `s`.`n` is bigint here, but int before");
    assert_fails(merge(f, "d decimal(5,2)", "d decimal(6,2)", SILT_MERGE_WIDENING, &merged),
                 SILT_INVALID, "`d`");
    assert_fails(merge(f, "t timestamp", "t timestamp_ntz", SILT_MERGE_WIDENING, &merged),
                 SILT_INVALID, "`t`");
    assert_fails(merge(f, "a array<int>", "a map<int,int>", SILT_MERGE_WIDENING, &merged),
                 SILT_INVALID, "`a`");
    assert_fails(merge(f, "a int", "b int, B int", SILT_MERGE_STRICT, &merged), SILT_INVALID,
                 "two columns");
    assert_ok(merge(f, "n bigint, r float", "n int, r double", SILT_MERGE_WIDENING, &merged));
    assert_string_equal(silt_type_name(merged).text, "struct<n:bigint,r:double>");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(new_fields_go_to_the_end_at_every_depth),
        FIXTURE_TEST(a_schema_that_needs_no_change_is_given_back),
        FIXTURE_TEST(clashes_name_the_column_and_both_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
