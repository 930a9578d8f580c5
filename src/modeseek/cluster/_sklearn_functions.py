"""The functions that scikit-learn has beside its `MeanShift`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError, check_count, check_positive, check_row_count
from modeseek._core.docs import ROWS, documented
from modeseek._estimator.checks import check_finite
from modeseek._estimator.neighbours import kth_distances
from modeseek._estimator.tree import build_tree
from modeseek.cluster._estimator import MeanShift


@documented(ROWS)
def estimate_bandwidth(
    X: ArrayLike,
    *,
    quantile: float = 0.3,
    n_samples: int | None = None,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
) -> float:
    """The mean distance within which a point has `quantile` of all the points.

    This is the value of scikit-learn's function of the same name. It merges clusters when there
    are more than about three, so `MeanShift` uses a rule of its own when given no bandwidth.

    Parameters
    ----------
    n_samples : int
        Use only this many rows, drawn with `random_state`.
    quantile : float
        The share of the points that a window should hold, from 0 to 1.

    Returns
    -------
    float
        In the units of `X`.

    Examples
    --------
    >>> print(estimate_bandwidth([[0], [1], [4], [6]], quantile=0.5))
    1.5
    """
    points = np.asarray(X)
    if points.ndim != 2 or points.size == 0:
        raise ValueError(
            f"X must be a table with a row for each point, not of shape {points.shape}"
        )
    check_row_count(len(points))
    kind: Any = np.float32 if points.dtype == np.float32 else np.float64
    points = check_finite(points.astype(np.float64, copy=False))
    if not 0 <= quantile <= 1:
        raise OptionError(f"quantile must be from 0 to 1, not {quantile}")
    if n_samples is not None:
        if not isinstance(random_state, np.random.RandomState):
            random_state = np.random.RandomState(random_state)
        points = points[
            random_state.permutation(len(points))[: check_count("n_samples", n_samples)]
        ]
    tree, _ = build_tree(points)
    distances = kth_distances(tree, max(int(len(points) * quantile), 1), n_jobs)
    return kind(np.average(distances, weights=tree.weights))


@documented(ROWS)
def mean_shift(X: ArrayLike, **options: Any) -> tuple[Array, Array]:
    """The modes, and the nearest to each row, as ``sklearn.cluster.mean_shift`` gives them.

    Parameters
    ----------
    options : dict
        Those of `MeanShift`, such as `bandwidth`, `seeds` and `cluster_all`.

    Returns
    -------
    cluster_centers : (clusters, columns) array
        The modes, strongest first.
    labels : (rows,) array of int
        From 0, and -1 for noise if `cluster_all` is False.

    Examples
    --------
    >>> mean_shift([[0], [1], [9], [10]], bandwidth=2)[1]
    array([1, 1, 0, 0])
    """
    model = MeanShift(**{"assign": "nearest", **options}).fit(X)
    return model.cluster_centers_, model.labels_


@documented(ROWS)
def get_bin_seeds(X: ArrayLike, bin_size: float, min_bin_freq: int = 1) -> Array:
    """The nodes of a grid that rows round to, as scikit-learn gives them, for use as `seeds`.

    Parameters
    ----------
    bin_size : float
        The grid's step.
    min_bin_freq : int
        Leave out nodes with fewer rows.

    Returns
    -------
    (seeds, columns) array
        In order of their first row. It is `X` itself if the grid joins no rows.

    Examples
    --------
    >>> get_bin_seeds([[0.9], [1.2], [3.1]], 1)
    array([[1.],
           [3.]])
    """
    points = np.asarray(X)
    if check_positive("bin_size", bin_size, or_zero=True) == 0:
        return points
    nodes = np.round(check_finite(points) / bin_size)
    tree, places = build_tree(nodes)
    firsts = np.unique(places, return_index=True)[1][tree.weights >= min_bin_freq]
    return points if len(firsts) == len(points) else nodes[np.sort(firsts)] * bin_size
