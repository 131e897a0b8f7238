/* The paper's robust solve for r (eq. 9 to 11), by reweighted least squares, and a tone curve per
 * channel for illumination outside the span of the basis. */
#ifndef OTD_SOLVE_H
#define OTD_SOLVE_H

#include "features/sample.h"

#define SOLVER_SCRATCH_VECTORS 8 /* in addition to a copy of the basis */

/* From the low-rank part to the expected background. */
typedef struct {
    float offset, gain, curvature;
} otd_tone_curve;

INLINE float otd_apply_tone_curve(otd_tone_curve tone, float level) {
    return clamp(tone.offset + level * (tone.gain + level * tone.curvature), MEAN_OFFSET, MAX_MEAN);
}

/* Row c * size + j of `observed`, and of each column of `basis`, is channel c of cell j. */
typedef struct {
    int size, channels, rank;
    const float *basis, *observed;          /* L and y */
    const float *previous_coefficients;     /* r of the last frame */
    const float *inlier, *peak, *precision; /* per cell: a weight, its brightest channel, 1/noise */
    float confidence;                       /* at 0 the coefficients are unchanged */
    float *scratch;                         /* rank + SOLVER_SCRATCH_VECTORS values per row */
} otd_illumination_problem;

typedef struct {
    float coefficients[OTD_MAX_RANK]; /* r */
    otd_tone_curve tone[OTD_MAX_CHANNELS];
    float change; /* mean relative change of illumination since the last frame */
} otd_illumination_fit;

otd_illumination_fit otd_solve_illumination(const otd_illumination_problem *problem);

#endif
