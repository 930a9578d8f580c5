"""One image as a command sees it: read with the user's options, with drafts to write to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import modeseek as ms
from modeseek._arrays import Array, is_lazy
from modeseek._checks import check_positive
from modeseek.cli._console import say
from modeseek.cli._options import Reading, given, parse_numbers
from modeseek.io import LoadedImage, lossless_suffix
from modeseek.io._names import suffix_of
from modeseek.io._read import turn_like
from modeseek.io._stored import Laziness
from modeseek.io._write import find_misfit


@dataclass(frozen=True)
class Job:
    """One image to work on, and where its results go."""

    image: LoadedImage
    layout: dict[str, Any]  # channel_axis and mask, as the library takes them
    # The draft of a named output. The suffix is used in a folder, where the user names no file.
    draft: Callable[[str, str], Path]
    suffixes: dict[str, str]  # of the outputs that the user did name

    def write_labels(self, name: str, labels: Array, format: str | None) -> int:
        """Save labels where the image lies, and give the largest."""
        largest = int(labels.max())
        labels = labels.astype(np.min_scalar_type(largest))
        suffix = f".{format}" if format else lossless_suffix(self._placed(labels))
        ms.io.write_labels(self.draft(name, suffix), labels, like=self.image)
        return largest

    def write_picture(self, name: str, picture: Array) -> None:
        """Save a drawing, or a map of numbers, of the image's size."""
        placed = self._placed(picture)
        ms.io.write_image(self.draft(name, lossless_suffix(placed)), placed)

    def write_mask(self, name: str, mask: Array) -> None:
        """Save booleans as white on black."""
        self.write_picture(name, mask * np.uint8(255))

    def write_view(self, name: str, image: LoadedImage) -> None:
        """Save `image` as it is where the format allows, and otherwise as it would be shown."""
        draft = self.draft(name, lossless_suffix(image))
        if find_misfit(suffix_of(draft), image):
            shown = self._placed(ms.draw.to_rgb8(image.pixels, **self.layout))
            holds_alpha = suffix_of(draft) in (".png", ".webp")
            image = replace(shown, alpha=image.alpha if holds_alpha else None)
        ms.io.write_image(draft, image)

    def _placed(self, array: Array) -> LoadedImage:
        axis = -1 if array.ndim == self.image.bands_last.ndim else None
        return LoadedImage(
            array,
            axis,
            self.image.spacing,
            placement=self.image.placement,
            geometry=self.image.geometry,
        )


def read_job(
    path: Path,
    reading: Reading,
    lazy: Laziness,
    draft: Callable[[str, str], Path],
    suffixes: dict[str, str],
) -> Job:
    """Load the image at `path`."""
    options = given(page=reading.page, channel_axis=reading.channel_axis)
    if reading.channel_axis == "none":
        options["channel_axis"] = None
    image = ms.io.load_image(path, lazy=lazy, **options)
    if image.n_pages > 1 and reading.page is None:
        say(f"{path} holds {image.n_pages} pictures; this is the first, and --page picks another")
    if reading.spacing is not None:
        steps = parse_numbers("spacing", reading.spacing, "2.5,1,1")
        image = replace(image, spacing=tuple(check_positive("spacing", step) for step in steps))
    mask = image.mask
    if reading.mask is not None:
        drawn = read_mask(reading.mask, image.bands_last.shape[:-1], like=image)
        mask = drawn if mask is None else mask & drawn
    return Job(image, {"channel_axis": image.channel_axis, "mask": mask}, draft, suffixes)


def read_mask(path: Path, shape: tuple[int, ...], *, like: LoadedImage | None) -> Array:
    """True where a picture of `shape` is neither black nor transparent, or is black on clear."""
    suffix = path.suffix.lower()
    lazy = like is not None and is_lazy(like.pixels)
    drawn = ms.io.load_image(path, channel_axis=None if suffix == ".npy" else "auto", lazy=lazy)
    drawn = turn_like(drawn, like, path)
    shades = np.abs(np.nan_to_num(drawn.bands_last.astype(np.float32))).max(axis=-1)
    if shades.shape != shape:
        raise ValueError(f"{path} has shape {shades.shape}, but the image has {shape}")
    # JPEG scatters faint specks round every edge.
    marked = shades > (shades.max() / 2 if suffix in (".jpg", ".jpeg") else 0)
    if (visible := drawn.mask) is None:
        return marked
    return marked & visible if (marked & visible).any() else visible
