"""The EM loop. A family of densities supplies both steps."""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from modeseek._core.arrays import Array


class Components(Protocol):
    """A mixture with given parameters."""

    @property
    def weights(self) -> Array: ...

    def expect(self, data: Any) -> tuple[float, Any]:
        """The mean log-likelihood of `data`, and the statistics that `maximise` needs."""

    def maximise(self, statistics: Any) -> Self: ...

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        """The log density at each point, and its posteriors."""

    def draw(self, component: int, count: int, random: np.random.Generator) -> Array: ...


class Outcome(NamedTuple):
    """Where EM ended. The likelihood is that before the last step."""

    components: Any
    likelihood: float
    n_iter: int
    converged: bool
    history: list[float]  # of the likelihood


def run_em(
    components: Components, data: Any, max_iter: int, tol: float, likelihood: float = -np.inf
) -> Outcome:
    """Alternate the steps until the mean log-likelihood gains less than `tol`."""
    history: list[float] = []
    converged = False
    while len(history) < max_iter and not converged:
        before, (likelihood, statistics) = likelihood, components.expect(data)
        components = components.maximise(statistics)
        history.append(likelihood)
        converged = bool(abs(likelihood - before) < tol)
    return Outcome(components, likelihood, len(history), converged, history)
