"""Fitting prototypes to rows: the count of clusters, the start, and then all the rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist, pdist

from modeseek._core.arrays import Array
from modeseek._estimator.blocks import Rows
from modeseek._estimator.cmeans import Fit, Solver
from modeseek._estimator.counts import USUAL_CLUSTERS, find_mode_count
from modeseek.fuzzy._starts import Search, search_starts
from modeseek.metrics import partition_coefficient, partition_entropy, xie_beni

# Fitted on generated blobs.
_CLEAR_DIP = 0.88  # the lowest relative entropy, as a share of the last, that shows clusters
_THRIFT = 0.3  # without such a dip, the power of the count that is charged
_HARDER = (1.6, 1.35, 1.2, 1.1)  # fuzzinesses to fall back on
_CLOSE = 0.2  # centres within this share of their rows' distance from them are collapsing


class SearchSettings(NamedTuple):
    """What to try, and how hard."""

    solver: Solver
    counts: range
    init: Search | Array
    n_init: int
    random: np.random.Generator
    may_harden: bool = False  # whether the fuzziness may be lowered


class Prototypes(NamedTuple):
    """A fit, in the units of `sample`."""

    solver: Solver
    sample: Rows
    fit: Fit
    validity: dict[str, Array]

    def memberships(self, points: Array) -> Array:
        return self.solver.assign(self.sample.like(points), self.fit.centres)


def fit_prototypes(settings: SearchSettings, sample: Rows, rows: Rows) -> Prototypes:
    """Search on the sample, and finish on the rows. Clusters are in the order of their centres."""
    if not isinstance(settings.init, str):
        fit = settings.solver.converge(rows, sample.transform(settings.init))
        return Prototypes(
            settings.solver, sample, fit, _rate(settings.solver, sample, [fit.centres])
        )
    counts = list(settings.counts)
    n_modes = find_mode_count(sample, settings.counts, settings.solver.n_jobs) if counts[1:] else 0
    count = max(n_modes, counts[0])
    start = _search(settings, sample, count)
    for fuzziness in _HARDER if settings.may_harden else ():
        if not _is_collapsing(start, sample):
            break
        form = settings.solver.form._replace(fuzziness=fuzziness)
        settings = settings._replace(solver=settings.solver._replace(form=form))
        start = _search(settings, sample, count)
    solver = settings.solver
    if len(counts) == 1:
        fit = solver.converge(rows, start)
        return Prototypes(solver, sample, fit, _rate(solver, sample, [fit.centres]))
    starts = {
        other: start if other == count else _search(settings, sample, other)
        for other in counts
        if other <= USUAL_CLUSTERS or other == count
    }
    validity = _rate(solver, sample, list(starts.values()))
    if n_modes < 2:
        count = list(starts)[_choose_count(validity["n_clusters"], validity["partition_entropy"])]
    return Prototypes(solver, sample, solver.converge(rows, starts[count]), validity)


def _search(settings: SearchSettings, sample: Rows, count: int) -> Array:
    search: Any = settings.init
    centres = search_starts(
        settings.solver, sample, count, search, settings.n_init, settings.random
    ).centres
    return centres[np.lexsort(centres.round(2).T[::-1])]


def _is_collapsing(centres: Array, sample: Rows) -> bool:
    if len(centres) == 1:
        return False
    apart = cdist(sample.transform(sample.points[:: len(sample.points) // 256 + 1]), centres)
    return bool(pdist(centres).min() < _CLOSE * np.median(apart.min(axis=1)))


def _choose_count(counts: Array, entropies: Array) -> int:
    """Entropy alone favours few clusters, so it is taken as a share of the most that it could be.

    With no clusters to find, that share drifts down for ever, and more of them are then taxed.
    """
    shares = entropies / np.log(counts)
    has_dip = shares.min() < _CLEAR_DIP * shares[-1]
    return int(np.argmin(shares if has_dip else shares * counts**_THRIFT))


def _rate(solver: Solver, sample: Rows, solutions: list[Array]) -> dict[str, Array]:
    points, weights, sharpness = (
        sample.transform(sample.points),
        sample.weights,
        solver.form.sharpness,
    )
    bandwidth, rows = (2 * sharpness) ** -0.5 if sharpness else None, []
    for centres in solutions:
        shares = solver.assign(sample, centres)
        rows.append(
            (
                len(centres),
                partition_coefficient(shares, sample_weight=weights),
                partition_entropy(shares, sample_weight=weights),
                xie_beni(points, shares, centres, bandwidth=bandwidth, sample_weight=weights),
            )
        )
    names = "n_clusters", "partition_coefficient", "partition_entropy", "xie_beni"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
