#include "update/transform.h"

#include <math.h>

#include "registration/warp.h"
#include "update/update.h"

#define HALF_LEVEL (1 << (FRACTION_BITS - 1))

/* Divides or multiplies the basis by the reference's means. It is warped as a ratio to them. */
static void scale_basis(const otd_grid *grid, const otd_background_model *background,
                        int is_division) {
    const otd_span all = {0, grid->count * grid->channels};
    const float *means = background->reference.moments.mean;
    for (int column = 0; column < background->basis.rank; column++) {
        float *entries = background->basis.columns + (ptrdiff_t)column * all.end;
        if (is_division)
            FOR_SPAN (all, i) entries[i] /= max_real(means[i], MEAN_OFFSET);
        else
            FOR_SPAN (all, i) entries[i] *= max_real(means[i], MEAN_OFFSET);
    }
}

static int get_nearest_cell(const otd_grid *grid, float x, float y) {
    return otd_cell_index(grid, (int)clamp(x + 0.5f, 0, (float)(grid->width - 1)) >> grid->shift,
                          (int)clamp(y + 0.5f, 0, (float)(grid->height - 1)) >> grid->shift);
}

/* Each cell's nearest source; negative if some of its pixels have no background. */
static void find_source_cells(const otd_grid *grid, const otd_background_model *background,
                              const otd_homography *inverse, int32_t *sources) {
    const float side = (float)(1 << grid->shift), centre_offset = (side - 1) / 2,
                radius = centre_offset - 0.5f;
    for (int row = 0; row < grid->rows; row++)
        for (int column = 0; column < grid->columns; column++) {
            const otd_point position =
                otd_map(inverse, (otd_point){(float)column * side + centre_offset,
                                             (float)row * side + centre_offset});
            int is_initialized =
                position.x >= radius && position.x + radius <= (float)(grid->width - 1) &&
                position.y >= radius && position.y + radius <= (float)(grid->height - 1);
            for (int n = 0; n < 4; n++)
                is_initialized &= background->noise.observation_count[get_nearest_cell(
                                      grid, position.x + (n % 2 ? radius : -radius),
                                      position.y + (n / 2 ? radius : -radius))] > 0;
            const int source = get_nearest_cell(grid, position.x, position.y);
            sources[otd_cell_index(grid, column, row)] = is_initialized ? source : -source;
        }
}

/* Cell 0 is a guard, and so is 0 in every plane. */
INLINE void warp_plane(const otd_grid *grid, size_t size, const int32_t *sources, int extrapolates,
                       uint8_t *plane, uint8_t *copy) {
    memcpy(copy, plane, (size_t)grid->count * size);
    for (int row = 0; row < grid->rows; row++)
        for (int i = otd_cell_index(grid, 0, row), end = i + grid->columns; i < end; i++)
            memcpy(plane + i * size,
                   copy + (extrapolates ? abs_int(sources[i]) : max_int(sources[i], 0)) * size,
                   size);
}

static void warp_pixels(const otd_context *context, const otd_homography *inverse,
                        const otd_pixel_buffer *scratch, const otd_reference *reference) {
    otd_pixel_buffer unpadded = reference->pixels;
    for (int p = 0; p < otd_plane_count(scratch->format); p++)
        unpadded.plane[p].width = scratch->plane[p].width,
        unpadded.plane[p].height = scratch->plane[p].height;
    otd_warp_buffer(context, &unpadded, inverse, scratch);
    for (int p = 0; p < otd_plane_count(scratch->format); p++) {
        const otd_plane *to = &reference->pixels.plane[p],
                        *fraction = &reference->fraction.plane[p];
        otd_copy_clamped(&scratch->plane[p], (otd_window){0, 0, to->width, to->height}, to->data,
                         to->stride);
        memset(fraction->data, HALF_LEVEL, (size_t)(fraction->height * fraction->stride));
    }
}

void otd_warp_background(const otd_context *context, const otd_homography *motion,
                         otd_warp_scratch scratch, otd_background_model *background) {
    const otd_grid *grid = &context->grid;
    const otd_homography inverse = otd_invert(*motion);
    find_source_cells(grid, background, &inverse, scratch.sources);
    scale_basis(grid, background, 1);
    for (const otd_state_plane *entry = otd_state_planes;
         entry < otd_state_planes + OTD_STATE_PLANE_COUNT; entry++)
        for (int n = 0; n < otd_get_plane_count(entry, background, grid); n++) {
            uint8_t *plane =
                otd_plane_data(entry, background) + (ptrdiff_t)n * grid->count * entry->size;
            if (entry->size == 1)
                warp_plane(grid, 1, scratch.sources, 0, plane, (uint8_t *)scratch.values);
            else
                warp_plane(grid, 4, scratch.sources, entry->spreads, plane,
                           (uint8_t *)scratch.values);
        }
    /* Unless cells map exactly onto cells, the candidates' colours are invalid. */
    if (otd_compute_strain(motion, grid) > 0 || fmod(motion->m[2], 1 << grid->shift) ||
        fmod(motion->m[5], 1 << grid->shift))
        memset(background->history.candidate, 0,
               (size_t)grid->count * grid->channels * sizeof(float));
    warp_pixels(context, &inverse, scratch.buffer, &background->reference);
    otd_refresh_reference(context, background);
    scale_basis(grid, background, 0);
    background->state.view = otd_compose(background->state.view, inverse);
}

void otd_subsample_background(const otd_context *context, otd_background_model *background) {
    otd_context every_row = *context;
    every_row.grid.row_step = 1;
    if (context->grid.row_step > 1) {
        otd_refresh_reference(&every_row, background);
        scale_basis(&context->grid, background, 1);
    }
    otd_refresh_reference(context, background);
    if (context->grid.row_step > 1) scale_basis(&context->grid, background, 0);
}

void otd_rescale_background(const otd_context *context, otd_scale to,
                            otd_background_model *background) {
    const otd_grid *grid = &context->grid;
    const otd_scale from = background->state.scale;
    const otd_plane *pixels = &background->reference.pixels.plane[0],
                    *fraction = &background->reference.fraction.plane[0];
    /* new level = gain_ratio old level + offset */
    const float gain_ratio = clamp(to.gain / from.gain, 1e-4f, 1e4f), one = 1 << FRACTION_BITS;
    const float offset = clamp((from.black - to.black) * to.gain, -1e7f, 1e7f);
    for (int y = 0; y < pixels->height; y++) {
        uint8_t *high = otd_plane_at(pixels, 0, y), *low = otd_plane_at(fraction, 0, y);
        for (int x = 0; x < pixels->width * pixels->step; x++) {
            const float old_level = (float)((high[x] << FRACTION_BITS) + low[x] - HALF_LEVEL);
            const int level =
                (int)clamp(gain_ratio * old_level + offset * one + 0.5f, 0, 255 * one) + HALF_LEVEL;
            high[x] = (uint8_t)(level >> FRACTION_BITS),
            low[x] = (uint8_t)(level % (1 << FRACTION_BITS));
        }
    }
    const otd_residuals noise = background->noise.variance;
    float *variances[] = {noise.luma, noise.colour, noise.texture};
    for (int n = 0; n < 3; n++)
        for (float *value = variances[n]; value < variances[n] + grid->count; value++)
            *value =
                *value > 0 ? clamp(*value * square(gain_ratio), DENORMAL_GUARD, square(255)) : 0;
    otd_reset_statistics(grid, background);
    background->state.scale = to;
    otd_refresh_reference(context, background);
    otd_initialize_basis(grid, background);
}
