"""The estimator that each ``--method`` stands for, by its public name."""

PIXEL_METHODS = {
    "bspline": "BSplineMixture",
    "gmm": "GaussianMixture",
    "fcm": "FuzzyCMeans",
    "kfcm": "KernelFuzzyCMeans",
    "hilldown": "HillDown",
    "chebyshev": "ChebyshevMixture",
}
METHODS = {"meanshift": "MeanShift", **PIXEL_METHODS}
