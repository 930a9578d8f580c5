"""The only module that uses Numba's private names. If they move, kernels are compiled uncached."""

import functools
import hashlib
import importlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

WITHOUT_REFERENCE_COUNTS: dict[str, Any] = {}  # the option by which passing an array costs nothing
with suppress(ImportError):
    from numba.core.cpu import CPUTargetOptions

    WITHOUT_REFERENCE_COUNTS = {"_nrt": False} if hasattr(CPUTargetOptions, "_nrt") else {}


def cache_on_disk(compiled: Any, function: Callable[..., Any], *, is_for_gpu: bool = False) -> None:
    """Keep a kernel's machine code between runs, if there is a writable folder for it."""
    with suppress(Exception):
        compiled._cache = _define_cache(is_for_gpu)(function)


@functools.cache
def _define_cache(is_for_gpu: bool) -> Any:
    module, name = (
        ("cuda.dispatcher", "CUDACache") if is_for_gpu else ("core.caching", "FunctionCache")
    )
    base: Any = getattr(importlib.import_module(f"numba.{module}"), name)
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    kernels = (text for text in sources if b"modeseek._compile" in text or b"from numba" in text)
    stamp = hashlib.sha256(b"".join(kernels)).hexdigest()

    class PackageCache(base):
        """Keyed on all kernel sources, since Numba's own key misses a callee in another file.

        A damaged or unwritable file only costs a compilation. Pickle fails in many ways.
        """

        def __init__(self, function: Callable[..., Any]) -> None:
            super().__init__(function)
            place = self._cache_path, self._impl.filename_base
            self._cache_file: Any = type(self._cache_file)(*place, source_stamp=stamp)

        def load_overload(self, signature: Any, context: Any) -> Any:
            with suppress(Exception):
                if is_for_gpu:
                    return super().load_overload(signature, context)
                # Numba would first import all that it can compile, which takes a quarter second.
                importlib.import_module("numba.core.runtime").rtsys.initialize(context)
                return self._load_overload(signature, context)
            with suppress(OSError):
                self.flush()  # so that the kernel can be saved again
            return None

        def save_overload(self, signature: Any, compiled: Any) -> None:
            with suppress(Exception):
                super().save_overload(signature, compiled)

    return PackageCache
