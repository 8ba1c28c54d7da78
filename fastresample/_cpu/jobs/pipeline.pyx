"""Runs up to three passes of a Resample plan, a few rows at a time:

    read -> depth -> horizontal -> ring -> vertical -> horizontal -> write

Any step may be missing, and at most one of the two horizontal steps is present. Where the caller's rows can be used
in place, reading and writing cost nothing.
"""

from libc.string cimport memset

from ..._core.integers cimport length_of, quotient
from ..conv.arithmetic cimport Arithmetic, size_of
from ..conv.convolve_rows cimport Entry, convolve_rows, prefetches_in
from ..conv.convolve_shuffle cimport PackedShuffles, convolve_jointly
from ..conv.horizontal cimport MAX_ROWS
from ..conv.prefetch cimport LEAD_BYTES, prefetch_past, start_prefetching, strided_prefetcher
from ..conv.vertical cimport Progress
from ..job cimport Plane
from ..rows.rows cimport read_row, round_between_passes, write_row, write_scattered
from ..simd.simd cimport prefetch_l1

cdef enum:
    MAX_BATCHED_TAPS = 8
    # A row of patches is hundreds of short runs, which the hardware prefetcher does not follow.
    PATCH_LEAD_ROWS = 2

cdef Prefetcher idle


cdef struct Band:
    # What one thread is working on.
    Plane plane
    const Tile *tile
    char *scratch
    # The first pass prefetches the source, and the last pass prefetches the target.
    Prefetcher source, target
    # How many used rows have entered the ring, the slot for the next one, and how many the band needs.
    Py_ssize_t filled, slot, needed
    Progress progress


cdef class Pipeline(Job):
    """A unit is a block of output rows in one tile of one plane."""

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Py_ssize_t count, first = begin % self.blocks
        cdef Py_ssize_t plane = begin // self.blocks // self.tile_count, tile = begin // self.blocks % self.tile_count
        cdef Band band
        band.scratch, band.source, band.target = scratch, self.source_prefetcher, self.target_prefetcher
        memset(scratch + self.blank.start, 0, length_of(self.blank))
        while begin < end:
            count = min(self.blocks - first, end - begin)
            band.plane, band.tile = self.plane(source, target, plane), &self.tiles[tile]
            band.plane.source += band.tile.reads.start * self.columns.source_stride
            band.plane.target += band.tile.x.start * self.columns.target_stride
            run_band(self, &band, first * self.block, min((first + count) * self.block, self.rows.length))
            begin, first, tile = begin + count, 0, tile + 1
            if tile == self.tile_count:
                plane, tile = plane + 1, 0


cdef inline const Span *needs_of(Pipeline job, Py_ssize_t y) noexcept nogil:
    return job.needs + quotient(y, job.step)


