#include "illumination/solve.h"

#include <math.h>

#include "linalg/subspace.h"
#include "linalg/quantile.h"
#include "parameters.h"

#define MAX_ITERATIONS 4
#define TONE_TERMS 3
#define MID_LEVEL 128.0f

/* Vectors with one value per row of the problem. */
typedef struct {
    int rows;
    float *previous_fit, *fit; /* L r, for the last frame's r and for this one's */
    float *expected;           /* the fit under the tone curves */
    float *sqrt_weight, *target;
    float *design;      /* rows by terms */
    float total_weight; /* the ridges are fractions of this */
} solver_state;

/* Squared Cauchy weights. A low quantile of the errors sets their width, so changed cells are
 * rejected even if they are the majority. */
static void update_weights(const otd_illumination_problem *problem, solver_state *solver) {
    const int n = problem->size;
    const float clip_level = MAX_MEAN - CLIP_LEVELS;
    float error[SAMPLE_CELLS] = {0}, weight[SAMPLE_CELLS];
    for (int c = 0; c < problem->channels; c++)
        for (int j = 0; j < n; j++)
            error[j] += square(problem->observed[c * n + j] - solver->expected[c * n + j]) *
                        problem->precision[j];
    for (int j = 0; j < n; j++)
        weight[j] = problem->inlier[j] * (problem->peak[j] > clip_level ? OUTLIER_WEIGHT : 1);
    const float width = ROBUST_WIDTH * otd_compute_quantile(error, weight, n, ROBUST_QUANTILE, 0) +
                        (float)problem->channels / SOLVE_NOISE_FLOOR;

    for (int j = 0; j < n; j++)
        weight[j] = sqrtf(problem->inlier[j] * problem->precision[j]) * width / (width + error[j]);
    for (int j = 0; j < n; j++) error[j] = square(weight[j]);
    solver->total_weight = otd_sum_groups(error, n) / max_real(problem->confidence, 1e-9f);
    /* A clipped value is a lower bound: it has weight only while the fit is below it. */
    for (int c = 0; c < problem->channels; c++)
        for (int j = 0, index = c * n; j < n; j++, index++) {
            const float if_clipped = solver->expected[index] < clip_level ? 0.5f : OUTLIER_WEIGHT;
            solver->sqrt_weight[index] =
                weight[j] * (problem->observed[index] < clip_level ? 1 : if_clipped);
        }
}

/* Solves eq. 9 for `design` and `target`. Leaves `solution` unchanged if the system is singular. */
static void solve_least_squares(const solver_state *solver, int rows, int terms, float ridge,
                                float *solution) {
    float factor[OTD_MAX_RANK * OTD_MAX_RANK];
    if (otd_factor_normal_f32(rows, terms, solver->design, rows,
                              ridge * solver->total_weight + 1e-20f, factor) == 0)
        otd_solve_normal_f32(rows, terms, solver->design, rows, factor, solver->target, solution);
}

/* The ridge regularises r towards the last frame's, so occluded illumination is retained. */
static void fit_coefficients(const otd_illumination_problem *problem, solver_state *solver,
                             float *coefficients) {
    for (int column = 0; column < problem->rank; column++) {
        float *to = solver->design + column * solver->rows;
        const float *from = problem->basis + column * solver->rows;
        for (int i = 0; i < solver->rows; i++) to[i] = from[i] * solver->sqrt_weight[i];
    }
    for (int i = 0; i < solver->rows; i++)
        solver->target[i] =
            (problem->observed[i] - solver->previous_fit[i]) * solver->sqrt_weight[i];
    float change[OTD_MAX_RANK] = {0};
    solve_least_squares(solver, solver->rows, problem->rank, COEFFICIENT_RIDGE, change);
    for (int i = 0; i < problem->rank; i++)
        coefficients[i] = problem->previous_coefficients[i] + change[i];
    otd_reconstruct_f32(solver->rows, problem->rank, problem->basis, solver->rows, coefficients,
                        solver->fit);
}

/* A quadratic, regularised towards the identity. Returns whether over 1/8 of the expected values
 * changed by more than a level. */
static int fit_tone_curve(const otd_illumination_problem *problem, solver_state *solver,
                          int channel, otd_tone_curve *tone) {
    const int n = problem->size, index = channel * n;
    const float *fit = solver->fit + index, *sqrt_weight = solver->sqrt_weight + index;
    for (int j = 0; j < n; j++) {
        const float level = fit[j] / MID_LEVEL;
        solver->design[j] = sqrt_weight[j];
        solver->design[n + j] = sqrt_weight[j] * level * TONE_GAIN_SCALE;
        solver->design[2 * n + j] = sqrt_weight[j] * level * level;
        solver->target[j] = sqrt_weight[j] * (problem->observed[index + j] - fit[j]);
    }
    float terms[TONE_TERMS] = {0};
    solve_least_squares(solver, n, TONE_TERMS, TONE_RIDGE, terms);
    const otd_tone_curve curve = {terms[0], 1 + terms[1] * TONE_GAIN_SCALE / MID_LEVEL,
                                  terms[2] / square(MID_LEVEL)};
    int changed_count = 0;
    for (int j = 0; j < n; j++) {
        const float expected = otd_apply_tone_curve(curve, fit[j]);
        changed_count += (sqrt_weight[j] > 0) & (fabsf(expected - solver->expected[index + j]) > 1);
        solver->expected[index + j] = expected;
    }
    *tone = curve;
    return changed_count > n / 8;
}

static float compute_relative_change(const solver_state *solver) {
    float change = 0, total = DENORMAL_GUARD;
    for (int i = 0; i < solver->rows; i += 5) {
        const float previous_fit = clamp(solver->previous_fit[i], MEAN_OFFSET, MAX_MEAN);
        change += fabsf(solver->expected[i] - previous_fit), total += previous_fit;
    }
    return change / total;
}

otd_illumination_fit otd_solve_illumination(const otd_illumination_problem *problem) {
    otd_illumination_fit result = {.tone = {{0, 1, 0}, {0, 1, 0}, {0, 1, 0}, {0, 1, 0}}};
    memcpy(result.coefficients, problem->previous_coefficients,
           (size_t)problem->rank * sizeof(float));
    if (problem->confidence == 0) return result;

    solver_state solver = {.rows = problem->size * problem->channels};
    float **vectors[] = {&solver.previous_fit, &solver.fit,    &solver.expected,
                         &solver.sqrt_weight,  &solver.target, &solver.design};
    for (size_t n = 0; n < sizeof vectors / sizeof *vectors; n++)
        *vectors[n] = problem->scratch + n * solver.rows;
    otd_reconstruct_f32(solver.rows, problem->rank, problem->basis, solver.rows,
                        problem->previous_coefficients, solver.previous_fit);
    memcpy(solver.expected, solver.previous_fit, (size_t)solver.rows * sizeof(float));
    for (int iteration = 0, has_changed = 1; iteration < MAX_ITERATIONS && has_changed;
         iteration++) {
        update_weights(problem, &solver);
        fit_coefficients(problem, &solver, result.coefficients);
        has_changed = 0;
        for (int c = 0; c < problem->channels; c++)
            has_changed |= fit_tone_curve(problem, &solver, c, &result.tone[c]);
    }
    result.change = compute_relative_change(&solver);
    return result;
}
