"""Tracking beside OpenCV's trackers, on decoded frames."""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import modeseek as ms

from harness import data_folder, duration, heading, race, row, run_measured, seconds

CRITERIA = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 10, 1)
RUNS = {
    "as given": lambda frames, truth: (frames, truth),
    "mirrored": lambda frames, truth: (
        [frame[:, ::-1].copy() for frame in frames],
        np.column_stack([frames[0].shape[1] - truth[:, 0] - truth[:, 2], truth[:, 1:]]),
    ),
    "reversed": lambda frames, truth: (frames[::-1], truth[::-1]),
    "from a third in": lambda frames, truth: (frames[len(truth) // 3 :], truth[len(truth) // 3 :]),
}


def sequences():
    folder = data_folder("tracking")
    if folder is None:
        raise SystemExit("This needs tracking/ in the folder that MODESEEK_DATA names.")
    for path in sorted(folder.glob("*/video.mp4")):
        frames = [np.ascontiguousarray(frame) for frame in ms.io.read_video(path)]
        yield frames, ms.io.read_boxes(path.with_name("groundtruth.txt")).boxes


def ours(method):
    return lambda frames, box: [state.box for state in ms.track(frames, box, method=method)]


def theirs(create):
    def follow(frames, box):
        tracker, boxes = create(), [box]
        tracker.init(frames[0], np.rint(box).astype(int).tolist())
        for frame in frames[1:]:
            is_found, found = tracker.update(frame)
            boxes.append(found if is_found else boxes[-1])
        return boxes

    return follow


def recipe(frames, box):
    """As OpenCV's tutorial has it: a hue histogram, back-projected, and meanShift."""
    x, y, width, height = window = np.rint(box).astype(int).tolist()
    patch = cv2.cvtColor(frames[0][y : y + height, x : x + width], cv2.COLOR_BGR2HSV)
    hues = cv2.calcHist(
        [patch], [0], cv2.inRange(patch, (0, 60, 32), (180, 255, 255)), [180], [0, 180]
    )
    cv2.normalize(hues, hues, 0, 255, cv2.NORM_MINMAX)
    boxes = [box]
    for frame in frames[1:]:
        likely = cv2.calcBackProject(
            [cv2.cvtColor(frame, cv2.COLOR_BGR2HSV)], [0], hues, [0, 180], 1
        )
        window = cv2.meanShift(likely, window, CRITERIA)[1]
        boxes.append(window)
    return boxes


def trackers():
    """Accuracy on each kind of run, and frames a second over the runs as given."""
    peers = {"CSRT": theirs(cv2.TrackerCSRT_create), "KCF": theirs(cv2.TrackerKCF_create)}
    peers["hue and meanShift"] = recipe
    entrants = {method: ours(method) for method in ("fused", "classic", "particle")} | peers
    results = {(name, run): [] for name in entrants for run in RUNS}
    for clip in sequences():
        for run, change in RUNS.items():
            frames, truth = change(*clip)
            in_bgr = [cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) for frame in frames]
            for name, follow in entrants.items():
                given = in_bgr if name in peers else frames
                follow([given[0], given[1], 0 * given[1]], truth[0])
                start = time.perf_counter()
                boxes = follow(given, truth[0])
                taken = time.perf_counter() - start
                scores = (
                    ms.metrics.success_auc(truth, boxes),
                    ms.metrics.center_precision(truth, boxes),
                )
                results[name, run].append((*scores, len(frames), taken))
    columns = [f"AUC, {run}" for run in RUNS]
    heading("Trackers", "tracker", *columns, "precision at 20 px", "frames a second")
    for name in entrants:
        _, precision, n_frames, taken = np.mean(results[name, "as given"], axis=0)
        aucs = (f"{np.mean(results[name, run], axis=0)[0]:.3f}" for run in RUNS)
        row(name, *aucs, f"{precision:.3f}", f"{n_frames / taken:,.0f}")


def drifting(shape, size, n_frames=30):
    """Views of a photograph that slides by, and a box on it."""
    from skimage import data

    scene = cv2.resize(data.astronaut(), (5 * size, 5 * size))
    scene = np.tile(scene, (shape[0] // len(scene) + 2, shape[1] // len(scene) + 2, 1))
    frames = [scene[n : n + shape[0], n : n + shape[1]].copy() for n in range(n_frames)]
    return frames, (1.7 * size, 0.7 * size, size, size)


def frame_size():
    """The cost of a frame, held and lost, and memory over a long clip."""
    heading("Cost of a frame", "frame, target", "fused", "CSRT", "ratio", "while lost", "classic")
    for shape, size in (((360, 640), 60), ((2160, 3840), 60), ((2160, 3840), 500)):
        frames, box = drifting(shape, size)
        blank = [frames[0], *[0 * frames[0]] * (len(frames) - 1)]
        runs = [(ours("fused"), frames), (theirs(cv2.TrackerCSRT_create), frames)]
        runs += [(ours("fused"), blank), (ours("classic"), frames)]
        times = [seconds(lambda f=f, c=c, b=box: f(c, b)) / len(frames) for f, c in runs]
        race(f"{shape[1]} x {shape[0]}, {size} px", *times[:2], *map(duration, times[2:]))

    heading(
        "modeseek track, 640 x 360, decoding included", "frames", "time", "peak", "with --overlay"
    )
    frames, box = drifting((360, 640), 60)
    with tempfile.TemporaryDirectory() as folder:
        clip, rows, film = (str(Path(folder, name)) for name in ("a.mp4", "a.csv", "b.mp4"))
        for n_frames in (100, 10_000):
            with ms.io.write_video(clip) as add:
                for number in range(n_frames):
                    add(frames[abs((number + 29) % 58 - 29)], number / 30)
            line = ["-m", "modeseek", "track", clip, "-o", rows, "--box", ",".join(map(str, box))]
            (taken, peak), drawn = run_measured(line), run_measured([*line, "--overlay", film])
            row(
                f"{n_frames:,}",
                duration(taken),
                f"{peak:.0f} MB",
                f"{duration(drawn[0])}, {drawn[1]:.0f} MB",
            )


def windows():
    """OpenCV's own calls."""
    heading("OpenCV's tracking calls, 640 x 360", "call", "modeseek", "cv2", "ratio")
    frame, window = drifting((360, 640), 60)[0][0], (100, 50, 80, 100)
    counts = cv2.calcHist([frame[50:150, 100:180]], [0], None, [32], [0, 256])
    likely = cv2.calcBackProject([frame], [0], counts, [0, 256], 0.2)
    for name, arguments in {
        "calcBackProject": ([frame], [0], counts, [0, 256], 0.2),
        "meanShift": (likely, window, CRITERIA),
        "CamShift": (likely, window, CRITERIA),
    }.items():
        calls = getattr(ms.opencv, name), getattr(cv2, name)
        race(
            name,
            *(seconds(lambda c=c, a=arguments: [c(*a) for _ in range(100)]) / 100 for c in calls),
        )
