"""Things that resemble the target, and are known not to be it."""

from collections.abc import Iterable
from typing import NamedTuple

SAME = 0.7  # sizes of the target, within which two places are one thing's
_MOST = 6  # that are followed, which bounds the cost of a lost frame
_PATIENCE = 3  # frames for which an unseen one is remembered


class _Path(NamedTuple):
    place: complex
    velocity: complex
    n_missed: int


class LookAlikes:
    """Their paths. A place is x + iy."""

    def __init__(self) -> None:
        self._paths: list[_Path] = []

    def predict(self) -> list[complex]:
        """Step one frame on."""
        self._paths = [
            _Path(place + velocity, velocity, n_missed + 1)
            for place, velocity, n_missed in self._paths
            if n_missed < _PATIENCE
        ]
        return [path.place for path in self._paths]

    def note(self, place: complex, size: float) -> None:
        """Take in that one was seen here."""
        for number, path in enumerate(self._paths):
            if abs(miss := place - path.place) < SAME * size:
                self._paths[number] = _Path(place, path.velocity + miss / 2, 0)
                return
        if len(self._paths) < _MOST:
            self._paths.append(_Path(place, 0j, 0))


def is_taken(place: complex, expected: complex, others: Iterable[complex], size: float) -> bool:
    """Whether a sighting is nearer to where another thing should be than the target."""
    limit = min(SAME * size, abs(place - expected))
    return any(abs(place - other) < limit for other in others)
