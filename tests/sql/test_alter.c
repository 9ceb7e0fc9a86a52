#include "support/statements.h"

#include <silt/alter.h>

#include <stdio.h>

#define MAPPED "'delta.columnMapping.mode' = 'name'"
#define WIDENING "'delta.enableTypeWidening' = true"

#define assert_shows(statement, words)                                                             \
    do {                                                                                           \
        const char *shown_ = run(f, statement);                                                    \
        if (!strstr(shown_, words)) fail_msg("no '%s' in: %s", words, shown_);                     \
    } while (0)
#define assert_logged(words) assert_shows("DESCRIBE HISTORY t LIMIT 1", words)

static void properties_and_the_comment_are_set_and_unset(void **state) {
    fixture *f = *state;
    run(f, "CREATE TABLE t (a INT) TBLPROPERTIES (old = 1)");
    run(f, "ALTER TABLE t SET TBLPROPERTIES ('DELTA.appendonly' = true, own 'x')");
    run(f, "ALTER TABLE t UNSET TBLPROPERTIES (old, missing)");
    assert_logged("UNSET TBLPROPERTIES, {properties -> [\"old\",\"missing\"], ifExists -> true}");
    run(f, "COMMENT ON TABLE t IS 'about'");
    assert_shows("DESCRIBE EXTENDED t", "{Comment, about, }");
    assert_rows("SHOW TBLPROPERTIES t", "{delta.appendOnly, true}, {delta.minReaderVersion, 1}, "
                                        "{delta.minWriterVersion, 2}, {own, x}");
    run(f, "COMMENT ON TABLE t IS NULL");
    assert_null(strstr(run(f, "DESCRIBE EXTENDED t"), "Comment"));
}

static void fields_are_reached_through_arrays_and_maps(void **state) {
    fixture *f = *state;
    run(f, "CREATE TABLE t TBLPROPERTIES (" MAPPED ", " WIDENING ") AS SELECT 1 AS id, "
           "map(1, array(named_struct('a', 2, 'b', 3))) AS m");
    run(f, "ALTER TABLE t ADD COLUMNS (m.value.element.c DATE FIRST, n INT COMMENT 'x' AFTER id)");
    run(f, "ALTER TABLE t RENAME COLUMN M.value.element.A TO `the a`");
    assert_logged("newColumnPath -> M.value.element.`the a`");
    run(f, "ALTER TABLE t DROP COLUMNS IF EXISTS (m.value.element.b, missing.too)");
    run(f, "ALTER TABLE t ALTER COLUMN m.key TYPE BIGINT, id AFTER m");
    run(f, "ALTER TABLE t CHANGE COLUMN n n BIGINT COMMENT 'y' AFTER m");
    assert_rows("DESCRIBE t", "{m, map<bigint,array<struct<c:date,`the a`:int>>>, null}, "
                              "{n, bigint, y}, {id, int, null}");
    assert_rows("SELECT * FROM t", "{{1 -> [{null, 2}]}, null, 1}");
}

static void lengths_stay_with_their_strings(void **state) {
    fixture *f = *state;
    run(f, "CREATE TABLE t (s STRUCT<a: STRING, b: VARCHAR(1)>) TBLPROPERTIES (" MAPPED ")");
    run(f, "ALTER TABLE t ADD COLUMN s.c ARRAY<VARCHAR(2)> FIRST");
    run(f, "ALTER TABLE t DROP COLUMN s.a");
    refused(f, "INSERT INTO t SELECT struct(array('abc'), 'a')", "varchar(2)");
    refused(f, "INSERT INTO t SELECT struct(array('ab'), 'ab')", "varchar(1)");
    refused(f, "ALTER TABLE t ALTER s.c.element TYPE VARCHAR(1)", "from varchar(2) to varchar(1)");
    run(f, "ALTER TABLE t ALTER s.c.element TYPE STRING, s.b TYPE VARCHAR(2)");
    run(f, "INSERT INTO t SELECT struct(array('abc'), 'ab')");
}

