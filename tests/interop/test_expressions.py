"""Evaluates expressions in silt and in Spark: types and values agree, or both fail."""

import itertools
import re
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pytest
from pyspark.errors import PySparkException

import silt
from silt.exceptions import DeltaError

COLUMNS = {
    "id INT": ["1", "2", "3", "4"],
    "t BOOLEAN": ["true", "false", "true", "false"],
    "b TINYINT": ["1", "0", "-128", "127"],
    "h SMALLINT": ["12", "-1", "-32768", "300"],
    "i INT": ["7", "0", "-2147483648", "-15"],
    "l BIGINT": ["7", "-25", "9223372036854775807", "-9223372036854775808"],
    "f FLOAT": ["1.1", "'-0.0'", "'NaN'", "-3e38"],
    "r DOUBLE": ["2.5", "0", "'NaN'", "'-Infinity'"],
    "n DECIMAL(5,2)": ["1.5", "0", "-999.99", "12.25"],
    "w DECIMAL(38,10)": ["1.1", "-0.0000000005", "9999999999999999999999999999.95", "-2.5"],
    "s STRING": ["'abc'", "''", "'Héllo 😀 wörld'", "' a,b,,5%c '"],
    "p STRING": ["'b'", "''", "'H%'", "'a,b'"],
    "num STRING": ["'2'", "' -3 '", "'2.5'", "'two'"],
    "bin BINARY": ["x'616263'", "x''", "x'C3A9'", "x'00'"],
    "d DATE": ["'2024-02-29'", "'1969-12-31'", "'2021-01-03'", "'2024-03-10'"],
    "ts TIMESTAMP": [
        "'2024-03-09 07:30:00.123456Z'",
        "'1969-12-31 23:59:59.5Z'",
        "'2024-11-03 06:30:00Z'",
        "'2024-12-31 00:00:00Z'",
    ],
    "ntz TIMESTAMP_NTZ": [
        "'2024-03-10 02:30:00'",
        "'1900-01-31 12:00:00.25'",
        "'2024-11-03 01:30:00'",
        "'2024-12-31 00:00:00'",
    ],
    "a ARRAY<INT>": ["array(1, 2)", "array()", "array(null, 2, 7)", "array(1)"],
    "m MAP<STRING,INT>": ["map('a', 1, 'abc', 2)", "map()", "map('b', null)", "map('b', 3)"],
    "st STRUCT<x:INT,y:STRING>": ["(1, 'a')", "(null, 'b')", "(1, null)", "(2, 'b')"],
}
IDS = (1, 2, 3, 4, 5)  # The last row is null but for its id.
ZONES = {"time": ["UTC", "America/New_York"]}
EXPRESSIONS_IN_ONE_QUERY = 50
DIFFERENCE = "{} in rows {}:\n  silt  {}\n  Spark {}"


def rows_query():
    names, types = zip(*(column.split() for column in COLUMNS), strict=True)
    rows = [*zip(*COLUMNS.values(), strict=True), ["5"] + ["null"] * (len(COLUMNS) - 1)]
    tuples = (", ".join(map("CAST({} AS {})".format, row, types)) for row in rows)
    return f"SELECT * FROM VALUES ({'), ('.join(tuples)}) AS v({', '.join(names)})"


def expand(template):
    parts = re.split(r"\{([^{}]*\|[^{}]*)\}", template)
    choices = [part.split("|") if i % 2 else [part] for i, part in enumerate(parts)]
    return map("".join, itertools.product(*choices))


def read_sections():
    sections = {}
    for line in Path(__file__).with_name("expressions.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            section = sections[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            section.extend(text for template in line.split(" ; ") for text in expand(template))
    return sections


SECTIONS = read_sections()


def select(expressions, ids):
    items = ", ".join(f"{text} AS c{i}" for i, text in enumerate(expressions))
    return f"SELECT {items} FROM edges WHERE id IN ({', '.join(map(str, ids))})"


def describe(column):
    """The type and values as text, so that NaN equals NaN and -0.0 differs from 0.0."""
    kind = re.sub(r" not null|(?<=list<)\w+: |(?<=tz=)[^\]]+", "", str(column.type))
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.int32() if pa.types.is_date(column.type) else pa.int64())
    return f"{kind} {column.to_pylist()!r}"


class Failure(str):
    """The class of an error, without its subclass."""

    __slots__ = ()


def in_silt(session, text, ids):
    try:
        return describe(session.sql(select([text], ids)).read_all()[0])
    except DeltaError as error:
        return Failure(error.error_class.split(".")[0])


def in_spark(spark, expressions, ids):
    try:
        query = spark.sql(select(expressions, ids))
        if len(expressions) == 1:
            query.collect()  # It fails sooner than toArrow, which starts a job.
        return list(map(describe, query.toArrow().columns))
    except PySparkException as error:
        if len(expressions) == 1:
            return [Failure((error.getCondition() or "").split(".")[0])]
    half = len(expressions) // 2
    return in_spark(spark, expressions[:half], ids) + in_spark(spark, expressions[half:], ids)


def find_differences(spark, session, expressions):
    """Compares all the rows that silt can compute, and the first that it cannot."""
    answers = defaultdict(dict)
    for text in expressions:
        by_row = {i: in_silt(session, text, [i]) for i in IDS}
        good = tuple(i for i in IDS if not isinstance(by_row[i], Failure))
        if good:
            answers[good][text] = in_silt(session, text, good)
        if bad := next((i for i in IDS if i not in good), None):
            [theirs] = in_spark(spark, [text], [bad])
            # An error in a row's values must also have Spark's class, if that has one.
            if not isinstance(theirs, Failure) or (good and theirs and theirs != by_row[bad]):
                yield text, bad, by_row[bad], theirs

    for ids, ours in answers.items():
        for first in range(0, len(ours), EXPRESSIONS_IN_ONE_QUERY):
            texts = list(ours)[first : first + EXPRESSIONS_IN_ONE_QUERY]
            for text, theirs in zip(texts, in_spark(spark, texts, ids), strict=True):
                if ours[text] != theirs:
                    yield text, ids, ours[text], theirs


@pytest.fixture
def edges(spark):
    silt.sql(f"CREATE TABLE edges USING DELTA AS {rows_query()}")
    spark.sql(rows_query()).createOrReplaceTempView("edges")
    yield
    spark.catalog.dropTempView("edges")
    spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.parametrize(
    ("section", "zone"), [(name, zone) for name in SECTIONS for zone in ZONES.get(name, ["UTC"])]
)
def test_expressions_agree_with_spark(spark, edges, section, zone):
    spark.conf.set("spark.sql.session.timeZone", zone)
    differences = list(find_differences(spark, silt.Session(time_zone=zone), SECTIONS[section]))
    if differences:
        pytest.fail("\n".join(DIFFERENCE.format(*each) for each in differences), pytrace=False)


@pytest.mark.parametrize("function", ["upper", "lower", "initcap"])
def test_every_letter_changes_case_as_in_spark(spark, function):
    letters = [c for c in map(chr, range(0x80, 0x20000)) if c.isalpha() and c.upper() != c.lower()]
    query = f"SELECT {function}('{' '.join(letters)}')"
    ours = silt.sql(query).read_all()[0][0].as_py().split(" ")
    theirs = spark.sql(query).first()[0].split(" ")
    assert [row for row in zip(letters, ours, theirs, strict=True) if row[1] != row[2]] == []
