"""Runs upfirdn2d with a filter that is not separable.

A block of source rows is read into scratch with its zero padding. If an output phase advances by n columns, each row
is deinterleaved into n polyphase components, called strands. Every tap of every phase is then a shifted strand, and
`convolve_rows` does the rest.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memmove, memset

from ..._core.integers cimport Span, clamp, divide_up, length_of, magnitude, round_up
from ..._tables.taps cimport TapTable
from ...plan cimport Pass, Resample
from ..conv.arithmetic cimport FUSED, Arithmetic, DType, size_of
from ..conv.convolve_rows cimport MAX_OUTPUTS, PackedWeights, convolve_cycles, convolve_rows, max_outputs, prefetches_in
from ..conv.packed_weights cimport Places, pack_weights
from ..conv.prefetch cimport Prefetcher, prefetch_past, row_prefetcher, start_prefetching
from ..conv.transpose cimport interleave
from ..geometry cimport Geometry
from ..job cimport CYCLES_PER_NANOSECOND, Job, Plane, table_of
from ..rows.convert cimport dtype_named
from ..rows.copy cimport Copier, Shuffling, Strides, add_shuffles, copy_row, plain_copier, shuffle_rows
from ..rows.rows cimport Rows, describe_rows, has_few_gaps, read_row, write_row
from ..simd.simd cimport BYTES, FLOATS, PADDING, v_load, v_store, vec
from .pipeline cimport Buffer

cdef enum:
    MAX_STRANDS = 1 << 22

cdef Prefetcher idle


cdef inline void zip_rows(const char *rows, Py_ssize_t pitch, char *target, Py_ssize_t length, int ways) noexcept nogil:
    """Interleaves `ways` rows into `length` 4-byte items. The rows and the target may be overrun by PADDING."""
    cdef Py_ssize_t k, x
    cdef vec[4] v
    for x in range(divide_up(length, 4 * FLOATS)):
        for k in range(4):
            v[k] = v_load(rows + k % ways * pitch + (4 * x + k) // ways * BYTES)
        interleave(v, ways)
        for k in range(4):
            v_store(target + (4 * x + k) * BYTES, v[k])


@cython.final
cdef class Fir2D(Job):
    """A unit is a block of output rows in one plane."""

    cdef Rows source, target
    cdef PackedWeights *phases
    # Whether `zip_rows` interleaves the phases of a row. Otherwise the copier `interleave` does.
    cdef bint zips
    cdef Copier interleave
    cdef Py_ssize_t phase_count, phase_pixels, strands, kept_strands, strand_pixels, pixel_size
    cdef Py_ssize_t source_height, source_width, top, left, advance, block, blocks, block_rows
    cdef Buffer inbox, outbox
    cdef Py_ssize_t joined
    cdef Prefetcher prefetcher
    # The pixels of each strand that are not padding.
    cdef Span *filled
    # For each strand, a shuffle table that extracts it from many rows at once. This is NULL if there are none.
    cdef Copier *splitters

    def __init__(
        self, Resample plan not None, Geometry geometry not None, phases, origin, advance, Py_ssize_t block_rows
    ):
        """Each phase is a tap table for one block, and the columns that its taps start at, relative to `origin`.

        The tables index ``row * len(columns) + column``. The rows move by ``advance[0]`` from one block to the next,
        and the columns by ``advance[1]`` from one output of a phase to the next.
        """
        self.take_geometry(geometry)
        cdef DType working = dtype_named(plan.working), stored = dtype_named(plan.dtype)
        cdef Py_ssize_t channels = self.channels.length
        self.source_height, self.source_width = self.rows.source_length, self.columns.source_length
        self.top, self.left = origin
        self.advance, self.strands = advance
        self.phase_count, self.block_rows, self.pixel_size = len(phases), block_rows, channels * size_of(working)
        self.phase_pixels = divide_up(self.columns.length, self.phase_count)
        cdef Py_ssize_t last_column = max([columns.max(initial=0) for _, columns in phases])
        self.strand_pixels = self.phase_pixels + last_column // self.strands
        # A filter narrower than its advance leaves some strands unread.
        self.kept_strands = min(self.strands, last_column + 1)
        self.block = len(phases[0][0].first)
        self.blocks = divide_up(self.rows.length, self.block)
        self.units = self.planes * self.blocks

        cdef Strides strides = Strides(self.strands * self.columns.source_stride, self.channels.source_stride)
        describe_rows(&self.source, self, False, stored, working, channels, strides, plan)
        strides = Strides(self.columns.target_stride, self.channels.target_stride)
        describe_rows(&self.target, self, True, stored, working, channels, strides, plan)
        self.inbox.pitch = round_up(self.strand_pixels * self.pixel_size, BYTES)
        if <double>block_rows * self.kept_strands > MAX_STRANDS:
            raise ValueError(
                f"up and down are too large for a filter f that is not separable, which would need over {MAX_STRANDS} "
                "rows in flight: give f as two 1-D filters, or use smaller factors"
            )
        self.inbox.start = self.reserve(block_rows * self.kept_strands * self.inbox.pitch + PADDING)
        self.outbox.pitch = round_up(self.phase_pixels * self.pixel_size + BYTES, BYTES * self.pixel_size)
        self.outbox.start = self.reserve(self.block * self.phase_count * self.outbox.pitch + PADDING)
        self.joined = self.reserve(self.columns.length * self.pixel_size + PADDING)
        self.phases = <PackedWeights *>self.allocate(self.phase_count * sizeof(PackedWeights))
        for k, (taps, columns) in enumerate(phases):
            step = Pass(0, taps, plan.working)
            self.phases[k] = self.pack_phase(table_of(step), columns.tolist(), working)
        self.zips = self.pixel_size == 4 and self.phase_count in (2, 4)
        if self.phase_count > 1 and not self.zips:
            self.plan_interleave()
        self.plan_strands()
        self.plan_prefetches()

    cdef void plan_strands(self) except *:
        cdef Py_ssize_t k, start, stop
        self.filled = <Span *>self.allocate(self.kept_strands * sizeof(Span))
        for k in range(self.kept_strands):
            start = min(divide_up(max(-self.left - k, 0), self.strands), self.strand_pixels)
            stop = divide_up(max(self.source_width - self.left - k, 0), self.strands)
            self.filled[k] = Span(start, clamp(stop, start, self.strand_pixels))
        if self.source.stored != self.source.working or self.source.is_dense or self.source_height < self.block_rows:
            return
        cdef Copier *splitters = <Copier *>self.allocate(self.kept_strands * sizeof(Copier))
        for k in range(self.kept_strands):
            splitters[k] = self.source.copier
            splitters[k].loads = 0
            add_shuffles(self, &splitters[k], length_of(self.filled[k]))
            if not splitters[k].loads:
                return
        self.splitters = splitters

    cdef void plan_prefetches(self) noexcept:
        """Sets up prefetching for the source or the target, whichever is larger."""
        cdef Py_ssize_t length = self.phase_pixels * self.channels.length
        cdef double calls = self.phase_count * prefetches_in(self.phases, self.block, length)
        if self.advance >= self.block and magnitude(self.columns.source_stride) <= self.pixel_size:
            self.prefetcher = row_prefetcher(
                self.rows.source_stride, self.source_width * magnitude(self.columns.source_stride), self.block_rows,
                self.planes * self.source_height, calls / self.advance,
            )
        elif self.advance < self.block and has_few_gaps(&self.target):
            self.prefetcher = row_prefetcher(
                self.rows.target_stride, self.columns.length * magnitude(self.columns.target_stride), self.block,
                self.planes * self.rows.length, calls / self.block,
            )

    cdef PackedWeights pack_phase(self, TapTable table, list columns, DType working) except *:
        cdef Py_ssize_t k, row, column, width = len(columns)
        cdef Py_ssize_t *slots = <Py_ssize_t *>self.allocate((self.block_rows * width + 1) * sizeof(Py_ssize_t))
        for k, column in enumerate(columns):
            for row in range(self.block_rows):
                slots[row * width + k] = (
                    (row * self.kept_strands + column % self.strands) * self.inbox.pitch
                    + column // self.strands * self.pixel_size
                )
        cdef Arithmetic params = Arithmetic(working, working, FUSED, 0, 0, 0, working)
        cdef double elements = self.planes * self.rows.length * self.phase_pixels * self.channels.length
        self.nanoseconds += elements * convolve_cycles(params, table.width) / CYCLES_PER_NANOSECOND
        return pack_weights(self, &table, params, Places(0, slots, 0), max_outputs(working, FUSED, 3))

    cdef void plan_interleave(self) except *:
        cdef Py_ssize_t x, width = self.columns.length
        cdef int32_t *index = <int32_t *>self.allocate(width * sizeof(int32_t))
        if self.phase_count * (self.outbox.pitch // self.pixel_size) > INT32_MAX:
            raise ValueError(f"a row of {width} outputs is too long for a filter that is not separable")
        for x in range(width):
            index[x] = x % self.phase_count * (self.outbox.pitch // self.pixel_size) + x // self.phase_count
        cdef Strides dense = Strides(self.pixel_size, self.pixel_size)
        self.interleave = plain_copier(1, self.pixel_size, dense, dense, False)
        self.interleave.index = index
        add_shuffles(self, &self.interleave, width)

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Py_ssize_t unit, block, y, top, kept
        cdef Py_ssize_t row_size = self.kept_strands * self.inbox.pitch
        cdef char *inbox = scratch + self.inbox.start
        cdef Plane plane
        cdef Prefetcher prefetcher = self.prefetcher
        cdef bint shrinks = self.advance >= self.block
        # The padding at each side of a row is zeroed once, and is never overwritten.
        memset(inbox, 0, self.block_rows * row_size)
        for unit in range(begin, end):
            plane, block = self.plane(source, target, unit // self.blocks), unit % self.blocks
            y, top, kept = block * self.block, self.top + block * self.advance, 0
            if block and unit > begin:
                kept = max(self.block_rows - self.advance, 0)
            elif shrinks:
                start_prefetching(&prefetcher, plane.source, self.columns.source_stride)
            else:
                start_prefetching(&prefetcher, plane.target, self.columns.target_stride)
            memmove(inbox, inbox + (self.block_rows - kept) * row_size, kept * row_size)
            self.read_strands(plane.source, Span(top + kept, top + self.block_rows), inbox + kept * row_size, scratch)
            prefetch_past(&prefetcher, min(top + self.block_rows, self.source_height) if shrinks else y)
            self.filter_block(plane.target, y, scratch, &prefetcher)

    cdef void read_strands(self, char *plane, Span rows, char *strands, char *scratch) noexcept nogil:
        cdef Py_ssize_t k, y, stride = self.rows.source_stride, pitch = self.kept_strands * self.inbox.pitch
        cdef Py_ssize_t top = clamp(0, rows.start, rows.stop), count = clamp(self.source_height, top, rows.stop) - top
        cdef char *source
        cdef char *target
        cdef Shuffling splitting
        memset(strands, 0, (top - rows.start) * pitch)
        strands += (top - rows.start) * pitch
        memset(strands + count * pitch, 0, (rows.stop - top - count) * pitch)
        for k in range(self.kept_strands):
            source = plane + top * stride
            source += (self.left + k + self.filled[k].start * self.strands) * self.columns.source_stride
            target = strands + k * self.inbox.pitch + self.filled[k].start * self.pixel_size
            if self.splitters:
                splitting = Shuffling(source, target, NULL, count, stride, pitch, &idle, &idle)
                shuffle_rows(&self.splitters[k], splitting, False)
                continue
            for y in range(count):
                read_row(&self.source, source + y * stride, target + y * pitch, length_of(self.filled[k]), scratch)

    cdef void filter_block(self, char *plane, Py_ssize_t top, char *scratch, Prefetcher *prefetcher) noexcept nogil:
        cdef Py_ssize_t k, count = min(self.block, self.rows.length - top), pitch = self.phase_count * self.outbox.pitch
        cdef Py_ssize_t length = self.phase_pixels * self.channels.length, stride = self.rows.target_stride
        cdef char *row = plane + top * stride
        if self.phase_count == 1 and self.target.is_plain and length >= BYTES and count == self.block:
            convolve_rows(self.phases, 0, count, scratch + self.inbox.start, length, row, stride, prefetcher)
            return
        for k in range(self.phase_count):
            # The count is rounded up to whole entries, since a spare row costs little.
            convolve_rows(
                &self.phases[k], 0, min(round_up(count, MAX_OUTPUTS), self.block), scratch + self.inbox.start, length,
                scratch + self.outbox.start + k * self.outbox.pitch, pitch, prefetcher,
            )
        for k in range(count):
            row = scratch + self.outbox.start + k * pitch
            if self.zips and self.phase_count == 2:
                zip_rows(row, self.outbox.pitch, scratch + self.joined, self.columns.length, 2)
            elif self.zips:
                zip_rows(row, self.outbox.pitch, scratch + self.joined, self.columns.length, 4)
            elif self.phase_count > 1:
                copy_row(&self.interleave, row, scratch + self.joined, self.columns.length)
            row = scratch + self.joined if self.phase_count > 1 else row
            write_row(&self.target, row, plane + (top + k) * self.rows.target_stride, self.columns.length, scratch)
