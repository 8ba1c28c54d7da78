"""Checks the options of `resize` against an array, and turns them into a request."""

from libc.math cimport INFINITY

from ..._core.source cimport Source
from ..._tables.axis cimport Axis, axis_of
from ..axes cimport resized_axes
from .request cimport Convention, Request, working_type

from numbers import Integral, Real

from ..._core.dtypes import ITEM_SIZES, name_of
from ..._core.limits import MAX_LENGTH
from ..._tables.filters import IN_FLOAT64
from .. import hints
from . import checks, conventions

cdef dict ALIASES = hints.ALIASES
cdef dict CONVENTIONS = conventions.BY_NAME, KNOWN_TYPES = ITEM_SIZES, LONGER_FILTERS = IN_FLOAT64
cdef object MAX_SAMPLES = MAX_LENGTH
# A border that is read over so many samples more than its axis has is folded, and not padded by a copy.
cdef int MAX_PADDING = 128
# A box may pass the edge by this share of the axis, which is a few ulps of float32.
cdef double BOX_SLACK = 2.5e-7


def resolve(options, Source source not None):
    cdef Request request = Request.__new__(Request)
    size, scale, named, like, dtype = options.size, options.scale, options.axes, options.like, options.dtype
    box, nodata, antialias, align_corners = options.box, options.nodata, options.antialias, options.align_corners
    border, fill, min_valid = options.border, options.fill, options.min_valid
    cdef Convention convention = CONVENTIONS.get(like) or conventions.find(like)
    request.convention, request.source, request.source_dtype = convention, source, source.dtype
    request.method, request.alpha = checked_method(options, convention, align_corners), options.alpha
    request.copies = request.method in ("nearest", "nearest-exact")
    request.dtype = source.dtype if dtype is None else name_of(dtype)
    request.filter = LONGER_FILTERS.get(request.method, request.method)
    if request.filter is not request.method and working_type(source.dtype, request.dtype) == "float32":
        request.filter = request.method
    request.antialias = convention.antialias if antialias is None else flag("antialias", antialias)
    request.align_corners = flag("align_corners", align_corners)
    request.linear_light = flag("linear_light", options.linear_light)
    if size is None and scale is None:
        raise ValueError("give size=, such as (224, 224), or scale=, such as 0.5")
    if size is not None and scale is not None and "size and scale" not in convention.options:
        raise ValueError(f"size={size} and scale={scale!r} were both given: give one")
    require(options, convention, "antialias", request.antialias != convention.antialias)
    require(options, convention, "align_corners", request.align_corners)
    require(options, convention, "box", box is not None)
    require(options, convention, "alpha", request.alpha is not None and request.alpha == "straight")
    require(options, convention, "linear_light", request.linear_light)
    require(options, convention, "nodata", nodata is not None)
    require(options, convention, "border", border is not None)
    require(options, convention, "dtype", request.dtype != source.dtype)
    if request.dtype != source.dtype or not (request.copies or source.dtype in KNOWN_TYPES):
        if "any type" not in convention.options:
            checks.check_types(source, request.dtype)

    count = len(size) if size is not None else len(scale) if isinstance(scale, tuple) else None
    given = "scale has {} factors" if size is None else "size has {} lengths"
    given = "scale is one factor" if count is None else given
    indices, request.channel_axis = resized_axes(named, source.shape, count, given)
    request.options, request.indices = options, indices
    if request.alpha is not None:
        checks.check_alpha(request.alpha, source.shape, request.channel_axis, nodata)
    if nodata is not None:
        request.nodata = checks.nodata_of(nodata, source.dtype, request.dtype)
    request.min_valid = 0.5 if min_valid == 0.5 else checks.min_valid_of(min_valid)
    borders = None if border is None else checks.borders_of(border, len(indices))
    request.fill = () if border is None and fill == 0 else checks.fill_of(fill, borders, source, request.channel_axis)
    add_axes(request, indices, size, scale, options.window, box, borders, options.blur)
    if convention.check is not None:
        convention.check(request)
    return request


def each_box(options, Source source not None, list boxes, str sources, as_step):
    """Yields the `Entries` of a stack of boxes. `as_step` gives those that need several steps, such as at a border."""
    cdef Request request = resolve(options, source)
    cdef Py_ssize_t k
    size, scale, window = options.size, options.scale, options.window
    borders = None if options.border is None else checks.borders_of(options.border, request.axis_count)
    # Every box is checked before anything is written.
    for k in range(2 * len(boxes)):
        box, request.reads_outside = tuple([tuple(pair) for pair in boxes[k % len(boxes)]]), False
        try:
            add_axes(request, request.indices, size, scale, window, box, borders, None)
        except ValueError as error:
            raise ValueError(f"entry {k} of the stack: {error}") from None
        if k < len(boxes):
            continue
        k -= len(boxes)
        region, plan = request.part(None)
        if type(plan) is list or not (region is None or type(region) is tuple):
            yield as_step(k)
        elif sources == "own":
            yield (slice(k, k + 1), *(region or ())[1:]), plan, (slice(k, k + 1),)
        else:
            yield region, plan, (k if sources == "added" else slice(k, k + 1),)


