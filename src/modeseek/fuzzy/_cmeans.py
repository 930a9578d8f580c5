"""`FuzzyCMeans`, as a scikit-learn estimator."""

import math
from numbers import Real
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist
from sklearn.base import ClusterMixin
from sklearn.utils import check_array

from modeseek._backends.row_chunks import map_rows
from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError, check_choice, check_count, check_positive
from modeseek._core.docs import ROWS, documented
from modeseek._core.threads import keep_threads
from modeseek._estimator.base import RowEstimator, warn_unconverged
from modeseek._estimator.blocks import Rows, find_largest
from modeseek._estimator.cmeans import Form, Solver
from modeseek._estimator.counts import MOST_CLUSTERS, set_far_rows_aside
from modeseek._estimator.sample import as_generator, draw_sample, list_counts, within_sample
from modeseek.fuzzy._prototypes import SearchSettings, fit_prototypes
from modeseek.fuzzy._starts import Search
from modeseek.metrics import partition_coefficient

_COLLAPSED = 0.01  # of the way from equal memberships to crisp ones
_COINCIDENT = 1e-3  # of the points' spread
_CHECKED_ROWS = 10_000  # enough to tell that clusters have collapsed

FUZZY = """
fuzziness : float or "auto"
    Above 1. Near 1, memberships are crisp. "auto" is 2, or less where the centres would collapse
    onto each other, as they do with many columns.
init : "k-means++", "swarm", "ants" or (clusters, columns) array
    Restart from spread-out points, search with a particle swarm or an ant colony, or start at
    these centres.
n_init : int
    How many restarts, or as much work in a search.
tol : float
    Stop when no centre moves by this share of the points' spread.
max_clusters : int
    The most clusters that "auto" gives.
"""


