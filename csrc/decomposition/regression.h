/* Eq. 9 over the inliers alone: a ridge regression that leaves outliers out.
 *
 * The model is y = L r + noise, scaled so that r and the noise have unit variance. An entry is an
 * outlier if it lies more than OTD_CUTOFF deviations from what the other inliers predict of it.
 * NaN is a missing entry. Matrices are column-major, and nothing here allocates. */
#ifndef OTD_REGRESSION_H
#define OTD_REGRESSION_H

#include <stddef.h>

#define OTD_CUTOFF 3

typedef struct {
    int n, rank;
    const double *basis; /* L, n x rank */
    double *precomputed; /* OTD_PRECOMPUTED_SIZE values, which otd_prepare_design sets */
    double *work;        /* OTD_REGRESSION_WORK values */
} otd_design;

#define OTD_PRECOMPUTED_SIZE(n, rank) (2 * (size_t)(n) + 2 * (size_t)(rank) * (size_t)(rank))
#define OTD_REGRESSION_WORK(n, rank) (6 * (size_t)(n) + 2 * (size_t)(rank) * ((size_t)(rank) + 1))

typedef struct {
    double *coefficients; /* r */
    double *fit;          /* L r */
    double *deviations;   /* of each residual, in multiples of the noise */
} otd_fit;

void otd_prepare_design(const otd_design *design);

/* Fits a sample whose entries have a known noise of 1. Returns its misfit: 1, or the multiple of
 * that noise at which most entries are inliers. */
double otd_fit_sample(const otd_design *design, const double *sample, otd_fit fit);

/* Fits a column of a table, whose offset and noise are unknown. Returns the noise, which is at
 * least `min_relative_noise` times the column's spread. The first basis vector is constant. Sets
 * `median` and subtracts it from the column in place; the fit is of that difference.
 * `signal_deviations` is each entry's standard deviation in a typical column, in multiples of its
 * noise. */
double otd_fit_column(const otd_design *design, const double *signal_deviations, double *column,
                      double min_relative_noise, otd_fit fit, double *median);

#endif
