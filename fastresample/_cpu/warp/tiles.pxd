from ..._core.integers cimport Span
from .coordinates cimport Map
from .segments cimport Segment, Setup

cdef enum:
    # A tile is a piece of so many rows. Its source is then compact, whichever way it is turned.
    TILE_ROWS = 32


cdef void run_tiles(
    Setup *setup, const Map *map, Segment *piece, Span units, const char *source, char *target
) noexcept nogil
