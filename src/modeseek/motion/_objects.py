"""From frames to labels, shot by shot, by the method that the camera allows."""

import itertools
import math
import os
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modeseek._compile.jit import index, kernel
from modeseek._core.arrays import Array
from modeseek._core.docs import documented
from modeseek._core.threads import read_ahead
from modeseek._video.background import N_SAMPLES, Background, Foreground
from modeseek._video.pictures import Shrinker
from modeseek.io.video import read_video
from modeseek.motion._still_camera import Numbering

_AHEAD = 120  # pictures that are held, to learn a background or an object's colours
_PATIENCE = 4  # pictures in a row that do not fit the background, after which the shot is over
_LEAST_SHOT = 3  # pictures, in fewer of which nothing is said to move
_REMEMBERED = 10  # pictures, at most, for which a missed object keeps its number
_THUMBNAIL = 200  # cells, by which a cut is told
_CUT = 0.35  # the correlation of two thumbnails under which they are different scenes,
_LEAST_CHANGE = 12.0  # if most cells differ by so many levels
_NO_SHAKE = 0.0, 0.0


@documented()
def moving_objects(
    frames: Iterable[ArrayLike] | str | os.PathLike[str], *, n_jobs: int | None = None
) -> Iterator[NDArray[np.int32]]:
    """A label image for each frame: 0 for the background, and a number for each thing that moves.

    Before a still camera, the background is the modes of each pixel's values. Before a moving one,
    features are followed, and those that do not move with the rest are spread along mean-shift
    regions. Which applies is found anew after each cut. Memory does not grow with the film.

    Parameters
    ----------
    frames : iterable of arrays, or path
        Grey or RGB, all of one size and type; or a video, as `io.read_video` takes.

    Yields
    ------
    (rows, columns) array of int32
        An object keeps its number from frame to frame.

    Examples
    --------
    >>> frames = np.zeros((30, 60, 160), np.uint8)
    >>> for number, frame in enumerate(frames):
    ...     frame[20:40, 4 * number : 4 * number + 20] = 200
    >>> labels = list(moving_objects(frames))
    >>> labels[10][30, [20, 50, 80]]
    array([0, 1, 0], dtype=int32)
    """
    rest = iter(read_video(frames) if isinstance(frames, str | os.PathLike) else frames)
    if (first := next(rest, None)) is None:
        raise ValueError("there are no frames")
    shrink = Shrinker(first)
    film = _Film(map(shrink, itertools.chain([first], rest)), n_jobs)
    for labels, shake in film.label():
        right, down = (round(shrink.block * along) for along in shake)
        yield _enlarge(labels, shrink.block, right, down, shrink.shape)


