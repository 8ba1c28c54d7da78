# The state of a warp: what the job fixes, what each map fixes, and a thread's scratch.
#
# Outputs are the lanes of vectors. A result follows from the map and the output's own indices alone, so no window,
# layout or choice of kernel changes a byte.

from libc.stdint cimport int32_t, int64_t, uint8_t

from ..._core.layout cimport MAX_AXES
from ..._tables.borders cimport Border
from ..conv.arithmetic cimport DType
from ..rows.convert cimport Rounding
from ..rows.stages cimport NoData
from ..simd.simd cimport BYTES, UNROLLS

cdef enum:
    # A tile has at most so many outputs, in rows of at most TILE_WIDTH.
    TILE = 512
    TILE_WIDTH = 128
    # A tile's arrays may be overrun by a vector.
    PITCH = TILE + 16
    MAX_RANK = 6
    # The channels that are gathered at once.
    GROUP = 4
    # The index of an output that gets the fill whatever the border.
    NOWHERE = -0x40000000
    # Weights that are multiples of one over this make exact sums of bytes, in int32 and in float32 alike.
    WEIGHT_STEPS = 1 << 14
    # Rounding so many weights moves a byte by under 0.1.
    MAX_ROUNDED_TAPS = 12

cdef enum Filter:
    B_SPLINE, CUBIC, LANCZOS

cdef enum Mode:
    SUM, VOTE, TRANSPOSED, POSITION_GRADIENT, COPY

cdef enum Footprint:
    # The filter is as it is, or widened along the source's axes, or not separable.
    PLAIN, WIDENED, ELLIPSE

cdef enum Found:
    # These bits say whether some lanes have offsets that are safe to read, get the fill, or have taps on a border.
    READABLE = 1
    FILLED = 2
    ON_BORDER = 4


cdef struct Line:
    # One warped axis. The border lies around the `n` samples from position `low` on. An index counts from there.
    Py_ssize_t low, n
    Border border
    # A position that is further than this past the outer samples gets the fill. It is negative if there is no limit.
    double margin
    # The indices that the source array holds.
    Py_ssize_t first_held, held, source_stride
    # The outputs that are wanted, of `m` in all.
    Py_ssize_t start, length, m, target_stride, gradient_stride
    # If `scale` is not negative, an item of the positions stands for ``(item + 1) * scale + shift``.
    double scale, shift


cdef struct Outer:
    # An axis that is not warped.
    Py_ssize_t length, source_stride, target_stride, gradient_stride


cdef struct Field:
    # Positions or displacements, as items of `size` bytes. The last stride is from one coordinate to the next.
    const char *data
    Py_ssize_t entry_stride
    Py_ssize_t[MAX_RANK + 1] strides
    Py_ssize_t[MAX_RANK] lengths
    int size


cdef struct Shuffles:
    # This puts a channel's neighbouring taps two bytes apart, and another such pair between and after them.
    uint8_t[2][BYTES] pairing
    # These make four pixels with no gaps of each block: from four samples of each channel, or a pixel in each lane.
    uint8_t[BYTES] interleaving, closing


cdef struct Setup:
    # The "source" and the "target" are those of the forward warp, also for its gradients.
    Mode mode
    int rank, taps
    Filter filter
    double sharpness
    Line[MAX_RANK] lines
    # A tile's rows run along `lane_axis`, and follow each other along `row_axis`, which is -1 if there is none.
    int lane_axis, row_axis, tile_rows
    Py_ssize_t tiles_across, tiles_down, tiles
    # With a stack, the first outer axis has an entry for each map.
    bint is_stack
    int outer_count
    Outer[MAX_AXES] outer
    Outer channels
    Py_ssize_t component_stride
    DType source, result
    Py_ssize_t source_size, result_size
    bint swaps_source, swaps_target, is_double, is_signed
    Rounding rounding
    # For each channel, the fill as the source would hold it, and its value.
    const char *fill
    double *levels
    bint has_alpha, has_nodata, skips_samples
    double min_alpha
    NoData nodata
    # The map.
    const double *matrices
    Py_ssize_t matrix_stride
    Field positions, displacement
    bint has_horizon, is_blurred
    # The longest step that widens the filter, for an affine map and for any other. They are 1 with no antialiasing.
    double[2] max_steps
    # No filter has more taps on an axis than this, and each of a thread's buffers has `capacity` items of 8 bytes.
    int max_taps
    Py_ssize_t capacity
    Shuffles shuffles


cdef struct Taps:
    # Tap t of an axis is the sample at ``index + t - (counts[axis] - 1) // 2``.
    Footprint footprint
    int[MAX_RANK] counts
    double[3] widths
    # Whether the last axis's weights are rounded to WEIGHT_STEPS.
    bint rounds_weights


