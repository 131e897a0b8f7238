/* The cells from which whole-frame quantities are estimated: camera motion, illumination, noise and
 * scene changes. They are spread evenly over what is visible, and differ from frame to frame. */
#ifndef OTD_SAMPLE_H
#define OTD_SAMPLE_H

#include "features/moments.h"

#define SAMPLE_GROUPS 24
#define SAMPLE_CELLS (SAMPLE_GROUPS * CELLS_PER_GROUP)

typedef struct {
    int size; /* in cells */
    otd_cell_run groups[SAMPLE_GROUPS];
} otd_sample;

/* Visits each sampled cell: `j` is its index in the sample, and `i` in the grid. */
/* clang-format off */
#define FOR_SAMPLE(sample, j, i) \
    for (int group_ = 0; group_ < (sample)->size / CELLS_PER_GROUP; group_++) \
        INDEPENDENT \
        for (int n_ = 0, j = group_ * CELLS_PER_GROUP, i = (sample)->groups[group_].cells.start; \
             n_ < CELLS_PER_GROUP; n_++, j++, i++)
/* clang-format on */

/* Chooses the sample, and computes its moments. */
void otd_measure_sample(const otd_moments_args *args, otd_sample *sample);

#endif
