"""Interpolating B-splines as filters: each is 1 at zero, 0 at the other whole numbers, and decays geometrically."""

from libc.math cimport fabs, floor, sqrt

cdef enum:
    MAX_ORDER = 5
    # Past this many samples, every coefficient is below 1e-17.
    REACH = 50

# By order, the B-spline coefficients of a unit impulse, from its centre outwards.
cdef double[MAX_ORDER + 1][REACH + 1] COEFFICIENTS


def poles_of(int order):
    """Of the filter that turns samples into coefficients."""
    if order < 4:
        return (sqrt(8) - 3 if order == 2 else sqrt(3) - 2,)
    # With s = z + 1 / z, the sampled B-spline is a quadratic in s.
    middle, spread = (-38, sqrt(1216)) if order == 4 else (-13, sqrt(105))
    return tuple([2 / (s - sqrt(s * s - 4)) for s in (middle + spread, middle - spread)])


cdef void find_coefficients(int order) except *:
    cdef double[4 * REACH + 1] line
    cdef double pole
    cdef int k, last = 4 * REACH
    for k in range(last + 1):
        line[k] = k == 2 * REACH
    for pole in poles_of(order):
        for k in range(1, last + 1):
            line[k] = (1 - pole) * line[k] + pole * line[k - 1]
        for k in range(last - 1, -1, -1):
            line[k] = (1 - pole) * line[k] + pole * line[k + 1]
    for k in range(REACH + 1):
        COEFFICIENTS[order][k] = line[2 * REACH + k]


for order in range(2, MAX_ORDER + 1):
    find_coefficients(order)


cdef double coefficient(int order, double x) noexcept nogil:
    return COEFFICIENTS[order][<int>fabs(x)] if fabs(x) <= REACH else 0


cdef double cardinal(int order, double x) noexcept nogil:
    cdef double[MAX_ORDER + 1] basis
    cdef double total = 0, shifted = fabs(x) + 0.5 * (order + 1), whole = floor(shifted), part = shifted - whole
    cdef int degree, j
    if x == floor(x) or whole > REACH:
        return x == 0
    # De Boor's recurrence: basis[j] is the B-spline that starts at 0, at part + j.
    basis[0] = 1
    for degree in range(1, order + 1):
        basis[degree] = (1 - part) * basis[degree - 1] / degree
        for j in range(degree - 1, 0, -1):
            basis[j] = ((part + j) * basis[j] + (degree + 1 - part - j) * basis[j - 1]) / degree
        basis[0] *= part / degree
    for j in range(order + 1):
        total += basis[j] * COEFFICIENTS[order][<int>fabs(whole - j)]
    return total
