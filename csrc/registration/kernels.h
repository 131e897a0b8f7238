/* The kernels of registration.inl. */
#ifndef OTD_REGISTRATION_KERNELS_H
#define OTD_REGISTRATION_KERNELS_H

#include "registration/patch.h"
#include "registration/warp.h"

typedef struct otd_registration_kernels {
    /* Any window. May write up to PIXELS_PER_CHUNK bytes past each row. */
    void (*warp)(const otd_plane *from, const otd_warp *warp, otd_window pixels, uint8_t *to,
                 ptrdiff_t stride);
    void (*extract_grey)(const uint8_t *from, int channels, int width, uint8_t *to); /* any width */
    void (*extract_patch)(const uint8_t *from, ptrdiff_t stride, otd_patch *patch);
    /* The sums of the interpolated frame f, of f f, and of f times each of the patch's terms. */
    void (*correlate)(const uint8_t *from, ptrdiff_t stride, otd_point fraction,
                      const otd_patch *patch, int32_t sums[5]);
} otd_registration_kernels;

#endif
