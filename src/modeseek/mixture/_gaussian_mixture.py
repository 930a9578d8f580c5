"""`GaussianMixture`, as a scikit-learn estimator."""

import math
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError, check_choice, check_count, check_positive
from modeseek._core.docs import ROWS, documented
from modeseek._core.options import CovarianceType
from modeseek._estimator.base import limit_blas
from modeseek._estimator.blocks import Rows
from modeseek._estimator.counts import (
    MOST_CLUSTERS,
    USUAL_CLUSTERS,
    find_mode_count,
    set_far_rows_aside,
)
from modeseek._estimator.kmeans import one_hot_nearest
from modeseek._estimator.sample import draw_sample, find_grid_steps, within_sample
from modeseek.mixture._em import Outcome, run_em
from modeseek.mixture._gaussian_starts import Start, draw_start
from modeseek.mixture._gaussians import Constraints, Gaussians
from modeseek.mixture._mixture import MIXTURE, Mixture

_PATIENCE = 2  # counts in a row with no better BIC, after which no more are tried
_MOST_RATINGS = 6  # steps on a scale of whole numbers, past which any grid shows by itself
_LEAST_RATED = 20  # rows, in fewer of which whole numbers may be exact
_SLIGHT = 0.05  # of the parameters of a component for each row: a gain too small to wait for
_COARSE = 1e-6  # of a column's variance: rounding at which rows repeat by chance
_SPIKE = 20.0  # about the most BIC that one point gains on one axis from a component of its own


