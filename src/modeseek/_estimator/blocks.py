"""Passes over many rows, a block at a time, with neighbouring rows in the lanes of a vector."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from modeseek._backends.row_chunks import reduce_rows
from modeseek._compile.jit import helper, index, kernel
from modeseek._compile.simd import (
    REGISTER_BYTES,
    Vector,
    add_square,
    load,
    multiply_add,
    store,
    totals,
    zeros,
)
from modeseek._core.arrays import Array, is_lazy
from modeseek._core.threads import run_chunks

LANES = REGISTER_BYTES // 2  # four registers of float64, which hide each other's latency
# Rows, whose columns stay in the first-level cache. At a power of two they would evict each other.
BLOCK = 160

_REGISTER = LANES // 4
_SLAB_ROWS = 80 * BLOCK  # that are worth a thread, however cheap a row is
_SLAB_COST = 250_000  # nanoseconds that are
_MAX_SLABS = 256  # fixed, so that sums do not depend on the count of threads
_MAX_SLAB_VALUES = 2**22  # in the sums of all slabs, which bounds memory


class Rows(NamedTuple):
    """Points as the caller holds them. Kernels see ``(points - origin) * gains``."""

    points: Array
    weights: Array  # empty if all are 1
    origin: Array
    gains: Array

    def like(self, points: Array, weights: Array | None = None) -> "Rows":
        """Other points in the same units."""
        return as_rows(points, weights, self.origin, self.gains)

    def transform(self, points: Array) -> Array:
        return np.ascontiguousarray((points - self.origin) * self.gains)

    def inverse_transform(self, points: Array) -> Array:
        return points / self.gains + self.origin

    def to_squared_units(self, square: float) -> float:
        """A squared distance in the caller's units, where it may be too large for a float."""
        return float(square) / float(self.gains[0]) / float(self.gains[0])

    @property
    def mass(self) -> float:
        return float(self.weights.sum()) if len(self.weights) else len(self.points)


def as_table(points: Array) -> Array:
    """Points in the one layout that kernels are compiled for. Float32 is not copied."""
    points = np.ascontiguousarray(points, None if points.dtype == np.float32 else np.float64).view()
    points.flags.writeable = False
    return points


def as_rows(points: Array, weights: Array | None, origin: Array, gains: Array) -> Rows:
    """Rows for the kernels. `sum_over_rows` makes those of a Dask array, chunk by chunk."""
    if not is_lazy(points):
        points = as_table(points)
        weights = None if weights is None else np.require(weights, np.float64, ["C", "W"])
    weights = np.empty(0) if weights is None else weights
    return Rows(points, weights, np.array(origin, np.float64), np.array(gains, np.float64))


