"""``modeseek segment``."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import modeseek as ms
from modeseek._checks import OptionError
from modeseek.cli._options import CLIMBING, READING, Climbing, Reading, Source, given

if TYPE_CHECKING:
    from modeseek.cli._job import Job


@Parameter(name="*", group="Regions")
@dataclass(frozen=True, kw_only=True)
class Regions:
    """Which regions to find.

    Parameters
    ----------
    method
        The hierarchy gives regions as people draw them; classic gives patches of one colour.
    level
        Where to cut the hierarchy, from 0 (finest) to 1 (one region). 0.5 if not given.
    n_regions
        Cut the hierarchy at exactly this many regions.
    min_size
        The fewest pixels in a region.
    scale
        How many pixels across count as one. 1 keeps all the detail of a large image.
    """

    method: Literal["hierarchy", "classic"] | None = None
    level: float | None = None
    n_regions: int | None = None
    min_size: int | None = None
    scale: float | None = None


@Parameter(name="*", group="More outputs (folders, if the source is one)")
@dataclass(frozen=True, kw_only=True)
class Extras:
    """What to write besides the labels.

    Parameters
    ----------
    mean_color
        A picture with each region in its mean colour.
    random_color
        A picture with each region in a random colour.
    overlay
        The image with the boundaries drawn on it.
    table
        A CSV file of each region's area, centroid, box and mean values.
    outlines
        The regions as polygons, in SVG or GeoJSON.
    boundary_map
        A grey picture of how strong each boundary in the hierarchy is.
    """

    mean_color: Path | None = None
    random_color: Path | None = None
    overlay: Path | None = None
    table: Path | None = None
    outlines: Path | None = None
    boundary_map: Path | None = None


_REGIONS, _EXTRAS = Regions(), Extras()


def segment(
    source: Source,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    format: Literal["png", "tif", "npy"] | None = None,
    extras: Extras = _EXTRAS,
    regions: Regions = _REGIONS,
    climbing: Climbing = CLIMBING,
    reading: Reading = READING,
) -> int:
    """Divide an image into regions.

    Parameters
    ----------
    output
        The labels, from 1, as PNG, TIFF or NPY; a folder if the source is one.
    format
        For a folder. If not given, PNG where that holds the labels, and TIFF elsewhere.
    """
    from modeseek.cli._batch import Output, run_on_images
    from modeseek.io._write import LABEL_SUFFIXES, PICTURE_SUFFIXES

    if extras.boundary_map and regions.method == "classic":
        raise OptionError("boundary_map needs the hierarchy, not --method classic")

    def work(job: "Job") -> str:
        options = given(**asdict(regions), **asdict(climbing), spacing=job.spacing) | job.layout
        if extras.boundary_map:
            cut = {name: options.pop(name, None) for name in ("level", "n_regions")}
            options.pop("method", None)
            hierarchy = ms.region_hierarchy(job.image.pixels, **options)
            labels = hierarchy.cut(**cut)
            job.write_picture(
                "boundary-map", (255 * hierarchy.boundaries()).round().astype("uint8")
            )
        else:
            labels = ms.mean_shift_segment(job.image.pixels, **options)
        job.write_labels("labels", labels, format)
        _write_extras(job, labels, extras)
        return f"{labels.max():,} region{'s' * int(labels.max() != 1)}"

    suffixes = {"table": (".csv",), "outlines": (".geojson", ".json", ".svg")}
    outputs = {"labels": Output(output, LABEL_SUFFIXES)}
    for name, path in asdict(extras).items():
        outputs[name.replace("_", "-")] = Output(path, suffixes.get(name, PICTURE_SUFFIXES))
    return run_on_images(source, outputs, reading, work)


def _write_extras(job: "Job", labels: Any, extras: Extras) -> None:
    pixels, axis = job.image.pixels, job.image.channel_axis
    if extras.mean_color:
        means = ms.draw.mean_colors(labels, pixels, channel_axis=axis)
        job.write_view("mean-color", replace(job.image, pixels=means))
    if extras.random_color:
        job.write_picture("random-color", ms.draw.random_colors(labels))
    if extras.overlay:
        job.write_picture("overlay", ms.draw.boundaries(labels, pixels, channel_axis=axis))
    if extras.table:
        table = ms.measure_regions(labels, pixels, channel_axis=axis)
        ms.io.write_table(job.draft("table", ".csv"), table)
    if extras.outlines:
        ms.io.write_outlines(job.draft("outlines", ".geojson"), labels, image=job.image)