def each_crop(options, Source source not None, list crops, list places, finish):
    """Yields the `Entries` that resize parts of an image, each as an image of its own. `finish` may change a plan."""
    cdef Request request = resolve(options, source)
    cdef Py_ssize_t top, left, height, width
    size, channels = options.size, source.shape[2]
    request.source = Source(source.shape, source.dtype, source.item_size, source.order)
    for (top, left, height, width), place in zip(crops, places):
        request.source.shape = height, width, channels
        add_axes(request, request.indices, size, None, None, None, None, None)
        plan = request.convention.plan(request)
        yield (slice(top, top + height), slice(left, left + width)), plan if finish is None else finish(plan), place


cdef str checked_method(options, Convention convention, align_corners):
    method = given = options.method
    if type(given) is not str or given not in convention.methods:
        method = ALIASES.get(given) or (ALIASES.get(given.lower(), given.lower()) if isinstance(given, str) else "")
    if method not in convention.methods:
        under = "" if options.like is None else f" under like={options.like!r}"
        if "vote" in convention.options:
            under = " for labels, whose votes need a filter with no negative weights"
        raise hints.unknown_method(given, convention.methods, under)
    if align_corners and (options.box is not None or method in ("nearest", "nearest-exact", "area")):
        clash = "box=" if options.box is not None else f"method={given!r}"
        raise ValueError(f"align_corners=True cannot be used with {clash}: drop one of them")
    return method


cdef inline bint flag(str name, value) except -1:
    if value is not None and value is not False and value is not True and value not in (0, 1):
        raise TypeError(f"{name}={value!r} must be True or False")
    return value


cdef inline void require(options, Convention convention, str name, bint is_used) except *:
    if is_used and name not in convention.options:
        raise ValueError(f"like={options.like!r} has no {name}={getattr(options, name)!r}: drop it, or drop like=")


cdef void add_axes(Request request, tuple indices, size, scales, windows, boxes, borders, blurs) except *:
    """Adds the resized axes. Lengths stay Python objects, since converting a symbolic one would specialize it."""
    cdef list shape = list(request.source.shape), made = []
    cdef Py_ssize_t index, place, count = len(indices)
    for index in range(len(shape)):
        place = 0
        while place < count and <Py_ssize_t>indices[place] != index:
            place += 1
        if place == count:
            continue
        n = shape[index]
        if not 1 <= n <= MAX_SAMPLES:
            raise ValueError(f"axis {index} of x has length {n}: a resized axis needs 1 to {MAX_SAMPLES} samples")
        scale = None if scales is None else checks.scale_of(scales, place, count, n)
        m = request.convention.scaled_length(n, scale) if size is None else size[place]
        if not 1 <= m <= MAX_SAMPLES:
            cause = f"size={size}" if size else f"scale={scales!r}"
            raise ValueError(f"{cause} makes axis {index} {m} long: lengths are from 1 to {MAX_SAMPLES}")
        start, stop = 0, m
        if windows is not None:
            start, stop = checks.window_of(windows, place, count, m)
        box = None if boxes is None else box_of(boxes, place, count, n, borders and borders[place])
        shape[index] = m if windows is None else stop - start
        if (type(n) is int or isinstance(n, Integral)) and (type(m) is int or isinstance(m, Integral)):
            made.append(axis_of(index, n, m, start, stop, scale, box))
            if borders is not None and (box is not None or not request.copies):
                extend(request, made[len(made) - 1], borders[place], blurs[place] if blurs else 0)
    request.shape, request.axis_count, request.axes = tuple(shape), count, made if len(made) == count else []


cdef tuple box_of(boxes, Py_ssize_t place, Py_ssize_t count, n, border):
    if type(boxes) is not tuple or len(<tuple>boxes) != count:
        boxes = checks.per_axis("box", boxes, count, count == 1 and isinstance(boxes, tuple) and len(boxes) == 2)
    pair = boxes[place]
    if type(pair) is not tuple or len(<tuple>pair) != 2 or not (is_real(pair[0]) and is_real(pair[1])):
        raise ValueError(f"box has {pair!r} for an axis: give a (start, stop) pair of numbers for each")
    cdef double start = pair[0], stop = pair[1]
    if border is not None:
        if not -INFINITY < start < stop < INFINITY:
            raise ValueError(f"box has {pair!r} for an axis: it needs finite numbers, with start < stop")
        return start, stop
    # An edge that was worked out from a scale may be a rounding error outside. `n` may be symbolic.
    if not (start < stop and 0 < stop and -BOX_SLACK * n <= start < n and stop <= n + BOX_SLACK * n):
        raise ValueError(f"box has {pair!r} for an axis of length {n}: it needs 0 <= start < stop <= {n}, or border=")
    return max(start, 0.0), stop if stop <= n else float(n)


cdef inline bint is_real(value) except -1:
    return isinstance(value, (float, int)) or isinstance(value, Real)


cdef void extend(Request request, Axis axis, border, double blur) except *:
    cdef bint prefilters = "coefficients" in request.convention.options
    if prefilters and not request.filter.startswith("coefficients"):
        request.filter = f"coefficients of {request.filter}"
    if "widened" in request.convention.options:
        axis.widening, blur = blur, 0
    axis.extend(border, blur, prefilters or blur != 0 or axis.widening > 1)
    request.reads_outside |= <bint>axis.reads_outside
    centre, step, reach = request.footprint(axis)
    span = max(centre + (axis.m - 1) * step, axis.n) - min(centre, 0) + 2 * reach
    axis.is_far = span > 2 * axis.n + MAX_PADDING
    if border is not None and span > MAX_SAMPLES:
        raise ValueError(f"with its border, axis {axis.index} would span over {MAX_SAMPLES} samples: use a smaller box")
