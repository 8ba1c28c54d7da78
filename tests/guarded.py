"""Arrays that touch a page which may not be read or written."""

import ctypes
import mmap
import sys

import numpy as np

UNTOUCHED = 0xA5


def forbid(address):
    page = ctypes.c_void_p(address), ctypes.c_size_t(mmap.PAGESIZE)
    if sys.platform == "win32":
        no_access = 1
        assert ctypes.windll.kernel32.VirtualProtect(*page, no_access, ctypes.byref(ctypes.c_ulong()))
    else:
        assert ctypes.CDLL(None).mprotect(*page, 0) == 0


def byte_bounds(x):
    reaches = [(n - 1) * stride for n, stride in zip(x.shape, x.strides, strict=True)]
    low = x.ctypes.data + sum(min(reach, 0) for reach in reaches)
    return low, low + sum(map(abs, reaches)) + x.itemsize


def guarded(x, at_end):
    """A copy of `x` with its strides, which ends or starts at a protected page; and the bytes around it."""
    low, high = byte_bounds(x)
    room = -(-(high - low) // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, room + 2 * mmap.PAGESIZE), np.uint8)
    for offset in (0, mmap.PAGESIZE + room):
        forbid(pages.ctypes.data + offset)
    memory = pages[mmap.PAGESIZE : -mmap.PAGESIZE]
    memory[:] = UNTOUCHED
    offset = (room - (high - low) if at_end else 0) + x.ctypes.data - low
    copy = np.ndarray(x.shape, x.dtype, memory, offset, x.strides)
    copy[...] = x
    return copy, memory


def only_wrote_to(view, memory):
    """Whether every byte of `memory` outside `view` is as `guarded` left it. This overwrites `view`."""
    view[...] = np.frombuffer(bytes([UNTOUCHED]) * view.itemsize, view.dtype)[0]
    return bool((memory == UNTOUCHED).all())
