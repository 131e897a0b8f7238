/* The primitives of scalar.h that SSE4.1 and AVX2 share. The including header defines the vector
 * types, the prefix MM(), ALL_BYTES (a byte mask with every bit set), and:
 *   load_halves(from, step)  16 bytes into each 128-bit half, the second from `step` further on
 *   load_low_halves(...)     likewise with 8 bytes
 *   broadcast_half(pattern)  a 128-bit pattern in each half
 *   deinterleave_two, deinterleave_three     w_deinterleave of two or three vectors */

/* clang-format off */
INLINE v_int16 v_set(int value) { return MM(set1_epi16)((short)value); }
INLINE v_int16 v_add(v_int16 a, v_int16 b) { return MM(add_epi16)(a, b); }
INLINE v_int16 v_sub(v_int16 a, v_int16 b) { return MM(sub_epi16)(a, b); }
INLINE v_int16 v_add_sat(v_int16 a, v_int16 b) { return MM(adds_epi16)(a, b); }
INLINE v_int16 v_min(v_int16 a, v_int16 b) { return MM(min_epi16)(a, b); }
INLINE v_int16 v_max(v_int16 a, v_int16 b) { return MM(max_epi16)(a, b); }
INLINE v_int16 v_abs(v_int16 a) { return MM(abs_epi16)(a); }
INLINE v_int16 v_greater(v_int16 a, v_int16 b) { return MM(cmpgt_epi16)(a, b); }
INLINE v_int16 v_shift_left(v_int16 a, int bits) { return MM(slli_epi16)(a, bits); }
INLINE v_int16 v_shift_right(v_int16 a, int bits) { return MM(srli_epi16)(a, bits); }
INLINE v_int16 v_scale(v_int16 a, v_int16 b) { return MM(mulhrs_epi16)(a, b); }
INLINE v_int32 w_zero(void) { return v_set(0); }
INLINE v_int32 w_add_products(v_int32 sum, v_int16 a, v_int16 b) { return MM(add_epi32)(sum, MM(madd_epi16)(a, b)); }
INLINE v_int32 w_load(const int32_t *from) { return v_load((const int16_t *)from); }
INLINE void w_store(int32_t *to, v_int32 a) { v_store((int16_t *)to, a); }
INLINE v_int32 w_set(int32_t value) { return MM(set1_epi32)(value); }
INLINE v_int32 w_add(v_int32 a, v_int32 b) { return MM(add_epi32)(a, b); }
INLINE v_int32 w_shift_left(v_int32 a, int bits) { return MM(slli_epi32)(a, bits); }
INLINE v_int32 w_from_pairs(v_int16 a) { return a; }
INLINE v_int16 v_from_int32(v_int32 a) { return a; }
INLINE v_int16 v_load_pairs(const uint8_t *from) { return v_load((const void *)from); }
INLINE v_float32 r_from_int32(v_int32 a) { return MM(cvtepi32_ps)(a); }
INLINE v_int32 w_from_float32(v_float32 a) { return MM(cvttps_epi32)(a); }
INLINE v_float32 r_div(v_float32 a, v_float32 b) { return MM(div_ps)(a, b); }
INLINE v_float32 r_sqrt(v_float32 a) { return MM(sqrt_ps)(a); }
INLINE v_float32 r_set(float value) { return MM(set1_ps)(value); }
INLINE v_float32 r_load(const float *from) { return MM(loadu_ps)(from); }
INLINE void r_store(float *to, v_float32 a) { MM(storeu_ps)(to, a); }
INLINE v_float32 r_add(v_float32 a, v_float32 b) { return MM(add_ps)(a, b); }
INLINE v_float32 r_min(v_float32 a, v_float32 b) { return MM(min_ps)(a, b); }
INLINE v_float32 r_max(v_float32 a, v_float32 b) { return MM(max_ps)(a, b); }
INLINE v_float32 r_sub(v_float32 a, v_float32 b) { return MM(sub_ps)(a, b); }
INLINE v_float32 r_mul(v_float32 a, v_float32 b) { return MM(mul_ps)(a, b); }
INLINE v_float32 r_or(v_float32 a, v_float32 b) { return MM(or_ps)(a, b); }
INLINE int r_any_nan(v_float32 a) { return MM(movemask_epi8)(MM(cmpeq_epi32)(MM(cvttps_epi32)(a), w_zero())) != ALL_BYTES; }
INLINE v_int16 v_multiply_byte_pairs(v_int16 a, v_int16 b) { return MM(maddubs_epi16)(a, b); }
INLINE v_int16 v_mul(v_int16 a, v_int16 b) { return MM(mullo_epi16)(a, b); }
INLINE v_int16 v_swap_pairs(v_int16 a) { return MM(shuffle_epi8)(a, broadcast_half(_mm_setr_epi8(2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13))); }
INLINE v_int16 v_broadcast_quad(const uint8_t *from) { int32_t quad; memcpy(&quad, from, sizeof quad); return w_set(quad); }
INLINE v_int16 v_add_byte_differences(v_int16 sums, v_int16 a, v_int16 b) { return v_add(sums, MM(sad_epu8)(a, b)); }
INLINE v_int16 v_total_byte_differences(v_int16 sums) { return sums; }
INLINE int get_max_word(__m128i a) { return (uint16_t)~_mm_cvtsi128_si32(_mm_minpos_epu16(_mm_xor_si128(a, _mm_set1_epi8(-1)))); }
/* min_ps passes on its second operand if that is NaN, which converts to the lowest integer. */
INLINE v_int32 to_levels(v_float32 a) { return MM(cvttps_epi32)(MM(min_ps)(r_set(255), MM(add_ps)(a, r_set(0.5f)))); }
/* clang-format on */

/* Widens byte `index` of the same half into a lane. An index outside the half gives zero. */
INLINE short get_shuffle_index(int index) {
    return (short)(index < 0 || index > 15 ? -1 : index - 256);
}

INLINE v_int16 widen_bytes(v_int16 bytes, int first, int step, int repeat) {
#define AT(lane) get_shuffle_index(first + (lane) / repeat * step)
    __m128i order = _mm_setr_epi16(AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7));
#undef AT
    return MM(shuffle_epi8)(bytes, broadcast_half(order));
}

INLINE void v_load_interleaved(const uint8_t *from, int channels, v_int16 *planes) {
    if (channels == 1) {
        planes[0] = v_load_bytes(from);
        return;
    }
    /* Eight pixels span two loads, which overlap if there are fewer than four channels. */
    int half = 8 * channels, second = half - 16;
    v_int16 head = load_halves(from, half), tail = load_halves(from + second, half);
    for (int c = 0; c < channels; c++)
        planes[c] =
            v_or(widen_bytes(head, c, channels, 1), widen_bytes(tail, c - second, channels, 1));
}

INLINE void v_load_doubled_pairs(const uint8_t *from, v_int16 *first, v_int16 *second) {
    v_int16 bytes = load_low_halves(from, 8);
    *first = widen_bytes(bytes, 0, 2, 2);
    *second = widen_bytes(bytes, 1, 2, 2);
}

/* Four vectors take two rounds of pairwise de-interleaving. */
INLINE void w_deinterleave(v_int32 *v, int count) {
    if (count == 2) deinterleave_two(v, v + 1);
    if (count == 3) deinterleave_three(v);
    if (count < 4) return;
    deinterleave_two(v, v + 1), deinterleave_two(v + 2, v + 3);
    deinterleave_two(v, v + 2), deinterleave_two(v + 1, v + 3);
}
