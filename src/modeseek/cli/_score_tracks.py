"""Scoring a file of tracked boxes: pairing its rows with those of the truth."""

from pathlib import Path
from typing import Any

import numpy as np

import modeseek as ms
from modeseek._arrays import Array
from modeseek.cli._console import count, say
from modeseek.cli._drafts import Drafts, Protected
from modeseek.io import Boxes
from modeseek.io._table_write import TABLE_SUFFIXES

BOX_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".gz")


def score_tracks(
    track: Path, truths: list[Path], output: Path | None, **reading: Any
) -> dict[str, float]:
    """The mean scores over the targets, each of which has its own truth."""
    with Drafts(Protected([track, *truths])) as drafts:
        draft = output and drafts.open(output, TABLE_SUFFIXES[:-1])
        found = _split(ms.io.read_boxes(track, **reading))
        wanted = [(p, one) for p in truths for one in _split(ms.io.read_boxes(p, **reading))]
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
    return {name: float(values.mean()) for name, values in scores.items()}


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
