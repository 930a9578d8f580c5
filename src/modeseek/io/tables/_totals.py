"""Rows of totals and means. Only their numbers show them to be such: "average" is also a grade."""

import itertools
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np

from modeseek._core.arrays import Array
from modeseek.io.tables._layout import without
from modeseek.io.tables._numbers import Decimal, parse_number
from modeseek.io.tables._rows import Row, list_unusual_rows
from modeseek.io.tables._table import Table

_TOTAL = (
    "(sub)?total[es]?|sums?|summe|gesamt|totaal|\u0438\u0442\u043e\u0433\u043e|[合总總小][计計]"
)
_MEAN = "averages?|avg|means?|mittelwert|durchschnitt|moyenne|平均值?"
_SUMMARY = re.compile(rf"\b({_TOTAL}|{_MEAN})\b", re.IGNORECASE)
_LAST_DIGIT = re.compile(r"\d(?=([eE][+-]?\d+)?\D*$)")
# A last row with another label or none is checked if there are enough rows to rule out chance.
_LEAST_ROWS_UNLABELLED = 5


def drop_totals(table: Table) -> Table:
    """The table without the rows that total or average those above them."""
    labels = _find_suspects(table)
    while labels and len(labels) < len(table):
        if not (false := _find_false_labels(table, labels)):
            return _drop(table, labels)
        # A label that is false once is a category, even where its numbers happen to fit. The last
        # rows get a second chance, as they may total rows that have only now proved to be data.
        early = {label for number, label in labels.items() if number < table.layout.data[-1] - 2}
        false = false & early or {next(label for label in labels.values() if label in false)}
        labels = {number: label for number, label in labels.items() if label not in false}
    return table


def _drop(table: Table, rows: dict[int, str]) -> Table:
    layout = table.layout._replace(data=without(table.layout.data, set(rows)))
    return replace(table, layout=layout)


def _find_suspects(table: Table) -> dict[int, str]:
    """The label of each row that may be a summary."""
    data, labels = table.layout.data, {}
    is_data = data if isinstance(data, range) else set(data)
    # A label comes first in its row, unless the last rows show another column to hold it.
    ending = (cell for number in data[-3:] for cell in table.rows[number][1:])
    is_later = any(isinstance(cell, str) and _SUMMARY.search(cell) for cell in ending)
    rows = cast(Sequence[Row], table.rows)
    for number in data if is_later else list_unusual_rows(rows, _SUMMARY):
        for cell in itertools.islice(filter(None, table.rows[number]), None if is_later else 1):
            if isinstance(cell, str) and _SUMMARY.search(cell) and number in is_data:
                labels[number] = cell.strip().casefold()
    *above, last = (table.rows[number] for number in data[-50:])
    if len(above) >= _LEAST_ROWS_UNLABELLED and _towers_over(last, above):
        labels.setdefault(data[-1], "")
    return labels


def _towers_over(row: Row, above: list[Row]) -> bool:
    """Whether a row has two numbers that are twice as large as any just above them."""
    sizes = np.abs([_parse(one, range(len(row)), ".") for one in (row, *above)])
    return bool((sizes[0] > 2 * np.fmax.reduce(sizes[1:])).sum() >= 2)


def _find_false_labels(table: Table, labels: dict[int, str]) -> set[str]:
    """The labels of rows that summarise neither all the data above nor their own group."""
    data, columns = _drop(table, labels), {}
    for at in filter(data.is_numeric, range(table.layout.width)):
        with suppress(ValueError):  # which is told if the column is used
            columns[at] = data.numbers(at)
    if not columns:
        return set(labels.values())
    values, decimal = np.column_stack(list(columns.values())), data.decimal_mark or "."
    sums, counts = (
        np.pad(part.cumsum(axis=0), [(1, 0), (0, 0)])
        for part in (np.nan_to_num(values), ~np.isnan(values))
    )
    lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
    false, group_start, group_stop = set[str](), 0, 0
    for (number, label), stop in zip(
        labels.items(), np.searchsorted(data.layout.data, list(labels)), strict=True
    ):
        if stop > group_stop:
            group_start, group_stop = group_stop, stop
        row = table.rows[number]
        # A label in a column of numbers shows by itself that the row is not data.
        if label in false or any(
            str(row[at]).strip().casefold() == label != "" for at in columns if at < len(row)
        ):
            continue
        shown = _parse(row, columns, decimal)
        rounding = _find_rounding(row, columns, decimal)
        is_given = ~np.isnan(shown)
        for start in (0, group_start):
            total, count = sums[stop] - sums[start], np.maximum(counts[stop] - counts[start], 1)
            # A total may be rounded, and so may the rows above after they were added up.
            slack = np.maximum(rounding * (1 + np.sqrt(count)), 0.02 * np.abs(total) * (count > 9))
            slack = slack if label else 1e-9 * np.abs(total)
            is_total = np.abs(shown - total) <= slack
            is_mean = np.abs(shown - total / count) <= rounding + 1e-9 * np.abs(shown)
            # Beside totals, a column of rates or shares has its overall rate.
            is_rate = (shown >= lows) & (shown <= highs) & (2 * is_total.sum() >= is_given.sum())
            fits = is_total | (is_mean | is_rate) * bool(label)
            if stop > start and fits[is_given].all():
                break
        else:
            false.add(label)
    return false


def _parse(row: Row, columns: Iterable[int], decimal: Decimal) -> Array:
    """NaN stands for anything but a number."""
    cells = (row[at] if at < len(row) else None for at in columns)
    return np.array([parse_number(cell, decimal) for cell in cells], np.float64)


def _find_rounding(row: Row, columns: Iterable[int], decimal: Decimal) -> Array:
    """Half the step of each cell's last digit."""
    low, high = ([_LAST_DIGIT.sub(digit, str(cell), 1) for cell in row] for digit in "01")
    return np.abs(_parse(high, columns, decimal) - _parse(low, columns, decimal)) / 2
