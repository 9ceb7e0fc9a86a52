"""The names of compression codecs, and which of them silt writes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from silt.exceptions import _refuse, _unsupported

if TYPE_CHECKING:
    from silt.writer.properties import WriterProperties

# In the order of silt_write_codec.
CODECS = ("SNAPPY", "ZSTD", "UNCOMPRESSED")
_OTHER_CODECS = ("GZIP", "BROTLI", "LZ4", "LZ4_RAW")
_LEVELS = {"ZSTD": range(1, 23), "GZIP": range(10), "BROTLI": range(12)}
_DEFAULT_LEVELS = {"ZSTD": 1, "GZIP": 6, "BROTLI": 1}


def parse_compression(text: str, level: int | None = None) -> tuple[str, int | None]:
    """Reads `zstd` or `ZSTD(3)`."""
    codec, _, written_level = text.upper().removesuffix(")").partition("(")
    if codec not in CODECS + _OTHER_CODECS:
        raise ValueError(f"there is no compression {text!r}; give one of {', '.join(CODECS)}")
    if codec not in _LEVELS:
        return codec, None
    if level is None:
        level = int(written_level or _DEFAULT_LEVELS[codec])
    if level not in (levels := _LEVELS[codec]):
        raise ValueError(f"{codec} has no level {level}; give {levels[0]} to {levels[-1]}")
    return codec, level


def codec_and_level(properties: WriterProperties | None) -> tuple[int, int]:
    """As silt_write_options has them."""
    settings = dict(vars(properties)) if properties else {}
    codec, level = parse_compression(settings.pop("compression", None) or CODECS[0])
    _refuse("leave it out, and silt chooses from the data", **settings)
    if codec not in CODECS:
        raise _unsupported(f"silt does not write {codec}; give one of {', '.join(CODECS)}")
    return CODECS.index(codec), level or 0
