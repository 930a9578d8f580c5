"""Every kind of work gives the same result among threads, after a fork, in joblib and read-only."""

import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest

import modeseek

from cases import do_some_of_everything


@pytest.fixture(scope="module")
def expected():
    return do_some_of_everything()


def test_threads(expected):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: do_some_of_everything(), range(3))) == [expected] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork(expected):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(do_some_of_everything).get(timeout=120) == expected


def test_joblib(expected):
    jobs = [joblib.delayed(do_some_of_everything)()] * 2
    assert joblib.Parallel(2, timeout=120)(jobs) == [expected] * 2


def test_an_install_with_nowhere_to_cache(expected, tmp_path):
    copy = tmp_path / "modeseek"
    shutil.copytree(Path(modeseek.__file__).parent, copy, ignore=shutil.ignore_patterns("__py*"))
    for package in copy.rglob("__init__.py"):
        package.with_name("__pycache__").touch()  # a file, so that not even root can write there
    home = str(copy / "__pycache__")
    paths = os.pathsep.join(map(str, (tmp_path, Path(__file__).parent)))
    variables = {"PYTHONPATH": paths, "HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    code = (
        "import cases, pickle, sys; pickle.dump(cases.do_some_of_everything(), sys.stdout.buffer)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | variables)
    assert pickle.loads(printed) == expected
