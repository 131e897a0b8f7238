/* Resampling an image through a homography. Each block is translated as a whole, which needs no
 * gathers. The block size bounds the error to 1/8 pixel, or 1/4 for nearest-neighbour sampling. */
#ifndef OTD_WARP_H
#define OTD_WARP_H

#include "image/homography.h"
#include "runtime/context.h"

#define WARP_BLOCK 64 /* the maximum block width, in pixels */

typedef enum { OTD_SAMPLE_BILINEAR, OTD_SAMPLE_NEAREST } otd_sampling;

typedef struct {
    otd_homography source; /* from output pixels to source positions */
    int block_width, block_height;
    otd_sampling sampling;
} otd_warp;

/* For plane p, which has `step` channels, of an image of the grid's size. */
otd_warp otd_plan_warp(const otd_homography *source, const otd_grid *grid, int p, int step,
                       otd_sampling sampling);

/* Fills `to`, which has the grid's size. The border of `from` is replicated. */
void otd_warp_buffer(const otd_context *context, const otd_pixel_buffer *from,
                     const otd_homography *source, const otd_pixel_buffer *to);

#endif
