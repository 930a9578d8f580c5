"""The climb over an image window, for any number of bands, in two or three dimensions.

Values are held as whole numbers of a tiny quantum, and positions relative to the starting pixel.
Sums under the flat kernel are then exact in float32, so their order cannot matter: a mirrored
image gives exactly the mirrored result, and so does any tile that holds a pixel's whole path.
Exactness is certain for windows of up to 512 pixels, and beyond that unless one is very lopsided.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, rint
from numpy.typing import NDArray

from modeseek._compile import simd
from modeseek._compile.jit import helper, index, kernel
from modeseek._compile.simd import Pointer, Vector
from modeseek._compile.simd_math import exp2

LANES = simd.REGISTER_BYTES // 4
# What a masked pixel holds: further from every real value than any radius.
MASKED = 1e30
GAUSSIAN_REACH = 3.0  # standard deviations at which a Gaussian is cut off in space
_GAUSSIAN_RANGE_REACH = 5.0  # and in value, where reaching further costs nothing

_TOLERANCE = 0.01  # of the radii
# Pixels take each step together, so that the processor overlaps their independent work.
_BATCH = 64

# In float32, so that a GPU's inner loop holds no float64.
_RANGE_EXPONENT = float32(-0.5 / math.log(2))
_SPATIAL_EXPONENT = float32(-0.5 / math.log(2) * GAUSSIAN_REACH**2)
_SQUARED_RANGE_REACH = float32(_GAUSSIAN_RANGE_REACH**2)


class PixelDensity(NamedTuple):
    """An image laid out for vector loads, with the kernel that makes it a density."""

    planes: NDArray[float32]  # (depth, rows, band, padded columns), in quanta
    columns: int
    corner: tuple[int, ...]  # of the box of pixels that climb
    sides: tuple[int, ...]
    lanes: int  # LANES, unknown to the compiler
    n_bands: int  # these three are constants
    gaussian: int
    is_volume: int
    radii: tuple[float32, float32, float32]  # the window's half-size in pixels, on each axis
    weights: tuple[float32, float32, float32]  # turn squared offsets into squared distances
    squared_reach: float32  # of the window, as such a distance
    squared_range: float32  # in quanta


@kernel
def climb_pixels(
    start: int, density: PixelDensity, max_iter: int, shifts: NDArray[float32]
) -> None:
    """Fill `shifts` with how far the values of the box's pixels from `start` on move, in quanta."""
    planes, n_bands = density.planes, density.n_bands
    origins = np.empty((_BATCH, 3), np.int64)
    # A state is (z, y, x) from the origin, then the bands.
    states = np.empty((_BATCH, 3 + n_bands), float32)
    sums = np.empty((_BATCH, 4 + (n_bands + 3) // 4 * 4), float32)
    moving = np.empty(_BATCH, np.uint64)
    squared_offsets = np.empty(2 * planes.shape[1] + LANES, float32)
    (front, top, left), (_, rows, columns) = density.corner, density.sides
    for first in range(0, len(shifts), _BATCH):
        n_pixels, n_moving, i = min(_BATCH, len(shifts) - first), 0, 0
        while i < n_pixels:
            line, column = divmod(start + first + i, columns)
            z, y, x = front + line // rows, top + line % rows, left + column
            count = min(LANES, columns - column, n_pixels - i)
            _sum_first_windows(density, z, y, x, squared_offsets, sums[i : i + count])
            for place in range(x, x + count):
                origins[i, 0], origins[i, 1], origins[i, 2] = z, y, place
                states[i, 0] = states[i, 1] = states[i, 2] = 0
                for band in range(n_bands):
                    states[i, 3 + band] = planes[index(z), index(y), band, index(place)]
                    shifts[index(first + i), band] = -states[i, 3 + band]
                moving[index(n_moving)] = i
                n_moving += states[i, 3] != float32(MASKED)
                i += 1

        for step in range(max_iter):
            n_states, n_moving = n_moving, 0
            if n_states == 0:
                break
            for slot in range(n_states if step else 0):
                at = moving[slot]
                _sum_window(density, origins[at], states[at], squared_offsets, sums[at])
            for slot in range(n_states):
                moving[index(n_moving)] = at = moving[slot]
                n_moving += int(move(density, states[at], sums[at]))

        for i in range(n_pixels):
            for band in range(n_bands):
                shifts[index(first + i), band] += states[i, 3 + band]


@helper
def move(density: PixelDensity, state: NDArray[float32], sums: NDArray[float32]) -> np.bool_:
    """Move `state` to the mean of its window, and say whether that was far enough to go on."""
    if sums[3] == 0:
        return np.False_
    travel = change = float32(0)
    for axis in range(3):
        position = sums[axis] / sums[3]
        travel += (position - state[axis]) * (position - state[axis]) * density.weights[axis]
        state[axis] = position
    for band in range(density.n_bands):
        step = rint(sums[4 + band] / sums[3])
        change += step * step
        state[3 + band] += step
    reach = float32(GAUSSIAN_REACH**2 if density.gaussian else 1)
    moved = reach * travel / density.squared_reach + change / density.squared_range
    return moved > float32(_TOLERANCE**2)


@helper
def _sum_first_windows(
    density: PixelDensity,
    z: int,
    y: int,
    x: int,
    squared_offsets: NDArray[float32],
    sums: NDArray[float32],
) -> None:
    """`_sum_window` for pixels along a row that have not moved yet, one to a lane.

    Their windows have one shape, so no lane is wasted, and that is three times as quick.
    """
    planes, n_bands, weights = density.planes, density.n_bands, density.weights
    depth, rows, _, stride = planes.shape
    centre = simd.stack_array(float32, n_bands, LANES)
    differences = simd.stack_array(float32, n_bands, LANES)
    band_sums = simd.stack_array(float32, n_bands, LANES)
    sum_z = sum_y = sum_x = total = zero = simd.zeros(float32, LANES)
    lane, line = simd.lane_numbers(zero), n_bands * stride
    for band in range(n_bands):
        value = simd.load(planes, (z * rows + y) * line + band * stride + x, LANES)
        simd.store(centre, band * LANES, value)
        simd.store(band_sums, band * LANES, zero)
    deep, high, wide = int(density.radii[0]), int(density.radii[1]), int(density.radii[2])
    for dy in range(-high, high + 1):
        squared_offsets[index(high + dy)] = float32(dy * dy) * weights[1]
    for dz in range(max(-deep, -z), min(deep + 1, depth - z)):
        for dx in range(max(-wide, 1 - LANES - x), min(wide + 1, density.columns - x)):
            across = float32(dx * dx) * weights[2] + float32(dz * dz) * weights[0]
            room = max(density.squared_reach * float32(1.001) - across, float32(0))
            reach = min(int(math.sqrt(room / weights[1])), high)
            is_inside = (lane > -1 - x - dx) & (lane < density.columns - x - dx)
            beside, column = simd.where(is_inside, simd.splat(across, zero), MASKED), zero
            top, bottom = max(-reach, -y), min(reach, rows - 1 - y)
            at, running = ((z + dz) * rows + y + top) * line + x + dx, zero
            end, offset = at + (bottom - top + 1) * line, high + top
            while at < end:
                distance = _subtract(density, at, centre, differences)
                weight = weigh(density, beside + squared_offsets[index(offset)], distance)
                _accumulate(band_sums, differences, weight, n_bands)
                column += weight
                running += column  # weighs each row by its distance from the end
                at, offset = at + line, offset + 1
            sum_y += column * (bottom + 1) - running
            total += column
            sum_z, sum_x = (
                simd.multiply_add(column, dz, sum_z),
                simd.multiply_add(column, dx, sum_x),
            )
    for i in range(len(sums)):
        sums[i, 0], sums[i, 1], sums[i, 2], sums[i, 3] = sum_z[i], sum_y[i], sum_x[i], total[i]
        for band in range(n_bands):
            sums[i, 4 + band] = band_sums[band * LANES + i]


@helper
def _sum_window(
    density: PixelDensity,
    origin: NDArray[np.int64],
    state: NDArray[float32],
    squared_offsets: NDArray[float32],
    sums: NDArray[float32],
) -> None:
    """Fill `sums` with the weighted sums of (z, y, x, 1, each band less the state's)."""
    planes, n_bands = density.planes, density.n_bands
    depth, rows, _, stride = planes.shape
    position, radii = simd.load(state, 0, 4), simd.pack(float32, (*density.radii, 0))
    before = simd.convert(simd.floor(position - radii), np.int64) + 1
    after = simd.convert(simd.floor(position * -1 - radii), np.int64) + 1
    front = back = 0
    if density.is_volume:
        front, back = max(before[0], -origin[0]), min(-after[0], depth - 1 - origin[0])
    top, bottom = max(before[1], -origin[1]), min(-after[1], rows - 1 - origin[1])
    left, right = max(before[2], -origin[2]), min(-after[2], density.columns - 1 - origin[2])
    zero = simd.zeros(float32, LANES)
    lane = simd.lane_numbers(zero)
    # These loops are short. Steps that LLVM cannot see keep it from unrolling them.
    row = top
    while row <= bottom:
        dy = lane + row - state[1]
        simd.store(squared_offsets, row - top, dy * dy * density.weights[1])
        row += density.lanes

    centre = simd.stack_array(float32, n_bands, LANES)
    differences = simd.stack_array(float32, n_bands, LANES)
    band_sums = simd.stack_array(float32, n_bands, LANES)
    for band in range(n_bands):
        simd.store(centre, band * LANES, simd.splat(state[3 + band], zero))
        simd.store(band_sums, band * LANES, zero)
    sum_z = sum_y = sum_x = total = zero
    line = n_bands * stride
    for z in range(front, back + 1):
        dz = float32(z) - state[0]
        first = ((origin[0] + z) * rows + origin[1] + top) * line + origin[2]
        column = left
        while column <= right:
            x = lane + column
            across = (x - state[2]) * (x - state[2]) * density.weights[2]
            across = simd.where(x <= right, across + dz * dz * density.weights[0], MASKED)
            weights = running = zero
            at, end, row = first + column, first + column + (bottom - top + 1) * line, 0
            while at < end:
                distance = _subtract(density, at, centre, differences)
                weight = weigh(density, across + squared_offsets[index(row)], distance)
                _accumulate(band_sums, differences, weight, n_bands)
                weights += weight
                running += weights  # weighs each row by its distance from the end
                at, row = at + line, row + 1
            total += weights
            sum_z = simd.multiply_add(weights, z, sum_z)
            sum_y += weights * (bottom + 1) - running
            sum_x = simd.multiply_add(weights, x, sum_x)
            column += density.lanes

    simd.store(sums, 0, simd.totals((sum_z, sum_y, sum_x, total)))
    for band in range(0, n_bands, 4):
        last = n_bands - 1
        group = (
            simd.load(band_sums, band * LANES, LANES),
            simd.load(band_sums, min(band + 1, last) * LANES, LANES),
            simd.load(band_sums, min(band + 2, last) * LANES, LANES),
            simd.load(band_sums, min(band + 3, last) * LANES, LANES),
        )
        simd.store(sums, 4 + band, simd.totals(group))


@helper
def weigh(density: PixelDensity, spatial: Vector, distance: Vector) -> Vector:
    """The kernel's weights for these squared distances in space and in value."""
    inside = spatial < density.squared_reach
    if not density.gaussian:
        return simd.where(inside & (distance < density.squared_range), simd.splat(1, spatial), 0)
    inside = inside & (distance < float32(density.squared_range) * _SQUARED_RANGE_REACH)
    spatial = spatial * (_SPATIAL_EXPONENT / float32(density.squared_reach))
    exponent = simd.multiply_add(
        distance, _RANGE_EXPONENT / float32(density.squared_range), spatial
    )
    return simd.where(inside, exp2(exponent), 0)


@helper
def _subtract(density: PixelDensity, at: int, centre: Pointer, differences: Pointer) -> Vector:
    """Fill `differences` with the values at a flat index less `centre`, and sum their squares."""
    distance = simd.zeros(float32, LANES)
    for band in range(density.n_bands):
        value = simd.load(density.planes, at + band * density.planes.shape[3], LANES)
        difference = value - simd.load(centre, band * LANES, LANES)
        simd.store(differences, band * LANES, difference)
        distance = simd.add_square(difference, distance)
    return distance


@helper
def _accumulate(sums: Pointer, differences: Pointer, weight: Vector, n_bands: int) -> None:
    for band in range(n_bands):
        difference = simd.load(differences, band * LANES, LANES)
        so_far = simd.load(sums, band * LANES, LANES)
        simd.store(sums, band * LANES, simd.multiply_add(weight, difference, so_far))
