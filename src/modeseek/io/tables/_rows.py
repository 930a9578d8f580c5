"""The rows of a long text table, kept as lines and split only when they are asked for."""

import re
import string
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from modeseek._core.arrays import Array
from modeseek.io.tables._lines import Lines

Row: TypeAlias = Sequence[Any]

_LONG = 50_000  # lines, from which compiled loops repay their loading
_MOST_FETCHED = 0.1  # of the lines, past which one by one costs more than all at once
_IS_LETTER = np.isin(np.arange(256), list(string.ascii_letters.encode()))  # by byte
_STARTS_NUMBER = np.isin(np.arange(256), list(b"-0123456789"))


class LazyRows(Sequence[Any]):
    """A row for each line. Those after `head`, which is already split, must hold no quotes.

    The delimiter is an ASCII character.
    """

    def __init__(self, head: list[Any], lines: Lines, delimiter: str) -> None:
        self.head, self.lines, self.delimiter = head, lines, delimiter

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, number: Any) -> Any:
        number = range(len(self.lines))[number]
        if isinstance(number, range):
            return [self[one] for one in number]
        if number < len(self.head):
            return self.head[number]
        line = self.lines.join(number, number + 1).rstrip("\r\n")
        return tuple(line.split(self.delimiter)) if line else ()

    @cached_property
    def widths(self) -> Array:
        """The count of cells in each row, or 1 in an empty one."""
        widths = self.lines.count_in_each(self.delimiter) + 1
        widths[: len(self.head)] = list(map(len, self.head))
        return widths

    @cached_property
    def stems(self) -> list[str]:
        """Each line's first cell, less any number at its end. Quotes are left in."""
        return [find_stem(line.partition(self.delimiter)[0]) for line in self.lines]

    def parse(self, numbers: Sequence[int], columns: list[int]) -> Array | None:
        """These cells, or None if one is not a plain number. An empty one may come as NaN."""
        first, stop = numbers[0], numbers[-1] + 1
        is_run = len(numbers) == stop - first
        if is_run and len(numbers) >= _LONG and not self.lines.has_quotes(first):
            from modeseek.io.tables._scan import parse_decimals

            starts = self.lines.starts[first:stop]
            values, left = parse_decimals(self.lines.codes, starts, self.delimiter, columns)
            if not len(left):
                return values
            if len(left) < _MOST_FETCHED * len(numbers):
                rest = self._load([self.lines[first + line] for line in left], columns)
                if rest is None:
                    return None
                values[left] = rest
                return values
        lines = self.lines[first:stop]
        return self._load(lines if is_run else [lines[n - first] for n in numbers], columns)

    def _load(self, lines: list[str], columns: list[int]) -> Array | None:
        options: dict[str, Any] = {"comments": None, "quotechar": '"', "ndmin": 2}
        try:
            return np.loadtxt(lines, delimiter=self.delimiter, usecols=columns, **options)
        except ValueError:
            return None


def find_stem(name: str) -> str:
    """A name less its final number: "site12" gives "site", which many rows share."""
    return name.rstrip("0123456789\r\n")


def count_cells(rows: Sequence[Any]) -> Array:
    """In each row."""
    return rows.widths if isinstance(rows, LazyRows) else np.fromiter(map(len, rows), int)


def list_unusual_rows(rows: Sequence[Row], label: re.Pattern[str] | None = None) -> Sequence[int]:
    """The rows to look at one by one: those that may be blank or notes, or may start with `label`.

    `label` is sought in the first cell, less any number at its end. Rows that are already split
    are all listed, as there is no quicker way to tell.
    """
    if not isinstance(rows, LazyRows):
        return range(len(rows))
    firsts = rows.lines.codes[rows.lines.starts[:-1]]
    is_word = _IS_LETTER[firsts]
    is_unusual = ~(is_word | _STARTS_NUMBER[firsts])
    if label and np.count_nonzero(is_word) < _MOST_FETCHED * len(rows):
        is_unusual |= is_word
    elif label and (found := set(filter(label.search, set(rows.stems)))):
        is_unusual |= is_word & [stem in found for stem in rows.stems]
    return np.flatnonzero(is_unusual).tolist()
