"""numba-cuda, which only this module imports: compiling, memory, launches and their errors."""

import math
import types
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numba import config
from numpy.typing import DTypeLike

from modeseek._backends.gpu_arrays import find_gpu_number, is_on_gpu, make_contiguous
from modeseek._compile.numba_internals import cache_on_disk
from modeseek._core.checks import DeviceError, DeviceMemoryError, import_extra

import_extra("numba_cuda", "cuda")
cuda: Any = import_extra("numba.cuda", "cuda")

warnings.filterwarnings("ignore", ".*Grid size")  # a small job is no fault of the user's

THREADS = 128  # in a block
VECTOR_ALIGNMENT = None if config.ENABLE_CUDASIM else 16  # which the simulator refuses

gpu_helper = cuda.jit(device=True)

# What the calls of `_simd` mean to a thread, which is one lane.
_ONE_LANE: Any = types.ModuleType("one_lane")
_ONE_LANE.splat = gpu_helper(lambda value, like: type(like)(value))
_ONE_LANE.where = gpu_helper(lambda mask, a, b: a if mask else type(a)(b))
_ONE_LANE.maximum = gpu_helper(lambda a, b: max(a, type(a)(b)))
_ONE_LANE.multiply_add = gpu_helper(lambda a, b, c: a * type(a)(b) + c)
_ONE_LANE.convert = gpu_helper(lambda value, _dtype: value)
_ONE_LANE.rint = rint = gpu_helper(
    lambda value: type(value)(round(value)) if abs(value) < type(value)(2**52) else value
)
_LN2 = math.log(2)  # a call in a kernel would be made in float64, for every neighbour
_exp2 = gpu_helper(lambda power: type(power)(math.exp(power * type(power)(_LN2))))


def gpu_kernel(function: Any) -> Any:
    """Compile a function that `launch` runs. It is cached on disk."""
    compiled = cuda.jit(function)
    cache_on_disk(compiled, function, is_for_gpu=True)
    return compiled


def shared(function: Any) -> Any:
    """One of the CPU's helpers, compiled from the same code for a thread of the GPU."""
    names = {**function.__globals__, "simd": _ONE_LANE, "exp2": _exp2, "rint": rint}
    return gpu_helper(types.FunctionType(function.__code__, names, function.__name__))


def check_usable() -> None:
    """Refuse to go on with no GPU."""
    if not cuda.is_available():
        raise DeviceError(
            "device 'cuda' needs an NVIDIA GPU, its driver and the cuda extra's compiler; "
            "one of them was not found"
        )


def get_current_gpu() -> int | None:
    """The number of the GPU that this thread uses. The simulator has none."""
    return getattr(cuda.get_current_device(), "id", None)


@contextmanager
def working_on(number: int | None) -> Iterator[None]:
    """Use this GPU, or else the current one, with other work on it finished."""
    check_usable()
    try:
        with nullcontext() if number is None else cuda.gpus[number]:
            cuda.synchronize()
            yield
            cuda.synchronize()
    except Exception as error:  # each library has its own types for these
        if "out of memory" in str(error).lower().replace("_", " "):
            raise DeviceMemoryError(
                "the GPU has run out of memory; free some, give it less at once, or use the CPU"
            ) from error
        if "CUDA_ERROR" in str(error) and not isinstance(error, DeviceError):
            raise DeviceError(f"device 'cuda' failed: {error}") from error
        raise


def working_beside(array: Any) -> AbstractContextManager[None]:
    """`working_on` the GPU that holds `array`, if one does."""
    return working_on(find_gpu_number(array))


def to_gpu(array: Any) -> Any:
    """Numba's view of an array in C order on the GPU. It is copied there only if it is not."""
    if not is_on_gpu(array):
        dense = np.require(array, array.dtype.newbyteorder("="), ["C", "W"])
        # Flattened first, since Numba takes the zero stride of an added axis for a broadcast.
        return cuda.to_device(dense.reshape(-1).reshape(dense.shape))
    if not hasattr(array, "__cuda_ndarray__"):
        dense = make_contiguous(array)
        cuda.synchronize()  # its library may have made that on a stream of its own
        array = cuda.as_cuda_array(dense)
    if not array.is_c_contiguous():
        raise ValueError("an array on the GPU must be in C order, unless it is CuPy's or PyTorch's")
    return array


def empty(shape: tuple[int, ...], dtype: DTypeLike) -> Any:
    return cuda.device_array(tuple(shape), np.dtype(dtype))


def launch(kernel: Any, n_threads: int, *arguments: Any, n_layers: int = 1) -> None:
    """Run at least so many threads along x, and that in `n_layers` along y."""
    kernel[(math.ceil(n_threads / THREADS), n_layers), THREADS](*arguments)