cdef void run_band(Pipeline job, Band *band, Py_ssize_t y, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t pitch, pixels = length_of(band.tile.x)
    cdef Py_ssize_t top = job.used_rows[0] if job.has_vertical and skips_no_row(job) else 0
    cdef int k, count
    cdef char *target
    cdef char *out
    start_prefetching(&band.source, band.plane.source + top * job.rows.source_stride, job.columns.source_stride)
    start_prefetching(&band.target, band.plane.target, job.columns.target_stride)
    band.filled, band.slot, band.needed = 0, 0, needs_of(job, end - 1).stop if job.has_vertical else 0
    band.progress = Progress(end, -1)
    while y < end:
        count = min(job.block, end - y)
        target = band.plane.target + y * job.rows.target_stride
        out = target if job.writes_directly else band.scratch + job.outbox.start
        pitch = job.rows.target_stride if job.writes_directly else job.outbox.pitch
        prefetch_past(&band.target, y + count if job.writes_directly else y)
        make_rows(job, band, y, count, out, pitch)
        for k in range(0 if job.writes_directly else count):
            if job.target.scatter.run:
                write_patches(job, band, out + k * pitch, y + k)
            else:
                write_row(&job.target, out + k * pitch, target + k * job.rows.target_stride, pixels, band.scratch)
        y += count


cdef void write_patches(Pipeline job, const Band *band, char *row, Py_ssize_t y) noexcept nogil:
    cdef const Py_ssize_t *offsets = job.target.scatter.rows
    cdef char *image = band.plane.target - band.tile.x.start * job.columns.target_stride
    cdef Py_ssize_t lead = offsets[min(y + PATCH_LEAD_ROWS, job.rows.length - 1)] - offsets[y]
    write_scattered(&job.target, row, image + offsets[y], band.tile.x, lead, band.scratch)


cdef void fill_ring(Pipeline job, Band *band, Span needs) noexcept nogil:
    cdef char *targets[MAX_ROWS]
    cdef int k, count
    if band.filled < needs.start:
        band.filled, band.slot = needs.start, needs.start - quotient(needs.start, job.ring_rows) * job.ring_rows
    while band.filled < needs.stop:
        count = min(job.feed, band.needed - band.filled)
        for k in range(count):
            targets[k] = band.scratch + job.ring.start + band.slot * job.ring.pitch
            band.slot = band.slot + 1 if band.slot + 1 < job.ring_rows else 0
        feed_rows(job, band, band.filled, count, targets)
        band.filled += count


cdef void feed_rows(Pipeline job, Band *band, Py_ssize_t first, int count, char **targets) noexcept nogil:
    """Runs `count` source rows through the passes that come before the vertical one."""
    cdef char *sources[MAX_ROWS]
    cdef char *rows[MAX_ROWS]
    cdef char *inbox = band.scratch + job.inbox.start
    cdef char *row
    cdef int k
    for k in range(count):
        row = band.plane.source
        row += (job.used_rows[first + k] if job.has_vertical else first + k) * job.rows.source_stride
        sources[k] = inbox + k * job.inbox.pitch if job.horizontal_first else targets[k]
        if job.has_depth:
            rows[k] = row
        elif job.horizontal_first and job.reads_directly:
            sources[k] = row
        else:
            read_row(&job.source, row, sources[k], length_of(band.tile.reads), band.scratch)
    if job.has_depth:
        resample_depth(job, band, rows, sources, count)
    if job.horizontal_first:
        prefetch_past(&band.source, first + count)
        resample_across(job, band, sources, targets, count, &band.source)


cdef void resample_depth(Pipeline job, Band *band, char **rows, char **targets, int count) noexcept nogil:
    """Runs the depth pass. A call to `convolve_rows` costs more than a short row, so evenly spaced rows share one."""
    cdef Entry[MAX_ROWS] entries
    cdef Py_ssize_t[MAX_ROWS][MAX_BATCHED_TAPS] offsets
    cdef PackedWeights packed = job.depth
    cdef const Entry *entry = &job.depth.entries[band.plane.last]
    cdef int k, tap, start = 0, stop
    cdef bint batches = job.reads_directly and entry.ends[0] <= MAX_BATCHED_TAPS
    cdef Py_ssize_t pitch
    cdef char *source
    cdef Prefetcher prefetcher = plane_prefetcher(job, band, rows[0], count) if job.prefetched_stride else idle
    packed.entries = entries
    for k in range(count):
        entries[k], offsets[k][0] = entry[0], 0
        entries[k].offsets = &offsets[k][0] if batches else <Py_ssize_t *>entry.offsets
        for tap in range(entry.ends[0] if batches else 0):
            offsets[k][tap] = entry.offsets[tap] + (rows[k] - rows[0])
            prefetch_l1(rows[0] + offsets[k][tap])
    while start < count:
        stop, pitch = start + 1, targets[min(start + 1, count - 1)] - targets[start]
        while batches and stop < count and targets[stop] - targets[stop - 1] == pitch:
            stop += 1
        source = rows[0 if batches else start]
        convolve_source(job, band, &packed, start, stop - start, source, targets[start], pitch, &prefetcher)
        start = stop


cdef Prefetcher plane_prefetcher(Pipeline job, const Band *band, const char *rows, int count) noexcept nogil:
    """Returns the prefetcher for `count` rows of the depth pass. It treats each plane's rows as one long row."""
    cdef const Entry *entry = &job.depth.entries[band.plane.last]
    cdef Py_ssize_t taps = entry.ends[0], stride = job.prefetched_stride, size = count * job.rows.source_stride
    cdef Py_ssize_t calls = prefetches_in(&job.depth, count, length_of(band.tile.reads) * job.elements)
    cdef Py_ssize_t last = entry.offsets[taps - 1] if taps else 0, later = last + taps * stride
    if not job.prefetches_later_planes:
        return strided_prefetcher(rows + last + max(size, LEAD_BYTES), -stride, size, taps, calls)
    if band.plane.last + 1 < job.geometry.outer[job.geometry.rank - 1].length and entry[1].ends[0]:
        later = entry[1].offsets[entry[1].ends[0] - 1]
    return strided_prefetcher(rows + later, -stride, size, min(taps, (later - last) // stride), calls)


cdef void make_rows(Pipeline job, Band *band, Py_ssize_t y, int count, char *out, Py_ssize_t pitch) noexcept nogil:
    """Makes the finished rows `y` to `y + count`, in the working type."""
    cdef char *sources[MAX_ROWS]
    cdef char *targets[MAX_ROWS]
    cdef char *ring = band.scratch + job.ring.start
    cdef const Entry *entry
    cdef int k
    if job.has_vertical and (job.horizontal_first or not job.has_horizontal):
        resample_down(job, band, y, count, out, pitch)
        return
    for k in range(count):
        sources[k], targets[k] = band.scratch + job.middle.start + k * job.middle.pitch, out + k * pitch
    if not job.has_vertical:
        feed_rows(job, band, y, count, targets)
    elif job.joint:
        for k in range(count):
            fill_ring(job, band, needs_of(job, y + k)[0])
            entry = &job.vertical.packed.entries[y + k]
            convolve_jointly(<PackedShuffles *>band.tile.packed, entry, ring, targets[k], job.source.working)
    else:
        resample_down(job, band, y, count, sources[0], job.middle.pitch)
        resample_across(job, band, sources, targets, count, &band.target)


cdef void resample_down(Pipeline job, Band *band, Py_ssize_t y, int count, char *out, Py_ssize_t pitch) noexcept nogil:
    cdef Py_ssize_t length = job.elements * length_of(band.tile.x if job.horizontal_first else band.tile.reads)
    cdef Py_ssize_t rows, end = y + count
    cdef const Span *needs = needs_of(job, y)
    cdef Prefetcher *prefetcher = &band.target if job.vertical_prefetches_target else &band.source
    cdef const char *base = band.scratch + job.ring.start if job.ring_rows else band.plane.source
    while y < end:
        rows = min(job.step, end - y)
        if job.ring_rows:
            fill_ring(job, band, needs[0])
        if not job.vertical_prefetches_target:
            prefetch_past(prefetcher, needs.stop)
        if job.ring_rows or job.reads_directly:
            job.vertical.run(Span(y, y + rows), base, length, out, pitch, band.scratch, prefetcher, &band.progress)
            round_rows(job, band, &job.vertical.step.params, out, pitch, rows, length)
        else:
            convolve_source(job, band, &job.vertical.packed, y, rows, band.plane.source, out, pitch, prefetcher)
        y, out, needs = y + rows, out + rows * pitch, needs + 1


cdef void resample_across(
    Pipeline job, Band *band, char **sources, char **targets, int count, Prefetcher *prefetcher
) noexcept nogil:
    cdef int k
    cdef const Arithmetic *params = &job.horizontal.step.params
    for k in range(count, (count + job.horizontal.strip - 1) & -job.horizontal.strip):
        sources[k], targets[k] = sources[count - 1], targets[count - 1]
    job.horizontal.run(band.tile, sources, targets, count, band.scratch, prefetcher)
    for k in range(count if params.rounded_to != params.result else 0):
        round_rows(job, band, params, targets[k], 0, 1, job.elements * length_of(band.tile.x))


cdef void convolve_source(
    Pipeline job, const Band *band, const PackedWeights *packed, Py_ssize_t first, int count, char *source,
    char *out, Py_ssize_t pitch, Prefetcher *prefetcher,
) noexcept nogil:
    """Runs a pass whose rows come from the source itself, with no ring."""
    cdef Py_ssize_t length = length_of(band.tile.reads) * job.elements
    cdef int k
    if job.reads_directly:
        convolve_rows(packed, first, first + count, source, length, out, pitch, prefetcher)
    else:
        for k in range(count):
            convolve_staged(job, band, packed[0], packed.entries[first + k], source, out + k * pitch)
    round_rows(job, band, &packed.params, out, pitch, count, length)


cdef void convolve_staged(
    Pipeline job, const Band *band, PackedWeights packed, Entry entry, char *source, char *out
) noexcept nogil:
    cdef const Py_ssize_t *taps = entry.offsets
    cdef char *rows = band.scratch + job.staging.rows.start
    cdef Py_ssize_t k, count, left = length_of(band.tile.reads)
    packed.entries, entry.offsets = &entry, job.staging.offsets
    while left:
        count = min(left, job.staging.pixels)
        for k in range(entry.ends[0]):
            read_row(&job.source, source + taps[k], rows + entry.offsets[k], count, band.scratch)
        convolve_rows(&packed, 0, 1, rows, count * job.elements, out, 0, &idle)
        source += count * job.columns.source_stride
        out, left = out + count * job.elements * size_of(packed.params.result), left - count


cdef inline void round_rows(
    Pipeline job, const Band *band, const Arithmetic *params, char *rows, Py_ssize_t pitch, int count, Py_ssize_t length
) noexcept nogil:
    cdef int k
    for k in range(count if params.rounded_to != params.result else 0):
        round_between_passes(&job.source, job.rounding, params[0], rows + k * pitch, length, band.scratch)
