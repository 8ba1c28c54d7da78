"""Copies items by strides or by indices. This is nearest's horizontal pass, and it also makes contiguous rows from
ones with gaps, reversed channels or swapped bytes.
"""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport INT32_MAX, uint8_t, uint32_t
from libc.string cimport memcpy

from ..._core.integers cimport Span, divide_up, length_of, quotient
from ..conv.windows cimport NOTHING, window_size
from ..simd.simd cimport UNROLLS

cdef Prefetcher idle


cdef Copier plain_copier(
    Py_ssize_t channels, Py_ssize_t item_size, Strides source, Strides target, bint swaps_bytes
) noexcept nogil:
    if not swaps_bytes and source.channel == target.channel == item_size:
        channels, item_size = 1, channels * item_size
    return Copier(channels, item_size, source, target, NULL, swaps_bytes, 0, 0, 0, NULL, NULL)


cdef inline void copy_item(char *target, const char *source, Py_ssize_t size, int chunk) noexcept nogil:
    """Copies `chunk` bytes at a time. The last chunk steps back to end with the item."""
    cdef Py_ssize_t x = 0
    while x + chunk < size:
        memcpy(target + x, source + x, chunk)
        x += chunk
    memcpy(target + size - chunk, source + size - chunk, chunk)


cdef inline void copy_items_of(
    Copier c, const char *source, char *target, Py_ssize_t pixels, Py_ssize_t size, int chunk
) noexcept nogil:
    cdef Py_ssize_t x, byte
    cdef const char *item
    for _ in range(c.channels):
        for x in range(pixels):
            item = source + (c.index[x] if c.index else x) * c.source.pixel
            if chunk == BYTES:
                byte = 0
                while byte < size - BYTES:
                    prefetch_l2(target + x * c.target.pixel + byte + LEAD_BYTES)
                    v_store(target + x * c.target.pixel + byte, v_load(item + byte))
                    byte += BYTES
                prefetch_l2(target + x * c.target.pixel + byte + LEAD_BYTES)
                v_store(target + x * c.target.pixel + size - BYTES, v_load(item + size - BYTES))
            elif chunk:
                copy_item(target + x * c.target.pixel, item, size, chunk)
            else:
                for byte in range(size):
                    target[x * c.target.pixel + byte] = item[size - 1 - byte]
        source += c.source.channel
        target += c.target.channel


cdef void copy_items(const Copier *c, const char *source, char *target, Py_ssize_t pixels) noexcept nogil:
    cdef Py_ssize_t size = c.item_size
    if c.swaps_bytes:
        copy_items_of(c[0], source, target, pixels, size, 0)
    elif c.channels == 1 and not c.index and c.source.pixel == c.target.pixel == size:
        memcpy(target, source, pixels * size)
    elif size == 1:
        copy_items_of(c[0], source, target, pixels, 1, 1)
    elif size == 2:
        copy_items_of(c[0], source, target, pixels, 2, 2)
    elif size == 3:
        copy_items_of(c[0], source, target, pixels, 3, 2)
    elif size == 4:
        copy_items_of(c[0], source, target, pixels, 4, 4)
    elif size == 6:
        copy_items_of(c[0], source, target, pixels, 6, 4)
    elif size == 8:
        copy_items_of(c[0], source, target, pixels, 8, 8)
    elif size == 12:
        copy_items_of(c[0], source, target, pixels, 12, 8)
    elif size == 16:
        copy_items_of(c[0], source, target, pixels, 16, 16)
    elif size >= BYTES:
        copy_items_of(c[0], source, target, pixels, size, BYTES)
    elif size > 16:
        copy_items_of(c[0], source, target, pixels, size, 16)
    elif size > 8:
        copy_items_of(c[0], source, target, pixels, size, 8)
    elif size > 4:
        copy_items_of(c[0], source, target, pixels, size, 4)


