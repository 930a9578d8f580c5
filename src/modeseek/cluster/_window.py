"""Kernel-weighted sums over a tree, for a packet of nearby queries at once, one to a lane.

Lengths are in bandwidths. A lane's sums do not depend on which queries share its packet.
"""

import math
from typing import NamedTuple

import numpy as np

from modeseek._compile import simd
from modeseek._compile.jit import helper, index, kernel
from modeseek._compile.simd import Vector
from modeseek._compile.simd_math import exp2
from modeseek._core.arrays import Array
from modeseek._estimator.tree import Tree, is_leaf

PACKET = simd.REGISTER_BYTES // 4
# A profile is the power p of the weight (1 - t) ** p at squared distance t, or this.
GAUSSIAN = -1

_EXPONENT = -0.5 / math.log(2)  # of 2, for a squared distance of 1


class Sources(NamedTuple):
    """The points of a density, each with its own bandwidth, and their sums for each node."""

    tree: Tree
    narrowness: Array  # for each point, 1 / its squared bandwidth
    node_sums: Array  # (node, axis): of weight times position, and lastly of weight
    node_narrowness: Array  # (node, 2): the least and the most
    profile: int
    cutoff: float  # the squared distance past which the weight is 0


def gather_sources(tree: Tree, narrowness: Array, profile: int, cutoff: float) -> Sources:
    n_nodes, n_dims = tree.lows.shape
    sums, bounds = np.zeros((n_nodes, n_dims + 1)), np.empty((n_nodes, 2))
    sources = Sources(tree, narrowness, sums, bounds, profile, cutoff)
    _sum_nodes(sources)
    return sources


@kernel
def _sum_nodes(sources: Sources) -> None:
    tree, sums, bounds = sources.tree, sources.node_sums, sources.node_narrowness
    for node in range(len(sums) - 1, -1, -1):
        least, most = np.inf, 0.0
        if is_leaf(tree, node):
            for row in range(tree.spans[node, 0], tree.spans[node, 1]):
                for axis in range(tree.n_dims):
                    sums[node, axis] += tree.weights[row] * tree.points[row, axis]
                sums[node, -1] += tree.weights[row]
                least, most = (
                    min(least, sources.narrowness[row]),
                    max(most, sources.narrowness[row]),
                )
        else:
            for child in (node + 1, tree.skips[node + 1]):
                for column in range(sums.shape[1]):
                    sums[node, column] += sums[child, column]
                least, most = min(least, bounds[child, 0]), max(most, bounds[child, 1])
        bounds[node, 0], bounds[node, 1] = least, most


@kernel
def sum_windows(sources: Sources, queries: Array, sums: Array) -> None:
    """Fill a row of `sums` for each query: weight times position, and lastly weight."""
    n_dims = sources.tree.n_dims
    packet, totals = np.empty((n_dims, PACKET)), np.empty((n_dims + 1, PACKET))
    for first in range(0, len(queries), PACKET):
        count = min(PACKET, len(queries) - first)
        for lane in range(PACKET):
            for axis in range(n_dims):
                packet[axis, lane] = queries[index(first + min(lane, count - 1)), axis]
        totals[:] = 0
        _walk(sources, packet, totals)
        for lane in range(count):
            for column in range(n_dims + 1):
                sums[index(first + lane), column] = totals[column, lane]


