/* Weighs how far each sampled cell can be trusted to show the background, and solves for the
 * illumination on them. */
#include "illumination/illumination.h"

#include "parameters.h"

/* Illumination keeps a cell's texture, unless it clips, and an object does not. `peak` receives
 * each cell's brightest channel in the frame or the reference. Returns whether enough cells are
 * clear of objects. */
static int weigh_cells(const otd_illumination_args *args, float *peak, float *precision) {
    const otd_grid *grid = &args->context->grid;
    const otd_sample *sample = args->sample;
    const otd_frame_moments frame = *args->measured;
    const otd_moments reference = args->background->reference.moments;
    const otd_residuals noise = args->background->noise.variance;
    const uint8_t *label = args->background->history.label;
    float current[SAMPLE_CELLS] = {0}, learnt[SAMPLE_CELLS] = {0}, prior[SAMPLE_CELLS];
    float visible[SAMPLE_CELLS], *inlier = args->illumination->inlier;
    FOR_SAMPLE (sample, j, i) {
        const int labels = label[i] | label[i - 1] | label[i + 1] | label[i - grid->stride] |
                           label[i + grid->stride];
        prior[j] = labels & ~OTD_LABEL_STALE ? OUTLIER_WEIGHT : 1;
        peak[j] = 0;
    }
    for (ptrdiff_t c = 0; c < grid->channels; c++)
        FOR_SAMPLE (sample, j, i) {
            current[j] += frame.moments.mean[c * grid->count + i];
            learnt[j] += reference.mean[c * grid->count + i];
            if (c != ALPHA_CHANNEL)
                peak[j] = max_real(peak[j], max_real(frame.moments.mean[c * grid->count + i],
                                                     reference.mean[c * grid->count + i]));
        }
    FOR_SAMPLE (sample, j, i) {
        const float gain = current[j] / max_real(learnt[j], MEAN_OFFSET);
        const float variance = frame.moments.variance[i] + gain * gain * reference.variance[i];
        const float residual = variance - 2 * gain * frame.covariance[i];
        const float similarity = 1 - residual / (variance + 1);
        const float tolerance =
            INLIER_NOISE_RATIO * (noise.texture[i] + 1) +
            (peak[j] > MAX_MEAN - CLIP_LEVELS ? 1 : INLIER_VARIANCE_FRACTION) * variance;
        visible[j] = frame.visible[i];
        prior[j] = square(visible[j]) *
                   clamp((similarity - INLIER_SIMILARITY) / (1 - INLIER_SIMILARITY), prior[j], 1);
        inlier[j] = prior[j] / (1 + square(residual / tolerance));
        precision[j] = 1 / (noise.luma[i] + SOLVE_NOISE_FLOOR);
    }
    const float mean_inlier = otd_sum_groups(inlier, sample->size) /
                              (otd_sum_groups(visible, sample->size) + DENORMAL_GUARD);
    args->illumination->confidence = min_real(square(mean_inlier / CONFIDENT_INLIER_WEIGHT), 1);
    return otd_sum_groups(prior, sample->size) >= MIN_SOLVE_CELLS;
}

static void gather_planes(const otd_grid *grid, const otd_sample *sample, const float *planes,
                          int count, float *to) {
    for (int plane = 0; plane < count; plane++, planes += grid->count)
        for (int n = 0; n < sample->size / CELLS_PER_GROUP; n++, to += CELLS_PER_GROUP)
            memcpy(to, planes + sample->groups[n].cells.start, CELLS_PER_GROUP * sizeof *to);
}

void otd_estimate_illumination(const otd_illumination_args *args) {
    const otd_grid *grid = &args->context->grid;
    const otd_basis *basis = &args->background->basis;
    otd_illumination *illumination = args->illumination;
    float peak[SAMPLE_CELLS], precision[SAMPLE_CELLS], *means = illumination->scratch;
    const int is_solvable = weigh_cells(args, peak, precision);
    gather_planes(grid, args->sample, basis->columns, basis->rank * grid->channels,
                  illumination->sampled_basis);
    gather_planes(grid, args->sample, args->measured->moments.mean, grid->channels, means);
    illumination->fit = otd_solve_illumination(&(otd_illumination_problem){
        .size = args->sample->size,
        .channels = grid->channels,
        .rank = basis->rank,
        .basis = illumination->sampled_basis,
        .observed = means,
        .previous_coefficients = basis->coefficients,
        .inlier = illumination->inlier,
        .peak = peak,
        .precision = precision,
        .confidence = is_solvable ? illumination->confidence : 0,
        .scratch = means + SAMPLE_CELLS * grid->channels,
    });
}
