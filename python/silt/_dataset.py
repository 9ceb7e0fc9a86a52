"""A table as a pyarrow dataset.

pyarrow's Parquet reader knows nothing of deletion vectors, column mapping or old calendars, and
Python cannot add a file format. So each fragment is an Arrow file, which silt produces from a data
file when pyarrow opens it.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import operator
import os
import threading
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs

from silt._pyarrow import narrowed, read_table
from silt._snapshot import ACTIONS, LOCATIONS, Snapshot, pack_files
from silt._stream import Request
from silt.exceptions import _unsupported

# More than pyarrow reads ahead by default.
_MOST_KEPT_FILES = 6
_QUIET_SECONDS = 0.1


class _Callbacks:
    """Keeps pyarrow's threads out of an interpreter that is ending, where they would abort it.

    A scanner that is dropped early goes on opening files, and offers no way to wait for it.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._changed = threading.Condition()
        self._running = 0
        self._was_used = self._is_closed = False

    @contextlib.contextmanager
    def admitted(self) -> Iterator[None]:
        self._count(+1)
        try:
            if self._is_closed:
                raise OSError("the interpreter is ending")
            yield
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        with self._changed:
            self._running += change
            self._was_used = True
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            while self._was_used and (self._changed.wait(_QUIET_SECONDS) or self._running):
                pass


_callbacks = _Callbacks()
atexit.register(_callbacks.close)
os.register_at_fork(after_in_child=_callbacks.forget)


class _ScannedFiles(pyarrow.fs.FileSystemHandler):  # type: ignore[misc]
    def __init__(self, snapshot: Snapshot, numbers: dict[str, int]) -> None:
        self._snapshot, self._numbers = snapshot, numbers
        self._lock = threading.Lock()
        self._opened_once: dict[str, pa.Buffer] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return _reopened, (self._snapshot,)

    @_callbacks.admitted()
    def open_input_file(self, path: str) -> pa.BufferReader:
        # A scanner opens each file twice: for its schema, then for its rows.
        with self._lock:
            contents = self._opened_once.pop(path, None)
        if contents is None:
            contents = self._scan(path)
            with self._lock:
                self._opened_once[path] = contents
                if len(self._opened_once) > _MOST_KEPT_FILES:
                    del self._opened_once[next(iter(self._opened_once))]
        return pa.BufferReader(contents)

    open_input_stream = open_input_file

    def _scan(self, path: str) -> pa.Buffer:
        rows = self._snapshot.scan(Request(files=pack_files([self._numbers[path]])))
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, rows.schema) as writer:
            for batch in rows:
                writer.write_batch(batch)
        return sink.getvalue()

    def get_type_name(self) -> str:
        return "silt"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: list[str]) -> list[pyarrow.fs.FileInfo]:
        kinds = {True: pyarrow.fs.FileType.File, False: pyarrow.fs.FileType.NotFound}
        return [pyarrow.fs.FileInfo(path, kinds[path in self._numbers]) for path in paths]

    def _refuse(self, *arguments: object, **options: object) -> Any:
        raise _unsupported("a dataset's file system only opens its files; use the DeltaTable")

    get_file_info_selector = create_dir = delete_dir = delete_dir_contents = _refuse
    delete_root_dir_contents = delete_file = move = copy_file = _refuse
    open_output_stream = open_append_stream = _refuse


def _file_numbers(snapshot: Snapshot, request: Request) -> dict[str, int]:
    files = snapshot.report(LOCATIONS, request).read_all()
    return dict(zip(files["location"].to_pylist(), files["file_number"].to_pylist(), strict=True))


def _reopened(snapshot: Snapshot) -> _ScannedFiles:
    """File numbers hold only for the handle that gave them."""
    return _ScannedFiles(snapshot, _file_numbers(snapshot, Request()))


class _TableDataset(ds.FileSystemDataset):  # type: ignore[misc]
    """Its methods read from one scan of silt's, without a copy, and leave the fragments aside."""

    # Without a source, as under a schema of the caller's, the fragments are read.
    _source: tuple[Snapshot, Request] | None = None
    _filter: ds.Expression | None = None

    def filter(self, expression: ds.Expression) -> ds.Dataset:
        filtered = super().filter(expression)
        filtered._source, filtered._filter = self._source, self._with_own_filter(expression)
        return filtered

    def _with_own_filter(self, other: ds.Expression | None) -> ds.Expression | None:
        if self._filter is None:
            return other
        return self._filter if other is None else self._filter & other

    def scanner(self, columns: Any = None, filter: Any = None, *args: Any, **options: Any) -> Any:
        if self._source is None or args:
            return super().scanner(columns, filter, *args, **options)
        snapshot, request = self._source
        filter = self._with_own_filter(filter)
        rows = snapshot.scan(narrowed(snapshot, request, columns, filter))
        reader = pa.RecordBatchReader.from_stream(rows)
        schema = pa.schema(map(self.schema.field, reader.schema.names), self.schema.metadata)
        reader = reader if schema.equals(reader.schema) else reader.cast(schema)
        return ds.Scanner.from_batches(reader, columns=columns, filter=filter, **options)

    def to_table(self, columns: Any = None, filter: Any = None, *args: Any, **options: Any) -> Any:
        """Unlike a scanner, this keeps the class of an error, and Ctrl-C stops it."""
        source = self._source
        if source is None or args or options or self.schema != source[0].schema.to_arrow():
            return super().to_table(columns, filter, *args, **options)
        return read_table(*source, columns, self._with_own_filter(filter))

    def count_rows(self, filter: Any = None, *args: Any, **options: Any) -> int:
        return int(self.scanner([], filter, *args, **options).count_rows())


def _guarantees(snapshot: Snapshot, files: Request) -> list[ds.Expression]:
    """For each file, what its partition values say of its rows."""
    actions = snapshot.report(ACTIONS, files).read_all()
    return [
        functools.reduce(
            operator.and_,
            (
                ds.field(name) == value if value.is_valid else ds.field(name).is_null()
                for name, value in partition.items()
            ),
        )
        for partition in actions["partition"]
    ]


def make_dataset(snapshot: Snapshot, pruning: Request, schema: pa.Schema) -> ds.Dataset:
    numbers = _file_numbers(snapshot, pruning)
    chosen = Request(files=pack_files(numbers.values()))
    files = pyarrow.fs.PyFileSystem(_ScannedFiles(snapshot, numbers))
    # Under another schema a filter means something else, so silt leaves it all to pyarrow.
    is_own = any(schema.equals(snapshot.schema.to_arrow(large)) for large in (False, True))
    has_guarantees = is_own and snapshot.info.partition_columns
    guarantees = _guarantees(snapshot, chosen) if has_guarantees else [None] * len(numbers)
    format = ds.IpcFileFormat()
    fragments = [
        format.make_fragment(path, files, guarantee)
        for path, guarantee in zip(numbers, guarantees, strict=True)
    ]
    dataset = _TableDataset(fragments, schema, format, files)
    if is_own:
        dataset._source = snapshot, chosen
    return dataset