@documented(ROWS, FUZZY)
class FuzzyCMeans(ClusterMixin, RowEstimator):
    """Share each point among clusters, by its distances from their centres.

    Starts are tried on a sample of a few thousand rows, and the best is finished on them all.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes the count of significant modes, or if there is only one, the count from 2 to 10
        with the best partition entropy. `validity_` shows how each did.

    Attributes
    ----------
    cluster_centers_ : (clusters, columns) array
        In order of their first column.
    memberships_ : (rows, clusters) array
        Each row sums to 1.
    labels_ : array
        The cluster of greatest membership, from 0.
    n_clusters_ : int
        The one given, or the one chosen.
    fuzziness_ : float
        Likewise.
    objective_ : float
        The sum of squared distances times memberships to the power of `fuzziness`.
    validity_ : dict of arrays
        For each count tried, ``n_clusters``, ``partition_coefficient``, ``partition_entropy`` and
        ``xie_beni``, on the sample.
    n_iter_ : int
        The iterations on all the rows.

    References
    ----------
    J. C. Bezdek, "Pattern Recognition with Fuzzy Objective Function Algorithms", 1981.

    Examples
    --------
    >>> model = FuzzyCMeans(2).fit([[0], [1], [9], [10]])
    >>> model.labels_
    array([0, 0, 1, 1])
    >>> model.predict_proba([[5]]).round(2)
    array([[0.5, 0.5]])
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = "auto",
        *,
        fuzziness: float | Literal["auto"] = "auto",
        max_clusters: int = MOST_CLUSTERS,
        init: Search | ArrayLike = "k-means++",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.fuzziness = fuzziness
        self.max_clusters = max_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters.

        Returns
        -------
        self
            Fitted.
        """
        points, weights = self._read_training(X, sample_weight)
        settings = self._check_settings()
        self.fuzziness_ = settings.solver.form.fuzziness
        with keep_threads():
            self._fit(settings, points, weights)
        self.labels_, self.n_clusters_ = _harden(self.memberships_), self.memberships_.shape[1]
        self.n_iter_ = self._model.fit.n_iter
        if not self._model.fit.converged and self.tol:
            warn_unconverged(f"the centres were still moving after max_iter={self.max_iter} steps")
        if self._has_collapsed():
            warn_unconverged(
                "clusters have collapsed onto each other; "
                "try a fuzziness nearer 1, such as 1.2, or fewer clusters"
            )
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each row's membership of each cluster.

        Returns
        -------
        (rows, clusters) array
            Each row sums to 1.
        """
        return self._share(self._read_new(X))

    def predict(self, X: ArrayLike) -> Array:
        """The cluster of each row.

        Returns
        -------
        (rows,) array of int
            The cluster of greatest membership, from 0.
        """
        return _harden(self.predict_proba(X))

    def _fit(self, settings: SearchSettings, points: Array, weights: Array | None) -> None:
        settings, sample, weights = self._draw_sample(settings, points, weights)
        self._fit_centres(settings, sample, points, weights)
        self.objective_: float = self._model.sample.to_squared_units(self._model.fit.objective)

    def _fit_centres(
        self, settings: SearchSettings, sample: Rows, points: Array, weights: Array | None
    ) -> None:
        self._model: Any = fit_prototypes(settings, sample, sample.like(points, weights))
        self.fuzziness_ = self._model.solver.form.fuzziness
        self.cluster_centers_ = sample.inverse_transform(self._model.fit.centres)
        self.objective_, self.validity_ = float(self._model.fit.objective), self._model.validity
        self.memberships_: Array = self._share(points)

    def _share(self, points: Array) -> Array:
        n_clusters = len(self._model.fit.centres)
        return self._apply(type(self)._find_memberships, points, np.float64, n_clusters)

    def _find_memberships(self, points: Array) -> Array:
        return self._model.memberships(points)

    def _draw_sample(
        self, settings: SearchSettings, points: Array, weights: Array | None
    ) -> tuple[SearchSettings, Rows, Array | None]:
        sample = draw_sample(points, weights, settings.counts[-1], settings.random)
        if isinstance(settings.init, str) and self._takes_dask:
            sample, weights = set_far_rows_aside(
                sample, settings.counts, points, weights, self.n_jobs
            )
        counts = within_sample("n_clusters", settings.counts, sample)
        return settings._replace(counts=counts), sample, weights

    def _check_settings(self) -> SearchSettings:
        fuzziness = 2.0 if self.fuzziness == "auto" else self.fuzziness
        if not (isinstance(fuzziness, Real) and 1 < fuzziness < math.inf):
            raise OptionError(f"fuzziness must be a number above 1, not {self.fuzziness}")
        counts = list_counts("n_clusters", self.n_clusters, "max_clusters", self.max_clusters, 2)
        init: Any = self.init
        if isinstance(init, str):
            check_choice("init", init, get_args(Search))
        else:
            init = check_array(init, dtype=np.float64, input_name="init")
            counts = range(len(init), len(init) + 1) if self.n_clusters == "auto" else counts
            if init.shape != (wanted := (counts[0], self.n_features_in_)):
                raise OptionError(f"init must have shape {wanted}, not {init.shape}")
        max_iter, tol = (
            check_count("max_iter", self.max_iter),
            check_positive("tol", self.tol, or_zero=True),
        )
        solver = Solver(Form(float(fuzziness)), max_iter, tol, self.n_jobs)
        n_init = check_count("n_init", self.n_init)
        return SearchSettings(
            solver, counts, init, n_init, as_generator(self.random_state), self.fuzziness == "auto"
        )

    def _has_collapsed(self) -> bool:
        if self.n_clusters_ == 1:
            return False
        shares = np.asarray(self.memberships_[:: len(self.memberships_) // _CHECKED_ROWS + 1])
        crispness = (partition_coefficient(shares) * self.n_clusters_ - 1) / (self.n_clusters_ - 1)
        return crispness < _COLLAPSED or pdist(self._model.fit.centres).min() < _COINCIDENT


def _harden(memberships: Array) -> Array:
    return map_rows(lambda _, chunk: find_largest(chunk), memberships, np.intp)
