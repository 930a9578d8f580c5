"""From points to modes, and from any point to its mode's label."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modeseek._core.arrays import Array
from modeseek._core.options import Algorithm, Assignment, Device, PointKernel
from modeseek._estimator.neighbours import find_nearest, keep_apart
from modeseek._estimator.tree import RIM, Tree, build_tree
from modeseek.cluster._climb import Ascent, blurring_mean_shift, climb
from modeseek.cluster._density import PointDensity
from modeseek.cluster._grid import average_cells, bin_seeds, find_cells
from modeseek.cluster._space import ScaledSpace

# Up to this many rows, for the flat kernel and for the others, "auto" is exact.
_EXACT_ROWS = {True: 20_000, False: 5_000}
MAX_GRID_DIMS = 4  # beyond it nearly every point has a cell of its own
_MIN_THINNED_ROWS = 30_000  # below which thinning saves less than it costs
_MIN_MATRIX_DIMS = {"cpu": 96, "cuda": 16}
# The side of a grid cell in bandwidths: about a quarter of the kernel's standard deviation.
CELL_SIDES = {"flat": 1 / 8, "epanechnikov": 1 / 8, "biweight": 1 / 8, "gaussian": 1 / 3}
_IDENTICAL = 1e-10  # paths are one when they share a cell of this side
_ALL_BUT_IDENTICAL = 1e-4  # or of this, where sums are in float32
_TAIL = 30.0  # bandwidths from a mode, within which a few rows are its strays
_LEAST_BASIN = 0.2  # of the weight in a mode's window


class Options(NamedTuple):
    """`MeanShift`'s parameters, checked."""

    kernel: PointKernel = "flat"
    assign: Assignment = "basin"
    algorithm: Algorithm = "auto"
    adaptive: bool = False
    blurring: bool = False
    bin_seeding: bool = False
    min_bin_freq: float = 1
    min_cluster_size: float | None = None
    cluster_all: bool = True
    max_iter: int = 300
    n_jobs: int | None = None
    device: Device = "cpu"
    least_share: float = 0  # no parameter: of the weight, for the modes of a chosen bandwidth

    def is_large(self, n_rows: int) -> bool:
        """Whether so many rows are to be approximated."""
        return self.algorithm == "auto" and n_rows > _EXACT_ROWS[self.kernel == "flat"]

    def choose_algorithm(self, n_rows: int, n_dims: int) -> Algorithm:
        if self.is_large(n_rows) and n_dims <= MAX_GRID_DIMS:
            return "grid"
        if self.algorithm == "auto" and n_dims >= _MIN_MATRIX_DIMS[self.device] and n_rows > 1000:
            return "matrix"
        return self.algorithm


@dataclass(frozen=True)
class _Cells:
    """Grid cells whose points were climbed from as one."""

    side: float
    members: Array  # a point of each
    places: Array  # of each among the starts

    def locate(self, points: Array) -> Array:
        """The place among the starts of each point's cell, or -1."""
        cells, _ = find_cells(np.concatenate([self.members, points]), self.side)
        return np.append(self.places, -1).take(cells[len(self.members) :], mode="clip")


