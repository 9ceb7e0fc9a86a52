/* Queries through the public API. Each result is read only after its session is gone. */
#include <silt/silt.h>

#include "base/limits.h"
#include "column/arrow.h"
#include "support/rows.h"

#define T "VALUES (1, 'x', 10), (2, 'y', 20), (3, 'x', NULL), (NULL, NULL, 5) AS t(a, b, c)"

/* Runs a script, and gives the stream of its last statement. */
static silt_status open_last(fixture *f, const char *script, silt_stream **out) {
    silt_session_options options = SILT_SESSION_OPTIONS_INIT;
    options.warehouse = fixture_path(f, "warehouse");
    silt_session *session;
    struct ArrowArrayStream last = {0}, rows = {0};
    size_t offset = 0;
    silt_status status;
    assert_ok(silt_session_open(&options, &session, &f->error));
    while ((status = silt_session_run_next(session, script, &offset, NULL, &rows, NULL,
                                           &f->error)) == SILT_OK &&
           rows.release) {
        if (last.release) last.release(&last);
        last = rows;
    }
    silt_session_free(session);
    if (status == SILT_OK) return silt_stream_import(&last, NULL, out, &f->error);
    if (last.release) last.release(&last);
    return status;
}

static const char *run(fixture *f, const char *script) {
    silt_stream *stream = NULL;
    if (open_last(f, script, &stream) != SILT_OK) fail_msg("%.300s: %s", script, f->error.message);
    return rows_stream_text(f, stream);
}

static void check(fixture *f, const char *const (*cases)[2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *got = run(f, cases[i][0]);
        if (strcmp(got, cases[i][1]) != 0)
            fail_msg("%s gave %s, not %s", cases[i][0], got, cases[i][1]);
    }
}

static void select_lists_and_sources(void **state) {
    static const char *const cases[][2] = {
        {"SELECT 1, 'a' WHERE true", "{1, a}"},
        {"SELECT 1 WHERE NULL", ""},
        {"SELECT 1 WHERE 'true' AND 1 = 1", "{1}"},
        {"SELECT id FROM (SELECT id, * FROM range(1) LIMIT 1)", "{0}"},
        {"VALUES 1, NULL, 2.5, 1 + 1", "{1.0}, {null}, {2.5}, {2.0}"},
        {"VALUES (array(1), NULL), (array(NULL, 2L), NULL)", "{[1], null}, {[null, 2], null}"},
        {"SELECT t.* EXCEPT (t.a, C), t.a FROM " T " LIMIT 1", "{x, 1}"},
        {"SELECT s.*, t.s.y FROM VALUES (named_struct('x', 1, 'y', 2)) t(s)", "{1, 2, 2}"},
        {"SELECT a + 1 AS d, d * 2, c AS a, a FROM " T " LIMIT 1", "{2, 4, 10, 1}"},
        {"SELECT * FROM range(10, 0, -4)", "{10}, {6}, {2}"},
        {"SELECT count(*) FROM range(3, 3)", "{0}"},
        {"SELECT * FROM range(9223372036854775806, 9223372036854775807, 5)",
         "{9223372036854775806}"},
        {"SELECT * FROM range(100000) LIMIT 2 OFFSET 32767", "{32767}, {32768}"},
        {"SELECT * FROM range(3) LIMIT ALL OFFSET 2", "{2}"},
        {"SELECT * FROM (SELECT array(id) v FROM range(9) LIMIT 2) ORDER BY v DESC",
         "{[1]}, {[0]}"},
        {"SELECT 2 UNION ALL SELECT 1.5 UNION ALL (SELECT NULL) ORDER BY 1",
         "{null}, {1.5}, {2.0}"},
        {"(SELECT 1 UNION ALL SELECT 2) UNION ALL (SELECT id FROM range(5) LIMIT 1)",
         "{1}, {2}, {0}"},
        {"WITH u(n) AS (VALUES 1, 2), v AS (SELECT n + 1 n FROM u) TABLE v UNION ALL TABLE u",
         "{2}, {3}, {1}, {2}"},
    };
    check(*state, cases, COUNT_OF(cases));
}

