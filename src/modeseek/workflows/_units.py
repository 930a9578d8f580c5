"""Maps from a table's values to the features that are clustered, and back."""

from typing import NamedTuple, Self

import numpy as np

from modeseek._core.arrays import Array
from modeseek._core.sphere import EARTH_RADIUS, to_directions, to_places

_KNEE_SHARE = 0.02  # of a column's values other than 0, below which its logarithm turns linear
_EARTH_KILOMETRES = EARTH_RADIUS / 1000


class ColumnUnits(NamedTuple):
    """Each column on a logarithmic scale if there are knees, and then divided."""

    knees: Array | None = None
    divisors: Array | float = 1.0

    @classmethod
    def fit(cls, values: Array, weights: Array | None, *, log: bool, standardize: bool) -> Self:
        knees = None
        if log:
            sizes = (np.abs(column[column != 0]) for column in values.T)
            knees = np.array([np.quantile(size, _KNEE_SHARE) if len(size) else 1 for size in sizes])
        if not standardize:
            return cls(knees)
        from sklearn.preprocessing import StandardScaler

        values = cls(knees).transform(values)
        scales = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=0))[1] - 1)  # so that squares fit
        return cls(
            knees, scales * StandardScaler().fit(values / scales, sample_weight=weights).scale_
        )

    def transform(self, values: Array) -> Array:
        if self.knees is not None:  # the natural logarithm, but that it takes zeros and losses too
            values = np.arcsinh(values / self.knees) + np.log(self.knees / 2)
        return values / self.divisors

    def inverse_transform(self, features: Array) -> Array:
        values = features * self.divisors
        return (
            values if self.knees is None else np.sinh(values - np.log(self.knees / 2)) * self.knees
        )


class MapProjection(NamedTuple):
    """Latitude and longitude as kilometres north and east, for a method that needs a plane.

    It is the azimuthal equidistant projection about the middle of the places.
    """

    frame: Array  # rows: north, east and up at the middle

    @classmethod
    def fit(cls, places: Array) -> Self:
        latitude, longitude = to_places(to_directions(places).sum(axis=0))
        return cls(
            to_directions(
                np.array([[latitude + 90, longitude], [0, longitude + 90], [latitude, longitude]])
            )
        )

    def transform(self, places: Array) -> Array:
        local = to_directions(places) @ self.frame.T
        across = np.hypot(local[:, :1], local[:, 1:2]).clip(1e-300)
        return local[:, :2] * (np.arctan2(across, local[:, 2:]) / across * _EARTH_KILOMETRES)

    def inverse_transform(self, features: Array) -> Array:
        angles = np.hypot(features[:, :1], features[:, 1:]) / _EARTH_KILOMETRES
        local = np.c_[features / _EARTH_KILOMETRES * np.sinc(angles / np.pi), np.cos(angles)]
        return to_places(local @ self.frame)
