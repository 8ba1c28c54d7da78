/* Makes the avx2 variant take AVX-512's code, with SIMDe standing in for the instructions. */
#if defined(SIMD_HEADER) && defined(__AVX2__)
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

/* What SIMDe 0.7 lacks, or names wrongly, from AVX2's two halves. */
#define HALF(type, v, k) ((union { __typeof__(v) whole; type half[2]; }){v}).half[k]
#define JOIN(whole_type, low, high) ((union { __typeof__(low) half[2]; whole_type whole; }){{low, high}}).whole
#define BY_HALVES(op, from, to, v, ...) \
    JOIN(to, _mm256_##op(HALF(from, v, 0), ##__VA_ARGS__), _mm256_##op(HALF(from, v, 1), ##__VA_ARGS__))
#define _mm512_cvtepu8_epi32(v) JOIN(__m512i, _mm256_cvtepu8_epi32(v), _mm256_cvtepu8_epi32(_mm_srli_si128(v, 8)))
#define _mm512_cvtepu16_epi32(v) BY_HALVES(cvtepu16_epi32, __m128i, __m512i, v)
#define _mm512_cvtph_ps(v) BY_HALVES(cvtph_ps, __m128i, __m512, v)
#define _mm512_cvtps_ph(v, rule) BY_HALVES(cvtps_ph, __m256, __m256i, v, rule)
#define _mm512_cvtps_epi32(v) BY_HALVES(cvtps_epi32, __m256, __m512i, v)
#define _mm512_srav_epi32(v, counts) BY_HALVES(srav_epi32, __m256i, __m512i, v, HALF(__m256i, counts, 0))
/* Only for a mask of leading lanes. */
#define _mm512_mask_storeu_epi32(p, mask, v) __builtin_memcpy(p, &(v), 4 * __builtin_popcount(mask))
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

#undef SIMD_HEADER
#define SIMD_HEADER "avx512.h"
#define __AVX512F__ 1
#ifdef WITH_VBMI
#define __AVX512VBMI__ 1
#endif
#define v_opaque(v) (v)
#define v_accumulate v_add
#define v_accumulate_product v_fused
#endif
