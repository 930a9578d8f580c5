"""What the benchmarks share: the public data, a timer, and a printed table."""

import os
import runpy
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import modeseek as ms


def load_cases():
    """The tests' generators of inputs."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parent.parent / "tests/cases.py")))


def data_folder(name):
    """A folder of public data under MODESEEK_DATA, or None if it is not there."""
    root = os.environ.get("MODESEEK_DATA")
    return Path(root, name) if root and Path(root, name).exists() else None


def read_bsds(split):
    """(photograph, the segmentations that people drew of it) for each image of a split."""
    folder = data_folder(f"bsds500/{split}")
    if folder is None:
        raise SystemExit(f"This needs bsds500/{split} in the folder that MODESEEK_DATA names.")
    for path in sorted(folder.glob("*.jpg")):
        with np.load(path.with_suffix(".npz")) as truth:
            yield ms.io.read_image(path), truth["segmentations"]


def photographs(count):
    """Photographs of 481 x 321: from BSDS500's validation set, or else scikit-image's."""
    if folder := data_folder("bsds500/val"):
        paths = sorted(folder.glob("*.jpg"))
        return [ms.io.read_image(path) for path in paths[:: len(paths) // count][:count]]
    from skimage import data

    samples = [data.astronaut(), data.coffee(), data.rocket(), data.immunohistochemistry()]
    return [np.ascontiguousarray(image[:321, :481]) for image in samples[:count]]


def seconds(call, *, budget=2.0, warm=True):
    """The best time of up to seven calls, or of as many as fit the budget."""
    if warm:
        call()
    taken = []
    while not taken or (len(taken) < 7 and sum(taken) < budget):
        start = time.perf_counter()
        call()
        taken.append(time.perf_counter() - start)
    return min(taken)


def seconds_each(call, inputs, **options):
    """The mean time of `call` on an input."""
    return seconds(lambda: [call(one) for one in inputs], **options) / len(inputs)


def run_measured(arguments, **variables):
    """The time and the peak megabytes of a new Python process."""
    # Started from a small process, because a child inherits its parent's peak.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line, start = [sys.executable, "-c", launcher, sys.executable, *arguments], time.perf_counter()
    printed = subprocess.run(
        line, env=os.environ | variables, capture_output=True, check=True
    ).stdout
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, int(printed.split()[-1]) * unit / 1e6


def duration(time_taken):
    return f"{time_taken * 1e3:.3g} ms" if time_taken < 0.9995 else f"{time_taken:.3g} s"


def times(ratio):
    return f"{ratio:.{0 if ratio >= 100 else 1 if ratio >= 0.5 else 2}f}x"


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def race(case, ours, peer, *more):
    """Print two times and their ratio, and return the ratio."""
    ratio = peer / ours
    row(case, duration(ours), duration(peer), times(ratio), *more)
    return ratio
