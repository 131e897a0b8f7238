/* The vector primitives in portable C. This set is the specification: the others match it bit for
 * bit. The prefix gives the type: v_ for v_int16, which has LANES values; w_ for v_int32 and r_ for
 * v_float32, which have half as many. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "platform/compiler.h"

#define LANES 8
#define FOR_LANES(i) for (int i = 0; i < LANES; i++)

typedef struct {
    int16_t lane[LANES];
} v_int16;

typedef struct {
    int32_t lane[LANES / 2];
} v_int32;

#define RETURN_EACH(type, count, value)                                                            \
    type result;                                                                                   \
    for (int i = 0; i < (count); i++) result.lane[i] = (value);                                    \
    return result
#define RETURN_LANES(value) RETURN_EACH(v_int16, LANES, (int16_t)(value))
#define RETURN_INT32(value) RETURN_EACH(v_int32, LANES / 2, value)
#define RETURN_FLOAT32(value) RETURN_EACH(v_float32, LANES / 2, value)

/* clang-format off */
INLINE v_int16 v_set(int value) { RETURN_LANES(value); }
INLINE v_int16 v_load(const int16_t *from) { RETURN_LANES(from[i]); }
INLINE v_int16 v_load_bytes(const uint8_t *from) { RETURN_LANES(from[i]); }
/* Repeats each value 2^shift times, for a shift of 2 to 4. May read four values. */
INLINE v_int16 v_load_cells(const int32_t *from, int shift) { RETURN_LANES(from[i >> shift]); }
INLINE void v_store(int16_t *to, v_int16 a) { FOR_LANES (i) to[i] = a.lane[i]; }
INLINE void v_store_bytes(uint8_t *to, v_int16 a) { FOR_LANES (i) to[i] = (uint8_t)clamp_int(a.lane[i], 0, 255); }

/* Sums and differences wrap; v_add_sat saturates. */
INLINE v_int16 v_add(v_int16 a, v_int16 b) { RETURN_LANES(a.lane[i] + b.lane[i]); }
INLINE v_int16 v_sub(v_int16 a, v_int16 b) { RETURN_LANES(a.lane[i] - b.lane[i]); }
INLINE v_int16 v_add_sat(v_int16 a, v_int16 b) { RETURN_LANES(clamp_int(a.lane[i] + b.lane[i], INT16_MIN, INT16_MAX)); }
INLINE v_int16 v_min(v_int16 a, v_int16 b) { RETURN_LANES(a.lane[i] < b.lane[i] ? a.lane[i] : b.lane[i]); }
INLINE v_int16 v_max(v_int16 a, v_int16 b) { RETURN_LANES(a.lane[i] > b.lane[i] ? a.lane[i] : b.lane[i]); }
INLINE v_int16 v_abs(v_int16 a) { RETURN_LANES(a.lane[i] < 0 ? -a.lane[i] : a.lane[i]); }
INLINE v_int16 v_and(v_int16 a, v_int16 b) { RETURN_LANES(a.lane[i] & b.lane[i]); }
INLINE v_int16 v_or(v_int16 a, v_int16 b) { RETURN_LANES(a.lane[i] | b.lane[i]); }
/* Shifts in zeros. */
INLINE v_int16 v_shift_right(v_int16 a, int bits) { RETURN_LANES((uint16_t)a.lane[i] >> bits); }
INLINE v_int16 v_greater(v_int16 a, v_int16 b) { RETURN_LANES(-(a.lane[i] > b.lane[i])); }
INLINE v_int16 v_shift_left(v_int16 a, int bits) { RETURN_LANES(a.lane[i] * (1 << bits)); }
/* a b / 2^15, rounded. The sets disagree when both are -32768, so one must not be. */
INLINE v_int16 v_scale(v_int16 a, v_int16 b) { RETURN_LANES((a.lane[i] * b.lane[i] + 0x4000) >> 15); }
/* clang-format on */

/* LANES pixels of 1 to 4 interleaved bytes, to a vector per channel. Reads no further. */
INLINE void v_load_interleaved(const uint8_t *from, int channels, v_int16 *planes) {
    for (int c = 0; c < channels; c++)
        FOR_LANES (i) planes[c].lane[i] = from[i * channels + c];
}

