"""A checked resize call, as a convention sees it."""

cimport cython

from ..._tables.axis cimport Axis

from ..._core.dtypes import FLOATS
from ..._tables import edits
from ...plan import Pass, Resample, Select


@cython.final
cdef class Convention:
    """One library's way to resize.

    `scaled_length` gives the output length for an input length and a scale. `options` says which of antialias,
    align_corners, box, alpha, linear_light, nodata and dtype it takes; "size and scale" lets the two stand together.
    `check` refuses what the library lacks as soon as a request is made, since a lazy array is planned much later.
    """

    def __init__(self, plan, methods, scaled_length, options=frozenset(), antialias=False, check=None):
        self.plan, self.methods, self.scaled_length = plan, methods, scaled_length
        self.options, self.antialias, self.check = options, antialias, check


@cython.final
cdef class Request:
    """`spans` are the arguments of each `Axis`, in ascending order. `shape` and `dtype` are the result's."""

    def __init__(
        self, Convention convention, source, list spans, str dtype, str method, bint antialias, bint align_corners,
        channel_axis, alpha, bint linear_light, nodata,
    ):
        cdef list shape = list(source.shape)
        for index, _, _, start, stop, _, _ in spans:
            shape[index] = stop - start
        self.convention, self.source, self.source_dtype = convention, source, source.dtype
        self.spans, self.axis_count, self.shape, self.dtype = spans, len(spans), tuple(shape), dtype
        self.method, self.copies = method, method in ("nearest", "nearest-exact")
        self.antialias, self.align_corners, self.channel_axis = antialias, align_corners, channel_axis
        self.alpha, self.linear_light, self.nodata = alpha, linear_light, nodata
        if convention.check is not None:
            convention.check(self)

    @property
    def axes(self):
        """Under `torch.compile` the lengths are symbols, and asking for this would fix them."""
        if self.settled_axes is None:
            self.settled_axes = tuple([Axis(*span) for span in self.spans])
        return self.settled_axes

    @property
    def channels(self):
        return 1 if self.channel_axis is None else self.shape[self.channel_axis]

    def plan(self):
        cdef Axis axis
        plan = self.convention.plan(self)
        for axis in self.axes:
            if axis.box is not None or axis.stop - axis.start < axis.m:
                return edits.crop(plan, {axis.index: (axis.start, axis.stop) for axis in self.axes})
        return None, plan

    def plan_window(self, window):
        """The least region and its plan for the outputs in `window`. A resized axis left out of it gets one output."""
        window = {span[0]: window.get(span[0], (0, 1)) for span in self.spans}
        part = Request(
            self.convention, self.source, [(*span[:3], *window[span[0]], *span[5:]) for span in self.spans], self.dtype,
            self.method, self.antialias, self.align_corners, self.channel_axis, self.alpha, self.linear_light,
            self.nodata,
        )
        return edits.crop(self.convention.plan(part), window)

    def resample(self, working, passes, **choices):
        """A plan for this request. An axis with no pass is copied."""
        return Resample(self.source.shape, self.shape, self.source_dtype, self.dtype, working, tuple(passes), **choices)

    def select(self, dict indices):
        """A plan that copies the samples at `indices`. An axis that has none is copied whole."""
        if self.dtype == self.source_dtype:
            return Select(self.source.shape, self.shape, self.source.item_size, indices)
        working = working_type(self.source_dtype, self.dtype)
        return self.resample(working, [Pass(axis, edits.unit(indices[axis], working), working) for axis in indices])


cdef frozenset FITS_FLOAT32 = frozenset(("uint8", "int8", "uint16", "int16", *FLOATS)) - {"float64"}


cpdef str working_type(str source, str result):
    """The narrower float type that holds every value of both types."""
    return "float32" if source in FITS_FLOAT32 and result in FITS_FLOAT32 else "float64"
