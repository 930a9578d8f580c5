"""The views of an image: each is a public call, a way to draw its result, and an offer."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import ndimage

import modeseek as ms
from modeseek._core.arrays import Array
from modeseek._core.options import given
from modeseek.io.images import as_label_image, select_bands
from modeseek.viewer._canvas import Window
from modeseek.viewer._pictures import to_png
from modeseek.viewer._recipe import Offer, call, command, name_output
from modeseek.viewer._strokes import paint
from modeseek.workflows import (
    ImageJob,
    choose_opencv_options,
    find_subject,
    load_mask,
    make_estimator,
    read_size,
)

Settings: TypeAlias = dict[str, Any]  # the controls' values; None leaves the choice to the library

OBJECT, GROUND = 1, 2  # the values of scribbles


class Crop(NamedTuple):
    """Gives the part of an array that is on the screen."""

    window: Window
    axis: int | None  # across which a volume is sliced
    slice: int

    def __call__(self, array: Array) -> Array:
        return self.window.crop(self.take_plane(array))

    def take_plane(self, array: Array) -> Array:
        return array if self.axis is None else np.moveaxis(array, self.axis, 0)[self.slice]


class View(NamedTuple):
    """A result."""

    draw: Callable[[Crop], Array]
    offer: Offer
    labels: Array | None = None
    figure: bytes = b""  # as PNG


class ImageViews:
    """Keeps the latest result of each slow call, so that a new cut, slice or zoom only redraws."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self._name, self._latest = path, name, dict[str, tuple[object, Any]]()
        self._reading: dict[str, Any] | None = None
        self.read(None, None)
        if self.image.is_series:
            raise ValueError(f"{name} is a series in time, which the commands take frame by frame")
        self.n_pages, self.n_bands = self.image.n_pages, self.bands.shape[-1]
        self.range_radius = ms.estimate_range_radius(self.image.pixels, **self._layout)

    def read(self, page: int | None, bands: str | None) -> None:
        """Work from now on with this page and these bands."""
        if (reading := given(page=page or None, bands=bands)) == self._reading:
            return
        image = ms.io.load_image(self._path, page=page or 0)
        self.image = image = select_bands(image, bands.split(",")) if bands else image
        self._reading, self._layout, self.bands = reading, load_mask(image), image.bands_last
        self.is_volume = self.bands.ndim == 4
        self.has_pyramid = image.pixels.shape[2:] == (3,) and image.pixels.dtype == np.uint8
        self.shown = ms.draw.to_rgb8(image.pixels, **self._layout)
        self._latest.clear()

    def view(self, name: str, settings: Settings) -> View:
        """The view of a tab."""
        self.read(settings["page"], settings["bands"])
        if self.n_pages > 1:
            warnings.warn(
                f"This is page {settings['page'] or 0} of the file's {self.n_pages}, counted "
                "from 0.",
                stacklevel=1,
            )
        return getattr(self, f"_{name}")(settings)

    def describe(self, labels: Array, label: int) -> str:
        """One region's statistics, through all slices."""
        is_inside = labels == label
        spans = [
            np.ptp(np.flatnonzero(is_inside.any(tuple(set(range(labels.ndim)) - {axis})))) + 1
            for axis in range(labels.ndim)
        ]
        values = self.bands[is_inside]
        means = ", ".join(f"{mean:.4g}" for mean in values.mean(axis=0, dtype=float)[:6])
        size = f"{len(values):,} {'voxels in all slices,' if self.is_volume else 'pixels'}"
        return f"Label {label}: {size} within {' x '.join(map(str, spans[::-1]))}; mean {means}"

    def _filtered(self, settings: Settings) -> View:
        radii = _get_radii(settings)
        if settings["pyramid"] and self.has_pyramid:
            options = choose_opencv_options(self.image.pixels, **radii, levels=settings["pyramid"])
            pixels, code = self._call("opencv.pyrMeanShiftFiltering", options, is_native=False)
            radii |= {"opencv": True, "levels": settings["pyramid"]}
        else:
            pixels, code = self._call("mean_shift_filter", radii | {"spacing": self.image.steps})
        picture = self._remember("shown", code, lambda: ms.draw.to_rgb8(pixels, **self._layout))
        save = partial(ms.io.write_image, image=self.image.with_pixels(pixels))
        output = f"filtered{ms.io.lossless_suffix(self.image)}"
        offer = self._offer(
            "Filtered",
            "filter",
            radii,
            f"result = {code}",
            output,
            save,
            "write_image({}, image.with_pixels(result))",
        )
        return View(lambda crop: crop(picture), offer)

    def _regions(
        self, settings: Settings, draw: Callable[[Array, Array], Array] = ms.draw.mean_colors
    ) -> View:
        flags = _get_radii(settings) | {
            name: settings[name] for name in ("min_size", "subject", "size")
        }
        flags |= {
            "scale": None if settings["pyramid"] is None else 2 ** settings["pyramid"],
            "features": _get_features(settings),
        }
        subject = find_subject(self.image, flags["subject"], flags["size"])
        options = flags | {
            "subject": subject,
            "size": self._read_size(settings),
            "spacing": self.image.steps,
        }
        hierarchy, code = self._call("region_hierarchy", options)
        level = None if settings["detail"] is None else round(1 - settings["detail"], 3)
        labels = self._remember("cut", (code, level), lambda: hierarchy.cut(level))
        code = f"result = {code}.cut({'' if level is None else level})"
        offer = self._offer_labels(
            f"Regions: {labels.max():,}, as a {subject}",
            "segment",
            flags | {"level": level},
            code,
            labels,
        )
        return View(lambda crop: draw(crop(labels), crop(self.shown)), offer, labels)

    def _boundaries(self, settings: Settings) -> View:
        return self._regions(settings, ms.draw.boundaries)

    def _objects(self, settings: Settings) -> View:
        flags = {name: settings[name] for name in ("objects", "min_size")}
        labels, code = self._call("split_touching", flags | {"spacing": self.image.steps})
        offer = self._offer_labels(
            f"Objects: {labels.max():,}", "split", flags, f"result = {code}", labels
        )

        def draw(crop: Crop) -> Array:
            own, shown = crop(labels), crop(self.shown)
            return np.where(own[..., None] > 0, ms.draw.random_colors(own) // 2 + shown // 2, shown)

        return View(draw, offer, labels)

    def _edges(self, settings: Settings) -> View:
        edges, code = self._call("mean_shift_edges", _get_radii(settings))
        save = partial(ms.io.write_image, image=edges)
        offer = self._offer(
            f"Edge pixels: {edges.sum():,}",
            "edges",
            _get_radii(settings),
            f"result = {code}",
            "edges.png",
            save,
            "write_image({}, result)",
        )

        def draw(crop: Crop) -> Array:
            # Thin lines would fall between the pixels of a shrunk picture.
            stride = crop.window.stride
            return crop(ndimage.maximum_filter(edges, stride) if stride > 1 else edges) * np.uint8(
                255
            )

        return View(draw, offer)

    def _classes(self, settings: Settings) -> View:
        model = make_estimator(settings["method"], n_clusters=settings["classes"])
        options = {"correct_bias": settings["correct_bias"] or None}
        fit, code = self._call(
            "fit_pixels", options | {"spacing": self.image.steps}, (model, f"ms.{model!r}")
        )
        plot = partial(
            ms.draw.plot_classes, self.image.pixels, fit, channel_axis=self.image.channel_axis
        )
        flags = {"method": settings["method"], "classes": settings["classes"], **options}
        offer = self._offer_labels(
            f"Classes: {fit.labels.max()}", "classify", flags, f"result = {code}.labels", fit.labels
        )
        return View(
            lambda crop: ms.draw.class_colors(crop(fit.labels)),
            offer,
            fit.labels,
            self._remember("plot", code, lambda: to_png(plot())),
        )

    def _painted(self, settings: Settings) -> View:
        options = {
            "subject": "scene",
            "size": self._read_size(settings),
            "spacing": self.image.steps,
        }
        regions, code = self._call("mean_shift_segment", options)
        if len({stroke.value for stroke in settings["examples"]}) < 2:
            return View(
                lambda crop: ms.draw.boundaries(crop(regions), crop(self.shown)),
                Offer("Paint a few regions of each of at least two classes."),
            )
        training, axis = paint(settings["examples"], regions.shape), self.image.channel_axis
        labels = self._remember(
            "painted",
            (code, settings["examples"]),
            lambda: ms.classify_regions(regions, self.image.pixels, training, channel_axis=axis),
        )
        code = (
            f"regions = {code}\ntraining = ms.io.read_labels('training.png')\n"
            "result = ms.classify_regions(regions, image.pixels, training, "
            "channel_axis=image.channel_axis)"
        )
        flags = {"size": settings["size"], "training": "training.png"}
        offer = self._offer_labels(
            f"Classes for {regions.max():,} regions", "classify-regions", flags, code, labels
        )
        offer = offer._replace(
            files={**offer.files, "training.png": partial(ms.io.write_labels, labels=training)}
        )
        return View(
            lambda crop: ms.draw.class_colors(crop(labels)) // 2 + crop(self.shown) // 2,
            offer,
            labels,
        )

    def _cutout(self, settings: Settings) -> View:
        marks = paint(settings["scribbles"], self.shown.shape)
        masks = {
            name: marks == value
            for name, value in (("foreground", OBJECT), ("background", GROUND))
            if (marks == value).any()
        }
        if settings["box"] is None and "foreground" not in masks:
            return View(lambda crop: crop(self.shown), Offer("Drag a box round the object."))
        flags = {"box": settings["box"], "features": _get_features(settings)}
        read = {name: (mask, f"ms.io.read_image('{name}.png') > 0") for name, mask in masks.items()}
        found, code = self._call("extract_foreground", flags, named=read, key=settings["scribbles"])
        flags |= {name: f"{name}.png" for name in masks} | {"transparent": settings["transparent"]}
        status, code = f"Object pixels: {found.sum():,}", f"result = {code}"
        if settings["transparent"]:
            alpha = found if self.image.alpha is None else found * self.image.alpha
            picture, layout = replace(self.image, alpha=alpha), self._layout

            def save(path: Path) -> None:
                ImageJob(picture, layout, lambda _name, _suffix: path, {}, picture).write_view(
                    "object", picture
                )

            offer = self._offer(
                status,
                "extract",
                flags,
                f"{code}\nfrom dataclasses import replace",
                "object.png",
                save,
                "write_image({}, replace(image, alpha=result))",
            )
        else:
            offer = self._offer(
                status,
                "extract",
                flags,
                code,
                "mask.png",
                partial(ms.io.write_image, image=found),
                "write_image({}, result)",
            )
        inputs = {
            f"{name}.png": partial(ms.io.write_image, image=mask) for name, mask in masks.items()
        }
        return View(
            lambda crop: np.where(
                crop(found)[..., None], crop(self.shown), 215 + crop(self.shown) // 7
            ),
            offer._replace(files={**offer.files, **inputs}),
        )

    def _read_size(self, settings: Settings) -> float | None:
        return read_size(settings["size"], self.image) if settings["size"] else None

    def _offer_labels(
        self, status: str, verb: str, flags: Settings, code: str, labels: Array
    ) -> Offer:
        output = f"labels{ms.io.lossless_suffix(as_label_image(labels, self.image))}"
        save = partial(ms.io.write_labels, labels=labels, like=self.image)
        return self._offer(
            status, verb, flags, code, output, save, "write_labels({}, result, like=image)"
        )

    def _offer(
        self,
        status: str,
        verb: str,
        flags: Settings,
        code: str,
        output: str,
        save: Callable[[Path], object],
        saving: str,
    ) -> Offer:
        """`saving` is the call of `io` that does what `save` does, with {} for the name."""
        output, reading = name_output(output, self._name), self._reading or {}
        bands = {"bands": reading["bands"].split(",")} if "bands" in reading else {}
        load = call("io.load_image", repr(self._name), **reading | bands)
        python = f"image = {load}\n{code}\nms.io.{saving.format(repr(output))}"
        return Offer(
            status, command(verb, self._name, output, **flags, **reading), python, {output: save}
        )

    def _call(
        self,
        name: str,
        options: Settings,
        *more: tuple[Any, str],
        named: dict[str, tuple[Any, str]] | None = None,
        key: object = None,
        is_native: bool = True,
    ) -> tuple[Any, str]:
        """The result of a public function on the image, and the code that gives it.

        Further arguments come as a value and its code.
        """
        options, named = given(**options), named or {}
        layout = self._layout if is_native else {}
        needs_layout = (
            self.is_volume or self.bands.shape[-1] not in (1, 3) or self._layout["mask"] is not None
        )
        words = [f"{key}=image.{key}" for key in layout if needs_layout] + [
            f"{key}={text}" for key, (_, text) in named.items()
        ]
        code = call(name, "image.pixels", *(text for _, text in more), *words, **options)
        values = layout | options | {key: value for key, (value, _) in named.items()}
        work = partial(
            attrgetter(name)(ms), self.image.pixels, *(value for value, _ in more), **values
        )
        return self._remember(name, (code, key), work), code

    def _remember(self, purpose: str, key: object, work: Callable[[], Any]) -> Any:
        if purpose not in self._latest or self._latest[purpose][0] != key:
            self._latest[purpose] = key, work()
        return self._latest[purpose][1]


def _get_radii(settings: Settings) -> Settings:
    return {name: settings[name] for name in ("spatial_radius", "range_radius")}


def _get_features(settings: Settings) -> str | None:
    return "dinov2" if settings["features"] else None
