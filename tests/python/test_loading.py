"""`silt write`, and the same readers in SQL and `silt.session`, on files as people save them."""

import csv
import datetime as dt
import gzip
import io
import json
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import silt
from silt.session import SparkSession

CLEAN = (
    "id,name,price,day,seen,paid\n"
    "1,Zoë,1.5,2024-03-25,2024-03-25 10:30:00,true\n"
    '2,"two\nlines",-20.25,2024-04-02,2024-04-02 00:00:01.5,false\n'
    "3,,,,,\n"
)
ROWS = [
    (1, "Zoë", 1.5, dt.date(2024, 3, 25), dt.datetime(2024, 3, 25, 10, 30, tzinfo=dt.UTC), True),
    (
        2,
        "two\nlines",
        -20.25,
        dt.date(2024, 4, 2),
        dt.datetime(2024, 4, 2, 0, 0, 1, 500000, dt.UTC),
        False,
    ),
    (3, None, None, None, None, None),
]
COLUMNS = "id long, name string, price double, day date, seen timestamp, paid boolean"
FAR = 300_000  # Rows: well past those from which types are first guessed.


def changed(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


SEMICOLONS = CLEAN.replace(",", ";")
FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": changed(CLEAN, ("\n", "\r\n"), ("two\r\n", "two\n")),
    "CR": changed(CLEAN, ("\n", "\r"), ("two\r", "two\n")),
    "semicolons": SEMICOLONS,
    "declared separator": "sep=;\n" + SEMICOLONS,
    "decimal commas": changed(SEMICOLONS, (";1.5", ";1,5"), ("20.25", "20,25")),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "blank rows": "\n" + changed(CLEAN, ("true\n", "true\n\n,,,,,\n  \n")) + "\n\n",
    "title": "Sales, by day\n\n" + CLEAN,
    "padded title": "Sales,,,,,\nExported,2024-05-01,,,,\n" + CLEAN,
    "spaces around names": changed(CLEAN, ("id,name,price", " id , name,price ")),
    "trailing separators": changed(CLEAN, ("paid\n", "paid,\n"), ("e\n", "e,\n")),
    "T and a zone": changed(
        CLEAN, (" 10:30:00", "T12:30:00+02:00"), (" 00:00:01.5", "T00:00:01.500Z")
    ),
    "slashes": changed(CLEAN, ("2024-03-25", "2024/3/25"), ("2024-04-02", "2024/04/02")),
    "day first": changed(CLEAN, ("2024-03-25", "25.03.2024"), ("2024-04-02", "02.04.2024")),
    "month first": changed(
        CLEAN,
        ("2024-03-25", "3/25/2024"),
        ("2024-04-02", "4/2/2024"),
        (" 00:00:01.5", " 12:00:01.5 AM"),
    ),
    "month names": changed(CLEAN, ("2024-03-25", "25-Mar-2024"), ("2024-04-02", "2 April 2024")),
    "padded separators": CLEAN.replace(",", ", "),
    "capitals": changed(CLEAN, ("true", "TRUE"), ("false", "False")),
    "no final newline": CLEAN.rstrip("\n"),
}


