import numpy as np

import modeseek as ms

from cases import PHOTO, STEP, STEP_LABELS


def test_mean_colors_keep_the_type_and_leave_masked_pixels():
    painted = ms.draw.mean_colors([[1, 1, 0, 0]], np.array([[1000, 3000, 5, 9]], np.uint16))
    np.testing.assert_array_equal(painted, np.array([[2000, 2000, 5, 9]], np.uint16), strict=True)


def test_random_colors_are_one_for_each_region_and_black_for_none():
    colours = ms.draw.random_colors([[0, 1, 2, 1, 2**40]])[0].tolist()
    assert colours[0] == [0, 0, 0]
    assert colours[1] == colours[3]
    assert len(set(map(tuple, colours))) == 4


def test_boundaries_are_drawn_between_regions_only():
    expected = STEP.copy()
    expected[:, 6] = 255, 0, 0
    np.testing.assert_array_equal(
        ms.draw.boundaries(STEP_LABELS, STEP, color=(255, 0, 0)), expected
    )


def test_display_keeps_colour_and_stretches_deep_grey_past_a_hot_pixel():
    np.testing.assert_array_equal(ms.draw.to_rgb8(PHOTO), PHOTO)
    np.testing.assert_array_equal(ms.draw.to_rgb8(PHOTO / 255), PHOTO)
    deep = np.linspace(1000, 2000, 2500).reshape(50, 50)
    deep[0, :2] = 65535, np.nan
    assert len(np.unique(ms.draw.to_rgb8(deep))) == 256
