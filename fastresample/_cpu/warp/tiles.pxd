from ..._core.integers cimport Span
from .warp_state cimport Setup


cdef void run_units(
    const Setup *setup, char *scratch, Span units, char *source, char *target, char *gradient
) noexcept nogil
