"""Sets a Pipeline up for a plan: its methods, tiles, buffers and packed tables."""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memset

from ..._core.integers cimport Span, clamp, divide_up, length_of, magnitude, round_up
from ..._tables.taps cimport TapTable, source_span
from ...plan cimport Pass, Resample
from ..geometry cimport Geometry
from ..job cimport CACHE_LINE, CYCLES_PER_NANOSECOND, table_of
from ..kernels.ahead cimport (
    CACHED_BYTES, LEAD_BYTES, LEAD_IN_ROW, MOST_LEAD_BYTES, PREFETCH_BYTES, nothing_ahead, rows_ahead, rows_past,
)
from ..kernels.arithmetic cimport F32, F64, FUSED, I16, I32, U8, U16, Arithmetic, Kind, Product, lane_size, size_of
from ..kernels.convert cimport kind_named, rounding_of
from ..kernels.gather cimport Strides
from ..kernels.pick cimport PICKED_ROWS, converts_picks
from ..kernels.rows cimport Rows, describe_rows, has_few_gaps, has_stages, loaded_as
from ..kernels.weigh cimport MOST_OUTPUTS, Sums, fetches_in, least_row, most_outputs
from ..packing.sums cimport Places, outputs_to_share, pack_sums
from ..packing.weights cimport Range, arithmetic_of, nonzero_span, range_of, sample_of
from ..simd.simd cimport BYTES, FLOATS, PADDING, UNROLLS
from .horizontal cimport (
    BY_SHUFFLE, BY_TRANSPOSE, MOST_ROWS, cut, horizontal_fetches, horizontal_footprint, horizontal_reads_within,
    horizontal_writes_within, pack_horizontal, plan_horizontal, weigh_cycles,
)
from .pipeline cimport Buffer, Pipeline, skips_no_row
from .pouring cimport POURED_ROWS, UNIT_BYTES, outputs_in_flight, plan_pouring

cdef enum:
    # Columns are cut into tiles whose rows and tables take about this much. Tiles small enough for
    # the L1 cache measured slower, since their rows are too short to stream from memory.
    TILE_BYTES = 512 * 1024
    # A ring of source rows larger than this is given up, and rows are read again for each output.
    MOST_RING_BYTES = 2 * 1024 * 1024
    # Rows go from pass to pass in blocks of about this size. With AVX-512, half of it measured quicker.
    BLOCK_BYTES = 16 * 1024 >> (BYTES >> 6)
    # From this many source rows for each output, pouring measured quicker, for linear and Lanczos alike.
    LEAST_POURED_RATIO = 14


cdef inline Py_ssize_t row_pitch(Py_ssize_t size) noexcept nogil:
    """An odd number of cache lines, so that rows do not compete for the same cache sets."""
    return (divide_up(size + PADDING, CACHE_LINE) | 1) * CACHE_LINE


