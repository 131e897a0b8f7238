/* Projective maps of the plane. Pixel (x, y) has its centre at the point (x, y). */
#ifndef OTD_HOMOGRAPHY_H
#define OTD_HOMOGRAPHY_H

#include "image/grid.h"

typedef struct {
    float x, y;
} otd_point;

/* Row-major. */
typedef struct {
    double m[9];
} otd_homography;

static inline otd_homography otd_translation(double x, double y) {
    return (otd_homography){{1, 0, x, 0, 1, y, 0, 0, 1}};
}

static inline otd_homography otd_identity(void) { return otd_translation(0, 0); }

/* Maps the pixels of an image to those of one `factor` times as large. */
static inline otd_homography otd_enlargement(double factor) {
    return (otd_homography){{factor, 0, (factor - 1) / 2, 0, factor, (factor - 1) / 2, 0, 0, 1}};
}

static inline otd_point otd_map(const otd_homography *h, otd_point p) {
    const double *m = h->m, scale = 1 / (m[6] * p.x + m[7] * p.y + m[8]);
    return (otd_point){(float)((m[0] * p.x + m[1] * p.y + m[2]) * scale),
                       (float)((m[3] * p.x + m[4] * p.y + m[5]) * scale)};
}

int otd_is_identity(const otd_homography *h);

/* First b, then a. */
otd_homography otd_compose(otd_homography a, otd_homography b);
otd_homography otd_invert(otd_homography h);

/* The same motion, in the pixels of an image `factor` times as large. */
otd_homography otd_enlarge(otd_homography h, double factor);

/* The maximum displacement of a corner of the grid, in pixels. */
float otd_displacement(const otd_homography *h, const otd_grid *grid);

/* The maximum gradient of the motion along the grid's edges, in pixels per pixel. */
float otd_compute_strain(const otd_homography *h, const otd_grid *grid);

/* Whether `h` is finite, with plausible perspective, strain and displacement. */
int otd_is_plausible(const otd_homography *h, const otd_grid *grid);

#endif
