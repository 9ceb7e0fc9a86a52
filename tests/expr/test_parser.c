#include "expr/parser.h"
#include "support/expressions.h"

static const char *sql_of(fixture *f, const silt_expr *expr) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_expr_write_sql(&text, expr);
    return silt_buffer_copy(&text, &f->arena);
}

static silt_status parse(fixture *f, const char *text) {
    const silt_expr *expr;
    return silt_expr_parse(text, SILT_DIALECT_SPARK, &f->arena, &expr, &f->error);
}

static const char *repeated(fixture *f, const char *start, const char *part, size_t count,
                            const char *end) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_text(&text, start);
    while (count--) silt_buffer_text(&text, part);
    silt_buffer_text(&text, end);
    return silt_buffer_copy(&text, &f->arena);
}

static void written_sql_shows_precedence_and_parses_back(void **state) {
    fixture *f = *state;
    static const char *const cases[][2] = {
        {"a + b * c - 1", "((a + (b * c)) - 1)"},
        {"a or b and not c = 1 or d", "(a OR (b AND (NOT (c = 1))) OR d)"},
        {"a | b ^ c & d << 1 + 2", "(a | (b ^ (c & (d << (1 + 2)))))"},
        {"a >>> 1 > b >> 2", "((a >>> 1) > (b >> 2))"},
        {"a not between 1 and 2 and b", "((NOT (a BETWEEN 1 AND 2)) AND b)"},
        {"- a::int - -1", "((- CAST(a AS INT)) - -1)"},
        {"a is not distinct from b", "(a <=> b)"},
        {"t.`a``b`[0].c /* x /* y */ */ -- z", "t.`a``b`[0].c"},
        {"`null` || `1e1` || 2nd", "concat(`null`, `1e1`, `2nd`)"},
        {"case a when 1 then b end", "CASE WHEN (a = 1) THEN b END"},
        {"a not like any (b, c)", "((NOT (a LIKE b)) OR (NOT (a LIKE c)))"},
        {"Trim(leading a from b)", "ltrim(a, b)"},
        {"dateadd(day, f(1, 2), a)", "timestampadd(day, f(1, 2), a)"},
        {"date_add(day, f(1, 2))", "date_add(day, f(1, 2))"},
        {"(a, 1 as b, 2)", "named_struct('a', a, 'b', 1, 'col3', 2)"},
        {"count(distinct a) filter (where b)", "count(DISTINCT a) FILTER (WHERE b)"},
        {"a + interval 2 weeks", "(a + INTERVAL '14' DAY)"},
        {"a::array<array<int>> in (b)", "(CAST(a AS array<array<int>>) IN (b))"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const silt_expr *parsed = expression_parse(f, cases[i][0]);
        assert_string_equal(sql_of(f, parsed), cases[i][1]);
        assert_true(silt_expr_equal(parsed, expression_parse(f, cases[i][1])));
    }
}

static void result_columns_are_named_as_in_spark(void **state) {
    fixture *f = *state;
    static const char *const cases[][2] = {{"t.a", "a"},
                                           {"cast(a as int)", "a"},
                                           {"a+1", "(a + 1)"},
                                           {"COUNT(*)", "count(1)"},
                                           {"a <> 'x'", "(NOT (a = x))"},
                                           {"a and b and c", "((a AND b) AND c)"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(silt_expr_output_name(expression_parse(f, cases[i][0]), &f->arena),
                            cases[i][1]);
}

static void errors_give_the_place_and_the_fix(void **state) {
    fixture *f = *state;
    assert_fails(parse(f, "a +\n 'é' + )"), SILT_INVALID, "line 2, column 8: found ')'");
    assert_string_equal(f->error.class_name, "PARSE_SYNTAX_ERROR");
    assert_fails(parse(f, "a = 'x"), SILT_INVALID, "never closed");
    assert_fails(parse(f, "a /* b"), SILT_INVALID, "never closed");
    assert_fails(parse(f, "f(a"), SILT_INVALID, "the text ends");
    assert_fails(parse(f, "'\xFF'"), SILT_INVALID, "UTF-8");
    assert_fails(parse(f, "128Y"), SILT_INVALID, "does not fit");
    assert_fails(parse(f, "a::text"), SILT_INVALID, "not a data type");
    assert_fails(parse(f, "sum(a) over ()"), SILT_UNSUPPORTED, "duckdb.sql");
    assert_fails(parse(f, "a in (select 1)"), SILT_UNSUPPORTED, "duckdb.sql");
}

static void depth_is_bounded_but_chains_are_not(void **state) {
    fixture *f = *state;
    assert_fails(parse(f, repeated(f, "", "(", 100000, "")), SILT_UNSUPPORTED, "nests deeper");
    assert_fails(parse(f, repeated(f, "a", " + a", 1000, "")), SILT_UNSUPPORTED, "nests deeper");
    assert_fails(parse(f, repeated(f, "", "not ", 100000, "a")), SILT_UNSUPPORTED, "nests deeper");
    assert_fails(parse(f, repeated(f, "a::", "array<", 1000, "")), SILT_UNSUPPORTED,
                 "nests deeper");
    const char *doubling =
        repeated(f, repeated(f, "", "case ", 60, "a"), " when 1 then 2 when 2 then 1 end", 60, "");
    assert_fails(parse(f, doubling), SILT_UNSUPPORTED, "parts");
    assert_int_equal(expression_parse(f, repeated(f, "a", " or a", 20000, ""))->argument_count,
                     20001);
}

static void the_deltalake_dialect_reads_quotes_its_own_way(void **state) {
    fixture *f = *state;
    const silt_expr *parsed, *bound;
    assert_ok(silt_expr_parse("\"a b\" = 'c:\\n'", SILT_DIALECT_DELTALAKE, &f->arena, &parsed,
                              &f->error));
    assert_true(silt_expr_equal(parsed, expression_parse(f, "`a b` = 'c:\\\\n'")));
    assert_ok(silt_expr_parse("7 / 2", SILT_DIALECT_DELTALAKE, &f->arena, &parsed, &f->error));
    assert_fails(silt_expr_bind(parsed, &(silt_scope){0}, &f->arena, &bound, &f->error),
                 SILT_INVALID, "div");
}

static void columns_keep_comments_and_lengths(void **state) {
    fixture *f = *state;
    const silt_type *schema;
    assert_ok(silt_schema_parse_sql(
        "id LONG NOT NULL COMMENT 'key', s struct<a: varchar(3), b dec>, e struct<>", &f->arena,
        &schema, &f->error));
    const silt_field *id = &schema->fields[0], *nested = &schema->fields[1];
    assert_string_equal(silt_type_name(schema).text,
                        "struct<id:bigint,s:struct<a:string,b:decimal(10,0)>,e:struct<>>");
    assert_false(id->nullable);
    assert_string_equal(silt_json_string(silt_json_get(id->metadata, "comment")), "key");
    assert_string_equal(silt_json_string(silt_json_get(nested->metadata, SILT_CHAR_VARCHAR_KEY)),
                        "struct<a:varchar(3),b:decimal(10,0)>");
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(written_sql_shows_precedence_and_parses_back),
                                       FIXTURE_TEST(result_columns_are_named_as_in_spark),
                                       FIXTURE_TEST(errors_give_the_place_and_the_fix),
                                       FIXTURE_TEST(depth_is_bounded_but_chains_are_not),
                                       FIXTURE_TEST(the_deltalake_dialect_reads_quotes_its_own_way),
                                       FIXTURE_TEST(columns_keep_comments_and_lengths)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
