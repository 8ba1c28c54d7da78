"""The record that every kernel of a pass fills in, and how one is chosen. A kernel's name is that of its class."""

cimport cython

cdef list log = None
cdef str forced = None


@cython.no_gc
cdef class Kernel:
    cdef bint supports(self) noexcept:
        """Whether the kernel gives the right result for its pass, however slowly."""
        return True

    cdef double cost(self) noexcept:
        """Estimated cycles for each output pixel. They count vector operations, two to a cycle."""
        return 0


cdef Kernel better(Kernel best, Kernel other, double preparing):
    """The cheaper of two kernels. `best` may be None, and `other` needs so many cycles for `preparing` its rows."""
    if not other.supports():
        return best
    other.cycles = other.cost() + preparing
    if best is None:
        return other
    if forced is not None and (type(best).__name__ == forced) != (type(other).__name__ == forced):
        return best if type(best).__name__ == forced else other
    return other if other.cycles < best.cycles else best


cdef bint allows(str name) except -1:
    """Whether a job that replaces all passes may be used. It may not if another kernel is forced."""
    return forced is None or forced == name


cdef chosen(kernel):
    """Records the final choice of a kernel or a job, and returns it."""
    if log is not None:
        log.append(type(kernel).__name__)
    return kernel


def inspect(list names, str force):
    """Later jobs add their kernels to `names`, and use the kernel `force` wherever it supports the pass."""
    global log, forced
    log, forced = names, force