@pytest.fixture
def load(run_silt, tmp_path):
    """Saves `content` as a file, and loads it into ./t."""

    def run(content, *flags, name="in.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return run_silt("write", "./t", name, *flags, **options)

    return run


def rows(tmp_path, name="t"):
    found = pa.table(deltalake.DeltaTable(tmp_path / name).scan())
    return sorted((tuple(row.values()) for row in found.to_pylist()), key=lambda row: row[0])


def columns(tmp_path):
    fields = deltalake.DeltaTable(tmp_path / "t").schema().fields
    return ", ".join(f"{field.name} {field.type.type}" for field in fields)


@pytest.mark.parametrize("form", FORMS)
def test_real_files_give_the_clean_files_table(load, tmp_path, form):
    notes = load(FORMS[form]).stderr
    assert (columns(tmp_path), rows(tmp_path)) == (COLUMNS, ROWS)
    assert "Wrote 3 rows" in notes and "  price double\n" in notes
    assert ("was skipped" in notes) == ("title" in form)
    load(FORMS[form].replace("paid", "PAID"), "--mode", "append")
    assert rows(tmp_path) == [row for row in ROWS for _ in range(2)]


def test_gzip_standard_input_and_other_encodings(load, run_silt, tmp_path):
    load(gzip.compress(CLEAN[:50].encode()) + gzip.compress(CLEAN[50:].encode()), name="in.CSV.gz")
    run_silt("write", "./t", "-", "--input-format", "csv", "--mode", "append", input=CLEAN)
    for encoding in ("windows-1252", "utf-16"):
        refusal = load(CLEAN.encode(encoding), "--mode", "append", status=1).stderr
        assert "--encoding" in refusal and f"line {1 if encoding == 'utf-16' else 2}:" in refusal
        load(CLEAN.encode(encoding), "--mode", "append", "--encoding", encoding)
    cut = gzip.compress(CLEAN.encode())[:-9]
    assert "cut short" in load(cut, "--mode", "append", name="cut.csv.gz", status=1).stderr
    assert rows(tmp_path) == [row for row in ROWS for _ in range(4)]


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["007", "12"], "string", ["007", "12"]),
        (["+4930123", "12"], "string", ["+4930123", "12"]),
        (["12345678901234567890", "1"], "decimal(38,0)", [Decimal("12345678901234567890"), 1]),
        (["9007199254740993", "0.5"], "decimal(38,1)", [Decimal("9007199254740993"), 0.5]),
        (["0.30000000000000004", "1e-7", "-Infinity"], "double", [0.1 + 0.2, 1e-7, float("-inf")]),
        (["1" * 40, "1"], "string", ["1" * 40, "1"]),
        (["1e999", "1"], "string", ["1e999", "1"]),
        (["2024-02-30", "2024-01-01"], "string", ["2024-02-30", "2024-01-01"]),
        (["2024-01-01 00:00:00.123456789"], "string", ["2024-01-01 00:00:00.123456789"]),
        (['""', "", '"a ""b"""', '5" nail'], "string", ["", None, 'a "b"', '5" nail']),
    ],
)
def test_no_value_is_changed(load, tmp_path, values, kind, expected):
    load("n,value\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values)))
    assert columns(tmp_path) == f"n long, value {kind}"
    assert [row[1] for row in rows(tmp_path)] == expected


@pytest.mark.parametrize(
    ("usual", "last", "kind", "expected"),
    [
        ("7", "seven", "string", "seven"),
        ("7", "007", "string", "007"),
        ("7", "7.25", "double", 7.25),
        ("", "7", "long", 7),
        ("01/02/2024", "13/02/2024", "date", dt.date(2024, 2, 13)),
    ],
)
def test_a_column_may_change_far_down(load, tmp_path, usual, last, kind, expected):
    load("n,value\n" + "".join(f"{n}000,{usual}\n" for n in range(1, FAR)) + f"-1,{last}\n")
    table = silt.DeltaTable(tmp_path / "t")
    assert (columns(tmp_path), table.version(), table.count()) == (f"n long, value {kind}", 0, FAR)
    assert table.scan(where="n = -1").read_all()["value"].to_pylist() == [expected]
    assert len(list((tmp_path / "t").glob("*.parquet"))) == 1


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        ("a,day\n1,01/02/2024\n", [], ["`day`", "01/02/2024", "--date-format"]),
        ("a;b\n1,5;1.250\n", [], ["`b`", "1.250", "thousands"]),
        ('a,b\n"x\ny",1\n\nz,oops\n', ["--schema", "b INT"], ["'in.csv', line 5", "`b`", "'oops'"]),
        ("a,b\nx,1.255\n", ["--schema", "b DECIMAL(5,2)"], ["line 2", "'1.255'"]),
        ("a,b\nx,300\n", ["--schema", "b TINYINT"], ["line 2", "'300'"]),
        ("a,b\nx,\n", ["--schema", "b INT NOT NULL"], ["line 2", "NOT NULL"]),
        ("a,b\nx,1\n", ["--schema", "c INT"], ["no column `c`"]),
        ("a,b\nx,1\ny,2\nz,3,4\n", [], ["line 4", "3 fields, not 2"]),
        ("a,b,c\n1,x,y,z\n2,x,y,z\n", [], ["line 2", "4 fields, not 3"]),
        ('a,b\nx,1\ny,"2\nz,3\n', [], ["line 3", "never closed"]),
        ("a,A\n1,2\n", [], ["`A` twice"]),
        ("1,2\n3,4\n", [], ["--no-header"]),
        ("", [], ["is empty"]),
        ('[{"a": 1}]', ["--input-format", "jsonl"], ["line 1", "JSON object"]),
        ('{"a": 1}\n{"a": 1, "A": 2}', ["--input-format", "jsonl"], ["line 2", "twice"]),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(load, tmp_path, content, flags, words):
    refusal = load(content, *flags, status=1).stderr
    assert [word for word in words if word not in refusal] == [], refusal
    assert not (tmp_path / "t").exists()


@pytest.mark.parametrize(
    ("content", "flags", "names", "expected"),
    [
        ("Sales, by day\n\nid,a\n1,x\n", [], "id long, a string", [(1, "x")]),
        ("Our offices\nname,city\nAl,Rome\n", [], "name string, city string", [("Al", "Rome")]),
        ("Votes\n\nland,2020\nUK,1\n", [], "land string, 2020 long", [("UK", 1)]),
        ("a, €;b, kg\n1,5;2,5\n", [], "a, € double, b, kg double", [(1.5, 2.5)]),
        ("1,5;2,5\n", ["--no-header"], "_c0 double, _c1 double", [(1.5, 2.5)]),
        ("a,b\tc,d\nx,y\tz,w\n", [], "a,b string, c,d string", [("x,y", "z,w")]),
        ("a,\nx,1\ny,2\n", ["--skip-rows", "0"], "a string, _c1 long", [("x", 1), ("y", 2)]),
        ("x,1\ny,3\n", ["--skip-rows", "0"], "x string, 1 long", [("y", 3)]),
        ("t\n2024-07-01 10:00 BST\n", [], "t string", [("2024-07-01 10:00 BST",)]),
    ],
)
def test_the_header_and_separator_are_the_real_ones(
    load, tmp_path, content, flags, names, expected
):
    load(content, *flags)
    assert (columns(tmp_path), rows(tmp_path)) == (names, expected)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a,b,,\nx,1,2,3\ny,4,5,6\n", "--skip-rows 1"),
        ("name\nAlice,1\nBob,2\n", "--skip-rows 1"),
        ("full name\nSmith, John\nDoe, Jane\n", "--delimiter"),
        ("tags\na;b\nc;d\n", "--delimiter"),
        ("name,city\n\nAl,Rome,x\nBo,Oslo,y\n", "--skip-rows 2"),
        ("id,tags\n1,a;b;c\n2,d;e;f\n3,g;h;i,j\n", "line 4"),
        ("x,1,2\ny,3,4\n", "--no-header"),
        ("a;b\n1.5;1,250\n", "may mark thousands"),
        ("id,a\0b\n1,2\n", "NUL"),
    ],
)
def test_a_file_with_two_readings_is_refused(load, tmp_path, content, words):
    assert words in load(content, status=1).stderr
    assert not (tmp_path / "t").exists()


