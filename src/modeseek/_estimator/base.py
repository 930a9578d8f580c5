"""What the estimators share: reading rows, and saying when they did not converge."""

import copy
import functools
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from modeseek._backends.row_chunks import as_row_chunks, map_rows
from modeseek._core.arrays import Array, is_lazy
from modeseek._core.checks import check_row_count
from modeseek._estimator.checks import check_finite, check_lazy_weights, check_weights


class RowEstimator(BaseEstimator):
    """An estimator whose errors name the row, and which leaves a Dask array lazy."""

    _takes_dask = True  # if not, one is loaded

    def _read_training(
        self, X: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Array, Array | None]:
        points = self._read(X, reset=True)
        if sample_weight is None:
            return points, None
        if is_lazy(points):
            return points, check_lazy_weights(sample_weight, points)
        return points, check_weights(sample_weight, len(points))

    def _read_new(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "labels_")
        return self._read(X, reset=False)

    def _read(self, X: ArrayLike, *, reset: bool) -> Array:
        types = [np.float64, np.float32]
        if not (is_lazy(X) and self._takes_dask):
            check_row_count(next(iter(getattr(X, "shape", ())), 0))
            return check_finite(
                validate_data(self, X, reset=reset, dtype=types, ensure_all_finite=False)
            )
        points = as_row_chunks(X)
        validate_data(self, points, reset=reset, skip_check_array=True)
        dtype = points.dtype if points.dtype in types else np.float64
        return map_rows(
            lambda start, chunk: check_finite(np.asarray(chunk, dtype), start),
            points,
            dtype,
            points.shape[1],
        )

    def _apply(
        self,
        method: Callable[[Self, Array], Array],
        points: Array,
        dtype: DTypeLike = np.intp,
        n_columns: int | None = None,
    ) -> Array:
        """``method(self, points)``. A lazy result is that of the estimator as it is now."""
        if not is_lazy(points):
            return method(self, points)
        frozen = copy.copy(self)
        for by_row in ("labels_", "memberships_"):
            frozen.__dict__.pop(by_row, None)
        return map_rows(lambda _, chunk: method(frozen, chunk), points, dtype, n_columns)


def warn_unconverged(message: str) -> None:
    """Give scikit-learn's warning, at the caller of ``fit``."""
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


def limit_blas() -> Any:
    """A context in which BLAS has one thread. Its others would spin while our kernels run."""
    return _find_pools().limit(limits=1, user_api="blas")


@functools.cache
def _find_pools() -> ThreadpoolController:
    return ThreadpoolController()
