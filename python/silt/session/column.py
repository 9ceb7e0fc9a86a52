"""Expressions, which are kept as Spark SQL text."""

from __future__ import annotations

import dataclasses
import datetime as dt
import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from silt._sql import quote_name, quote_value
from silt.session.errors import (
    AnalysisException,
    PySparkTypeError,
    PySparkValueError,
    TableWorkOnly,
    not_implemented,
)
from silt.session.types import DataType, _as_type

_NAME_PART = r"`(?:[^`]|``)*`|[^.`]+"
_SPARK_ONLY = frozenset({"dropFields", "outer", "over", "transform", "withField"})


def _infix(operator: str, is_reversed: bool = False) -> Callable[[Column, Any], Column]:
    def apply(self: Column, other: Any) -> Column:
        return compose(f"({{}} {operator} {{}})", *(self, other)[:: -1 if is_reversed else 1])

    return apply


def _method(template: str) -> Callable[..., Column]:
    def apply(self: Column, *others: Any) -> Column:
        if len(others) != template.count("{}") - 1:
            raise TypeError(f"this method takes {template.count('{}') - 1} argument(s)")
        return compose(template, self, *others)

    return apply


def _ordering(words: str) -> Callable[[Column], Column]:
    return lambda self: dataclasses.replace(self, _order=words)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Column(TableWorkOnly):
    _sql: str
    _alias: str | None = None
    _order: str = ""
    # The name of the column, if this is nothing but a column.
    _name: str | None = None
    # The identity of each column that was taken from a DataFrame, as in `df.id`.
    _origins: frozenset[object] = frozenset()
    # A CASE, or a chain of AND or OR, that can be continued without nesting.
    _open: str = ""
    # The text of `expr`, which in a select list may end with a name, as in "id + 1 next".
    _written: str | None = None

    __add__ = __radd__ = _infix("+")
    __sub__, __rsub__ = _infix("-"), _infix("-", True)
    __mul__ = __rmul__ = _infix("*")
    __truediv__, __rtruediv__ = _infix("/"), _infix("/", True)
    __mod__, __rmod__ = _infix("%"), _infix("%", True)
    __lt__, __le__, __gt__, __ge__ = _infix("<"), _infix("<="), _infix(">"), _infix(">=")
    __eq__, __ne__ = _infix("="), _infix("!=")  # type: ignore[assignment]
    __neg__, __invert__ = _method("(- {})"), _method("(NOT {})")
    __pow__ = _method("power({}, {})")
    eqNullSafe = _infix("<=>")
    bitwiseAND, bitwiseOR, bitwiseXOR = _infix("&"), _infix("|"), _infix("^")
    like, ilike, rlike = _infix("LIKE"), _infix("ILIKE"), _infix("RLIKE")
    isNull, isNotNull = _method("({} IS NULL)"), _method("({} IS NOT NULL)")
    isNaN = _method("isnan({})")
    contains = _method("contains({}, {})")
    startswith, endswith = _method("startswith({}, {})"), _method("endswith({}, {})")
    getItem = _method("{}[{}]")
    asc, desc = _ordering("ASC"), _ordering("DESC")
    asc_nulls_first, asc_nulls_last = _ordering("ASC NULLS FIRST"), _ordering("ASC NULLS LAST")
    desc_nulls_first, desc_nulls_last = _ordering("DESC NULLS FIRST"), _ordering("DESC NULLS LAST")

    def __and__(self, other: Any) -> Column:
        return self._chain("AND", other)

    def __or__(self, other: Any) -> Column:
        return self._chain("OR", other)

    __rand__, __ror__ = _infix("AND", True), _infix("OR", True)

    def _chain(self, operator: str, other: Any) -> Column:
        left = dataclasses.replace(self, _sql=self._sql[1:-1]) if self._open == operator else self
        return dataclasses.replace(compose(f"({{}} {operator} {{}})", left, other), _open=operator)

    def __rpow__(self, base: Any) -> Column:
        return call("power", [base, self])

    def getField(self, name: str) -> Column:
        field = self.getItem(name)
        return field if self._name is None else field.alias(f"{self._name}.{name}")

    def between(self, lowerBound: Any, upperBound: Any) -> Column:
        return compose("(({} >= {}) AND ({} <= {}))", self, lowerBound, self, upperBound)

    def substr(self, startPos: int | Column, length: int | Column) -> Column:
        return call("substr", [self, startPos, length])

    def isin(self, *cols: Any) -> Column:
        values = spread(cols)
        return compose(f"({{}} IN ({slots(len(values))}))", self, *values) if values else lit(False)

    def cast(self, dataType: DataType | str) -> Column:
        return compose("CAST({} AS {})", self, Column(_as_type(dataType)._sql()))

    def try_cast(self, dataType: DataType | str) -> Column:
        return compose("TRY_CAST({} AS {})", self, Column(_as_type(dataType)._sql()))

    def alias(self, name: str) -> Column:
        return dataclasses.replace(self, _alias=name)

    astype, name = cast, alias

    def when(self, condition: Column, value: Any) -> Column:
        case = compose("{} WHEN {} THEN {} END", self._unfinished_case(), condition, value)
        return dataclasses.replace(case, _open="CASE")

    def otherwise(self, value: Any) -> Column:
        return compose("{} ELSE {} END", self._unfinished_case(), value)

    def _unfinished_case(self) -> Column:
        if self._open != "CASE":
            raise PySparkValueError("when and otherwise continue a when(); start with that")
        return dataclasses.replace(self, _sql=self._sql.removesuffix(" END"))

    @property
    def _item(self) -> str:
        """As an item of a select list."""
        if self._alias is None:
            return self._written or self._sql
        return f"{self._sql} AS {quote_name(self._alias)}"

    def __getitem__(self, key: Any) -> Column:
        return self.substr(key.start, key.stop) if isinstance(key, slice) else self.getItem(key)

    def __getattr__(self, name: str) -> Column:
        if name.startswith("_") or name in _SPARK_ONLY:
            self._missing(name)
        return self.getField(name)

    def __call__(self, *arguments: Any) -> NoReturn:
        not_implemented(f"Column method for {self._sql}")

    def __iter__(self) -> NoReturn:
        raise PySparkTypeError("a Column has no values of its own; collect them", "NOT_ITERABLE")

    def __bool__(self) -> NoReturn:
        raise PySparkValueError(
            "a Column is neither true nor false; write & for and, | for or, and ~ for not",
            "CANNOT_CONVERT_COLUMN_INTO_BOOL",
        )

    def __repr__(self) -> str:
        return f"Column<'{self._item}'>"


