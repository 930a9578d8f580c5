"""Every kernel against the CPU. test_cuda.py runs this in the simulator; it also runs on a GPU."""

import pickle
import sys
import types
from functools import partial

import numpy as np
import pytest
from numba import config, cuda
from numpy.testing import assert_allclose, assert_array_equal

import modeseek as ms
from modeseek._backends import tiles
from modeseek.cli import run
from modeseek.cluster import _cuda as point_kernels

from cases import PHOTO

PATCH = PHOTO[::7, ::7][:11, :13].copy()
RANDOM = np.random.default_rng(0)
BLOBS = RANDOM.normal(size=(60, 2)) * 0.4 + np.repeat([[0, 0], [3, 0], [0, 40]], 20, axis=0)
pytestmark = pytest.mark.filterwarnings("ignore:overflow")  # masked pixels are infinitely far
simulated = pytest.mark.skipif(not config.ENABLE_CUDASIM, reason="stands in for a GPU's libraries")


@pytest.mark.parametrize(
    ("shape", "sp", "sr", "levels"),
    [((11, 13), 2, 40, 0), ((11, 13), 2.5, 70, 1), ((10, 12), 3, 90, 2), ((1, 5), 2, 60, 2)],
)
def test_opencv_filter_is_bit_exact(shape, sp, sr, levels):
    image = PATCH[: shape[0], : shape[1]].copy()
    image[:, : shape[1] * 2 // 3] //= 8  # so that some pixels are far from any edge
    found = ms.opencv.pyrMeanShiftFiltering(image, sp, sr, maxLevel=levels, device="cuda")
    assert_array_equal(found, ms.opencv.pyrMeanShiftFiltering(image, sp, sr, maxLevel=levels))


def test_opencv_filter_sums_a_tall_white_window():
    image = 255 - PHOTO[:36, :4] // 16
    call = partial(ms.opencv.pyrMeanShiftFiltering, image, 40, 500, None, 0, (1, 1, 0))
    assert_array_equal(call(device="cuda"), call())


FILTERS = [
    (PATCH, {}),
    (PATCH[:7].astype("f4"), {"kernel": "gaussian", "spatial_radius": 0.8, "range_radius": 30}),
    (np.where(PATCH[..., 0] > 150, np.nan, PATCH[..., 0]), {"mask": ~np.eye(11, 13, dtype=bool)}),
    (PATCH[:5, :6].astype("i2"), {"channel_axis": None, "spacing": (1, 1, 1.5)}),
    (np.moveaxis(PATCH[:7], 2, 0).copy(), {"channel_axis": 0}),
    (PATCH[:7], {"color_space": "lab"}),
    (np.pad([[9, 8]], 7).astype("u1"), {"max_iter": 1}),
]


@pytest.mark.parametrize("is_resident", [False, True])
@pytest.mark.parametrize(("image", "options"), FILTERS)
def test_the_filter_agrees(image, options, is_resident):
    options = {"spatial_radius": 2, "max_iter": 3, **options}
    found = ms.mean_shift_filter(
        cuda.to_device(image) if is_resident else image, device="cuda", **options
    )
    found = found.copy_to_host() if is_resident else found
    assert found.dtype == image.dtype
    assert_allclose(
        found, ms.mean_shift_filter(image, **options), atol=0.02 * ("kernel" in options)
    )


def test_tiles_and_regions_agree(monkeypatch):
    labels = ms.mean_shift_segment(cuda.to_device(PATCH), 2, level=0, min_size=3, device="cuda")
    assert_array_equal(labels.copy_to_host(), ms.mean_shift_segment(PATCH, 2, level=0, min_size=3))
    monkeypatch.setattr(tiles, "TILE_VALUES", 1)
    strip = PHOTO[:2, :50]
    found = ms.mean_shift_filter(strip, 2, max_iter=2, device="cuda")
    assert_array_equal(found, ms.mean_shift_filter(strip, 2, max_iter=2))


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 1e-9),
        ({"kernel": "biweight", "adaptive": True, "bin_seeding": True, "assign": "nearest"}, 1e-9),
        ({"kernel": "gaussian", "bandwidth": 0.7}, 1e-5),
        ({"kernel": "epanechnikov", "algorithm": "matrix"}, 1e-4),
    ],
)
def test_mean_shift_agrees(options, tolerance, monkeypatch):
    monkeypatch.setattr(point_kernels, "_NODE_POINTS", 40)
    options, weights = {"bandwidth": 1.5, **options}, np.arange(60) % 3 + 1
    expected = ms.MeanShift(**options).fit(BLOBS + 1e6, sample_weight=weights)
    found = ms.MeanShift(device="cuda", **options).fit(BLOBS + 1e6, sample_weight=weights)
    assert_allclose(found.cluster_centers_, expected.cluster_centers_, rtol=0, atol=tolerance)
    assert_allclose(found.densities_, expected.densities_, rtol=1e-4)
    assert_array_equal(found.labels_, expected.labels_)
    labels = pickle.loads(pickle.dumps(found)).predict(cuda.to_device(BLOBS[::20] + 1e6))
    assert_array_equal(labels.copy_to_host(), expected.labels_[::20])


@simulated
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_arrays_of_other_libraries_stay_on_the_gpu(library, monkeypatch):
    class Foreign:
        """What modeseek may use of either library, and no way to the host."""

        __cuda_array_interface__, is_cuda = None, True

        def __init__(self, memory):
            self.memory, self.shape, self.dtype, self.device = (
                memory,
                memory.shape,
                memory.dtype,
                Gpu(),
            )

        detach = contiguous = lambda self: self
        new_empty = lambda self, shape: empty(shape, self.dtype)  # noqa: E731

    class Gpu(types.SimpleNamespace):
        id = index = 0
        __enter__ = __exit__ = lambda *_: None

    def empty(shape, dtype):
        return Foreign(cuda.device_array(shape, dtype))

    module = types.SimpleNamespace(Tensor=Foreign, ndarray=Foreign, empty=empty)
    module.ascontiguousarray = lambda array: array
    monkeypatch.setitem(sys.modules, library, module)
    monkeypatch.setattr(cuda, "as_cuda_array", lambda array: array.memory, raising=False)
    for call in (ms.opencv.pyrMeanShiftFiltering, ms.mean_shift_filter):
        found = call(Foreign(cuda.to_device(PATCH[:6])), 2, 40, device="cuda")
        assert isinstance(found, Foreign)
        assert_array_equal(found.memory.copy_to_host(), call(PATCH[:6], 2, 40))


def test_commands_take_the_device_and_tell_of_a_full_one(tmp_path, monkeypatch, capsys):
    def run_out(*_):
        raise RuntimeError("[2] Call to cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("modeseek._backends.cuda.empty", run_out)
    ms.io.write_image("a.png", PATCH)
    np.save("a.npy", BLOBS)
    for line in ("filter a.png", "filter a.png --opencv", "segment a.png", "cluster a.npy"):
        assert run([*line.split(), "-o", "b.npy", "--device", "cuda"]) == 1
        assert "the GPU has run out of memory" in capsys.readouterr().err
