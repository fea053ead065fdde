"""Event tables as text: CSV, TSV, or columns set apart by spaces."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from cder.errors import DataFault, Reason
from cder.media.event_order import unreadable
from cder.media.event_tables import Columns, Table, named_order

_MOST_HEAD_LINES = 1000
_LONGEST_LINE = 4096
_MOST_LINES_AT_ONCE = 1 << 16
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan", re.ASCII)
_SIZE = re.compile(r"(?:^|.*geometry\W+)([1-9]\d{0,8})[\s,;x]+([1-9]\d{0,8})\W*$", re.ASCII)


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _spaced(text: str, decimal_comma: bool) -> str:
    """The same rows as plain numbers between spaces."""
    text = text.lower().replace("true", "1").replace("false", "0")
    return text.replace(",", "." if decimal_comma else " ").replace(";", " ").replace('"', " ")


def _has_decimal_commas(line: str) -> bool:
    """Commas are not the separator if the line has four cells without them."""
    return len(re.split(r"(?<![,\s])[;\s]+(?![,\s])", line.strip(" ;\t\n"))) >= 4


def _cells(line: str, decimal_comma: bool) -> list[str]:
    return re.split("[#%]", _spaced(line, decimal_comma))[0].split()


def _names(line: str) -> list[str]:
    line = line.lstrip("#% ").rstrip(",; \t\n")
    if separator := re.search(r"[,;\t]", line):
        return line.split(separator[0])
    return re.sub(r"\s+(?=[(\[])", "", line).split()


def _parse(lines: list[str], first_line: int, count: int, commas: bool, path: Path) -> NDArray:
    # A row of our own makes NumPy insist on that many columns, even where all lines are blank.
    rows = ["0 " * count, *_spaced("".join(lines), commas).replace("%", "#").split("\n")]
    try:
        return np.loadtxt(rows, ndmin=2)[1:]
    except ValueError as error:
        for number, line in enumerate(lines, first_line):
            cells = _cells(line, commas)
            if cells and (len(cells) != count or not all(map(_NUMBER.fullmatch, cells))):
                why = f"line {number:,} should hold {count} numbers, but is {line.strip()[:80]!r}"
                raise unreadable(path, why) from error
        raise unreadable(path, str(error)) from error


def _is_cut(last: list[str], before: list[str], count: int) -> bool:
    """Whether a last line without its line end broke off, perhaps inside a time."""
    if len(last) != count or not _NUMBER.fullmatch(last[-1]):
        return len(last) <= count
    comparable = len(before) == count and _NUMBER.fullmatch(before[-1])
    return bool(comparable) and float(before[-1]) > max(5 * float(last[-1]), 4096)


def open_text(path: Path) -> Table:
    """The table starts at the first line of four or more numbers; names may stand above it."""
    head: list[str] = []
    with _open(path) as file:
        while line := file.readline(_LONGEST_LINE):
            if "\0" in line or len(line) == _LONGEST_LINE or len(head) == _MOST_HEAD_LINES:
                raise unreadable(path, "it is in none of the known formats (text must be UTF-8)")
            commas = _has_decimal_commas(line)
            cells = _cells(line, commas)
            # One bad cell must not make a row of events pass for a title.
            if len(cells) >= 4 and sum(map(bool, map(_NUMBER.fullmatch, cells))) >= len(cells) - 1:
                break
            head.append(line)
    names = next((found for found in map(_names, reversed(head)) if named_order(found)), [])
    if not line:
        if names or all(text.strip()[:1] in "#%" for text in head):
            raise DataFault(Reason.NO_EVENTS, f"{path.name} holds a header but no events.")
        raise unreadable(path, "no line of it holds the four numbers t, x, y and p")
    count = len(cells)
    if names and len(names) != count:
        why = f"its header names {len(names)} columns, but line {len(head) + 1} has {count}"
        raise unreadable(path, why)

    def batches(rows: int) -> Iterator[Columns]:
        with _open(path) as file:
            number, before = len(head) + 1, ""
            rest = islice(file, len(head), None)
            while lines := list(islice(rest, min(rows, _MOST_LINES_AT_ONCE))):
                before = lines[-2] if len(lines) > 1 else before
                last = lines[-1]
                if last[-1] != "\n" and _is_cut(
                    _cells(last, commas), _cells(before, commas), count
                ):
                    lines.pop()
                yield list(_parse(lines, number, count, commas, path).T)
                number, before = number + len(lines), last

    size = next(filter(None, (_SIZE.match(text.strip().lower()) for text in head)), None)
    return Table(batches, names, *((int(size[1]), int(size[2])) if size else (None, None)))
