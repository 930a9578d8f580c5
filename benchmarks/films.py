"""Many targets, and what moves, beside OpenCV's background subtractors."""

import time

import cv2
import numpy as np

import modeseek as ms
from modeseek.metrics import box_overlaps, idf1, mota

from harness import data_folder, heading, row, seconds, times


def read_films(kind):
    if (folder := data_folder(f"moving/{kind}")) is None:
        raise SystemExit(f"This needs moving/{kind} in the folder that MODESEEK_DATA names.")
    for path in sorted(folder.glob("*/video.*")):
        yield path.parent, ms.io.read_video(path)


def subtract(frames):
    subtractor = cv2.createBackgroundSubtractorKNN()
    return [subtractor.apply(frame) == 255 for frame in frames]


def find(frames):
    return [labels > 0 for labels in ms.moving_objects(frames)]


def f_measure(truth, masks):
    moves, found = truth == 255, np.array(masks)
    hits = np.count_nonzero(found & moves)
    return 2 * hits / (hits + np.count_nonzero(found & (truth <= 50)) + np.count_nonzero(moves))


def still_camera():
    heading(
        "What moves before a still camera",
        "film",
        "F",
        "F of the last 40%",
        "KNN's F",
        "frames a second",
        "beside KNN",
    )
    results = []
    for folder, clip in read_films("fixed"):
        frames, truth = (
            list(map(np.ascontiguousarray, clip)),
            np.load(folder / "masks.npz")["masks"],
        )
        ours, late = find(frames), len(frames) * 3 // 5
        taken = [
            seconds(lambda c=call, f=frames: c(f), budget=1, warm=False)
            for call in (find, subtract)
        ]
        scores = (
            f_measure(truth[20:], ours[20:]),
            f_measure(truth[late:], ours[late:]),
            f_measure(truth[20:], subtract(frames)[20:]),
        )
        results.append((folder.name, *scores, len(frames) / taken[0], taken[1] / taken[0]))
    for name, *scores, rate, ratio in [
        *results,
        ("mean", *np.mean([one[1:] for one in results], axis=0)),
    ]:
        row(name, *(f"{score:.3f}" for score in scores), f"{rate:.0f}", times(ratio))


def moving_camera():
    heading("What moves before a moving camera", "film", "overlap", "frames a second")
    results = []
    for folder, clip in read_films("free"):
        frames, truth = list(clip), np.load(folder / "masks.npz")["masks"] > 0
        start = time.perf_counter()
        found = np.array(find(frames))
        rate = len(frames) / (time.perf_counter() - start)
        overlaps = (found & truth).sum(axis=(1, 2)) / (found | truth).sum(axis=(1, 2)).clip(1)
        results.append((folder.name, overlaps.mean(), rate))
    for name, overlap, rate in [*results, ("mean", *np.mean([one[1:] for one in results], axis=0))]:
        row(name, f"{overlap:.3f}", f"{rate:.0f}")


def follow(clip, starts, **options):
    """Rows of frame, target, box, score and lost, and the seconds that tracking took."""
    tracker, rows, taken = ms.MultiTracker(**options), [], 0
    for number, frame in enumerate(clip):
        start = time.perf_counter()
        tracker.update(frame)
        for _, target, *box in starts[starts[:, 0] == number]:
            tracker.add(frame, box, int(target))
        taken += time.perf_counter() - start
        rows += [(number, target, *s.box, s.score, s.lost) for target, s in tracker.states.items()]
    return np.array(rows), taken


def find_starts(truth, frame):
    """Each target's first row that lies wholly in the frame."""
    corners = truth[:, 2:4]
    inside = truth[((corners >= 0) & (corners + truth[:, 4:] <= frame.shape[1::-1])).all(axis=1)]
    return inside[np.unique(inside[:, 1], return_index=True)[1]]


def one_in_a_crowd():
    heading("ms.track on each target alone", "film", "mean IoU", "wrong rows of those not lost")
    for folder, clip in read_films("many"):
        truth, frames = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1), list(clip)
        overlaps, is_seen = [], []
        for first, target, *box in find_starts(truth, frames[0]):
            own = truth[(truth[:, 1] == target) & (truth[:, 0] >= first)]
            states = ms.track(frames[int(first) : int(own[-1, 0]) + 1], box)
            states = [states[int(number - first)] for number in own[:, 0]]
            overlaps += list(box_overlaps(own[:, 2:], [state.box for state in states]))
            is_seen += [not state.lost for state in states]
        is_wrong = np.less(overlaps, 0.1)[is_seen]
        row(folder.name, f"{np.mean(overlaps):.3f}", f"{is_wrong.mean():.1%}")


def many_targets():
    heading(
        "Many targets",
        "film",
        "from boxes: mean IoU",
        "wrong rows of those not lost",
        "frames a second",
        "with no box: MOTA",
        "IDF1",
    )
    scores, hits = [], []
    for folder, clip in read_films("many"):
        truth = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1)
        frames = list(clip)
        starts = find_starts(truth, frames[0])
        follow(frames[:60], starts)
        rows, taken = follow(frames, starts)
        known = {tuple(one[:2]): one[2:] for one in truth}
        overlaps = np.array(
            [
                box_overlaps([known[key]], [one[2:6]])[0]
                if (key := tuple(one[:2])) in known
                else -1
                for one in rows
            ]
        )
        is_seen = rows[:, 7] == 0
        scores.append(rows[overlaps >= 0, 6])
        hits.append(overlaps[overlaps >= 0] >= 0.5)
        options = {"count": 2} if len(starts) == 2 else {"moving": True}
        found = follow(frames, starts[:0], background=frames[:: len(frames) // 25], **options)[0]
        found = found[found[:, 7] == 0, :6]
        row(
            folder.name,
            f"{overlaps[overlaps >= 0].mean():.3f}",
            f"{np.mean(overlaps[is_seen] < 0.1):.1%}",
            f"{len(frames) / taken:.0f}",
            f"{mota(truth, found):.3f}",
            f"{idf1(truth, found):.3f}",
        )
    heading("Scores on PETS", "score", "rows", "of which IoU is at least 0.5")
    for low, high in ((0, 0.3), (0.3, 0.7), (0.7, 0.8), (0.8, 0.9), (0.9, 1.01)):
        is_in = (low <= scores[-1]) & (scores[-1] < high)
        row(f"{low} to {min(high, 1)}", is_in.sum(), f"{hits[-1][is_in].mean():.0%}")
