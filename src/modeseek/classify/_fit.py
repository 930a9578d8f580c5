"""Fitting classes to values, with the pixels' places to say whether a class is a real one."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from modeseek._core.arrays import Array, to_unit_range
from modeseek._core.threads import keep_threads
from modeseek._estimator.blocks import find_largest
from modeseek._estimator.counts import MOST_CLUSTERS
from modeseek.classify._estimators import fit_plainly
from modeseek.classify._neighbourhood import Neighbourhood
from modeseek.classify._outliers import hold_far_values
from modeseek.classify._palette import Palette
from modeseek.classify._protocols import Clusterer

_COHERENT = 0.3  # agreement among neighbours, beyond chance, that the halves of noise never have
_EXPLAINED = 0.8  # of the variance, short of which an automatic count goes on rising
_MOST_CLASSES = 10  # that an automatic count gives by default


@keep_threads()
def fit_classes(estimator: Clusterer, around: Neighbourhood) -> tuple[Palette, Any, Array]:
    """The palette that was fitted, a fitted copy of `estimator`, and the palette's scores."""
    palette, options = around.palette, estimator.get_params(deep=False)
    for name in ("max_clusters", "max_components"):
        if options.get(name) == MOST_CLUSTERS:
            estimator = clone(estimator).set_params(**{name: _MOST_CLASSES})
    fitted, scores = fit_plainly(estimator, palette)
    # Land cover has no gaps between its values, which is all that an estimator can count by.
    for name in ("n_clusters", "n_components"):
        while (
            options.get(name) == "auto"
            and 1 < scores.shape[1] < _MOST_CLASSES
            and _explain(palette, scores) < _EXPLAINED
        ):
            more = clone(estimator).set_params(**{name: scores.shape[1] + 1})
            if not (found := _fit_if_real(more, around, scores.shape[1] + 1)):
                break
            estimator, (fitted, scores) = more, found
    # A few far pixels get no class of their own if the rest has a real use for it.
    held = hold_far_values(palette) if scores.shape[1] > 2 else None
    if held and (found := _fit_if_real(estimator, around._replace(palette=held), scores.shape[1])):
        return held, *found
    return palette, fitted, scores


def _fit_if_real(
    estimator: Clusterer, around: Neighbourhood, n_classes: int
) -> tuple[Any, Array] | None:
    """A fit, if each of its classes lies in patches."""
    values = around.palette.values
    if len(np.unique(values[:: len(values) // 2**12 + 1], axis=0)) < n_classes:
        return None
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        fitted, scores = fit_plainly(estimator, around.palette)
    is_real = around.weigh_by_purity(find_largest(scores))[1].min() > _COHERENT
    return (fitted, scores) if is_real else None


def _explain(palette: Palette, scores: Array) -> float:
    """The share of the variance that lies between the classes."""
    values, counts, labels = to_unit_range(palette.values), palette.counts, find_largest(scores)
    apart = values - np.average(values, axis=0, weights=counts)
    sums = np.array([np.bincount(labels, counts * band) for band in apart.T])
    between = (sums**2 / np.bincount(labels, counts).clip(1e-300)).sum()
    return float(between / ((counts @ apart**2).sum() + 1e-300))
