"""Following features from one picture to another, by Lucas and Kanade's steps on a pyramid."""

import math

import numpy as np
from numpy import float32

from modeseek._compile import simd
from modeseek._compile.jit import helper, index, kernel
from modeseek._compile.simd import Vector
from modeseek._core.arrays import Array

_SIDE = 8  # of a patch, whose rows are vectors
_PAD = _SIDE  # pixels round each level, so that a patch may reach past its edge
_COARSEST = 12  # pixels on the short side of the last level
_MAX_STEPS = 8  # on each level
_TOLERANCE = 0.02  # pixels
_DAMPING = 30.0  # squared gradient, which keeps a flat patch where the coarser level put it


def build_pyramid(luma: Array, most_levels: int = 6) -> list[Array]:
    """Padded levels, each half the size of the one before."""
    levels = [_pad(luma)]
    while len(levels) < most_levels and min(luma.shape) >= 2 * _COARSEST:
        luma = _halve(luma)
        levels.append(_pad(luma))
    return levels


def follow_points(
    before: list[Array], after: list[Array], points: Array, moves: Array
) -> tuple[Array, Array, Array]:
    """Each (x, y)'s move, from a guess, and the RMS misfit and contrast of its patch."""
    moves, (misfits, contrasts) = moves.astype(np.float64), np.empty((2, len(points)))
    for level in reversed(range(len(before))):
        refine_moves(before[level], after[level], 2**level, points, moves, misfits, contrasts)
    return moves, misfits, contrasts


