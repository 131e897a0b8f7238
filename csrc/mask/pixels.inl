/* The pixels' features and logits. The weights are trained on exactly this encoding. */
#include "mask/pixels.h"

#define CLASSIFIED_CELLS (MAX_CLASSIFIED_WIDTH / 4 + CELLS_PER_GROUP)
#define DIFFERENCE_PITCH (MAX_CLASSIFIED_WIDTH + PIXELS_PER_CHUNK)
#define PIXEL_COEFFICIENTS (OTD_OUTPUT_SHADOW_WEIGHT + 1 - OTD_OUTPUT_PIXEL_BIAS)

/* Differences from the relit reference, in quarter levels. Row 0 is above the cells, and the first
 * column is at index PIXELS_PER_CHUNK. */
typedef struct {
    int16_t magnitude[(MAX_CELL_SIDE + 2) * DIFFERENCE_PITCH + PIXELS_PER_CHUNK];
    int16_t chroma[(MAX_CELL_SIDE + 2) * DIFFERENCE_PITCH + PIXELS_PER_CHUNK];
    int16_t luma[(MAX_CELL_SIDE + 2) * DIFFERENCE_PITCH + PIXELS_PER_CHUNK];
} pixel_differences;

/* LANES pixels as one vector per channel, or as Y, U and V. */
INLINE void load_pixels(int channels, otd_pixel_format format, const otd_pixel_buffer *block, int x,
                        int y, v_int16 *values) {
    const otd_plane *plane = block->plane;
    if (format == OTD_PACKED) {
        v_load_interleaved(plane->data + y * plane->stride + x * channels, channels, values);
        return;
    }
    values[0] = v_load_bytes(plane->data + y * plane->stride + x);
    if (format == OTD_NV12)
        v_load_doubled_pairs(plane[1].data + y / 2 * plane[1].stride + x, values + 1, values + 2);
    else
        for (int p = 1; p < 3; p++)
            values[p] = v_load_doubled(plane[p].data + y / 2 * plane[p].stride + x / 2);
}

INLINE void convert_differences_to_bgr(v_int16 *values) {
    const v_int16 y = values[0], u = values[1], v = values[2];
    values[0] = v_add(v_add(y, u), v_scale(u, Q15(BLUE_FROM_U - 1)));
    values[1] = v_add(y, v_add(v_scale(u, Q15(GREEN_FROM_U)), v_scale(v, Q15(GREEN_FROM_V))));
    values[2] = v_add(v_add(y, v), v_scale(v, Q15(RED_FROM_V - 1)));
}

INLINE void compute_differences(int channels, otd_pixel_format format, const otd_pixel_args *args,
                                const otd_pixel_buffer *frame_block,
                                const otd_pixel_buffer *reference_block, int at, int width,
                                pixel_differences *out) {
    const otd_grid *grid = &args->context->grid;
    const otd_pixel_buffer frame = *frame_block, reference = *reference_block;
    const int shift = grid->shift, count = width >> shift;
    /* Q15: from a sum over the channels in 16ths of a level, to the mean in quarter levels. */
    const float amplitude = min_real(sqrtf(otd_get_sensitivity(args->context->settings)), 3.99f);
    const v_int16 scale = Q15(amplitude / 4 / (float)channels);
    int32_t hue[OTD_MAX_CHANNELS][CLASSIFIED_CELLS]; /* Q15: each channel's fraction of the sum */
    cell_lighting light;
    relight_cells(channels, grid->count, args->reference->moments.mean, args->expected, at, count,
                  &light);
    if (format != OTD_PACKED) convert_offsets_to_yuv(&light, count);
    for (int j = 0; j < count && channels > 1; j += FLOAT_LANES) {
        v_float32 expected[OTD_MAX_CHANNELS];
        FOR_CHANNELS (c) expected[c] = r_load(args->expected + (ptrdiff_t)c * grid->count + at + j);
        const v_float32 per_sum =
            r_div(r_set(1 / (float)channels),
                  r_max(compute_luma(channels, expected), r_set(MEAN_OFFSET)));
        FOR_CHANNELS (c) store_fixed_point(hue[c] + j, r_mul(expected[c], per_sum), 15);
    }
    for (int x = 0; x < width; x += LANES) {
        const v_int16 gain = v_load_cells(light.gain + (x >> shift), shift);
        v_int16 offsets[OTD_MAX_CHANNELS], hues[OTD_MAX_CHANNELS];
        FOR_CHANNELS (c) {
            offsets[c] = v_load_cells(light.offset[c] + (x >> shift), shift);
            hues[c] = channels > 1 ? v_load_cells(hue[c] + (x >> shift), shift) : gain;
        }
        for (int y = 0; y < (1 << shift) + 2; y++) {
            v_int16 differences[OTD_MAX_CHANNELS], learnt[OTD_MAX_CHANNELS];
            v_int16 sum = v_set(0), magnitude = sum, chroma = sum;
            load_pixels(channels, format, &frame, x, y + BLOCK_MARGIN - 1, differences);
            load_pixels(channels, format, &reference, x, y + BLOCK_MARGIN - 1, learnt);
            FOR_CHANNELS (c)
                differences[c] =
                    v_sub(v_shift_left(differences[c], 4), relight(learnt[c], gain, offsets[c]));
            if (format != OTD_PACKED) convert_differences_to_bgr(differences);
            FOR_CHANNELS (c)
                sum = v_add(sum, differences[c]),
                magnitude = v_add(magnitude, v_abs(differences[c]));
            for (int c = 0; c < channels && channels > 1; c++)
                chroma = v_add_sat(chroma, v_abs(v_sub(differences[c], v_scale(sum, hues[c]))));
            const int index = y * DIFFERENCE_PITCH + PIXELS_PER_CHUNK + x;
            v_store(out->magnitude + index, v_scale(magnitude, scale));
            v_store(out->chroma + index, v_scale(chroma, scale));
            v_store(out->luma + index, v_scale(sum, scale));
        }
    }
}

