import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import modeseek as ms
from modeseek.cli import run

from cases import film

FRAMES, TRUTH = film([(30 + 2 * n, 40, 30, 20, 0) for n in range(20)], shape=(90, 120))
BOX = "--box 15,30,30,20"


@pytest.fixture(autouse=True)
def _clip(_work_beside_a_photograph):
    with ms.io.write_video("clip.mp4") as add:
        for number, frame in enumerate(FRAMES):
            add(frame, number / 25)
    np.savetxt("truth.txt", TRUTH, delimiter=",")


def scores(printed):
    return [float(line.split()[1]) for line in printed.splitlines()]


def test_two_targets_give_a_row_each_and_an_overlay(succeed):
    said = succeed(f"track clip.mp4 {BOX} --box -5,60,30,20 -o t.csv --overlay o.mp4")
    assert "2 targets in 20 frames" in said
    rows = pd.read_csv("t.csv")
    assert rows.target.tolist() == [1, 2] * 20
    np.testing.assert_allclose(rows.time[::2], np.arange(20) / 25)
    np.testing.assert_allclose(rows[["x", "y", "width", "height"]][::2], TRUTH, atol=1.5)
    drawn = list(ms.io.read_video("o.mp4").timed())
    assert [25 * frame.time for frame in drawn] == list(range(20))
    assert drawn[-1].pixels[50, 60:75].mean(axis=0)[:2].min() > 150  # the yellow edge
    np.savetxt("still.txt", [[0, 60, 25, 20]] * 20)
    assert scores(succeed("score t.csv --truth truth.txt still.txt"))[0] > 0.85


def test_a_stretch_is_scored_against_its_own_frames(succeed, fail):
    succeed("track clip.mp4 --box 25,30,30,20 --start 5 --end 14 -o t.csv --method classic")
    assert pd.read_csv("t.csv").frame.tolist() == list(range(5, 15))
    np.savetxt("otb.txt", TRUTH + np.array([1, 1, 0, 0]), delimiter="\t")
    expected = scores(succeed("score t.csv --truth truth.txt"))
    assert expected[0] > 0.8
    assert scores(succeed("score t.csv --truth otb.txt --origin 1")) == expected
    for first in (0, 1):
        numbered = np.c_[np.arange(20) + first, TRUTH]
        np.savetxt("numbered.txt", numbered, header="frame x y w h", comments="")
        assert (
            scores(succeed(f"score t.csv --truth numbered.txt --first-frame {first}")) == expected
        )
    Path("gap.txt").write_text("1,2,3,4\n" * 9 + ",,,\n" + "1,2,3,4\n" * 10)
    assert "row 10 is empty" in fail("score t.csv --truth gap.txt")
    np.savetxt("short.txt", TRUTH[:7])
    assert "10 frames, but short.txt has 7" in fail("score t.csv --truth short.txt")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"gone.mp4 {BOX}", "gone.mp4: No such file"),
        (f"truth.txt {BOX}", "truth.txt: cannot be read"),
        ("clip.mp4 --box 200,200,10,10 --overlay o.mp4", "120 x 90"),
        ("clip.mp4 --box 5,5,0,10", "no area"),
        ("clip.mp4 --box 5,5,ten", "--box must be numbers"),
        (f"clip.mp4 {BOX} --start 20", "no frame 20"),
        (f"clip.mp4 {BOX} --start 5 --end 4", "--end"),
        (f"clip.mp4 {BOX} --overlay clip.mp4", "is an input"),
        (f"clip.mp4 {BOX} --overlay o.gif", ".mp4, .webm"),
    ],
)
def test_bad_input_writes_nothing(fail, line, message):
    assert message in fail(f"track {line} -o t.csv")


def test_a_missing_extra_is_named(fail, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert "video extra" in fail(f"track clip.mp4 {BOX} -o t.csv")


def test_frames_that_change_size_leave_the_rows_so_far(capsys):
    Path("frames").mkdir()
    for number, frame in enumerate([*FRAMES[:3], FRAMES[3][1:]]):
        ms.io.write_image(f"frames/{number}.png", frame)
    Path("t.csv").write_text("kept")
    assert run(f"track frames {BOX} -o t.csv --overlay o.mp4".split()) == 1
    assert "120 x 89 uint8; stopped after frame 2" in capsys.readouterr().err
    assert pd.read_csv("t.partial.csv").frame.tolist() == [0, 1, 2]
    assert Path("t.csv").read_text() == "kept"
    assert not Path("o.mp4").exists()


def test_an_interrupt_leaves_the_rows_so_far():
    np.save("long.npy", np.repeat(np.array(FRAMES)[..., 0], 200, axis=0))
    line = [sys.executable, "-m", "modeseek", *f"track long.npy {BOX} {BOX} -o t.csv".split()]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(p.stat().st_size for p in Path().glob(".*/t.csv")):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    rows = pd.read_csv("t.partial.csv")
    assert f"interrupted; stopped after frame {len(rows) // 2 - 1} " in said
    assert not rows.drop(columns="speed").isna().any(axis=None)
    assert not [*Path().glob(".modeseek*"), *Path().glob("t.csv")]


def write_track(frames):
    rows = pd.DataFrame(TRUTH, columns=["x", "y", "width", "height"])
    rows = rows.assign(frame=range(20), time=0, target=1, lost=0).iloc[frames]
    rows.to_csv("t.csv", index=False)
    return rows.drop(columns=["time", "target", "lost"])


def test_where_frames_start_is_never_guessed(succeed, fail):
    write_track(slice(1, 11)).to_csv("same.csv", index=False)
    assert scores(succeed("score t.csv same.csv"))[0] > 0.95
    rows = write_track(slice(20)).drop(index=7)
    rows.assign(frame=rows.frame + 1).to_csv("from1.csv", index=False)
    assert "--first-frame" in fail("score t.csv from1.csv")
    assert scores(succeed("score t.csv from1.csv --first-frame 1"))[0] > 0.95


@pytest.mark.parametrize("tail", [",1,1,0.8", ",1,-1,-1,-1", ",1,1", ",0,-1,-1,-1"])
def test_a_mot_truth_gives_the_target_that_was_followed(succeed, tail):
    write_track(slice(3, 20))
    with Path("gt.txt").open("w") as file:
        for target, shift in ((1, 60), (5, 0)):
            for frame, (x, y, width, height) in enumerate(TRUTH, 1):
                print(
                    frame,
                    target,
                    x + 1,
                    y + 1 + shift,
                    width,
                    f"{height}{tail}",
                    sep=",",
                    file=file,
                )
    assert scores(succeed("score t.csv gt.txt"))[0] > 0.95
