"""ALTER TABLE and schema evolution, checked against `deltalake` and a plain model."""

import json
import random
from decimal import Decimal

import deltalake
import pyarrow as pa
import pytest
from inspection import by_id, last_commit

import silt
from silt.exceptions import DeltaError, SchemaMismatchError
from silt.session import DeltaTable as SessionTable
from silt.session import SparkSession

MAPPED = "'delta.columnMapping.mode' = 'name'"
WIDENING = "'delta.enableTypeWidening' = 'true'"
AUTO_MERGE = "spark.databricks.delta.schema.autoMerge.enabled"


@pytest.fixture
def sql(path):
    session = silt.Session()

    def run(*statements):
        for statement in statements:
            result = pa.table(session.sql(statement.replace("$t", f"delta.`{path}`")))
        return result.to_pylist()

    return run


def rows(path):
    return by_id(silt.DeltaTable(path).scan())


def peer_rows(path):
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
    return by_id(query.execute("SELECT * FROM t").read_all())


def fields(path):
    schema = json.loads(silt.DeltaTable(path).schema().to_json())
    return {field["name"]: field for field in schema["fields"]}


def last_actions(path):
    return [next(iter(line)) for line in last_commit(path)]


@pytest.mark.parametrize("mode", ["none", "name", "id"])
def test_merging_adds_nullable_columns_and_fields(path, mode):
    first = pa.table({"id": [1], "s": [{"a": 1}], "items": [[{"x": 1}]]})
    silt.write_deltalake(path, first, configuration={"delta.columnMapping.mode": mode})
    more = pa.table({"ID": pa.array([2], pa.int32()), "items": [[{"y": "b"}]], "s": [{"b": 2.5}]})
    more = more.append_column(pa.field("note", pa.string(), nullable=False), [["n"]])
    with pytest.raises(SchemaMismatchError, match="merge the schema"):
        silt.write_deltalake(path, more, mode="append")

    silt.write_deltalake(path, more, mode="append", schema_mode="merge")
    assert last_actions(path).count("metaData") == 1
    assert fields(path)["note"]["nullable"]
    expected = [
        {"id": 1, "s": {"a": 1, "b": None}, "items": [{"x": 1, "y": None}], "note": None},
        {"id": 2, "s": {"a": None, "b": 2.5}, "items": [{"x": None, "y": "b"}], "note": "n"},
    ]
    assert rows(path) == peer_rows(path) == expected
    silt.write_deltalake(path, more, mode="append", schema_mode="merge")
    assert "metaData" not in last_actions(path)


def test_merging_keeps_a_type_unless_the_table_allows_widening(path, sql):
    sql("CREATE TABLE $t (id INT, m MAP<STRING, FLOAT>)", "INSERT INTO $t VALUES (1, NULL)")
    silt.write_deltalake(path, pa.table({"id": [2]}), mode="append", schema_mode="merge")
    assert fields(path)["id"]["type"] == "integer"
    wide = pa.table({"id": [2**40], "m": pa.array([{"k": 0.1}], pa.map_(pa.utf8(), pa.float64()))})
    with pytest.raises(DeltaError, match="`id`"):
        silt.write_deltalake(path, wide, mode="append", schema_mode="merge")

    sql(f"ALTER TABLE $t SET TBLPROPERTIES ({WIDENING})")
    silt.write_deltalake(path, wide, mode="append", schema_mode="merge")
    assert rows(path)[2] == {"id": 2**40, "m": [("k", 0.1)]}
    assert [field["metadata"]["delta.typeChanges"] for field in fields(path).values()] == [
        [{"fromType": "integer", "toType": "long"}],
        [{"fromType": "float", "toType": "double", "fieldPath": "value"}],
    ]


def test_merging_widens_no_column_that_a_constraint_reads(path, sql):
    sql(f"CREATE TABLE $t (id INT) TBLPROPERTIES ({WIDENING})")
    sql("ALTER TABLE $t ADD CONSTRAINT small CHECK (id < 5)")
    with pytest.raises(DeltaError, match="small"):
        silt.write_deltalake(path, pa.table({"id": [1]}), mode="append", schema_mode="merge")


