#include "column/arrow.h"
#include "support/rows.h"

#include <silt/silt.h>

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static silt_session *open_session(fixture *f) {
    silt_session_options options = SILT_SESSION_OPTIONS_INIT;
    options.warehouse = fixture_path(f, "w");
    silt_session *session;
    assert_ok(silt_session_open(&options, &session, &f->error));
    return session;
}

static const char *text_of(fixture *f, struct ArrowArrayStream *rows) {
    silt_stream *stream;
    assert_ok(silt_stream_import(rows, NULL, &stream, &f->error));
    return rows_stream_text(f, stream);
}

static bool succeeds(silt_session *session, const char *statement) {
    return silt_session_run(session, statement, NULL, NULL, NULL, NULL) == SILT_OK;
}

static void options_are_read_by_their_size(void **state) {
    fixture *f = *state;
    struct {
        silt_session_options known;
        size_t future;
    } options = {{.struct_size = offsetof(silt_session_options, time_zone), .time_zone = "unseen"}};
    silt_session *session;
    assert_ok(silt_session_open(&options.known, &session, &f->error));
    silt_session_free(session);
    options.known = (silt_session_options){.struct_size = sizeof options};
    assert_ok(silt_session_open(&options.known, &session, &f->error));
    silt_session_free(session);
    options.future = 1;
    assert_fails(silt_session_open(&options.known, &session, &f->error), SILT_INVALID,
                 "newer library");
    options.known.struct_size = 0;
    assert_fails(silt_session_open(&options.known, &session, &f->error), SILT_INVALID,
                 "struct_size");
}

static void a_script_runs_until_its_first_mistake(void **state) {
    fixture *f = *state;
    silt_session *session = open_session(f);
    const char *script = ";SELECT ';' -- ;\n;;\nSET TIME ZONE 'Asia/Tokyo';\n\nSELECT 'unclosed";
    size_t offset = 0;
    struct ArrowArrayStream rows;
    assert_ok(silt_session_run_next(session, script, &offset, NULL, &rows, NULL, &f->error));
    assert_string_equal(text_of(f, &rows), "{;}");
    assert_ok(silt_session_run_next(session, script, &offset, NULL, &rows, NULL, &f->error));
    assert_string_equal(text_of(f, &rows), "");
    assert_fails(silt_session_run_next(session, script, &offset, NULL, &rows, NULL, &f->error),
                 SILT_INVALID, "line 5");
    assert_ok(
        silt_session_run_next(session, "; -- nothing", &(size_t){0}, NULL, &rows, NULL, &f->error));
    assert_null(rows.release);

    char *zone;
    assert_ok(silt_session_time_zone(session, &zone, &f->error));
    assert_string_equal(zone, "Asia/Tokyo");
    silt_free(zone);
    assert_false(succeeds(session, "CREATE TABLE t (a INT); SELECT 1"));
    assert_false(fixture_exists(f, "w"));
    silt_session_free(session);

    assert_true(silt_script_is_complete("SELECT 1; -- done"));
    assert_false(silt_script_is_complete("SELECT 1; SELECT ';"));
    assert_false(silt_script_is_complete("SELECT 1 /* ; */"));
}

static void a_long_statement_is_read_whole(void **state) {
    fixture *f = *state;
    silt_session *session = open_session(f);
    const char *script =
        silt_arena_format(&f->arena, "SELECT 1; SELECT length(';%20000s'); SELECT 3", ";");
    const char *const answers[] = {"{1}", "{20001}", "{3}"};
    for (size_t i = 0, offset = 0; i < COUNT_OF(answers); i++) {
        struct ArrowArrayStream rows;
        assert_ok(silt_session_run_next(session, script, &offset, NULL, &rows, NULL, &f->error));
        assert_string_equal(text_of(f, &rows), answers[i]);
    }
    silt_session_free(session);
}

static void registered_rows_outlive_their_view_and_session(void **state) {
    fixture *f = *state;
    silt_session *session = open_session(f);
    struct ArrowArrayStream given, first, second;
    assert_ok(
        silt_stream_export(rows_stream(f, "a array<int>", "[[[1]], [null]]"), &given, &f->error));
    assert_ok(silt_session_register(session, "my rows", &given, &f->error));
    assert_ok(silt_session_run(session, "SELECT * FROM `MY ROWS`;", NULL, &first, NULL, &f->error));
    assert_ok(silt_session_run(session, "SELECT count(a) FROM `my rows`", NULL, &second, NULL,
                               &f->error));
    silt_session_free(session);
    assert_string_equal(text_of(f, &first), "{[1]}, {null}");
    assert_string_equal(text_of(f, &second), "{1}");
}

static void *insert_rows(void *session) {
    bool all_well = succeeds(session, "CREATE TABLE IF NOT EXISTS t (a INT)");
    for (int i = 0; i < 3; i++)
        all_well = all_well && succeeds(session, "CREATE OR REPLACE TEMP VIEW v AS SELECT 1") &&
                   succeeds(session, "INSERT INTO t SELECT * FROM v");
    return all_well ? session : NULL;
}

