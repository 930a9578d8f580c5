"""The hierarchy of a table's modes, found on a sample, and the place in it of any row."""

import math
from typing import Literal

import numpy as np

from modeseek._compile.jit import kernel
from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError
from modeseek._estimator.knn import find_neighbours
from modeseek._estimator.modes.basins import find_basins, follow_to_roots, merge_basins
from modeseek._estimator.modes.draws import draw_unrounded, spread_copies
from modeseek._estimator.modes.saddles import Evidence, find_significant, gather_evidence
from modeseek._estimator.modes.scaling import Scaling
from modeseek._estimator.tree import Tree, build_tree

_MOST_DRAWS = 20_000  # in which a cluster of a thousandth of the rows still shows
QUICK_DRAWS = 5000  # for a method that wants only the count
_CHUNK_VALUES = 2**22  # in the rows that are placed at once, which bounds memory


class ModeHierarchy:
    """Basins of density and the order in which they part, the significant partings first."""

    def __init__(
        self,
        rows: Tree,
        *,
        scale: bool | Literal["auto"] = False,
        least_basins: int = 1,
        most_draws: int = _MOST_DRAWS,
        n_jobs: int | None = None,
    ) -> None:
        drawn, values = draw_unrounded(rows, most_draws)
        self.scaling = Scaling.choose(rows.points[drawn], values, scale)
        self._tree, places = build_tree(spread_copies(self.scaling.transform(values)))
        points, self._n_jobs = self._tree.points, n_jobs
        k = round(np.clip(0.6 * math.sqrt(len(points)), 8, 24)) + 1
        k = min(k, max(len(points) // 3, 3), len(points))
        basins = find_basins(self._tree, k, n_jobs)
        while len(basins.peaks) < least_basins and basins.k > 2:
            basins = find_basins(self._tree, max(basins.k // 2, 2), n_jobs)
        merges = list(merge_basins(basins, points))
        evidence = gather_evidence(basins, merges, points)
        self._children = np.array([merge[:2] for merge in merges], int).reshape(-1, 2)
        is_significant = self._lift(find_significant(evidence, basins))
        ranks = self._lift(_rank(evidence))
        self._partings = np.lexsort([np.arange(len(merges)), ranks, is_significant])[::-1]
        self._numbers, self._radii, self._k = basins.numbers, basins.radii, basins.k
        self.n_significant = int(is_significant.sum()) + 1
        sources = np.empty(len(points), np.intp)
        sources[places] = drawn
        self.peaks: Array = rows.points[sources[basins.peaks]]
        self.peak_radii: Array = basins.radii[basins.peaks]

    def cut(self, n_clusters: int) -> Array:
        """Each basin's cluster, in no order."""
        n_basins = len(self.peaks)
        if n_clusters > n_basins:
            raise OptionError(
                f"n_clusters is {n_clusters:,}, but the density has only {n_basins:,} peaks"
            )
        parents = np.arange(2 * n_basins - 1)
        kept = self._partings[n_clusters - 1 :]
        parents[self._children[kept]] = n_basins + kept[:, None]
        return np.unique(follow_to_roots(parents)[:n_basins], return_inverse=True)[1]

    def place(self, rows: Array, clusters: Array) -> tuple[Array, Array, Array]:
        """Each row's basin, its neighbours' vote for that basin's cluster, and its own radius.

        Rows that are near in space should be near in order.
        """
        basins, (shares, radii) = np.empty(len(rows), np.int32), np.empty((2, len(rows)))
        k = min(max(self._k // 2, 3), self._k)
        step = max(_CHUNK_VALUES // max(rows.shape[1], k), 1)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            points = self.scaling.transform(rows[part])
            neighbours, distances = find_neighbours(self._tree, points, k, self._n_jobs)
            _vote(self._numbers[neighbours], distances, clusters, basins[part], shares[part])
            radii[part] = np.maximum(self._radii[neighbours[:, 0]], distances[:, 0])
        return basins, shares, radii

    def _lift(self, values: Array) -> Array:
        """For each merge, the greatest of its own value and those of the merges under it."""
        n_basins = len(values) + 1
        lifted = [values.min(initial=0)] * n_basins + values.tolist()
        for node, (first, second) in enumerate(self._children.tolist(), n_basins):
            lifted[node] = max(lifted[node], lifted[first], lifted[second])
        return np.array(lifted[n_basins:])


def count_modes(points: Array, weights: Array, n_jobs: int | None) -> int:
    """The clusters of weighted points that significant saddles keep apart, in the points' units."""
    tree, _ = build_tree(points, weights)
    return ModeHierarchy(tree, most_draws=QUICK_DRAWS, n_jobs=n_jobs).n_significant


def _rank(evidence: Evidence) -> Array:
    """How soon two sides part. Large ones go before small ones that are as distinct."""
    return np.sqrt(evidence.sizes) / (evidence.leaks + 0.01)


@kernel
def _vote(voters: Array, distances: Array, clusters: Array, basins: Array, shares: Array) -> None:
    """Neighbours count for less past the third, so that a small cluster keeps its own rows."""
    k = voters.shape[1]
    votes, totals = np.empty(k), np.zeros(len(clusters))
    for row in range(len(voters)):
        near, most = distances[row, min(2, k - 1)], 0.0
        for rank in range(k):
            votes[rank] = (near / distances[row, rank]) ** 4 if distances[row, rank] > near else 1
            totals[clusters[voters[row, rank]]] += votes[rank]
            if totals[clusters[voters[row, rank]]] > most:
                most, winner = totals[clusters[voters[row, rank]]], clusters[voters[row, rank]]
        for rank in range(k - 1, -1, -1):
            totals[clusters[voters[row, rank]]] = 0
            if clusters[voters[row, rank]] == winner:
                basins[row] = voters[row, rank]
        shares[row] = most / votes.sum()
