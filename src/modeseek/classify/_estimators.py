"""Fitting any clusterer to a palette, and reading a score for each class from it."""

import warnings
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from modeseek._core.arrays import Array
from modeseek._estimator.blocks import find_largest
from modeseek._estimator.counts import CountWarning
from modeseek._estimator.sample import count_enough_rows
from modeseek.classify._neighbourhood import N_PURIFICATIONS, Neighbourhood
from modeseek.classify._palette import Palette
from modeseek.classify._protocols import Clusterer
from modeseek.classify._splines import find_posteriors

MAX_CLASSES = 255  # so that classes fit an 8-bit image

_MAX_PAIRED_ROWS = 3000  # for a clusterer that cannot predict, and may compare every two
_CHUNK = 2**18  # values scored at once, which bounds memory


def fit_plainly(
    estimator: Clusterer, palette: Palette, weights: Array | None = None
) -> tuple[Any, Array]:
    """A fitted copy of `estimator`, and the palette's scores, which sum to 1 in each row."""
    _check_levels(estimator, palette)
    fitted, values = clone(estimator), palette.values
    weights = palette.counts if weights is None else weights
    most = count_enough_rows(values) if hasattr(fitted, "predict") else _MAX_PAIRED_ROWS
    if has_fit_parameter(fitted, "sample_weight"):
        picked, weights = _thin(weights, most)
        rows = values[picked]
        # Specks and shades are ordinary in a picture.
        with warnings.catch_warnings(action="ignore", category=CountWarning):
            fitted.fit(rows, sample_weight=weights)
    else:
        rows = values[pick_rows(weights, min(most, round(palette.counts.sum())))]
        fitted.fit(rows)
    return fitted, score_values(fitted, rows, values)


def starts_afresh(estimator: Clusterer, palette: Palette) -> bool:
    """Whether `fit_spatially` takes only the count of classes from a plain fit."""
    return hasattr(estimator, "fit_posteriors") and palette.values.shape[1] > 1


def fit_spatially(fitted: Any, scores: Array, around: Neighbourhood) -> tuple[Any, Array]:
    """Fit again, with what the places of the pixels tell of their classes."""
    if hasattr(fitted, "fit_posteriors"):
        values = around.palette.values
        posteriors = find_posteriors(fitted, find_largest(scores), around)
        picked, weights = _thin(around.palette.counts, count_enough_rows(values))
        fitted.fit_posteriors(values[picked], posteriors[picked], weights)
        return fitted, score_values(fitted, values, values)
    if _get_count(fitted) is not None and has_fit_parameter(fitted, "sample_weight"):
        for _ in range(N_PURIFICATIONS):
            weights = around.weigh_by_purity(find_largest(scores))[0]
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fitted, scores = fit_plainly(fitted, around.palette, weights)
    return fitted, scores


def _get_count(estimator: Any) -> Any:
    options = estimator.get_params(deep=False)
    return options.get("n_clusters", options.get("n_components"))


def _check_levels(estimator: Any, palette: Palette) -> None:
    count = _get_count(estimator)
    if isinstance(count, int | np.integer):
        _check_limit(int(count))
        if count > len(palette.values):
            kind = "grey level" if palette.values.shape[1] == 1 else "colour"
            raise ValueError(
                f"{count} classes were asked for, but the image has only "
                f"{len(palette.values)} distinct {kind}{'s' * (len(palette.values) > 1)}"
            )


def _check_limit(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(f"there are {n_classes:,} classes; the limit for pixels is {MAX_CLASSES}")


def pick_rows(weights: Array, count: int) -> Array:
    """Rows in proportion to their weights. Weights that sum to `count` give just those repeats."""
    ends, offsets = weights.cumsum(), np.random.default_rng(0).uniform(0.001, 0.999, count)
    return np.searchsorted(ends, (np.arange(count) + offsets) * (ends[-1] / count))


def _thin(weights: Array, most: int) -> tuple[Array, Array]:
    """At most so many rows, and weights for them that stand for all."""
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    picked, repeats = np.unique(pick_rows(weights, most), return_counts=True)
    return picked, repeats * (weights.sum() / most)


def score_values(fitted: Any, rows: Array, values: Array) -> Array:
    """A score for each class at each of `values`, by an estimator that was fitted to `rows`."""
    chunks = [values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK)]
    if hasattr(fitted, "predict_proba"):
        return np.concatenate([fitted.predict_proba(chunk).astype(np.float32) for chunk in chunks])
    if hasattr(fitted, "predict"):
        rows, labels = values, np.concatenate([fitted.predict(chunk) for chunk in chunks])
    else:
        labels = np.asarray(fitted.labels_)
    if not (is_known := labels >= 0).any():
        raise ValueError(
            f"{type(fitted).__name__} found no cluster: it takes every pixel for noise"
        )
    if rows is not values or not is_known.all():
        labels = labels[is_known][KDTree(rows[is_known]).query(values)[1]]
    _check_limit(labels.max() + 1)
    return np.eye(labels.max() + 1, dtype=np.float32)[labels]