def test_new_columns_bring_no_rule_from_their_source(path, sql):
    sql(f"CREATE TABLE $t (id BIGINT) TBLPROPERTIES ({MAPPED})", "INSERT INTO $t VALUES (1)")
    stolen = {key: str(value) for key, value in fields(path)["id"]["metadata"].items()}
    metadata = stolen | {"delta.generationExpression": "id + 1", "comment": "kept"}
    schema = pa.schema([("id", pa.int64()), pa.field("n", pa.int64(), metadata=metadata)])
    silt.write_deltalake(path, pa.table([[2], [7]], schema), mode="append", schema_mode="merge")
    assert rows(path) == [{"id": 1, "n": None}, {"id": 2, "n": 7}]
    assert fields(path)["n"]["metadata"]["comment"] == "kept"


def test_an_added_field_cannot_take_the_place_of_another(path, sql):
    sql(f"CREATE TABLE $t TBLPROPERTIES ({MAPPED}) AS SELECT named_struct('a', 1) AS s, 2 AS id")
    copied = silt.Field.from_json(json.dumps(fields(path)["id"]))
    silt.DeltaTable(path).alter.add_columns(silt.Field("s", silt.schema.StructType([copied])))
    assert rows(path) == [{"s": {"a": 1, "id": None}, "id": 2}]


@pytest.mark.parametrize("mode", ["none", "name"])
def test_overwriting_the_schema_may_change_types_and_partitioning(path, mode):
    first = pa.table({"id": [1], "lot": [1]})
    properties = {"delta.columnMapping.mode": mode}
    silt.write_deltalake(path, first, partition_by="lot", configuration=properties)
    identity = silt.DeltaTable(path).metadata().id
    second = pa.table({"lot": ["a"], "id": ["x"], "zone": [3]})
    with pytest.raises(DeltaError, match="only with all the rows"):
        silt.write_deltalake(path, second, mode="append", schema_mode="overwrite")
    for partition_by, expected in [(None, ["lot"]), ("zone", ["zone"]), ([], [])]:
        silt.write_deltalake(
            path, second, mode="overwrite", schema_mode="overwrite", partition_by=partition_by
        )
        metadata = deltalake.DeltaTable(path).metadata()
        assert (metadata.id, metadata.partition_columns) == (identity, expected)
        assert rows(path) == peer_rows(path) == second.to_pylist()
    assert by_id(silt.DeltaTable(path, version=0).scan()) == first.to_pylist()


def test_insert_evolves_by_position_and_by_name(path, sql):
    sql("CREATE TABLE $t (id INT, s STRUCT<a: VARCHAR(2)>) PARTITIONED BY (p INT)")
    wider = "INTO $t PARTITION (p = 9) SELECT 1L, named_struct('x', 'a', 'b', 'long'), 5 AS n"
    with pytest.raises(DeltaError, match="ARITY"):
        sql(f"INSERT {wider}")
    sql(f"INSERT WITH SCHEMA EVOLUTION {wider}")
    sql(f"SET {AUTO_MERGE} = true", "INSERT INTO $t BY NAME SELECT true AS ok, 2 AS id")
    assert rows(path) == [
        {"id": 1, "s": {"a": "a", "b": "long"}, "p": 9, "n": 5, "ok": None},
        {"id": 2, "s": None, "p": None, "n": None, "ok": True},
    ]
    assert list(fields(path)["s"]["metadata"].values()) == ["struct<a:varchar(2),b:string>"]
    with pytest.raises(SchemaMismatchError):
        sql(f"RESET {AUTO_MERGE}", "INSERT INTO $t BY NAME SELECT 3 AS other")