def sum_over_rows(
    add: Callable[[Rows, int, int, Array], object],
    rows: Rows,
    n_sums: int,
    *,
    row_cost: float,
    n_jobs: int | None,
) -> Array:
    """The total of what ``add(rows, start, stop, sums)`` adds, whatever the count of threads."""
    if is_lazy(rows.points):
        units = rows.origin, rows.gains

        def sum_chunk(_start: int, points: Array, weights: Array | None) -> Array:
            return sum_over_rows(
                add, as_rows(points, weights, *units), n_sums, row_cost=row_cost, n_jobs=1
            )

        return reduce_rows(sum_chunk, rows.points, rows.weights if len(rows.weights) else None)
    n_rows = len(rows.points)
    slab_rows = int(min(max(_SLAB_COST / row_cost, BLOCK), _SLAB_ROWS))
    n_slabs = max(min(n_rows // slab_rows, _MAX_SLABS, _MAX_SLAB_VALUES // n_sums), 1)
    size, sums = -(-n_rows // (n_slabs * BLOCK)) * BLOCK, np.zeros((n_slabs, n_sums))
    if n_slabs == 1:
        add(rows, 0, n_rows, sums[0])
        return sums[0]

    def add_slabs(first: int, last: int) -> None:
        for slab in range(first, last):
            add(rows, slab * size, min((slab + 1) * size, n_rows), sums[slab])

    run_chunks(add_slabs, n_slabs, item_cost=size * row_cost, n_jobs=n_jobs)
    return sums.sum(axis=0)


def find_largest(table: Array) -> Array:
    """``table.argmax(axis=1)``, which NumPy is slow at when rows are short."""
    return _find_largest(np.ascontiguousarray(table))


@kernel
def _find_largest(table: Array) -> Array:
    found = np.empty(len(table), np.intp)
    for row in range(len(table)):
        best, largest = 0, table[row, 0]
        for column in range(1, table.shape[1]):
            value = table[index(row), index(column)]
            best, largest = column if value > largest else best, max(value, largest)
        found[row] = best
    return found


@kernel
def new_block(n_rows: int) -> Array:
    """Room that starts on a cache line, since a vector across two takes twice as long to load."""
    room = np.ones(n_rows * BLOCK + 8)
    first = (-np.int64(room.ctypes.data) % 64) // 8
    return room[first : first + n_rows * BLOCK].reshape(n_rows, BLOCK)


@helper
def read_block(rows: Rows, start: int, stop: int, block: Array) -> int:
    """Fill a row of `block` for each column and then one of weights, and give the length to use.

    That is a whole count of vectors, and the places past `stop` have no weight.
    """
    count, values = min(stop - start, BLOCK), rows.points[start:].flat
    n_dims, length = rows.points.shape[1], -(-count // LANES) * LANES
    for axis in range(n_dims):
        origin, gain = rows.origin[axis], rows.gains[axis]
        for row in range(count):
            block[axis, index(row)] = (values[index(row * n_dims + axis)] - origin) * gain
    weights = rows.weights[start:]
    for row in range(count):
        block[n_dims, index(row)] = weights[index(row)] if len(rows.weights) else 1.0
    for axis in range(n_dims + 1):
        for row in range(count, length):
            block[axis, index(row)] = 0
    return length


@helper
def write_block(block: Array, start: int, stop: int, table: Array) -> None:
    """Copy the first rows of `block` to the columns of `table`."""
    for row in range(min(stop - start, BLOCK)):
        for column in range(table.shape[1]):
            table[index(start + row), index(column)] = block[index(column), index(row)]


@helper
def dot(first: Array, row: int, second: Array, other: int, length: int) -> float:
    """The sum of the products of a row of one block and a row of another."""
    sums = zeros(first, LANES)
    for at in range(0, length, LANES):
        a, b = load(first, row * BLOCK + at, LANES), load(second, other * BLOCK + at, LANES)
        sums = multiply_add(a, b, sums)
    return totals((sums,))[0]


@helper
def add_dots(
    first: Array, row: int, second: Array, start: int, stop: int, length: int, sums: Array
) -> None:
    """Add to `sums[start:stop]` the `dot` with each of those rows. Four at a time share loads."""
    while start + 4 <= stop:
        a = b = c = d = zeros(first, _REGISTER)
        for at in range(0, length, _REGISTER):
            own, place = load(first, row * BLOCK + at, _REGISTER), start * BLOCK + at
            a = multiply_add(own, load(second, place, _REGISTER), a)
            b = multiply_add(own, load(second, place + BLOCK, _REGISTER), b)
            c = multiply_add(own, load(second, place + 2 * BLOCK, _REGISTER), c)
            d = multiply_add(own, load(second, place + 3 * BLOCK, _REGISTER), d)
        store(sums, start, load(sums, start, 4) + totals((a, b, c, d)))
        start += 4
    for other in range(start, stop):
        sums[other] += dot(first, row, second, other, length)


@helper
def square_distances(block: Array, at: int, centres: Array, cluster: int) -> Vector:
    """The squared distances from a centre to a vector of rows of a block."""
    square = zeros(block, LANES)
    for axis in range(centres.shape[1]):
        square = add_square(load(block, axis * BLOCK + at, LANES) - centres[cluster, axis], square)
    return square
