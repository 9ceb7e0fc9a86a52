"""Delta's types. The library checks them and converts them to and from Arrow's."""

from __future__ import annotations

import json as jsonlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from silt import _native
from silt.exceptions import DeltaError, SchemaMismatchError

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = [
    "ArrayType",
    "DataType",
    "Field",
    "MapType",
    "PrimitiveType",
    "Schema",
    "StructType",
    "VariantType",
]

Self = TypeVar("Self", bound="_Node")


class _Node:
    """A type or a field, held as its form in the protocol's JSON."""

    _json: Any

    @classmethod
    def _wrap(cls: type[Self], value: Any) -> Self:
        node = object.__new__(cls)
        node._json = value
        return node

    @classmethod
    def _from_value(cls: type[Self], value: Any) -> Self:
        if not issubclass(cls, _type_class(value)):
            raise TypeError(f"{_dump(value)} is no {cls.__name__}")
        return cls._wrap(value)

    @classmethod
    def from_json(cls: type[Self], json: str) -> Self:
        return cls._from_value(_checked_field(_field_of(jsonlib.loads(json)))["type"])

    @classmethod
    def from_arrow(cls: type[Self], type: Any) -> Self:
        import pyarrow as pa

        return cls._from_value(Field.from_arrow(pa.field(type).with_name("value"))._json["type"])

    def to_json(self) -> str:
        return _dump(self._json)

    def to_arrow(self) -> Any:
        return Field._wrap(_field_of(self._json)).to_arrow().type

    def __arrow_c_schema__(self) -> object:
        return self.to_arrow().__arrow_c_schema__()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Node) and self._json == other._json

    def __hash__(self) -> int:
        return hash(jsonlib.dumps(self._json, sort_keys=True))


class PrimitiveType(_Node):
    """A type by its name in the protocol, such as "long" or "decimal(10,2)"."""

    def __init__(self, data_type: str) -> None:
        self._json = _checked_field(_field_of(data_type.replace(" ", "")))["type"]

    @property
    def type(self) -> str:
        return str(self._json)

    def __repr__(self) -> str:
        return f'PrimitiveType("{self.type}")'


class VariantType(_Node):
    """Semi-structured values, which Arrow holds as a struct of two binaries."""

    type = "variant"

    def __init__(self) -> None:
        self._json = self.type

    def __repr__(self) -> str:
        return "VariantType()"


class ArrayType(_Node):
    type = "array"

    def __init__(self, element_type: DataType | str, contains_null: bool = True) -> None:
        self._json = {
            "type": self.type,
            "elementType": _value_of(element_type),
            "containsNull": bool(contains_null),
        }

    @property
    def element_type(self) -> DataType:
        return _type_of(self._json["elementType"])

    @property
    def contains_null(self) -> bool:
        return bool(self._json["containsNull"])

    def __repr__(self) -> str:
        return f"ArrayType({self.element_type!r}, contains_null={self.contains_null})"


class MapType(_Node):
    type = "map"

    def __init__(
        self, key_type: DataType | str, value_type: DataType | str, value_contains_null: bool = True
    ) -> None:
        self._json = {
            "type": self.type,
            "keyType": _value_of(key_type),
            "valueType": _value_of(value_type),
            "valueContainsNull": bool(value_contains_null),
        }

    @property
    def key_type(self) -> DataType:
        return _type_of(self._json["keyType"])

    @property
    def value_type(self) -> DataType:
        return _type_of(self._json["valueType"])

    @property
    def value_contains_null(self) -> bool:
        return bool(self._json["valueContainsNull"])

    def __repr__(self) -> str:
        return (
            f"MapType({self.key_type!r}, {self.value_type!r}, "
            f"value_contains_null={self.value_contains_null})"
        )


