"""The horizontal pass on float32 pixels of three or four channels. Each 16-byte block holds a pixel of its own row.

A tap is then a plain load and a broadcast weight, with no shuffle. Two neighbouring outputs share their loads.
"""

cimport cython
from libc.math cimport fmaf
from libc.string cimport memcpy

from ..._core.integers cimport Span, divide_up
from ..._tables.taps cimport TapTable, source_span
from ..job cimport Job
from ..simd.simd cimport opaque, v_fused, v_load_blocks, v_splat, v_store_blocks, v_zero, vec
from .arithmetic cimport F32, FUSED
from .convolve_rows cimport Entry
from .horizontal cimport PACKING_CYCLES, Horizontal, Tile
from .packed_weights cimport Places, pack_weights
from .prefetch cimport Prefetcher, prefetch
from .transpose cimport BLOCKS

cdef enum:
    VECTORS = 4
    ROWS = VECTORS * BLOCKS


cdef struct Cursor:
    const Py_ssize_t *offsets
    const char *weights


cdef inline void add_run(vec *sums, const char **rows, Cursor *at, const Py_ssize_t *end, int outputs) noexcept nogil:
    cdef vec samples
    cdef int k, output
    while at.offsets < end:
        for k in range(VECTORS):
            samples = v_load_blocks(rows[k] + at.offsets[0], rows[ROWS - VECTORS + k] + at.offsets[0])
            for output in range(outputs):
                sums[output * VECTORS + k] = v_fused(
                    sums[output * VECTORS + k], samples, v_splat(at.weights + 4 * output, 4), 4
                )
        at.offsets, at.weights = <const Py_ssize_t *>opaque(at.offsets + 1), at.weights + 4 * outputs


cdef inline void convolve_entry(
    const Entry *entry, const char **rows, char **targets, Py_ssize_t x, Py_ssize_t pixel, int outputs
) noexcept nogil:
    cdef Cursor at = Cursor(entry.offsets, entry.weights)
    cdef vec[2 * VECTORS] sums
    cdef int k, output
    for k in range(2 * VECTORS):
        sums[k] = v_zero()
    add_run(sums, rows, &at, entry.offsets + entry.ends[0], 1)
    if outputs == 2:
        add_run(sums, rows, &at, entry.offsets + entry.ends[1], 2)
        add_run(sums + VECTORS, rows, &at, entry.offsets + entry.ends[2], 1)
    for output in range(outputs):
        for k in range(VECTORS):
            v_store_blocks(targets[k] + x, targets[ROWS - VECTORS + k] + x, sums[output * VECTORS + k])
        x += pixel


cdef void convolve_exactly(const Entry *entry, const char *row, char *target) noexcept nogil:
    """Makes RGB pixels at the end of a row, where a block would overrun it."""
    cdef float[2][3] sums = [[0, 0, 0], [0, 0, 0]]
    cdef float[3] samples
    cdef const float *weight = <const float *>entry.weights
    cdef int c, tap, output
    for tap in range(entry.ends[2 * entry.outputs - 2]):
        memcpy(samples, row + entry.offsets[tap], sizeof(samples))
        for output in range(entry.outputs == 2 and tap >= entry.ends[1], 1 + (tap >= entry.ends[0])):
            for c in range(3):
                sums[output][c] = fmaf(weight[0], samples[c], sums[output][c])
            weight += 1
    memcpy(target, sums, entry.outputs * sizeof(samples))


@cython.final
cdef class PixelBlocks(Horizontal):
    cdef const Entry *entries

    cdef bint supports(self) noexcept:
        cdef bint suits = self.step.params.source == F32 and self.step.params.product == FUSED and BLOCKS <= 2
        suits &= self.step.channels in (3, 4) and not (self.step.is_raw or self.step.joint)
        return suits and not 0 < self.step.params.block < self.step.table.width

    cdef double cost(self) noexcept:
        cdef double cycles = (4 * self.step.taps + 14) * divide_up(self.step.rows, ROWS) / self.step.rows
        self.strip = ROWS
        return cycles + PACKING_CYCLES * (self.step.taps + 2) / self.step.all_rows

    cdef void pack(self, Job job, Tile *tiles, Py_ssize_t count) except *:
        cdef Places places = Places(4 * self.step.channels, NULL, 0)
        cdef const TapTable *table = &self.step.table
        cdef Py_ssize_t k, i, last
        self.entries = pack_weights(job, table, self.step.params, places, 2).entries
        for k in range(count):
            # A tile records the first entry whose blocks could overrun its rows.
            i = tiles[k].x.start if self.step.channels == 3 else tiles[k].x.stop
            while i < tiles[k].x.stop:
                last = i + self.entries[i].outputs - 1
                if last + 1 == tiles[k].x.stop or source_span(table, Span(i, last + 1)).stop == tiles[k].reads.stop:
                    break
                i = last + 1
            tiles[k].packed = <void *>(self.entries + i)

    cdef double prefetch_calls(self, Py_ssize_t pixels) noexcept:
        return <double>pixels / (ROWS * self.entries[self.step.table.outputs // 4 * 2].outputs)

    cdef void run(
        self, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Prefetcher *prefetcher
    ) noexcept nogil:
        cdef Py_ssize_t k, x, pixel = 4 * self.step.channels
        cdef const Entry *entry
        cdef const Entry *end = self.entries + tile.x.stop
        cdef const Entry *safe_end = <const Entry *>tile.packed
        cdef const char *starts[ROWS]
        while rows > 0:
            for k in range(ROWS):
                starts[k] = sources[k] - tile.reads.start * pixel
            entry, x = self.entries + tile.x.start, 0
            while entry < safe_end:
                prefetch(prefetcher)
                if entry.outputs == 2:
                    convolve_entry(entry, starts, targets, x, pixel, 2)
                else:
                    convolve_entry(entry, starts, targets, x, pixel, 1)
                entry, x = entry + entry.outputs, x + entry.outputs * pixel
            while entry < end:
                for k in range(ROWS):
                    convolve_exactly(entry, sources[k] - tile.reads.start * pixel, targets[k] + x)
                entry, x = entry + entry.outputs, x + entry.outputs * pixel
            sources, targets, rows = sources + ROWS, targets + ROWS, rows - ROWS
