"""Reading with pyarrow's filters. silt applies the simple parts, then pyarrow applies the whole."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from silt._filters import Condition, Filters, push_down, tuples_to_condition
from silt._snapshot import Snapshot
from silt._stream import Request, Stream

_PIECE_BYTES = 64 << 20
_OPERATORS = {
    "equal": "=",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_CONNECTIVES = {"and_kleene": "and", "or_kleene": "or"}


def read_table(
    snapshot: Snapshot, request: Request, columns: Any, filters: Filters | Any | None
) -> pa.Table:
    """`columns` and `filters` mean what they mean to `pyarrow.dataset.Dataset.to_table`."""
    types = snapshot.column_types
    if isinstance(filters, (list, tuple)):
        pushed = push_down(tuples_to_condition(filters), types)
        if pushed.is_exact or not filters:
            request, filters = request._replace(where=pushed.sql), None
        else:
            from pyarrow.parquet import filters_to_expression

            filters = filters_to_expression(filters)
    if filters is None and columns is None:
        return snapshot.scan(request).read_all()
    if filters is None and not isinstance(columns, (dict, str)) and set(columns) <= types.keys():
        return snapshot.scan(request._replace(columns=tuple(columns))).read_all()

    from pyarrow.dataset import InMemoryDataset

    pieces = _in_pieces(snapshot.scan(narrowed(snapshot, request, columns, filters)))
    kept = [InMemoryDataset(piece).to_table(columns=columns, filter=filters) for piece in pieces]
    return pa.concat_tables(kept) if kept[0].num_columns else _only_rows(sum(map(len, kept)))


def _in_pieces(rows: Stream) -> Iterator[pa.Table]:
    """Tables that are large enough to be worth a scanner, and at least one."""
    batches, size = [], 0
    for batch in rows:
        batches.append(batch)
        size += batch.get_total_buffer_size()
        if size >= _PIECE_BYTES:
            yield pa.Table.from_batches(batches)
            batches, size = [], 0
    yield pa.Table.from_batches(batches, rows.schema)


def _only_rows(count: int) -> pa.Table:
    """pyarrow loses the length of tables without columns when it joins them."""
    return pa.table({"": pa.nulls(count)}).select([])


def narrowed(snapshot: Snapshot, request: Request, columns: Any, expression: Any) -> Request:
    """`request`, less columns and rows that a pyarrow scanner with these arguments would drop."""
    types = snapshot.column_types
    is_listed = columns is not None and not isinstance(columns, dict)
    needed = set(columns) if is_listed else None
    if expression is not None:
        reader = _ExpressionReader(expression)
        request = request._replace(where=request.where or push_down(reader.condition, types).sql)
        needed = None if needed is None or reader.columns is None else needed | reader.columns
    if needed is None or not needed <= types.keys():
        return request
    return request._replace(columns=tuple(name for name in types if name in needed))


class _ExpressionReader:
    """pyarrow shows an expression's parts only in its pickled form: an Arrow file whose metadata
    lists the nodes in prefix order, and whose one row holds the literals."""

    def __init__(self, expression: Any) -> None:
        import pyarrow.compute as pc

        if not isinstance(expression, pc.Expression):
            raise TypeError(f"{expression!r} is no filter; give tuples or a pyarrow expression")
        self.columns: set[str] | None = None
        self.condition: Condition = None
        try:
            self._literals = pa.ipc.open_file(expression.__reduce__()[1][0]).get_batch(0)
        except pa.ArrowNotImplementedError:  # It refers to a field by position.
            return
        nodes = list(_metadata_pairs(self._literals.schema))
        self._nodes = iter(nodes)
        self._names: set[str] = set()
        self.condition = _condition(self._read(*next(self._nodes)))
        self.columns = self._names

    def _read(self, kind: str, text: str) -> tuple[Any, ...]:
        if kind == "field_ref":
            self._names.add(text)
            return ("column", text)
        if kind == "nested_field_ref":
            path = [next(self._nodes)[1] for _ in range(int(text))]
            self._names.add(path[0])
            return ("nested",)
        if kind in ("literal", "options"):
            return (kind, self._literals.column(int(text))[0])
        arguments = []
        while (node := next(self._nodes))[0] != "end":
            arguments.append(self._read(*node))
        return ("call", text, *arguments)


def _condition(node: tuple[Any, ...]) -> Condition:
    match node:
        case ("call", function, *parts) if function in _CONNECTIVES:
            return (_CONNECTIVES[function], [_condition(part) for part in parts])
        case ("call", function, ("column", name), ("literal", value)) if function in _OPERATORS:
            return ("test", name, _OPERATORS[function], plain_value(value))
        case ("call", "is_valid", ("column", name)):
            return ("test", name, "is not null", None)
        case ("call", "is_null", ("column", name), ("options", options)):
            return None if options["nan_is_null"].as_py() else ("test", name, "is null", None)
        case ("call", "is_in", ("column", name), ("options", options)):
            return (
                "test",
                name,
                "in",
                [plain_value(value) for value in options["value_set"].values],
            )
    return None


def plain_value(value: pa.Scalar) -> object:
    """None, which is never pushed down, for what Python cannot hold."""
    if pa.types.is_date64(value.type):
        return None
    try:
        return value.as_py()
    except (OverflowError, ValueError):
        return None


def _metadata_pairs(schema: pa.Schema) -> Iterator[tuple[str, str]]:
    """`Schema.metadata` drops repeated keys, so they are read from the flatbuffer of Schema.fbs."""
    data: bytes = schema.serialize().to_pybytes()

    def number(format: str, at: int) -> int:
        return int(struct.unpack_from(format, data, at)[0])

    def follow(at: int) -> int:
        return at + number("<I", at)

    def member(table: int, index: int) -> int:
        offsets = table - number("<i", table) + 4
        return follow(table + number("<H", offsets + 2 * index))

    def text(at: int) -> str:
        return data[at + 4 : at + 4 + number("<I", at)].decode()

    message_start, header, custom_metadata = 8, 2, 2
    pairs = member(member(follow(message_start), header), custom_metadata)
    for index in range(number("<I", pairs)):
        pair = follow(pairs + 4 + 4 * index)
        yield text(member(pair, 0)), text(member(pair, 1))
