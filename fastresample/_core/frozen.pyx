"""Turns a caller's arguments into values that can be cache keys."""

from cpython.number cimport PyNumber_Index
from cpython.object cimport PyObject, PyTypeObject

from collections import namedtuple

Span = namedtuple("Span", "start stop step", module=__name__)
Span.__doc__ = "A slice that can be hashed."


cpdef freeze(value):
    """`value` with its lists, arrays and slices replaced."""
    if value is None or isinstance(value, (str, int, float, type)):
        return value
    if isinstance(value, (slice, Span)):
        return Span(freeze(value.start), freeze(value.stop), freeze(value.step))
    if isinstance(value, (tuple, list, range)):
        return tuple([freeze(item) for item in value])
    return freeze(value.tolist()) if hasattr(value, "tolist") else value


cdef bint are_integers(value):
    if type(value) is not tuple:
        return False
    for item in <tuple>value:
        if type(item) is not int:
            return False
    return True


cpdef lengths(size):
    """`size` as a tuple of Python integers."""
    if size is None or are_integers(size):
        return size
    frozen = freeze(size)
    try:
        return tuple([PyNumber_Index(length) for length in (frozen if isinstance(frozen, tuple) else (frozen,))])
    except TypeError:
        raise TypeError(f"size={size!r} must be integers, such as (224, 224); for a factor, use scale=") from None


cdef bint holds_float(value):
    for item in value if isinstance(value, tuple) else ():
        if holds_float(item):
            return True
    return isinstance(value, float)


cpdef freeze_option(str name, value):
    frozen = freeze(value)
    # 1.0 equals 1, so it would be accepted wherever a call with 1 is cached.
    if name in ("axes", "window") and holds_float(frozen):
        raise TypeError(f"{name}={value!r} must be integers, not floats")
    # Likewise a tuple equals a span.
    if name == "window" and type(frozen) is tuple and not all([isinstance(item, Span) for item in frozen]):
        raise TypeError(f"window={value!r} must have a slice for each axis, as np.s_[0:8, 16:32] does")
    try:
        hash(frozen)
    except TypeError:
        raise TypeError(f"{name}={value!r} must be a number, a string or a sequence of them") from None
    return frozen


def as_options(type kind, options):
    """`options`, as the caller gave them, frozen into the named tuple `kind`. The first is a size."""
    cdef Py_ssize_t k
    cdef tuple given = <tuple>options
    for k in range(len(given)):
        option = given[k]
        if option is None or are_integers(option) or (k and type(option) in (str, bool, int)):
            continue
        if not (k and type(option) is float and kind._fields[k] not in ("axes", "window")):
            given = (*given[:k], freeze_option(kind._fields[k], option) if k else lengths(option), *given[k + 1 :])
    # A named tuple's own constructor is written in Python.
    arguments = (given,)
    return (<PyTypeObject *>tuple).tp_new(kind, <PyObject *>arguments, NULL)
