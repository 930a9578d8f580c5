import cv2
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import modeseek as ms

from cases import PHOTO, SQUARE

windows = st.tuples(*[st.integers(-20, 90)] * 2, *[st.integers(1, 70)] * 2)
criteria = st.tuples(st.integers(0, 3), st.integers(-1, 20), st.floats(-1, 4))


@st.composite
def probabilities(draw):
    random = np.random.default_rng(draw(st.integers(0, 9999)))
    image = np.zeros((60, 80), np.uint8)
    for _ in range(draw(st.integers(0, 3))):
        x, y, a, b, turn = random.integers([0, 0, 1, 1, 0], [80, 60, 25, 15, 180]).tolist()
        cv2.ellipse(image, (x, y), (a, b), draw(st.sampled_from([0, turn])), 0, 360, 200, -1)
    image += random.integers(0, draw(st.sampled_from([1, 30])), image.shape, np.uint8)
    return image.astype(draw(st.sampled_from([np.uint8, np.uint16, np.float32, np.float64])))


@settings(max_examples=400)
@given(probabilities(), windows, criteria)
def test_windows_end_where_opencvs_do(image, window, criteria):
    assert ms.opencv.meanShift(image, window, criteria) == cv2.meanShift(image, window, criteria)
    (middle, sides, angle), moved = ms.opencv.CamShift(image, window, criteria)
    expected, expected_moved = cv2.CamShift(image, window, criteria)
    assert (middle, moved) == (expected[0], expected_moved)
    assert sides == pytest.approx(expected[1], abs=1e-4)
    assert angle == pytest.approx(expected[2], abs=1e-3)


@given(
    st.sampled_from([np.uint8, np.uint16, np.float32]),
    st.lists(
        st.tuples(st.integers(2, 70), st.integers(0, 60), st.integers(61, 256)),
        min_size=1,
        max_size=2,
    ),
    st.permutations([0, 1, 2]),
    st.sampled_from([1, 0.5, 3]),
)
def test_histograms_and_back_projections_are_opencvs(dtype, axes, order, scale):
    image, channels = PHOTO.astype(dtype), order[: len(axes)]
    sizes, ranges = [axis[0] for axis in axes], [end for axis in axes for end in axis[1:]]
    mask = (PHOTO[..., 0] > 100).astype(np.uint8)
    expected = cv2.calcHist([image], channels, mask, sizes, ranges)
    counts = ms.opencv.calcHist([image], channels, mask, sizes, ranges)
    np.testing.assert_array_equal(counts, expected, strict=True)
    compared = (image[..., channels] != ranges[1::2]).all(axis=-1) | (dtype == np.uint8)
    np.testing.assert_array_equal(
        ms.opencv.calcBackProject([image], channels, counts, ranges, scale)[compared],
        cv2.calcBackProject([image], channels, expected, ranges, scale)[compared],
        strict=True,
    )


@pytest.mark.parametrize(
    ("image", "window", "message"),
    [
        (SQUARE, (1, 1, 0, 5), "positive"),
        (SQUARE, (1.5, 1, 2, 5), "whole"),
        (PHOTO, (1, 1, 5, 5), "one channel"),
    ],
)
def test_bad_input_is_named(image, window, message):
    with pytest.raises(ValueError, match=message):
        ms.opencv.meanShift(image, window, (3, 10, 1))


def test_histograms_accumulate_and_fill_given_outputs():
    image = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    arguments, results = ([image], [0], None, [8], [0, 256]), []
    for module in (cv2, ms.opencv):
        hist, dst = module.calcHist(*arguments), np.zeros((20, 30), np.uint8)
        assert module.calcHist(*arguments, hist=hist, accumulate=True) is hist
        assert module.calcBackProject([image], [0], hist, [0, 256], 1, dst=dst) is dst
        results.append(np.r_[hist.ravel(), dst.ravel()])
    np.testing.assert_array_equal(*results)
