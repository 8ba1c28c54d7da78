"""Asks Linux for huge pages under a large result. NumPy does so for its own arrays; torch and Pillow do not."""

from __future__ import annotations

import ctypes
import mmap

# Faulting in fresh memory 4 KB at a time took longer than enlarging into it. The threshold is NumPy's.
MIN_BYTES = 4 << 20

_ADVICE = getattr(mmap, "MADV_HUGEPAGE", None)


def request(address: int, size: int) -> None:
    """Only a hint, so a refusal is ignored. It covers the whole pages within the range."""
    if _ADVICE is not None:
        start = address + -address % mmap.PAGESIZE
        length = (address + size - start) // mmap.PAGESIZE * mmap.PAGESIZE
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), _ADVICE)
