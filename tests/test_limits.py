"""Input past a stated limit is refused by name, before memory is spent on it."""

import resource
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

import modeseek as ms

HUGE = np.broadcast_to(np.uint8(1), (40_000, 40_000))
LONG = np.broadcast_to(np.uint8(1), (2**30 + 1, 2))
LARGE = np.broadcast_to(np.uint8(1), (1100, 1100, 3))


@pytest.fixture(autouse=True)
def _little_more_memory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    if sys.platform != "linux":
        pytest.skip("measures its own memory")
    for module in (ms, ms.io, ms.draw):
        [getattr(module, name) for name in module.__all__]
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, limits)


def read_one_huge_strip():
    tifffile.imwrite("a.tif", np.zeros((2, 2), "u1"), compression="zlib", metadata=None)
    with tifffile.TiffFile("a.tif", mode="r+b") as file:
        for name in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[name].overwrite(60_000)
    ms.io.load_image("a.tif", lazy="auto")


@pytest.mark.parametrize(
    "call",
    [
        lambda: ms.mean_shift_filter(HUGE),
        lambda: ms.mean_shift_segment(HUGE),
        lambda: ms.classify_pixels(HUGE, ms.FuzzyCMeans(2)),
        lambda: ms.region_outlines(HUGE),
        lambda: ms.io.write_labels("a.tif", HUGE),
        lambda: ms.metrics.boundary_f(HUGE, HUGE),
        lambda: ms.opencv.meanShift(HUGE, (0, 0, 5, 5), (1, 1, 1)),
        lambda: ms.MeanShiftTracker(HUGE, (0, 0, 5, 5)),
        lambda: ms.mean_shift_filter(LARGE, 600),
        lambda: ms.mean_shift_segment(LARGE, 600),
        lambda: ms.opencv.pyrMeanShiftFiltering(LARGE, 600, 20),
        lambda: ms.MeanShift().fit(LONG),
        lambda: ms.estimate_bandwidth(LONG),
        lambda: ms.FuzzyCMeans(5000).fit(np.eye(3)),
        lambda: ms.classify_pixels(np.eye(3), ms.FuzzyCMeans(256)),
        lambda: ms.segment_motion(np.broadcast_to(1.0, (20, 10**8, 2)), 2),
        read_one_huge_strip,
    ],
)
def test_input_past_a_limit_is_refused(call):
    with pytest.raises(ValueError, match="the limit"):
        call()
