/* Learning the full-size reference. A row learns once per period, at a higher rate: that is
 * cheaper, and a small residual at a low rate would round to nothing. */
#include "update/update.h"

/* In whole groups of cells. */
static void refresh_moments(const otd_context *context, otd_reference *reference, int row,
                            otd_span pixels) {
    const otd_grid *grid = &context->grid;
    const int group = CELLS_PER_GROUP << grid->shift;
    const int end = min_int(round_up(pixels.end, group), reference->pixels.plane[0].width);
    for (int x = pixels.start / group * group; x < end; x += BLOCK_WIDTH) {
        const otd_pixel_buffer block = otd_offset_buffer(&reference->pixels, x, row << grid->shift);
        context->kernels->moments->measure_block(
            &(otd_moments_job){grid, &block, &block, min_int(BLOCK_WIDTH, end - x),
                               otd_cell_index(grid, x >> grid->shift, row), &reference->moments,
                               &reference->moments, NULL});
    }
}

static void blend_columns(const otd_update_args *args, const otd_update_rates *rates,
                          otd_worker *worker, int row, otd_span columns, int frames) {
    const otd_context *context = args->features->context;
    const otd_grid *grid = &context->grid;
    otd_reference *reference = &args->background->reference;
    const int shift = grid->shift, top = row << shift;
    for (int x = columns.start, end; x < columns.end; x = end) {
        end = otd_get_block_end(grid, x, columns.end);
        const int at = otd_cell_index(grid, x >> shift, row), count = (end - x) >> shift;
        int32_t blend_rates[BLOCK_CELLS];
        if (frames)
            context->kernels->update->compute_blend_rates(
                args, rates, (float)frames, (otd_span){at, at + round_up(count, CELLS_PER_GROUP)},
                blend_rates);
        else
            for (int j = 0; j < count; j++)
                blend_rates[j] = args->buffers->absorbed[at + j] * INT16_MAX;
        const otd_pixel_buffer frame =
            otd_get_frame_block(grid, args->features->frame, &reference->pixels,
                                args->features->measured->is_uninitialized,
                                (otd_window){x, top, end, top + (1 << shift)}, worker);
        const otd_pixel_buffer pixels = otd_offset_buffer(&reference->pixels, x, top);
        const otd_pixel_buffer fraction = otd_offset_buffer(&reference->fraction, x, top);
        context->kernels->update->blend(&frame, &pixels, &fraction, shift, count, blend_rates);
    }
    refresh_moments(context, reference, row, columns);
}

void otd_update_reference_row(const otd_update_args *args, const otd_update_rates *rates,
                              otd_worker *worker, int row, int frames) {
    const otd_grid *grid = &args->features->context->grid;
    const uint8_t *absorbed = args->buffers->absorbed + otd_cell_index(grid, 0, row);
    if (frames)
        blend_columns(args, rates, worker, row,
                      otd_get_pixel_columns(grid, grid->window.left, grid->window.right), frames);
    else
        for (otd_span columns = {0}; otd_next_chunks(grid, absorbed, grid->columns, &columns);)
            blend_columns(args, rates, worker, row, columns, 0);
}

typedef struct {
    const otd_context *context;
    otd_reference *reference;
} refresh_job;

static void refresh_row(const void *shared, otd_worker *worker, int row) {
    const refresh_job *job = shared;
    (void)worker;
    refresh_moments(job->context, job->reference, row, (otd_span){0, job->context->grid.width});
}

void otd_refresh_reference(const otd_context *context, otd_background_model *background) {
    otd_for_rows(context, 0, context->grid.rows, refresh_row,
                 &(refresh_job){context, &background->reference});
}
