"""Metrics, as maps into a Euclidean space in which the bandwidth is 1."""

import math
from typing import NamedTuple, Self

import numpy as np

from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError
from modeseek._core.options import Metric
from modeseek._core.sphere import EARTH_RADIUS, to_directions, to_places
from modeseek._estimator.tree import bounding_box


def embed(rows: Array, metric: Metric, start: int = 0) -> Array:
    """Rows as points, on a unit sphere if need be, whose distances rise with the metric's.

    Errors count the rows from `start`.
    """
    if metric == "euclidean":
        return rows
    if metric == "cosine":
        largest = np.abs(rows).max(axis=1, keepdims=True)
        _refuse_rows(
            largest[:, 0] == 0, start, "is all zeros, so it has no direction for metric='cosine'"
        )
        return _normalise(rows / largest)
    if rows.shape[1] != 2:
        raise ValueError(
            f"metric='haversine' needs latitude and longitude, not {rows.shape[1]} columns"
        )
    _refuse_rows(
        np.abs(rows[:, 0]) > 90, start, "has a latitude past 90 degrees; latitude comes first"
    )
    _refuse_rows(np.abs(rows[:, 1]) > 360, start, "has a longitude past 360 degrees")
    return to_directions(rows)


def unembed(points: Array, metric: Metric) -> Array:
    """Embedded points, along the last axis, as rows."""
    return to_places(points) if metric == "haversine" else points


def to_chord(distance: float, metric: Metric) -> float:
    """A distance of the metric as a straight one between embedded points."""
    if metric == "haversine":
        return 2 * math.sin(min(distance / EARTH_RADIUS, math.pi) / 2)
    return math.sqrt(2 * distance) if metric == "cosine" else distance


def from_chord(chord: Array, metric: Metric) -> Array:
    """The inverse of `to_chord`."""
    if metric == "haversine":
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(chord / 2, 1))
    return chord**2 / 2 if metric == "cosine" else chord


class ScaledSpace(NamedTuple):
    """Embedded points, moved next to the origin and measured in bandwidths."""

    metric: Metric
    origin: Array
    unit: float

    @classmethod
    def around(cls, points: Array, unit: float, metric: Metric) -> Self:
        low, high = bounding_box(points)
        if 1e-100 * (high / 2 - low / 2).max() > unit:
            raise OptionError("bandwidth is too small for the spread of the data")
        # From the lowest corner, an offset changes nothing. A far outlier there would cost digits.
        return cls(metric, np.where(high - low < 1e6 * unit, low, np.clip(0, low, high)), unit)

    def transform(self, points: Array) -> Array:
        moved = np.subtract(points, self.origin, order="C")
        moved /= self.unit
        return moved

    def inverse_transform(self, points: Array) -> Array:
        """Points of the space, along the last axis, in the caller's coordinates."""
        return unembed(points * self.unit + self.origin, self.metric)

    def project(self, points: Array) -> Array:
        """Bring means back to the sphere, if there is one."""
        if self.metric == "euclidean":
            return points
        return self.transform(_normalise(points * self.unit + self.origin))


def _normalise(points: Array) -> Array:
    return points / np.sqrt(np.einsum("ij,ij->i", points, points)).clip(1e-300)[:, None]


def _refuse_rows(is_bad: Array, start: int, fault: str) -> None:
    if is_bad.any():
        raise ValueError(f"row {start + is_bad.argmax()} {fault}")
