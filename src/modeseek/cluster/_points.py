"""Checks of points and their weights, whose errors name the row."""

import numpy as np
from numpy.typing import ArrayLike

from modeseek._arrays import Array

MAX_ROWS = 2**30


def check_finite(points: Array, name: str = "X") -> Array:
    """`points`, if they are within the limit and none has NaN or infinity."""
    if len(points) > MAX_ROWS:
        raise ValueError(f"{name} has {len(points):,} rows; the limit is {MAX_ROWS:,}")
    with np.errstate(over="ignore", invalid="ignore"):
        is_surely_finite = np.isfinite(points.sum())  # which takes no memory
    if not is_surely_finite and not (finite := np.isfinite(points)).all():
        row, column = np.unravel_index(finite.argmin(), points.shape)
        fault = "NaN" if np.isnan(points[row, column]) else "infinity"
        raise ValueError(f"{name} contains {fault} in row {row}, column {column}")
    return points


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    """A weight for each row: none negative, and not all zero."""
    weights = np.array(1 if sample_weight is None else np.asarray(sample_weight), np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows")
    if not (is_good := (weights >= 0) & (weights < np.inf)).all():
        row = is_good.argmin()
        raise ValueError(
            f"sample_weight must be finite and not negative: row {row} has {weights[row]}"
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row")
    return weights
