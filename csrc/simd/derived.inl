/* Operations derived from the primitives, the same on every instruction set. */

#define FLOAT_LANES (LANES / 2)

/* Visits the cells of a span, a vector of floats at a time. */
#define FOR_VECTORS(span, i) for (int i = (span).start; i < (span).end; i += FLOAT_LANES)

/* clang-format off */
INLINE v_float32 r_square(v_float32 a) { return r_mul(a, a); }
INLINE v_float32 r_scale(v_float32 a, float factor) { return r_mul(a, r_set(factor)); }
INLINE v_float32 r_offset(v_float32 a, float amount) { return r_add(a, r_set(amount)); }
INLINE v_float32 r_clamp(v_float32 a, float low, float high) { return r_min(r_max(a, r_set(low)), r_set(high)); }
INLINE v_float32 r_lerp(v_float32 a, v_float32 target, v_float32 rate) { return r_add(a, r_mul(rate, r_sub(target, a))); }
INLINE v_float32 load_flags(const uint8_t *from) { return r_from_int32(w_load_bytes(from)); }
INLINE void store_flags(uint8_t *to, v_float32 a) { w_store_bytes(to, w_from_float32(a)); }

/* A condition is 1 or 0 in each lane, so a product is "and", and a maximum is "or". */
INLINE v_float32 is_above(v_float32 a, v_float32 b) { return r_if_above(a, b, r_set(1), r_set(0)); }
INLINE v_float32 negate(v_float32 condition) { return r_sub(r_set(1), condition); }
INLINE v_float32 r_if(v_float32 condition, v_float32 if_true, v_float32 if_false) { return r_if_above(condition, r_set(0), if_true, if_false); }
/* clang-format on */

INLINE v_float32 has_flag(const uint8_t *from, int bits) {
    const v_int16 masked = v_and(v_from_int32(w_load_bytes(from)), v_set(bits));
    return r_from_int32(w_from_pairs(v_min(masked, v_set(1))));
}

/* Loads 2 LANES bytes. */
INLINE void load_even_and_odd(const uint8_t *from, v_int16 halves[2]) {
    const v_int16 both = v_load_pairs(from);
    halves[0] = v_and(both, v_set(255)), halves[1] = v_shift_right(both, 8);
}

/* From sums of the even and the odd bytes of 2 LANES interleaved pixels, to each channel's sum per
 * four pixels. Those take up one int32 per channel, in which byte j of the kth is of channel
 * (4 k + j) mod channels. */
INLINE void sum_channel_quads(int channels, const v_int16 *even, const v_int16 *odd,
                              v_int32 *totals) {
    v_int32 parts[2][OTD_MAX_CHANNELS];
    v_int16 pairs[OTD_MAX_CHANNELS]; /* of channels c and c + 2 */
    FOR_CHANNELS (k)
        parts[0][k] = w_from_pairs(even[k]), parts[1][k] = w_from_pairs(odd[k]),
        pairs[k] = v_set(0);
    for (int j = 0; j < 2; j++) {
        w_deinterleave(parts[j], channels);
        FOR_CHANNELS (k)
            pairs[(4 * k + j) % channels] =
                v_add(pairs[(4 * k + j) % channels], v_from_int32(parts[j][k]));
    }
    const v_int16 first = v_from_int32(w_set(1)), second = v_from_int32(w_set(1 << 16));
    FOR_CHANNELS (c)
        totals[c] = w_add_products(w_add_products(w_zero(), pairs[c], first),
                                   pairs[(c + 2 * channels - 2) % channels], second);
}
