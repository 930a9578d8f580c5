"""Bringing columns that are in unlike units to one scale."""

from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from modeseek._core.arrays import Array

Rescaling: TypeAlias = Literal["none", "range", "log"]

_UNLIKE = 4.0  # the ratio of two columns' spreads that shows unlike units
_WIDE_TABLE = 40  # columns, past which they are usually of one kind, as pixels or genes are
_UNLIKE_IF_WIDE = 20.0  # the ratio that shows otherwise, to the median spread
_SKEWED = 2.0  # the skewness of an exponential density
_WILD = 30.0  # spans of the middle 80% from the median, past which a value is no measurement


class Scaling(NamedTuple):
    """Columns as ``(value - origin) / span``, after a soft logarithm where there is a knee."""

    kind: Rescaling
    knees: Array
    origin: Array
    spans: Array

    @classmethod
    def choose(cls, rows: Array, unrounded: Array, scale: bool | Literal["auto"]) -> Self:
        """From a sample as it was given, and with its rounding undone."""
        knees = np.zeros(rows.shape[1])
        if scale is not False and _are_skewed_amounts(rows):
            knees = find_knees(rows)
        values = soft_log(unrounded, knees)
        origin, spans = np.median(values, axis=0), _measure_spans(values)
        by_column = _are_unlike(values, spans) if scale == "auto" else scale
        if not by_column:
            spans = np.full_like(spans, spans.max())
        kind: Rescaling = "log" if knees.any() else "range" if by_column else "none"
        return cls(kind, knees, origin, np.where(spans > 0, spans, spans.max() or 1))

    def transform(self, rows: Array) -> Array:
        with np.errstate(over="ignore"):
            return ((soft_log(rows, self.knees) - self.origin) / self.spans).clip(-1e15, 1e15)


def find_knees(rows: Array) -> Array:
    """For each column of amounts, half its usual size; 0 for a column with a negative value."""
    return np.array(
        [np.median(c[c > 0]) / 2 if c.min() >= 0 and c.max() > 0 else 0.0 for c in rows.T]
    )


def soft_log(rows: Array, knees: Array) -> Array:
    """The logarithm of values well above their column's knee. It takes zeros too."""
    if not knees.any():
        return rows
    return np.where(knees > 0, np.arcsinh(rows / np.where(knees > 0, knees, 1)), rows)


def _are_skewed_amounts(rows: Array) -> bool:
    """Whether most columns are sums of money, counts or the like. Two may be a plane."""
    rows = rows[:, np.ptp(rows, axis=0) > 0]
    apart = (rows - rows.mean(axis=0)) / np.ptp(rows, axis=0)
    squares = apart * apart
    skews = (squares * apart).mean(axis=0) / squares.mean(axis=0) ** 1.5
    is_amount = rows.min(axis=0) >= 0
    return rows.shape[1] > 2 and bool(np.mean(is_amount & (skews > _SKEWED)) > 0.5)


def _measure_spans(values: Array) -> Array:
    """The range of each column, less its ends and any codes such as -9999."""
    spans = []
    for column in np.sort(values.T):
        low, middle, high = column[[len(column) // 10, len(column) // 2, -1 - len(column) // 10]]
        tame = column[np.abs(column - middle) <= _WILD * (high - low)] if high > low else column
        spans.append(np.ptp(np.quantile(tame, [0.01, 0.99])) or np.ptp(tame))
    return np.array(spans)


def _are_unlike(values: Array, spans: Array) -> bool:
    values, spans = values[:, spans > 0], spans[spans > 0]
    if len(spans) < 2 or (np.abs(values.mean(axis=0)) < spans / 40).all():
        return False  # centred columns are principal components, or were scaled already
    # A column that is wide only because clusters lie along it has values as close as the others'.
    marks = np.sort(values.T)[:, np.linspace(0, len(values) - 1, 21).astype(int)]
    tenths = np.median(marks[:, 2:] - marks[:, :-2], axis=1)
    tenths = np.where(tenths > 0, tenths, spans / 12)
    if len(spans) > _WIDE_TABLE and spans.max() < _UNLIKE_IF_WIDE * np.median(spans):
        return False
    return bool(spans.max() > _UNLIKE * spans.min() and tenths.max() > _UNLIKE * tenths.min())
