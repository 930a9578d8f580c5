"""Which of several ellipses explains each pixel of a foreground.

An ellipse is a row of x, y and the covariances xx, xy, yy. Its look is a table of scores for each
colour in each of a few bands from top to bottom. A pixel that another ellipse already explains is
worth only what this one would add, so two never settle on one object while another is left bare.
"""

import math

import numpy as np

from modeseek._compile.jit import helper, index, kernel
from modeseek._core.arrays import Array

N_BANDS = 4
LUMAS, TINTS = 12, 5  # bins of luma, and of each colour difference
N_COLOURS = LUMAS * TINTS**2
# The columns of the sums that `share_out` gives.
AREA, X, Y, XX, XY, YY, LEFT, TOP, RIGHT, BOTTOM = range(10)

_TINT_STEP = 14.0  # levels in a bin
_RIM = 4.0  # the squared Mahalanobis distance of a filled ellipse's edge
_STEPS_A_DEVIATION = 2.5  # of the grid on which places are tried
_MOST_STEPS = 24  # each way

# Fitted on PETS 2009, played forwards and backwards.
_REACH = 2.5  # deviations of the expected place that are searched
_TAKEN = 0.69  # the share of a rival's score that it holds a pixel with
_BARE = 0.33  # the cost of covering background
_PRIOR = 0.044  # the cost of one squared deviation from the expected place
_NEAR = 0.53  # the cost of a pixel's squared distance, beside its colour's score
_OWNED = 7.0  # the squared distance within which an ellipse can own a pixel


@kernel
def bin_colours(picture: Array, labels: Array) -> Array:
    """The bin of each pixel of the foreground, and -1 elsewhere."""
    bins = np.full(labels.shape, -1, np.int16)
    for row in range(len(labels)):
        for at in range(labels.shape[1]):
            if labels[row, at]:
                luma = min(int(math.sqrt(max(picture[0, row, at], 0) / 256) * LUMAS), LUMAS - 1)
                blue, red = _find_tint(picture[1, row, at]), _find_tint(picture[2, row, at])
                bins[row, at] = (blue * TINTS + red) * LUMAS + luma
    return bins


@helper
def _find_tint(difference: float) -> int:
    return int(min(max(difference / _TINT_STEP + TINTS / 2, 0), TINTS - 1))


@helper
def _locate(ellipses: Array, which: int, x: float, y: float) -> tuple[float, int]:
    """A point's squared Mahalanobis distance from an ellipse, and its band."""
    xx, xy, yy = ellipses[which, 2], ellipses[which, 3], ellipses[which, 4]
    across, down = x - ellipses[which, 0], y - ellipses[which, 1]
    square = (yy * across**2 - 2 * xy * across * down + xx * down**2) / (xx * yy - xy * xy)
    return square, int(min(max(down / math.sqrt(yy) * 1.1 + N_BANDS / 2, 0), N_BANDS - 1))


@kernel
def place_all(bins: Array, ellipses: Array, looks: Array, priors: Array, order: Array) -> None:
    """Move each ellipse in turn to its best place, and those with rivals a second time."""
    rivals = np.empty(len(order), np.int64)
    for is_again in (False, True):
        for me in order:
            count = 0
            for other in order:
                is_near, slack = other != me, 1.5 * (priors[me, 2] + priors[other, 2])
                for axis in range(2):
                    sides = math.sqrt(ellipses[me, 2 + 2 * axis]) + math.sqrt(
                        ellipses[other, 2 + 2 * axis]
                    )
                    is_near &= abs(ellipses[me, axis] - ellipses[other, axis]) < 2 * sides + slack
                rivals[count] = other
                count += is_near
            if count or not is_again:
                prior = priors[me, 0], priors[me, 1], priors[me, 2]
                ellipses[me, 0], ellipses[me, 1] = _find_place(
                    bins, ellipses, looks, me, rivals[:count], prior
                )


@kernel
def _find_place(
    bins: Array,
    ellipses: Array,
    looks: Array,
    me: int,
    rivals: Array,
    prior: tuple[float, float, float],
) -> tuple[float, float]:
    """Where an ellipse explains most, given its rivals and an expected x, y and deviation."""
    x, y, deviation = prior
    wide, tall = math.sqrt(ellipses[me, 2]), math.sqrt(ellipses[me, 4])
    step_x, step_y = max(wide / _STEPS_A_DEVIATION, 1.0), max(tall / _STEPS_A_DEVIATION / 1.5, 1.0)
    half_x, half_y = math.ceil(2 * wide / step_x), math.ceil(2 * tall / step_y)
    reach_x = min(math.ceil(_REACH * deviation / step_x), _MOST_STEPS)
    reach_y = min(math.ceil(_REACH * deviation / step_y), _MOST_STEPS)
    gains = np.zeros((N_BANDS, 2 * (half_y + reach_y) + 1, 2 * (half_x + reach_x) + 1), np.float32)
    for row in range(gains.shape[1]):
        for column in range(gains.shape[2]):
            at_x, at_y = (
                x + (column - half_x - reach_x) * step_x,
                y + (row - half_y - reach_y) * step_y,
            )
            if not (0 <= at_x < bins.shape[1] and 0 <= at_y < bins.shape[0]):
                continue
            colour, taken = bins[int(at_y), int(at_x)], 0.0
            for rival in rivals:
                square, band = _locate(ellipses, rival, at_x, at_y)
                if square < _RIM and colour >= 0:
                    taken = max(taken, looks[rival, band, colour] * _TAKEN, 1e-3)
            for band in range(N_BANDS):
                own = looks[me, band, colour] if colour >= 0 else -_BARE
                gains[band, row, column] = max(own - taken, 0) if taken else own
    scores, total = np.zeros((2 * reach_y + 1, 2 * reach_x + 1), np.float32), 0.0
    for down in range(2 * half_y + 1):
        for across in range(2 * half_x + 1):
            at_x, at_y = (across - half_x) * step_x, (down - half_y) * step_y
            square, band = _locate(ellipses, me, ellipses[me, 0] + at_x, ellipses[me, 1] + at_y)
            weight = np.float32(min(1.5 * (1 - square / (1.2 * _RIM)), 1))
            if weight > 0:
                total += float(weight)
                for row in range(len(scores)):
                    line, seen = scores[row], gains[band, row + down, across:]
                    for column in range(len(line)):
                        line[column] += weight * seen[column]
    best, top, left = -np.inf, 0, 0
    for row in range(len(scores)):
        for column in range(scores.shape[1]):
            square = ((column - reach_x) * step_x) ** 2 + ((row - reach_y) * step_y) ** 2
            scores[row, column] = scores[row, column] / total - _PRIOR * square / deviation**2
            if scores[row, column] > best:
                best, top, left = scores[row, column], row, column
    x += (left + _refine(scores[top], left) - reach_x) * step_x
    return x, y + (top + _refine(scores[:, left], top) - reach_y) * step_y


