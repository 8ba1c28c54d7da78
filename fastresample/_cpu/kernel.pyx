"""The base class of every pass's kernels, and the choice between them. A kernel is named by its class."""

cimport cython

cdef list log = None
cdef str forced = None


@cython.no_gc
cdef class Kernel:
    cdef bint supports(self) noexcept:
        """Whether the kernel gives the right result for its pass, however slowly."""
        return True

    cdef double cost(self) noexcept:
        """Returns the estimated cycles per output pixel, counting two vector operations to a cycle."""
        return 0


cdef Kernel better(Kernel best, Kernel other, double preparing):
    """Returns the cheaper kernel. `best` may be None. `preparing` is the cycles spent on preparing `other`'s rows."""
    if not other.supports():
        return best
    other.cycles = other.cost() + preparing
    if best is None:
        return other
    if forced is not None and (type(best).__name__ == forced) != (type(other).__name__ == forced):
        return best if type(best).__name__ == forced else other
    return other if other.cycles < best.cycles else best


cdef bint allows(str name) except -1:
    """Whether the job `name`, which replaces all passes, may be used. Forcing another kernel rules it out."""
    return forced is None or forced == name


cdef chosen(kernel):
    """Records the final choice of a kernel or a job, and returns it."""
    if log is not None:
        log.append(type(kernel).__name__)
    return kernel


def inspect(list names, str force):
    """Makes later jobs append their kernels to `names`, and use the kernel `force` wherever it supports the pass."""
    global log, forced
    log, forced = names, force
