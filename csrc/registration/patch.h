/* Lucas-Kanade tracking of a reference patch in the frame, invariant to gain and offset. */
#ifndef OTD_PATCH_H
#define OTD_PATCH_H

#include "image/homography.h"
#include "runtime/context.h"

#define PATCH_WIDTH 16
#define PATCH_HEIGHT 12

typedef struct {
    int16_t terms[3][PATCH_HEIGHT * PATCH_WIDTH]; /* level v, and twice its gradients x and y */
    int32_t sums[9];                              /* of v, vv; x, xv, xx; y, yv, yx, yy */
} otd_patch;

typedef struct {
    otd_point corner;  /* in the frame */
    float correlation; /* 0 to 1; 0 if the patch is out of the frame */
    float xx, xy, yy;  /* the structure tensor over its larger eigenvalue: rank 1 on an edge */
} otd_patch_match;

/* Iterates from `start`. If `max_iterations` is 0, only computes the correlation there. */
otd_patch_match otd_find_patch(const otd_kernels *kernels, const otd_patch *patch,
                               const otd_plane *frame, otd_point start, int max_iterations);

#endif
