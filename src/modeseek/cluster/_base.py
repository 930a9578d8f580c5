"""What the estimators share: reading rows, and saying when they did not converge."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from modeseek._arrays import Array
from modeseek.cluster._points import check_finite, check_weights


class RowEstimator(BaseEstimator):
    """An estimator whose errors name the row."""

    def _read_training(
        self, X: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Array, Array | None]:
        points = self._read(X, reset=True)
        return points, None if sample_weight is None else check_weights(sample_weight, len(points))

    def _read_new(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "labels_")
        return self._read(X, reset=False)

    def _read(self, X: ArrayLike, *, reset: bool) -> Array:
        types = [np.float64, np.float32]
        return check_finite(
            validate_data(self, X, reset=reset, dtype=types, ensure_all_finite=False)
        )


def warn_unconverged(message: str) -> None:
    """Give scikit-learn's warning, at the caller of ``fit``."""
    warnings.warn(message, ConvergenceWarning, stacklevel=3)
