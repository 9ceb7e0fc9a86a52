"""PySpark's types. Their JSON is the Delta protocol's, which is how they reach the library."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from silt import _native
from silt._sql import quote_name
from silt.session.errors import PySparkTypeError, not_implemented, spark_errors
from silt.session.row import Row

__all__ = [
    "ArrayType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "DataType",
    "DateType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "IntegerType",
    "LongType",
    "MapType",
    "NullType",
    "Row",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimestampNTZType",
    "TimestampType",
    "VariantType",
]

_BY_NAME: dict[str, type[DataType]] = {}


class DataType:
    _name = _sql_name = ""

    def __init_subclass__(cls, name: str = "", sql: str = "") -> None:
        if name:
            cls._name, cls._sql_name = name, sql or name
            _BY_NAME[name] = cls

    @classmethod
    def typeName(cls) -> str:
        return cls._name

    @staticmethod
    def fromDDL(ddl: str) -> DataType:
        """Reads one type, such as "array<int>", or columns, such as "id BIGINT, name STRING"."""
        is_columns = re.match(r"\s*(`|\w+(\s+\w|\s*:))", ddl)
        with spark_errors():
            text = _native.schema_to_json(ddl) if is_columns else _native.type_to_json(ddl)
        return _from_json(json.loads(text))

    def simpleString(self) -> str:
        return self._sql_name

    def jsonValue(self) -> Any:
        return self._name

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    def _sql(self) -> str:
        """As `simpleString`, with names quoted."""
        return self.simpleString()

    def _branches(self) -> Iterator[tuple[str, DataType, str]]:
        """The name, type and remark of each line under this type in a tree."""
        return iter(())

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.simpleString())

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class AtomicType(DataType): ...


class NumericType(AtomicType): ...


class IntegralType(NumericType): ...


class FractionalType(NumericType): ...


class NullType(DataType, name="void"): ...


class BooleanType(AtomicType, name="boolean"): ...


class ByteType(IntegralType, name="byte", sql="tinyint"): ...


class ShortType(IntegralType, name="short", sql="smallint"): ...


class IntegerType(IntegralType, name="integer", sql="int"): ...


class LongType(IntegralType, name="long", sql="bigint"): ...


class FloatType(FractionalType, name="float"): ...


class DoubleType(FractionalType, name="double"): ...


class StringType(AtomicType, name="string"): ...


class BinaryType(AtomicType, name="binary"): ...


class DateType(AtomicType, name="date"): ...


class TimestampType(AtomicType, name="timestamp"): ...


class TimestampNTZType(AtomicType, name="timestamp_ntz"): ...


class VariantType(AtomicType, name="variant"): ...


class DecimalType(FractionalType, name="decimal"):
    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision, self.scale = precision, scale

    def simpleString(self) -> str:
        return f"decimal({self.precision:d},{self.scale:d})"

    def jsonValue(self) -> str:
        return self.simpleString()

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class ArrayType(DataType, name="array"):
    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType, self.containsNull = _checked(elementType), containsNull

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "array", **vars(self), "elementType": self.elementType.jsonValue()}

    def _sql(self) -> str:
        return f"array<{self.elementType._sql()}>"

    def _branches(self) -> Iterator[tuple[str, DataType, str]]:
        yield "element", self.elementType, _remark("containsNull", self.containsNull)

    def __repr__(self) -> str:
        return f"ArrayType({self.elementType!r}, {self.containsNull})"


class MapType(DataType, name="map"):
    def __init__(
        self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True
    ) -> None:
        self.keyType, self.valueType = _checked(keyType), _checked(valueType)
        self.valueContainsNull = valueContainsNull

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        parts = {"keyType": self.keyType.jsonValue(), "valueType": self.valueType.jsonValue()}
        return {"type": "map", **vars(self), **parts}

    def _sql(self) -> str:
        return f"map<{self.keyType._sql()},{self.valueType._sql()}>"

    def _branches(self) -> Iterator[tuple[str, DataType, str]]:
        yield "key", self.keyType, ""
        yield "value", self.valueType, _remark("valueContainsNull", self.valueContainsNull)

    def __repr__(self) -> str:
        return f"MapType({self.keyType!r}, {self.valueType!r}, {self.valueContainsNull})"


class StructField(DataType):
    def __init__(
        self,
        name: str,
        dataType: DataType,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.name, self.dataType, self.nullable = name, _checked(dataType), nullable
        self.metadata = metadata or {}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructField:
        kind = _from_json(json["type"])
        return cls(json["name"], kind, json.get("nullable", True), json.get("metadata"))

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "type": self.dataType.jsonValue(),
            "nullable": self.nullable,
            "metadata": self.metadata,
        }

    def _sql(self) -> str:
        return f"{quote_name(self.name)} {self.dataType._sql()}"

    def __repr__(self) -> str:
        return f"StructField('{self.name}', {self.dataType!r}, {self.nullable})"


class StructType(DataType, name="struct"):
    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or [])

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return cls([StructField.fromJson(field) for field in json["fields"]])

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        if isinstance(field, str):
            field = StructField(field, _as_type(data_type), nullable, metadata)
        self.fields.append(field)
        return self

    def fieldNames(self) -> list[str]:
        return [field.name for field in self.fields]

    names = property(fieldNames)

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self)}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "struct", "fields": [field.jsonValue() for field in self]}

    def treeString(self, maxDepth: int | None = None) -> str:
        return "".join(["root\n", *_tree(self, 1, maxDepth)])

    def toNullable(self) -> StructType:
        return StructType.fromJson(_nullable(self.jsonValue()))

    def _sql(self) -> str:
        return f"struct<{self._columns_sql()}>"

    def _columns_sql(self) -> str:
        return ", ".join(field._sql() for field in self)

    def _branches(self) -> Iterator[tuple[str, DataType, str]]:
        return ((field.name, field.dataType, _remark("nullable", field.nullable)) for field in self)

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, str):
            return {field.name: field for field in reversed(self.fields)}[key]
        return StructType(self.fields[key]) if isinstance(key, slice) else self.fields[key]

    def __repr__(self) -> str:
        return f"StructType({self.fields!r})"


def _checked(kind: object) -> DataType:
    if not isinstance(kind, DataType):
        raise PySparkTypeError(f"{kind!r} is no type; give one such as StringType()")
    return kind


def _as_type(kind: object) -> DataType:
    return DataType.fromDDL(kind) if isinstance(kind, str) else _checked(kind)


def _from_json(value: Any) -> DataType:
    match value:
        case {"type": "struct"}:
            return StructType.fromJson(value)
        case {"type": "array", "elementType": element, "containsNull": nullable}:
            return ArrayType(_from_json(element), nullable)
        case {"type": "map", "keyType": key, "valueType": item, "valueContainsNull": nullable}:
            return MapType(_from_json(key), _from_json(item), nullable)
    if digits := re.fullmatch(r"decimal\((\d+), *(\d+)\)", value):
        return DecimalType(*map(int, digits.groups()))
    if value not in _BY_NAME:
        not_implemented(f"type {value}")
    return _BY_NAME[value]()


def _nullable(value: Any) -> Any:
    """The JSON of a type or field, with nulls allowed at every depth."""
    if isinstance(value, list):
        return [_nullable(field) for field in value]
    if not isinstance(value, dict):
        return value
    flags = value.keys() & {"nullable", "containsNull", "valueContainsNull"}
    parts = {key: _nullable(part) for key, part in value.items() if key != "metadata"}
    return value | parts | dict.fromkeys(flags, True)


def _remark(flag: str, is_set: bool) -> str:
    return f" ({flag} = {str(is_set).lower()})"


def _tree(kind: DataType, depth: int, deepest: int | None) -> Iterator[str]:
    for name, part, remark in kind._branches():
        shown = part.simpleString() if isinstance(part, DecimalType) else part.typeName()
        yield f" {'|    ' * (depth - 1)}|-- {name}: {shown}{remark}\n"
        if depth != deepest:
            yield from _tree(part, depth + 1, deepest)