static void a_refused_change_commits_nothing(void **state) {
    fixture *f = *state;
    static const char *const cases[][2] = {
        {"ADD COLUMNS (x INT, A INT)", "already has"},
        {"ADD COLUMN x INT NOT NULL", "NOT NULL"},
        {"ADD COLUMN x STRUCT<y: INT NOT NULL>", "NOT NULL"},
        {"ADD COLUMN x INT DEFAULT 1", "SET DEFAULT"},
        {"ADD COLUMN x INT GENERATED ALWAYS AS (a)", "generated"},
        {"ADD COLUMN a.x INT", "name a struct"},
        {"ADD COLUMN m.x INT", "map.value.field"},
        {"ADD COLUMN x INT AFTER missing", "`missing`"},
        {"RENAME COLUMN s TO M", "already has"},
        {"RENAME COLUMN a TO x", "positive"},
        {"RENAME COLUMN m.key TO x", "directly in"},
        {"DROP COLUMN a", "positive"},
        {"DROP COLUMN b", "generated column g"},
        {"DROP COLUMN p", "partition"},
        {"DROP COLUMN s.only", "the last"},
        {"DROP COLUMN missing", "`missing`"},
        {"ALTER COLUMN a TYPE BIGINT", "positive"},
        {"ALTER COLUMN g TYPE BIGINT", "generated"},
        {"ALTER COLUMN p TYPE SMALLINT", "from int to smallint"},
        {"ALTER COLUMN p TYPE STRING", "from int to string"},
        {"ALTER COLUMN s TYPE STRUCT<only: BIGINT>", "by its path"},
        {"ALTER COLUMN m.key DROP NOT NULL", "directly in"},
        {"ALTER COLUMN p SET NOT NULL", "CHECK (p IS NOT NULL)"},
        {"ALTER COLUMN s.only SET DEFAULT 1", "only columns"},
        {"ALTER COLUMN p SYNC IDENTITY", "not an identity"},
        {"ALTER COLUMN p", "TYPE, COMMENT"},
        {"ADD CONSTRAINT Positive CHECK (a > 1)", "already has"},
        {"ADD CONSTRAINT large CHECK (a > 1)", "large"},
        {"DROP CONSTRAINT missing", "IF EXISTS"},
        {"SET TBLPROPERTIES ('delta.constraints.x' = 'a > 1')", "ADD CONSTRAINT"},
        {"SET TBLPROPERTIES ('delta.apendOnly' = true)", "delta.appendOnly"},
        {"SET TBLPROPERTIES ('delta.columnMapping.mode' = 'none')", "mapping"},
        {"UNSET TBLPROPERTIES ('delta.columnMapping.mode')", "mapping"},
        {"CLUSTER BY (a)", "partition"},
        {"DROP FEATURE deletionVectors", "deletionVectors"},
        {"SET LOCATION 'x'", "SET LOCATION"},
    };
    run(f,
        "CREATE TABLE t (a INT, g INT GENERATED ALWAYS AS (b + 1), b INT, s STRUCT<only: INT>, m "
        "MAP<INT, INT>) PARTITIONED BY (p INT) TBLPROPERTIES (" MAPPED ", " WIDENING ")");
    run(f, "INSERT INTO t (a) VALUES (1)");
    run(f, "ALTER TABLE t ADD CONSTRAINT positive CHECK (a > 0)");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refused(f, silt_arena_format(&f->arena, "ALTER TABLE t %s", cases[i][0]), cases[i][1]);
    run(f, "ALTER TABLE t DROP CONSTRAINT IF EXISTS missing");
    assert_logged("ADD CONSTRAINT, {name -> positive, expr -> a > 0}");
    run(f, "ALTER TABLE t DROP CONSTRAINT POSITIVE");
    run(f, "INSERT INTO t (a) VALUES (-1)");
}

static void partitioning_and_statistics_follow_their_columns(void **state) {
    fixture *f = *state;
    run(f, "CREATE TABLE t (a INT, b INT) PARTITIONED BY (p INT) "
           "TBLPROPERTIES ('delta.dataSkippingStatsColumns' = 'a,b')");
    run(f, "INSERT INTO t VALUES (1, 2, 3)");
    refused(f, "ALTER TABLE t ALTER p TYPE BIGINT", "delta.enableTypeWidening");
    run(f, "ALTER TABLE t SET TBLPROPERTIES (" MAPPED ", " WIDENING ")");
    run(f, "ALTER TABLE t RENAME COLUMN p TO q");
    run(f, "ALTER TABLE t ALTER q FIRST, q TYPE BIGINT");
    run(f, "ALTER TABLE t RENAME COLUMN a TO c");
    run(f, "ALTER TABLE t DROP COLUMN b");
    run(f, "INSERT INTO t VALUES (4, 5)");
    assert_rows("SELECT * FROM t WHERE q > 2 ORDER BY q", "{3, 1}, {4, 5}");
    assert_rows("SHOW PARTITIONS t", "{3}, {4}");
    assert_shows("SHOW TBLPROPERTIES t", "{delta.dataSkippingStatsColumns, c}");
}

static void clustering_follows_and_protects_its_columns(void **state) {
    fixture *f = *state;
    run(f,
        "CREATE TABLE t (a INT, s STRUCT<b: INT>) CLUSTER BY (a, S.b) TBLPROPERTIES (" MAPPED ")");
    run(f, "ALTER TABLE t RENAME COLUMN s.b TO c");
    assert_shows("DESCRIBE DETAIL t", "[], [a, s.c]");
    assert_shows("DESCRIBE EXTENDED t", "clusteringColumns=[[\"a\"],[\"s\",\"c\"]]");
    refused(f, "ALTER TABLE t DROP COLUMN s", "cluster");
    refused(f, "ALTER TABLE t CLUSTER BY (a.x)", "not a struct");
    refused(f, "CREATE TABLE u CLUSTER BY (a) LOCATION 'w/t'", "clustered by");
    run(f, "ALTER TABLE t CLUSTER BY NONE");
    assert_logged("{oldClusteringColumns -> a,s.c, newClusteringColumns -> }");
    run(f, "ALTER TABLE t DROP COLUMN s");
    run(f, "ALTER TABLE t CLUSTER BY (a)");
    run(f, "REPLACE TABLE t (z INT)");
    assert_shows("DESCRIBE DETAIL t", "[], [], 0");
}

