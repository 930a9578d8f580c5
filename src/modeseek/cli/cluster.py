"""``modeseek cluster``."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import modeseek as ms
from modeseek import workflows
from modeseek._core.checks import OptionError
from modeseek._core.options import (
    Algorithm,
    Assignment,
    CovarianceType,
    Device,
    Metric,
    PointKernel,
    ShapeKernel,
    TableMethod,
    given,
)
from modeseek.cli._console import compile_notice, progress_bar, report, say, warnings_as_notices
from modeseek.cli._options import TableReading, parse_count
from modeseek.cli._quick_imports import import_sklearn
from modeseek.io import images, tables

_MOST_DEGREES = 15  # in a bandwidth; few people mean as few metres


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
        Latitude in degrees. With --lon, distances are on the globe, in metres. Columns that are
        named so need neither.
    lon
        Longitude in degrees.
    standardize
        Measure each feature, and the bandwidth, in standard deviations.
    log
        Take the logarithm of each feature first, for skewed amounts such as prices and counts.
    """

    columns: str | None = None
    weight: str | None = None
    lat: str | None = None
    lon: str | None = None
    standardize: bool = False
    log: bool = False


@Parameter(name="*", group="Method")
@dataclass(frozen=True, kw_only=True)
class Model:
    """How to cluster.

    Parameters
    ----------
    method
        Modes on the graph of neighbours; mean shift; fuzzy c-means, plain or with a kernel; a
        Gaussian, spline or Chebyshev mixture; or the valleys of a density. If not given, modes, or
        mean shift when a bandwidth or another of its options is.
    n_clusters
        How many, for all but mean shift. Chosen from the data if not given.
    bandwidth
        The radius of mean shift's kernel. Chosen from the data if not given.
    kernel
        For mean shift, one of the first four. For kfcm, gaussian; tangent, which finds curves and
        surfaces even where they cross; or arc, for shallow crossings.
    metric
        How distance is measured, for modes and mean shift. Cosine suits embeddings.
    max_iter
        The most steps.
    n_jobs
        Threads. Every core if not given.
    """

    method: TableMethod | None = None
    n_clusters: Annotated[str | None, Parameter(alias="--clusters")] = None
    bandwidth: float | None = None
    kernel: Literal[PointKernel, ShapeKernel] | None = None
    metric: Metric | None = None
    max_iter: int | None = None
    n_jobs: int | None = None


@Parameter(name="*", group="Fuzzy methods and mixtures")
@dataclass(frozen=True, kw_only=True)
class SoftOptions:
    """How rows are shared among clusters.

    Parameters
    ----------
    fuzziness
        Above 1; near 1, memberships are crisp.
    covariance_type
        The shapes that Gaussians may take.
    random_state
        The seed of the starts.
    """

    fuzziness: float | None = None
    covariance_type: CovarianceType | None = None
    random_state: int | None = None


@Parameter(name="*", group="Mean shift")
@dataclass(frozen=True, kw_only=True)
class MeanShiftOptions:
    """How points climb.

    Parameters
    ----------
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
    device
        Where points climb. The CPU if not given.
    """

    assign: Assignment | None = None
    algorithm: Algorithm | None = None
    adaptive: bool | None = None
    blurring: bool | None = None
    bin_seeding: bool | None = None
    min_cluster_size: float | None = None
    noise: bool = False
    device: Device | None = None


@Parameter(name="*", group="More outputs")
@dataclass(frozen=True, kw_only=True)
class Extras:
    """What to write besides the labelled table.

    Parameters
    ----------
    centers
        A table of each cluster's centre and size, and for mean shift its density.
    plot
        A scatter plot with the centres, as PNG, SVG or PDF.
    iterations
        A panel of plots of mean shift's climb.
    animation
        The points as they climb, as GIF or WebP.
    """

    centers: Path | None = None
    plot: Path | None = None
    iterations: Path | None = None
    animation: Path | None = None


def cluster(
    source: Annotated[Path, Parameter(help="A table: CSV, TSV, xlsx, Parquet or NPY.")],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    fit_on: Path | None = None,
    columns: Columns = Columns(),
    model: Model = Model(),
    mean_shift: MeanShiftOptions = MeanShiftOptions(),
    soft: SoftOptions = SoftOptions(),
    extras: Extras = Extras(),
    reading: TableReading = TableReading(),
) -> None:
    """Cluster the rows of a table.

    Parameters
    ----------
    output
        A copy of the table with each row's label, from 0, in a new column. Fuzzy methods add its
        memberships, and mixtures its posteriors.
    fit_on
        Find the clusters in this other table, and give its labels to the rows of the first.
    """
    from modeseek.cli._summary import summarise

    import_sklearn()
    options = asdict(model) | asdict(mean_shift) | asdict(soft)
    options["n_clusters"] = parse_count("n_clusters", model.n_clusters)
    options["cluster_all"] = False if options.pop("noise") else None
    metric, options["method"] = options.pop("metric"), _choose_method(model, mean_shift, extras)
    suffixes = {"centers": tables.TABLE_SUFFIXES, "animation": images.ANIMATION_SUFFIXES}
    with (
        workflows.Drafts(workflows.Protected([source, fit_on or source])) as drafts,
        compile_notice(),
        warnings_as_notices(),
    ):
        labelled = drafts.open(output, tables.TABLE_SUFFIXES)
        wanted = given(**asdict(extras)).items()
        paths = {
            name: drafts.open(path, suffixes.get(name, images.FIGURE_SUFFIXES))
            for name, path in wanted
        }
        read: Callable[[Path], ms.io.Table] = partial(ms.io.read_table, **given(**asdict(reading)))
        points = fitted = workflows.select_points(
            read(fit_on or source), options["method"], metric, **asdict(columns)
        )
        if fit_on:
            points = workflows.select_like(read(source), fitted)
        if fitted.metric == "haversine" and not (metric or columns.lat):
            _refuse_degrees(model.bandwidth)
        for notice in fitted.notices:
            say(notice)
        with progress_bar(source.name):
            estimator = fitted.fit(**options)
            labels = estimator.predict(points.features) if fit_on else estimator.labels_
        ms.io.write_table(labelled, points.new_columns(estimator, labels), onto=points.table)
        points.write_extras(estimator, labels, **paths)
        is_counted = options["n_clusters"] in (None, "auto") and model.bandwidth is None
        counts = fitted.count_on_samples(estimator) if is_counted else []
    report(summarise(points, estimator, labels, counts))


def _choose_method(model: Model, mean_shift: MeanShiftOptions, extras: Extras) -> TableMethod:
    climbing = given(
        iterations=extras.iterations, animation=extras.animation, noise=mean_shift.noise or None
    )
    if model.method is None:
        more = given(bandwidth=model.bandwidth, kernel=model.kernel, max_iter=model.max_iter)
        return "meanshift" if climbing or more or mean_shift != MeanShiftOptions() else "modes"
    for name in climbing if model.method != "meanshift" else ():
        raise OptionError(f"{name} is not used by --method {model.method}")
    return model.method


def _refuse_degrees(bandwidth: float | None) -> None:
    if bandwidth is not None and 0 < bandwidth <= _MOST_DEGREES:
        raise OptionError(
            f"bandwidth {bandwidth:g} may be metres or degrees; "
            "give --metric haversine for metres, or --metric euclidean for degrees"
        )
