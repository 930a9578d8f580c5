"""OpenCV's climb: a square window, with position and colour rounded to integers at each step."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modeseek._compile import simd
from modeseek._compile.jit import constant, helper, index, kernel
from modeseek._compile.simd import Vector
from modeseek.filtering import MAX_WINDOW_PIXELS

# Pixels take each step together, so that the processor overlaps their independent work.
_BATCH = 256
_MEMO_BITS = 12  # of the table of finished steps, which stays in the cache
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Settings(NamedTuple):
    """The arguments of the filter, checked."""

    radius: float
    squared_range: int
    squared_edge: int  # the step in a reduced image near which the next is filtered anew
    max_level: int
    max_iter: int
    eps: float


class Level(NamedTuple):
    """One image of the pyramid, laid out for vector loads, with its windows.

    Rows are interleaved in pairs, so that a vector covers two rows and half as many columns.
    Windows are narrow, and that shape wastes fewer lanes on them.
    """

    planes: NDArray[Any]  # (pair of rows, band, 2 * column + row of the pair)
    row_spans: NDArray[np.int32]  # for each row, the first and last of its window
    column_spans: NDArray[np.int32]
    limits: NDArray[Any]  # a vector's worth of the least squared distance that is too far, then 0s
    window_area: int
    lanes: int  # constant


class _Memo(NamedTuple):
    """A small hash table of window sums, because neighbouring paths soon run together."""

    keys: NDArray[np.int64]
    sums: NDArray[np.int32]


def prepare_level(image: NDArray[np.uint8], radius: float, squared_range: int) -> Level:
    """Lay out `image` for `climb_pixels`."""
    rows, columns, _ = image.shape
    row_spans, column_spans = find_spans((rows, columns), radius)
    height, width = _widest(row_spans), _widest(column_spans)
    fits_16_bits = squared_range < 2**16 - 1 and height < 255
    dtype = np.dtype(np.uint16 if fits_16_bits else np.uint32)
    planes = simd.empty_planes(((rows + 1) // 2,), 3, 2 * columns, dtype)
    _interleave_rows(image.reshape(rows, -1), planes)
    lanes = constant(simd.REGISTER_BYTES // dtype.itemsize)
    limits = np.repeat(np.array([squared_range + 1, 0], dtype), lanes.value)
    return Level(planes, row_spans, column_spans, limits, height * width, lanes)


def find_spans(shape: tuple[int, ...], radius: float) -> list[NDArray[np.int32]]:
    """For each row, and then for each column, the first and last of its window."""
    spans = [_window_spans(size, radius) for size in shape]
    height, width = map(_widest, spans)
    # Past the second bound, sums would overflow 32 bits.
    if height * width > MAX_WINDOW_PIXELS or height * width * max(height, width, 255) >= 2**31:
        raise ValueError(
            f"sp is too large: it makes a window of {width:,} x {height:,} pixels; "
            f"the limit is {MAX_WINDOW_PIXELS:,}, or fewer if it is long and thin"
        )
    return spans


def _widest(spans: NDArray[np.int32]) -> int:
    return int(np.diff(spans).max()) + 1


def _window_spans(size: int, radius: float) -> NDArray[np.int32]:
    # OpenCV rounds absolute coordinates in float32, so a window's width can depend on its place.
    reach = np.float32(min(max(radius, 1), size))
    ends = np.arange(size, dtype=np.float32)[:, None] + np.array([-reach, reach])
    return np.clip(np.rint(ends), 0, size - 1).astype(np.int32)


@kernel
def _interleave_rows(image: NDArray[np.uint8], planes: NDArray[Any]) -> None:
    for pair in range(len(planes)):
        upper, lower = image[2 * pair], image[min(2 * pair + 1, len(image) - 1)]
        for column in range(image.shape[1] // 3):
            for band in range(3):
                planes[pair, band, 2 * column] = upper[3 * column + band]
                planes[pair, band, 2 * column + 1] = lower[3 * column + band]


@kernel
def climb_pixels(
    start: int,
    stop: int,
    level: Level,
    max_iter: int,
    eps: float,
    selected: NDArray[np.bool_],
    result: NDArray[np.uint8],
) -> None:
    """Write the colour at which each selected pixel, from `start` to `stop`, comes to rest."""
    columns = selected.shape[1]
    colours = result.reshape(-1, 3)
    # A state is (x, y, three colours, three unused lanes).
    states, sums = np.zeros((_BATCH, 8), np.int32), np.empty((_BATCH, 8), np.int32)
    pixels = np.empty(_BATCH, np.uint64)
    memo = _Memo(np.full(1 << _MEMO_BITS, -1), np.empty((1 << _MEMO_BITS, 8), np.int32))
    pixel, (y, x) = start, divmod(start, columns)
    while pixel < stop:
        n_moving = 0
        while pixel < stop and n_moving < _BATCH:
            pair, place = index(y >> 1), index(2 * x + (y & 1))
            colour = level.planes[pair, :, place]
            state = simd.pack(np.int32, (x, y, colour[0], colour[1], colour[2], 0, 0, 0))
            simd.store(states, 8 * n_moving, state)
            pixels[index(n_moving)] = pixel
            n_moving += selected[index(y), index(x)]
            pixel += 1
            y, x = (y + 1, 0) if x + 1 == columns else (y, x + 1)

        for _ in range(max_iter):
            n_states, n_moving = n_moving, 0
            for i in range(n_states):
                state = simd.load(states, 8 * i, 8)
                simd.store(sums, 8 * i, _recall_window(level, state, memo))
            for i in range(n_states):
                state = simd.load(states, 8 * i, 8)
                moved = _move(state, simd.load(sums, 8 * i, 8))
                at = pixels[i]
                for band in range(3):
                    colours[at, band] = moved[2 + band]
                simd.store(states, 8 * n_moving, moved)
                pixels[index(n_moving)] = at
                n_moving += keeps_moving(moved - state, eps)


@helper
def _move(state: Vector, sums: Vector) -> Vector:
    """The rounded mean of a window, or `state` if the window is empty."""
    if sums[5] == 0:
        return state
    wide = simd.convert(sums, np.float64)
    origin = simd.convert(state, np.float64) * simd.pack(np.float64, (1, 1, 0, 0, 0, 0, 0, 0))
    return simd.convert(round_mean(wide + origin * wide[5], wide[5]), np.int32)


@helper
def round_mean(total: Vector, count: Any) -> Vector:
    """OpenCV multiplies by the reciprocal, which sometimes rounds differently from dividing."""
    return simd.rint(total * (1.0 / count))


@helper
def keeps_moving(shift: Vector, eps: float) -> bool:
    """After a step of (x, y, three colours)."""
    travel = abs(shift[0]) + abs(shift[1])
    change = shift[2] * shift[2] + shift[3] * shift[3] + shift[4] * shift[4]
    return (travel != 0) & (travel + change > eps)


@helper
def _recall_window(level: Level, state: Vector, memo: _Memo) -> Vector:
    """`_sum_window`, unless another path has been at `state` lately."""
    place = state[1] * len(level.column_spans) + state[0]
    key = place << 24 | state[2] << 16 | state[3] << 8 | state[4]
    slot = np.int64(index(key) * _GOLDEN >> index(64 - _MEMO_BITS))
    if memo.keys[slot] == key:
        return simd.load(memo.sums, 8 * slot, 8)
    sums = _sum_window(level, state)
    memo.keys[slot] = key
    simd.store(memo.sums, 8 * slot, sums)
    return sums


@helper
def _sum_window(level: Level, state: Vector) -> Vector:
    """Sums of (column - x, row - y, three colours, 1) over the pixels near `state`."""
    planes, lanes, stride = level.planes, level.lanes, level.planes.shape[2]
    x, y = np.uint32(state[0]), np.uint32(state[1])
    left, right = level.column_spans[x, 0], level.column_spans[x, 1]
    top, bottom = level.row_spans[y, 0], level.row_spans[y, 1]
    zero = simd.zeros(planes, lanes)
    lane = simd.lane_numbers(zero)
    total_x = total_y = total0 = total1 = total2 = total = simd.add_pairs(zero)
    first, last = 3 * stride * (top >> 1), 3 * stride * (bottom >> 1)
    is_lower = lane & 1
    # These loops test at the bottom; as `for` loops LLVM unrolls them, which is slower here.
    column = left
    while True:
        between = simd.load(level.limits, max(lanes - 2 * (right - column + 1), 0), lanes)
        # Only the first and last pairs can have a row outside the window.
        limit = simd.where(is_lower < (top & 1), zero, between)
        sums, at = (zero, zero, zero, zero, zero), first
        while at < last:
            sums = _add_pair(level, at + 2 * column, state, limit, sums)
            limit, at = between, at + 3 * planes.shape[2]
        limit = simd.where(is_lower > (bottom & 1), zero, limit)
        sum0, sum1, sum2, count, running = _add_pair(level, at + 2 * column, state, limit, sums)
        sum_y = count * (is_lower + 2 * ((bottom >> 1) - (top >> 1) + 1)) - running * 2
        counts = simd.add_pairs(count)
        total += counts
        total_x += counts * (simd.lane_numbers(total) + (column - x))
        total_y += simd.add_pairs(sum_y)
        total0 += simd.add_pairs(sum0)
        total1 += simd.add_pairs(sum1)
        total2 += simd.add_pairs(sum2)
        column += lanes // 2
        if column > right:
            break
    total_y += total * ((top & -2) - y)
    unused = simd.splat(0, total)
    return simd.totals((total_x, total_y, total0, total1, total2, total, unused, unused))


@helper
def _add_pair(
    level: Level, at: int, state: Vector, limit: Vector, sums: tuple[Vector, ...]
) -> tuple[Vector, ...]:
    """Add the near pixels of two rows to the sums of three colours, the count and its own sum."""
    planes, lanes, stride = level.planes, level.lanes, level.planes.shape[2]
    value0 = simd.load(planes, at, lanes)
    value1 = simd.load(planes, at + stride, lanes)
    value2 = simd.load(planes, at + 2 * stride, lanes)
    # A difference may wrap round, but its square is right and fits the lane.
    d0, d1, d2 = value0 - state[2], value1 - state[3], value2 - state[4]
    near = simd.saturating_add(simd.saturating_add(d0 * d0, d1 * d1), d2 * d2) < limit
    one = simd.splat(min(level.window_area, 1), limit)  # LLVM would add a plain 1 in two steps
    count = sums[3] + simd.where(near, one, 0)
    return (
        sums[0] + simd.where(near, value0, 0),
        sums[1] + simd.where(near, value1, 0),
        sums[2] + simd.where(near, value2, 0),
        count,
        sums[4] + count,
    )
