/* Kernels that render the background image. */
#include "rendering/rendering.h"

static void reconstruct_means(const otd_grid *grid, const otd_basis *basis, otd_span span,
                              float *means) {
    for (int c = 0; c < grid->channels; c++)
        FOR_VECTORS (span, i)
            r_store(means + (ptrdiff_t)c * grid->count + i,
                    compute_low_rank(grid, basis, basis->coefficients, c, i));
}

static void render_block(const otd_grid *grid, const otd_reference *reference, const float *means,
                         otd_window pixels, const otd_pixel_buffer *to) {
    const int count = (pixels.right - pixels.left) >> grid->shift;
    const int first_cell =
        otd_cell_index(grid, pixels.left >> grid->shift, pixels.top >> grid->shift);
    const otd_pixel_buffer from = otd_offset_buffer(&reference->pixels, pixels.left, pixels.top);
    cell_lighting lighting;
    WITH_CHANNELS(grid->channels, relight_cells, grid->count, reference->moments.mean, means,
                  first_cell, count, &lighting)
    if (from.format != OTD_PACKED) convert_offsets_to_yuv(&lighting, count);
    for (int p = 0; p < otd_plane_count(from.format); p++) {
        const otd_plane *plane = &from.plane[p];
        const int side = 1 << (grid->shift - (p > 0)), bytes = count * side * plane->step;
        int16_t gains[BLOCK_PITCH], offsets[BLOCK_PITCH];
        replicate_cells(lighting.gain, count, side * plane->step, gains);
        WITH_CHANNELS(plane->step, replicate_channels, lighting.offset + p, count, side, offsets)
        for (int y = 0; y < side; y++)
            for (int x = 0; x < bytes; x += LANES) {
                const v_int16 relit = relight(v_load_bytes(plane->data + y * plane->stride + x),
                                              v_load(gains + x), v_load(offsets + x));
                v_store_bytes(to->plane[p].data + y * to->plane[p].stride + x,
                              v_shift_right(v_add(relit, v_set(8)), 4));
            }
    }
}

static void dequantise(const uint8_t *levels, int count, otd_depth depth, otd_scale scale,
                       void *to) {
    const float black = scale.black, step = 1 / scale.gain;
    const otd_span all = {0, count};
    if (depth == OTD_UINT8)
        memcpy(to, levels, (size_t)count);
    else if (depth == OTD_UINT16)
        FOR_SPAN (all, i)
            ((uint16_t *)to)[i] =
                (uint16_t)(int32_t)clamp(black + step * levels[i] + 0.5f, 0, UINT16_MAX);
    else
        FOR_SPAN (all, i) ((float *)to)[i] = clamp(black + step * levels[i], -FLT_MAX, FLT_MAX);
}

static const otd_rendering_kernels rendering_kernels = {reconstruct_means, render_block,
                                                        dequantise};
