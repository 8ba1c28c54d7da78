"""Asks Linux for huge pages for a large result. NumPy does so for its own arrays, but torch and Pillow do not."""

import ctypes
import mmap

# Faulting in fresh memory 4 KB at a time took longer than enlarging into it. The threshold is NumPy's.
MIN_BYTES = 4 << 20

_ADVICE = getattr(mmap, "MADV_HUGEPAGE", None)


def request(address: int, size: int) -> None:
    """Asks for huge pages for the whole pages within the range. This is only a hint, so a failure is ignored."""
    if _ADVICE is not None:
        start = address + -address % mmap.PAGESIZE
        length = (address + size - start) // mmap.PAGESIZE * mmap.PAGESIZE
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), _ADVICE)
