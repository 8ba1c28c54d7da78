from libc.stdint cimport uint8_t, uint64_t

from ...plan cimport Resample
from ..simd.simd cimport BYTES
from .convert cimport real

cdef enum:
    # Shorter polynomials get leading zeros.
    DECODE_TERMS = 7
    ENCODE_TERMS = 9


cdef struct Light:
    double full
    bint skips_alpha, by_polynomial
    float[DECODE_TERMS] decode
    float[ENCODE_TERMS] encode


cdef struct NoData:
    double value, low, high, below, above, min_valid
    # The bits of the plan's `NoData.integer`, or 0 if it has none.
    uint64_t integer


cdef struct AlphaShuffle:
    # Shuffling by `index` and ORing `ones` puts each pixel's alpha in its colour lanes, and 1 in its alpha lane. They
    # are set only if `by_vector`, which means that a window holds whole pixels.
    bint by_vector
    uint8_t[BYTES] index, ones


cdef struct Stages:
    bint has_alpha, has_light, has_nodata, by_reciprocal
    double min_alpha
    AlphaShuffle alpha
    Light light
    NoData nodata


cdef NoData nodata_of(nodata) except *
cdef void read_stages(Stages *stages, Resample plan, Py_ssize_t channels, int size) except *
cdef void write_rgba(const float *source, char *target, Py_ssize_t pixels, const Stages *stages) noexcept nogil
cdef void read_rgba(const char *source, float *target, Py_ssize_t pixels, AlphaShuffle alpha) noexcept nogil
cdef void premultiply(real *row, Py_ssize_t pixels, Py_ssize_t channels, const Stages *stages, bint undo) noexcept nogil
cdef void premultiply_bytes(
    const uint8_t *source, uint8_t *target, Py_ssize_t pixels, Py_ssize_t channels, bint undo
) noexcept nogil
cdef void decode_bytes(const char *source, float *target, Py_ssize_t n, const Light *light) noexcept nogil
cdef void convert_light(
    real *row, Py_ssize_t pixels, Py_ssize_t channels, const Light *light, real *spare, bint undo
) noexcept nogil
cdef void separate_neighbours(const uint64_t *items, double *values, Py_ssize_t n, NoData nodata) noexcept nogil
cdef void pair_with_validity(const real *source, real *pairs, Py_ssize_t n, real nodata) noexcept nogil
cdef void divide_by_validity(const real *pairs, real *target, Py_ssize_t n, NoData nodata) noexcept nogil
