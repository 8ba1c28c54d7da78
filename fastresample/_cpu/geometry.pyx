"""Sees arrays of any rank and layout as planes of rows, columns and channels.

A dimension is a tuple: the plan's axis (COPIED for any that is only copied), the target's length, and both strides.
"""

cimport cython
cimport numpy as cnp

from .._core.layout cimport MOST_AXES, order_axes

cnp.import_array()

COPIED = -1
cdef tuple ABSENT = (COPIED, 1, 0, 0)

cdef enum:
    # A longer innermost axis is cut into tiles as columns, so that a few pixels never flood the cache.
    MOST_CHANNELS = 2048
    # A shorter one is too short to be a row by itself.
    LEAST_COLUMNS = 32


@cython.final
cdef class Geometry:
    def __cinit__(self, list outer, tuple rows, tuple columns, tuple channels, tuple swaps):
        self.outer, self.rows, self.columns, self.channels, self.swaps = outer, rows, columns, channels, swaps


@cython.final
cdef class Layout:
    def __cinit__(self, shape, source_strides, target_strides, tuple order, channel_axis, tuple swaps):
        self.shape, self.source_strides, self.target_strides = shape, source_strides, target_strides
        self.order, self.channel_axis, self.swaps = order, channel_axis, swaps


def layout_of(cnp.ndarray source not None, cnp.ndarray target not None, channel_axis):
    shape, read, written = (<object>target).shape, (<object>source).strides, (<object>target).strides
    # Where the two layouts differ, the smaller array is the one that is walked with strides.
    cdef cnp.ndarray larger = source if cnp.PyArray_SIZE(source) >= cnp.PyArray_SIZE(target) else target
    cdef cnp.npy_intp[MOST_AXES] axes
    order_axes(larger.ndim, larger.shape, larger.strides, axes)
    order = tuple([axes[k] for k in range(larger.ndim)])
    if channel_axis is not None:
        order = (*[axis for axis in order if axis != channel_axis], channel_axis)
    swaps = not cnp.PyArray_ISNOTSWAPPED(source), not cnp.PyArray_ISNOTSWAPPED(target)
    return Layout(shape, read, written, order, channel_axis, swaps)


@cython.wraparound(True)
def arrange(Layout layout not None, resized, as_columns=None):
    """Of the `resized` axes that are not the columns, the last is the rows, and the one before ends `outer`."""
    cdef list dimensions = merged(layout, resized)
    cdef tuple columns, dimension, channels = ABSENT
    if layout.channel_axis is not None:
        channels = dimensions.pop()
    elif len(dimensions) > 1 and dimensions[-1][0] == COPIED:
        most = MOST_CHANNELS if dimensions[-2][0] != COPIED and len(resized) > 1 else LEAST_COLUMNS
        if dimensions[-1][1] <= most or as_columns is not None:
            channels = dimensions.pop()
    if as_columns is None:
        columns = dimensions.pop() if dimensions else ABSENT
    else:
        columns = dimensions.pop([dimension[0] for dimension in dimensions].index(as_columns))
    cdef list outer = [dimension for dimension in dimensions if dimension[0] == COPIED]
    outer += [dimension for axis in resized for dimension in dimensions if dimension[0] == axis]
    rows = outer.pop() if outer else ABSENT
    return Geometry(outer, rows, columns, channels, layout.swaps)


cdef list merged(Layout layout, resized):
    """Neighbouring axes that are only copied become one, where their strides allow."""
    cdef list dimensions = []
    cdef tuple last = (0, 0, 0, 0)
    for axis in layout.order:
        length, source, target = layout.shape[axis], layout.source_strides[axis], layout.target_strides[axis]
        if axis in resized or axis == layout.channel_axis:
            last = (axis, length, source, target)
        elif length <= 1:
            continue
        elif last[0] == COPIED and last[2] == source * length and last[3] == target * length:
            last = (COPIED, dimensions.pop()[1] * length, source, target)
        else:
            last = (COPIED, length, source, target)
        dimensions.append(last)
    return dimensions
