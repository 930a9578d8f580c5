"""Writing a table of numbers."""

import csv
from collections.abc import Mapping
from pathlib import Path

from modeseek._arrays import Array
from modeseek.io._read import PathLike
from modeseek.io._staging import staged


def write_table(path: PathLike, columns: Mapping[str, Array]) -> None:
    """Save named columns as CSV, with a header."""
    with staged(Path(path)) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))