@documented(ROWS, MIXTURE)
class GaussianMixture(Mixture):
    """A mixture of Gaussians, with sample weights. A column's unit or offset changes nothing.

    Starts are tried on a sample of a few thousand rows, and the best is finished on them all.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" takes the count of least BIC on the sample. It tries counts from 1 while BIC falls,
        up to 10, and the count of significant modes.
    covariance_type : {"full", "tied", "diag", "spherical"}
        "full" gives each component its own covariance matrix. "tied" shares one matrix among all.
        "diag" gives each its own variance in each column, with no correlation. "spherical" gives
        each a single variance, which needs columns of one unit.
    reg_covar : float
        Added to each variance, as a share of the whole column's.
    n_init : int
        How many starts.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}
        "kmeans" takes the best of k-means in three scalings of the columns. "k-means++" gives rows
        to spread-out ones, and "random_from_data" to any. "random" shares each row by chance.
    weights_init : (components,) array
        Start from these weights.
    means_init : (components, columns) array
        Start from these means.
    precisions_init : array
        Start from these inverse covariances, shaped as `precisions_` is.
    warm_start : bool
        Go on from the last fit, if there is one of the same shape.
    verbose : int
        Above 0, print the likelihood of the final run.
    verbose_interval : int
        The steps between the lines printed.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_ : array
        Shaped as in scikit-learn.
    labels_ : array
        Of the training rows, from 0.
    validity_ : dict of arrays
        ``n_components`` and ``bic``, on the sample, for each count tried.
    lower_bound_ : float
        The mean log-likelihood before the last step.
    lower_bounds_ : list of float
        The same before each step.
    n_components_, n_iter_, converged_
        The count given or chosen, the iterations of EM, and whether they reached `tol`.

    Examples
    --------
    >>> GaussianMixture(2).fit([[0], [1], [9], [10]]).means_.round(2)
    array([[0.5],
           [9.5]])
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] = "auto",
        *,
        covariance_type: CovarianceType = "full",
        max_components: int = MOST_CLUSTERS,
        reg_covar: float = 1e-8,
        max_iter: int = 300,
        tol: float = 1e-4,
        n_init: int = 1,
        init_params: Start = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: Any = 0,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.max_components = max_components
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.n_jobs = n_jobs

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion on these rows. Low is good.

        Returns
        -------
        float
            Twice the negative log-likelihood, plus the log of the rows for each parameter.
        """
        logs = self.score_samples(X)
        return self._count_parameters(self.n_components_) * math.log(len(logs)) - 2 * float(
            logs.sum()
        )

    def aic(self, X: ArrayLike) -> float:
        """Akaike's information criterion on these rows. Low is good.

        Returns
        -------
        float
            Twice the negative log-likelihood, plus 2 for each parameter.
        """
        logs = self.score_samples(X)
        return 2 * self._count_parameters(self.n_components_) - 2 * float(logs.sum())

    def _fit(
        self, points: Array, weights: Array | None, counts: range, random: np.random.Generator
    ) -> Outcome:
        check_choice("covariance_type", self.covariance_type, get_args(CovarianceType))
        check_choice("init_params", self.init_params, get_args(Start))
        by_column = self.covariance_type != "spherical"
        sample = draw_sample(points, weights, counts[-1], random, by_column=by_column)
        is_given = any(
            given is not None
            for given in (self.weights_init, self.means_init, self.precisions_init)
        )
        if is_given and self.n_components == "auto":
            raise OptionError("n_components must be given with a start")
        if not is_given:
            sample, weights = set_far_rows_aside(sample, counts, points, weights, self.n_jobs)
        ridge = check_positive("reg_covar", self.reg_covar, or_zero=True)
        # Rounding has a variance of 1/12. Under about 0.4, a component for each value would pay.
        floors = (_find_steps(sample) * sample.gains) ** 2 * (0.4 if len(counts) > 1 else 1 / 12)
        fixed, before = (
            Constraints(sample, self.covariance_type, ridge, floors, self.n_jobs),
            -np.inf,
        )
        counts = within_sample("n_components", counts, sample)
        if self._can_go_on(counts):
            start, before = self._components.moved_to(fixed), self.lower_bound_
        elif is_given:
            start = self._read_start(fixed, counts[0], random)
        else:
            with limit_blas():
                start = self._search(fixed, counts, random)
        outcome = run_em(start, sample.like(points, weights), self.max_iter, self.tol, before)
        self._publish(outcome.components, points.dtype)
        if self.verbose:
            interval = check_count("verbose_interval", self.verbose_interval)
            for step in sorted({*range(interval, outcome.n_iter, interval), outcome.n_iter} - {0}):
                print(f"step {step}: mean log-likelihood {outcome.history[step - 1]:.6g}")
        return outcome

    def _can_go_on(self, counts: range) -> bool:
        if not (self.warm_start and hasattr(self, "means_")):
            return False
        return len(self.means_) in counts and self.means_.shape[1] == self.n_features_in_

    def _publish(self, components: Gaussians, dtype: np.dtype) -> None:
        """Set the parameters, in the caller's units."""
        units, whiteners = components.fixed.units, components.find_whiteners()
        with np.errstate(over="ignore", under="ignore", divide="ignore"):
            scales = np.outer(units.gains, units.gains)
            self.means_ = units.inverse_transform(components.means).astype(dtype)
            self.covariances_, self.precisions_, self.precisions_cholesky_ = (
                self._compress(matrices).astype(dtype)
                for matrices in (
                    components.covariances / scales,
                    whiteners.swapaxes(1, 2) @ whiteners * scales,
                    np.triu((whiteners * units.gains).swapaxes(1, 2)),
                )
            )

    def _search(self, fixed: Constraints, counts: range, random: np.random.Generator) -> Gaussians:
        sample, n_init = fixed.units, check_count("n_init", self.n_init)
        self.validity_: dict[str, Array] = {}
        if len(counts) == n_init == 1:
            return draw_start(fixed, counts[0], self.init_params, random)
        n_modes = find_mode_count(sample, counts, self.n_jobs) if len(counts) > 1 else counts[0]
        size, n_dims = _count_evidence(fixed), self.n_features_in_
        # A component costs so much in BIC that far smaller gains cannot change the count.
        price = self._count_parameters(1) / size if len(counts) > 1 else 0
        tol, fits, bics = max(self.tol, _SLIGHT * price), {}, {}
        costs: dict[int, float] = {}
        for count in counts:
            best = min(costs, key=costs.__getitem__, default=count)
            is_promising = count <= min(best + _PATIENCE + 1, USUAL_CLUSTERS)
            if not (is_promising or count == n_modes):
                continue
            starts = (draw_start(fixed, count, self.init_params, random) for _ in range(n_init))
            outcomes = (run_em(start, sample, self.max_iter or 1, tol) for start in starts)
            fits[count], likelihood, *_ = max(outcomes, key=lambda outcome: outcome.likelihood)
            bics[count] = self._count_parameters(count) * math.log(size) - 2 * size * likelihood
            # A component on fewer points than it has axes is a spike, whose height means nothing.
            masses = size * fits[count].weights
            costs[count] = (
                bics[count] + _SPIKE * n_dims * np.ceil(masses[masses < n_dims + 0.5]).sum()
            )
        self.validity_ = {
            "n_components": np.array(list(bics)),
            "bic": np.array(list(bics.values())),
        }
        return fits[min(costs, key=costs.__getitem__)]

    def _read_start(self, fixed: Constraints, count: int, random: np.random.Generator) -> Gaussians:
        sample, n_dims = fixed.units, self.n_features_in_
        self.validity_ = {}
        if self.means_init is None:
            start = draw_start(fixed, count, self.init_params, random)
        else:
            means = sample.transform(_read_array("means_init", self.means_init, (count, n_dims)))
            start = Gaussians.from_posteriors(fixed, sample, one_hot_nearest(means, sample) + 1e-6)
            start = start._replace(means=means)
        if self.weights_init is not None:
            weights = _read_array("weights_init", self.weights_init, (count,))
            if weights.min() <= 0:
                raise OptionError("weights_init must be positive")
            start = start._replace(weights=weights / weights.sum())
        if self.precisions_init is not None:
            shape = self._compress(start.covariances).shape
            given = _read_array("precisions_init", self.precisions_init, shape)
            if self.covariance_type in ("diag", "spherical"):
                given = given.reshape(count, 1, -1) * np.eye(n_dims)
            if (
                not np.allclose(given, given.swapaxes(-1, -2), rtol=1e-4)
                or np.linalg.eigvalsh(given).min() <= 0
            ):
                raise OptionError("precisions_init must be symmetric and positive definite")
            covariances = np.linalg.inv(given / np.outer(sample.gains, sample.gains))
            start = start._replace(
                covariances=np.broadcast_to(covariances, start.covariances.shape)
            )
        return start

    def _compress(self, matrices: Array) -> Array:
        diagonals = matrices.diagonal(axis1=1, axis2=2).copy()
        forms = {
            "full": matrices,
            "tied": matrices[0],
            "diag": diagonals,
            "spherical": diagonals[:, 0],
        }
        return forms[self.covariance_type]

    def _count_parameters(self, count: int) -> int:
        n_dims = self.n_features_in_
        triangle = n_dims * (n_dims + 1) // 2
        sizes = {
            "full": count * triangle,
            "tied": triangle,
            "diag": count * n_dims,
            "spherical": count,
        }
        return sizes[self.covariance_type] + count * n_dims + count - 1


def _find_steps(sample: Rows) -> Array:
    """What each column was rounded to, or 0. Ratings and flags have too few values to show it."""
    points = sample.points
    is_rating = (points == points.round()).all(axis=0) & (np.ptp(points, axis=0) <= _MOST_RATINGS)
    is_rating &= (np.ptp(points, axis=0) > 0) & (sample.mass >= _LEAST_RATED)
    return np.maximum(find_grid_steps(points), is_rating)


def _count_evidence(fixed: Constraints) -> float:
    """The rows that BIC counts. Unless values were rounded, a copy or a weight is no new draw."""
    weights = fixed.units.weights
    if (fixed.floors > _COARSE).all():
        return max(fixed.units.mass, len(weights))
    return max(weights.sum() ** 2 / (weights @ weights), min(fixed.units.mass, _LEAST_RATED))


def _read_array(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = np.array(values, np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise OptionError(f"{name} must be finite numbers of shape {shape}, not {array.shape}")
    return array