static void defaults_and_identities_shape_later_rows(void **state) {
    fixture *f = *state;
    run(f, "CREATE TABLE t (id BIGINT GENERATED BY DEFAULT AS IDENTITY, a INT NOT NULL, b INT) "
           "TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')");
    run(f, "INSERT INTO t (id, a) VALUES (50, 1)");
    run(f, "ALTER TABLE t ALTER COLUMN id SYNC IDENTITY");
    refused(f, "ALTER TABLE t ALTER b SET DEFAULT a", "DEFAULT of column b");
    run(f, "ALTER TABLE t ALTER a DROP NOT NULL, b SET DEFAULT 1 + 1");
    assert_shows("DESCRIBE EXTENDED t", "{# Column Default Values, , }, {b, int, 1 + 1}");
    run(f, "INSERT INTO t (a) VALUES (NULL)");
    run(f, "ALTER TABLE t ALTER b DROP DEFAULT");
    run(f, "INSERT INTO t (a) VALUES (3)");
    assert_rows("SELECT * FROM t ORDER BY id", "{50, 1, null}, {51, null, 2}, {52, 3, null}");
}

static void renaming_moves_only_a_managed_table(void **state) {
    fixture *f = *state;
    run(f, "CREATE DATABASE d");
    run(f, "CREATE TABLE t AS SELECT 1 AS a");
    run(f, "CREATE TABLE e LOCATION 'outside' AS SELECT 2 AS a");
    run(f, "CREATE TABLE delta.`w/taken` AS SELECT 3 AS a");
    refused(f, "ALTER TABLE t RENAME TO E", "already exists");
    refused(f, "ALTER TABLE t RENAME TO taken", "cannot move");
    refused(f, "ALTER TABLE t RENAME TO `../x`", "not a valid name");
    refused(f, "ALTER TABLE delta.`outside` RENAME TO x", "not a path");
    run(f, "ALTER TABLE t RENAME TO d.U");
    run(f, "ALTER TABLE d.u RENAME TO v");
    run(f, "ALTER TABLE e RENAME TO t");
    assert_rows("SELECT * FROM d.v", "{1}");
    assert_rows("SELECT * FROM t", "{2}");
    assert_false(fixture_exists(f, "w/t"));

    /* As after a crash between moving the folder and changing the name. */
    assert_int_equal(rename("w/d.db/v", "w/d.db/x"), 0);
    run(f, "ALTER TABLE d.v RENAME TO x");
    assert_rows("SELECT * FROM d.x", "{1}");
}

static void a_handle_alters_the_version_that_it_read(void **state) {
    fixture *f = *state;
    run(f, "CREATE TABLE t (a INT, s STRUCT<b: INT>)");
    silt_table *table;
    int64_t version;
    silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    options.user_metadata = "why";
    assert_ok(silt_table_open("w/t", NULL, &table, &f->error));
    assert_fails(silt_table_alter(table, "ADD COLUMN c INT; DROP TABLE t", NULL, NULL, &f->error),
                 SILT_INVALID, "nothing more");
    assert_fails(silt_table_add_columns(table, "a DATE", NULL, NULL, &f->error), SILT_INVALID,
                 "already has");
    assert_fails(silt_table_set_column_metadata(
                     table, "s.b", (const char *[]){"delta.columnMapping.id", "1", NULL}, NULL,
                     NULL, &f->error),
                 SILT_INVALID, "by hand");
    assert_ok(
        silt_table_add_columns(table, "a INT, s STRUCT<c: DATE>", &options, &version, &f->error));
    assert_int_equal(version, 1);
    assert_logged("why");
    assert_rows("DESCRIBE t", "{a, int, null}, {s, struct<b:int,c:date>, null}");
    assert_int_equal(silt_table_alter(table, "ADD COLUMN d INT", NULL, NULL, &f->error),
                     SILT_CONFLICT);
    silt_table_free(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SQL_TEST(properties_and_the_comment_are_set_and_unset),
        SQL_TEST(fields_are_reached_through_arrays_and_maps),
        SQL_TEST(lengths_stay_with_their_strings),
        SQL_TEST(a_refused_change_commits_nothing),
        SQL_TEST(partitioning_and_statistics_follow_their_columns),
        SQL_TEST(clustering_follows_and_protects_its_columns),
        SQL_TEST(defaults_and_identities_shape_later_rows),
        SQL_TEST(renaming_moves_only_a_managed_table),
        SQL_TEST(a_handle_alters_the_version_that_it_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
