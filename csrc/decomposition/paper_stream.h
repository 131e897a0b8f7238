/* One step of the paper's Algorithm 1: decompose a sample, then update the basis. */
#ifndef OTD_PAPER_STREAM_H
#define OTD_PAPER_STREAM_H

#include "linalg/subspace.h"

/* The sweep state replaces the paper's B. It is the residual of eq. 14 after the last sweep,
 *
 *   B - L (A + ridge I) = W C + shrinkage L,
 *
 * stored as W, the last sweep's step (n x rank, like the basis), then C (rank x rank), then the
 * scalar shrinkage. In this form a sweep is one matrix product, and never subtracts large sums. */
#define OTD_SWEEP_STATE_SIZE(ld, rank) ((size_t)(rank) * ((size_t)(ld) + (size_t)(rank)) + 1)
#define OTD_SWEEP_WORK(n, rank) ((size_t)(rank) * (3 * (size_t)(rank) + otd_get_block_rows(n)))

typedef enum { OTD_SAMPLE_OK = 0, OTD_SAMPLE_INFINITE, OTD_SAMPLE_OVERFLOWS } otd_sample_status;

/* Samples and results are in the data's unit. All else describes the data divided by `unit`, which
 * keeps the products in range. The arrays are float or double, as the function's suffix says. */
typedef struct {
    int n, rank, ld;
    double ridge, threshold; /* lambda 1 and lambda 2 */
    double decay;            /* the factor on A and B per sample */
    double unit;
    void *basis, *sweep_state, *moments; /* the last two start as zeros */
    void *coefficients;                  /* the last sample's; the initial guess for the next */
    int is_first;                        /* nonzero for the first sample */
    void *work;                          /* OTD_STREAM_WORK values */
    int *rows;                           /* scratch: n row indices */
} otd_stream;

#define OTD_STREAM_WORK(n, rank) ((size_t)(rank) * ((size_t)(rank) + 3) + OTD_SWEEP_WORK(n, rank))

/* NaN in the sample is a missing entry: it has no weight, and its sparse part is zero. On an error
 * the basis is unchanged. */
otd_sample_status otd_stream_update_f32(const otd_stream *stream, const float *sample,
                                        float *low_rank, float *sparse);
otd_sample_status otd_stream_update_f64(const otd_stream *stream, const double *sample,
                                        double *low_rank, double *sparse);

/* Decomposes a sample without updating the stream. */
otd_sample_status otd_stream_split_f32(const otd_stream *stream, const float *sample,
                                       float *low_rank, float *sparse);
otd_sample_status otd_stream_split_f64(const otd_stream *stream, const double *sample,
                                       double *low_rank, double *sparse);

#endif
