"""TIFF: any depth, many bands, volumes and GeoTIFF. tifffile decodes; this interprets."""

import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from modeseek._arrays import Array, cast_like, check_size, ends_in_channels
from modeseek.io._image import LoadedImage, Placement, from_samples, full_scale
from modeseek.io._pictures import check_page, read_picture

_PIXEL_SCALE, _NODATA = 33550, 42113
_GEO_TAGS = (_PIXEL_SCALE, 33922, 34264, 34735, 34736, 34737)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_MICROMETRES = {"pm": 1e-6, "Å": 1e-4, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6}
_PLAIN_SERIES = ("generic", "uniform")


def read_tiff(path: Path, page: int, *, keep_indices: bool) -> LoadedImage:
    """One picture or volume of a TIFF file, upright."""
    with tifffile.TiffFile(path) as tiff:
        _check_complete(tiff)
        pictures = _list_pictures(tiff)
        check_page(page, len(pictures))
        picture = pictures[page]
        header = picture.keyframe
        if not _is_understood(header):
            return read_picture(path, header.index, keep_indices=keep_indices)
        samples = _read_bands_last(picture)
        image = _interpret(samples, header, keep_indices=keep_indices)
        text = header.tags.valueof(_NODATA)
        nodata = None if text is None else float(str(text).replace(",", "."))
        if nodata is not None and header.photometric in (
            PHOTOMETRIC.PALETTE,
            PHOTOMETRIC.MINISWHITE,
        ):
            # It names a stored value, which the pixels do not keep.
            image, nodata = replace(image, alpha=(samples[..., 0] != nodata) * np.uint8(255)), None
        image = replace(
            image,
            spacing=_read_spacing(tiff, header, page, samples.ndim - 1),
            nodata=nodata,
            placement=_read_placement(header),
            icc_profile=None if header.photometric == PHOTOMETRIC.SEPARATED else header.iccprofile,
            n_pages=len(pictures),
        )
        return image.turned_upright(header.tags.valueof("Orientation", 1))


def write_tiff(path: Path, samples: Array, image: LoadedImage) -> None:
    """Write `samples`, with bands last and then any alpha, as `image` describes them."""
    n_bands = image.bands_last.shape[-1]
    extras = [EXTRASAMPLE.UNSPECIFIED] * (0 if n_bands == 3 else n_bands - 1)
    extras += [] if image.alpha is None else [EXTRASAMPLE.UNASSALPHA]
    tags: list[Any] = [(*tag, True) for tag in image.placement]
    if image.nodata is not None:
        tags.append((_NODATA, "s", 0, f"{image.nodata:.17g}", True))
    metadata: dict[str, Any] = {"axes": "ZYX"[4 - samples.ndim :] + "S" * (samples.shape[-1] > 1)}
    if image.spacing:
        metadata["pixel_spacing"] = list(image.spacing)
    tifffile.imwrite(
        path,
        samples[..., 0] if samples.shape[-1] == 1 else samples,
        photometric="rgb" if n_bands == 3 else "minisblack",
        planarconfig="contig" if samples.shape[-1] > 1 else None,
        extrasamples=extras or None,
        compression="zlib",
        compressionargs={"level": 1},
        bigtiff=samples.nbytes > 2**32 - 2**25,
        iccprofile=image.icc_profile,
        extratags=tags,
        metadata=metadata,
    )


