"""A table as it was read: every row of its file, and its columns as numbers on request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from modeseek._core.arrays import Array
from modeseek._core.docs import documented
from modeseek.io.tables._layout import Layout
from modeseek.io.tables._numbers import (
    Decimal,
    are_mostly_numbers,
    find_decimal,
    is_missing,
    is_number,
    parse_number,
)
from modeseek.io.tables._rows import LazyRows, Row

_NOT_A_FEATURE = re.compile(
    r"(?i:(.*[ _.-])?id|id[ _.-].*|date(time)?|timestamp|index|idx|no\.|#|unnamed: \d+"
    r"|labels?|class|target|cluster(_\d+)?|(membership|posterior)(_\d+)+)|.*[a-z](Id|ID)"
)
_TRIMMINGS = re.compile(r"\(.*\)|\[.*\]|[ _-]px$|[\s_.-]")
_SAMPLE_ROWS = 1000  # that show what a column holds

_COLUMN = """
column : int
    Its index, from 0.
"""


@dataclass(frozen=True)
class TextStyle:
    """How a text file was written, so that a copy can be written alike."""

    delimiter: str = ","
    encoding: str = "utf-8"
    line_end: str = "\n"
    has_quoting: bool = True  # if not, a quotation mark is a character like any other


@documented(_COLUMN)
@dataclass(frozen=True, eq=False)
class Table:
    """A table from `read_table`. Columns are given by name, or by number from 1.

    Attributes
    ----------
    path : Path
        The file.
    rows : sequence
        All of the file's, with its titles and blanks.
    layout : Layout
        Which of them are the header and the data.
    style, sheet, decimal, line_numbers
        How the file was written and read, so that a copy can be written alike.
    """

    path: Path
    rows: Sequence[Row] | Array  # all of the file's, with its titles and blanks
    layout: Layout
    style: TextStyle | None = None
    sheet: str | None = None
    decimal: Decimal | None = None
    line_numbers: Sequence[int] | None = None  # of the rows, if a cell can span lines

    def __len__(self) -> int:
        return len(self.layout.data)

    @cached_property
    def names(self) -> list[str]:
        """The header's names. A column with none is named by its number."""
        header = [] if self.layout.header is None else self.rows[self.layout.header]
        names = ["" if cell is None else str(cell).strip().removeprefix("# ") for cell in header]
        names += [""] * self.layout.width
        return [names[at] or str(at + 1) for at in range(self.layout.width)]

    @cached_property
    def plain_names(self) -> list[str]:
        """The names in lower case, without units or punctuation: "Frame_ID (px)" is "frameid"."""
        return [_TRIMMINGS.sub("", name.casefold()) for name in self.names]

    @property
    def label_heading(self) -> str:
        """A name for a new column of labels that the table does not already have."""
        return find_unused_name(["label", "cluster"], self.names)

    @cached_property
    def decimal_mark(self) -> Decimal | None:
        """The one given, or that the numbers use, or that semicolons imply; None if unknown."""
        numeric = filter(self.is_numeric, range(self.layout.width))
        cells = [cell for column in numeric for cell in self._samples[column]]
        if found := self.decimal or find_decimal(cells):
            return found
        has_semicolons = self.style is not None and self.style.delimiter == ";"
        return "," if has_semicolons and any(is_number(c) and "," in c for c in cells) else None

    @property
    def passed_over(self) -> list[int]:
        """The lines, from 1, that are neither header nor data: titles, blanks, notes, totals."""
        is_other, data = np.ones(len(self.rows), bool), self.layout.data
        is_other[slice(data.start, data.stop) if isinstance(data, range) else data] = False
        others = np.flatnonzero(is_other).tolist()
        return [
            self.line_numbers[n] if self.line_numbers else n + 1
            for n in others
            if n != self.layout.header
        ]

    def find(self, column: str) -> int:
        """The index from 0 of a column.

        Parameters
        ----------
        column : str
            Its name, or its number from 1.

        Returns
        -------
        int
            Its index, which the other methods take.
        """
        for fold in (str, str.casefold):
            found = [at for at, name in enumerate(self.names) if fold(name) == fold(column.strip())]
            if len(found) > 1:
                raise ValueError(
                    f"{self.path} has {len(found)} columns named {column}; give a number"
                )
            if found:
                return found[0]
        if column.strip().isdecimal() and 1 <= int(column) <= len(self.names):
            return int(column) - 1
        raise ValueError(f"{self.path} has no column {column}; it has {', '.join(self.names[:30])}")

    def measurements(self) -> list[int]:
        """The columns that hold numbers, but for identifiers and labels if others remain.

        Returns
        -------
        list of int
            Their indices.
        """
        numeric = [at for at in range(self.layout.width) if self.is_numeric(at)]
        return [at for at in numeric if not self._is_identifier(at)] or numeric

    def is_numeric(self, column: int) -> bool:
        """Whether most of what a column holds is numbers.

        Returns
        -------
        bool
            Judged from a sample of its cells.
        """
        return isinstance(self.rows, np.ndarray) or self._are_numeric[column]

    def numbers(self, column: int) -> Array:
        """A column's values, with NaN where a cell is empty. Any other text is an error.

        Returns
        -------
        (rows,) array of float64
            One for each row of data.
        """
        if isinstance(self.rows, np.ndarray):
            values = self.rows[:, column].astype(np.float64)
        else:
            values = self._parse(column)
        if np.isinf(values).any():
            raise self.complain(int(np.isinf(values).argmax()), column, "is infinite")
        return values

    def texts(self, column: int) -> list[str]:
        """A column's cells as text.

        Returns
        -------
        list of str
            One for each row of data.
        """
        return [str(cell or "").strip() for cell in self._cells(column)]

    def complain(self, position: int, column: int, fault: str) -> ValueError:
        """An error about one cell of the data.

        Parameters
        ----------
        position : int
            The row of data, from 0.
        fault : str
            What is wrong with the cell, as in "is negative".

        Returns
        -------
        ValueError
            With the file, line and column, ready to be raised.
        """
        place, cell = self.locate(position), self.rows[self.layout.data[position]][column]
        return ValueError(f"{self.path}, {place}, column {self.names[column]}: '{cell}' {fault}")

    def locate(self, position: int) -> str:
        """Where a row is in the file.

        Parameters
        ----------
        position : int
            The row of data, from 0.

        Returns
        -------
        str
            Such as "line 12".
        """
        number = self.layout.data[position]
        return f"line {self.line_numbers[number]}" if self.line_numbers else f"row {number + 1}"

    def _cells(self, column: int) -> list[Any]:
        rows = map(self.rows.__getitem__, self.layout.data)
        return [row[column] if column < len(row) else None for row in rows]

    def _parse(self, column: int) -> Array:
        rows = map(self.rows.__getitem__, self.layout.data[:_SAMPLE_ROWS])
        firsts = (row[column] for row in rows if column < len(row))
        decimal = self.decimal or find_decimal(firsts) or self.decimal_mark
        if decimal is None and any(isinstance(c, str) and "." in c for c in self._samples[column]):
            decimal = self._settle_points(column)
        if decimal != "," and column in self._plain_columns:
            return self._plain_columns[column].copy()
        cells = self._cells(column)
        if self.style and (plain := _parse_plain(cells, decimal)) is not None:
            return plain
        decimal = decimal or find_decimal(cells)
        values = np.empty(len(cells))
        for position, cell in enumerate(cells):
            value = parse_number(cell, decimal or ".")
            if value is None:
                raise self.complain(position, column, "is not a number like the others")
            if decimal is None and isinstance(cell, str) and "," in cell:
                fault = "may have a decimal comma or a thousands comma; say which with --decimal"
                raise self.complain(position, column, fault)
            values[position] = value
        return values

    def _settle_points(self, column: int) -> Decimal | None:
        """For a column whose points are all followed by three digits, as thousands would be."""
        delimiter, cells = self.style and self.style.delimiter, self._cells(column)
        if found := find_decimal(cells):
            return found
        has_point = [isinstance(cell, str) and "." in cell for cell in cells if is_number(cell)]
        # Commas between cells imply a decimal point, and so do three places in every cell.
        if delimiter == "," or not any(has_point) or (delimiter != ";" and all(has_point)):
            return None
        position = next(n for n, cell in enumerate(cells) if is_number(cell) and "." in str(cell))
        fault = "may have a decimal point or a thousands point; say which with --decimal"
        raise self.complain(position, column, fault)

    @cached_property
    def _plain_columns(self) -> dict[int, Array]:
        """All the columns of numbers in one pass, if none of their cells is unusual."""
        columns = list(filter(self.is_numeric, range(self.layout.width)))
        if not (columns and isinstance(self.rows, LazyRows)):
            return {}
        values = self.rows.parse(self.layout.data, columns)
        return {} if values is None else dict(zip(columns, values.T, strict=True))

    @cached_property
    def _samples(self) -> list[list[Any]]:
        """Cells from all down each column."""
        rows = [self.rows[n] for n in self.layout.data[:: len(self) // _SAMPLE_ROWS + 1]]
        return [[row[at] for row in rows if at < len(row)] for at in range(self.layout.width)]

    @cached_property
    def _are_numeric(self) -> list[bool]:
        return list(map(are_mostly_numbers, self._samples))

    def _is_identifier(self, column: int) -> bool:
        if _NOT_A_FEATURE.fullmatch(self.names[column]):
            return True
        if column > 0:
            return False
        values, header = self.numbers(column), self.layout.header
        if header is not None and is_missing(self.rows[header][0]):  # a data frame's index
            return bool((values == np.rint(values)).all())
        return len(self) >= 20 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def find_unused_name(choices: list[str], taken: list[str]) -> str:
    """The first of `choices` that is free, or else the last with a number."""
    choices = [*choices, *(f"{choices[-1]}_{number}" for number in range(2, len(taken) + 3))]
    folded = {name.casefold() for name in taken}
    return next(name for name in choices if name.casefold() not in folded)


def _parse_plain(cells: list[Any], decimal: Decimal | None) -> Array | None:
    """Quickly, if every cell is digits with at most a decimal mark, or is empty."""
    text = "\n".join(cell or "nan" for cell in cells)
    if "_" in text or ("." if decimal == "," else ",") in text:
        return None
    try:
        return np.array(text.replace(",", ".").split("\n"), np.float64).reshape(len(cells))
    except ValueError:
        return None
