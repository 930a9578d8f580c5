"""The rows of a long text table, kept as lines and split only when they are asked for."""

from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from modeseek._core.arrays import Array

Row: TypeAlias = Sequence[Any]

_LONG = 50_000  # lines, from which compiled loops repay their loading


class LazyRows(Sequence[Any]):
    """A row for each line. Those after `head`, which is already split, must hold no quotes."""

    def __init__(self, head: list[Any], lines: list[str], delimiter: str) -> None:
        self.head, self.lines, self.delimiter = head, lines, delimiter

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, number: Any) -> Any:
        number = range(len(self.lines))[number]
        if isinstance(number, range):
            return [self[one] for one in number]
        if number < len(self.head):
            return self.head[number]
        line = self.lines[number].rstrip("\r\n")
        return tuple(line.split(self.delimiter)) if line else ()

    @cached_property
    def widths(self) -> Array:
        """The count of cells in each row, or 1 in an empty one."""
        if self._scanned:
            widths = self._scanned[2]
        else:
            widths = np.fromiter(map(str.count, self.lines, repeat(self.delimiter)), int) + 1
        widths[: len(self.head)] = list(map(len, self.head))
        return widths

    def parse(self, numbers: Sequence[int], columns: list[int]) -> Array | None:
        """These cells, if each is a plain number with a decimal point."""
        is_run = len(numbers) == numbers[-1] + 1 - numbers[0]
        if (
            self._scanned
            and is_run
            and (
                numbers[0] >= len(self.head)
                or '"' not in "".join(self.lines[numbers[0] : len(self.head)])
            )
        ):
            from modeseek.io.tables._scan import parse_decimals

            text, starts, _ = self._scanned
            slots, values = np.full(max(columns) + 1, -1), np.empty((len(columns), len(numbers)))
            slots[columns] = range(len(columns))
            if parse_decimals(
                text, starts[numbers[0] : numbers[-1] + 1], ord(self.delimiter), slots, values
            ):
                return values.T
        lines = (
            self.lines[numbers[0] : numbers[-1] + 1] if is_run else [self.lines[n] for n in numbers]
        )
        options: dict[str, Any] = {"comments": None, "quotechar": '"', "ndmin": 2}
        try:
            return np.loadtxt(lines, delimiter=self.delimiter, usecols=columns, **options)
        except ValueError:
            return None

    @cached_property
    def initials(self) -> Array:
        """The first character of each line, as a number."""
        if self._scanned:
            return self._scanned[0][self._scanned[1]]
        return np.array(self.lines, "U1").view(np.uint32)

    @cached_property
    def _scanned(self) -> tuple[Array, Array, Array] | None:
        """A long table's bytes, where its lines start, and their counts of cells."""
        if len(self.lines) < _LONG or not self.delimiter.isascii():
            return None
        from modeseek.io.tables._scan import find_lines

        text = np.frombuffer("".join([*self.lines, "\n"]).encode(errors="replace"), np.uint8)
        return text, *find_lines(text, ord(self.delimiter), len(self.lines))


def count_cells(rows: Sequence[Any]) -> Array:
    """In each row."""
    return rows.widths if isinstance(rows, LazyRows) else np.fromiter(map(len, rows), int)


def list_unusual_rows(rows: Sequence[Row]) -> Sequence[int]:
    """The rows that may be blank, notes, headings or totals: all, unless that is quick to tell."""
    if not isinstance(rows, LazyRows):
        return range(len(rows))
    firsts = rows.initials
    return np.flatnonzero(
        ((firsts < ord("0")) & (firsts != ord("-"))) | (firsts > ord("9"))
    ).tolist()
