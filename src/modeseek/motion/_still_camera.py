"""What moves before a still camera: the foreground, shared out among numbered silhouettes."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from modeseek._compile.jit import index, kernel
from modeseek._core.arrays import Array
from modeseek._video.background import Foreground
from modeseek.tracking import Crowd

_LAG = 10  # frames by which labels wait, so that a newcomer can prove to be an old acquaintance
_LEAST_SEEN = 3  # frames, short of which a newcomer was a flicker


class _Waiting(NamedTuple):
    foreground: Foreground
    owners: Array
    members: list[tuple[int | None, Any]]  # each owner's number, if it has one yet, and itself


class Numbering:
    """Turns foregrounds into labels that last, a few frames late."""

    def __init__(self, last: int) -> None:
        self.last, self._crowd = last, Crowd()
        self._waiting: deque[_Waiting] = deque()

    def add(self, foreground: Foreground) -> Iterator[tuple[Array, tuple[float, float]]]:
        """Take in a frame, and give the labels and shake of any that has waited long enough."""
        self._crowd.update(foreground)
        members = [(one.identity.number, one) for one in self._crowd.present]
        self._waiting.append(
            _Waiting(foreground._replace(picture=np.empty(0)), self._crowd.owners, members)
        )
        if len(self._waiting) > _LAG:
            yield self._label(self._waiting.popleft())

    def finish(self) -> Iterator[tuple[Array, tuple[float, float]]]:
        """Those that are still waiting."""
        while self._waiting:
            yield self._label(self._waiting.popleft())

    def _label(self, waiting: _Waiting) -> tuple[Array, tuple[float, float]]:
        numbers = [0]
        for number, one in waiting.members:
            is_real = one in self._crowd.members or (one.n_seen >= _LEAST_SEEN and not one.n_idle)
            if number is None and one.identity.number is None and is_real:
                one.identity.number = self.last = self.last + 1
            numbers.append(number or one.identity.number or 0)
        _, blobs, n_blobs, shake = waiting.foreground
        return _paint(blobs, n_blobs, waiting.owners, np.array(numbers, np.int32)), shake


@kernel
def _paint(blobs: Array, n_blobs: int, owners: Array, numbers: Array) -> Array:
    """Each pixel gets its owner's number, or else the commonest in its blob."""
    labels, leaders, leads = (
        np.zeros_like(owners),
        np.zeros(n_blobs + 1, np.int32),
        np.zeros(n_blobs + 1),
    )
    for is_voting in (True, False):
        for row in range(len(blobs) if n_blobs else 0):
            for at in range(blobs.shape[1]):
                blob = index(blobs[row, at])
                if not blob:
                    continue
                number = numbers[index(owners[row, at])]
                if not is_voting:
                    labels[row, at] = number if number else leaders[blob]
                elif number:  # Boyer and Moore's vote
                    leaders[blob] = leaders[blob] if leads[blob] else number
                    leads[blob] += 1 if leaders[blob] == number else -1
    return labels