/* A concave, piecewise linear map of quarter levels to 0 to MAX_FEATURE. */
INLINE v_int16 compress(v_int16 value) {
    const v_int16 low = v_min(v_add(value, value), v_add(v_shift_right(value, 1), v_set(24)));
    return v_min(v_min(low, v_add(v_shift_right(value, 3), v_set(54))), v_set(MAX_FEATURE));
}

/* Saturating sums keep the largest differences in range, at any sensitivity. */
INLINE v_int16 filter_binomial(v_int16 before, v_int16 middle, v_int16 after) {
    return v_add_sat(v_add_sat(before, after), v_add_sat(middle, middle));
}

INLINE v_int16 filter_row(const int16_t *at) {
    return filter_binomial(v_load(at - 1), v_load(at), v_load(at + 1));
}

/* Coefficient n of cell j is coefficients[n][j]. Where the label decides, only the bias is set. */
static void gather_coefficients(const otd_pixel_args *args, int at, int count,
                                int32_t (*coefficients)[CLASSIFIED_CELLS]) {
    enum { SHADOW_BIAS = OTD_OUTPUT_SHADOW_BIAS - OTD_OUTPUT_PIXEL_BIAS };
    for (int j = 0; j < count; j++) {
        const int16_t *outputs = args->outputs + (ptrdiff_t)(at + j) * OTD_OUTPUT_COUNT;
        const int is_foreground = args->labels->label[at + j] == OTD_LABEL_FOREGROUND;
        const int is_full = is_foreground & args->labels->is_full[at + j];
        const int object_mask = -(is_foreground & !is_full);
        const int shadow_mask = -(args->masks->covered[at + j] & (outputs[OTD_OUTPUT_SHADOW] > 0));
        UNROLLED_FULLY
        for (int n = 0; n < PIXEL_COEFFICIENTS; n++)
            coefficients[n][j] = (outputs[OTD_OUTPUT_PIXEL_BIAS + n] &
                                  (n < SHADOW_BIAS ? object_mask : shadow_mask)) |
                                 (n ? 0 : is_full);
    }
}

/* Q15: a pixel's position in its cell, from -1 to 1 at the cell's edges. */
INLINE int encode_position(int offset, int shift) {
    return (2 * (offset & ((1 << shift) - 1)) + 1 - (1 << shift)) * (1 << (15 - shift));
}

static void export_pixel_features(const otd_pixel_args *args, const v_int16 *features, int x,
                                  int y) {
    const otd_grid *grid = &args->context->grid;
    for (ptrdiff_t n = 0; n < OTD_PIXEL_FEATURE_COUNT; n++) {
        int16_t values[LANES];
        v_store(values, features[n]);
        int8_t *to =
            args->pixel_features + (n * (grid->rows << grid->shift) + y) * args->masks->pitch + x;
        for (int lane = 0; lane < LANES; lane++) to[lane] = (int8_t)values[lane];
    }
}

