"""What the reader and the writer share: a format, options, and the names of tables."""

from __future__ import annotations

import os
import re
from typing import Any, NoReturn, TypeVar

from silt._sql import quote_name
from silt.session.column import col
from silt.session.errors import (
    IllegalArgumentException,
    TableWorkOnly,
    UnsupportedOperationException,
    not_implemented,
)

Self = TypeVar("Self", bound="Configurable")
Path = str | os.PathLike[str]


class Configurable(TableWorkOnly):
    _formats: tuple[str, ...] = ("delta", "parquet")

    def __init__(self) -> None:
        self._format: str | None = None
        self._options: dict[str, str] = {}
        self._spellings: dict[str, str] = {}

    def format(self: Self, source: str) -> Self:
        if source.lower() not in self._formats:
            not_implemented(f"format {source!r}, only {', '.join(self._formats)}")
        self._format = source.lower()
        return self

    def option(self: Self, key: str, value: Any) -> Self:
        """Keys ignore case. None takes an option back."""
        self._options.pop(key.lower(), None)
        if value is not None:
            self._options[key.lower()] = as_text(value)
            self._spellings[key.lower()] = key
        return self

    def options(self: Self, **options: Any) -> Self:
        for key, value in options.items():
            self.option(key, value)
        return self

    def _refuse(self, key: str, text: str, use: str) -> NoReturn:
        raise UnsupportedOperationException(
            f"silt cannot honour the option {self._spellings.get(key, key)}={text} {use}; "
            "leave it out, or use real Spark",
            "SILT_UNSUPPORTED",
        )


def as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise IllegalArgumentException(f"{text!r} is no truth value; give true or false")
    return text.lower() == "true"


def as_number(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]+", text):
        raise IllegalArgumentException(f"{text!r} is no whole number; give one")
    return int(text)


def table_name(name: str) -> str:
    """The SQL for a name such as "db.events" or "delta.`data/events`"."""
    return col(name.strip())._sql


def path_name(source: str, path: Path) -> str:
    """The SQL for the files at `path`, which a later change of directory does not affect."""
    text = os.fspath(path)
    is_url = re.match(r"[A-Za-z][A-Za-z0-9+.-]*:/", text)
    return f"{source}.{quote_name(text if is_url or not text else os.path.abspath(text))}"
