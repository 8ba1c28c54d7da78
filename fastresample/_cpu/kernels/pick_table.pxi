# Packs a tap table for `pick`.
#
# A window starts at the earliest tap that one of its lanes still needs. Each lane then takes its
# next taps, as far as they lie in the window. That fits any ratio and any number of channels:
# lanes that are far apart only cost more loads.

cdef enum:
    MOST_STEPS_PER_LOAD = 4


cdef struct Lanes:
    # For each 4 bytes of a group's vectors, so a float64 takes two lanes that move together.
    # The byte of the row where the next tap's sample is, and where the last one is.
    int32_t[2 * FLOATS] place, last_place
    # The next tap's weight and the end of them, counted in 4 bytes from the table's first.
    int32_t[2 * FLOATS] weight, end
    # Whether a float has a zero weight among its others. Its sample could be NaN, so it is skipped.
    bint has_zeros


cdef struct PickedRow:
    # Outputs `x.start` to `x.stop`, from a row that holds the source pixels `reads`.
    const Table *table
    Arithmetic how
    Py_ssize_t channels
    Span x, reads
    int reach


cdef inline int vectors_per_group(int product) noexcept nogil:
    return 1 if is_float(product) else 2


cdef inline int load_size(int steps, int reach, int source, int product) noexcept nogil:
    """The bytes of table for one load."""
    return steps * step_size(product) + BYTES * picks_twice(source, reach)


cdef inline void start_lanes(Lanes *lanes, const PickedRow *row, Py_ssize_t x, int source, int product) noexcept nogil:
    """For the group that starts at element x."""
    cdef Table table = row.table[0]
    cdef size_t k = 0, slot, parts = lane_size(source) // 4, size = size_of(source) // parts
    cdef size_t per_window = FLOATS // window_count(least_reach(source)), vectors = vectors_per_group(product)
    cdef Py_ssize_t j, i = quotient(x, row.channels), pixel = row.channels * size_of(source)
    cdef size_t part = (x - i * row.channels) * parts, count
    cdef int32_t place = 0, last_place = 0, weight, end
    cdef Span span
    i, lanes.has_zeros = i + row.x.start, False
    while k < vectors * FLOATS:
        weight = end = 0
        if i < row.x.stop:
            span = nonzero_span(&table, i, source)
            weight = (i * table.width + span.start - table.first[i]) * parts
            end = weight + length_of(span) * parts
            place = (sample_of(&table, i, span.start) - row.reads.start) * pixel
            last_place = (table.first[i] + table.count[i] - 1 - row.reads.start) * pixel
            for j in range(span.start + 1, span.stop - 1 if source == F32 or source == F64 else 0):
                lanes.has_zeros |= is_zero(weight_at(&table, i, j, source), source)
        count = min(<size_t>row.channels * parts, part + vectors * FLOATS - k)
        while part < count:
            # The vectors of a group take its windows by turns.
            slot = k // per_window % vectors * FLOATS + k // per_window // vectors * per_window + k % per_window
            slot = k if per_window == FLOATS else slot
            lanes.place[slot], lanes.last_place[slot] = place + part * size, last_place + part * size
            lanes.weight[slot], lanes.end[slot] = weight + part % parts, end
            k, part = k + 1, part + 1
        i, part = i + 1, 0


cdef void skip_zero_weights(Lanes *lanes, int first, const PickedRow *row) noexcept nogil:
    cdef int k, source = row.how.source, parts = lane_size(source) // 4
    cdef const float *weights = <const float *>row.table.weights
    for k in range(first, first + FLOATS):
        while lanes.weight[k] < lanes.end[k] and is_zero(<char *>&weights[lanes.weight[k] & -parts], source):
            lanes.weight[k] += parts
            lanes.place[k] = min(lanes.place[k] + row.channels * size_of(source), lanes.last_place[k])


cdef inline vec integers(int32_t value) noexcept nogil:
    return v_splat(&value, 4)


cdef inline vec below(vec a, vec b) noexcept nogil:
    """All bits set in the lanes where a < b."""
    return v_shift_right(v_subtract(a, b, 4), 31, 4)


cdef inline vec named(vec byte, int source) noexcept nogil:
    """The indices that name the item at `byte` of a window. The rest of a lane picks zero."""
    if least_reach(source):
        return v_shift_right(byte, 2, 4)
    if source == U8:
        return v_or(byte, integers(-0x100))
    if size_of(source) == 2:
        return v_add(v_multiply_low(byte, integers(0x0101), 4), integers(0x0100 - 0x10000), 4)
    return v_add(v_multiply_low(byte, integers(0x01010101), 4), integers(0x03020100), 4)


