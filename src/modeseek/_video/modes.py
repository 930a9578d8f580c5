"""The loops of a background: finding each pixel's modes, scoring a picture, and learning it."""

import numpy as np
from numpy import float32

from modeseek._compile.jit import helper, index, kernel
from modeseek._core.arrays import Array

# Fitted on the first 60% of the six films of the benchmarks. Values are in levels of 255.
_COLOUR = float32(1.6)  # the weight of a squared difference in colour, beside one in luma
_BANDWIDTH = float32(24)  # of a mode, as the sum of its three differences
_LEAST_RETURNS = 4  # among the samples, for a second mode: leaves return, and passers-by do not
_FLOOR = float32(7.8)  # the least difference that counts,
_PER_NOISE = float32(2.0)  # and its rise with the pixel's noise,
_PER_LIGHT = float32(0.044)  # its brightness,
_PER_SLOPE = float32(0.26)  # and its gradient, where the picture is restless
_DARKEST = float32(0.44)  # the share of the light that is left in a shadow
_SHADED = float32(0.22)  # the share of its difference that a shadow still scores
_EDGE = float32(0.63)  # the weight of a new edge
_OLD_EDGE = float32(0.54)  # the share of the background's gradient that may change unseen
_CAP = float32(2.3)  # of a score, so that blurring does not widen a vivid object
_NONE = float32(1e4)  # a mode that a pixel does not have
_ZERO, _ONE, _TWO = float32(0), float32(1), float32(2)


@kernel
def find_modes(samples: Array) -> tuple[Array, Array]:
    """(2, 3, rows, columns) modes and each pixel's mean distance from them, from some pictures."""
    n_samples, _, n_rows, n_columns = samples.shape
    modes, noise = (
        np.empty((2, 3, n_rows, n_columns), float32),
        np.empty((n_rows, n_columns), float32),
    )
    is_left, sums = np.empty((n_samples, n_columns), float32), np.empty((10, n_columns), float32)
    for row in range(n_rows):
        is_left[:] = 1
        for mode in range(2):
            _find_densest(samples, row, is_left, sums)
            _take_mode(samples, row, is_left, sums)
            for plane in range(3):
                for at in range(n_columns):
                    is_kept = mode == 0 or sums[8, at] >= _LEAST_RETURNS
                    modes[mode, plane, row, at] = (
                        sums[4 + plane, at] / sums[7, at] if is_kept else _NONE
                    )
        line, total = noise[row], sums[0]
        line[:] = 3
        for _ in range(3 if n_samples > 1 else 0):
            total[:] = 0
            for sample in samples:
                for at in range(n_columns):
                    total[at] += _tame(_find_nearer(sample, modes, row, at, _ONE)[1], line[at])
            for at in range(n_columns):
                line[at] = total[at] / float32(n_samples)
    return modes, noise


@helper
def _find_densest(samples: Array, row: int, is_left: Array, sums: Array) -> None:
    """Put in the first three rows of `sums` the sample that has most others near it."""
    most, density = sums[3], sums[4]
    most[:] = -1
    for seed in range(0, len(samples), 2):
        a, b, c = samples[seed, 0, row], samples[seed, 1, row], samples[seed, 2, row]
        density[:] = 0
        for other in range(len(samples)):
            d, e, f = samples[other, 0, row], samples[other, 1, row], samples[other, 2, row]
            for at in range(len(most)):
                apart = abs(a[at] - d[at]) + abs(b[at] - e[at]) + abs(c[at] - f[at])
                density[at] += is_left[other, at] * max(_BANDWIDTH - apart, _ZERO)
        for plane in range(3):
            for at in range(len(most)):
                sums[plane, at] = (
                    samples[seed, plane, row, at] if density[at] > most[at] else sums[plane, at]
                )
        for at in range(len(most)):
            most[at] = max(most[at], density[at])


@helper
def _take_mode(samples: Array, row: int, is_left: Array, sums: Array) -> None:
    """A step of mean shift from the seed. The rest of `sums` get totals, count and returns."""
    sums[4:] = 0
    is_near, count, returns, was_near = sums[3], sums[7], sums[8], sums[9]
    for other in range(len(samples)):
        a, b, c = samples[other, 0, row], samples[other, 1, row], samples[other, 2, row]
        for at in range(len(count)):
            apart = abs(a[at] - sums[0, at]) + abs(b[at] - sums[1, at]) + abs(c[at] - sums[2, at])
            is_near[at] = is_left[other, at] * float32(apart < _BANDWIDTH)
        for plane in range(3):
            for at in range(len(count)):
                sums[4 + plane, at] += is_near[at] * samples[other, plane, row, at]
        for at in range(len(count)):
            count[at] += is_near[at]
            is_left[other, at] -= is_near[at]
        for at in range(len(count)):
            returns[at] += max(is_near[at] - was_near[at], _ZERO)
            was_near[at] = is_near[at]


