/* Learning the basis L: the paper's update (eq. 12 and 14), and its orthogonalisation. */
#include <math.h>

#include "linalg/subspace.h"
#include "image/flags.h"
#include "platform/blas.h"
#include "update/update.h"
#include "parameters.h"

#define ORTHOGONALIZATION_PERIOD 64 /* frames between two steps of Gram-Schmidt */
#define PI 3.14159265f

static ptrdiff_t get_column_length(const otd_grid *grid) {
    return (ptrdiff_t)grid->count * grid->channels;
}

/* The first column is the reference. The others start as changes that a tone curve can cancel:
 * tints, then cosines of the level. So corrections to the basis also hold for occluded cells. All
 * entries are about 1, so that coefficients are in levels. */
void otd_initialize_basis(const otd_grid *grid, otd_background_model *background) {
    const otd_basis *basis = &background->basis;
    const ptrdiff_t length = get_column_length(grid);
    const float *observation_count = background->noise.observation_count,
                *means = background->reference.moments.mean;
    const otd_span all = {0, grid->count};
    double energy = square(MEAN_OFFSET), cell_count = 1;
    for (int i = 0; i < grid->count; i++)
        if (observation_count[i] > 0)
            energy += square(otd_compute_luma(grid->channels, means, grid->count, i)), cell_count++;
    const float level = (float)sqrt(energy / cell_count);
    for (int column = 0; column < basis->rank; column++)
        for (int c = 0; c < grid->channels; c++) {
            const float *mean = means + (ptrdiff_t)c * grid->count;
            float *entries = basis->columns + column * length + (ptrdiff_t)c * grid->count;
            const float tint = cosf(PI * (float)(column % grid->channels) * ((float)c + 0.5f) /
                                    (float)grid->channels);
            const int power = column / grid->channels;
            if (power < 2)
                FOR_SPAN (all, i)
                    entries[i] =
                        observation_count[i] > 0 ? tint * (power ? 1 : mean[i] / level) : 0;
            else
                for (int i = 0; i < grid->count; i++)
                    entries[i] = observation_count[i] > 0
                                     ? tint * cosf(PI * (float)(power - 1) * mean[i] / MAX_MEAN)
                                     : 0;
        }
    memset(basis->coefficients, 0, (size_t)basis->rank * sizeof(float));
    memset(basis->moments, 0, (size_t)basis->rank * basis->rank * sizeof(float));
    basis->coefficients[0] = level;
    basis->moments[0] = square(level);
}

/* Sets the rows of absorbed cells to the sample's mean row, scaled to their new means. */
static void absorb_cells(const otd_update_args *args) {
    const otd_grid *grid = &args->features->context->grid;
    const otd_basis *basis = &args->background->basis;
    const otd_span span = otd_window_span(grid);
    const int size = args->features->sample->size;
    if (otd_next_flag(args->buffers->absorbed, span.start, span.end) == span.end) return;
    if (size == 0) {
        otd_initialize_basis(grid, args->background);
        return;
    }
    float mean_entries[OTD_MAX_CHANNELS][OTD_MAX_RANK], level[OTD_MAX_CHANNELS] = {0};
    for (int c = 0; c < grid->channels; c++)
        for (int column = 0; column < basis->rank; column++) {
            const float *sampled =
                args->features->illumination->sampled_basis + (column * grid->channels + c) * size;
            mean_entries[c][column] = otd_sum_groups(sampled, size) / (float)size;
            level[c] += mean_entries[c][column] * basis->coefficients[column];
        }
    FOR_FLAGGED (args->buffers->absorbed, span, i)
        for (int c = 0; c < grid->channels; c++) {
            const ptrdiff_t entry = (ptrdiff_t)c * grid->count + i;
            const float ratio =
                args->background->reference.moments.mean[entry] / max_real(level[c], 0.5f);
            for (int column = 0; column < basis->rank; column++)
                basis->columns[column * get_column_length(grid) + entry] =
                    ratio * mean_entries[c][column];
        }
}

