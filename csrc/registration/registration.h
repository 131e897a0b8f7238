/* Stage: estimates the homography from the reference to the frame, for both jitter and pans. */
#ifndef OTD_REGISTRATION_H
#define OTD_REGISTRATION_H

#include "features/sample.h"
#include "registration/fit.h"
#include "registration/pyramid.h"

/* A low quantile over the sampled cells of 1 - correlation^2 between frame and reference: 0 to 1.
 * Insensitive to objects, and sensitive to small camera motion. */
float otd_compute_decorrelation(const otd_background_model *background,
                                const otd_frame_moments *measured, const otd_sample *sample);

typedef struct {
    const otd_context *context;
    const otd_background_model *background;
    const otd_input *input;
    const otd_pyramid *frame;
    const otd_pyramid *reference; /* scratch */
} otd_registration_args;

otd_motion otd_register_frame(const otd_registration_args *args);

#endif
