"""Rows on their way out of the library, and into it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

from silt import _native

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Result = TypeVar("Result")


class Request(NamedTuple):
    """What to scan, in the order that the extension reads."""

    columns: tuple[str, ...] | None = None
    where: str | None = None
    deltalake_dialect: bool = False
    time_zone: str | None = None
    limit: int = -1
    files: bytes | None = None  # Ascending file numbers, as uint32.


@overload
def as_names(names: str | Iterable[str]) -> tuple[str, ...]: ...
@overload
def as_names(names: None) -> None: ...
def as_names(names: str | Iterable[str] | None) -> tuple[str, ...] | None:
    if names is None:
        return None
    return (names,) if isinstance(names, str) else tuple(names)


class Stream:
    """Rows that can be read once, by pyarrow, DuckDB, Polars or any reader of Arrow streams."""

    def __init__(self, rows: _native.RowsHandle) -> None:
        self._rows = rows
        self._batches: Iterator[pa.RecordBatch] | None = None

    def _open(self) -> _native.RowsHandle:
        return self._rows

    def __arrow_c_schema__(self) -> object:
        return _native.rows_schema(self._rows)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.rows_lend(self._open())

    @property
    def schema(self) -> pa.Schema:
        import pyarrow as pa

        return pa.schema(self)

    def read_all(self) -> pa.Table:
        if self._batches is not None:
            import pyarrow as pa

            return pa.Table.from_batches(list(self._batches), self.schema)
        rows = self._open()
        return _with_own_errors(rows, _reader(rows).read_all)

    def to_pandas(self, **options: Any) -> pd.DataFrame:
        """The options are those of `pyarrow.Table.to_pandas`."""
        return self.read_all().to_pandas(**options)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return self._batches or _batches(self._open())

    def read_next_batch(self) -> pa.RecordBatch:
        """Raises StopIteration at the end. Iterating and `read_all` then go on from here."""
        self._batches = iter(self)
        return next(self._batches)

    def __repr__(self) -> str:
        columns = ", ".join(f"{field.name}: {field.type}" for field in self.schema)
        return f"<silt.{type(self).__name__} {columns}>"


class Scan(Stream):
    """Rows of one version of a table. Each reader gets all of them, from a scan of its own."""

    def __init__(self, start: Callable[[], _native.RowsHandle]) -> None:
        # This first scan is never read: it finds faults early and gives the schema.
        super().__init__(start())
        self._start = start

    def _open(self) -> _native.RowsHandle:
        return self._start()


def _reader(rows: _native.RowsHandle) -> pa.RecordBatchReader:
    import pyarrow as pa

    return pa.RecordBatchReader.from_stream(Stream(rows))


def _with_own_errors(rows: _native.RowsHandle, read: Callable[[], Result]) -> Result:
    """Arrow's interface carries only a number and a text, so the error is fetched afterwards."""
    try:
        return read()
    except Exception:
        try:
            _native.rows_raise_failure(rows)
        except BaseException as cause:
            raise cause from None
        raise


def _batches(rows: _native.RowsHandle) -> Iterator[pa.RecordBatch]:
    reader = _reader(rows)
    while (batch := _with_own_errors(rows, lambda: next(reader, None))) is not None:
        yield batch


def consume(data: Any, call: Callable[[object], Result]) -> Result:
    """Hands `data` to `call` as a stream capsule. What the source raises comes back as is."""
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "read_next_batch"):
        return call(data.__arrow_c_stream__())

    schema, batches = _schema_and_batches(data)
    failures: list[BaseException] = []

    def watched() -> Iterator[pa.RecordBatch]:
        try:
            for batch in batches:
                if not batch.schema.equals(schema):
                    raise ValueError(
                        f"a batch has the schema\n{batch.schema}\nbut the stream has\n{schema}\n"
                        "cast the batches to one schema"
                    )
                yield batch
        except BaseException as failure:
            failures.append(failure)
            raise

    import pyarrow as pa

    try:
        return call(pa.RecordBatchReader.from_batches(schema, watched()).__arrow_c_stream__())
    except Exception:
        if failures:
            raise failures.pop() from None
        raise


def _schema_and_batches(data: Any) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
    import pyarrow as pa

    if isinstance(data, (Stream, pa.RecordBatchReader)):
        return data.schema, data
    if hasattr(data, "__arrow_c_stream__"):
        reader = pa.RecordBatchReader.from_stream(data)
        return reader.schema, reader
    parts = data if isinstance(data, Sequence) else [data]
    if not parts or not all(hasattr(part, "__arrow_c_array__") for part in parts):
        raise ValueError(
            f"rows cannot be read from this {type(data).__name__}; give an object with "
            "__arrow_c_stream__ or __arrow_c_array__, such as a pyarrow table or a pandas or "
            "Polars frame, or a list of one or more record batches"
        )
    batches = [pa.record_batch(part) for part in parts]
    return batches[0].schema, batches
