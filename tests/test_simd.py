import os
import platform
import subprocess
import sys

import numba
import numpy as np
import pytest

from modeseek._compile import simd, simd_math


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


@pytest.mark.parametrize(
    ("function", "reference", "values", "tolerance"),
    [
        (simd_math.exp2, np.exp2, np.linspace(-100, 100, 8000, dtype=np.float32), 4e-6),
        (simd_math.log2, np.log2, np.geomspace(4, 1e30, 8000, dtype=np.float32), 6e-4),
        (simd_math.exp, np.exp, np.linspace(-300, 700, 8000), 2e-13),
        (simd_math.log, np.log, np.geomspace(1e-300, 1e300, 8000), 1e-13),
        (simd_math.log, np.log, np.linspace(0.5, 2, 8000), 1e-13),
    ],
)
def test_functions_of_lanes_are_accurate(function, reference, values, tolerance):
    @numba.njit
    def apply(values):
        results = np.empty_like(values)
        for start in range(0, len(values), 8):
            simd.store(results, start, function(simd.load(values, start, 8)))
        return results

    np.testing.assert_allclose(apply(values), reference(values.astype(float)), rtol=tolerance)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_results_hold_with_the_narrowest_registers():
    code = """
import cv2, numpy as np, modeseek as ms
from skimage import data
image = data.astronaut()[:60, 150:250]
for sr in (30, 300):  # which take lanes of 16 and of 32 bits
    expected = cv2.pyrMeanShiftFiltering(image, 9, sr)
    assert (ms.opencv.pyrMeanShiftFiltering(image, 9, sr) == expected).all()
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
