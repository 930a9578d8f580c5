"""Choosing a device, and the caller's arrays on one. Nothing here needs a GPU to be imported."""

import sys
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from modeseek._arrays import Array
from modeseek._checks import check_choice

Device: TypeAlias = Literal["cpu", "cuda"]


def check_device(device: Device, *, is_elsewhere: bool = False) -> None:
    """Refuse a device that is unknown, or unusable unless the work `is_elsewhere`."""
    check_choice("device", device, get_args(Device))
    if device == "cuda" and not is_elsewhere:
        from modeseek import _cuda

        _cuda.check_usable()


def is_on_gpu(array: object) -> bool:
    """Whether this is an array of CuPy, PyTorch or Numba in a GPU's memory."""
    if _find_library(array) == "torch":
        return array.is_cuda  # type: ignore[attr-defined]
    return hasattr(array, "__cuda_array_interface__") or hasattr(array, "__cuda_ndarray__")


def to_host(array: Any) -> Any:
    """A copy in the computer's memory of an array on a GPU. Anything else is itself."""
    if not is_on_gpu(array):
        return array
    from modeseek import _cuda

    with _cuda.working_beside(array):
        return _cuda.to_gpu(array).copy_to_host()


def place_like(array: Array, like: Any) -> Any:
    """`array` as the kind of array that `like` is, if that is on a GPU."""
    if not is_on_gpu(like):
        return array
    from modeseek import _cuda

    with _cuda.working_beside(like):
        if _find_library(like) == "torch":
            return sys.modules["torch"].as_tensor(np.ascontiguousarray(array), device=like.device)
        if _find_library(like) == "cupy":
            with like.device:
                return sys.modules["cupy"].asarray(array)
        return _cuda.to_gpu(array)


def make_contiguous(array: Any) -> Any:
    """An array on a GPU in C order, by its own library, and with no gradient."""
    if _find_library(array) == "torch":
        return array.detach().contiguous()
    if _find_library(array) == "cupy":
        with array.device:
            return sys.modules["cupy"].ascontiguousarray(array)
    return array


def empty_like(array: Any) -> Any:
    """Room in C order, from the library and on the GPU that `array` is from."""
    if _find_library(array) == "torch":
        return array.new_empty(array.shape)
    if _find_library(array) == "cupy":
        with array.device:
            return sys.modules["cupy"].empty(array.shape, array.dtype)
    from modeseek import _cuda

    return _cuda.empty(array.shape, _cuda.to_gpu(array).dtype)


def find_gpu_number(array: Any) -> int | None:
    """Which GPU holds `array`, if its library says."""
    name = {"torch": "index", "cupy": "id"}.get(_find_library(array))
    return getattr(array.device, name) if name and is_on_gpu(array) else None


def _find_library(array: object) -> str:
    for name, kind in (("torch", "Tensor"), ("cupy", "ndarray")):
        if isinstance(array, getattr(sys.modules.get(name), kind, ())):
            return name
    return ""
