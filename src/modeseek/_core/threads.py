"""Threads: run a task over chunks of a range, with progress and Ctrl-C between chunks.

Numba's ``prange`` kills forked children or aborts under concurrent callers, depending on its
threading layer, and a long-lived pool hangs after a fork. A pool for one job does neither.
"""

import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from numbers import Integral
from queue import Empty, Queue
from typing import Any, TypeVar

from modeseek._core.checks import OptionError
from modeseek._core.docs import documented

# In nanoseconds. A chunk is long enough to hide its call, and short enough to answer Ctrl-C.
_SHORTEST_CHUNK = 200_000
_LONGEST_CHUNK = 50_000_000  # so that Ctrl-C is answered promptly
_CHUNKS_PER_THREAD = 16  # so that uneven chunks even out
_MOST_PER_CORE = 4  # threads
_READ_AHEAD = 4  # items

Item = TypeVar("Item")

_listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)
_is_shared = ContextVar("is_shared", default=False)
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@documented()
@contextmanager
def report_progress(listener: Callable[[float], None]) -> Iterator[None]:
    """Within the block, call `listener` with the finished share, 0 to 1, of each long stage.

    It is called on the calling thread. An exception raised in it cancels the work.

    Parameters
    ----------
    listener : callable
        Takes the finished share as a float.

    Yields
    ------
    None
        The block is given nothing.
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def one_thread() -> Iterator[None]:
    """Within the block, ``n_jobs=None`` is one thread, for a task that has others beside it."""
    token = _is_shared.set(True)
    try:
        yield
    finally:
        _is_shared.reset(token)


@contextmanager
def keep_threads() -> Iterator[ThreadPoolExecutor]:
    """Within the block, `run_chunks` uses one pool, as a thread's start can outlast a step."""
    if pool := _pool.get():
        yield pool
        return
    with ThreadPoolExecutor(_MOST_PER_CORE * count_threads(-1)) as pool:
        token = _pool.set(pool)
        try:
            yield pool
        finally:
            _pool.reset(token)


def get_listener() -> Callable[[float], None] | None:
    """The one that `report_progress` has set, if any."""
    return _listener.get()


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: None or -1 is every core, -2 all but one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = cores or 1
    if n_jobs is None:
        return 1 if _is_shared.get() else cores
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise OptionError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
    return min(n_jobs, _MOST_PER_CORE * cores) if n_jobs > 0 else max(cores + 1 + n_jobs, 1)


def run_chunks(
    task: Callable[[int, int], object], n_items: int, *, item_cost: float, n_jobs: int | None
) -> None:
    """Call ``task(start, stop)`` on chunks that cover ``range(n_items)``.

    `item_cost` is a rough time for one item, in nanoseconds. Small jobs run inline.
    """
    n_threads = count_threads(n_jobs)
    chunk_cost = n_items * item_cost / (n_threads * _CHUNKS_PER_THREAD)
    size = max(int(min(max(chunk_cost, _SHORTEST_CHUNK), _LONGEST_CHUNK) / item_cost), 1)
    starts = deque(range(0, n_items, size))
    n_helpers = min(n_threads, len(starts) // (1 if item_cost > _LONGEST_CHUNK else 2)) - 1

    def work(listener: Callable[[float], None] | None) -> None:
        try:
            while (start := _take(starts)) is not None:
                stop = min(start + size, n_items)
                if listener:
                    with report_progress(_within(listener, start / n_items, stop / n_items)):
                        task(start, stop)
                    listener(stop / n_items)
                else:
                    task(start, stop)
        finally:
            starts.clear()  # a failure in one thread stops the others

    if n_helpers < 1:
        work(_listener.get())
        return
    with keep_threads() as pool:
        helpers = [pool.submit(work, None) for _ in range(n_helpers)]
        try:
            work(_listener.get())
        finally:
            helpers = [helper for helper in helpers if not helper.cancel()]  # one that never woke
            wait(helpers)
        for helper in helpers:
            helper.result()


def _within(listener: Callable[[float], None], low: float, high: float) -> Callable[[float], None]:
    """A listener for the stages inside one chunk."""
    return lambda share: listener(low + share * (high - low))


def _take(queue: deque[int]) -> int | None:
    with suppress(IndexError):
        return queue.popleft()
    return None


def run_together(*calls: Callable[[], Any], n_jobs: int | None) -> list[Any]:
    """The result of each of some independent calls, made on as many threads as there are."""
    results = [None] * len(calls)

    def call(start: int, stop: int) -> None:
        results[start:stop] = [one() for one in calls[start:stop]]

    run_chunks(call, len(calls), item_cost=2 * _LONGEST_CHUNK, n_jobs=n_jobs)
    return results


def read_ahead(
    items: Iterator[Item], n_jobs: int | None = None, *, patience: float | None = None
) -> Iterator[Item]:
    """The same items, made on another thread while the caller works on the last.

    With `patience`, to wait longer than so many seconds for one is a ``TimeoutError``.
    """
    if patience is None and count_threads(n_jobs) == 1:
        yield from items
        return
    made: Queue[tuple[Any, BaseException | None]] = Queue(_READ_AHEAD)
    is_stopped = threading.Event()

    def make() -> None:
        try:
            for item in items:
                made.put((item, None))
                if is_stopped.is_set():
                    return
            made.put((None, StopIteration()))
        except BaseException as error:
            made.put((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=[make], daemon=True).start()
    try:
        while True:
            item, error = made.get(timeout=patience)
            if isinstance(error, StopIteration):
                return
            if error:
                raise error
            yield item
    except Empty:
        raise TimeoutError from None
    finally:
        is_stopped.set()
        while not made.empty():  # so that the thread is not left waiting for room
            made.get()
