"""The data source's steps, called as Spark calls them but without a JVM."""

import pickle
from unittest import mock

import pyarrow as pa
import pytest
from pyspark import TaskContext
from pyspark.sql.datasource import CaseInsensitiveDict, LessThan
from pyspark.sql.types import LongType, StringType, StructType

import silt
from silt.exceptions import DeltaError
from silt.session.conf import PARTITION_OVERWRITE_MODE, TIME_ZONE
from silt.spark._driver import Sizing
from silt.spark._source import _Registration, _Source

IDS = StructType().add("id", LongType())


class Source(_Source):
    registration = _Registration((), "UTC", Sizing(2, 0), pushes_filters=True)


@pytest.fixture(autouse=True)
def settings():
    """What tasks are told of the session."""
    told = {}
    context = mock.Mock(cpus=lambda: 1, partitionId=lambda: 0, getLocalProperty=told.get)
    with mock.patch.object(TaskContext, "get", return_value=context):
        yield told


@pytest.fixture
def source(tmp_path):
    silt.write_deltalake(tmp_path, pa.table({"id": [2, 10]}))
    return lambda **options: Source(CaseInsensitiveDict(path=str(tmp_path), **options))


def read_ids(reader):
    partitions, copy = reader.partitions(), pickle.loads(pickle.dumps(reader))
    return [id for each in partitions for batch in copy.read(each) for id in batch[0].to_pylist()]


def test_filters_on_other_types_than_the_tables_are_left_to_spark(source):
    reader = source().reader(IDS)
    assert list(reader.pushFilters([LessThan(("id",), 3)])) == []
    assert read_ids(reader) == [2]

    reader = source().reader(StructType().add("id", StringType()))
    as_text = LessThan(("id",), "3")  # True of "10" too.
    assert list(reader.pushFilters([as_text])) == [as_text]
    assert read_ids(reader) == ["2", "10"]


def test_a_read_of_no_file_still_checks_the_time_zone(source, settings):
    reader = source(where="id > 99").reader(IDS)
    assert read_ids(reader) == []
    settings[TIME_ZONE] = "Asia/Tokyo"
    with pytest.raises(DeltaError, match="register again"):
        read_ids(reader)


def test_a_commit_that_cannot_start_removes_its_files(source, settings, tmp_path):
    before = set(tmp_path.iterdir())
    settings[PARTITION_OVERWRITE_MODE] = "dynamic"
    writer = source(overwriteSchema="true").writer(IDS, overwrite=True)
    messages = [writer.write(iter([pa.record_batch({"id": [7]})]))]
    with pytest.raises(DeltaError, match="only with all the rows"):
        writer.commit(messages)
    writer.abort(messages)
    assert set(tmp_path.iterdir()) == before
