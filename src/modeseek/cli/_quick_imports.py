"""Importing scikit-learn in half the time, for the commands that use an estimator."""

import importlib
import sys
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# scikit-learn imports these at once, but our estimators never have it use them.
_UNUSED = ("scipy.stats", "pandas")


class _StandIn(ModuleType):
    """Holds a module's place, and imports it if anything is taken from it."""

    def __getattr__(self, name: str) -> Any:
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def import_sklearn() -> None:
    """Import it without what it does not need yet."""
    absent = [name for name in _UNUSED if name not in sys.modules and find_spec(name)]
    stand_ins = [_StandIn(name) for name in absent]
    sys.modules.update(zip(absent, stand_ins, strict=True))
    try:
        importlib.import_module("sklearn")
    finally:
        for stand_in in stand_ins:
            stand_in.withdraw()
