cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t

from ..plan cimport Resample

cdef enum:
    COPIED = -1


cdef struct Dimension:
    # The plan's axis, and the index of its pass, or COPIED if it has none. Both are COPIED for merged axes.
    int axis, pass_index
    Py_ssize_t source_length, length, source_stride, target_stride
    # The source index of each output, or NULL if output i reads sample i.
    const int32_t *index


@cython.final
@cython.no_gc
cdef class Geometry:
    # The axes run from outermost to innermost. A channel axis for the alpha or light stages is always last.
    cdef Dimension *axes
    cdef int axis_count, resized_count
    cdef bint has_channel_axis, swaps_source, swaps_target
    # `arrange` sets these from `axes`.
    cdef Dimension *outer
    cdef int rank
    cdef Dimension rows, columns, channels

    cdef Geometry copy(self)
    cdef void set_passes(self, resized) except *
    cdef void make_dense(self, Py_ssize_t source_size, Py_ssize_t target_size) noexcept
    cdef void arrange(self, int as_columns) noexcept
    cpdef bint can_fuse(self) noexcept


cdef Geometry geometry_of(cnp.ndarray source, cnp.ndarray target, channel_axis)


cdef inline bint is_plain(Resample plan, Geometry geometry) except -1:
    """Whether the plan is a pass on the rows and one on the columns, and nothing else."""
    if geometry.resized_count != 2 or geometry.rows.pass_index == COPIED or geometry.columns.pass_index == COPIED:
        return False
    if geometry.has_channel_axis or geometry.swaps_source or geometry.swaps_target:
        return False
    return not (plan.light or plan.nodata or plan.factors) and plan.source_dtype == plan.dtype
