"""The filters' shapes."""

from libc.math cimport M_PI, cos, floor, rint, sin, sqrt

from .wide cimport wide_void

from math import factorial

cdef enum:
    SINE_TERMS = 12
    MAX_ORDER = 5
    # Past this many samples, every coefficient of a spline is below 1e-17.
    SPLINE_REACH = 50

cdef double[SINE_TERMS] SINE_SERIES = [(-1 if k % 2 else 1) / float(factorial(2 * k + 1)) for k in range(SINE_TERMS)]
# For each order, this holds the B-spline coefficients of a unit impulse, from its centre outwards.
cdef double[MAX_ORDER + 1][SPLINE_REACH + 1] IMPULSE_RESPONSE


cdef inline double box(double x) noexcept nogil:
    return 1.0 if -0.5 < x <= 0.5 else 0.0


cdef inline double linear(double x) noexcept nogil:
    return max(1 - fabs(x), 0.0)


cdef inline double cubic(double x) noexcept nogil:
    x = fabs(x)
    if x < 1:
        return (1.5 * x - 2.5) * x * x + 1
    return (((x - 5) * x + 8) * x - 4) * -0.5 if x < 2 else 0


cdef inline double sin_pi(double x) noexcept nogil:
    """``sin(pi * x)`` by its series. The C library's last bit depends on the CPU, and our results may not."""
    cdef double whole = rint(x), angle = (x - whole) * M_PI, total = 0
    cdef int k
    for k in range(SINE_TERMS - 1, -1, -1):
        total = total * (angle * angle) + SINE_SERIES[k]
    return -angle * total if 2 * rint(0.5 * whole) != whole else angle * total


cdef inline double sinc(double x) noexcept nogil:
    return sin_pi(x) / (x * M_PI) if x else 1


cdef inline double hamming(double x) noexcept nogil:
    return sinc(x) * (0.54 + 0.46 * sin_pi(0.5 - x)) if fabs(x) < 1 else 0


cdef inline double lanczos(double x, double lobes) noexcept nogil:
    return sinc(x) * sinc(x / lobes) if fabs(x) < lobes else 0


cdef inline double mks2013(double x) noexcept nogil:
    """John Costella's Magic Kernel Sharp, in its 2013 and (below) 2021 forms. They round as Pillow's do."""
    x = fabs(x)
    if x < 0.5:
        return 17.0 / 16 - 7.0 / 4 * (x * x)
    if x < 1.5:
        return (1 - x) * (7.0 / 4 - x)
    return -1.0 / 8 * ((x - 2.5) * (x - 2.5)) if x < 2.5 else 0


cdef inline double mks2021(double x) noexcept nogil:
    x = fabs(x)
    if x < 0.5:
        return 577.0 / 576 - 239.0 / 144 * (x * x)
    if x < 1.5:
        return 35.0 / 36 * (x - 1) * (x - 239.0 / 140)
    if x < 2.5:
        return 1.0 / 6 * (x - 2) * (65.0 / 24 - x)
    if x < 3.5:
        return 1.0 / 36 * (x - 3) * (x - 15.0 / 4)
    return -1.0 / 288 * ((x - 4.5) * (x - 4.5)) if x < 4.5 else 0


cdef inline double pillow_sinc(double x) noexcept nogil:
    """Pillow's sinc, which unlike ours leaves about 1e-17 at whole numbers."""
    return sin(x * M_PI) / (x * M_PI) if x != 0 else 1


cdef inline double pillow_lanczos3(double x) noexcept nogil:
    return pillow_sinc(x) * pillow_sinc(x / 3) if -3 <= x < 3 else 0


cdef inline double pillow_hamming(double x) noexcept nogil:
    if x == 0:
        return 1
    return pillow_sinc(x) * (<float>0.54 + <float>0.46 * cos(x * M_PI)) if fabs(x) < 1 else 0


cdef tuple poles_of(int order):
    """The poles of the recursive filter that turns samples into B-spline coefficients."""
    if order < 4:
        return (sqrt(8) - 3 if order == 2 else sqrt(3) - 2,)
    # With s = z + 1 / z, the sampled B-spline is a quadratic in s.
    middle, spread = (-38, sqrt(1216)) if order == 4 else (-13, sqrt(105))
    return tuple([2 / (s - sqrt(s * s - 4)) for s in (middle + spread, middle - spread)])


cdef void find_coefficients(int order) except *:
    cdef double[4 * SPLINE_REACH + 1] line
    cdef double pole
    cdef int k, last = 4 * SPLINE_REACH
    for k in range(last + 1):
        line[k] = k == 2 * SPLINE_REACH
    for pole in poles_of(order):
        for k in range(1, last + 1):
            line[k] = (1 - pole) * line[k] + pole * line[k - 1]
        for k in range(last - 1, -1, -1):
            line[k] = (1 - pole) * line[k] + pole * line[k + 1]
    for k in range(SPLINE_REACH + 1):
        IMPULSE_RESPONSE[order][k] = line[2 * SPLINE_REACH + k]


