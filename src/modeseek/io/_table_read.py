"""Reading a table from text, a workbook or an array."""

import codecs
import csv
import gzip
import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from modeseek._checks import OptionError, check_choice, check_row_count
from modeseek.io._layout import Layout, Row, find_delimiter, find_layout, split_lines
from modeseek.io._numbers import Decimal, is_number
from modeseek.io._read import PathLike, reading
from modeseek.io._rows import LazyRows, count_cells
from modeseek.io._table import Table, TextStyle

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_HEAD_ROWS = 200  # enough for any titles


def read_table(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    decimal: Decimal | None = None,
    header: bool | None = None,
    sheet: str | None = None,
) -> Table:
    """Read delimited text (which may be gzipped), an xlsx workbook or an NPY array.

    The delimiter, the decimal mark and the header are found unless given. Titles above the table,
    blank rows, and notes or totals below it are kept but are not data. A workbook's first visible
    sheet is read unless `sheet` names another.
    """
    path = Path(path)
    check_choice("decimal", decimal, (None, ".", ","))
    if delimiter is not None and len(delimiter) != 1:
        raise OptionError(f"delimiter must be one character, not '{delimiter}'")
    with reading(path):
        if path.suffix.lower() == ".npy":
            return _read_array(path)
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            rows, sheet = _read_sheet(path, sheet)
            table = Table(path, rows, find_layout(rows, header), sheet=sheet, decimal=decimal)
        elif path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise ValueError("save it as .xlsx or CSV")
        else:
            table = _read_text(path, encoding, delimiter, decimal, header)
    _check_row_lengths(table)
    return table


def _read_text(
    path: Path, encoding: str, delimiter: str | None, decimal: Decimal | None, header: bool | None
) -> Table:
    contents = path.read_bytes()
    try:
        text = (gzip.decompress(contents) if path.suffix.lower() == ".gz" else contents).decode(
            encoding
        )
    except UnicodeError:
        raise ValueError(f"it is not {encoding} text; name its encoding with --encoding") from None
    if text.startswith("\ufeff"):
        text, encoding = (
            text[1:],
            "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding,
        )
    lines = io.StringIO(text, newline="").readlines()
    chosen = delimiter or find_delimiter(lines, decimal)
    rows, numbers = _split_rows(lines, chosen)
    layout = find_layout(rows, header)
    if not (delimiter or decimal) and chosen == "," and _may_be_one_column(rows, layout):
        raise ValueError(
            "it may be two columns, or one with decimal commas; "
            "say which with --delimiter , or --decimal ,"
        )
    if layout.header is not None and len(rows[layout.header]) == layout.width - 1:
        split: Any = rows.head if isinstance(rows, LazyRows) else rows
        split[layout.header] = ("", *rows[layout.header])  # R gives its row names no heading
    style = TextStyle(chosen, encoding, "\r\n" if lines[0].endswith("\r\n") else "\n")
    return Table(path, rows, layout, style, decimal=decimal, line_numbers=numbers)


def _split_rows(lines: list[str], delimiter: str) -> tuple[Sequence[Row], Sequence[int]]:
    """The rows, and the line on which each starts."""
    reader, ends = split_lines(lines, delimiter), [0]
    rows: list[Row] = []
    for row in reader:
        rows.append(tuple(row))
        ends.append(reader.line_num)
        is_past_head = len(rows) == ends[-1] == _HEAD_ROWS and delimiter != " "
        # A row of numbers shows that the header has gone by.
        if is_past_head and any(map(is_number, row)) and '"' not in "".join(lines[_HEAD_ROWS:]):
            return LazyRows(rows, lines, delimiter), range(1, len(lines) + 1)
    if len(rows) == len(lines):
        return rows, range(1, len(rows) + 1)
    _check_quotes(lines, delimiter)
    return rows, [end + 1 for end in ends]


def _check_quotes(lines: list[str], delimiter: str) -> None:
    """A stray quote would swallow the rows after it."""
    reader, start = split_lines(lines, delimiter, strict=True), 1
    try:
        for _ in reader:
            start = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"a quotation mark in line {start} is not closed") from None


def _may_be_one_column(rows: Sequence[Row], layout: Layout) -> bool:
    if layout.width != 2:
        return False
    sample = [rows[number] for number in layout.data[:1000]]
    above = rows[layout.data[0] - 1] if layout.data[0] else ()
    is_odd = len(above) == 1 or any(len(row) == 1 or re.match(r"0\d", row[1]) for row in sample)
    return is_odd and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) for row in sample)


def _read_sheet(path: Path, name: str | None) -> tuple[list[Row], str]:
    import openpyxl

    # It warns of styles and extensions that it does not keep.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        if name is not None and name not in book.sheetnames:
            raise ValueError(f"it has no sheet {name}, only {', '.join(book.sheetnames)}")
        visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        sheet = next(visible) if name is None else book[name]
        sheet.reset_dimensions()  # some programs record them wrongly
        return list(sheet.iter_rows(min_row=1, min_col=1, values_only=True)), sheet.title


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
