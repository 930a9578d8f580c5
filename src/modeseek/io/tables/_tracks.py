"""Writing tracks: as CSV with speeds and distances, or in MOT's format."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import SupportsFloat

from modeseek._core.checks import check_positive
from modeseek._core.docs import documented
from modeseek.io.files import PathLike, check_suffix, staged
from modeseek.tracking import TrackState, by_number

TRACK_SUFFIXES = (".csv", ".txt")

_HEADER = "frame,time,target,x,y,width,height,angle,score,lost,center_x,center_y,speed,distance\n"


class TrackFormat:
    """Turns each frame's states into lines, and keeps how far each target has gone."""

    def __init__(self, suffix: str, pixel_size: float | None = None) -> None:
        self._is_mot = suffix.lower() == ".txt"
        self._unit = 1.0 if pixel_size is None else check_positive("pixel_size", pixel_size)
        self.header = "" if self._is_mot else _HEADER
        self._last: dict[int, tuple[float, complex, float]] = {}  # its time, centre and distance

    def format(
        self, frame: int, time: float, states: Mapping[int, TrackState], pixel_aspect: float = 1
    ) -> str:
        if self._is_mot:
            return "".join(_format_mot(frame, *item) for item in states.items() if not item[1].lost)
        lines = []
        for target, state in states.items():
            centre = complex(state.center[0] * pixel_aspect, state.center[1]) * self._unit
            then, there, distance = self._last.get(target, (time, centre, 0.0))
            speed = ""
            if not state.lost:
                speed = f"{abs(centre - there) / (time - then):.6g}" if time > then else ""
                distance += abs(centre - there)
                self._last[target] = time, centre, distance
            lines.append(
                f"{frame},{time:.4f},{target},{','.join(f'{side:.2f}' for side in state.box)},"
                f"{state.angle:.1f},{state.score:.3f},{state.lost:d},"
                f"{centre.real:.6g},{centre.imag:.6g},{speed},{distance:.6g}\n"
            )
        return "".join(lines)


def _format_mot(frame: int, target: int, state: TrackState) -> str:
    x, y, width, height = state.box
    box = f"{x + 1:.2f},{y + 1:.2f},{width:.2f},{height:.2f}"
    return f"{frame + 1},{target},{box},{state.score:.3f},-1,-1,-1\n"


@documented()
def write_track(
    path: PathLike,
    rows: Iterable[tuple[int, SupportsFloat, Sequence[TrackState] | Mapping[int, TrackState]]],
    *,
    pixel_size: float | None = None,
    pixel_aspect: float = 1,
) -> None:
    """Save tracks as the CSV of ``modeseek track``, or with the suffix .txt in MOT's format.

    Parameters
    ----------
    rows : iterable of (int, float, targets)
        Each frame's number, seconds, and a sequence of `TrackState` or a dict of them by number.
    pixel_size : float
        The length of a pixel, for the centres, speeds and distances.
    pixel_aspect : float
        The width of a pixel over its height, for the same.
    """
    lines = TrackFormat(check_suffix(Path(path), TRACK_SUFFIXES), pixel_size)
    with staged(Path(path)) as draft, draft.open("w", encoding="ascii", newline="") as file:
        file.write(lines.header)
        file.writelines(
            lines.format(frame, float(time), by_number(states), pixel_aspect)
            for frame, time, states in rows
        )
