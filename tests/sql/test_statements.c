#include "support/statements.h"

#include <unistd.h>

static void clauses_come_in_any_order(void **state) {
    fixture *f = *state;
    run(f, "create table T (a int not null comment 'the a', p string) tblproperties (x.y = 1, 'z' "
           "true) "
           "comment 'about' options (path 'here') partitioned by (d date, P string) using delta");
    assert_rows("DESC t", "{a, int, the a}, {p, string, null}, {d, date, null}, "
                          "{# Partition Information, , }, {# col_name, data_type, comment}, "
                          "{d, date, null}, {p, string, null}");
    assert_rows("SHOW TBLPROPERTIES delta.`here`",
                "{delta.minReaderVersion, 1}, {delta.minWriterVersion, 2}, {x.y, 1}, {z, true}");
    assert_rows("SHOW TBLPROPERTIES t (x.y)", "{x.y, 1}");
    assert_rows("SHOW COLUMNS IN t FROM default", "{a}, {p}, {d}");
    assert_rows("DESCRIBE t A", "{col_name, a}, {data_type, int}, {comment, the a}");
    assert_non_null(
        strstr(run(f, "DESCRIBE EXTENDED t"), "{Type, EXTERNAL, }, {Comment, about, }"));
    assert_non_null(
        strstr(run(f, "DESCRIBE DETAIL 'here'"),
               "[d, p], [], 0, 0, {x.y -> 1, z -> true}, 1, 2, [appendOnly, invariants]"));
}

static void a_failed_create_leaves_nothing(void **state) {
    fixture *f = *state;
    static const char *const cases[][2] = {
        {"CREATE TABLE t (a INT, b INT) PARTITIONED BY (c) LOCATION 'x/y'", "`c`"},
        {"CREATE TABLE t (a INT, b INT) PARTITIONED BY (b STRING)", "`b`"},
        {"CREATE TABLE t (a INT, b INT) PARTITIONED BY (b, c INT)", "with and without types"},
        {"CREATE TABLE t (a INT, A INT)", "A"},
        {"CREATE TABLE t (a INT) TBLPROPERTIES ('delta.apendOnly' = true)", "delta.apendOnly"},
        {"CREATE TABLE t (a INT) TBLPROPERTIES (k = 1, k = 2)", "'k'"},
        {"CREATE TABLE t (a INT) LOCATION 'x' LOCATION 'y'", "twice"},
        {"CREATE TABLE t (a INT) LOCATION ''", "empty"},
        {"CREATE TABLE t (a INT) LOCATION 'file/y'", "file/y"},
        {"CREATE TABLE t (a INT) LOCATION '.'", "not empty"},
        {"CREATE TABLE t (a INT) nonsense", "nonsense"},
        {"CREATE TABLE t (a INT) AS SELECT 1", "AS SELECT"},
        {"CREATE TABLE t LOCATION 'x'", "no Delta table"},
        {"CREATE TABLE t", "needs columns"},
        {"CREATE TABLE `../t` (a INT)", "not a valid name"},
        {"CREATE TABLE none.t (a INT)", "`none`"},
        {"CREATE TABLE t AS SELECT 1 / n AS r FROM VALUES (1), (0) AS v(n)", "zero"},
        {"CREATE TABLE t AS SELECT * FROM missing", "`missing`"},
        {"CREATE TABLE t USING PARQUET LOCATION 'x'", "no file or folder"},
        {"REPLACE TABLE t (a INT)", "`t`"},
    };
    fixture_put(f, "file", "in the way");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        refused(f, cases[i][0], cases[i][1]);
        assert_false(fixture_exists(f, "w") || fixture_exists(f, "x"));
    }
}

static void a_table_that_cannot_be_named_is_taken_back(void **state) {
    fixture *f = *state;
    assert_int_equal(symlink("nowhere", "w"), 0);
    refused(f, "CREATE TABLE t LOCATION 'x/y' AS SELECT 1 AS a", "/w");
    assert_false(fixture_exists(f, "x"));
}

static void what_is_not_built_is_refused_by_name(void **state) {
    fixture *f = *state;
    static const char *const cases[][2] = {
        {"VACUUM t USING INVENTORY u", "USING INVENTORY"},
        {"SET spark.sql.ansi.enabled = false", "spark.sql.ansi.enabled"},
        {"CREATE TABLE u DEEP CLONE t", "DEEP CLONE"},
        {"CREATE TABLE u (a INT) USING csv", "csv"},
        {"CREATE TABLE u (a INT) OPTIONS (mergeSchema true)", "mergeSchema"},
        {"CREATE DATABASE d LOCATION 'x'", "LOCATION"},
        {"CREATE VIEW v AS SELECT 1", "TEMPORARY"},
    };
    run(f, "CREATE TABLE t (a INT) PARTITIONED BY (p INT)");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        refused(f, cases[i][0], cases[i][1]);
        assert_int_equal(f->error.status, SILT_UNSUPPORTED);
    }
    refused(f, "DROP TABLE t u", "the end of the statement");
    assert_rows("SHOW TABLES", "{default, t, false}");
}

