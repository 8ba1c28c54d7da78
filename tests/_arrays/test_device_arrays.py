"""The DLPack and CuPy adapters, on host memory that says it is on a GPU. The exports are NumPy's and torch's own."""

import contextlib
import ctypes
import dataclasses
import gc
import sys
import types
import weakref

import host_as_device
import installed_backends
import numpy as np
import pytest
import torch
from host_as_device import Exported
from samples import TYPES, assert_same_bytes, noise
from torch._subclasses import FakeTensorMode

import fastresample as fr
from fastresample._arrays.torch import TorchTensor, _traits

install = installed_backends.install

X = noise(np.random.default_rng(0), (9, 12, 3), "uint8")


@pytest.fixture(autouse=True)
def runs(install):
    install("cuda", "from host_as_device import *")
    host_as_device.runs.clear()
    return host_as_device.runs


def blank(dtype="uint8"):
    return np.zeros((4, 5, 3), dtype)


class Altered(Exported):
    """Changes fields of a DLManagedTensorVersioned, given as (offset in dlpack.h on 64 bits, C type, change)."""

    def __init__(self, array, *changes):
        super().__init__(array)
        self.changes = changes

    def __dlpack__(self, **options):
        capsule = super().__dlpack__(**options)
        prototype = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)
        address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
        for offset, kind, change in self.changes:
            field = kind.from_address(address + offset)
            field.value = change(field.value)
        return capsule


class Unversioned(Exported):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


@pytest.mark.parametrize("producer", [Exported, Unversioned])
@pytest.mark.parametrize("dtype", [dtype for dtype in TYPES if dtype != "bfloat16"])
def test_dlpack_types_and_strides_are_read(dtype, producer):
    x = noise(np.random.default_rng(1), (3, 16, 13), dtype).transpose(1, 2, 0)[::-2, 3:]
    out = producer(np.zeros((3, 5, 4), dtype).T)
    # Halving has weights that are exact in binary, so the interpreter's inexact float64 fma is never tried.
    assert fr.resize(producer(x), (4, 5), "area", out=out) is out
    assert_same_bytes(out.array, fr.resize(x, (4, 5), "area"))


@pytest.mark.parametrize("dtype", ["bool", "complex64"])
def test_nearest_takes_other_dlpack_types(dtype):
    x, out = (X % 2).astype(dtype), blank(dtype)
    fr.resize(Exported(x), (4, 5), "nearest", out=Exported(out))
    assert_same_bytes(out, fr.resize(x, (4, 5), "nearest"))


def test_torchs_export_of_bfloat16_is_read():
    x, out = torch.from_numpy(X).bfloat16()[1:], torch.zeros(4, 5, 3, dtype=torch.bfloat16)
    fr.resize(Exported(x), (4, 5), out=Exported(out))
    assert torch.equal(out, fr.resize(x, (4, 5)))


def test_a_byte_offset_and_missing_strides_are_honoured():
    moved = (32, ctypes.c_uint64, lambda data: data - 40), (72, ctypes.c_uint64, lambda offset: offset + 40)
    out = blank()
    fr.resize(Altered(X, *moved, (64, ctypes.c_uint64, lambda strides: 0)), (4, 5), out=Altered(out, *moved))
    assert_same_bytes(out, fr.resize(X, (4, 5)))


def test_a_window_and_upfirdn2d_work_on_a_device(runs):
    out, window = blank(), (slice(14, 18), slice(20, 25))
    fr.resize(Exported(X), (20, 30), window=window, out=Exported(out))
    assert_same_bytes(out, fr.resize(X, (20, 30))[window])
    assert runs[0][0].address > X.ctypes.data
    expected = fr.upfirdn2d(X / 255, [1, 2, 1], 2)
    out = fr.upfirdn2d(Exported(X / 255), [1, 2, 1], 2, out=Exported(np.zeros_like(expected)))
    np.testing.assert_allclose(out.array, expected, rtol=1e-14)


@pytest.mark.parametrize(("device_type", "device", "stream"), [(2, "cuda", 1), (13, "cuda", 1), (10, "rocm", 0)])
def test_the_producer_is_told_the_stream_that_the_backend_gets(device_type, device, stream, install, runs):
    install("any", f"from host_as_device import *\ndevice = {device!r}")
    x, out = Exported(X, device_type, 3), Exported(blank(), device_type, 3)
    fr.resize(x, (4, 5), out=out)
    assert {*x.streams, *out.streams} == {stream}
    assert [(data.stream, data.ordinal) for data in runs[0]] == [(stream, 3)] * 2


@pytest.mark.parametrize("producer", [Exported, Unversioned])
def test_an_export_is_released(producer):
    x, out = X.copy(), blank()
    fr.resize(producer(x), (4, 5), out=producer(out))
    references = weakref.ref(x), weakref.ref(out)
    del x, out
    gc.collect()
    assert [reference() for reference in references] == [None, None]


@pytest.mark.parametrize("device_type", [1, 3, 11])
def test_dlpack_host_memory_is_an_ordinary_array(device_type, runs):
    assert_same_bytes(fr.resize(Exported(X, device_type), (4, 5)), fr.resize(X, (4, 5)))
    assert not runs


