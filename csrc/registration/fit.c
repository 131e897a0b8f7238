#include "registration/fit.h"

#include <math.h>

#include "linalg/subspace.h"
#include "parameters.h"

#define PARAMETER_COUNT 8
#define MAX_HYPOTHESES 24
#define REFINEMENT_ITERATIONS 4

/* The squared reprojection error in units of `tolerance`, under the match's precision matrix. */
static float compute_error(const otd_matches *set, const otd_match *m, otd_point position) {
    const float dx = m->to.x - position.x, dy = m->to.y - position.y;
    return (m->xx * dx * dx + 2 * m->xy * dx * dy + m->yy * dy * dy) / square(set->tolerance);
}

static float get_inlier_weight(float error) { return 1 / square(1 + error); }

static float compute_consensus(const otd_matches *set, const otd_homography *view) {
    float total = 0;
    for (const otd_match *m = set->matches; m < set->matches + set->count; m++)
        total += get_inlier_weight(compute_error(set, m, otd_map(view, m->from)));
    return total;
}

/* `guess`, followed by the similarity transform that fits matches a and b exactly. */
static otd_homography create_hypothesis(const otd_homography *guess, const otd_match *a,
                                        const otd_match *b) {
    const otd_point p = otd_map(guess, a->from), q = otd_map(guess, b->from);
    const double ux = q.x - p.x, uy = q.y - p.y, vx = b->to.x - a->to.x, vy = b->to.y - a->to.y;
    const double norm = ux * ux + uy * uy;
    const double c = norm > 1 ? (ux * vx + uy * vy) / norm : 1,
                 s = norm > 1 ? (ux * vy - uy * vx) / norm : 0;
    return otd_compose((otd_homography){{c, -s, a->to.x - c * p.x + s * p.y, s, c,
                                         a->to.y - s * p.x - c * p.y, 0, 0, 1}},
                       *guess);
}

/* One robustly weighted Gauss-Newton step, for an incremental homography that follows `view`, in
 * coordinates from -1 to 1. The ridge damps the parameters that the matches do not constrain. */
static otd_homography refine_view(const otd_matches *set, const otd_grid *grid,
                                  otd_homography view) {
    const double radius = max_int(grid->width, grid->height) / 2.0;
    const otd_homography to_pixels = {
        {radius, 0, grid->width / 2.0, 0, radius, grid->height / 2.0, 0, 0, 1}};
    const int rows = 2 * set->count;
    double design[2 * MAX_MATCHES * PARAMETER_COUNT], target[2 * MAX_MATCHES],
        factor[PARAMETER_COUNT * PARAMETER_COUNT], delta[PARAMETER_COUNT];
    for (int n = 0; n < set->count; n++) {
        const otd_match *m = set->matches + n;
        const otd_point position = otd_map(&view, m->from);
        const double x = (position.x - to_pixels.m[2]) / radius,
                     y = (position.y - to_pixels.m[5]) / radius;
        const double row_x[PARAMETER_COUNT + 1] = {
            1, 0, x, y, 0, 0, x * x, x * y, (m->to.x - position.x) / radius};
        const double row_y[PARAMETER_COUNT + 1] = {
            0, 1, 0, 0, x, y, x * y, y * y, (m->to.y - position.y) / radius};
        /* The Cholesky factor of the match's weights. */
        const double sqrt_weight = 1 / (1 + compute_error(set, m, position)),
                     a = sqrt(m->xx + DENORMAL_GUARD), b = m->xy / a;
        const double c = sqrt(fmax(m->yy - b * b, 0));
        for (int k = 0; k <= PARAMETER_COUNT; k++) {
            double *to = (k < PARAMETER_COUNT ? design + k * rows : target) + 2 * n;
            to[0] = sqrt_weight * (a * row_x[k] + b * row_y[k]), to[1] = sqrt_weight * c * row_y[k];
        }
    }
    if (otd_factor_normal_f64(rows, PARAMETER_COUNT, design, rows, HOMOGRAPHY_RIDGE, factor))
        return view;
    otd_solve_normal_f64(rows, PARAMETER_COUNT, design, rows, factor, target, delta);
    const otd_homography step = {{1 + delta[2], delta[3], delta[0], delta[4], 1 + delta[5],
                                  delta[1], -delta[6], -delta[7], 1}};
    return otd_compose(otd_compose(to_pixels, otd_compose(step, otd_invert(to_pixels))), view);
}

static float compute_variance(otd_point_sums s) {
    return (s.squares - (square(s.x) + square(s.y)) / (s.weight + DENORMAL_GUARD)) /
           (s.weight + DENORMAL_GUARD);
}

/* Sets `found` and `moved` from the inliers. Inliers that are clustered lie on an object. */
static void validate_motion(const otd_matches *set, const otd_grid *grid,
                            const otd_homography *previous_view, otd_motion *motion) {
    otd_point_sums inliers = {0};
    float error = 0, previous_error = 0;
    for (const otd_match *m = set->matches; m < set->matches + set->count; m++) {
        const float match_error = compute_error(set, m, otd_map(&motion->view, m->from)),
                    weight = get_inlier_weight(match_error);
        otd_add_point(&inliers, m->from, weight);
        error += weight * match_error,
            previous_error += weight * compute_error(set, m, otd_map(previous_view, m->from));
    }
    const float total = inliers.weight;
    motion->inlier_fraction = total / (float)max_int(set->attempted_count, 1);
    motion->found =
        total > MIN_INLIER_COUNT && motion->inlier_fraction > MIN_INLIER_FRACTION &&
        compute_variance(inliers) > MIN_INLIER_SPREAD * compute_variance(set->positions) &&
        otd_is_plausible(&motion->view, grid);
    motion->moved = motion->found &&
                    previous_error > MIN_MOTION_ERROR_RATIO * error + total * square(MIN_MOTION);
}

otd_motion otd_fit_motion(const otd_matches *set, const otd_grid *grid,
                          const otd_homography *previous_view, const otd_homography *guess) {
    otd_motion motion = {.view = *previous_view};
    if (set->count < MIN_INLIER_COUNT) return motion;
    /* If the camera was stationary, another hypothesis needs a much larger consensus. */
    float best_consensus = compute_consensus(set, previous_view) *
                           (otd_is_identity(previous_view) ? STATIONARY_PREFERENCE : 1);
    for (int n = 0; n <= MAX_HYPOTHESES && best_consensus < (float)set->count * 0.75f; n++) {
        const int a = n * 37 % set->count,
                  b = (a + set->count / 3 + n * 11 % (set->count / 3 + 1)) % set->count;
        const otd_homography view =
            n ? create_hypothesis(guess, set->matches + a, set->matches + b) : *guess;
        const float consensus = compute_consensus(set, &view);
        if (consensus > best_consensus) best_consensus = consensus, motion.view = view;
    }
    for (int iteration = 0; iteration < REFINEMENT_ITERATIONS; iteration++)
        motion.view = refine_view(set, grid, motion.view);
    validate_motion(set, grid, previous_view, &motion);
    if (!motion.moved) motion.view = *previous_view;
    return motion;
}
