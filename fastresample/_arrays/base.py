"""What every kind of array offers to the executor."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any

from .. import _arrays, _execute, _layout
from .._arguments import Resize
from .._operation import Operation, Region, Source
from ..plan import Data


class Array(ABC):
    """A caller's array, of whatever library."""

    #: The caller's own object.
    value: Any
    shape: tuple[int, ...]
    dtype: str
    item_size: int
    #: In bytes.
    strides: tuple[int, ...]
    #: Equal for arrays on which one prepared job can run.
    layout: tuple[Hashable, ...]

    device = "cpu"
    #: Which of the devices of that kind.
    ordinal = 0
    #: The scale and zero point, if it has them.
    quantization: tuple[float, int] | None = None
    writable = True
    #: Whether `view` is free. If not, it reads from storage.
    in_memory = True
    #: Whether `apply` only describes the work, and so never calls `view`.
    lazy = False

    @abstractmethod
    def view(self, region: Region) -> Data:
        """The memory of `region`, as a backend takes it."""

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> Array:
        """A new array of this kind, with its axes in this order. `requested` is the caller's `dtype=`."""

    def result(self) -> Any:
        """What the caller gets, once an array from `empty` has been filled."""
        return self.value

    def describe(self) -> Source:
        order = _layout.memory_order(self.shape, self.strides)
        return Source(self.shape, self.dtype, self.item_size, order, self.quantization is not None)

    def resize(self, options: Resize, out: Any, threads: int | None, backend: str | None) -> Any:
        if out is not None and options.dtype is None and (dtype := wrap_out(out).dtype) != self.dtype:
            options = options._replace(dtype=dtype)
        return self.apply(options, out, threads, backend)

    def apply(self, operation: Operation, out: Any, threads: int | None, backend: str | None) -> Any:
        """Runs `operation`, and returns `out` or a new object of the caller's kind."""
        if out is None:
            return _execute.run(operation, self, None, threads, backend).result()
        _execute.run(operation, self, wrap_out(out), threads, backend)
        return out

    def check_as_out(self, x: Array, shape: tuple[int, ...], dtype: str) -> None:
        if self.shape != shape:
            raise ValueError(f"out has shape {self.shape}, but the result has shape {shape}")
        if self.dtype != dtype:
            raise TypeError(f"out has type {self.dtype}, but the result has type {dtype}")
        if (self.device, self.ordinal) != (x.device, x.ordinal):
            raise ValueError(f"out is on {self.device}:{self.ordinal} but x is on {x.device}:{x.ordinal}: move one")
        if self.quantization not in (None, x.quantization):
            raise ValueError(f"out has scale and zero point {self.quantization}, but x has {x.quantization}")
        if not self.writable:
            raise ValueError("out is read-only: give a writable array")
        if 0 not in shape and any(
            stride == 0 and length > 1 for stride, length in zip(self.strides, shape, strict=True)
        ):
            raise ValueError(f"out has strides {self.strides}, so its items share memory: give an ordinary array")


def wrap_out(out: Any) -> Array:
    array = _arrays.wrap(out)
    # Wrapping a list or an image makes a copy, and the result would be lost with it.
    if array.value is not out or not array.in_memory:
        raise TypeError(f"out is a {type(out).__name__}: give a NumPy array, or a tensor on the device of x")
    return array
