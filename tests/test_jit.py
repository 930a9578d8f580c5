import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import modeseek

CALLEE = "from modeseek._compile.jit import helper\n@helper\ndef answer():\n    return {}\n"
CALLER = """
from modeseek._compile.jit import kernel
from modeseek.callee import answer
@kernel
def ask():
    return answer()
print(ask(), sum(ask.stats.cache_hits.values()))
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "modeseek"
    shutil.copytree(Path(modeseek.__file__).parent, copy, ignore=shutil.ignore_patterns("__py*"))
    (copy / "caller.py").write_text(CALLER)
    (copy / "callee.py").write_text(CALLEE.format(1))
    return copy


def ask(package, **variables):
    environment = {**os.environ, "NUMBA_CACHE_DIR": "", **variables}
    command = [sys.executable, "-B", "-m", "modeseek.caller"]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_cache_is_used_until_a_callee_in_another_file_changes(package):
    assert ask(package) == ["1", "0"]
    assert ask(package) == ["1", "1"]
    (package / "callee.py").write_text(CALLEE.format(2))
    assert ask(package) == ["2", "0"]


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import modeseek", "numpy"),
        ("from modeseek.cli import run; run(['segment', '--help'])", "numpy"),
        ("import modeseek as ms; ms.mean_shift_segment([[1, 2]])", "sklearn"),
        ("import modeseek as ms; ms.opencv.pyrMeanShiftFiltering", "cv2"),
    ],
)
def test_imports_are_lazy(code, absent):
    check = f"{code}\nimport sys; sys.exit({absent!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True).returncode == 0


def test_what_a_quick_import_skips_still_works():
    code = (
        "import sys; from modeseek.cli._quick_imports import import_sklearn; import_sklearn()\n"
        "assert not {'pandas', 'scipy.stats'} & set(sys.modules)\n"
        "import pandas, scipy.stats, sklearn.preprocessing as p\n"
        "table = pandas.DataFrame({'a': scipy.stats.rankdata([5, 1, 3])})\n"
        "print(p.PowerTransformer().set_output(transform='pandas').fit_transform(table).a.argmax())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0\n"


def test_every_public_name_resolves():
    for module in (modeseek, modeseek.io):
        assert all(getattr(module, name) for name in module.__all__)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_only_costs_a_compilation(package, pattern):
    ask(package)
    (file,) = (package / "__pycache__").glob(f"caller{pattern}")
    file.write_bytes(b"")
    assert [ask(package), ask(package)] == [["1", "0"], ["1", "1"]]
    file.unlink()
    file.mkdir()  # which not even root can write over
    assert ask(package) == ["1", "0"]


def test_kernels_run_uncached_if_numbas_private_names_move(package):
    moved = "from numba.core import caching\ndel caching.IndexDataCacheFile\n"
    (package / "caller.py").write_text(moved + CALLER)
    assert [ask(package), ask(package)] == [["1", "0"]] * 2
