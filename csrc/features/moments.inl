/* The sums of a row of cells. Interleaved bytes are summed down the rows first, and the channels
 * are separated afterwards. */

#include "features/moments.h"

#define MAX_QUADS (BLOCK_WIDTH / 4 + 4 * CELLS_PER_GROUP)

/* Per quad of four columns. A cell has at most 1024 bytes, so its sums stay below 2^26. */
typedef struct {
    int32_t channel[OTD_MAX_CHANNELS][MAX_QUADS], squares[MAX_QUADS], products[MAX_QUADS];
} quad_sums;

/* Of the even and of the odd bytes, and of their squares and products per four. */
typedef struct {
    v_int16 even, odd;
    v_int32 squares, products;
} column_sums;

INLINE void add_row(column_sums *sums, const v_int16 frame_bytes[2],
                    const v_int16 reference_bytes[2]) {
    sums->even = v_add(sums->even, frame_bytes[0]), sums->odd = v_add(sums->odd, frame_bytes[1]);
    for (int n = 0; n < 2; n++) {
        sums->squares = w_add_products(sums->squares, frame_bytes[n], frame_bytes[n]);
        sums->products = w_add_products(sums->products, frame_bytes[n], reference_bytes[n]);
    }
}

/* Sums 2 LANES bytes of each of `rows` rows from byte x. */
INLINE column_sums sum_columns(const otd_plane *frame, const otd_plane *reference, int x,
                               int rows) {
    column_sums sums = {v_set(0), v_set(0), w_zero(), w_zero()};
    const uint8_t *frame_row = frame->data + x, *reference_row = reference->data + x;
    UNROLLED
    for (int y = 0; y < rows; y++, frame_row += frame->stride, reference_row += reference->stride) {
        v_int16 frame_bytes[2], reference_bytes[2];
        load_even_and_odd(frame_row, frame_bytes);
        load_even_and_odd(reference_row, reference_bytes);
        add_row(&sums, frame_bytes, reference_bytes);
    }
    return sums;
}

/* U counts as the even bytes and V as the odd, as they are in NV12. */
INLINE column_sums sum_chroma(otd_pixel_format format, const otd_pixel_buffer *frame,
                              const otd_pixel_buffer *reference, int x, int rows) {
    if (format == OTD_NV12) return sum_columns(&frame->plane[1], &reference->plane[1], x, rows);
    column_sums sums = {v_set(0), v_set(0), w_zero(), w_zero()};
    for (int y = 0; y < rows; y++) {
        v_int16 frame_bytes[2], reference_bytes[2];
        for (int n = 0; n < 2; n++) {
            const otd_plane *frame_plane = &frame->plane[1 + n],
                            *reference_plane = &reference->plane[1 + n];
            frame_bytes[n] = v_load_bytes(frame_plane->data + y * frame_plane->stride + x / 2);
            reference_bytes[n] =
                v_load_bytes(reference_plane->data + y * reference_plane->stride + x / 2);
        }
        add_row(&sums, frame_bytes, reference_bytes);
    }
    return sums;
}

/* A chroma sample has the weight of four pixels. So a YUV cell's variance is the sum of its
 * planes', which approximates that of the same pixels as BGR. */
INLINE void sum_quads(int channels, otd_pixel_format format, int rows, int row_step,
                      const otd_pixel_buffer *frame_block, const otd_pixel_buffer *reference_block,
                      int width, quad_sums *sums) {
    otd_pixel_buffer frame = *frame_block, reference = *reference_block;
    for (int p = 0; p < otd_plane_count(format); p++)
        frame.plane[p].stride *= row_step, reference.plane[p].stride *= row_step;
    for (int x = 0; x < width; x += 2 * LANES) {
        v_int16 even[OTD_MAX_CHANNELS], odd[OTD_MAX_CHANNELS];
        v_int32 squares[OTD_MAX_CHANNELS], products[OTD_MAX_CHANNELS], totals[OTD_MAX_CHANNELS];
        FOR_CHANNELS (k) {
            const column_sums part =
                sum_columns(frame.plane, reference.plane, x * channels + k * 2 * LANES, rows);
            even[k] = part.even, odd[k] = part.odd, squares[k] = part.squares,
            products[k] = part.products;
        }
        sum_channel_quads(channels, even, odd, totals);
        w_deinterleave(squares, channels);
        w_deinterleave(products, channels);
        FOR_CHANNELS (c) w_store(sums->channel[c] + x / 4, totals[c]);
        for (int k = 1; k < channels; k++)
            squares[0] = w_add(squares[0], squares[k]),
            products[0] = w_add(products[0], products[k]);
        if (format != OTD_PACKED) {
            const column_sums chroma = sum_chroma(format, &frame, &reference, x, rows / 2);
            w_store(sums->channel[1] + x / 4, w_add_products(w_zero(), chroma.even, v_set(4)));
            w_store(sums->channel[2] + x / 4, w_add_products(w_zero(), chroma.odd, v_set(4)));
            squares[0] = w_add(squares[0], w_shift_left(chroma.squares, 2));
            products[0] = w_add(products[0], w_shift_left(chroma.products, 2));
        }
        w_store(sums->squares + x / 4, squares[0]);
        w_store(sums->products + x / 4, products[0]);
    }
}

