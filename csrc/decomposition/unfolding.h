/* The passes over a whole tensor. A mode's unfolding is never formed: the contiguous tensor is seen
 * as outer x size x inner, and its fibres, the unfolding's columns, are read in place, a block at a
 * time. Bases are size x rank and column-major. Nothing here allocates. */
#ifndef OTD_UNFOLDING_H
#define OTD_UNFOLDING_H

#include <stddef.h>

typedef struct {
    size_t outer;
    int size, inner;
} otd_unfolding;

/* Fibres in a block. The work of the next two functions is this many values times the rank. */
#define OTD_BLOCK_FIBRES 256

/* products = the sum over the fibres z of z r', with r = basis' z (eq. 13). */
void otd_accumulate_mode_f32(otd_unfolding mode, const float *tensor, int rank, const float *basis,
                             float *products, float *work);
void otd_accumulate_mode_f64(otd_unfolding mode, const double *tensor, int rank,
                             const double *basis, double *products, double *work);

/* Adds weighted r to each fibre of low_rank, with r = basis' z from that fibre of the tensor. */
void otd_add_mode_f32(otd_unfolding mode, const float *tensor, int rank, const float *basis,
                      const float *weighted, float *low_rank, float *work);
void otd_add_mode_f64(otd_unfolding mode, const double *tensor, int rank, const double *basis,
                      const double *weighted, double *low_rank, double *work);

/* Hampel's influence function: the part of a residual that is noise. It is clipped to `threshold`,
 * and descends to 0 at `rejection_point`. If that is infinite, this is eq. 10. NaN gives 0. */
typedef struct {
    double threshold, rejection_point;
} otd_cutoff;

/* The columns: the slices along one axis, of which each has an offset and a unit. Thresholds, the
 * low-rank part and the cleaned tensor are of the data less its offset, divided by its unit. */
typedef struct {
    size_t size, inner; /* as in otd_unfolding */
    size_t first;       /* the index in the tensor of the first of the n entries */
    const void *scales; /* rows of `size`: the offset, 1 / unit, and low_rank's unit / unit */
    double *sums;       /* rows of `size`: the noise, its square, and the known entries */
} otd_column_scaling;

/* cleaned = low_rank + noise, which is Y - E. Clears low_rank, and adds to the sums. */
void otd_remove_outliers_f32(int n, const float *data, otd_column_scaling columns,
                             otd_cutoff cutoff, float *low_rank, float *cleaned);
void otd_remove_outliers_f64(int n, const double *data, otd_column_scaling columns,
                             otd_cutoff cutoff, double *low_rank, double *cleaned);

/* Brings low_rank to the data's offset and unit, and sets sparse = data - low_rank - noise. */
void otd_split_f32(int n, const float *data, otd_column_scaling columns, otd_cutoff cutoff,
                   float *low_rank, float *sparse);
void otd_split_f64(int n, const double *data, otd_column_scaling columns, otd_cutoff cutoff,
                   double *low_rank, double *sparse);

#endif
