#include "registration/pyramid.h"

#include "registration/patch.h"
#include "registration/kernels.h"
#include "input/input.h"

otd_pyramid otd_alloc_pyramid(otd_arena *arena, const otd_grid *grid) {
    otd_pyramid pyramid = {0};
    for (; pyramid.levels < MAX_PYRAMID_LEVELS; pyramid.levels++) {
        const int scale = otd_get_level_scale(grid, pyramid.levels);
        const int width = grid->width / scale, height = grid->height / scale;
        if (width < 3 * PATCH_WIDTH / 2 || height < 3 * PATCH_HEIGHT / 2) break;
        pyramid.level[pyramid.levels] =
            otd_alloc_pixel_buffer(arena, OTD_PACKED, 1, width, height).plane[0];
    }
    return pyramid;
}

typedef struct {
    const otd_kernels *kernels;
    const otd_plane *from, *to;
    int factor;
} reduction_job;

static void reduce_row(const void *shared, otd_worker *worker, int y) {
    const reduction_job *job = shared;
    const int factor = job->factor, step = job->from->step;
    for (int x = 0; x < job->to->width; x += BLOCK_WIDTH) {
        const int width = min_int(BLOCK_WIDTH, job->to->width - x);
        uint8_t *to = otd_plane_at(job->to, x, y);
        const uint8_t *rows[4];
        for (int k = 0; k < factor; k++) {
            uint8_t *grey = factor == 1 ? to : worker->frame + k * BLOCK_PITCH;
            rows[k] = otd_plane_at(job->from, x * factor, y * factor + k);
            if (step == 1 && factor > 1) continue;
            if (k % 2) { /* as in the gate, the odd rows of a large frame are not read */
                rows[k] = rows[k - 1];
                continue;
            }
            job->kernels->registration->extract_grey(rows[k], step, width * factor, grey);
            rows[k] = grey;
        }
        if (factor > 1) job->kernels->input->downscale_row(rows, factor, 1, width, to);
    }
}

void otd_build_pyramid(const otd_context *context, const otd_pixel_buffer *buffer,
                       const otd_pyramid *pyramid) {
    for (int n = 0; n < pyramid->levels; n++) {
        const reduction_job job = {context->kernels, n ? &pyramid->level[n - 1] : &buffer->plane[0],
                                   &pyramid->level[n],
                                   n ? 2 : otd_get_level_scale(&context->grid, 0)};
        if (n == 0)
            otd_for_rows(context, 0, job.to->height, reduce_row, &job);
        else
            for (int y = 0; y < job.to->height; y++) reduce_row(&job, context->workers, y);
    }
}