INLINE v_int32 add_neighbours(v_int32 a, v_int32 b) {
    v_int32 both[2] = {a, b};
    w_deinterleave(both, 2);
    return w_add(both[0], both[1]);
}

/* The means per pixel of a vector of cells, from the jth on. */
INLINE v_float32 compute_cell_means(const int32_t *quads, int j, int side, int rows) {
    const int32_t *at = quads + j * side / 4;
    v_int32 total = w_load(at);
    if (side > 4) total = add_neighbours(total, w_load(at + FLOAT_LANES));
    if (side > 8)
        total = add_neighbours(
            total, add_neighbours(w_load(at + 2 * FLOAT_LANES), w_load(at + 3 * FLOAT_LANES)));
    return r_scale(r_from_int32(total), 1 / (float)(side * rows));
}

/* Colours outside the gamut of BGR are clipped here, but not in the texture. */
INLINE void convert_to_bgr(v_float32 *colour) {
    const v_float32 y = colour[0], u = r_offset(colour[1], -128), v = r_offset(colour[2], -128);
    colour[0] = r_add(y, r_scale(u, BLUE_FROM_U));
    colour[1] = r_add(y, r_add(r_scale(u, GREEN_FROM_U), r_scale(v, GREEN_FROM_V)));
    colour[2] = r_add(y, r_scale(v, RED_FROM_V));
    for (int c = 0; c < 3; c++) colour[c] = r_clamp(colour[c], 0, 255);
}

INLINE void measure_cells(int step, otd_pixel_format format, int side, int rows,
                          const otd_moments_job *job) {
    const int is_yuv = format != OTD_PACKED, channels = is_yuv ? 3 : step;
    const int width = round_up(job->width, 2 * PIXELS_PER_CHUNK),
              count = round_up(width / side, CELLS_PER_GROUP);
    const ptrdiff_t plane_size = job->grid->count;
    const float per_channel = 1 / (float)step;
    const otd_moments stored = *job->reference_moments, out = *job->moments;
    float *const covariance = job->covariance;
    quad_sums sums;
    sum_quads(step, format, rows, side / rows, job->frame, job->reference, width, &sums);
    for (int q = width / 4; q < count * side / 4; q += FLOAT_LANES) {
        FOR_CHANNELS (c) w_store(sums.channel[c] + q, w_zero());
        w_store(sums.squares + q, w_zero()), w_store(sums.products + q, w_zero());
    }
    for (int j = 0, i = job->first_cell; j < count; j += FLOAT_LANES, i += FLOAT_LANES) {
        v_float32 mean[OTD_MAX_CHANNELS],
            squares = compute_cell_means(sums.squares, j, side, rows),
            products = compute_cell_means(sums.products, j, side, rows);
        FOR_CHANNELS (c) {
            mean[c] = compute_cell_means(sums.channel[c], j, side, rows);
            const v_float32 reference_mean =
                is_yuv ? r_load(stored.yuv + c * plane_size + i)
                       : r_offset(r_load(stored.mean + c * plane_size + i), -MEAN_OFFSET);
            squares = r_sub(squares, r_square(mean[c]));
            products = r_sub(products, r_mul(mean[c], reference_mean));
            if (is_yuv && out.yuv) r_store(out.yuv + c * plane_size + i, mean[c]);
        }
        if (is_yuv) convert_to_bgr(mean);
        FOR_CHANNELS (c) r_store(out.mean + c * plane_size + i, r_offset(mean[c], MEAN_OFFSET));
        r_store(out.variance + i, r_max(r_scale(squares, per_channel), r_set(0)));
        if (covariance) r_store(covariance + i, r_scale(products, per_channel));
    }
}

INLINE void measure_layout(int step, otd_pixel_format format, const otd_moments_job *job) {
    const int side = 1 << job->grid->shift, rows = side / job->grid->row_step;
    if (side == 4)
        measure_cells(step, format, 4, 4, job);
    else if (side == 8 && rows == 4)
        measure_cells(step, format, 8, 4, job);
    else
        measure_cells(step, format, side, rows, job);
}

static void measure_block(const otd_moments_job *job) {
    if (job->frame->format == OTD_NV12)
        measure_layout(1, OTD_NV12, job);
    else if (job->frame->format == OTD_I420)
        measure_layout(1, OTD_I420, job);
    else
        WITH_CHANNELS(job->grid->channels, measure_layout, OTD_PACKED, job)
}

static void flag_visible(const otd_frame_moments *measured, const float *observation_count,
                         otd_span span) {
    const otd_frame_moments m = *measured;
    const v_float32 zero = r_set(0), one = r_set(1);
    FOR_VECTORS (span, i) {
        const v_float32 fraction = r_load(m.visible + i),
                        visible = r_if_above(r_load(observation_count + i), zero, fraction, zero);
        r_store(m.visible + i, visible);
        store_flags(m.is_valid + i, r_if_above(visible, zero, one, zero));
        store_flags(m.is_uninitialized + i, r_if_above(fraction, visible, one, zero));
    }
}

static const otd_moments_kernels moments_kernels = {measure_block, flag_visible};
