from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import modeseek as ms

from cases import B, add_noise, rigid_tracks, three_classes

CLASSES = three_classes(120)
TRACKS, BODIES = rigid_tracks([30, 20], n_frames=6, noise=0.05)


@pytest.mark.parametrize("method", ["bspline", "chebyshev", "gmm", "hilldown", "fcm", "kfcm"])
def test_every_method_writes_labels_scores_and_a_plot(succeed, method):
    ms.io.write_image("noisy.png", add_noise("heavy tails", CLASSES, 0))
    more = "--scores s.tif --plot p.svg --mean-color m.png --correct-bias --bias b.npy"
    assert "3 classes" in succeed(
        f"classify noisy.png -o l.png --classes 3 --method {method} {more}"
    )
    labels = ms.io.read_labels("l.png")
    assert (labels != CLASSES + 1).mean() < 0.01
    np.testing.assert_array_equal(ms.io.read_image("s.tif").argmax(axis=-1) + 1, labels)
    np.testing.assert_allclose(np.load("b.npy"), 1, atol=0.1)
    for label, count in enumerate(np.bincount(labels.ravel())[1:], 1):
        assert f"class {label}: {count / labels.size:.1%}" in Path("p.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--classes 0", "--classes must be"),
        ("--fuzziness 2", "--fuzziness is not used by --method bspline"),
        ("--method fcm --fuzziness 1", "--fuzziness must be a number above 1"),
        ("--bias b.npy", "needs --correct-bias"),
        ("--scores s.png", "must end in"),
    ],
)
def test_bad_options_write_nothing(fail, options, message):
    assert message in fail(f"classify photo.png -o l.png {options}")


@pytest.mark.parametrize(
    ("method", "share"),
    [("fcm", "membership"), ("kfcm", "membership"), ("gmm", "posterior"), ("bspline", "posterior")],
)
def test_a_table_gains_labels_and_shares_that_are_not_features(succeed, fail, method, share):
    pd.DataFrame(np.r_[B, [[np.nan, 1]]], columns=["a", "b"]).to_csv("t.csv", index=False)
    succeed(f"cluster t.csv -o o.csv --method {method} --clusters 2 --centers c.csv --plot p.png")
    rows = pd.read_csv("o.csv")
    assert list(rows) == ["a", "b", "label", f"{share}_0", f"{share}_1"]
    np.testing.assert_allclose(rows[f"{share}_1"], [0, 0, 0, 1, 1, 1, np.nan], atol=0.01)
    assert pd.read_csv("c.csv")["size"].tolist() == [3, 3]
    assert "columns used: a, b\n" in succeed(f"cluster o.csv -o p.csv --method {method}")
    assert "--n-clusters is 7" in fail(f"cluster t.csv -o q.csv --method {method} --clusters 7")
    assert "--blurring is not used" in fail(f"cluster t.csv -o q.csv --method {method} --blurring")


def long_form():
    tracks, frames = np.indices(TRACKS.shape[:2]).reshape(2, -1)
    x, y = TRACKS.reshape(-1, 2).T
    return pd.DataFrame({"Frame": frames, "Track ID": tracks, "X (px)": x, "Y (px)": y})


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npz", lambda name: np.savez(name, trajectories=TRACKS, labels=BODIES)),
        ("a.npy", lambda name: np.save(name, TRACKS)),
        ("a.mat", lambda name: savemat(name, {"y": np.insert(TRACKS, 2, 1, 2).transpose(2, 0, 1)})),
        ("a.csv", lambda name: np.savetxt(name, TRACKS.reshape(50, -1), delimiter=",")),
        ("a.csv", lambda name: long_form().sample(frac=1, random_state=0).to_csv(name, sep=";")),
        (
            "a.csv",
            lambda name: pd.DataFrame(
                TRACKS.swapaxes(1, 2).reshape(50, -1),
                columns=[f"{a}_{n}" for a in "xy" for n in range(6)],
            ).to_csv(name, index_label="track"),
        ),
        (
            "a.csv",
            lambda name: (
                pd.DataFrame(TRACKS.reshape(50, -1))
                .add_prefix("x")
                .assign(label=BODIES)
                .to_csv(name, index=False)
            ),
        ),
    ],
)
def test_tracks_in_every_form(succeed, name, save):
    save(name)
    np.testing.assert_allclose(ms.io.read_trajectories(name).points, TRACKS)
    said = succeed(f"motion {name} -o m.csv --motions 2 --plot p.png --frame photo.png")
    assert "50 tracks in 2 motions" in said
    assert pd.read_csv("m.csv").to_numpy().T.tolist() == [list(range(50)), BODIES.tolist()]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.iloc[[*range(300), 7]], "track 1 already has"),
        (lambda rows: rows.replace({"Frame": {1: np.nan}}), "column Frame: '' is empty"),
        (lambda rows: rows.rename(columns={"Frame": "when"}), "must have the columns"),
        (lambda rows: rows.set_axis(list("abcd"), axis=1), "must have the columns"),
    ],
)
def test_bad_tracks_are_named(fail, spoil, message):
    spoil(long_form()).to_csv("a.csv", index=False)
    assert message in fail("motion a.csv -o m.csv --motions 2")
