"""Writing the outlines of regions as SVG or GeoJSON."""

import json
from collections import defaultdict
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from modeseek import draw
from modeseek._arrays import Array, as_labels
from modeseek.io._image import LoadedImage
from modeseek.io._read import PathLike
from modeseek.io._staging import staged
from modeseek.io._write import check_suffix
from modeseek.segmentation import measure_regions, region_outlines

OUTLINE_SUFFIXES = (".geojson", ".json", ".svg")

# For each label, its pieces; for each piece, its exterior ring and then its holes.
_Shapes: TypeAlias = dict[int, list[list[Array]]]


def write_outlines(
    path: PathLike, labels: ArrayLike, *, image: ArrayLike | LoadedImage | None = None
) -> None:
    """Save each region as a polygon with holes, in the format that the suffix names.

    Coordinates are pixels from the top left corner. A GeoJSON feature has the property ``label``.
    An SVG path has the id ``region-<label>``, and the region's mean colour in `image`, or else a
    random one.
    """
    path, labels = Path(path), as_labels(labels)
    suffix = check_suffix(path, OUTLINE_SUFFIXES)
    shapes: _Shapes = defaultdict(list)
    for label, exterior, holes in sorted(region_outlines(labels), key=lambda piece: piece.label):
        shapes[label].append([exterior, *holes])
    text = _svg(shapes, labels, image) if suffix == ".svg" else _geojson(shapes)
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _geojson(shapes: _Shapes) -> str:
    features = []
    for label, pieces in shapes.items():
        polygons = [[ring.tolist() for ring in rings] for rings in pieces]
        if len(polygons) == 1:
            geometry = {"type": "Polygon", "coordinates": polygons[0]}
        else:
            geometry = {"type": "MultiPolygon", "coordinates": polygons}
        features.append({"type": "Feature", "properties": {"label": label}, "geometry": geometry})
    return json.dumps({"type": "FeatureCollection", "features": features}, separators=(",", ":"))


def _svg(shapes: _Shapes, labels: Array, image: ArrayLike | LoadedImage | None) -> str:
    if isinstance(image, LoadedImage):
        picture = draw.to_rgb8(image.pixels, channel_axis=image.channel_axis, mask=image.mask)
    else:
        picture = draw.random_colors(labels) if image is None else draw.to_rgb8(image)
    table = measure_regions(labels, picture)
    colours = np.rint([table[f"mean_{band}"] for band in range(3)]).astype(np.uint8).T
    height, width = labels.shape
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" shape-rendering="crispEdges">'
    ]
    for (label, pieces), colour in zip(shapes.items(), colours, strict=True):
        rings = (ring[:-1].ravel().tolist() for piece in pieces for ring in piece)
        steps = "".join(f"M{' '.join(map(str, ring))}Z" for ring in rings)
        lines.append(f'<path id="region-{label}" fill="#{colour.tobytes().hex()}" d="{steps}"/>')
    return "\n".join([*lines, "</svg>\n"])
