/* The primitives of scalar.h in NEON, for armv7 and aarch64. */
#include <arm_neon.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "platform/compiler.h"

#define LANES 8

typedef int16x8_t v_int16;
typedef int32x4_t v_int32;
typedef float32x4_t v_float32;

/* clang-format off */
INLINE v_int16 widen(uint8x8_t bytes) { return vreinterpretq_s16_u16(vmovl_u8(bytes)); }
INLINE v_int16 v_set(int value) { return vdupq_n_s16((int16_t)value); }
INLINE v_int16 v_load(const int16_t *from) { return vld1q_s16(from); }
INLINE v_int16 v_load_bytes(const uint8_t *from) { return widen(vld1_u8(from)); }
INLINE v_int16 v_load_cells(const int32_t *from, int shift) { return vcombine_s16(vdup_n_s16((int16_t)from[0]), vdup_n_s16((int16_t)from[shift == 2])); }
INLINE void v_store(int16_t *to, v_int16 a) { vst1q_s16(to, a); }
INLINE void v_store_bytes(uint8_t *to, v_int16 a) { vst1_u8(to, vqmovun_s16(a)); }
INLINE v_int16 v_add(v_int16 a, v_int16 b) { return vaddq_s16(a, b); }
INLINE v_int16 v_sub(v_int16 a, v_int16 b) { return vsubq_s16(a, b); }
INLINE v_int16 v_add_sat(v_int16 a, v_int16 b) { return vqaddq_s16(a, b); }
INLINE v_int16 v_min(v_int16 a, v_int16 b) { return vminq_s16(a, b); }
INLINE v_int16 v_max(v_int16 a, v_int16 b) { return vmaxq_s16(a, b); }
INLINE v_int16 v_abs(v_int16 a) { return vabsq_s16(a); }
INLINE v_int16 v_and(v_int16 a, v_int16 b) { return vandq_s16(a, b); }
INLINE v_int16 v_or(v_int16 a, v_int16 b) { return vorrq_s16(a, b); }
INLINE v_int16 v_shift_right(v_int16 a, int bits) { return vreinterpretq_s16_u16(vshlq_u16(vreinterpretq_u16_s16(a), v_set(-bits))); }
INLINE v_int16 v_greater(v_int16 a, v_int16 b) { return vreinterpretq_s16_u16(vcgtq_s16(a, b)); }
INLINE v_int16 v_shift_left(v_int16 a, int bits) { return vshlq_s16(a, v_set(bits)); }
INLINE v_int16 v_scale(v_int16 a, v_int16 b) { return vqrdmulhq_s16(a, b); }
INLINE v_int32 w_zero(void) { return vdupq_n_s32(0); }
INLINE v_int32 w_load(const int32_t *from) { return vld1q_s32(from); }
INLINE void w_store(int32_t *to, v_int32 a) { vst1q_s32(to, a); }
INLINE v_int32 w_set(int32_t value) { return vdupq_n_s32(value); }
INLINE v_int32 w_add(v_int32 a, v_int32 b) { return vaddq_s32(a, b); }
INLINE v_int32 w_shift_left(v_int32 a, int bits) { return vshlq_s32(a, w_set(bits)); }
INLINE v_int32 w_from_pairs(v_int16 a) { return vreinterpretq_s32_s16(a); }
INLINE v_int16 v_from_int32(v_int32 a) { return vreinterpretq_s16_s32(a); }
INLINE v_int16 v_load_pairs(const uint8_t *from) { return vreinterpretq_s16_u8(vld1q_u8(from)); }
INLINE v_float32 r_from_int32(v_int32 a) { return vcvtq_f32_s32(a); }
INLINE v_int32 w_from_float32(v_float32 a) { return vcvtq_s32_f32(a); }
INLINE v_float32 r_if_above(v_float32 a, v_float32 b, v_float32 if_true, v_float32 if_false) { return vbslq_f32(vcgtq_f32(a, b), if_true, if_false); }
INLINE v_float32 r_set(float value) { return vdupq_n_f32(value); }
INLINE v_float32 r_load(const float *from) { return vld1q_f32(from); }
INLINE v_float32 r_load_words(const uint16_t *from) { return vcvtq_f32_u32(vmovl_u16(vld1_u16(from))); }
INLINE void r_store(float *to, v_float32 a) { vst1q_f32(to, a); }
INLINE v_float32 r_add(v_float32 a, v_float32 b) { return vaddq_f32(a, b); }
INLINE v_float32 r_min(v_float32 a, v_float32 b) { return vbslq_f32(vcltq_f32(a, b), a, b); }
INLINE v_float32 r_max(v_float32 a, v_float32 b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }
INLINE v_float32 r_sub(v_float32 a, v_float32 b) { return vsubq_f32(a, b); }
INLINE v_float32 r_mul(v_float32 a, v_float32 b) { return vmulq_f32(a, b); }
INLINE v_float32 r_or(v_float32 a, v_float32 b) { return vreinterpretq_f32_u32(vorrq_u32(vreinterpretq_u32_f32(a), vreinterpretq_u32_f32(b))); }
INLINE int r_any_nan(v_float32 a) { return vget_lane_u64(vreinterpret_u64_u16(vmovn_u32(vceqq_f32(a, a))), 0) != UINT64_MAX; }
INLINE int r_any_above(v_float32 a, v_float32 b) { return vget_lane_u64(vreinterpret_u64_u16(vmovn_u32(vcgtq_f32(a, b))), 0) != 0; }
INLINE v_int32 w_from_bits(v_float32 a) { return vreinterpretq_s32_f32(a); }
INLINE int16x4_t max_pairs(int16x4_t a) { return vpmax_s16(a, a); }
INLINE int v_max_lane(v_int16 a) { return vget_lane_s16(max_pairs(max_pairs(vmax_s16(vget_low_s16(a), vget_high_s16(a)))), 0); }
INLINE v_int16 v_mul(v_int16 a, v_int16 b) { return vmulq_s16(a, b); }
INLINE v_int16 v_swap_pairs(v_int16 a) { return vrev32q_s16(a); }
INLINE v_int16 v_broadcast_quad(const uint8_t *from) { int32_t quad; memcpy(&quad, from, sizeof quad); return v_from_int32(w_set(quad)); }
INLINE v_int16 v_add_byte_differences(v_int16 sums, v_int16 a, v_int16 b) { return vreinterpretq_s16_u16(vpadalq_u8(vreinterpretq_u16_s16(sums), vabdq_u8(vreinterpretq_u8_s16(a), vreinterpretq_u8_s16(b)))); }
INLINE v_int16 v_total_byte_differences(v_int16 sums) { return vreinterpretq_s16_u64(vpaddlq_u32(vpaddlq_u16(vreinterpretq_u16_s16(sums)))); }
/* The conversion saturates, and takes NaN to 0. */
INLINE int16x4_t to_levels(v_float32 a) { return vqmovn_s32(vcvtq_s32_f32(vaddq_f32(a, r_set(0.5f)))); }
INLINE v_int16 v_from_float32(v_float32 low, v_float32 high) { return vcombine_s16(to_levels(low), to_levels(high)); }
/* clang-format on */

