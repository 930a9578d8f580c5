"""The k nearest points of a tree, for a packet of nearby queries at once, one to a lane.

Distances are float32. Where the tree rules nothing out, as in many dimensions, this is a plain
scan at nearly the speed of a matrix product.
"""

import numpy as np

from modeseek._compile import simd
from modeseek._compile.jit import helper, index, kernel
from modeseek._compile.simd import Vector
from modeseek._core.arrays import Array
from modeseek._core.threads import run_chunks
from modeseek._estimator.tree import Tree, is_leaf

_PACKET = simd.REGISTER_BYTES // 2
_FARTHEST = 1e15  # coordinates are held within it, so that squares fit float32


def find_neighbours(tree: Tree, queries: Array, k: int, n_jobs: int | None) -> tuple[Array, Array]:
    """The places in `tree` of each query's k nearest points, nearest first, and their distances.

    Queries that are near in space should be near in order.
    """
    points, lows, highs, queries = (
        values.clip(-_FARTHEST, _FARTHEST).astype(np.float32, order="C")
        for values in (tree.points, tree.lows, tree.highs, queries)
    )
    tree = tree._replace(points=points, lows=lows, highs=highs, n_dims=points.shape[1])
    places = np.zeros((len(queries), k), np.int32)
    squares = np.full((len(queries), k), np.inf, np.float32)

    def search(start: int, stop: int) -> None:
        part = slice(start * _PACKET, stop * _PACKET)
        _search(tree, queries[part], places[part], squares[part])

    looked_at = min(len(points), 100 * 2 ** min(points.shape[1], 20))
    cost = looked_at * points.shape[1] + 300 * k * _PACKET
    run_chunks(search, -(-len(queries) // _PACKET), item_cost=cost, n_jobs=n_jobs)
    return places, np.sqrt(squares, out=squares)


@kernel
def _search(tree: Tree, queries: Array, places: Array, squares: Array) -> None:
    packet = np.empty((tree.n_dims, _PACKET), np.float32)
    bounds = np.empty(_PACKET, np.float32)  # each lane's k-th square so far
    pending = np.empty(len(tree.skips) + 1, np.int64)
    for first in range(0, len(queries), _PACKET):
        count = min(_PACKET, len(queries) - first)
        for lane in range(_PACKET):
            bounds[lane] = np.inf if lane < count else 0
            for axis in range(tree.n_dims):
                packet[axis, lane] = queries[first + min(lane, count - 1), axis]
        pending[0], n_pending = 0, 1
        while n_pending:
            n_pending -= 1
            node = pending[n_pending]
            if not simd.any_lane(_square_gaps(tree, node, packet) < simd.load(bounds, 0, _PACKET)):
                continue
            if is_leaf(tree, node):
                _scan_leaf(tree, node, packet, bounds, places[first:], squares[first:])
                continue
            near, far = node + 1, tree.skips[node + 1]
            gaps = simd.totals((_square_gaps(tree, near, packet), _square_gaps(tree, far, packet)))
            if gaps[1] < gaps[0]:
                near, far = far, near
            pending[n_pending], pending[n_pending + 1] = far, near
            n_pending += 2


@helper
def _square_gaps(tree: Tree, node: int, packet: Array) -> Vector:
    total = simd.zeros(packet, _PACKET)
    for axis in range(tree.n_dims):
        query = simd.load(packet, axis * _PACKET, _PACKET)
        below = simd.splat(tree.lows[index(node), axis], query) - query
        gap = simd.maximum(simd.maximum(below, query - tree.highs[index(node), axis]), 0)
        total = simd.multiply_add(gap, gap, total)
    return total


@helper
def _scan_leaf(
    tree: Tree, node: int, packet: Array, bounds: Array, places: Array, squares: Array
) -> None:
    """Four points at a time, so that the packet is loaded a quarter as often."""
    points, last = tree.points, tree.spans[index(node), 1] - 1
    found = simd.stack_array(np.float32, 4, _PACKET)
    for row in range(tree.spans[index(node), 0], last + 1, 4):
        a, b = index(row), index(min(row + 1, last))
        c, d = index(min(row + 2, last)), index(min(row + 3, last))
        to_a = to_b = to_c = to_d = simd.zeros(packet, _PACKET)
        for axis in range(tree.n_dims):
            query = simd.load(packet, axis * _PACKET, _PACKET)
            to_a = simd.add_square(query - points[a, axis], to_a)
            to_b = simd.add_square(query - points[b, axis], to_b)
            to_c = simd.add_square(query - points[c, axis], to_c)
            to_d = simd.add_square(query - points[d, axis], to_d)
        least = simd.minimum(simd.minimum(to_a, to_b), simd.minimum(to_c, to_d))
        lanes = simd.lane_bits(least < simd.load(bounds, 0, _PACKET))
        if not lanes:
            continue
        simd.store(found, 0, to_a)
        simd.store(found, _PACKET, to_b)
        simd.store(found, 2 * _PACKET, to_c)
        simd.store(found, 3 * _PACKET, to_d)
        while lanes:
            lane = simd.lowest_bit(lanes)
            lanes &= lanes - 1
            for number in range(min(4, last + 1 - row)):
                square = found[number * _PACKET + lane]
                if square < bounds[lane]:
                    bounds[lane] = _insert(row + number, square, lane, places, squares)


@helper
def _insert(place: int, square: float, lane: int, places: Array, squares: Array) -> float:
    """Put a point in a lane's sorted list, and return the list's last square."""
    row, at = index(lane), squares.shape[1] - 1
    while at and squares[row, index(at - 1)] > square:
        squares[row, index(at)] = squares[row, index(at - 1)]
        places[row, index(at)] = places[row, index(at - 1)]
        at -= 1
    squares[row, index(at)], places[row, index(at)] = square, place
    return squares[row, squares.shape[1] - 1]
