#include "sql/column_parse.h"
#include "support/expressions.h"
#include "table/define/rules.h"
#include "table/define/stored.h"
#include "table/write/complete.h"

/* `columns` as in CREATE TABLE; `check` may be NULL. */
static const silt_metadata *table_of(fixture *f, const char *columns, const char *check) {
    enum { MOST_COLUMNS = 8 };
    silt_parser parser = silt_parser_start(silt_bytes_of(columns), SILT_DIALECT_SPARK, &f->arena);
    silt_field *fields = ARENA_NEW(&f->arena, silt_field, MOST_COLUMNS);
    size_t count = 0;
    do {
        const char *name;
        assert_ok(silt_parser_identifier(&parser, &name, &f->error));
        assert_ok(silt_parser_table_column(&parser, name, &fields[count++], &f->error));
    } while (silt_parser_accept(&parser, ","));
    silt_property *property = ARENA_NEW(&f->arena, silt_property, 1);
    *property = (silt_property){silt_constraint_key(&f->arena, "Rule"), check};
    silt_metadata *table = ARENA_NEW(&f->arena, silt_metadata, 1);
    table->schema = silt_struct_type(&f->arena, fields, count);
    table->configuration = (silt_properties){property, check != NULL};
    assert_ok(silt_stored_validate(table, &f->error));
    return table;
}

typedef struct completed {
    const char *text;
    int64_t identity_count; /* Of the first column. */
} completed;

static silt_status complete(fixture *f, const silt_metadata *table, silt_file_options options,
                            const char *rows, completed *out) {
    const silt_array *batch = rows_batch(f, "n int", rows);
    const silt_completer *completer;
    silt_array *result;
    TRY(silt_completer_new(batch->type, table, &options, &f->arena, &completer, &f->error));
    TRY(silt_complete(completer, batch, 0, &result, &f->error));
    *out = (completed){rows_text(f, rows_keep(f, result)),
                       silt_completer_identity_count(completer, 0, (int64_t)batch->length)};
    return SILT_OK;
}

static void generated_columns_see_defaults_and_identities(void **state) {
    fixture *f = *state;
    const silt_metadata *table =
        table_of(f,
                 "sum bigint generated always as (id + d + n), n int, "
                 "id bigint generated always as identity, d int default 10",
                 "sum < 100");
    completed rows = {0};
    assert_ok(complete(f, table, (silt_file_options){0}, "[[5], [6]]", &rows));
    assert_string_equal(rows.text, "{16, 5, 1, 10}, {18, 6, 2, 10}");
    assert_fails(complete(f, table, (silt_file_options){0}, "[[5], [88]]", &rows), SILT_BAD_VALUE,
                 "CHECK constraint rule (sum < 100) violated by row with values sum = 100;");
}

static void writers_of_one_commit_take_turns_at_identity_values(void **state) {
    fixture *f = *state;
    const silt_metadata *table =
        table_of(f, "id bigint generated always as identity (increment by -10), n int", NULL);
    completed rows = {0};
    assert_ok(complete(f, table, (silt_file_options){.writer_count = 3}, "[[0], [0]]", &rows));
    assert_string_equal(rows.text, "{1, 0}, {-29, 0}");
    assert_ok(complete(f, table, (silt_file_options){.writer = 2, .writer_count = 3}, "[[0], [0]]",
                       &rows));
    assert_string_equal(rows.text, "{-19, 0}, {-49, 0}");
    assert_int_equal(rows.identity_count, 6);
}

static void identity_values_reach_the_limit_and_do_not_wrap(void **state) {
    fixture *f = *state;
    const silt_metadata *table = table_of(
        f, "id bigint generated always as identity (start with 9223372036854775806), n int", NULL);
    completed rows = {0};
    assert_ok(complete(f, table, (silt_file_options){0}, "[[0], [0]]", &rows));
    assert_string_equal(rows.text, "{9223372036854775806, 0}, {9223372036854775807, 0}");
    assert_fails(complete(f, table, (silt_file_options){0}, "[[0], [0], [0]]", &rows),
                 SILT_BAD_VALUE, "run out");
}