cdef struct Layout:
    # How taps are gathered, for `lanes` outputs at a time. Each item becomes a row, of `pitch` values.
    int lanes, pitch, group
    # Either all taps are gathered at once, or only one row of them along the last axis.
    bint is_whole
    # A run is `run_items` neighbouring items, which vectors load and transpose if `by_vector`.
    bint by_vector
    int runs, run_items
    Py_ssize_t *run_offsets
    # The row of an output's first tap and channel, and the rows from there to the next tap or channel.
    int first, channel_step
    int[MAX_RANK] steps
    # The highest offset of a first tap whose runs do not overrun the source.
    Py_ssize_t last_start


cdef struct Lanes:
    # A tile has `rows` of `columns` outputs, each padded to `width` lanes. Other lanes are listed in `places`.
    int n, rows, columns, width
    int64_t[PITCH] places, gradient_places
    int32_t[MAX_RANK][PITCH] index
    # Arrays of float64 hold the working type.
    double[MAX_RANK][PITCH] fraction
    # The slope of the index against the position, which a border may mirror or clamp.
    double[3][PITCH] signs
    # The matrix that takes a tap's distance to the filter's own.
    double[9][PITCH] inverse
    # The offset of the first tap from `anchor`. The two masks are all ones where they hold.
    Py_ssize_t anchor
    int32_t[PITCH] offsets, filled, on_border
    int found


cdef struct Steps:
    # An affine map in fixed point, and the steps from a row's first output to each other.
    bint exist
    int64_t[3][3] matrix
    int32_t[3][TILE_WIDTH] wholes, parts
    int32_t[TILE_WIDTH] offsets


cdef struct Work:
    const Setup *setup
    # These point to the plane, and to the tile's first output.
    char *source
    char *target
    char *gradient
    # The channels that the unit covers.
    Py_ssize_t first_channel, last_channel
    # The entry's map.
    Py_ssize_t entry, lead
    const double *matrix
    bint divides, varies, keeps_signs
    Taps taps
    Layout layout
    double[9] inverse
    Steps steps
    # The tile, its lanes of one footprint where that varies, and those lanes that are on a border.
    Lanes tile, picked, border
    double[MAX_RANK + 1][PITCH] positions
    int32_t[4][PITCH] counts
    # Sums for each channel of a group, and for their validity. Five more rows are spare.
    double[2 * GROUP + 5][PITCH] totals
    double[GROUP * PITCH] pixels, stored
    # Each of these is one of the buffers.
    char *values
    char *companions
    char *raw
    char *weights
    char *slopes
    char *products
    int64_t *tap_offsets

cdef enum:
    # The buffers, with four for `products` and two for run offsets.
    BUFFERS = 12


cdef struct Chunk:
    # `count` lanes from `start` on, which are `n` when padded to whole vectors.
    Work *work
    const Lanes *lanes
    const Taps *taps
    const Layout *layout
    int start, count, n
    # Whether each tap has an offset of its own, as it must on a border.
    bint by_taps


cdef inline int rows_before(const Taps *taps, int axis) noexcept nogil:
    """Returns the taps on earlier axes. Weights and offsets have a row for each tap of each axis in turn."""
    cdef int k, total = 0
    for k in range(axis):
        total += taps.counts[k]
    return total


cdef inline bint next_row(int *tap, const Taps *taps, int axes) noexcept nogil:
    """Counts through the taps of the first `axes`, and returns False after the last."""
    while axes:
        axes -= 1
        tap[axes] += 1
        if tap[axes] < taps.counts[axes]:
            return True
        tap[axes] = 0
    return False


cdef inline bint sums_pairs(const Chunk *chunk) noexcept nogil:
    """Whether the loops for dense uint8 pixels can run, which sum each row of taps in integers."""
    cdef const Setup *setup = chunk.work.setup
    cdef Py_ssize_t channels = setup.channels.length
    if not (UNROLLS and chunk.taps.rounds_weights and chunk.layout.by_vector) or chunk.by_taps:
        return False
    if channels > 1 and setup.channels.source_stride != 1:
        return setup.lines[1].source_stride == 1 and chunk.layout.group == 1
    return setup.lines[1].source_stride == channels and channels <= GROUP and channels != 2


cdef inline Py_ssize_t pixel_bytes(const Setup *setup) noexcept nogil:
    """Returns the bytes of a pixel if its channels are contiguous and fit a lane, or else those of one item."""
    cdef Py_ssize_t size = setup.channels.length * setup.source_size
    return size if size <= 4 and setup.channels.source_stride == setup.source_size else setup.source_size


cdef inline int max_varying_taps(const Setup *setup) noexcept nogil:
    """A footprint that varies is cut off after so many taps, which only the longest diagonal steps would pass."""
    return 2 * <int>(1.5 * setup.max_steps[1] * (setup.taps // 2) + 1)
