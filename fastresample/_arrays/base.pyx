"""What every kind of array offers to the executor."""

from .._core.layout cimport memory_order, overlap
from .._core.source cimport Source


cdef source_of(tuple shape, str dtype, Py_ssize_t item_size, tuple order, bint quantized, str location):
    cdef Source source = Source.__new__(Source)
    source.shape, source.dtype, source.item_size = shape, dtype, item_size
    source.order, source.quantized, source.location = order, quantized, location
    return source


cdef class Array:
    """A caller's array, `value`, of whatever library.

    Each kind adds its `shape`, `dtype`, `item_size` and `strides` in bytes, and:

    - `layout`, which is equal for arrays on which one prepared job can run;
    - ``view(region)``, that memory as a backend takes it;
    - ``empty(shape, dtype, requested)``, a new array of the kind with its axes in the same order. `requested` is
      the caller's `dtype=`.
    """

    device = "cpu"
    # Which of the devices of that kind.
    ordinal = 0
    # The scale and zero point, if it has them.
    quantization = None
    writable = True
    # Whether `view` is free. If not, it reads from storage.
    in_memory = True
    # Whether work on it is only described, so that it has no view.
    lazy = False
    # Whether its jobs are cached. They are not if it is read in many windows, each of which comes only once.
    keeps_jobs = True
    # How an image that is only written is cut up in memory, if it is.
    patches = None

    def result(self):
        """What the caller gets, once the array has been filled."""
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
