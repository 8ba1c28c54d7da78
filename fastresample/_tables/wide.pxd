# Tables are built with one output in each vector lane. Where the loader can choose between clones, those loops are also
# compiled for wider vectors. Every clone gives the same bits, since none may fuse or reorder.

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
    # Loops that carry a value from one tap to the next work on this many outputs at a time.
    LANES = 128
