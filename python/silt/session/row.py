"""One row of a result."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from silt.session.errors import PySparkAttributeError, PySparkValueError


class Row(tuple[Any, ...]):
    """A tuple with named fields: `Row(id=1)`. `Row("id")` is a maker of such rows."""

    __fields__: list[str]

    def __new__(cls, *values: Any, **named: Any) -> Row:
        if values and named:
            raise PySparkValueError(
                "a Row has both named and unnamed values; give one kind", "CANNOT_SET_TOGETHER"
            )
        return named_row(list(named), named.values()) if named else super().__new__(cls, values)

    def __call__(self, *values: Any) -> Row:
        if len(values) > len(self):
            raise PySparkValueError(
                f"{self!r} has {len(self)} fields; give no more values", "TOO_MANY_VALUES"
            )
        return named_row(list(self), values)

    @property
    def _names(self) -> list[str]:
        names: list[str] = self.__dict__.get("__fields__", [])
        return names

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        if self and not self._names:
            raise TypeError("this Row has no field names; make it with keywords")
        return dict(zip(self._names, map(_plain, self) if recursive else self, strict=False))

    def __contains__(self, item: object) -> bool:
        return item in self._names if self._names else super().__contains__(item)

    def __getitem__(self, item: Any) -> Any:
        if not isinstance(item, str):
            return super().__getitem__(item)
        if item not in self._names:
            raise PySparkValueError(f"the row has no field {item!r}; use one of {self._names}")
        return super().__getitem__(self._names.index(item))

    def __getattr__(self, name: str) -> Any:
        if name not in self._names:
            raise PySparkAttributeError(
                f"the row has no field {name!r}; use one of {self._names}",
                "ATTRIBUTE_NOT_SUPPORTED",
            )
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        raise RuntimeError("a Row cannot be changed; make a new one from asDict()")

    def __reduce__(self) -> tuple[Any, ...]:
        return (named_row, (self._names, tuple(self))) if self._names else (Row, tuple(self))

    def __repr__(self) -> str:
        if not self._names:
            return f"<Row({', '.join(map(repr, self))})>"
        pairs = zip(self._names, self, strict=False)
        return f"Row({', '.join(f'{name}={value!r}' for name, value in pairs)})"


def named_row(names: list[str], values: Iterable[Any]) -> Row:
    row = tuple.__new__(Row, values)
    row.__dict__["__fields__"] = names
    return row


def _plain(value: Any) -> Any:
    match value:
        case Row():
            return value.asDict(recursive=True)
        case list():
            return [_plain(item) for item in value]
        case dict():
            return {key: _plain(item) for key, item in value.items()}
    return value
