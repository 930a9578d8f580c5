from ._cmeans import FuzzyCMeans as FuzzyCMeans
from ._kernel_cmeans import KernelFuzzyCMeans as KernelFuzzyCMeans
from ._motion import segment_motion as segment_motion
