"""`MeanShift`, as a scikit-learn estimator."""

from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils import check_array

from modeseek._backends.devices import check_device, place_like, to_host
from modeseek._backends.row_chunks import map_rows, reduce_rows
from modeseek._core.arrays import Array, is_lazy
from modeseek._core.checks import OptionError, check_choice, check_count, check_positive
from modeseek._core.docs import ROWS, documented
from modeseek._core.options import Algorithm, Assignment, Device, Metric, PointKernel
from modeseek._core.threads import keep_threads
from modeseek._estimator.base import RowEstimator, warn_unconverged
from modeseek.cluster._bandwidth import choose_bandwidth
from modeseek.cluster._clustering import Clustering, Options
from modeseek.cluster._pooling import pool, should_pool, survey
from modeseek.cluster._space import ScaledSpace, embed, from_chord, to_chord


@documented(ROWS)
class MeanShift(ClusterMixin, RowEstimator):
    """Cluster points by the modes of their density.

    With a given bandwidth, ``assign="nearest"`` and ``algorithm="exact"``, the centres and labels
    are those of ``sklearn.cluster.MeanShift``. Results do not depend on the order of the rows,
    their offset or their unit. A Dask array of up to 4 columns is pooled chunk by chunk, and is
    labelled lazily.

    Parameters
    ----------
    bandwidth : float
        The kernel's radius, or a Gaussian's standard deviation. By default, a stable one whose
        clusters are most like those of `ModeClustering`; modes of a few stray rows are then
        dropped.
    kernel : "flat", "epanechnikov", "biweight" or "gaussian"
        The weight of a point in a mean: 1, ``1 - t``, ``(1 - t) ** 2`` or ``exp(-t / 2)``, where t
        is its squared distance in bandwidths.
    metric : "euclidean", "haversine" or "cosine"
        Haversine takes latitude and longitude in degrees, and a bandwidth in metres. For cosine
        the bandwidth is ``1 - cos(angle)``, and centres have length 1.
    assign : "basin" or "nearest"
        Label a point by the mode that it climbs to, or by the nearest mode.
    algorithm : "auto", "exact", "grid" or "matrix"
        "exact" uses a kd-tree. "grid" pools points in cells an eighth of a bandwidth wide.
        "matrix" uses float32 matrix products. "auto" is exact for small tables, takes the grid for
        large ones of up to 4 columns and the matrix from 96, and thins very crowded windows.
    adaptive : bool
        Narrow each point's kernel where the data are dense, and widen it where they are sparse, by
        a factor of up to 3.
    blurring : bool
        Move the points themselves at each step. It converges sooner and gives fewer clusters, but
        the centres are not modes of the original density.
    min_cluster_size : float
        Drop modes that gather less weight than this.
    cluster_all : bool
        If False, a point that reaches no kept mode is labelled -1; with ``assign="nearest"``, one
        further than the bandwidth from all. If True it joins the nearest.
    seeds : array
        Look for modes from these places, and not from every point.
    bin_seeding : bool
        Look for modes from a few seeds, chosen so that every point is near one.
    min_bin_freq : int
        With `bin_seeding`, skip bins of less weight.
    max_iter : int
        The most steps after the first. A path that needs more gives a ``ConvergenceWarning``.
    device : "cpu" or "cuda"
        Where windows are summed. Rows that are on a GPU get their labels there.

    Attributes
    ----------
    cluster_centers_ : (clusters, columns) array
        The modes, strongest first.
    labels_ : array
        From 0. ``predict`` gives the same for the same rows.
    cluster_sizes_ : array
        The total weight of each cluster's points.
    densities_ : array
        The probability density at each mode.
    bandwidth_ : float
        The one given, or the one chosen.
    n_iter_ : int
        The steps that the longest path took.

    References
    ----------
    Y. Cheng, "Mean shift, mode seeking, and clustering", IEEE TPAMI 17(8), 1995.

    Examples
    --------
    >>> X = [[1, 1], [2, 1], [1, 0], [4, 7], [3, 5], [3, 6]]
    >>> model = MeanShift(2).fit(X)
    >>> model.labels_
    array([1, 1, 1, 0, 0, 0])
    >>> model.predict([[0, 0], [5, 5]])
    array([1, 0])
    """

    def __init__(
        self,
        bandwidth: float | None = None,
        *,
        kernel: PointKernel = "flat",
        metric: Metric = "euclidean",
        assign: Assignment = "basin",
        algorithm: Algorithm = "auto",
        adaptive: bool = False,
        blurring: bool = False,
        min_cluster_size: float | None = None,
        cluster_all: bool = True,
        seeds: ArrayLike | None = None,
        bin_seeding: bool = False,
        min_bin_freq: int = 1,
        max_iter: int = 300,
        n_jobs: int | None = None,
        device: Device = "cpu",
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.metric = metric
        self.assign = assign
        self.algorithm = algorithm
        self.adaptive = adaptive
        self.blurring = blurring
        self.min_cluster_size = min_cluster_size
        self.cluster_all = cluster_all
        self.seeds = seeds
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.device = device

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the modes and label the rows.

        Returns
        -------
        self
            Fitted.
        """
        options = self._check_options()
        rows, weights = self._read_training(to_host(X), to_host(sample_weight))
        points = self._embed(rows)
        if is_lazy(points) and should_pool(points, options):
            self._fit_pooled(points, weights, options)
        else:
            self._fit_whole(
                np.asarray(points),
                np.ones(len(points)) if weights is None else np.asarray(weights),
                options,
            )
        if is_lazy(rows):
            self.labels_ = self._apply(MeanShift._label, points)
        self.labels_ = place_like(self.labels_, X)
        clustering, space = self._clustering, self._clustering.density.space
        if not clustering.converged:
            warn_unconverged(f"some points were still moving after max_iter={self.max_iter} steps")
        self.cluster_centers_ = space.inverse_transform(clustering.modes).astype(rows.dtype)
        length = self.bandwidth_ if self.metric == "haversine" else space.unit
        self.densities_ = clustering.density.evaluate(clustering.modes, length)
        self.n_iter_ = clustering.n_steps - 1
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The cluster of each row.

        Returns
        -------
        (rows,) array of int
            From 0, and -1 for noise if `cluster_all` is False.
        """
        points = self._embed(self._read_new(to_host(X)), fitted=True)
        return place_like(self._apply(MeanShift._label, points), X)

    def paths(self, X: ArrayLike) -> Array:
        """Each row's climb, as (rows, steps + 1, columns). A path that has ended stays put.

        Returns
        -------
        (rows, steps + 1, columns) array
            Each row's place before and after every step.
        """
        points = np.asarray(self._embed(self._read_new(to_host(X)), fitted=True))
        space = self._clustering.density.space
        return space.inverse_transform(self._clustering.trace(space.transform(points))).swapaxes(
            0, 1
        )

    @keep_threads()
    def _fit_whole(self, all_points: Array, weights: Array, options: Options) -> None:
        counts = weights > 0
        points, weights = (
            (all_points, weights) if counts.all() else (all_points[counts], weights[counts])
        )
        space = self._choose_space(points, weights, points, options)
        self._cluster(space.transform(points), weights, space, options)
        self.labels_ = self._clustering.labels
        if not counts.all():
            self.labels_ = np.empty(len(all_points), np.intp)
            self.labels_[counts] = self._clustering.labels
            self.labels_[~counts] = self._label(all_points[~counts])

    def _fit_pooled(self, points: Array, weights: Array | None, options: Options) -> None:
        space = self._choose_space(*survey(points, weights), options)
        self._cluster(
            *pool(points, weights, space, options), space, options._replace(algorithm="grid")
        )
        if self.assign == "nearest":  # which may divide a cell
            clustering = self._clustering

            def weigh(_start: int, chunk: Array, shares: Array | None) -> Array:
                labels = clustering.label(space.transform(chunk))
                return np.bincount(labels + 1, shares, len(clustering.modes) + 1)[1:] * 1.0

            self.cluster_sizes_ = reduce_rows(weigh, points, weights)

    def _choose_space(
        self, sample: Array, weights: Array, bounds: Array, options: Options
    ) -> ScaledSpace:
        if self.bandwidth is None:
            chord, self._least_share = choose_bandwidth(sample, weights, self.metric, options)
            self.bandwidth_ = float(from_chord(np.array(chord), self.metric))
        else:
            self.bandwidth_, self._least_share = float(self.bandwidth), 0.0
        return ScaledSpace.around(bounds, to_chord(self.bandwidth_, self.metric), self.metric)

    def _cluster(self, places: Array, weights: Array, space: ScaledSpace, options: Options) -> None:
        options = options._replace(least_share=self._least_share)
        self._clustering = Clustering(places, weights, space, options, self._place_seeds(space))
        self.cluster_sizes_ = self._clustering.weigh_clusters(weights)

    def _label(self, points: Array) -> Array:
        return self._clustering.label(self._clustering.density.space.transform(points))

    def _check_options(self) -> Options:
        if self.bandwidth is not None:
            check_positive("bandwidth", self.bandwidth)
        if self.min_cluster_size is not None:
            check_positive("min_cluster_size", self.min_cluster_size, or_zero=True)
        check_choice("kernel", self.kernel, get_args(PointKernel))
        check_choice("metric", self.metric, get_args(Metric))
        check_choice("assign", self.assign, get_args(Assignment))
        check_choice("algorithm", self.algorithm, get_args(Algorithm))
        check_device(self.device)
        check_count("min_bin_freq", self.min_bin_freq)
        check_count("max_iter", self.max_iter, least=0)
        if self.blurring and (self.adaptive or self.bin_seeding or self.seeds is not None):
            raise OptionError(
                "blurring moves every point, and takes no seeds or adaptive bandwidth"
            )
        return Options(**{name: getattr(self, name) for name in Options._fields[:-1]})

    def _embed(self, rows: Array, *, fitted: bool = False) -> Array:
        metric = self._clustering.density.space.metric if fitted else self.metric
        return map_rows(
            lambda start, chunk: embed(np.asarray(chunk, np.float64), metric, start),
            rows,
            np.float64,
            3 if metric == "haversine" else rows.shape[1],
        )

    def _place_seeds(self, space: ScaledSpace) -> Array | None:
        if self.seeds is None:
            return None
        seeds = check_array(self.seeds, dtype=np.float64, input_name="seeds")
        if seeds.shape[1] != self.n_features_in_:
            raise ValueError(
                f"seeds have {seeds.shape[1]} columns, but X has {self.n_features_in_}"
            )
        return space.transform(embed(seeds, self.metric))
