"""Sends an operation to the row for the caller's kind of array. No row knows any operation by name.

A row is a module with a function ``apply(operation, x, operands, out, threads, backend)``. It unwraps `x`, passes the
call on, and wraps the result again.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from numpy import ndarray

from .._arrays import STORED, is_instance
from .._quantized import Quantized
from .plain import apply as apply_plain

#: The module and the name of a class, and the row for its instances. The first that fits is used.
KINDS = (
    ("PIL.Image", "Image", "pillow"),
    ("xarray", "DataArray", "xarray"),
    ("xarray", "Dataset", "xarray"),
    ("numpy.ma", "MaskedArray", "masked"),
    (Quantized.__module__, "Quantized", "quantized"),
    ("dask.array", "Array", "stored"),
    *((module, name, "stored") for module, name in STORED),
)


def apply(operation: Any, x: Any, operands: tuple[Any, ...], out: Any, threads: int | None, backend: str | None) -> Any:
    """`operation` and `operands` may be as the caller gave them."""
    if type(x) is not ndarray:
        # Dynamo traces this far, and could not follow the import of a row by its name.
        if is_instance(x, "torch", "Tensor"):
            from . import torch

            return torch.apply(operation, x, operands, out, threads, backend)
        # A dask array's meta says whether its chunks are masked.
        sample = x._meta if is_instance(getattr(x, "_meta", None), "numpy.ma", "MaskedArray") else x
        for module, name, row in KINDS:
            if is_instance(sample, module, name):
                return _row(row)(operation, x, operands, out, threads, backend)
    return apply_plain(operation, x, operands, out, threads, backend)


@cache
def _row(name: str) -> Callable[..., Any]:
    """A row imports its library, so it is loaded only once an array of that library is seen."""
    return import_module(f".{name}", __package__).apply  # type: ignore[no-any-return]
