/* The operations that GCC's and clang's vector extensions compile well on every CPU. */
#define LANES(type, name) typedef type name __attribute__((vector_size(sizeof(vec))))
LANES(int16_t, i16s); LANES(uint16_t, u16s); LANES(int32_t, i32s); LANES(uint32_t, u32s); LANES(uint64_t, u64s);
LANES(float, f32s); LANES(double, f64s);

SIMD const void *opaque(const void *p) { __asm__("" : "+r"(p)); return p; }

SIMD vec v_load(const void *p) { vec v; memcpy(&v, p, sizeof v); return v; }
SIMD void v_store(void *p, vec v) { memcpy(p, &v, sizeof v); }
SIMD vec v_zero(void) { return (vec){0}; }
SIMD vec v_splat(const void *p, int size) {
    if (size == 8) { uint64_t q; memcpy(&q, p, 8); return (vec)((u64s){0} + q); }
    if (size == 4) { uint32_t d; memcpy(&d, p, 4); return (vec)((u32s){0} + d); }
    uint16_t h; memcpy(&h, p, 2); return (vec)((u16s){0} + h);
}

/* This uses scalar loads: vpgatherdd is no quicker on AMD's CPUs, and far slower on Intel's with patched microcode. */
SIMD vec v_gather(const char *row, vec places) {
    uint32_t at[sizeof(vec) / 4], item;
    u32s items;
    v_store(at, places);
    const uint32_t *stored = (const uint32_t *)opaque(at);
    _Pragma("GCC unroll 16") for (unsigned i = 0; i < sizeof(vec) / 4; i++) {
        memcpy(&item, row + stored[i], 4);
        items[i] = item;
    }
    return (vec)items;
}

SIMD int64_t load_half_block(const void *p) { int64_t half; memcpy(&half, p, 8); return half; }

SIMD vec v_above(vec a, vec b) { return (vec)((u32s)a > (u32s)b); }
SIMD vec v_or(vec a, vec b) { return a | b; }
SIMD vec v_and(vec a, vec b) { return a & b; }
SIMD vec v_xor(vec a, vec b) { return a ^ b; }
SIMD vec v_add(vec a, vec b, int size) { return size == 4 ? (vec)((u32s)a + (u32s)b) : (vec)((u16s)a + (u16s)b); }
SIMD vec v_subtract(vec a, vec b, int size) { return size == 4 ? (vec)((u32s)a - (u32s)b) : (vec)((u16s)a - (u16s)b); }
#define v_pack(a, b, size) v_pack_either(a, b, size, (size) == 4)
SIMD vec v_shift_left_16(vec v) { return (vec)((u32s)v << 16); }
SIMD vec v_multiply_low(vec a, vec b, int size) {
    return size == 4 ? (vec)((u32s)a * (u32s)b) : (vec)((u16s)a * (u16s)b);
}
SIMD vec v_to_high_bytes(vec v) { return (vec)((u16s)v << 8); }
SIMD vec v_high_bytes(vec v) { return (vec)((u16s)v >> 8); }

#define FLOATS_BY(op) (size == 4 ? (vec)((f32s)a op (f32s)b) : (vec)((f64s)a op (f64s)b))
SIMD vec v_float_add(vec a, vec b, int size) { return FLOATS_BY(+); }
SIMD vec v_float_multiply(vec a, vec b, int size) { return FLOATS_BY(*); }
SIMD vec v_float_divide(vec a, vec b, int size) { return FLOATS_BY(/); }
SIMD vec v_where_unequal(vec v, vec a, vec b, int size) { return v & FLOATS_BY(!=); }
SIMD vec v_where_equal(vec v, vec a, vec b, int size) { return v & FLOATS_BY(==); }
SIMD vec v_where_greater(vec v, vec a, vec b, int size) { return v & FLOATS_BY(>); }
SIMD vec v_to_floats(vec v) { return (vec)__builtin_convertvector((i32s)v, f32s); }
SIMD vec v_to_doubles(vec v, int high) {
    float half __attribute__((vector_size(sizeof(vec) / 2)));
    memcpy(&half, (char *)&v + high * sizeof half, sizeof half);
    return (vec)__builtin_convertvector(half, f64s);
}

#ifndef __AVX512F__
enum { MAX_PERMUTE_WIDTH = 0 };
SIMD vec v_permute(vec low, vec high, vec index, int width) { __builtin_trap(); }
#endif

#ifndef WITH_WIDENING
enum { HAS_WIDENING = 0 };
SIMD vec v_dot_rows(vec sums, vec a, vec b, int high, vec weights, int pair) { __builtin_trap(); }
SIMD vec v_dot_rows_by_bytes(vec sums, vec a, vec b, vec weights, int pair) { __builtin_trap(); }
#endif
