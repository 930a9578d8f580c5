"""From the name of a method and its options to an estimator."""

from typing import Any

import modeseek as ms
from modeseek._core.checks import OptionError
from modeseek._core.options import given

_CLASS_NAMES = {
    "modes": "ModeClustering",
    "meanshift": "MeanShift",
    "bspline": "BSplineMixture",
    "gmm": "GaussianMixture",
    "fcm": "FuzzyCMeans",
    "kfcm": "KernelFuzzyCMeans",
    "hilldown": "HillDown",
    "chebyshev": "ChebyshevMixture",
}


def make_estimator(method: str, **options: object) -> Any:
    """An estimator with the options that are not None. `n_clusters` serves the mixtures too."""
    estimator = getattr(ms, _CLASS_NAMES[method])()
    known, chosen = estimator.get_params(), given(**options)
    if chosen.get("n_clusters") == "auto" and method == "modes":
        del chosen["n_clusters"]
    if "n_components" in known and "n_clusters" in chosen:
        chosen["n_components"] = chosen.pop("n_clusters")
    if "n_jobs" not in known:
        chosen.pop("n_jobs", None)
    for name in chosen.keys() - known.keys():
        raise OptionError(f"{name} is not used by --method {method}")
    return estimator.set_params(**chosen)


def make_classifier(method: str, **options: object) -> Any:
    """A clusterer by the name of its method, or a scikit-learn classifier by that of its class."""
    if method in _CLASS_NAMES:
        return make_estimator(method, **options)
    from sklearn.utils import all_estimators

    classes = {name.casefold(): kind for name, kind in all_estimators("classifier")}
    try:
        classifier = classes[method.casefold()]()
    except (KeyError, TypeError):  # some cannot be made without another
        raise OptionError(
            f"method must be one of {', '.join(_CLASS_NAMES)}, or a scikit-learn classifier "
            f"such as SVC or RandomForestClassifier, not {method}"
        ) from None
    for name in given(**options):
        raise OptionError(f"{name} is not used by --method {method}")
    return classifier.set_params(
        **{"random_state": 0} if "random_state" in classifier.get_params() else {}
    )