class Clustering:
    """Mean shift on weighted points of a space. Weights must be above zero."""

    def __init__(
        self,
        points: Array,
        weights: Array,
        space: ScaledSpace,
        options: Options,
        seeds: Array | None = None,
    ) -> None:
        self._options = options
        self._cells: _Cells | None = None
        self._fuse_within = _IDENTICAL
        by_basin = options.assign == "basin"
        all_climb = by_basin or (seeds is None and not options.bin_seeding)
        tree, places = self._build_density(points, weights, space, may_thin=all_climb)
        if options.bin_seeding and seeds is None:
            seeds = bin_seeds(tree.points, tree.weights, options.min_bin_freq)
            if len(seeds) == 0:
                raise ValueError(f"no bin holds min_bin_freq={options.min_bin_freq} points")
        ascent = self._ascend(tree.points if seeds is None else build_tree(seeds)[0].points)
        self.n_steps, self.converged = ascent.n_steps, ascent.converged
        self._merge(ascent)

        if by_basin and seeds is not None:
            ascent = self._ascend(tree.points)
            self.converged &= ascent.converged
        self._starts = tree

        def label_rows() -> Array:
            if not by_basin:
                return self._label_places(points)
            self._start_labels = self._label_ends(ascent)
            return self._start_labels.take(places)

        self.labels = label_rows()
        if by_basin:
            # A path can stall on a saddle, where most of its window climbs elsewhere.
            is_peak = self.weigh_clusters(weights) >= _LEAST_BASIN * self._heights
            if is_peak.any() and not is_peak.all():
                self._keep_modes(is_peak)
                self.labels = label_rows()
        if options.least_share and options.min_cluster_size is None:
            is_kept = ~self._find_strays(self.weigh_clusters(weights))
            if not is_kept.all():
                self._keep_modes(is_kept)
                self.labels = label_rows()
        if options.min_cluster_size is not None:
            is_large = self.weigh_clusters(weights) >= options.min_cluster_size
            if not is_large.any():
                raise ValueError(f"no cluster reaches min_cluster_size={options.min_cluster_size}")
            self._keep_modes(is_large)
            self.labels = label_rows()

    def weigh_clusters(self, weights: Array) -> Array:
        """The total weight of the fitted points in each cluster."""
        return np.bincount(self.labels + 1, weights, len(self.modes) + 1)[1:]

    def label(self, points: Array) -> Array:
        """Labels for any points. For the fitted ones they are `labels`."""
        options = self._options
        if options.assign == "nearest":
            return self._label_places(points)
        if options.blurring:  # the data themselves moved, so a point goes with its nearest
            places, distances = find_nearest(self._starts, points, options.n_jobs)
            labels = self._start_labels[places]
            is_far = (distances > 1) & (self._locate(points) < 0)
            return labels if options.cluster_all else np.where(is_far, -1, labels)
        places = self._locate(points)
        labels = self._start_labels.take(places)
        if (is_new := places < 0).any():
            tree, places = build_tree(points[is_new])
            labels[is_new] = self._label_ends(self._ascend(tree.points))[places]
        return labels

    def trace(self, points: Array) -> Array:
        """(step, point, axis): where each point is before and after every step."""
        trail: list[Array] = []
        if self._options.blurring:
            places, _ = find_nearest(self._starts, points, self._options.n_jobs)
            self._ascend(self._starts.points, trail=trail)
        else:
            tree, places = build_tree(points)
            self._ascend(tree.points, trail=trail)
        return np.stack([points, *(positions[places] for positions in trail)])

    def _build_density(
        self, points: Array, weights: Array, space: ScaledSpace, *, may_thin: bool
    ) -> tuple[Tree, Array]:
        """Set the density, and return the points to climb from and each row's place among them."""
        options, (n_rows, n_dims) = self._options, points.shape
        algorithm, is_large = options.choose_algorithm(n_rows, n_dims), options.is_large(n_rows)
        if algorithm == "grid":
            side = CELL_SIDES[options.kernel]
            cells, firsts = find_cells(points, side)
            means, totals = average_cells(points, weights, cells)
            tree, places = build_tree(space.project(means), totals)
            self._cells, self._fuse_within = _Cells(side, points[firsts], places), side / 2
            places = places.take(cells)
        else:
            tree, places = build_tree(points, weights)
        density = PointDensity.over(
            tree,
            options.kernel,
            space,
            rough=algorithm == "grid",
            by_products=algorithm == "matrix",
            n_jobs=options.n_jobs,
            device=options.device,
        )
        if algorithm == "matrix":
            self._fuse_within = _ALL_BUT_IDENTICAL
        # Blurring moves the density's own points, so it needs them all.
        may_thin = (may_thin or options.adaptive) and not options.blurring
        if may_thin and is_large and algorithm != "grid" and n_rows > _MIN_THINNED_ROWS:
            density = density.thinned()
        self.density = density.adapted() if options.adaptive else density
        return tree, places

    def _ascend(self, starts: Array, trail: list[Array] | None = None) -> Ascent:
        max_steps = self._options.max_iter + 1  # scikit-learn does not count the first
        if self._options.blurring:
            return blurring_mean_shift(
                self.density, max_steps, max(self._fuse_within, _ALL_BUT_IDENTICAL), trail
            )
        return climb(self.density, starts, max_steps, self._fuse_within, trail)

    def _merge(self, ascent: Ascent) -> None:
        """Keep as modes the ends that no higher end is near, highest first."""
        ends, heights = ascent.ends[ascent.heights > 0], ascent.heights[ascent.heights > 0]
        if len(ends) == 0:
            raise ValueError("no point is within the bandwidth of any seed")
        # Rounded, so that ties go by the coordinates as in scikit-learn and not by stray bits.
        keys = [*np.round(ends.T[:8][::-1], 9), np.round(np.log(heights), 10)]
        order = np.lexsort(keys)[::-1]
        ends = ends[order]
        radii = np.full(len(ends), 1.0 if self._options.kernel == "flat" else 0.5)
        if self._options.adaptive:
            nearest, _ = find_nearest(self.density.tree, ends, self._options.n_jobs)
            radii /= np.sqrt(self.density.sources.narrowness[nearest])
        self.modes, self._radii, self._heights = ends, radii, heights[order]
        self._keep_modes(keep_apart(ends, radii))

    def _find_strays(self, sizes: Array) -> Array:
        """The modes of a few rows in a large cluster's tail. One that is very far off stands."""
        is_large = sizes >= min(self._options.least_share * sizes.sum(), sizes.max())
        distances = find_nearest(build_tree(self.modes[is_large])[0], self.modes, 1)[1]
        return ~is_large & (distances < _TAIL)

    def _keep_modes(self, kept: Array) -> None:
        self.modes, self._radii = self.modes[kept], self._radii[kept]
        self._heights = self._heights[kept]
        self._mode_tree, places = build_tree(self.modes)
        self._mode_numbers = np.argsort(places)

    def _label_places(self, points: Array, *, are_ends: bool = False) -> Array:
        places, distances = find_nearest(self._mode_tree, points, self._options.n_jobs)
        labels = self._mode_numbers.take(places)
        if not self._options.cluster_all:
            labels[distances > RIM * (self._radii[labels] if are_ends else 1)] = -1
        return labels

    def _label_ends(self, ascent: Ascent) -> Array:
        labels = self._label_places(ascent.ends, are_ends=True)
        if not self._options.cluster_all:
            labels[ascent.heights == 0] = -1
        return labels.take(ascent.destinations)

    def _locate(self, points: Array) -> Array:
        return np.full(len(points), -1) if self._cells is None else self._cells.locate(points)
