/* The per-sample step of the online factor analysis. Each entry of a sample is a column, with its
 * own offset and noise. The model is updated between blocks: otd/decomposition/tracker.py. */
#ifndef OTD_SUBSPACE_TRACKER_H
#define OTD_SUBSPACE_TRACKER_H

#include "regression.h"

/* The rows of the table that describes the columns. */
enum {
    OTD_OFFSET,       /* NaN until a value is seen */
    OTD_NOISE,        /* 0 in a constant column, and NaN in one that is being measured */
    OTD_PREVIOUS,     /* the last value that was known */
    OTD_INLIER_VOTES, /* the votes of its inliers minus those of its outliers */
    OTD_ENERGY,       /* this block's sum of weight * (residual / noise)^2 */
    OTD_WEIGHT,       /* and of the weights */
    OTD_DEVIATION,    /* the last sample's, as in otd_fit; 1 if not sampled */
    OTD_COLUMN_ROWS
};

/* The arrays without a type are float or double, as the function's suffix says. */
typedef struct {
    int n;
    void *columns;              /* OTD_COLUMN_ROWS rows of n */
    const void *basis;          /* design.rank rows of n, in multiples of the noise */
    const int *sampled_columns; /* the design.n columns that determine the coefficients */
    otd_design design;          /* the basis at those columns */
    double *work;  /* OTD_TRACKER_WORK values, of which the first get the coefficients */
    double *known; /* incremented by the number of sampled entries used */
} otd_subspace_tracker;

#define OTD_TRACKER_WORK(sampled_count, rank) (3 * (size_t)(sampled_count) + 2 * (size_t)(rank))

/* Decomposes a sample, and returns its misfit. Unless `cleaned` is NULL, it also updates the column
 * table, and sets `cleaned` to the sample in multiples of the noise, with outliers replaced by the
 * fit. A column that is being measured gets its raw value.
 *
 * Returns 0 and updates nothing if every entry is missing, and -1 if one is infinite. */
double otd_track_sample_f32(const otd_subspace_tracker *tracker, const float *sample,
                            float *low_rank, float *sparse, float *cleaned);
double otd_track_sample_f64(const otd_subspace_tracker *tracker, const double *sample,
                            double *low_rank, double *sparse, double *cleaned);

#endif
