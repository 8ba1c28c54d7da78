# Copies items from where strides or indices say. This is nearest's horizontal pass, and how rows
# with gaps, reversed channels or swapped bytes are made plain.

cdef struct Strides:
    Py_ssize_t pixel, channel


cdef struct Gather:
    Py_ssize_t channels, item_size
    Strides source, target
    # Which source pixel each target pixel takes, or NULL for its own.
    const int32_t *index
    bint swaps_bytes
    # A shuffle table for `pixels` pixels of a target with no gaps, if `loads` is not 0. Each vector
    # is the union of that many picks.
    Py_ssize_t pixels
    int loads, reach
    int32_t *starts
    char *indices


cdef inline bint is_dense(Strides strides, Py_ssize_t channels, Py_ssize_t item_size) noexcept nogil:
    return strides.pixel == channels * item_size and (channels == 1 or strides.channel == item_size)


cdef Gather plain_gather(
    Py_ssize_t channels, Py_ssize_t item_size, Strides source, Strides target, bint swaps_bytes
) noexcept nogil:
    if not swaps_bytes and source.channel == target.channel == item_size:
        channels, item_size = 1, channels * item_size
    return Gather(channels, item_size, source, target, NULL, swaps_bytes, 0, 0, 0, NULL, NULL)


cdef inline void copy_item(char *target, const char *source, Py_ssize_t size, int piece) noexcept nogil:
    """Copies `piece` bytes at a time. The last piece steps back to end with the item."""
    cdef Py_ssize_t x = 0
    while x + piece < size:
        memcpy(target + x, source + x, piece)
        x += piece
    memcpy(target + size - piece, source + size - piece, piece)


cdef inline void copy_items_of(
    Gather g, const char *source, char *target, Py_ssize_t pixels, Py_ssize_t size, int piece
) noexcept nogil:
    cdef Py_ssize_t x, byte
    cdef const char *item
    for _ in range(g.channels):
        for x in range(pixels):
            item = source + (g.index[x] if g.index else x) * g.source.pixel
            if piece == BYTES:
                byte = 0
                while byte < size - BYTES:
                    prefetch_far(target + x * g.target.pixel + byte + LEAD_BYTES)
                    v_store(target + x * g.target.pixel + byte, v_load(item + byte))
                    byte += BYTES
                prefetch_far(target + x * g.target.pixel + byte + LEAD_BYTES)
                v_store(target + x * g.target.pixel + size - BYTES, v_load(item + size - BYTES))
            elif piece:
                copy_item(target + x * g.target.pixel, item, size, piece)
            else:
                for byte in range(size):
                    target[x * g.target.pixel + byte] = item[size - 1 - byte]
        source += g.source.channel
        target += g.target.channel


cdef void copy_items(const Gather *g, const char *source, char *target, Py_ssize_t pixels) noexcept nogil:
    cdef Py_ssize_t size = g.item_size
    if g.swaps_bytes:
        copy_items_of(g[0], source, target, pixels, size, 0)
    elif g.channels == 1 and not g.index and g.source.pixel == g.target.pixel == size:
        memcpy(target, source, pixels * size)
    elif size == 1:
        copy_items_of(g[0], source, target, pixels, 1, 1)
    elif size == 2:
        copy_items_of(g[0], source, target, pixels, 2, 2)
    elif size == 3:
        copy_items_of(g[0], source, target, pixels, 3, 2)
    elif size == 4:
        copy_items_of(g[0], source, target, pixels, 4, 4)
    elif size == 6:
        copy_items_of(g[0], source, target, pixels, 6, 4)
    elif size == 8:
        copy_items_of(g[0], source, target, pixels, 8, 8)
    elif size == 12:
        copy_items_of(g[0], source, target, pixels, 12, 8)
    elif size == 16:
        copy_items_of(g[0], source, target, pixels, 16, 16)
    elif size >= BYTES:
        copy_items_of(g[0], source, target, pixels, size, BYTES)
    elif size > 16:
        copy_items_of(g[0], source, target, pixels, size, 16)
    elif size > 8:
        copy_items_of(g[0], source, target, pixels, size, 8)
    elif size > 4:
        copy_items_of(g[0], source, target, pixels, size, 4)


