"""The record of a kernel for the vertical pass. This class runs `weigh`, and `registry.pyx` lists the others."""

cimport cython

from .convolve_rows cimport choose_loop, fetches_in, least_row, most_outputs, weigh, weigh_cycles
from .packed_weights cimport outputs_to_share, pack_sums


@cython.no_gc
cdef class Vertical(Kernel):
    cdef double cost(self) noexcept:
        """For one element."""
        cdef int most = most_outputs(self.step.how.source, self.step.how.product, 3)
        self.outputs = outputs_to_share(&self.step.table, self.step.how, most)
        self.least_length = least_row(self.step.how.source)
        return weigh_cycles(self.step.how, self.step.table.width)

    cdef void pack(self, Job job, Places places, Py_ssize_t length) except *:
        """Lays the table out for rows at `places`, and reserves any scratch."""
        cdef int most = min(self.outputs, most_outputs(self.step.stored, self.step.how.product, 3))
        self.sums = pack_sums(job, &self.step.table, self.step.how, places, most)
        choose_loop(&self.sums, self.step.stored, self.step.missing)

    cdef double fetches(self, Py_ssize_t length) noexcept:
        """How often `run` calls `fetch` for all outputs."""
        return fetches_in(&self.sums, self.step.table.outputs, length)

    cdef void run(
        self, Span y, const char *base, Py_ssize_t length, char *out, Py_ssize_t pitch, char *scratch, Ahead *ahead,
        Progress *progress,
    ) noexcept nogil:
        """Makes the output rows `y`. Within a band, each call goes on where the last one ended."""
        weigh(&self.sums, y.start, y.stop, base, length, out, pitch, ahead)
