"""``modeseek classify-regions``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import modeseek as ms
from modeseek import workflows
from modeseek._core.checks import OptionError
from modeseek._core.options import given
from modeseek.cli._console import count, printable, warnings_as_notices
from modeseek.cli._options import Reading, Running, Source, parse_count
from modeseek.cli._quick_imports import import_sklearn
from modeseek.cli._regions import MORE_OUTPUTS, Extras, LabelFormat, list_outputs, write_extras
from modeseek.io import images

if TYPE_CHECKING:
    from modeseek.classify import DescribedRegions


def classify_regions(
    source: Source,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    regions: Path | None = None,
    size: str | None = None,
    training: Path | None = None,
    field: str | None = None,
    method: str | None = None,
    classes: Annotated[str | None, Parameter(alias=("--n-clusters", "--clusters"))] = None,
    format: LabelFormat = None,
    class_color: Annotated[Path | None, Parameter(group=MORE_OUTPUTS)] = None,
    extras: Extras = Extras(),
    reading: Reading = Reading(),
    running: Running = Running(),
) -> int:
    """Give each region of a scene a class, from examples or by clustering.

    Parameters
    ----------
    output
        The class of each pixel, from 1, as PNG, TIFF, Zarr, NPY or NIfTI; or a folder.
    regions
        The labels that the segment command wrote. If not given, the source is segmented as a scene.
    size
        About how large those regions are to be: in pixels, or as 2ha or 500m2.
    training
        Examples: polygons or points in any coordinate system, or a label image with 0 for unknown.
    field
        The attribute of the polygons or points that holds the class.
    method
        With training, a scikit-learn classifier such as SVC; ExtraTreesClassifier if not given.
        Without, a method of the cluster command; gmm if not given.
    classes
        How many clusters. Chosen from the regions if not given.
    class_color
        A picture with each class in a colour of its own.
    """
    import_sklearn()
    from modeseek.classify import DescribedRegions
    from modeseek.cli._batch import Output, run_on_images

    if regions and size:
        raise OptionError("size is for new regions, not for those of --regions")
    if field and not training:
        raise OptionError("field needs --training")
    if classes is not None and training:
        raise OptionError(
            "classes is for clustering; with --training they are those of the examples"
        )
    n_clusters = parse_count("classes", classes)
    estimator = None
    if method or not training:
        estimator = workflows.make_classifier(method or "gmm", n_clusters=n_clusters)

    def work(job: workflows.ImageJob) -> str:
        examples = ms.io.read_training(training, job.image, field=field) if training else None
        if regions:
            labels = ms.io.read_labels(regions, like=job.image)
            labels = workflows.mask_labels(labels, job)
        else:
            options = given(
                size=size and workflows.read_size(size, job.image), spacing=job.image.steps
            )
            labels = ms.mean_shift_segment(
                job.image.pixels, subject="scene", **options, **job.layout
            )
        described = DescribedRegions.of(labels, job.image.pixels, job.image.channel_axis)
        with warnings_as_notices():
            if examples:
                found = described.classify(estimator, examples.places, examples.classes)
                scores = _score(described, estimator, examples)
            else:
                found, scores = described.cluster(estimator), ""
        job.write_labels("labels", painted := described.paint(found), format)
        if class_color:
            job.write_picture("class-color", ms.draw.class_colors(painted))
        columns = _list_columns(described.names, found, examples.names if examples else {})
        write_extras(job, labels, extras, **columns)
        n_classes = len(set(found.tolist()))
        return f"{count(len(found), 'region')} in {n_classes} class{'es' * (n_classes > 1)}{scores}"

    return run_on_images(
        source,
        list_outputs(output, extras)
        | {"class-color": Output(class_color, images.PICTURE_SUFFIXES)},
        reading,
        running,
        work,
        settings={"command": "classify-regions", "simplify": extras.simplify}
        | given(
            regions=regions,
            size=size,
            training=training,
            field=field,
            method=method,
            classes=classes,
        ),
        format=format,
        other_inputs=(regions, training),
        streams=True,
    )


def _list_columns(labels: Any, found: Any, names: dict[int, str]) -> dict[str, Any]:
    """For `write_extras`. A region with no valid pixel has the class 0."""
    import numpy as np

    classes = dict(zip(labels.tolist(), found.tolist(), strict=True))
    columns = {"class": lambda rows: np.array([classes.get(row, 0) for row in rows.tolist()])}
    if names:
        columns["class_name"] = lambda rows: np.array(
            [names.get(n, "") for n in columns["class"](rows)]
        )
    return columns


def _score(regions: "DescribedRegions", estimator: Any, examples: "ms.io.Training") -> str:
    """Lines on how right the examples are when each is held back in turn."""
    import numpy as np

    _, truth, shapes, names = examples
    found = regions.cross_validate(estimator, *examples[:3])
    if not (is_scored := found > 0).any():
        return "; there are too few training shapes to hold any back"
    truth, shapes, is_right = truth[is_scored], shapes[is_scored], (found == truth)[is_scored]
    lines = [
        f"; accuracy {is_right.mean():.1%} on the pixels of "
        f"{count(len(np.unique(shapes)), 'training shape')}, each held back in turn"
    ]
    for code in np.unique(truth).tolist():
        own = truth == code
        name = printable(f"{code} {names.get(code, '')}")
        lines.append(
            f"  {name:<24} {is_right[own].mean():6.1%} of {count(own.sum(), 'pixel')} in "
            f"{count(len(np.unique(shapes[own])), 'shape')}"
        )
    for code in sorted({*examples.classes.tolist(), *names} - {*truth.tolist()}):
        lines.append(
            printable(f"  {code} {names.get(code, '')}: no example lies on the image's data")
        )
    return "\n".join(lines)
