"""The cache of prepared calls."""

cimport cython
from cpython.bytes cimport PyBytes_GET_SIZE
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from libc.stdint cimport uint32_t
from libc.string cimport memset

cdef enum:
    MAX_CALLS = 256
    MAX_BYTES = 32 << 20
    # A full cache drops a new call unless it is repeated within this many others. When every call has a new shape,
    # tables then reuse memory that is still in the CPU's cache, and no call that is in use is evicted.
    MAX_PROBATION = 4


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Call:
    """A prepared job, the region of the source that it reads, and its result's shape and type."""

    def __hash__(self):
        return self.hash

    def __eq__(self, other):
        return self.key == (<Call?>other).key


# These need no lock, and so survive forks: the GIL is held from each change until `total_bytes` is updated.
cdef dict calls = {}
cdef list probation = [], kept = []
cdef Py_ssize_t total_bytes = 0
# This ring buffer holds the hashes of the latest keys.
cdef uint32_t[MAX_CALLS] seen
cdef int next_seen = 0


cdef Call call_for(tuple key):
    """The cached call for `key`, or else a new call that has no shape yet."""
    cdef Call new = Call.__new__(Call)
    new.key, new.hash = key, hash_of(key, &new.nbytes) >> 1
    cdef Call call = calls.get(new, new)
    call.was_repeated = call is not new
    return call


cdef size_t hash_of(key, Py_ssize_t *nbytes) except? 0:
    """Hashes a key faster than `hash`, by skipping None. It also adds the size of any bytes, such as a filter's."""
    cdef size_t total = 1
    cdef PyObject *item
    cdef Py_ssize_t k
    for k in range(PyTuple_GET_SIZE(key)):
        item, total = PyTuple_GET_ITEM(key, k), (total ^ total >> 29) * 1000003 + 1
        if isinstance(<object>item, tuple):
            total += hash_of(<object>item, nbytes)
        elif <object>item is not None and <object>item is not False:
            total += <size_t>hash(<object>item)
            nbytes[0] += PyBytes_GET_SIZE(<object>item) if type(<object>item) is bytes else 0
    return total


cdef bint seen_recently(uint32_t hash) noexcept:
    global next_seen
    cdef int k, matches = 0
    for k in range(MAX_CALLS):
        matches += seen[k] == hash
    seen[next_seen], next_seen = hash, (next_seen + 1) % MAX_CALLS
    return matches > 0


cdef void drop(Call call) except *:
    global total_bytes
    total_bytes -= call.nbytes * (calls.pop(call, None) is not None)


cdef remember(Call call, bint keep):
    """Caches a call. When the cache is full, a call is kept only on its second use, unless `keep` is set."""
    global total_bytes
    call.is_complete, call.nbytes = True, call.nbytes + getattr(call.job, "nbytes", 0)
    if call.nbytes > MAX_BYTES or calls.setdefault(call, call) is not call:
        return
    total_bytes += call.nbytes
    call.was_repeated = seen_recently(<uint32_t>call.hash) or keep or len(calls) <= MAX_CALLS
    probation.append(call)
    if len(probation) > MAX_PROBATION:
        call = probation.pop(0)
        if call.was_repeated:
            kept.append(call)
        else:
            drop(call)
    while len(kept) > MAX_CALLS or (total_bytes > MAX_BYTES and (kept or probation)):
        drop((kept or probation).pop(0))


def forget_calls():
    global total_bytes
    probation.clear()
    kept.clear()
    calls.clear()
    memset(seen, 0, sizeof(seen))
    total_bytes = 0
