"""Choosing a bandwidth: one whose clusters are stable, and are those that saddles keep apart."""

import math
from typing import NamedTuple

import numpy as np

from modeseek._core.arrays import Array
from modeseek._core.options import Metric
from modeseek._estimator.modes.draws import draw_evenly, find_rounding_step
from modeseek._estimator.modes.hierarchy import QUICK_DRAWS, ModeHierarchy
from modeseek._estimator.neighbours import kth_distances
from modeseek._estimator.tree import Tree, build_tree
from modeseek.cluster._clustering import Clustering, Options
from modeseek.cluster._space import ScaledSpace
from modeseek.metrics import adjusted_rand_index

_SAMPLE_SIZE = 1500  # rows, on which a whole ladder of bandwidths is quick
_RUNG = 2 ** (1 / 6)  # the ratio between neighbouring bandwidths
_MIN_RUNGS = 24  # so that a narrow range is still searched finely
_MAX_RUNGS = 150  # so that a far outlier does not make the search long
_COMPARED_RUNGS = 2  # on each side
_STABILITY = 0.3  # its weight beside agreement with the significant clusters
_STRAY = 0.01  # the share of the rows under which a mode may be a stray
_FEW_VALUES = 32  # that are categories, if each repeats and they are not rounded measurements


class Choice(NamedTuple):
    """A bandwidth, as a straight distance between embedded points."""

    chord: float
    least_share: float  # of the weight, under which a mode at that bandwidth is a stray


def choose_bandwidth(points: Array, weights: Array, metric: Metric, options: Options) -> Choice:
    """Cluster a sample at a ladder of bandwidths, and compare each with the hierarchy of modes."""
    tree, _ = build_tree(points, weights)
    sample, shares = _take_sample(tree)
    if len(sample) == 1:
        return Choice(1.0, 0)
    ladder = _make_ladder(sample, is_gaussian=options.kernel == "gaussian")
    if _are_categories(tree):
        return Choice(ladder[0] / 2, 0)
    hierarchy = ModeHierarchy(tree, most_draws=QUICK_DRAWS, n_jobs=options.n_jobs)
    clusters = hierarchy.cut(hierarchy.n_significant)
    significant = clusters[hierarchy.place(sample, clusters)[0]]
    masses = np.bincount(significant, shares)
    smallest = masses[masses > 0].min()

    partitions: list[Array] = []
    plain = Options(kernel=options.kernel, max_iter=100, n_jobs=options.n_jobs)
    for bandwidth in ladder:
        space = ScaledSpace.around(sample, bandwidth, metric)
        partitions.append(Clustering(space.transform(sample), shares, space, plain).labels)
        if np.bincount(partitions[-1], shares).max() > 1 - min(smallest / 4, _STRAY):
            break
    if np.count_nonzero(masses) == 1:
        return Choice(bandwidth * _RUNG**2, 0.5)

    scores = np.array([adjusted_rand_index(significant, labels) for labels in partitions])
    for upper, labels in enumerate(partitions):
        for lower in range(max(upper - _COMPARED_RUNGS, 0), upper):
            agreement = adjusted_rand_index(partitions[lower], labels)
            scores[[lower, upper]] += _STABILITY * agreement / (2 * _COMPARED_RUNGS)
    return Choice(ladder[scores.round(9).argmax()], min(smallest / 4, _STRAY))


def _take_sample(tree: Tree) -> tuple[Array, Array]:
    """Distinct points spread evenly through the weight, and the share that each stands for."""
    if len(tree.points) <= _SAMPLE_SIZE:
        return tree.points, tree.weights / tree.weights.sum()
    rows, counts = np.unique(draw_evenly(tree, _SAMPLE_SIZE), return_counts=True)
    return tree.points[rows], counts / _SAMPLE_SIZE


def _are_categories(tree: Tree) -> bool:
    if len(tree.points) > _FEW_VALUES or tree.weights.min() < 2:
        return False
    rows = tree.points[draw_evenly(tree, int(min(tree.weights.sum(), _SAMPLE_SIZE)))]
    return not any(map(find_rounding_step, rows.T))


def _make_ladder(sample: Array, *, is_gaussian: bool) -> Array:
    """Bandwidths from the usual gap between points to the width of them all, by equal ratios."""
    unit = np.ptp(sample, axis=0).max()
    scaled = (sample - sample[0]) / unit
    high = 2.01 * np.linalg.norm(scaled - scaled.mean(axis=0), axis=1).max()
    low = max(float(np.median(kth_distances(build_tree(scaled)[0], 2, n_jobs=1))), 1e-30) * 1.001
    if is_gaussian:
        low, high = low / 4, high / 2
    rungs = np.clip(math.ceil(math.log(high / low, _RUNG)), _MIN_RUNGS, _MAX_RUNGS)
    return unit * np.geomspace(low, high, rungs + 1)
