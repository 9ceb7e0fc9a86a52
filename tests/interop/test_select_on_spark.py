"""Queries give the column names, types and rows that they give in Spark."""

import pyarrow as pa
import pytest

import silt

T = (
    "VALUES (1, 'x', 1.50, 1Y, 0.5F), (2, 'y', 20.25, 2Y, NULL), (3, 'x', NULL, 3Y, 1.5F),"
    " (NULL, NULL, 0.10, NULL, 2.5F) AS t(a, b, c, d, e)"
)
QUERIES = [
    f"SELECT sum(a), sum(c), sum(d), sum(e), avg(a), avg(c), avg(e), mean(d), sum('1') FROM {T}",
    f"SELECT count(*), count(1), count(b), count(DISTINCT a, b), count(NULL) FROM {T}",
    f"SELECT min(b), max(c), min(d), MAX(t.E), sum(DISTINCT a % 2), sum(NULL) FROM {T}",
    f"SELECT sum(a) FILTER (WHERE b = 'x'), count(*) + 1, max(array(a, 1)) FROM {T}",
    "SELECT avg(CAST(id AS DECIMAL(36, 0))), avg(CAST(id / 7 AS DECIMAL(38, 36))) FROM range(5)",
    f"SELECT A, t.B, a + 1, -a, 1, 'text' FROM {T} ORDER BY a",
    f"SELECT * EXCEPT (b, d), a + 1 AS f, f * 2 AS g FROM {T} ORDER BY ALL DESC",
    f"SELECT b, sum(a) AS a FROM {T} GROUP BY b HAVING a > 2 ORDER BY a",
    f"SELECT a % 2 AS a, count(*) FROM {T} GROUP BY a HAVING a > 1 ORDER BY 1",
    f"SELECT upper(b) AS u, count(*) FROM {T} GROUP BY u ORDER BY max(c) DESC",
    f"SELECT 1, count(*) FROM {T} WHERE false GROUP BY ALL",
    f"SELECT -a AS a FROM {T} ORDER BY a + 1, c",
    f"SELECT DISTINCT b FROM {T} ORDER BY b DESC NULLS FIRST LIMIT 2 OFFSET 1",
    "SELECT s.*, s.x, t.s.x + 1 FROM VALUES (named_struct('x', 1, 'y', 'a')) AS t(s)",
    "VALUES (1, 1.5, NULL, 1Y), (2L, 100, 'a', 1.5D)",
    "SELECT 1 AS a, 'x' AS b UNION ALL SELECT 2.5, NULL ORDER BY a",
    "WITH u(n) AS (SELECT * FROM range(7, 0, -3)) SELECT u.n FROM u ORDER BY n",
]


def described(table):
    return [
        (name, str(column.type).replace(" not null", ""), column.to_pylist())
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]


@pytest.mark.parametrize("query", QUERIES)
def test_queries_agree_with_spark(spark, query):
    assert described(pa.table(silt.sql(query))) == described(spark.sql(query).toArrow())
