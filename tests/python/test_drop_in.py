"""`import silt as deltalake`, checked side by side with the `deltalake` package."""

import datetime as dt
import inspect
import json
import os
import pickle
from decimal import Decimal

import deltalake
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inspection import by_id

import silt
from silt.exceptions import DeltaError

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
both_writers = pytest.mark.parametrize("writer", [silt, deltalake], ids=["silt", "deltalake"])

ROWS = pa.table(
    {
        "id": [1, 2, 3],
        "zone": ["a b", None, "c/d"],
        "day": [dt.date(2020, 1, 1), dt.date(2020, 1, 1), dt.date(2021, 2, 3)],
        "box": [{"size": 1, "label": "x"}, {"size": 2, "label": None}, {"size": 3, "label": "z"}],
        "price": pa.array([Decimal("1.50"), None, Decimal("-2.25")], pa.decimal128(7, 2)),
        "seen": pa.array([1000, 2000, 3000], pa.timestamp("us", "UTC")),
        "ok": [True, False, None],
    }
)
# Operations that silt does not have; docs/deltalake-differences.md lists them.
ABSENT = {"table_config"}
PROPERTIES = {"alter", "optimize", "table_uri"}


def public(owner):
    return {name for name in dir(owner) if not name.startswith("_")}


def rows_of(table):
    return by_id(table.to_pyarrow_table())


def by_text(items):
    return sorted(items, key=str)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a table"


def test_tables_have_every_method_but_the_listed_ones():
    assert public(deltalake.DeltaTable) - public(silt.DeltaTable) == ABSENT


@pytest.mark.parametrize(
    "name",
    [
        *("write_deltalake", "convert_to_deltalake", "DeltaTable", "QueryBuilder"),
        *("QueryBuilder.register", "QueryBuilder.execute", "CommitProperties", "WriterProperties"),
        *("PostCommitHookProperties", "ColumnProperties", "BloomFilterProperties"),
        *("transaction.AddAction", "transaction.create_table_with_add_actions"),
        *(f"DeltaTable.{n}" for n in sorted(public(deltalake.DeltaTable) - ABSENT - PROPERTIES)),
        *("table.TableOptimizer.compact", "table.TableOptimizer.z_order"),
        *(f"table.TableAlterer.{n}" for n in sorted(public(deltalake.table.TableAlterer))),
    ],
)
def test_signatures_agree(name):
    def parameters(owner):
        for part in name.split("."):
            owner = getattr(owner, part)
        listed = inspect.signature(owner).parameters.values()
        return [(each.name, each.kind, repr(each.default)) for each in listed]

    theirs, ours = parameters(deltalake), parameters(silt)
    assert ours[: len(theirs)] == theirs
    assert all(kind == inspect.Parameter.KEYWORD_ONLY for _, kind, _ in ours[len(theirs) :])


@both_writers
def test_both_describe_a_table_alike(writer, path):
    writer.write_deltalake(
        path,
        ROWS,
        partition_by=["zone", "day"],
        name="sales",
        description="what was sold",
        configuration={"delta.checkpointInterval": "5"},
        commit_properties=writer.CommitProperties({"pipeline": {"run": 7}}),
    )
    writer.write_deltalake(path, ROWS.slice(0, 1), mode="append")
    ours, theirs = silt.DeltaTable(path), deltalake.DeltaTable(path)

    assert rows_of(ours) == rows_of(theirs)
    assert ours.to_pyarrow_table().schema == theirs.to_pyarrow_table().schema
    assert (ours.version(), ours.count(), ours.table_uri) == (1, 4, theirs.table_uri)
    assert ours.protocol() == theirs.protocol()
    assert repr(ours.schema()) == repr(theirs.schema())
    for name in public(theirs.metadata()):
        assert getattr(ours.metadata(), name) == getattr(theirs.metadata(), name)
    assert list(ours.history()) == list(theirs.history())
    assert [commit["version"] for commit in ours.history(1)] == [1]
    assert list(ours.history())[1]["pipeline"] == {"run": 7}
    for flatten in (False, True):
        our_actions = ours.get_add_actions(flatten)
        their_actions = pa.table(theirs.get_add_actions(flatten))
        assert our_actions.schema == their_actions.schema
        assert by_text(our_actions.to_pylist()) == by_text(their_actions.to_pylist())

    for predicate in [
        None,
        [("zone", "=", "a b")],
        [("zone", "=", "")],
        [("zone", "!=", "a b")],
        [("zone", "not in", ["a b"])],
        [("day", ">", "2020-06-01")],
        [("day", "in", [dt.date(2020, 1, 1)]), ("id", ">", 1)],
        [[("zone", "=", "c/d")], [("id", "=", "1")]],
        "\"zone\" = 'c/d'",
    ]:
        chosen = {"file_pruning_predicate": predicate}
        assert sorted(ours.file_uris(**chosen)) == sorted(theirs.file_uris(**chosen))
        found = [sorted(values.items()) for values in theirs.partitions(**chosen)]
        assert by_text(sorted(v.items()) for v in ours.partitions(**chosen)) == by_text(found)


