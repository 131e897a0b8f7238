/* Transforms the whole background model: by a homography, or to another scale of values. */
#ifndef OTD_TRANSFORM_H
#define OTD_TRANSFORM_H

#include "runtime/context.h"
#include "model/background_model.h"

typedef struct {
    const otd_pixel_buffer *buffer; /* of the grid's size */
    int32_t *sources;               /* a plane */
    float *values;                  /* a plane */
} otd_warp_scratch;

/* `motion` maps the current reference's coordinates to the new reference's. */
void otd_warp_background(const otd_context *context, const otd_homography *motion,
                         otd_warp_scratch scratch, otd_background_model *background);

/* Converts a basis of means over every row of pixels to the grid's row_step, and computes the
 * reference's moments. */
void otd_subsample_background(const otd_context *context, otd_background_model *background);

void otd_rescale_background(const otd_context *context, otd_scale to,
                            otd_background_model *background);

#endif
