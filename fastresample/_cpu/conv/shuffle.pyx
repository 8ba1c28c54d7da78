"""The record of `pick`, the usual horizontal kernel. It finds the cheapest way to load and shuffle a row."""

cimport cython
from libc.stdint cimport INT32_MAX

from ..._core.integers cimport clamp, divide_up, length_of, round_up
from ..simd.simd cimport BYTES, REGISTERS, WINDOWS
from .arithmetic cimport FUSED, SPLIT_PAIRS, WRAPPING, Arithmetic, lane_size, size_of, taps_per_step
from .convolve_shuffle cimport (
    PICKED_ROWS, as_packed, converts_picks, least_reach, most_reach, pick, picked_group, picks_twice,
)
from .horizontal cimport PACKING_CYCLES, HorizontalPass
from .packed_shuffles cimport MOST_STEPS_PER_LOAD, PickedRow, load_size, mean_loads, pack_picks
from .prefetch cimport Ahead
from .windows cimport window_size


cdef double pick_cycles(Arithmetic how, int reach, int steps, double loads) noexcept:
    """For each vector of outputs."""
    cdef double per_step = 0.6 if how.product == FUSED else 0.75
    if how.product == SPLIT_PAIRS:
        per_step = 1.25 if REGISTERS > 16 else 1.5
    per_step += 0.25 * converts_picks(how.source, how.product)
    cdef double per_load = 0.3 + 0.3 * reach if picks_twice(how.source, reach) else 0.5 * reach or 0.3 * WINDOWS
    return loads * (per_load + per_step * steps) + 0.8


@cython.no_gc
cdef class Shuffle(Horizontal):
    cdef bint supports(self) noexcept:
        cdef const HorizontalPass *step = &self.step
        # Shuffles need 8 bytes of table or more for each tap of each element: too much for a few long rows.
        cdef bint fits = step.channels * step.table.taps < (1 << 17) * min(step.all_rows, 16) and step.taps < 256
        fits &= step.table.reads.stop * step.channels < INT32_MAX // 8
        return step.joint or (fits and step.how.product != WRAPPING and not 0 < step.how.block < step.table.width)

    cdef double cost(self) noexcept:
        cdef const HorizontalPass *step = &self.step
        cdef Arithmetic how = as_packed(step.how)
        cdef Span x = Span(0, step.table.outputs)
        cdef PickedRow row = PickedRow(&step.table, how, step.channels, step.spacing, x, step.table.reads, 0)
        cdef double loads, cycles, least = 1e300, vectors = <double>step.channels * lane_size(how.source) / BYTES
        cdef double waste = <double>round_up(step.rows, PICKED_ROWS) / step.rows
        cdef int steps, turn, taps = taps_per_step(how.product)
        cdef Py_ssize_t pixel = step.channels * size_of(how.source)
        cdef bint is_settled = False
        for turn in range(most_reach(how.source) + 1 - least_reach(how.source)):
            # The cheapest loads come first.
            row.reach = (turn + 1) % (most_reach(how.source) + 1)
            if picks_twice(how.source, row.reach) and length_of(row.reads) * pixel < window_size(row.reach):
                continue
            steps = clamp(<Py_ssize_t>(step.taps / taps + 0.999), 1, MOST_STEPS_PER_LOAD)
            while steps and not is_settled:
                loads = mean_loads(&row, steps)
                cycles = vectors * waste * pick_cycles(how, row.reach, steps, loads)
                # A tap of a vector of shuffles takes five times as long to pack as one of an output does.
                cycles += vectors * loads * 5 * PACKING_CYCLES * (steps * taps + 1) / step.all_rows
                if cycles < least:
                    least, self.steps_per_load, self.reach, self.loads = cycles, steps, row.reach, loads
                # Fewer steps are quicker only if few outputs would then need a second load.
                is_settled, steps = loads == 1 and (steps == 1 or step.taps > (steps - 0.9) * taps), steps - 1
        self.footprint = vectors * self.loads * load_size(self.steps_per_load, self.reach, how.source, how.product)
        self.strip, self.fetches_by_offsets = PICKED_ROWS, True
        self.least_read = divide_up(window_size(self.reach), pixel)
        self.least_written = divide_up(picked_group(how.source, how.product), step.channels)
        return least

    cdef Picks pack_outputs(self, Job job, const Tile *tile, Span x) except *:
        cdef const HorizontalPass *step = &self.step
        cdef Arithmetic how = as_packed(step.how)
        cdef PickedRow row = PickedRow(&step.table, how, step.channels, step.spacing, x, tile.reads, self.reach)
        return pack_picks(job, &row, self.steps_per_load, self.loads)

    cdef void pack(self, Job job, Tile *tiles, Py_ssize_t count) except *:
        cdef Picks *picks = <Picks *>job.allocate(count * sizeof(Picks))
        cdef Py_ssize_t k
        for k in range(count):
            picks[k], tiles[k].packed = self.pack_outputs(job, &tiles[k], tiles[k].x), &picks[k]

    cdef double fetches(self, Py_ssize_t pixels) noexcept:
        cdef int group = picked_group(self.step.how.source, self.step.how.product)
        return <double>divide_up(pixels * self.step.channels, group) / PICKED_ROWS

    cdef void run(
        self, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Ahead *ahead
    ) noexcept nogil:
        pick(<Picks *>tile.packed, &self.step.how, sources, targets, rows, ahead)
