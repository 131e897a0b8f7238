/* From the caller's values to 8-bit levels. Nothing is read past the end of a row: its last few
 * values go through a small buffer, so that the same vector code serves them. */

#include "input/input.h"

INLINE void gather_values(int channels, size_t size, const uint8_t *from, ptrdiff_t pixel_stride,
                          ptrdiff_t channel_stride, int width, uint8_t *to) {
    INDEPENDENT
    for (int x = 0; x < width; x++)
        FOR_CHANNELS (c)
            memcpy(to + (x * channels + c) * size, from + x * pixel_stride + c * channel_stride,
                   size);
}

INLINE void gather_pixels(int channels, const otd_image *image, const uint8_t *from, int width,
                          uint8_t *to) {
    const ptrdiff_t pixel_stride = image->pixel_stride, channel_stride = image->channel_stride;
    if (image->depth == OTD_FLOAT32)
        gather_values(channels, 4, from, pixel_stride, channel_stride, width, to);
    else if (image->depth == OTD_UINT16)
        gather_values(channels, 2, from, pixel_stride, channel_stride, width, to);
    else if (pixel_stride == channels &&
             channel_stride == -1) /* frame[..., ::-1]: constant strides vectorise */
        gather_values(channels, 1, from, channels, -1, width, to);
    else
        gather_values(channels, 1, from, pixel_stride, channel_stride, width, to);
}

static void gather(const otd_image *image, const uint8_t *from, int width, uint8_t *to) {
    WITH_CHANNELS(image->channels, gather_pixels, image, from, width, to)
}

/* `nan_check` stays 0 unless a value is NaN or infinite: then value - value is NaN. */
INLINE v_int16 quantise_vector(int size, const uint8_t *from, v_float32 black, v_float32 gain,
                               v_float32 *nan_check) {
    v_float32 halves[2];
    for (int h = 0; h < 2; h++) {
        const void *at = from + h * (LANES / 2) * size;
        v_float32 values = size == 2 ? r_load_words(at) : r_load(at);
        if (size == 4) *nan_check = r_or(*nan_check, r_sub(values, values));
        halves[h] = r_mul(r_sub(values, black), gain);
    }
    return v_from_float32(halves[0], halves[1]);
}

INLINE int quantise_values(int size, const uint8_t *from, int count, otd_scale scale, uint8_t *to) {
    const v_float32 black = r_set(scale.black), gain = r_set(scale.gain);
    v_float32 nan_check = r_set(0);
    int i = 0;
    for (; i + LANES <= count; i += LANES) {
        PREFETCH(from, i * size + 4096);
        v_store_bytes(to + i, quantise_vector(size, from + i * size, black, gain, &nan_check));
    }
    if (i < count) {
        float tail[LANES] = {0};
        uint8_t levels[LANES];
        memcpy(tail, from + i * size, (size_t)(count - i) * size);
        v_store_bytes(levels,
                      quantise_vector(size, (const uint8_t *)tail, black, gain, &nan_check));
        memcpy(to + i, levels, (size_t)(count - i));
    }
    return r_any_nan(nan_check);
}

static int quantise(const void *from, otd_depth depth, int count, otd_scale scale, uint8_t *to) {
    return depth == OTD_UINT16 ? quantise_values(2, from, count, scale, to)
                               : quantise_values(4, from, count, scale, to);
}

/* Pixels [from, width), by any factor. */
INLINE void downscale_scalar(int channels, int factor, const uint8_t *const *rows, int from,
                             int width, uint8_t *to) {
    int16_t sums[MAX_SEGMENT_VALUES];
    const otd_span values = {from * factor * channels, width * factor * channels},
                   pixels = {from, width};
    const uint16_t area = (uint16_t)(factor * factor);
    FOR_SPAN (values, i) sums[i] = rows[0][i];
    for (int k = 1; k < factor; k++) {
        const uint8_t *row = rows[k];
        FOR_SPAN (values, i) sums[i] += row[i];
    }
    FOR_SPAN (pixels, x)
        FOR_CHANNELS (c) {
            uint16_t total = area / 2;
            for (int k = 0; k < factor; k++) total += sums[(x * factor + k) * channels + c];
            to[x * channels + c] = (uint8_t)(total / area);
        }
}

INLINE void sum_rows(const uint8_t *const *rows, int count, int x, v_int16 *even, v_int16 *odd) {
    *even = *odd = v_set(0);
    UNROLLED
    for (int k = 0; k < count; k++) {
        v_int16 halves[2];
        PREFETCH(rows[k], x + count * ((uintptr_t)rows[1] - (uintptr_t)rows[0]));
        load_even_and_odd(rows[k] + x, halves);
        *even = v_add(*even, halves[0]), *odd = v_add(*odd, halves[1]);
    }
}

/* Both return the number of output pixels written. */
INLINE int downscale_grey_by_2(const uint8_t *const *rows, int width, uint8_t *to) {
    int x = 0;
    for (v_int16 even, odd; x + LANES <= width; x += LANES) {
        sum_rows(rows, 2, 2 * x, &even, &odd);
        v_store_bytes(to + x, v_scale(v_add(even, odd), Q15(0.25)));
    }
    return x;
}

INLINE int downscale_by_4(int channels, const uint8_t *const *rows, int width, uint8_t *to) {
    int x = 0;
    for (; x + FLOAT_LANES <= width; x += FLOAT_LANES) {
        v_int16 even[OTD_MAX_CHANNELS], odd[OTD_MAX_CHANNELS];
        v_int32 totals[OTD_MAX_CHANNELS], pixels = w_zero();
        FOR_CHANNELS (k) sum_rows(rows, 4, 4 * x * channels + k * 2 * LANES, even + k, odd + k);
        sum_channel_quads(channels, even, odd, totals);
        FOR_CHANNELS (c)
            pixels = w_from_pairs(
                v_or(v_from_int32(pixels),
                     v_from_int32(w_shift_left(
                         w_from_pairs(v_scale(v_from_int32(totals[c]), Q15(0.0625))), 8 * c))));
        int32_t lanes[FLOAT_LANES];
        w_store(lanes, pixels);
        if (channels == 1) w_store_bytes(to + x, pixels);
        for (int j = 0; j < FLOAT_LANES && channels > 1; j++)
            memcpy(to + (x + j) * channels, lanes + j, (size_t)channels);
    }
    return x;
}

INLINE void downscale_pixels(int channels, const uint8_t *const *all_rows, int factor, int width,
                             uint8_t *to) {
    const uint8_t *rows[4] = {all_rows[0], all_rows[1], all_rows[factor == 4 ? 2 : 0],
                              all_rows[factor == 4 ? 3 : 0]};
    if (factor == 2)
        downscale_scalar(channels, 2, rows,
                         channels == 1 ? downscale_grey_by_2(rows, width, to) : 0, width, to);
    else if (factor == 4)
        downscale_scalar(channels, 4, rows, downscale_by_4(channels, rows, width, to), width, to);
    else
        downscale_scalar(channels, factor, all_rows, 0, width, to);
}

static void downscale_row(const uint8_t *const *rows, int factor, int channels, int width,
                          uint8_t *to) {
    WITH_CHANNELS(channels, downscale_pixels, rows, factor, width, to)
}

static const otd_input_kernels input_kernels = {gather, quantise, downscale_row};
