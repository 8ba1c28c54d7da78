/* AVX2 with FMA and F16C. simd.pxd says what each operation means. */
#include <immintrin.h>

typedef __m256i vec;
enum { BYTES = 32, WINDOWS = 2, WINDOW = 16, REGISTERS = 16 };
#define MM(name) _mm256_##name
#define PS __m256
#define PD __m256d
#define SHIFT_WORDS(v, count) _mm256_sra_epi16(v, _mm_cvtsi32_si128(count))
#define BLEND_WORDS(even, odd) _mm256_blend_epi16(even, odd, 0xAA)
#include "x86.h"

SIMD vec v_load_blocks(const void *first, const void *last) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(load_block(first)), load_block(last), 1);
}
SIMD void v_store_blocks(void *first, void *last, vec v) {
    store_block(first, _mm256_castsi256_si128(v));
    store_block(last, _mm256_extracti128_si256(v, 1));
}

SIMD void v_store_first_half(void *p, vec v) { store_block(p, _mm256_castsi256_si128(v)); }
SIMD vec v_load_unsigned(const void *p, int size) {
    return size == 1 ? _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)p)) : _mm256_cvtepu16_epi32(load_block(p));
}
SIMD vec v_load_float16(const void *p) { return (vec)_mm256_cvtph_ps(load_block(p)); }
SIMD void v_store_float16(void *p, vec v) { store_block(p, _mm256_cvtps_ph((PS)v, _MM_FROUND_TO_NEAREST_INT)); }

SIMD vec v_load_spaced_blocks(const char *row, const int32_t *starts) {
    return v_load_blocks(row + starts[0], row + starts[4]);
}
#define v_load_spaced_halves load_four_halves
SIMD void v_store_block_starts(void *p, vec v, int count) {
    i32s starts = {EIGHT(BLOCK_START, 0)};
    v = count == 4 ? v : _mm256_permutevar8x32_epi32(v, (vec)starts);
    // GCC would copy three quarters of a vector through the stack.
    __m128i low = _mm256_castsi256_si128(v), high = _mm256_extracti128_si256(v, 1);
    memcpy(p, &low, count == 1 ? 8 : 16);
    memcpy((char *)p + 16, &high, count > 2 ? 8 * count - 16 : 0);
}
SIMD vec v_load_windows(const char *row, const int32_t *starts) {
    return v_load_blocks(row + starts[0], row + starts[1]);
}
SIMD vec v_shuffle(vec windows, vec index) { return _mm256_shuffle_epi8(windows, index); }
SIMD vec v_zip_blocks_low(vec a, vec b) { return _mm256_inserti128_si256(a, _mm256_castsi256_si128(b), 1); }
SIMD vec v_zip_blocks_high(vec a, vec b) { return _mm256_permute2x128_si256(a, b, 0x31); }
SIMD vec v_in_order(vec v) { return _mm256_permute4x64_epi64(v, 0xD8); }
SIMD vec v_dot_pairs(vec sums, vec a, vec b) { return v_accumulate(sums, _mm256_madd_epi16(a, b), 4); }
SIMD int v_any(vec v) { return !_mm256_testz_si256(v, v); }
SIMD int v_has_all(vec v, vec mask) { return _mm256_testc_si256(v, mask); }
