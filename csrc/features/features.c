#include "features/features.h"

#include <math.h>

#include "features/encoding.h"
#include "linalg/quantile.h"
#include "parameters.h"

/* Noise and blur that show all over the frame are no objects, so they count at once, before the
 * cells have learnt them. The means are judged where the texture is intact, and the texture where
 * the mean is: an object changes both. */
static otd_frame_noise estimate_frame_noise(const otd_feature_args *args) {
    const otd_sample *sample = args->sample;
    const otd_background_model *background = args->background;
    const otd_residuals noise = background->noise.variance, residual = args->features->residual;
    const float *variance = background->reference.moments.variance;
    const float *visible = args->measured->visible, *inlier = args->illumination->inlier;
    float luma[SAMPLE_CELLS], colour[SAMPLE_CELLS], texture[SAMPLE_CELLS], blur[SAMPLE_CELLS];
    float mean_intact[SAMPLE_CELLS], textured[SAMPLE_CELLS];
    FOR_SAMPLE (sample, j, i)
        mean_intact[j] = background->history.displacement_cells[i] < ARRIVAL_DISPLACEMENT;
    FOR_SAMPLE (sample, j, i) {
        luma[j] = square(residual.luma[i]);
        colour[j] = residual.colour[i];
        texture[j] = residual.texture[i];
        blur[j] = max_real(texture[j] - noise.texture[i], 0) / (variance[i] + 1);
        const float tolerance = texture[j] / 2 + 2 * INLIER_NOISE_RATIO * (noise.luma[i] + 1);
        mean_intact[j] *= visible[i] / (1 + square(luma[j] / tolerance));
        textured[j] = mean_intact[j] * variance[i] / (variance[i] + TEXTURED_VARIANCE);
    }
    /* Zeros are added to each median, so that a few cells do not set it. */
    const int count = sample->size;
    const float zeros = (float)max_int(count, SAMPLE_CELLS / 4) / 4;
    otd_frame_noise result = {.luma = otd_compute_quantile(luma, inlier, count, 0.5f, zeros),
                              .colour = otd_compute_quantile(colour, inlier, count, 0.5f, zeros),
                              .texture =
                                  otd_compute_quantile(texture, mean_intact, count, 0.5f, zeros),
                              .blur = otd_compute_quantile(blur, textured, count, 0.5f, zeros / 4)};
    const float floor = NOISE_FLOOR * min_real(args->context->settings->var_min, MAX_STATE_VALUE);
    result.added_luma = floor + min_real(FRAME_NOISE_RATIO * result.luma, MAX_FRAME_NOISE);
    result.added_colour = floor + min_real(FRAME_NOISE_RATIO * result.colour, MAX_FRAME_NOISE);
    result.added_texture = floor + result.texture;
    return result;
}

static void encode_frame(const otd_feature_args *args, float motion) {
    const otd_grid *grid = &args->context->grid;
    const otd_background_model *background = args->background;
    const otd_view_state *state = &background->state;
    const otd_frame_noise *noise = &args->features->frame_noise;
    const float *first = args->measured->moments.mean;
    const float *last = first + (ptrdiff_t)(min_int(grid->channels, 3) - 1) * grid->count;
    int valid = 0, changed = 0, foreground = 0, coloured = 0, unsettled = 0;
    FOR_SAMPLE (args->sample, j, i) {
        valid += args->measured->is_valid[i];
        changed += args->features->flags[i] & OTD_CELL_CHANGED;
        foreground += background->history.label[i] & OTD_LABEL_FOREGROUND;
        coloured += args->measured->is_valid[i] & (fabsf(first[i] - last[i]) > BLANK_DEVIATION);
        unsettled += background->statistics.mean_log_temporal[i] > MAX_FEATURE / 4;
    }
    /* That a small region of interest has changed as a whole says nothing about the view. */
    const float per_cell = MAX_FEATURE / (float)max_int(valid, SAMPLE_CELLS / 2);
    const float values[FRAME_FEATURES] = {
        otd_encode_log(4 * noise->luma),
        otd_encode_log(4 * noise->colour),
        otd_encode_log(noise->texture),
        otd_encode_log(256 * noise->blur),
        otd_encode_log(min_real((float)state->frames, 200)),
        32 * (float)(grid->shift - 2),
        motion < 0 ? MAX_FEATURE : otd_encode_log(16 * motion),
        64 * (float)args->frame->is_warped,
        64 * (float)(state->seeded != 0),
        otd_encode_log(1024 * args->illumination->fit.change),
        64 * args->illumination->confidence,
        MAX_FEATURE * state->jump_frames / (state->occupied_frames + LOST_FRAMES),
        per_cell * (float)changed,
        per_cell * (float)foreground,
        per_cell * (float)unsettled,
        min_real((float)(4 * MAX_FEATURE * coloured) / (float)max_int(valid, 1), 64),
    };
    for (int n = 0; n < FRAME_FEATURES; n++)
        args->features->frame_features[n] = (uint8_t)clamp(values[n], 0, MAX_FEATURE);
}

void otd_compute_frame_features(const otd_feature_args *args, float motion) {
    const otd_feature_kernels *kernels = args->context->kernels->features;
    const int group_count = args->sample->size / CELLS_PER_GROUP;
    for (int n = 0; n < group_count; n++)
        kernels->compute_residuals(args, args->sample->groups[n].cells);
    args->features->frame_noise = estimate_frame_noise(args);
    for (int n = 0; n < group_count; n++)
        kernels->compute_flags(args, args->sample->groups[n].cells);
    encode_frame(args, motion);
}

void otd_compute_residuals(const void *shared, otd_worker *worker, otd_cell_run run) {
    const otd_feature_args *args = shared;
    otd_compute_moments(
        &(otd_moments_args){args->context, args->frame, args->background, args->measured}, worker,
        run);
    args->context->kernels->features->compute_residuals(args, run.cells);
    args->context->kernels->features->compute_flags(args, run.cells);
}
