"""The `Shuffle` kernel, the usual horizontal one. It finds the cheapest way to run `convolve_shuffle` on a row."""

cimport cython
from libc.stdint cimport INT32_MAX

from ..._core.integers cimport clamp, divide_up, length_of, round_up
from ..simd.simd cimport BYTES, REGISTERS, WINDOWS
from .arithmetic cimport FUSED, SPLIT_PAIRS, WRAPPING, Arithmetic, lane_size, size_of, taps_per_step
from .convolve_shuffle cimport (
    SHUFFLED_ROWS, as_packed, converts_samples, convolve_shuffle, max_permute_width, min_permute_width, shuffles_twice,
    stored_group,
)
from .horizontal cimport PACKING_CYCLES, HorizontalPass
from .packed_shuffles cimport MAX_STEPS_PER_LOAD, ShuffledRow, load_size, mean_loads, pack_shuffles
from .prefetch cimport Prefetcher
from .windows cimport window_size


cdef double shuffle_cycles(Arithmetic params, int width, int steps, double loads) noexcept:
    """Returns the estimated cycles per vector of outputs."""
    cdef double per_step = 0.6 if params.product == FUSED else 0.75
    if params.product == SPLIT_PAIRS:
        per_step = 1.25 if REGISTERS > 16 else 1.5
    per_step += 0.25 * converts_samples(params.source, params.product)
    cdef double per_load = 0.3 + 0.3 * width if shuffles_twice(params.source, width) else 0.5 * width or 0.3 * WINDOWS
    return loads * (per_load + per_step * steps) + 0.8


@cython.no_gc
cdef class Shuffle(Horizontal):
    cdef bint supports(self) noexcept:
        cdef const HorizontalPass *step = &self.step
        # Shuffles need 8 bytes of table or more for each tap of each element: too much for a few long rows.
        cdef bint fits = step.channels * step.table.taps < (1 << 17) * min(step.all_rows, 16) and step.taps < 256
        fits &= step.table.reads.stop * step.channels < INT32_MAX // 8
        return step.joint or (fits and step.params.product != WRAPPING and not 0 < step.params.block < step.table.width)

    cdef double cost(self) noexcept:
        cdef const HorizontalPass *step = &self.step
        cdef Arithmetic params = as_packed(step.params)
        cdef Span x = Span(0, step.table.outputs)
        cdef ShuffledRow row = ShuffledRow(&step.table, params, step.channels, step.spacing, x, step.table.reads, 0)
        cdef double loads, cycles, vectors = <double>step.channels * lane_size(params.source) / BYTES
        cdef double min_cycles = 1e300, waste = <double>round_up(step.rows, SHUFFLED_ROWS) / step.rows
        cdef int steps, turn, width, taps = taps_per_step(params.product)
        cdef Py_ssize_t pixel = step.channels * size_of(params.source)
        cdef bint is_settled = False
        for turn in range(max_permute_width(params.source) + 1 - min_permute_width(params.source)):
            # The cheapest loads come first.
            row.permute_width = width = (turn + 1) % (max_permute_width(params.source) + 1)
            if shuffles_twice(params.source, width) and length_of(row.reads) * pixel < window_size(width):
                continue
            steps = clamp(<Py_ssize_t>(step.taps / taps + 0.999), 1, MAX_STEPS_PER_LOAD)
            while steps and not is_settled:
                loads = mean_loads(&row, steps)
                cycles = vectors * waste * shuffle_cycles(params, width, steps, loads)
                # Packing a tap for a vector of shuffles takes five times as long as for one output of `convolve_rows`.
                cycles += vectors * loads * 5 * PACKING_CYCLES * (steps * taps + 1) / step.all_rows
                if cycles < min_cycles:
                    min_cycles, self.steps_per_load, self.permute_width, self.loads = cycles, steps, width, loads
                # Fewer steps are quicker only if few outputs would then need a second load.
                is_settled, steps = loads == 1 and (steps == 1 or step.taps > (steps - 0.9) * taps), steps - 1
        steps, width = self.steps_per_load, self.permute_width
        self.footprint = vectors * self.loads * load_size(steps, width, params.source, params.product)
        self.strip, self.prefetches_by_offsets = SHUFFLED_ROWS, True
        self.min_read = divide_up(window_size(width), pixel)
        self.min_written = divide_up(stored_group(params.source, params.product), step.channels)
        return min_cycles

    cdef PackedShuffles pack_outputs(self, Job job, const Tile *tile, Span x) except *:
        cdef const HorizontalPass *step = &self.step
        cdef ShuffledRow row = ShuffledRow(
            &step.table, as_packed(step.params), step.channels, step.spacing, x, tile.reads, self.permute_width
        )
        return pack_shuffles(job, &row, self.steps_per_load, self.loads)

    cdef void pack(self, Job job, Tile *tiles, Py_ssize_t count) except *:
        cdef PackedShuffles *packed = <PackedShuffles *>job.allocate(count * sizeof(PackedShuffles))
        cdef Py_ssize_t k
        for k in range(count):
            packed[k], tiles[k].packed = self.pack_outputs(job, &tiles[k], tiles[k].x), &packed[k]

    cdef double prefetch_calls(self, Py_ssize_t pixels) noexcept:
        cdef int group = stored_group(self.step.params.source, self.step.params.product)
        return <double>divide_up(pixels * self.step.channels, group) / SHUFFLED_ROWS

    cdef void run(
        self, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Prefetcher *prefetcher
    ) noexcept nogil:
        convolve_shuffle(<PackedShuffles *>tile.packed, &self.step.params, sources, targets, rows, prefetcher)
