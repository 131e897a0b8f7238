#include "image/homography.h"

#include <math.h>

int otd_is_identity(const otd_homography *h) {
    const otd_homography identity = otd_identity();
    for (int i = 0; i < 9; i++)
        if (h->m[i] != identity.m[i]) return 0;
    return 1;
}

static otd_homography normalize(otd_homography h) {
    for (int i = 0; i < 9; i++) h.m[i] /= h.m[8];
    return h;
}

otd_homography otd_compose(otd_homography a, otd_homography b) {
    otd_homography product = {{0}};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            for (int k = 0; k < 3; k++)
                product.m[3 * row + column] += a.m[3 * row + k] * b.m[3 * k + column];
    return normalize(product);
}

/* The adjugate, since scale does not matter. */
otd_homography otd_invert(otd_homography h) {
    otd_homography inverse;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            const double *a = h.m + (column + 1) % 3 * 3, *b = h.m + (column + 2) % 3 * 3;
            const int i = (row + 1) % 3, j = (row + 2) % 3;
            inverse.m[3 * row + column] = a[i] * b[j] - a[j] * b[i];
        }
    return normalize(inverse);
}

otd_homography otd_enlarge(otd_homography h, double factor) {
    if (otd_is_identity(&h)) return h;
    return otd_compose(otd_enlargement(factor), otd_compose(h, otd_enlargement(1 / factor)));
}

static otd_point get_corner(const otd_grid *grid, int n) {
    return (otd_point){(float)(n % 2 * grid->width), (float)(n / 2 * grid->height)};
}

static otd_point get_motion_vector(const otd_homography *h, otd_point from) {
    const otd_point to = otd_map(h, from);
    return (otd_point){to.x - from.x, to.y - from.y};
}

static float compute_length(float x, float y) { return sqrtf(x * x + y * y); }

float otd_displacement(const otd_homography *h, const otd_grid *grid) {
    float max_distance = 0;
    for (int n = 0; n < 4; n++) {
        const otd_point motion = get_motion_vector(h, get_corner(grid, n));
        max_distance = max_real(max_distance, compute_length(motion.x, motion.y));
    }
    return max_distance;
}

float otd_compute_strain(const otd_homography *h, const otd_grid *grid) {
    static const int edges[4][2] = {{0, 1}, {2, 3}, {0, 2}, {1, 3}};
    float strain = 0;
    for (int n = 0; n < 4; n++) {
        const otd_point a = get_motion_vector(h, get_corner(grid, edges[n][0]));
        const otd_point b = get_motion_vector(h, get_corner(grid, edges[n][1]));
        const float length = (float)(n < 2 ? grid->width : grid->height);
        strain = max_real(strain, compute_length(a.x - b.x, a.y - b.y) / length);
    }
    return strain;
}

int otd_is_plausible(const otd_homography *h, const otd_grid *grid) {
    const double perspective = fabs(h->m[6]) * grid->width + fabs(h->m[7]) * grid->height;
    for (int i = 0; i < 9; i++)
        if (!isfinite(h->m[i])) return 0;
    return h->m[8] == 1 && perspective < 0.25 && otd_compute_strain(h, grid) < 0.4f &&
           otd_displacement(h, grid) < (float)(grid->width + grid->height);
}