@pytest.mark.parametrize(
    ("x", "out", "error", "message"),
    [
        (Exported(X), None, TypeError, r"pass out=, of shape \(4, 5, 3\) and type uint8"),
        (Exported(X), Exported(X[:4, :5]), ValueError, "out overlaps x"),
        (Exported(X), Exported(np.broadcast_to(blank(), (4, 5, 3))), ValueError, "read-only"),
        (Exported(X), Altered(blank(), (24, ctypes.c_uint64, lambda flags: flags | 2)), ValueError, "read-only"),
        (Altered(X, (0, ctypes.c_uint32, lambda major: 2)), None, TypeError, "speaks DLPack 2"),
        (Altered(X, (53, ctypes.c_uint8, lambda bits: 4)), None, TypeError, "1 x 4 bits"),
        (Altered(X, (54, ctypes.c_uint16, lambda lanes: 4)), None, TypeError, "4 x 8 bits"),
        (Exported(X, device_type=4), None, TypeError, "device type 4, which has no addresses"),
    ],
)
def test_what_dlpack_cannot_serve_is_refused(x, out, error, message, runs):
    with pytest.raises(error, match=message):
        fr.resize(x, (4, 5), out=out)
    assert not runs


@pytest.fixture
def cupy(monkeypatch):
    """The few parts of CuPy that the adapter uses. Device k's current stream is 100 + k."""
    current = [0]

    class Array:
        def __init__(self, host, ordinal):
            self.host, self.device = host, types.SimpleNamespace(id=ordinal)
            self.shape, self.strides, self.dtype, self.itemsize = host.shape, host.strides, host.dtype, host.itemsize
            self.data = types.SimpleNamespace(ptr=host.ctypes.data)

        def tolist(self):
            return self.host.tolist()

        def transpose(self, axes):
            return Array(self.host.transpose(axes), self.device.id)

    @contextlib.contextmanager
    def on_device(ordinal):
        current.append(ordinal)
        yield
        current.pop()

    cuda = types.SimpleNamespace(
        Device=on_device,
        runtime=types.SimpleNamespace(is_hip=False),
        get_current_stream=lambda: types.SimpleNamespace(ptr=100 + current[-1]),
    )
    module = types.SimpleNamespace(ndarray=Array, cuda=cuda, empty=lambda *given: Array(np.empty(*given), current[-1]))
    monkeypatch.setitem(sys.modules, "cupy", module)
    yield module
    sys.modules.pop("fastresample._arrays.cupy", None)


def test_a_cupy_result_has_the_sources_device_stream_and_layout(cupy, runs):
    planes = X.transpose(2, 0, 1)
    for dtype in (None, np.float32):
        result = fr.resize(cupy.ndarray(planes, 2), (4, 5), axes="CHW", dtype=dtype)
        expected = fr.resize(planes, (4, 5), axes="CHW", dtype=dtype)
        assert (type(result), result.device.id, result.strides) == (cupy.ndarray, 2, expected.strides)
        assert_same_bytes(result.host, expected)
    assert {(data.ordinal, data.stream) for run in runs for data in run} == {(2, 102)}


def test_swapped_bytes_are_refused_on_a_gpu(cupy):
    with pytest.raises(TypeError, match="swapped bytes"):
        fr.resize(cupy.ndarray(X, 0), (4, 5), dtype=np.dtype(np.uint16).newbyteorder())


def test_a_filter_on_the_device_is_fetched_on_each_call_for_a_backend_that_cannot_read_it(cupy, runs):
    x, f = X.astype(np.float32), np.array([1.0, 2.0])
    for _ in range(2):
        f *= 2
        result = fr.upfirdn2d(cupy.ndarray(x, 0), cupy.ndarray(f, 0))
        np.testing.assert_allclose(result.host, fr.upfirdn2d(x, f), rtol=1e-6)


@pytest.mark.filterwarnings("ignore:.*registered twice")
def test_a_backend_with_device_filters_gets_one_job_and_each_calls_address(cupy, install):
    source = """
api_version, device, features, plans, given = 1, "cuda", {"device_filters"}, [], []
def unavailable(): pass
def prepare(plan, source, target):
    plans.append(plan)
    return lambda source, target, threads, *addresses: given.append(addresses)
"""
    name = install("cuda", source)
    x, filters = cupy.ndarray(X.astype(np.float32), 0), [np.ones(3, np.float16) for _ in range(2)]
    for f in filters:
        fr.upfirdn2d(x, (cupy.ndarray(f, 0), [1, 2]), gain=3)
    (plan,) = sys.modules[name].plans
    assert dataclasses.astuple(plan.filters[0]) == ((3,), (-2,), 4, "float16", 3.0)
    assert plan.filters[1].tolist() == [2, 1]
    assert sys.modules[name].given == [(f.ctypes.data, 0) for f in filters]


def test_a_tensor_on_an_amd_gpu_is_on_rocm(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    _traits.cache_clear()
    with FakeTensorMode():
        assert TorchTensor(torch.empty(2, device="cuda")).device == "rocm"
    _traits.cache_clear()