cdef void add_shuffles(Job job, Copier *c, Py_ssize_t pixels) except *:
    """Gives `c` a table for rows of `pixels`, if shuffling them would beat copying each item."""
    cdef Py_ssize_t size = pixels * c.channels * c.item_size, vectors = divide_up(size, BYTES)
    if not UNROLLS or size < BYTES or c.item_size >= 16 or not is_dense(c.target, c.channels, c.item_size):
        return
    cdef Span extent = extent_of(c, pixels)
    cdef Py_ssize_t v, loads = 0
    cdef int width = 0
    if not c.swaps_bytes and (c.item_size | c.source.pixel | (c.source.channel if c.channels > 1 else 0)) % 4 == 0:
        width = min(<Py_ssize_t>MAX_PERMUTE_WIDTH, 2 if length_of(extent) > size else 1, length_of(extent) // BYTES)
    if length_of(extent) < window_size(width) or extent.start < -INT32_MAX // 2 or extent.stop > INT32_MAX // 2:
        return
    cdef int32_t *places = <int32_t *>PyMem_Malloc(size * sizeof(int32_t))
    if places == NULL:
        raise MemoryError(f"could not allocate a shuffle table for {size} bytes")
    try:
        find_places(c[0], pixels, places)
        for v in range(vectors):
            loads = max(loads, pack_shuffle(places + min(v * BYTES, size - BYTES), extent, width, 0, NULL, NULL))
        if 3 * loads * c.item_size > 2 * BYTES:
            return
        c.starts = <int32_t *>job.allocate(vectors * loads * WINDOWS * sizeof(int32_t))
        c.indices = <char *>job.allocate(vectors * loads * BYTES)
        c.pixels, c.loads, c.permute_width = pixels, loads, width
        for v in range(vectors):
            pack_shuffle(
                places + min(v * BYTES, size - BYTES), extent, width, loads,
                c.starts + v * loads * WINDOWS, c.indices + v * loads * BYTES,
            )
    finally:
        PyMem_Free(places)


cdef Span extent_of(const Copier *c, Py_ssize_t pixels) noexcept:
    """Returns the range of source bytes that a row's items lie in."""
    cdef int32_t first = c.index[0] if c.index else 0, last = first if c.index else pixels - 1
    cdef Py_ssize_t x, across = (c.channels - 1) * c.source.channel
    for x in range(pixels if c.index else 0):
        first, last = min(first, c.index[x]), max(last, c.index[x])
    cdef Py_ssize_t a = first * c.source.pixel, b = last * c.source.pixel
    return Span(min(a, b) + min(across, 0), max(a, b) + max(across, 0) + c.item_size)


cdef void find_places(Copier c, int32_t pixels, int32_t *places) noexcept:
    """Lists where each target byte comes from."""
    cdef int32_t x, channel, byte, offset, pitch = c.channels * c.item_size, stride = c.source.pixel
    for channel in range(c.channels):
        for byte in range(c.item_size):
            offset = channel * c.source.channel + (c.item_size - 1 - byte if c.swaps_bytes else byte)
            for x in range(pixels):
                places[<Py_ssize_t>x * pitch] = (c.index[x] if c.index else x) * stride + offset
            places += 1


cdef int pack_shuffle(
    const int32_t *places, Span extent, int width, int loads, int32_t *starts, char *indices
) noexcept:
    """Writes `loads` loads for one vector, and returns how many it needs. If `loads` is 0, nothing is written."""
    if MAX_PERMUTE_WIDTH and width:
        return pack_shuffle_by(places, extent, width, loads, starts, indices, 1)
    return pack_shuffle_by(places, extent, 0, loads, starts, indices, WINDOWS)


cdef inline int pack_shuffle_by(
    const int32_t *places, Span extent, int width, int loads, int32_t *starts, char *indices, int windows
) noexcept:
    cdef int w, k, load, needed = 0, part = BYTES // windows, window = window_size(width)
    cdef int32_t start, covered, stop = extent.stop
    cdef uint32_t byte, nearest
    cdef uint8_t[BYTES] index
    for w in range(windows):
        load, covered = 0, extent.start
        while True:
            # Places that are covered already wrap round to large numbers.
            nearest = stop - covered
            for k in range(part):
                nearest = min(nearest, <uint32_t>(places[k] - covered))
            if covered + <int32_t>nearest == stop and load >= loads:
                break
            start = min(covered + <int32_t>nearest, stop - window)
            if loads:
                for k in range(part):
                    byte = places[k] - start
                    index[k] = byte >> (2 if width else 0) if byte < <uint32_t>window else NOTHING
                starts[load * WINDOWS + w] = start
                memcpy(indices + load * BYTES + w * part, index, part)
            load, covered = load + 1, start + window
        needed, places = max(needed, load), places + part
    return needed


cdef void copy_row(const Copier *c, const char *source, char *target, Py_ssize_t pixels) noexcept nogil:
    """Copies one row. Without indices the shuffles repeat, so a short table serves a row of any length."""
    if not c.loads or pixels < c.pixels:
        copy_items(c, source, target, pixels)
        return
    cdef Py_ssize_t repeats = quotient(pixels, c.pixels), x = 0
    cdef Py_ssize_t read = c.pixels * c.source.pixel, written = c.pixels * c.target.pixel
    cdef Shuffling rows = Shuffling(NULL, NULL, NULL, 0, read, written, &idle, &idle)
    # What is left over steps back to end with the row.
    while True:
        rows.source, rows.target, rows.count = source + x * c.source.pixel, target + x * c.target.pixel, repeats
        shuffle_rows(c, rows, False)
        if x + repeats * c.pixels == pixels:
            break
        x, repeats = pixels - c.pixels, 1