INLINE void v_load_interleaved(const uint8_t *from, int channels, v_int16 *planes) {
    if (channels == 1) {
        planes[0] = v_load_bytes(from);
    } else if (channels == 2) {
        uint8x8x2_t bytes = vld2_u8(from);
        for (int c = 0; c < 2; c++) planes[c] = widen(bytes.val[c]);
    } else if (channels == 3) {
        uint8x8x3_t bytes = vld3_u8(from);
        for (int c = 0; c < 3; c++) planes[c] = widen(bytes.val[c]);
    } else {
        uint8x8x4_t bytes = vld4_u8(from);
        for (int c = 0; c < 4; c++) planes[c] = widen(bytes.val[c]);
    }
}

INLINE uint8x8_t load_4(const uint8_t *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return vreinterpret_u8_u32(vdup_n_u32(word));
}

INLINE v_int16 v_load_doubled(const uint8_t *from) {
    return widen(vzip_u8(load_4(from), load_4(from)).val[0]);
}

INLINE v_int32 w_load_bytes(const uint8_t *from) {
    return vmovl_s16(vget_low_s16(widen(load_4(from))));
}

INLINE void w_store_bytes(uint8_t *to, v_int32 a) {
    const uint8x8_t bytes = vqmovun_s16(vcombine_s16(vmovn_s32(a), vmovn_s32(a)));
    const uint32_t word = vget_lane_u32(vreinterpret_u32_u8(bytes), 0);
    memcpy(to, &word, sizeof word);
}

