"""Numbers as people type them and spreadsheets show them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, TypeAlias

Decimal: TypeAlias = Literal[".", ","]

_MISSING_WORDS = frozenset(["na", "n/a", "n.a.", "#n/a", "nan", "none", "null"])
_MISSING = _MISSING_WORDS | {"", "-", "--", "\u2013", "\u2014", "?", "."}
_SIGNS = str.maketrans({"\u2212": "-"} | dict.fromkeys("$€£¥°"))
_GAP = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_TRAILING_MINUS = re.compile(r"^(.*[\d%]) ?-$")  # as SAP and other ledgers write it
_NO_CENTS = re.compile(r"(?<=\d)[.,]-$")  # a price such as 12,-
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_INFINITY = re.compile("[+-]?inf(inity)?", re.IGNORECASE)
# Commas may group in twos, as in India; points may not, or an IP address would be a number.
_GRAMMARS = {
    ".": re.compile(r"[+-]?(([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d*)?|,\d+)([eE][+-]?\d+)?"),
}


def is_missing(cell: object) -> bool:
    """Whether a cell is empty, or holds one of the usual marks for no value."""
    return (
        cell is None or cell != cell or (isinstance(cell, str) and cell.strip().lower() in _MISSING)
    )


def parse_number(cell: object, decimal: Decimal) -> float | None:
    """The value of a cell: NaN if it is missing, and None if it is not a number."""
    if is_missing(cell):
        return math.nan
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, int | float) and not isinstance(cell, bool) else None
    text = _GAP.sub("", unicodedata.normalize("NFKC", cell).translate(_SIGNS).strip())
    if _INFINITY.fullmatch(text):
        return float(text)
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1].strip()
    if text.endswith("-"):
        text = _TRAILING_MINUS.sub(r"-\1", _NO_CENTS.sub("", text))
    divisor, text = 100 if text.endswith("%") else 1, text.removesuffix("%").rstrip()
    if not _GRAMMARS[decimal].fullmatch(text):
        return None
    return float(text.replace("," if decimal == "." else ".", "").replace(",", ".")) / divisor


def is_number(cell: object) -> bool:
    """Whether a cell holds a number, with either decimal mark."""
    if isinstance(cell, str) and _PLAIN.fullmatch(cell):
        return True
    marks: tuple[Decimal, ...] = (".", ",")
    return not is_missing(cell) and any(parse_number(cell, mark) is not None for mark in marks)


def are_mostly_numbers(cells: list[object]) -> bool:
    """Whether over half of the cells that are filled hold numbers."""
    others = [cell for cell in cells if not is_number(cell)]
    return len(cells) - len(others) > len(others) - sum(map(is_missing, others))


def find_decimal(cells: Iterable[object]) -> Decimal | None:
    """The decimal mark of the first cell that can be read in only one way, as 1,5 but not 1,500."""
    for cell in cells:
        if isinstance(cell, str) and ("," in cell or "." in cell):
            with_point, with_comma = parse_number(cell, "."), parse_number(cell, ",")
            if (with_point is None) != (with_comma is None):
                return "," if with_point is None else "."
    return None