@both_writers
def test_versions_and_changes_agree(writer, path):
    feed = {"delta.enableChangeDataFeed": "true"}
    writer.write_deltalake(path, ROWS, configuration=feed)
    writer.write_deltalake(path, ROWS.slice(2), mode="overwrite")
    for version, seconds in enumerate([1_600_000_000, 1_700_000_000]):
        os.utime(path / "_delta_log" / f"{version:020}.json", (seconds, seconds))
    ours, theirs = silt.DeltaTable(path), deltalake.DeltaTable(path)
    for point in [0, 1, "2021-01-01T00:00:00Z", dt.datetime(2030, 1, 1), dt.datetime(2021, 1, 1)]:
        ours.load_as_version(point)
        theirs.load_as_version(point)
        assert (ours.version(), rows_of(ours)) == (theirs.version(), rows_of(theirs))
    ours.update_incremental()
    theirs.update_incremental()
    assert ours.version() == 1

    columns = ["id", "_change_type", "_commit_version"]
    for arguments in [{}, {"starting_version": 1}, {"ending_version": 0}, {"predicate": "id > 2"}]:
        found = ours.load_cdf(columns=columns, **arguments).read_all().to_pylist()
        expected = pa.table(theirs.load_cdf(columns=columns, **arguments)).to_pylist()
        assert found and by_text(found) == by_text(expected)
    assert ours.load_cdf(9, allow_out_of_range=True).read_all().num_rows == 0


def test_an_application_version_is_read(path):
    progress = deltalake.CommitProperties(app_transactions=[deltalake.Transaction("job", 42)])
    deltalake.write_deltalake(path, ROWS, commit_properties=progress)
    table = silt.DeltaTable(path)
    assert (table.transaction_version("job"), table.transaction_version("other")) == (42, None)


@pytest.mark.parametrize(
    "fail",
    [
        lambda engine, path: engine.DeltaTable(path / "nothing"),
        lambda engine, path: engine.DeltaTable(path, version=9),
        lambda engine, path: engine.DeltaTable(path).load_as_version(1.5),
        lambda engine, path: engine.DeltaTable(path).load_cdf(),
        lambda engine, path: engine.DeltaTable(path).scan(predicate="nothing = 1"),
        lambda engine, path: engine.DeltaTable(path).file_uris([("nothing", "=", 1)]),
        lambda engine, path: engine.DeltaTable(path).to_pyarrow_table(columns=["nothing"]),
        lambda engine, path: engine.DeltaTable(path).to_pandas(engine="other"),
        lambda engine, path: engine.DeltaTable.create(path, ROWS.schema),
        lambda engine, path: engine.DeltaTable.create(path, ROWS.schema, mode="append"),
        lambda engine, path: engine.write_deltalake(path, ROWS),
        lambda engine, path: engine.write_deltalake(path, ROWS, mode="other"),
        lambda engine, path: engine.write_deltalake(path, pa.table({"new": [1]}), mode="append"),
        lambda engine, path: engine.write_deltalake(path, {"id": [1]}, mode="append"),
        lambda engine, path: engine.write_deltalake(7, ROWS),
        lambda engine, path: engine.convert_to_deltalake(path),
        lambda engine, path: engine.WriterProperties(compression="zstd", compression_level=99),
        lambda engine, path: engine.schema.PrimitiveType("text"),
        lambda engine, path: engine.schema.ArrayType.from_json('"long"'),
        lambda engine, path: engine.Schema([engine.Field("a", "long"), engine.Field("A", "long")]),
    ],
)
def test_both_raise_the_same_kind_of_error(fail, path):
    silt.write_deltalake(path, ROWS)
    kinds = []
    for engine in (silt, deltalake):
        with pytest.raises(Exception) as caught:
            fail(engine, path)
        kinds.append(caught.type.__name__)
    assert kinds[0] == kinds[1]
    assert silt.DeltaTable(path).version() == 0


