"""Packs a tap table for `convolve_rows`."""

from ..._core.integers cimport Span, length_of
from ..simd.simd cimport BYTES, REGISTERS
from .arithmetic cimport (
    BYTE_PAIRS, F32, FUSED, I16, PAIRS, SPLIT_PAIRS, TRUNCATED, U8, DType, Product, lane_size, taps_per_step,
)
from .convolve_rows cimport MAX_OUTPUTS, Entry, choose_loop, weight_size
from .weights cimport is_zero, nonzero_span, put_weight, weight_at

cdef enum:
    # n outputs share loads if each has over n times this many taps. The factor is 2, or 1 with few registers.
    MIN_SHARED_TAPS = REGISTERS >> 4

cdef double NO_WEIGHT = 0


cdef struct Packer:
    const TapTable *table
    Arithmetic params
    Places places
    Py_ssize_t *offsets
    char *weights


cdef int outputs_to_share(const TapTable *table, Arithmetic params, int outputs) noexcept:
    """Returns how many neighbouring outputs have enough taps in common to share loads, judged at the table's middle."""
    cdef Py_ssize_t i, taps, common
    if 0 < params.block < table.width or table.repeats_last:
        return 1
    while outputs > 1:
        i = (table.outputs - outputs) // 2
        if outputs <= table.outputs:
            taps = table.count[i]
            common = table.first[i] + taps - table.first[i + outputs - 1]
            if taps > MIN_SHARED_TAPS * outputs and outputs * common >= taps - outputs:
                break
            # Outputs with fewer taps must overlap more.
            if taps > 2 and (outputs - 1) * common >= taps - 1:
                break
        outputs //= 2
    return outputs


cdef PackedWeights pack_weights(Job job, const TapTable *table, Arithmetic params, Places places, int shared) except *:
    if params.source == U8 and params.product == SPLIT_PAIRS:
        params.product = BYTE_PAIRS
    shared = outputs_to_share(table, params, shared)
    cdef PackedWeights packed = PackedWeights(params, NULL, shared, NULL, 0, NULL, False, True, 0)
    choose_loop(&packed, params.source, 0)
    # Pairing may add two zero weights to an output, and a tap is written before it is known to be needed.
    cdef Py_ssize_t room = table.taps + 2 * table.outputs + 4 * MAX_OUTPUTS
    cdef Py_ssize_t weight_bytes = room * weight_size(params.source, params.product) // taps_per_step(params.product)
    cdef Packer packer = Packer(table, params, places, NULL, <char *>job.allocate(weight_bytes + BYTES))
    packer.offsets = <Py_ssize_t *>job.allocate(room * sizeof(Py_ssize_t)) + 1
    (packer.offsets - 1)[0] = 0
    packed.entries = <Entry *>job.allocate(table.outputs * sizeof(Entry))
    if params.product == PAIRS:
        pack_entries(&packer, packed, I16, PAIRS)
    elif params.product == SPLIT_PAIRS:
        pack_entries(&packer, packed, I16, SPLIT_PAIRS)
    elif params.product == BYTE_PAIRS:
        pack_entries(&packer, packed, U8, BYTE_PAIRS)
    elif params.product == TRUNCATED:
        pack_entries(&packer, packed, I16, TRUNCATED)
    elif params.source == F32:
        pack_entries(&packer, packed, F32, FUSED)
    else:
        pack_entries(&packer, packed, params.source, FUSED)
    packer.offsets[0], packed.weight_bytes = 0, packer.weights - packed.entries.weights
    return packed


cdef inline Py_ssize_t offset_of(Places places, Py_ssize_t sample) noexcept nogil:
    return places.slots[sample - places.origin] if places.slots else sample * places.stride


cdef inline void pack_entries(Packer *packer, PackedWeights packed, DType source, Product product) noexcept:
    # Stores to the entries cannot alias these local copies.
    cdef TapTable table = packer.table[0]
    cdef Packer at = packer[0]
    cdef Py_ssize_t i = 0
    cdef int outputs
    at.table = &table
    if packed.outputs == 1 and table.max_used == 2:
        # Linear interpolation is the commonest filter, and has the least arithmetic to hide the cost of packing.
        for i in range(table.outputs):
            pack_lone(&at, i, packed.entries + i, source, product, 2)
        i = table.outputs
    while i < table.outputs:
        outputs = packed.outputs
        while outputs > 1 and not pack_shared(&at, i, outputs, packed.entries + i, source, product):
            outputs //= 2
        if outputs == 1:
            pack_lone(&at, i, packed.entries + i, source, product, table.max_used)
        i += outputs
    packer.offsets, packer.weights = at.offsets, at.weights