/* LANES / 2 bytes, each twice. */
INLINE v_int16 v_load_doubled(const uint8_t *from) { RETURN_LANES(from[i / 2]); }

/* LANES / 2 pairs of bytes: the first of each twice, and the second of each twice. */
INLINE void v_load_doubled_pairs(const uint8_t *from, v_int16 *first, v_int16 *second) {
    FOR_LANES (i) {
        first->lane[i] = from[i & ~1];
        second->lane[i] = from[i | 1];
    }
}

INLINE v_int32 w_zero(void) { return (v_int32){{0}}; }

/* Adds the products of lanes 2i and 2i + 1 to lane i. */
INLINE v_int32 w_add_products(v_int32 sum, v_int16 a, v_int16 b) {
    FOR_LANES (i) sum.lane[i / 2] += a.lane[i] * b.lane[i];
    return sum;
}

INLINE void w_store(int32_t *to, v_int32 a) {
    for (int i = 0; i < LANES / 2; i++) to[i] = a.lane[i];
}

/* clang-format off */
INLINE v_int32 w_set(int32_t value) { RETURN_INT32(value); }
INLINE v_int32 w_load(const int32_t *from) { RETURN_INT32(from[i]); }
INLINE v_int32 w_add(v_int32 a, v_int32 b) { RETURN_INT32(a.lane[i] + b.lane[i]); }
INLINE v_int32 w_shift_left(v_int32 a, int bits) { RETURN_INT32((int32_t)((uint32_t)a.lane[i] << bits)); }
/* Bit casts: two lanes of a v_int16 are one of a v_int32. */
INLINE v_int32 w_from_pairs(v_int16 a) { v_int32 cast; memcpy(&cast, &a, sizeof cast); return cast; }
INLINE v_int16 v_from_int32(v_int32 a) { v_int16 cast; memcpy(&cast, &a, sizeof cast); return cast; }
/* Likewise two bytes are one lane. */
INLINE v_int16 v_load_pairs(const uint8_t *from) { v_int16 cast; memcpy(&cast, from, sizeof cast); return cast; }
/* clang-format on */

/* De-interleaves 1 to 4 vectors: value i of the whole goes to vector i % count. */
INLINE void w_deinterleave(v_int32 *vectors, int count) {
    int32_t lanes[4 * LANES / 2];
    memcpy(lanes, vectors, (size_t)count * sizeof *vectors);
    for (int i = 0; i < count * LANES / 2; i++) vectors[i % count].lane[i / count] = lanes[i];
}

INLINE v_int32 w_load_bytes(const uint8_t *from) {
    return (v_int32){{from[0], from[1], from[2], from[3]}};
}

/* Of values from 0 to 255. */
INLINE void w_store_bytes(uint8_t *to, v_int32 a) {
    for (int i = 0; i < LANES / 2; i++) to[i] = (uint8_t)a.lane[i];
}

/* LANES / 2 floats. */
typedef struct {
    float lane[LANES / 2];
} v_float32;

