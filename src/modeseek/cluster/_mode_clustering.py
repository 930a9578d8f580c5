"""`ModeClustering`, as a scikit-learn estimator."""

from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from modeseek._core.arrays import Array
from modeseek._core.checks import check_choice, check_count
from modeseek._core.docs import ROWS, documented
from modeseek._core.options import Metric
from modeseek._estimator.base import RowEstimator
from modeseek._estimator.modes.hierarchy import ModeHierarchy
from modeseek._estimator.sample import check_enough_points
from modeseek._estimator.tree import build_tree
from modeseek.cluster._space import embed, unembed


@documented(ROWS)
class ModeClustering(ClusterMixin, RowEstimator):
    """Cluster rows by the modes of their density, with no bandwidth or count to choose.

    Each row climbs the graph of its nearest neighbours to a peak, so the scale adapts to each
    place and to the dimension. The peaks' basins merge into a hierarchy, which is cut where the
    saddles between them are significant. Data with no such saddle is one cluster. Results do not
    depend on the order of the rows. The modes of a large table are found on 20,000 of its rows.

    Parameters
    ----------
    n_clusters : int
        Cut the hierarchy into this many. By default the significant saddles decide.
    metric : "euclidean", "haversine" or "cosine"
        Haversine takes latitude and longitude in degrees.
    scale : "auto" or bool
        For the Euclidean metric. "auto" divides each column by its range if they seem to be in
        unlike units, and first takes logarithms if most are skewed amounts. True always divides
        by the range. False takes the columns as they are.

    Attributes
    ----------
    labels_ : array
        From 0, largest cluster first. ``predict`` gives the same for the same rows.
    strengths_ : array
        How surely each row belongs, from 0 to 1. It is 1 at a mode, and falls where neighbours
        are further apart than there or lie in other clusters. Outliers are near 0.
    cluster_centers_ : (clusters, columns) array
        The densest row of each cluster.
    cluster_sizes_ : array
        The total weight of each cluster's rows.
    n_clusters_ : int
        The count given or found.
    scaling_ : "none", "range" or "log"
        What was done to the columns.

    References
    ----------
    F. Chazal, L. Guibas, S. Oudot and P. Skraba, "Persistence-based clustering in Riemannian
    manifolds", Journal of the ACM 60(6), 2013.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([[0], [8]], [200, 100], 0)
    >>> model = ModeClustering().fit(X)
    >>> model.cluster_sizes_
    array([200., 100.])
    >>> model.predict([[7, 9]])
    array([1])
    """

    _takes_dask = False

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        metric: Metric = "euclidean",
        scale: bool | Literal["auto"] = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.scale = scale
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the modes and label the rows.

        Returns
        -------
        self
            Fitted.
        """
        check_choice("metric", self.metric, get_args(Metric))
        check_choice("scale", self.scale, ("auto", True, False))
        wanted = 0 if self.n_clusters is None else check_count("n_clusters", self.n_clusters)
        given, weights = self._read_training(X, sample_weight)
        rows, places = build_tree(embed(given.astype(np.float64, copy=False), self.metric), weights)
        is_weighty = rows.weights > 0
        check_enough_points("n_clusters", wanted, int(is_weighty.sum()))
        self._hierarchy = hierarchy = ModeHierarchy(
            rows
            if is_weighty.all()
            else build_tree(rows.points[is_weighty], rows.weights[is_weighty])[0],
            scale=self.metric == "euclidean" and self.scale,
            least_basins=wanted,
            n_jobs=self.n_jobs,
        )
        self._metric = self.metric
        self._clusters = hierarchy.cut(wanted or hierarchy.n_significant)
        basins, shares, radii = hierarchy.place(rows.points, self._clusters)
        self._basins = basins.take(places)
        self._basin_sizes = np.bincount(basins, rows.weights, len(self._clusters))
        self._labels = self._number(self._clusters)
        self.labels_, labels = self._labels.take(self._basins), self._labels.take(basins)
        self.cluster_sizes_ = np.bincount(labels, rows.weights)
        self.n_clusters_, self.scaling_ = len(self.cluster_sizes_), hierarchy.scaling.kind
        densest_first = np.argsort(hierarchy.peak_radii, kind="stable")
        modes = densest_first[np.unique(self._labels[densest_first], return_index=True)[1]]
        modes = modes[: self.n_clusters_]
        self.cluster_centers_ = unembed(hierarchy.peaks[modes], self.metric).astype(given.dtype)
        self.strengths_ = (shares * (hierarchy.peak_radii[modes][labels] / radii).clip(max=1))[
            places
        ]
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The cluster of each row, by a vote of its nearest fitted rows.

        Returns
        -------
        (rows,) array of int
            From 0.
        """
        rows, places = build_tree(embed(self._read_new(X).astype(np.float64), self._metric))
        return self._labels[self._hierarchy.place(rows.points, self._clusters)[0]].take(places)

    def cut(self, n_clusters: int) -> Array:
        """Labels of the fitted rows at another level of the hierarchy. The model stays as it is.

        Parameters
        ----------
        n_clusters : int
            One more always divides one cluster in two. There can be one for each peak.

        Returns
        -------
        (rows,) array of int
            From 0, largest cluster first.
        """
        check_is_fitted(self, "labels_")
        clusters = self._hierarchy.cut(check_count("n_clusters", n_clusters))
        return self._number(clusters).take(self._basins)

    def _number(self, clusters: Array) -> Array:
        """Each basin's label, so that the largest cluster is first."""
        sizes = np.bincount(clusters, self._basin_sizes).round(9)
        return np.argsort(np.argsort(-sizes, kind="stable")).take(clusters)
