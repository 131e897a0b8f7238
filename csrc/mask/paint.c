#include "mask/paint.h"

#include <float.h>
#include <math.h>

#include "image/image.h"
#include "image/flags.h"
#include "registration/warp.h"
#include "registration/kernels.h"

static int get_shadow_value(const otd_settings *settings) {
    return settings->detect_shadows ? settings->shadow_value : 255;
}

static int get_cell_height(const otd_grid *grid, int row) {
    return min_int(1 << grid->shift, grid->height - (row << grid->shift));
}

static void clear_rows(const otd_plane *plane, int top, int bottom) {
    if (plane->stride == plane->width)
        memset(otd_plane_at(plane, 0, top), 0, (size_t)(bottom - top) * (size_t)plane->width);
    else
        for (int y = top; y < bottom; y++)
            memset(otd_plane_at(plane, 0, y), 0, (size_t)plane->width);
}

static otd_plane wrap_mask(const otd_image *mask) {
    return (otd_plane){mask->data, mask->row_stride, mask->width, mask->height, 1};
}

static void paint_span(const otd_paint_args *args, int row, otd_span pixels, uint8_t *to,
                       ptrdiff_t stride) {
    const otd_context *context = args->context;
    const ptrdiff_t offset = (ptrdiff_t)row * args->masks->pitch + pixels.start;
    context->kernels->mask->paint_bits(
        args->masks->objects + offset, args->masks->shadows + offset, pixels.end - pixels.start,
        get_cell_height(&context->grid, row), get_shadow_value(context->settings), to, stride);
}

/* Paints one row of cells, without warping or upscaling. */
static void paint_grid_row(const otd_paint_args *args, const otd_plane *to, int row) {
    const otd_grid *grid = &args->context->grid;
    const int top = row << grid->shift;
    clear_rows(to, top, top + get_cell_height(grid, row));
    for (otd_span span = {0}; otd_next_chunks(
             grid, args->masks->covered + otd_cell_index(grid, 0, row), grid->columns, &span);)
        paint_span(args, row, (otd_span){span.start, min_int(span.end, grid->width)},
                   otd_plane_at(to, span.start, top), to->stride);
}

static void paint_scratch_row(const void *shared, otd_worker *worker, int row) {
    const otd_paint_args *args = shared;
    (void)worker;
    paint_grid_row(args, args->scratch, row);
}

/* Copies a block of the grid's pixels to the mask, which may be larger. */
static void upscale_block(const otd_paint_args *args, otd_window pixels, const uint8_t *block) {
    const otd_plane mask = wrap_mask(args->mask);
    const int n = args->context->settings->downscale, left = pixels.left * n;
    const int width = min_int(pixels.right * n, mask.width) - left;
    for (int y = pixels.top; y < pixels.bottom; y++, block += BLOCK_PITCH) {
        uint8_t *to = otd_plane_at(&mask, left, y * n);
        if (n == 1)
            memcpy(to, block, (size_t)width);
        else
            for (int x = 0, from = 0; x < width; x += n, from++)
                if (block[from]) memset(to + x, block[from], (size_t)min_int(n, width - x));
        for (int k = 1; k < n && y * n + k < mask.height; k++)
            memcpy(to + k * mask.stride, to, (size_t)width);
    }
}

/* Known foreground, NaN and infinity are 255, as in MOG2. Outside the region of interest is 0. */
static void apply_overrides(const otd_paint_args *args, int top, int bottom) {
    const otd_grid *grid = &args->context->grid;
    const otd_image *image = args->image, *known = args->known;
    const int scale = args->context->settings->downscale << grid->shift;
    const int has_nan = args->frame->input->has_nan;
    const otd_span all = {0, image->width};
    const otd_span painted = known || has_nan
                                 ? all
                                 : (otd_span){grid->window.left * scale,
                                              min_int(grid->window.right * scale, image->width)};
    if (!known && !has_nan &&
        (top >= grid->window.bottom * scale || bottom <= grid->window.top * scale))
        return;
    for (int y = top; y < bottom; y++) {
        uint8_t *mask = otd_pixel(args->mask, 0, y);
        if (known) {
            const uint8_t *from = otd_pixel(known, 0, y);
            const ptrdiff_t step = known->pixel_stride;
            FOR_SPAN (all, x) mask[x] |= from[x * step] ? 255 : 0;
        }
        for (int c = 0; c < image->channels && has_nan; c++)
            for (int x = 0; x < image->width; x++)
                mask[x] |= fabsf(otd_read_value(image, x, y, c)) <= FLT_MAX ? 0 : 255;
        if (args->roi) {
            const uint8_t *roi = otd_pixel(args->roi, 0, y);
            FOR_SPAN (painted, x) mask[x] &= roi[x];
        }
    }
}

static void paint_row(const void *shared, otd_worker *worker, int row) {
    const otd_paint_args *args = shared;
    const otd_grid *grid = &args->context->grid;
    const otd_plane mask = wrap_mask(args->mask);
    const int n = args->context->settings->downscale;
    const int top = row << grid->shift, bottom = top + get_cell_height(grid, row);
    if (n > 1) clear_rows(&mask, top * n, min_int(bottom * n, mask.height));
    if (args->frame->is_warped) {
        /* Outside the reference, its border is replicated. */
        const otd_homography inverse_view = otd_invert(args->frame->view);
        const otd_warp warp = otd_plan_warp(&inverse_view, grid, 0, 1, OTD_SAMPLE_NEAREST);
        for (int x = 0; x < grid->width; x += BLOCK_WIDTH) {
            const otd_window pixels = {x, top, min_int(x + BLOCK_WIDTH, grid->width), bottom};
            args->context->kernels->registration->warp(args->scratch, &warp, pixels, worker->frame,
                                                       BLOCK_PITCH);
            upscale_block(args, pixels, worker->frame);
        }
    } else if (n > 1) {
        for (otd_span span = {0}; otd_next_chunks(
                 grid, args->masks->covered + otd_cell_index(grid, 0, row), grid->columns, &span);)
            for (int x = span.start; x < span.end; x += BLOCK_WIDTH) {
                const int end = min_int(min_int(x + BLOCK_WIDTH, span.end), grid->width);
                paint_span(args, row, (otd_span){x, end}, worker->frame, BLOCK_PITCH);
                upscale_block(args, (otd_window){x, top, end, bottom}, worker->frame);
            }
    } else {
        paint_grid_row(args, &mask, row);
    }
    if (args->known || args->roi || args->frame->input->has_nan)
        apply_overrides(args, top * n, min_int(bottom * n, mask.height));
}

void otd_paint_mask(const otd_paint_args *args) {
    const otd_context *context = args->context;
    if (args->frame->is_warped)
        otd_for_rows(context, 0, context->grid.rows, paint_scratch_row, args);
    otd_for_rows(context, 0, context->grid.rows, paint_row, args);
}
