/* The operations shared by AVX2 and AVX-512. MM names a full-width intrinsic; PS and PD are its float types. */
#include "lanes.h"

enum { UNROLLS = 1 };

/* With intrinsics, GCC adds into the other operand's register and then copies the sum back. This prefers the sum's
   own register, and takes another only where the old sum lives on, as a bias does. */
#ifndef v_accumulate
SIMD vec v_opaque(vec v) { __asm__("" : "+v"(v)); return v; }
SIMD vec v_accumulate(vec sums, vec v, int size) {
    vec total;
    if (__builtin_constant_p(sums[0]) && __builtin_constant_p(sums[1])) return v_add(sums, v, size);
    if (size == 4) __asm__("vpaddd %2, %1, %0" : "=v,v"(total) : "0,?v"(sums), "v,v"(v));
    else __asm__("vpaddw %2, %1, %0" : "=v,v"(total) : "0,?v"(sums), "v,v"(v));
    return total;
}
SIMD vec v_accumulate_product(vec sums, vec a, vec b, int size) {
    if (size == 4) __asm__("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(b), "vm"(a));
    else __asm__("vfmadd231pd %2, %1, %0" : "+v"(sums) : "v"(b), "vm"(a));
    return sums;
}
#endif

SIMD __m128i load_block(const void *p) { return _mm_loadu_si128((const __m128i *)p); }
SIMD void store_block(void *p, __m128i block) { _mm_storeu_si128((__m128i *)p, block); }
SIMD __m256i load_four_halves(const char *row, const int32_t *starts) {
    return _mm256_set_epi64x(load_half_block(row + starts[5]), load_half_block(row + starts[4]),
                             load_half_block(row + starts[1]), load_half_block(row + starts[0]));
}
#define BLOCK_START(i) ((i) / count * 4 + (i) % count)
#define EIGHT(lane, i) lane(i), lane(i + 1), lane(i + 2), lane(i + 3), \
                       lane(i + 4), lane(i + 5), lane(i + 6), lane(i + 7)

#define BY_SIZE(op) (size == 1 ? MM(op##_epi8)(a, b) : size == 2 ? MM(op##_epi16)(a, b) \
                     : size == 4 ? MM(op##_epi32)(a, b) : MM(op##_epi64)(a, b))
SIMD vec v_zip_low(vec a, vec b, int size) { return BY_SIZE(unpacklo); }
SIMD vec v_zip_high(vec a, vec b, int size) { return BY_SIZE(unpackhi); }
SIMD vec v_pack_either(vec a, vec b, int size, int is_signed) {
    if (size == 4) return is_signed ? MM(packs_epi32)(a, b) : MM(packus_epi32)(a, b);
    return is_signed ? MM(packs_epi16)(a, b) : MM(packus_epi16)(a, b);
}
SIMD vec v_deinterleave(vec a, vec b, int odd) {
    return (vec)(odd ? MM(shuffle_ps)((PS)a, (PS)b, 0xDD) : MM(shuffle_ps)((PS)a, (PS)b, 0x88));
}
SIMD vec v_average(vec a, vec b, int size) { return size == 1 ? MM(avg_epu8)(a, b) : MM(avg_epu16)(a, b); }
SIMD vec v_min(vec a, vec b) { return MM(min_epi32)(a, b); }
SIMD vec v_max(vec a, vec b) { return MM(max_epi32)(a, b); }
SIMD vec v_multiply_high(vec a, vec b) { return MM(mulhi_epi16)(a, b); }
SIMD vec v_dot_bytes(vec sums, vec a, vec b) { return v_accumulate(sums, MM(maddubs_epi16)(a, b), 2); }
SIMD vec v_shift_right(vec v, int count, int size) {
    return size == 4 ? MM(srav_epi32)(v, MM(set1_epi32)(count)) : SHIFT_WORDS(v, count);
}
SIMD vec v_byte_of_lanes(vec v, int byte) {
    u32s lanes = {0};
    for (unsigned i = 0; i < sizeof(vec) / 4; i++) lanes[i] = 0x80808000 + i % 4 * 4 + byte;
    return byte == 0 ? (vec)((u32s)v & 0xFF) : byte == 3 ? (vec)((u32s)v >> 24) : MM(shuffle_epi8)(v, (vec)lanes);
}
SIMD vec v_join_words(vec a, vec b, int shift) {
    return BLEND_WORDS(MM(srav_epi32)(a, MM(set1_epi32)(shift)), MM(sllv_epi32)(b, MM(set1_epi32)(16 - shift)));
}
SIMD vec v_round(vec v) { return MM(cvtps_epi32)((PS)v); }
SIMD vec v_to_integers(vec v) { return v_round((vec)MM(min_ps)(MM(set1_ps)(0x1.fffffep30f), (PS)v)); }
SIMD vec v_fused(vec sums, vec a, vec b, int size) {
    return size == 4 ? (vec)MM(fmadd_ps)((PS)a, (PS)b, (PS)sums) : (vec)MM(fmadd_pd)((PD)a, (PD)b, (PD)sums);
}
