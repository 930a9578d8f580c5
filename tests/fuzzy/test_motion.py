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
    tracks[4, 7:] = np.nan
    with pytest.raises(ValueError, match=r"track 4 has a gap .* frame 7"):
        ms.segment_motion(tracks, 2)


def test_accuracy_on_public_sequences(public_data):
    errors = []
    for path in public_data.glob("motion/*.npz"):
        with np.load(path) as known:
            labels = ms.segment_motion(known["trajectories"], known["labels"].max())
            errors.append(1 - matched_accuracy(known["labels"], labels))
    assert np.mean(errors) <= 0.01
