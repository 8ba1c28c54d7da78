# The footprint of an antialiasing filter, from a map's Jacobian. `plan.Warp` gives the rule.
#
# Matrices are 3 x 3 by rows, of which `rank` rows and columns are used. Nothing here branches on a value, so that a
# loop over outputs vectorises.

from libc.math cimport fabs, fabsf, sqrt, sqrtf

from ..rows.convert cimport real


cdef inline real root_of(real x) noexcept nogil:
    return sqrtf(x) if real is float else sqrt(x)


cdef inline real absolute(real x) noexcept nogil:
    return fabsf(x) if real is float else fabs(x)


cdef inline real adjugate(const real *m, real *out, int rank) noexcept nogil:
    """Also returns the determinant."""
    cdef int i, j
    if rank == 2:
        out[0], out[1], out[3], out[4] = m[4], -m[1], -m[3], m[0]
        return m[0] * m[4] - m[1] * m[3]
    for i in range(3):
        for j in range(3):
            out[3 * j + i] = (
                m[(i + 1) % 3 * 3 + (j + 1) % 3] * m[(i + 2) % 3 * 3 + (j + 2) % 3]
                - m[(i + 1) % 3 * 3 + (j + 2) % 3] * m[(i + 2) % 3 * 3 + (j + 1) % 3]
            )
    return m[0] * out[0] + m[1] * out[3] + m[2] * out[6]


cdef inline void square_root(real *m, real *inverse, int rank) noexcept nogil:
    """Replaces a symmetric matrix whose eigenvalues are at least 1 by its root. Three axes take Denman and Beavers'."""
    cdef real[9] first, second
    cdef real a, b, half = 0.5
    cdef int k
    if rank == 2:
        a = root_of(max(m[0] * m[4] - m[1] * m[3], <real>1))
        b = <real>1 / (root_of(m[0] + m[4] + a + a) * a)
        inverse[0], inverse[1], inverse[3], inverse[4] = (m[4] + a) * b, -m[1] * b, -m[3] * b, (m[0] + a) * b
        m[0], m[1], m[3], m[4] = inverse[4] * a, -inverse[1] * a, -inverse[3] * a, inverse[0] * a
        return
    for k in range(9):
        inverse[k] = k % 4 == 0
    for _ in range(13):
        a, b = half / adjugate(m, first, 3), half / adjugate(inverse, second, 3)
        for k in range(9):
            m[k], inverse[k] = half * m[k] + b * second[k], half * inverse[k] + a * first[k]


cdef inline real squared_footprint(
    real *jacobian, real max_step, bint is_blurred, real *out, real *slant, int rank
) noexcept nogil:
    """Returns 0 if the filter stays as it is. `slant` is 0 if it is widened only along the source's axes."""
    cdef real[9] cofactors
    cdef real[3] widths
    cdef real length, factor, squared, row, left, growth = 0, zero = 0, one = 1, noise = 2e-5, huge = 1e30
    cdef int i, j, k
    slant[0] = 0
    for j in range(rank):
        length = 0
        for i in range(rank):
            length += jacobian[3 * i + j] * jacobian[3 * i + j]
        factor = max_step / root_of(max(length, max_step * max_step))
        for i in range(rank):
            jacobian[3 * i + j] = jacobian[3 * i + j] * factor if length < huge else zero
    squared = adjugate(jacobian, cofactors, rank)
    squared *= squared
    for i in range(rank):
        length = row = 0
        for j in range(rank):
            length += cofactors[3 * j + i] * cofactors[3 * j + i]
            row += jacobian[3 * i + j] * jacobian[3 * i + j]
            out[3 * i + j] = 0
        length = squared / length
        length = length if length < row else row
        widths[i] = length if length > one + noise else one
        out[4 * i] = one if is_blurred else widths[i]
        growth += out[4 * i] - one
    for j in range(rank):
        length = 0
        for i in range(rank):
            length += cofactors[3 * j + i] * cofactors[3 * j + i] * widths[i]
        left = one - length / squared
        left = left if left > noise else zero
        slant[0] += left
        for i in range(rank):
            for k in range(rank):
                out[3 * i + k] += left * (jacobian[3 * i + j] * jacobian[3 * k + j])
    return growth + slant[0]


cdef inline int taps_across(const real *footprint, int axis, int taps, int max_taps, int rank) noexcept nogil:
    """Returns an even number of taps that holds the footprint on one axis."""
    cdef real reach = 0
    cdef int j
    for j in range(rank):
        reach += absolute(footprint[3 * axis + j])
    reach = reach * <real>(taps // 2) + <real>0.99999
    return 2 * <int>(reach if reach < <real>(max_taps // 2) else <real>(max_taps // 2))
