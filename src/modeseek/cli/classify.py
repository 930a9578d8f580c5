"""``modeseek classify``."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import modeseek as ms
from modeseek import workflows
from modeseek._core.checks import OptionError
from modeseek._core.options import CovarianceType, PixelMethod, given
from modeseek.cli._console import warnings_as_notices
from modeseek.cli._options import Reading, Running, Source, parse_count
from modeseek.cli._quick_imports import import_sklearn
from modeseek.cli._regions import MORE_OUTPUTS, Extras, LabelFormat, list_outputs, write_regions
from modeseek.io import images


@Parameter(name="*", group="Classes")
@dataclass(frozen=True, kw_only=True)
class Model:
    """Which classes to find.

    Parameters
    ----------
    method
        Spline, Chebyshev or Gaussian mixtures; a density's valleys; or fuzzy c-means, plain or with
        a Gaussian kernel. bspline if not given.
    classes
        How many. Chosen from the image if not given.
    spatial
        Use each pixel's neighbours, which resists noise. On unless --no-spatial is given.
    correct_bias
        Divide out uneven lighting or MRI bias.
    keep_background
        Let a constant background be a class. It is masked if not given.
    fuzziness
        For fcm and kfcm. Above 1; near 1, memberships are crisp.
    bandwidth
        For kfcm and hilldown, the kernel's standard deviation in the image's own values.
    covariance_type
        For gmm, the shapes that Gaussians may take.
    max_iter
        The most steps.
    random_state
        The seed of the starts.
    n_jobs
        Threads. Every core if not given.
    """

    method: PixelMethod = "bspline"
    classes: Annotated[str | None, Parameter(alias=("--n-clusters", "--clusters"))] = None
    spatial: Annotated[bool | None, Parameter(negative="--no-spatial", negative_none=())] = None
    correct_bias: bool = False
    keep_background: bool = False
    fuzziness: float | None = None
    bandwidth: float | None = None
    covariance_type: CovarianceType | None = None
    max_iter: int | None = None
    random_state: int | None = None
    n_jobs: int | None = None


@Parameter(name="*", group=MORE_OUTPUTS)
@dataclass(frozen=True, kw_only=True)
class FitOutputs:
    """What to write of the fit.

    Parameters
    ----------
    scores
        Each pixel's posterior or membership, with a band for each class, as TIFF, NPY or NIfTI.
    plot
        The histogram with each class's density, as PNG, SVG or PDF.
    bias
        The field that --correct-bias found, as TIFF, NPY or NIfTI.
    """

    scores: Annotated[Path | None, Parameter(alias=("--posteriors", "--memberships"))] = None
    plot: Path | None = None
    bias: Path | None = None


def classify(
    source: Source,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    format: LabelFormat = None,
    model: Model = Model(),
    fit_outputs: FitOutputs = FitOutputs(),
    extras: Extras = Extras(),
    reading: Reading = Reading(),
    running: Running = Running(),
) -> int:
    """Sort the pixels of an image or a volume into classes by their values.

    Parameters
    ----------
    output
        The classes, from 1 for the darkest, as PNG, TIFF, Zarr, NPY or NIfTI; or a folder.
    """
    from modeseek.cli._batch import Output, run_on_images

    import_sklearn()
    options = asdict(model)
    fitting = given(
        **{name: options.pop(name) for name in ("spatial", "correct_bias", "keep_background")}
    )
    if fit_outputs.bias and not model.correct_bias:
        raise OptionError("bias needs --correct-bias")
    classes = parse_count("classes", options.pop("classes"))
    estimator = workflows.make_estimator(n_clusters=classes, **options)

    def work(job: workflows.ImageJob) -> str:
        with warnings_as_notices():
            fit = ms.fit_pixels(
                job.image.pixels,
                estimator,
                spacing=job.image.steps,
                n_jobs=model.n_jobs,
                **fitting,
                **job.layout,
            )
        n_found = write_regions(job, fit.labels, format, extras)
        if fit_outputs.scores:
            job.write_picture("scores", fit.scores)
        if fit_outputs.bias:
            job.write_picture("bias", fit.bias)  # type: ignore[arg-type]
        if fit_outputs.plot:
            figure = ms.draw.plot_classes(
                job.image.pixels, fit, channel_axis=job.image.channel_axis
            )
            ms.io.write_figure(job.draft("plot", ".png"), figure)
        n_fitted = len(fit.components)
        empty = f", and {n_fitted - n_found} with no pixel" * (n_found < n_fitted)
        return f"{n_found} class{'es' * (n_found > 1)}{empty}"

    outputs = list_outputs(output, extras) | {
        name: Output(path, images.FIGURE_SUFFIXES if name == "plot" else images.ARRAY_SUFFIXES)
        for name, path in asdict(fit_outputs).items()
    }
    return run_on_images(
        source,
        outputs,
        reading,
        running,
        work,
        settings={"command": "classify", "simplify": extras.simplify, **asdict(model)},
        format=format,
        streams=not fit_outputs.plot,
        n_jobs=model.n_jobs,
    )