@cython.final
cdef class Separable(Pipeline):
    # Source pixels for each output pixel in a row.
    cdef double ratio
    # Outputs whose sums are unfinished at once, if the vertical pass is poured.
    cdef Py_ssize_t in_flight

    def __init__(self, Resample plan not None, passes, Geometry geometry not None, source_type, bint is_last):
        """With a `source_type`, or without `is_last`, that side is an intermediate array."""
        self.take_geometry(geometry)
        cdef Kind first_kind = kind_named(source_type or plan.working), kind = first_kind
        cdef Range samples = range_of(kind)
        cdef TapTable table, depth_table, vertical_table
        cdef Arithmetic how
        cdef Pass step
        self.elements = self.channels.length * (1 if plan.nodata is None else 2)
        self.joint, self.ratio = plan.summation == "joint", 1
        self.rounding = rounding_of(plan)
        for step in passes:
            table = table_of(step)
            how = arithmetic_of(plan, step, kind_named(step.result), &table, kind, &samples)
            kind = how.result
            is_stored_at_once = is_last and step is passes[len(passes) - 1] and not plan.factors
            if self.joint or (is_stored_at_once and step.result == plan.dtype):
                how.rounded_to = kind
            if step.axis == geometry.columns.axis:
                self.has_horizontal, self.horizontal_first = True, not self.has_vertical
                self.horizontal.table, self.horizontal.how = table, how
                # Only shuffles run a joint sum, and their tables count a row's bytes in int32.
                if self.joint and self.columns.source_length * self.elements * size_of(kind) > INT32_MAX // 2:
                    raise ValueError("x has rows of over 1 GiB as floats, too long for a joint sum: drop like=")
                self.ratio = <double>length_of(table.reads) / table.outputs
            elif step.axis == geometry.rows.axis:
                self.has_vertical, vertical_table, self.vertical.how = True, table, how
            else:
                self.has_depth, depth_table, self.depth.how = True, table, how

        self.describe(&self.source, plan if source_type is None else None, first_kind)
        self.describe(&self.target, plan if is_last else None, kind)
        self.choose_blocks(&vertical_table)
        if self.horizontal_first and converts_picks(self.horizontal.how.source, self.horizontal.how.product):
            # That pass converts, so the rows stay in their own type until then.
            self.describe(&self.source, plan, self.source.stored)
        self.in_flight = outputs_in_flight(&vertical_table) if self.should_pour(&vertical_table) else 0
        self.cut_tiles()
        # A row that is nearly all read is read whole, which may be just enough to fill a vector.
        if self.has_horizontal and self.tile_count == 1 and self.columns.source_length * self.elements <= 2 * BYTES:
            self.tiles[0].reads = Span(0, self.columns.source_length)
        cdef Py_ssize_t rows_start = self.scratch_size
        self.lay_out(&depth_table, &vertical_table)
        if (kind == F32 or kind == F64) and self.columns.length * self.elements * min(self.ratio, 1) < FLOATS:
            self.blank = Span(rows_start, self.scratch_size)
        self.plan_fetches()
        self.units = self.planes * self.tile_count * self.blocks
        self.least_units = min(8 * self.ring_rows * self.blocks // max(self.used, 1), self.blocks)

    def scatter(self, offsets, Py_ssize_t run, Py_ssize_t copies, Py_ssize_t copy_stride):
        """Has an image with a lookup written as patches. Pixel ``(y, x)`` is at ``offsets[0][y] + offsets[1][x]``.

        The target that the job was prepared for has the image's shape, and the strides within a patch.
        """
        if not self.target.lookup or self.geometry.rank or self.rows.axis + self.columns.axis != 1:
            raise ValueError("only an image with a lookup, and a pass on both axes, can be written as patches")
        self.target.scatter.rows = self.copied(offsets[self.rows.axis], self.rows.length)
        self.target.scatter.columns = self.copied(offsets[self.columns.axis], self.columns.length)
        self.target.scatter.run, self.target.scatter.copies = run, copies
        self.target.scatter.copy_stride, self.target_ahead = copy_stride, nothing_ahead()

    cdef Py_ssize_t *copied(self, list values, Py_ssize_t count) except NULL:
        cdef Py_ssize_t *copy = <Py_ssize_t *>self.allocate(count * sizeof(Py_ssize_t))
        cdef Py_ssize_t k
        for k in range(count):
            copy[k] = values[k]
        return copy

    cdef void describe(self, Rows *rows, Resample plan, Kind working) except *:
        """With no `plan`, that side is an intermediate array."""
        cdef bint is_target = rows == &self.target
        cdef Py_ssize_t pixel = self.columns.target_stride if is_target else self.columns.source_stride
        cdef Strides strides = Strides(pixel, self.channels.target_stride if is_target else self.channels.source_stride)
        if plan is None:
            strides.channel = size_of(working)
            describe_rows(rows, self, is_target, working, working, self.elements, strides, None)
        else:
            stored = kind_named(plan.dtype if is_target else plan.source_dtype)
            describe_rows(rows, self, is_target, stored, working, self.channels.length, strides, plan)

    cdef void choose_blocks(self, const TapTable *vertical) except *:
        """Decides how many rows each pass takes at once, and so how large a ring would be."""
        self.used = self.list_used_rows(vertical) if self.has_vertical else self.rows.length
        cdef int strip = 1, shared = 1
        if self.has_vertical:
            shared = outputs_to_share(vertical, self.vertical.how, self.most_shared(self.vertical.how.source))
        if self.has_horizontal:
            self.horizontal = plan_horizontal(
                self.horizontal.table, self.horizontal.how, self.elements,
                max(self.rows_across(), 1), self.planes, self.horizontal_first, self.joint, self.unconverted(),
                self.spacing(),
            )
            strip = self.horizontal.strip
        cdef Py_ssize_t row_size = self.columns.length * self.elements * size_of(self.target.working)
        cdef Py_ssize_t fitting = <Py_ssize_t>(BLOCK_BYTES / (row_size * max(self.ratio, 1)))
        cdef bint ends_across = not (self.horizontal_first and self.has_vertical)
        self.step = shared if self.has_vertical else strip
        while self.step < MOST_ROWS and self.step * 2 <= fitting:
            self.step *= 2
        self.block = round_up(strip, self.step) if ends_across else self.step
        self.feed = clamp(fitting, 1, MOST_ROWS) if self.has_depth else 1
        if self.horizontal_first:
            self.feed = clamp(fitting // strip, 1, MOST_ROWS // strip) * strip
        self.blocks = divide_up(self.rows.length, self.block)
        if self.has_vertical:
            self.list_needs(vertical)
        cdef double moved = self.used * self.ratio * size_of(self.source.working)
        moved += self.rows.length * size_of(self.target.working)
        cdef double cycles = 0.1 * moved * self.elements + self.vertical_cycles(vertical) + self.horizontal_cycles()
        self.nanoseconds = self.planes * self.columns.length * cycles / CYCLES_PER_NANOSECOND

    cdef Kind unconverted(self) noexcept:
        """The source's own kind, if the horizontal pass comes first and could convert it. Otherwise that pass's."""
        cdef bint is_next = self.horizontal_first and not self.has_depth and not has_stages(&self.source)
        if UNROLLS and is_next and self.source.working == F32 and self.source.stored in (U8, U16):
            return self.source.stored
        return self.horizontal.how.source

    cdef Py_ssize_t spacing(self) noexcept:
        """The source's items for each pixel, if small gaps are all that keep a first horizontal pass from its rows."""
        cdef Rows *rows = &self.source
        cdef Py_ssize_t size = size_of(rows.stored), spacing = rows.pixel_stride // size
        cdef bint suits = self.horizontal_first and not (self.has_depth or self.joint or has_stages(rows))
        suits &= rows.stored == rows.working and not self.geometry.swaps_source and rows.pixel_stride % size == 0
        suits &= rows.channels < spacing <= 2 * rows.channels and self.channels.source_stride == size
        return spacing if suits and self.columns.source_length * rows.pixel_stride < INT32_MAX // 2 else self.elements

    cdef int most_shared(self, Kind stored) noexcept:
        return most_outputs(stored, self.vertical.how.product, 3)

    cdef Py_ssize_t rows_across(self) noexcept:
        return self.used if self.horizontal_first else self.rows.length

    cdef double horizontal_cycles(self) noexcept:
        """For a column of output pixels."""
        return self.horizontal.cycles * self.rows_across()

    cdef double vertical_cycles(self, const TapTable *vertical) noexcept:
        if not self.has_vertical:
            return 0
        cdef double elements = self.rows.length * self.elements * (1 if self.horizontal_first else self.ratio)
        return elements * weigh_cycles(self.vertical.how, vertical.width)

    cdef Py_ssize_t list_used_rows(self, const TapTable *vertical) except -1:
        """Lists the rows that have a tap. Shrinking without antialiasing skips most."""
        cdef Span reads = vertical.reads
        cdef Py_ssize_t i, j, used = 0
        cdef Span span, marked = Span(0, 0)
        cdef TapTable table = vertical[0]
        self.used_rows = <int32_t *>self.allocate(length_of(reads) * sizeof(int32_t))
        # If a middle output weighs as many rows as it moves on by, too few are skipped to look for them.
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
        """Both ends of `needs` only ever rise, so a ring is filled in order."""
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
        """How many used rows come before `row`."""
        cdef Py_ssize_t middle, low = 0, high = self.used
        if skips_no_row(self):
            return clamp(row - self.used_rows[0], 0, self.used)
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if self.used_rows[middle] < row else (low, middle)
        return low

    cdef bint should_pour(self, const TapTable *vertical) except -1:
        if not self.has_vertical or self.has_depth or self.horizontal_first or self.joint or vertical.repeats_last:
            return False
        cdef double row_size = self.columns.source_length * self.channels.length * size_of(self.source.stored)
        if length_of(vertical.reads) < LEAST_POURED_RATIO * vertical.outputs or vertical.most_count < POURED_ROWS:
            return False
        if self.ring_rows * row_size < TILE_BYTES:
            return False
        cdef Kind source = self.vertical.how.source
        return source != I16 and source != I32 and (self.source.is_plain or self.converts(BYTES))

    cdef void cut_tiles(self) except *:
        cdef double ratio = self.ratio, footprint = 0
        cdef Py_ssize_t width = self.columns.length, least = divide_up(4 * BYTES, self.elements)
        cdef Py_ssize_t read = size_of(self.source.working) * self.elements
        if self.in_flight:
            footprint = ratio * self.elements * self.in_flight * lane_size(self.vertical.how.source) / 2
        elif self.has_vertical:
            footprint += self.ring_rows * size_of(self.vertical.how.source) * self.elements
            footprint *= 1 if self.horizontal_first else ratio
        if self.has_horizontal:
            footprint += horizontal_footprint(&self.horizontal, ratio)
            footprint += self.horizontal.strip * ratio * self.elements * size_of(self.horizontal.how.source)
            if self.has_vertical and not self.horizontal_first:
                # The source rows that pass through the cache while a strip waits there.
                footprint += self.horizontal.strip * ratio * read * self.used / self.rows.length
            # Neighbouring tiles both read the pixels between them. Keep those to an eighth.
            least = max(least, <Py_ssize_t>(8 * self.horizontal.table.width / max(ratio, 1e-3)))
        cdef Py_ssize_t fitting = <Py_ssize_t>(TILE_BYTES / max(footprint, <double>read))
        self.tile_count = clamp(divide_up(width, max(fitting, 1)), 1, width // max(least, 2 * MOST_OUTPUTS))
        self.tiles = cut(self, &self.horizontal.table if self.has_horizontal else NULL, Span(0, width), self.tile_count)

    cdef bint converts(self, Py_ssize_t pixels) except -1:
        """Whether the first pass converts the source's own rows, of `pixels` at least, as it weighs them."""
        cdef bint shrinks_first = self.has_vertical and not self.horizontal_first and self.used >= self.rows.length
        cdef Product product = self.depth.how.product if self.has_depth else self.vertical.how.product
        cdef bint suits = UNROLLS and loaded_as(&self.source) != F64 and pixels * self.elements >= BYTES
        cdef int block = self.depth.how.block if self.has_depth else self.vertical.how.block
        suits &= self.source.working == F32 or not block
        return suits and (self.has_depth or shrinks_first) and product == FUSED

    cdef Buffer buffer(self, Py_ssize_t rows, Py_ssize_t pixels, Kind kind) noexcept:
        cdef Py_ssize_t pitch = row_pitch(pixels * self.elements * size_of(kind))
        return Buffer(self.reserve(rows * pitch), pitch)

    cdef void lay_out(self, const TapTable *depth, const TapTable *vertical) except *:
        """Decides which rows go through scratch, and packs each table for where its rows will be."""
        cdef Py_ssize_t k, read, written, most_read = 0, most_written = 0
        cdef Py_ssize_t least_read = PY_SSIZE_T_MAX, least_written = PY_SSIZE_T_MAX
        for k in range(self.tile_count):
            read, written = length_of(self.tiles[k].reads), length_of(self.tiles[k].x)
            most_read, least_read = max(most_read, read), min(least_read, read)
            most_written, least_written = max(most_written, written), min(least_written, written)

        cdef bint ends_across = self.has_horizontal and not (self.horizontal_first and self.has_vertical)
        self.reads_directly, self.writes_directly = self.source.is_plain and not self.joint, self.target.is_plain
        if self.converts(least_read):
            self.reads_directly = True
        elif self.horizontal_first and not self.has_depth:
            self.reads_directly |= self.horizontal.spacing != self.elements
            self.reads_directly &= horizontal_reads_within(&self.horizontal, least_read)
            self.horizontal.spacing = self.horizontal.spacing if self.reads_directly else self.elements
        else:
            self.reads_directly &= least_read * self.elements >= least_row(self.source.working)
        if ends_across:
            self.writes_directly &= horizontal_writes_within(&self.horizontal, least_written)
        elif self.has_vertical:
            self.writes_directly &= least_written * self.elements >= least_row(self.vertical.how.source)

        if not self.reads_directly or least_read * self.elements * size_of(self.source.stored) < UNIT_BYTES:
            self.in_flight = 0

        if self.has_depth:
            stride = self.geometry.outer[self.geometry.rank - 1].source_stride
            self.depth = self.pack_on_source(depth, self.depth.how, stride, most_read, False)
            self.geometry.outer[self.geometry.rank - 1].source_stride = 0
            self.plan_depth_fetches(depth, stride)
        if self.has_horizontal:
            pack_horizontal(self, &self.horizontal, self.tiles, self.tile_count)
        if self.horizontal_first and (self.has_depth or not self.reads_directly):
            self.inbox = self.buffer(max(self.feed, self.block), most_read, self.horizontal.how.source)
        elif self.has_horizontal and not self.horizontal_first:
            self.middle = self.buffer(self.block, most_read, self.vertical.how.result)
        if self.has_vertical:
            self.pack_vertical(vertical, most_written if self.horizontal_first else most_read)
        if not self.writes_directly:
            self.outbox = self.buffer(self.block, most_written, self.target.working)

    cdef void pack_vertical(self, const TapTable *table, Py_ssize_t pixels) except *:
        cdef Arithmetic how = self.vertical.how
        cdef Py_ssize_t k
        cdef bint too_large = self.ring_rows * row_pitch(pixels * self.elements * size_of(how.source)) > MOST_RING_BYTES
        if not (self.has_depth or self.horizontal_first or self.joint) and (self.reads_directly or too_large):
            self.ring_rows = 0
            self.writes_directly &= self.reads_directly or self.has_horizontal
            self.vertical = self.pack_on_source(table, how, self.rows.source_stride, pixels, True)
            if self.in_flight:
                self.pouring = plan_pouring(self, table, &self.vertical, pixels * self.elements)
            return
        self.ring = self.buffer(self.ring_rows, pixels, how.source)
        cdef Span reads = table.reads
        cdef Py_ssize_t *slots = <Py_ssize_t *>self.allocate((length_of(reads) + 1) * sizeof(Py_ssize_t))
        cdef Py_ssize_t slot = 0
        for k in range(self.used):
            slots[self.used_rows[k] - reads.start] = slot * self.ring.pitch
            slot = slot + 1 if slot + 1 < self.ring_rows else 0
        self.vertical = pack_sums(self, table, how, Places(0, slots, reads.start), self.most_shared(how.source))

    cdef Sums pack_on_source(
        self, const TapTable *table, Arithmetic how, Py_ssize_t stride, Py_ssize_t pixels, bint is_vertical
    ) except *:
        cdef Kind stored = loaded_as(&self.source) if self.reads_directly and not self.source.is_plain else how.source
        cdef int shared = self.most_shared(stored) if is_vertical and self.reads_directly else 1
        cdef Sums sums = pack_sums(self, table, how, Places(stride, NULL, 0), shared)
        cdef Py_ssize_t k, taps = table.width + 1
        if self.reads_directly:
            sums.stored, sums.missing = stored, self.source.stages.nodata.value
            return sums
        cdef Py_ssize_t fitting = TILE_BYTES // (taps * self.elements * size_of(how.source))
        self.staging.pixels = clamp(max(fitting, divide_up(BYTES, self.elements)), 1, pixels)
        # These rows are written exactly, so they need no padding, which would dwarf very short ones.
        cdef Py_ssize_t pitch = self.staging.pixels * self.elements * size_of(how.source)
        self.staging.rows = Buffer(self.reserve(taps * pitch + PADDING), pitch)
        self.staging.offsets = <Py_ssize_t *>self.allocate(taps * sizeof(Py_ssize_t))
        for k in range(taps):
            self.staging.offsets[k] = k * self.staging.rows.pitch
        return sums

    cdef void plan_fetches(self) noexcept:
        cdef Py_ssize_t read = length_of(self.tiles[0].reads), written = length_of(self.tiles[0].x)
        cdef Py_ssize_t size = read * magnitude(self.columns.source_stride), bands = self.planes * self.tile_count
        # The calls to `fetch` that each pass makes in a band.
        cdef double down = 0, across = 0
        if self.has_vertical:
            length = (written if self.horizontal_first else read) * self.elements
            down = fetches_in(&self.vertical, self.rows.length, length)
        if self.has_horizontal:
            across = horizontal_fetches(&self.horizontal, written) * self.rows_across()
        self.down_fetches_target = self.horizontal_first or (not self.has_horizontal and self.rows.length > self.used)
        if self.used and not self.has_depth and has_few_gaps(&self.source):
            self.source_ahead = rows_ahead(
                self.rows.source_stride, size, max(self.feed, divide_up(self.step * self.used, self.rows.length)),
                bands * self.used, (across if self.horizontal_first else down) / self.used,
            )
            if self.horizontal_first and self.horizontal.method == BY_TRANSPOSE:
                self.source_ahead.line_step *= 2
            if not skips_no_row(self):
                self.source_ahead.index, self.source_ahead.indexed = self.used_rows, self.used
        if has_few_gaps(&self.target):
            self.target_ahead = rows_ahead(
                self.rows.target_stride, written * magnitude(self.columns.target_stride), self.block,
                bands * self.rows.length, (down if self.down_fetches_target else across) / self.rows.length,
            )
        self.fetch_by_offsets(size, written * self.columns.target_stride)

    cdef void plan_depth_fetches(self, const TapTable *depth, Py_ssize_t stride) noexcept:
        cdef double step = <double>length_of(depth.reads) / depth.outputs
        cdef Py_ssize_t read = length_of(self.tiles[0].reads) * self.columns.source_stride
        cdef bint is_one_run = 0 < read <= self.rows.source_stride < 2 * read and has_few_gaps(&self.source)
        cdef double new_bytes = step * self.used * read
        if self.reads_directly and is_one_run and skips_no_row(self) and new_bytes * self.planes > PREFETCH_BYTES:
            self.fetched_stride, self.fetches_later_planes = stride, new_bytes <= MOST_LEAD_BYTES

    cdef void fetch_by_offsets(self, Py_ssize_t read, Py_ssize_t written) noexcept:
        """It is the cheaper way, where a kernel itself touches each line of the rows. Their sizes are in bytes."""
        cdef bint picks = self.has_horizontal and self.horizontal.method == BY_SHUFFLE
        cdef bint is_large = <double>self.planes * self.tile_count * self.rows.length * written > CACHED_BYTES
        if is_large and self.writes_directly and (self.down_fetches_target or picks):
            self.target_ahead = nothing_ahead()
            self.target_ahead.past_store = rows_past(
                self.rows.target_stride, written, self.vertical.outputs if self.down_fetches_target else PICKED_ROWS
            )
        self.source_ahead.past_load = self.target_ahead.past_load = LEAD_IN_ROW
        picks &= self.horizontal_first and self.reads_directly and not self.has_depth
        if is_large and picks and self.ratio <= 1 and skips_no_row(self):
            self.source_ahead = nothing_ahead()
            self.source_ahead.past_load = rows_past(self.rows.source_stride, read, PICKED_ROWS)
        elif picks and not self.source_ahead.lead and read < min(magnitude(self.rows.source_stride), LEAD_BYTES):
            # The CPU's own fetching follows no row of a crop to the next.
            self.source_ahead.past_load = PICKED_ROWS * self.rows.source_stride
