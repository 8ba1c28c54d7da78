"""Sets up a Pipeline for a plan: its kernels, tiles, buffers and packed tables."""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memset

from ..._core.integers cimport Span, clamp, divide_up, length_of, magnitude, round_up
from ..._tables.taps cimport TapTable, source_span
from ...plan cimport Pass, Resample
from ..conv.arithmetic cimport F32, F64, FUSED, U8, U16, Arithmetic, DType, size_of
from ..conv.convolve_rows cimport MAX_OUTPUTS, choose_loop, min_row
from ..conv.horizontal cimport MAX_ROWS, Horizontal, HorizontalPass, cut
from ..conv.packed_weights cimport Places, pack_weights
from ..conv.prefetch cimport (
    CACHED_BYTES, LEAD_BYTES, LEAD_IN_ROW, MAX_LEAD_BYTES, PREFETCH_BYTES, TILE_BYTES, idle_prefetcher, row_prefetcher,
    rows_past,
)
from ..conv.registry cimport best_horizontal, best_vertical
from ..conv.vertical cimport Vertical, VerticalPass
from ..conv.weights cimport Range, arithmetic_of, nonzero_span, range_of, sample_of
from ..geometry cimport Geometry
from ..job cimport CACHE_LINE, CYCLES_PER_NANOSECOND, table_of
from ..kernel cimport chosen
from ..rows.convert cimport dtype_named, rounding_of
from ..rows.copy cimport Strides
from ..rows.rows cimport Rows, describe_rows, has_few_gaps, has_stages, loaded_as
from ..simd.simd cimport BYTES, FLOATS, PADDING, UNROLLS
from .pipeline cimport Buffer, Pipeline, skips_no_row

cdef enum:
    # If a ring of source rows would be larger than this, the rows are read again for each output instead.
    MAX_RING_BYTES = 2 * 1024 * 1024
    # Rows go from pass to pass in blocks of about this size. With AVX-512, half of it measured quicker.
    BLOCK_BYTES = 16 * 1024 >> (BYTES >> 6)
    # The cycles to prepare a vector in scratch, by widening items to floats or by closing gaps between pixels.
    WIDENING_CYCLES = 2
    CLOSING_CYCLES = 6


cdef inline Py_ssize_t row_pitch(Py_ssize_t size) noexcept nogil:
    """Returns a pitch of an odd number of cache lines, so that rows do not compete for the same cache sets."""
    return (divide_up(size + PADDING, CACHE_LINE) | 1) * CACHE_LINE


