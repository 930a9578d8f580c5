"""Running Dask graphs: with progress, and with results combined as they come."""

import functools
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask
from dask.callbacks import Callback

from modeseek._parallel import get_listener

_FAN_IN = 8


def new_name(job: str) -> str:
    """A name for a layer of tasks, which spares Dask from hashing all that the tasks hold."""
    return f"modeseek-{job}-{uuid.uuid4().hex}"


def compute(collections: Sequence[Any]) -> list[Any]:
    """Their values. On this machine, the share of finished tasks is told to any listener."""
    return list(dask.compute(*collections, **_progress_options()))


def persist(collection: Any) -> Any:
    """`collection`, computed once and held where that was done."""
    return dask.persist(collection, **_progress_options())[0]


def fold(parts: Sequence[Any], combine: Callable[[Any, Any], Any]) -> Any:
    """Delayed `parts` combined in a fixed order, a few at a time."""
    reduce = dask.delayed(functools.partial(functools.reduce, combine), name=new_name("fold"))
    while len(parts) > 1:
        parts = [reduce(list(parts[at : at + _FAN_IN])) for at in range(0, len(parts), _FAN_IN)]
    return compute(parts)[0]


def _progress_options() -> dict[str, Any]:
    if (listener := get_listener()) is None:
        return {}

    def report(_key: Any, _result: Any, _graph: Any, state: dict[str, Any], _worker: Any) -> None:
        n_done = len(state["finished"])
        listener(n_done / (n_done + sum(len(state[n]) for n in ("ready", "waiting", "running"))))

    return {"callbacks": [*Callback.active, (None, None, None, report, None)]}
