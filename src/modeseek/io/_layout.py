"""Finding the table in a file: its delimiter, its header, and which rows hold data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from modeseek.io._numbers import Decimal, is_missing, is_number, parse_number
from modeseek.io._rows import LazyRows

Row: TypeAlias = Sequence[Any]

_SAMPLE_ROWS, _MAX_TITLE_ROWS = 200, 60
_FIRST_HEADING = re.compile("name|sample|id|index|label|class", re.IGNORECASE)
_NEARLY_A_NUMBER = re.compile(r"\s*([<>≤≥~]=?\s*[-.,]?\d|#[A-Z/0]+[!?])")
_SUMMARY = re.compile(
    r"((grand |sub)?(total|sum|average|mean)s?|summe|gesamt|totale|totaal|moyenne"
    r"|\u0438\u0442\u043e\u0433\u043e|[合总總小][计計]|平均值?)[:\uff1a]?",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    """Where the table lies among a file's rows."""

    header: int | None
    data: Sequence[int]
    width: int


def split_lines(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    """A reader of rows. A space stands for any run of them."""
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter == " ", strict=strict)


def find_delimiter(lines: Sequence[str], decimal: Decimal | None) -> str:
    """The delimiter under which the most of the text is numbers."""
    sample = list(islice((line for line in lines if line.strip()), _SAMPLE_ROWS))
    if sample and (declared := re.fullmatch('"?sep=(.)"?', sample[0].strip("\r\n"))):
        return declared[1]

    def merit(delimiter: str) -> tuple[int, bool]:
        rows = list(split_lines(sample, delimiter))
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        if delimiter == " " and (width < 2 or count < 0.8 * len(rows)):
            return 0, False
        covered = sum(len(cell.strip()) + 1 for row in rows for cell in row if is_number(cell))
        return covered, width > 1 and delimiter != decimal

    return max(";,\t| " if decimal == "," else ",;\t| ", key=merit)


def find_layout(rows: Sequence[Row], has_header: bool | None) -> Layout:
    """Skip titles, blanks, comments, notes and totals. `has_header` settles the first row."""
    doubtful = rows.list_doubtful() if isinstance(rows, LazyRows) else range(len(rows))
    used = _without(range(len(rows)), {n for n in doubtful if not _is_used(rows, n)})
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
    if header is None and (has_header or (has_header is None and _names_by_number(sample[start:]))):
        header, start = used[start], start + 1
    if has_header is False:
        header = None
    if header is not None:
        width = max(width, _count_columns(rows[header]))

    stop = len(used)
    while stop > start + 1 and _is_footer(rows[used[stop - 1]], width):
        stop -= 1
    if header is None:
        return Layout(None, used[start:stop], width)
    suspects = doubtful if header in doubtful else range(len(rows))
    repeats = {number for number in suspects if number > header and rows[number] == rows[header]}
    return Layout(header, _without(used[start:stop], repeats), width)


def _without(numbers: Sequence[int], dropped: set[int]) -> Sequence[int]:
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


def _names_by_number(rows: list[Row]) -> bool:
    """Whether the first row starts like a header, or is pandas' 0, 1, 2 or a run of years."""
    if _FIRST_HEADING.fullmatch(str(rows[0][0]).strip()):
        return True
    names = [str(cell).strip() for cell in rows[0] if is_number(cell)]
    if len(names) < 2 or len(rows) < 2 or not all(name.isdecimal() for name in names):
        return False
    numbers = list(map(int, names))
    below = [cell for row in rows[1:] for cell in row if is_number(cell)]
    if numbers == list(range(len(numbers))):
        return any(not str(cell).strip().lstrip("-").isdecimal() for cell in below)
    are_years = numbers == sorted(set(numbers)) and numbers[0] > 1800 and numbers[-1] < 2200
    return are_years and not any(1800 < (parse_number(cell, ".") or 0) < 2200 for cell in below[:9])


def _is_footer(row: Row, width: int) -> bool:
    first = next(cell for cell in row if _count_filled([cell]))
    is_note = width > 1 and not any(map(is_number, row)) and 2 * _count_filled(row) <= width
    return is_note or bool(_SUMMARY.fullmatch(str(first).strip()))
