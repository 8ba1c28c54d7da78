# cython: auto_pickle=True
"""A checked resize call, as a convention sees it."""

cimport cython

from ..._tables cimport edits
from ..._tables.axis cimport Axis
from ..._tables.builders cimport blur_radius
from ..._tables.filters cimport radius_of
from ...plan cimport Resample, Select

from copy import copy
from math import ceil, floor, prod

from ..._core.dtypes import FLOATS
from ..._core.operation import AxisMap, PaddedRegion, Step, region_of, whole_window
from ..._tables import edits

cdef enum:
    # A long axis is split into parts whose tables fit the L2 cache, or are larger if enough rows share them.
    MIN_PART_WEIGHTS = 1 << 15
    PART_WEIGHTS_PER_ROW = 1 << 12
    MAX_PART_WEIGHTS = 1 << 20
    # Tables are built with one output in each vector lane, so a part needs at least this many.
    MIN_PART_OUTPUTS = 16
    # On a device or in storage each part costs a launch or a read, so parts are larger.
    REMOTE_PART_WEIGHTS = 1 << 22
    # A box that spans more periods of a wrapped axis than this is copied whole.
    MAX_PERIODS = 4


@cython.final
cdef class Convention:
    """One library's way to resize.

    `scaled_length` gives the output length for an input length and a scale. `check` refuses what the library lacks as
    soon as a request is made, since a lazy array is planned much later. `options` names those of antialias,
    align_corners, box, alpha, linear_light, nodata, border and dtype that it takes, and any of these flags:

    - "size and scale": both may be given together.
    - "exact scale": a `scale` sets the coordinates directly, and not through the length that it gives.
    - "any type": only `check` judges the types.
    - "coefficients": a spline method gives the B-spline's coefficients, on bordered axes that keep their spacing.
    - "widened": `blur` is the factor by which the filter is widened, whatever the step.
    - "vote": samples are class ids.
    """

    def __init__(self, plan, methods, scaled_length, options=frozenset(), antialias=False, check=None):
        self.plan, self.methods, self.scaled_length = plan, dict.fromkeys(methods), scaled_length
        self.options, self.antialias, self.check = options, antialias, check


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Request:
    """The task of a resize, which `resolve` fills in. `shape` and `dtype` are the result's.

    `axes` are in ascending order. Under `torch.compile` the lengths are symbols, and there are none.
    """

    dropped = ()
    stack = None

    cpdef double step_of(self, Axis axis) except? -1:
        """The source samples from one output to the next. This and the next three follow our own convention."""
        if self.align_corners:
            return (axis.n - 1.0) / (axis.m - 1) if axis.m > 1 else <double>axis.n
        return axis.step

    cpdef double widening_of(self, Axis axis) except -1:
        if axis.widening:
            return axis.widening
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

    cpdef require_axes(self, str like, tuple counts):
        if self.axis_count not in counts:
            widened = " with antialias=True" if self.antialias and not self.convention.antialias else ""
            raise ValueError(
                f"like={like!r} has method={self.method!r}{widened} on {' or '.join(map(str, counts))} axes, "
                f"not on {self.axis_count}: change size= and axes=, or drop like="
            )

    cpdef require_type(self, str like, tuple types, str option="method={method!r}"):
        """Refuses a type that the library lacks. Nearest only copies, so it takes every type."""
        if self.source_dtype not in types and not self.copies:
            option = option.format(method=self.method, count=self.axis_count)
            raise TypeError(
                f"x has type {self.source_dtype}, for which like={like!r} has no "
                f"{option}: convert x to {' or '.join(types)}, or drop like="
            )

    cdef bint is_whole(self) except -1:
        cdef Axis axis
        for axis in self.axes:
            if axis.box is not None or axis.stop - axis.start < axis.m:
                return False
        return not self.reads_outside

    def part(self, window):
        if self.min_valid != 0.5 and self.nodata is None:
            raise ValueError(f"min_valid={self.min_valid} means nothing without nodata= or a masked array: drop it")
        cdef Request request = self.cropped(window)
        tiles = request.long_axis_tiles()
        if request.reads_outside:
            near = [axis for axis in request.axes if axis.reads_outside and not axis.is_far]
            seam_tiles = list(request.seam_tiles(near))
            tiles = seam_tiles if len(seam_tiles) > 1 else tiles
        if tiles is None:
            return request.planned(window)
        steps, window = [], window or whole_window(self.shape)
        starts = {axis.index: axis.start for axis in self.axes}
        for tile in tiles:
            spans = {k: (start - starts[k], stop - starts[k]) for k, (start, stop) in tile.items()}
            own = tuple([spans.get(k, span) for k, span in enumerate(window)])
            place = tuple([(start - corner, stop - corner) for (start, stop), (corner, _) in zip(own, window)])
            steps.append(Step(None, own, region_of(place)))
        return None, steps

    def plan(self, window=None):
        """Like `part`, but the work is never split into steps."""
        return self.cropped(window).planned(window)

    cdef Request cropped(self, window):
        """The request for a window's outputs on the resized axes. Conventions see the other axes whole."""
        if window is None:
            return self
        cdef Request part = copy(self)
        part.axes = [axis.part(*[axis.start + edge for edge in window[axis.index]]) for axis in self.axes]
        part.shape = tuple([window[k][1] - window[k][0] if k in self.indices else n for k, n in enumerate(self.shape)])
        return part

    cdef tuple planned(self, window):
        plan = self.convention.plan(self)
        if window is None and self.is_whole():
            return None, plan
        spans = {} if window is None else dict(enumerate(window))
        region, plan = edits.crop(plan, spans | {axis.index: (axis.start, axis.stop) for axis in self.axes})
        plan.shape = plan.shape if window is None else tuple([stop - start for start, stop in window])
        if self.reads_outside:
            borders = {axis.index: axis.border for axis in self.axes if axis.reads_outside}
            region = PaddedRegion(region, borders, self.fill, self.channel_axis)
        return region, plan

    cdef list long_axis_tiles(self):
        """Splits an axis whose table would be too large beside the arrays. Returns None if there is no such axis."""
        cdef Axis axis
        cdef double taps, budget
        cdef Py_ssize_t length
        for axis in self.axes:
            if max(axis.n, axis.m) < MIN_PART_WEIGHTS // 4:
                continue
            taps = 2 * radius_of(self.filter) * self.widening_of(axis)
            taps = 1 if self.copies else min(taps, <double>axis.n)
            budget = <double>(prod(self.source.shape) // axis.n) * PART_WEIGHTS_PER_ROW
            budget = min(max(budget, <double>MIN_PART_WEIGHTS), <double>MAX_PART_WEIGHTS)
            budget = budget if self.source.location == "memory" else REMOTE_PART_WEIGHTS
            if axis.stop - axis.start > max(4 * budget / taps, <double>MIN_PART_OUTPUTS):
                length = max(<Py_ssize_t>(budget / taps), <Py_ssize_t>MIN_PART_OUTPUTS)
                return [{axis.index: (k, min(k + length, axis.stop))} for k in range(axis.start, axis.stop, length)]
        return None

    def seam_tiles(self, axes):
        """Splits off the outputs that read past a wrapped or constant border, so that only those need a padded copy.

        The seams of the first of `axes` span the other axes. What lies between those seams is split along the others.
        """
        if not axes:
            yield {}
            return
        axis = axes[0]
        centre, step, reach = self.footprint(axis)
        done, low, high = axis.start, centre + axis.start * step - reach, centre + (axis.stop - 1) * step + reach
        periods = range(floor(low / axis.n), ceil(high / axis.n)) if axis.border == "wrap" else range(1)
        for period in periods if step and len(periods) <= MAX_PERIODS else ():
            start = max(ceil((period * axis.n + reach - centre) / step), done)
            stop = min(floor(((period + 1) * axis.n - reach - centre) / step) + 1, axis.stop)
            if start >= stop:
                continue
            if done < start:
                yield {axis.index: (done, start)}
            for tile in self.seam_tiles(axes[1:]):
                yield {axis.index: (start, stop)} | tile
            done = stop
        if done < axis.stop:
            yield {axis.index: (done, axis.stop)}

    def grid(self):
        cdef Axis axis
        maps = [AxisMap()] * len(self.shape)
        if self.channel_axis is not None and (self.alpha is not None or len(self.fill) > 1):
            maps[self.channel_axis] = AxisMap("coupled")
        for axis in self.axes:
            step = 1 / axis.scale if axis.scale and "exact scale" in self.convention.options else axis.step
            if self.align_corners and axis.m > 1 and axis.n > 1:
                step = self.step_of(axis)
            origin = 0.5 - step / 2 if self.align_corners else axis.box[0] if axis.box else 0
            maps[axis.index] = AxisMap("resampled", origin + axis.start * step, step)
        return maps

    @property
    def mixing(self):
        if self.copies or not self.changed_axes():
            return "copy"
        return "vote" if "vote" in self.convention.options else "sum"

    def with_missing_outside(self, value):
        return None

    def with_nodata(self, value):
        for name in ("like", "alpha", "linear_light"):
            if given := getattr(self.options, name):
                raise ValueError(f"{name}={given!r} would mix in the masked samples: drop it, or fill them")
        return self.options._replace(nodata=value)

    def adjoint(self):
        return self.options.transposed(self.source, self.dtype)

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
