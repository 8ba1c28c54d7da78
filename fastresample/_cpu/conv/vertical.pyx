"""The default vertical kernel, which runs `convolve_rows`. It is the base class of the others in `registry.pyx`."""

cimport cython

from .convolve_rows cimport choose_loop, convolve_cycles, convolve_rows, max_outputs, min_row, prefetches_in
from .packed_weights cimport outputs_to_share, pack_weights


@cython.no_gc
cdef class Vertical(Kernel):
    cdef double cost(self) noexcept:
        """Returns the estimated cycles per element."""
        cdef int max_shared = max_outputs(self.step.params.source, self.step.params.product, 3)
        self.outputs = outputs_to_share(&self.step.table, self.step.params, max_shared)
        self.min_length = min_row(self.step.params.source)
        return convolve_cycles(self.step.params, self.step.table.width)

    cdef void pack(self, Job job, Places places, Py_ssize_t length) except *:
        """Lays the table out for rows at `places`, and reserves any scratch."""
        cdef int max_shared = min(self.outputs, max_outputs(self.step.stored, self.step.params.product, 3))
        self.packed = pack_weights(job, &self.step.table, self.step.params, places, max_shared)
        choose_loop(&self.packed, self.step.stored, self.step.missing)

    cdef double prefetch_calls(self, Py_ssize_t length) noexcept:
        """Returns how many times `run` calls `prefetch` over all outputs."""
        return prefetches_in(&self.packed, self.step.table.outputs, length)

    cdef void run(
        self, Span y, const char *base, Py_ssize_t length, char *out, Py_ssize_t pitch, char *scratch,
        Prefetcher *prefetcher, Progress *progress,
    ) noexcept nogil:
        """Makes the output rows `y`. Within a band, each call goes on where the last one ended."""
        convolve_rows(&self.packed, y.start, y.stop, base, length, out, pitch, prefetcher)
