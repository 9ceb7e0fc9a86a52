"""Delta Lake in C, under the names of the `deltalake` package: `import silt as deltalake`."""

from silt import _native, exceptions
from silt._sql import Session, sql
from silt._stream import Scan, Stream
from silt.query import QueryBuilder
from silt.schema import DataType, Field, Schema, VariantType
from silt.table import DeltaTable, Metadata, TableFeatures, TableMerger, TableProperty
from silt.transaction import CommitProperties, PostCommitHookProperties, Transaction
from silt.writer import (
    BloomFilterProperties,
    ColumnProperties,
    WriterProperties,
    convert_to_deltalake,
    write_deltalake,
)

__version__ = _native.version


def set_threads(count: int) -> None:
    """Sets how many threads compute at once; 0 means `$SILT_THREADS`, else one for each core."""
    if count < 0:
        raise ValueError(f"the number of threads is {count}; give 0 or more")
    _native.set_threads(count)


def set_memory_limit(size: str | None) -> None:
    """Sets the memory budget, such as "512MB"; None restores the default."""
    _native.set_memory_limit(size)


__all__ = [
    "BloomFilterProperties",
    "ColumnProperties",
    "CommitProperties",
    "DataType",
    "DeltaTable",
    "Field",
    "Metadata",
    "PostCommitHookProperties",
    "QueryBuilder",
    "Scan",
    "Schema",
    "Session",
    "Stream",
    "TableFeatures",
    "TableMerger",
    "TableProperty",
    "Transaction",
    "VariantType",
    "WriterProperties",
    "__version__",
    "convert_to_deltalake",
    "exceptions",
    "set_memory_limit",
    "set_threads",
    "sql",
    "write_deltalake",
]
