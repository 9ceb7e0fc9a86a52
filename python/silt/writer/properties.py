"""How data files are written."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Literal

from silt._codecs import parse_compression


class BloomFilterProperties(SimpleNamespace):
    """silt writes no bloom filters, so a write refuses these."""

    def __init__(
        self,
        set_bloom_filter_enabled: bool | None,
        fpp: float | None = None,
        ndv: int | None = None,
    ) -> None:
        if fpp is not None and not 0 < fpp < 1:
            raise ValueError(f"fpp is {fpp}; give a probability between 0 and 1")
        super().__init__(set_bloom_filter_enabled=set_bloom_filter_enabled, fpp=fpp, ndv=ndv)


class ColumnProperties(SimpleNamespace):
    """silt chooses each column's encoding from its data, so a write refuses these."""

    def __init__(
        self,
        dictionary_enabled: bool | None = None,
        statistics_enabled: Literal["NONE", "CHUNK", "PAGE"] | None = None,
        bloom_filter_properties: BloomFilterProperties | None = None,
        encoding: str | None = None,
    ) -> None:
        self.dictionary_enabled = dictionary_enabled
        self.statistics_enabled = statistics_enabled
        self.bloom_filter_properties = bloom_filter_properties
        self.encoding = encoding


class WriterProperties(SimpleNamespace):
    """A write honours `compression` (SNAPPY, ZSTD or UNCOMPRESSED) and refuses the rest."""

    def __init__(
        self,
        data_page_size_limit: int | None = None,
        dictionary_page_size_limit: int | None = None,
        data_page_row_count_limit: int | None = None,
        write_batch_size: int | None = None,
        max_row_group_size: int | None = None,
        compression: str | None = None,
        compression_level: int | None = None,
        statistics_truncate_length: int | None = None,
        default_column_properties: ColumnProperties | None = None,
        column_properties: dict[str, ColumnProperties] | None = None,
        writer_version: Literal["PARQUET_1_0", "PARQUET_2_0"] | None = None,
        max_row_group_bytes: int | None = None,
    ) -> None:
        self.data_page_size_limit = data_page_size_limit
        self.dictionary_page_size_limit = dictionary_page_size_limit
        self.data_page_row_count_limit = data_page_row_count_limit
        self.write_batch_size = write_batch_size
        self.max_row_group_size = max_row_group_size
        self.compression: str | None = None
        self.statistics_truncate_length = statistics_truncate_length
        self.default_column_properties = default_column_properties
        self.column_properties = column_properties
        self.writer_version = writer_version
        self.max_row_group_bytes = max_row_group_bytes
        if compression is not None:
            codec, level = parse_compression(compression, compression_level)
            self.compression = codec if level is None else f"{codec}({level})"
        elif compression_level is not None:
            raise ValueError("compression_level needs a codec; give compression too")
