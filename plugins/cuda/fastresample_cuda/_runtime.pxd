"""What _runtime.pyx uses of csrc/. `except +` turns C++ exceptions into ValueError, MemoryError and RuntimeError."""

from libc.stdint cimport int32_t, int64_t, uint64_t, uintptr_t
from libcpp.string cimport string
from libcpp.vector cimport vector


cdef extern from "launch.h" namespace "fastresample" nogil:
    enum:
        FILTER_2D, FUSED

    ctypedef struct Format:
        int type

    ctypedef struct Pass:
        Format result
        int64_t bias
        int block, shift, product_shift

    ctypedef struct Light:
        double full
        bint skips_opacity

    ctypedef struct NoData:
        double value, low, high, below, above, least
        uint64_t exact_bits
        bint has_exact
        uint64_t integer

    ctypedef struct Filtering:
        int taps, up, down, before

    ctypedef struct FilterView:
        const char *address
        int64_t[2] strides
        int rows, columns, type
        double gain

    ctypedef struct Launch:
        int kernel, blocks, threads, shared_bytes, width, item_size
        bint reads_packs, writes_packs


cdef extern from "kernels/warping.h" namespace "fastresample" nogil:
    enum:
        POSITION_GRADIENT, WARP_COPY

    ctypedef struct WarpedAxis:
        int64_t low, n, first_held, start, m
        int axis, border
        double margin, scale, shift

    ctypedef struct Warping:
        int mode, rank, taps, filter, source_type, rounding, channel_axis
        bint has_matrix, has_horizon, is_blurred, is_stack, is_displaced
        bint is_double, has_alpha, has_nodata, skips_samples
        double sharpness, least_opacity
        double[2] max_steps
        WarpedAxis[6] axes

    ctypedef struct Field:
        const char *address
        int64_t entry_stride
        int64_t[7] strides
        int64_t[6] lengths
        int item_size

    ctypedef struct Map:
        int64_t matrix_stride
        Field field
        const char *gradient
        int64_t[32] gradient_strides


cdef extern from "planning/plan.h" namespace "fastresample" nogil:
    enum:
        WIDEST_ACCESS, NEAREST, RESAMPLE, UPFIRDN, VOTING, WARPING

    cppclass View:
        vector[int64_t] shape, strides
        int itemsize, alignment

    ctypedef struct Sweep:
        int axis, outputs, pitch
        const int32_t *first
        const int32_t *count
        const char *weights
        bint repeats_last
        Pass arithmetic

    ctypedef struct Filter:
        FilterView view
        bint is_on_device

    cppclass Plan:
        int kind, source_type, type, working, summation, rounding, channel_axis, class_axis, lookup_item_size
        bint saturates, has_alpha, by_reciprocal, has_light, has_nodata
        vector[Sweep] sweeps
        vector[double] factors, decode, encode
        double least_opacity, tie
        Light light
        NoData nodata
        const char *lookup
        Warping warping
        vector[char] fill
        vector[Filter] filters
        int[2] filtered_axes
        Filtering[2] filtering

    ctypedef struct Hardware:
        int wave, shared_bytes
        double global_tap_time
        bint specialises
        int rows_ahead, channel_bytes, most_rows, least_rows, waves, planes, threads

    cppclass Tables:
        vector[char] bytes

    cppclass Step "fastresample::Schedule::Step":
        Launch launch

    cppclass Schedule:
        Tables tables
        vector[Step] steps

    Schedule schedule_for(const Plan &, const View &, const View &, const Hardware &) except +


cdef extern from "program.h" namespace "fastresample" nogil:
    string find_fault "fastresample::unavailable"() except +

    ctypedef struct Operands:
        uintptr_t source, target, stream, target_stream, field_stream, gradient_stream
        uintptr_t[2] filters
        Map map
        const double *matrices

    cppclass Program:
        Program(int ordinal, Schedule schedule) except +
        void run(const Operands &) except +
        Schedule schedule
