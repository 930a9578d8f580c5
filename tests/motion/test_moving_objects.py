import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import ndimage

import modeseek as ms
from modeseek._video.blobs import label_blobs
from modeseek._video.flow import build_pyramid, find_corners, follow_points

from cases import PHOTO, herd, line

TWO = [line((30, 50), (210, 50)), line((210, 130), (30, 130))]
FRAMES, _, TRUTH = herd(TWO)


def find(frames):
    return np.array(list(ms.moving_objects(frames)))


def overlap(truth, labels):
    return np.sum((truth > 0) & (labels > 0)) / np.sum((truth > 0) | (labels > 0))


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 99))
def test_blobs_are_scipys_with_small_holes_filled(n_rows, n_columns, seed):
    values = np.random.default_rng(seed).random((n_rows, n_columns), np.float32)
    labels, count = label_blobs(values, 0.4, 1)
    expected, n_expected = ndimage.label(values > 0.4)
    assert count == n_expected
    assert (labels[expected > 0] == expected[expected > 0]).all()
    assert ndimage.binary_fill_holes(expected > 0)[labels > 0].all()


def test_features_follow_a_known_shift():
    luma = ndimage.gaussian_filter(PHOTO[..., 1].astype(np.float32), 1)
    pyramids = [
        build_pyramid(ndimage.shift(luma, shift, mode="nearest")) for shift in (0, (-3.3, 6.6))
    ]
    points, strengths = find_corners(luma, 20)
    moves = follow_points(*pyramids, points, 0 * points)[0][strengths > 2]
    assert np.median(np.abs(moves - (6.6, -3.3))) < 0.1


def shade(frames):
    shadows = np.roll(TRUTH > 0, (10, 16), (1, 2)) & (TRUTH == 0)
    return np.uint8(frames * np.where(shadows, 0.65, 1)[..., None])


def sway(frames):
    frames = np.array(frames)
    frames[np.random.default_rng(0).random(60) < 0.4, 78:102, 60:120] = 240
    return frames


@pytest.mark.parametrize(
    "change",
    [
        list,
        shade,
        sway,
        lambda frames: [np.uint8(frame * (1 - n / 150)) for n, frame in enumerate(frames)],
        lambda frames: [frame[..., 0].astype(np.uint16) * 20 + 30_000 for frame in frames],
        lambda frames: [frame / 255 for frame in frames],
    ],
    ids=["plain", "shadows", "leaves", "dusk", "thermal", "float"],
)
def test_a_still_camera(change):
    labels = find(change(FRAMES))
    assert overlap(TRUTH, labels) > 0.78
    assert [len(set(labels[(n == TRUTH) & (labels > 0)])) for n in (1, 2)] == [1, 1]
    assert labels.max() == 2


def test_a_shaking_camera_and_a_large_frame():
    shifts = np.random.default_rng(0).integers(-4, 5, (60, 2))
    frames, truth = (
        np.array(
            [
                np.roll(one, s, (0, 1))[5:-5, 5:-5].repeat(3, 0).repeat(3, 1)
                for one, s in zip(film, shifts, strict=True)
            ]
        )
        for film in (FRAMES, TRUTH)
    )
    assert overlap(truth, find(frames)) > 0.75


@pytest.mark.parametrize("is_reversed", [False, True])
def test_an_object_that_stops_or_is_there_from_the_start(is_reversed):
    path = np.r_[line((30, 90), (150, 90), 30), line((150, 90), (150, 90), 70)]
    frames, _, truth = herd([path[::-1] if is_reversed else path])
    labels = find(frames)
    assert min(map(overlap, truth, labels)) > 0.7


def test_numbers_survive_a_crossing():
    frames, _, truth = herd([line((30, 84), (210, 84)), line((210, 96), (30, 96))])
    labels = find(frames)
    first, last = ([np.median(labels[at][truth[at] == n]) for n in (1, 2)] for at in (2, -1))
    assert first == last
    assert first[0] != first[1]


def test_a_moving_camera():
    frames, _, truth = herd([path[:25] for path in TWO], pan=6)
    labels = find(frames)
    assert overlap(truth, labels) > 0.65
    assert [len(set(labels[(truth == n) & (labels > 0)])) for n in (1, 2)] == [1, 1]


@pytest.mark.parametrize("pan", [0, 4])
def test_nothing_moves(pan):
    assert not find(herd([line((999, 0), (999, 0), 20)], pan=pan)[0]).any()


@pytest.mark.parametrize("length", [30, 150])
def test_a_cut_is_no_object(length):
    before = [FRAMES[abs((n + 59) % 118 - 59)] for n in range(length)]
    labels = find(before + [255 - frame[::-1] for frame in FRAMES])
    assert (labels > 0).mean(axis=(1, 2)).max() < 0.05
    assert overlap(TRUTH[:, ::-1], labels[length:]) > 0.7


@settings(max_examples=25)
@given(st.integers(1, 6), st.integers(1, 50), st.integers(1, 50), st.sampled_from([1, 2, 256]))
def test_any_frames_give_a_label_image_each(n_frames, n_rows, n_columns, levels):
    frames = np.random.default_rng(0).integers(0, levels, (n_frames, n_rows, n_columns), np.uint8)
    labels = find(frames)
    assert labels.shape == frames.shape
    assert (labels > 0).mean() < 0.6


def test_bad_frames_are_named():
    with pytest.raises(ValueError, match="no frames"):
        find([])
    with pytest.raises(ValueError, match="change in size"):
        find([*FRAMES * 3, FRAMES[0][1:]])


def test_memory_does_not_grow_with_the_film():
    labels = ms.moving_objects(itertools.cycle(FRAMES + FRAMES[::-1]))
    assert sum(1 for _ in itertools.islice(labels, 150)) == 150
    tracemalloc.start()
    assert all(one.any() for one in itertools.islice(labels, 300))
    assert tracemalloc.get_traced_memory()[1] < 25e6
    tracemalloc.stop()


@pytest.mark.parametrize("noise", [0, 2, 6])
def test_noise_on_a_plain_ground_is_no_moving_camera(noise):
    frames, truth = (
        np.random.default_rng(0).normal(200, noise, (40, 120, 160)),
        np.zeros((40, 120, 160), bool),
    )
    for number, mask in enumerate(truth):
        mask[50:74, 10 + 3 * number : 34 + 3 * number] = True
    assert overlap(truth, find(np.where(truth, 0, frames).astype(np.uint8))) > 0.75
