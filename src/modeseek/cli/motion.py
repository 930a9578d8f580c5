"""``modeseek motion``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import modeseek as ms
from modeseek import workflows
from modeseek._core.checks import OptionError
from modeseek._core.options import given
from modeseek.cli._console import compile_notice, count, report
from modeseek.cli._options import Frames, TableReading
from modeseek.io import images, tables

_TRACK_FILES = (".npz", ".mat", ".tsv", ".txt", ".csv", ".xlsx", ".parquet", ".gz")


def motion(
    source: Annotated[
        Path,
        Parameter(help="A video, or feature tracks in NPZ, NPY, a table or a Hopkins MAT file."),
    ],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    overlay: Path | None = None,
    tracks: Path | None = None,
    n_motions: Annotated[int | None, Parameter(alias="--motions")] = None,
    plot: Path | None = None,
    frame: Path | None = None,
    random_state: int | None = None,
    frames: Frames = Frames(),
    reading: TableReading = TableReading(),
) -> None:
    """Find what moves in a video, or sort feature tracks by the rigid motion that they follow.

    Parameters
    ----------
    output
        For a video, a folder for a label image of each frame. For feature tracks, a table of each
        one's label, from 0 for the motion with the most.
    overlay
        A copy of the video with what moves tinted, as MP4 or WebM.
    tracks
        A CSV of features followed through the video, with the label under each.
    n_motions
        For feature tracks: how many, the background being one. Found if not given.
    plot
        A picture of the feature tracks, as PNG, SVG or PDF.
    frame
        The video's first frame, to draw them over.
    random_state
        The seed of the motions that are tried.
    """
    for_films = given(overlay=overlay, tracks=tracks, **asdict(frames))
    for_tracks = given(
        n_motions=n_motions, plot=plot, frame=frame, random_state=random_state, **asdict(reading)
    )
    suffix = source.suffix.lower()
    is_film = not (
        suffix in _TRACK_FILES
        or (suffix == ".npy" and output.suffix.lower() in tables.TABLE_SUFFIXES)
    )
    for name in for_tracks if is_film else for_films:
        raise OptionError(
            f"{name} is for "
            f"{'feature tracks, not a video' if is_film else 'a video, not feature tracks'}"
        )
    if is_film:
        from modeseek.cli._moving_objects import save_moving_objects

        save_moving_objects(
            ms.io.read_video(source, **given(**asdict(frames))), output, overlay, tracks
        )
        return
    import numpy as np

    if frame and not plot:
        raise OptionError("frame needs --plot")
    with workflows.Drafts(workflows.Protected([source, frame])) as drafts, compile_notice():
        table, picture = (
            drafts.open(output, tables.TABLE_SUFFIXES),
            plot and drafts.open(plot, images.FIGURE_SUFFIXES),
        )
        given_tracks = ms.io.read_trajectories(source, **given(**asdict(reading)))
        backdrop = ms.io.read_image(frame) if frame else None
        labels = ms.segment_motion(
            given_tracks.points, n_motions, **given(random_state=random_state)
        )
        ms.io.write_table(table, {"track": given_tracks.names, "label": labels})
        if picture:
            ms.io.write_figure(
                picture, ms.draw.plot_trajectories(given_tracks.points, labels, frame=backdrop)
            )
    sizes = ", ".join(f"{size:,}" for size in np.bincount(labels[labels >= 0]))
    found = f"{count(len(labels), 'track')} in {count(labels.max() + 1, 'motion')}"
    report(f"{source}: {found}, of {sizes}")
