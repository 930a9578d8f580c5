"""Where EM starts for Gaussians."""

from typing import Literal, TypeAlias

import numpy as np

from modeseek._estimator.blocks import Rows, as_rows
from modeseek._estimator.kmeans import (
    assign_to_nearest,
    find_k_means,
    kmeans_plusplus,
    one_hot_nearest,
    thin,
)
from modeseek.mixture._em import run_em
from modeseek.mixture._gaussians import Constraints, Gaussians

Start: TypeAlias = Literal["kmeans", "k-means++", "random", "random_from_data"]

_SMALL_CLUSTERS = 4  # for each component, within which a column's noise is measured
_TRIAL_STEPS = 8  # enough to tell two starts apart
_MAX_WHITENED = 16  # columns, past which whitening brings up more noise than clusters


def draw_start(
    fixed: Constraints, count: int, kind: Start, random: np.random.Generator
) -> Gaussians:
    """Components on a sample, by one of scikit-learn's ways."""
    sample = fixed.units
    if kind == "kmeans":
        splits = (
            one_hot_nearest(find_k_means(rows, count, random), rows)
            for rows in _list_views(fixed, count, random)
        )
        starts = [Gaussians.from_posteriors(fixed, sample, split) for split in splits]
        # With many columns, EM hardly moves a row from where k-means put it.
        steps = _TRIAL_STEPS if len(sample.gains) <= _MAX_WHITENED else 1
        if len(starts) > 1:
            starts.sort(key=lambda start: -run_em(start, sample, steps, 0).likelihood)
        order = np.lexsort(starts[0].means.T[::-1])
        return Gaussians(fixed, *(values[order] for values in starts[0][1:]))
    if kind == "random":
        shares = random.dirichlet(np.ones(count), len(sample.points))
    elif kind == "k-means++":
        shares = one_hot_nearest(kmeans_plusplus(sample, count, 1, random)[0], sample)
    else:
        rows = random.choice(sample.points, count, replace=False, p=sample.weights / sample.mass)
        shares = one_hot_nearest(sample.transform(rows), sample)
    return Gaussians.from_posteriors(fixed, sample, shares)


def _list_views(fixed: Constraints, count: int, random: np.random.Generator) -> list[Rows]:
    """The sample in units of each column's spread, of its spread in small clusters, and whitened.

    The first makes a column of mere noise count as much as one that holds all the clusters. Only
    the last parts long clusters that lie side by side at a slant.
    """
    sample, n_dims = fixed.units, len(fixed.units.gains)
    n_small = min(_SMALL_CLUSTERS * count, len(sample.points) // 4)
    if not (n_small > count > 1 and n_dims > 1 and fixed.covariance_type != "spherical"):
        return [sample]
    scaled = few = thin(sample, count)
    for _ in range(2):
        centres = find_k_means(scaled, n_small, random, n_init=1, max_iter=_TRIAL_STEPS)
        apart = scaled.transform(few.points) - centres[assign_to_nearest(centres, scaled)]
        spreads = np.sqrt(np.average(apart**2, axis=0, weights=few.weights))
        scaled = scaled._replace(
            gains=scaled.gains / np.maximum(spreads / (spreads.max() or 1), 0.1)
        )
    scaled = sample._replace(gains=scaled.gains)
    if n_dims > _MAX_WHITENED or fixed.covariance_type == "diag":
        return [sample, scaled]
    points = sample.transform(sample.points)
    variances, axes = np.linalg.eigh(np.cov(points.T, aweights=sample.weights, ddof=0))
    gains = 1 / np.sqrt(variances.clip(1e-6 * variances[-1]))
    return [sample, scaled, as_rows(points @ axes, sample.weights, np.zeros(n_dims), gains)]
