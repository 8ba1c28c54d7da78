"""Packs a tap table for `convolve_shuffle`.

A window starts at the earliest tap that one of its lanes still needs. Each lane then takes its next taps, as far as
they lie in the window. That fits any ratio and any number of channels: lanes that are far apart only cost more loads.
"""

from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.string cimport memcpy

from ..._core.integers cimport clamp, divide_up, length_of, quotient
from ..simd.simd cimport (
    FLOATS, WINDOW, WINDOWS, integers, v_add, v_and, v_any, v_float_add, v_float_multiply, v_load, v_load_windows,
    v_min, v_multiply_low, v_or, v_shift_left_16, v_shift_right, v_shuffle, v_splat, v_store, v_subtract, v_to_floats,
    v_to_integers, v_where_unequal, v_xor, v_zero, v_zip_blocks_high, v_zip_blocks_low, v_zip_high, v_zip_low, vec,
)
from .arithmetic cimport (
    F32, F64, FUSED, I16, PAIRS, SPLIT_BITS, SPLIT_PAIRS, U8, U16, is_float, lane_size, size_of, taps_per_step,
)
from .convolve_shuffle cimport min_permute_width, stored_group
from .windows cimport window_count, window_size

cdef enum:
    # Lanes that lag by more taps than this get their weights by scalar loads.
    MAX_LAG = 3

cdef int32_t[FLOATS] LANE = list(range(FLOATS))


cdef struct Lanes:
    # The state of each 4-byte lane of a vector. A float64 takes two lanes that move together.
    # `place` and `last_place` are the byte offsets of the next and the last sample. Taps `tap` to `end` remain.
    vec place, last_place, tap, end
    # These shuffle each lane's own item out of an array with one item per output, such as one tap's weights.
    int32_t[WINDOWS] starts
    vec index
    # No lane is past this tap.
    int latest


cdef inline int vectors_per_group(Product product) noexcept nogil:
    return 1 if is_float(product) else 2


cdef inline vec below(vec a, vec b) noexcept nogil:
    """Sets all bits of the lanes where a < b."""
    return v_shift_right(v_subtract(a, b, 4), 31, 4)


cdef inline vec times(vec v, int32_t factor) noexcept nogil:
    return v_multiply_low(v, integers(factor), 4)


