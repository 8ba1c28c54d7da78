# Tables are built with outputs as lanes. Where the loader can choose, those loops are also compiled for wider vectors.
# Every copy gives the same bits, since none may fuse or reorder.

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
    #define WIDE_VOID __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4"))) void
    #elif defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define WIDE_VOID __attribute__((target_clones("default", "fma", "avx512f"))) void
    #else
    #define WIDE_VOID void
    #endif
    """
    ctypedef void wide_void "WIDE_VOID"

cdef enum:
    # Outputs at a time, where each needs something kept from one tap to the next.
    LANES = 128
