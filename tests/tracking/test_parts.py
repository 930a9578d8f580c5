import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import ndimage

import modeseek as ms
from modeseek.tracking._frame import Frame
from modeseek.tracking._gradients import describe_gradients, patch_side
from modeseek.tracking._kalman import Kalman
from modeseek.tracking._sampling import sample_grey

import naive
from cases import film


# Fixed seeds: in a rare one a pixel lies on the rim, and float32 rounding decides if it counts.
@pytest.mark.parametrize("seed", range(13))
@pytest.mark.parametrize("kernel", ["epanechnikov", "gaussian"])
def test_the_classic_tracker_takes_the_published_steps(seed, kernel):
    start = np.random.default_rng(seed).uniform(8, 50, 2)
    poses = [(*start, 30, 22, 0), (*start + np.array([5, -3]), 30, 22, 0)]
    frames, truth = film(poses, shape=(60, 70), seed=seed)
    first, second = ms.track(frames, truth[0], method="classic", kernel=kernel)
    tolerance = 0.0005 * (first.box[2] + 1) * (first.box[3] + 1)
    middle, likeness = naive.kernel_track(
        *frames, first.box, gaussian=kernel == "gaussian", tolerance=tolerance
    )
    assert second.center == pytest.approx(middle, abs=0.01)
    assert second.score == pytest.approx(likeness, abs=1e-3)


@given(st.integers(2, 9), st.integers(2, 9))
def test_gradient_cells_match_their_definition(n_rows, n_columns):
    shape = (2, patch_side(n_rows), patch_side(n_columns))
    patches = np.random.default_rng(n_rows).random(shape, np.float32)
    features = np.empty((2, 24, n_rows, n_columns), np.float32)
    describe_gradients(patches, features)
    np.testing.assert_allclose(features, list(map(naive.gradient_cells, patches)), atol=1e-4)


@given(st.floats(0, 40), st.floats(0, 30), st.floats(0.2, 1.6), st.floats(-4, 4))
def test_sampling_is_bilinear(x, y, step, turn):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    mix = np.float32([0.5, 0.3, 0.2])
    frame = Frame(pixels, np.float32(0), np.float32(1), mix)
    down, across = np.mgrid[-4:5, -5.5:6]
    places = x + 1j * y + step * np.exp(1j * turn) * (across + 1j * down) - (0.5 + 0.5j)
    expected = ndimage.map_coordinates(pixels @ mix, [places.imag, places.real], None, 1, "nearest")
    found = sample_grey(frame, np.array([[x, y, step, step, turn]]), (9, 12))
    np.testing.assert_allclose(found[0], expected, atol=0.01)


def test_coarse_sampling_averages_instead_of_aliasing():
    stripes = np.tile(np.uint8([0, 200]), (200, 100))[..., None]
    frame = Frame(stripes, np.float32(0), np.float32(1), np.ones(3, np.float32))
    np.testing.assert_allclose(sample_grey(frame, np.array([[100.5, 99, 4, 4, 0]]), (9, 9)), 100)


def test_prediction_converges_on_a_steady_velocity():
    motion = Kalman(0, 0)
    for step in range(1, 30):
        motion.predict()
        motion.correct(3 * step, -2 * step)
    assert motion.predict() == pytest.approx((90, -60), abs=1e-3)
