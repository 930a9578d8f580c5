"""Cubic B-splines at many values. Only four are not zero at each, so only those are kept."""

from typing import NamedTuple

import numpy as np

from modeseek._compile import simd
from modeseek._compile.jit import kernel
from modeseek._core.arrays import Array

ORDER = 4  # of cubic splines


class Design(NamedTuple):
    """For each value, the first spline that is not zero there, and the heights of the four."""

    firsts: Array
    heights: Array


def tabulate(values: Array, knots: Array) -> Design:
    """`values` must lie within `knots`, whose ends are repeated four times."""
    firsts = np.searchsorted(knots[ORDER:-ORDER], values, "right")
    return Design(firsts, _apply_de_boor(np.ascontiguousarray(values), knots, firsts))


@kernel
def _apply_de_boor(values: Array, knots: Array, firsts: Array) -> Array:
    heights = np.empty((len(values), ORDER))
    for at, value in enumerate(values):
        own, near = heights[at], knots[firsts[at] :]
        own[0] = 1
        for degree in range(1, ORDER):
            carried = 0.0
            for spline in range(degree):
                left, right = near[ORDER - degree + spline], near[ORDER + spline]
                share = own[spline] / (right - left)
                own[spline], carried = carried + (right - value) * share, (value - left) * share
            own[degree] = carried
    return heights


@kernel
def combine(design: Design, coefficients: Array, floor: float) -> Array:
    """(classes, values) sums of the splines, from (classes, splines) coefficients."""
    sums = np.empty((len(coefficients), len(design.firsts)))
    firsts, heights = design
    for label in range(len(coefficients)):
        for at in range(len(firsts)):
            own = simd.load(coefficients, label * coefficients.shape[1] + firsts[at], ORDER)
            sums[label, at] = simd.totals((own * simd.load(heights, at * ORDER, ORDER),))[0] + floor
    return sums


@kernel
def project(design: Design, weights: Array, n_splines: int) -> Array:
    """(classes, splines) sums over the values, from (classes, values) weights."""
    sums = np.zeros((len(weights), n_splines))
    firsts, heights = design
    for at in range(len(firsts)):
        own = simd.load(heights, at * ORDER, ORDER)
        for label in range(len(weights)):
            place = label * n_splines + firsts[at]
            simd.store(
                sums,
                place,
                simd.multiply_add(own, weights[label, at], simd.load(sums, place, ORDER)),
            )
    return sums
