"""``modeseek motion`` on a video."""

from pathlib import Path
from typing import TextIO

import numpy as np

import modeseek as ms
from modeseek import workflows
from modeseek._core.arrays import Array
from modeseek.cli._console import compile_notice, count, progress_bar, report
from modeseek.io import video
from modeseek.motion import FeatureTracks


def save_moving_objects(
    clip: ms.io.Video, output: Path, overlay: Path | None, tracks: Path | None
) -> None:
    """Write a folder of masks and whichever other outputs are named, and say what was found."""
    if output.suffix and not output.is_dir():
        raise ValueError(f"{output}: the masks of a video go in a folder, such as masks/")
    for other in (overlay, tracks):
        if other and other.resolve().is_relative_to(output.resolve()):
            raise ValueError(f"{other} is inside {output}, which is for the masks alone")
    n_frames = last = 0
    protected = workflows.Protected([clip.path, *clip.files()])
    with (
        workflows.Drafts(protected) as drafts,
        compile_notice(),
        progress_bar(clip.path.name) as advance,
    ):
        folder = drafts.open_folder(output, workflows.MASK_NAMES)
        film = overlay and drafts.enter_context(
            workflows.Overlay(drafts.open(overlay, video.VIDEO_SUFFIXES))
        )
        table = tracks and drafts.enter_context(
            drafts.open(tracks, (".csv",)).open("w", encoding="ascii", newline="")
        )
        with ms.report_progress(lambda _share: None):  # the bar is for the film, not its stages
            for frame, labels in workflows.label_frames(clip):
                workflows.write_mask(folder, frame.number, labels)
                if film:
                    film.add(frame, ms.draw.objects(frame.pixels, labels))
                if table:
                    if not n_frames:
                        features = FeatureTracks(frame.pixels)
                        table.write("track,frame,x,y,label\n")
                    _write_features(table, frame.number, *features.update(frame.pixels), labels)
                n_frames, last = n_frames + 1, max(last, int(labels.max()))
                advance(workflows.find_share_done(clip, frame))
    found = count(last, "moving object") if last else "nothing moves"
    report(
        f"{clip.name}: {found} in {count(n_frames, 'frame')}"
        + ", so the masks are empty" * (not last)
    )


def _write_features(
    table: TextIO, frame: int, numbers: Array, points: Array, labels: Array
) -> None:
    columns, rows = points.astype(int).T
    cells = np.column_stack([numbers, np.full(len(points), frame), points, labels[rows, columns]])
    np.savetxt(table, cells, "%d,%d,%.2f,%.2f,%d")
