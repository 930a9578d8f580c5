"""Scoring a file of tracked boxes: pairing its rows with those of the truth."""

from pathlib import Path
from typing import Any

import numpy as np

import modeseek as ms
from modeseek._core.arrays import Array
from modeseek.cli._console import count, say
from modeseek.io import Boxes
from modeseek.io.tables import TABLE_SUFFIXES, TrackFormat
from modeseek.workflows import Drafts, Protected

_SAME_TARGET = 0.3  # the least intersection over union of a drawn box with the true one


def score_tracks(
    track: Path, truths: list[Path], output: Path | None, **reading: Any
) -> dict[str, float]:
    """The mean scores over the targets, each of which has its own truth, and those of them all."""
    with Drafts(Protected([track, *truths])) as drafts:
        draft = output and drafts.open(output, TABLE_SUFFIXES[:-1])
        if (
            track.stat().st_size < 200
            and track.read_bytes().decode("latin-1") == TrackFormat(".csv").header
        ):
            raise ValueError(f"{track} holds no target, so there is nothing to score")
        tracked, *true = (ms.io.read_boxes(path, **reading) for path in (track, *truths))
        for path, boxes in zip(truths, true, strict=True):
            _check_numbering({track: tracked, path: boxes})
        together = _score_together(true[0], tracked) if len(true) == 1 else {}
        found = _split(tracked)
        wanted = [(p, one) for p, boxes in zip(truths, true, strict=True) for one in _split(boxes)]
        if len(truths) == 1 < len(wanted):
            wanted = _choose_truths(wanted, track, found, is_optional=bool(together) and not draft)
        if together and not draft and len(found) != len(wanted):
            return together
        if len(found) != len(wanted):
            raise ValueError(
                f"{track} has {count(len(found), 'target')} but the truth has {len(wanted)}; "
                "give a file for each, in order"
            )
        pairs = [_pair(*truth, track, one) for truth, one in zip(wanted, found, strict=True)]
        scores = {
            "success_auc": np.array([ms.metrics.success_auc(*pair) for pair in pairs]),
            "precision_20px": np.array([ms.metrics.center_precision(*pair) for pair in pairs]),
        }
        if draft:
            ms.io.write_table(draft, {"target": np.arange(1, len(pairs) + 1), **scores})
    return {name: float(values.mean()) for name, values in scores.items()} | together


def _score_together(truth: Boxes, found: Boxes) -> dict[str, float]:
    """MOTA and IDF1, if both files number their frames and targets."""
    tables = []
    for one in (truth, found):
        if one.frames is None or one.targets is None:
            return {}
        rows = np.column_stack([one.frames, one.targets, one.boxes])
        tables.append(rows if one.is_lost is None else rows[~one.is_lost])
    return {"mota": ms.metrics.mota(*tables), "idf1": ms.metrics.idf1(*tables)}


def _check_numbering(files: dict[Path, Boxes]) -> None:
    """A file with no frame 0 may count from 1. That matters unless both cover the same frames."""
    numbered = [one.frames for one in files.values() if one.frames is not None]
    spans = {(frames.min(), frames.max()) for frames in numbered}
    is_row_by_row = len(numbered) < len(files) and len({len(b.boxes) for b in files.values()}) == 1
    unknown = [path for path, boxes in files.items() if not boxes.is_first_frame_known]
    if len(unknown) == 1 and not (
        is_row_by_row or (len(numbered) == len(files) and len(spans) == 1)
    ):
        raise ValueError(
            f"{unknown[0]} has no frame 0, so it may count frames from 0 or from 1; "
            "say which with --first-frame"
        )


def _choose_truths(
    truths: list[tuple[Path, Boxes]], track: Path, found: list[Boxes], *, is_optional: bool
) -> list[tuple[Path, Boxes]]:
    """Of the many targets in one file, those on which the track's own start."""

    def overlap(truth: Boxes, one: Boxes) -> float:
        if truth.frames is None or one.frames is None:
            return 0
        box = truth.boxes[truth.frames == one.frames[0]]
        is_there = len(box) and (box[0, 2:] > 0).all()
        return ms.metrics.box_overlaps(box, one.boxes[:1]).sum() if is_there else 0

    overlaps = np.array([[overlap(truth, one) for _, truth in truths] for one in found])
    best = overlaps.argmax(axis=1)
    if overlaps.max(axis=1).min() > _SAME_TARGET:
        return [truths[number] for number in best]
    if is_optional:
        return []
    if len(truths) > len(found):
        target = overlaps.max(axis=1).argmin() + 1
        raise ValueError(f"target {target} of {track} starts on none of the truth's {len(truths)}")
    return truths


def _split(rows: Boxes) -> list[Boxes]:
    """The rows of each target, in the order of their frames."""
    targets = np.zeros(len(rows.boxes)) if rows.targets is None else rows.targets
    order = np.arange(len(targets)) if rows.frames is None else rows.frames.argsort(kind="stable")
    groups = [order[targets[order] == target] for target in np.unique(targets)]
    return [
        rows._replace(boxes=rows.boxes[at], frames=None if rows.frames is None else rows.frames[at])
        for at in groups
    ]


def _pair(truth_path: Path, truth: Boxes, path: Path, found: Boxes) -> tuple[Array, Array]:
    """By frame number where both files settle it, and otherwise row by row."""
    n_true, n_found = len(truth.boxes), len(found.boxes)
    if truth.frames is None or found.frames is None:
        if n_true == n_found:
            return truth.boxes, found.boxes
        if truth.frames is None and truth.empty_row:
            raise ValueError(
                f"{truth_path}: row {truth.empty_row} is empty; "
                "delete it, or write NaN for each number if it is a frame with no box"
            )
        if found.frames is None or found.frames[-1] >= n_true:
            raise ValueError(
                f"{path} has {count(n_found, 'frame')}, but {truth_path} has {n_true:,}"
            )
    known = np.arange(n_true) if truth.frames is None else truth.frames
    _, in_truth, in_track = np.intersect1d(known, found.frames, return_indices=True)
    if not len(in_truth):
        raise ValueError(f"{path} and {truth_path} have no frame in common")
    if len(in_truth) < max(n_true, n_found):
        say(f"scoring the {count(len(in_truth), 'frame')} that both files have")
    return truth.boxes[in_truth], found.boxes[in_track]