static void inserted_columns_go_by_position_list_or_name(void **state) {
    fixture *f = *state;
    run(f, "CREATE TABLE t (a BIGINT, p INT, s STRUCT<x: INT, y: INT>) PARTITIONED BY (p)");
    run(f, "INSERT INTO t VALUES (1, 10, struct(1, 2))");
    run(f, "INSERT INTO TABLE t (P, a) VALUES (9, 2)");
    run(f, "INSERT INTO t BY NAME SELECT named_struct('y', 4, 'x', 3) AS s, 3 AS A");
    run(f, "INSERT INTO t PARTITION (p = '9') (SELECT 4, struct(5, 6))");
    run(f, "INSERT INTO t PARTITION (p) SELECT 5, 10, NULL");
    run(f, "INSERT INTO t PARTITION (p = 9) (a) VALUES (6)");
    assert_rows("SELECT * FROM t ORDER BY a", "{1, 10, {1, 2}}, {2, 9, null}, {3, null, {3, 4}}, "
                                              "{4, 9, {5, 6}}, {5, 10, null}, {6, 9, null}");
    assert_rows("SHOW PARTITIONS t", "{null}, {9}, {10}");
    assert_rows("SHOW PARTITIONS t PARTITION (p = 10)", "{10}");

    refused(f, "INSERT INTO t SELECT 1, 2", "2 column(s)");
    refused(f, "INSERT INTO t (a, A) VALUES (1, 2)", "twice");
    refused(f, "INSERT INTO t PARTITION (p = 1) (p) VALUES (1)", "twice");
    refused(f, "INSERT INTO t PARTITION (p = 1) BY NAME SELECT 2 AS p", "`p`");
    refused(f, "INSERT INTO t PARTITION (p = 1.5) (a) VALUES (1)", "1.5");
    refused(f, "INSERT INTO t PARTITION (a = 1) VALUES (1, NULL)", "not a partition column");
    refused(f, "INSERT INTO t (b) VALUES (1)", "`b`");
    run(f, "INSERT OVERWRITE t SELECT * FROM t WHERE a = 2");
    assert_rows("SELECT * FROM t", "{2, 9, null}");
    assert_rows("SHOW PARTITIONS t", "{9}");
}

static void replacing_keeps_history_and_a_failure_keeps_the_rows(void **state) {
    fixture *f = *state;
    run(f, "CREATE OR REPLACE TABLE t AS SELECT 1 AS a");
    refused(f, "CREATE OR REPLACE TABLE t AS SELECT a / (a - 1) AS b FROM t", "zero");
    refused(f, "REPLACE TABLE t (b INT) LOCATION 'elsewhere'", "leave out LOCATION");
    run(f, "CREATE OR REPLACE TABLE t PARTITIONED BY (b) AS SELECT a + 1 AS b, 'x' AS c FROM t");
    run(f, "CREATE TABLE IF NOT EXISTS t AS SELECT * FROM missing");
    assert_rows("SELECT * FROM t", "{2, x}");
    run(f, "REPLACE TABLE t (d DATE)");
    assert_rows("SELECT count(*) FROM t", "{0}");
    assert_rows("SELECT * FROM t VERSION AS OF 0", "{1}");
    const char *history = run(f, "DESCRIBE HISTORY t LIMIT 2");
    assert_non_null(strstr(history, ", REPLACE TABLE, "));
    assert_non_null(strstr(history, "}, {1, "));
    assert_null(strstr(history, "}, {0, "));
}

