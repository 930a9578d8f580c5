"""The estimator that each ``--method`` stands for, by its public name."""

from typing import Any

PIXEL_METHODS = {
    "bspline": "BSplineMixture",
    "gmm": "GaussianMixture",
    "fcm": "FuzzyCMeans",
    "kfcm": "KernelFuzzyCMeans",
    "hilldown": "HillDown",
    "chebyshev": "ChebyshevMixture",
}
METHODS = {"meanshift": "MeanShift", **PIXEL_METHODS}


def get_centres(estimator: Any) -> Any:
    """The centres of any of them, once it is fitted."""
    return estimator.means_ if hasattr(estimator, "means_") else estimator.cluster_centers_
