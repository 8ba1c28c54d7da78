# Runs up to three passes of a Resample plan on rows in flight:
#
#     read -> depth -> horizontal -> ring -> vertical -> horizontal -> write
#
# Any part may be missing, and only one of the two horizontals is there. Where the caller's rows
# can be used as they are, reading and writing cost nothing.

cdef enum:
    MOST_BATCHED_TAPS = 8


cdef struct Buffer:
    # Rows in a thread's scratch.
    Py_ssize_t start, pitch


cdef struct Band:
    # What one thread is working on.
    Plane plane
    const Tile *tile
    char *scratch
    # The first pass fetches the source ahead, and the last one the target.
    Ahead source, target
    # The used rows that have been through the ring, the slot for the next, and how many the band needs.
    Py_ssize_t filled, slot, needed


cdef struct Staging:
    # For a pass straight off a source whose rows must be read first: one piece of each tap's row.
    Buffer rows
    Py_ssize_t pixels
    Py_ssize_t *offsets


cdef class Pipeline(Job):
    """A unit is a block of output rows in one tile of one plane."""

    cdef Rows source, target
    cdef Rounding rounding
    cdef bint has_depth, has_vertical, has_horizontal, horizontal_first, joint
    cdef Sums depth, vertical
    cdef Horizontal horizontal
    # Working elements in a pixel.
    cdef Py_ssize_t elements
    cdef Tile *tiles
    cdef Py_ssize_t tile_count, blocks
    # Rows at a time: in a unit, out of the vertical pass, and into the ring.
    cdef int block, step, feed
    cdef Ahead source_ahead, target_ahead
    # For the depth pass: the stride of its planes if it fetches ahead, and whether from later planes or later rows.
    cdef Py_ssize_t fetched_stride
    cdef bint fetches_later_planes
    cdef bint reads_directly, writes_directly, down_fetches_target
    cdef Buffer inbox, ring, middle, outbox
    cdef Staging staging
    # Scratch that starts as zeros. Lanes past a short row would be very slow if they held subnormal floats.
    cdef Span blank
    # The source rows that any output weighs. A step needs those in `needs[step]`, by their place here.
    cdef int32_t *used_rows
    cdef Span *needs
    cdef Py_ssize_t used, ring_rows

    @final
    cdef inline bint skips_no_row(self) noexcept nogil:
        if not self.has_vertical:
            return True
        return self.used > 0 and self.used_rows[self.used - 1] - self.used_rows[0] == self.used - 1

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Py_ssize_t count, first = begin % self.blocks
        cdef Py_ssize_t plane = begin // self.blocks // self.tile_count, tile = begin // self.blocks % self.tile_count
        cdef Band band
        band.scratch, band.source, band.target = scratch, self.source_ahead, self.target_ahead
        memset(scratch + self.blank.start, 0, length_of(self.blank))
        while begin < end:
            count = min(self.blocks - first, end - begin)
            band.plane, band.tile = self.plane(source, target, plane), &self.tiles[tile]
            band.plane.source += band.tile.reads.start * self.columns.source_stride
            band.plane.target += band.tile.x.start * self.columns.target_stride
            self.run_band(&band, first * self.block, min((first + count) * self.block, self.rows.length))
            begin, first, tile = begin + count, 0, tile + 1
            if tile == self.tile_count:
                plane, tile = plane + 1, 0

    @final
    cdef inline const Span *needs_of(self, Py_ssize_t y) noexcept nogil:
        return self.needs + quotient(y, self.step)

    @final
    cdef void run_band(self, Band *band, Py_ssize_t y, Py_ssize_t end) noexcept nogil:
        cdef Py_ssize_t pitch, pixels = length_of(band.tile.x)
        cdef Py_ssize_t top = self.used_rows[0] if self.has_vertical and self.skips_no_row() else 0
        cdef int k, count
        cdef char *target
        cdef char *out
        start_ahead(&band.source, band.plane.source + top * self.rows.source_stride, self.columns.source_stride)
        start_ahead(&band.target, band.plane.target, self.columns.target_stride)
        band.filled, band.slot, band.needed = 0, 0, self.needs_of(end - 1).stop if self.has_vertical else 0
        while y < end:
            count = min(self.block, end - y)
            target = band.plane.target + y * self.rows.target_stride
            out = target if self.writes_directly else band.scratch + self.outbox.start
            pitch = self.rows.target_stride if self.writes_directly else self.outbox.pitch
            look_past(&band.target, y + count if self.writes_directly else y)
            self.make_rows(band, y, count, out, pitch)
            for k in range(0 if self.writes_directly else count):
                write_row(&self.target, out + k * pitch, target + k * self.rows.target_stride, pixels, band.scratch)
            y += count

    @final
    cdef void fill_ring(self, Band *band, Span needs) noexcept nogil:
        cdef char *targets[MOST_ROWS]
        cdef int k, count
        if band.filled < needs.start:
            band.filled, band.slot = needs.start, needs.start - quotient(needs.start, self.ring_rows) * self.ring_rows
        while band.filled < needs.stop:
            count = min(self.feed, band.needed - band.filled)
            for k in range(count):
                targets[k] = band.scratch + self.ring.start + band.slot * self.ring.pitch
                band.slot = band.slot + 1 if band.slot + 1 < self.ring_rows else 0
            self.feed_rows(band, band.filled, count, targets)
            band.filled += count

    @final
    cdef void feed_rows(self, Band *band, Py_ssize_t first, int count, char **targets) noexcept nogil:
        """Source rows, through the passes that come before the vertical one."""
        cdef char *sources[MOST_ROWS]
        cdef char *rows[MOST_ROWS]
        cdef char *inbox = band.scratch + self.inbox.start
        cdef char *row
        cdef int k
        for k in range(count):
            row = band.plane.source
            row += (self.used_rows[first + k] if self.has_vertical else first + k) * self.rows.source_stride
            sources[k] = inbox + k * self.inbox.pitch if self.horizontal_first else targets[k]
            if self.has_depth:
                rows[k] = row
            elif self.horizontal_first and self.reads_directly:
                sources[k] = row
            else:
                read_row(&self.source, row, sources[k], length_of(band.tile.reads), band.scratch)
        if self.has_depth:
            self.resample_depth(band, rows, sources, count)
        if self.horizontal_first:
            look_past(&band.source, first + count)
            self.resample_across(band, sources, targets, count, &band.source)

    @final
    cdef void resample_depth(self, Band *band, char **rows, char **targets, int count) noexcept nogil:
        """Short rows take less time than a call to `weigh`, so evenly spaced targets become the entries of one."""
        cdef Entry[MOST_ROWS] entries
        cdef Py_ssize_t[MOST_ROWS][MOST_BATCHED_TAPS] offsets
        cdef Sums sums = self.depth
        cdef const Entry *entry = &self.depth.entries[band.plane.last]
        cdef int k, tap, start = 0, stop
        cdef bint batches = self.reads_directly and entry.ends[0] <= MOST_BATCHED_TAPS
        cdef Py_ssize_t pitch
        cdef char *source
        cdef Ahead ahead = self.planes_ahead(band, rows[0], count) if self.fetched_stride else idle
        sums.entries = entries
        for k in range(count):
            entries[k], offsets[k][0] = entry[0], 0
            entries[k].offsets = &offsets[k][0] if batches else <Py_ssize_t *>entry.offsets
            for tap in range(entry.ends[0] if batches else 0):
                offsets[k][tap] = entry.offsets[tap] + (rows[k] - rows[0])
                prefetch(rows[0] + offsets[k][tap])
        while start < count:
            stop, pitch = start + 1, targets[min(start + 1, count - 1)] - targets[start]
            while batches and stop < count and targets[stop] - targets[stop - 1] == pitch:
                stop += 1
            source = rows[0 if batches else start]
            self.weigh_source(band, &sums, start, stop - start, source, targets[start], pitch, &ahead)
            start = stop

    @final
    cdef Ahead planes_ahead(self, const Band *band, const char *rows, int count) noexcept nogil:
        """What to fetch while the depth pass takes `count` rows. Each plane's share counts as one long row."""
        cdef const Entry *entry = &self.depth.entries[band.plane.last]
        cdef Py_ssize_t taps = entry.ends[0], stride = self.fetched_stride, size = count * self.rows.source_stride
        cdef Py_ssize_t calls = fetches_in(&self.depth, count, length_of(band.tile.reads) * self.elements)
        cdef Py_ssize_t last = entry.offsets[taps - 1] if taps else 0, later = last + taps * stride
        if not self.fetches_later_planes:
            return strided_ahead(rows + last + max(size, LEAD_BYTES), -stride, size, taps, calls)
        if band.plane.last + 1 < self.outer[self.rank - 1].length and entry[1].ends[0]:
            later = entry[1].offsets[entry[1].ends[0] - 1]
        return strided_ahead(rows + later, -stride, size, min(taps, (later - last) // stride), calls)

    @final
    cdef void make_rows(self, Band *band, Py_ssize_t y, int count, char *out, Py_ssize_t pitch) noexcept nogil:
        """Finished working rows `y` to `y + count`."""
        cdef char *sources[MOST_ROWS]
        cdef char *targets[MOST_ROWS]
        cdef char *ring = band.scratch + self.ring.start
        cdef int k
        if self.has_vertical and (self.horizontal_first or not self.has_horizontal):
            self.resample_down(band, y, count, out, pitch)
            return
        for k in range(count):
            sources[k], targets[k] = band.scratch + self.middle.start + k * self.middle.pitch, out + k * pitch
        if not self.has_vertical:
            self.feed_rows(band, y, count, targets)
        elif self.joint:
            for k in range(count):
                self.fill_ring(band, self.needs_of(y + k)[0])
                pick_jointly(&band.tile.picks, &self.vertical.entries[y + k], ring, targets[k], self.source.working)
        else:
            self.resample_down(band, y, count, sources[0], self.middle.pitch)
            self.resample_across(band, sources, targets, count, &band.target)

    @final
    cdef void resample_down(self, Band *band, Py_ssize_t y, int count, char *out, Py_ssize_t pitch) noexcept nogil:
        cdef Py_ssize_t length = self.elements * length_of(band.tile.x if self.horizontal_first else band.tile.reads)
        cdef Py_ssize_t rows, end = y + count
        cdef const Span *needs = self.needs_of(y)
        cdef Ahead *ahead = &band.target if self.down_fetches_target else &band.source
        while y < end:
            rows = min(self.step, end - y)
            if self.ring_rows:
                self.fill_ring(band, needs[0])
            if not self.down_fetches_target:
                look_past(ahead, needs.stop)
            if self.ring_rows:
                weigh(&self.vertical, y, y + rows, band.scratch + self.ring.start, length, out, pitch, ahead)
                self.round_rows(band, &self.vertical.how, out, pitch, rows, length)
            else:
                self.weigh_source(band, &self.vertical, y, rows, band.plane.source, out, pitch, ahead)
            y, out, needs = y + rows, out + rows * pitch, needs + 1

    @final
    cdef void resample_across(self, Band *band, char **sources, char **targets, int count, Ahead *ahead) noexcept nogil:
        cdef int k
        run_horizontal(&self.horizontal, band.tile, sources, targets, count, band.scratch, ahead)
        for k in range(count if self.horizontal.how.rounded_to != self.horizontal.how.result else 0):
            self.round_rows(band, &self.horizontal.how, targets[k], 0, 1, self.elements * length_of(band.tile.x))

    @final
    cdef void weigh_source(
        self, const Band *band, const Sums *sums, Py_ssize_t first, int count, char *source,
        char *out, Py_ssize_t pitch, Ahead *ahead,
    ) noexcept nogil:
        """A pass whose rows come from the source itself, with no ring."""
        cdef Py_ssize_t length = length_of(band.tile.reads) * self.elements
        cdef int k
        if self.reads_directly:
            weigh(sums, first, first + count, source, length, out, pitch, ahead)
        else:
            for k in range(count):
                self.weigh_staged(band, sums[0], sums.entries[first + k], source, out + k * pitch)
        self.round_rows(band, &sums.how, out, pitch, count, length)

    @final
    cdef void weigh_staged(self, const Band *band, Sums sums, Entry entry, char *source, char *out) noexcept nogil:
        cdef const Py_ssize_t *taps = entry.offsets
        cdef char *rows = band.scratch + self.staging.rows.start
        cdef Py_ssize_t k, count, left = length_of(band.tile.reads)
        sums.entries, entry.offsets = &entry, self.staging.offsets
        while left:
            count = min(left, self.staging.pixels)
            for k in range(entry.ends[0]):
                read_row(&self.source, source + taps[k], rows + entry.offsets[k], count, band.scratch)
            weigh(&sums, 0, 1, rows, count * self.elements, out, 0, &idle)
            source += count * self.columns.source_stride
            out, left = out + count * self.elements * size_of(sums.how.result), left - count

    @final
    cdef inline void round_rows(
        self, const Band *band, const Arithmetic *how, char *rows, Py_ssize_t pitch, int count, Py_ssize_t length
    ) noexcept nogil:
        cdef int k
        for k in range(count if how.rounded_to != how.result else 0):
            round_between_passes(&self.source, self.rounding, how[0], rows + k * pitch, length, band.scratch)
