#include "registration/patch.h"

#include <math.h>
#include "parameters.h"
#include "registration/kernels.h"

#define PATCH_AREA (PATCH_WIDTH * PATCH_HEIGHT)

static float compute_covariance(int32_t products, int32_t a, int32_t b) {
    return (float)((int64_t)products * PATCH_AREA - (int64_t)a * b) *
           (1.0f / (PATCH_AREA * PATCH_AREA));
}

otd_patch_match otd_find_patch(const otd_kernels *kernels, const otd_patch *patch,
                               const otd_plane *frame, otd_point start, int max_iterations) {
    enum { V, VV, X, XV, XX, Y, YV, YX, YY };
    enum { F, FF, FV, FX, FY };
    const int32_t *p = patch->sums;
    const float variance = compute_covariance(p[VV], p[V], p[V]) + PATCH_NOISE;
    const float xv = compute_covariance(p[XV], p[X], p[V]) / 2,
                yv = compute_covariance(p[YV], p[Y], p[V]) / 2;
    const float xx = compute_covariance(p[XX], p[X], p[X]) / 4,
                yy = compute_covariance(p[YY], p[Y], p[Y]) / 4;
    const float xy = compute_covariance(p[YX], p[Y], p[X]) / 4,
                ridge = PATCH_RIDGE * (xx + yy) + DENORMAL_GUARD;
    const float determinant = (xx + ridge) * (yy + ridge) - xy * xy;
    const float max_eigenvalue =
        (xx + yy) / 2 + sqrtf(square(xx - yy) / 4 + xy * xy) + DENORMAL_GUARD;

    otd_patch_match match = {start, 0, xx / max_eigenvalue, xy / max_eigenvalue,
                             yy / max_eigenvalue};
    for (int iteration = 0; iteration < max_int(max_iterations, 1); iteration++) {
        const otd_point position = match.corner;
        match.correlation = 0;
        if (!(position.x >= 0 && position.x < (float)(frame->width - PATCH_WIDTH) &&
              position.y >= 0 && position.y < (float)(frame->height - PATCH_HEIGHT)))
            break;
        const int left = (int)position.x, top = (int)position.y;
        int32_t f[5];
        kernels->registration->correlate(
            otd_plane_at(frame, left, top), frame->stride,
            (otd_point){position.x - (float)left, position.y - (float)top}, patch, f);
        /* One over the gain, which includes the frame's two fraction bits. */
        const float scale =
            sqrtf(variance / (compute_covariance(f[FF], f[F], f[F]) + 16 * PATCH_NOISE));
        match.correlation = scale * compute_covariance(f[FV], f[F], p[V]) / variance;
        if (!max_iterations) break;
        const float ex = scale * compute_covariance(f[FX], f[F], p[X]) / 2 - match.correlation * xv;
        const float ey = scale * compute_covariance(f[FY], f[F], p[Y]) / 2 - match.correlation * yv;
        const float dx = clamp(((yy + ridge) * ex - xy * ey) / determinant, -2, 2);
        const float dy = clamp(((xx + ridge) * ey - xy * ex) / determinant, -2, 2);
        match.corner = (otd_point){position.x - dx, position.y - dy};
        if (dx * dx + dy * dy < 0.003f) break;
    }
    /* A linear ramp correlates at any offset, so its variance is discounted. */
    const float ramp_variance =
        (square((float)p[X] * PATCH_WIDTH) + square((float)p[Y] * PATCH_HEIGHT)) /
        (48 * PATCH_AREA * PATCH_AREA);
    match.correlation =
        max_real(1 - (1 - match.correlation) / max_real(1 - ramp_variance / variance, 0.01f), 0);
    return match;
}
