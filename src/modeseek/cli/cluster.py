"""``modeseek cluster``."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import modeseek as ms
from modeseek.cli._console import compile_notice, progress_bar, warnings_as_notices
from modeseek.cli._options import given


@Parameter(name="*", group="Columns (by name, or by number from 1)")
@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which columns to use.

    Parameters
    ----------
    columns
        The features, as a,b,c. If not given, all with numbers but identifiers and labels.
    weight
        How many points each row stands for.
    lat
        Latitude in degrees. With --lon, distances are on the globe, in metres.
    lon
        Longitude in degrees.
    standardize
        Measure each feature, and the bandwidth, in standard deviations.
    """

    columns: str | None = None
    weight: str | None = None
    lat: str | None = None
    lon: str | None = None
    standardize: bool = False


@Parameter(name="*", group="Mean shift")
@dataclass(frozen=True, kw_only=True)
class Model:
    """How to cluster.

    Parameters
    ----------
    bandwidth
        The radius of the kernel. Chosen from the data if not given.
    kernel
        How neighbours are weighted.
    metric
        How distance is measured. Cosine suits embeddings.
    assign
        Label a row by the mode that it climbs to, or by the nearest mode.
    algorithm
        Exact, or a quicker approximation. Chosen by the table's size if not given.
    adaptive
        Narrow the kernel where points are dense.
    blurring
        Move the points themselves at each step.
    bin_seeding
        Look for modes from a few seeds only.
    min_cluster_size
        Drop clusters of fewer rows, or less weight.
    noise
        Label -1 the rows that reach no kept mode, instead of giving them the nearest.
    max_iter
        The most steps that a point takes.
    n_jobs
        Threads. Every core if not given.
    """

    bandwidth: float | None = None
    kernel: Literal["flat", "epanechnikov", "biweight", "gaussian"] | None = None
    metric: Literal["euclidean", "haversine", "cosine"] | None = None
    assign: Literal["basin", "nearest"] | None = None
    algorithm: Literal["auto", "exact", "grid", "matrix"] | None = None
    adaptive: bool | None = None
    blurring: bool | None = None
    bin_seeding: bool | None = None
    min_cluster_size: float | None = None
    noise: bool = False
    max_iter: int | None = None
    n_jobs: int | None = None


@Parameter(name="*", group="More outputs")
@dataclass(frozen=True, kw_only=True)
class Extras:
    """What to write besides the labelled table.

    Parameters
    ----------
    centers
        A table of each cluster's mode, size and density.
    plot
        A scatter plot with the modes, as PNG, SVG or PDF.
    iterations
        A panel of plots of the climb.
    animation
        The points climbing, as GIF or WebP.
    """

    centers: Path | None = None
    plot: Path | None = None
    iterations: Path | None = None
    animation: Path | None = None


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Reading:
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


_COLUMNS, _MODEL, _EXTRAS, _READING = Columns(), Model(), Extras(), Reading()


def cluster(
    source: Annotated[Path, Parameter(help="A table: CSV, TSV, xlsx or NPY.")],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    columns: Columns = _COLUMNS,
    model: Model = _MODEL,
    extras: Extras = _EXTRAS,
    reading: Reading = _READING,
) -> None:
    """Cluster the rows of a table.

    Parameters
    ----------
    output
        A copy of the table with each row's label, from 0, in a new last column.
    """
    from modeseek.cli._drafts import Drafts, Protected
    from modeseek.cli._points import select_points
    from modeseek.io._figures import ANIMATION_SUFFIXES, FIGURE_SUFFIXES
    from modeseek.io._table_write import TABLE_SUFFIXES

    suffixes = {"centers": TABLE_SUFFIXES, "animation": ANIMATION_SUFFIXES}
    with Drafts(Protected([source])) as drafts, compile_notice(), warnings_as_notices():
        labelled = drafts.open(output, TABLE_SUFFIXES)
        wanted = given(**asdict(extras)).items()
        paths = {
            name: drafts.open(path, suffixes.get(name, FIGURE_SUFFIXES)) for name, path in wanted
        }
        table = ms.io.read_table(source, **given(**asdict(reading)))
        points = select_points(table, model.metric, **asdict(columns))

        options = given(**asdict(model) | {"metric": points.metric})
        estimator = ms.MeanShift(cluster_all=not options.pop("noise"), **options)
        with progress_bar(source.name):
            estimator.fit(points.features, sample_weight=points.weights)
        ms.io.write_table(labelled, points.label_column(estimator.labels_), onto=table)
        points.write_extras(estimator, **paths)
    print(points.summarise(estimator))
