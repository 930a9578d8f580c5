"""Whether the saddle between two groups of points is real, or a chance dip in one density.

Two kinds of evidence add. A *valley* shows in the counts along the line between the groups, which
pools many dimensions into one. A *neck* shows as fewer links between them than a cut through an
even density would meet, which serves curved clusters too.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modeseek._core.arrays import Array
from modeseek._estimator.modes.basins import Basins, Merge

_MAX_AXES = 64  # principal ones, on which valleys are looked for
_BINS = 24  # between the two groups' medians
_WINDOWS = (3, 6, 12, 18)  # widths in bins
_OPEN = 0.25  # a leak at which no valley would keep two groups apart, so none is looked for

# Fitted on labelled tables, generated clusters, and draws that have none. "Trials" is the log of
# how many groups of this size the table could hold.
_CHANCE_VALLEY = 2.75  # the deepest that chance gives, in standard errors,
_VALLEY_PER_TRIAL = 0.34  # and its rise with the trials
_CHANCE_NECK = 2.12  # the narrowest that chance gives in many dimensions, as -log(leak)
_SURFACE = (3.12, 0.58, 1.28)  # its rise in few: alone, with the log of the size, with the trials
_VALLEY_SHARE = 0.4  # of a valley's excess, that is added to a neck's
_VALLEY_ALONE = 1.54  # the excess that needs no neck
_LEAST_NECK = 2.29  # short of which two groups are parts of one, however sure the dip,
_NECK_PER_DEPTH = 0.1  # and what a deep valley takes off that
_FLAT = 2.5  # dimensions, under which neighbours measure the density at a saddle well enough
_STOUT = 0.09  # the share of its links across a round cluster, times the root of its size
_NARROW = 0.02  # of a band's own links, under which it has a neck
_LEAST_DIP = 0.75  # in log density, under which a band's is chance
_PRECEDENT = 0.48  # how much less is asked on a line, for the log of the saddles that are sure


class Evidence(NamedTuple):
    """For each merge."""

    leaks: Array
    sizes: Array  # of the smaller side
    valleys: Array  # in standard errors
    depths: Array  # the log of the lower peak over the valley's floor
    is_band: Array  # whether the sides are two stretches of one curved band


def gather_evidence(basins: Basins, merges: Sequence[Merge], points: Array) -> Evidence:
    """Measure each merge's two sides against each other."""
    if points.shape[1] > _MAX_AXES:
        some = points[:: len(points) // 2000 + 1]
        points = (
            points @ np.linalg.svd(some - some.mean(axis=0), full_matrices=False)[2][:_MAX_AXES].T
        )
    order = np.argsort(basins.numbers, kind="stable")
    members = dict(enumerate(np.split(order, np.cumsum(np.bincount(basins.numbers))[:-1])))
    rows = np.zeros((len(merges), len(Evidence._fields)))
    for number, merge in enumerate(merges):
        first, second = members.pop(merge.first), members.pop(merge.second)
        members[len(basins.peaks) + number] = np.concatenate([first, second])
        rows[number, :2] = merge.leak, min(len(first), len(second))
        if merge.leak < _OPEN and rows[number, 1] > 1:
            low, high = _project(points[first], points[second])
            rows[number, 2:4] = _measure_valley(low, high)
            if basins.n_dims < _FLAT:
                rows[number, 4] = _is_one_band(basins, first[low.argsort()], second[high.argsort()])
    return Evidence(*rows.T)


def find_significant(evidence: Evidence, basins: Basins) -> Array:
    """Whether each merge joins two clusters, rather than two parts of one."""
    necks = -np.log(evidence.leaks + 1e-3)
    trials = np.log(len(basins.numbers) / evidence.sizes)
    valleys = evidence.valleys - _CHANCE_VALLEY - _VALLEY_PER_TRIAL * trials
    # In few dimensions even a cut through a flat density meets few links.
    surface = _SURFACE[0] + _SURFACE[1] * np.log(evidence.sizes / basins.k) + _SURFACE[2] * trials
    excess = necks - _CHANCE_NECK - surface / basins.n_dims + _VALLEY_SHARE * valleys.clip(max=4)
    excess = np.maximum(excess, valleys - _VALLEY_ALONE)
    is_apart = (necks + _NECK_PER_DEPTH * evidence.depths > _LEAST_NECK) & (evidence.sizes > 2)
    is_apart &= evidence.is_band == 0
    # As in the control of false discoveries: the more that are sure, the less is asked of the rest.
    n_sure = np.count_nonzero(is_apart & (excess > 0))
    return is_apart & (excess > -_PRECEDENT * math.log1p(n_sure) / basins.n_dims)


def _is_one_band(basins: Basins, first: Array, second: Array) -> bool:
    """Whether a side is long, and the border much like its middle. Sides come in order along them.

    An arc has few links across it anywhere, and its ends pile up on a line as two peaks would.
    """
    border = basins.links[first][:, second].tocoo()
    widths, stoutness = [], []
    for side in (first, second):
        before, after = np.array_split(side, 2)
        widths.append(basins.links[before][:, after].sum())
        stoutness.append(widths[-1] / basins.links[side].sum() * math.sqrt(len(side) / basins.k))
    if border.sum() <= _NARROW * min(widths) or min(stoutness) > _STOUT:
        return False
    logs = [-basins.n_dims * np.log(basins.radii[side]) for side in (first, second)]
    saddle = np.average(logs[0][border.row] + logs[1][border.col], weights=border.data) / 2
    return bool(min(np.quantile(side, 0.75) for side in logs) - saddle < _LEAST_DIP)


def _project(first: Array, second: Array) -> tuple[Array, Array]:
    """Places on Fisher's discriminant, each as if its own point had been left out of the means."""
    n_dims, n_points = first.shape[1], len(first) + len(second)
    means = first.mean(axis=0), second.mean(axis=0)
    residuals = first - means[0], second - means[1]
    scatter = sum(side.T @ side for side in residuals) / n_points
    scatter += np.eye(n_dims) * (np.trace(scatter) / n_dims * (0.1 + 5 * n_dims / n_points) + 1e-40)
    precision = np.linalg.inv(scatter)
    direction = precision @ (means[1] - means[0])
    own = [np.einsum("ij,ij->i", side @ precision, side) / len(side) for side in residuals]
    return first @ direction + own[0], second @ direction - own[1]


def _measure_valley(low: Array, high: Array) -> tuple[float, float]:
    """The significance and depth of the deepest dip in the counts between two groups' medians."""
    start, stop = np.median(low), np.median(high)
    if stop <= start:
        return 0.0, 0.0
    places = (np.concatenate([low, high]) - start) / (stop - start) + 1
    bins = (places[(places > 0) & (places < 3)] * _BINS).astype(int)
    below = np.r_[0, np.bincount(bins, minlength=3 * _BINS).cumsum()]
    # A few points can show a gap many times their own width, which counts in bins cannot.
    gap = max(high.min() - low.max(), 0)
    spacings = [
        (len(s) - 1) * math.log1p(gap / (np.ptp(s) + 1e-9 * (stop - start))) for s in (low, high)
    ]
    significance, depth = math.sqrt(2 * min(spacings)), 0.0
    for width in _WINDOWS:
        counts = below[width:] - below[:-width]
        peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        between = slice(_BINS - width // 2, 2 * _BINS - (width + 1) // 2 + 1)
        counts, peaks = counts[between], peaks[between]
        # Anscombe's root gives Poisson counts a variance of a quarter.
        dips = (np.sqrt(peaks + 3 / 8) - np.sqrt(counts + 3 / 8)) * math.sqrt(2)
        significance = max(significance, dips.max())
        if width == _WINDOWS[1]:
            depth = math.log(((peaks + 2) / (counts + 2)).max())
    return significance, depth