for order in range(2, MAX_ORDER + 1):
    find_coefficients(order)


cdef double coefficient(int order, double x) noexcept nogil:
    return IMPULSE_RESPONSE[order][<int>fabs(x)] if fabs(x) <= SPLINE_REACH else 0


cdef double cardinal(int order, double x) noexcept nogil:
    """The interpolating B-spline, which is 1 at zero, 0 at the other whole numbers, and decays geometrically."""
    cdef double[MAX_ORDER + 1] basis
    cdef double total = 0, shifted = fabs(x) + 0.5 * (order + 1), whole = floor(shifted), part = shifted - whole
    cdef int degree, j
    if x == floor(x) or whole > SPLINE_REACH:
        return x == 0
    # De Boor's recurrence: basis[j] is the B-spline that starts at 0, at part + j.
    basis[0] = 1
    for degree in range(1, order + 1):
        basis[degree] = (1 - part) * basis[degree - 1] / degree
        for j in range(degree - 1, 0, -1):
            basis[j] = ((part + j) * basis[j] + (degree + 1 - part - j) * basis[j - 1]) / degree
        basis[0] *= part / degree
    for j in range(order + 1):
        total += basis[j] * IMPULSE_RESPONSE[order][<int>fabs(whole - j)]
    return total


RADII = {
    "linear": 1.0, "cubic": 2.0, "lanczos3": 3.0, "lanczos4": 4.0,
    "box": 0.5, "hamming": 1.0, "mks2013": 2.5, "mks2021": 4.5,
    # A spline has infinite support. Its weights past these radii add up to under 5e-7.
    "spline2": 9.0, "spline3": 12.0, "spline4": 15.0, "spline5": 18.0,
}
#: For types wider than float32, splines are longer, so that the weights left out add up to under 1e-14.
IN_FLOAT64 = {name: f"{name} in float64" for name in RADII if name.startswith("spline")}
cdef dict FILTERS = dict(zip(RADII, range(len(RADII)))), ALL_RADII = dict(RADII)
for (name, longer), radius in zip(IN_FLOAT64.items(), (19.0, 25.0, 32.0, 39.0)):
    FILTERS[longer], ALL_RADII[longer] = FILTERS[name], radius
    for spline in (name, longer):
        FILTERS[f"coefficients of {spline}"] = FILTERS[name] + <int>COEFFICIENTS2 - <int>SPLINE2
        ALL_RADII[f"coefficients of {spline}"] = ALL_RADII[spline] + 0.5


cdef Filter filter_named(str method) except *:
    return <Filter><int>FILTERS[method]


cpdef double radius_of(str method) except -1:
    """The filter's radius. A method that has no filter, such as nearest, counts as 1."""
    return ALL_RADII.get(method, 1.0)


cdef wide_void evaluate_lanes(Filter shape, double *x, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i
    if shape == LINEAR:
        for i in range(length):
            x[i] = linear(x[i])
    elif shape == CUBIC:
        for i in range(length):
            x[i] = cubic(x[i])
    elif shape == LANCZOS3:
        for i in range(length):
            x[i] = lanczos(x[i], 3)
    elif shape == LANCZOS4:
        for i in range(length):
            x[i] = lanczos(x[i], 4)
    elif shape == BOX:
        for i in range(length):
            x[i] = box(x[i])
    elif shape == HAMMING:
        for i in range(length):
            x[i] = hamming(x[i])
    elif shape == MKS2013:
        for i in range(length):
            x[i] = mks2013(x[i])
    elif shape == MKS2021:
        for i in range(length):
            x[i] = mks2021(x[i])
    elif SPLINE2 <= shape <= SPLINE5:
        for i in range(length):
            x[i] = cardinal(2 + <int>shape - <int>SPLINE2, x[i])
    elif COEFFICIENTS2 <= shape <= COEFFICIENTS5:
        for i in range(length):
            x[i] = coefficient(2 + <int>shape - <int>COEFFICIENTS2, x[i])
    elif shape == PILLOW_LANCZOS3:
        for i in range(length):
            x[i] = pillow_lanczos3(x[i])
    elif shape == PILLOW_HAMMING:
        for i in range(length):
            x[i] = pillow_hamming(x[i])
    else:
        for i in range(length):
            x[i] = fused_cubic(x[i], -0.5)


cdef void evaluate(Filter shape, double *distances, Py_ssize_t length) noexcept nogil:
    """Replaces each distance by its weight."""
    evaluate_lanes(shape, distances, length)