static void a_location_with_a_table_is_compared_and_named(void **state) {
    fixture *f = *state;
    run(f, "CREATE TABLE delta.`x` (a INT, p INT) PARTITIONED BY (p) TBLPROPERTIES (k = 1)");
    run(f, "INSERT INTO delta.`x` VALUES (1, 2)");
    refused(f, "CREATE TABLE delta.`x` (a INT, p INT)", "already");
    refused(f, "CREATE TABLE t (a INT) LOCATION 'x'", "column 2 is `p` int");
    refused(f, "CREATE TABLE t (a INT, p INT) LOCATION 'x'", "partitioned by (p)");
    refused(f, "CREATE TABLE t LOCATION 'x' TBLPROPERTIES (k = 2)", "'k'");
    refused(f, "CREATE TABLE t LOCATION 'x' AS SELECT 1 AS a", "not empty");
    run(f, "CREATE TABLE t LOCATION 'x'");
    run(f, "DROP TABLE t");
    assert_rows("SELECT * FROM delta.`x`", "{1, 2}");

    run(f, "CREATE TABLE delta.`w/stray` AS SELECT 1 AS a");
    refused(f, "CREATE TABLE stray (a INT)", "not empty");
    refused(f, "CREATE OR REPLACE TABLE stray AS SELECT 2 AS a", "not empty");
}

static void names_are_found_in_the_current_database(void **state) {
    fixture *f = *state;
    run(f, "CREATE SCHEMA shop COMMENT 'goods'");
    run(f, "CREATE DATABASE IF NOT EXISTS SHOP");
    run(f, "USE Shop");
    run(f, "CREATE TABLE sales AS SELECT 1 AS a");
    run(f, "CREATE TABLE history (a INT)");
    assert_rows("DESCRIBE history", "{a, int, null}");
    assert_rows("SHOW TABLES LIKE 'x|S*'", "{shop, sales, false}");
    refused(f, "SELECT * FROM sale", "did you mean `sales`");
    run(f, "USE default");
    assert_rows("SELECT shop.sales.a FROM spark_catalog.shop.sales", "{1}");
    assert_rows("SHOW DATABASES", "{default}, {shop}");
    assert_non_null(strstr(run(f, "DESCRIBE DATABASE shop"), "{Comment, goods}"));
    run(f, "DROP TABLE shop.sales");
    assert_false(fixture_exists(f, "w/shop.db/sales"));
    run(f, "DROP SCHEMA shop CASCADE");
    run(f, "DROP TABLE IF EXISTS shop.sales");
    run(f, "DROP DATABASE IF EXISTS shop");
    refused(f, "USE shop", "does not exist");
}

static void a_database_may_be_called_as_a_text_format(void **state) {
    fixture *f = *state;
    fixture_put(f, "events", "{\"b\": true}\n");
    assert_rows("SELECT * FROM json.events", "{true}");
    assert_rows("DESCRIBE json.events", "{b, boolean, null}");
    run(f, "CREATE DATABASE json");
    assert_rows("SELECT * FROM json.events", "{true}");
    run(f, "CREATE TABLE json.events AS VALUES (1), (2) AS v(a)");
    run(f, "INSERT OVERWRITE json.events WITH (replaceWhere = 'a > 1') VALUES (3)");
    assert_rows("SELECT * FROM json.events ORDER BY a", "{1}, {3}");
    assert_rows("DESCRIBE json.events", "{a, int, null}");
    assert_rows("SELECT * FROM json.`./events`", "{true}");
}

static void views_follow_their_tables_and_cannot_read_themselves(void **state) {
    fixture *f = *state;
    run(f, "CREATE TABLE t (a INT)");
    run(f, "CREATE TEMP VIEW v (b) AS SELECT a + 1 FROM t -- a remark");
    run(f, "CREATE TEMPORARY VIEW u AS SELECT * FROM v");
    run(f, "INSERT INTO t VALUES (1)");
    assert_rows("SELECT b FROM u", "{2}");
    assert_rows("DESCRIBE v", "{b, int, null}");
    refused(f, "CREATE TEMP VIEW V AS SELECT 1", "already exists");
    refused(f, "CREATE OR REPLACE TEMP VIEW v AS SELECT * FROM u", "read itself");
    refused(f, "CREATE TEMP VIEW x AS SELECT c FROM t", "`c`");
    refused(f, "INSERT INTO v VALUES (1)", "temporary view");
    run(f, "DROP VIEW u");
    assert_rows("SHOW TABLES", "{default, t, false}, {, v, true}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SQL_TEST(clauses_come_in_any_order),
        SQL_TEST(a_failed_create_leaves_nothing),
        SQL_TEST(a_table_that_cannot_be_named_is_taken_back),
        SQL_TEST(what_is_not_built_is_refused_by_name),
        SQL_TEST(inserted_columns_go_by_position_list_or_name),
        SQL_TEST(replacing_keeps_history_and_a_failure_keeps_the_rows),
        SQL_TEST(a_location_with_a_table_is_compared_and_named),
        SQL_TEST(names_are_found_in_the_current_database),
        SQL_TEST(a_database_may_be_called_as_a_text_format),
        SQL_TEST(views_follow_their_tables_and_cannot_read_themselves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
