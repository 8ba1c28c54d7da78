"""The interface that every kind of array offers to the executor."""

from .._core.layout cimport memory_order, overlap
from .._core.source cimport Source


cdef source_of(tuple shape, str dtype, Py_ssize_t item_size, tuple order, bint quantized, str location):
    cdef Source source = Source.__new__(Source)
    source.shape, source.dtype, source.item_size = shape, dtype, item_size
    source.order, source.quantized, source.location = order, quantized, location
    return source


cdef class Array:
    """An adapter for a caller's array, `value`, of any library.

    Each kind adds its `shape`, `dtype`, `item_size` and `strides` in bytes, and:

    - `layout`, which is equal for arrays on which one prepared job can run;
    - ``view(region)``, which gives a region's memory as a backend takes it;
    - ``empty(shape, dtype, requested)``, a new array of the kind with its axes in the same order. `requested` is
      the caller's `dtype=`.
    """

    device = "cpu"
    # The ordinal is the index of the device, as in "cuda:1".
    ordinal = 0
    # A quantized array has its scale and zero point here.
    quantization = None
    writable = True
    # If this is false, `view` reads from storage instead of returning the array's own memory.
    in_memory = True
    # A lazy array, such as dask's, has no values yet and so cannot be viewed.
    lazy = False
    # Jobs are not cached for an array that is read in many windows, each of which is used only once.
    keeps_jobs = True
    # A result that is stored as patches has their layout here.
    patches = None

    def result(self):
        """The object to return to the caller once the array has been filled."""
        return self.value

    def describe(self):
        shape = tuple(self.shape)
        order = memory_order(shape, self.strides)
        location = "storage" if not self.in_memory else "memory" if self.device == "cpu" else "device"
        return source_of(shape, self.dtype, self.item_size, order, self.quantization is not None, location)

    def overlaps(self, data):
        return self.in_memory and overlap(self.view(None), data)

    def check_as_out(self, x, shape, dtype):
        if self.shape != shape:
            raise ValueError(f"out has shape {self.shape}, but the result has shape {shape}")
        if self.dtype != dtype:
            raise TypeError(f"out has type {self.dtype}, but the result has type {dtype}")
        if self.device != x.device or self.ordinal != x.ordinal:
            raise ValueError(f"out is on {self.device}:{self.ordinal} but x is on {x.device}:{x.ordinal}: move one")
        if self.quantization is not None and self.quantization != x.quantization:
            raise ValueError(f"out has scale and zero point {self.quantization}, but x has {x.quantization}")
        if not self.writable:
            raise ValueError("out is read-only: give a writable array")
        strides = self.strides
        if 0 in strides and 0 not in shape and any([stride == 0 and n > 1 for stride, n in zip(strides, shape)]):
            raise ValueError(f"out has strides {strides}, so its items share memory: give an ordinary array")