@pytest.mark.parametrize(
    "arguments",
    [
        {"predicate": "id = 1"},
        {"format_options": {"key": "value"}},
        {"session_config": {"key": "value"}},
        {"writer_properties": silt.WriterProperties(compression="gzip")},
        {"writer_properties": silt.WriterProperties(data_page_size_limit=10)},
        {"commit_properties": silt.CommitProperties(max_commit_retries=0)},
        {"configuration": {"delta.appendOnly": "true"}},
        {"name": "other"},
    ],
    ids=str,
)
def test_what_is_not_honoured_is_refused(arguments, path):
    silt.write_deltalake(path, ROWS, storage_options={})
    with pytest.raises(DeltaError):
        silt.write_deltalake(path, ROWS, mode="overwrite", **arguments)
    assert silt.DeltaTable(path).version() == 0


@pytest.mark.parametrize(
    "data",
    [
        ROWS.to_batches()[0],
        ROWS.to_batches(max_chunksize=1),
        pl.DataFrame({"id": [1, 2], "text": ["a", None]}),
        pd.DataFrame({"id": [1, 2], "text": ["a", None], "level": [0.5, float("nan")]}),
        pd.DataFrame({"id": [1, 2]}, index=[5, 3]),
        pd.DataFrame({"id": [1, 2]}, index=pd.Index(["a", "b"], name="key")),
    ],
    ids=lambda data: type(data).__module__,
)
def test_input_is_read_alike(data, tmp_path):
    silt.write_deltalake(tmp_path / "ours", data)
    deltalake.write_deltalake(tmp_path / "theirs", data)
    ours, theirs = silt.DeltaTable(tmp_path / "ours"), deltalake.DeltaTable(tmp_path / "theirs")
    frames = [table.to_pandas().sort_values("id", ignore_index=True) for table in (ours, theirs)]
    pd.testing.assert_frame_equal(*frames)


def test_batches_of_different_schemas_are_refused(path):
    with pytest.raises(ValueError, match="one schema"):
        silt.write_deltalake(path, [pa.record_batch({"a": [1]}), pa.record_batch({"a": [0.5]})])
    assert not path.exists()


def test_writing_options_reach_the_files(path):
    silt.write_deltalake(
        path,
        pa.table({"seen": pa.array([1500], pa.timestamp("ns", "UTC"))}),
        configuration={silt.TableProperty.CHECKPOINT_INTERVAL: "1"},
        writer_properties=silt.WriterProperties(compression="zstd", compression_level=5),
        truncate_timestamps=True,
    )
    table = silt.DeltaTable(path)
    (file,) = table.file_uris()
    assert pq.read_metadata(file).row_group(0).column(0).compression == "ZSTD"
    assert pq.read_table(file)["seen"][0].value == 1

    quiet = silt.PostCommitHookProperties(create_checkpoint=False)
    silt.write_deltalake(table, table.scan(), mode="append", post_commithook_properties=quiet)
    silt.write_deltalake(table, table.scan(), mode="append")
    assert (table.version(), table.count()) == (2, 4)
    assert [int(p.name[:20]) for p in path.glob("_delta_log/*.checkpoint.parquet")] == [2]


