"""The horizontal pass as `convolve_rows` on the columns of a transposed strip of rows. It suits long filters."""

cimport cython

from ..._core.integers cimport Span, clamp, divide_up, length_of, quotient
from ..job cimport Job
from ..simd.simd cimport BYTES, PADDING
from .arithmetic cimport U8, DType, is_float, size_of
from .convolve_rows cimport (
    MAX_OUTPUTS, PackedWeights, convolve_cycles, convolve_rows, max_outputs, min_row, prefetches_in,
)
from .horizontal cimport PACKING_CYCLES, Horizontal, Tile, cut
from .packed_weights cimport Places, pack_weights
from .prefetch cimport Prefetcher
from .transpose cimport columns_to_rows, rows_to_columns

cdef enum:
    # A strip is transposed in subtiles of about this size. With 32 KB, their overlap costs 5% more.
    SUBTILE_BYTES = 128 * 1024
    # A filter is too long to transpose if one output's taps take more bytes of a strip than this.
    MAX_STRIP_BYTES = 2 << 20


cdef double transpose_cycles(DType dtype) noexcept:
    return (3.5 if dtype == U8 else 2.5) * size_of(dtype) / BYTES


@cython.final
cdef class Transposed(Horizontal):
    """Each tile is packed as a list of subtiles, which are transposed one after another."""

    cdef PackedWeights packed
    # The channels that a transpose moves as one item, and the bytes of a source item and of a result item.
    cdef int together, read, written
    # The offsets of the transposed source and result strips in the scratch.
    cdef Py_ssize_t columns_in, columns_out

    cdef bint supports(self) noexcept:
        cdef Py_ssize_t channels = self.step.channels
        cdef Py_ssize_t chunk = min_row(self.step.params.source) * (4 if is_float(self.step.params.product) else 1)
        self.read, self.written = size_of(self.step.params.source), size_of(self.step.params.result)
        self.together = min(channels & -channels, 16 // max(self.read, self.written))
        # A strip has the fewest rows whose columns fill a chunk.
        self.strip = BYTES // (self.together * min(self.read, self.written))
        while self.strip * channels < chunk and self.strip < self.step.rows:
            self.strip *= 2
        cdef bint fits = <double>self.step.table.width * channels * self.strip * self.read < MAX_STRIP_BYTES
        return fits and not (self.step.is_raw or self.step.joint)

    cdef double cost(self) noexcept:
        cdef Py_ssize_t channels = self.step.channels, rows = self.step.rows
        cdef double cycles = convolve_cycles(self.step.params, self.step.taps)
        cycles += transpose_cycles(self.step.params.result)
        cycles += self.step.ratio * transpose_cycles(self.step.params.source)
        cycles = (channels * self.strip * cycles + 12) * divide_up(rows, self.strip) / rows
        self.min_read, self.prefetch_spacing = divide_up(BYTES, channels * self.read), 2
        self.min_written = divide_up(BYTES, channels * self.written)
        # After a vertical pass, a strip has left the cache by the time that it is full.
        return cycles * (1 if self.step.is_first else 1.8) + PACKING_CYCLES * (self.step.taps + 2) / self.step.all_rows

    cdef void pack(self, Job job, Tile *tiles, Py_ssize_t count) except *:
        cdef Py_ssize_t column = self.step.channels * self.strip
        cdef int shared = max_outputs(self.step.params.source, self.step.params.product, 4)
        self.packed = pack_weights(job, &self.step.table, self.step.params, Places(column * self.read, NULL, 0), shared)
        # A transpose touches a whole vector of each row, and that vector must lie within the tile.
        cdef Py_ssize_t min_pixels = divide_up(BYTES, self.step.channels)
        cdef Py_ssize_t k, n, subtiles, max_read = min_pixels, max_written = min_pixels
        cdef Tile *tile
        cdef Tile *subtile
        for k in range(count):
            tile = &tiles[k]
            subtiles = (length_of(tile.reads) * self.read + length_of(tile.x) * self.written) * column
            # Neighbouring subtiles both transpose the halo between them, so it is kept to a sixteenth.
            subtiles = min(divide_up(subtiles, SUBTILE_BYTES), length_of(tile.reads) // (16 * self.step.table.width))
            subtiles = clamp(subtiles, 1, length_of(tile.x) // (min_pixels + 2 * MAX_OUTPUTS))
            tile.packed = cut(job, &self.step.table, tile.x, subtiles)
            for n in range(subtiles):
                subtile = <Tile *>tile.packed + n
                n = clamp(subtile.reads.start, tile.reads.start, tile.reads.stop - min_pixels)
                subtile.reads = Span(n, max(subtile.reads.stop, n))
                max_read, max_written = max(max_read, length_of(subtile.reads)), max(max_written, length_of(subtile.x))
        self.columns_in = job.reserve(max_read * column * self.read + PADDING)
        self.columns_out = job.reserve(max_written * column * self.written + PADDING)

    cdef double prefetch_calls(self, Py_ssize_t pixels) noexcept:
        return <double>prefetches_in(&self.packed, pixels, self.step.channels * self.strip) / self.strip

    cdef void run(
        self, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Prefetcher *prefetcher
    ) noexcept nogil:
        cdef Py_ssize_t items = quotient(self.step.channels, self.together), column = self.step.channels * self.strip
        cdef const Tile *subtile = <Tile *>tile.packed
        cdef char *columns = scratch + self.columns_in
        cdef char *results = scratch + self.columns_out
        while rows > 0:
            rows_to_columns(
                sources, self.strip, (subtile.reads.start - tile.reads.start) * items, length_of(subtile.reads) * items,
                columns, self.together * self.read,
            )
            convolve_rows(
                &self.packed, subtile.x.start, subtile.x.stop, columns - subtile.reads.start * column * self.read,
                column, results, column * self.written, prefetcher,
            )
            columns_to_rows(
                targets, self.strip, (subtile.x.start - tile.x.start) * items, length_of(subtile.x) * items, results,
                self.together * self.written,
            )
            if subtile.x.stop < tile.x.stop:
                subtile += 1
            else:
                subtile, rows = <Tile *>tile.packed, rows - self.strip
                sources, targets = sources + self.strip, targets + self.strip
