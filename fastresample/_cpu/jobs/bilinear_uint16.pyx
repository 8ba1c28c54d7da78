"""Linear interpolation that shrinks uint16 pixels of three or four channels, with no rows between the passes.

Each 16-byte block makes one output, and one load holds both of its taps in a row.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.string cimport memcpy

from ..._core.integers cimport divide_up
from ..._tables.taps cimport TapTable
from ...plan cimport Pass, Resample
from ..conv.transpose cimport BLOCKS
from ..conv.windows cimport NOTHING
from ..geometry cimport Dimension, Geometry, is_plain
from ..job cimport Job, Plane, table_of
from ..simd.simd cimport (
    BYTES, FLOATS, WINDOW, prefetch_l2, v_float_multiply, v_fused, v_load, v_load_spaced_blocks, v_pack_either, v_round,
    v_shuffle, v_splat, v_store_block_starts, v_to_floats, vec,
)

cdef enum:
    # A group's outputs alternate in pairs between the blocks of two vectors, so that packing puts them in order.
    GROUP = 2 * BLOCKS


cdef struct Group:
    # Item ``4 * block + vector`` is the byte offset of that output's first tap.
    int32_t[FLOATS] offsets
    float[2][2][FLOATS] weights


cdef struct Shuffles:
    # The first two widen a tap's pixel, and the last closes the gaps between two results.
    uint8_t[3][BYTES] index


cdef struct Rows:
    const char *upper
    const char *lower
    vec upper_weight, lower_weight
    # The next output row's samples are this far on.
    Py_ssize_t lead


cdef inline vec lerp(vec a, vec b, vec a_weight, vec b_weight) noexcept nogil:
    return v_fused(v_float_multiply(a, a_weight, 4), b, b_weight, 4)


cdef inline void make_group(
    const Group *group, Rows rows, const Shuffles *shuffles, char *target, int channels
) noexcept nogil:
    cdef vec[2] taps, results
    cdef vec upper, lower, index
    cdef int k, tap
    prefetch_l2(rows.upper + rows.lead + group.offsets[0])
    prefetch_l2(rows.lower + rows.lead + group.offsets[0])
    for k in range(2):
        upper = v_load_spaced_blocks(rows.upper, &group.offsets[k])
        lower = v_load_spaced_blocks(rows.lower, &group.offsets[k])
        for tap in range(2):
            index = v_load(shuffles.index[tap])
            taps[tap] = lerp(
                v_to_floats(v_shuffle(upper, index)), v_to_floats(v_shuffle(lower, index)), rows.upper_weight,
                rows.lower_weight,
            )
        results[k] = v_round(lerp(taps[0], taps[1], v_load(group.weights[k][0]), v_load(group.weights[k][1])))
    results[0] = v_shuffle(v_pack_either(results[0], results[1], 4, False), v_load(shuffles.index[2]))
    v_store_block_starts(target, results[0], channels)


cdef inline float weight_of(const TapTable *table, Py_ssize_t i, int tap) noexcept nogil:
    return (<const float *>table.weights)[tap * table.outputs + i] if tap < table.count[i] else 0


@cython.final
cdef class BilinearUint16(Job):
    """A unit is one output row. The groups at the end of a row would overrun it, so they work on a copy."""

    cdef Pass vertical
    cdef TapTable down
    cdef Group *groups
    cdef Shuffles shuffles
    # The first of those groups, and the bytes of the source row from `tail` on that they read.
    cdef Py_ssize_t safe_groups, tail, tail_size

    def __init__(self, Resample plan not None, Geometry geometry not None):
        self.take_geometry(geometry)
        self.vertical, self.down = plan.passes[0], table_of(plan.passes[0])
        cdef TapTable across = table_of(plan.passes[1])
        cdef Py_ssize_t i, k, byte, pixel = 2 * self.channels.length, count = divide_up(across.outputs, GROUP)
        cdef Py_ssize_t size = self.columns.source_length * pixel
        cdef Group *group
        self.groups, self.safe_groups = <Group *>self.allocate(count * sizeof(Group)), across.outputs // GROUP
        for k in range(count * GROUP):
            group, i = self.groups + k // GROUP, min(k, across.outputs - 1)
            group.offsets[k % GROUP // 2 * 4 + k % 2] = across.first[i] * pixel
            for byte in range(8):
                group.weights[k % 2][byte // 4][k % GROUP // 2 * 4 + byte % 4] = weight_of(&across, i, byte // 4)
            if across.first[i] * pixel + 16 > size:
                self.safe_groups = min(self.safe_groups, k // GROUP)
        self.tail = size
        for i in range(self.safe_groups * GROUP, across.outputs):
            self.tail = min(self.tail, across.first[i] * pixel)
        for k in range(BYTES):
            byte, i = k % 16, k - k % 16
            self.shuffles.index[0][k] = NOTHING if k % 4 > 1 else (i + byte // 4 * 2 + k % 2) % WINDOW
            self.shuffles.index[1][k] = NOTHING if k % 4 > 1 else (i + byte // 4 * 2 + k % 2 + pixel) % WINDOW
            self.shuffles.index[2][k] = (i + (byte + (8 - pixel) * (byte >= pixel)) % 16) % WINDOW
        self.tail_size, self.units = size - self.tail, self.planes * self.rows.length
        self.nanoseconds = self.units * self.columns.length
        self.reserve(2 * self.tail_size + 2 * BYTES + 16)

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Py_ssize_t unit, y, stride = self.rows.source_stride
        cdef float[2] weights
        cdef Plane plane
        cdef Rows rows
        for unit in range(begin, end):
            plane, y = self.plane(source, target, unit // self.rows.length), unit % self.rows.length
            weights[0], weights[1] = weight_of(&self.down, y, 0), weight_of(&self.down, y, 1)
            rows.upper = plane.source + self.down.first[y] * stride
            rows.lower = rows.upper + (self.down.count[y] - 1) * stride
            rows.upper_weight, rows.lower_weight = v_splat(weights, 4), v_splat(weights + 1, 4)
            rows.lead = (self.down.first[min(y + 1, self.rows.length - 1)] - self.down.first[y]) * stride
            if self.channels.length == 3:
                self.make_row(rows, plane.target + y * self.rows.target_stride, scratch, 3)
            else:
                self.make_row(rows, plane.target + y * self.rows.target_stride, scratch, 4)

    cdef inline void make_row(self, Rows rows, char *target, char *scratch, int channels) noexcept nogil:
        cdef Py_ssize_t k, size = 2 * channels * GROUP, total = 2 * channels * self.columns.length
        cdef const Group *groups = self.groups
        cdef Shuffles shuffles = self.shuffles
        cdef char *copy = scratch + BYTES
        for k in range(self.safe_groups):
            make_group(groups + k, rows, &shuffles, target + k * size, channels)
        rows.upper = <char *>memcpy(copy, rows.upper + self.tail, self.tail_size) - self.tail
        rows.lower = <char *>memcpy(copy + self.tail_size, rows.lower + self.tail, self.tail_size) - self.tail
        for k in range(self.safe_groups, divide_up(total, size)):
            make_group(groups + k, rows, &shuffles, scratch, channels)
            memcpy(target + k * size, scratch, min(size, total - k * size))


def supports(Resample plan, Geometry geometry):
    """Whether the plan interpolates such pixels down the rows and then across. That order is chosen for shrinks."""
    cdef Dimension columns = geometry.columns, channels = geometry.channels
    cdef Pass step
    if plan.dtype != "uint16" or channels.length not in (3, 4) or not is_plain(plan, geometry):
        return False
    if not channels.source_stride == channels.target_stride == 2 or columns.source_length > INT32_MAX // 8:
        return False
    for step in plan.passes:
        if not 0 < table_of(step).min_count <= table_of(step).max_count <= 2:
            return False
        if step.repeats_last or step.block or step.result != "float32":
            return False
    is_dense = columns.source_stride == columns.target_stride == 2 * channels.length
    is_usual = plan.summation == "fused" and plan.rounding == "even" and plan.saturate
    return is_dense and is_usual and plan.passes[0].axis == geometry.rows.axis