def test_alter_does_what_deltalakes_does(tmp_path):
    outcomes = []
    for package in (silt, deltalake):
        path = tmp_path / package.__name__
        schema = pa.schema([pa.field("id", pa.int64(), False), ("s", pa.struct({"a": pa.int64()}))])
        package.write_deltalake(path, pa.table([[1], [{"a": 1}]], schema))
        table, field = package.DeltaTable(path), package.Field
        inner = package.schema.StructType([field("b", "string")])
        table.alter.add_columns([field("n", "integer", metadata={"k": "v"}), field("s", inner)])
        table.alter.drop_column_not_null("id")
        table.alter.set_column_metadata("id", {"comment": "it's"})
        table.alter.set_table_properties({"delta.checkpointInterval": "5"})
        table.alter.set_table_properties({"own": "a'b\\"}, raise_if_not_exists=False)
        table.alter.set_table_name("name")
        table.alter.set_table_description("about")
        table.alter.add_constraint({"positive": "id > 0", "gone": "id < 9"})
        table.alter.drop_constraint("gone")
        table.alter.drop_constraint("gone", raise_if_not_exists=False)
        with pytest.raises(package.exceptions.DeltaError):
            table.alter.add_feature(package.TableFeatures.DeletionVectors)
        table.alter.add_feature(package.TableFeatures.DeletionVectors, True)
        read = deltalake.DeltaTable(path)
        metadata = read.metadata()
        assert table.version() == read.version()
        assert "deletionVectors" in read.protocol().reader_features
        described = (metadata.name, metadata.description, metadata.configuration)
        outcomes.append((described, json.loads(read.schema().to_json()), peer_rows(path)))
    assert outcomes[0] == outcomes[1]


def test_a_constraint_in_deltalakes_dialect_is_stored_as_spark_reads_it(path):
    silt.write_deltalake(path, pa.table({"id": [1], "state": ["on"]}))
    table = silt.DeltaTable(path)
    with pytest.raises(DeltaError, match="late"):
        table.alter.add_constraint({"fine": "id > 0", "late": "id > 1"})
    assert silt.DeltaTable(path).version() == 0
    table.alter.add_constraint({"known": "\"state\" != 'bad'"})
    assert '"' not in table.metadata().configuration["delta.constraints.known"]
    with pytest.raises(DeltaError, match="known"):
        silt.write_deltalake(path, pa.table({"id": [2], "state": ["bad"]}), mode="append")


def test_a_constraint_loses_to_rows_that_it_did_not_see(path):
    silt.write_deltalake(path, pa.table({"id": [1]}))
    stale = silt.DeltaTable(path)
    silt.write_deltalake(path, pa.table({"id": [-1]}), mode="append")
    with pytest.raises(silt.exceptions.CommitFailedError):
        stale.alter.add_constraint({"positive": "id > 0"})


@pytest.mark.parametrize("change", ["RENAME COLUMN n TO m", "DROP COLUMN n"])
def test_the_error_gives_the_statement_that_turns_on_column_mapping(path, sql, change):
    sql("CREATE TABLE $t AS SELECT 1 AS id, 2 AS n")
    with pytest.raises(DeltaError, match="no column mapping") as refusal:
        sql(f"ALTER TABLE $t {change}")
    message = str(refusal.value)
    sql(message[message.index("ALTER TABLE") :], f"ALTER TABLE $t {change}")
    sql("ALTER TABLE $t ADD COLUMN n INT")
    assert (
        rows(path)
        == peer_rows(path)
        == [{"id": 1, "n": None} | ({"m": 2} if "TO" in change else {})]
    )


def test_old_bounds_hide_no_row_of_a_widened_column(sql):
    sql(
        f"CREATE TABLE $t TBLPROPERTIES ({WIDENING}) AS SELECT 0.1F AS f, array(1) AS l, "
        "named_struct('f', 0.7F) AS s, DATE '2020-01-02' AS d, 7 AS n",
        "ALTER TABLE $t ALTER COLUMN f TYPE DOUBLE, s.f TYPE DOUBLE, d TYPE TIMESTAMP_NTZ, "
        "n TYPE DECIMAL(12, 2)",
    )
    where = "f > 0.1D AND s.f < 0.7D AND d = TIMESTAMP_NTZ '2020-01-02 00:00:00' AND n = 7"
    assert sql(f"SELECT n FROM $t WHERE {where}") == [{"n": Decimal(7)}]


