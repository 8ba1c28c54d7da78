/* AArch64 NEON. simd.pxd says what each operation means. */
#include <arm_neon.h>

typedef uint8x16_t vec;
enum { UNROLLS = 1, REGISTERS = 32, HAS_WIDENING = 1 };
#define WITH_WIDENING
#include "one_block.h"

SIMD vec v_load_float16(const void *p) { float16x4_t h; memcpy(&h, p, 8); return (vec)vcvt_f32_f16(h); }
SIMD void v_store_float16(void *p, vec v) { float16x4_t h = vcvt_f16_f32((float32x4_t)v); memcpy(p, &h, 8); }
SIMD vec v_shuffle(vec windows, vec index) { return vqtbl1q_u8(windows, index); }

#define BY_SIZE(op) (size == 1 ? op##_u8(a, b) : size == 2 ? (vec)op##_u16((uint16x8_t)a, (uint16x8_t)b) \
                     : size == 4 ? (vec)op##_u32((uint32x4_t)a, (uint32x4_t)b) \
                     : (vec)op##_u64((uint64x2_t)a, (uint64x2_t)b))
SIMD vec v_zip_low(vec a, vec b, int size) { return BY_SIZE(vzip1q); }
SIMD vec v_zip_high(vec a, vec b, int size) { return BY_SIZE(vzip2q); }
#define NARROW(op, type, bits) (vec)op##_high_s##bits(op##_s##bits((type)a), (type)b)
SIMD vec v_pack_either(vec a, vec b, int size, int is_signed) {
    if (size == 4) return is_signed ? NARROW(vqmovn, int32x4_t, 32) : NARROW(vqmovun, int32x4_t, 32);
    return is_signed ? NARROW(vqmovn, int16x8_t, 16) : NARROW(vqmovun, int16x8_t, 16);
}
SIMD vec v_to_integers(vec v) { return (vec)vcvtnq_s32_f32((float32x4_t)v); }

SIMD int32x4_t low_products(vec a, vec b) { return vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b)); }
SIMD int32x4_t high_products(vec a, vec b) { return vmull_high_s16((int16x8_t)a, (int16x8_t)b); }
SIMD vec v_multiply_high(vec a, vec b) {
    return (vec)vuzp2q_s16((int16x8_t)low_products(a, b), (int16x8_t)high_products(a, b));
}
SIMD vec v_dot_pairs(vec sums, vec a, vec b) {
    return v_add(sums, (vec)vpaddq_s32(low_products(a, b), high_products(a, b)), 4);
}
/* With intrinsics, GCC copies most sums once in each turn of a loop. Only the lane in use is left after inlining. */
#define AT_LANE(op, k) case k: __asm__(op ", %2.h[" #k "]" : "+w"(sums) : "w"(v), "x"(weights)); return sums;
#define BY_LANE(op) switch (lane) { AT_LANE(op, 0) AT_LANE(op, 1) AT_LANE(op, 2) AT_LANE(op, 3) \
                                    AT_LANE(op, 4) AT_LANE(op, 5) AT_LANE(op, 6) default: AT_LANE(op, 7) }
SIMD vec add_products(vec sums, vec v, int high, vec weights, int lane) {
    if (high) BY_LANE("smlal2 %0.4s, %1.8h")
    BY_LANE("smlal %0.4s, %1.4h")
}
SIMD vec add_low_products(vec sums, vec v, vec weights, int lane) { BY_LANE("mla %0.8h, %1.8h") }
SIMD vec v_dot_rows(vec sums, vec a, vec b, int high, vec weights, int pair) {
    return add_products(add_products(sums, a, high, weights, 2 * pair), b, high, weights, 2 * pair + 1);
}
SIMD vec v_dot_rows_by_bytes(vec sums, vec a, vec b, vec weights, int pair) {
    weights = (vec)(pair < 2 ? vmovl_s8(vget_low_s8((int8x16_t)weights)) : vmovl_high_s8((int8x16_t)weights));
    return add_low_products(add_low_products(sums, a, weights, pair % 2 * 4), b, weights, pair % 2 * 4 + 1);
}
SIMD vec v_fused(vec sums, vec a, vec b, int size) {
    if (size == 4) return (vec)vfmaq_f32((float32x4_t)sums, (float32x4_t)a, (float32x4_t)b);
    return (vec)vfmaq_f64((float64x2_t)sums, (float64x2_t)a, (float64x2_t)b);
}
