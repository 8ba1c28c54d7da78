/* The operations shared by instruction sets whose vector is a single 16-byte block. */
#include "lanes.h"

enum { BYTES = 16, WINDOWS = 1, WINDOW = 16 };

SIMD void v_store_first_half(void *p, vec v) { memcpy(p, &v, 8); }
SIMD vec v_load_blocks(const void *first, const void *last) { return v_load(first); }
SIMD void v_store_blocks(void *first, void *last, vec v) { v_store(first, v); }
SIMD vec v_load_spaced_blocks(const char *row, const int32_t *starts) { return v_load(row + starts[0]); }
SIMD vec v_load_spaced_halves(const char *row, const int32_t *starts) {
    return (vec)(u64s){load_half_block(row + starts[0]), load_half_block(row + starts[1])};
}
SIMD void v_store_block_starts(void *p, vec v, int count) { memcpy(p, &v, 4 * count); }
SIMD vec v_load_windows(const char *row, const int32_t *starts) { return v_load(row + starts[0]); }
SIMD vec v_zip_blocks_low(vec a, vec b) { return a; }
SIMD vec v_zip_blocks_high(vec a, vec b) { return b; }
SIMD vec v_deinterleave(vec a, vec b, int odd) {
    return (vec)(u32s){((u32s)a)[odd], ((u32s)a)[odd + 2], ((u32s)b)[odd], ((u32s)b)[odd + 2]};
}
SIMD int v_any(vec v) { return (((u64s)v)[0] | ((u64s)v)[1]) != 0; }
SIMD int v_has_all(vec v, vec mask) { return !v_any(~v & mask); }
SIMD vec v_min(vec a, vec b) { return b ^ ((a ^ b) & (vec)((i32s)a < (i32s)b)); }
SIMD vec v_max(vec a, vec b) { return a ^ b ^ v_min(a, b); }
#define v_opaque(v) (v)
#define v_accumulate v_add
#define v_accumulate_product v_fused
#define v_round v_to_integers
SIMD vec v_in_order(vec v) { return v; }
SIMD vec v_shift_right(vec v, int count, int size) {
    return size == 4 ? (vec)((i32s)v >> count) : (vec)((i16s)v >> count);
}

SIMD vec v_byte_of_lanes(vec v, int byte) { return (vec)((u32s)v >> 8 * byte & 0xFF); }
SIMD vec v_join_words(vec a, vec b, int shift) {
    return (vec)(((u32s)a >> shift & 0xFFFF) | ((u32s)b << (16 - shift) & 0xFFFF0000));
}
SIMD vec v_dot_bytes(vec sums, vec a, vec b) {
    u16s even = (u16s)((i16s)((u16s)b << 8) >> 8), odd = (u16s)((i16s)b >> 8);
    return (vec)((u16s)sums + ((u16s)a & 0xFF) * even + ((u16s)a >> 8) * odd);
}
SIMD vec v_average(vec a, vec b, int size) {
    return size == 1 ? (a | b) - ((a ^ b) >> 1) : (vec)((u16s)(a | b) - ((u16s)(a ^ b) >> 1));
}

SIMD vec v_zip_low(vec a, vec b, int size);
SIMD vec v_load_unsigned(const void *p, int size) {
    uint64_t bits = 0;
    memcpy(&bits, p, 4 * size);
    vec v = (vec)(u64s){bits, 0};
    return v_zip_low(size == 1 ? v_zip_low(v, v_zero(), 1) : v, v_zero(), 2);
}
