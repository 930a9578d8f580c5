from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import modeseek as ms

from cases import PHOTO, STEP_LABELS, discs


def test_edges(succeed):
    succeed("edges photo.png -o edges.png --threshold 0.4")
    expected = ms.mean_shift_edges(PHOTO, threshold=0.4)
    np.testing.assert_array_equal(ms.io.read_image("edges.png"), 255 * expected)


def test_split(succeed):
    ms.io.write_image("pair.png", discs((50, 80), [(25, 25), (25, 50)], 15) > 0)
    assert "2 objects" in succeed("split pair.png -o labels.png --table t.csv --overlay o.png")
    assert len(Path("t.csv").read_text().splitlines()) == 3


def test_extract(succeed, fail):
    scribble = np.zeros((*PHOTO.shape[:2], 4), np.uint8)
    scribble[150, 75:85] = 0, 0, 0, 255  # a black pen on a transparent layer
    Image.fromarray(scribble).save("pen.png")
    expected = ms.extract_foreground(PHOTO, (40, 0, 80, 100), foreground=scribble[..., 3])
    succeed("extract photo.png --box 40,0,80,100 --foreground pen.png -o mask.png")
    np.testing.assert_array_equal(ms.io.read_image("mask.png"), 255 * expected)
    succeed("extract photo.png --box 40,0,80,100 --foreground pen.png -o cut.png --transparent")
    np.testing.assert_array_equal(
        np.asarray(Image.open("cut.png")), np.dstack([PHOTO, 255 * expected])
    )
    ms.io.write_image("paper.png", 255 - scribble[..., 3])
    assert "nearly all" in fail("extract photo.png --foreground paper.png -o a.png")
    assert "empty" in fail("extract photo.png --box 5,5,0,9 -o a.png")
    assert "--box" in fail("extract photo.png -o a.png")
    assert "is an input" in fail("extract photo.png --foreground pen.png -o pen.png")


@pytest.mark.parametrize(
    "truth", ["a.png b.npy", "--truth a.png --truth b.npy", "both.npz", "both.mat"]
)
def test_score_against_several_truths(succeed, truth):
    flat = np.ones_like(STEP_LABELS)
    ms.io.write_labels("a.png", STEP_LABELS)
    np.save("b.npy", flat)
    np.savez("both.npz", segmentations=[STEP_LABELS, flat], boundaries=[flat, flat])
    savemat("both.mat", {"groundTruth": [{"Segmentation": one} for one in (STEP_LABELS, flat)]})
    scores = dict(line.split() for line in succeed(f"score a.png {truth} -o s.csv").splitlines())
    assert float(scores["covering"]) == pytest.approx((1 + 9 / 16) / 2, abs=1e-4)
    assert Path("s.csv").read_text().splitlines()[1].startswith("a.png,")


def test_score_of_folders_and_of_bad_input(succeed, fail):
    for folder, second in (("found", STEP_LABELS), ("truth", STEP_LABELS * 0)):
        Path(folder).mkdir()
        ms.io.write_labels(f"{folder}/a.png", STEP_LABELS)
        ms.io.write_labels(f"{folder}/b.tif", second)
    assert "adjusted_rand_index       0.5000" in succeed("score found truth")
    ms.io.write_labels("small.png", STEP_LABELS[:5])
    assert "same size" in fail("score small.png truth/a.png")
    assert "colour picture" in fail("score photo.png truth/a.png")
