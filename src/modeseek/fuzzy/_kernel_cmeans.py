"""`KernelFuzzyCMeans`, as a scikit-learn estimator."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError, check_choice, check_count, check_positive
from modeseek._core.docs import ROWS, documented
from modeseek._core.options import FuzzyKernel
from modeseek._estimator.blocks import Rows
from modeseek._estimator.counts import MOST_CLUSTERS
from modeseek.fuzzy._cmeans import FUZZY, FuzzyCMeans
from modeseek.fuzzy._feature_space import fit_embedded, map_gaussian, map_precomputed
from modeseek.fuzzy._prototypes import SearchSettings
from modeseek.fuzzy._starts import Search

_CHUNK = 8192  # rows embedded at once, which bounds memory
_VERY_FAR = 5.0  # times the distance within which nearly all points lie


@documented(ROWS, FUZZY)
class KernelFuzzyCMeans(FuzzyCMeans):
    """Fuzzy c-means with distances that a kernel gives.

    Parameters
    ----------
    n_clusters : int or "auto"
        It must be given for "tangent" and "arc".
    kernel : "gaussian", "tangent", "arc" or "precomputed"
        "gaussian" discounts far points, and so resists outliers. It cannot split crossing curves.
        "tangent" can: it finds smooth curves and surfaces, by spectral clustering of their
        tangents. "arc" is for curves in the plane that cross at a shallow angle. With
        "precomputed", `X` holds a kernel's values against the training rows; new rows' memberships
        take its diagonal to be constant.
    bandwidth : float
        The Gaussian's standard deviation. By default, the points' RMS distance from their mean,
        leaving out any that are very far.
    prototypes : "input" or "feature"
        For the Gaussian: centres among the points, as in Zhang and Chen,
        which give convex clusters, or in the kernel's feature space, which with a narrow kernel
        can give others.
    n_landmarks : int
        In feature space, the rows from which it is built. With all of them it is exact.

    Attributes
    ----------
    cluster_centers_ : (clusters, columns) array
        The prototypes if they are in the input space, and otherwise the mean of each cluster.
        A precomputed kernel has none.
    bandwidth_ : float
        Of the Gaussian.
    validity_ : dict of arrays
        As for `FuzzyCMeans`. It is empty for "tangent" and "arc".
    memberships_, labels_, n_clusters_, fuzziness_, objective_, n_iter_
        As for `FuzzyCMeans`.

    References
    ----------
    Zhang and Chen, "Clustering incomplete data using kernel-based fuzzy c-means
    algorithm", 2003.

    Examples
    --------
    >>> along = np.linspace(-1, 1, 100)
    >>> cross = np.r_[np.c_[along, along], np.c_[along, -along]]
    >>> labels = KernelFuzzyCMeans(2, kernel="tangent").fit_predict(cross)
    >>> len(set(labels[:100])), len(set(labels[100:])), len(set(labels))
    (1, 1, 2)
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = "auto",
        *,
        kernel: FuzzyKernel = "gaussian",
        bandwidth: float | None = None,
        prototypes: Literal["input", "feature"] = "input",
        n_landmarks: int = 500,
        fuzziness: float | Literal["auto"] = "auto",
        max_clusters: int = MOST_CLUSTERS,
        init: Search | ArrayLike = "k-means++",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_clusters,
            fuzziness=fuzziness,
            max_clusters=max_clusters,
            init=init,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.prototypes = prototypes
        self.n_landmarks = n_landmarks

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _fit(self, settings: SearchSettings, points: Array, weights: Array | None) -> None:
        self._check_options(settings)
        self._features: Any = None
        for stale in ("bandwidth_", "cluster_centers_"):  # which not every kernel sets
            self.__dict__.pop(stale, None)
        settings, sample, weights = self._draw_sample(settings, points, weights)
        if self.kernel == "gaussian":
            self.bandwidth_ = float(self.bandwidth or _measure_spread(sample))
        if self._has_centres:
            sharpness = 0.5 / (self.bandwidth_ * sample.gains[0]) ** 2
            solver = settings.solver._replace(
                form=settings.solver.form._replace(sharpness=sharpness)
            )
            self._fit_centres(settings._replace(solver=solver), sample, points, weights)
        elif self.kernel == "precomputed":
            self._features = map_precomputed(points, self.n_landmarks, settings)
            places = self._features.embed(points, points.diagonal())
            self._keep(fit_embedded(settings, places, weights))
            self.memberships_ = self._model.memberships(places)
        else:
            self._fit_shapes(settings, sample)
            self.memberships_ = self._share(points)
            pulls = (
                self._find_memberships(sample.points) ** self.fuzziness_ * sample.weights[:, None]
            )
            self.cluster_centers_ = pulls.T @ sample.points / pulls.sum(axis=0)[:, None]

    def _fit_shapes(self, settings: SearchSettings, sample: Rows) -> None:
        if self.kernel == "gaussian":
            self._features = map_gaussian(sample, self.bandwidth_, self.n_landmarks, settings)
            self._keep(fit_embedded(settings, self._features.embed(sample.points), sample.weights))
        else:
            from modeseek.fuzzy._sheets import find_sheets

            self._keep(find_sheets(sample, self.kernel, settings))

    def _keep(self, model: Any) -> None:
        self._model, self.objective_, self.validity_ = model, float(model.fit.objective), {}
        if self._features:
            self.validity_, self.fuzziness_ = model.validity, model.solver.form.fuzziness
            self.objective_ = model.sample.to_squared_units(self.objective_)

    def _find_memberships(self, points: Array) -> Array:
        if self._has_centres:
            return self._model.memberships(points)
        shares = np.empty((len(points), len(self._model.fit.centres)))
        for start in range(0, len(points), _CHUNK):
            chunk = points[start : start + _CHUNK]
            places = self._features.embed(chunk) if self._features else chunk
            shares[start : start + _CHUNK] = self._model.memberships(places)
        return shares

    @property
    def _takes_dask(self) -> bool:  # type: ignore[override]
        return self.kernel != "precomputed"

    @property
    def _has_centres(self) -> bool:
        return self.kernel == "gaussian" and self.prototypes == "input"

    def _check_options(self, settings: SearchSettings) -> None:
        check_choice("kernel", self.kernel, get_args(FuzzyKernel))
        check_choice("prototypes", self.prototypes, ("input", "feature"))
        check_count("n_landmarks", self.n_landmarks)
        if self.bandwidth is not None:
            check_positive("bandwidth", self.bandwidth)
            if self.kernel != "gaussian":
                raise OptionError("bandwidth is for the gaussian kernel")
        if self.kernel in ("tangent", "arc") and self.n_clusters == "auto":
            # No index can tell two curves that cross from their four arms.
            raise OptionError(f"n_clusters must be given for the {self.kernel} kernel")
        if not (isinstance(settings.init, str) or self._has_centres):
            raise OptionError("init can be an array only for prototypes in the input space")


def _measure_spread(sample: Rows) -> float:
    points, weights = sample.transform(sample.points), sample.weights
    middle = np.quantile(points, 0.5, axis=0, weights=weights, method="inverted_cdf")
    distances = np.linalg.norm(points - middle, axis=1)
    usual = np.quantile(distances, 0.95, weights=weights, method="inverted_cdf")
    weights = weights * (distances <= _VERY_FAR * usual)
    apart = points - np.average(points, axis=0, weights=weights)
    return (np.average((apart**2).sum(axis=1), weights=weights) or 1) ** 0.5 / sample.gains[0]
