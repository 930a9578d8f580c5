"""Scenes, cells, tables and films at a usual size and ten times that, through each interface."""

import contextlib
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from skimage import data

import modeseek as ms

from corners import picture, table
from harness import duration, heading, load_cases, row, run_measured, seconds
from viewer import viewing


class Job(NamedTuple):
    """A call, and the command that does the same from files in the working folder."""

    call: Callable[[], object]
    command: str
    view: tuple[str, ...] | None = None  # a tab to open, or a menu and its choice


def mirrored(image, n_pixels):
    side = round(n_pixels**0.5)
    return np.pad(image[:side, :side], (0, max(side - len(image), 0)), "symmetric")


def save_scene(scale):
    rgb = picture(round(1000 * scale**0.5)).astype(np.uint16)
    image = 8 * np.dstack([rgb, 255 - rgb[..., 1]])
    ms.io.write_image("scene.tif", image)
    return image


def scene(scale):
    """a four-band scene of 1 MP, to measured polygons"""
    image = save_scene(scale)

    def call():
        labels = ms.mean_shift_segment(image)
        return ms.measure_regions(labels, image), ms.region_outlines(labels)

    return Job(call, "segment scene.tif -o out.tif --outlines out.gpkg --simplify 1", ())


def land_cover(scale):
    """classes for its regions, from examples"""
    image = save_scene(scale)
    labels, training = ms.mean_shift_segment(image), np.zeros(image.shape[:2], np.int32)
    training[::40, ::40] = 1 + image[::40, ::40, 0] // 700
    ms.io.write_labels("regions.tif", labels)
    ms.io.write_labels("examples.tif", training)
    return Job(
        partial(ms.classify_regions, labels, image, training),
        "classify-regions scene.tif --regions regions.tif --training examples.tif -o out.tif",
    )


def nuclei(scale):
    """nuclei in 1 MP"""
    ms.io.write_image("cells.tif", image := mirrored(data.coins()[:300, :300], 1e6 * scale))
    return Job(
        partial(ms.split_touching, image),
        "split cells.tif -o out.tif --table out.csv",
        ("Objects",),
    )


def nuclei_scores(scale):
    """their object F1"""
    labels = ms.split_touching(mirrored(data.coins()[:300, :300], 1e6 * scale))
    ms.io.write_labels("found.tif", labels)
    ms.io.write_labels("truth.tif", truth := np.roll(labels, 2, axis=0))
    return Job(partial(ms.metrics.object_f1, truth, labels), "score found.tif truth.tif")


def time_lapse(scale):
    """nuclei in 10 frames of 300 x 300"""
    frames = np.array([np.roll(data.coins()[:300, :300], n, 1) for n in range(10 * scale)])
    tifffile.imwrite("lapse.tif", frames, imagej=True, metadata={"axes": "TYX"})
    return Job(lambda: list(map(ms.split_touching, frames)), "split lapse.tif -o out.tif")


def rows(scale, suffix):
    points = table(20_000 * scale)
    ms.io.write_table(f"rows.{suffix}", dict(zip("abcd", points.T, strict=True)))
    return Job(
        partial(ms.ModeClustering().fit, points), f"cluster rows.{suffix} -o out.{suffix}", ()
    )


def text_table(scale):
    """`ModeClustering` on 20,000 x 4, in CSV"""
    return rows(scale, "csv")


def parquet_table(scale):
    """the same in Parquet"""
    return rows(scale, "parquet")._replace(view=None)


def save_film(frames):
    with ms.io.write_video("film.mp4") as add:
        for number, frame in enumerate(frames):
            add(frame, number / 30)
    return list(ms.io.read_video("film.mp4"))


