import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import ndimage
from skimage import data

import modeseek as ms
from modeseek._image.distance import find_depths

from cases import discs

GRID = discs((200, 250), np.indices((4, 5)).reshape(2, -1).T * 50 + 25, 12)
INSIDE, TOP_ROW = GRID > 0, (GRID > 0) & (GRID <= 5)
NOISE = np.random.default_rng(0).normal(size=GRID.shape)
RAMP = np.linspace(0, 1, 250)
NUCLEOLI = discs(GRID.shape, np.indices((4, 5)).reshape(2, -1).T * 50 + 27, 4) > 0


@given(st.tuples(*[st.integers(1, 7)] * 3), st.integers(0, 99))
def test_depths_are_scipys_for_each_label(shape, seed):
    labels = np.random.default_rng(seed).choice(3, shape, p=[0.1, 0.7, 0.2]).astype("i4")
    labels.flat[0], steps = 0, np.array([2.5, 1, 1.5])
    expected = sum(ndimage.distance_transform_edt(labels == n, steps) for n in (1, 2))
    np.testing.assert_allclose(find_depths(labels, steps), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "image",
    [
        pytest.param(100 + 100 * INSIDE + 200 * TOP_ROW + 10 * NOISE, id="some brighter"),
        pytest.param(100 + 100 * (INSIDE & ~NUCLEOLI) + 8 * NOISE, id="dark nucleoli"),
        pytest.param((1 + 3 * RAMP) * (50 + 30 * INSIDE) + 4 * NOISE, id="uneven light"),
        pytest.param(np.pad(150 - 80 * INSIDE + 8 * NOISE, 12, constant_values=255), id="margin"),
        pytest.param(100 + 20 * INSIDE + 10 * NOISE, id="faint"),
        pytest.param(
            np.array([[225, 170, 210], [90, 50, 150]])[INSIDE * 1] + 5 * NOISE[..., None],
            id="stained",
        ),
        pytest.param(1e-200 * (100 + 100 * INSIDE + 10 * NOISE), id="tiny values"),
        pytest.param(GRID, id="labels"),
    ],
)
def test_objects_are_found_with_no_option(image):
    labels = ms.split_touching(image)
    assert ms.metrics.object_f1(np.pad(GRID, (len(image) - len(GRID)) // 2), labels) == 1


def test_dim_objects_in_a_chain_of_bright_ones_are_found():
    truth = discs((90, 230), [(45 + 6 * (-1) ** n, 30 + 24 * n) for n in range(8)], 14)
    image = ndimage.gaussian_filter(np.where(truth % 2, 200.0, 90) * (truth > 0), 1)
    labels = ms.split_touching(image + 4 * NOISE[:90, :230])
    assert ms.metrics.object_f1(truth, labels) == 1


@pytest.mark.parametrize("shape", [(256, 256), (30, 60, 60)])
def test_noise_alone_has_no_object(shape):
    rng = np.random.default_rng(1)
    for image in (rng.normal(100, 10, shape), rng.poisson(0.5, shape), np.full(shape, 0.0)):
        assert ms.split_touching(image, channel_axis=None).max() == 0


def test_balls_in_noise_and_coins_under_uneven_light():
    truth = discs((30, 60, 60), [(15, 15, 15), (15, 15, 30), (12, 42, 40)], 8)
    image = 100 * (truth > 0) + np.random.default_rng(0).normal(0, 15, truth.shape)
    assert ms.metrics.object_f1(truth, ms.split_touching(image, channel_axis=None)) == 1
    assert ms.split_touching(data.coins()).max() == 24


def test_labels_that_touch_are_kept_as_they_are():
    labels = np.pad(np.kron([[1, 2], [3, 3]], np.ones((9, 9), int)), 3)
    np.testing.assert_array_equal(ms.split_touching(labels), labels)


def test_the_controls_choose_the_objects():
    image = 100 + 100 * INSIDE + 200 * TOP_ROW + NOISE
    np.testing.assert_array_equal(ms.split_touching(image, threshold=300), GRID * TOP_ROW)
    both = 100 + 50 * TOP_ROW - 50 * (GRID > 15) + NOISE
    assert ms.metrics.object_f1(GRID * TOP_ROW, ms.split_touching(both, objects="bright")) == 1
    assert ms.metrics.object_f1(GRID * (GRID > 15), ms.split_touching(both, objects="dark")) == 1
    bands = np.dstack([100 * TOP_ROW, 10 * INSIDE]) + NOISE[..., None]
    assert [ms.split_touching(bands, channel=n).max() for n in (0, 1)] == [5, 20]
    stained = np.array([[235, 235, 235], [80, 80, 160], [150, 100, 60]])[1 * INSIDE + TOP_ROW]
    assert ms.split_touching(stained + NOISE[..., None], channel="dab", threshold=1).max() == 5
    assert ms.split_touching(INSIDE[20:], drop_border=True).max() == 15
    assert ms.split_touching(INSIDE[25:], max_size=300).max() == 5
    seeds = np.zeros_like(GRID)
    seeds[25, [18, 32, 75]] = 1
    assert ms.split_touching(INSIDE, seeds=seeds).max() == 3


@pytest.mark.parametrize(
    "options",
    [
        {"objects": "pale"},
        {"channel": 1},
        {"channel": "dab"},
        {"threshold": np.nan},
        {"max_size": 2},
    ],
)
def test_an_unusable_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ms.split_touching(NOISE, **options)


@pytest.mark.parametrize("radius", [24, 28, 31])
def test_an_object_may_fill_most_of_the_frame(radius):
    truth = discs((64, 64), [(32, 32)], radius)
    assert (
        ms.metrics.object_f1(truth, ms.split_touching(30 + 150 * truth + 4 * NOISE[:64, :64])) == 1
    )


def test_drawn_objects_need_no_black_ground():
    np.testing.assert_array_equal(ms.split_touching(255 * ~INSIDE), GRID)
    np.testing.assert_array_equal(ms.split_touching(GRID, mask=INSIDE), GRID)
    squares = np.kron(np.arange(1, 10).reshape(3, 3), np.ones((20, 20), int))
    np.testing.assert_array_equal(ms.split_touching(squares), squares)
    near = ndimage.binary_dilation(INSIDE, iterations=4)
    assert ms.metrics.object_f1(GRID, ms.split_touching(100 * INSIDE + 5 * NOISE, mask=near)) == 1


def test_a_mask_with_no_ground_is_named_but_an_empty_field_is_not():
    with pytest.raises(ValueError, match="no background"):
        ms.split_touching(100 * INSIDE + 5 * NOISE, mask=INSIDE)
    assert ms.split_touching(NOISE, mask=INSIDE).max() == 0
