/* Relighting: a gain and offsets per cell that give the reference's pixels the expected means. */

INLINE int32_t to_fixed_point(float value, int bits) {
    return (int32_t)clamp(value * (float)(1 << bits), -INT16_MAX, INT16_MAX);
}

INLINE void store_fixed_point(int32_t *to, v_float32 value, int bits) {
    w_store(to, w_from_float32(r_clamp(r_scale(value, (float)(1 << bits)), -INT16_MAX, INT16_MAX)));
}

/* Per cell: relit = gain reference + offset. */
typedef struct {
    int32_t gain[BLOCK_CELLS];                     /* Q12 */
    int32_t offset[OTD_MAX_CHANNELS][BLOCK_CELLS]; /* Q4 */
} cell_lighting;

/* Computes the entries from j on, for the cells from i on. */
INLINE void relight_vector(int channels, ptrdiff_t plane_size, const float *reference,
                           const float *means, int i, cell_lighting *lighting, int j) {
    v_float32 source[OTD_MAX_CHANNELS], target[OTD_MAX_CHANNELS];
    FOR_CHANNELS (c)
        source[c] = r_load(reference + c * plane_size + i),
        target[c] = r_load(means + c * plane_size + i);
    const v_float32 gain = r_clamp(r_div(compute_luma(channels, target),
                                         r_max(compute_luma(channels, source), r_set(MEAN_OFFSET))),
                                   0, 7.99f);
    store_fixed_point(lighting->gain + j, gain, 12);
    FOR_CHANNELS (c)
        store_fixed_point(lighting->offset[c] + j,
                          r_sub(r_offset(target[c], -MEAN_OFFSET),
                                r_mul(gain, r_offset(source[c], -MEAN_OFFSET))),
                          4);
}

/* Q4, clipped as the camera would. */
INLINE v_int16 relight(v_int16 levels, v_int16 gain, v_int16 offset) {
    const v_int16 relit = v_add_sat(v_scale(v_shift_left(levels, 7), gain), offset);
    return v_min(v_max(relit, v_set(0)), v_set(255 << 4));
}

/* Converts the offsets of B, G and R to those of Y, U and V. */
static void convert_offsets_to_yuv(cell_lighting *lighting, int count) {
    for (int j = 0; j < count; j++) {
        float offsets[3];
        for (int c = 0; c < 3; c++) offsets[c] = (float)lighting->offset[c][j] / 16;
        bgr_to_yuv(offsets);
        for (int c = 0; c < 3; c++)
            lighting->offset[c][j] =
                to_fixed_point(offsets[c] - (c ? (float)lighting->gain[j] / 32 : 0), 4);
    }
}

INLINE void relight_cells(int channels, ptrdiff_t plane_size, const float *reference,
                          const float *means, int first_cell, int count, cell_lighting *lighting) {
    for (int j = 0; j < count; j += FLOAT_LANES)
        relight_vector(channels, plane_size, reference, means, first_cell + j, lighting, j);
}