static void decide_pixels(const otd_pixel_args *args, const pixel_differences *in, int row,
                          otd_span pixels) {
    const int shift = args->context->grid.shift, width = pixels.end - pixels.start;
    const v_int16 zero = v_set(0);
    int32_t coefficients[PIXEL_COEFFICIENTS][CLASSIFIED_CELLS];
    int16_t positions[PIXELS_PER_CHUNK];
    gather_coefficients(args, otd_cell_index(&args->context->grid, pixels.start >> shift, row),
                        width >> shift, coefficients);
    for (int x = 0; x < PIXELS_PER_CHUNK; x++) positions[x] = (int16_t)encode_position(x, shift);
    for (int x = 0; x < width; x += LANES) {
        v_int16 outputs[OTD_OUTPUT_COUNT], objects = zero, shadows = zero;
        UNROLLED_FULLY
        for (int n = 0; n < PIXEL_COEFFICIENTS; n++)
            outputs[OTD_OUTPUT_PIXEL_BIAS + n] =
                v_load_cells(coefficients[n] + (x >> shift), shift);
        const v_int16 bias = v_add_sat(
            outputs[OTD_OUTPUT_PIXEL_BIAS],
            v_scale(outputs[OTD_OUTPUT_PIXEL_X], v_load(positions + x % PIXELS_PER_CHUNK)));
        int index = PIXELS_PER_CHUNK + x + DIFFERENCE_PITCH;
        v_int16 magnitudes[2] = {filter_row(in->magnitude + index - DIFFERENCE_PITCH),
                                 filter_row(in->magnitude + index)};
        v_int16 chromas[2] = {filter_row(in->chroma + index - DIFFERENCE_PITCH),
                              filter_row(in->chroma + index)};
        for (int y = 0; y < 1 << shift; y++, index += DIFFERENCE_PITCH) {
            const v_int16 magnitude = filter_row(in->magnitude + index + DIFFERENCE_PITCH);
            const v_int16 chroma = filter_row(in->chroma + index + DIFFERENCE_PITCH);
            const v_int16 luma = v_load(in->luma + index);
            const v_int16 features[OTD_PIXEL_FEATURE_COUNT] = {
                compress(v_load(in->magnitude + index)),
                v_sub(compress(v_max(luma, zero)), compress(v_max(v_sub(zero, luma), zero))),
                compress(
                    v_shift_right(filter_binomial(magnitudes[0], magnitudes[1], magnitude), 4)),
                compress(v_shift_right(filter_binomial(chromas[0], chromas[1], chroma), 4))};
            magnitudes[0] = magnitudes[1], magnitudes[1] = magnitude;
            chromas[0] = chromas[1], chromas[1] = chroma;
            if (args->pixel_features)
                export_pixel_features(args, features, pixels.start + x, (row << shift) + y);

            v_int16 logit = v_add_sat(
                bias, v_scale(outputs[OTD_OUTPUT_PIXEL_Y], v_set(encode_position(y, shift))));
            UNROLLED
            for (int n = 0; n < OTD_PIXEL_FEATURE_COUNT; n++)
                logit = v_add_sat(logit, v_scale(v_shift_left(features[n], 8),
                                                 outputs[OTD_OUTPUT_PIXEL_WEIGHTS + n]));
            const v_int16 shadow_logit = v_add_sat(
                outputs[OTD_OUTPUT_SHADOW_BIAS], v_scale(v_shift_left(features[OTD_PIXEL_LUMA], 8),
                                                         outputs[OTD_OUTPUT_SHADOW_WEIGHT]));
            const v_int16 bit = v_set((int16_t)(1 << y));
            objects = v_or(objects, v_and(v_greater(logit, zero), bit));
            shadows = v_or(shadows, v_and(v_greater(shadow_logit, zero), bit));
        }
        const ptrdiff_t at = (ptrdiff_t)row * args->masks->pitch + pixels.start + x;
        v_store((int16_t *)args->masks->objects + at, objects);
        v_store((int16_t *)args->masks->shadows + at, shadows);
    }
}

static void classify_pixels(const otd_pixel_args *args, const otd_pixel_buffer *frame,
                            const otd_pixel_buffer *reference, int row, otd_span pixels) {
    const otd_grid *grid = &args->context->grid;
    const int at = otd_cell_index(grid, pixels.start >> grid->shift, row);
    const int width = pixels.end - pixels.start;
    pixel_differences differences;
    if (frame->format == OTD_NV12)
        compute_differences(3, OTD_NV12, args, frame, reference, at, width, &differences);
    else if (frame->format == OTD_I420)
        compute_differences(3, OTD_I420, args, frame, reference, at, width, &differences);
    else
        WITH_CHANNELS(grid->channels, compute_differences, OTD_PACKED, args, frame, reference, at,
                      width, &differences)
    /* The filter repeats the first and the last column. */
    const int last = min_int(pixels.end, grid->width) - pixels.start - 1;
    for (int y = 0; y < (1 << grid->shift) + 2; y++)
        for (int n = 0; n < 2; n++) {
            int16_t *line = (n ? differences.chroma : differences.magnitude) +
                            y * DIFFERENCE_PITCH + PIXELS_PER_CHUNK;
            line[-1] = line[0], line[width] = line[last + 1] = line[last];
        }
    decide_pixels(args, &differences, row, pixels);
}

static void paint_bits(const uint16_t *objects, const uint16_t *shadows, int width, int rows,
                       int shadow_value, uint8_t *mask, ptrdiff_t stride) {
    const v_int16 one = v_set(1), zero = v_set(0);
    for (int x = 0; x < width; x += LANES) {
        v_int16 object = v_load((const int16_t *)objects + x),
                shadow = v_load((const int16_t *)shadows + x);
        for (int y = 0; y < rows; y++) {
            const v_int16 value =
                v_max(v_and(v_sub(zero, v_and(object, one)), v_set(255)),
                      v_and(v_sub(zero, v_and(shadow, one)), v_set(shadow_value)));
            if (x + LANES <= width) {
                v_store_bytes(mask + y * stride + x, value);
            } else {
                uint8_t tail[LANES];
                v_store_bytes(tail, value);
                memcpy(mask + y * stride + x, tail, (size_t)(width - x));
            }
            object = v_shift_right(object, 1), shadow = v_shift_right(shadow, 1);
        }
    }
}

static const otd_mask_kernels mask_kernels = {classify_pixels, paint_bits};
