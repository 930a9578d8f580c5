"""Gaussian components. One pass finds the posteriors and sums their moments."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from modeseek._compile.jit import helper, kernel
from modeseek._compile.simd import load, maximum, multiply_add, splat, store, zeros
from modeseek._compile.simd_math import exp, log
from modeseek._core.arrays import Array
from modeseek._core.options import CovarianceType
from modeseek._core.threads import run_chunks
from modeseek._estimator.blocks import (
    BLOCK,
    LANES,
    Rows,
    add_dots,
    dot,
    new_block,
    read_block,
    sum_over_rows,
    write_block,
)

_SPARSE_DIMS = 8  # columns, from which it pays to pick out each component's rows
_NO_SHARE = 1e-15  # a posterior that is lost in rounding
_EMPTY = 1e-12  # the share of the weight that a component with no points keeps


class Constraints(NamedTuple):
    """What stays fixed during a fit."""

    units: Rows
    covariance_type: CovarianceType
    ridge: float
    floors: Array  # the least variance in each column
    n_jobs: int | None


class _Terms(NamedTuple):
    means: Array
    whiteners: Array
    offsets: Array  # the log of its weight times its peak density
    is_diagonal: bool


class Gaussians(NamedTuple):
    """Weights, means and full covariances, in the units of the constraints."""

    fixed: Constraints
    weights: Array
    means: Array
    covariances: Array

    @staticmethod
    def from_posteriors(fixed: Constraints, rows: Rows, posteriors: Array) -> "Gaussians":
        points, shares = rows.transform(rows.points), posteriors.T * rows.weights / rows.mass
        masses = shares.sum(axis=1) + _EMPTY
        means = shares @ points / masses[:, None]
        scatters = []
        for mean, share in zip(means, shares, strict=True):
            apart = (points[share > 0] - mean) * np.sqrt(share[share > 0, None])
            scatters.append(apart.T @ apart)
        return Gaussians._constrain(
            fixed, masses, means, np.array(scatters) / masses[:, None, None]
        )

    def expect(self, rows: Rows) -> tuple[float, Array]:
        count, n_dims = self.means.shape
        terms = self._find_terms()
        sums = sum_over_rows(
            lambda part, a, b, sums: _add_moments(part, a, b, terms, sums),
            rows,
            count * (n_dims + 1) ** 2 + 1,
            row_cost=count * (n_dims + 1) ** 2 / 8,
            n_jobs=self.fixed.n_jobs,
        )
        moments = sums[:-1].reshape(count, n_dims + 1, -1)
        mass = moments[:, -1, -1].sum()
        return sums[-1] / mass, moments / mass

    def maximise(self, moments: Array) -> "Gaussians":
        """From the moments of (x - mean, 1), of which only the lower triangle is filled."""
        masses = moments[:, -1, -1] + _EMPTY
        shifts, lower = moments[:, -1, :-1] / masses[:, None], moments[:, :-1, :-1]
        squares = (lower + np.tril(lower, -1).swapaxes(1, 2)) / masses[:, None, None]
        covariances = squares - shifts[:, None] * shifts[..., None]
        return self._constrain(self.fixed, masses, self.means + shifts, covariances)

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        rows, terms = self.fixed.units.like(points), self._find_terms()
        densities, posteriors = np.empty(len(points)), np.empty((len(points), len(self.means)))
        run_chunks(
            lambda a, b: _evaluate(rows, a, b, terms, densities, posteriors),
            len(points),
            item_cost=self.covariances.size / 8 + len(self.means),
            n_jobs=self.fixed.n_jobs,
        )
        return densities, posteriors

    def draw(self, component: int, count: int, random: np.random.Generator) -> Array:
        mean, covariance = self.means[component], self.covariances[component]
        return self.fixed.units.inverse_transform(
            random.multivariate_normal(mean, covariance, count)
        )

    @staticmethod
    def _constrain(
        fixed: Constraints, masses: Array, means: Array, covariances: Array
    ) -> "Gaussians":
        weights, identity = masses / masses.sum(), np.eye(means.shape[1])
        if fixed.covariance_type == "tied":
            covariances = np.broadcast_to(np.tensordot(weights, covariances, 1), covariances.shape)
        variances = covariances.diagonal(axis1=1, axis2=2)
        wanted = np.maximum(variances, fixed.floors) + fixed.ridge
        if fixed.covariance_type == "spherical":
            wanted = wanted.mean(axis=1, keepdims=True)
        beside = covariances * (1 - identity) * (fixed.covariance_type in ("full", "tied"))
        return Gaussians(fixed, weights, means, beside + wanted[:, None] * identity)

    def moved_to(self, fixed: Constraints) -> "Gaussians":
        """The same densities in the units of other constraints."""
        ratios = fixed.units.gains / self.fixed.units.gains
        means = fixed.units.transform(self.fixed.units.inverse_transform(self.means))
        return Gaussians(fixed, self.weights, means, self.covariances * np.outer(ratios, ratios))

    def find_whiteners(self) -> Array:
        """Lower triangles, which take each component to the standard normal."""
        try:
            factors = np.linalg.cholesky(self.covariances)
        except np.linalg.LinAlgError:
            raise ValueError(
                "a covariance is singular; raise reg_covar, or use fewer components"
            ) from None
        return np.array([dtrtri(factor, lower=True)[0] for factor in factors])

    def _find_terms(self) -> _Terms:
        whiteners = self.find_whiteners()
        scales = whiteners.diagonal(axis1=1, axis2=2) * self.fixed.units.gains
        offsets = np.log(self.weights) + np.log(scales / math.sqrt(2 * math.pi)).sum(axis=1)
        is_diagonal = self.fixed.covariance_type in ("diag", "spherical")
        return _Terms(self.means.copy(), np.ascontiguousarray(whiteners), offsets, is_diagonal)


@kernel
def _add_moments(rows: Rows, start: int, stop: int, terms: _Terms, sums: Array) -> None:
    count, n_dims = terms.means.shape
    block, shares = new_block(n_dims + 1), new_block(count + 1)
    apart, weighted = new_block(n_dims + 1), new_block(n_dims + 1)  # the last row of apart stays 1
    moments = sums[:-1].reshape(count, n_dims + 1, n_dims + 1)
    for first in range(start, stop, BLOCK):
        length = read_block(rows, first, stop, block)
        _find_posteriors(block, length, terms, apart, shares)
        sums[-1] += dot(shares, count, block, n_dims, length)
        for k in range(count):
            if n_dims < _SPARSE_DIMS:
                used = _weigh_all(block, length, shares[k], terms.means[k], apart, weighted)
            else:
                used = _weigh_members(block, length, shares[k], terms.means[k], apart, weighted)
            for row in range(n_dims + 1 if used else 0):
                column = row if terms.is_diagonal and row < n_dims else 0
                add_dots(weighted, row, apart, column, row + 1, used, moments[k, row])


@helper
def _weigh_all(
    block: Array, length: int, shares: Array, mean: Array, apart: Array, weighted: Array
) -> int:
    """Fill `apart` with the offsets from a mean, and `weighted` with those times their shares."""
    n_dims = len(mean)
    for at in range(0, length, LANES):
        share = load(shares, at, LANES) * load(block, n_dims * BLOCK + at, LANES)
        store(weighted, n_dims * BLOCK + at, share)
        for axis in range(n_dims):
            offset = load(block, axis * BLOCK + at, LANES) - mean[axis]
            store(apart, axis * BLOCK + at, offset)
            store(weighted, axis * BLOCK + at, offset * share)
    return length


@helper
def _weigh_members(
    block: Array, length: int, shares: Array, mean: Array, apart: Array, weighted: Array
) -> int:
    """The same for only the rows that have a share, which with many columns are few."""
    n_dims, count = len(mean), 0
    for row in range(length):
        count += shares[row] > _NO_SHARE
    if 2 * count > length:
        return _weigh_all(block, length, shares, mean, apart, weighted)
    used, at = -(-count // LANES) * LANES, 0
    for axis in range(n_dims + 1 if count else 0):
        store(weighted, axis * BLOCK + used - LANES, zeros(block, LANES))
    for row in range(length):
        if shares[row] > _NO_SHARE:
            weighted[n_dims, at] = share = shares[row] * block[n_dims, row]
            for axis in range(n_dims):
                apart[axis, at] = offset = block[axis, row] - mean[axis]
                weighted[axis, at] = offset * share
            at += 1
    return used


@kernel
def _evaluate(
    rows: Rows, start: int, stop: int, terms: _Terms, densities: Array, posteriors: Array
) -> None:
    count, n_dims = terms.means.shape
    block, apart, shares = new_block(n_dims + 1), new_block(n_dims), new_block(count + 1)
    for first in range(start, stop, BLOCK):
        _find_posteriors(block, read_block(rows, first, stop, block), terms, apart, shares)
        write_block(shares, first, stop, posteriors)
        write_block(shares[count:], first, stop, densities.reshape(-1, 1))


@helper
def _find_posteriors(block: Array, length: int, terms: _Terms, apart: Array, shares: Array) -> None:
    """Fill a row of `shares` for each component, and a last with the log density."""
    count, n_dims = terms.means.shape
    for at in range(0, length, LANES):
        total = zeros(block, LANES)
        highest = splat(-np.inf, total)
        for k in range(count):
            square = zeros(block, LANES)
            for row in range(n_dims):
                offset = load(block, row * BLOCK + at, LANES) - terms.means[k, row]
                store(apart, row * BLOCK, offset)
                white = offset * terms.whiteners[k, row, row]
                for column in range(0 if terms.is_diagonal else row):
                    earlier = load(apart, column * BLOCK, LANES)
                    white = multiply_add(earlier, terms.whiteners[k, row, column], white)
                square = multiply_add(white, white, square)
            joint = multiply_add(square, -0.5, terms.offsets[k])
            store(shares, k * BLOCK + at, joint)
            highest = maximum(highest, joint)
        for place in range(at, count * BLOCK, BLOCK):
            odds = exp(load(shares, place, LANES) - highest)
            store(shares, place, odds)
            total += odds
        scale = splat(1.0, total) / total
        for place in range(at, count * BLOCK, BLOCK):
            store(shares, place, load(shares, place, LANES) * scale)
        store(shares, count * BLOCK + at, highest + log(total))
