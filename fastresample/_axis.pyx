"""One resized axis. It is compiled because planning a new geometry asks so much of it."""

cimport cython

from functools import lru_cache

import numpy as np

cdef enum:
    # Such a table takes 5 KB for a typical crop, and 60 KB at most.
    MOST_KEPT_TABLES = 1024
    MOST_KEPT_LENGTHS = 1500


@cython.final
cdef class Axis:
    """`n` samples become `m`, of which `start` to `stop` are wanted.

    Tables cover the wanted outputs only, and index the whole source.
    """

    # The lengths stay Python objects, since under `torch.compile` they are symbols.
    cdef readonly object index, n, m, start, stop, scale, box
    cdef tuple fields

    def __cinit__(self, index, n, m, start, stop, scale=None, box=None):
        self.index, self.n, self.m, self.start, self.stop, self.scale, self.box = index, n, m, start, stop, scale, box
        self.fields = (index, n, m, start, stop, scale, box)

    def __eq__(self, other):
        return isinstance(other, Axis) and self.fields == (<Axis>other).fields

    def __hash__(self):
        return hash(self.fields)

    def __reduce__(self):
        return Axis, self.fields

    @property
    def unchanged(self):
        return self.m == self.n and (self.box is None or self.box == (0, self.n))

    @property
    def step(self):
        """Source samples for each output, by the lengths or the box."""
        return (self.n if self.box is None else self.box[1] - self.box[0]) / self.m

    def part(self, start, stop):
        """The same axis with other outputs wanted."""
        return Axis(self.index, self.n, self.m, start, stop, self.scale, self.box)

    def outputs(self, offset=0.0):
        """``i + offset`` for each wanted output ``i``."""
        return np.arange(self.start + offset, self.stop + offset, dtype=np.float64)

    def indices(self, positions):
        """The samples that `positions` fall in, or the last one. No position may be negative."""
        return np.minimum(positions, self.n - 1, dtype=np.float64).astype(np.int32)


def remembered(build):
    """Keeps what `build` makes for short axes. Random crops seldom repeat a shape, but soon repeat a length."""
    kept = lru_cache(MOST_KEPT_TABLES)(build)

    def lookup(*arguments):
        cdef Axis axis = <Axis?>arguments[0]
        return (kept if axis.n + axis.m <= MOST_KEPT_LENGTHS else build)(*arguments)

    return lookup