def draw_herd(n_animals, n_frames):
    """Each circles its own place in a grid."""
    places = np.indices((8, 5)).reshape(2, -1).T[:n_animals] * (78, 68) + 44
    turns = np.arange(100) * (2 * np.pi / 50) + np.arange(n_animals)[:, None]
    paths = places[:, None] + 22 * np.dstack([np.cos(turns), np.sin(turns)])
    return save_film(load_cases().herd(paths, shape=(360, 640))[0] * (n_frames // 100))


def follow(frames):
    tracker = ms.MultiTracker(moving=True, background=frames[:: len(frames) // 25 + 1])
    return list(map(tracker.update, frames))


def long_film(scale):
    """4 targets with no box, in 100 frames of 640 x 360"""
    return Job(
        partial(follow, draw_herd(4, 100 * scale)),
        "track film.mp4 --moving -o out.csv",
        ("Follow", "all that moves, as targets"),
    )


def crowded_film(scale):
    """the same, with ten times the targets"""
    return long_film(1)._replace(call=partial(follow, draw_herd(4 * scale, 100)))


def still_camera(scale):
    """what moves in those frames"""
    frames = draw_herd(4, 100 * scale)
    return Job(
        lambda: sum(labels.any() for labels in ms.moving_objects(frames)),
        "motion film.mp4 -o masks/",
        ("Follow", "all that moves, as masks"),
    )


def moving_camera(scale):
    """what moves in 20 frames of a pan"""
    cases = load_cases()
    path = cases.line((60, 150), (420, 120), 20 * scale)
    frames = save_film(cases.herd([path], shape=(270, 480), pan=4)[0])
    return Job(
        lambda: sum(labels.any() for labels in ms.moving_objects(frames)),
        "motion film.mp4 -o masks/",
    )


def rigid_motions(scale):
    """the motions of 300 feature tracks with gaps"""
    tracks = load_cases().rigid_tracks([100 * scale] * 3)[0]
    tracks[::3, :6] = np.nan
    np.savez("tracks.npz", trajectories=tracks)
    return Job(partial(ms.segment_motion, tracks), "motion tracks.npz -o out.csv")


def track_scores(scale):
    """MOTA and IDF1 of 20 targets in 500 frames"""
    frame, target = np.indices((500 * scale, 20)).reshape(2, -1)
    sides = np.full((len(frame), 2), 30)
    truth = np.c_[frame, 1 + target + 20 * (frame // 250), 40 * target, frame % 250, sides] * 1.0
    found = truth + np.array([0, 0, 2, 1, 0, 0])
    for name, boxes in (("truth.csv", truth), ("found.csv", found)):
        np.savetxt(name, boxes, "%g", ",", header="frame,target,x,y,width,height", comments="")
    return Job(
        lambda: (ms.metrics.mota(truth, found), ms.metrics.idf1(truth, found)),
        "score found.csv truth.csv",
    )


JOBS = (
    *(scene, land_cover, nuclei, nuclei_scores, time_lapse, text_table, parquet_table),
    *(long_film, crowded_film, still_camera, moving_camera, rigid_motions, track_scores),
)


def time_viewer(job):
    """From starting the viewer until it offers the result."""
    start, (command, name, *_) = time.perf_counter(), job.command.split()
    with viewing(Path(name).resolve()) as page:
        if len(job.view) == 1:
            page.get_by_role("tab", name=job.view[0]).click()
        elif job.view:
            page.get_by_label(job.view[0], exact=True).click()
            page.get_by_role("option", name=job.view[1], exact=True).click()
        page.wait_for_selector(f".command:has-text('{command}')", timeout=300_000)
        page.wait_for_selector(".busy", state="hidden", timeout=300_000)
        return time.perf_counter() - start


def growth(jobs=JOBS):
    heading(
        "A usual size, and ten times that", "job", "function", "command", "peak memory", "viewer"
    )
    for prepare in jobs:
        figures = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                job = prepare(scale)
                call = seconds(job.call, budget=0.5, warm=scale == 1)
                line = ["-m", "modeseek", *job.command.split()]
                taken, peak = min(run_measured(line) for _ in range(1 + (scale == 1)))
                viewed = "" if job.view is None else duration(time_viewer(job))
            figures.append((duration(call), duration(taken), f"{peak:,.0f} MB", viewed))
        row(
            prepare.__doc__, *("; ".join(filter(None, pair)) for pair in zip(*figures, strict=True))
        )