cdef inline vec reduce_min(vec v, bint of_all) noexcept nogil:
    """Broadcasts the minimum of each block, or with `of_all` the minimum of the whole vector."""
    for _ in range(2):
        v = v_min(v_zip_low(v, v, 4), v_zip_high(v, v, 4))
    for _ in range(BYTES // 32 if of_all else 0):
        v = v_min(v_zip_blocks_low(v, v), v_zip_blocks_high(v, v))
    return v


cdef inline vec own_items(const Lanes *lanes, const void *items) noexcept nogil:
    return v_shuffle(v_load_windows(<const char *>items, lanes.starts), lanes.index)


cdef inline void start_lanes(
    Lanes *lanes, const ShuffledRow *row, Py_ssize_t x, int vector, DType source, Product product
) noexcept nogil:
    """Sets up the lanes of one vector in the group that starts at element x."""
    cdef const TapTable *table = row.table
    cdef Py_ssize_t pixel = quotient(x, row.channels), size = size_of(source)
    cdef float share = <float>1 / row.channels, nudge = (share - 1) / 2
    cdef int32_t[FLOATS] each
    cdef vec lane = v_load(LANE), half = v_and(lane, integers(source == F64))
    cdef int w
    if window_count(min_permute_width(source)) > 1 and vectors_per_group(product) == 2:
        # The group's windows alternate between its two vectors.
        lane = v_add(v_add(lane, v_and(lane, integers(-4)), 4), integers(4 * vector), 4)
    else:
        lane = v_add(v_shift_right(lane, source == F64, 4), integers(FLOATS * vector), 4)
    lane = v_add(lane, integers(x - pixel * row.channels), 4)
    # Rounding (lane + 0.5) / channels - 0.5 to the nearest integer gives lane // channels.
    cdef vec output = v_float_multiply(v_to_floats(lane), v_splat(&share, 4), 4)
    output = v_to_integers(v_float_add(output, v_splat(&nudge, 4), 4))
    cdef vec channel = v_subtract(lane, times(output, row.channels), 4)
    output = v_add(output, integers(pixel + row.x.start), 4)
    cdef vec is_wanted = below(output, integers(row.x.stop))
    output = v_min(output, integers(row.x.stop - 1))
    v_store(each, output)
    for w in range(WINDOWS):
        lanes.starts[w] = 4 * each[w * (FLOATS // WINDOWS)]
    output = v_subtract(output, v_shuffle(output, integers(0x03020100)), 4)
    lanes.index = v_add(times(output, 0x04040404), integers(0x03020100), 4)
    lanes.tap, lanes.end = own_items(lanes, table.skipped), v_and(own_items(lanes, table.used), is_wanted)
    cdef vec first = v_subtract(own_items(lanes, table.first), integers(row.reads.start), 4)
    cdef vec last = v_add(v_add(first, own_items(lanes, table.count), 4), integers(-1), 4)
    channel = v_add(times(channel, size), times(half, 4), 4)
    lanes.place = v_add(times(v_min(v_add(first, lanes.tap, 4), last), row.spacing * size), channel, 4)
    lanes.last_place, lanes.latest = v_add(times(last, row.spacing * size), channel, 4), table.max_skipped
    if source == F64:
        lanes.index = v_add(lanes.index, times(v_add(output, half, 4), 0x04040404), 4)
        for w in range(WINDOWS):
            lanes.starts[w] *= 2


cdef inline vec next_weights(const Lanes *lanes, const TapTable *table, vec wanted, DType source) noexcept nogil:
    """Returns the next weight of each `wanted` lane, or else zero. The lanes are nearly always at the same tap."""
    cdef Py_ssize_t tap = min(lanes.latest, table.width - 1), pitch = table.outputs * lane_size(source)
    cdef vec earlier, weights = v_zero()
    cdef int32_t[FLOATS] each
    cdef uint8_t[BYTES] index
    cdef int k
    for _ in range(MAX_LAG):
        earlier = v_and(wanted, below(lanes.tap, integers(tap)))
        weights = v_or(weights, v_and(v_xor(wanted, earlier), own_items(lanes, table.weights + tap * pitch)))
        wanted, tap = earlier, tap - 1
        if not v_any(wanted):
            return weights
    v_store(each, v_and(lanes.tap, wanted))
    v_store(index, lanes.index)
    for k in range(FLOATS):
        memcpy(each + k, table.weights + each[k] * pitch + lanes.starts[k // (FLOATS // WINDOWS)] + index[4 * k], 4)
    return v_or(weights, v_and(v_load(each), wanted))


cdef inline vec index_of(vec byte, DType source) noexcept nogil:
    """Returns the shuffle indices that select the item at `byte` of a window, and zero the rest of the lane."""
    if min_permute_width(source):
        return v_shift_right(byte, 2, 4)
    if source == U8:
        return v_or(byte, integers(-0x100))
    if size_of(source) == 2:
        return v_add(v_multiply_low(byte, integers(0x0101), 4), integers(0x0100 - 0x10000), 4)
    return v_add(v_multiply_low(byte, integers(0x01010101), 4), integers(0x03020100), 4)


cdef inline void pack_step(
    Lanes *lanes, const ShuffledRow *row, vec starts, char *step, DType source, Product product
) noexcept nogil:
    """Packs each lane's next tap or pair of taps, if it lies in the window. If `step` is NULL, lanes only advance."""
    cdef vec byte, takes, bits, whole, part, index = v_zero(), taken = v_zero(), low = v_zero(), high = v_zero()
    cdef int tap, window = window_size(row.permute_width) if min_permute_width(source) else WINDOW
    cdef double no_weight = -0.0
    cdef float no_single_weight = -0.0
    for tap in range(taps_per_step(product)):
        byte = v_subtract(lanes.place, starts, 4)
        takes = v_and(below(byte, integers(window)), below(lanes.tap, lanes.end))
        if step:
            whole = part = next_weights(lanes, row.table, takes, source)
            if is_float(product):
                # A zero weight's sample could be NaN.
                bits = v_where_unequal(takes, whole, v_zero(), lane_size(source))
            else:
                bits = v_and(takes, integers(-0x10000 if tap else 0xFFFF))
            if product == SPLIT_PAIRS:
                # This splits the weight as `put_weight` does.
                whole = v_shift_right(v_add(whole, integers(1 << SPLIT_BITS - 1), 4), SPLIT_BITS, 4)
                part = v_subtract(part, v_shift_right(v_shift_left_16(whole), 16 - SPLIT_BITS, 4), 4)
                high = v_or(high, v_and(v_shift_left_16(whole) if tap else whole, bits))
            low = v_or(low, v_and(v_shift_left_16(part) if tap else part, bits))
            byte = v_shift_left_16(index_of(byte, source)) if tap else index_of(byte, source)
            index, taken = v_or(index, v_and(byte, bits)), v_or(taken, bits)
        lanes.tap, lanes.latest = v_subtract(lanes.tap, takes, 4), lanes.latest + 1
        lanes.place = v_add(lanes.place, v_and(takes, integers(row.spacing * size_of(source))), 4)
        lanes.place = v_min(lanes.place, lanes.last_place)
    if step:
        # An index of all ones selects zero. Its weight is -0.0, which changes no sum, not even one that is -0.0.
        bits = v_xor(taken, integers(-1))
        v_store(step, v_or(index, bits))
        bits = v_and(bits, v_splat(&no_weight, 8) if source == F64 else v_splat(&no_single_weight, 4))
        v_store(step + BYTES, v_or(low, bits) if is_float(product) else low)
        if product == SPLIT_PAIRS:
            v_store(step + 2 * BYTES, high)


cdef inline void pack_load(
    Lanes *lanes, const ShuffledRow *row, PackedShuffles at, bint writes, DType source, Product product
) noexcept nogil:
    """Packs one load and advances the lanes past its steps. The steps are stored only if `writes` is set."""
    cdef int w, windows = window_count(min_permute_width(source))
    cdef int32_t[FLOATS] each
    cdef vec waits = below(lanes.tap, lanes.end)
    cdef Py_ssize_t items = (length_of(row.reads) - 1) * row.spacing + row.channels
    cdef vec last = integers(max(items * size_of(source) - window_size(row.permute_width), 0))
    cdef vec places = v_or(v_and(lanes.place, waits), v_and(integers(INT32_MAX), v_xor(waits, integers(-1))))
    cdef vec base = v_min(reduce_min(places, windows == 1 or shuffles_twice(source, row.permute_width)), last)
    cdef vec starts = base
    if shuffles_twice(source, row.permute_width):
        starts = v_subtract(reduce_min(places, False), base, 4)
        starts = v_min(starts, integers(window_size(row.permute_width) - WINDOW))
        v_store(<char *>at.steps, v_add(v_shift_right(starts, 2, 4), v_and(v_load(LANE), integers(3)), 4))
        starts, at.steps = v_add(v_and(starts, integers(-4)), base, 4), at.steps + BYTES
    v_store(each, base)
    for w in range(windows):
        (<int32_t *>at.starts)[w] = each[w * (FLOATS // windows)]
    for _ in range(at.steps_per_load):
        pack_step(lanes, row, starts, <char *>at.steps if writes else NULL, source, product)
        at.steps += step_size(product)


cdef inline Py_ssize_t pack_groups_of(
    const ShuffledRow *row, Span groups, PackedShuffles at, Py_ssize_t room, DType source, Product product
) noexcept nogil:
    cdef Lanes lanes
    cdef Py_ssize_t g, loads = 0, earlier, group = stored_group(source, product)
    cdef int32_t *count
    cdef bint unfinished
    cdef int vector
    # Stores to the packed table cannot alias these local copies.
    cdef ShuffledRow own = row[0]
    cdef TapTable table = row.table[0]
    own.table = &table
    for g in range(groups.start, groups.stop):
        for vector in range(vectors_per_group(product)):
            start_lanes(&lanes, &own, clamp(at.length - group, 0, g * group), vector, source, product)
            count, earlier, unfinished = <int32_t *>at.starts, loads, True
            at.starts += loads < room
            while unfinished:
                pack_load(&lanes, &own, at, loads < room, source, product)
                unfinished, loads = v_any(below(lanes.tap, lanes.end)), loads + 1
                if loads <= room:
                    at.starts += window_count(own.permute_width)
                    at.steps += load_size(at.steps_per_load, own.permute_width, source, product)
            count[0] = loads - earlier
    return loads


cdef Py_ssize_t pack_groups(const ShuffledRow *row, Span groups, PackedShuffles at, Py_ssize_t room) noexcept nogil:
    """Packs `groups`, and returns their number of loads. Loads beyond `room` are counted but not stored."""
    if row.params.source == F32:
        return pack_groups_of(row, groups, at, room, F32, FUSED)
    if row.params.source == F64:
        return pack_groups_of(row, groups, at, room, F64, FUSED)
    if row.params.source == U16:
        return pack_groups_of(row, groups, at, room, U16, FUSED)
    if is_float(row.params.product):
        return pack_groups_of(row, groups, at, room, U8, FUSED)
    if row.params.source == U8 and row.params.product == PAIRS:
        return pack_groups_of(row, groups, at, room, U8, PAIRS)
    if row.params.source == U8:
        return pack_groups_of(row, groups, at, room, U8, SPLIT_PAIRS)
    if row.params.product == PAIRS:
        return pack_groups_of(row, groups, at, room, I16, PAIRS)
    return pack_groups_of(row, groups, at, room, I16, SPLIT_PAIRS)


cdef double mean_loads(const ShuffledRow *row, int steps) noexcept:
    """Estimates the mean number of loads per vector from a few vectors in the middle of the row."""
    cdef int32_t[WINDOWS] starts
    cdef vec[MAX_STEPS_PER_LOAD * 3 + 1] table
    cdef Py_ssize_t length = length_of(row.x) * row.channels
    cdef PackedShuffles trial = PackedShuffles(length, 0, &starts[0], <char *>table, steps, row.permute_width, 0, 0)
    cdef Py_ssize_t vectors = vectors_per_group(row.params.product)
    cdef Py_ssize_t group = stored_group(row.params.source, row.params.product)
    cdef Py_ssize_t groups = divide_up(trial.length, group)
    cdef Py_ssize_t samples = min(clamp(groups * vectors // 8, 4, 6) // vectors, groups)
    cdef Span middle = Span((groups - samples) // 2, (groups - samples) // 2 + samples)
    return <double>pack_groups(row, middle, trial, 0) / (samples * vectors)


cdef PackedShuffles pack_shuffles(Job job, const ShuffledRow *row, int steps, double expected_loads) except *:
    cdef Py_ssize_t length = length_of(row.x) * row.channels
    cdef PackedShuffles packed = PackedShuffles(length, 0, NULL, NULL, steps, row.permute_width, False, False)
    cdef int group = stored_group(row.params.source, row.params.product)
    cdef Py_ssize_t used, groups = divide_up(packed.length, group)
    cdef Py_ssize_t vectors = groups * vectors_per_group(row.params.product)
    cdef Py_ssize_t room = <Py_ssize_t>(1.25 * expected_loads * vectors) + 4
    cdef Py_ssize_t size = load_size(steps, row.permute_width, row.params.source, row.params.product)
    # If the estimate was too low, the first round ends with the true number of loads.
    while True:
        packed.starts = <int32_t *>job.allocate((vectors + (room + 1) * WINDOWS) * sizeof(int32_t))
        packed.steps = <char *>job.allocate((room + 1) * size)
        used = pack_groups(row, Span(0, groups), packed, room)
        if used <= room:
            packed.loads_once, packed.enlarges = used == vectors, length_of(row.reads) <= length_of(row.x)
            return packed
        room = used