@cython.final
cdef class Separable(Pipeline):
    # Source pixels for each output pixel in a row.
    cdef double ratio

    def __init__(self, Resample plan not None, passes, Geometry geometry not None, source_type, bint is_last):
        """The source is an intermediate array if `source_type` is given, and so is the target unless `is_last`."""
        self.take_geometry(geometry)
        cdef DType first_type = dtype_named(source_type or plan.working), dtype = first_type
        cdef Range samples = range_of(dtype)
        cdef TapTable table, depth_table
        cdef HorizontalPass across
        cdef VerticalPass down
        cdef Arithmetic params
        cdef Pass step
        self.elements = self.channels.length * (1 if plan.nodata is None else 2)
        self.joint, self.ratio = plan.summation == "joint", 1
        self.rounding = rounding_of(plan)
        for step in passes:
            table = table_of(step)
            params = arithmetic_of(plan, step, dtype_named(step.result), &table, dtype, &samples)
            dtype = params.result
            is_stored_at_once = is_last and step is passes[len(passes) - 1] and not plan.factors
            if self.joint or (is_stored_at_once and step.result == plan.dtype):
                params.rounded_to = dtype
            if step.axis == geometry.columns.axis:
                self.has_horizontal, self.horizontal_first = True, not self.has_vertical
                across.table, across.params = table, params
                # Only shuffles run a joint sum, and their tables count a row's bytes in int32.
                if self.joint and self.columns.source_length * self.elements * size_of(dtype) > INT32_MAX // 2:
                    raise ValueError("x has rows of over 1 GiB as floats, too long for a joint sum: drop like=")
                self.ratio = <double>length_of(table.reads) / table.outputs
            elif step.axis == geometry.rows.axis:
                self.has_vertical, down.table, down.params = True, table, params
            else:
                self.has_depth, depth_table, self.depth.params = True, table, params

        self.describe(&self.source, plan if source_type is None else None, first_type)
        self.describe(&self.target, plan if is_last else None, dtype)
        self.used = self.list_used_rows(&down.table) if self.has_vertical else self.rows.length
        if self.has_vertical:
            self.choose_vertical(&down)
        if self.has_horizontal:
            self.choose_horizontal(&across)
            if self.horizontal.step.params.source != across.params.source:
                # The kernel converts, so the rows stay in their own type until then.
                self.describe(&self.source, plan, self.source.stored)
        self.choose_blocks()
        self.cut_tiles()
        # A short row is read whole, which may be just enough to fill a vector.
        if self.has_horizontal and self.tile_count == 1 and self.columns.source_length * self.elements <= 2 * BYTES:
            self.tiles[0].reads = Span(0, self.columns.source_length)
        cdef Py_ssize_t rows_start = self.scratch_size
        self.lay_out(&depth_table)
        if (dtype == F32 or dtype == F64) and self.columns.length * self.elements * min(self.ratio, 1) < FLOATS:
            self.blank = Span(rows_start, self.scratch_size)
        self.plan_prefetches()
        self.units = self.planes * self.tile_count * self.blocks
        self.min_units = min(8 * self.ring_rows * self.blocks // max(self.used, 1), self.blocks)

    def scatter(self, offsets, Py_ssize_t run, Py_ssize_t copies, Py_ssize_t copy_stride):
        """Makes the job write its image as patches. Pixel ``(y, x)`` goes to ``offsets[0][y] + offsets[1][x]``.

        The plan needs a lookup table. The job's target must have the image's shape, and the strides within a patch.
        """
        if not self.target.lookup or self.geometry.rank or self.rows.axis + self.columns.axis != 1:
            raise ValueError("only an image with a lookup, and a pass on both axes, can be written as patches")
        self.target.scatter.rows = self.copied(offsets[self.rows.axis], self.rows.length)
        self.target.scatter.columns = self.copied(offsets[self.columns.axis], self.columns.length)
        self.target.scatter.run, self.target.scatter.copies = run, copies
        self.target.scatter.copy_stride, self.target_prefetcher = copy_stride, idle_prefetcher()

    cdef Py_ssize_t *copied(self, list values, Py_ssize_t count) except NULL:
        cdef Py_ssize_t *copy = <Py_ssize_t *>self.allocate(count * sizeof(Py_ssize_t))
        cdef Py_ssize_t k
        for k in range(count):
            copy[k] = values[k]
        return copy

    cdef void describe(self, Rows *rows, Resample plan, DType working) except *:
        """Describes the source or the target. With no `plan`, that side is an intermediate array."""
        cdef bint is_target = rows == &self.target
        cdef Py_ssize_t pixel = self.columns.target_stride if is_target else self.columns.source_stride
        cdef Strides strides = Strides(pixel, self.channels.target_stride if is_target else self.channels.source_stride)
        if plan is None:
            strides.channel = size_of(working)
            describe_rows(rows, self, is_target, working, working, self.elements, strides, None)
        else:
            stored = dtype_named(plan.dtype if is_target else plan.source_dtype)
            describe_rows(rows, self, is_target, stored, working, self.channels.length, strides, plan)

    cdef void choose_vertical(self, VerticalPass *step) except *:
        cdef bint is_first = not (self.has_depth or self.horizontal_first or self.joint)
        cdef bint converts = is_first and self.used >= self.rows.length and self.converts(step.params)
        step.stored = loaded_as(&self.source) if converts else step.params.source
        step.missing, step.is_direct = self.source.stages.nodata.value, converts or (is_first and self.source.is_plain)
        step.length = self.channels.length * self.columns.source_length
        self.vertical = best_vertical(step)

    cdef void choose_horizontal(self, HorizontalPass *step) except *:
        """Chooses the kernel. A first pass may take the rows as stored, which saves widening or compacting them."""
        step.channels = step.spacing = self.elements
        step.rows, step.all_rows = max(self.rows_across(), 1), max(self.rows_across() * self.planes, 1)
        step.taps, step.ratio = <double>step.table.taps / step.table.outputs, self.ratio
        step.is_raw, step.is_first, step.joint = False, self.horizontal_first, self.joint
        cdef HorizontalPass raw = step[0]
        cdef double preparing = 0
        if self.horizontal_first and not (self.has_depth or self.joint or has_stages(&self.source)):
            if UNROLLS and self.source.working == F32 and self.source.stored in (U8, U16):
                raw.params.source, preparing = self.source.stored, <double>WIDENING_CYCLES / FLOATS
            elif self.spacing():
                raw.spacing, preparing = self.spacing(), <double>CLOSING_CYCLES * size_of(raw.params.source) / BYTES
        self.horizontal, raw.is_raw = best_horizontal(None, step, preparing * self.ratio * self.elements), True
        if preparing:
            self.horizontal = best_horizontal(self.horizontal, &raw, 0)

    cdef Py_ssize_t spacing(self) noexcept:
        """Returns the source's items per pixel if only small gaps keep a kernel from using its rows, or else 0."""
        cdef Rows *rows = &self.source
        cdef Py_ssize_t size = size_of(rows.stored), spacing = rows.pixel_stride // size
        cdef bint suits = rows.stored == rows.working and not self.geometry.swaps_source
        suits &= rows.channels < spacing <= 2 * rows.channels and self.channels.source_stride == size
        suits &= rows.pixel_stride % size == 0 and self.columns.source_length * rows.pixel_stride < INT32_MAX // 2
        return spacing if suits else 0

    cdef void choose_blocks(self) except *:
        """Decides how many rows each pass takes at once, and so how large a ring would be."""
        cdef int strip = self.horizontal.strip if self.has_horizontal else 1
        cdef Py_ssize_t row_size = self.columns.length * self.elements * size_of(self.target.working)
        cdef Py_ssize_t fitting = <Py_ssize_t>(BLOCK_BYTES / (row_size * max(self.ratio, 1)))
        cdef bint ends_across = not (self.horizontal_first and self.has_vertical)
        self.step = self.vertical.outputs if self.has_vertical else strip
        while self.step < MAX_ROWS and self.step * 2 <= fitting:
            self.step *= 2
        self.block = round_up(strip, self.step) if ends_across else self.step
        self.feed = clamp(fitting, 1, MAX_ROWS) if self.has_depth else 1
        if self.horizontal_first:
            self.feed = clamp(fitting // strip, 1, MAX_ROWS // strip) * strip
        self.blocks = divide_up(self.rows.length, self.block)
        if self.has_vertical:
            self.list_needs(&self.vertical.step.table)
        cdef double moved = self.used * self.ratio * size_of(self.source.working)
        moved += self.rows.length * size_of(self.target.working)
        cdef double cycles = 0.1 * moved * self.elements
        if self.has_vertical:
            moved = self.rows.length * self.elements * (1 if self.horizontal_first else self.ratio)
            cycles += moved * self.vertical.cycles
        if self.has_horizontal:
            cycles += self.rows_across() * self.horizontal.cycles
        self.nanoseconds = self.planes * self.columns.length * cycles / CYCLES_PER_NANOSECOND

    cdef Py_ssize_t rows_across(self) noexcept:
        return self.used if self.horizontal_first else self.rows.length

    cdef Py_ssize_t list_used_rows(self, const TapTable *vertical) except -1:
        """Lists the source rows that have a tap, and returns their count. Shrinking without antialiasing skips most."""
        cdef Span reads = vertical.reads
        cdef Py_ssize_t i, j, used = 0
        cdef Span span, marked = Span(0, 0)
        cdef TapTable table = vertical[0]
        self.used_rows = <int32_t *>self.allocate(length_of(reads) * sizeof(int32_t))
        # If a middle output uses as many rows as it advances by, too few are skipped to be worth finding.
        if length_of(nonzero_span(&table, table.outputs // 2)) * table.outputs >= length_of(reads):
            for j in range(length_of(reads)):
                self.used_rows[j] = reads.start + j
            return length_of(reads)
        memset(self.used_rows, 0, length_of(reads) * sizeof(int32_t))
        for i in range(table.outputs):
            span = nonzero_span(&table, i)
            if length_of(span):
                span = Span(sample_of(&table, i, span.start), sample_of(&table, i, span.stop - 1) + 1)
            if not marked.start <= span.start <= marked.stop:
                marked = Span(span.start, span.start)
            while marked.stop < span.stop:
                self.used_rows[marked.stop - reads.start] = True
                marked.stop += 1
        for j in range(length_of(reads)):
            if self.used_rows[j]:
                self.used_rows[used] = reads.start + j
                used += 1
        return used

    cdef void list_needs(self, const TapTable *vertical) except *:
        """Fills in `needs` and sizes the ring. Both ends of the spans only rise, so the ring is filled in order."""
        cdef Py_ssize_t s, start = self.used, stop = 0, steps = divide_up(self.rows.length, self.step)
        cdef Span reads
        self.needs = <Span *>self.allocate(steps * sizeof(Span))
        for s in range(steps - 1, -1, -1):
            reads = source_span(vertical, Span(s * self.step, min((s + 1) * self.step, vertical.outputs)))
            start = min(start, self.place_of(reads.start)) if reads.stop else start
            self.needs[s] = Span(start, self.place_of(reads.stop))
        for s in range(steps):
            stop = self.needs[s].stop = max(self.needs[s].stop, stop)
            self.ring_rows = max(self.ring_rows, length_of(self.needs[s]))
        self.ring_rows = clamp(self.ring_rows + self.feed - 1, 1, self.used)

    cdef Py_ssize_t place_of(self, Py_ssize_t row) noexcept:
        """Returns how many used rows come before `row`."""
        cdef Py_ssize_t middle, low = 0, high = self.used
        if skips_no_row(self):
            return clamp(row - self.used_rows[0], 0, self.used)
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if self.used_rows[middle] < row else (low, middle)
        return low

    cdef void cut_tiles(self) except *:
        cdef double ratio = self.ratio, footprint = 0
        cdef Py_ssize_t width = self.columns.length, min_width = divide_up(4 * BYTES, self.elements)
        cdef Py_ssize_t read = size_of(self.source.working) * self.elements
        if self.has_vertical:
            footprint = self.vertical.footprint or self.ring_rows * size_of(self.vertical.step.params.source)
            footprint *= self.elements * (1 if self.horizontal_first else ratio)
        if self.has_horizontal:
            footprint += self.horizontal.footprint
            footprint += self.horizontal.strip * ratio * self.elements * size_of(self.horizontal.step.params.source)
            if self.has_vertical and not self.horizontal_first:
                # These source rows pass through the cache while a strip waits there.
                footprint += self.horizontal.strip * ratio * read * self.used / self.rows.length
            # Neighbouring tiles both read the halo between them, so it is kept to an eighth.
            min_width = max(min_width, <Py_ssize_t>(8 * self.horizontal.step.table.width / max(ratio, 1e-3)))
        cdef Py_ssize_t fitting = <Py_ssize_t>(TILE_BYTES / max(footprint, <double>read))
        self.tile_count = clamp(divide_up(width, max(fitting, 1)), 1, width // max(min_width, 2 * MAX_OUTPUTS))
        cdef const TapTable *table = &self.horizontal.step.table if self.has_horizontal else NULL
        self.tiles = cut(self, table, Span(0, width), self.tile_count)

    cdef bint converts(self, Arithmetic params) noexcept:
        """Whether a first pass could convert the source's own rows as it loads them."""
        cdef bint suits = UNROLLS and loaded_as(&self.source) >= 0 and params.product == FUSED
        return suits and (self.source.working == F32 or not params.block)

    cdef Buffer buffer(self, Py_ssize_t rows, Py_ssize_t pixels, DType dtype) noexcept:
        cdef Py_ssize_t pitch = row_pitch(pixels * self.elements * size_of(dtype))
        return Buffer(self.reserve(rows * pitch), pitch)

    cdef void lay_out(self, const TapTable *depth) except *:
        """Decides which rows go through scratch, and packs each table for where its rows will be."""
        cdef Py_ssize_t k, read, written, max_read = 0, max_written = 0
        cdef Py_ssize_t min_read = PY_SSIZE_T_MAX, min_written = PY_SSIZE_T_MAX
        for k in range(self.tile_count):
            read, written = length_of(self.tiles[k].reads), length_of(self.tiles[k].x)
            max_read, min_read = max(max_read, read), min(min_read, read)
            max_written, min_written = max(max_written, written), min(min_written, written)

        cdef bint ends_across = self.has_horizontal and not (self.horizontal_first and self.has_vertical)
        self.reads_directly, self.writes_directly = self.source.is_plain and not self.joint, self.target.is_plain
        cdef bint converts = self.has_vertical and self.vertical.step.is_direct and not self.source.is_plain
        converts = self.converts(self.depth.params) if self.has_depth else converts
        if converts:
            self.reads_directly = min_read * self.elements >= BYTES
        elif self.horizontal_first and not self.has_depth:
            self.reads_directly |= self.horizontal.step.spacing != self.elements
            self.reads_directly &= min_read >= self.horizontal.min_read
            self.horizontal.step.spacing = self.horizontal.step.spacing if self.reads_directly else self.elements
        else:
            self.reads_directly &= min_read * self.elements >= min_row(self.source.working)
        if ends_across:
            self.writes_directly &= min_written >= self.horizontal.min_written
        elif self.has_vertical:
            self.writes_directly &= min_written * self.elements >= min_row(self.vertical.step.params.source)

        if self.has_depth:
            stride = self.geometry.outer[self.geometry.rank - 1].source_stride
            self.depth = pack_weights(self, depth, self.depth.params, Places(stride, NULL, 0), 1)
            if not self.reads_directly:
                self.plan_staging(depth, max_read)
            elif converts:
                choose_loop(&self.depth, loaded_as(&self.source), self.source.stages.nodata.value)
            self.geometry.outer[self.geometry.rank - 1].source_stride = 0
            self.plan_depth_prefetches(depth, stride)
        if self.has_horizontal:
            (<Horizontal>chosen(self.horizontal)).pack(self, self.tiles, self.tile_count)
        if self.horizontal_first and (self.has_depth or not self.reads_directly):
            self.inbox = self.buffer(max(self.feed, self.block), max_read, self.horizontal.step.params.source)
        elif self.has_horizontal and not self.horizontal_first:
            self.middle = self.buffer(self.block, max_read, self.vertical.step.params.result)
        if self.has_vertical:
            self.pack_vertical(max_written if self.horizontal_first else max_read, min_read)
        if not self.writes_directly:
            self.outbox = self.buffer(self.block, max_written, self.target.working)

    cdef void pack_vertical(self, Py_ssize_t pixels, Py_ssize_t min_read) except *:
        cdef VerticalPass step = self.vertical.step
        if step.is_direct and not (self.reads_directly and min_read * self.elements >= self.vertical.min_length):
            # The tiles came out too narrow for the kernel that was chosen.
            step.is_direct, step.stored = False, step.stored if self.reads_directly else step.params.source
            self.vertical = best_vertical(&step)
        cdef Places places = Places(self.rows.source_stride, NULL, 0)
        cdef Py_ssize_t k, slot = 0, ring_size = row_pitch(pixels * self.elements * size_of(step.params.source))
        cdef bint is_first = not (self.has_depth or self.horizontal_first or self.joint)
        if is_first and self.reads_directly:
            self.ring_rows = 0
        elif is_first and self.ring_rows * ring_size > MAX_RING_BYTES:
            self.ring_rows, self.vertical.outputs = 0, 1
            self.writes_directly &= self.has_horizontal
            self.plan_staging(&step.table, pixels)
        else:
            self.ring = self.buffer(self.ring_rows, pixels, step.params.source)
            places.slots = <Py_ssize_t *>self.allocate((length_of(step.table.reads) + 1) * sizeof(Py_ssize_t))
            places.origin = step.table.reads.start
            for k in range(self.used):
                places.slots[self.used_rows[k] - places.origin] = slot * self.ring.pitch
                slot = slot + 1 if slot + 1 < self.ring_rows else 0
        (<Vertical>chosen(self.vertical)).pack(self, places, pixels * self.elements)

    cdef void plan_staging(self, const TapTable *table, Py_ssize_t pixels) except *:
        cdef Py_ssize_t k, taps = table.width + 1, pixel = self.elements * size_of(self.source.working)
        self.staging.pixels = clamp(max(TILE_BYTES // (taps * pixel), divide_up(BYTES, self.elements)), 1, pixels)
        # These rows are written exactly, so they need no padding, which would dwarf very short ones.
        cdef Py_ssize_t pitch = self.staging.pixels * pixel
        self.staging.rows = Buffer(self.reserve(taps * pitch + PADDING), pitch)
        self.staging.offsets = <Py_ssize_t *>self.allocate(taps * sizeof(Py_ssize_t))
        for k in range(taps):
            self.staging.offsets[k] = k * pitch

    cdef void plan_prefetches(self) noexcept:
        cdef Py_ssize_t read = length_of(self.tiles[0].reads), written = length_of(self.tiles[0].x)
        cdef Py_ssize_t size = read * magnitude(self.columns.source_stride), bands = self.planes * self.tile_count
        # The calls to `prefetch` that each pass makes in a band.
        cdef double down = 0, across = 0
        if self.has_vertical:
            down = self.vertical.prefetch_calls((written if self.horizontal_first else read) * self.elements)
        if self.has_horizontal:
            across = self.horizontal.prefetch_calls(written) * self.rows_across()
        cdef bint grows = self.rows.length > self.used
        self.vertical_prefetches_target = self.horizontal_first or (not self.has_horizontal and grows)
        if self.used and not self.has_depth and has_few_gaps(&self.source):
            self.source_prefetcher = row_prefetcher(
                self.rows.source_stride, size, max(self.feed, divide_up(self.step * self.used, self.rows.length)),
                bands * self.used, (across if self.horizontal_first else down) / self.used,
            )
            if self.horizontal_first:
                self.source_prefetcher.line_step *= self.horizontal.prefetch_spacing
            if not skips_no_row(self):
                self.source_prefetcher.index, self.source_prefetcher.indexed = self.used_rows, self.used
        if has_few_gaps(&self.target):
            self.target_prefetcher = row_prefetcher(
                self.rows.target_stride, written * magnitude(self.columns.target_stride), self.block,
                bands * self.rows.length, (down if self.vertical_prefetches_target else across) / self.rows.length,
            )
        self.prefetch_by_offsets(size, written * self.columns.target_stride)

    cdef void plan_depth_prefetches(self, const TapTable *depth, Py_ssize_t stride) noexcept:
        cdef double step = <double>length_of(depth.reads) / depth.outputs
        cdef Py_ssize_t read = length_of(self.tiles[0].reads) * self.columns.source_stride
        cdef bint is_one_run = 0 < read <= self.rows.source_stride < 2 * read and has_few_gaps(&self.source)
        cdef double new_bytes = step * self.used * read
        if self.reads_directly and is_one_run and skips_no_row(self) and new_bytes * self.planes > PREFETCH_BYTES:
            self.prefetched_stride, self.prefetches_later_planes = stride, new_bytes <= MAX_LEAD_BYTES

    cdef void prefetch_by_offsets(self, Py_ssize_t read, Py_ssize_t written) noexcept:
        """Switches to cheaper fixed-offset prefetches where a kernel touches every line. The row sizes are in bytes."""
        cdef bint by_offsets = self.has_horizontal and self.horizontal.prefetches_by_offsets
        cdef int strip = self.horizontal.strip if by_offsets else 1
        cdef Py_ssize_t stride = self.rows.source_stride
        cdef bint is_large = <double>self.planes * self.tile_count * self.rows.length * written > CACHED_BYTES
        if is_large and self.writes_directly and (self.vertical_prefetches_target or by_offsets):
            self.target_prefetcher = idle_prefetcher()
            rows = self.vertical.outputs if self.vertical_prefetches_target else strip
            self.target_prefetcher.past_store = rows_past(self.rows.target_stride, written, rows)
        self.source_prefetcher.past_load = self.target_prefetcher.past_load = LEAD_IN_ROW
        by_offsets &= self.horizontal_first and self.reads_directly and not self.has_depth
        if is_large and by_offsets and self.ratio <= 1 and skips_no_row(self):
            self.source_prefetcher = idle_prefetcher()
            self.source_prefetcher.past_load = rows_past(stride, read, strip)
        elif by_offsets and not self.source_prefetcher.lead and read < min(magnitude(stride), LEAD_BYTES):
            # The hardware prefetcher does not follow a crop from one row to the next.
            self.source_prefetcher.past_load = strip * stride
