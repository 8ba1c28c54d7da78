# Packs a tap table for `weigh`.

cdef enum:
    # Outputs share their loads if they have more than this many taps for each of them: 2, or 1 with few registers.
    LEAST_SHARED_TAPS = REGISTERS >> 4


cdef struct Places:
    # Source sample j is at `slots[j - origin]`, or at `j * stride` if there are no slots.
    Py_ssize_t stride
    const Py_ssize_t *slots
    Py_ssize_t origin


cdef struct Packer:
    const Table *table
    Arithmetic how
    Places places
    Py_ssize_t *offsets
    char *weights


cdef inline Span nonzero_span(const Table *table, Py_ssize_t i, int source) noexcept nogil:
    """The source samples from output i's first nonzero weight to its last."""
    cdef Span span = Span(table.first[i], table.first[i] + taps_of(table, i))
    while span.start < span.stop and is_zero(weight_at(table, i, span.start, source), source):
        span.start += 1
    while span.start < span.stop and is_zero(weight_at(table, i, span.stop - 1, source), source):
        span.stop -= 1
    return span


cdef inline bint weighs(const Table *table, Py_ssize_t i, Py_ssize_t j, int source) noexcept nogil:
    return 0 <= j - table.first[i] < taps_of(table, i) and not is_zero(weight_at(table, i, j, source), source)


cdef Py_ssize_t count_taps(const Table *table) noexcept:
    cdef Py_ssize_t i, taps = 0
    for i in range(table.outputs):
        taps += taps_of(table, i)
    return taps


cdef int outputs_to_share(const Table *table, Arithmetic how, int outputs) noexcept:
    """How many neighbours have enough taps in common to pay for more loops, judged in the table's middle."""
    cdef Py_ssize_t i, taps, common
    if 0 < how.block < table.width or table.repeats_last:
        return 1
    while outputs > 1:
        i = (table.outputs - outputs) // 2
        if outputs <= table.outputs:
            taps = table.count[i]
            common = table.first[i] + taps - table.first[i + outputs - 1]
            if taps > LEAST_SHARED_TAPS * outputs and outputs * common >= taps - outputs:
                break
            # Fewer taps must overlap more.
            if taps > 2 and (outputs - 1) * common >= taps - 1:
                break
        outputs //= 2
    return outputs


cdef Sums pack_sums(Job job, const Table *table, Arithmetic how, Places places, int most_shared) except *:
    if how.source == U8 and how.product == SPLIT_PAIRS:
        how.product = BYTE_PAIRS
    cdef Sums sums = Sums(how, NULL, outputs_to_share(table, how, most_shared), how.source, 0)
    # Pairs may add two zero weights to an output.
    cdef Py_ssize_t i = 0, room = count_taps(table) + 2 * table.outputs + 1
    cdef Py_ssize_t weight_bytes = room * weight_size(how.source, how.product) // taps_per_step(how.product)
    cdef Packer packer = Packer(table, how, places, NULL, <char *>job.allocate(weight_bytes))
    cdef int outputs
    memset(packer.weights, 0, weight_bytes)
    packer.offsets = <Py_ssize_t *>job.allocate(room * sizeof(Py_ssize_t))
    sums.entries = <Entry *>job.allocate(table.outputs * sizeof(Entry))
    if sums.outputs == 1:
        pack_lone(&packer, Span(0, table.outputs), sums.entries)
    while i < table.outputs and sums.outputs > 1:
        outputs = sums.outputs
        while outputs > 1 and not pack_shared(&packer, i, outputs, sums.entries + i):
            outputs //= 2
        if outputs == 1:
            pack_lone(&packer, Span(i, i + 1), sums.entries)
        i += outputs
    packer.offsets[0] = 0
    return sums


cdef inline Py_ssize_t offset_of(Places places, Py_ssize_t sample) noexcept nogil:
    return places.slots[sample - places.origin] if places.slots else sample * places.stride


cdef void pack_lone(Packer *packer, Span x, Entry *entries) noexcept:
    """An entry for each of outputs `x`. Random crops pack such a table for every call."""
    if packer.how.product == PAIRS:
        pack_lone_of(packer, x, entries, I16, PAIRS)
    elif packer.how.product == SPLIT_PAIRS:
        pack_lone_of(packer, x, entries, I16, SPLIT_PAIRS)
    elif packer.how.product == BYTE_PAIRS:
        pack_lone_of(packer, x, entries, U8, BYTE_PAIRS)
    elif packer.how.product == TRUNCATED:
        pack_lone_of(packer, x, entries, I16, TRUNCATED)
    else:
        pack_lone_of(packer, x, entries, packer.how.source, FUSED)