/* One step of Gram-Schmidt. r and A change with L, so L r does not. */
static void orthogonalize_column(const otd_basis *basis, int length, int column,
                                 float *projection) {
    const int rank = basis->rank;
    float *entries = basis->columns + (ptrdiff_t)column * length;
    float factor[OTD_MAX_RANK * OTD_MAX_RANK], weights[OTD_MAX_RANK], norm, first_norm;
    /* The first column's squared norm is about the number of initialised entries. */
    if (otd_factor_normal_f32(length, 1, basis->columns, length, 1, &first_norm)) return;
    if (otd_factor_normal_f32(length, column, basis->columns, length, 0.01f * square(first_norm),
                              factor))
        return;
    otd_solve_normal_f32(length, column, basis->columns, length, factor, entries, weights);
    otd_reconstruct_f32(length, column, basis->columns, length, weights, projection);
    for (int i = 0; i < length; i++) entries[i] -= projection[i];
    const float scale = otd_factor_normal_f32(length, 1, entries, length, 1, &norm)
                            ? 1
                            : max_real(norm / first_norm, 0.5f);
    for (int i = 0; i < length; i++) entries[i] *= 1 / scale;

    /* r becomes T r and A becomes T A T', where T is the identity but for this column. */
    weights[column] = scale - 1;
    float *r = basis->coefficients, *a = basis->moments;
    for (int i = 0; i <= column; i++) r[i] += weights[i] * r[column];
    for (int j = 0; j < rank; j++)
        for (int i = 0; i <= column; i++) a[j * rank + i] += weights[i] * a[j * rank + column];
    for (int j = 0; j < rank; j++)
        for (int i = 0; i <= column; i++) a[i * rank + j] += weights[i] * a[column * rank + j];
}

float otd_update_coefficients(const otd_update_args *args, float *gain) {
    const otd_basis *basis = &args->background->basis;
    const int rank = basis->rank;
    float factor[OTD_MAX_RANK * OTD_MAX_RANK], trace = 0, leverage = 0;
    memcpy(basis->coefficients, args->features->illumination->fit.coefficients,
           (size_t)rank * sizeof(float));
    otd_accumulate_f32(rank, basis->moments, basis->coefficients,
                       1 - args->features->context->schedule.rate);
    memcpy(factor, basis->moments, (size_t)(rank * rank) * sizeof(float));
    memset(gain, 0, (size_t)rank * sizeof(float));
    for (int i = 0; i < rank; i++) trace += basis->moments[i * (rank + 1)];
    /* The ridge stays above the rounding error of A. */
    if (otd_factor_f32(rank, factor, BASIS_RIDGE + 1e-6f * trace)) return 0;
    memcpy(gain, basis->coefficients, (size_t)rank * sizeof(float));
    otd_solve_f32(rank, factor, gain);
    for (int i = 0; i < rank; i++) leverage += gain[i] * basis->coefficients[i];
    return leverage;
}

/* The exact minimiser of eq. 14 is a step of rank one: L += residual gain'. */
void otd_update_basis(const otd_update_args *args, const otd_update_rates *rates,
                      const float *gain) {
    const otd_context *context = args->features->context;
    const otd_grid *grid = &context->grid;
    const otd_basis *basis = &args->background->basis;
    const ptrdiff_t length = get_column_length(grid);
    for (int row = grid->window.top; row < grid->window.bottom; row++) {
        const otd_span span = otd_row_span(grid, row);
        for (int c = 0; c < grid->channels && otd_is_row_due(rates, row); c++) {
            float *entries = basis->columns + (ptrdiff_t)c * grid->count + span.start;
            context->kernels->update->compute_basis_residual(args, c, span,
                                                             args->buffers->residual);
            for (int n = 0; n < basis->rank; n++)
                otd_saxpy(span.end - span.start, (float)rates->period * gain[n],
                          args->buffers->residual, entries + n * length);
        }
    }
    absorb_cells(args);

    const uint32_t frames = args->background->state.frames;
    if (frames % ORTHOGONALIZATION_PERIOD || basis->rank == 1) return;
    /* Nothing reads the expected means after this, so they serve as scratch memory. */
    orthogonalize_column(basis, (int)length,
                         1 + (int)(frames / ORTHOGONALIZATION_PERIOD % (uint32_t)(basis->rank - 1)),
                         args->features->features->expected);
}
