#include "registration/warp.h"
#include "registration/kernels.h"

otd_warp otd_plan_warp(const otd_homography *source, const otd_grid *grid, int p, int step,
                       otd_sampling sampling) {
    const float max_motion_range =
        sampling == OTD_SAMPLE_NEAREST ? 0.5f : 0.25f; /* within a block, in pixels */
    const int side = (int)clamp(
        max_motion_range / (otd_compute_strain(source, grid) + DENORMAL_GUARD), 1, WARP_BLOCK);
    const int vectors = (side * step + PIXELS_PER_CHUNK / 2) / PIXELS_PER_CHUNK;
    return (otd_warp){
        .source = p ? otd_enlarge(*source, 0.5) : *source,
        .block_width = vectors ? min_int(vectors * PIXELS_PER_CHUNK / step, WARP_BLOCK) : side,
        .block_height = side >= MAX_CELL_SIDE ? MAX_CELL_SIDE : 1 << highest_bit((uint64_t)side),
        .sampling = sampling};
}

typedef struct {
    const otd_context *context;
    const otd_pixel_buffer *from, *to;
    otd_warp warps[MAX_PLANES];
} warp_job;

static void warp_row(const void *shared, otd_worker *worker, int row) {
    const warp_job *job = shared;
    const otd_grid *grid = &job->context->grid;
    const int top = row << grid->shift, bottom = min_int(top + (1 << grid->shift), grid->height);
    (void)worker;
    for (int p = 0; p < otd_plane_count(job->to->format); p++) {
        const otd_plane *to = &job->to->plane[p];
        const otd_window pixels = {0, otd_subsampled(top, p), otd_subsampled(grid->width, p),
                                   otd_subsampled(bottom, p)};
        job->context->kernels->registration->warp(&job->from->plane[p], &job->warps[p], pixels,
                                                  otd_plane_at(to, 0, pixels.top), to->stride);
    }
}

void otd_warp_buffer(const otd_context *context, const otd_pixel_buffer *from,
                     const otd_homography *source, const otd_pixel_buffer *to) {
    warp_job job = {.context = context, .from = from, .to = to};
    for (int p = 0; p < otd_plane_count(to->format); p++)
        job.warps[p] =
            otd_plan_warp(source, &context->grid, p, to->plane[p].step, OTD_SAMPLE_BILINEAR);
    otd_for_rows(context, 0, context->grid.rows, warp_row, &job);
}