cdef inline void pack_lone_of(Packer *packer, Span x, Entry *entries, int source, int product) noexcept:
    cdef Table table = packer.table[0]
    cdef Packer at = packer[0]
    cdef size_t taps, per_step = taps_per_step(product), size = weight_size(source, product)
    cdef Py_ssize_t i, j, last
    cdef const char *weight
    cdef char *lane
    for i in range(x.start, x.stop):
        taps, j, last = 0, table.first[i], table.first[i] + table.count[i] - 1
        weight = weight_at(&table, i, j, source)
        for _ in range(taps_of(&table, i)):
            if not is_zero(weight, source):
                lane = at.weights + taps // per_step * size
                put_weight(lane, lane + 4, weight, taps % per_step, source, product)
                at.offsets[taps] = offset_of(at.places, min(j, last))
                taps += 1
            weight, j = weight + lane_size(source), j + 1
        if taps % per_step:
            at.offsets[taps] = at.offsets[taps - 1]
            taps += 1
        entries[i].offsets, entries[i].weights, entries[i].ends[0], entries[i].outputs = at.offsets, at.weights, taps, 1
        at.offsets, at.weights = at.offsets + taps, at.weights + taps // per_step * size
    packer[0] = at


cdef bint pack_shared(Packer *packer, Py_ssize_t i, int outputs, Entry *entry) noexcept:
    """Packs outputs from i on into one entry, if their place and their taps allow."""
    # Where each run starts: the outputs' first taps, and then their ends.
    cdef Py_ssize_t[2 * MOST_OUTPUTS] edges
    cdef int k, run, first, stop, source = packer.how.source
    cdef Span span
    if i & (outputs - 1) or i + outputs > packer.table.outputs:
        return False
    for k in range(outputs):
        span = nonzero_span(packer.table, i + k, source)
        if taps_per_step(packer.how.product) == 2:
            # Whole pairs: an integer may be given a zero weight.
            span.start -= (span.start - edges[0]) & 1 if k else 0
            span.stop += (span.stop - span.start) & 1
        edges[k], edges[outputs + k] = span.start, span.stop
    for run in range(2 * outputs - 1):
        first, stop = max(run + 1 - outputs, 0), min(run + 1, outputs)
        span = Span(edges[run], edges[run + 1])
        if span.start > span.stop or not weigh_alike(packer, i + first, stop - first, span):
            return False
    entry.offsets, entry.weights, entry.outputs = packer.offsets, packer.weights, outputs
    for run in range(2 * outputs - 1):
        first, stop = max(run + 1 - outputs, 0), min(run + 1, outputs)
        pack_steps(packer, i + first, stop - first, Span(edges[run], edges[run + 1]))
        entry.ends[run] = packer.offsets - entry.offsets
    return True


cdef bint weigh_alike(const Packer *packer, Py_ssize_t i, int outputs, Span span) noexcept:
    """Whether the outputs can take the same steps. A float may not get a zero weight, since it could be NaN."""
    cdef Py_ssize_t j, k
    for k in range(i + 1, i + outputs if taps_per_step(packer.how.product) == 1 else 0):
        for j in range(span.start, span.stop):
            if weighs(packer.table, i, j, packer.how.source) != weighs(packer.table, k, j, packer.how.source):
                return False
    return True


cdef void pack_steps(Packer *packer, Py_ssize_t i, int outputs, Span span) noexcept:
    """Appends the samples in `span` that any of the outputs from i on weighs."""
    cdef Table table = packer.table[0]
    cdef int source = packer.how.source, product = packer.how.product
    cdef int k, tap = 0, steps = 0, per_step = taps_per_step(product), size = weight_size(source, product)
    cdef bint used
    cdef char *lane
    cdef Py_ssize_t j
    for j in range(span.start, span.stop):
        used = False
        for k in range(outputs):
            if weighs(&table, i + k, j, source):
                lane, used = packer.weights + (steps * outputs + k) * size, True
                put_weight(lane, lane + 4, weight_at(&table, i + k, j, source), tap, source, product)
        if used:
            packer.offsets[0] = offset_of(packer.places, j)
            packer.offsets += 1
            tap += 1
            if tap == per_step:
                tap, steps = 0, steps + 1
    if tap:
        packer.offsets[0] = (packer.offsets - 1)[0]
        packer.offsets += 1
        steps += 1
    packer.weights += <Py_ssize_t>steps * outputs * size
