from ..._core.integers cimport Span
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..kernels.ahead cimport Ahead
from ..kernels.arithmetic cimport Arithmetic, Kind
from ..kernels.pick cimport Picks
from ..kernels.slide cimport Slide
from ..kernels.weigh cimport Sums

cdef enum Method:
    # `pick`, for few taps; with `slide_along` for the middle of a row, where that can.
    BY_SHUFFLE
    # `weigh` on the columns of a transposed strip, for many.
    BY_TRANSPOSE
    # `weigh` on each pixel's channels, where they fill vectors or there is only a row or two.
    BY_PIXEL
    # `weigh_by_lookup`, for a lone row of a few channels.
    BY_LOOKUP

cdef enum:
    # The most rows that are handled at once.
    MOST_ROWS = 64
    # A strip is transposed in pieces of about this size. With 32 KB, their overlap costs 5% more.
    PIECE_BYTES = 128 * 1024
    # A filter is too long to transpose if one output's taps take more.
    MOST_STRIP_BYTES = 2 << 20
    # To make a vector of floats in scratch from narrower items.
    WIDENING_CYCLES = 2
    # To make a vector in scratch from pixels with gaps.
    CLOSING_CYCLES = 6
    # To pack one tap of an output for `weigh`. A tap of a vector of shuffles takes five times as many.
    PACKING_CYCLES = 5
    # Counting each channel as one. More repay packing.
    MOST_LOOKED_UP_ROWS = 2


cdef struct Tile:
    # Output pixels, and the source pixels that they read.
    Span x, reads
    # Outputs that slide, if any. `picks` makes those before them, and `last_picks` those after.
    Slide slide
    Picks picks, last_picks
    # A tile is transposed a piece at a time.
    Tile *pieces
    Py_ssize_t piece_count


cdef struct Horizontal:
    TapTable table
    Arithmetic how
    # The rows are those of all planes.
    Py_ssize_t channels, rows
    # The items from one source pixel to the next. Only shuffles can skip a gap, such as RGB's in RGBA.
    Py_ssize_t spacing
    Method method
    int steps_per_load, reach
    double loads
    bint slides
    # The rows that the method takes at once, and its estimated cycles for an output pixel.
    int strip
    double cycles
    Sums sums
    # The channels that a transpose moves as one item.
    int together
    # Where the transposed strips are in the scratch.
    Py_ssize_t columns_in, columns_out


cdef double weigh_cycles(Arithmetic how, double taps) noexcept
cdef Horizontal plan_horizontal(
    TapTable table, Arithmetic how, Py_ssize_t channels, Py_ssize_t rows, Py_ssize_t planes, bint is_first, bint joint,
    Kind unconverted, Py_ssize_t spacing,
) noexcept
cdef double horizontal_footprint(const Horizontal *plan, double ratio) noexcept
cdef Tile *cut(Job job, const TapTable *table, Span x, Py_ssize_t count) except NULL
cdef void pack_horizontal(Job job, Horizontal *plan, Tile *tiles, Py_ssize_t count) except *
cdef bint horizontal_reads_within(const Horizontal *plan, Py_ssize_t pixels) noexcept
cdef bint horizontal_writes_within(const Horizontal *plan, Py_ssize_t pixels) noexcept
cdef double horizontal_fetches(const Horizontal *plan, Py_ssize_t pixels) noexcept
cdef void run_horizontal(
    const Horizontal *plan, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Ahead *ahead
) noexcept nogil