class Field(_Node):
    def __init__(
        self,
        name: str,
        type: DataType | str,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self._json = {
            "name": name,
            "type": _value_of(type),
            "nullable": bool(nullable),
            "metadata": dict(metadata or {}),
        }

    @classmethod
    def from_json(cls, json: str) -> Field:
        return cls._wrap(_checked_field(jsonlib.loads(json)))

    @classmethod
    def from_arrow(cls, field: Any) -> Field:
        import pyarrow as pa

        return Schema.from_arrow(pa.schema([pa.field(field)])).fields[0]

    def to_arrow(self) -> pa.Field:
        return Schema([self]).to_arrow().field(0)

    @property
    def name(self) -> str:
        return str(self._json["name"])

    @property
    def type(self) -> DataType:
        return _type_of(self._json["type"])

    @property
    def nullable(self) -> bool:
        return bool(self._json["nullable"])

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(self._json["metadata"])

    def __repr__(self) -> str:
        metadata = f", metadata={self.metadata!r}" if self.metadata else ""
        return f"Field({self.name}, {self.type!r}, nullable={self.nullable}{metadata})"


class StructType(_Node):
    type = "struct"

    def __init__(self, fields: Iterable[Field]) -> None:
        self._json = {"type": self.type, "fields": [field._json for field in fields]}
        seen = set()
        for field in self.fields:
            if field.name.lower() in seen:
                raise SchemaMismatchError(f"two fields are called {field.name!r}; rename one")
            seen.add(field.name.lower())

    @property
    def fields(self) -> list[Field]:
        return [Field._wrap(field) for field in self._json["fields"]]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.fields!r})"


class Schema(StructType):
    """The columns of a table."""

    @classmethod
    def from_sql(cls, columns: str) -> Schema:
        """From text such as "id BIGINT NOT NULL, tags ARRAY<STRING>"."""
        return cls._wrap(jsonlib.loads(_native.schema_to_json(columns)))

    @classmethod
    def from_arrow(cls, type: Any) -> Schema:
        return cls._wrap(jsonlib.loads(_native.schema_from_arrow(type.__arrow_c_schema__())))

    @classmethod
    def _of(cls, schema: Any) -> Schema:
        if isinstance(schema, str):
            return cls.from_sql(schema)
        if isinstance(schema, StructType):
            return cls._wrap(schema._json)
        if not hasattr(schema, "__arrow_c_schema__"):
            raise ValueError(f"{schema!r} is no schema; give a Schema, an Arrow schema or SQL text")
        return cls.from_arrow(schema)

    def __arrow_c_schema__(self) -> object:
        return _native.schema_to_arrow(self.to_json())

    def to_arrow(self, as_large_types: bool = False) -> pa.Schema:
        import pyarrow as pa

        schema = pa.schema(self)
        return pa.schema(map(_enlarged, schema)) if as_large_types else schema

    def json(self) -> dict[str, Any]:
        return dict(jsonlib.loads(self.to_json()))

    @property
    def invariants(self) -> list[tuple[str, str]]:
        """The path of each field that has an invariant, and its SQL."""
        return list(_invariants(self, ""))


DataType = PrimitiveType | VariantType | ArrayType | MapType | StructType


def _dump(value: Any) -> str:
    return jsonlib.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _field_of(type: Any) -> dict[str, Any]:
    return {"name": "value", "type": type, "nullable": True, "metadata": {}}


def _checked_field(field: Any) -> Any:
    try:
        return Schema.from_sql(_dump({"type": "struct", "fields": [field]}))._json["fields"][0]
    except DeltaError as error:
        raise ValueError(str(error)) from None


def _type_class(value: Any) -> type[DataType]:
    if isinstance(value, str):
        return VariantType if value == VariantType.type else PrimitiveType
    nested: dict[str, type[DataType]] = {"array": ArrayType, "map": MapType, "struct": StructType}
    return nested[value["type"]]


def _type_of(value: Any) -> DataType:
    return _type_class(value)._wrap(value)


def _value_of(type: DataType | str) -> Any:
    if isinstance(type, str):
        return PrimitiveType(type)._json
    if not isinstance(type, DataType):
        raise ValueError(f"{type!r} is no Delta type; give one from silt.schema, or its name")
    return type._json


def _enlarged(field: pa.Field) -> pa.Field:
    import pyarrow as pa

    type = field.type
    if pa.types.is_struct(type):
        return field.with_type(pa.struct(map(_enlarged, type)))
    if pa.types.is_map(type):
        return field.with_type(pa.map_(_enlarged(type.key_field), _enlarged(type.item_field)))
    if pa.types.is_list(type):
        return field.with_type(pa.large_list(_enlarged(type.value_field)))
    larger = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}
    return field.with_type(larger.get(type, type))


def _invariants(type: DataType, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(type, ArrayType):
        yield from _invariants(type.element_type, f"{path}element.")
    elif isinstance(type, MapType):
        yield from _invariants(type.key_type, f"{path}key.")
        yield from _invariants(type.value_type, f"{path}value.")
    elif isinstance(type, StructType):
        for field in type.fields:
            if text := field.metadata.get("delta.invariants"):
                yield path + field.name, jsonlib.loads(text)["expression"]["expression"]
            yield from _invariants(field.type, f"{path}{field.name}.")
