"""What moves before a moving camera: features' own motion, spread along mean-shift regions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from modeseek._core.arrays import Array
from modeseek._core.threads import one_thread, run_chunks
from modeseek._video.blobs import label_blobs
from modeseek._video.flow import build_pyramid
from modeseek.motion._dense_flow import STEP, carry, find_flow, find_own_motion
from modeseek.segmentation import mean_shift_segment

# Fitted on five of the ten DAVIS films of the benchmarks.
_FASTEST = 0.35  # the share of the fastest features' own motion at which one is half sure to move,
_ABOVE_USUAL = 4.0  # unless this multiple of the median is more,
_SLOWEST = 0.5  # or this many pixels
_MEMORY = 0.7  # the share of a feature's belief that it carries to the next frame
_COLOUR_WEIGHT = 0.22  # of the log odds of a pixel's colour over the film
_FAINTEST = 0.4  # the belief that is taken as sure if none in its frame is stronger
_LEVEL = 0.58  # the belief at which a region moves
_LEAST_PEAK = 0.55  # the mean belief of an object
_LEAST_SHARE = 0.001  # of the picture, in one
_N_REGIONS = 300
_LEVELS = 12  # bins of each of luma and two colour differences
_FRAME_COST = 60e6  # nanoseconds


class Look(NamedTuple):
    """One picture's features and regions."""

    forward: Array  # each feature's move to the next picture
    backward: Array
    speeds: Array  # of its own motion
    regions: Array
    colours: Array  # each pixel's bin


def look_at(pictures: Sequence[Array], n_jobs: int | None) -> list[Look]:
    """For each of at least two pictures in a row."""
    looks: dict[int, Look] = {}

    def look(start: int, stop: int) -> None:
        for at in range(start, stop):
            picture, moves, speeds = pictures[at], [], []
            own = build_pyramid(picture[0])
            for other in (min(at + 1, len(pictures) - 1), max(at - 1, 0)):
                flow = find_flow(own, build_pyramid(pictures[other][0]), picture.shape[1:])
                moves.append(flow[0])
                speeds += [find_own_motion(*flow)] if other != at else []
            with one_thread():
                regions = mean_shift_segment(
                    _to_rgb(picture), n_regions=min(_N_REGIONS, picture[0].size // 64 + 1)
                )
            # What is being covered or uncovered seems to move in one direction of time only.
            looks[at] = Look(
                moves[0],
                moves[1],
                np.nan_to_num(np.fmin.reduce(speeds)),
                regions.astype(np.int16),
                _bin_colours(picture),
            )

    run_chunks(look, len(pictures), item_cost=_FRAME_COST, n_jobs=n_jobs)
    return [looks[at] for at in range(len(pictures))]


def find_blobs(looks: Sequence[Look]) -> Iterator[Array]:
    """Labels from 1 for the pieces of each picture that move by themselves."""
    beliefs = _carry_through_time([_judge(look.speeds) for look in looks], looks)
    n_rows, n_columns = looks[0].regions.shape
    counts = np.ones((2, _LEVELS**3))

    def enlarge(belief: Array) -> Array:
        return belief.repeat(STEP, 0).repeat(STEP, 1)[:n_rows, :n_columns].ravel()

    for look, belief in zip(looks[::2], beliefs[::2], strict=True):
        for side, shares in enumerate((belief, 1 - belief)):
            counts[side] += np.bincount(look.colours.ravel(), enlarge(shares**2), _LEVELS**3)
    shares = counts / counts.sum(axis=1, keepdims=True) + 1e-5
    odds = np.log(shares[0] / shares[1]).clip(-3, 2)
    for look, belief in zip(looks, beliefs, strict=True):
        moving, regions = enlarge(belief), look.regions.ravel()
        votes = _average(regions, moving + _COLOUR_WEIGHT * odds[look.colours.ravel()])
        votes = votes.astype(np.float32)[look.regions]
        labels = label_blobs(votes, _LEVEL, int(_LEAST_SHARE * votes.size))[0]
        yield labels * (_average(labels.ravel(), moving) > _LEAST_PEAK)[labels]


def _judge(speeds: Array) -> Array:
    """From 0 to 1, how surely each feature moves by itself."""
    usual, fastest = np.quantile(speeds, [0.5, 0.985])
    ratios = (speeds / max(_FASTEST * fastest, _ABOVE_USUAL * usual, _SLOWEST)) ** 3
    return ratios / (1 + ratios)


def _carry_through_time(beliefs: list[Array], looks: Sequence[Look]) -> list[Array]:
    """The mean along each feature's track, so that a limb at rest stays a part of its body."""
    forward, backward = list(beliefs), list(beliefs)
    for at in range(1, len(looks)):
        forward[at] = beliefs[at] + _MEMORY * (
            carry(forward[at - 1], looks[at].backward) - beliefs[at]
        )
        back = -1 - at
        backward[back] = beliefs[back] + _MEMORY * (
            carry(backward[back + 1], looks[back].forward) - beliefs[back]
        )
    means = [(a + b) / 2 for a, b in zip(forward, backward, strict=True)]
    # Tracks slip off what moves fast or passes behind things, which weakens all its features alike.
    tops = np.quantile(means, 0.99, axis=(1, 2))
    tops = tops.clip(_FAINTEST if tops.max() > _LEVEL else 1)
    return [(mean / top).clip(max=1) for mean, top in zip(means, tops, strict=True)]


def _average(labels: Array, values: Array) -> Array:
    return np.bincount(labels, values) / np.bincount(labels).clip(1)


def _bin_colours(picture: Array) -> Array:
    luma, blue, red = picture
    levels = [luma * (_LEVELS / 256), blue / 14 + _LEVELS / 2, red / 14 + _LEVELS / 2]
    luma, blue, red = (level.clip(0, _LEVELS - 1).astype(np.int16) for level in levels)
    return (luma * _LEVELS + blue) * _LEVELS + red


def _to_rgb(picture: Array) -> Array:
    luma, blue, red = picture
    green = luma - (0.299 * red + 0.114 * blue) / 0.587
    return np.dstack([luma + red, green, luma + blue]).clip(0, 255).astype(np.uint8)


def keep_numbers(blobs: Array, backward: Array, before: Array, last: int) -> tuple[Array, int]:
    """Give each blob the number that most of its features had, or else the next after `last`."""
    middles = (slice(STEP // 2, None, STEP),) * 2
    own, old = blobs[middles], before[middles]
    came = carry(old, backward[: own.shape[0], : own.shape[1]], order=0)
    numbers = np.zeros(blobs.max() + 1, np.int32)
    for blob in range(1, len(numbers)):
        if len(votes := came[(own == blob) & (came > 0)]):
            values, counts = np.unique(votes, return_counts=True)
            numbers[blob] = values[counts.argmax()]
        elif (blobs == blob).any():
            numbers[blob] = last = last + 1
    return numbers[blobs], last
