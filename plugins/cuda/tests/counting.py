"""Runs a sample of a benchmark row's blocks under the emulator, on memory that is only reserved."""

import ctypes
import math
import mmap
from typing import NamedTuple

import numpy as np
from cases import Filtering
from device import library, variable
from fastresample_cuda import _backend

from fastresample._core.layout import dense_strides
from fastresample._core.source import Source
from fastresample._ops import upfirdn as _upfirdn
from fastresample._ops.resize.gradient import ResizeDerivative
from fastresample._ops.resize.options import Resize
from fastresample.plan import DeviceArray

SAMPLED_BLOCKS = 8
ORDERS = {"NCHW": (0, 1, 2, 3), "NHWC": (0, 2, 3, 1)}
# Linux's: only the pages that are touched take memory.
MAP_NORESERVE = 0x4000


class Counted(NamedTuple):
    kernel: str
    symbol: str
    #: "warps", "sectors", "shared_passes", "bank_conflicts", and warps' trips of each loop by its "file:line".
    counts: dict[str, float]
    nbytes: int
    outputs: int


def reserved(nbytes):
    return np.frombuffer(mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE | MAP_NORESERVE), np.uint8)


def plan_for(row):
    source = Source(row.case.shape, row.dtype, np.dtype(row.dtype).itemsize, ORDERS[row.layout])
    if isinstance(row.case, Filtering):
        shape = row.case.filter_shape
        f = _upfirdn.OperandFilter(shape, np.empty(shape, np.float32).strides, "float32")
        operation = _upfirdn.Upfirdn(**row.case.options).parse(np.ones(shape))[0]
        operation = operation._replace(filters=(f,) * len(operation.filters))
    else:
        operation = Resize(**row.case.options)
    if row.is_backward:
        operation = ResizeDerivative(operation, source, True, row.dtype)
    return operation.resolve(source).part(None)[1]


def count(row, **hardware):
    """The row's one launch."""
    plan, size = plan_for(row), np.dtype(row.dtype).itemsize
    memories = [reserved(math.prod(shape) * size) for shape in (plan.source_shape, plan.shape)]
    arrays = [
        DeviceArray(memory.ctypes.data, shape, dense_strides(shape, ORDERS[row.layout], size), size, 0, 0)
        for memory, shape in zip(memories, (plan.source_shape, plan.shape), strict=True)
    ]
    job, taps = _backend.prepare(plan, *arrays, **hardware), np.ones(64, np.float32)
    (launch,) = job.launches(*arrays)
    variable("sampled_blocks").value = SAMPLED_BLOCKS
    try:
        job(*arrays, None, taps.ctypes.data, taps.ctypes.data)
    finally:
        variable("sampled_blocks").value = 0
    library.emulated_counts.restype = ctypes.c_char_p
    symbol, *fields = library.emulated_counts().decode().splitlines()[-1].split()
    counts = {name: float(value) for name, value in (field.split("=") for field in fields)}
    return Counted(launch["kernel"], symbol, counts, sum(m.nbytes for m in memories), math.prod(plan.shape))
