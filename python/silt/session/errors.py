"""PySpark's and delta-spark's exceptions, and which of them each of silt's errors becomes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn

from silt.exceptions import DeltaError


class PySparkException(Exception):
    """The base of this package's errors. The text is "[ERROR_CLASS] the cause; the fix"."""

    def __init__(self, message: str = "", errorClass: str | None = None) -> None:
        super().__init__(message, errorClass)
        self.desc = f"[{errorClass}] {message}" if errorClass else message
        self._error_class = errorClass

    def getCondition(self) -> str | None:
        return self._error_class

    getErrorClass = getCondition

    def getMessage(self) -> str:
        return self.desc

    def __str__(self) -> str:
        return self.desc


class AnalysisException(PySparkException):
    """The request does not fit the tables: a name, a type or a schema is wrong."""


class ParseException(AnalysisException):
    """The text is not SQL."""


class IllegalArgumentException(PySparkException):
    """An argument, option or setting has a wrong value."""


class NumberFormatException(IllegalArgumentException):
    """Text does not hold the value that a cast asks for."""


class ArithmeticException(PySparkException):
    """A number overflowed, or was divided by zero."""


class DateTimeException(PySparkException):
    """A date, time or zone is not valid."""


class ArrayIndexOutOfBoundsException(PySparkException):
    """An array has no element at the index."""


class UnsupportedOperationException(PySparkException):
    """silt or the table does not allow the operation."""


class SparkRuntimeException(PySparkException):
    """A row breaks a rule, or a file cannot be read or written."""


class PySparkTypeError(PySparkException, TypeError):
    """A Python value has the wrong type."""


class PySparkValueError(PySparkException, ValueError):
    """A Python value has the right type, but does not fit."""


class PySparkAttributeError(PySparkException, AttributeError):
    """There is no such column or field."""


class PySparkNotImplementedError(PySparkAttributeError, NotImplementedError):
    """Only Spark has this. It is an AttributeError too, so that `hasattr` works."""


class DeltaConcurrentModificationException(PySparkException):
    """Another writer's commit came first and conflicts with this one."""


class ConcurrentWriteException(DeltaConcurrentModificationException):
    """The other writer took the version that this one needed."""


class MetadataChangedException(DeltaConcurrentModificationException):
    """The other writer changed the schema or the properties."""


class ProtocolChangedException(DeltaConcurrentModificationException):
    """The other writer changed the protocol, or created the table."""


class ConcurrentAppendException(DeltaConcurrentModificationException):
    """The other writer added rows that this one would have read."""


class ConcurrentDeleteReadException(DeltaConcurrentModificationException):
    """The other writer removed a file that this one read."""


class ConcurrentDeleteDeleteException(DeltaConcurrentModificationException):
    """Both writers removed one file."""


class ConcurrentTransactionException(DeltaConcurrentModificationException):
    """Both writers have one application id."""


_BY_CLASS: dict[str, type[PySparkException]] = {
    "ARITHMETIC_OVERFLOW": ArithmeticException,
    "BINARY_ARITHMETIC_OVERFLOW": ArithmeticException,
    "CANNOT_PARSE_TIMESTAMP": DateTimeException,
    "CAST_INVALID_INPUT": NumberFormatException,
    "CAST_OVERFLOW": ArithmeticException,
    "DATATYPE_MISSING_SIZE": ParseException,
    "DATETIME_FIELD_OUT_OF_BOUNDS": DateTimeException,
    "DATETIME_OVERFLOW": ArithmeticException,
    "DELTA_CANNOT_MODIFY_APPEND_ONLY": UnsupportedOperationException,
    "DELTA_CONCURRENT_APPEND": ConcurrentAppendException,
    "DELTA_CONCURRENT_DELETE_DELETE": ConcurrentDeleteDeleteException,
    "DELTA_CONCURRENT_DELETE_READ": ConcurrentDeleteReadException,
    "DELTA_CONCURRENT_TRANSACTION": ConcurrentTransactionException,
    "DELTA_CONCURRENT_WRITE": ConcurrentWriteException,
    "DELTA_METADATA_CHANGED": MetadataChangedException,
    "DELTA_PROTOCOL_CHANGED": ProtocolChangedException,
    "DIVIDE_BY_ZERO": ArithmeticException,
    "DUPLICATE_CLAUSES": ParseException,
    "DUPLICATE_KEY": ParseException,
    "INVALID_ARRAY_INDEX": ArrayIndexOutOfBoundsException,
    "INVALID_ARRAY_INDEX_IN_ELEMENT_AT": ArrayIndexOutOfBoundsException,
    "INVALID_NUMERIC_LITERAL_RANGE": ParseException,
    "INVALID_SQL_SYNTAX": ParseException,
    "INVALID_TIMEZONE": DateTimeException,
    "INVALID_TYPED_LITERAL": ParseException,
    "NUMERIC_VALUE_OUT_OF_RANGE": ArithmeticException,
    "PARSE_SYNTAX_ERROR": ParseException,
    "REMAINDER_BY_ZERO": ArithmeticException,
    "SILT_UNSUPPORTED": UnsupportedOperationException,
    "UNSUPPORTED_DATATYPE": ParseException,
}
# Spark suggests columns even when none is close.
_FULL_NAMES = {"UNRESOLVED_COLUMN": "UNRESOLVED_COLUMN.WITH_SUGGESTION"}
_BY_STATUS: dict[str, type[PySparkException]] = {
    "BAD_VALUE": SparkRuntimeException,
    "CONFLICT": DeltaConcurrentModificationException,
    "CORRUPT": SparkRuntimeException,
    "IO": SparkRuntimeException,
}


@contextlib.contextmanager
def spark_errors() -> Iterator[None]:
    """Raises the library's errors as the exceptions that PySpark has for them."""
    try:
        yield
    except DeltaError as error:
        name = error.error_class
        kind = _BY_CLASS.get(name.split(".")[0]) or _BY_STATUS.get(error.status, AnalysisException)
        raise kind(str(error).removeprefix(f"[{name}] "), _FULL_NAMES.get(name, name)) from None


def not_implemented(what: str) -> NoReturn:
    raise PySparkNotImplementedError(
        f"silt.session has no {what}, as it covers table work only; hand the rows to DuckDB or "
        "Polars with df.toArrow(), or run this on real Spark",
        "NOT_IMPLEMENTED",
    )


class TableWorkOnly:
    """A class that has some of its namesake's methods, and says where to go for the others."""

    def _missing(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        not_implemented(f"{type(self).__name__}.{name}")

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            self._missing(name)
