"""Following targets through a video, and saving what moves in one."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import modeseek as ms
from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError
from modeseek._core.threads import read_ahead
from modeseek.io import Start, TimedFrame, Video

MASK_NAMES = "mask_" + "[0-9]" * 6 + "*.png"

_MOST_SURVEYED = 3000  # frames, among which those of the first background are spread
_SURVEYED_FOR_BOXES = 400  # as a target need not move to be followed


def follow_targets(
    clip: Video, starts: Sequence[Start], tell: Callable[[str], None], **options: Any
) -> Iterator[tuple[TimedFrame, dict[int, ms.TrackState]]]:
    """Each frame and its targets. `options` are `MultiTracker`'s, and `tell` hears of surprises."""
    waiting = deque(sorted(starts))
    if waiting and waiting[0].frame < clip.start:
        raise ValueError(f"{waiting[0].source}: frame {waiting[0].frame} is before --start")
    is_finding = options.get("moving") or options.get("count")
    samples = _sample(clip, _MOST_SURVEYED if is_finding else _SURVEYED_FOR_BOXES)
    tracker = ms.MultiTracker(background=samples, **options)
    n_frames = n_still = 0
    for frame in clip.timed() if clip.address else read_ahead(clip.timed(), options.get("n_jobs")):
        tracker.update(frame.pixels)
        while waiting and waiting[0].frame == frame.number:
            start = waiting.popleft()
            try:
                tracker.add(frame.pixels, start.box, start.target)
            except OptionError as error:
                raise ValueError(f"{start.source}: {error}") if start.source else error from None
        n_frames, n_still = n_frames + 1, n_still + tracker.is_camera_still
        yield frame, tracker.states
    if waiting and clip.end is None:
        tell(f"{waiting[0].source}: frame {waiting[0].frame} is past the last, {frame.number}")
    if is_finding and n_still < n_frames / 2:
        tell("the camera moves, so little was found; give a --box, or use modeseek motion")


def label_frames(clip: Video) -> Iterator[tuple[TimedFrame, Array]]:
    """Each frame and the labels of what moves. A file is read twice, so no frames pile up."""
    ahead, behind = itertools.tee(clip.timed()) if clip.address else (clip.timed(), clip.timed())
    labels = ms.moving_objects(frame.pixels for frame in ahead)
    return read_ahead((frame, found) for found, frame in zip(labels, behind, strict=False))


def write_mask(folder: Path, number: int, labels: Array) -> None:
    """Save one frame's labels under its number."""
    ms.io.write_labels(folder / f"mask_{number:06}.png", labels)


class Overlay(ExitStack):
    """A copy of a video, whose size and times are those of the frames given."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._add: Any = None

    def add(self, frame: TimedFrame, picture: Array) -> None:
        if self._add is None:
            self._add = self.enter_context(
                ms.io.write_video(self._path, pixel_aspect=frame.pixel_aspect)
            )
            self._first_time = frame.time
        self._add(picture, frame.time - self._first_time)


def find_share_done(clip: Video, frame: TimedFrame) -> float:
    """From 0 to 1, or 0 if the length is not known."""
    last = clip.end or frame.n_frames
    return (frame.number - clip.start) / max(last - clip.start, 1) if last else 0.0


def _sample(clip: Video, most: int) -> Iterator[Array]:
    """Frames from all through a file. Any damage is left for the real pass to tell of."""
    from modeseek._video.background import N_SAMPLES

    layouts = set()
    with suppress(ValueError):
        for frame in (
            () if clip.address else itertools.islice(replace(clip, end=None).timed(), most)
        ):
            layouts.add((frame.pixels.shape, frame.pixels.dtype))
            if len(layouts) > 1:
                return
            length = min((frame.n_frames or most) - clip.start, most)
            if (frame.number - clip.start) % max(length // N_SAMPLES, 1) == 0:
                yield frame.pixels
