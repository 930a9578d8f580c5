import os
import platform
import subprocess
import sys

import numba
import numpy as np
import pytest

from modeseek import _simd as simd


def test_totals_sums_each_vector():
    @numba.njit
    def totals(rows):
        a, b = simd.load(rows, 0, 16), simd.load(rows, 16, 16)
        sums = np.empty(5, np.int32)
        simd.store(sums, 0, simd.totals((a, b, a * b, simd.where(a < b, a, 7))))
        sums[4] = simd.totals((a - b,))[0]
        return sums

    a, b = rows = np.random.default_rng(0).integers(-99, 99, (2, 16), np.int32)
    assert totals(rows).tolist() == [x.sum() for x in (a, b, a * b, np.where(a < b, a, 7), a - b)]


def test_unsigned_lanes_saturate_and_widen():
    @numba.njit
    def add(values):
        sums = np.empty(2, np.int32)
        vector = simd.load(values, 0, 4)
        simd.store(sums, 0, simd.add_pairs(simd.saturating_add(vector, vector)))
        return sums

    assert add(np.array([1, 2, 40000, 30000], np.uint16)).tolist() == [6, 65535 + 60000]


def test_exp2_is_accurate():
    @numba.njit
    def exp2(values):
        powers = np.empty_like(values)
        for start in range(0, len(values), 8):
            simd.store(powers, start, simd.exp2(simd.load(values, start, 8)))
        return powers

    values = np.linspace(-100, 100, 8000, dtype=np.float32)
    np.testing.assert_allclose(exp2(values), np.exp2(values.astype(float)), rtol=4e-6)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_results_hold_with_the_narrowest_registers():
    code = """
import cv2, numpy as np, modeseek as ms
from skimage import data
image = data.astronaut()[:60, 150:250]
expected = cv2.pyrMeanShiftFiltering(image, 9, 30)
assert (ms.opencv.pyrMeanShiftFiltering(image, 9, 30) == expected).all()
filtered = ms.mean_shift_filter(image)
assert (ms.mean_shift_filter(image[:, ::-1]) == filtered[:, ::-1]).all()
print(filtered.mean())
"""
    baseline = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    narrow, native = (
        float(subprocess.check_output([sys.executable, "-c", code], env=environment))
        for environment in (baseline, None)
    )
    assert narrow == pytest.approx(native, abs=0.002)
