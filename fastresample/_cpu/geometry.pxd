cimport cython


@cython.final
cdef class Geometry:
    cdef readonly list outer
    cdef readonly tuple rows, columns, channels
    # Whether the source's bytes, and the target's, are in the other order.
    cdef readonly tuple swaps


@cython.final
cdef class Layout:
    cdef readonly object shape, source_strides, target_strides, channel_axis, swaps
    # The axes from outermost to innermost. A channel axis that stages work along is last.
    cdef readonly tuple order
