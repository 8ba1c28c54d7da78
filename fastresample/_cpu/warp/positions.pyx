"""Computes a tile's positions in float64, from a matrix or an array, and the footprints that vary with them."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from ..rows.convert cimport real
from .footprint cimport square_root, squared_footprint, taps_across
from .warp_state cimport MAX_RANK, TILE_WIDTH, Field, Lanes, Line, Setup, max_varying_taps

ctypedef fused item:
    float
    double


cdef void find_positions(Work *work, const Py_ssize_t *first) noexcept nogil:
    """Fills in `work.positions` for the tile whose first output is `first`, and the footprints if they vary."""
    cdef const Setup *setup = work.setup
    cdef Py_ssize_t[MAX_RANK] at
    cdef int k, row, start
    memcpy(at, first, sizeof(at))
    for row in range(work.tile.rows):
        start = row * work.tile.width
        for k in range(setup.rank + work.divides if work.matrix else 0):
            affine_row(setup, work.matrix + k * (setup.rank + 1), at, &work.positions[k][start], work.tile.width)
        for k in range(0 if work.matrix else setup.rank):
            read_positions(work, at, k, &work.positions[k][start], work.tile.columns)
        if work.divides:
            divide(work, start)
        if work.varies and setup.is_double:
            find_jacobians(work, at, start, &work.tile.inverse[0][0])
        elif work.varies:
            find_jacobians(work, at, start, <float *>work.tile.inverse[0])
        if setup.displacement.data:
            displace(work, at, start)
        for k in range(setup.rank):
            for start in range(row * work.tile.width + work.tile.columns, (row + 1) * work.tile.width):
                work.positions[k][start] = work.positions[k][start - 1]
        at[max(setup.row_axis, 0)] += 1
    if work.varies and setup.is_double:
        find_footprints(work, <double>setup.max_steps[1], setup.rank)
    elif work.varies and setup.rank == 2:
        find_footprints(work, <float>setup.max_steps[1], 2)
    elif work.varies:
        find_footprints(work, <float>setup.max_steps[1], 3)


cdef void read_single_positions(Work *work, const Py_ssize_t *first) noexcept nogil:
    """Fills in `work.positions` with float32, from an array of that type."""
    cdef Py_ssize_t[MAX_RANK] at
    cdef float *out
    cdef int k, row, x
    memcpy(at, first, sizeof(at))
    for row in range(work.tile.rows):
        for k in range(work.setup.rank):
            out = <float *>work.positions[k] + row * work.tile.width
            read_positions(work, at, k, out, work.tile.columns)
            for x in range(work.tile.columns, work.tile.width):
                out[x] = out[x - 1]
        at[max(work.setup.row_axis, 0)] += 1


cdef void affine_row(
    const Setup *setup, const double *factors, const Py_ssize_t *at, double *out, int n
) noexcept nogil:
    """The terms are added in the order of the axes, whichever of those the lanes follow."""
    cdef double total = factors[setup.rank], step = factors[setup.lane_axis], first = at[setup.lane_axis]
    cdef int32_t k, x
    for k in range(setup.lane_axis):
        total += factors[k] * at[k]
    for x in range(n):
        out[x] = total + step * (first + x)
    for k in range(setup.lane_axis + 1, setup.rank):
        total = factors[k] * at[k]
        for x in range(n):
            out[x] += total


cdef void divide(Work *work, int start) noexcept nogil:
    cdef const double *divisors = &work.positions[work.setup.rank][start]
    cdef double *positions
    cdef double far = 1e300, least = 0 if work.setup.has_horizon else -INFINITY
    cdef int k, x, width = work.tile.width
    for k in range(work.setup.rank):
        positions = &work.positions[k][start]
        for x in range(width):
            positions[x] = (far if positions[x] >= 0 else -far) if divisors[x] <= least else positions[x] / divisors[x]


cdef inline void read_items(
    const Line *line, const char *items, Py_ssize_t stride, real *out, int n, item value
) noexcept nogil:
    """`value` only names the items' type, in which they are also scaled."""
    cdef item scale = line.scale, shift = line.shift, one = 1
    cdef bint is_scaled = scale >= 0
    cdef int x
    for x in range(n):
        memcpy(&value, items + x * stride, sizeof(item))
        out[x] = (value + one) * scale + shift if is_scaled else value


