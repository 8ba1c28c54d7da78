"""Chooses the job for a plan and two layouts."""

cimport numpy as cnp

from ..plan cimport Pass, Resample, Select
from .geometry cimport COPIED, Geometry, geometry_of
from .kernel cimport allows, chosen
from .small_planes cimport as_lanes, flattened, has_tiny_rows

from dataclasses import replace
from importlib import import_module

import numpy as np

from .._core.dtypes import ITEM_SIZES
from ..plan import Argmax as ArgmaxPlan
from ..plan import Vote, Warp
from . import fir_tables
from .chain import Chain
from .polyphase import as_polyphase

cnp.import_array()

cdef object Argmax, Fir2D, Nearest, Separable, BatchTransposed, Mode, Warping
# The jobs that do both passes at once, each paired with its `supports` function.
cdef list shortcuts
cdef int vector_bytes


def use_jobs(package):
    """Takes the classes of later jobs from `package`, which is one instruction set's variant."""
    global Argmax, Fir2D, Nearest, Separable, BatchTransposed, Mode, Warping, shortcuts, vector_bytes

    def load(name):
        return import_module(f"{package}.{name}")

    Argmax, Fir2D, Nearest, Mode = load("argmax").Argmax, load("fir").Fir2D, load("nearest").Nearest, load("mode").Mode
    Separable, Warping = load("separable").Separable, load("warping").Warping
    BatchTransposed, vector_bytes = load("batch_transposed").BatchTransposed, load("batch_transposed").LANES
    fused = {"box2x2": "Box2x2", "bilinear_nhwc": "BilinearNHWC", "bilinear_uint16": "BilinearUint16"}
    shortcuts = [(load(module).supports, getattr(load(module), name)) for module, name in fused.items()]


def prepare(plan, cnp.ndarray source not None, cnp.ndarray target not None):
    return chosen(job_for(plan, source, target))


cdef job_for(plan, cnp.ndarray source, cnp.ndarray target):
    cdef object read = source.descr, written = target.descr
    if read is not written and read != written and (read.kind in "cU" or read.names or written.names):
        return prepare_with_parts(plan, source, target)
    cdef Resample resample = plan if type(plan) is Resample else None
    nodata = resample.nodata if resample is not None else plan.nodata if type(plan) is Warp else None
    if nodata is not None and nodata.exact is not None:
        return prepare_with_exact_nodata(plan, nodata, source, target)
    if resample is None and type(plan) is Vote:
        return Mode(plan, source, target)
    if resample is None and type(plan) is Warp:
        return Warping(plan, source, target)
    if resample is None and type(plan) is ArgmaxPlan:
        return prepare_argmax(plan, source, target)
    cdef Geometry geometry = geometry_of(source, target, None if resample is None else resample.channel_axis)
    cdef Py_ssize_t k, taps_2d = 0
    if type(plan) is Select:
        in_memory_order = [geometry.axes[k].axis for k in range(geometry.axis_count)]
        geometry.set_passes([axis for axis in in_memory_order if axis in plan.indices])
        geometry.arrange(COPIED)
        return Nearest(flattened(plan, geometry, vector_bytes), geometry)
    if resample is None and len(plan.filters) == 1:
        taps_2d = plan.filters[0].size
    elif resample is None and (job := as_polyphase(prepare, plan, source, target)):
        return job
    geometry.set_passes(plan.axes if resample is None else axes_of(resample))
    prepare_sums = prepare_fir if resample is None else prepare_passes
    lanes = as_lanes(geometry, cnp.PyArray_ITEMSIZE(source), cnp.PyArray_ITEMSIZE(target), taps_2d, vector_bytes)
    if lanes is not None and allows(BatchTransposed.__name__):
        if type(inner := prepare_sums(plan, lanes[0])) is not Chain:
            return BatchTransposed(inner, *lanes[1:])
    return prepare_sums(plan, geometry)


cdef list axes_of(Resample plan):
    return [(<Pass?>step).axis for step in plan.passes]


def prepare_with_parts(plan, source, target):
    """Prepares a copy that changes the byte order of complex, string or structured items, part by part."""
    if source.dtype.newbyteorder() != target.dtype:
        raise TypeError(f"x has type {source.dtype} and the result {target.dtype}: nearest needs the same type in both")
    copy = prepare(plan, source, target.view(source.dtype))

    def job(source, target, *rest):
        copy(source, target, *rest)
        target.byteswap(inplace=True)

    return job


def prepare_with_exact_nodata(plan, nodata, source, target):
    """Prepares a job that writes `nodata.exact` afterwards. No valid result equals the kernels' own no-data value."""
    resample = prepare(replace(plan, nodata=replace(nodata, exact=None)), source, target)
    stored = nodata.value if target.dtype.kind == "f" else min(int(nodata.value), np.iinfo(target.dtype).max)

    def job(source, target, *rest):
        resample(source, target, *rest)
        target[target == stored] = nodata.exact

    return job


cdef prepare_passes(given, Geometry geometry):
    cdef Resample plan = given
    geometry.arrange(plan.passes[1].axis if plan.summation == "joint" else COPIED)
    if plan.summation != "joint" and has_tiny_rows(geometry):
        geometry.arrange(geometry.rows.axis)
        if not geometry.can_fuse():
            geometry.arrange(COPIED)
    for supports, job_type in shortcuts:
        if supports(plan, geometry) and allows(job_type.__name__):
            return job_type(plan, geometry)
    if geometry.can_fuse():
        return Separable(plan, plan.passes, geometry, None, True)
    return Chain(Separable, plan, geometry)


cdef prepare_argmax(plan, source, target):
    cdef Resample scores = plan.scores
    cdef Geometry real = geometry_of(source[(slice(None),) * plan.axis + (slice(1),)], target, None)
    cdef Py_ssize_t k, size = ITEM_SIZES[scores.dtype]
    cdef int columns = scores.passes[1].axis if scores.summation == "joint" else COPIED
    real.set_passes(axes_of(scores))
    real.arrange(columns)
    if not real.can_fuse():
        columns = scores.passes[1].axis
        real.arrange(columns)
    cdef Geometry banded = real.copy()
    banded.arrange(columns)
    banded.swaps_target, banded.channels.target_stride = False, size
    banded.columns.target_stride = size * banded.channels.length
    banded.rows.target_stride = banded.columns.target_stride * banded.columns.length
    for k in range(banded.rank):
        banded.outer[k].target_stride = 0
    inner = Separable(scores, scores.passes, banded, None, True)
    return Argmax(inner, real, plan, source.strides[plan.axis])


cdef prepare_fir(plan, Geometry geometry):
    cdef int k = geometry.axis_count - 1
    while geometry.axes[k].pass_index == COPIED:
        k -= 1
    if len(plan.filters) == 2:
        sums = fir_tables.separable(plan, geometry.axes[k].axis)
        geometry.set_passes(axes_of(sums))
        return prepare_passes(sums, geometry)
    geometry.arrange(geometry.axes[k].axis)
    tables = fir_tables.two_dimensional(plan, 1 - geometry.axes[k].pass_index)
    return Fir2D(fir_tables.as_resample(plan), geometry, *tables)
