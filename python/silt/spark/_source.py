"""The data source "silt". Spark calls each step in a process of its own, so all state is plain."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.datasource import (
    DataSource,
    DataSourceArrowWriter,
    DataSourceReader,
    Filter,
    InputPartition,
    WriterCommitMessage,
)
from pyspark.sql.types import StructType

from silt import _native
from silt._options import WriteOptions, pair_list, storage_list
from silt._plan import Plan, run_task, unpack
from silt._snapshot import Snapshot, open_snapshot
from silt._stream import Request
from silt.exceptions import DeltaError, _unsupported
from silt.session._options import as_number
from silt.session._write_options import OPTIONS, with_settings
from silt.session.conf import PARTITION_OVERWRITE_MODE, TIME_ZONE
from silt.spark import _driver, _executor
from silt.spark._driver import Sizing
from silt.spark._filters import filter_sql

_READ_OPTIONS = ("path", "versionasof", "timestampasof", "where")
# Spark tells no step of a write how many tasks it has, so identity values leave room for so many.
_MOST_WRITERS = 1 << 16


class _Registration(NamedTuple):
    """What the session had, which the steps cannot ask it."""

    storage: tuple[str, ...]
    time_zone: str
    sizing: Sizing
    pushes_filters: bool

    def check_time_zone(self) -> None:
        zone = _executor.task_context().getLocalProperty(TIME_ZONE)
        if zone not in (None, self.time_zone):
            raise DeltaError(
                f"the session's time zone is now {zone}, but the data source was registered in "
                f"{self.time_zone}; call silt.spark.register again"
            )


def register(
    spark: SparkSession,
    *,
    storage_options: Mapping[str, str] | None = None,
    push_filters: bool = False,
) -> None:
    """Adds the format "silt" to the session, with its present time zone and parallelism.

    `storage_options` are given here, as Spark shows a reader's or writer's options in its plans.

    With `push_filters`, Spark's filters prune files. Spark 4.1 and 4.2 then apply the filters last
    pushed to every use of what one `load()` gave, so load anew for each use.
    """
    sizing = _driver.sizing_of(spark)
    zone = str(spark.conf.get(TIME_ZONE))
    if push_filters:
        spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")

    class Registered(_Source):
        registration = _Registration(storage_list(storage_options), zone, sizing, push_filters)

    spark.dataSource.register(Registered)


def _refuse_unknown(keys: Iterable[str], known: Iterable[str]) -> None:
    """Leaves the values out, since a mistaken option may well be a secret."""
    unknown = sorted(set(keys) - set(known))
    if unknown:
        raise _unsupported(
            f"the format silt has no option {', '.join(unknown)}; give storage options to "
            f"silt.spark.register, and here only {', '.join(known)}"
        )


class _Source(DataSource):
    registration: _Registration

    def __init__(self, options: MutableMapping[str, str]) -> None:
        super().__init__(options)
        if not options.get("path"):
            raise DeltaError(
                "the format silt was given no path, and has no tables by name; call load(path) or "
                "save(path), not table() or saveAsTable()"
            )
        self._version: int | None = None

    @classmethod
    def name(cls) -> str:
        return "silt"

    def _table(self) -> Snapshot:
        """Keeps to the version that it first opened, which gave the schema."""
        _refuse_unknown(self.options, _READ_OPTIONS)
        version, timestamp = self.options.get("versionAsOf"), self.options.get("timestampAsOf")
        if version and timestamp:
            raise DeltaError("both versionAsOf and timestampAsOf are set; give one")
        as_of: int | str | None = self._version
        if as_of is None:
            as_of = as_number(version) if version else timestamp
        as_of = _driver.point_in_zone(as_of, self.registration.time_zone)
        table = open_snapshot(self.options["path"], as_of, self.registration.storage)
        self._version = table.info.version
        return table

    def schema(self) -> StructType:
        return _driver.spark_schema(self._table().info.schema)

    def reader(self, schema: StructType) -> DataSourceReader:
        kind = _PushingReader if self.registration.pushes_filters else _Reader
        return kind(self.registration, self._table(), schema, self.options.get("where"))

    def writer(self, schema: StructType, overwrite: bool) -> DataSourceArrowWriter:
        options = dict(self.options)
        properties = {key: options.pop(key) for key in self.options if key.startswith("delta.")}
        _refuse_unknown(options, OPTIONS)
        start = WriteOptions(
            properties=pair_list(properties) or None,
            time_zone=self.registration.time_zone,
            storage=self.registration.storage,
        ).with_rows("overwrite" if overwrite else "append")
        is_open = overwrite and not options.keys() & {"partitionoverwritemode", "replacewhere"}
        chosen = with_settings(start, options)
        return _Writer(self.registration, options["path"], schema, chosen, is_open)


class _Reader(DataSourceReader):
    def __init__(
        self, registration: _Registration, table: Snapshot, schema: StructType, where: str | None
    ) -> None:
        self._registration = registration
        self._table = table
        self._schema = _driver.arrow_schema(schema)
        self._conditions: list[str] = []
        if where:
            self._check(where)  # By itself, so that it cannot close the brackets put around it.
            self._conditions.append(where)

    def __getstate__(self) -> dict[str, object]:
        """Spark plans on the original; an executor that got the table would open it."""
        return vars(self) | {"_table": None}

    def _request(self, where: str | None) -> Request:
        return Request(tuple(self._schema.names), where, time_zone=self._registration.time_zone)

    def _check(self, where: str) -> None:
        _native.table_logged_count(self._table.handle, self._request(where)._replace(files=b""))

    def partitions(self) -> list[InputPartition]:
        # The line break ends any comment.
        request = self._request(" AND ".join(f"({each}\n)" for each in self._conditions) or None)
        with Plan(
            _native.plan_scan(self._table.handle, request, self._registration.sizing)
        ) as plan:
            return [InputPartition(task) for task in plan.tasks()] or [InputPartition(None)]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        self._registration.check_time_zone()  # Even with no task: pruning used that zone too.
        if partition.value is not None:
            yield from _executor.read(partition.value, self._registration.storage, self._schema)


class _PushingReader(_Reader):
    def pushFilters(self, filters: list[Filter]) -> Iterator[Filter]:
        """Gives back those that are left to Spark."""
        own = _driver.arrow_schema(_driver.spark_schema(self._table.info.schema))
        types = {field.name.lower(): field.type for field in own}
        if any(types.get(field.name.lower()) != field.type for field in self._schema):
            # Filters are about the types that the user gave, which may compare differently.
            yield from filters
            return
        for test in filters:
            try:
                sql = filter_sql(test)
                self._check(sql)
            except (ValueError, DeltaError):
                yield test
            else:
                self._conditions.append(sql)


@dataclass
class _Written(WriterCommitMessage):
    result: bytes | None
    is_dynamic: bool  # The session's overwrite mode, which only tasks are told.


class _Writer(DataSourceArrowWriter):
    def __init__(
        self,
        registration: _Registration,
        path: str,
        schema: StructType,
        options: WriteOptions,
        follows_session: bool,
    ) -> None:
        self._registration = registration
        self._path = path
        self._schema = _driver.written_schema(schema)
        self._options = options
        self._follows_session = follows_session
        self._task: bytes | None = None
        with self._plan(options) as plan:
            self._task = next(iter(plan.tasks()), None)

    def _plan(self, options: WriteOptions) -> Plan:
        resumes, sizing = self._task and unpack(self._task), self._registration.sizing
        return Plan(_native.plan_write(self._path, self._schema, options, resumes, sizing))

    def write(self, iterator: Iterator[pa.RecordBatch]) -> _Written:
        self._registration.check_time_zone()
        mode = _executor.task_context().getLocalProperty(PARTITION_OVERWRITE_MODE) or ""
        storage = self._registration.storage
        result = self._task and _executor.write(self._task, storage, iterator, _MOST_WRITERS)
        return _Written(result, mode.lower() == "dynamic")

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        if self._task is None:
            return
        written = _arrived(messages)
        if len(written) < len(messages):
            raise DeltaError("Spark lost the result of a task; write again")
        options = self._options
        if self._follows_session and any(each.is_dynamic for each in written):
            options = options._replace(replace_partitions=True)
        try:
            plan = self._plan(options)
        except DeltaError:
            self._remove_files(written)
            raise
        with plan:
            plan.accept(each.result for each in written if each.result)
            plan.advance()
            _driver.finish(plan, self._run_here)

    def _run_here(self, plan: Plan) -> None:
        """This step cannot start a Spark job."""
        plan.accept(run_task(task, self._registration.storage) for task in plan.tasks())
        plan.advance()

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        """Spark also calls this after a `commit` that raised, which may have landed all the same.
        That has removed what it safely could, and is reached only once every task has reported."""
        written = _arrived(messages)
        if self._task and len(written) < len(messages):
            self._remove_files(written)

    def _remove_files(self, written: list[_Written]) -> None:
        with suppress(DeltaError), self._plan(self._options) as plan:
            plan.accept(each.result for each in written if each.result)


def _arrived(messages: list[WriterCommitMessage | None]) -> list[_Written]:
    return [each for each in messages if isinstance(each, _Written)]