cdef inline void pack_step(
    Lanes *lanes, int first, const PickedRow *row, vec starts, char *step, int source, int product
) noexcept nogil:
    """Each lane from `first` takes its next tap, or pair of them, if that lies in its window.

    With no `step`, the lanes only move on.
    """
    cdef const int32_t *weights = <const int32_t *>row.table.weights
    cdef vec place = v_load(lanes.place + first), weight = v_load(lanes.weight + first)
    cdef vec byte, takes, bits, whole, part, index = v_zero(), taken = v_zero(), low = v_zero(), high = v_zero()
    cdef int32_t[FLOATS] chosen
    cdef int k, tap, window = window_size(row.reach) if least_reach(source) else WINDOW
    cdef double no_weight = -0.0
    cdef float no_single_weight = -0.0
    for tap in range(taps_per_step(product)):
        byte = v_subtract(place, starts, 4)
        takes = v_and(below(byte, integers(window)), below(weight, v_load(lanes.end + first)))
        if step:
            v_store(chosen, v_and(weight, takes))
            for k in range(FLOATS):
                chosen[k] = weights[chosen[k]]
            whole = part = v_load(chosen)
            bits = takes if is_float(product) else v_and(takes, integers(-0x10000 if tap else 0xFFFF))
            if product == SPLIT_PAIRS:
                # As `put_weight` splits it.
                whole = v_shift_right(v_add(whole, integers(1 << SPLIT_BITS - 1), 4), SPLIT_BITS, 4)
                part = v_subtract(part, v_shift_right(v_shift_left_16(whole), 16 - SPLIT_BITS, 4), 4)
                high = v_or(high, v_and(v_shift_left_16(whole) if tap else whole, bits))
            low = v_or(low, v_and(v_shift_left_16(part) if tap else part, bits))
            byte = v_shift_left_16(named(byte, source)) if tap else named(byte, source)
            index, taken = v_or(index, v_and(byte, bits)), v_or(taken, bits)
        weight = v_add(weight, v_and(takes, integers(lane_size(source) // 4)), 4)
        takes = v_and(takes, below(place, v_load(lanes.last_place + first)))
        place = v_add(place, v_and(takes, integers(row.channels * size_of(source))), 4)
    v_store(lanes.place + first, place)
    v_store(lanes.weight + first, weight)
    if step:
        # An index of all ones picks zero. Its weight is -0.0, which changes no sum, not even one that is -0.0.
        bits = v_xor(taken, integers(-1))
        v_store(step, v_or(index, bits))
        bits = v_and(bits, v_splat(&no_weight, 8) if source == F64 else v_splat(&no_single_weight, 4))
        v_store(step + BYTES, v_or(low, bits) if is_float(product) else low)
        if product == SPLIT_PAIRS:
            v_store(step + 2 * BYTES, high)


cdef inline bint pack_load(
    Lanes *lanes, int first, const PickedRow *row, Picks at, bint writes, int source, int product
) noexcept nogil:
    """One load and its steps, if it `writes` those. Returns whether any lane has taps left."""
    cdef int k, w, windows = window_count(least_reach(source)), per_window = FLOATS // windows
    cdef int32_t last_start = max(length_of(row.reads) * row.channels * size_of(source) - window_size(row.reach), 0)
    cdef uint32_t[FLOATS] each
    cdef uint32_t start, base = last_start
    cdef int32_t unfinished = 0
    cdef vec waits = below(v_load(lanes.weight + first), v_load(lanes.end + first))
    v_store(each, v_or(v_load(lanes.place + first), v_xor(waits, integers(-1))))
    if picks_twice(source, row.reach):
        for k in range(FLOATS):
            base = min(base, each[k])
        last_start = base + window_size(row.reach) - WINDOW
        (<int32_t *>at.starts)[0] = base
    for w in range(windows):
        start = last_start
        for k in range(per_window):
            start = min(start, each[w * per_window + k])
        if picks_twice(source, row.reach):
            start -= (start - base) % 4
            for k in range(per_window):
                (<int32_t *>at.steps)[w * per_window + k] = (start - base) // 4 + k
        else:
            (<int32_t *>at.starts)[w] = start
        for k in range(per_window):
            each[w * per_window + k] = start
    at.steps += BYTES * picks_twice(source, row.reach)
    for _ in range(at.steps_per_load):
        pack_step(lanes, first, row, v_load(each), <char *>at.steps if writes else NULL, source, product)
        at.steps += step_size(product)
        if is_float(product) and lanes.has_zeros:
            skip_zero_weights(lanes, first, row)
    for k in range(FLOATS):
        unfinished |= lanes.weight[first + k] - lanes.end[first + k]
    return unfinished < 0


cdef inline Py_ssize_t pack_group_of(
    const PickedRow *row, Py_ssize_t x, Picks *at, Py_ssize_t room, int source, int product
) noexcept nogil:
    cdef Lanes lanes
    cdef Py_ssize_t loads = 0, earlier
    cdef int32_t *count
    cdef bint unfinished
    cdef int vector
    # Stores to the table could change what a pointer leads to, but not this copy.
    cdef PickedRow own = row[0]
    start_lanes(&lanes, &own, x, source, product)
    for vector in range(vectors_per_group(product)):
        count, earlier, unfinished = <int32_t *>at.starts, loads, True
        at.starts += loads < room
        while unfinished:
            unfinished = pack_load(&lanes, vector * FLOATS, &own, at[0], loads < room, source, product)
            loads += 1
            if loads <= room:
                at.starts += window_count(own.reach)
                at.steps += load_size(at.steps_per_load, own.reach, source, product)
        count[0] = loads - earlier
    return loads


cdef Py_ssize_t pack_group(const PickedRow *row, Py_ssize_t x, Picks *at, Py_ssize_t room) noexcept nogil:
    """Packs the group from element x and moves `at` past it. Returns its loads; past `room`, it only counts them."""
    if row.how.source == F32:
        return pack_group_of(row, x, at, room, F32, FUSED)
    if row.how.source == F64:
        return pack_group_of(row, x, at, room, F64, FUSED)
    if row.how.source == U16:
        return pack_group_of(row, x, at, room, U16, FUSED)
    if is_float(row.how.product):
        return pack_group_of(row, x, at, room, U8, FUSED)
    if row.how.source == U8 and row.how.product == PAIRS:
        return pack_group_of(row, x, at, room, U8, PAIRS)
    if row.how.source == U8:
        return pack_group_of(row, x, at, room, U8, SPLIT_PAIRS)
    if row.how.product == PAIRS:
        return pack_group_of(row, x, at, room, I16, PAIRS)
    return pack_group_of(row, x, at, room, I16, SPLIT_PAIRS)


cdef double mean_loads(const PickedRow *row, int steps_per_load) noexcept:
    """The loads that a vector takes, from a sample of them."""
    cdef int32_t[WINDOWS] starts
    cdef vec[MOST_STEPS_PER_LOAD * 3 + 1] steps
    cdef Picks trial = Picks(0, 0, &starts[0], <char *>steps, steps_per_load, row.reach, False)
    cdef Py_ssize_t k, loads = 0, vectors = vectors_per_group(row.how.product)
    cdef Py_ssize_t group = picked_group(row.how.source, row.how.product)
    cdef Py_ssize_t groups = divide_up(length_of(row.x) * row.channels, group)
    cdef Py_ssize_t samples = min(clamp(groups * vectors // 8, 4, 6) // vectors, groups)
    for k in range(samples):
        loads += pack_group(row, ((groups - samples) // 2 + k) * group, &trial, 0)
    return <double>loads / (samples * vectors)


cdef Picks pack_picks(Job job, const PickedRow *row, int steps_per_load, double expected_loads) except *:
    cdef Picks picks = Picks(length_of(row.x) * row.channels, 0, NULL, NULL, steps_per_load, row.reach, False), at
    cdef int group = picked_group(row.how.source, row.how.product)
    cdef Py_ssize_t g, used, groups = divide_up(picks.length, group)
    cdef Py_ssize_t vectors = groups * vectors_per_group(row.how.product)
    cdef Py_ssize_t room = <Py_ssize_t>(1.25 * expected_loads * vectors) + 4
    cdef Py_ssize_t size = load_size(steps_per_load, row.reach, row.how.source, row.how.product)
    # If the estimate was too low, the first round ends with the true number of loads.
    while True:
        picks.starts = <int32_t *>job.allocate((vectors + (room + 1) * WINDOWS) * sizeof(int32_t))
        picks.steps = <char *>job.allocate((room + 1) * size)
        at, used = picks, 0
        for g in range(groups):
            used += pack_group(row, clamp(picks.length - group, 0, g * group), &at, room - used)
        if used <= room:
            picks.loads_once = used == vectors
            return picks
        room = used
