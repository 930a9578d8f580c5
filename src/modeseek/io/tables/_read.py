"""Reading a table from text, a workbook or an array."""

import codecs
import csv
import gzip
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np

from modeseek._core.checks import OptionError, check_choice, check_row_count
from modeseek._core.docs import documented
from modeseek.io.files import PathLike, name_format, reading
from modeseek.io.tables._layout import Layout, find_delimiter, find_layout, split_lines
from modeseek.io.tables._lines import NEWLINE, Lines
from modeseek.io.tables._numbers import Decimal, is_number
from modeseek.io.tables._parquet import is_parquet, read_parquet
from modeseek.io.tables._rows import LazyRows, Row, count_cells
from modeseek.io.tables._table import Table, TextStyle
from modeseek.io.tables._totals import drop_totals
from modeseek.io.tables._workbook import read_sheet

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_HEAD_CHARACTERS = 4096  # in which a binary file shows a zero
_HEAD_ROWS = 200  # enough for any titles


class _StrayQuoteError(ValueError):
    pass


@documented()
def read_table(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    decimal: Decimal | None = None,
    header: bool | None = None,
    sheet: str | None = None,
) -> Table:
    """Read delimited text (which may be gzipped), an xlsx workbook, Parquet or an NPY array.

    The delimiter, the decimal mark and the header are found unless given. Titles above the table,
    blank rows, and notes or totals below it are kept but are not data. A workbook's first visible
    sheet is read unless `sheet` names another.

    Parameters
    ----------
    encoding : str
        Of a text file.
    delimiter : str
        The character between cells; a space stands for any run of them.
    decimal : {".", ","}
        The decimal mark.
    header : bool
        Whether the first row of numbers names the columns.
    sheet : str
        The name of a workbook's sheet.

    Returns
    -------
    Table
        Every row of the file, and its columns on request.
    """
    path = Path(path)
    check_choice("decimal", decimal, (None, ".", ","))
    if delimiter is not None and len(delimiter) != 1:
        raise OptionError(f"delimiter must be one character, not '{delimiter}'")
    with reading(path):
        if path.suffix.lower() == ".npy":
            return _read_array(path)
        if is_parquet(path):
            return read_parquet(path)
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            rows, sheet = read_sheet(path, sheet)
            table = Table(path, rows, find_layout(rows, header), sheet=sheet, decimal=decimal)
        elif path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise ValueError("save it as .xlsx or CSV")
        else:
            table = _read_text(path, encoding, delimiter, decimal, header)
    table = drop_totals(table)
    _check_row_lengths(table)
    return table


def _read_text(
    path: Path, encoding: str, delimiter: str | None, decimal: Decimal | None, header: bool | None
) -> Table:
    text = _read_whole(path, encoding)
    lines = Lines(text.removeprefix("\ufeff"))
    if text.startswith("\ufeff"):
        encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    chosen = delimiter or find_delimiter(lines, decimal)
    try:
        (rows, numbers), has_quoting = _split_rows(lines, chosen), True
    except _StrayQuoteError:
        if chosen != "\t":  # most programs that write TSV quote nothing
            raise
        rows = list(map(tuple, split_lines(lines, chosen, quoting=csv.QUOTE_NONE)))
        numbers, has_quoting = range(1, len(rows) + 1), False
    layout = find_layout(rows, header)
    if not (delimiter or decimal) and chosen == "," and _may_be_one_column(rows, layout):
        raise ValueError(
            "it may be two columns, or one with decimal commas; "
            "say which with --delimiter , or --decimal ,"
        )
    if layout.header is not None and len(rows[layout.header]) == layout.width - 1:
        split: Any = rows.head if isinstance(rows, LazyRows) else rows
        split[layout.header] = ("", *rows[layout.header])  # R gives its row names no heading
    line_end = "\r\n" if lines[0].endswith("\r\n") else "\n"
    if lines[0].endswith("\r") and NEWLINE not in lines.codes:  # which `csv` might leave unquoted
        line_end = "\r"
    style = TextStyle(chosen, encoding, line_end, has_quoting)
    return Table(path, rows, layout, style, decimal=decimal, line_numbers=numbers)


def _read_whole(path: Path, encoding: str) -> str:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with suppress(UnicodeError), opener(path, "rt", encoding=encoding, newline="") as file:
        if "\0" not in file.read(_HEAD_CHARACTERS):
            file.seek(0)
            return file.read()
    if opener is open and (name := name_format(path)):
        raise ValueError(f"it is not a table; its format is {name}")
    raise ValueError(f"it is not {encoding} text; name its encoding with --encoding")


def _split_rows(lines: Lines, delimiter: str) -> tuple[Sequence[Row], Sequence[int]]:
    """The rows, and the line on which each starts."""
    reader, ends = split_lines(lines, delimiter, strict=delimiter == "\t"), [0]
    rows: list[Row] = []
    is_plain = delimiter.isascii() and delimiter != " "
    try:
        for row in reader:
            if reader.line_num > ends[-1] + 1:
                _check_quotes(lines[ends[-1] : reader.line_num], delimiter)
            rows.append(tuple(row))
            ends.append(reader.line_num)
            is_past_head = len(rows) == ends[-1] == _HEAD_ROWS and is_plain
            # A row of numbers shows that the header has gone by.
            if is_past_head and any(map(is_number, row)) and not lines.has_quotes(_HEAD_ROWS):
                return LazyRows(rows, lines, delimiter), range(1, len(lines) + 1)
    except csv.Error:
        raise _StrayQuoteError(f"a quotation mark in line {ends[-1] + 1} is not closed") from None
    return rows, range(1, len(rows) + 1) if len(rows) == len(lines) else [end + 1 for end in ends]


def _check_quotes(lines: list[str], delimiter: str) -> None:
    """Of lines that quotes have made one row: two stray ones would swallow the rows between."""
    list(split_lines(lines, delimiter, strict=True))
    rows = [row for row in split_lines(lines, delimiter, quoting=csv.QUOTE_NONE) if row]
    is_table = len({len(row) for row in rows}) == 1 and len(rows[0]) > 1
    if is_table and any(
        is_number(cells[0]) and is_number(cells[-1]) for cells in zip(*rows, strict=True)
    ):
        raise csv.Error


def _may_be_one_column(rows: Sequence[Row], layout: Layout) -> bool:
    if layout.width != 2:
        return False
    sample = [rows[number] for number in layout.data[:1000]]
    above = rows[layout.data[0] - 1] if layout.data[0] else ()
    is_odd = len(above) == 1 or any(len(row) == 1 or re.match(r"0\d", row[1]) for row in sample)
    return is_odd and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) for row in sample)


def _read_array(path: Path) -> Table:
    array = np.load(path, mmap_mode="r")
    if array.dtype.kind not in "buif" or array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"it must hold rows of numbers, not {array.dtype} of shape {array.shape}")
    check_row_count(len(array))
    array = np.array(array).reshape(len(array), -1)
    return Table(path, array, Layout(None, range(len(array)), array.shape[1]))


def _check_row_lengths(table: Table) -> None:
    """In text, a cell past the last column means that a stray delimiter has shifted the others."""
    width = table.layout.width
    if table.style is None or count_cells(cast(Sequence[Row], table.rows)).max() <= width:
        return
    for position, number in enumerate(table.layout.data):
        if any(cell.strip() for cell in table.rows[number][width:]):
            raise table.complain(
                position, width - 1, f"is followed by more cells than the {width} columns"
            )
