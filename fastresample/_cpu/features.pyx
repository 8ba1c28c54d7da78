"""Reports what this CPU and the OpenMP runtime offer. It is built for the baseline, so it imports on any CPU."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define ARCHITECTURE_NAME "x86_64"
    #define HAS(feature) (__builtin_cpu_supports(feature) ? feature : "")
    #elif defined(__aarch64__)
    #define ARCHITECTURE_NAME "arm64"
    #define HAS(feature) ""
    #else
    #define ARCHITECTURE_NAME "other"
    #define HAS(feature) ""
    #endif
    /* Every CPU with AVX2 has F16C too, which older compilers cannot ask about. */
    #define feature_names() Py_BuildValue("sssssssss", HAS("avx2"), *HAS("avx2") ? "f16c" : "", HAS("fma"), \\
        HAS("avx512f"), HAS("avx512bw"), HAS("avx512dq"), HAS("avx512vl"), HAS("avx512vbmi"), HAS("avx512vnni"))

    #ifdef _OPENMP
    #include <omp.h>
    #define WITH_OPENMP 1
    #else
    #define WITH_OPENMP 0
    #define omp_get_max_threads() 1
    #endif
    """
    const char *ARCHITECTURE_NAME
    tuple feature_names()
    bint WITH_OPENMP
    int omp_get_max_threads()

ARCHITECTURE = ARCHITECTURE_NAME.decode()
FEATURES = frozenset(feature_names()) - {""}
HAS_OPENMP = WITH_OPENMP


def openmp_threads():
    return omp_get_max_threads()
