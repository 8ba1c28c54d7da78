from ..._core.integers cimport Span, magnitude
from ...plan cimport Resample
from ..conv.arithmetic cimport Arithmetic, DType, size_of
from ..job cimport CACHE_LINE, Job
from .convert cimport Rounding
from .copy cimport Copier, Strides
from .stages cimport Stages

cdef enum:
    MAX_FACTORS = 4
    # Rows are converted this many elements at a time, so that each stage finds them in the cache.
    CHUNK = 1024
    # The number of lookup table items in one unrolled iteration, and in one store.
    LOOKED_UP = 16
    GROUP = 4


cdef struct Scatter:
    # These hold the offset of each row, and of each pixel in a row, in a target that is cut into patches.
    const Py_ssize_t *rows
    const Py_ssize_t *columns
    # A row of a patch has this many pixels, which are strided as in any row.
    Py_ssize_t run
    # Each item is stored `copies` times, `copy_stride` bytes apart.
    Py_ssize_t copies, copy_stride


cdef struct Rows:
    # One side of a job: the source or the target.
    DType stored, working
    Py_ssize_t channels, chunk_pixels, pixel_stride
    # The copier moves items between the array and a contiguous row. A dense array needs no such copy.
    Copier copier
    bint is_dense
    # Whether the passes could use the array's rows as they are.
    bint is_plain
    Stages stages
    # The offsets of two scratch rows, of one chunk each.
    Py_ssize_t raw, spare
    # Only a target uses the fields below.
    Rounding rounding
    int factor_count
    double[MAX_FACTORS] factors
    const char *lookup
    Scatter scatter


cdef inline bint has_stages(const Rows *rows) noexcept nogil:
    return rows.stages.has_alpha or rows.stages.has_light or rows.stages.has_nodata


cdef inline bint has_few_gaps(const Rows *rows) noexcept nogil:
    """Whether a row uses each cache line from its first to its last."""
    return magnitude(rows.pixel_stride) <= rows.channels * size_of(rows.stored) + CACHE_LINE


cdef void describe_rows(
    Rows *rows, Job job, bint is_target, DType stored, DType working, Py_ssize_t channels, Strides strides,
    Resample plan,
) except *
cdef int loaded_as(const Rows *rows) noexcept
cdef void read_row(const Rows *rows, char *source, char *target, Py_ssize_t pixels, char *scratch) noexcept nogil
cdef void write_row(const Rows *rows, char *source, char *target, Py_ssize_t pixels, char *scratch) noexcept nogil
cdef void write_scattered(
    const Rows *rows, char *source, char *target, Span x, Py_ssize_t lead, char *scratch
) noexcept nogil
cdef void round_between_passes(
    const Rows *rows, Rounding rounding, Arithmetic params, char *row, Py_ssize_t n, char *scratch
) noexcept nogil