@helper
def _walk(sources: Sources, packet: Array, totals: Array) -> None:
    tree, zero = sources.tree, simd.zeros(np.float64, PACKET)
    resumes = zero  # a lane that has settled a node sits out until the walk has passed it
    node = 0
    while node < len(tree.skips):
        at = index(node)
        nearest = furthest = zero
        for axis in range(tree.n_dims):
            query = simd.load(packet, axis * PACKET, PACKET)
            below, above = (
                simd.splat(tree.lows[at, axis], zero) - query,
                query - tree.highs[at, axis],
            )
            gap = simd.maximum(simd.maximum(below, above), 0)
            span = simd.where(below < above, below, above)
            nearest = simd.multiply_add(gap, gap, nearest)
            furthest = simd.multiply_add(span, span, furthest)
        unsettled = (resumes <= node) & (nearest * sources.node_narrowness[at, 0] <= sources.cutoff)
        if sources.profile == 0:
            furthest = furthest * sources.node_narrowness[at, 1]
            inside = unsettled & (furthest <= sources.cutoff)
            if simd.any_lane(inside):
                for column in range(tree.n_dims + 1):
                    whole = simd.where(inside, simd.splat(sources.node_sums[at, column], zero), 0)
                    simd.store(
                        totals, column * PACKET, simd.load(totals, column * PACKET, PACKET) + whole
                    )
                unsettled = unsettled & (furthest > sources.cutoff)
        if not simd.any_lane(unsettled):
            node = tree.skips[at]
            continue
        if is_leaf(tree, node):
            cutoff = simd.where(unsettled, simd.splat(sources.cutoff, zero), -1)
            _add_leaf(sources, node, packet, cutoff, totals)
        resumes = simd.where(unsettled, resumes, simd.maximum(resumes, tree.skips[at]))
        node += 1


@helper
def _add_leaf(sources: Sources, node: int, packet: Array, cutoff: Vector, totals: Array) -> None:
    """Four points at a time, so that the packet and its totals are loaded a quarter as often."""
    tree, zero = sources.tree, simd.splat(0, cutoff)
    points, n_dims = tree.points, tree.n_dims
    row, last = tree.spans[index(node), 0] + 0, tree.spans[index(node), 1] - 1
    total = simd.load(totals, n_dims * PACKET, PACKET)
    while row <= last:
        a, b = index(row), index(min(row + 1, last))
        c, d = index(min(row + 2, last)), index(min(row + 3, last))
        to_a = to_b = to_c = to_d = zero
        for axis in range(n_dims):
            query = simd.load(packet, axis * PACKET, PACKET)
            to_a = simd.add_square(query - points[a, axis], to_a)
            to_b = simd.add_square(query - points[b, axis], to_b)
            to_c = simd.add_square(query - points[c, axis], to_c)
            to_d = simd.add_square(query - points[d, axis], to_d)
        of_a = weigh_row(sources, a, to_a, cutoff, True)
        of_b = weigh_row(sources, b, to_b, cutoff, row + 1 <= last)
        of_c = weigh_row(sources, c, to_c, cutoff, row + 2 <= last)
        of_d = weigh_row(sources, d, to_d, cutoff, row + 3 <= last)
        weight = (of_a + of_b) + (of_c + of_d)
        total += weight
        if n_dims <= 8 or simd.any_lane(weight > 0):
            for axis in range(n_dims):
                moment = simd.multiply_add(of_b, points[b, axis], of_a * points[a, axis])
                moment = simd.multiply_add(of_c, points[c, axis], moment)
                moment = simd.multiply_add(of_d, points[d, axis], moment)
                simd.store(totals, axis * PACKET, simd.load(totals, axis * PACKET, PACKET) + moment)
        row += 4
    simd.store(totals, n_dims * PACKET, total)


@helper
def weigh_row(sources: Sources, row: int, squared: Vector, cutoff: Vector, counts: bool) -> Vector:
    """The weights that one point has at these squared distances."""
    mass = sources.tree.weights[row] if counts else 0.0
    return weigh(sources.profile, mass, squared * sources.narrowness[row], cutoff)


@helper
def weigh(profile: int, mass: float, t: Vector, cutoff: Vector) -> Vector:
    """The kernel's profile, at squared distances `t` in a point's own bandwidths."""
    weight = simd.splat(mass, t)
    if profile == GAUSSIAN:
        exponent = simd.convert(t * simd.splat(_EXPONENT, t), np.float32)
        weight *= simd.convert(exp2(exponent), np.float64)
    elif profile > 0:
        room = simd.maximum(simd.splat(1, t) - t, 0)
        weight *= room if profile == 1 else room * room
        weight = weight * room if profile == 3 else weight
    return simd.where(t <= cutoff, weight, 0)
