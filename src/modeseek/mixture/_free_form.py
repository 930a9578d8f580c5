"""`BSplineMixture` and `ChebyshevMixture`, as scikit-learn estimators."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError, check_count
from modeseek._core.docs import ROWS, documented
from modeseek._estimator.blocks import Rows
from modeseek._estimator.checks import check_weights
from modeseek._estimator.counts import MOST_CLUSTERS, set_far_rows_aside
from modeseek._estimator.kmeans import find_k_means, one_hot_nearest
from modeseek._estimator.sample import as_generator, count_enough_rows, draw_sample, within_sample
from modeseek.fuzzy import FuzzyCMeans
from modeseek.mixture._bases import Chebyshev, Splines
from modeseek.mixture._em import Outcome, run_em
from modeseek.mixture._mixture import MIXTURE, Mixture
from modeseek.mixture._products import Axes, Products, Training

_MAX_BASIS = 512  # functions along an axis; more than a histogram can settle
_REFINEMENTS = 20  # of the coefficients, for given posteriors


class _FreeFormMixture(Mixture):
    _basis: Any
    _is_stochastic = False

    @abstractmethod
    def _count_functions(self) -> int:
        """The count of basis functions along an axis."""

    def _fit(
        self, points: Array, weights: Array | None, counts: range, random: np.random.Generator
    ) -> Outcome:
        sample = draw_sample(points, weights, counts[-1], random, size=count_enough_rows(points))
        sample, _ = set_far_rows_aside(sample, counts, points, weights, None)
        counts = within_sample("n_components", counts, sample)
        count, self.validity_ = counts[0], {}
        if counts[-1] > counts[0]:
            # One such component can take any shape, so the likelihood cannot count them.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fuzzy = FuzzyCMeans(max_clusters=counts[-1], n_init=3, random_state=random)
                fuzzy.fit(sample.points, sample_weight=sample.weights)
            count, self.validity_ = fuzzy.n_clusters_, fuzzy.validity_
        few = draw_sample(sample.points, sample.weights, count, random)
        centres = sample.transform(few.inverse_transform(find_k_means(few, count, random)))
        posteriors, outcomes = one_hot_nearest(centres, sample), []
        for axes, data in self._lay_axes(sample, posteriors, random):
            start = Products.from_posteriors(axes, data, posteriors)
            outcomes.append(run_em(start, data, self.max_iter, self.tol))
        return self._choose(outcomes, sample)

    def _lay_axes(
        self, sample: Rows, posteriors: Array, random: np.random.Generator
    ) -> Iterator[tuple[Axes, Training]]:
        """Along the columns, and along the principal axes of the spread within classes."""
        points, turns = sample.transform(sample.points), [np.eye(self.n_features_in_)]
        if self.n_features_in_ > 1:
            apart = points - posteriors @ _average(points, posteriors * sample.weights[:, None])
            turns.append(np.linalg.eigh(apart.T * sample.weights @ apart)[1])
        for turn in turns:
            axes = Axes.lay(sample, turn, self._basis, self._count_functions())
            drawing = random if self._is_stochastic else None
            yield axes, Training(axes.tabulate(axes.place(sample.points)), sample.weights, drawing)

    def _choose(self, outcomes: list[Outcome], sample: Rows) -> Outcome:
        outcome = max(outcomes, key=lambda outcome: outcome.likelihood)
        posteriors = outcome.components.evaluate(sample.points)[1]
        self.means_ = _average(sample.points, posteriors * sample.weights[:, None])
        return outcome


@documented(ROWS, MIXTURE)
class BSplineMixture(_FreeFormMixture):
    """A mixture whose components are cubic B-spline densities, started from k-means.

    This is the method known as NNBEM: nonparametric normalised B-spline expectation-maximisation.

    With several columns, a density is a product along the columns or along the classes' principal
    axes, whichever fits better. With one, the likelihood cannot tell overlapping classes apart, and
    the result stays near k-means; `classify_pixels` settles that from neighbouring pixels. A large
    table is fitted by a sample of 16,384 rows, or 65,536 if it has one column.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" takes the count, up to `max_components`, that `FuzzyCMeans` chooses.
    n_splines : int
        The most splines along an axis.

    Attributes
    ----------
    weights_, means_, labels_, validity_, lower_bound_, n_components_, n_iter_, converged_
        As for `GaussianMixture`, but that `validity_` is that of `FuzzyCMeans`.

    Examples
    --------
    >>> BSplineMixture(2).fit_predict([[0], [1], [2], [9], [10]])
    array([0, 0, 0, 1, 1])
    """

    _basis = Splines

    def __init__(
        self,
        n_components: int | Literal["auto"] = "auto",
        *,
        n_splines: int = 32,
        max_components: int = MOST_CLUSTERS,
        max_iter: int = 300,
        tol: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.n_splines = n_splines
        self.max_components = max_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _count_functions(self) -> int:
        return _check_size("n_splines", self.n_splines, 4)

    def fit_posteriors(
        self, X: ArrayLike, posteriors: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit each density to a given share of each row, as `classify_pixels` does.

        Parameters
        ----------
        posteriors : (rows, components) array
            Each component's share of each row.

        Returns
        -------
        self
            Fitted.
        """
        points, random = np.asarray(self._read(X, reset=True)), as_generator(self.random_state)
        weights, posteriors = check_weights(sample_weight, len(points)), np.asarray(posteriors)
        if posteriors.ndim != 2 or len(posteriors) != len(points):
            raise ValueError(f"posteriors must have a row for each of the {len(points)} of X")
        sample, outcomes = draw_sample(points, weights, 1, random).like(points, weights), []
        for axes, data in self._lay_axes(sample, posteriors, random):
            components = Products.from_posteriors(axes, data, posteriors)
            components = components.maximise((data, posteriors), _REFINEMENTS)
            outcomes.append(Outcome(components, components.expect(data)[0], _REFINEMENTS, True, []))
        self._keep(self._choose(outcomes, sample), points)
        return self


@documented(ROWS, MIXTURE)
class ChebyshevMixture(_FreeFormMixture):
    """A mixture whose components are Chebyshev series, fitted by stochastic EM.

    This is the method known as SNEM: stochastic nonparametric expectation-maximisation.

    It is a baseline for `BSplineMixture`, and treats columns and rows as that does. Its classes
    drift with every step, so it takes few.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" takes the count, up to `max_components`, that `FuzzyCMeans` chooses.
    degree : int
        Of the series.
    max_iter : int
        How many steps it takes, unless `tol` is set.

    Attributes
    ----------
    weights_, means_, labels_, validity_, lower_bound_, n_components_, n_iter_, converged_
        As for `BSplineMixture`.

    Examples
    --------
    >>> ChebyshevMixture(2).fit_predict(np.r_[0:40, 90:130][:, None])[[20, 60]]
    array([0, 1])
    """

    _basis, _is_stochastic = Chebyshev, True

    def __init__(
        self,
        n_components: int | Literal["auto"] = "auto",
        *,
        degree: int = 30,
        max_components: int = MOST_CLUSTERS,
        max_iter: int = 10,
        tol: float = 0.0,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.degree = degree
        self.max_components = max_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _count_functions(self) -> int:
        return _check_size("degree", self.degree, 1) + 1


def _check_size(name: str, size: int, least: int) -> int:
    if check_count(name, size, least=least) > _MAX_BASIS:
        raise OptionError(f"{name} is {size:,}; the limit is {_MAX_BASIS}")
    return size


def _average(points: Array, masses: Array) -> Array:
    masses = masses + 1e-100
    return masses.T @ points / masses.sum(axis=0)[:, None]
