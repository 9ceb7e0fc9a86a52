"""A table at one version, which is what a `DeltaTable` and its lazy readers hold."""

from __future__ import annotations

import abc
import functools
import json
from array import array
from collections.abc import Iterable
from typing import NamedTuple

from silt import _native
from silt._sql import quote_name
from silt._stream import Request, Stream
from silt.schema import Schema

# The values of silt_file_report.
LOCATIONS, ACTIONS, PARTITIONS, DELETED_ROWS = range(4)


class Info(NamedTuple):
    """silt_table_info."""

    location: str
    version: int
    id: str
    name: str | None
    description: str | None
    schema: str
    partition_columns: list[str]
    properties: list[str]
    created_millis: int
    reader_version: int
    writer_version: int
    reader_features: list[str]
    writer_features: list[str]


class Snapshot:
    def __init__(self, handle: _native.TableHandle, storage: tuple[str, ...]) -> None:
        self.handle = handle
        self.storage = storage
        self.info = Info(*_native.table_describe(handle))

    def __reduce__(self) -> tuple[object, ...]:
        return open_snapshot, (self.info.location, self.info.version, self.storage)

    @property
    def schema(self) -> Schema:
        return Schema._wrap(json.loads(self.info.schema))

    @property
    def column_types(self) -> dict[str, str]:
        """The protocol's name of each column's type, such as "long" or "struct"."""
        return _column_types(self.info.schema)

    def column_path(self, column: str) -> str:
        """The SQL for a column that is named as it is, or for a field by a path with dots."""
        parts = [column] if column in self.column_types else column.split(".")
        return ".".join(map(quote_name, parts))

    def reached_with(self, storage: tuple[str, ...]) -> Snapshot:
        """The same version through other storage options, if any are given."""
        if storage in ((), self.storage):
            return self
        return open_snapshot(self.info.location, self.info.version, storage)

    def scan(self, request: Request) -> Stream:
        return Stream(_native.table_scan(self.handle, request))

    def report(self, kind: int, request: Request) -> Stream:
        return Stream(_native.table_files(self.handle, request, kind))


class AtVersion(abc.ABC):
    """What each group of `DeltaTable`'s methods needs of it."""

    _snapshot: Snapshot

    @abc.abstractmethod
    def update_incremental(self) -> None: ...


@functools.lru_cache(maxsize=16)
def _column_types(schema: str) -> dict[str, str]:
    return {field.name: field.type.type for field in Schema._wrap(json.loads(schema)).fields}


def open_snapshot(path: str, as_of: int | str | None, storage: tuple[str, ...]) -> Snapshot:
    return Snapshot(_native.table_open(path, as_of, storage), storage)


def pack_files(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()