@kernel
def find_corners(luma: Array, cell: int) -> tuple[Array, Array]:
    """The best (x, y) to follow in each square cell, and its weaker RMS gradient."""
    n_rows, n_columns = luma.shape[0] // cell, luma.shape[1] // cell
    points, strengths = np.zeros((n_rows * n_columns, 2)), np.zeros(n_rows * n_columns)
    level, stride = _pad(luma), max(cell // 6, 2)
    patch = np.empty((3, _SIDE, _SIDE), float32)
    for number in range(len(points)):
        top, left = number // n_columns * cell, number % n_columns * cell
        points[number, 0], points[number, 1] = left + cell / 2, top + cell / 2
        for y in range(max(top, _SIDE), min(top + cell, luma.shape[0] - _SIDE), stride):
            for x in range(max(left, _SIDE), min(left + cell, luma.shape[1] - _SIDE), stride):
                xx, xy, yy, _ = _read_patch(level, x, y, patch)
                least = math.sqrt(max((xx + yy) / 2 - math.hypot((xx - yy) / 2, xy), 0)) / _SIDE
                if least > strengths[number]:
                    points[number, 0], points[number, 1], strengths[number] = x, y, least
    return points, strengths


@kernel
def refine_moves(
    before: Array,
    after: Array,
    unit: int,
    points: Array,
    moves: Array,
    misfits: Array,
    contrasts: Array,
) -> None:
    """Improve `moves` on a level of so many pixels a step. A patch's mean brightness may change."""
    patch = np.empty((3, _SIDE, _SIDE), float32)
    for number in range(len(points)):
        x, y = points[number, 0] / unit, points[number, 1] / unit
        xx, xy, yy, contrasts[number] = _read_patch(before, x, y, patch)
        xx, yy = xx + _DAMPING, yy + _DAMPING
        move_x, move_y, least = moves[number, 0] / unit, moves[number, 1] / unit, np.inf
        for _ in range(_MAX_STEPS):
            along, down, misfit = _compare(after, x + move_x, y + move_y, patch)
            if misfit >= least:
                break
            least, moves[number, 0], moves[number, 1] = misfit, move_x * unit, move_y * unit
            step_x = (yy * along - xy * down) / (xx * yy - xy * xy)
            step_y = (xx * down - xy * along) / (xx * yy - xy * xy)
            if abs(step_x) + abs(step_y) < _TOLERANCE:
                break
            move_x, move_y = move_x - step_x, move_y - step_y
        misfits[number] = least


@helper
def _read_row(level: Array, x: float, y: float, row: int) -> Vector:
    """A row of the patch about a point. Pixel (r, c) covers up to (r + 1, c + 1)."""
    height, width = level.shape
    left = min(max(x + (_PAD - _SIDE / 2), 0.0), width - _SIDE - 1.0)
    top = min(max(y + (_PAD - _SIDE / 2), 0.0), height - _SIDE - 1.0)
    at, across, down = (int(top) + row) * width + int(left), left - int(left), top - int(top)
    upper, lower = simd.load(level, at, _SIDE), simd.load(level, at + width, _SIDE)
    upper = simd.multiply_add(simd.load(level, at + 1, _SIDE) - upper, across, upper)
    lower = simd.multiply_add(simd.load(level, at + width + 1, _SIDE) - lower, across, lower)
    return simd.multiply_add(lower - upper, down, upper)


@helper
def _read_patch(
    level: Array, x: float, y: float, patch: Array
) -> tuple[float, float, float, float]:
    """Fill `patch` with values and gradients, less their means. Give their moments and contrast."""
    value = along = down = simd.zeros(patch, _SIDE)
    for row in range(_SIDE):
        a = _read_row(level, x, y, row)
        b = (_read_row(level, x + 1, y, row) - _read_row(level, x - 1, y, row)) * 0.5
        c = (_read_row(level, x, y + 1, row) - _read_row(level, x, y - 1, row)) * 0.5
        simd.store(patch, row * _SIDE, a)
        simd.store(patch, (_SIDE + row) * _SIDE, b)
        simd.store(patch, (2 * _SIDE + row) * _SIDE, c)
        value, along, down = value + a, along + b, down + c
    means = simd.totals((value, along, down, down)) * (1 / _SIDE**2)
    xx = xy = yy = squares = simd.zeros(patch, _SIDE)
    for row in range(_SIDE):
        a = simd.load(patch, row * _SIDE, _SIDE) - means[0]
        b = simd.load(patch, (_SIDE + row) * _SIDE, _SIDE) - means[1]
        c = simd.load(patch, (2 * _SIDE + row) * _SIDE, _SIDE) - means[2]
        simd.store(patch, (_SIDE + row) * _SIDE, b)
        simd.store(patch, (2 * _SIDE + row) * _SIDE, c)
        xx, xy, yy, squares = xx + b * b, xy + b * c, yy + c * c, squares + a * a
    sums = simd.totals((xx, xy, yy, squares))
    return float(sums[0]), float(sums[1]), float(sums[2]), math.sqrt(sums[3]) / _SIDE


@helper
def _compare(level: Array, x: float, y: float, patch: Array) -> tuple[float, float, float]:
    along = down = total = squares = simd.zeros(patch, _SIDE)
    for row in range(_SIDE):
        apart = _read_row(level, x, y, row) - simd.load(patch, row * _SIDE, _SIDE)
        along = simd.multiply_add(apart, simd.load(patch, (_SIDE + row) * _SIDE, _SIDE), along)
        down = simd.multiply_add(apart, simd.load(patch, (2 * _SIDE + row) * _SIDE, _SIDE), down)
        total, squares = total + apart, simd.add_square(apart, squares)
    sums = simd.totals((along, down, total, squares))
    return sums[0], sums[1], math.sqrt(max(sums[3] - sums[2] ** 2 / _SIDE**2, 0)) / _SIDE


@kernel
def _pad(plane: Array) -> Array:
    n_rows, n_columns = plane.shape
    padded = np.empty((n_rows + 2 * _PAD, n_columns + 2 * _PAD), float32)
    for row in range(len(padded)):
        source, line = plane[min(max(row - _PAD, 0), n_rows - 1)], padded[row]
        for column in range(n_columns):
            line[column + _PAD] = source[column]
        for column in range(_PAD):
            line[column], line[n_columns + _PAD + column] = source[0], source[-1]
    return padded


@kernel
def _halve(plane: Array) -> Array:
    half = np.empty((plane.shape[0] // 2, plane.shape[1] // 2), float32)
    for row in range(len(half)):
        upper, lower, line = plane[2 * row], plane[2 * row + 1], half[row]
        for column in range(len(line)):
            a, b = index(2 * column), index(2 * column + 1)
            line[column] = (upper[a] + upper[b] + lower[a] + lower[b]) * float32(0.25)
    return half
