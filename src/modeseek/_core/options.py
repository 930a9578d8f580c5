"""The choices of each option, which the library, the commands and the viewer all take from here."""

from typing import Any, Literal, TypeAlias

MAX_PYRAMID_LEVEL = 8  # OpenCV's limit

Device: TypeAlias = Literal["cpu", "cuda"]
ImageKernel: TypeAlias = Literal["flat", "gaussian"]
ColorSpace: TypeAlias = Literal["lab", "luv"]
SegmentMethod: TypeAlias = Literal["hierarchy", "classic"]
Subject: TypeAlias = Literal["auto", "photo", "scene"]
Polarity: TypeAlias = Literal["auto", "bright", "dark"]
Stain: TypeAlias = Literal["hematoxylin", "eosin", "dab"]
PointKernel: TypeAlias = Literal["flat", "epanechnikov", "biweight", "gaussian"]
Metric: TypeAlias = Literal["euclidean", "haversine", "cosine"]
Assignment: TypeAlias = Literal["basin", "nearest"]
Algorithm: TypeAlias = Literal["auto", "exact", "grid", "matrix"]
ShapeKernel: TypeAlias = Literal["gaussian", "tangent", "arc"]
FuzzyKernel: TypeAlias = Literal[ShapeKernel, "precomputed"]
CovarianceType: TypeAlias = Literal["full", "tied", "diag", "spherical"]
TrackMethod: TypeAlias = Literal["fused", "classic", "particle"]
TrackKernel: TypeAlias = Literal["epanechnikov", "gaussian"]
PixelMethod: TypeAlias = Literal["bspline", "gmm", "fcm", "kfcm", "hilldown", "chebyshev"]
TableMethod: TypeAlias = Literal["modes", "meanshift", PixelMethod]


def given(**options: object) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value is not None}
