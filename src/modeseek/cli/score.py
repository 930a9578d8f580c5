"""``modeseek score``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import modeseek as ms
from modeseek.cli._console import USER_ERRORS, count, describe, say


def score(
    labels: Path,
    /,
    truth: Annotated[list[Path], Parameter(consume_multiple=True)],
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    mask: Path | None = None,
    boundaries: Annotated[bool, Parameter(negative="--no-boundaries")] = True,
) -> int:
    """Score labels against one ground truth or several.

    Parameters
    ----------
    labels
        A label image, or a folder of them.
    truth
        Label images, or NPZ or BSDS MAT files that hold several. For a folder of labels, folders
        whose files have the same stems.
    output
        A table of the scores of each image.
    mask
        An image that is zero where pixels are not to be scored.
    boundaries
        Score the boundaries too, which takes most of the time.
    """
    import numpy as np

    from modeseek.cli._batch import list_images
    from modeseek.cli._drafts import Drafts, Protected
    from modeseek.cli._job import read_mask
    from modeseek.io._table_write import TABLE_SUFFIXES

    sources = list_images(labels) if labels.is_dir() else [labels]
    pairs = {p: [_find_truth(p, one, in_folder=labels.is_dir()) for one in truth] for p in sources}
    sheet, rows = ms.metrics.ScoreSheet(boundaries=boundaries), {}
    inputs = [mask, *pairs, *(path for paths in pairs.values() for path in paths)]
    with Drafts(Protected(inputs)) as drafts:
        draft = output and drafts.open(output, TABLE_SUFFIXES[:-1])
        for path, truth_paths in pairs.items():
            try:
                found = ms.io.read_labels(path)
                truths = [
                    one for file in truth_paths for one in ms.io.read_truths(file, found.ndim)
                ]
                rows[path.name] = sheet.add(
                    truths, found, mask=read_mask(mask, found.shape) if mask else None
                )
            except USER_ERRORS as error:
                if not labels.is_dir():
                    raise
                say(f"error: {describe(error, about=path)}")
        if len(rows) < len(pairs):  # a total over some of the images would mislead
            raise ValueError(
                f"no total is given, as {count(len(pairs) - len(rows), 'image')} failed"
            )
        total = sheet.total()
        if draft:
            columns = {name: np.array([row.get(name) for row in rows.values()]) for name in total}
            ms.io.write_table(draft, {"image": np.array(list(rows)), **columns})
    for name, value in total.items():
        print(f"{name:<26}{value:.4f}")
    return 0


def _find_truth(labels: Path, truth: Path, *, in_folder: bool) -> Path:
    """`truth`, or in it the likeliest ground truth of the same stem, and not its photograph."""
    if not truth.is_dir():
        if in_folder:
            raise ValueError(f"{truth}: the labels are a folder, so the truth must be one")
        return truth
    for suffix in (".npz", ".mat", ".png", ".tif", ".tiff", ".npy", ".bmp", ".pgm", ".gif"):
        for case in (suffix, suffix.upper()):
            if (path := truth / (labels.stem + case)).exists():
                return path
    raise ValueError(f"{truth} has no ground truth named {labels.stem}")