@pytest.mark.parametrize(
    "schema",
    [
        "id BIGINT NOT NULL, zone STRING",
        pa.schema([pa.field("id", pa.int64(), nullable=False), ("zone", pa.string())]),
        silt.Schema([silt.Field("id", "long", nullable=False), silt.Field("zone", "string")]),
        deltalake.Schema([deltalake.Field("id", "long", False), deltalake.Field("zone", "string")]),
    ],
    ids=lambda schema: type(schema).__module__,
)
def test_a_created_table_is_read_by_deltalake(schema, path):
    assert not silt.DeltaTable.is_deltatable(path)
    table = silt.DeltaTable.create(
        path, schema, partition_by="zone", configuration={"own": "1"}, raise_if_key_not_exists=False
    )
    theirs = deltalake.DeltaTable(path)
    assert silt.DeltaTable.is_deltatable(path)
    assert json.loads(theirs.schema().to_json()) == table.schema().json()
    assert [(f.name, f.nullable) for f in theirs.schema().fields] == [("id", False), ("zone", True)]
    assert theirs.metadata().configuration == {"own": "1"}
    assert table.to_pyarrow_table() == theirs.to_pyarrow_table()
    assert (table.file_uris(), table.partitions(), table.count()) == ([], [], 0)
    assert table.get_add_actions().num_rows == 0


def test_a_converted_folder_is_read_by_deltalake(path):
    pq.write_to_dataset(ROWS.drop_columns("zone"), path, partition_cols=["day"])
    partitions = silt.Schema([silt.Field("day", "date")])
    silt.convert_to_deltalake(path, partition_by=partitions, partition_strategy="hive", name="n")
    silt.convert_to_deltalake(path, mode="ignore")
    theirs = deltalake.DeltaTable(path)
    assert rows_of(theirs) == ROWS.drop_columns("zone").to_pylist()
    assert (theirs.version(), theirs.metadata().name) == (0, "n")


def test_files_written_elsewhere_are_committed(path):
    def add(name, zone, id):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"id": [id]}), path / name)
        size = (path / name).stat().st_size
        return silt.transaction.AddAction(name, size, {"zone": zone}, 0, True, '{"numRecords":1}')

    def found():
        return [(row["id"], row["zone"]) for row in rows_of(deltalake.DeltaTable(path))]

    schema = silt.Schema.from_sql("id BIGINT, zone STRING")
    first = add("zone=a b/1.parquet", "a b", 1)
    silt.transaction.create_table_with_add_actions(path, schema, [first], partition_by="zone")
    table = silt.DeltaTable(path)
    table.create_write_transaction([add("2.parquet", None, 2)], "append", schema, "zone")
    assert found() == [(1, "a b"), (2, None)]
    table.create_write_transaction([third := add("3.parquet", "c", 3)], "overwrite", schema)
    assert found() == [(3, "c")]

    for actions, other_schema in [
        ([first._replace(path="missing.parquet")], schema),
        ([first._replace(size=1)], schema),
        ([first._replace(partition_values={})], schema),
        ([first], "id INT, zone STRING"),
        ([first, first], schema),
        ([third], schema),
    ]:
        with pytest.raises(DeltaError):
            table.create_write_transaction(actions, "overwrite", other_schema, "zone")
    assert silt.DeltaTable(path).version() == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda types: types.PrimitiveType("decimal(10, 2)"),
        lambda types: types.PrimitiveType("timestamp_ntz"),
        lambda types: types.VariantType(),
        lambda types: types.ArrayType("long", False),
        lambda types: types.MapType("string", types.ArrayType("date"), value_contains_null=False),
        lambda types: types.StructType([types.Field("a", "binary", False, {"note": "x"})]),
        lambda types: types.Field("a b", "float", metadata={"note": "é"}),
        lambda types: types.Schema([types.Field("a", "string"), types.Field("b", "boolean")]),
    ],
)
def test_types_agree(make):
    ours, theirs = make(silt.schema), make(deltalake.schema)
    assert repr(ours) == repr(theirs)
    assert json.loads(ours.to_json()) == json.loads(theirs.to_json())
    assert pa.field(ours).type == pa.field(theirs).type
    assert type(ours).from_json(theirs.to_json()) == ours
    assert type(ours).from_arrow(ours.to_arrow()) == ours
    assert pickle.loads(pickle.dumps(ours)) == ours


def test_invariants_are_listed():
    def schema(types):
        rule = {"delta.invariants": json.dumps({"expression": {"expression": "box.size > 0"}})}
        box = types.StructType([types.Field("size", "long", metadata=rule)])
        return types.Schema([types.Field("box", box)])

    assert schema(silt.schema).invariants == schema(deltalake.schema).invariants != []
