"""Turns a caller's arguments into values that can be cache keys."""

from cpython.number cimport PyNumber_Index
from cpython.object cimport PyObject, PyTypeObject

import sys
from collections import namedtuple
from math import nan
from numbers import Number

cdef enum:
    # No option but `fill` has more than a pair of values for each of NumPy's 64 axes.
    MAX_VALUES = 128
    MAX_TEXT_LENGTH = 100
    # The deepest argument is a stack of positions in a volume.
    MAX_DEPTH = 5

Span = namedtuple("Span", "start stop step", module=__name__)
Span.__doc__ = "A slice that can be hashed."


cpdef freeze(value, str name="tensor"):
    """A hashable form of `value`, with its lists, arrays and slices replaced. Equal numbers get the same form."""
    if value is None or isinstance(value, (str, int, type)):
        return value
    if isinstance(value, float):
        # Adding zero turns -0.0 into 0.0.
        return <double>value + 0.0 if value == value else nan
    if isinstance(value, (slice, Span)):
        return Span(freeze(value.start), freeze(value.stop), freeze(value.step))
    if isinstance(value, (tuple, list, range)):
        return tuple([freeze(item, name) for item in value])
    refuse_gradient(name, value)
    if hasattr(value, "tolist") and type(listed := value.tolist()) is not type(value):
        return freeze(listed)
    if not isinstance(value, Number) or complex(value).imag:
        return value
    return int(value.real) if abs(value) < 2.0**64 and value == int(value.real) else freeze(float(value.real))


cdef check_option_size(str name, value):
    """Refuses a huge option, such as an image, which would take seconds to freeze and flood the error message."""
    if isinstance(value, str) and len(value) > MAX_TEXT_LENGTH:
        raise ValueError(f"{name} is a text of {len(value)} characters: give a name")
    if isinstance(value, (tuple, list, range)):
        count = len(value)
    else:
        count = value.numel() if hasattr(value, "numel") else getattr(value, "size", 0)
    if name != "fill" and type(count) is int and count > MAX_VALUES:
        raise ValueError(f"{name} has {count} values, far more than x has axes: check the order of the arguments")


cdef bint are_integers(value):
    if type(value) is not tuple or len(<tuple>value) > MAX_VALUES:
        return False
    for item in <tuple>value:
        if type(item) is not int:
            return False
    return True


cpdef lengths(size):
    """`size` as a tuple of Python integers."""
    if size is None or are_integers(size):
        return size
    check_option_size("size", size)
    result = freeze(size, "size")
    try:
        return tuple([PyNumber_Index(length) for length in (result if isinstance(result, tuple) else (result,))])
    except TypeError:
        raise TypeError(f"size={size!r} must be integers, such as (224, 224); for a factor, use scale=") from None


cdef bint holds_float(value):
    for item in value if isinstance(value, tuple) else ():
        if holds_float(item):
            return True
    return isinstance(value, float)


cpdef refuse_gradient(str name, value, int depth=MAX_DEPTH):
    """Refuses a tensor that autograd is tracking, or a list that holds one. Reading its numbers would detach it."""
    if isinstance(value, (tuple, list)):
        for item in value if depth else ():
            if not isinstance(item, (int, float)):
                refuse_gradient(name, item, depth - 1)
    elif hasattr(value, "requires_grad") and isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ())):
        from .autograd import needs_derivative

        if needs_derivative(value):
            other = ", or use warp, whose matrix has one" if name in ("scale", "box") else ""
            raise ValueError(f"{name} requires a gradient, but cannot get one here: pass {name}.detach(){other}")


cpdef freeze_option(str name, value):
    check_option_size(name, value)
    result = freeze(value, name)
    # 1.0 equals 1, so it would be accepted wherever a call with 1 is cached.
    if name in ("axes", "window") and holds_float(result):
        raise TypeError(f"{name}={value!r} must be integers, not floats")
    # A plain tuple equals a Span, so it would be accepted in the same way.
    if name == "window" and type(result) is tuple and not all([isinstance(item, Span) for item in result]):
        raise TypeError(f"window={value!r} must have a slice for each axis, as np.s_[0:8, 16:32] does")
    try:
        hash(result)
    except TypeError:
        raise TypeError(f"{name}={value!r} must be a number, a string or a sequence of them") from None
    return result


cpdef frozen(operation):
    """The named tuple `operation`, with the caller's arguments converted so that it can be a cache key."""
    cdef Py_ssize_t k
    cdef tuple given = <tuple>operation
    for k in range(len(given)):
        option = given[k]
        # Only the first field can be a size, and a lone length there must become a tuple.
        if option is None or are_integers(option) or (k and type(option) in (bool, int)):
            continue
        if k and type(option) is str and len(<str>option) <= MAX_TEXT_LENGTH:
            continue
        name = operation._fields[k]
        if not (k and type(option) is float and <double>option > 0 and name not in ("axes", "window")):
            given = (*given[:k], lengths(option) if name == "size" else freeze_option(name, option), *given[k + 1 :])
    if given is <tuple>operation:
        return operation
    # This bypasses the named tuple's own constructor, which is written in Python and so is slow.
    arguments = (given,)
    return (<PyTypeObject *>tuple).tp_new(type(operation), <PyObject *>arguments, NULL)
