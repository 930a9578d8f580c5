"""A track's rows, written as they come, and kept under another name if the work stops early."""

import sys
import threading
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Self, TextIO

from modeseek.cli._console import USER_ERRORS, count, describe, rescues
from modeseek.io import TimedFrame
from modeseek.io.files import check_suffix
from modeseek.io.tables import TRACK_SUFFIXES, TrackFormat
from modeseek.tracking import TrackState
from modeseek.workflows import Drafts, Protected

_MAX_LISTED = 6  # targets, so that the summary fits a line


class TrackLog:
    """Writes to a draft of `output`, or for a live source to `output` itself."""

    def __init__(
        self,
        output: Path,
        drafts: Drafts,
        protected: Protected,
        pixel_size: float | None,
        *,
        is_live: bool,
    ) -> None:
        self._path = self._kept = None if str(output) == "-" else output
        if self._path and is_live:
            check_suffix(output, TRACK_SUFFIXES)
            protected.claim(output)
        elif self._path:
            self._path, self._kept = (
                drafts.open(output, TRACK_SUFFIXES),
                output.with_suffix(f".partial{output.suffix}"),
            )
            protected.claim(self._kept)
        self._format = TrackFormat(output.suffix, pixel_size)
        self._file: TextIO | None = (
            None  # opened at the first row, so a failure before costs nothing
        )
        self._lock, self._is_stopped = (
            threading.Lock(),
            False,
        )  # an interrupt comes on another thread
        self._last: tuple[int, float] | None = None
        self.n_frames, self._n_lost = 0, Counter[int]()

    def __enter__(self) -> Self:
        rescues.append(self.keep_rows)
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        rescues.remove(self.keep_rows)
        if error is None or self._last is None:
            self._close()
            return
        kept = self.keep_rows()
        if isinstance(error, USER_ERRORS):
            raise ValueError(f"{describe(error)}; {kept}") from error

    def add(self, frame: TimedFrame, states: Mapping[int, TrackState]) -> None:
        """Write one frame's rows, unless the work has been stopped."""
        with self._lock:
            if self._is_stopped:
                return
            if self._file is None:
                self._file = (
                    self._path.open("w", encoding="ascii", newline="") if self._path else sys.stdout
                )
                self._file.write(self._format.header)
            self._file.write(
                self._format.format(
                    frame.number, float(frame.time), states, float(frame.pixel_aspect)
                )
            )
            if self._path == self._kept:
                self._file.flush()
            self._last = frame.number, float(frame.time)
        self.n_frames += 1
        self._n_lost.update({number: int(state.lost) for number, state in states.items()})

    def summarise(self) -> str:
        """The frames, and in how many the targets were lost."""
        losses = [f"; target {target} was lost in {n:,}" for target, n in self._n_lost.items() if n]
        if len(losses) > _MAX_LISTED:
            losses = [f"; {len(losses)} were lost at times"]
        found = count(len(self._n_lost), "target") if self._n_lost else "no target was found"
        return f"{found} in {count(self.n_frames, 'frame')}{''.join(losses)}"

    def keep_rows(self) -> str:
        """Stop, and say where the rows so far are."""
        with self._lock:
            if self._last is None:
                return "no frame was tracked"
            stop = f"stopped after frame {self._last[0]} ({self._last[1]:.2f} s)"
            try:
                self._close()
                if self._path and self._kept and self._path != self._kept:
                    self._path.replace(self._kept)
            except OSError as error:
                return f"{stop}, and the rows so far could not be kept: {error.strerror}"
            return f"{stop}, and the rows so far are in {self._kept or 'the output'}"

    def _close(self) -> None:
        self._is_stopped = True
        if self._file and self._path:
            self._file.close()
