"""A table at one version, which is what a `DeltaTable` and its lazy readers hold."""

from __future__ import annotations

import functools
import json
from array import array
from collections.abc import Iterable
from typing import NamedTuple

from silt import _native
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

    def scan(self, request: Request) -> Stream:
        return Stream(_native.table_scan(self.handle, request))

    def report(self, kind: int, request: Request) -> Stream:
        return Stream(_native.table_files(self.handle, kind, request))


@functools.lru_cache(maxsize=16)
def _column_types(schema: str) -> dict[str, str]:
    return {field.name: field.type.type for field in Schema._wrap(json.loads(schema)).fields}


def open_snapshot(path: str, as_of: int | str | None, storage: tuple[str, ...]) -> Snapshot:
    return Snapshot(_native.table_open(path, as_of, storage), storage)


def pack_files(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()
