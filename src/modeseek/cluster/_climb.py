"""The climb over points: all paths step together, and those that meet go on as one."""

from typing import NamedTuple

import numpy as np

from modeseek._core.arrays import Array
from modeseek._estimator.modes.basins import follow_to_roots
from modeseek._estimator.neighbours import find_nearest
from modeseek._estimator.tree import build_tree
from modeseek.cluster._density import PointDensity
from modeseek.cluster._grid import find_cells
from modeseek.cluster._window import GAUSSIAN

_TOLERANCE = 1e-3  # of the bandwidth
_ENTROPY_TOLERANCE = 1e-8  # Carreira-Perpinan's


class Ascent(NamedTuple):
    """Where paths end."""

    destinations: Array  # for each start, its row in the arrays below
    ends: Array
    heights: Array  # the weight of the last window; 0 if a start had nothing in reach
    n_steps: int
    converged: bool


def climb(
    density: PointDensity,
    starts: Array,
    max_steps: int,
    fuse_within: float,
    trail: list[Array] | None = None,
) -> Ascent:
    """Step until each path has moved under a thousandth of a bandwidth.

    Starts that are near in space should be near in order. If given, `trail` is filled with the
    positions of all paths after each step.
    """
    positions, heights = starts.copy(), np.zeros(len(starts))
    leaders = np.arange(len(starts))  # the path that each has joined
    moving, n_steps = leaders.copy(), 0
    while len(moving) and n_steps < max_steps:
        here = positions.take(moving, axis=0)
        means, weights = density.shift(here)
        if density.sources.profile == GAUSSIAN and not weights.all():
            # From afar, the nearest point outweighs all the others.
            nearest, _ = find_nearest(density.tree, here[weights == 0], density.n_jobs)
            means[weights == 0] = density.tree.points[nearest]
        positions[moving], heights[moving] = means, weights
        n_steps += 1
        here -= means
        goes_on = np.flatnonzero(np.einsum("ij,ij->i", here, here) > _TOLERANCE**2)
        moving = moving.take(goes_on)
        cells, firsts = find_cells(means.take(goes_on, axis=0), fuse_within)
        leaders[moving] = moving.take(firsts).take(cells)
        moving = moving.take(firsts)
        if trail is not None:
            trail.append(positions[follow_to_roots(leaders)])
    is_end = leaders == np.arange(len(starts))
    destinations = (np.cumsum(is_end) - 1).take(follow_to_roots(leaders))
    return Ascent(destinations, positions[is_end], heights[is_end], n_steps, len(moving) == 0)


def blurring_mean_shift(
    density: PointDensity, max_steps: int, fuse_within: float, trail: list[Array] | None = None
) -> Ascent:
    """Move the density's own points, all at once, until clusters have shrunk to points.

    After that only whole clusters drift, so the histogram of step lengths stops changing: the
    stopping rule of Carreira-Perpinan (2006).
    """
    n_points = len(density.tree.points)
    places, entropy, n_steps, converged = np.arange(n_points), np.inf, 0, False
    while not converged and n_steps < max_steps:
        points, weights = density.tree.points, density.tree.weights
        means, _ = density.shift(points)
        lengths, shares = np.linalg.norm(means - points, axis=1), weights / weights.sum()
        n_bins = max(int(0.9 * n_points), 1)
        bins = np.minimum(lengths * (n_bins / (lengths.max() or 1)), n_bins - 1).astype(int)
        masses = np.bincount(np.unique(bins, return_inverse=True)[1], shares)
        previous, entropy = entropy, -(masses * np.log(masses)).sum()
        # With few points the entropy can repeat by chance, so some must have met first.
        has_shrunk = len(find_cells(means, 1e-2)[1]) <= n_points / 2
        is_steady = has_shrunk and abs(entropy - previous) < _ENTROPY_TOLERANCE
        converged = bool(is_steady or lengths @ shares < _TOLERANCE)

        cells, firsts = find_cells(means, fuse_within)
        tree, moved = build_tree(means[firsts[cells]], weights)
        density, places = density.moved_to(tree), moved.take(places)
        n_steps += 1
        if trail is not None:
            trail.append(tree.points[places])
    return Ascent(places, density.tree.points, density.tree.weights, n_steps, converged)
