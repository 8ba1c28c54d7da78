"""Runs calls on NumPy arrays through the plugin: on a GPU, or under the emulator, whichever was built."""

import ctypes

import numpy as np
import pytest
from fastresample_cuda import _backend, _runtime
from guarded import guarded, only_wrote_to
from installed_backends import in_place_of_the_cpu
from samples import assert_same_bytes, one_nan, relaid

import fastresample as fr
from fastresample._core.source import Source
from fastresample._ops.resize.options import Resize
from fastresample.plan import DeviceArray

library = ctypes.CDLL(_runtime.__file__)
IS_EMULATED = hasattr(library, "emulated_calls")
needs_emulator = pytest.mark.skipif(not IS_EMULATED, reason="it looks inside the emulator")
needs_gpu = pytest.mark.skipif(IS_EMULATED, reason="it needs a GPU: see check_on_gpu.sh")

#: The order of upfirdn2d's sums is free. Where no result passes 1, this is a few roundings, or one of a half type.
FILTERING_ERROR = {"float16": 1e-3, "bfloat16": 8e-3, "float32": 1e-6, "float64": 1e-14}
#: The kernel of each launch that `run_plan` has made.
kernels_run = []


def variable(name):
    return ctypes.c_int.in_dll(library, f"emulated_{name}")


def described(array, address=None, ordinal=0, stream=0):
    address = array.ctypes.data if address is None else address
    return DeviceArray(address, array.shape, array.strides, array.itemsize, ordinal, stream)


def plan_of(shape, dtype, order=None, **options):
    source = Source(shape, dtype, np.dtype(dtype).itemsize, order or tuple(range(len(shape))))
    return Resize(**options).resolve(source).plan()[1]


class Mirror:
    """A copy of an array on the device, with its strides. Under the emulator it touches a protected page."""

    def __init__(self, array, at_end):
        self.array, self.memory = guarded(array, at_end)
        self.data = described(self.array)
        if not IS_EMULATED:
            import torch

            self.tensor = torch.from_numpy(self.memory).cuda()
            self.data.address += self.tensor.data_ptr() - self.memory.ctypes.data

    def read(self):
        if not IS_EMULATED:
            self.memory[:] = self.tensor.cpu().numpy()
        return self.array


def run_plan(plan, source, target, at_end=True, operand=()):
    # A bool cannot hold the byte that marks untouched memory.
    target = target.view(np.uint8) if target.dtype == bool else target
    read, written = Mirror(source, at_end), Mirror(target, at_end)
    # A warp's matrices stay on the host, and its other operands go to the device.
    on_host = operand[: bool(operand) and plan.map in ("affine", "perspective")]
    mirrors = [Mirror(array, at_end) for array in operand[len(on_host) :]]
    job = _backend.prepare(plan, read.data, written.data)
    job(read.data, written.data, None, *on_host, *[mirror.data for mirror in mirrors])
    kernels_run.extend(launch["kernel"] for launch in job.launches(read.data, written.data))
    target[...] = written.read()
    assert only_wrote_to(written.array, written.memory)
    assert read.read().tobytes() == source.tobytes()


def on_device(function, x, options, at_end=True):
    """`function(x, **options)`, with the plugin in the CPU backend's place."""
    plans = []

    class StandIn:
        features = _backend.features

        def prepare(self, plan, source, target):
            plans.append(plan)
            return lambda source, target, threads, *operand: run_plan(plan, source, target, at_end, operand)

    with in_place_of_the_cpu(StandIn()):
        result = function(x, **options)
    assert plans
    return result


def both(rng, function, x, options):
    """The device's result and the CPU's, now and then with the source or the target laid out oddly."""
    x = relaid(rng, x) if rng.random() < 0.25 else x
    expected = function(x, **options)
    if rng.random() < 0.2:
        options = options | {"out": relaid(rng, np.zeros_like(expected))}
    return on_device(function, x, options, at_end=rng.random() < 0.7), expected


def check_resize(rng, x, options, function=fr.resize):
    result, expected = both(rng, function, x, options)
    assert_same_bytes(one_nan(result), one_nan(expected), (x.shape, x.dtype, options))
