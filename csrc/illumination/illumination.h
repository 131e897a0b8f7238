/* Stage: the frame's illumination, which is the low-rank part of the decomposition. */
#ifndef OTD_ILLUMINATION_H
#define OTD_ILLUMINATION_H

#include "features/sample.h"
#include "illumination/solve.h"

typedef struct {
    float inlier[SAMPLE_CELLS]; /* 0 to 1: the weight with which a sampled cell is background */
    float confidence;           /* 0 to 1: that enough cells are inliers */
    otd_illumination_fit fit;
    float *sampled_basis; /* the rows of L in the sample, column by column */
    float *scratch;       /* ILLUMINATION_SCRATCH values */
} otd_illumination;

#define ILLUMINATION_SCRATCH(channels, rank)                                                       \
    (SAMPLE_CELLS * (channels) * ((rank) + SOLVER_SCRATCH_VECTORS + 1))

typedef struct {
    const otd_context *context;
    const otd_background_model *background;
    const otd_frame_moments *measured;
    const otd_sample *sample;
    otd_illumination *illumination;
} otd_illumination_args;

void otd_estimate_illumination(const otd_illumination_args *args);

#endif