cdef void read_positions(const Work *work, const Py_ssize_t *at, int axis, real *out, int n) noexcept nogil:
    cdef const Field *field = &work.setup.positions
    cdef const Line *line = &work.setup.lines[axis]
    cdef const char *items = field.data + work.entry * field.entry_stride + axis * field.strides[work.setup.rank]
    cdef Py_ssize_t k, stride = field.strides[work.setup.lane_axis]
    for k in range(work.setup.rank):
        items += at[k] * field.strides[k]
    # A constant stride lets the loop vectorise.
    if field.size == 8:
        read_items(line, items, stride, out, n, <double>0)
    elif stride == 4:
        read_items(line, items, 4, out, n, <float>0)
    elif stride == 8:
        read_items(line, items, 8, out, n, <float>0)
    elif stride == 12:
        read_items(line, items, 12, out, n, <float>0)
    else:
        read_items(line, items, stride, out, n, <float>0)


cdef void find_jacobians(Work *work, Py_ssize_t *at, int start, real *first) noexcept nogil:
    """Writes a row's Jacobians where their footprints' inverses will be. `first` only names the working type."""
    cdef const Setup *setup = work.setup
    cdef const double *divisors = &work.positions[setup.rank][start]
    cdef const double *positions
    cdef double[3][TILE_WIDTH] others
    cdef double[TILE_WIDTH] shortest
    cdef double factor, slope, length
    cdef real *out
    cdef Py_ssize_t i, j, x, side, low, high, rank = setup.rank, width = work.tile.width
    cdef bint has_matrix = work.matrix != NULL
    for j in range(rank):
        for i in range(rank):
            out, positions = <real *>work.tile.inverse[3 * i + j] + start, &work.positions[i][start]
            factor, slope = work.matrix[i * 3 + j] if work.matrix else 0.0, work.matrix[6 + j] if work.matrix else 0.0
            for x in range(width):
                out[x] = <real>(factor - positions[x] * slope) / <real>divisors[x] if has_matrix else <real>0
        # An array's step is the shorter of those to its two neighbours, so that a seam in it blurs nothing.
        for x in range(0 if work.matrix else work.tile.columns):
            shortest[x] = INFINITY
        for side in range(-1, -1 if work.matrix else 2, 2):
            low, high = 0, work.tile.columns
            if j == setup.lane_axis:
                low, high = at[j] + side < 0, high - (at[j] + high + side > setup.lines[j].m)
            elif not 0 <= at[j] + side < setup.lines[j].m:
                continue
            at[j] += side + low
            for i in range(rank):
                read_positions(work, at, i, &others[i][low], high - low)
            at[j] -= side + low
            for x in range(low, high):
                length = 0
                for i in range(rank):
                    others[i][x] = side * (others[i][x] - work.positions[i][start + x])
                    length += others[i][x] * others[i][x]
                for i in range(rank if length < shortest[x] else 0):
                    (<real *>work.tile.inverse[3 * i + j])[start + x], shortest[x] = others[i][x], length


cdef inline bint may_shrink(const Lanes *tile, real one, int rank) noexcept nogil:
    """The filter is plain wherever no row and no column of the Jacobian is longer than `one`."""
    cdef real row, column, entry
    cdef Py_ssize_t i, j, x, n = tile.n
    cdef int32_t found = 0
    for i in range(rank):
        for x in range(n):
            row = column = 0
            for j in range(rank):
                entry = (<real *>tile.inverse[3 * i + j])[x]
                row += entry * entry
                entry = (<real *>tile.inverse[3 * j + i])[x]
                column += entry * entry
            found |= not max(row, column) <= one
    return found


cdef inline void find_footprints(Work *work, real max_step, int rank) noexcept nogil:
    """Also counts each lane's taps on each axis. The last row of `counts` has the most, or 0 for a plain filter."""
    cdef Lanes *tile = &work.tile
    cdef real[9] jacobian, footprint, inverse
    cdef real growth, slant
    cdef Py_ssize_t i, j, x, n = tile.n
    cdef int32_t count, most, taps = work.setup.taps, max_taps = max_varying_taps(work.setup)
    if not may_shrink(tile, <real>1, rank):
        memset(work.counts[3], 0, n * sizeof(int32_t))
        return
    for x in range(n):
        for i in range(rank):
            for j in range(rank):
                jacobian[3 * i + j] = (<real *>tile.inverse[3 * i + j])[x]
        growth, most = squared_footprint(&jacobian[0], max_step, False, &footprint[0], &slant, rank), 0
        if rank > 2 and not growth:
            work.counts[3][x] = 0
            continue
        square_root(&footprint[0], &inverse[0], rank)
        for i in range(rank):
            work.counts[i][x] = count = taps_across(&footprint[0], i, taps, max_taps, rank)
            most = max(most, count)
            for j in range(rank):
                (<real *>tile.inverse[3 * i + j])[x] = inverse[3 * i + j]
        work.counts[3][x] = most if growth > 0 else 0


