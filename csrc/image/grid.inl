/* Helpers for the kernels that loop over cells. */

INLINE v_float32 compute_luma(int channels, const v_float32 *colour) {
    v_float32 total = colour[0];
    for (int c = 1; c < channels; c++) total = r_add(total, colour[c]);
    return r_scale(total, 1 / (float)channels);
}

#define FOR_GROUPS(span, group)                                                                    \
    for (otd_span group = {(span).start, (span).start + CELLS_PER_GROUP};                          \
         group.start < (span).end; group.start += CELLS_PER_GROUP, group.end += CELLS_PER_GROUP)

INLINE int has_any_flag(const uint8_t *flags, otd_span group) {
    return otd_load_flag_word(flags + group.start) != 0;
}

/* Writes each of `count` values `length` times, and then a vector of zeros. */
INLINE void replicate_cells(const int32_t *values, int count, int length, int16_t *row) {
    for (int j = 0; j < count; j++)
        for (int x = 0; x < length; x += LANES) v_store(row + j * length + x, v_set(values[j]));
    v_store(row + count * length, v_set(0));
}

/* The same for pixels of interleaved channels. */
INLINE void replicate_channels(int channels, int32_t (*values)[BLOCK_CELLS], int count, int side,
                               int16_t *row) {
    for (int j = 0; j < count; j++)
        for (int x = 0; x < side; x++)
            FOR_CHANNELS (c) row[(j * side + x) * channels + c] = (int16_t)values[c][j];
    v_store(row + count * side * channels, v_set(0));
}
