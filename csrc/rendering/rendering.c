#include "rendering/rendering.h"

#include <math.h>

#include "image/image.h"
#include "parameters.h"
#include "registration/warp.h"
#include "registration/kernels.h"

/* Writes a block of levels to the image, at its size and in its type. */
static void write_block(const otd_rendering_args *args, otd_worker *worker,
                        const otd_pixel_buffer *block, otd_window pixels) {
    const otd_image *image = args->image;
    const int downscale = args->context->settings->downscale,
              size = otd_get_value_size(image->depth);
    for (int p = 0; p < otd_plane_count(block->format); p++) {
        const int step = block->plane[p].step, left = otd_subsampled(pixels.left, p) * downscale;
        const int top = otd_subsampled(pixels.top, p) * downscale;
        const int width =
            min_int(otd_subsampled(pixels.right, p) * downscale, otd_subsampled(image->width, p)) -
            left;
        const int bottom =
            min_int(otd_subsampled(pixels.bottom, p) * downscale, otd_subsampled(image->height, p));
        for (int y = top; y < bottom; y++) {
            const uint8_t *levels = otd_plane_at(&block->plane[p], 0, (y - top) / downscale);
            for (int x = 0; downscale > 1 && (y - top) % downscale == 0 && x < width; x++)
                for (int c = 0; c < step; c++)
                    worker->reference[x * step + c] = levels[x / downscale * step + c];
            args->context->kernels->rendering->dequantise(
                downscale > 1 ? worker->reference : levels, width * step, image->depth,
                args->background->state.scale,
                otd_get_plane_row(image, block->format, p, y) + (ptrdiff_t)left * step * size);
        }
    }
}

static otd_window get_block_window(const otd_grid *grid, int x, int row) {
    return (otd_window){x, row << grid->shift,
                        min_int(x + BLOCK_WIDTH, round_up(grid->width, PIXELS_PER_CHUNK)),
                        (row + 1) << grid->shift};
}

static void render_row(const void *shared, otd_worker *worker, int row) {
    const otd_rendering_args *args = shared;
    const otd_grid *grid = &args->context->grid;
    const otd_pixel_buffer block =
        otd_get_scratch_block(&args->background->reference.pixels, worker->frame);
    for (int x = 0; x < grid->width; x += BLOCK_WIDTH) {
        const otd_window pixels = get_block_window(grid, x, row);
        args->context->kernels->rendering->render_block(grid, &args->background->reference,
                                                        args->means, pixels, &block);
        if (otd_is_identity(&args->background->state.view)) {
            write_block(args, worker, &block, pixels);
            continue;
        }
        for (int p = 0; p < otd_plane_count(block.format); p++) {
            const otd_plane *to = &args->scratch->plane[p];
            const int left = otd_subsampled(x, p), top = otd_subsampled(pixels.top, p);
            const otd_window part = {0, 0,
                                     min_int(otd_subsampled(pixels.right, p), to->width) - left,
                                     min_int(otd_subsampled(pixels.bottom, p), to->height) - top};
            otd_copy_clamped(&block.plane[p], part, otd_plane_at(to, left, top), to->stride);
        }
    }
}

static void warp_row(const void *shared, otd_worker *worker, int row) {
    const otd_rendering_args *args = shared;
    const otd_grid *grid = &args->context->grid;
    const otd_homography inverse_view = otd_invert(args->background->state.view);
    const otd_pixel_buffer block =
        otd_get_scratch_block(&args->background->reference.pixels, worker->frame);
    for (int x = 0; x < grid->width; x += BLOCK_WIDTH) {
        const otd_window pixels = get_block_window(grid, x, row);
        for (int p = 0; p < otd_plane_count(block.format); p++) {
            const otd_warp warp =
                otd_plan_warp(&inverse_view, grid, p, block.plane[p].step, OTD_SAMPLE_BILINEAR);
            args->context->kernels->registration->warp(&args->scratch->plane[p], &warp,
                                                       otd_subsample_window(pixels, p),
                                                       block.plane[p].data, BLOCK_PITCH);
        }
        write_block(args, worker, &block, pixels);
    }
}

/* Sets `means`. The reference averages over passing changes of light, so it is shown as it is
 * unless the current illumination is far from its own. */
static void choose_means(const otd_rendering_args *args) {
    const otd_grid *grid = &args->context->grid;
    const float *learnt = args->background->reference.moments.mean;
    const otd_span all = {0, grid->channels * grid->count};
    float *means = args->means, difference[CELLS_PER_GROUP] = {0};
    args->context->kernels->rendering->reconstruct_means(grid, &args->background->basis,
                                                         (otd_span){0, grid->count}, means);
    for (int i = 0; i < all.end; i += CELLS_PER_GROUP)
        for (int n = 0; n < CELLS_PER_GROUP; n++)
            difference[n] += means[i + n] > 0 ? fabsf(means[i + n] - learnt[i + n]) : 0;
    const float change = otd_sum_groups(difference, CELLS_PER_GROUP) /
                         (otd_sum_groups(learnt, all.end) + DENORMAL_GUARD);
    const float weight = clamp(change / MIN_RENDERED_CHANGE - 1, 0, 1);
    FOR_SPAN (all, i) means[i] = learnt[i] + weight * (means[i] - learnt[i]);
}

void otd_render_background(const otd_rendering_args *args) {
    choose_means(args);
    otd_for_rows(args->context, 0, args->context->grid.rows, render_row, args);
    if (!otd_is_identity(&args->background->state.view))
        otd_for_rows(args->context, 0, args->context->grid.rows, warp_row, args);
}
