"""From a command's --method and options to an estimator."""

from typing import Any

import modeseek as ms
from modeseek._checks import OptionError
from modeseek._methods import METHODS
from modeseek.cli._options import given


def make_estimator(method: str, **options: object) -> Any:
    """An estimator with the options that were given, all of which it must have."""
    estimator = getattr(ms, METHODS[method])()
    known, chosen = estimator.get_params(), given(**options)
    if "n_components" in known and "n_clusters" in chosen:
        chosen["n_components"] = chosen.pop("n_clusters")
    if "n_jobs" not in known:
        chosen.pop("n_jobs", None)
    for name in chosen.keys() - known.keys():
        raise OptionError(f"{name} is not used by --method {method}")
    return estimator.set_params(**chosen)
