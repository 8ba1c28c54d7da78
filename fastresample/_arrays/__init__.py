"""An adapter for each kind of array. No adapter imports its library before an array of that library is seen."""

import sys
from typing import Any

import numpy as np

from .._quantized import Quantized
from .base import Array
from .ndarray import NumpyArray
from .numpy import converted
from .quantized import QuantizedArray
from .stored import DaskArray, StoredArray

__all__ = ["STORED", "Array", "is_instance", "wrap", "wrap_out"]

_DLPACK_HOST_MEMORY = (1, 3, 11)  # kDLCPU, kDLCUDAHost and kDLROCMHost
#: The module and the name of each class that is read a region at a time.
STORED = (("zarr", "Array"), ("h5py", "Dataset"), ("netCDF4", "Variable"), ("xarray", "Variable"))


def wrap(x: Any) -> Array:
    if isinstance(x, np.ndarray):
        return NumpyArray(x)
    if is_instance(x, "torch", "Tensor"):
        from .torch import TorchTensor

        return TorchTensor(x)
    if is_instance(x, "PIL.Image", "Image"):
        from .pillow import PillowImage

        return PillowImage(x)
    if isinstance(x, Quantized):
        return QuantizedArray(wrap(x.values), x)
    if is_instance(x, "dask.array", "Array"):
        return DaskArray(x)
    if any(is_instance(x, *kind) for kind in STORED) or is_instance(x, "xarray", "DataArray"):
        return StoredArray(x)
    if is_instance(x, "cupy", "ndarray"):
        from .cupy import CupyArray

        return CupyArray(x)
    if hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] not in _DLPACK_HOST_MEMORY:
        from .dlpack import DLPackArray

        return DLPackArray(x)
    return NumpyArray(np.from_dlpack(x) if hasattr(x, "__dlpack__") and not hasattr(x, "__array__") else converted(x))


def wrap_out(out: Any) -> Array | None:
    if out is None:
        return None
    array = wrap(out)
    # Wrapping a list or an image makes a copy, and the result would be lost with it.
    if array.value is not out or not array.in_memory:
        raise TypeError(f"out is a {type(out).__name__}: give a NumPy array, or a tensor on the device of x")
    return array


def is_instance(x: Any, module: str, name: str) -> bool:
    return isinstance(x, getattr(sys.modules.get(module), name, ()))
