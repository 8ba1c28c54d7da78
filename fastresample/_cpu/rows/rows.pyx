"""Reads rows of the caller's array into the working type, and writes them back."""

from libc.math cimport isnan
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..._core.integers cimport divide_up, length_of, round_up
from ..conv.arithmetic cimport F32, F64, I8, I16, I32, U8, U16, loads_as_floats
from ..conv.convolve_rows cimport NODATA, NODATA_NAN, PREMULTIPLIED, TO_FLOAT64
from ..conv.prefetch cimport LEAD_BYTES
from ..simd.simd cimport BYTES, FLOATS, prefetch_l2
from .convert cimport flip_signs, narrow, real, rounding_of, rounds_as_cpus_do, widen
from .copy cimport add_shuffles, copy_items, copy_row, is_dense, plain_copier
from .stages cimport (
    convert_light, decode_bytes, divide_by_validity, pair_with_validity, premultiply, premultiply_bytes, read_rgba,
    read_stages, separate_neighbours, write_rgba,
)


cdef void describe_rows(
    Rows *rows, Job job, bint is_target, DType stored, DType working, Py_ssize_t channels, Strides strides,
    Resample plan,
) except *:
    """Fills in `rows`. With no `plan`, they belong to an intermediate array, and have no stages."""
    cdef bint swaps = job.geometry.swaps_target if is_target else job.geometry.swaps_source
    cdef int size = size_of(stored)
    cdef Strides dense = Strides(channels * size, size)
    memset(rows, 0, sizeof(Rows))
    rows.stored, rows.working, rows.channels, rows.pixel_stride = stored, working, channels, strides.pixel
    rows.is_dense = is_dense(strides, channels, size) and not swaps
    if plan is not None:
        read_stages(&rows.stages, plan, channels, size_of(working))
    rows.is_plain = rows.is_dense and stored == working and not has_stages(rows)
    rows.chunk_pixels = round_up(divide_up(CHUNK, channels), BYTES) if channels < BYTES else divide_up(CHUNK, channels)
    rows.raw = job.reserve(8 * rows.chunk_pixels * channels)
    rows.spare = job.reserve(8 * rows.chunk_pixels * channels)
    rows.copier = plain_copier(channels, size, dense if is_target else strides, strides if is_target else dense, swaps)
    if not is_target and not rows.is_dense and channels <= 16:
        add_shuffles(job, &rows.copier, BYTES // size)
    if not is_target or plan is None:
        return
    rows.rounding = rounding_of(plan)
    if len(plan.factors) > MAX_FACTORS:
        raise ValueError(f"the CPU backend takes at most {MAX_FACTORS} factors")
    for factor in plan.factors if working != U8 else ():
        rows.factors[rows.factor_count] = factor
        rows.factor_count += 1
    if plan.lookup is not None:
        lookup = plan.lookup.byteswap() if swaps == plan.lookup.dtype.isnative else plan.lookup
        table = lookup.tobytes()
        rows.lookup = <char *>memcpy(job.allocate(len(table)), <char *>table, len(table))
        rows.copier = Copier(channels, lookup.itemsize, Strides(channels, 1), strides, NULL, False, 0, 0, 0, NULL, NULL)
        rows.is_dense = False
    rows.is_plain &= rows.is_dense and not rows.factor_count


cdef inline Py_ssize_t working_pixel(const Rows *rows) noexcept nogil:
    """Returns the bytes of a pixel in a working row, where no-data pairs each sample with its validity."""
    return rows.channels * size_of(rows.working) * (2 if rows.stages.has_nodata else 1)


cdef int loaded_as(const Rows *rows) noexcept:
    """Returns the format in which `convolve_rows` could load the array's own rows as floats, or else -1."""
    cdef const Stages *stages = &rows.stages
    cdef int stored = rows.stored
    cdef bint is_usual = stored == U8 or stored == U16 or stored == I16 or stored == F32
    if rows.working == F64 and rows.is_dense and not has_stages(rows):
        return stored + TO_FLOAT64 if is_usual else -1
    if rows.working != F32 or not rows.is_dense or stages.has_light:
        return -1
    if stages.has_nodata:
        return stored + (NODATA_NAN if stored == F32 and isnan(stages.nodata.value) else NODATA) if is_usual else -1
    if stages.has_alpha:
        return U8 + PREMULTIPLIED if stored == U8 and rows.channels == 4 else -1
    return stored if loads_as_floats(rows.stored) else -1


cdef inline bint is_rgba(const Rows *rows, Py_ssize_t pixels) noexcept nogil:
    """Whether the row is at least a vector of uint8 RGBA pixels, and its only stage is alpha in float32."""
    cdef bint only_alpha = rows.stages.has_alpha and not (rows.stages.has_light or rows.factor_count)
    return only_alpha and rows.stored == U8 and rows.working == F32 and rows.channels == 4 and 4 * pixels >= BYTES


cdef inline bint in_place(const Rows *rows, const char *row) noexcept nogil:
    return rows.is_dense and <size_t>row % size_of(rows.stored) == 0


cdef inline Py_ssize_t next_chunk(const Rows *rows, Py_ssize_t pixels) noexcept nogil:
    """Returns the pixels in the next chunk, chosen so that the last chunk is not too short for a vector."""
    return min((pixels + 1) // 2 if 0 < pixels - rows.chunk_pixels < FLOATS else pixels, rows.chunk_pixels)


cdef void read_row(const Rows *rows, char *source, char *target, Py_ssize_t pixels, char *scratch) noexcept nogil:
    cdef Py_ssize_t count
    cdef char *dense
    if rows.stored == rows.working and not has_stages(rows):
        copy_row(&rows.copier, source, target, pixels)
        return
    while pixels:
        count, dense = next_chunk(rows, pixels), source
        if not in_place(rows, source):
            dense = scratch + rows.raw
            copy_row(&rows.copier, source, dense, count)
        if is_rgba(rows, count):
            read_rgba(dense, <float *>target, count, rows.stages.alpha)
        elif rows.working == F32:
            read_floats(rows, dense, <float *>target, count, <float *>(scratch + rows.spare))
        elif rows.working == F64:
            read_floats(rows, dense, <double *>target, count, <double *>(scratch + rows.spare))
        elif rows.stored == I8:
            flip_signs(dense, target, count * rows.channels)
            dense = target
        if rows.working == U8 and rows.stages.has_alpha:
            premultiply_bytes(<uint8_t *>dense, <uint8_t *>target, count, rows.channels, False)
        source, target = source + count * rows.pixel_stride, target + count * working_pixel(rows)
        pixels -= count


cdef void read_floats(const Rows *rows, char *source, real *target, Py_ssize_t pixels, real *spare) noexcept nogil:
    cdef const Stages *stages = &rows.stages
    cdef Py_ssize_t x, n = pixels * rows.channels
    if stages.has_nodata:
        if rows.stored == rows.working:
            spare = <real *>source
        else:
            widen(source, rows.stored, spare, n)
        if real is double and stages.nodata.integer:
            separate_neighbours(<uint64_t *>source, <double *>spare, n, stages.nodata)
        pair_with_validity(spare, target, n, <real>stages.nodata.value)
        return
    if real is float and stages.light.by_polynomial and rows.stored == U8 and n >= FLOATS:
        decode_bytes(source, <float *>target, n, &stages.light)
        for x in range(pixels if stages.light.skips_alpha else 0):
            target[(x + 1) * rows.channels - 1] = <uint8_t>source[(x + 1) * rows.channels - 1]
    else:
        widen(source, rows.stored, target, n)
        if stages.has_light:
            convert_light(target, pixels, rows.channels, &stages.light, spare, False)
    if stages.has_alpha:
        premultiply(target, pixels, rows.channels, stages, False)


cdef void write_row(const Rows *rows, char *source, char *target, Py_ssize_t pixels, char *scratch) noexcept nogil:
    """Writes a working row to the array, and may overwrite `source`."""
    cdef Py_ssize_t count
    cdef char *dense
    cdef char *spare = scratch + rows.spare
    if rows.is_plain:
        memcpy(target, source, pixels * working_pixel(rows))
        return
    while pixels:
        count = next_chunk(rows, pixels)
        dense = target if in_place(rows, target) else scratch + rows.raw
        to_stored(rows, source, dense, count, spare)
        if rows.lookup:
            look_up(rows, <uint8_t *>dense, target, count)
        elif dense != target:
            copy_items(&rows.copier, dense, target, count)
        source, target = source + count * working_pixel(rows), target + count * rows.pixel_stride
        pixels -= count


cdef void write_scattered(
    const Rows *rows, char *source, char *target, Span x, Py_ssize_t lead, char *scratch
) noexcept nogil:
    """Writes the pixels `x` of a row of patches through the lookup table, and prefetches a row `lead` bytes on."""
    cdef Py_ssize_t count, size = rows.copier.item_size, channels = rows.channels, copies = rows.scatter.copies
    cdef uint8_t *dense = <uint8_t *>scratch + rows.raw
    while length_of(x):
        count = min(length_of(x), rows.chunk_pixels)
        to_stored(rows, source, <char *>dense, count, scratch + rows.spare)
        if size == 4 and channels == 3 and copies == 1:
            look_up_runs(rows, dense, target, Span(x.start, x.start + count), 4, 3, 1, lead)
        elif size == 4 and channels == 3 and copies == 2:
            look_up_runs(rows, dense, target, Span(x.start, x.start + count), 4, 3, 2, lead)
        elif size == 2:
            look_up_runs(rows, dense, target, Span(x.start, x.start + count), 2, channels, copies, lead)
        else:
            look_up_runs(rows, dense, target, Span(x.start, x.start + count), size, channels, copies, lead)
        source, x.start = source + count * working_pixel(rows), x.start + count


cdef inline void to_stored(const Rows *rows, char *source, char *dense, Py_ssize_t count, char *spare) noexcept nogil:
    if is_rgba(rows, count) and rows.stages.by_reciprocal and rounds_as_cpus_do(rows.rounding):
        write_rgba(<float *>source, dense, count, &rows.stages)
    elif rows.working == F32:
        write_floats(rows, <float *>source, dense, count, <float *>spare)
    elif rows.working == F64:
        write_floats(rows, <double *>source, dense, count, <double *>spare)
    elif rows.stored == U8 or rows.stored == I8:
        write_bytes(rows, source, dense, count, <float *>spare)
    else:
        memcpy(dense, source, count * working_pixel(rows))


cdef inline void scale_and_narrow(const Rows *rows, real *row, char *target, DType dtype, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef real factor
    for k in range(rows.factor_count):
        factor = rows.factors[k]
        for i in range(n):
            row[i] *= factor
    narrow(row, target, dtype, n, rows.rounding)


cdef void write_floats(const Rows *rows, real *source, char *target, Py_ssize_t pixels, real *spare) noexcept nogil:
    cdef const Stages *stages = &rows.stages
    if stages.has_nodata and rows.stored == rows.working and not (stages.has_light or rows.factor_count):
        divide_by_validity(source, <real *>target, pixels * rows.channels, stages.nodata)
        return
    if stages.has_nodata:
        divide_by_validity(source, spare, pixels * rows.channels, stages.nodata)
        source = spare
    if stages.has_alpha:
        premultiply(source, pixels, rows.channels, stages, True)
    if stages.has_light:
        convert_light(source, pixels, rows.channels, &stages.light, spare, True)
    scale_and_narrow(rows, source, target, rows.stored, pixels * rows.channels)


cdef void write_bytes(const Rows *rows, char *source, char *target, Py_ssize_t pixels, float *spare) noexcept nogil:
    if rows.working == I32:
        widen(source, I32, spare, pixels * rows.channels)
        scale_and_narrow(rows, spare, source, U8, pixels * rows.channels)
    if rows.stages.has_alpha:
        premultiply_bytes(<uint8_t *>source, <uint8_t *>target, pixels, rows.channels, True)
        source = target
    if rows.stored == I8:
        flip_signs(source, target, pixels * rows.channels)
    elif source != target:
        memcpy(target, source, pixels * rows.channels)


cdef inline void look_up_group(
    const char *table, const uint8_t *source, Py_ssize_t channels, char *target, Py_ssize_t copies, Py_ssize_t stride
) noexcept nogil:
    """Looks up GROUP items of 4 bytes, and writes each copy of them with one store."""
    cdef uint32_t[GROUP] items
    cdef Py_ssize_t k
    for k in range(GROUP):
        items[k] = (<const uint32_t *>table)[source[k * channels]]
    for k in range(copies):
        memcpy(target + k * stride, items, 4 * GROUP)


cdef inline void look_up_items(
    const Rows *rows, const uint8_t *source, char *target, Py_ssize_t pixels, Py_ssize_t size, Py_ssize_t channels,
    Py_ssize_t copies, Py_ssize_t lead,
) noexcept nogil:
    """Maps a row through each channel's lookup table, and prefetches the target `lead` bytes further on."""
    cdef const char *table = rows.lookup
    cdef Strides strides = rows.copier.target
    cdef Py_ssize_t _channel, _group, k, x, copy, stride = rows.scatter.copy_stride
    for _channel in range(channels):
        x = 0
        if size == strides.pixel == 4 and pixels >= GROUP:
            while x + LOOKED_UP <= pixels:
                for copy in range(copies):
                    prefetch_l2(target + 4 * x + copy * stride + lead)
                for _group in range(LOOKED_UP // GROUP):
                    look_up_group(table, source + x * channels, channels, target + 4 * x, copies, stride)
                    x += GROUP
            for copy in range(copies):
                prefetch_l2(target + 4 * x + copy * stride + lead)
            while x < pixels:
                x = min(x, pixels - GROUP)
                look_up_group(table, source + x * channels, channels, target + 4 * x, copies, stride)
                x += GROUP
        for k in range(x, pixels):
            for copy in range(copies):
                memcpy(target + k * strides.pixel + copy * stride, table + source[k * channels] * size, size)
        table, source, target = table + 256 * size, source + 1, target + strides.channel


cdef inline void look_up_runs(
    const Rows *rows, const uint8_t *source, char *row, Span x, Py_ssize_t size, Py_ssize_t channels, Py_ssize_t copies,
    Py_ssize_t lead,
) noexcept nogil:
    cdef Py_ssize_t pixels = rows.scatter.run - x.start % rows.scatter.run
    while length_of(x):
        pixels = min(pixels, length_of(x))
        look_up_items(rows, source, row + rows.scatter.columns[x.start], pixels, size, channels, copies, lead)
        source, x.start, pixels = source + pixels * channels, x.start + pixels, rows.scatter.run


cdef void look_up(const Rows *rows, const uint8_t *source, char *target, Py_ssize_t pixels) noexcept nogil:
    cdef Py_ssize_t size = rows.copier.item_size, channels = rows.copier.channels
    if size == 4 and channels == 3:
        look_up_items(rows, source, target, pixels, 4, 3, 1, LEAD_BYTES)
    elif size == 4:
        look_up_items(rows, source, target, pixels, 4, channels, 1, LEAD_BYTES)
    elif size == 2:
        look_up_items(rows, source, target, pixels, 2, channels, 1, LEAD_BYTES)
    else:
        look_up_items(rows, source, target, pixels, size, channels, 1, LEAD_BYTES)


cdef void round_between_passes(
    const Rows *rows, Rounding rounding, Arithmetic params, char *row, Py_ssize_t n, char *scratch
) noexcept nogil:
    """Rounds a float pass's sums to the type that the plan stores them in."""
    cdef Py_ssize_t count
    cdef char *raw = scratch + rows.raw
    while n:
        count = min(n, CHUNK)
        if params.result == F32:
            narrow(<float *>row, raw, params.rounded_to, count, rounding)
            widen(raw, params.rounded_to, <float *>row, count)
        else:
            narrow(<double *>row, raw, params.rounded_to, count, rounding)
            widen(raw, params.rounded_to, <double *>row, count)
        row, n = row + count * size_of(params.result), n - count
