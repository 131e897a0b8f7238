/* Checks that the robust solve recovers a known illumination with up to half of the cells occluded.
 */
#include <math.h>

#include "check.h"
#include "illumination/solve.h"

#define TRIALS 48
#define RANK 3
#define CELLS SAMPLE_CELLS
#define MAX_ROWS (3 * CELLS)
#define NOISE 1.0f /* levels, at most */

typedef struct {
    int channels, rows;
    float basis[RANK * MAX_ROWS];
    float background[MAX_ROWS], observed[MAX_ROWS]; /* without and with objects */
} test_scene;

static const float PREVIOUS_COEFFICIENTS[RANK] = {1, 0, 0};

static float reconstruct_level(const test_scene *scene, const float *coefficients, int row) {
    float level = 0;
    for (int n = 0; n < RANK; n++) level += scene->basis[n * scene->rows + row] * coefficients[n];
    return level;
}

/* The basis is daylight and a lamp at each end. The new illumination is a mix of them, with a tint
 * and haze if `is_outside_basis`. */
static void generate_scene(test_scene *scene, int occluded_eighths, int is_outside_basis) {
    scene->channels = seed % 2 ? 3 : 1, scene->rows = scene->channels * CELLS;
    float light[RANK];
    for (int n = 0; n < RANK; n++) light[n] = n ? real(0, 0.25f) : real(0.75f, 1.1f);
    for (int c = 0; c < scene->channels; c++) {
        const float tint = is_outside_basis ? real(0.9f, 1.05f) : 1,
                    haze = is_outside_basis ? real(0, 8) : 0;
        for (int j = 0, row = c * CELLS; j < CELLS; j++, row++) {
            const float albedo = real(30, 160), position = (float)j / CELLS;
            scene->basis[row] = albedo;
            scene->basis[scene->rows + row] = albedo * square(position);
            scene->basis[2 * scene->rows + row] = albedo * square(1 - position);
            scene->background[row] = haze + tint * reconstruct_level(scene, light, row);
            scene->observed[row] = j % 8 < occluded_eighths
                                       ? real(MEAN_OFFSET, MAX_MEAN)
                                       : scene->background[row] + real(-NOISE, NOISE);
        }
    }
}

static otd_illumination_fit solve_scene(const test_scene *scene, float confidence) {
    float ones[CELLS], peak[CELLS] = {0};
    for (int j = 0; j < CELLS; j++) ones[j] = 1;
    for (int row = 0; row < scene->rows; row++)
        peak[row % CELLS] = max_real(peak[row % CELLS], scene->observed[row]);
    float *scratch = zeros((RANK + SOLVER_SCRATCH_VECTORS) * scene->rows, sizeof *scratch);
    const otd_illumination_fit fit = otd_solve_illumination(
        &(otd_illumination_problem){.size = CELLS,
                                    .channels = scene->channels,
                                    .rank = RANK,
                                    .basis = scene->basis,
                                    .observed = scene->observed,
                                    .previous_coefficients = PREVIOUS_COEFFICIENTS,
                                    .inlier = ones,
                                    .peak = peak,
                                    .precision = ones,
                                    .confidence = confidence,
                                    .scratch = scratch});
    free(scratch);
    return fit;
}

/* The mean absolute error in levels, including the occluded cells. */
static float compute_mean_error(const test_scene *scene, const otd_illumination_fit *fit,
                                const float *levels) {
    float total = 0;
    for (int row = 0; row < scene->rows; row++)
        total += fabsf(otd_apply_tone_curve(fit->tone[row / CELLS],
                                            reconstruct_level(scene, fit->coefficients, row)) -
                       levels[row]);
    return total / (float)scene->rows;
}

static float compute_true_change(const test_scene *scene) {
    float change = 0, total = 0;
    for (int row = 0; row < scene->rows; row++)
        change += fabsf(scene->background[row] - scene->basis[row]), total += scene->basis[row];
    return change / total;
}

int main(void) {
    static test_scene scene;
    float max_error = 0;
    for (int occluded_eighths = 0; occluded_eighths <= 4; occluded_eighths++)
        for (reseed(0); seed < TRIALS; reseed(seed + 1)) {
            const int is_outside_basis = seed % 4 >= 2;
            generate_scene(&scene, occluded_eighths, is_outside_basis);
            const otd_illumination_fit fit = solve_scene(&scene, 1),
                                       frozen = solve_scene(&scene, 0);
            const float error = compute_mean_error(&scene, &fit, scene.background);
            CHECK(error < (is_outside_basis ? 3 : NOISE / 2)); /* the ridge biases the tone curve */
            CHECK(fabsf(fit.change - compute_true_change(&scene)) < 0.02f);
            CHECK(compute_mean_error(&scene, &frozen, scene.basis) < 0.01f &&
                  frozen.change < 1e-4f);
            max_error = max_real(max_error, error);
        }
    printf("maximum illumination error: %.2f levels\n", max_error);
    return 0;
}