def test_dropping_features_gives_the_table_back_to_older_readers(path, sql):
    sql(
        "CREATE TABLE $t TBLPROPERTIES ('delta.enableDeletionVectors' = 'true', "
        "'delta.checkpointPolicy' = 'v2', 'delta.enableInCommitTimestamps' = 'true') "
        "AS SELECT id FROM range(5)",
        "ALTER TABLE $t ADD CONSTRAINT small CHECK (id < 9)",
        "DELETE FROM $t WHERE id = 2",
    )
    with pytest.raises(deltalake.exceptions.DeltaError):
        deltalake.DeltaTable(path).to_pyarrow_dataset()
    with pytest.raises(DeltaError, match="DROP CONSTRAINT"):
        sql("ALTER TABLE $t DROP FEATURE checkConstraints")
    sql("ALTER TABLE $t DROP CONSTRAINT small")
    for feature in ("deletionVectors", "checkConstraints", "v2Checkpoint", "inCommitTimestamp"):
        sql(f"ALTER TABLE $t DROP FEATURE {feature}")
    old = deltalake.DeltaTable(path)
    assert old.protocol().min_reader_version == 1
    assert by_id(old.to_pyarrow_dataset().to_table()) == [{"id": id} for id in (0, 1, 3, 4)]


def test_session_options_settings_and_protocol_methods(path):
    spark = SparkSession.builder.getOrCreate()
    try:

        def writer(columns):
            return spark.sql(f"SELECT 1 AS p, {columns}").write.format("delta").mode("append")

        writer("1 AS id").partitionBy("p").option("path", str(path)).saveAsTable("t")
        writer("2 AS id, 'a' AS a").option("mergeSchema", True).save(path)
        writer("'3' AS id, 'b' AS b").option("mergeSchema", True).saveAsTable("t")
        spark.conf.set(AUTO_MERGE, True)
        writer("4 AS id, 'c' AS c").save(path)
        spark.sql("INSERT INTO t BY NAME SELECT 1 AS p, 5 AS id, 'd' AS d")
        with pytest.raises(Exception, match="schema mismatch"):
            writer("6 AS id, 'e' AS e").option("mergeSchema", False).saveAsTable("t")
        assert list(fields(path)) == ["p", "id", "a", "b", "c", "d"]
        assert [row["id"] for row in rows(path)] == [1, 2, 3, 4, 5]

        writer("'x' AS id").mode("overwrite").option("overwriteSchema", True).saveAsTable("t")
        assert peer_rows(path) == [{"p": 1, "id": "x"}]
        assert deltalake.DeltaTable(path).metadata().partition_columns == []
        table = SessionTable.forName(spark, "t")
        table.upgradeTableProtocol(1, 3)
        assert deltalake.DeltaTable(path).protocol()[:2] == (1, 3)
        table.addFeatureSupport("deletionVectors")
        assert "deletionVectors" in table.detail().collect()[0].tableFeatures
        table.dropFeatureSupport("deletionVectors")
        assert "deletionVectors" not in table.detail().collect()[0].tableFeatures
    finally:
        spark.stop()


WIDER = {"TINYINT": "SMALLINT", "SMALLINT": "INT", "INT": "BIGINT"}
# How a path and a value pass through each kind of container around a struct.
WRAPPERS = {
    "struct": ([], "{}", "{}", lambda value: value),
    "array": (["element"], "ARRAY<{}>", "array({})", lambda value: [value]),
    "map": (["value"], "MAP<INT, {}>", "map(1, {})", lambda value: [(1, value)]),
}