cdef inline void put_tap(
    const Packer *at, size_t tap, int k, int outputs, const char *weight, DType source, Product product
) noexcept:
    """Writes a tap's weight for output k of the `outputs` that share a run."""
    cdef char *lane = at.weights + (tap // taps_per_step(product) * outputs + k) * weight_size(source, product)
    put_weight(lane, lane + 4, weight, tap % taps_per_step(product), source, product)


cdef inline void end_run(Packer *at, size_t taps, int outputs, DType source, Product product) noexcept:
    """Pads an odd last tap to a pair, and moves `at` past the run."""
    cdef int k
    if taps_per_step(product) == 2:
        for k in range(outputs):
            put_tap(at, taps, k, outputs, <char *>&NO_WEIGHT, source, product)
        at.offsets[taps] = (at.offsets + taps - 1)[0]
        taps += taps & 1
    at.offsets += taps
    at.weights += taps // taps_per_step(product) * outputs * weight_size(source, product)


cdef inline void pack_lone(Packer *at, Py_ssize_t i, Entry *entry, DType source, Product product, int turns) noexcept:
    """Packs output i alone. The loop always runs `turns` times, since tap counts vary too much to predict a branch."""
    cdef Py_ssize_t k, count = at.table.count[i], first = at.table.first[i] if count else at.table.reads.start
    cdef const char *weight = at.table.weights + i * lane_size(source)
    cdef size_t taps = 0
    for k in range(turns):
        put_tap(at, taps, 0, 1, weight, source, product)
        at.offsets[taps] = offset_of(at.places, first + min(k, max(count - 1, 0)))
        taps += not is_zero(weight, source)
        weight += at.table.outputs * lane_size(source)
    entry.offsets, entry.weights, entry.outputs = at.offsets, at.weights, 1
    end_run(at, taps, 1, source, product)
    entry.ends[0] = at.offsets - entry.offsets


cdef struct Output:
    # The output's nonzero span, the address that its weight for sample 0 would have, and the stride of its weights.
    Span span
    const char *weights
    Py_ssize_t pitch


cdef inline const char *weight_for(const Output *output, Py_ssize_t j) noexcept:
    cdef bint is_inside = <size_t>(j - output.span.start) < <size_t>length_of(output.span)
    return output.weights + j * output.pitch if is_inside else <const char *>&NO_WEIGHT


cdef inline bint pack_shared(
    Packer *at, Py_ssize_t i, int outputs, Entry *entry, DType source, Product product
) noexcept:
    """Packs the outputs from i on into one entry. Returns False if their alignment or their taps forbid it."""
    # The edges of the runs are the outputs' first taps, followed by their ends.
    cdef Py_ssize_t[2 * MAX_OUTPUTS] edges
    cdef Output[MAX_OUTPUTS] each
    cdef int k, run, first, stop
    cdef Span span
    if i & (outputs - 1) or i + outputs > at.table.outputs:
        return False
    for k in range(outputs):
        span = nonzero_span(at.table, i + k)
        if not length_of(span):
            return False
        each[k] = Output(span, weight_at(at.table, i + k, 0, source), at.table.outputs * lane_size(source))
        if taps_per_step(product) == 2:
            # The span grows to whole pairs, since an integer sample may be given a zero weight.
            span.start -= (span.start - edges[0]) & 1 if k else 0
            span.stop += (span.stop - span.start) & 1
        edges[k], edges[outputs + k] = span.start, span.stop
    for run in range(2 * outputs - 1):
        first, stop, span = max(run + 1 - outputs, 0), min(run + 1, outputs), Span(edges[run], edges[run + 1])
        if span.start > span.stop or not share_steps(each + first, stop - first, span, source, product):
            return False
    entry.offsets, entry.weights, entry.outputs = at.offsets, at.weights, outputs
    for run in range(2 * outputs - 1):
        first = max(run + 1 - outputs, 0)
        pack_steps(at, each + first, min(run + 1, outputs) - first, Span(edges[run], edges[run + 1]), source, product)
        entry.ends[run] = at.offsets - entry.offsets
    return True


cdef inline bint share_steps(const Output *each, int outputs, Span span, DType source, Product product) noexcept:
    """Whether the outputs can take the same steps. A float sample may not get a zero weight, since it could be NaN."""
    cdef Py_ssize_t j, k
    for k in range(1, outputs if taps_per_step(product) == 1 else 0):
        for j in range(span.start, span.stop):
            if is_zero(weight_for(each, j), source) != is_zero(weight_for(each + k, j), source):
                return False
    return True


cdef inline void pack_steps(
    Packer *at, const Output *each, int outputs, Span span, DType source, Product product
) noexcept:
    """Appends the samples in `span` that have a nonzero weight in any of the outputs."""
    cdef const char *weight
    cdef Py_ssize_t j
    cdef size_t taps = 0
    cdef bint is_used
    cdef int k
    for j in range(span.start, span.stop):
        is_used = False
        for k in range(outputs):
            weight = weight_for(each + k, j)
            put_tap(at, taps, k, outputs, weight, source, product)
            is_used |= not is_zero(weight, source)
        at.offsets[taps] = offset_of(at.places, j)
        taps += is_used
    end_run(at, taps, outputs, source, product)
