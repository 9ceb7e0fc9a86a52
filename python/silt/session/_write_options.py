"""The options of Spark's writer, as the library's. The data source of `silt.spark` shares them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from silt._codecs import CODECS
from silt._options import MODES, WriteOptions
from silt.session._options import as_flag, as_number
from silt.session.errors import IllegalArgumentException

_CODECS = {name.lower(): number for number, name in enumerate(CODECS)}
_CODECS["none"] = _CODECS["uncompressed"]
_OVERWRITE_MODES: dict[str, dict[str, Any]] = {
    "static": {},
    "dynamic": {"replace_partitions": True},
}

# Each option, in lower case, gives the fields of WriteOptions that its text asks for: none if that
# is what silt does anyway, and None if silt cannot do it.
OPTIONS: dict[str, Callable[[str], dict[str, Any] | None]] = {
    "compression": lambda text: (
        {"codec": _CODECS[text.lower()]} if text.lower() in _CODECS else None
    ),
    "datachange": lambda text: {} if as_flag(text) else None,
    "maxrecordsperfile": lambda text: None if as_number(text) > 0 else {},
    "mergeschema": lambda text: {"merge_schema": True} if as_flag(text) else {},
    "optimizewrite": lambda text: {},
    "overwriteschema": lambda text: {"overwrite_schema": True} if as_flag(text) else {},
    "partitionoverwritemode": lambda text: _OVERWRITE_MODES.get(text.lower()),
    "path": lambda text: {},
    "replacewhere": lambda text: {"replace_where": text},
    "txnappid": lambda text: {"app_transactions": (text,)},
    "txnversion": lambda text: {"app_transactions": (text,)},
    "usermetadata": lambda text: {"user_metadata": text},
}


def fields_of(key: str, text: str) -> dict[str, Any] | None:
    return OPTIONS[key](text) if key in OPTIONS else None


def with_settings(options: WriteOptions, settings: Mapping[str, str]) -> WriteOptions:
    """Applies options of Spark's writer, whose keys are among those of `OPTIONS`."""
    for key, text in settings.items():
        fields = fields_of(key, text)
        if fields is None:
            raise IllegalArgumentException(f"silt cannot honour {key}={text}; leave it out")
        options = options._replace(**fields)
    if options.app_transactions:
        options = options._replace(app_transactions=application(settings))
    overwrites_all = MODES[options.mode] == "overwrite" and not options.replace_where
    if options.overwrite_schema and overwrites_all:
        return options._replace(partition_by=options.partition_by or ())
    return options._replace(overwrite_schema=False)


def application(settings: Mapping[str, str]) -> tuple[str, str]:
    if "txnappid" not in settings or "txnversion" not in settings:
        raise IllegalArgumentException("give both txnAppId and txnVersion, or neither")
    return settings["txnappid"], settings["txnversion"]
