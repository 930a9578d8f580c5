"""Choosing a table's columns as features, and reading them."""

import re
from contextlib import suppress

import numpy as np

from modeseek._core.arrays import Array, to_unit_range
from modeseek._core.checks import OptionError
from modeseek.io import Table
from modeseek.workflows._points import Points
from modeseek.workflows._units import ColumnUnits, MapProjection

_LATITUDES = {"lat", "latitude"}
_LONGITUDES = {"lon", "lng", "long", "longitude"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HAVE_METRICS = ("modes", "meanshift")


def select_points(
    table: Table,
    method: str,
    metric: str | None = None,
    *,
    columns: str | None = None,
    weight: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    standardize: bool = False,
    log: bool = False,
) -> Points:
    """Read the columns that the options name, as features for a method."""
    weight_column = None if weight is None else table.find(weight)
    if lat or lon:
        if not (lat and lon) or columns or metric not in (None, "haversine"):
            raise OptionError("lat and --lon go together, and with no --columns or other --metric")
        used, metric = [table.find(lat), table.find(lon)], "haversine"
    elif columns:
        used = list(map(table.find, [columns] if columns in table.names else columns.split(",")))
    else:
        used = [column for column in table.measurements() if column != weight_column]
    if not used:
        raise ValueError(f"{table.path} has no column of numbers to cluster")
    place, notices = _find_place(table, used), []
    is_free = metric is None and not (standardize or log) and (len(used) == 2 or not columns)
    if is_free and place and _hold_degrees(table, place):
        metric = "haversine"
        notices.append(
            f"{' and '.join(table.names[at] for at in place)} are taken as places on the globe; "
            "--metric euclidean takes all columns as plain numbers"
        )
    if metric == "haversine":
        used = used if lat else place or used
        if standardize or log:
            raise OptionError(
                f"{'log' if log else 'standardize'} cannot be used with latitude and longitude"
            )

    values, weights, is_complete = _read_rows(table, used, weight_column, metric)
    units: ColumnUnits | MapProjection = ColumnUnits.fit(
        values, weights, log=log, standardize=standardize
    )
    if metric == "haversine" and method not in _HAVE_METRICS and len(used) == 2:
        units = MapProjection.fit(values)
    elif (
        metric in (None, "euclidean")
        and len(used) > 1
        and not (standardize or log or method in ("modes", "gmm"))
    ):
        second, first = np.sort(spreads := to_unit_range(values).std(axis=0))[-2:]
        if first > 30 * second > 0:
            name = table.names[used[spreads.argmax()]]
            notices.append(f"{name} varies so much that the others hardly count; see --standardize")
    return Points(table, used, is_complete, values, weights, units, metric, notices)


def select_like(table: Table, model: Points) -> Points:
    """The columns of another table that have the names of `model`'s, as the same features."""
    if (table.layout.header is None) != (model.table.layout.header is None):
        raise ValueError(f"only one of {table.path} and {model.table.path} names its columns")
    for name in model.names:
        if name.casefold() not in map(str.casefold, table.names):
            raise ValueError(f"{table.path} lacks the column {name}, which {model.table.path} has")
    used = list(map(table.find, model.names))
    values, _, is_complete = _read_rows(table, used, None, model.metric)
    return Points(table, used, is_complete, values, None, model.units, model.metric, [])


def name_columns(table: Table, columns: list[int]) -> str:
    """The value of ``--columns`` that picks these: by name where that is safe, or by number."""

    def refer_to(column: int) -> str:
        for text in (table.names[column], str(column + 1), f"0{column + 1}"):
            with suppress(ValueError):
                if text.replace("_", "").isalnum() and table.find(text) == column:
                    break
        return text

    return ",".join(map(refer_to, columns))


def _read_rows(
    table: Table, used: list[int], weight_column: int | None, metric: str | None
) -> tuple[Array, Array | None, Array]:
    """The values and weights of the rows that have no empty cell, and which those are."""
    values = np.column_stack([table.numbers(column) for column in used])
    is_complete, weights = ~np.isnan(values).any(axis=1), None
    if weight_column is not None:
        weights = table.numbers(weight_column)
        _refuse_cells(table, weights < 0, weight_column, "is a negative weight")
        is_complete &= ~np.isnan(weights)
        weights = weights[is_complete]
    if metric == "haversine" and len(used) == 2:
        _refuse_cells(table, np.abs(values[:, 0]) > 90, used[0], "is not a latitude")
        _refuse_cells(table, np.abs(values[:, 1]) > 360, used[1], "is not a longitude")
    if metric == "cosine":
        _refuse_cells(
            table,
            np.count_nonzero(values, axis=1) == 0,
            used[0],
            "starts a row of zeros, with no direction",
        )
    if (is_blank := np.isnan(values).all(axis=0)).any():
        hint = "; if it holds formulas, save it from a spreadsheet first" if table.sheet else ""
        raise ValueError(
            f"{table.path}: column {table.names[used[is_blank.argmax()]]} is empty{hint}"
        )
    if not is_complete.any():
        raise ValueError(f"{table.path}: every row has an empty cell in a column that is used")
    return values[is_complete], weights, is_complete


def _find_place(table: Table, among: list[int]) -> list[int]:
    """The columns of latitude and longitude, if there is one of each by name."""
    words = {at: set(map(str.lower, _WORD.findall(table.names[at]))) for at in among}
    found = [[at for at in among if words[at] & names] for names in (_LATITUDES, _LONGITUDES)]
    return [columns[0] for columns in found] if list(map(len, found)) == [1, 1] else []


def _hold_degrees(table: Table, place: list[int]) -> bool:
    """Most values are in range. A few that are not will be named as mistakes."""
    pairs = zip(place, (90, 360), strict=True)
    return all(np.mean(np.abs(table.numbers(column)) > limit) < 0.1 for column, limit in pairs)


def _refuse_cells(table: Table, is_bad: Array, column: int, fault: str) -> None:
    if is_bad.any():
        raise table.complain(int(is_bad.argmax()), column, fault)
