"""Finding a good start: spread-out restarts, a particle swarm, or an ant colony."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from modeseek._core.arrays import Array
from modeseek._estimator.blocks import Rows
from modeseek._estimator.cmeans import Fit, Solver
from modeseek._estimator.kmeans import draw_starts, restart

Search: TypeAlias = Literal["k-means++", "swarm", "ants"]

_POPULATION = 20  # particles or ants
_PASSES_A_START = 16  # what a restart usually takes, and so what a search is given in its place
_INERTIA = 0.729  # Clerc and Kennedy's constriction
_ATTRACTION = 1.494  # and its pull towards the best places
_GREED = 0.1  # how strongly ants follow the best solutions: q in Socha and Dorigo
_SPREAD = 0.85  # how far they stray from one: their xi


def search_starts(
    solver: Solver,
    sample: Rows,
    n_clusters: int,
    search: Search,
    n_init: int,
    random: np.random.Generator,
) -> Fit:
    """The best fit to a sample that the search finds, with the work of `n_init` starts."""
    n_starts = n_init if search == "k-means++" else _POPULATION
    starts = draw_starts(solver, sample, n_clusters, n_starts, random)
    if search != "k-means++":
        points = sample.transform(sample.points)
        box = points.min(axis=0), points.max(axis=0)

        def rate(population: Array) -> Array:
            np.clip(population, *box, out=population)
            return np.array([solver.step(sample, centres)[0] for centres in population])

        n_rounds = max((n_init - 1) * _PASSES_A_START // _POPULATION - 1, 1)
        aligned = np.array([_align(centres, starts[0]) for centres in starts])
        starts = (_particle_swarm if search == "swarm" else _ant_colony)(
            aligned, rate, n_rounds, random
        )[None]
    return restart(solver, sample, starts)


def _align(centres: Array, model: Array) -> Array:
    """The centres in the order of their counterparts, so that solutions can be mixed."""
    from scipy.optimize import linear_sum_assignment

    return centres[linear_sum_assignment(model @ centres.T, maximize=True)[1]]


def _particle_swarm(
    places: Array, rate: Callable[[Array], Array], n_rounds: int, random: np.random.Generator
) -> Array:
    velocities, costs, bests = np.zeros_like(places), rate(places), places.copy()
    for _ in range(n_rounds):
        own, shared = _ATTRACTION * random.random((2, *places.shape))
        velocities *= _INERTIA
        velocities += own * (bests - places) + shared * (bests[costs.argmin()] - places)
        places += velocities
        is_better = (now := rate(places)) < costs
        bests[is_better], costs[is_better] = places[is_better], now[is_better]
    return bests[costs.argmin()]


def _ant_colony(
    archive: Array, rate: Callable[[Array], Array], n_rounds: int, random: np.random.Generator
) -> Array:
    costs, size = rate(archive), len(archive)
    odds = np.exp(-((np.arange(size) / (_GREED * size)) ** 2) / 2)
    for _ in range(n_rounds):
        kept = costs.argsort()[:size]
        archive, costs = archive[kept], costs[kept]
        guides = archive[random.choice(size, size, p=odds / odds.sum())]
        spreads = sum(np.abs(other - guides) for other in archive) * (_SPREAD / (size - 1))
        ants = random.normal(guides, spreads)
        costs, archive = np.r_[costs, rate(ants)], np.r_[archive, ants]
    return archive[costs.argmin()]
