import numpy as np
import pytest

import modeseek as ms
from modeseek.metrics import matched_accuracy

from cases import rigid_tracks


@pytest.mark.parametrize("sizes", [[80, 30], [60, 50, 25], [40, 35, 30, 25], [1500, 700]])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_bodies_are_told_apart_largest_first(sizes, noise):
    tracks, truth = rigid_tracks(sizes, noise=noise)
    assert (ms.segment_motion(tracks, len(sizes)) == truth).mean() >= 0.98


def test_order_and_units_change_nothing():
    tracks = rigid_tracks([50, 40, 30], noise=6)[0]
    order = np.random.default_rng(0).permutation(len(tracks))
    moved = ms.segment_motion(tracks[order] * 1024 + 4096, 3)
    np.testing.assert_array_equal(moved, ms.segment_motion(tracks, 3)[order])


def test_bad_tracks_are_named():
    tracks = rigid_tracks([8, 6])[0]
    with pytest.raises(ValueError, match="each needs 5 distinct tracks and there are 14"):
        ms.segment_motion(tracks, 3)
    with pytest.raises(ValueError, match=r"must be \(tracks, frames, 2\)"):
        ms.segment_motion(tracks[..., 0], 2)
    tracks[:, 1:] = np.nan
    with pytest.raises(ValueError, match="no track is seen in two frames"):
        ms.segment_motion(tracks, 2)


@pytest.mark.parametrize("sizes", [[90], [80, 30], [60, 50, 35]])
def test_the_count_is_found(sizes):
    draws = [rigid_tracks(sizes, seed) for seed in range(8)]
    assert np.mean([ms.segment_motion(tracks) == truth for tracks, truth in draws]) >= 0.95


def test_tracks_may_start_end_and_have_gaps():
    tracks, truth = rigid_tracks([80, 60, 40])
    for track, start in zip(tracks, np.random.default_rng(0).integers(-3, 17, 180), strict=True):
        track[max(start, 0) : start + 6] = np.nan
    tracks[5, :-1] = np.nan
    labels = ms.segment_motion(tracks, 3)
    assert labels[5] == -1
    assert (labels == truth).mean() >= 0.97


def test_accuracy_on_public_sequences(public_data):
    errors = []
    for path in public_data.glob("motion/*.npz"):
        with np.load(path) as known:
            labels = ms.segment_motion(known["trajectories"], known["labels"].max())
            errors.append(1 - matched_accuracy(known["labels"], labels))
    assert np.mean(errors) <= 0.01