def _check_complete(tiff: Any) -> None:
    """tifffile only logs a broken chain of pages, and gives a shorter stack."""
    if len(tiff.pages) == 0:
        raise ValueError("the file is truncated")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    (following,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    last = tiff.pages[-1]
    ends = [
        start + size for start, size in zip(last.dataoffsets, last.databytecounts, strict=False)
    ]
    if following != 0 or max(ends, default=0) > tiff.filehandle.size:
        raise ValueError("the file is truncated")


def _list_pictures(tiff: Any) -> list[Any]:
    """Grey pages of one size are a volume. Undescribed colour pages are a document."""
    pictures: list[Any] = []
    for series in tiff.series:
        header = series.keyframe
        if header.is_mask or (header.is_reduced and pictures):
            continue
        is_document = series.kind in _PLAIN_SERIES and header.photometric not in _GREYS
        pictures += [page.aspage() for page in series.pages] if is_document else [series]
    return pictures


def _is_understood(header: Any) -> bool:
    if header.photometric == PHOTOMETRIC.YCBCR:
        return header.compression == tifffile.COMPRESSION.JPEG  # whose decoder gives RGB
    return header.photometric <= PHOTOMETRIC.SEPARATED


def _read_bands_last(picture: Any) -> Array:
    sizes = dict(zip(picture.axes, picture.shape, strict=True))
    bands = [at for at, axis in enumerate(picture.axes) if axis in "CS"]
    space = [at for at in range(len(picture.axes)) if at not in bands]
    shape = [picture.shape[at] for at in space]
    if picture.axes[0] == "Q" and not bands and ends_in_channels(shape):
        # Given no description, tifffile saves (rows, columns, bands) as a page for each row.
        bands.append(space.pop())
        shape.pop()
    shape = [size for size in shape[:-2] if size > 1] + shape[-2:]
    if len(shape) > 3:
        raise ValueError(f"its axes {sizes} are more than an image or a volume; save one of them")
    check_size(shape, sizes.get("C", 1) * sizes.get("S", 1))
    return picture.asarray().transpose(*space, *bands).reshape(*shape, -1)


def _interpret(samples: Array, header: Any, *, keep_indices: bool) -> LoadedImage:
    """Turn stored samples into what a viewer shows."""
    extras = header.extrasamples
    alphas = [at - len(extras) for at, extra in enumerate(extras) if extra in _ALPHAS]
    if samples.dtype == bool:
        samples = samples * np.uint8(
            255 if header.photometric in _GREYS and not keep_indices else 1
        )
    image = from_samples(samples, alphas[0] if alphas else None)
    if keep_indices:
        return image
    pixels, white = image.pixels, full_scale(samples.dtype)
    if header.photometric == PHOTOMETRIC.PALETTE:
        palette = header.colormap.T
        palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
        return replace(image, pixels=palette[pixels], channel_axis=pixels.ndim)
    if header.photometric == PHOTOMETRIC.MINISWHITE:
        bits = header.bitspersample
        pixels = (2**bits - 1 if bits > 1 and pixels.dtype.kind == "u" else white) - pixels
    if header.photometric == PHOTOMETRIC.SEPARATED:
        paper = 1 - pixels / np.float32(white)
        pixels = cast_like(paper[..., :3] * paper[..., 3:4] * white, pixels.dtype)
    if image.alpha is not None and EXTRASAMPLE.ASSOCALPHA in extras:
        opacity = np.where(image.alpha > 0, image.alpha / np.float32(white), 1)
        pixels = cast_like((pixels.T / opacity.T).T, pixels.dtype)
    return replace(image, pixels=pixels)


def _read_spacing(tiff: Any, header: Any, page: int, ndim: int) -> tuple[float, ...] | None:
    if (scale := header.tags.valueof(_PIXEL_SCALE)) is not None:
        steps = [abs(scale[1]), abs(scale[0])]
    elif tiff.is_imagej and {"spacing", "unit"} & tiff.imagej_metadata.keys():
        steps = [
            tiff.imagej_metadata.get("spacing", 1),
            *(1 / (x or 1) for x in header.resolution[::-1]),
        ]
    elif tiff.is_ome:
        images = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixels = (images[page] if isinstance(images, list) else images)["Pixels"]
        sizes = [f"PhysicalSize{axis}" for axis in "ZYX"]
        steps = [pixels.get(s, 0) * _MICROMETRES.get(pixels.get(f"{s}Unit"), 1) for s in sizes]
    else:
        steps = (tiff.shaped_metadata or [{}])[0].get("pixel_spacing", [])
    steps = [float(step) for step in steps[-ndim:]]
    return tuple(steps) if len(steps) == ndim and min(steps) > 0 else None


def _read_placement(header: Any) -> Placement:
    tags = (header.tags.get(code) for code in _GEO_TAGS)
    return tuple((tag.code, int(tag.dtype), tag.count, tag.value) for tag in tags if tag)
