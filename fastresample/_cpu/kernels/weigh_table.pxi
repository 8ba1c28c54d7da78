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
    cdef Py_ssize_t room = table.taps + 2 * table.outputs + 1
    cdef Py_ssize_t weight_bytes = room * weight_size(how.source, how.product) // taps_per_step(how.product)
    cdef Packer packer = Packer(table, how, places, NULL, <char *>job.allocate(weight_bytes))
    memset(packer.weights, 0, weight_bytes)
    packer.offsets = <Py_ssize_t *>job.allocate(room * sizeof(Py_ssize_t))
    sums.entries = <Entry *>job.allocate(table.outputs * sizeof(Entry))
    if how.product == PAIRS:
        pack_entries(&packer, sums, I16, PAIRS)
    elif how.product == SPLIT_PAIRS:
        pack_entries(&packer, sums, I16, SPLIT_PAIRS)
    elif how.product == BYTE_PAIRS:
        pack_entries(&packer, sums, U8, BYTE_PAIRS)
    elif how.product == TRUNCATED:
        pack_entries(&packer, sums, I16, TRUNCATED)
    elif how.source == F32:
        pack_entries(&packer, sums, F32, FUSED)
    else:
        pack_entries(&packer, sums, how.source, FUSED)
    packer.offsets[0] = 0
    return sums


cdef inline Py_ssize_t offset_of(Places places, Py_ssize_t sample) noexcept nogil:
    return places.slots[sample - places.origin] if places.slots else sample * places.stride


cdef inline void pack_entries(Packer *packer, Sums sums, int source, int product) noexcept:
    # Stores to the entries could change what a pointer leads to, but not these copies.
    cdef Table table = packer.table[0]
    cdef Packer at = packer[0]
    cdef Py_ssize_t i = 0
    cdef int outputs
    at.table = &table
    while i < table.outputs:
        outputs = sums.outputs
        while outputs > 1 and not pack_shared(&at, i, outputs, sums.entries + i, source, product):
            outputs //= 2
        if outputs == 1:
            pack_lone(&at, i, sums.entries + i, source, product)
        i += outputs
    packer.offsets = at.offsets


cdef inline void pack_lone(Packer *at, Py_ssize_t i, Entry *entry, int source, int product) noexcept:
    cdef size_t taps = 0, per_step = taps_per_step(product), size = weight_size(source, product)
    cdef Py_ssize_t j = at.table.first[i], last = j + at.table.count[i] - 1
    cdef const char *weight = weight_at(at.table, i, j, source)
    cdef char *lane
    for _ in range(taps_of(at.table, i)):
        if not is_zero(weight, source):
            lane = at.weights + taps // per_step * size
            put_weight(lane, lane + 4, weight, taps % per_step, source, product)
            at.offsets[taps] = offset_of(at.places, min(j, last))
            taps += 1
        weight, j = weight + lane_size(source), j + 1
    if taps % per_step:
        at.offsets[taps] = at.offsets[taps - 1]
        taps += 1
    entry.offsets, entry.weights, entry.ends[0], entry.outputs = at.offsets, at.weights, taps, 1
    at.offsets, at.weights = at.offsets + taps, at.weights + taps // per_step * size


cdef struct Output:
    # Its nonzero span, and where its weight for sample 0 would be.
    Span span
    const char *weights


cdef inline bint takes(const Output *output, Py_ssize_t j, int source) noexcept:
    return output.span.start <= j < output.span.stop and not is_zero(output.weights + j * lane_size(source), source)


cdef inline bint pack_shared(Packer *at, Py_ssize_t i, int outputs, Entry *entry, int source, int product) noexcept:
    """Packs outputs from i on into one entry, if their place and their taps allow."""
    # Where each run starts: the outputs' first taps, and then their ends.
    cdef Py_ssize_t[2 * MOST_OUTPUTS] edges
    cdef Output[MOST_OUTPUTS] each
    cdef int k, run, first, stop
    cdef Span span
    if i & (outputs - 1) or i + outputs > at.table.outputs:
        return False
    for k in range(outputs):
        span = nonzero_span(at.table, i + k, source)
        each[k] = Output(span, weight_at(at.table, i + k, 0, source))
        if taps_per_step(product) == 2:
            # Whole pairs: an integer may be given a zero weight.
            span.start -= (span.start - edges[0]) & 1 if k else 0
            span.stop += (span.stop - span.start) & 1
        edges[k], edges[outputs + k] = span.start, span.stop
    for run in range(2 * outputs - 1):
        first, stop, span = max(run + 1 - outputs, 0), min(run + 1, outputs), Span(edges[run], edges[run + 1])
        if span.start > span.stop or not weigh_alike(each + first, stop - first, span, source, product):
            return False
    entry.offsets, entry.weights, entry.outputs = at.offsets, at.weights, outputs
    for run in range(2 * outputs - 1):
        first = max(run + 1 - outputs, 0)
        pack_steps(at, each + first, min(run + 1, outputs) - first, Span(edges[run], edges[run + 1]), source, product)
        entry.ends[run] = at.offsets - entry.offsets
    return True


cdef inline bint weigh_alike(const Output *each, int outputs, Span span, int source, int product) noexcept:
    """Whether the outputs can take the same steps. A float may not get a zero weight, since it could be NaN."""
    cdef Py_ssize_t j, k
    for k in range(1, outputs if taps_per_step(product) == 1 else 0):
        for j in range(span.start, span.stop):
            if takes(each, j, source) != takes(each + k, j, source):
                return False
    return True


cdef inline void pack_steps(Packer *at, const Output *each, int outputs, Span span, int source, int product) noexcept:
    """Appends the samples in `span` that any of the outputs weighs."""
    cdef int k, tap = 0, size = weight_size(source, product)
    cdef bint used
    cdef char *lane
    cdef Py_ssize_t j
    for j in range(span.start, span.stop):
        used = False
        for k in range(outputs):
            if takes(each + k, j, source):
                lane, used = at.weights + k * size, True
                put_weight(lane, lane + 4, each[k].weights + j * lane_size(source), tap, source, product)
        if used:
            at.offsets[0], tap = offset_of(at.places, j), tap + 1
            at.offsets += 1
            if tap == taps_per_step(product):
                tap, at.weights = 0, at.weights + outputs * size
    if tap:
        at.offsets[0] = (at.offsets - 1)[0]
        at.offsets, at.weights = at.offsets + 1, at.weights + outputs * size
