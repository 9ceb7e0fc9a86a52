"""The text of `DataFrame.show`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

_NARROWEST = 3
_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\f": "f", "\b": "b", "\v": "v", "\a": "a"}


def show_text(
    names: Sequence[str], rows: Sequence[Sequence[str | None]], most: int, cut: int, vertical: bool
) -> str:
    """Shows the first `most` rows, with cells cut to `cut` characters unless that is 0."""
    header = [_escaped(name) for name in names]
    cells = [[_cell(text, cut) for text in row] for row in rows[:most]]
    if vertical and not cells:
        return "(0 rows)"
    text = _records(header, cells) if vertical else _grid(header, cells, to_right=cut > 0)
    if len(rows) > most:
        text += f"only showing top {most} row{'' if most == 1 else 's'}"
    return text


def _escaped(text: str) -> str:
    """No control character reaches the terminal."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f]",
        lambda found: "\\" + _ESCAPES.get(found[0], f"x{ord(found[0]):02x}"),
        text,
    )


def _cell(value: str | None, cut: int) -> str:
    text = "NULL" if value is None else _escaped(value)
    if cut <= 0 or len(text) <= cut:
        return text
    return text[:cut] if cut <= len("...") else text[: cut - len("...")] + "..."


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)


def _widest(texts: Sequence[str]) -> int:
    return max([_NARROWEST, *map(_width, texts)])


def _padded(text: str, width: int, to_right: bool = False) -> str:
    padding = " " * (width - _width(text))
    return padding + text if to_right else text + padding


def _grid(header: list[str], rows: list[list[str]], to_right: bool) -> str:
    widths = [_widest(column) for column in zip(header, *rows, strict=True)]
    rule = f"+{'+'.join('-' * width for width in widths)}+\n"

    def line(row: list[str]) -> str:
        cells = (_padded(text, width, to_right) for text, width in zip(row, widths, strict=True))
        return f"|{'|'.join(cells)}|\n"

    return "".join([rule, line(header), rule, *map(line, rows), rule])


def _records(header: list[str], rows: list[list[str]]) -> str:
    left, right = _widest(header), _widest([text for row in rows for text in row])
    lines = []
    for number, row in enumerate(rows):
        lines.append(f"-RECORD {number}".ljust(left + right + len("  |  "), "-"))
        for name, text in zip(header, row, strict=True):
            lines.append(f" {_padded(name, left)} | {_padded(text, right)} ")
    return "\n".join(lines) + "\n"
