"""What the mixture estimators share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from modeseek._core.arrays import Array
from modeseek._core.checks import check_count, check_positive
from modeseek._core.docs import ROWS, documented
from modeseek._core.threads import keep_threads
from modeseek._estimator.base import RowEstimator, warn_unconverged
from modeseek._estimator.blocks import find_largest
from modeseek._estimator.sample import as_generator, list_counts
from modeseek.mixture._em import Outcome

_CHUNK = 2**18  # rows labelled at once, which bounds memory

MIXTURE = """
tol : float
    Stop when the mean log-likelihood gains less than this.
max_components : int
    The most components that "auto" gives.
"""


@documented(ROWS)
class Mixture(DensityMixin, RowEstimator, ABC):
    """A weighted sum of densities, fitted by EM."""

    n_components: int | Literal["auto"]
    max_components: int
    max_iter: int
    tol: float
    random_state: Any

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the mixture.

        Returns
        -------
        self
            Fitted.
        """
        points, weights = self._read_training(X, sample_weight)
        with keep_threads():
            best = self._fit(points, weights, self._list_counts(), as_generator(self.random_state))
            self._keep(best, points)
        if self.tol and self.max_iter and not self.converged_:
            warn_unconverged(
                f"the likelihood was still rising after max_iter={self.max_iter} steps"
            )
        return self

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """`fit`, and give each row's likeliest component.

        Returns
        -------
        (rows,) array of int
            From 0.
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: ArrayLike) -> Array:
        """Each row's likeliest component, by Bayes' rule.

        Returns
        -------
        (rows,) array of int
            From 0.
        """
        return self._apply(Mixture._label, self._read_new(X))

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each row's posterior probability of each component.

        Returns
        -------
        (rows, components) array
            Each row sums to 1.
        """
        return self._evaluate(X, lambda _, posteriors: posteriors, by_component=True)

    def score_samples(self, X: ArrayLike) -> Array:
        """The log of the mixture's density at each row.

        Returns
        -------
        (rows,) array
            In nats.
        """
        return self._evaluate(X, lambda logs, _: logs, by_component=False)

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """The mean of `score_samples`.

        Returns
        -------
        float
            The mean log-likelihood of a row. High is good.
        """
        return float(self.score_samples(X).mean())

    def component_densities(self, X: ArrayLike) -> Array:
        """Each component's density at each row, times its weight. A row sums to the mixture's.

        Returns
        -------
        (rows, components) array
            Weighted densities.
        """
        return self._evaluate(X, lambda logs, p: np.exp(logs)[:, None] * p, by_component=True)

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Rows drawn from the mixture, and the component of each.

        Parameters
        ----------
        n_samples : int
            How many rows to draw.

        Returns
        -------
        X : (n_samples, columns) array
            The rows, in order of component.
        labels : (n_samples,) array of int
            The component of each.
        """
        check_is_fitted(self, "labels_")
        random = as_generator(self.random_state)
        counts = random.multinomial(check_count("n_samples", n_samples), self._components.weights)
        rows = [self._components.draw(k, count, random) for k, count in enumerate(counts)]
        return np.concatenate(rows), np.repeat(np.arange(len(counts)), counts)

    @abstractmethod
    def _fit(
        self, points: Array, weights: Array | None, counts: range, random: np.random.Generator
    ) -> Outcome:
        """Run EM for the best of `counts` components."""

    def _list_counts(self) -> range:
        check_count("max_iter", self.max_iter, least=0)
        check_positive("tol", self.tol, or_zero=True)
        return list_counts(
            "n_components", self.n_components, "max_components", self.max_components, 1
        )

    def _keep(self, outcome: Outcome, points: Array) -> None:
        self._components, self.lower_bound_, self.n_iter_, self.converged_, self.lower_bounds_ = (
            outcome
        )
        self.weights_: Array = self._components.weights.astype(points.dtype)
        self.n_components_, self.labels_ = len(self.weights_), self._apply(Mixture._label, points)

    def _evaluate(
        self, X: ArrayLike, read: Callable[[Array, Array], Array], *, by_component: bool
    ) -> Array:
        """What `read` makes of the log densities and the posteriors."""
        points = self._read_new(X)
        return self._apply(
            lambda mixture, rows: read(*mixture._components.evaluate(rows)).astype(
                rows.dtype, copy=False
            ),
            points,
            points.dtype,
            self.n_components_ if by_component else None,
        )

    def _label(self, points: Array) -> Array:
        chunks = (points[start : start + _CHUNK] for start in range(0, len(points), _CHUNK))
        return np.concatenate([find_largest(self._components.evaluate(c)[1]) for c in chunks])
