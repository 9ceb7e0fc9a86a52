"""Spark SQL statements, and the one place where names and values become SQL text."""

from __future__ import annotations

import datetime as dt
import functools
import math
import os
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from silt import _native
from silt._options import storage_list
from silt._stream import Stream, consume


class Session:
    """A warehouse, a time zone, a current database and temporary views. Threads may share one.

    `warehouse` defaults to `$SILT_WAREHOUSE`, else `./silt-warehouse`, and is made on first need.
    """

    def __init__(
        self,
        warehouse: str | os.PathLike[str] | None = None,
        *,
        time_zone: str | None = None,
        truncate_timestamps: bool = False,
        storage_options: dict[str, str] | None = None,
    ) -> None:
        folder = None if warehouse is None else os.fspath(warehouse)
        self._session = _native.session_open(
            folder, time_zone, truncate_timestamps, storage_list(storage_options)
        )

    def sql(self, text: str) -> Stream:
        """Runs one statement. Changes are made at once; a query's rows are read on demand."""
        return Stream(_native.session_run(self._session, text))

    def register(self, name: str, data: Any) -> None:
        """Reads `data` into memory as a temporary view, in place of any of that name."""
        consume(data, lambda stream: _native.session_register(self._session, name, stream))

    def locate(self, name: str) -> str:
        """The location of the table that SQL calls `name`."""
        return _native.session_locate(self._session, name)

    @property
    def time_zone(self) -> str:
        return _native.session_time_zone(self._session)


@functools.cache
def _default_session(warehouse: str) -> Session:
    return Session(warehouse)


def sql(text: str) -> Stream:
    """Runs one statement in the session of the default warehouse."""
    warehouse = os.environ.get("SILT_WAREHOUSE") or "silt-warehouse"
    return _default_session(os.path.abspath(warehouse)).sql(text)


def quote_name(name: str) -> str:
    return _native.quote(name, True)


def pairs_clause(word: str, pairs: Mapping[str, object]) -> str:
    """Such as "TBLPROPERTIES ('key' = 'value')", or nothing if there are no pairs."""
    texts = [f"{quote_value(key)} = {quote_value(value)}" for key, value in pairs.items()]
    return f"{word} ({', '.join(texts)})" if texts else ""


def quote_value(value: object) -> str:
    """A Spark SQL literal of the same value. A datetime without a zone is a TIMESTAMP_NTZ."""
    match value:
        case None:
            return "NULL"
        case bool():
            return "TRUE" if value else "FALSE"
        case int():
            return int.__repr__(value)
        case float() if math.isfinite(value):
            return f"{float.__repr__(value)}D"
        case float():
            return f"CAST('{float.__repr__(value)}' AS DOUBLE)"
        case Decimal() if value.is_finite():
            return f"{Decimal(value):f}BD"
        case str():
            return _native.quote(value, False)
        case bytes() | bytearray():
            return f"X'{bytes(value).hex()}'"
        case dt.datetime() if value.utcoffset() is None:
            return f"TIMESTAMP_NTZ {quote_value(value.isoformat())}"
        case dt.datetime():
            return f"TIMESTAMP {quote_value(value.isoformat())}"
        case dt.date():
            return f"DATE {quote_value(value.isoformat())}"
    raise ValueError(
        f"{value!r} has no SQL literal; give a number, string, bytes, date or datetime"
    )
