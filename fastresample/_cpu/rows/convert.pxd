from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from ...plan cimport Resample
from ..conv.arithmetic cimport DType
from ..simd.simd cimport v_in_order, v_pack, v_pack_either, v_to_integers, v_where_equal, vec

ctypedef fused real:
    float
    double

cdef enum Rule:
    TO_EVEN, AWAY, UP, TO_ZERO


cdef struct Rounding:
    Rule rule
    bint saturates


cdef inline bint rounds_as_cpus_do(Rounding rounding) noexcept nogil:
    return rounding.rule == TO_EVEN and rounding.saturates


cdef inline float float_from_bits(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline uint32_t bits_of(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return bits


cdef inline vec short_integers(vec *v, int size, bint is_signed) noexcept nogil:
    """Rounds ``4 // size`` vectors of floats, and packs them into one vector of `size`-byte integers."""
    cdef int k
    for k in range(4 // size):
        v[k] = v_where_equal(v[k], v[k], v[k], 4) if is_signed else v[k]
        v[k] = v_to_integers(v[k])
    if size == 2:
        return v_in_order(v_pack_either(v[0], v[1], 4, is_signed))
    v[0], v[1] = v_in_order(v_pack(v[0], v[1], 4)), v_in_order(v_pack(v[2], v[3], 4))
    return v_in_order(v_pack_either(v[0], v[1], 2, is_signed))


cdef DType dtype_named(name) except *
cdef Rounding rounding_of(Resample plan) except *
cdef void widen(char *source, DType dtype, real *target, Py_ssize_t n) noexcept nogil
cdef void narrow(real *source, char *target, DType dtype, Py_ssize_t n, Rounding rounding) noexcept nogil
cdef void flip_signs(const char *source, char *target, Py_ssize_t n) noexcept nogil
