"""The graph of nearest neighbours, the basins of its density, and the order in which they merge."""

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from modeseek._compile.jit import index, kernel
from modeseek._core.arrays import Array
from modeseek._estimator.knn import find_neighbours
from modeseek._estimator.tree import Tree

_REACH = 4.0  # a link of more than this many of its target's radii comes from outside the cluster
_LEAST_DISTANCE = 1e-15  # which float32 can still square


class Basins(NamedTuple):
    """Points grouped by the peak that they climb to."""

    numbers: Array  # each point's basin
    peaks: Array  # each basin's densest point
    radii: Array  # of each point's neighbourhood, so that density is radius ** -n_dims
    links: sparse.csr_array  # symmetric
    n_dims: float  # that the points fill locally
    k: int


class Merge(NamedTuple):
    """Two nodes that join. Basins are the first nodes, and each merge makes the next."""

    first: int
    second: int
    leak: float  # the weight of the links between them, as shares of each one's links, summed


def find_basins(tree: Tree, k: int, n_jobs: int | None) -> Basins:
    """Each point climbs to the denser of its k neighbours that shares most neighbours with it."""
    n_points, every = len(tree.points), np.arange(len(tree.points))
    neighbours, distances = find_neighbours(tree, tree.points, k, n_jobs)
    distances = distances.clip(_LEAST_DISTANCE).astype(np.float64)
    radii = distances[:, k // 2 :].mean(axis=1)
    # Levina and Bickel's estimate of the dimension.
    growth = np.median(np.log(distances[:, -1:] / distances[:, 1:-1]).mean(axis=1)) if k > 2 else 1
    n_dims = float(np.clip(1 / max(growth, 1e-9), 1, tree.points.shape[1]))

    reach = np.minimum(_REACH * distances[neighbours, -1] / distances, 1)
    weights = _measure_overlaps(neighbours) ** 2 * reach**4
    pulls = np.where((radii[neighbours] < radii[:, None]) & (reach == 1), weights, 0)
    parents = np.where(pulls.any(axis=1), neighbours[every, pulls.argmax(axis=1)], every)
    peaks, numbers = np.unique(follow_to_roots(parents), return_inverse=True)

    starts = np.arange(n_points + 1)
    links = sparse.csr_array((weights.ravel(), neighbours.ravel(), starts * k), (n_points,) * 2)
    links = (links + links.T).tocsr()
    # A path may cross a border by one link, against all its others.
    numbers = _find_most_linked(links.indptr, links.indices, links.data, numbers)
    numbers[peaks] = np.arange(len(peaks))
    return Basins(numbers, peaks, radii, links, n_dims, k)


def follow_to_roots(parents: Array) -> Array:
    """Where each chain of parents ends. A root is its own parent."""
    while not np.array_equal(further := parents.take(parents), parents):
        parents = further
    return parents


def merge_basins(basins: Basins, points: Array) -> Iterator[Merge]:
    """Join neighbours until one is left: first those with most links and the highest saddle."""
    count, links = len(basins.peaks), basins.links.tocoo()
    owners, others = basins.numbers[links.row], basins.numbers[links.col]
    volumes = (np.bincount(owners, links.data, count) + 1e-300).tolist()
    peaks, sizes = basins.peaks.tolist(), np.bincount(basins.numbers).tolist()
    crosses = owners < others
    pairs, pair_of = np.unique(owners[crosses] * count + others[crosses], return_inverse=True)
    saddles = np.full(len(pairs), np.inf)  # as radii
    lower_ends = np.maximum(basins.radii[links.row[crosses]], basins.radii[links.col[crosses]])
    np.minimum.at(saddles, pair_of, lower_ends)
    weights = np.bincount(pair_of, links.data[crosses])

    borders: dict[int, dict[int, tuple[float, float]]] = {node: {} for node in range(count)}
    radii = basins.radii.tolist()
    queue: list[tuple[float, int, int, float]] = []

    def offer(a: int, b: int, weight: float, saddle: float) -> None:
        borders[a][b] = borders[b][a] = weight, saddle
        leak = weight / volumes[a] + weight / volumes[b]
        height = min(max(radii[peaks[a]], radii[peaks[b]]) / saddle, 1)
        heapq.heappush(queue, (-leak * height, a, b, leak))

    for pair, weight, saddle in zip(
        pairs.tolist(), weights.tolist(), saddles.tolist(), strict=True
    ):
        offer(pair // count, pair % count, weight, saddle)
    while len(borders) > 1:
        if queue:
            _, a, b, leak = heapq.heappop(queue)
            if a not in borders or b not in borders:
                continue
        else:  # no link is left, so the smallest joins the nearest
            a, *rest = sorted(borders, key=sizes.__getitem__)
            apart = points[[peaks[node] for node in rest]] - points[peaks[a]]
            b, leak = rest[np.einsum("ij,ij->i", apart, apart).argmin()], 0.0
        yield Merge(a, b, leak)
        joined, of_a, of_b = len(volumes), borders.pop(a), borders.pop(b)
        volumes.append(volumes[a] + volumes[b])
        sizes.append(sizes[a] + sizes[b])
        peaks.append(min(peaks[a], peaks[b], key=radii.__getitem__))
        borders[joined] = {}
        for other in (of_a.keys() | of_b.keys()) - {a, b}:
            to_a, to_b = (borders[other].pop(node, (0.0, math.inf)) for node in (a, b))
            offer(other, joined, to_a[0] + to_b[0], min(to_a[1], to_b[1]))


@kernel
def _measure_overlaps(neighbours: Array) -> Array:
    """Jaccard's overlap of each point's neighbourhood with those of its neighbours."""
    n_points, k = neighbours.shape
    marks, overlaps = np.full(n_points, -1, np.int32), np.zeros((n_points, k))
    for point in range(n_points):
        for rank in range(k):
            marks[neighbours[point, rank]] = point
        for rank in range(1, k):
            shared, other = 0, index(neighbours[point, rank])
            for theirs in range(k):
                shared += marks[index(neighbours[other, theirs])] == point
            overlaps[point, rank] = shared / (2 * k - shared)
    return overlaps


@kernel
def _find_most_linked(starts: Array, others: Array, weights: Array, numbers: Array) -> Array:
    found, totals = numbers.copy(), np.zeros(len(numbers))
    for point in range(len(numbers)):
        most = 0.0
        for link in range(starts[point], starts[point + 1]):
            basin = numbers[others[link]]
            totals[basin] += weights[link]
            if totals[basin] > most:
                most, found[point] = totals[basin], basin
        for link in range(starts[point], starts[point + 1]):
            totals[numbers[others[link]]] = 0
    return found