static void an_update_needs_only_the_columns_of_the_rules_that_it_touches(void **state) {
    fixture *f = *state;
    const silt_metadata *table =
        table_of(f, "a int not null, b int, c int, d int generated always as (c)", "a < b");
    const silt_rules *rules;
    assert_ok(silt_rules_new(table, NULL, &f->arena, &rules, &f->error));
    bool changed[4] = {true}, used[4] = {0};
    silt_rules_mark_inputs(rules, changed, used);
    assert_memory_equal(used, ((bool[]){true, true, false, false}), sizeof used);

    silt_array *rows = rows_keep(f, silt_array_new(table->schema, 2)), *checked;
    rows->children[0] = silt_array_retain(rows_array(f, "int", "[1, 4]"));
    rows->children[1] = silt_array_retain(rows_array(f, "int", "[2, 3]"));
    assert_fails(silt_rules_check_update(rules, changed, rows, &checked, &f->error), SILT_BAD_VALUE,
                 "a = 4, b = 3");
}

static silt_status may_drop(fixture *f, const silt_metadata *table, size_t column, int field) {
    silt_field_path path = {(size_t[]){column, (size_t)field}, field < 0 ? 1 : 2};
    return silt_stored_check_unused(table, path, "drop", &f->error);
}

static void a_field_is_in_use_if_it_or_its_struct_is_read(void **state) {
    fixture *f = *state;
    const silt_metadata *table = table_of(
        f, "s struct<a:int,b:int>, t struct<a:int>, g int generated always as (S.A)", "isnull(t)");
    assert_fails(may_drop(f, table, 0, -1), SILT_INVALID, "generated column g");
    assert_fails(may_drop(f, table, 0, 0), SILT_INVALID, "generated column g");
    assert_fails(may_drop(f, table, 1, 0), SILT_INVALID, "CHECK constraint rule");
    assert_ok(may_drop(f, table, 0, 1));
    assert_ok(may_drop(f, table, 2, -1));
}

static void json_becomes_the_bytes_that_the_format_specifies(void **state) {
    fixture *f = *state;
    const silt_expr *parsed = expression_bind(f, NULL, "parse_json('{\"b\": 300, \"a\": [null]}')");
    silt_array *variant;
    assert_ok(silt_expr_evaluate(parsed, rows_batch(f, "n int", "[[0]]"), &variant, &f->error));
    rows_keep(f, variant);
    assert_true(silt_bytes_equal(silt_array_bytes(variant->children[0], 0),
                                 rows_from_hex(f, "01020001026261")));
    assert_true(silt_bytes_equal(silt_array_bytes(variant->children[1], 0),
                                 rows_from_hex(f, "02020100030008102c010301000100")));
}

static void paths_lead_into_variants_and_damage_is_an_error(void **state) {
    fixture *f = *state;
    const silt_array *texts = rows_batch(f, "s string", "[['[1, [2, 3]]'], ['[1'], [null], ['4']]");
    assert_string_equal(expression_values(f, texts, "try_parse_json(s):[1][0]::int"),
                        "2, null, null, null");
    assert_fails(expression_try(f, texts, "parse_json(s)"), SILT_BAD_VALUE, "'[1' is not JSON");
    const silt_array *damaged = rows_batch(f, "v variant", "[[['010000', '0301050100']]]");
    assert_fails(expression_try(f, damaged, "v:[0]"), SILT_CORRUPT, "damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(generated_columns_see_defaults_and_identities),
        FIXTURE_TEST(writers_of_one_commit_take_turns_at_identity_values),
        FIXTURE_TEST(identity_values_reach_the_limit_and_do_not_wrap),
        FIXTURE_TEST(an_update_needs_only_the_columns_of_the_rules_that_it_touches),
        FIXTURE_TEST(a_field_is_in_use_if_it_or_its_struct_is_read),
        FIXTURE_TEST(json_becomes_the_bytes_that_the_format_specifies),
        FIXTURE_TEST(paths_lead_into_variants_and_damage_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
