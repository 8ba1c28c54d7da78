# cython: auto_pickle=True
"""A checked resize call, as a convention sees it."""

cimport cython

from ..._tables cimport edits
from ..._tables.axis cimport Axis
from ..._tables.builders cimport blur_radius
from ..._tables.filters cimport radius_of
from ...plan cimport Resample, Select

from copy import copy
from math import prod

from ..._core.dtypes import FLOATS
from ..._tables import edits

cdef enum:
    # A part's table stays in the L2 cache, unless enough rows share it.
    LEAST_PART_WEIGHTS = 1 << 15
    PART_WEIGHTS_PER_ROW = 1 << 12
    MOST_PART_WEIGHTS = 1 << 20
    # Tables are built with outputs as lanes.
    LEAST_PART_OUTPUTS = 16


@cython.final
cdef class Convention:
    """One library's way to resize.

    `scaled_length` gives the output length for an input length and a scale. `options` says which of antialias,
    align_corners, box, alpha, linear_light, nodata, border and dtype it takes; "size and scale" lets the two stand
    together, and with "any type" its `check` judges the types. With "coefficients", a spline method gives
    the B-spline's coefficients, on axes with a border that keep their spacing.
    `check` refuses what the library lacks as soon as a request is made, since a lazy array is planned much later.
    """

    def __init__(self, plan, methods, scaled_length, options=frozenset(), antialias=False, check=None):
        self.plan, self.methods, self.scaled_length = plan, dict.fromkeys(methods), scaled_length
        self.options, self.antialias, self.check = options, antialias, check


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Request:
    """`resolve` fills it in. `shape` and `dtype` are the result's.

    `axes` are in ascending order. Under `torch.compile` the lengths are symbols, and there are none.
    """

    cpdef double step_of(self, Axis axis) except? -1:
        """Source samples from one output to the next. This and the next three are our own convention's."""
        if self.align_corners:
            return (axis.n - 1.0) / (axis.m - 1) if axis.m > 1 else <double>axis.n
        return axis.step

    cpdef double widening_of(self, Axis axis) except -1:
        return max(self.step_of(axis), 1.0) if self.antialias or self.method == "area" else 1.0

    cpdef double first_centre(self, Axis axis) except? -1:
        return 0.5 if self.align_corners else (0.0 if axis.box is None else <double>axis.box[0]) + axis.step / 2

    def footprint(self, Axis axis):
        """The first output's centre, the step, and a distance from a centre that no tap's cell passes."""
        cdef double radius = 0.5 if self.method == "area" else radius_of(self.filter)
        cdef double reach = 0 if self.copies else radius * self.widening_of(axis) + blur_radius(axis)
        return self.first_centre(axis), self.step_of(axis), reach + 1.25

    cpdef list changed_axes(self):
        return [axis for axis in self.axes if not (<Axis>axis).unchanged]

    @property
    def channels(self):
        return 1 if self.channel_axis is None else self.shape[self.channel_axis]

    cpdef bint is_whole(self) except -1:
        cdef Axis axis
        for axis in self.axes:
            if axis.box is not None or axis.stop - axis.start < axis.m:
                return False
        return not self.reads_outside

    def plan(self):
        plan = self.convention.plan(self)
        if self.is_whole():
            return None, plan
        return edits.crop(plan, {axis.index: (axis.start, axis.stop) for axis in self.axes})

    cpdef tuple long_axis(self):
        """The axis whose table would be too large beside the arrays, and the outputs for each part of it; or None."""
        cdef Axis axis
        cdef double taps, others, budget
        for axis in self.axes:
            if max(axis.n, axis.m) < LEAST_PART_WEIGHTS // 4:
                continue
            taps = 2 * radius_of(self.filter) * (max(axis.step, 1) if self.antialias or self.method == "area" else 1)
            taps = 1 if self.copies else min(taps, <double>axis.n)
            if (axis.stop - axis.start) * taps > 4 * LEAST_PART_WEIGHTS:
                others = prod(self.source.shape) // axis.n
                budget = min(max(others * PART_WEIGHTS_PER_ROW, <double>LEAST_PART_WEIGHTS), <double>MOST_PART_WEIGHTS)
                if (axis.stop - axis.start) > max(4 * budget / taps, <double>LEAST_PART_OUTPUTS):
                    return axis, max(<Py_ssize_t>(budget / taps), <Py_ssize_t>LEAST_PART_OUTPUTS)
        return None

    def plan_window(self, window):
        """The least region and its plan for the outputs in `window`. A resized axis left out of it gets one output."""
        cdef Request part = copy(self)
        window = {axis.index: window.get(axis.index, (0, 1)) for axis in self.axes}
        part.axes = [axis.part(*window[axis.index]) for axis in self.axes]
        part.shape = tuple([window[k][1] - window[k][0] if k in window else n for k, n in enumerate(self.shape)])
        return edits.crop(self.convention.plan(part), window)

    cpdef Resample resample(self, str working, list passes, str summation="fused", str rounding="even"):
        """A plan for this request. An axis with no pass is copied."""
        cdef Resample plan = Resample.__new__(Resample)
        plan.source_shape, plan.shape, plan.passes = self.source.shape, self.shape, tuple(passes)
        plan.source_dtype, plan.dtype, plan.working = self.source_dtype, self.dtype, working
        plan.summation, plan.rounding, plan.saturate, plan.factors = summation, rounding, True, ()
        return plan

    cpdef select(self, dict indices):
        """A plan that copies the samples at `indices`. An axis that has none is copied whole."""
        if self.dtype == self.source_dtype:
            return Select(self.source.shape, self.shape, self.source.item_size, indices)
        working = working_type(self.source_dtype, self.dtype)
        return self.resample(working, edits.as_passes(indices, working))


cdef frozenset FITS_FLOAT32 = frozenset(("uint8", "int8", "uint16", "int16", *FLOATS)) - {"float64"}


cpdef str working_type(str source, str result):
    """The narrower float type that holds every value of both types."""
    return "float32" if source in FITS_FLOAT32 and result in FITS_FLOAT32 else "float64"