static void grouping_and_ordering(void **state) {
    static const char *const cases[][2] = {
        {"SELECT b, count(*), count(c), sum(c) FROM " T " GROUP BY b ORDER BY b",
         "{null, 1, 1, 5}, {x, 2, 1, 10}, {y, 1, 1, 20}"},
        {"SELECT a % 2 AS odd, max(a) FROM " T " GROUP BY odd ORDER BY 2 DESC",
         "{1, 3}, {0, 2}, {null, null}"},
        {"SELECT (T.A % 2) + 1 FROM " T " GROUP BY a % 2 ORDER BY a % 2 NULLS LAST",
         "{1}, {2}, {null}"},
        {"SELECT b, min(a) FROM " T " GROUP BY ALL ORDER BY ALL DESC",
         "{y, 2}, {x, 1}, {null, null}"},
        {"SELECT b FROM " T " GROUP BY 1 HAVING sum(c) > 5 ORDER BY sum(c) DESC", "{y}, {x}"},
        {"SELECT sum(c) AS c FROM " T " GROUP BY b HAVING c > 5 ORDER BY sum(c)", "{10}, {20}"},
        {"SELECT count(DISTINCT b), count(DISTINCT a, b), sum(a) FILTER (WHERE c > 5) FROM " T,
         "{2, 3, 3}"},
        {"SELECT count(*), count(NULL), max(a) FROM " T " WHERE false", "{0, 0, null}"},
        {"SELECT count(*) FROM " T " WHERE false GROUP BY b", ""},
        {"SELECT 1 FROM " T " HAVING true", "{1}"},
        {"SELECT -a AS a FROM " T " ORDER BY a", "{null}, {-3}, {-2}, {-1}"},
        {"SELECT -a AS a FROM " T " ORDER BY t.a", "{null}, {-1}, {-2}, {-3}"},
        {"SELECT b FROM " T " ORDER BY c + a DESC, a LIMIT 3", "{y}, {x}, {null}"},
        {"SELECT DISTINCT b FROM " T " ORDER BY upper(t.b) DESC", "{y}, {x}, {null}"},
    };
    check(*state, cases, COUNT_OF(cases));
}

static void filters_move_only_where_the_result_stays(void **state) {
    static const char *const cases[][2] = {
        {"SELECT * FROM (SELECT id FROM range(9) LIMIT 3) WHERE id > 1", "{2}"},
        {"SELECT * FROM (SELECT id FROM range(9) ORDER BY id DESC LIMIT 2) WHERE id < 8", "{7}"},
        {"SELECT * FROM (SELECT max(id) id FROM range(9)) WHERE id < 8", ""},
        {"SELECT max(r) < 0.5 FROM (SELECT rand() + id * 0 r FROM range(999)) WHERE r < 0.5",
         "{true}"},
        {"SELECT * FROM (SELECT id FROM range(3) WHERE id > 0) WHERE 2 / id > 1", "{1}"},
        {"SELECT * FROM (SELECT id FROM range(3) UNION ALL SELECT 7) WHERE id > 1", "{2}, {7}"},
        {"SELECT 2 / sum(id) FROM range(2) GROUP BY id HAVING sum(id) > 0", "{2.0}"},
    };
    check(*state, cases, COUNT_OF(cases));
}

#define GAPS                                                                                       \
    "(SELECT d, e - d AS gap FROM VALUES (DATE '2020-01-01', DATE '2020-01-05'), "                 \
    "(DATE '2021-01-01', DATE '2021-01-03') v(d, e))"

/* Storing a result shows whether its values have the type that its schema says. */
static void a_date_plus_whole_days_keeps_its_type_from_step_to_step(void **state) {
    static const char *const cases[][2] = {
        {"SELECT d + gap AS r FROM " GAPS, "{2020-01-05}, {2021-01-03}"},
        {"SELECT d + gap AS r FROM (SELECT * FROM " GAPS " LIMIT 1)", "{2020-01-05}"},
        {"SELECT max(d) + max(gap) AS r FROM " GAPS, "{2021-01-05}"},
        {"SELECT d + gaps[0] AS r FROM (SELECT d, array(gap) AS gaps FROM " GAPS " LIMIT 1)",
         "{2020-01-05 00:00:00}"}};
    fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *script = silt_arena_format(
            &f->arena, "CREATE TABLE t%zu AS %s; SELECT * FROM t%zu ORDER BY r", i, cases[i][0], i);
        assert_string_equal(run(f, script), cases[i][1]);
    }
}