/* clang-format off */
INLINE v_float32 r_set(float value) { RETURN_FLOAT32(value); }
INLINE v_float32 r_load(const float *from) { RETURN_FLOAT32(from[i]); }
INLINE v_float32 r_load_words(const uint16_t *from) { RETURN_FLOAT32(from[i]); }
INLINE void r_store(float *to, v_float32 a) { for (int i = 0; i < LANES / 2; i++) to[i] = a.lane[i]; }
INLINE v_float32 r_add(v_float32 a, v_float32 b) { RETURN_FLOAT32(a.lane[i] + b.lane[i]); }
INLINE v_float32 r_div(v_float32 a, v_float32 b) { RETURN_FLOAT32(a.lane[i] / b.lane[i]); }
INLINE v_float32 r_sqrt(v_float32 a) { RETURN_FLOAT32(sqrtf(a.lane[i])); }
INLINE v_float32 r_if_above(v_float32 a, v_float32 b, v_float32 if_true, v_float32 if_false) { RETURN_FLOAT32(a.lane[i] > b.lane[i] ? if_true.lane[i] : if_false.lane[i]); }
INLINE v_float32 r_from_int32(v_int32 a) { RETURN_FLOAT32((float)a.lane[i]); }
/* Towards 0, of values in range. */
INLINE v_int32 w_from_float32(v_float32 a) { RETURN_INT32((int32_t)a.lane[i]); }
/* These two give b if either is NaN. */
INLINE v_float32 r_min(v_float32 a, v_float32 b) { RETURN_FLOAT32(min_real(a.lane[i], b.lane[i])); }
INLINE v_float32 r_max(v_float32 a, v_float32 b) { RETURN_FLOAT32(max_real(a.lane[i], b.lane[i])); }
INLINE v_float32 r_sub(v_float32 a, v_float32 b) { RETURN_FLOAT32(a.lane[i] - b.lane[i]); }
INLINE v_float32 r_mul(v_float32 a, v_float32 b) { RETURN_FLOAT32(a.lane[i] * b.lane[i]); }
/* Of values that are 0 or NaN. */
INLINE v_float32 r_or(v_float32 a, v_float32 b) { RETURN_FLOAT32(a.lane[i] + b.lane[i]); }
INLINE int r_any_nan(v_float32 a) { return a.lane[0] + a.lane[1] + a.lane[2] + a.lane[3] != 0; }
/* clang-format on */

/* Rounds half up. Values below 0, and NaN, give 0 or less, and those above 255 give 255 or more. */
INLINE v_int16 v_from_float32(v_float32 low, v_float32 high) {
    RETURN_LANES(clamp((i < LANES / 2 ? low : high).lane[i % (LANES / 2)] + 0.5f, 0, 255));
}

/* ---- Bytes. A v_int16 holds 2 LANES of them, as v_load_pairs leaves them. ---- */

/* clang-format off */
INLINE int get_byte(v_int16 a, int index) { return (uint16_t)a.lane[index / 2] >> 8 * (index % 2) & 255; }
INLINE int get_signed_byte(v_int16 a, int index) { return (get_byte(a, index) ^ 128) - 128; }
/* Four bytes, repeated. */
INLINE v_int16 v_broadcast_quad(const uint8_t *from) { RETURN_LANES(from[i % 2 * 2] | from[i % 2 * 2 + 1] << 8); }
/* The sum of the two products in each lane. The bytes of a are 0 to 127, and those of b signed. */
INLINE v_int16 v_multiply_byte_pairs(v_int16 a, v_int16 b) { RETURN_LANES(get_byte(a, 2 * i) * get_signed_byte(b, 2 * i) + get_byte(a, 2 * i + 1) * get_signed_byte(b, 2 * i + 1)); }
/* The low 16 bits of the product. */
INLINE v_int16 v_mul(v_int16 a, v_int16 b) { RETURN_LANES(a.lane[i] * b.lane[i]); }
INLINE v_int16 v_swap_pairs(v_int16 a) { RETURN_LANES(a.lane[i ^ 1]); }
/* Of lanes that are not negative. */
INLINE int v_max_lane(v_int16 a) { int peak = 0; FOR_LANES (i) peak = max_int(peak, a.lane[i]); return peak; }
INLINE v_int32 w_from_bits(v_float32 a) { v_int32 cast; memcpy(&cast, &a, sizeof cast); return cast; }
INLINE int r_any_above(v_float32 a, v_float32 b) { return a.lane[0] > b.lane[0] || a.lane[1] > b.lane[1] || a.lane[2] > b.lane[2] || a.lane[3] > b.lane[3]; }
/* clang-format on */

/* Adds the absolute differences of each eight bytes to its four lanes. The distribution among those
 * lanes depends on the set: only v_total_byte_differences may read it. */
INLINE v_int16 v_add_byte_differences(v_int16 sums, v_int16 a, v_int16 b) {
    for (int i = 0; i < 2 * LANES; i++)
        sums.lane[i / 8 * 4] =
            (int16_t)(sums.lane[i / 8 * 4] + abs_int(get_byte(a, i) - get_byte(b, i)));
    return sums;
}

/* The sum of each eight bytes in the first of its four lanes, and 0 in the others. */
INLINE v_int16 v_total_byte_differences(v_int16 sums) { return sums; }
