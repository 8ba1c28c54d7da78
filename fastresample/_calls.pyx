"""The cache of prepared calls."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_INCREF
from libc.string cimport memset

from collections import deque

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyArray_Type
    object PyArray_NewFromDescr(PyTypeObject *, cnp.dtype, int, cnp.npy_intp *, cnp.npy_intp *, void *, int, void *)

cdef enum:
    MOST_AXES = 64
    MOST_CALLS = 256
    MOST_BYTES = 32 << 20
    # A full cache drops a call that is not repeated after so many others. With a new geometry each time,
    # tables then reuse memory that is still in the CPU's cache, and push out no call that is in use.
    MOST_ON_TRIAL = 4


@cython.final
cdef class Call:
    """A prepared job, and what it takes to run it on another array of the same layout."""

    def __init__(self, job, region, tuple shape, dtype, strides, storage):
        self.job, self.region, self.shape, self.dtype = job, region, shape, dtype
        self.strides, self.storage = strides, storage

    cdef empty(self):
        cdef cnp.npy_intp[MOST_AXES] shape, strides
        cdef cnp.dtype storage = self.storage
        for axis in range(len(self.shape)):
            shape[axis], strides[axis] = self.shape[axis], self.strides[axis]
        # NumPy takes this reference over.
        Py_INCREF(storage)
        return PyArray_NewFromDescr(&PyArray_Type, storage, len(self.shape), shape, strides, NULL, 0, NULL)

    cpdef on_ndarray(self, x, threads=None):
        result = self.empty()
        if self.job is not None:
            self.job(x if self.region is None else x[self.region], result, threads)
        return result


# They need no lock, and so survive forks: the GIL is held from each change to that of the total.
cdef dict calls = {}
cdef object on_trial = deque(), kept = deque()
cdef Py_ssize_t total_bytes = 0
# The hashes of the latest keys, and the place for the next.
cdef Py_hash_t[MOST_CALLS] seen
cdef int next_seen = 0


cpdef Call cached_call(key):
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


cdef bint seen_lately(Py_hash_t hash) noexcept:
    global next_seen
    cdef int k, matches = 0
    for k in range(MOST_CALLS):
        matches += seen[k] == hash
    seen[next_seen], next_seen = hash, (next_seen + 1) % MOST_CALLS
    return matches > 0


cdef void drop(key) except *:
    global total_bytes
    cdef Call call = calls.pop(key, None)
    total_bytes -= 0 if call is None else call.nbytes


cpdef remember(key, Call call, bint keep=False):
    """Unless told to `keep` it, a full cache keeps a call only once it has come twice."""
    global total_bytes
    call.nbytes = getattr(call.job, "nbytes", 0) + bytes_in(key)
    if call.nbytes > MOST_BYTES or calls.setdefault(key, call) is not call:
        return
    total_bytes += call.nbytes
    call.was_repeated = seen_lately(hash(key)) or keep or len(calls) <= MOST_CALLS
    on_trial.append((key, call))
    if len(on_trial) > MOST_ON_TRIAL:
        key, call = on_trial.popleft()
        if call.was_repeated:
            kept.append(key)
        else:
            drop(key)
    while len(kept) > MOST_CALLS or (total_bytes > MOST_BYTES and (kept or on_trial)):
        drop(kept.popleft() if kept else on_trial.popleft()[0])


def forget_calls():
    global total_bytes
    on_trial.clear()
    kept.clear()
    calls.clear()
    memset(seen, 0, sizeof(seen))
    total_bytes = 0
