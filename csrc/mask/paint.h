/* Stage: writes the caller's mask. No other stage depends on it. */
#ifndef OTD_PAINT_H
#define OTD_PAINT_H

#include "mask/pixels.h"

typedef struct {
    const otd_context *context;
    const otd_pixel_masks *masks;
    const otd_aligned_frame *frame;
    const otd_image *image;
    const otd_image *known, *roi; /* either may be NULL */
    const otd_plane *scratch;     /* of the grid's size, for a warped frame */
    const otd_image *mask;        /* its pixels are the output */
} otd_paint_args;

void otd_paint_mask(const otd_paint_args *args);

#endif