def slots(count: int) -> str:
    return ", ".join(["{}"] * count)


def spread(arguments: tuple[Any, ...]) -> list[Any]:
    """PySpark takes one list wherever it takes several arguments."""
    is_list = len(arguments) == 1 and isinstance(arguments[0], (list, tuple, set))
    return list(arguments[0] if is_list else arguments)


def compose(template: str, *operands: Any) -> Column:
    """Fills each `{}` with an operand. One that is no Column is a literal."""
    columns = [lit(operand) for operand in operands]
    origins = frozenset().union(*(column._origins for column in columns))
    return Column(template.format(*(column._sql for column in columns)), _origins=origins)


def call(function: str, arguments: Iterable[Any]) -> Column:
    operands = list(arguments)
    return compose(f"{function}({slots(len(operands))})", *operands)


def named(name: str) -> Column:
    """The column of exactly this name, dots and all."""
    return Column(quote_name(name), _name=name)


def col(col: str) -> Column:
    """A column or a field of one, as in "address.city". Backticks go around a name with dots."""
    if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*", col):
        raise AnalysisException(
            f"{col!r} is no column name; put backticks around a part with dots or backticks",
            "INVALID_ATTRIBUTE_NAME_SYNTAX",
        )
    parts = re.findall(_NAME_PART, col)
    star = [parts.pop()] if parts[-1] == "*" else []
    names = [part[1:-1].replace("``", "`") if part[0] == "`" else part for part in parts]
    if len(names) == 1 and not star:
        return named(names[0])
    return Column(".".join([*map(quote_name, names), *star]))


def lit(col: Any) -> Column:
    """A constant. A naive datetime is a time on the session's clock."""
    match col:
        case Column():
            return col
        case list():
            return call("array", col)
        case dt.datetime() if col.utcoffset() is None:
            return Column(f"TIMESTAMP {quote_value(col.isoformat(' '))}")
    is_numpy = type(col).__module__ == "numpy"
    return lit(col.tolist()) if is_numpy else Column(quote_value(col))


def expr(str: str) -> Column:
    """Spark SQL text, which may end with `AS name`."""
    # The line break ends any comment.
    text = f"{str}\n" if "--" in str else str
    aliased = re.fullmatch(r"(?is)(.+)\sAS\s+(\w+|`(?:[^`]|``)+`)\s*", str)
    if aliased and "--" not in aliased[1].rpartition("\n")[2]:
        return expr(aliased[1]).alias(col(aliased[2])._name or "")
    if str.isidentifier():
        return Column(text, _name=str)
    return Column(text if text.rstrip().endswith("*") else f"({text})", _written=text)


def as_column(value: Column | str) -> Column:
    """Text is a column's name."""
    if isinstance(value, str):
        return col(value)
    if not isinstance(value, Column):
        raise PySparkTypeError(
            f"{value!r} is no column; give a name or a Column, such as lit({value!r})",
            "NOT_COLUMN_OR_STR",
        )
    return value


def as_expression(value: Column | str) -> Column:
    """Text is Spark SQL."""
    return expr(value) if isinstance(value, str) else as_column(value)
