"""An adapter for each kind of array. None imports its library before an array of it is seen."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .._quantized import Quantized
from .base import Array
from .numpy import NumpyArray, converted

__all__ = ["Array", "is_instance", "wrap"]

_DLPACK_HOST_MEMORY = (1, 3, 11)  # kDLCPU, kDLCUDAHost and kDLROCMHost
_STORED = (
    ("zarr", "Array"),
    ("h5py", "Dataset"),
    ("netCDF4", "Variable"),
    ("xarray", "DataArray"),
    ("xarray", "Variable"),
)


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
        from .quantized import QuantizedArray

        return QuantizedArray(wrap(x.values), x)
    if is_instance(x, "dask.array", "Array"):
        from .dask import DaskArray

        return DaskArray(x)
    if any(is_instance(x, *kind) for kind in _STORED):
        from .stored import StoredArray

        return StoredArray(x)
    if is_instance(x, "cupy", "ndarray"):
        from .cupy import CupyArray

        return CupyArray(x)
    if isinstance(x, str):
        raise TypeError(f"x is a str, {x!r}: give an array or an image, such as PIL.Image.open(x) for a file")
    if hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] not in _DLPACK_HOST_MEMORY:
        from .dlpack import DLPackArray

        return DLPackArray(x)
    return NumpyArray(np.from_dlpack(x) if hasattr(x, "__dlpack__") and not hasattr(x, "__array__") else converted(x))


def is_instance(x: Any, module: str, name: str) -> bool:
    return isinstance(x, getattr(sys.modules.get(module), name, ()))