class _Film:
    """Pictures, of which the next few can be looked at before they are labelled."""

    def __init__(self, pictures: Iterator[Array], n_jobs: int | None) -> None:
        self._rest, self._n_jobs = pictures, n_jobs
        self._ahead: deque[Array] = deque()
        self._last_number, self._last_labels = 0, np.empty((0, 0), np.int32)

    def label(self) -> Iterator[tuple[Array, tuple[float, float]]]:
        while shot := self._look_ahead():
            if len(shot) < _LEAST_SHOT:
                yield np.zeros(self._ahead.popleft().shape[1:], np.int32), _NO_SHAKE
                continue
            spread = np.unique(np.linspace(0, len(shot) - 1, N_SAMPLES).astype(int))
            background = Background.of_film(shot[at] for at in spread)
            if background is None:
                yield from self._label_moving(shot)
            else:
                del shot
                yield from self._label_still(background)

    def _look_ahead(self) -> list[Array]:
        """The next pictures, up to a cut."""
        self._ahead.extend(itertools.islice(self._rest, _AHEAD - len(self._ahead)))
        shot = list(self._ahead)
        thumbnails = itertools.pairwise(map(_make_thumbnail, shot))
        return shot[: next((at for at, pair in enumerate(thumbnails, 1) if _is_cut(*pair)), None)]

    def _label_still(self, background: Background) -> Iterator[tuple[Array, tuple[float, float]]]:
        numbering = Numbering(self._last_number)
        for foreground in read_ahead(self._separate(background), self._n_jobs):
            yield from numbering.add(foreground)
        yield from numbering.finish()
        self._last_number, self._last_labels = numbering.last, np.empty((0, 0), np.int32)

    def _separate(self, background: Background) -> Iterator[Foreground]:
        """Until several pictures in a row do not fit. Those are left for the next shot."""
        misfits: list[Array] = []
        n_done = 0
        while (
            picture := self._ahead.popleft() if self._ahead else next(self._rest, None)
        ) is not None:
            if (foreground := background.separate(picture)) is None:
                misfits.append(picture)
                if len(misfits) < _PATIENCE:
                    continue
                if n_done:
                    self._ahead.extendleft(reversed(misfits))
                    return
            yield from map(_leave_blank, misfits)
            if foreground is None:
                return
            yield foreground
            misfits, n_done = [], n_done + 1
        yield from map(_leave_blank, misfits)

    def _label_moving(self, shot: list[Array]) -> Iterator[tuple[Array, tuple[float, float]]]:
        from modeseek.motion._moving_camera import find_blobs, keep_numbers, look_at

        # The last few wait for the next stretch, so that it is never too short to follow.
        count = len(shot) if len(shot) < _AHEAD else len(shot) - _LEAST_SHOT
        looks = look_at(shot, self._n_jobs)
        labels: Array = (
            self._last_labels if self._last_labels.size else np.zeros(shot[0].shape[1:], np.int32)
        )
        memory: Array = labels
        for at, (look, blobs) in enumerate(zip(looks[:count], find_blobs(looks), strict=False)):
            labels, self._last_number = keep_numbers(
                blobs, look.backward, memory, self._last_number
            )
            # An object that is missed for a moment takes its number back where it was.
            memory = np.where(labels > 0, labels, memory) if at % _REMEMBERED else labels
            self._ahead.popleft()
            yield labels, _NO_SHAKE
        self._last_labels = labels if count < len(shot) else np.empty((0, 0), np.int32)


def _leave_blank(picture: Array) -> Foreground:
    return Foreground(picture, np.zeros(picture.shape[1:], np.int32), 0, _NO_SHAKE)


def _make_thumbnail(picture: Array) -> Array:
    step = int(math.sqrt(picture[0].size / _THUMBNAIL) / 4) + 1
    luma = picture[0, ::step, ::step]
    n_rows, n_columns = (max(side // 4, 1) for side in luma.shape)
    sums = np.add.reduceat(
        np.add.reduceat(luma, np.arange(n_rows) * 4), np.arange(n_columns) * 4, 1
    )
    return sums[: max(n_rows - 1, 1), : max(n_columns - 1, 1)].ravel() / 16


def _is_cut(before: Array, after: Array) -> bool:
    if np.count_nonzero(np.abs(after - before) > _LEAST_CHANGE) < before.size / 3:
        return False
    before, after = before - before.mean(), after - after.mean()
    return bool(before @ after <= _CUT * math.sqrt((before @ before) * (after @ after)))


@kernel
def _enlarge(labels: Array, block: int, right: int, down: int, shape: tuple[int, int]) -> Array:
    """Labels at the frame's size, moved as the camera shook."""
    enlarged, columns = np.empty(shape, np.int32), np.empty(shape[1], np.uint32)
    for column in range(shape[1]):
        columns[column] = min(max(column - right, 0) // block, labels.shape[1] - 1)
    for row in range(shape[0]):
        source, line = labels[min(max(row - down, 0) // block, len(labels) - 1)], enlarged[row]
        for column in range(shape[1]):
            line[column] = source[index(columns[column])]
    return enlarged