class Column:
    """A number, or a struct that may lie in a container. Values stay with it, whatever its name."""

    def __init__(self, name, kind, children=()):
        self.name, self.kind, self.children = name, kind, list(children)
        self.values = {}

    def type(self):
        inner = ", ".join(f"{child.name}: {child.type()}" for child in self.children)
        return WRAPPERS[self.kind][1].format(f"STRUCT<{inner}>") if inner else self.kind

    def fill(self, row, chance):
        """Gives the SQL of a new value."""
        self.values[row] = chance.randrange(100)
        inner = ", ".join(f"'{c.name}', {c.fill(row, chance)}" for c in self.children)
        if inner:
            return WRAPPERS[self.kind][2].format(f"named_struct({inner})")
        return f"CAST({self.values[row]} AS {self.kind})"

    def value(self, row):
        if not self.children or row not in self.values:
            return self.values.get(row)
        return WRAPPERS[self.kind][3]({child.name: child.value(row) for child in self.children})

    def structs(self, path):
        yield self, path
        for child in self.children:
            if child.children:
                yield from child.structs([*path, child.name, *WRAPPERS[child.kind][0]])


def random_change(root, chance, row):
    """Changes the model, and gives the statement that does the same."""
    parent, path = chance.choice(list(root.structs([])))
    siblings = parent.children
    column = chance.choice(siblings)
    # Few names, so that those of dropped and renamed columns come back.
    free = sorted(set("abcdef") - {sibling.name for sibling in siblings})
    kind = chance.choice([*WIDER, *WRAPPERS])
    new = free and Column(chance.choice(free), kind, [Column("a", "TINYINT")] * (kind in WRAPPERS))

    def named(field):
        return ".".join([*path, field.name])

    def place(field):
        at = chance.randint(0, len(siblings))
        siblings.insert(at, field)
        return f"AFTER {siblings[at - 1].name}" if at else "FIRST"

    action = chance.choice(["add", "drop", "rename", "move", "widen", "evolve", "insert"])
    if action == "add" and new:
        return f"ALTER TABLE $t ADD COLUMN {named(new)} {new.type()} {place(new)}"
    if action == "drop" and len(siblings) > 1:
        siblings.remove(column)
        return f"ALTER TABLE $t DROP COLUMN {named(column)}"
    if action == "rename" and new:
        old, column.name = named(column), new.name
        return f"ALTER TABLE $t RENAME COLUMN {old} TO {new.name}"
    if action == "move":
        siblings.remove(column)
        return f"ALTER TABLE $t ALTER COLUMN {named(column)} {place(column)}"
    if action in ("widen", "evolve"):
        column.kind = WIDER.get(column.kind, column.kind)
    if action == "widen" and not column.children:
        return f"ALTER TABLE $t ALTER COLUMN {named(column)} TYPE {column.kind}"
    if action == "evolve" and new:
        siblings.append(new)
    root.values[row] = True
    values = ", ".join(f"{child.fill(row, chance)} AS {child.name}" for child in root.children)
    return f"INSERT WITH SCHEMA EVOLUTION INTO $t BY NAME SELECT {values}"


@pytest.mark.parametrize("seed", range(6))
def test_random_changes_and_appends_agree_with_a_model(sql, seed):
    chance = random.Random(seed)
    root = Column("", "struct", [Column("a", "TINYINT"), Column("b", "INT")])
    mapping = f"'delta.columnMapping.mode' = '{['name', 'id'][seed % 2]}'"
    sql(f"CREATE TABLE $t (a TINYINT, b INT) TBLPROPERTIES ({mapping}, {WIDENING})")
    for step in range(50):
        statement = random_change(root, chance, step)
        sql(statement)
        types = [(row["col_name"], row["data_type"]) for row in sql("DESCRIBE $t")]
        assert types == [(c.name, c.type().lower().replace(" ", "")) for c in root.children]
        expected = [root.value(row) for row in root.values]
        assert sorted(sql("SELECT * FROM $t"), key=str) == sorted(expected, key=str), statement
