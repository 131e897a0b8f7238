/* The primitives of scalar.h in SSE4.1. */
#include <smmintrin.h>
#include <stdint.h>
#include <string.h>

#include "platform/compiler.h"

#define LANES 8
#define ALL_BYTES 0xFFFF
#define MM(name) _mm_##name

typedef __m128i v_int16;
typedef __m128i v_int32;
typedef __m128 v_float32;

/* clang-format off */
INLINE v_int16 load_halves(const void *from, int step) { (void)step; return _mm_loadu_si128((const __m128i *)from); }
INLINE v_int16 load_low_halves(const void *from, int step) { (void)step; return _mm_loadl_epi64((const __m128i *)from); }
INLINE v_int16 broadcast_half(__m128i pattern) { return pattern; }
INLINE v_int16 v_or(v_int16 a, v_int16 b) { return _mm_or_si128(a, b); }
INLINE v_int16 v_and(v_int16 a, v_int16 b) { return _mm_and_si128(a, b); }
INLINE v_int16 v_load(const int16_t *from) { return load_halves(from, 0); }
INLINE v_int16 v_load_bytes(const uint8_t *from) { return _mm_cvtepu8_epi16(load_low_halves(from, 0)); }
INLINE void v_store(int16_t *to, v_int16 a) { _mm_storeu_si128((__m128i *)to, a); }
INLINE void v_store_bytes(uint8_t *to, v_int16 a) { _mm_storel_epi64((__m128i *)to, _mm_packus_epi16(a, a)); }
/* clang-format on */

INLINE void deinterleave_two(v_int32 *a, v_int32 *b) {
    const v_float32 x = _mm_castsi128_ps(*a), y = _mm_castsi128_ps(*b);
    *a = _mm_castps_si128(_mm_shuffle_ps(x, y, 0x88));
    *b = _mm_castps_si128(_mm_shuffle_ps(x, y, 0xDD));
}

/* Every third value falls in a lane of its own, so two blends gather them. */
INLINE void deinterleave_three(v_int32 *v) {
    const v_int32 a = v[0], b = v[1], c = v[2];
    v[0] = _mm_shuffle_epi32(_mm_blend_epi16(_mm_blend_epi16(a, b, 0x30), c, 0x0C), 0x6C);
    v[1] = _mm_shuffle_epi32(_mm_blend_epi16(_mm_blend_epi16(b, a, 0x0C), c, 0x30), 0xB1);
    v[2] = _mm_shuffle_epi32(_mm_blend_epi16(_mm_blend_epi16(c, a, 0x30), b, 0x0C), 0xC6);
}

#include "simd/x86.h"

INLINE v_float32 r_if_above(v_float32 a, v_float32 b, v_float32 if_true, v_float32 if_false) {
    return _mm_blendv_ps(if_false, if_true, _mm_cmpgt_ps(a, b));
}

INLINE int r_any_above(v_float32 a, v_float32 b) {
    return _mm_movemask_ps(_mm_cmpgt_ps(a, b)) != 0;
}

INLINE int v_max_lane(v_int16 a) { return get_max_word(a); }

INLINE v_int32 w_from_bits(v_float32 a) { return _mm_castps_si128(a); }

INLINE v_int16 v_load_cells(const int32_t *from, int shift) {
    short second = shift == 2 ? 0x0504 : 0x0100;
    v_int16 order = _mm_setr_epi16(0x0100, 0x0100, 0x0100, 0x0100, second, second, second, second);
    return _mm_shuffle_epi8(load_low_halves(from, 0), order);
}

INLINE v_int16 load_4(const uint8_t *from) {
    int32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return _mm_cvtsi32_si128(bytes);
}

INLINE v_int16 v_load_doubled(const uint8_t *from) { return widen_bytes(load_4(from), 0, 1, 2); }

INLINE v_int32 w_load_bytes(const uint8_t *from) { return _mm_cvtepu8_epi32(load_4(from)); }

INLINE void w_store_bytes(uint8_t *to, v_int32 a) {
    const int32_t bytes = _mm_cvtsi128_si32(_mm_shuffle_epi8(a, _mm_set1_epi32(0x0C080400)));
    memcpy(to, &bytes, sizeof bytes);
}

INLINE v_float32 r_load_words(const uint16_t *from) {
    return _mm_cvtepi32_ps(_mm_cvtepu16_epi32(load_low_halves(from, 0)));
}

INLINE v_int16 v_from_float32(v_float32 low, v_float32 high) {
    return _mm_packs_epi32(to_levels(low), to_levels(high));
}
