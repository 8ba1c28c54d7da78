"""The horizontal pass: chooses among its methods, and runs one on a tile of columns."""

from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memcpy, memset

from ..._core.integers cimport Span, clamp, divide_up, length_of, quotient, round_up
from ..._tables.taps cimport TapTable, source_span
from ..job cimport Job
from ..kernels.ahead cimport Ahead
from ..kernels.arithmetic cimport (
    F32, FUSED, PAIRS, SPLIT_PAIRS, U8, Arithmetic, Kind, is_float, lane_size, size_of, taps_per_step,
)
from ..kernels.lookup cimport weigh_by_lookup
from ..kernels.pick cimport (
    PICKED_ROWS, as_packed, can_pick, converts_picks, least_reach, most_reach, pick, picked_group, picks_twice,
)
from ..kernels.slide cimport Slide, slide_along
from ..kernels.transpose cimport columns_to_rows, rows_to_columns
from ..kernels.weigh cimport MOST_OUTPUTS, fetches_in, least_row, most_outputs, weigh
from ..kernels.windows cimport window_size
from ..packing.picks cimport MOST_STEPS_PER_LOAD, PickedRow, load_size, mean_loads, pack_picks
from ..packing.slides cimport find_slide, mostly_slides, pack_slide
from ..packing.sums cimport Places, pack_sums
from ..simd.simd cimport BYTES, FLOATS, MOST_REACH, PADDING, REGISTERS, WINDOWS


cdef double weigh_cycles(Arithmetic how, double taps) noexcept:
    """For each output element.

    The costs here count vector operations, two to a cycle. They were checked by timing each method
    and each shuffle against the one that they choose, at ratios from 0.8 to 14.
    """
    cdef double otherwise = 0.58 if how.source == U8 else 0.7
    cdef double per_tap = 0.55 if how.product == FUSED else 0.45 if how.product == PAIRS else otherwise
    return (taps * per_tap + 1) * lane_size(how.source) / BYTES


cdef double transpose_cycles(Kind kind) noexcept:
    return (3.5 if kind == U8 else 2.5) * size_of(kind) / BYTES


cdef double pick_cycles(Arithmetic how, int reach, int steps, double loads) noexcept:
    """For each vector of outputs."""
    cdef double per_step = 0.6 if how.product == FUSED else 0.75
    if how.product == SPLIT_PAIRS:
        per_step = 1.25 if REGISTERS > 16 else 1.5
    per_step += 0.25 * converts_picks(how.source, how.product)
    cdef double per_load = 0.3 + 0.3 * reach if picks_twice(how.source, reach) else 0.5 * reach or 0.3 * WINDOWS
    return loads * (per_load + per_step * steps) + 0.8


