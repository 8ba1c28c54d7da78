# What lies past the ends of an axis.

cdef enum Border:
    # Taps there are dropped.
    DROPPED
    # These fold into a table.
    EDGE, SYMMETRIC, REFLECT
    # For these a table keeps its taps outside, and whoever reads the source supplies the samples.
    WRAP, CONSTANT


cdef inline Py_ssize_t sample_at(Py_ssize_t position, Py_ssize_t n, Border border) noexcept nogil:
    """The sample that stands at any position, unless the border is constant."""
    cdef Py_ssize_t period = n if border == WRAP else 2 * n if border == SYMMETRIC else 2 * n - 2
    if border == EDGE or n == 1:
        return min(max(position, 0), n - 1)
    position = position % period + (period if position % period < 0 else 0)
    return position if position < n else period - position - (border == SYMMETRIC)
