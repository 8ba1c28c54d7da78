"""The horizontal pass as `convolve_rows` on each pixel's channels. It suits wide pixels, or very few rows."""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX

from ..._core.integers cimport Span, round_up
from ..job cimport Job
from .arithmetic cimport is_float, size_of
from .convolve_rows cimport PackedWeights, convolve_cycles, convolve_rows, max_outputs, min_row, prefetches_in
from .horizontal cimport PACKING_CYCLES, Horizontal, Tile
from .packed_weights cimport Places, pack_weights
from .prefetch cimport Prefetcher


@cython.final
cdef class PerPixel(Horizontal):
    cdef PackedWeights packed

    cdef bint supports(self) noexcept:
        return not (self.step.is_raw or self.step.joint)

    cdef double cost(self) noexcept:
        cdef Py_ssize_t channels = self.step.channels, min_items = min_row(self.step.params.source)
        cdef Py_ssize_t chunk = min_items * (4 if is_float(self.step.params.product) else 1)
        # A single vector is bound by the latency of its sum, so it is no quicker than four.
        cdef Py_ssize_t padded = round_up(channels, chunk if channels >= chunk or self.step.taps > 4 else min_items)
        self.min_read = self.min_written = 0 if channels >= min_items else PY_SSIZE_T_MAX
        cdef double packing = PACKING_CYCLES * (self.step.taps + 2) / self.step.all_rows
        return padded * convolve_cycles(self.step.params, self.step.taps) + 8 + packing

    cdef void pack(self, Job job, Tile *tiles, Py_ssize_t count) except *:
        cdef Places places = Places(self.step.channels * size_of(self.step.params.source), NULL, 0)
        # A pixel too narrow for a vector spills into the next, so pixels must be written in order.
        cdef int shared = 1 if self.min_written else max_outputs(self.step.params.source, self.step.params.product, 4)
        self.packed = pack_weights(job, &self.step.table, self.step.params, places, shared)

    cdef double prefetch_calls(self, Py_ssize_t pixels) noexcept:
        return prefetches_in(&self.packed, pixels, self.step.channels)

    cdef void run(
        self, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Prefetcher *prefetcher
    ) noexcept nogil:
        cdef Py_ssize_t k, channels = self.step.channels, pitch = channels * size_of(self.step.params.result)
        cdef Py_ssize_t skipped = tile.reads.start * channels * size_of(self.step.params.source)
        cdef Span x = tile.x
        for k in range(rows):
            convolve_rows(&self.packed, x.start, x.stop, sources[k] - skipped, channels, targets[k], pitch, prefetcher)
