"""Runs an Argmax plan. A band of each class's scores is resized in scratch, and only the running argmax is kept."""

cimport cython
from libc.stdint cimport int32_t

from ..._core.integers cimport clamp, length_of, round_up
from ..conv.arithmetic cimport F32, F64, I32, I64, U32, U64, DType, size_of
from ..conv.horizontal cimport Tile
from ..conv.prefetch cimport idle_prefetcher
from ..geometry cimport Geometry
from ..job cimport CACHE_LINE, Job
from ..jobs.pipeline cimport Pipeline
from ..rows.convert cimport TO_EVEN, Rounding, dtype_named, narrow, real, widen
from ..rows.copy cimport Copier, Strides, copy_items, plain_copier
from ..simd.simd cimport (
    BYTES, PADDING, unlikely, v_any, v_float_add, v_load, v_splat, v_store, v_where_equal, v_where_greater, v_xor,
    v_zero, vec,
)

cdef enum:
    # This many classes are compared in one sweep over the running maxima.
    GROUP = 4
    # The size of one class's band. A thinner band spends more on the halo rows that its neighbour needs too.
    BAND_BYTES = 32 * 1024


cdef struct Band:
    # The band's first pixel in the target, and its size. `items` counts the items in one row.
    char *target
    Py_ssize_t rows, pixels, items