cdef void add_shuffles(Job job, Gather *g, Py_ssize_t pixels) except *:
    """Gives `g` a table for rows of `pixels`, if shuffling them would beat copying each item."""
    cdef Py_ssize_t size = pixels * g.channels * g.item_size, vectors = divide_up(size, BYTES)
    if not UNROLLS or size < BYTES or g.item_size >= 16 or not is_dense(g.target, g.channels, g.item_size):
        return
    cdef Py_ssize_t *places = <Py_ssize_t *>checked_malloc(size * sizeof(Py_ssize_t))
    cdef Span extent = find_places(g, pixels, places)
    cdef Py_ssize_t v, loads = 0
    cdef int reach = 0
    if not g.swaps_bytes and (g.item_size | g.source.pixel | (g.source.channel if g.channels > 1 else 0)) % 4 == 0:
        reach = min(<Py_ssize_t>MOST_REACH, 2 if length_of(extent) > size else 1, length_of(extent) // BYTES)
    try:
        if length_of(extent) < window_size(reach) or extent.start < -INT32_MAX or extent.stop > INT32_MAX:
            return
        for v in range(vectors):
            loads = max(loads, pack_shuffle(places + min(v * BYTES, size - BYTES), extent, reach, 0, NULL, NULL))
        if 3 * loads * g.item_size > 2 * BYTES:
            return
        g.starts = <int32_t *>job.allocate(vectors * loads * WINDOWS * sizeof(int32_t))
        g.indices = <char *>job.allocate(vectors * loads * BYTES)
        g.pixels, g.loads, g.reach = pixels, loads, reach
        for v in range(vectors):
            pack_shuffle(
                places + min(v * BYTES, size - BYTES), extent, reach, loads,
                g.starts + v * loads * WINDOWS, g.indices + v * loads * BYTES,
            )
    finally:
        free(places)


cdef Span find_places(const Gather *g, Py_ssize_t pixels, Py_ssize_t *places) noexcept:
    """Lists where each target byte comes from, and returns the span of those places."""
    cdef Span extent = Span(INT32_MAX, -INT32_MAX)
    cdef Py_ssize_t x, channel, byte, item
    for x in range(pixels):
        for channel in range(g.channels):
            item = (g.index[x] if g.index else x) * g.source.pixel + channel * g.source.channel
            extent.start, extent.stop = min(extent.start, item), max(extent.stop, item + g.item_size)
            for byte in range(g.item_size):
                places[byte] = item + (g.item_size - 1 - byte if g.swaps_bytes else byte)
            places += g.item_size
    return extent


cdef int pack_shuffle(
    const Py_ssize_t *places, Span extent, int reach, int loads, int32_t *starts, char *indices
) noexcept:
    """Writes `loads` loads for one vector, and returns how many it needs. With 0 it only counts."""
    cdef int w, k, load, needed = 0, part = BYTES // window_count(reach), window = window_size(reach)
    cdef Py_ssize_t start, covered, byte
    for w in range(window_count(reach)):
        load, covered = 0, extent.start
        while True:
            start = extent.stop
            for k in range(w * part, (w + 1) * part):
                start = min(start, places[k] if places[k] >= covered else extent.stop)
            if start == extent.stop and load >= loads:
                break
            start = min(start, extent.stop - window)
            if loads:
                starts[load * WINDOWS + w] = start
                for k in range(w * part, (w + 1) * part):
                    byte = places[k] - start
                    indices[load * BYTES + k] = index_of(byte, reach) if 0 <= byte < window else NOTHING
            load, covered = load + 1, start + window
        needed = max(needed, load)
    return needed


cdef struct Shuffling:
    # `count` rows. Row y is read at ``source + index[y] * source_stride``, or with no index at y.
    const char *source
    char *target
    const int32_t *index
    Py_ssize_t count, source_stride, target_stride
    Ahead *source_ahead
    Ahead *target_ahead


cdef inline void shuffle_rows_of(const Gather *g, Shuffling rows, bint indexed, int reach, int loads) noexcept nogil:
    cdef Py_ssize_t y, x = 0, last = g.pixels * g.channels * g.item_size - BYTES
    cdef const int32_t *all_starts = g.starts
    cdef const char *indices = g.indices
    cdef int32_t[3 * WINDOWS] starts
    cdef const char *row
    cdef vec[3] index
    cdef vec picked
    cdef int k, w
    while True:
        fetch(rows.source_ahead)
        fetch(rows.target_ahead)
        # Local copies stay in registers.
        for k in range(min(loads, 3)):
            index[k] = v_load(indices + k * BYTES)
            for w in range(window_count(reach)):
                starts[k * WINDOWS + w] = all_starts[k * WINDOWS + w]
        for y in range(rows.count):
            row = rows.source + (rows.index[y] if indexed else y) * rows.source_stride
            picked = v_zero()
            for k in range(min(loads, 3)):
                picked = v_or(picked, pick_from(load_windows(row, starts + k * WINDOWS, reach), index[k], reach))
            for k in range(3, loads):
                picked = v_or(
                    picked,
                    pick_from(load_windows(row, all_starts + k * WINDOWS, reach), v_load(indices + k * BYTES), reach),
                )
            v_store(rows.target + y * rows.target_stride + x, picked)
        if x == last:
            break
        x = min(x + BYTES, last)
        all_starts += loads * WINDOWS
        indices += loads * BYTES


cdef inline void shuffle_rows_with(const Gather *g, Shuffling rows, bint indexed, int reach) noexcept nogil:
    if g.loads == 1:
        shuffle_rows_of(g, rows, indexed, reach, 1)
    elif g.loads == 2:
        shuffle_rows_of(g, rows, indexed, reach, 2)
    elif g.loads == 3 and not reach:
        shuffle_rows_of(g, rows, indexed, reach, 3)
    else:
        shuffle_rows_of(g, rows, indexed, reach, g.loads)


cdef inline void shuffle_rows(const Gather *g, Shuffling rows, bint indexed) noexcept nogil:
    """Runs the table on each of `rows`."""
    if not MOST_REACH or not g.reach:
        shuffle_rows_with(g, rows, indexed, 0)
    elif g.reach == 1:
        shuffle_rows_with(g, rows, indexed, 1)
    else:
        shuffle_rows_with(g, rows, indexed, 2)


cdef void gather(const Gather *g, const char *source, char *target, Py_ssize_t pixels) noexcept nogil:
    """One row. Without indices the pattern repeats, so a short table serves a row of any length."""
    if not g.loads or pixels < g.pixels:
        copy_items(g, source, target, pixels)
        return
    cdef Py_ssize_t repeats = quotient(pixels, g.pixels), x = 0
    cdef Py_ssize_t read = g.pixels * g.source.pixel, written = g.pixels * g.target.pixel
    cdef Shuffling rows = Shuffling(NULL, NULL, NULL, 0, read, written, &idle, &idle)
    # What is left over steps back to end with the row.
    while True:
        rows.source, rows.target, rows.count = source + x * g.source.pixel, target + x * g.target.pixel, repeats
        shuffle_rows(g, rows, False)
        if x + repeats * g.pixels == pixels:
            break
        x, repeats = pixels - g.pixels, 1
