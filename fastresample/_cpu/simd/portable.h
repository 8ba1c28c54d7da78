/* Any little-endian CPU. simd.pxd says what each operation means. */
#include <math.h>

typedef uint8_t vec __attribute__((vector_size(16)));
enum { UNROLLS = 0, REGISTERS = 16 };
#include "one_block.h"

/* Lane-by-lane loops stay out of line: inlined into every kernel, they take minutes to compile. */
#define LOOP static __attribute__((noinline, unused))

LOOP vec v_load_float16(const void *p) {
    u32s bits;
    for (int i = 0; i < 4; i++) { uint16_t h; memcpy(&h, (const char *)p + 2 * i, 2); bits[i] = h; }
    u32s magnitude = (bits & 0x7FFF) << 13, special = (u32s)(magnitude >= 0x0F800000) & 0x7F800000;
    u32s quiet = (u32s)(magnitude > 0x0F800000) & 0x00400000;
    return (vec)((u32s)((f32s)magnitude * 0x1p112f) | special | quiet | (bits & 0x8000) << 16);
}

LOOP void v_store_float16(void *p, vec v) {
    for (int i = 0; i < 4; i++) {
        uint32_t bits = ((u32s)v)[i], magnitude = bits & 0x7FFFFFFF;
        uint16_t h = magnitude > 0x7F800000 ? 0x7E00 | (magnitude >> 13 & 0x3FF)
                     : magnitude >= 0x477FF000 ? 0x7C00
                     : magnitude < 0x38800000 ? (uint32_t)rintf(fabsf(((f32s)v)[i]) * 0x1p24f)
                     : (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
        h |= bits >> 16 & 0x8000;
        memcpy((char *)p + 2 * i, &h, 2);
    }
}

LOOP vec v_shuffle(vec windows, vec index) {
    uint8_t from[16], at[16], shuffled[16];
    v_store(from, windows);
    v_store(at, index & 15);
    for (int i = 0; i < 16; i++) shuffled[i] = from[at[i]];
    return v_load(shuffled) & (vec)(index < 0x80);
}

#ifdef __clang__
#define SHUFFLE(type, ...) (vec)__builtin_shufflevector((type)a, (type)b, __VA_ARGS__)
#else
#define SHUFFLE(type, ...) (vec)__builtin_shuffle((type)a, (type)b, (type){__VA_ARGS__})
#endif
#define ZIP(h) (size == 1 ? SHUFFLE(vec, 8 * h, 8 * h + 16, 8 * h + 1, 8 * h + 17, 8 * h + 2, 8 * h + 18, 8 * h + 3, \
                                    8 * h + 19, 8 * h + 4, 8 * h + 20, 8 * h + 5, 8 * h + 21, 8 * h + 6, 8 * h + 22, \
                                    8 * h + 7, 8 * h + 23) \
                : size == 2 ? SHUFFLE(u16s, 4 * h, 4 * h + 8, 4 * h + 1, 4 * h + 9, 4 * h + 2, 4 * h + 10, 4 * h + 3, \
                                      4 * h + 11) \
                : size == 4 ? SHUFFLE(u32s, 2 * h, 2 * h + 4, 2 * h + 1, 2 * h + 5) : SHUFFLE(u64s, h, h + 2))
SIMD vec v_zip_low(vec a, vec b, int size) { return ZIP(0); }
SIMD vec v_zip_high(vec a, vec b, int size) { return ZIP(1); }

SIMD int32_t clamp(int32_t x, int32_t low, int32_t high) { return x < low ? low : x > high ? high : x; }
LOOP vec v_pack_either(vec a, vec b, int size, int is_signed) {
    union { vec v[2]; int32_t i32[8]; int16_t i16[16]; uint16_t u16[16]; uint8_t u8[32]; } from = {{a, b}}, to;
    int32_t low = is_signed ? -(1 << (4 * size - 1)) : 0, high = low + (1 << 4 * size) - 1;
    if (size == 4) for (int i = 0; i < 8; i++) to.u16[i] = clamp(from.i32[i], low, high);
    else for (int i = 0; i < 16; i++) to.u8[i] = clamp(from.i16[i], low, high);
    return to.v[0];
}
LOOP vec v_to_integers(vec v) {
    i32s rounded;
    for (int i = 0; i < 4; i++) {
        float x = ((f32s)v)[i];
        rounded[i] = x >= 0x1p31f ? INT32_MAX : x > -0x1p31f ? (int32_t)rintf(x) : INT32_MIN;
    }
    return (vec)rounded;
}

SIMD vec even_products(vec a, vec b) {
    return v_multiply_low((vec)((i32s)((u32s)a << 16) >> 16), (vec)((i32s)((u32s)b << 16) >> 16), 4);
}
SIMD vec odd_products(vec a, vec b) { return v_multiply_low((vec)((i32s)a >> 16), (vec)((i32s)b >> 16), 4); }
SIMD vec v_multiply_high(vec a, vec b) {
    return (vec)((u32s)even_products(a, b) >> 16 | ((u32s)odd_products(a, b) & 0xFFFF0000));
}
SIMD vec v_dot_pairs(vec sums, vec a, vec b) {
    return v_add(sums, v_add(even_products(a, b), odd_products(a, b), 4), 4);
}

LOOP vec v_fused(vec sums, vec a, vec b, int size) {
    f32s singles; f64s doubles;
    if (size == 4) for (int i = 0; i < 4; i++) singles[i] = fmaf(((f32s)a)[i], ((f32s)b)[i], ((f32s)sums)[i]);
    else for (int i = 0; i < 2; i++) doubles[i] = fma(((f64s)a)[i], ((f64s)b)[i], ((f64s)sums)[i]);
    return size == 4 ? (vec)singles : (vec)doubles;
}
