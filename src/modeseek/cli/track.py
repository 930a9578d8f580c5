"""``modeseek track``."""

import math
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import modeseek as ms
from modeseek import workflows
from modeseek._core.checks import OptionError
from modeseek._core.options import TrackKernel, TrackMethod, given
from modeseek.cli._console import compile_notice, progress_bar, report, say
from modeseek.cli._options import Frames, parse_numbers
from modeseek.io import video


@Parameter(name="*", group="Tracker")
@dataclass(frozen=True, kw_only=True)
class Tracker:
    """How to track.

    Parameters
    ----------
    method
        Fused follows size and turn, and finds a lost target again. Classic is the quickest.
    kernel
        How the classic and particle methods weight pixels.
    random_state
        The seed of the particles.
    moving
        Start a target for each thing that moves before a still camera.
    count
        The same, for an arena with so many animals.
    n_jobs
        Threads. Every core if not given.
    """

    method: TrackMethod | None = None
    kernel: TrackKernel | None = None
    random_state: int | None = None
    moving: bool = False
    count: int | None = None
    n_jobs: int | None = None


def track(
    source: Annotated[
        str,
        Parameter(
            help="A video, a folder of frames, a TIFF or NPY stack; or live, "
            "a stream's address, camera, camera:1, or - for standard input.",
            allow_leading_hyphen=True,
        ),
    ],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", allow_leading_hyphen=True)],
    box: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    boxes: Path | None = None,
    overlay: Path | None = None,
    paths: Path | None = None,
    pixel_size: float | None = None,
    encoding: str | None = None,
    frames: Frames = Frames(),
    tracker: Tracker = Tracker(),
) -> None:
    """Follow objects through a video.

    Parameters
    ----------
    output
        A row for each frame and target: a CSV, a .txt in MOT's format, or - for standard output.
    box
        x,y,width,height in pixels, from 0 at the top left. Give it again for each further target.
    boxes
        A table of frame,target,x,y,width,height. A target's first row starts it, and later ones
        correct it.
    overlay
        A copy of the video with the boxes drawn on it, as MP4 or WebM.
    paths
        A picture of the targets' paths on the first frame.
    pixel_size
        The length of a pixel, in the unit wanted for centres, speeds and distances.
    encoding
        Of --boxes, such as utf-16. UTF-8 if not given.
    """
    from modeseek.cli._track_log import TrackLog

    if not (box or boxes or tracker.moving or tracker.count is not None):
        raise OptionError("box, --boxes, --moving or --count must say what to follow")
    clip = ms.io.read_video(source, **given(**asdict(frames)))
    starts = ms.io.read_starts(boxes, **given(encoding=encoding)) if boxes else []
    for number, text in enumerate(
        box or (), max((start.target for start in starts), default=0) + 1
    ):
        starts.append(
            ms.io.Start(clip.start, number, parse_numbers("box", text, "x,y,width,height"))
        )
    protected, stall = workflows.Protected([*clip.files(), boxes]), None
    with (
        workflows.Drafts(protected) as drafts,
        compile_notice(),
        progress_bar(None if clip.address else Path(source).name) as advance,
    ):
        picture = paths and drafts.open(paths, (".png", ".jpg", ".jpeg"))
        film = overlay and drafts.enter_context(
            workflows.Overlay(drafts.open(overlay, video.VIDEO_SUFFIXES))
        )
        log = drafts.enter_context(
            TrackLog(output, drafts, protected, pixel_size, is_live=bool(clip.address))
        )
        centres: dict[int, list[tuple[float, float]]] = defaultdict(list)
        try:
            for frame, states in workflows.follow_targets(
                clip, starts, say, **given(**asdict(tracker))
            ):
                if frame.number == clip.start:
                    first = frame.pixels
                log.add(frame, states)
                if film:
                    film.add(frame, ms.draw.targets(frame.pixels, states))
                for number, state in states.items() if picture else ():
                    centres[number].append((math.nan, math.nan) if state.lost else state.center)
                advance(workflows.find_share_done(clip, frame))
        except video.StalledError as error:
            if not log.n_frames:
                raise
            stall = f"{error}; {log.keep_rows()}"
        if picture:
            ms.io.write_image(picture, ms.draw.paths(first, centres))
    if stall:
        raise ValueError(stall)
    ended = "; the stream ended" if clip.address and frame.number != clip.end else ""
    (say if str(output) == "-" else report)(f"{clip.name}: {log.summarise()}{ended}")
