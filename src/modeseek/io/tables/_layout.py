"""Finding the table in a file: its delimiter, its header, and which rows hold data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from modeseek.io.tables._header import starts_with_header
from modeseek.io.tables._numbers import Decimal, is_missing, is_number
from modeseek.io.tables._rows import Row, find_stem, list_unusual_rows

_SAMPLE_ROWS = 200  # that show a file's layout
_MAX_TITLE_ROWS = 60  # as many as an instrument's preamble has
_NEARLY_A_NUMBER = re.compile(r"\s*([<>≤≥~]=?\s*[-.,]?\d|#[A-Z/0]+[!?])")


class Layout(NamedTuple):
    """Where the table lies among a file's rows."""

    header: int | None
    data: Sequence[int]
    width: int


def split_lines(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    """A reader of rows. A space stands for any run of them."""
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter == " ", **dialect)


def find_delimiter(lines: Sequence[str], decimal: Decimal | None) -> str:
    """The delimiter under which the most of the text is numbers."""
    sample = list(islice((line for line in lines if line.strip()), _SAMPLE_ROWS))
    if sample and (declared := re.fullmatch('"?sep=(.)"?', sample[0].strip("\r\n"))):
        return declared[1]

    def merit(delimiter: str) -> tuple[int, bool]:
        rows = [next(split_lines([line], delimiter)) for line in sample]  # a quote may be stray
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        if delimiter == " " and (width < 2 or count < 0.8 * len(rows)):
            return 0, False
        cells = (cell.strip() for row in rows for cell in row)
        # In "1, 2, 3" the commas are delimiters, and not decimal marks with no digits after them.
        covered = sum(len(cell) + 1 for cell in cells if is_number(cell) and cell[-1] != ",")
        return covered, width > 1 and delimiter != decimal

    choices = ";,\t| " if decimal == "," else ",;\t| "
    text = "".join(sample)
    absent = [delimiter for delimiter in choices if delimiter not in text]
    choices = "".join(d for d in choices if d not in absent[1:])  # which all give one column
    return max(choices, key=merit)


def find_layout(rows: Sequence[Row], has_header: bool | None) -> Layout:
    """Skip titles, blanks, comments and notes. `has_header` settles the first row."""
    doubtful = list_unusual_rows(rows)
    used = without(range(len(rows)), {n for n in doubtful if not _is_used(rows, n)})
    sample = [rows[number] for number in used[:_SAMPLE_ROWS]]
    numeric = _find_numeric_columns(sample)
    if not numeric:
        raise ValueError("it has no column of numbers" if used else "it is empty")

    start = _count_leading_rows(sample, numeric)
    if start == len(sample):
        raise ValueError("it has no rows of numbers")
    width = Counter(map(_count_columns, sample[start:])).most_common(1)[0][0]
    width = max(width, numeric[-1] + 1)
    header = _find_header(rows, used[:start], width)
    if header is None and (
        has_header or (has_header is None and starts_with_header(sample[start:]))
    ):
        header, start = used[start], start + 1
    if has_header is False:
        header = None
    if header is not None:
        width = max(width, _count_columns(rows[header]))

    stop = len(used)
    while stop > start + 1 and _is_note(rows[used[stop - 1]], width):
        stop -= 1
    if header is None:
        return Layout(None, used[start:stop], width)
    stem = re.escape(find_stem(str(rows[header][0])))
    suspects = list_unusual_rows(rows, re.compile(f"^{stem}$"))
    suspects = suspects if header in suspects else range(len(rows))
    repeats = {number for number in suspects if number > header and rows[number] == rows[header]}
    return Layout(header, without(used[start:stop], repeats), width)


def without(numbers: Sequence[int], dropped: set[int]) -> Sequence[int]:
    return [number for number in numbers if number not in dropped] if dropped else numbers


def _is_used(rows: Sequence[Row], number: int) -> bool:
    """Whether a row is neither blank nor a comment."""
    row = rows[number]
    for cell in row:
        if not isinstance(cell, str):
            if cell is not None:
                return True
        elif text := cell.strip():
            if text[0] != "#" or any(map(is_number, row)):  # "#1" can be a name
                return True
            # NumPy writes its header as a comment, and "#" can head a column.
            below = rows[number + 1] if number + 1 < min(len(rows), _MAX_TITLE_ROWS) else ()
            return 1 < len(row) == len(below) and any(map(is_number, below))
    return False


def _count_filled(row: Row) -> int:
    return sum(cell is not None and str(cell).strip() != "" for cell in row)


def _count_columns(row: Row) -> int:
    """Up to the last cell that is filled."""
    return next((n for n in range(len(row), 0, -1) if _count_filled(row[n - 1 : n])), 0)


def _find_numeric_columns(sample: list[Row]) -> list[int]:
    rows = [row for row in sample if any(map(is_number, row))]
    rows = rows[len(rows) // 4 :]
    numbers = Counter(at for row in rows for at, cell in enumerate(row) if is_number(cell))
    return sorted(column for column, count in numbers.items() if 2 * count >= len(rows))


def _count_leading_rows(sample: list[Row], numeric: list[int]) -> int:
    """The rows of titles and names, which end before the first full row of numbers."""
    width, count = Counter(map(len, sample)).most_common(1)[0][0], 0
    for position, row in enumerate(sample[:_MAX_TITLE_ROWS]):
        cells = [row[at] for at in numeric if at < len(row) and not is_missing(row[at])]
        n_numbers = sum(map(is_number, cells))
        above = sample[position - 1] if count == position > 0 else ()
        is_below_names = _count_filled(above) >= width and not any(map(is_number, above))
        has_values = n_numbers or any(_NEARLY_A_NUMBER.match(str(cell)) for cell in cells)
        if n_numbers == len(numeric) or (has_values and is_below_names and len(row) >= width):
            break
        has_no_units = is_below_names and {str(cell).strip() for cell in row} - {""} == {"-"}
        if (
            (cells and 2 * n_numbers <= len(cells))
            or (not cells and len(row) < width)
            or has_no_units
        ):
            count = position + 1
    return count


def _find_header(rows: Sequence[Row], above: Sequence[int], width: int) -> int | None:
    """The fullest row of names above the data. Of two together, the second holds units."""
    filled = {number: _count_filled(rows[number]) for number in above}
    for number in above:
        has_unnamed_index = len(rows[number]) == width > 1 and is_missing(rows[number][0])
        filled[number] += has_unnamed_index
    most = min(max(filled.values(), default=0), width)
    if 2 * most <= width:
        return None
    header = max(number for number in above if filled[number] >= most)
    has_units = (
        width > 1 and filled.get(header - 1) == most and not any(map(is_number, rows[header - 1]))
    )
    return header - 1 if has_units else header


def _is_note(row: Row, width: int) -> bool:
    return width > 1 and not any(map(is_number, row)) and 2 * _count_filled(row) <= width
