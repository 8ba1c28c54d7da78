# Tables are built with outputs as lanes. Where the loader can choose, those loops are also compiled for wider vectors.
# Every copy gives the same bits, since none may fuse or reorder.

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define WIDE_VOID __attribute__((target_clones("default", "fma", "avx512f"))) void
    #else
    #define WIDE_VOID void
    #endif
    """
    ctypedef void wide_void "WIDE_VOID"