@helper
def _refine(scores: Array, at: int) -> float:
    """The top of a parabola through a peak and its neighbours."""
    if not 0 < at < len(scores) - 1:
        return 0.0
    bend = 2 * scores[at] - scores[at - 1] - scores[at + 1]
    return (scores[at + 1] - scores[at - 1]) / (2 * bend) if bend > 0 else 0.0


@kernel
def share_out(
    bins: Array, labels: Array, n_blobs: int, ellipses: Array, looks: Array
) -> tuple[Array, Array, Array]:
    """Each pixel's ellipse, from 1, and the pixels of each blob that lie inside each ellipse.

    An ellipse takes pixels within its reach, a squared distance, if their blob is partly inside it.
    """
    owners, inside = np.zeros(bins.shape, np.int32), np.zeros((len(ellipses), n_blobs + 1))
    best = np.empty(bins.shape, np.float32)
    for is_counting in (True, False):
        for me in range(len(ellipses)):
            x, y, reach = ellipses[me, 0], ellipses[me, 1], _RIM if is_counting else _OWNED
            wide, tall = math.sqrt(reach * ellipses[me, 2]), math.sqrt(reach * ellipses[me, 4])
            for row in range(max(int(y - tall), 0), min(int(y + tall) + 1, len(bins))):
                for at in range(max(int(x - wide), 0), min(int(x + wide) + 1, bins.shape[1])):
                    if bins[row, at] < 0:
                        continue
                    square, band = _locate(ellipses, me, at + 0.5, row + 0.5)
                    if is_counting:
                        inside[me, labels[row, at]] += square < reach
                    elif square < reach and inside[me, labels[row, at]]:
                        score = looks[me, band, bins[row, at]] - _NEAR * square
                        if not owners[row, at] or score > best[row, at]:
                            owners[row, at], best[row, at] = me + 1, score
    sizes = np.zeros(n_blobs + 1)
    for label in labels.reshape(-1):
        if label:
            sizes[index(label)] += 1
    return owners, inside, sizes


@kernel
def sum_moments(owners: Array, count: int) -> Array:
    """For each label from 1, its area, mean place, covariances and bounds."""
    sums = np.zeros((count + 1, 10))
    sums[:, LEFT : TOP + 1] = np.inf
    for row in range(len(owners)):
        for at in range(owners.shape[1]):
            if owners[row, at]:
                own, x, y = sums[index(owners[row, at])], at + 0.5, row + 0.5
                for column, value in enumerate((1.0, x, y, x * x, x * y, y * y)):
                    own[column] += value
                own[LEFT], own[RIGHT] = min(own[LEFT], at), max(own[RIGHT], at + 1)
                own[TOP], own[BOTTOM] = min(own[TOP], row), max(own[BOTTOM], row + 1)
    for own in sums:
        for column in range(X, YY + 1):
            own[column] /= max(own[AREA], 1)
        own[XX] += 0.3 - own[X] ** 2
        own[YY] += 0.3 - own[Y] ** 2
        own[XY] -= own[X] * own[Y]
    return sums[1:]


@kernel
def count_colours(bins: Array, owners: Array, sums: Array, ellipses: Array) -> Array:
    """Each owner's share of each colour in each band, with a little of the next lumas'."""
    shares = np.zeros((len(sums), N_BANDS, N_COLOURS), np.float32)
    for me, own in enumerate(sums):
        if not own[AREA]:
            continue
        weight = N_BANDS / own[AREA]
        for row in range(int(own[TOP]), int(own[BOTTOM])):
            line = shares[me, _locate(ellipses, me, 0.0, row + 0.5)[1]]
            for at in range(int(own[LEFT]), int(own[RIGHT])):
                if owners[row, at] == me + 1:
                    colour = bins[row, at]
                    line[colour] += 0.6 * weight
                    line[colour - (colour % LUMAS > 0)] += 0.2 * weight
                    line[colour + (colour % LUMAS < LUMAS - 1)] += 0.2 * weight
    return shares


@kernel
def give_whole_blobs(owners: Array, labels: Array, wholes: Array) -> None:
    """Give each blob to the owner that `wholes` names for it, unless that is -1."""
    for row in range(len(labels)):
        for at in range(labels.shape[1]):
            if labels[row, at] and wholes[index(labels[row, at])] >= 0:
                owners[row, at] = wholes[index(labels[row, at])]