cdef Horizontal plan_horizontal(
    TapTable table, Arithmetic how, Py_ssize_t channels, Py_ssize_t rows, Py_ssize_t planes, bint is_first, bint joint,
    Kind unconverted, Py_ssize_t spacing,
) noexcept:
    """Picks the method that should be quickest for `planes` planes of `rows` rows.

    The rows can also be had as the kind `unconverted`. If the method takes them so, that becomes its `how.source`.
    They can likewise be had with their own `spacing`.
    """
    cdef Horizontal plan
    memset(&plan, 0, sizeof(Horizontal))
    plan.table, plan.how, plan.channels, plan.spacing = table, how, channels, channels
    cdef Span reads = table.reads
    cdef double taps = <double>table.taps / table.outputs, ratio = <double>length_of(reads) / table.outputs
    cdef Py_ssize_t chunk = least_row(how.source) * (4 if is_float(how.product) else 1)

    # A lone vector waits for each sum in turn, so it is no quicker than four.
    cdef Py_ssize_t weighed = round_up(channels, chunk if channels >= chunk or taps > 4 else least_row(how.source))
    plan.method, plan.strip, plan.cycles = BY_PIXEL, 1, weighed * weigh_cycles(how, taps) + 8

    plan.together = min(channels & -channels, 16 // max(size_of(how.source), size_of(how.result)))
    # The fewest rows whose columns fill a chunk.
    cdef int strip = BYTES // (plan.together * min(size_of(how.source), size_of(how.result)))
    while strip * channels < chunk and strip < rows:
        strip *= 2
    cdef double cycles = weigh_cycles(how, taps) + ratio * transpose_cycles(how.source) + transpose_cycles(how.result)
    cycles = (channels * strip * cycles + 12) * divide_up(rows, strip) / rows
    # After a vertical pass, a strip has left the cache by the time that it is full.
    cycles *= 1 if is_first else 1.8
    cdef bint fits = <double>table.width * channels * strip * size_of(how.source) < MOST_STRIP_BYTES
    if fits and cycles < plan.cycles:
        plan.method, plan.strip, plan.cycles = BY_TRANSPOSE, strip, cycles

    # With very few rows, packing the table is most of the work.
    plan.rows = max(rows * planes, 1)
    plan.cycles += PACKING_CYCLES * (taps + 2) / plan.rows

    plan.slides = not joint and can_pick(&table, how) and mostly_slides(&table, how, channels, reads)
    if suits_lookup(&plan) and not joint:
        plan.method, plan.strip, plan.cycles = BY_LOOKUP, 1, 2.0 * channels * table.most_used
        return plan

    # Shuffles need 8 bytes of table or more for each tap of each element: too much for a few long rows.
    cdef bint pays = channels * taps * table.outputs < (1 << 17) * min(rows * planes, 16) and taps < 256
    if not joint and not (can_pick(&table, how) and pays and reads.stop * channels < INT32_MAX // 8):
        return plan
    cdef double waste = <double>round_up(rows, PICKED_ROWS) / rows
    if spacing != channels and not plan.slides:
        plan.spacing = spacing
        plan.cycles += ratio * channels * size_of(how.source) * CLOSING_CYCLES / BYTES
    consider_shuffle(&plan, reads, taps, waste, joint or plan.slides)
    plan.spacing = plan.spacing if plan.method == BY_SHUFFLE else channels
    if unconverted == how.source or joint:
        return plan
    cdef Horizontal converting = plan
    converting.how.source, converting.slides = unconverted, False
    consider_shuffle(&converting, reads, taps, waste, True)
    cdef double widening = ratio * channels * WIDENING_CYCLES / FLOATS
    return converting if converting.cycles < plan.cycles + widening else plan


cdef bint suits_lookup(const Horizontal *plan) noexcept:
    """Picking from whole vectors, and sliding, need no larger table than a lookup's to speak of."""
    cdef bint is_plain = plan.how.source == F32 and plan.how.product == FUSED
    if MOST_REACH or plan.slides or plan.how.block or plan.table.repeats_last or not is_plain:
        return False
    return plan.rows * plan.channels <= MOST_LOOKED_UP_ROWS and 0 < length_of(plan.table.reads) < INT32_MAX // 16


cdef void consider_shuffle(Horizontal *plan, Span reads, double taps, double waste, bint must) noexcept:
    cdef Arithmetic how = as_packed(plan.how)
    cdef PickedRow row = PickedRow(&plan.table, how, plan.channels, plan.spacing, Span(0, plan.table.outputs), reads, 0)
    cdef double loads, cycles, vectors = <double>plan.channels * lane_size(how.source) / BYTES
    cdef int steps, turn, reach, least = least_reach(how.source)
    cdef int most_steps = clamp(<Py_ssize_t>(taps / taps_per_step(how.product) + 0.999), 1, MOST_STEPS_PER_LOAD)
    cdef Py_ssize_t row_size = length_of(reads) * plan.channels * size_of(how.source)
    if must:
        plan.cycles = 1e300
    for turn in range(most_reach(how.source) + 1 - least):
        # The cheapest loads come first.
        reach = (turn + 1) % (most_reach(how.source) + 1)
        if picks_twice(how.source, reach) and row_size < window_size(reach):
            continue
        row.reach = reach
        for steps in range(most_steps, 0, -1):
            loads = mean_loads(&row, steps)
            cycles = vectors * waste * pick_cycles(how, reach, steps, loads)
            cycles += vectors * loads * 5 * PACKING_CYCLES * (steps * taps_per_step(how.product) + 1) / plan.rows
            if cycles < plan.cycles:
                plan.method, plan.strip, plan.cycles = BY_SHUFFLE, PICKED_ROWS, cycles
                plan.steps_per_load, plan.reach, plan.loads = steps, reach, loads
            # Fewer steps are quicker only if few outputs would then need a second load.
            if loads == 1 and (steps == 1 or taps > (steps - 0.9) * taps_per_step(how.product)):
                return


cdef double horizontal_footprint(const Horizontal *plan, double ratio) noexcept:
    """The bytes of cache that the pass takes for each output pixel in a tile."""
    cdef Arithmetic how = plan.how
    if plan.method == BY_SHUFFLE:
        size = load_size(plan.steps_per_load, plan.reach, how.source, how.product)
        return plan.channels * plan.loads * size * lane_size(how.source) / BYTES
    return 0


cdef Tile *cut(Job job, const TapTable *table, Span x, Py_ssize_t count) except NULL:
    """`count` even parts of `x`, whose edges split no entry. With no table, each reads its own place."""
    cdef Tile *tiles = <Tile *>job.allocate(count * sizeof(Tile))
    cdef Py_ssize_t k, edge
    for k in range(count):
        edge = min(round_up(x.start + length_of(x) * (k + 1) // count, MOST_OUTPUTS), x.stop)
        tiles[k].x = Span(tiles[k - 1].x.stop if k else x.start, edge)
        tiles[k].reads = table.reads if table else tiles[k].x
        if table and length_of(tiles[k].x) < table.outputs:
            tiles[k].reads = source_span(table, tiles[k].x)
    return tiles


cdef void pack_horizontal(Job job, Horizontal *plan, Tile *tiles, Py_ssize_t count) except *:
    cdef Py_ssize_t k, column = plan.channels * plan.strip
    if plan.method == BY_SHUFFLE:
        for k in range(count):
            pack_shuffles(job, plan, &tiles[k])
        return
    if plan.method == BY_LOOKUP:
        plan.table.first = <int32_t *>kept(job, plan.table.first, plan.table.outputs)
        plan.table.weights = kept(job, plan.table.weights, plan.table.outputs * plan.table.most_used)
        return
    cdef Places places = Places(column * size_of(plan.how.source), NULL, 0)
    # A pixel too narrow for a vector spills into the next, so they must be written in order.
    cdef bint may_share = column >= least_row(plan.how.source) or plan.method == BY_TRANSPOSE
    cdef int most_shared = most_outputs(plan.how.source, plan.how.product, 4) if may_share else 1
    plan.sums = pack_sums(job, &plan.table, plan.how, places, most_shared)
    if plan.method == BY_TRANSPOSE:
        cut_pieces(job, plan, tiles, count)


cdef char *kept(Job job, const void *items, Py_ssize_t count) except NULL:
    """A copy of 4-byte items that lives as long as the job, and that a vector may overrun."""
    cdef char *copy = <char *>job.allocate(4 * count + BYTES)
    memset(copy + 4 * count, 0, BYTES)
    return <char *>memcpy(copy, items, 4 * count)


cdef void pack_shuffles(Job job, const Horizontal *plan, Tile *tile) except *:
    cdef PickedRow row = PickedRow(
        &plan.table, as_packed(plan.how), plan.channels, plan.spacing, tile.x, tile.reads, plan.reach
    )
    cdef Py_ssize_t least = divide_up(FLOATS, plan.channels)
    cdef Slide *slide = &tile.slide
    slide.phases = tile.picks.length = tile.last_picks.length = 0
    if plan.slides:
        slide[0] = find_slide(&plan.table, plan.channels, tile.x, tile.reads)
    if not slide.phases:
        tile.picks = pack_picks(job, &row, plan.steps_per_load, plan.loads)
        return
    if slide.x.start > tile.x.start:
        row.x = Span(tile.x.start, max(slide.x.start, tile.x.start + least))
        tile.picks = pack_picks(job, &row, plan.steps_per_load, plan.loads)
    if slide.x.stop < tile.x.stop:
        row.x = Span(min(slide.x.stop, tile.x.stop - least), tile.x.stop)
        tile.last_picks = pack_picks(job, &row, plan.steps_per_load, plan.loads)
        tile.last_picks.skipped = 4 * (row.x.start - tile.x.start) * plan.channels
    slide[0] = pack_slide(job, &plan.table, slide[0], tile.x, tile.reads)


cdef void cut_pieces(Job job, Horizontal *plan, Tile *tiles, Py_ssize_t count) except *:
    cdef Py_ssize_t read = plan.channels * plan.strip * size_of(plan.how.source)
    cdef Py_ssize_t written = plan.channels * plan.strip * size_of(plan.how.result)
    # A transpose touches a whole vector of each row, which must be the tile's.
    cdef Py_ssize_t least = divide_up(BYTES, plan.channels)
    cdef Py_ssize_t k, n, pieces, most_read = least, most_written = least
    cdef Tile *tile
    cdef Span *reads
    for k in range(count):
        tile = &tiles[k]
        pieces = divide_up(length_of(tile.reads) * read + length_of(tile.x) * written, PIECE_BYTES)
        # Neighbouring pieces both transpose the pixels between them. Keep those to a sixteenth.
        pieces = min(pieces, length_of(tile.reads) // (16 * plan.table.width))
        pieces = clamp(pieces, 1, length_of(tile.x) // (least + 2 * MOST_OUTPUTS))
        tile.pieces, tile.piece_count = cut(job, &plan.table, tile.x, pieces), pieces
        for n in range(pieces):
            reads = &tile.pieces[n].reads
            reads.start = clamp(reads.start, tile.reads.start, tile.reads.stop - least)
            reads.stop = max(reads.stop, reads.start)
            most_read = max(most_read, length_of(reads[0]))
            most_written = max(most_written, length_of(tile.pieces[n].x))
    plan.columns_in = job.reserve(most_read * read + PADDING)
    plan.columns_out = job.reserve(most_written * written + PADDING)


cdef bint horizontal_reads_within(const Horizontal *plan, Py_ssize_t pixels) noexcept:
    """Whether the pass stays inside a source row of `pixels`. If not, the row needs padding."""
    if plan.method == BY_PIXEL or plan.method == BY_LOOKUP:
        return plan.method == BY_LOOKUP or plan.channels >= least_row(plan.how.source)
    cdef int least = window_size(plan.reach) if plan.method == BY_SHUFFLE else BYTES
    return pixels * plan.channels * size_of(plan.how.source) >= least


cdef bint horizontal_writes_within(const Horizontal *plan, Py_ssize_t pixels) noexcept:
    if plan.method == BY_PIXEL or plan.method == BY_LOOKUP:
        return plan.method == BY_LOOKUP or plan.channels >= least_row(plan.how.source)
    if plan.method == BY_SHUFFLE:
        return pixels * plan.channels >= picked_group(plan.how.source, plan.how.product)
    return pixels * plan.channels * size_of(plan.how.result) >= BYTES


cdef double horizontal_fetches(const Horizontal *plan, Py_ssize_t pixels) noexcept:
    """How often the pass calls `fetch` for each row of `pixels` outputs."""
    if plan.method == BY_SHUFFLE:
        groups = divide_up(pixels * plan.channels, picked_group(plan.how.source, plan.how.product))
        return <double>groups / PICKED_ROWS
    if plan.method == BY_LOOKUP:
        return 0
    return <double>fetches_in(&plan.sums, pixels, plan.channels * plan.strip) / plan.strip


cdef void run_horizontal(
    const Horizontal *plan, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Ahead *ahead
) noexcept nogil:
    """Both lists have room for MOST_ROWS. A short strip is filled up by repeating its last row."""
    cdef Py_ssize_t k
    cdef int top = 0, padded = (rows + plan.strip - 1) & -plan.strip
    repeat_last(sources, rows, padded)
    repeat_last(targets, rows, padded)
    if plan.method == BY_SHUFFLE:
        if tile.picks.length:
            pick(&tile.picks, &plan.how, sources, targets, rows, ahead)
        if tile.slide.phases:
            slide_along(&tile.slide, sources, targets, rows, ahead)
        if tile.last_picks.length:
            pick(&tile.last_picks, &plan.how, sources, targets, rows, ahead)
        return
    while top < rows:
        if plan.method == BY_PIXEL:
            weigh_columns(plan, tile, sources[top], targets[top], ahead)
        elif plan.method == BY_LOOKUP:
            weigh_by_lookup(plan.table, tile.x, tile.reads, sources[top], targets[top], plan.channels)
        else:
            for k in range(tile.piece_count):
                weigh_transposed(plan, tile, &tile.pieces[k], sources + top, targets + top, scratch, ahead)
        top += plan.strip


cdef inline void weigh_transposed(
    const Horizontal *plan, const Tile *tile, const Tile *piece, char **sources, char **targets, char *scratch,
    Ahead *ahead,
) noexcept nogil:
    cdef Py_ssize_t items = quotient(plan.channels, plan.together)
    rows_to_columns(
        sources, plan.strip, (piece.reads.start - tile.reads.start) * items, length_of(piece.reads) * items,
        scratch + plan.columns_in, plan.together * size_of(plan.how.source),
    )
    weigh_columns(plan, piece, scratch + plan.columns_in, scratch + plan.columns_out, ahead)
    columns_to_rows(
        targets, plan.strip, (piece.x.start - tile.x.start) * items, length_of(piece.x) * items,
        scratch + plan.columns_out, plan.together * size_of(plan.how.result),
    )


cdef inline void weigh_columns(
    const Horizontal *plan, const Tile *tile, const char *source, char *target, Ahead *ahead
) noexcept nogil:
    cdef Py_ssize_t column = plan.channels * plan.strip
    cdef const char *base = source - tile.reads.start * column * size_of(plan.how.source)
    weigh(&plan.sums, tile.x.start, tile.x.stop, base, column, target, column * size_of(plan.how.result), ahead)


cdef inline void repeat_last(char **rows, int count, int wanted) noexcept nogil:
    cdef int k
    for k in range(count, wanted):
        rows[k] = rows[count - 1]
