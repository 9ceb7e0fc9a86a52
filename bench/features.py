"""The click table again, with deletion vectors and with column mapping, built by the protocol."""

import json
import struct
import uuid
import zlib
from pathlib import Path

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from . import datasets
from .inputs import Inputs, link_files
from .logs import Action, compact_json, read_commit, write_commit

Z85_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
VECTOR_FILE_VERSION = b"\x01"
VECTOR_MAGIC = 1681511377
ROARING_COOKIE_WITHOUT_RUNS = 12346
ROARING_ARRAY_LIMIT = 4096


def is_hidden(rows: pa.Table) -> np.ndarray:
    """Marks a scattered 1% of the click log, by value, so that a plain scan can do it too."""
    return rows["bytes_sent"].to_numpy() % 100 == 0


def z85(data: bytes) -> str:
    words = struct.unpack(f">{len(data) // 4}I", data)
    return "".join(
        Z85_DIGITS[word // 85**place % 85] for word in words for place in range(4, -1, -1)
    )


def roaring_bitmap(positions: np.ndarray) -> bytes:
    """Sorted, sparse 32-bit positions in Roaring's portable format, as array containers."""
    keys, counts = np.unique(positions >> 16, return_counts=True)
    if np.any(counts > ROARING_ARRAY_LIMIT):
        raise ValueError("too many hidden rows for array containers")
    header = struct.pack("<II", ROARING_COOKIE_WITHOUT_RUNS, len(keys))
    descriptions = np.column_stack([keys, counts - 1]).astype("<u2")
    offsets = len(header) + 8 * len(keys) + 2 * (np.cumsum(counts) - counts)
    parts = [descriptions, offsets.astype("<u4"), (positions & 0xFFFF).astype("<u2")]
    return header + b"".join(part.tobytes() for part in parts)


def attach_vector(table: Path, add: Action) -> None:
    positions = np.flatnonzero(
        is_hidden(pq.read_table(table / add["path"], columns=["bytes_sent"]))
    )
    buckets, bucket_key = 1, 0
    vector = struct.pack("<IQI", VECTOR_MAGIC, buckets, bucket_key) + roaring_bitmap(positions)
    framed = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    name = uuid.uuid4()
    (table / f"deletion_vector_{name}.bin").write_bytes(VECTOR_FILE_VERSION + framed)
    add["stats"] = compact_json(json.loads(add["stats"]) | {"tightBounds": False})
    add["deletionVector"] = {
        "storageType": "u",
        "pathOrInlineDv": z85(name.bytes),
        "offset": len(VECTOR_FILE_VERSION),
        "sizeInBytes": len(vector),
        "cardinality": len(positions),
    }


def of_kind(actions: list[Action], kind: str) -> list[Action]:
    return [action[kind] for action in actions if kind in action]


def clicks_allowing_vectors(inputs: Inputs, folder: Path) -> None:
    plain = inputs.folder(datasets.clicks_table)
    link_files(plain, folder)
    actions = read_commit(plain, 0)
    features = ["deletionVectors"]
    of_kind(actions, "protocol")[0].update(
        minReaderVersion=3, minWriterVersion=7, readerFeatures=features, writerFeatures=features
    )
    of_kind(actions, "metaData")[0]["configuration"] = {"delta.enableDeletionVectors": "true"}
    write_commit(folder, 0, actions)


def clicks_with_vectors(inputs: Inputs, folder: Path) -> None:
    source = inputs.folder(clicks_allowing_vectors)
    link_files(source, folder)
    actions = read_commit(source, 0)
    for add in of_kind(actions, "add"):
        attach_vector(folder, add)
    write_commit(folder, 0, actions)


def clicks_with_mapping(inputs: Inputs, folder: Path) -> None:
    rows = datasets.load_rows(inputs.folder(datasets.clicks))
    physical_names = [f"col-{uuid.uuid4()}" for _ in rows.column_names]
    deltalake.write_deltalake(folder, rows.rename_columns(physical_names))
    actions = read_commit(folder, 0)
    of_kind(actions, "protocol")[0].update(minReaderVersion=2, minWriterVersion=5)
    metadata = of_kind(actions, "metaData")[0]
    schema = json.loads(metadata["schemaString"])
    for index, field in enumerate(schema["fields"]):
        field["name"] = rows.column_names[index]
        field["metadata"] = {
            "delta.columnMapping.id": index + 1,
            "delta.columnMapping.physicalName": physical_names[index],
        }
    metadata["schemaString"] = compact_json(schema)
    metadata["configuration"] = {
        "delta.columnMapping.mode": "name",
        "delta.columnMapping.maxColumnId": str(len(physical_names)),
    }
    write_commit(folder, 0, actions)