INLINE void w_deinterleave(v_int32 *vectors, int count) {
    int32_t lanes[16];
    for (int n = 0; n < count; n++) w_store(lanes + 4 * n, vectors[n]);
    if (count == 2) {
        const int32x4x2_t deinterleaved = vuzpq_s32(vectors[0], vectors[1]);
        for (int n = 0; n < 2; n++) vectors[n] = deinterleaved.val[n];
    } else if (count == 3) {
        const int32x4x3_t deinterleaved = vld3q_s32(lanes);
        for (int n = 0; n < 3; n++) vectors[n] = deinterleaved.val[n];
    } else if (count == 4) {
        const int32x4x4_t deinterleaved = vld4q_s32(lanes);
        for (int n = 0; n < 4; n++) vectors[n] = deinterleaved.val[n];
    }
}

#if defined(__arm__)
/* armv7 has only estimates of these for vectors, which would not match the other sets. */
INLINE v_float32 r_div(v_float32 a, v_float32 b) {
    return (v_float32){a[0] / b[0], a[1] / b[1], a[2] / b[2], a[3] / b[3]};
}
INLINE v_float32 r_sqrt(v_float32 a) {
    return (v_float32){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}
#else
INLINE v_float32 r_div(v_float32 a, v_float32 b) { return vdivq_f32(a, b); }
INLINE v_float32 r_sqrt(v_float32 a) { return vsqrtq_f32(a); }
#endif

INLINE void v_load_doubled_pairs(const uint8_t *from, v_int16 *first, v_int16 *second) {
    uint8x8_t bytes = vld1_u8(from);
    uint8x8x2_t doubled = vtrn_u8(bytes, bytes);
    *first = widen(doubled.val[0]);
    *second = widen(doubled.val[1]);
}

INLINE v_int32 w_add_products(v_int32 sum, v_int16 a, v_int16 b) {
    v_int32 low = vmull_s16(vget_low_s16(a), vget_low_s16(b));
    v_int32 high = vmull_s16(vget_high_s16(a), vget_high_s16(b));
    return vaddq_s32(sum, vcombine_s32(vpadd_s32(vget_low_s32(low), vget_high_s32(low)),
                                       vpadd_s32(vget_low_s32(high), vget_high_s32(high))));
}

/* The bytes of `a` are at most 127, so they may be taken as signed. */
INLINE v_int16 v_multiply_byte_pairs(v_int16 a, v_int16 b) {
    const int8x16_t left = vreinterpretq_s8_s16(a), right = vreinterpretq_s8_s16(b);
    const v_int16 low = vmull_s8(vget_low_s8(left), vget_low_s8(right));
    const v_int16 high = vmull_s8(vget_high_s8(left), vget_high_s8(right));
#if defined(__arm__)
    return vcombine_s16(vpadd_s16(vget_low_s16(low), vget_high_s16(low)),
                        vpadd_s16(vget_low_s16(high), vget_high_s16(high)));
#else
    return vpaddq_s16(low, high);
#endif
}
