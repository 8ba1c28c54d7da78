"""Views arrays of any rank and layout as planes of rows, columns and channels."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memcpy, memmove

from .._core.layout cimport MAX_AXES, order_axes

cnp.import_array()

cdef Dimension ABSENT = Dimension(COPIED, COPIED, 1, 1, 0, 0, NULL)

cdef enum:
    # A longer innermost axis becomes the columns, which are tiled, so that a few pixels never flood the cache.
    MAX_CHANNELS = 2048
    # An innermost axis up to this long is too short to be a row, and becomes the channels.
    MIN_COLUMNS = 32


cdef Geometry blank(int axis_count):
    cdef Geometry geometry = Geometry.__new__(Geometry)
    geometry.axes = <Dimension *>PyMem_Malloc(2 * axis_count * sizeof(Dimension))
    if geometry.axes == NULL:
        raise MemoryError()
    geometry.axis_count, geometry.outer = axis_count, geometry.axes + axis_count
    return geometry


cdef Geometry geometry_of(cnp.ndarray source, cnp.ndarray target, channel_axis):
    # Where the two layouts differ, the smaller array is the one that is walked with strides.
    cdef cnp.ndarray larger = source if cnp.PyArray_SIZE(source) >= cnp.PyArray_SIZE(target) else target
    cdef cnp.npy_intp[MAX_AXES] order
    cdef Geometry geometry = blank(larger.ndim)
    cdef int k, axis, place = 0, last = COPIED if channel_axis is None else channel_axis
    order_axes(larger.ndim, larger.shape, larger.strides, order)
    for k in range(larger.ndim):
        axis = order[k]
        geometry.axes[larger.ndim - 1 if axis == last else place] = Dimension(
            axis, COPIED, source.shape[axis], target.shape[axis], source.strides[axis], target.strides[axis], NULL
        )
        place += axis != last
    geometry.has_channel_axis = last != COPIED
    geometry.swaps_source = not cnp.PyArray_ISNOTSWAPPED(source)
    geometry.swaps_target = not cnp.PyArray_ISNOTSWAPPED(target)
    return geometry


@cython.final
@cython.no_gc
cdef class Geometry:
    def __dealloc__(self):
        PyMem_Free(self.axes)

    cdef Geometry copy(self):
        cdef Geometry other = blank(self.axis_count)
        memcpy(other.axes, self.axes, self.axis_count * sizeof(Dimension))
        other.resized_count, other.has_channel_axis = self.resized_count, self.has_channel_axis
        other.swaps_source, other.swaps_target = self.swaps_source, self.swaps_target
        return other

    cdef void set_passes(self, resized) except *:
        """Sets each axis's `pass_index` from `resized`, which lists the resized axes in the order of their passes."""
        cdef int k, axis
        for k in range(self.axis_count):
            self.axes[k].pass_index, self.resized_count = COPIED, 0
            for axis in resized:
                self.axes[k].pass_index = self.resized_count if self.axes[k].axis == axis else self.axes[k].pass_index
                self.resized_count += 1

    cdef void make_dense(self, Py_ssize_t source_size, Py_ssize_t target_size) noexcept:
        """Gives each array contiguous strides for items of the given size. A size of 0 keeps that array's strides."""
        cdef int k
        for k in range(self.axis_count - 1, -1, -1):
            self.axes[k].source_stride = source_size or self.axes[k].source_stride
            self.axes[k].target_stride = target_size or self.axes[k].target_stride
            source_size, target_size = source_size * self.axes[k].source_length, target_size * self.axes[k].length

    def link(self, source_shape, shape, resized, Py_ssize_t source_size, Py_ssize_t target_size):
        """Returns the geometry of one job in a Chain. An item size of 0 marks a caller's array."""
        cdef Geometry other = self.copy()
        cdef int k
        for k in range(self.axis_count):
            other.axes[k].source_length = source_shape[self.axes[k].axis]
            other.axes[k].length = shape[self.axes[k].axis]
        other.swaps_source &= not source_size
        other.swaps_target &= not target_size
        other.make_dense(source_size, target_size)
        other.set_passes(resized)
        other.arrange(COPIED)
        return other

    cdef void arrange(self, int as_columns) noexcept:
        """Chooses the channels, columns and rows. The other axes go to `outer`, with the resized ones last."""
        cdef Dimension *outer = self.outer
        cdef int k, place, count = merge(self.axes, self.axis_count - self.has_channel_axis, outer)
        cdef Py_ssize_t limit
        self.rows = self.columns = ABSENT
        self.channels = self.axes[self.axis_count - 1] if self.has_channel_axis else ABSENT
        if not self.has_channel_axis and count > 1 and outer[count - 1].pass_index == COPIED:
            limit = MAX_CHANNELS if outer[count - 2].pass_index != COPIED and self.resized_count > 1 else MIN_COLUMNS
            if outer[count - 1].length <= limit or as_columns != COPIED:
                self.channels, count = outer[count - 1], count - 1
        if count:
            place = count = count - 1
            while as_columns != COPIED and outer[place].axis != as_columns:
                place -= 1
            self.columns = outer[place]
            memmove(outer + place, outer + place + 1, (count - place) * sizeof(Dimension))
        for place in range(1, count):
            k = place
            while k and outer[k - 1].pass_index > outer[k].pass_index:
                outer[k - 1], outer[k] = outer[k], outer[k - 1]
                k -= 1
        if count:
            self.rows, count = outer[count - 1], count - 1
        self.rank = count

    cpdef bint can_fuse(self) noexcept:
        """Whether one job can run all passes: one on the columns and two others, one of which must come first."""
        cdef int others = self.resized_count - (self.columns.pass_index != COPIED)
        return others < 2 or (others == 2 and self.columns.pass_index != 0)


cdef int merge(const Dimension *axes, int axis_count, Dimension *merged) noexcept:
    """Merges neighbouring axes that have no pass, where their strides allow. Returns the number of axes left."""
    cdef int k, count = 0
    cdef Dimension one, last
    for k in range(axis_count):
        one = axes[k]
        if one.pass_index == COPIED:
            if one.length <= 1:
                continue
            one.axis, last = COPIED, merged[count - 1] if count else one
            if count and last.pass_index == COPIED and last.source_stride == one.source_stride * one.length:
                if last.target_stride == one.target_stride * one.length:
                    one.length = one.source_length = one.length * last.length
                    count -= 1
        merged[count], count = one, count + 1
    return count