@kernel
def score(picture: Array, modes: Array, noise: Array, gain: float32) -> Array:
    """Each pixel's difference over what chance allows: plainly, and if it may be in shadow."""
    _, n_rows, n_columns = picture.shape
    scores = np.zeros((2, n_rows, n_columns), float32)
    for row in range(n_rows if n_columns > 2 else 0):
        up, down = max(row - 1, 0), min(row + 1, n_rows - 1)
        luma, above, below = picture[0, row], picture[0, up], picture[0, down]
        main, main_above, main_below = modes[0, 0, row], modes[0, 0, up], modes[0, 0, down]
        plain, shaded = scores[0, row], scores[1, row]
        for left in range(n_columns - 2):
            at, right = left + 1, left + 2
            distance = _find_nearer(picture, modes, row, at, gain)[1]
            slope_x, slope_y = main[right] - main[left], main_below[at] - main_above[at]
            slope, unrest = abs(slope_x) + abs(slope_y), noise[row, at]
            limit = _FLOOR + _PER_NOISE * unrest + _PER_LIGHT * main[at]
            limit += _PER_SLOPE * slope * min(unrest * float32(0.1), _ONE)
            light = min(max((luma[at] + _TWO) / (main[at] + _TWO), _DARKEST * gain), gain)
            edge = abs(luma[right] - luma[left] - light * slope_x) + abs(
                below[at] - above[at] - light * slope_y
            )
            edge = min(_EDGE * max(edge - _OLD_EDGE * slope, _ZERO), _TWO * distance)
            unlit = np.sqrt(_measure(picture, modes, 0, row, at, light)) + _SHADED * distance
            plain[at] = min((distance + edge) / limit, _CAP)
            shaded[at] = min((min(distance, unlit) + edge) / limit, _CAP)
        plain[0], plain[-1], shaded[0], shaded[-1] = plain[1], plain[-2], shaded[1], shaded[-2]
    return scores


@kernel
def learn(
    picture: Array, modes: Array, noise: Array, gain: float32, labels: Array, rates: Array
) -> None:
    """The nearer mode moves towards each value at its blob's rate: mean shift over time."""
    _, n_rows, n_columns = picture.shape
    steps = np.empty((2, n_columns), float32)
    for row in range(n_rows):
        first, second, line, blobs = steps[0], steps[1], noise[row], labels[row]
        for at in range(n_columns):
            first[at] = rates[index(blobs[at])]
        for at in range(n_columns):
            is_second, distance = _find_nearer(picture, modes, row, at, gain)
            rate = first[at]
            line[at] += min(rate, rates[0]) * (_tame(distance, line[at]) - line[at])
            second[at] = rate if is_second else _ZERO
            first[at] = rate - second[at]
        for mode in range(2):
            for plane in range(3):
                values, means, step = picture[plane, row], modes[mode, plane, row], steps[mode]
                for at in range(n_columns):
                    mean = means[at] + step[at] * (values[at] - means[at])
                    # Left to fade for ever, a value would turn subnormal, and slow.
                    means[at] = mean if abs(mean) > float32(1e-9) else _ZERO
        for at in range(n_columns):
            line[at] = max(line[at], float32(1e-3))


@helper
def _find_nearer(
    picture: Array, modes: Array, row: int, at: int, gain: float32
) -> tuple[np.bool_, float32]:
    """Whether the second mode is the nearer, and the distance from the one that is."""
    first, second = (
        _measure(picture, modes, 0, row, at, gain),
        _measure(picture, modes, 1, row, at, gain),
    )
    return second < first, np.sqrt(min(first, second))


@helper
def _measure(picture: Array, modes: Array, mode: int, row: int, at: int, gain: float32) -> float32:
    y, x = index(row), index(at)
    luma = picture[0, y, x] - gain * modes[mode, 0, y, x]
    blue = picture[1, y, x] - gain * modes[mode, 1, y, x]
    red = picture[2, y, x] - gain * modes[mode, 2, y, x]
    return luma * luma + _COLOUR * (blue * blue + red * red)


@helper
def _tame(distance: float32, noise: float32) -> float32:
    """So that an object passing by hardly raises the noise."""
    return min(distance, _TWO * noise + _ONE)
