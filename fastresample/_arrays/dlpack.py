"""Accelerator arrays of any library that supports DLPack. The structs follow dlpack.h."""

import ctypes
from typing import Any, NoReturn

from .._core.layout import dense_strides, subarray
from .._core.operation import Region
from .._run import backends
from ..plan import DeviceArray
from .base import Array

_VERSION = (1, 0)
_READ_ONLY, _IS_COPIED = 1, 2
# On other devices, such as OpenCL's, Vulkan's and Metal's, `data` may be a handle and not an address.
_DEVICES = {2: "cuda", 10: "rocm", 13: "cuda", 14: "oneapi"}
_TYPE_CODES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6
# DLPack's numbers for the default stream are also valid handles of it. Other devices take None.
_DEFAULT_STREAMS = {"cuda": 1, "rocm": 0}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


# We declare our own prototypes, because those on ctypes.pythonapi are shared with every other library.
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DLPackArray(Array):
    def __init__(self, value: Any) -> None:
        self.value = value
        device_type, self.ordinal = map(int, value.__dlpack_device__())
        if device_type not in _DEVICES:
            kind = type(value).__name__
            raise TypeError(
                f"a {kind} is on DLPack device type {device_type}, which has no addresses: move it to the CPU"
            )
        self.device = _DEVICES[device_type]
        self._stream = _DEFAULT_STREAMS.get(self.device)
        # The capsule is borrowed, never marked as used, so its own destructor calls the deleter.
        self._capsule = _export(value, self._stream)
        tensor, flags = _open(self._capsule)
        self.writable = not flags & (_READ_ONLY | _IS_COPIED)
        self.dtype, self.item_size = _type_of(tensor), tensor.bits // 8
        self._address = tensor.data + tensor.byte_offset
        self.shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
        if tensor.strides:
            self.strides = tuple(tensor.strides[axis] * self.item_size for axis in range(tensor.ndim))
        else:
            self.strides = dense_strides(self.shape, tuple(range(tensor.ndim)), self.item_size)
        self.layout = (self.shape, self.strides, self.dtype, (self.device, self.ordinal))

    def view(self, region: Region) -> DeviceArray:
        data = DeviceArray(self._address, self.shape, self.strides, self.item_size, self.ordinal, self._stream or 0)
        return subarray(data, region)

    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> NoReturn:
        # A missing backend is the more basic problem, so it is reported first.
        backends.choose(None, self.device)
        raise TypeError(
            f"x is a {type(self.value).__name__} on {self.device}, and DLPack cannot allocate another: "
            f"pass out=, of shape {shape} and type {dtype}, or make x a torch or CuPy array"
        )


def _export(value: Any, stream: int | None) -> Any:
    try:
        return value.__dlpack__(stream=stream, max_version=_VERSION, copy=False)
    except TypeError:  # A producer from before version 1.0 takes only the stream.
        return value.__dlpack__(stream=stream)


def _open(capsule: Any) -> tuple[_Tensor, int]:
    """The tensor and its flags. A producer may answer with either kind of capsule."""
    if _capsule_name(capsule) == b"dltensor":
        return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor")), 0
    managed = _VersionedTensor.from_address(_capsule_pointer(capsule, b"dltensor_versioned"))
    if managed.major != _VERSION[0]:
        raise TypeError(f"an array speaks DLPack {managed.major}.{managed.minor}: only version {_VERSION[0]} is known")
    return managed.tensor, managed.flags


def _type_of(tensor: _Tensor) -> str:
    if tensor.lanes != 1 or tensor.bits % 8:
        raise TypeError(f"an array has items of {tensor.lanes} x {tensor.bits} bits: give scalars of whole bytes")
    if tensor.code in _TYPE_CODES:
        return f"{_TYPE_CODES[tensor.code]}{tensor.bits}"
    return "bool" if tensor.code == _BOOL else f"DLPack type {tensor.code} of {tensor.bits} bits"
