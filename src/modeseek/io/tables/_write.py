"""Writing tables: new ones, and copies of one that was read with columns added."""

import csv
import gzip
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from modeseek._core.arrays import Array
from modeseek._core.docs import documented
from modeseek.io.files import PathLike, check_suffix, staged
from modeseek.io.tables._layout import Layout
from modeseek.io.tables._numbers import is_number
from modeseek.io.tables._parquet import write_parquet
from modeseek.io.tables._rows import LazyRows, Row, count_cells
from modeseek.io.tables._table import Table, TextStyle
from modeseek.io.tables._workbook import MAX_ROWS, copy_workbook, write_workbook

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet", ".npy")


@documented()
def write_table(path: PathLike, columns: Mapping[str, Array], *, onto: Table | None = None) -> None:
    """Save named columns as CSV, TSV, xlsx, Parquet or NPY, as the suffix says.

    With `onto`, they are added after the last column of a copy of that table, which keeps every
    row and cell. They then need a value for each row of its data; a masked value leaves the cell
    empty. Text keeps its delimiter, decimal mark, encoding and line ends, and a workbook all
    that it holds but macros. Parquet and NPY take only the data, without titles or totals.

    Parameters
    ----------
    columns : mapping of str to array
        The columns by name, all of one length.
    onto : Table
        A table from `read_table`, to add them to.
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
        elif suffix == ".parquet":
            write_parquet(draft, _with_numbers(onto, is_typed=True), columns)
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
    if table.style is None and not isinstance(
        table.rows, np.ndarray
    ):  # a text file's own cells are copied as they are
        table = Table(table.path, [tuple(map(_keep_as_text, r)) for r in table.rows], table.layout)
    has_commas = table.style is not None and table.decimal_mark == ","
    columns = {_keep_as_text(name): _as_written(c, has_commas) for name, c in columns.items()}
    rows = _extend_rows(table, columns)
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    was_kind = Path(table.path.name.lower().removesuffix(".gz")).suffix
    if kind == ".tsv" or (kind == ".csv" != was_kind and style.delimiter in "\t "):
        style = replace(style, delimiter="\t" if kind == ".tsv" else ",")
    dialect: dict[str, Any] = {"delimiter": style.delimiter, "lineterminator": style.line_end}
    if style.delimiter == "\t" and not style.has_quoting:
        dialect |= {"quoting": csv.QUOTE_NONE, "quotechar": None}
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", newline="", encoding=style.encoding) as file:
        writer = csv.writer(file, **dialect)
        if (plain := _find_plain_lines(table, columns, style.delimiter)) is None:
            writer.writerows(rows)
            return
        # The lines are copied, as splitting and joining them would take five times as long.
        first, text = plain
        head = replace(
            table,
            rows=table.rows[:first],
            layout=table.layout._replace(data=range(table.layout.data[0], first)),
        )
        count = len(head)
        writer.writerows(
            _extend_rows(head, {name: column[:count] for name, column in columns.items()})
        )
        ending = (style.delimiter.replace("%", "%%") + "%s") * len(columns) + style.line_end
        cells: list[Any] = [None] * ((len(table) - count) * len(columns))
        for at, column in enumerate(columns.values()):
            cells[at :: len(columns)] = np.asarray(column[count:]).tolist()
        file.write(text.replace("%", "%%").replace("\n", ending) % tuple(cells))


def _find_plain_lines(
    table: Table, columns: Mapping[str, Array], delimiter: str
) -> tuple[int, str] | None:
    """Where the unquoted lines start, and their text, if all are whole rows that gain numbers."""
    rows, data = table.rows, table.layout.data
    if not (isinstance(rows, LazyRows) and isinstance(data, range) and delimiter == rows.delimiter):
        return None
    is_plain = data.stop == len(rows) > len(rows.head) > data.start and data.step == 1
    is_plain = is_plain and bool((rows.widths[data.start :] == rows.widths.max()).all())
    if is_plain and all(c.dtype.kind in "iuf" and not np.ma.is_masked(c) for c in columns.values()):
        text = rows.lines.join(len(rows.head), len(rows)).replace("\r\n", "\n").replace("\r", "\n")
        return len(rows.head), text if text.endswith("\n") else text + "\n"
    return None


def _as_written(column: Array, has_decimal_comma: bool) -> Array:
    if column.dtype.kind in "OU":
        return np.frompyfunc(_keep_as_text, 1, 1)(column)
    if column.dtype.kind == "f" and has_decimal_comma:
        return np.frompyfunc(lambda value: str(value).replace(".", ","), 1, 1)(column)
    return column


def _keep_as_text(cell: Any) -> Any:
    """Text must not be a formula when a spreadsheet opens the CSV."""
    is_risky = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@" and cell != "--"
    return f"'{cell}" if is_risky and not is_number(cell) else cell


def _write_workbook(path: Path, table: Table, columns: Mapping[str, Array]) -> None:
    if len(table.rows) > MAX_ROWS:
        raise ValueError(f"{path.name}: a sheet holds {MAX_ROWS:,} rows; use .csv")
    if table.sheet is None:
        write_workbook(path, list(_extend_rows(_with_numbers(table), columns)))
    else:
        copy_workbook(table.path, path, table.sheet, _list_additions(table, columns))


def _with_numbers(table: Table, *, is_typed: bool = False) -> Table:
    """A text table with its numbers as numbers, where that loses nothing: 007 stays text.

    If the output `is_typed`, a whole column changes or none of it does.
    """
    if table.style is None:
        return table
    rows = [list(row) for row in table.rows]
    for column in filter(table.is_numeric, range(table.layout.width)):
        try:
            values = table.numbers(column).tolist()
        except ValueError:
            continue
        cells = list(zip(table.layout.data, table.texts(column), values, strict=True))
        if is_typed and any(_is_code(text) for _, text, _ in cells):
            continue
        for number, text, value in cells:
            if text and (is_typed or (value == value and _is_quantity(text))):
                is_whole = text.lstrip("-").isdecimal()
                rows[number][column] = int(text) if is_whole else value if value == value else None
    return replace(table, rows=rows)


def _is_code(text: str) -> bool:
    return text.isdecimal() and (len(text) > 15 or (len(text) > 1 and text[0] == "0"))


def _is_quantity(text: str) -> bool:
    return not _is_code(text) and text[-1].isdecimal() and text[0] in "-.,0123456789"


def _write_array(path: Path, table: Table, columns: Mapping[str, Array]) -> None:
    old = range(table.layout.width)
    added = [np.ma.filled(np.ma.asarray(column, np.float64), np.nan) for column in columns.values()]
    if text := [table.names[at] for at in old if not table.is_numeric(at)]:
        raise ValueError(f"{path.name}: NPY cannot hold the text in column {text[0]}; use .csv")
    with path.open("wb") as file:
        np.save(file, np.column_stack([*map(table.numbers, old), *added]))
