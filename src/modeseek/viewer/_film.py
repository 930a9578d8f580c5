"""A video in the viewer: its frames, and what one run has found in them so far."""

import shutil
import tempfile
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import modeseek as ms
from modeseek import workflows
from modeseek._core.options import given
from modeseek.io import Start
from modeseek.viewer._canvas import find_stride
from modeseek.viewer._pictures import to_jpeg
from modeseek.viewer._recipe import Offer, call, call_command, command

_MAX_CLIP_BYTES = 2**30  # of packed frames held in memory


class Clip(NamedTuple):
    """A video's frames, packed small enough to keep and so to scrub through."""

    path: Path
    name: str
    shape: tuple[int, ...]
    pixel_aspect: float
    interval: float  # seconds between frames
    frames: list[bytes]

    @staticmethod
    def load(path: Path, name: str, check: Callable[[], None]) -> "Clip":
        frames, size = [], 0
        for frame in ms.io.read_video(path).timed():
            check()
            stride = find_stride(frame.pixels.shape)
            frames.append(to_jpeg(ms.draw.targets(frame.pixels[::stride, ::stride], [])))
            if (size := size + len(frames[-1])) > _MAX_CLIP_BYTES:
                raise ValueError(
                    f"{name} is too long to scrub through; use modeseek track, or cut it"
                )
        if len(frames) < 2:
            raise ValueError(f"{name} is not an image, a table or a video that modeseek reads")
        return Clip(
            path,
            name,
            frame.pixels.shape,
            float(frame.pixel_aspect),
            float(frame.time) / (len(frames) - 1),
            frames,
        )


class Request(NamedTuple):
    """What the controls ask for."""

    mode: str  # "boxes", "moving" or "masks"
    starts: tuple[Start, ...]
    method: str


@dataclass
class Run:
    """Filled on the working thread, frame by frame, and read on the page's."""

    request: Request
    rows: dict[int, tuple[Fraction, dict[int, ms.TrackState]]] = field(default_factory=dict)
    tinted: dict[int, bytes] = field(default_factory=dict)
    is_stopped: threading.Event = field(default_factory=threading.Event)
    offer: Offer | None = None  # once it has ended

    def work(self, clip: Clip, scratch: Path, check: Callable[[], None]) -> Offer:
        if self.offer is None:
            self.offer = (
                self._find_masks(clip, scratch, check)
                if self.request.mode == "masks"
                else self._track(clip, check)
            )
        return self.offer

    def _track(self, clip: Clip, check: Callable[[], None]) -> Offer:
        mode, starts, method = self.request
        if mode == "boxes" and not starts:
            return Offer("Drag a box round a target on any frame.")
        options: dict[str, Any] = (
            {"moving": True}
            if mode == "moving"
            else given(method=None if method == "fused" else method)
        )
        for frame, states in workflows.follow_targets(
            ms.io.read_video(clip.path), starts, partial(warnings.warn, stacklevel=1), **options
        ):
            check()
            self.rows[frame.number] = frame.time, states
            if self.is_stopped.is_set():
                break
        end = frame.number if frame.number < len(clip.frames) - 1 else None
        rows = [(number, *row) for number, row in self.rows.items()]
        files: dict[str, Any] = {
            "track.csv": partial(ms.io.write_track, rows=rows, pixel_aspect=clip.pixel_aspect)
        }
        if len(starts) == 1 and starts[0][:2] == (0, 1):
            options["box"] = starts[0].box
        elif starts:
            options["boxes"], files["starts.csv"] = (
                "starts.csv",
                partial(_write_starts, starts=starts),
            )
        line = command("track", clip.name, "track.csv", **options, end=end)
        n_targets = len({target for *_, states in rows for target in states})
        n_lost = sum(state.lost for *_, states in rows for state in states.values())
        status = f"Targets: {n_targets:,} in {len(rows):,} frames; lost in {n_lost:,} rows"
        python = f"{call_command(line)}\nresult = ms.io.read_boxes('track.csv')"
        return Offer(status, line, python, files)

    def _find_masks(self, clip: Clip, scratch: Path, check: Callable[[], None]) -> Offer:
        folder, stride, last = Path(tempfile.mkdtemp(dir=scratch)), find_stride(clip.shape), 0
        for frame, labels in workflows.label_frames(ms.io.read_video(clip.path)):
            check()
            if self.is_stopped.is_set():
                return Offer("Stopped")
            workflows.write_mask(folder, frame.number, labels)
            self.tinted[frame.number] = to_jpeg(
                ms.draw.objects(frame.pixels[::stride, ::stride], labels[::stride, ::stride])
            )
            last = max(last, int(labels.max()))
        python = (
            f"for number, result in enumerate({call('moving_objects', repr(clip.name))}):\n"
            "    ms.io.write_labels(f'mask_{number:06}.png', result)"
        )
        files = {
            "masks.zip": lambda path: shutil.make_archive(str(path.with_suffix("")), "zip", folder)
        }
        return Offer(
            f"Moving objects: {last:,}" if last else "Nothing moves",
            command("motion", clip.name, "masks"),
            python,
            files,
        )


def _write_starts(path: Path, starts: tuple[Start, ...]) -> None:
    table = np.array([(start.frame, start.target, *start.box) for start in sorted(starts)], int)
    ms.io.write_table(
        path, dict(zip(("frame", "target", "x", "y", "width", "height"), table.T, strict=True))
    )
