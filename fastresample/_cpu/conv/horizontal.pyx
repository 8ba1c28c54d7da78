"""The base class of the horizontal kernels. Each subclass has its own module, which `registry.pyx` lists."""

cimport cython

from ..._core.integers cimport length_of, round_up
from ..._tables.taps cimport source_span
from .convolve_rows cimport MAX_OUTPUTS


@cython.no_gc
cdef class Horizontal(Kernel):
    cdef void pack(self, Job job, Tile *tiles, Py_ssize_t count) except *:
        """Lays the table out in the job's memory, and reserves any scratch."""

    cdef double prefetch_calls(self, Py_ssize_t pixels) noexcept:
        """Returns how many times `run` calls `prefetch` for a row of `pixels` outputs."""
        return 0

    cdef void run(
        self, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Prefetcher *prefetcher
    ) noexcept nogil:
        """Resamples the tile's part of each row. Both lists repeat their last row up to a whole number of strips."""


cdef Tile *cut(Job job, const TapTable *table, Span x, Py_ssize_t count) except NULL:
    """Cuts `x` into `count` even tiles that split no entry. With no table, a tile reads the pixels that it writes."""
    cdef Tile *tiles = <Tile *>job.allocate(count * sizeof(Tile))
    cdef Py_ssize_t k, edge
    for k in range(count):
        edge = min(round_up(x.start + length_of(x) * (k + 1) // count, MAX_OUTPUTS), x.stop)
        tiles[k].x = Span(tiles[k - 1].x.stop if k else x.start, edge)
        tiles[k].reads = table.reads if table else tiles[k].x
        if table and length_of(tiles[k].x) < table.outputs:
            tiles[k].reads = source_span(table, tiles[k].x)
    return tiles