def test_a_long_run_of_nan_does_not_make_text(load, tmp_path):
    load("v\n" + "NaN\n" * 3 * FAR + "1.5\n")
    assert columns(tmp_path) == "v double"


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_an_export_of_variants_or_separators_loads_back(load, run_silt, tmp_path, name):
    values = ['{"a":[1,2.5,null],"b":"x"}', '"text"', "12345678901234567890", "true"]
    load("".join(f'{{"v":{each}}}\n' for each in values), "--schema", "v VARIANT", name="v.jsonl")
    run_silt("read", "./t", "-o", name)
    run_silt("write", "./t", name, "--mode", "append")
    found = pa.table(silt.sql(f"SELECT to_json(v) AS v FROM delta.`{tmp_path}/t`"))
    assert sorted(found["v"].to_pylist()) == sorted(values * 2)

    silt.write_deltalake(tmp_path / "u", pa.table({"a|b": ["c;d", "e;f"]}))
    run_silt("read", "./u", "-o", name)
    run_silt("write", "./u", name, "--mode", "append")
    assert rows(tmp_path, "u") == [("c;d",), ("c;d",), ("e;f",), ("e;f",)]


def test_a_column_that_nearly_holds_numbers_is_pointed_out(load):
    notes = load('price,zip,name\n1.5,01234,a1\n"1,234.5",99999,b2\n').stderr
    assert "`price` is kept as text because of '1,234.5'" in notes and "'01234'" in notes
    assert "`name`" not in notes


def test_a_bad_row_far_down_has_its_line(load, tmp_path):
    load("n,note\n0,x\n")
    refusal = load(
        "note,N\n" + '"a\nb",12345\n' * FAR + "c,1.5\n", "--mode", "append", status=1
    ).stderr
    assert f"line {2 * FAR + 2}: column `n` is bigint" in refusal
    assert rows(tmp_path) == [(0, "x")]


def test_options_settle_what_is_unclear(load, tmp_path):
    flags = ["--no-header", "--schema", "id STRING, day DATE, n INT", "--null", "NA"]
    load(
        "x\n12:01/02/2024:NA\n",
        *flags,
        "--date-format",
        "MM/dd/yyyy",
        "--delimiter",
        ":",
        "--skip-rows",
        1,
    )
    assert rows(tmp_path) == [("12", dt.date(2024, 1, 2), None)]


