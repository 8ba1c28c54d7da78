"""The cache of prepared calls."""

cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memset

from collections import deque

cdef enum:
    MOST_CALLS = 256
    MOST_BYTES = 32 << 20
    # A full cache drops a call that is not repeated after so many others. With a new geometry each time,
    # tables then reuse memory that is still in the CPU's cache, and push out no call that is in use.
    MOST_ON_TRIAL = 4


@cython.final
cdef class Call:
    """A prepared job, the region of the source that it reads, and its result's shape and type."""


# They need no lock, and so survive forks: the GIL is held from each change to that of the total.
cdef dict calls = {}
cdef object on_trial = deque(), kept = deque()
cdef Py_ssize_t total_bytes = 0
# The hashes of the latest keys, and the place for the next.
cdef uint32_t[MOST_CALLS] seen
cdef int next_seen = 0


cdef Call cached_call(key):
    cdef Call call = calls.get(key)
    if call is not None:
        call.was_repeated = True
    return call


cdef Py_ssize_t bytes_in(key) except -1:
    """A key holds a filter's taps, which can be large."""
    cdef Py_ssize_t total = len(key) if isinstance(key, bytes) else 0
    if isinstance(key, tuple):
        for k in range(len(key)):
            total += bytes_in((<tuple>key)[k])
    return total


cdef bint seen_lately(uint32_t hash) noexcept:
    global next_seen
    cdef int k, matches = 0
    for k in range(MOST_CALLS):
        matches += seen[k] == hash
    seen[next_seen], next_seen = hash, (next_seen + 1) % MOST_CALLS
    return matches > 0


cdef void drop(Call call) except *:
    global total_bytes
    total_bytes -= call.nbytes * (calls.pop(call.key, None) is not None)


cdef remember(Call call, bint keep):
    """Unless told to `keep` it, a full cache keeps a call only once it has come twice."""
    global total_bytes
    call.nbytes = getattr(call.job, "nbytes", 0) + bytes_in(call.key)
    if call.nbytes > MOST_BYTES or calls.setdefault(call.key, call) is not call:
        return
    total_bytes += call.nbytes
    call.was_repeated = seen_lately(<uint32_t>hash(call.key)) or keep or len(calls) <= MOST_CALLS
    on_trial.append(call)
    if len(on_trial) > MOST_ON_TRIAL:
        call = on_trial.popleft()
        if call.was_repeated:
            kept.append(call)
        else:
            drop(call)
    while len(kept) > MOST_CALLS or (total_bytes > MOST_BYTES and (kept or on_trial)):
        drop((kept or on_trial).popleft())


def forget_calls():
    global total_bytes
    on_trial.clear()
    kept.clear()
    calls.clear()
    memset(seen, 0, sizeof(seen))
    total_bytes = 0
