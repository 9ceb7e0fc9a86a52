"""What silt raises. Each error has a stable `error_class`: Spark's, where Spark has one."""

__all__ = [
    "CommitFailedError",
    "DeltaError",
    "DeltaProtocolError",
    "MissingFileError",
    "SchemaMismatchError",
    "StorageError",
    "TableNotFoundError",
]


class DeltaError(Exception):
    """The base of silt's errors. `status` is the name of the C API's status, such as "CORRUPT"."""

    error_class = "SILT_INVALID"
    status = "INVALID"


class TableNotFoundError(DeltaError):
    """There is no Delta table at the path, or none of the name."""


class SchemaMismatchError(DeltaError):
    """The data or a filter does not fit the table's schema."""


class DeltaProtocolError(DeltaError):
    """The table needs a feature or protocol version that silt lacks."""


class CommitFailedError(DeltaError):
    """Another writer's commit came first and conflicts with this one. Nothing was committed."""


class StorageError(DeltaError, OSError):
    """Reading or writing a file failed."""


class MissingFileError(StorageError, FileNotFoundError):
    """A file that the table needs is gone."""


# In the order of silt_status.
_STATUSES = (
    "OK",
    "INVALID",
    "NOT_FOUND",
    "EXISTS",
    "CORRUPT",
    "IO",
    "NO_MEMORY",
    "UNSUPPORTED",
    "BAD_VALUE",
    "CONFLICT",
    "CANCELLED",
)
_BY_STATUS: dict[str, type[DeltaError]] = {"IO": StorageError, "CONFLICT": CommitFailedError}
_BY_CLASS: dict[str, type[DeltaError]] = {
    "DELTA_MISSING_DELTA_TABLE": TableNotFoundError,
    "TABLE_OR_VIEW_NOT_FOUND": TableNotFoundError,
    "DELTA_NO_COMMITS_FOUND": TableNotFoundError,
    "DELTA_FAILED_TO_MERGE_FIELDS": SchemaMismatchError,
    "DELTA_METADATA_MISMATCH": SchemaMismatchError,
    "DELTA_MISSING_NOT_NULL_COLUMN_VALUE": SchemaMismatchError,
    "DELTA_INVALID_PROTOCOL_VERSION": DeltaProtocolError,
    "DELTA_UNSUPPORTED_FEATURES_FOR_READ": DeltaProtocolError,
    "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE": DeltaProtocolError,
    "FAILED_READ_FILE.FILE_NOT_EXIST": MissingFileError,
    "SILT_NOT_FOUND": MissingFileError,
}


def _make(kind: type[DeltaError], status: str, error_class: str, message: str) -> DeltaError:
    error = kind(f"[{error_class}] {message}")
    error.status, error.error_class = status, error_class
    return error


def _from_library(number: int, class_name: bytes, text: bytes) -> Exception:
    """The extension calls this with the fields of a silt_error."""
    status, error_class = _STATUSES[number], class_name.decode()
    message = text.decode(errors="replace")
    if status == "NO_MEMORY":
        return MemoryError(message)
    kind = _BY_CLASS.get(error_class) or _BY_STATUS.get(status, DeltaError)
    return _make(kind, status, error_class, message)


def _unsupported(message: str) -> DeltaError:
    return _make(DeltaError, "UNSUPPORTED", "SILT_UNSUPPORTED", message)


def _refuse(fix: str = "leave it out", /, **arguments: object) -> None:
    """Raises for the first of `arguments` that was given: what is not honoured is never ignored."""
    for name, value in arguments.items():
        if value is not None and value != {} and value != []:
            raise _unsupported(f"silt does not support `{name}`; {fix}")
