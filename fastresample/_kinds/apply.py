"""Sends an operation to the handler for the caller's kind of array. No handler knows any operation by name.

A handler is a module with a function ``apply(operation, x, operands, out, threads, backend)``. It unwraps `x`, passes
the call on, and wraps the result again. Handlers collect `threads` and `backend` as `run_args`.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from numpy import ndarray

from .._arrays import STORED, is_instance
from .._quantized import Quantized
from .plain import apply as apply_plain

#: Each entry has the module and the name of a class, and the handler for its instances. The first match is used.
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
    """Runs `operation` on `x`. The operation and its operands need not be parsed yet."""
    if type(x) is not ndarray:
        # Dynamo traces this code and cannot follow `import_module`, so torch's handler is imported directly.
        if is_instance(x, "torch", "Tensor"):
            from . import torch

            return torch.apply(operation, x, operands, out, threads, backend)
        # A dask array's meta says whether its chunks are masked.
        sample = x._meta if is_instance(getattr(x, "_meta", None), "numpy.ma", "MaskedArray") else x
        for module, name, handler in KINDS:
            if is_instance(sample, module, name):
                return _handler(handler)(operation, x, operands, out, threads, backend)
    return apply_plain(operation, x, operands, out, threads, backend)


@cache
def _handler(name: str) -> Callable[..., Any]:
    """A handler imports its library, so it is loaded only once an array of that library is seen."""
    return import_module(f".{name}", __package__).apply  # type: ignore[no-any-return]