def test_modes_partitions_and_merged_schemas(load, tmp_path):
    load("id,zone\n1,a\n", "--partition-by", "zone")
    assert "--mode append" in load("id,zone\n2,b\n", status=1).stderr
    assert "nothing was written" in load("id,zone\n2,b\n", "--mode", "ignore").stderr
    assert "extra" in load("id,zone,extra\n2,b,x\n", "--mode", "append", status=1).stderr
    load("Extra,ZONE,id\nx,b,2\n", "--mode", "append", "--merge-schema")
    assert rows(tmp_path) == [(1, "a", None), (2, "b", "x")]
    load("id,zone\n3,c\n", "--mode", "overwrite")
    assert rows(tmp_path) == [(3, "c", None)]
    assert (tmp_path / "t/zone=c").is_dir()


def test_a_name_makes_a_managed_table_and_odd_headers_map_columns(run_silt, tmp_path, warehouse):
    (tmp_path / "a.csv").write_text("Order ID,price (EUR)\n1,2.5\n")
    (tmp_path / "b.tsv").write_text("order id\tnote\n2\tx\n")
    assert "column mapping" in run_silt("write", "orders", "a.csv", "b.tsv").stderr
    assert rows(warehouse, "orders") == [(1, 2.5, None), (2, None, "x")]
    shown = run_silt("read", "orders", "--columns", "order id", "--format", "csv").stdout
    assert shown == "Order ID\n1\n2\n"


def test_json_lines_are_typed_at_every_depth(load, tmp_path):
    first = {"id": 1, "code": "12", "day": "2024-03-01", "box": {"sizes": [1, 2]}, "any": 1}
    last = {"id": 2, "box": {"sizes": [0.5], "note": "x"}, "any": {"a": [1]}, "late": True}
    load((json.dumps(first) + "\r\n") * 40_000 + "\n" + json.dumps(last), name="in.jsonl")
    found = rows(tmp_path)
    assert found[0] == (1, "12", dt.date(2024, 3, 1), {"sizes": [1, 2], "note": None}, "1", None)
    assert found[-1] == (2, None, None, {"sizes": [0.5], "note": "x"}, '{"a":[1]}', True)


def test_parquet_files_and_partitioned_folders(run_silt, tmp_path):
    pq.write_to_dataset(
        pa.table({"id": pa.array([1], pa.int32()), "zone": ["a"]}), tmp_path / "lake", ["zone"]
    )
    pq.write_table(pa.table({"ZONE": ["b"], "id": [2**40]}), tmp_path / "one.parquet")
    run_silt("write", "./t", "lake", "one.parquet")
    assert rows(tmp_path) == [(1, "a"), (2**40, "b")]
    assert "is a Delta table" in run_silt("write", "./u", "t", status=1).stderr


def test_sql_and_the_session_use_the_same_readers(tmp_path):
    path, lines = tmp_path / "in.csv", tmp_path / "in.jsonl"
    path.write_text(FORMS["decimal commas"])
    lines.write_text('{"b": "x", "a": 1}\n')
    found = silt.sql(f"SELECT * FROM csv.`{path}`").read_all()
    assert [tuple(row.values()) for row in found.to_pylist()] == ROWS
    typed = silt.sql(f"SELECT a FROM json.`{lines}` WITH (schema = 'a TINYINT') AS j").read_all()
    assert typed.schema.types == [pa.int8()]

    spark = SparkSession.builder.getOrCreate()
    assert spark.read.csv(path, sep=";").select("_c0").collect()[0][0] == "id"
    assert dict(spark.read.option("header", True).csv(path).dtypes)["price"] == "string"
    assert dict(spark.read.csv(path, header=True, inferSchema=True).dtypes)["price"] == "double"
    assert spark.read.schema("a INT").json(lines).dtypes == [("a", "int")]
    path.write_text("x,1\n7,a\n")
    renamed = spark.read.csv(path, "p INT, q STRING", header=True)
    assert [row.asDict() for row in renamed.collect()] == [{"p": 7, "q": "a"}]


@given(
    cells=st.lists(st.tuples(st.text('ab ,;\t|"\r\né'), st.text('",\n')), min_size=1, max_size=20),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@example(cells=[("", ",,,\n,,,")] * 2, separator=";", quoting=csv.QUOTE_MINIMAL)
def test_any_text_survives_pythons_csv_writer(tmp_path, cells, separator, quoting):
    expected = [(n, "x" + a, b + "y") for n, (a, b) in enumerate(cells)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("n", "a", "b"), *expected])
    (tmp_path / "in.csv").write_bytes(text.getvalue().encode())
    found = silt.sql(f"SELECT * FROM csv.`{tmp_path}/in.csv`").read_all()
    assert [tuple(row.values()) for row in found.to_pylist()] == expected
