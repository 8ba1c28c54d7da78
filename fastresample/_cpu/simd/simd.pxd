# The vector operations that each instruction set's header supplies.
#
# A vector is BYTES wide, and made of 16-byte blocks. `size` is a lane's width in bytes; it is
# always a constant, so the choice that it makes is gone after inlining.

from libc.stdint cimport int32_t

cdef extern from * nogil:
    """
    #include <stddef.h>
    #include <stdint.h>
    #include <string.h>
    #define SIMD static inline __attribute__((always_inline))
    #define prefetch_l2(p) __builtin_prefetch(p, 0, 2)
    #include SIMD_HEADER
    """
    ctypedef struct vec:
        pass

    enum:
        BYTES
        # For `convolve_shuffle`, a vector has WINDOWS equal parts, and each sees WINDOW bytes of a row.
        WINDOWS
        WINDOW
        # How many vectors `v_permute` can pick from: 0 where it is no better than `v_shuffle`.
        MAX_PERMUTE_WIDTH
        REGISTERS
        # Whether unrolled copies of a kernel are worth their build time.
        UNROLLS

    bint unlikely(bint condition)
    # Into the L1 cache, and only as far as the L2.
    void prefetch_l1 "__builtin_prefetch"(const void *p)
    void prefetch_l2(const void *p)
    # The same pointer. The compiler cannot tell, so it keeps a short loop as it was written.
    const void *opaque(const void *p)

    vec v_zero()
    vec v_load(const void *p)
    void v_store(void *p, vec v)
    void v_store_first_half(void *p, vec v)
    # The first and the last block, in two places. Only where there are no more than two.
    vec v_load_blocks(const void *first, const void *last)
    void v_store_blocks(void *first, void *last, vec v)
    # Block b from `row + starts[4 * b]`.
    vec v_load_spaced_blocks(const char *row, const int32_t *starts)
    # Block b has eight bytes from `row + starts[4 * b]`, and then eight from `row + starts[4 * b + 1]`.
    vec v_load_spaced_halves(const char *row, const int32_t *starts)
    # The first `count` 4-byte lanes of each block, with no gaps.
    void v_store_block_starts(void *p, vec v, int count)
    vec v_splat(const void *p, int size)
    # int32 lanes from unsigned items of `size` 1 or 2.
    vec v_load_unsigned(const void *p, int size)
    # float32 lanes from and to float16 in memory.
    vec v_load_float16(const void *p)
    void v_store_float16(void *p, vec v)

    # Each 4-byte lane from `row`, at the byte that its int32 names.
    vec v_gather(const char *row, vec places)

    # Part w sees the bytes from row + starts[w].
    vec v_load_windows(const char *row, const int32_t *starts)
    # Each byte is the one that `index` names in its part's window, or zero if its top bit is set.
    vec v_shuffle(vec windows, vec index)
    # Each 4-byte lane is the one that `index` names in `low` and then `high`, or zero if it is negative.
    vec v_permute(vec low, vec high, vec index, int permute_width)

    # Interleave the lanes of each block's low or high half.
    vec v_zip_low(vec a, vec b, int size)
    vec v_zip_high(vec a, vec b, int size)
    # Interleave whole blocks: the first and the second half of a0 b0 a1 b1 ...
    vec v_zip_blocks_low(vec a, vec b)
    vec v_zip_blocks_high(vec a, vec b)
    # Saturate int32 to int16, or int16 to uint8. Each block gets a's block, then b's.
    vec v_pack(vec a, vec b, int size)
    # The same, to either the signed or the unsigned type of half the size.
    vec v_pack_either(vec a, vec b, int size, bint is_signed)
    # The even or the odd 4-byte lanes, in the same order.
    vec v_deinterleave(vec a, vec b, bint odd)
    # After v_pack, moves all of a's lanes before b's.
    vec v_in_order(vec v)

    vec v_or(vec a, vec b)
    vec v_and(vec a, vec b)
    vec v_xor(vec a, vec b)
    vec v_add(vec a, vec b, int size)
    vec v_subtract(vec a, vec b, int size)
    # Of int32 lanes.
    vec v_min(vec a, vec b)
    vec v_max(vec a, vec b)
    # All ones where a's uint32 is greater than b's, and elsewhere zero.
    vec v_above(vec a, vec b)
    # Whether any bit is set.
    bint v_any(vec v)
    # Of unsigned lanes, rounded up.
    vec v_average(vec a, vec b, int size)
    vec v_shift_left_16(vec v)
    # Of each uint16.
    vec v_high_bytes(vec v)
    vec v_shift_right(vec v, int count, int size)
    # The high half of int16 products, or the low half of products of either `size`.
    vec v_multiply_high(vec a, vec b)
    vec v_multiply_low(vec a, vec b, int size)
    # sums + a0 * b0 + a1 * b1, from pairs of int16 to int32.
    vec v_dot_pairs(vec sums, vec a, vec b)
    # The same from pairs of uint8 and of int8, to int16. The two products together must fit; the sums wrap.
    vec v_dot_bytes(vec sums, vec a, vec b)

    vec v_float_add(vec a, vec b, int size)
    vec v_float_multiply(vec a, vec b, int size)
    vec v_float_divide(vec a, vec b, int size)
    vec v_fused(vec sums, vec a, vec b, int size)
    # v where the floats a and b compare so, and elsewhere zero.
    vec v_where_unequal(vec v, vec a, vec b, int size)
    vec v_where_equal(vec v, vec a, vec b, int size)
    vec v_where_greater(vec v, vec a, vec b, int size)
    # From int32 to float32.
    vec v_to_floats(vec v)
    # The low or the high half of float32 lanes, as float64.
    vec v_to_doubles(vec v, bint high)
    # Of float32 to int32: ties go to even, the ends saturate, and NaN gives zero or less.
    vec v_to_integers(vec v)
    # The same for values that are known to fit.
    vec v_round(vec v)

cdef enum:
    FLOATS = BYTES >> 2
    # Every scratch row may be overrun by one vector of bytes widened to int32.
    PADDING = 4 * BYTES


cdef inline vec integers(int32_t value) noexcept nogil:
    return v_splat(&value, 4)
