"""The command line: a module for each command, with no algorithm and no default of its own.

Nothing here imports NumPy or Numba until a command runs, so that ``--help`` is quick.
"""

import gc
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from modeseek.cli import (
    classify,
    classify_regions,
    cluster,
    compile,
    demo,
    edges,
    extract,
    filter,
    motion,
    score,
    segment,
    split,
    track,
    view,
)
from modeseek.cli._console import USER_ERRORS, describe, rescues, say
from modeseek.io.files import discard_drafts

app = App(
    name="modeseek",
    help="Segment images, cluster points and track objects by finding the modes of a density.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
)
for command in (
    segment.segment,
    filter.filter,
    classify.classify,
    classify_regions.classify_regions,
    edges.edges,
    split.split,
    extract.extract,
    cluster.cluster,
    track.track,
    motion.motion,
    score.score,
    view.view,
    demo.demo,
    compile.compile,
):
    app.command(command)


def run(arguments: Sequence[str]) -> int:
    """Run a command line and give its exit status. Bad input is told in one line."""
    try:
        return app(list(arguments), exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        say(f"error: {error}")
        return 2
    except USER_ERRORS as error:
        say(f"error: {describe(error)}")
        return 1


def main() -> NoReturn:
    """The ``modeseek`` program."""
    # Decoders log the damage that they then raise, and warn of large photographs and odd EXIF.
    logging.disable()
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    warnings.filterwarnings("ignore", module="PIL")
    statuses: list[int] = []

    def work() -> None:
        statuses.append(run(sys.argv[1:]))

    # CPython maps and unmaps memory for each call that crosses the end of a 16 kB block of frames,
    # as loops in deep imports do. One large frame brings a block with room for all the rest.
    work.__code__ = work.__code__.replace(co_stacksize=2**17)
    # Compilers and decoders do not look for signals, so the main thread does nothing else.
    worker = threading.Thread(target=work, daemon=True)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _abandon)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # by nohup
        signal.signal(signal.SIGHUP, _abandon)
    worker.start()
    while worker.is_alive():
        worker.join(0.1)
    try:
        sys.stdout.flush()
    except OSError:
        statuses.clear()
    # All is written, and unloading the libraries would take a fifth of a short run.
    os._exit(statuses[0] if statuses else 1)


def _abandon(signal_number: int, _frame: object) -> NoReturn:
    kept = "".join(f"; {rescue()}" for rescue in list(rescues))
    discard_drafts()
    show_cursor = "\x1b[?25h\n" if sys.stderr.isatty() else ""
    with suppress(OSError):  # the terminal may have gone
        os.write(2, f"{show_cursor}modeseek: interrupted{kept}\n".encode())
    os._exit(128 + signal_number)
