"""Cubic B-splines at many values. Only four are not zero at each, so only those are kept."""

from typing import NamedTuple

import numpy as np

from modeseek._compile import simd
from modeseek._compile.jit import helper, index, kernel
from modeseek._core.arrays import Array

ORDER = 4  # of cubic splines

_GROUP = 4  # classes that share a vector


class Design(NamedTuple):
    """For each value, the first spline that is not zero there, and the heights of the four."""

    firsts: Array
    heights: Array


def tabulate(values: Array, knots: Array) -> Design:
    """`values` must lie within `knots`, whose ends are repeated four times."""
    return Design(*_apply_de_boor(np.ascontiguousarray(values), knots))


@kernel
def _apply_de_boor(values: Array, knots: Array) -> tuple[Array, Array]:
    firsts, heights = np.empty(len(values), np.intp), np.empty((len(values), ORDER))
    for at, value in enumerate(values):
        first, count = 0, len(knots) - 2 * ORDER + 1
        while count > 1:  # a binary search with no branch to mispredict
            half = count // 2
            first += half * (knots[index(first + half + ORDER - 1)] <= value)
            count -= half
        firsts[at], own = first, heights[at]
        own[0] = 1
        for degree in range(1, ORDER):
            carried = 0.0
            for spline in range(degree):
                place = first + ORDER + spline
                left, right = knots[index(place - degree)], knots[index(place)]
                share = own[spline] / (right - left)
                own[spline], carried = carried + (right - value) * share, (value - left) * share
            own[degree] = carried
    return firsts, heights


@kernel
def combine(design: Design, coefficients: Array, floor: float) -> Array:
    """(classes, values) sums of the splines, from (classes, splines) coefficients."""
    sums = np.empty((len(coefficients), len(design.firsts)))
    for label in range(0, len(coefficients), _GROUP):
        for at in range(len(design.firsts)):
            found = _combine_group(design, at, coefficients, label) + floor
            for lane in range(_GROUP):
                sums[index(min(label + lane, len(sums) - 1)), at] = found[lane]
    return sums


@kernel
def project(design: Design, weights: Array, coefficients: Array, floor: float) -> Array:
    """(classes, splines) sums over the values of (classes, values) weights, each over `combine`."""
    n_classes, n_splines = coefficients.shape
    sums = np.zeros((n_classes + _GROUP, n_splines))
    for label in range(0, n_classes, _GROUP):
        a, b, c, d = _list_group(label, n_classes)
        for at in range(len(design.firsts)):
            ratios = simd.pack(
                np.float64, (weights[a, at], weights[b, at], weights[c, at], weights[d, at])
            )
            ratios = ratios / (_combine_group(design, at, coefficients, label) + floor)
            own = simd.load(design.heights, at * ORDER, ORDER)
            for lane in range(_GROUP):
                place = (label + lane) * n_splines + design.firsts[at]
                simd.store(
                    sums, place, simd.multiply_add(own, ratios[lane], simd.load(sums, place, ORDER))
                )
    return sums[:n_classes]


@helper
def _list_group(label: int, n_classes: int) -> tuple[int, int, int, int]:
    """Four classes from `label` on. The last stands in for any that are missing."""
    last = n_classes - 1
    return (
        index(label),
        index(min(label + 1, last)),
        index(min(label + 2, last)),
        index(min(label + 3, last)),
    )


@helper
def _combine_group(design: Design, at: int, coefficients: Array, label: int) -> simd.Vector:
    own, first = simd.load(design.heights, at * ORDER, ORDER), index(design.firsts[at])
    (a, b, c, d), n_splines = _list_group(label, len(coefficients)), index(coefficients.shape[1])
    return simd.totals(
        (
            own * simd.load(coefficients, a * n_splines + first, ORDER),
            own * simd.load(coefficients, b * n_splines + first, ORDER),
            own * simd.load(coefficients, c * n_splines + first, ORDER),
            own * simd.load(coefficients, d * n_splines + first, ORDER),
        )
    )
