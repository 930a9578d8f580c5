import os
import re
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import modeseek as ms
from modeseek.cli import run

from cases import PHOTO

pytest.importorskip("numba_cuda")
from numba import cuda, typeof

POINTS = np.random.default_rng(0).normal(size=(1100, 64))


def test_every_kernel_agrees_with_the_cpu_in_the_simulator():
    """In a process of its own, since the simulator is chosen when Numba is imported."""
    line = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("agreement.py")]
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}
    result = subprocess.run(line, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "skipped" not in result.stdout


class Held(np.ndarray):
    """Stands for an array on the GPU, with nothing computed."""

    __cuda_ndarray__ = True

    def is_c_contiguous(self):
        return self.flags.c_contiguous

    def copy_to_host(self):
        return np.ones(self.shape, self.dtype)


@pytest.fixture
def compiled(monkeypatch):
    """Each launch compiles its kernel for an H100, for the very types that it was given."""
    listings = {}

    def launch(kernel, _n_threads, *arguments, **_options):
        def plain(value):
            if hasattr(value, "_fields"):
                return type(value)(*map(plain, value))
            return np.asarray(value) if isinstance(value, Held) else value

        key = kernel, tuple(typeof(plain(argument)) for argument in arguments)
        if key not in listings:
            listings[key] = cuda.compile_ptx(kernel.py_func, key[1], cc=(9, 0))[0]

    gpu = types.SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: gpu)
    monkeypatch.setattr(cuda, "get_current_device", lambda: gpu)
    monkeypatch.setattr(cuda, "is_available", lambda: True)
    monkeypatch.setattr(cuda, "synchronize", lambda: None)
    monkeypatch.setattr(cuda, "to_device", lambda array: array.view(Held))
    monkeypatch.setattr(cuda, "device_array", lambda *form: np.zeros(*form).view(Held))
    for name in ("opencv._cuda", "filtering._cuda", "filtering._resident", "cluster._cuda"):
        monkeypatch.setattr(f"modeseek.{name}.launch", launch)
    return listings


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_kernel_compiles_to_ptx(compiled):
    image = PHOTO[:9, :9].copy()
    ms.opencv.pyrMeanShiftFiltering(image, 2, 20, device="cuda")
    ms.mean_shift_filter(image.view(Held), device="cuda")
    ms.mean_shift_filter(image[..., 0].astype("f4").view(Held), kernel="gaussian", device="cuda")
    ms.MeanShift(12, max_iter=0, device="cuda").fit(POINTS)
    ms.MeanShift(1, kernel="gaussian", max_iter=0, device="cuda").fit(POINTS[:50, :2])
    names = {kernel.py_func.__name__ for kernel, _ in compiled}
    sources = (path.read_text() for path in Path(ms.__file__).parent.glob("[a-z]*/*.py"))
    assert len(names) == sum(
        text.count("@gpu_kernel") + text.count("gpu_kernel(") for text in sources
    )
    assert all(".visible .entry" in listing for listing in compiled.values())


def list_inner_loops(listing):
    """The text from each label to a later branch back to it, if no other such lies within."""
    labels = {
        found[1]: found.start() for found in re.finditer(r"^(\$?\w+):", listing, re.MULTILINE)
    }
    jumps = re.finditer(r"bra(?:\.uni)?\s+(\$?\w+);", listing)
    loops = [(labels[jump[1]], jump.end()) for jump in jumps if labels[jump[1]] < jump.start()]
    inner = (a for a in loops if not any(b != a and a[0] <= b[0] and b[1] <= a[1] for b in loops))
    return [listing[start:stop] for start, stop in inner]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kernel", ["flat", "gaussian"])
def test_float32_kernels_have_no_float64_in_their_inner_loops(compiled, kernel):
    ms.mean_shift_filter(PHOTO[:9, :9], kernel=kernel, device="cuda")
    ms.MeanShift(12, kernel=kernel, algorithm="matrix", max_iter=0, device="cuda").fit(POINTS)
    for (function, _), listing in compiled.items():
        if function.py_func.__name__ in ("climb", "add_up"):
            loops = [loop for loop in list_inner_loops(listing) if "fma.rn.f32" in loop]
            assert loops
            assert [line for loop in loops for line in loop.splitlines() if ".f64" in line] == []
            assert function._cache.cache_path  # so that no process compiles it again


def test_with_no_gpu_there_is_an_error_and_no_fallback(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(cuda, "is_available", lambda: False)
    for call in (
        lambda device: ms.opencv.pyrMeanShiftFiltering(PHOTO, 2, 20, device=device),
        lambda device: ms.mean_shift_filter(PHOTO, device=device),
        lambda device: ms.mean_shift_segment(PHOTO, device=device),
        lambda device: ms.MeanShift(device=device).fit(POINTS),
    ):
        with pytest.raises(RuntimeError, match="needs an NVIDIA GPU"):
            call("cuda")
        with pytest.raises(ValueError, match="device must be one of"):
            call("tpu")
    ms.io.write_image(tmp_path / "a.png", PHOTO)
    assert run(["filter", f"{tmp_path}/a.png", "-o", f"{tmp_path}/b.png", "--device", "cuda"]) == 1
    assert "--device 'cuda' needs an NVIDIA GPU" in capsys.readouterr().err
