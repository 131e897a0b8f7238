/* The primitives of scalar.h in AVX2. */
#include <immintrin.h>
#include <stdint.h>
#include <string.h>

#include "platform/compiler.h"

#define LANES 16
#define ALL_BYTES (-1)
#define MM(name) _mm256_##name

typedef __m256i v_int16;
typedef __m256i v_int32;
typedef __m256 v_float32;

/* clang-format off */
INLINE __m128i load_16(const void *from) { return _mm_loadu_si128((const __m128i *)from); }
INLINE __m128i load_8(const void *from) { return _mm_loadl_epi64((const __m128i *)from); }
INLINE v_int16 join_halves(__m128i low, __m128i high) { return _mm256_inserti128_si256(_mm256_castsi128_si256(low), high, 1); }
INLINE v_int16 load_halves(const uint8_t *from, int step) { return join_halves(load_16(from), load_16(from + step)); }
INLINE v_int16 load_low_halves(const uint8_t *from, int step) { return join_halves(load_8(from), load_8(from + step)); }
INLINE v_int16 broadcast_half(__m128i pattern) { return _mm256_broadcastsi128_si256(pattern); }
INLINE v_int16 v_or(v_int16 a, v_int16 b) { return _mm256_or_si256(a, b); }
INLINE v_int16 v_and(v_int16 a, v_int16 b) { return _mm256_and_si256(a, b); }
INLINE v_int16 v_load(const int16_t *from) { return _mm256_loadu_si256((const __m256i *)from); }
INLINE v_int16 v_load_bytes(const uint8_t *from) { return _mm256_cvtepu8_epi16(load_16(from)); }
INLINE void v_store(int16_t *to, v_int16 a) { _mm256_storeu_si256((__m256i *)to, a); }
/* clang-format on */

INLINE void deinterleave_two(v_int32 *a, v_int32 *b) {
    const v_float32 x = _mm256_castsi256_ps(*a), y = _mm256_castsi256_ps(*b);
    *a = _mm256_permute4x64_epi64(_mm256_castps_si256(_mm256_shuffle_ps(x, y, 0x88)), 0xD8);
    *b = _mm256_permute4x64_epi64(_mm256_castps_si256(_mm256_shuffle_ps(x, y, 0xDD)), 0xD8);
}

/* Every third value falls in a lane of its own, so two blends gather them. */
INLINE void deinterleave_three(v_int32 *v) {
    const v_int32 a = v[0], b = v[1], c = v[2];
    v[0] = _mm256_permutevar8x32_epi32(_mm256_blend_epi32(_mm256_blend_epi32(a, b, 0x92), c, 0x24),
                                       _mm256_setr_epi32(0, 3, 6, 1, 4, 7, 2, 5));
    v[1] = _mm256_permutevar8x32_epi32(_mm256_blend_epi32(_mm256_blend_epi32(a, b, 0x24), c, 0x49),
                                       _mm256_setr_epi32(1, 4, 7, 2, 5, 0, 3, 6));
    v[2] = _mm256_permutevar8x32_epi32(_mm256_blend_epi32(_mm256_blend_epi32(a, b, 0x49), c, 0x92),
                                       _mm256_setr_epi32(2, 5, 0, 3, 6, 1, 4, 7));
}

#include "simd/x86.h"

INLINE v_float32 r_if_above(v_float32 a, v_float32 b, v_float32 if_true, v_float32 if_false) {
    return _mm256_blendv_ps(if_false, if_true, _mm256_cmp_ps(a, b, _CMP_GT_OQ));
}

INLINE int r_any_above(v_float32 a, v_float32 b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GT_OQ)) != 0;
}

INLINE int v_max_lane(v_int16 a) {
    return get_max_word(_mm_max_epi16(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1)));
}

INLINE v_int32 w_from_bits(v_float32 a) { return _mm256_castps_si256(a); }

INLINE void v_store_bytes(uint8_t *to, v_int16 a) {
    __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1));
    _mm_storeu_si128((__m128i *)to, bytes);
}

INLINE v_int16 v_load_cells(const int32_t *from, int shift) {
    v_int16 lane = _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    v_int16 cell = _mm256_srli_epi16(lane, shift);
    v_int16 order = v_add(_mm256_mullo_epi16(cell, v_set(0x0404)), v_set(0x0100));
    return _mm256_shuffle_epi8(broadcast_half(load_16(from)), order);
}

INLINE v_int16 v_load_doubled(const uint8_t *from) {
    __m128i bytes = load_8(from);
    return _mm256_cvtepu8_epi16(_mm_unpacklo_epi8(bytes, bytes));
}

INLINE v_int32 w_load_bytes(const uint8_t *from) { return _mm256_cvtepu8_epi32(load_8(from)); }

INLINE void w_store_bytes(uint8_t *to, v_int32 a) {
    __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1));
    _mm_storel_epi64((__m128i *)to, _mm_packus_epi16(words, words));
}

INLINE v_float32 r_load_words(const uint16_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(load_16(from)));
}

INLINE v_int16 v_from_float32(v_float32 low, v_float32 high) {
    return _mm256_permute4x64_epi64(_mm256_packs_epi32(to_levels(low), to_levels(high)), 0xD8);
}
