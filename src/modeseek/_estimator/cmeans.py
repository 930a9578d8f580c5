"""The fuzzy iteration, which every form shares. Memberships exist for one block at a time."""

from typing import NamedTuple

import numpy as np

from modeseek._compile.jit import helper, kernel
from modeseek._compile.simd import (
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    totals,
    where,
    zeros,
)
from modeseek._compile.simd_math import exp, exp_and_less_one, log
from modeseek._core.arrays import Array
from modeseek._core.threads import run_chunks
from modeseek._estimator.blocks import (
    BLOCK,
    LANES,
    Rows,
    add_dots,
    new_block,
    read_block,
    square_distances,
    sum_over_rows,
    write_block,
)

HARD = 1.0  # the fuzziness at which this is k-means

_ON_CENTRE = 1e-100  # stands for a distance of zero
_NO_TABLE = np.empty((0, 0))


class Form(NamedTuple):
    """How distances become memberships."""

    fuzziness: float
    sharpness: float = 0.0  # 1 / (2 sigma ** 2) of a Gaussian kernel, or 0 for plain distances
    n_pinned: int = 0  # last columns in which prototypes stay at 0: what an embedding leaves out


class Fit(NamedTuple):
    """Where an iteration ended."""

    objective: float
    centres: Array
    n_iter: int
    converged: bool


class Solver(NamedTuple):
    """A form, and how long to iterate it."""

    form: Form
    max_iter: int
    tol: float
    n_jobs: int | None

    def step(self, rows: Rows, centres: Array) -> tuple[float, Array]:
        """The objective at `centres`, and the next ones."""
        n_dims = centres.shape[1]
        sums = sum_over_rows(
            lambda part, a, b, sums: _sweep(part, a, b, centres, self.form, sums, _NO_TABLE),
            rows,
            centres.size + len(centres) + 1,
            row_cost=centres.size / 4,
            n_jobs=self.n_jobs,
        )
        moments = sums[:-1].reshape(len(centres), -1)
        masses = moments[:, -1:]
        moved = np.divide(moments[:, :-1], masses, out=centres.copy(), where=masses > 0)
        moved[:, n_dims - self.form.n_pinned :] = 0
        return sums[-1], moved

    def converge(self, rows: Rows, centres: Array) -> Fit:
        """Step until no centre moves by more than `tol`."""
        for n_iter in range(1, self.max_iter + 1):
            before, (objective, centres) = centres, self.step(rows, centres)
            if np.abs(centres - before).max() < self.tol:
                return Fit(objective, centres, n_iter, True)
        return Fit(objective, centres, self.max_iter, False)

    def assign(self, rows: Rows, centres: Array) -> Array:
        """Each row's membership of each cluster."""
        table = np.empty((len(rows.points), len(centres)))
        run_chunks(
            lambda a, b: _sweep(rows, a, b, centres, self.form, np.empty(0), table),
            len(table),
            item_cost=centres.size / 4 + len(centres),
            n_jobs=self.n_jobs,
        )
        return table


def share_out(distances: Array, fuzziness: float) -> Array:
    """Memberships from a row of squared distances for each point."""
    return _share_out(np.ascontiguousarray(distances), Form(fuzziness))


@kernel
def _share_out(table: Array, form: Form) -> Array:
    memberships, distances = np.empty_like(table), new_block(table.shape[1])
    shares = new_block(table.shape[1])
    for first in range(0, len(table), BLOCK):
        for row in range(min(BLOCK, len(table) - first)):
            for cluster in range(table.shape[1]):
                distances[cluster, row] = table[first + row, cluster] + _ON_CENTRE
        for at in range(0, BLOCK, LANES):
            _share(at, form, distances, shares, False)
        write_block(shares, first, len(table), memberships)
    return memberships


@kernel
def _sweep(
    rows: Rows, start: int, stop: int, centres: Array, form: Form, sums: Array, memberships: Array
) -> None:
    """Fill `memberships` if it has rows, or else add moments, masses and the cost to `sums`."""
    n_dims = centres.shape[1]
    block = new_block(n_dims + 1)
    distances, pulls = new_block(len(centres)), new_block(len(centres))
    shares = new_block(len(centres))
    for first in range(start, stop, BLOCK):
        length = read_block(rows, first, stop, block)
        for at in range(0, length, LANES):
            _measure(block, at, centres, form, distances, pulls)
            _share(at, form, distances, shares, len(memberships) == 0)
        if len(memberships):
            write_block(shares, first, stop, memberships)
            continue
        for cluster in range(len(centres)):
            mass, cost = _weigh(block, n_dims, length, cluster, form, distances, pulls, shares)
            sums[cluster * (n_dims + 1) + n_dims] += mass
            sums[-1] += cost
            add_dots(pulls, cluster, block, 0, n_dims, length, sums[cluster * (n_dims + 1) :])


@helper
def _measure(
    block: Array, at: int, centres: Array, form: Form, distances: Array, pulls: Array
) -> None:
    """Squared distances, in the kernel's feature space if there is one, and the kernel's values."""
    for cluster in range(len(centres)):
        square = square_distances(block, at, centres, cluster)
        if form.sharpness:
            likeness, shortfall = exp_and_less_one(square * -form.sharpness)
            store(pulls, cluster * BLOCK + at, likeness)
            square = shortfall * -2.0
        store(distances, cluster * BLOCK + at, square + _ON_CENTRE)


@helper
def _share(at: int, form: Form, distances: Array, shares: Array, raised: bool) -> None:
    """Fill `shares` with memberships, or if `raised` with their power of the fuzziness."""
    places, total = range(at, distances.size, BLOCK), zeros(shares, LANES)
    nearest = load(distances, at, LANES)
    for place in places:
        nearest = minimum(nearest, load(distances, place, LANES))
    for place in places:
        odds = ratio = nearest / load(distances, place, LANES)
        if form.fuzziness == HARD:
            odds = where(odds < 1.0, zeros(shares, LANES), 1.0)
        elif form.fuzziness != 2:
            odds = exp(log(maximum(odds, splat(1e-300, odds))) * (1 / (form.fuzziness - 1)))
        store(shares, place, odds * ratio if raised else odds)
        total += odds
    scale = splat(1.0, total) / total
    if raised:
        is_simple = form.fuzziness == 2 or form.fuzziness == HARD
        scale = scale * scale if is_simple else exp(log(scale) * form.fuzziness)
    for place in places:
        store(shares, place, load(shares, place, LANES) * scale)


@helper
def _weigh(
    block: Array,
    n_dims: int,
    length: int,
    cluster: int,
    form: Form,
    distances: Array,
    pulls: Array,
    shares: Array,
) -> tuple[float, float]:
    """Turn `pulls` into each row's weight in a prototype, and total it and the objective."""
    mass = cost = zeros(block, LANES)
    for at in range(0, length, LANES):
        place = cluster * BLOCK + at
        pull = load(shares, place, LANES) * load(block, n_dims * BLOCK + at, LANES)
        cost = multiply_add(pull, load(distances, place, LANES), cost)
        if form.sharpness:
            pull *= load(pulls, place, LANES)
        store(pulls, place, pull)
        mass += pull
    both = totals((mass, cost))
    return both[0], both[1]
