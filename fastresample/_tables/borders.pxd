# What lies past the ends of an axis.

cdef enum Border:
    # Taps past the ends are dropped.
    DROPPED
    # These borders are folded into the table.
    EDGE, SYMMETRIC, REFLECT
    # With these borders a table keeps its taps outside, and the executor pads the source.
    WRAP, CONSTANT


cdef inline tuple border_names():
    """Returns them in the order of the enum."""
    return None, "edge", "symmetric", "reflect", "wrap", "constant"


cdef inline Py_ssize_t sample_at(Py_ssize_t position, Py_ssize_t n, Border border) noexcept nogil:
    """The sample that a position maps to under `border`, which must not be constant."""
    cdef Py_ssize_t period = n if border == WRAP else 2 * n if border == SYMMETRIC else 2 * n - 2
    if border == EDGE or n == 1:
        return min(max(position, 0), n - 1)
    position = position % period + (period if position % period < 0 else 0)
    return position if position < n else period - position - (border == SYMMETRIC)