static void mistakes_are_named(void **state) {
    fixture *f = *state;
    static const char *const cases[][2] = {
        {"SELECT a, count(*) FROM " T, "MISSING_GROUP_BY"},
        {"SELECT b FROM " T " GROUP BY b ORDER BY a", "MISSING_AGGREGATION"},
        {"SELECT sum(max(a)) FROM " T, "NESTED_AGGREGATE_FUNCTION"},
        {"SELECT a FROM " T " WHERE max(a) > 1", "INVALID_WHERE_CONDITION"},
        {"SELECT max(a) FROM " T " GROUP BY 1", "GROUP_BY_AGGREGATE"},
        {"SELECT a FROM " T " ORDER BY 2", "ORDER_BY_POS_OUT_OF_RANGE"},
        {"SELECT a x, b x FROM " T " ORDER BY x", "AMBIGUOUS_REFERENCE"},
        {"SELECT DISTINCT a FROM " T " ORDER BY b", "leaves out"},
        {"SELECT a FROM (SELECT 1 a, 2 A)", "AMBIGUOUS_REFERENCE"},
        {"SELECT * EXCEPT (a) FROM VALUES (1, 2) t(a, a)", "AMBIGUOUS_REFERENCE"},
        {"SELECT sum(true)", "DATATYPE_MISMATCH"},
        {"SELECT sum(*) FROM " T, "needs an argument"},
        {"SELECT DISTINCT map(1, 2)", "DISTINCT"},
        {"SELECT rand() r, r + 1", "random"},
        {"SELECT * EXCEPT (d) FROM " T, "`d`"},
        {"SELECT a.* FROM " T, "CANNOT_RESOLVE_STAR_EXPAND"},
        {"SELECT 1 LIMIT -1", "INVALID_LIMIT_LIKE_EXPRESSION"},
        {"VALUES (1, 2), (3)", "row 2 of VALUES"},
        {"VALUES 1, 'a'", "INCOMPATIBLE_TYPES_IN_INLINE_TABLE"},
        {"SELECT * FROM VALUES (1, 2) t(a)", "names 1 columns"},
        {"SELECT 1 UNION ALL SELECT 1, 2", "NUM_COLUMNS_MISMATCH"},
        {"SELECT * FROM range(1, 2, 0)", "step"},
        {"SELECT * FROM a JOIN b ON a.x = b.x", "DuckDB"},
        {"SELECT * FROM a x LEFT JOIN b USING (k)", "DuckDB"},
        {"SELECT * FROM a, b", "DuckDB"},
        {"SELECT 1 UNION SELECT 2", "DuckDB"},
        {"SELECT sum(a) OVER () FROM " T, "DuckDB"},
        {"SELECT median(a) FROM " T, "DuckDB"},
        {"SELECT (SELECT 1)", "DuckDB"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        silt_stream *stream = NULL;
        if (open_last(f, cases[i][0], &stream) == SILT_OK) fail_msg("%s succeeded", cases[i][0]);
        if (!strstr(f->error.class_name, cases[i][1]) && !strstr(f->error.message, cases[i][1]))
            fail_msg("%s: [%s] %s", cases[i][0], f->error.class_name, f->error.message);
    }
}

static const char *repeated(fixture *f, const char *opening, const char *middle,
                            const char *closing, int count) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    for (int i = 0; i < count; i++) silt_buffer_text(&text, opening);
    silt_buffer_text(&text, middle);
    for (int i = 0; i < count; i++) silt_buffer_text(&text, closing);
    return silt_buffer_copy(&text, &f->arena);
}

static void nesting_works_up_to_its_limit_and_never_explodes(void **state) {
    skip_rest_under_thread_sanitizer(); /* It would keep gigabytes of deep, distinct stacks. */
    fixture *f = *state;
    const char *step = "SELECT id * id id FROM (", *first = "SELECT * FROM range(2)",
               *end = ") WHERE id > 0";
    silt_stream *stream;
    assert_string_equal(run(f, repeated(f, step, first, end, SILT_MAX_QUERY_DEPTH - 1)), "{1}");
    assert_fails(open_last(f, repeated(f, step, first, end, SILT_MAX_QUERY_DEPTH), &stream),
                 SILT_UNSUPPORTED, "nested");
    assert_fails(
        open_last(f, repeated(f, "WITH u AS (", "SELECT 1", ") TABLE u UNION ALL TABLE u", 60),
                  &stream),
        SILT_UNSUPPORTED, "parts");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(select_lists_and_sources),
        FIXTURE_TEST(grouping_and_ordering),
        FIXTURE_TEST(filters_move_only_where_the_result_stays),
        FIXTURE_TEST(a_date_plus_whole_days_keeps_its_type_from_step_to_step),
        FIXTURE_TEST(mistakes_are_named),
        FIXTURE_TEST(nesting_works_up_to_its_limit_and_never_explodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
