"""Boxes from a file, live sources, and what moves."""

import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

import modeseek as ms
from modeseek.cli import run
from modeseek.io.video import _live

from cases import herd, line

FRAMES, BOXES, LABELS = herd([line((30, 50), (207, 50)), line((207, 130), (30, 130))])
HEADER = "frame,target,x,y,width,height\n"


@pytest.fixture(autouse=True)
def _film():
    np.save("film.npy", FRAMES)


def test_boxes_start_at_their_frames_and_speeds_are_in_real_units(succeed):
    Path("starts.csv").write_text(HEADER + "10,9,165,114,24,32\n0,4,18,34,24,32\n")
    succeed(
        "track film.npy --boxes starts.csv -o out.csv --pixel-size 0.5 --fps 10 --paths paths.png"
    )
    rows = pd.read_csv("out.csv")
    assert rows.groupby("target").frame.min().to_dict() == {4: 0, 9: 10}
    first = rows[rows.target == 4]
    assert first.speed.median() == pytest.approx(15, rel=0.1)
    assert first.distance.iloc[-1] == pytest.approx(88.5, rel=0.05)
    assert first.center_y.mean() == pytest.approx(25, abs=0.5)
    assert (ms.io.read_image("paths.png")[48:53, 120] == (92, 255, 92)).all(axis=1).any()


@pytest.mark.parametrize(
    "row",
    [
        "5,2,10,10,0,9",
        "5,2,10,,9,9",
        "5,2,900,10,9,9",
        "5,two,1,1,9,9",
        "0,1,5,5,9,9",
        "-1,2,5,5,9,9",
    ],
)
def test_a_bad_row_is_named_by_its_line(capsys, row):
    Path("starts.csv").write_text(f"{HEADER}0,1,18,34,24,32\n{row}\n")
    assert run(["track", "film.npy", "--boxes", "starts.csv", "-o", "out.csv"]) == 1
    assert "starts.csv, line 3" in capsys.readouterr().err
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("name", ["out.csv", "out.txt"])
def test_what_moves_is_tracked_and_scored(succeed, fail, name):
    rows = [
        f"{at},{n},{','.join(map(str, box))}\n"
        for n, own in enumerate(BOXES)
        for at, box in enumerate(own)
    ]
    Path("truth.csv").write_text(HEADER + "".join(rows))
    assert "2 targets" in succeed(f"track film.npy --moving -o {name}")
    scores = dict(map(str.split, succeed(f"score {name} truth.csv").splitlines()))
    assert min(float(scores["mota"]), float(scores["idf1"])) > 0.9
    assert "--moving" in fail("track film.npy -o bad.csv")


def test_masks_overlay_and_feature_tracks(succeed, fail):
    for _ in range(2):
        assert "2 moving objects" in succeed(
            "motion film.npy -o masks/ --overlay seen.mp4 --tracks tracks.csv"
        )
    assert len(list(Path("masks").iterdir())) == len(list(ms.io.read_video("seen.mp4"))) == 60
    assert ms.metrics.dice(LABELS[30] > 0, ms.io.read_labels("masks/mask_000030.png") > 0) > 0.85
    assert set(pd.read_csv("tracks.csv").label) == {0, 1, 2}
    assert "tracks in" in succeed("motion tracks.csv -o labels.csv --plot tracks.png")
    assert "is an input" in fail("motion masks -o masks")
    Path("masks/notes.txt").write_text("mine")
    assert "holds other files" in fail("motion film.npy -o masks")
    assert "nothing moves in 1 frame" in succeed("motion film.npy -o one --end 0")


@pytest.fixture
def stream():
    with av.open("film.ts", "w") as container:
        video = container.add_stream("libx264", 30, {"tune": "zerolatency"}, width=240, height=180)
        for frame in FRAMES:
            container.mux(video.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(video.encode())
    return Path("film.ts").read_bytes()


@pytest.mark.parametrize("stalls", [False, True])
def test_a_stream_keeps_its_rows_as_they_come(stream, stalls, capsys, monkeypatch):
    monkeypatch.setattr(_live, "PATIENCE", 3.0)
    finished, early = threading.Event(), []

    def serve():
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + stream)
            for _ in range(1200):
                if Path("out.csv").exists() and Path("out.csv").read_text().count("\n") > 30:
                    early.append(not finished.is_set())
                    break
                time.sleep(0.05)
            finished.wait(60 * stalls)

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve)
        thread.start()
        address = f"http://me:secret@127.0.0.1:{server.getsockname()[1]}/film.ts?key=secret"
        status = run(["track", address, "--box", "18,34,24,32", "-o", "out.csv"])
        finished.set()
        thread.join()
    printed = "".join(capsys.readouterr())
    assert (status, early) == (stalls, [True])
    assert ("no frame for 3 seconds" if stalls else "the stream ended") in printed
    assert "secret" not in printed
    assert pd.read_csv("out.csv").center_x.iloc[-1] > 190


def test_standard_input_to_standard_output(stream):
    line = [sys.executable, "-m", "modeseek", "track", "-", "--box", "18,34,24,32", "-o", "-"]
    done = subprocess.run(line, input=stream, capture_output=True, check=True)
    assert done.stdout.decode().splitlines()[-1].startswith("59,")
    assert b"standard input: 1 target in 60 frames" in done.stderr


def test_a_camera_that_is_not_there(fail):
    assert "camera:99 could not be opened" in fail("track camera:99 --moving -o out.csv")


def test_compile_runs_only_what_is_named(succeed):
    assert [line.split(":")[0] for line in succeed("compile films").splitlines()] == ["films"]


def test_a_track_with_no_target_is_named_as_such(succeed, fail):
    assert "no target was found" in succeed("track film.npy --moving --end 0 -o out.csv")
    assert "out.csv holds no target" in fail("score out.csv out.csv")
