"""``modeseek compile``."""

import time
from typing import Literal

from modeseek import workflows
from modeseek.cli._console import report


def compile(*kinds: Literal["images", "tables", "films"]) -> None:
    """Compile the usual loops now, as for a container image or a cluster's workers.

    Parameters
    ----------
    kinds
        Which work to prepare for. All of it if not given.
    """
    for kind, run in workflows.list_first_runs():
        if kind in kinds or not kinds:
            start = time.perf_counter()
            run()
            report(f"{kind}: ready after {time.perf_counter() - start:.0f} s")
