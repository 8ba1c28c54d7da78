# The vector operations that each instruction set's header supplies.
#
# A vector is BYTES wide, and is made of 16-byte blocks. `size` is a lane's width in bytes. It is always a constant,
# so any branch on it is gone after inlining. The instructions named here are x86's.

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
        # For `v_shuffle`, a vector has WINDOWS equal parts, and each part selects from a window of WINDOW bytes.
        WINDOWS
        WINDOW
        # The number of vectors that `v_permute` can select from, or 0 where it is no better than `v_shuffle`.
        MAX_PERMUTE_WIDTH
        REGISTERS
        # Whether unrolled copies of a kernel are worth their build time.
        UNROLLS
        # Whether the CPU has widening multiply-accumulates, and so needs no interleaved rows.
        HAS_WIDENING

    bint unlikely(bint condition)
    # These prefetch a line into the L1 cache, or only as far as the L2.
    void prefetch_l1 "__builtin_prefetch"(const void *p)
    void prefetch_l2(const void *p)
    # Returns `p`, but hides that from the compiler, which then keeps a short loop as it was written.
    const void *opaque(const void *p)
    # Does the same for a vector, which GCC would otherwise load again for each use.
    vec v_opaque(vec v)

    vec v_zero()
    vec v_load(const void *p)
    void v_store(void *p, vec v)
    void v_store_first_half(void *p, vec v)
    # These load or store the first and the last block at separate addresses. A vector must have at most two blocks.
    vec v_load_blocks(const void *first, const void *last)
    void v_store_blocks(void *first, void *last, vec v)
    # Loads block b from `row + starts[4 * b]`.
    vec v_load_spaced_blocks(const char *row, const int32_t *starts)
    # Block b has eight bytes from `row + starts[4 * b]`, and then eight from `row + starts[4 * b + 1]`.
    vec v_load_spaced_halves(const char *row, const int32_t *starts)
    # Stores the first `count` 4-byte lanes of each block contiguously.
    void v_store_block_starts(void *p, vec v, int count)
    vec v_splat(const void *p, int size)
    # Zero-extends items of `size` 1 or 2 to int32 lanes.
    vec v_load_unsigned(const void *p, int size)
    # These convert between float32 lanes and float16 in memory.
    vec v_load_float16(const void *p)
    void v_store_float16(void *p, vec v)

    # Loads each 4-byte lane from `row`, at the byte offset in that lane of `places`.
    vec v_gather(const char *row, vec places)

    # Loads the window of part w from `row + starts[w]`.
    vec v_load_windows(const char *row, const int32_t *starts)
    # pshufb, or vpermb with VBMI: each index selects a byte of its part's window, or zero if its top bit is set.
    vec v_shuffle(vec windows, vec index)
    # vpermd or vpermt2d: each index selects a 4-byte lane of `low` followed by `high`, or zero if it is negative.
    vec v_permute(vec low, vec high, vec index, int permute_width)

    # punpckl and punpckh: these interleave the lanes of each block's low or high half.
    vec v_zip_low(vec a, vec b, int size)
    vec v_zip_high(vec a, vec b, int size)
    # These interleave whole blocks, and return the first or the second half of a0 b0 a1 b1 ...
    vec v_zip_blocks_low(vec a, vec b)
    vec v_zip_blocks_high(vec a, vec b)
    # packssdw or packuswb: saturates int32 to int16, or int16 to uint8. Each block gets a's lanes, then b's.
    vec v_pack(vec a, vec b, int size)
    # Packs like `v_pack`, to either the signed or the unsigned type of half the size.
    vec v_pack_either(vec a, vec b, int size, bint is_signed)
    # shufps: takes the even or the odd 4-byte lanes, and leaves them in the order that `v_pack` does.
    vec v_deinterleave(vec a, vec b, bint odd)
    # Shifts the int32 lanes of both right by up to 16, and keeps 16 bits of each: a's in the low half, b's in the high.
    vec v_join_words(vec a, vec b, int shift)
    # Reorders a result of `v_pack`, so that all of a's lanes come before b's.
    vec v_in_order(vec v)

    vec v_or(vec a, vec b)
    vec v_and(vec a, vec b)
    vec v_xor(vec a, vec b)
    vec v_add(vec a, vec b, int size)
    # Adds like `v_add`, in the register of `sums`, which saves GCC a copy in a loop.
    vec v_accumulate(vec sums, vec v, int size)
    vec v_subtract(vec a, vec b, int size)
    # These two compare int32 lanes.
    vec v_min(vec a, vec b)
    vec v_max(vec a, vec b)
    # Sets all bits of a lane where a > b as uint32, and clears them elsewhere.
    vec v_above(vec a, vec b)
    # Whether any bit is set.
    bint v_any(vec v)
    # vptest: whether v has every bit of the mask.
    bint v_has_all(vec v, vec mask)
    # pavgb or pavgw: averages unsigned lanes, and rounds up.
    vec v_average(vec a, vec b, int size)
    vec v_shift_left_16(vec v)
    # Zero-extends the byte at this place in each 4-byte lane.
    vec v_byte_of_lanes(vec v, int byte)
    # These shift each uint16 right or left by 8.
    vec v_high_bytes(vec v)
    vec v_to_high_bytes(vec v)
    vec v_shift_right(vec v, int count, int size)
    # pmulhw keeps the high half of int16 products. pmullw and pmulld keep the low half.
    vec v_multiply_high(vec a, vec b)
    vec v_multiply_low(vec a, vec b, int size)
    # pmaddwd, or vpdpwssd with VNNI: returns sums + a0 * b0 + a1 * b1, from pairs of int16 to int32.
    vec v_dot_pairs(vec sums, vec a, vec b)
    # pmaddubsw: does the same from uint8 and int8 pairs to int16. The two products' sum must fit; `sums` may wrap.
    vec v_dot_bytes(vec sums, vec a, vec b)
    # The next two exist only with HAS_WIDENING. They take rows of int16, and the weights in 4-byte lane `pair`.
    # smlal: returns sums + a * w0 + b * w1 in int32, for the low or the high half of the rows and int16 weights.
    vec v_dot_rows(vec sums, vec a, vec b, bint high, vec weights, int pair)
    # mla: does the same in int16, for whole rows and int8 weights.
    vec v_dot_rows_by_bytes(vec sums, vec a, vec b, vec weights, int pair)

    vec v_float_add(vec a, vec b, int size)
    vec v_float_multiply(vec a, vec b, int size)
    vec v_float_divide(vec a, vec b, int size)
    vec v_fused(vec sums, vec a, vec b, int size)
    # This is `v_fused`, with the result kept in the register of `sums`.
    vec v_accumulate_product(vec sums, vec a, vec b, int size)
    # These return v in the lanes where the comparison of the floats a and b holds, and zero elsewhere.
    vec v_where_unequal(vec v, vec a, vec b, int size)
    vec v_where_equal(vec v, vec a, vec b, int size)
    vec v_where_greater(vec v, vec a, vec b, int size)
    # Converts int32 to float32.
    vec v_to_floats(vec v)
    # Converts the low or the high half of the float32 lanes to float64.
    vec v_to_doubles(vec v, bint high)
    # Rounds float32 to int32. Ties go to even, large values saturate, and NaN gives zero or less.
    vec v_to_integers(vec v)
    # Rounds like `v_to_integers`, for values that are known to fit.
    vec v_round(vec v)

cdef enum:
    FLOATS = BYTES >> 2
    # Whether `v_dot_pairs` is one instruction. That variant is the one that has vpermb.
    HAS_VNNI = WINDOW >> 6
    # Every scratch row may be overrun by one vector of bytes widened to int32.
    PADDING = 4 * BYTES


cdef inline vec integers(int32_t value) noexcept nogil:
    return v_splat(&value, 4)
