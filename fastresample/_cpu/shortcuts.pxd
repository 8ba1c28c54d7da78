# Tells whether a plan suits one of the jobs that need no rows between its two passes.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcmp

from .._core.integers cimport magnitude
from .._tables.taps cimport TapTable
from ..plan cimport Pass, Resample
from .geometry cimport COPIED, Dimension, Geometry
from .job cimport table_of

cdef enum:
    MOST_HALVED_CHANNELS = 4
    # For pixels of four vectors or more. Narrower ones measured quicker in passes as soon as they were enlarged.
    MOST_BLENDED_GROWTH = 16


cdef inline bint is_plain(Resample plan, Geometry geometry) except -1:
    """Whether it is a pass on the rows and one on the columns, and nothing else."""
    if geometry.resized_count != 2 or geometry.rows.turn == COPIED or geometry.columns.turn == COPIED:
        return False
    if geometry.has_channel_axis or geometry.swaps_source or geometry.swaps_target:
        return False
    return not (plan.light or plan.nodata or plan.factors) and plan.source_dtype == plan.dtype


cdef inline bint blends(Resample plan, Geometry geometry, int vector_bytes) except -1:
    """Whether it interpolates wide float32 pixels linearly, and so few times each that passes would not pay."""
    cdef Dimension rows = geometry.rows, columns = geometry.columns, channels = geometry.channels
    cdef Pass step
    if 4 * channels.length < vector_bytes or not channels.source_stride == channels.target_stride == 4:
        return False
    cdef int most_growth = MOST_BLENDED_GROWTH if channels.length >= vector_bytes else 1
    if <double>rows.length * columns.length > <double>most_growth * rows.source_length * columns.source_length:
        return False
    for step in plan.passes:
        if table_of(step).most_count > 2 or step.repeats_last or step.block or step.result != "float32":
            return False
    return plan.summation == "fused" and plan.dtype == plan.working == "float32" and is_plain(plan, geometry)


cdef inline bint halves(Resample plan, Geometry geometry, int least_width) except -1:
    """Whether it comes to the mean of each 2 x 2 block, with ties rounded up."""
    cdef Dimension rows = geometry.rows, columns = geometry.columns, channels = geometry.channels
    if columns.length < least_width or rows.source_length != 2 * rows.length:
        return False
    if columns.source_length != 2 * columns.length or channels.length > MOST_HALVED_CHANNELS:
        return False
    cdef int size = 1 if plan.dtype == "uint8" else 2 if plan.dtype == "uint16" else 0
    if not magnitude(columns.source_stride) == columns.target_stride == channels.length * size:
        return False
    if channels.length > 1 and not magnitude(channels.source_stride) == channels.target_stride == size:
        return False
    if not is_plain(plan, geometry):
        return False
    cdef Pass first = plan.passes[0], last = plan.passes[1]
    cdef double gain = weight_of_pairs(first, plan.working), weight = weight_of_pairs(last, plan.working)
    if plan.working != "uint8":
        return gain == weight == 0.5 and plan.rounding == "up" and first.result == plan.working
    cdef int64_t unit = <int64_t>1 << first.shift
    if <int64_t>gain % unit or not (0 <= first.bias < unit and first.result == "int16" and 0 < gain <= 64 * unit):
        return False
    return 4 * gain / unit * weight == 2 * last.bias == <int64_t>1 << last.shift


cdef inline double weight_of_pairs(Pass step, working) except? -1:
    """The one weight that output i gives to samples 2i and 2i + 1, or else 0."""
    cdef TapTable table = table_of(step)
    cdef Py_ssize_t i, size = 8 if working == "float64" else 4
    if not table.least_count == table.most_count == 2 or step.product_shift or step.repeats_last:
        return 0
    for i in range(table.outputs):
        if table.first[i] != 2 * i:
            return 0
    if memcmp(table.weights, table.weights + size, (2 * table.outputs - 1) * size):
        return 0
    if working == "uint8":
        return (<int32_t *>table.weights)[0]
    return (<double *>table.weights)[0] if size == 8 else (<float *>table.weights)[0]
