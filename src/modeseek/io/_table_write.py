"""Writing tables: new ones, and copies of one that was read with columns added."""

import csv
import gzip
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from modeseek._arrays import Array
from modeseek.io._layout import Layout, Row
from modeseek.io._numbers import is_number
from modeseek.io._read import PathLike
from modeseek.io._rows import count_cells
from modeseek.io._staging import staged
from modeseek.io._table import Table, TextStyle
from modeseek.io._write import check_suffix

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".npy")

_MAX_SHEET_ROWS = 1_048_576


def write_table(path: PathLike, columns: Mapping[str, Array], *, onto: Table | None = None) -> None:
    """Save named columns as CSV, TSV, xlsx or NPY, as the suffix says.

    With `onto`, they are added after the last column of a copy of that table, which keeps every
    row and cell. They then need a value for each row of its data; a masked value leaves the cell
    empty. Text keeps its delimiter, encoding and line ends, and a workbook its other sheets
    and its formulas, though not their stored values.
    """
    path = Path(path)
    suffix = check_suffix(path, TABLE_SUFFIXES)
    if onto is None:
        n_rows = len(next(iter(columns.values()), ()))
        onto = Table(path, [()] * (n_rows + 1), Layout(0, range(1, n_rows + 1), 0))
    if any(len(column) != len(onto) for column in columns.values()):
        raise ValueError(f"each column needs a value for each of the {len(onto)} rows")
    with staged(path) as draft:
        if suffix == ".npy":
            _write_array(draft, onto, columns)
        elif suffix == ".xlsx":
            _write_workbook(draft, onto, columns)
        else:
            _write_text(draft, onto, columns)


def _list_additions(table: Table, columns: Mapping[str, Array]) -> list[Row]:
    """The new cells for each row of the file."""
    additions: list[Row] = [()] * len(table.rows)
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    for number, added in zip(table.layout.data, cells, strict=True):
        additions[number] = added
    if table.layout.header is not None:
        additions[table.layout.header] = tuple(columns)
    return additions


def _extend_rows(table: Table, columns: Mapping[str, Array]) -> Iterator[Row]:
    rows: Any = table.rows.tolist() if isinstance(table.rows, np.ndarray) else table.rows
    used = [*table.layout.data, *([] if table.layout.header is None else [table.layout.header])]
    width = int(count_cells(rows)[used].max())
    for row, added in zip(rows, _list_additions(table, columns), strict=True):
        yield (*row, *[None] * (width - len(row)), *added) if added else row


def _write_text(path: Path, table: Table, columns: Mapping[str, Array]) -> None:
    style = table.style or TextStyle()
    if table.sheet is not None:  # a text file's own cells are copied as they are
        table = replace(table, rows=[tuple(map(_keep_as_text, row)) for row in table.rows])
    columns = {
        _keep_as_text(name): column if column.dtype.kind not in "OU" else _keep_all_as_text(column)
        for name, column in columns.items()
    }
    rows = _extend_rows(table, columns)
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    was_kind = Path(table.path.name.lower().removesuffix(".gz")).suffix
    if kind == ".tsv" or (kind == ".csv" != was_kind and style.delimiter in "\t "):
        style = replace(style, delimiter="\t" if kind == ".tsv" else ",")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", newline="", encoding=style.encoding) as file:
        csv.writer(file, delimiter=style.delimiter, lineterminator=style.line_end).writerows(rows)


def _keep_as_text(cell: Any) -> Any:
    """Text must not be a formula when a spreadsheet opens the CSV."""
    is_risky = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@" and cell != "--"
    return f"'{cell}" if is_risky and not is_number(cell) else cell


_keep_all_as_text = np.frompyfunc(_keep_as_text, 1, 1)


def _write_workbook(path: Path, table: Table, columns: Mapping[str, Array]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(table.rows) > _MAX_SHEET_ROWS:
        raise ValueError(f"{path.name}: a sheet holds {_MAX_SHEET_ROWS:,} rows; use .csv")
    if table.sheet is not None:
        with warnings.catch_warnings(action="ignore"), table.path.open("rb") as file:
            book = openpyxl.load_workbook(file, rich_text=True)
        sheet, first = book[table.sheet], _last_filled_column(book[table.sheet]) + 1
        for number, added in enumerate(_list_additions(table, columns), 1):
            for column, value in enumerate(added, first):
                if isinstance(value, str):
                    sheet.cell(number, column, value).data_type = "s"
                elif value is not None:
                    sheet.cell(number, column, value)
        book.save(path)
        return

    rows = list(_extend_rows(_with_numbers(table), columns))
    if any(isinstance(c, str) and ILLEGAL_CHARACTERS_RE.search(c) for row in rows for c in row):
        raise ValueError(f"{path.name}: a workbook cannot hold control characters; use .csv")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def to_cell(value: object) -> object:
        if not isinstance(value, str) or not value:
            return None if value != value or value == "" else value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # never a formula
        return cell

    for row in rows:
        sheet.append(list(map(to_cell, row)))
    book.save(path)


def _last_filled_column(sheet: Any) -> int:
    """Formulas with no stored value count, and so do merged titles, whose cells take no value."""
    filled = (cell.column for row in sheet.iter_rows() for cell in row if cell.value is not None)
    return max([*filled, *(merged.max_col for merged in sheet.merged_cells.ranges)])


def _with_numbers(table: Table) -> Table:
    """A text table with its numbers as numbers, where that loses nothing: 007 stays text."""
    if table.style is None:
        return table
    rows = [list(row) for row in table.rows]
    for column in filter(table.is_numeric, range(table.layout.width)):
        try:
            values = table.numbers(column).tolist()
        except ValueError:
            continue
        for number, value in zip(table.layout.data, values, strict=True):
            if value == value and _is_quantity(rows[number][column].strip()):
                rows[number][column] = value
    return replace(table, rows=rows)


def _is_quantity(text: str) -> bool:
    is_code = text.isdecimal() and (len(text) > 15 or (len(text) > 1 and text[0] == "0"))
    return not is_code and text[-1].isdecimal() and text[0] in "-.,0123456789"


def _write_array(path: Path, table: Table, columns: Mapping[str, Array]) -> None:
    old = range(table.layout.width)
    added = [np.ma.filled(np.ma.asarray(column, np.float64), np.nan) for column in columns.values()]
    if text := [table.names[at] for at in old if not table.is_numeric(at)]:
        raise ValueError(f"{path.name}: NPY cannot hold the text in column {text[0]}; use .csv")
    with path.open("wb") as file:
        np.save(file, np.column_stack([*map(table.numbers, old), *added]))
