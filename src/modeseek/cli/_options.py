"""Options that several commands share. One left at None takes the library's default."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from modeseek._core.checks import OptionError
from modeseek._core.options import ColorSpace, Device, ImageKernel

Source = Annotated[
    list[Path],
    Parameter(
        help="An image or a scan, a folder of them, a DICOM series, or a file for each band."
    ),
]


def parse_numbers(name: str, text: str, example: str) -> tuple[float, ...]:
    """An option's numbers, typed with commas between them."""
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise OptionError(f"{name} must be numbers, as {example}, not {text}") from None


def parse_count(name: str, text: str | None) -> int | str | None:
    """A count of clusters, or "auto"."""
    if text is None or text == "auto":
        return text
    if not text.isdecimal() or int(text) < 1:
        raise OptionError(f"{name} must be a whole number of at least 1, or auto, not {text}")
    return int(text)


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read an image.

    Parameters
    ----------
    mask
        An image that is zero where pixels are to be ignored.
    channel_axis
        The axis that holds the bands, or "none" for a volume, if the file does not say.
    spacing
        The steps between pixels, as 2.5,1,1 for slices, rows and columns.
    page
        Which picture of an animation or a document, from 0.
    bands
        The bands to use, by name or by number from 1, as 2,3,4.
    rgb
        The three bands that pictures show, as 4,3,2. The first three in use if not given.
    """

    mask: Path | None = None
    channel_axis: int | Literal["none"] | None = None
    spacing: str | None = None
    page: int | None = None
    bands: str | None = None
    rgb: str | None = None

    def refuse_spacing(self, command: str) -> None:
        """For a command that takes all pixels to be square."""
        if self.spacing is not None:
            raise OptionError(f"spacing is not used by {command}")


@Parameter(name="*", group="Mean shift")
@dataclass(frozen=True, kw_only=True)
class FilterOptions:
    """How pixels climb.

    Parameters
    ----------
    spatial_radius
        How far a pixel looks, in pixels.
    range_radius
        How different a neighbour may be, in the image's own values. Estimated if not given.
    kernel
        How neighbours are weighted.
    color_space
        Measure distances between RGB colours in this space.
    max_iter
        The most steps that a pixel takes.
    n_jobs
        Threads. Every core if not given.
    device
        Where pixels climb. The CPU if not given.
    """

    spatial_radius: float | None = None
    range_radius: float | None = None
    kernel: ImageKernel | None = None
    color_space: ColorSpace | None = None
    max_iter: int | None = None
    n_jobs: int | None = None
    device: Device | None = None


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class TableReading:
    """How to read the table.

    Parameters
    ----------
    encoding
        Of a text file, such as cp1252, utf-16 or gbk. UTF-8 if not given.
    delimiter
        Between cells. Found if not given.
    decimal
        The decimal mark. Found if not given.
    header
        Whether the first row names the columns. Found if not given.
    sheet
        The name of a workbook's sheet. The first if not given.
    """

    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header: Annotated[bool | None, Parameter(negative="--no-header", negative_none=())] = None
    sheet: str | None = None


@Parameter(name="*", group="Long jobs")
@dataclass(frozen=True, kw_only=True)
class Running:
    """Where and whether to do the work.

    Parameters
    ----------
    scheduler
        The address of a Dask cluster to send it to, as tcp://host:8786.
    resume
        For a folder, skip the images that an earlier run finished with the same options.
    """

    scheduler: str | None = None
    resume: bool = False


@Parameter(name="*", group="Frames")
@dataclass(frozen=True, kw_only=True)
class Frames:
    """Which frames to read.

    Parameters
    ----------
    start
        The first frame, counted from 0. A --box is drawn on it.
    end
        The last frame.
    fps
        Frames a second, for the times. If not given, a video's own, or 30 for pictures.
    """

    start: int | None = None
    end: int | None = None
    fps: float | None = None
