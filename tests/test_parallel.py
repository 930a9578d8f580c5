import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, strategies as st

import modeseek as ms
from modeseek._core.threads import keep_threads, run_chunks

from cases import PHOTO


@given(st.integers(0, 500), st.floats(1, 1e8), st.sampled_from([1, 2, 5, -1, None]))
def test_chunks_cover_the_range_once(n_items, item_cost, n_jobs):
    seen = []
    run_chunks(lambda a, b: seen.extend(range(a, b)), n_items, item_cost=item_cost, n_jobs=n_jobs)
    assert sorted(seen) == list(range(n_items))


def test_an_error_in_any_thread_is_raised():
    def fail(start, _stop):
        if start == 7:
            raise KeyError(start)

    with pytest.raises(KeyError):
        run_chunks(fail, 100, item_cost=1e9, n_jobs=3)


def test_kept_threads_serve_nested_calls_and_end_with_the_block():
    before, seen = set(threading.enumerate()), []

    def outer(_start, _stop):
        run_chunks(lambda a, b: seen.extend(range(a, b)), 8, item_cost=1e8, n_jobs=8)

    with keep_threads():
        for _ in range(5):
            run_chunks(outer, 8, item_cost=1e8, n_jobs=8)
    assert sorted(seen) == sorted([*range(8)] * 40)
    assert set(threading.enumerate()) <= before


def test_a_listener_hears_progress_and_can_cancel():
    shares, done = [], []

    def listen(share):
        shares.append(share)
        if share >= 0.3:
            raise KeyboardInterrupt

    with ms.report_progress(listen), pytest.raises(KeyboardInterrupt):
        run_chunks(lambda start, _: done.append(start), 10, item_cost=1e9, n_jobs=1)
    assert shares == [0.1, 0.2, 0.3]
    assert done == [0, 1, 2]


def test_results_do_not_depend_on_threads():
    expected = ms.mean_shift_segment(PHOTO, n_jobs=1)
    with ThreadPoolExecutor(4) as pool:
        for labels in pool.map(lambda n: ms.mean_shift_segment(PHOTO, n_jobs=n), [2, 3, 4, -1]):
            np.testing.assert_array_equal(labels, expected)