@cython.final
cdef class Argmax(Job):
    """The job has the same units as `inner`, which resizes one class's scores into contiguous scratch."""

    cdef Pipeline inner
    # Indices are kept in the type that scores are compared in.
    cdef DType stored, compared, index_type
    cdef Copier copier
    cdef Py_ssize_t classes, class_stride, band_blocks, pitch
    # Offsets in the scratch. `scores` holds GROUP bands, and `widened` holds one row of each.
    cdef Py_ssize_t scores, widened, maxima, indices, narrowed

    def __init__(self, Pipeline inner, Geometry geometry, plan, Py_ssize_t class_stride):
        """`geometry` has the strides of the real target, not of the scratch that `inner` writes."""
        self.take_geometry(geometry)
        self.inner, self.classes, self.class_stride = inner, plan.source_shape[plan.axis], class_stride
        self.stored, self.index_type = dtype_named(plan.scores.dtype), dtype_named(plan.dtype)
        self.compared = F64 if self.stored in (U32, I32, U64, I64, F64) or self.classes >= 1 << 24 else F32
        cdef Py_ssize_t k, items = 0, size = size_of(self.index_type)
        for k in range(inner.tile_count):
            items = max(items, length_of(inner.tiles[k].x) * self.channels.length)
        self.pitch = round_up(items, CACHE_LINE)
        inner.rows.target_stride, inner.target_prefetcher = self.pitch * size_of(self.stored), idle_prefetcher()
        self.band_blocks = BAND_BYTES // (self.pitch * size_of(self.compared) * inner.block)
        self.band_blocks = clamp(max(self.band_blocks, inner.min_units // 4), 1, inner.blocks)
        items = self.band_blocks * inner.block * self.pitch
        self.reserve(inner.scratch_size)
        self.scores = self.reserve(GROUP * items * size_of(self.stored))
        self.widened = self.reserve(0 if self.stored == self.compared else GROUP * self.pitch * size_of(self.compared))
        self.maxima = self.reserve(items * size_of(self.compared))
        self.indices = self.reserve(items * size_of(self.compared))
        self.narrowed = self.reserve(8 * self.pitch + PADDING)
        cdef Strides strides = Strides(self.columns.target_stride, self.channels.target_stride)
        cdef Strides dense = Strides(self.channels.length * size, size)
        self.copier = plain_copier(self.channels.length, size, dense, strides, geometry.swaps_target)
        self.units, self.min_units, self.nbytes = inner.units, self.band_blocks, self.nbytes + inner.nbytes
        self.nanoseconds = 1.3 * self.classes * inner.nanoseconds

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Py_ssize_t first, count, top, corner, group, k, blocks = self.inner.blocks, size = size_of(self.stored)
        cdef Py_ssize_t band_size = self.band_blocks * self.inner.block * self.pitch * size
        cdef const Tile *tile
        cdef char *scores[GROUP]
        cdef Band band
        while begin < end:
            first, tile = begin % blocks, &self.inner.tiles[begin // blocks % self.inner.tile_count]
            count, top = min(self.band_blocks, blocks - first, end - begin), first * self.inner.block
            band.target = self.plane(source, target, begin // blocks // self.inner.tile_count).target
            band.target += top * self.rows.target_stride + tile.x.start * self.columns.target_stride
            band.rows, band.pixels = min(count * self.inner.block, self.rows.length - top), length_of(tile.x)
            band.items = band.pixels * self.channels.length
            corner = (top * self.pitch + tile.x.start * self.channels.length) * size
            group = 0
            while group < self.classes:
                for k in range(GROUP):
                    # The last class is repeated to fill the group, which does not change the argmax.
                    scores[k] = scratch + self.scores + min(k, self.classes - 1 - group) * band_size
                for k in range(min(GROUP, self.classes - group)):
                    self.inner.run(
                        source + (group + k) * self.class_stride, scores[k] - corner, begin, begin + count, scratch
                    )
                if self.compared == F32:
                    compare(self, &band, scores, group, <float *>(scratch + self.maxima), scratch)
                else:
                    compare(self, &band, scores, group, <double *>(scratch + self.maxima), scratch)
                group += GROUP
            begin += count


cdef void compare(
    Argmax job, const Band *band, char **scores, int32_t first, real *maxima, char *scratch
) noexcept nogil:
    """Merges a group of classes into the running argmax. After the last group, the indices go to the target."""
    cdef real *indices = <real *>(scratch + job.indices)
    cdef real *rows[GROUP]
    cdef Py_ssize_t k, x, y
    for y in range(band.rows):
        for k in range(GROUP):
            rows[k] = <real *>(scores[k] + y * job.pitch * size_of(job.stored))
            if job.stored != job.compared:
                widen(<char *>rows[k], job.stored, <real *>(scratch + job.widened) + k * job.pitch, band.items)
                rows[k] = <real *>(scratch + job.widened) + k * job.pitch
        for x in range(0 if first else band.items):
            maxima[x], indices[x] = rows[0][x], 0
        update_argmax(rows, first, maxima, indices, band.items)
        if first + GROUP >= job.classes:
            narrow(indices, scratch + job.narrowed, job.index_type, band.items, Rounding(TO_EVEN, True))
            copy_items(&job.copier, scratch + job.narrowed, band.target + y * job.rows.target_stride, band.pixels)
        maxima, indices = maxima + job.pitch, indices + job.pitch


cdef inline void update_argmax(real **rows, int32_t first, real *maxima, real *indices, Py_ssize_t n) noexcept nogil:
    """Updates `maxima` and `indices` from GROUP rows of scores. The rows may be overrun by a vector."""
    cdef vec[GROUP] numbers, scores
    cdef vec top, index, total
    cdef const real *starts[GROUP]
    cdef real number
    cdef Py_ssize_t k, lane, x = 0
    for k in range(GROUP):
        number, starts[k] = first + k, rows[k]
        numbers[k] = v_splat(&number, sizeof(real))
    while x < n:
        top, index, total = v_load(maxima + x), v_load(indices + x), v_zero()
        for k in range(GROUP):
            scores[k] = v_load(starts[k] + x)
            total = v_float_add(total, scores[k], sizeof(real)) if k else scores[k]
        if unlikely(v_any(v_xor(total, v_where_equal(total, total, total, sizeof(real))))):
            # As in NumPy, the first NaN wins.
            for k in range(GROUP):
                for lane in range(x, min(x + <Py_ssize_t>(BYTES // sizeof(real)), n)):
                    if maxima[lane] == maxima[lane] and not starts[k][lane] <= maxima[lane]:
                        maxima[lane], indices[lane] = starts[k][lane], first + k
        else:
            for k in range(GROUP):
                index = v_xor(index, v_where_greater(v_xor(index, numbers[k]), scores[k], top, sizeof(real)))
                top = v_xor(top, v_where_greater(v_xor(top, scores[k]), scores[k], top, sizeof(real)))
            v_store(maxima + x, top)
            v_store(indices + x, index)
        x += BYTES // sizeof(real)
