/* AVX-512, with VBMI and VNNI or without. simd.pxd says what each operation means. */
#include <immintrin.h>

typedef __m512i vec;
enum { BYTES = 64, MAX_PERMUTE_WIDTH = 2, REGISTERS = 32 };
#define MM(name) _mm512_##name
#define PS __m512
#define PD __m512d
#define SHIFT_WORDS(v, count) _mm512_srav_epi16(v, _mm512_set1_epi16(count))
#define BLEND_WORDS(even, odd) _mm512_mask_blend_epi16(0xAAAAAAAA, even, odd)
#include "x86.h"

SIMD void v_store_first_half(void *p, vec v) { _mm256_storeu_si256((__m256i *)p, _mm512_castsi512_si256(v)); }
SIMD vec v_load_unsigned(const void *p, int size) {
    if (size == 1) return _mm512_cvtepu8_epi32(load_block(p));
    return _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)p));
}
SIMD vec v_load_float16(const void *p) { return (vec)_mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)p)); }
SIMD void v_store_float16(void *p, vec v) {
    _mm256_storeu_si256((__m256i *)p, _mm512_cvtps_ph((PS)v, _MM_FROUND_TO_NEAREST_INT));
}
/* A masked broadcast from memory decodes to one operation, and an insert to two. */
SIMD vec join(const void *a, const void *b, const void *c, const void *d) {
    vec v = _mm512_mask_broadcast_i32x4(_mm512_broadcast_i32x4(load_block(a)), 0x00F0, load_block(b));
    return _mm512_mask_broadcast_i32x4(_mm512_mask_broadcast_i32x4(v, 0x0F00, load_block(c)), 0xF000, load_block(d));
}
SIMD vec v_load_spaced_blocks(const char *row, const int32_t *starts) {
    return join(row + starts[0], row + starts[4], row + starts[8], row + starts[12]);
}
SIMD vec v_load_spaced_halves(const char *row, const int32_t *starts) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(load_four_halves(row, starts)),
                              load_four_halves(row, starts + 8), 1);
}
SIMD void v_store_block_starts(void *p, vec v, int count) {
    i32s starts = {EIGHT(BLOCK_START, 0), EIGHT(BLOCK_START, 8)};
    v = count == 4 ? v : _mm512_permutexvar_epi32((vec)starts, v);
    _mm512_mask_storeu_epi32(p, (1 << 4 * count) - 1, v);
}

#ifdef __AVX512VBMI__
enum { WINDOWS = 1, WINDOW = 64 };
SIMD vec v_load_windows(const char *row, const int32_t *starts) { return v_load(row + starts[0]); }
SIMD vec v_shuffle(vec windows, vec index) {
    return _mm512_maskz_permutexvar_epi8(_mm512_cmpge_epi8_mask(index, v_zero()), index, windows);
}
SIMD vec v_dot_pairs(vec sums, vec a, vec b) { return _mm512_dpwssd_epi32(sums, a, b); }
#else
enum { WINDOWS = 4, WINDOW = 16 };
SIMD vec v_load_windows(const char *row, const int32_t *starts) {
    return join(row + starts[0], row + starts[1], row + starts[2], row + starts[3]);
}
SIMD vec v_shuffle(vec windows, vec index) { return _mm512_shuffle_epi8(windows, index); }
SIMD vec v_dot_pairs(vec sums, vec a, vec b) { return v_accumulate(sums, _mm512_madd_epi16(a, b), 4); }
#endif

SIMD vec v_load_blocks(const void *first, const void *last) { __builtin_trap(); }
SIMD void v_store_blocks(void *first, void *last, vec v) { __builtin_trap(); }
SIMD vec v_permute(vec low, vec high, vec index, int width) {
    __mmask16 used = _mm512_cmpge_epi32_mask(index, v_zero());
    return width == 1 ? _mm512_maskz_permutexvar_epi32(used, index, low)
                      : _mm512_maskz_permutex2var_epi32(used, low, index, high);
}
SIMD vec v_zip_blocks_low(vec a, vec b) {
    return _mm512_permutex2var_epi64(a, _mm512_set_epi64(11, 10, 3, 2, 9, 8, 1, 0), b);
}
SIMD vec v_zip_blocks_high(vec a, vec b) {
    return _mm512_permutex2var_epi64(a, _mm512_set_epi64(15, 14, 7, 6, 13, 12, 5, 4), b);
}
SIMD vec v_in_order(vec v) { return _mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), v); }
SIMD int v_any(vec v) { return _mm512_test_epi32_mask(v, v) != 0; }
SIMD int v_has_all(vec v, vec mask) { return !v_any(~v & mask); }
