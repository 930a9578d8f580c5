"""Running a little of everything, so that its loops are compiled and cached."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import modeseek as ms


def list_first_runs() -> Iterator[tuple[str, Callable[[], None]]]:
    """Each kind of work, and a call that compiles it."""
    yield "images", _run_images
    yield "tables", _run_tables
    yield "films", _run_films


def _run_images() -> None:
    from skimage import data

    photo = data.astronaut()
    for picture in (photo, photo[:160, :160].copy()):  # a large one is shrunk first
        labels = ms.mean_shift_segment(picture)
        ms.draw.boundaries(labels, ms.draw.mean_colors(labels, picture))
    ms.metrics.boundary_f(labels, labels)
    ms.opencv.pyrMeanShiftFiltering(picture, 5, 20)
    ms.extract_foreground(picture, (40, 40, 80, 80))
    ms.mean_shift_edges(picture)
    grey = picture[..., 1].copy()
    for image in (picture, grey, grey * np.uint16(257), grey / np.float32(255)):
        ms.mean_shift_filter(image)
        ms.mean_shift_segment(image)
        ms.measure_regions(ms.mean_shift_segment(image, subject="scene"), image)
        ms.split_touching(image)
        with warnings.catch_warnings(action="ignore"):
            ms.classify_pixels(image, ms.BSplineMixture())


def _run_tables() -> None:
    for n_columns in (2, 3, 5):
        rows = np.random.default_rng(0).normal(size=(25_000, n_columns))
        rows[::2] += 8
        for kind in (
            ms.ModeClustering,
            ms.MeanShift,
            partial(ms.MeanShift, 3),
            ms.FuzzyCMeans,
            ms.GaussianMixture,
        ):
            for some in (rows[:300], rows):
                kind().fit(some).predict(rows[:9])


def _run_films() -> None:
    from skimage import data

    photo = data.astronaut()[:240, :320]
    still = [photo.copy() for _ in range(30)]
    for number, frame in enumerate(still):
        frame[100:130, 8 * number : 8 * number + 30] = 0, 255, 0
    ms.track([*still[:3], 0 * photo], (0, 100, 30, 30))
    for frames in (still, [np.roll(photo, 20 * number, axis=1) for number in range(6)]):
        list(ms.moving_objects(frames))