static void a_kept_query_holds_the_views_that_it_named(void **state) {
    fixture *f = *state;
    silt_session *session = open_session(f);
    assert_true(succeeds(session, "CREATE TEMP VIEW v AS SELECT 1 AS n"));
    assert_ok(silt_session_keep(session, ".first", "SELECT n FROM v;", NULL, &f->error));
    assert_ok(silt_session_keep(session, "v", "SELECT n + 1 AS n FROM v", NULL, &f->error));
    assert_ok(
        silt_session_keep(session, "both", "TABLE `.first` UNION ALL TABLE v", NULL, &f->error));
    assert_fails(silt_session_keep(session, "both", "SELECT m FROM v", NULL, &f->error),
                 SILT_NOT_FOUND, "`m`");
    assert_ok(silt_session_keep(session, "dropped", "DROP VIEW v", NULL, &f->error));

    struct ArrowArrayStream rows;
    assert_ok(silt_session_run(session, "TABLE `both`", NULL, &rows, NULL, &f->error));
    assert_string_equal(text_of(f, &rows), "{1}, {2}");
    assert_ok(silt_session_run(session, "SHOW TABLES", NULL, &rows, NULL, &f->error));
    assert_string_equal(text_of(f, &rows), "{, both, true}, {, dropped, true}");
    silt_session_free(session);
}

static void threads_and_a_forked_child_share_a_session(void **state) {
    fixture *f = *state;
    silt_session *session = open_session(f);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, insert_rows, session), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    skip_rest_under_thread_sanitizer(); /* It lets no child of a threaded process start threads. */
    if (fork() == 0) _exit(insert_rows(session) == NULL);
    int status;
    wait(&status);
    assert_int_equal(status, 0);

    struct ArrowArrayStream rows;
    assert_ok(silt_session_run(session, "SELECT sum(a) FROM t", NULL, &rows, NULL, &f->error));
    assert_string_equal(text_of(f, &rows), "{15}");
    silt_session_free(session);
}

static void an_unknown_name_may_be_longer_than_its_message(void **state) {
    fixture *f = *state;
    silt_session *session = open_session(f);
    const char *column = silt_arena_format(&f->arena, "SELECT c%04000d", 0);
    const char *table = silt_arena_format(&f->arena, "SELECT 1 FROM t%04000d", 0);
    assert_fails(silt_session_run(session, column, NULL, NULL, NULL, &f->error), SILT_NOT_FOUND,
                 "no column `c000");
    assert_fails(silt_session_run(session, table, NULL, NULL, NULL, &f->error), SILT_NOT_FOUND,
                 "no table or view");
    silt_session_free(session);
}

static void a_load_that_makes_a_named_table_follows_its_options(void **state) {
    fixture *f = *state;
    silt_session *session = open_session(f);
    fixture_put(f, "in.csv", "a\n1\n");
    const char *paths[] = {fixture_path(f, "in.csv"), NULL};
    silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    options.mode = SILT_MODE_APPEND;
    options.codec = SILT_WRITE_ZSTD;
    options.name = "sales";
    options.user_metadata = "nightly";
    options.app_transactions = (const char *[]){"loader", "7", NULL};
    for (int attempt = 0; attempt < 2; attempt++)
        assert_ok(silt_session_load(session, "t", paths, NULL, &options, NULL, &f->error));

    struct ArrowArrayStream rows;
    assert_ok(silt_session_run(session, "SELECT * FROM t", NULL, &rows, NULL, &f->error));
    assert_string_equal(text_of(f, &rows), "{1}");
    const char *commit = fixture_get(f, "w/t/_delta_log/00000000000000000000.json").data;
    assert_non_null(strstr(commit, "zstd.parquet"));
    assert_non_null(strstr(commit, "\"name\":\"sales\""));
    assert_non_null(strstr(commit, "\"userMetadata\":\"nightly\""));
    silt_session_free(session);
}

static void converting_reports_what_it_found(void **state) {
    fixture *f = *state;
    silt_session *session = open_session(f);
    assert_true(
        succeeds(session, "CREATE TABLE t PARTITIONED BY (p) AS VALUES (1, 7), (2, 8) AS v(a, p)"));
    silt_session_free(session);
    const char *path = fixture_path(f, "w/t");
    assert_ok(f->store->ops->remove_tree(f->store, fixture_path(f, "w/t/_delta_log"), &f->error));

    silt_convert_options options = SILT_CONVERT_OPTIONS_INIT;
    options.partitioned_by = "p BIGINT";
    options.infer_partitions = true;
    assert_fails(silt_convert(path, &options, NULL, &f->error), SILT_INVALID, "two ways");
    options.infer_partitions = false;
    for (int attempt = 0; attempt < 2; attempt++) {
        silt_convert_result *result;
        assert_ok(silt_convert(path, &options, &result, &f->error));
        assert_int_equal(result->was_delta, attempt);
        assert_int_equal(result->rows, attempt ? 0 : 2);
        assert_string_equal(result->schema, "a INT, p BIGINT");
        assert_string_equal(result->partitioned_by, "p BIGINT");
        silt_free(result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(options_are_read_by_their_size),
        FIXTURE_TEST(a_script_runs_until_its_first_mistake),
        FIXTURE_TEST(a_long_statement_is_read_whole),
        FIXTURE_TEST(registered_rows_outlive_their_view_and_session),
        FIXTURE_TEST(a_kept_query_holds_the_views_that_it_named),
        FIXTURE_TEST(threads_and_a_forked_child_share_a_session),
        FIXTURE_TEST(an_unknown_name_may_be_longer_than_its_message),
        FIXTURE_TEST(a_load_that_makes_a_named_table_follows_its_options),
        FIXTURE_TEST(converting_reports_what_it_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
