"""The rows of a long text table, kept as lines and split only when they are asked for."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from modeseek._core.arrays import Array
from modeseek.io.tables._lines import Lines

Row: TypeAlias = Sequence[Any]

_LONG = 50_000  # lines, from which compiled loops repay their loading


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

    def parse(self, numbers: Sequence[int], columns: list[int]) -> Array | None:
        """These cells, if each is a plain number with a decimal point."""
        first, stop = numbers[0], numbers[-1] + 1
        is_run = len(numbers) == stop - first
        if is_run and len(numbers) >= _LONG and not self.lines.has_quotes(first):
            from modeseek.io.tables._scan import parse_decimals

            starts = self.lines.starts[first:stop]
            if (
                values := parse_decimals(self.lines.codes, starts, self.delimiter, columns)
            ) is not None:
                return values
        lines = self.lines[first:stop]
        lines = lines if is_run else [lines[number - first] for number in numbers]
        options: dict[str, Any] = {"comments": None, "quotechar": '"', "ndmin": 2}
        try:
            return np.loadtxt(lines, delimiter=self.delimiter, usecols=columns, **options)
        except ValueError:
            return None


def count_cells(rows: Sequence[Any]) -> Array:
    """In each row."""
    return rows.widths if isinstance(rows, LazyRows) else np.fromiter(map(len, rows), int)


def list_unusual_rows(rows: Sequence[Row]) -> Sequence[int]:
    """The rows that may be blank, notes, headings or totals: all, unless that is quick to tell."""
    if not isinstance(rows, LazyRows):
        return range(len(rows))
    firsts = rows.lines.codes[rows.lines.starts[:-1]]
    return np.flatnonzero(
        ((firsts < ord("0")) & (firsts != ord("-"))) | (firsts > ord("9"))
    ).tolist()