cdef enum:
    RUN_STEP = 4


cdef struct Cell:
    # Where an output lies on one axis of a displacement field.
    Py_ssize_t offset, step
    double fraction


cdef inline double scale_of(const Setup *setup, int axis) noexcept nogil:
    return <double>(setup.displacement.lengths[axis] - 1) / max(setup.lines[axis].m - 1, 1)


cdef inline Cell cell_of(const Setup *setup, int axis, Py_ssize_t output) noexcept nogil:
    cdef const Field *field = &setup.displacement
    cdef double place = output * scale_of(setup, axis)
    cdef Py_ssize_t index = min(<Py_ssize_t>place, field.lengths[axis] - 1)
    cdef bint has_next = index + 1 < field.lengths[axis]
    return Cell(index * field.strides[axis], field.strides[axis] if has_next else 0, place - index)


cdef inline double lerp(double a, double b, double fraction) noexcept nogil:
    return a + (b - a) * fraction if fraction != 0 else a


cdef inline double item_at(const char *address, int size) noexcept nogil:
    cdef float single
    cdef double double_
    if size == 4:
        memcpy(&single, address, 4)
        return single
    memcpy(&double_, address, 8)
    return double_


cdef inline double blended(const char *item, const Cell *cells, int axes, int size) noexcept nogil:
    """Interpolates the field along its first `axes`, of which there are at most two."""
    cdef double[2] ends
    cdef int side
    if not axes:
        return item_at(item, size)
    for side in range(axes):
        ends[side] = lerp(item_at(item, size), item_at(item + cells[0].step, size), cells[0].fraction)
        item += cells[axes - 1].step
    return lerp(ends[0], ends[1], cells[1].fraction) if axes == 2 else ends[0]


cdef void displace(Work *work, const Py_ssize_t *at, int start) noexcept nogil:
    """Adds the field to a row. It is interpolated in the order of the axes, whichever of those the lanes follow."""
    cdef const Setup *setup = work.setup
    cdef const Field *field = &setup.displacement
    cdef const char *first = field.data + work.entry * field.entry_stride
    cdef const char *item
    cdef Py_ssize_t k, axis, corner, x, stop, rank = setup.rank, lane_axis = setup.lane_axis, n = work.tile.columns
    cdef int corners = 1 << rank - 1 - lane_axis
    cdef int run, runs = 0
    cdef double[4][TILE_WIDTH + RUN_STEP] lines
    cdef double[TILE_WIDTH + RUN_STEP] fractions
    cdef int32_t[TILE_WIDTH + RUN_STEP] indices, starts
    cdef double low, high = 0, place, scale = scale_of(setup, lane_axis), origin = at[lane_axis]
    cdef int32_t last = field.lengths[lane_axis] - 1
    cdef Py_ssize_t stride = field.strides[lane_axis]
    cdef Cell[3] cells
    for k in range(rank):
        cells[k] = cell_of(setup, k, at[k])
        first += cells[k].offset if k != lane_axis else 0
    for x in range(n + RUN_STEP):
        place = (origin + <int32_t>x) * scale
        indices[x] = <int32_t>min(place, <double>last)
        fractions[x] = place - indices[x]
    # Each run of outputs in one cell ends where the next starts.
    for x in range(n):
        starts[runs] = x
        runs += not x or indices[x] != indices[x - 1]
    starts[runs] = n
    for k in range(rank):
        for corner in range(corners):
            item = first + k * field.strides[rank]
            for axis in range(lane_axis + 1, rank):
                item += cells[axis].step * (corner >> rank - 1 - axis & 1)
            for run in range(runs):
                x = starts[run]
                if not (x and indices[x] == indices[x - 1] + 1):
                    high = blended(item + indices[x] * stride, cells, lane_axis, field.size)
                low, high = high, blended(item + min(indices[x] + 1, last) * stride, cells, lane_axis, field.size)
                # A fixed count vectorises with no remainder. What passes the run's end is written over.
                while x < starts[run + 1]:
                    for stop in range(RUN_STEP):
                        lines[corner][x + stop] = lerp(low, high, fractions[x + stop])
                    x += RUN_STEP
        for axis in range(lane_axis + 1, rank):
            stop, place = 1 << rank - 1 - axis, cells[axis].fraction
            for corner in range(stop):
                for x in range(n):
                    lines[corner][x] = lerp(lines[corner][x], lines[corner + stop][x], place)
        for x in range(n):
            work.positions[k][start + x] += lines[0][x]
