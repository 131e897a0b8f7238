/* The functions of paper_stream.h, for one precision. */
#include "huber_template.h"
#include "sweep_template.h"

/* L r in the data's unit. It starts from the last rows, which are still in cache. */
static void NAME(compute_low_rank)(const otd_stream *stream, const real *coefficients,
                                   real *low_rank) {
    const int n = stream->n, rank = stream->rank, ld = stream->ld;
    for (int first = n; first > 0;) {
        const int rows = otd_get_block_rows(first);
        first -= rows;
        real *block = low_rank + first;
        NAME(otd_reconstruct)(rows, rank, (real *)stream->basis + first, ld, coefficients, block);
        for (int i = 0; i < rows; i++) block[i] *= (real)stream->unit;
    }
}

otd_sample_status NAME(otd_stream_split)(const otd_stream *stream, const real *sample,
                                         real *low_rank, real *sparse) {
    real *coefficients = stream->work;
    memcpy(coefficients, stream->coefficients, stream->rank * sizeof(real));
    const otd_sample_status status =
        NAME(project)(stream, sample, coefficients, sparse, low_rank, coefficients + stream->rank);
    if (status == OTD_SAMPLE_OK) NAME(compute_low_rank)(stream, coefficients, low_rank);
    return status;
}

otd_sample_status NAME(otd_stream_update)(const otd_stream *stream, const real *sample,
                                          real *low_rank, real *sparse) {
    const int n = stream->n, rank = stream->rank, ld = stream->ld, square = rank * rank;
    const real ridge = (real)stream->ridge, decay = (real)stream->decay;
    real *coefficients = stream->work, *moments = coefficients + rank, *work = moments + square;
    real *residual = low_rank; /* free until the end */

    memcpy(coefficients, stream->coefficients, rank * sizeof(real));
    const otd_sample_status status =
        NAME(project)(stream, sample, coefficients, sparse, residual, work);
    if (status != OTD_SAMPLE_OK) return status;

    memcpy(moments, stream->moments, square * sizeof(real));
    NAME(otd_accumulate)(rank, moments, coefficients, decay);
    for (int i = 0; i < square; i++)
        if (!isfinite(moments[i])) return OTD_SAMPLE_OVERFLOWS;
    NAME(decay_sweep_state)(rank, stream->sweep_state, ld, ridge, stream->is_first ? 0 : decay);
    if (NAME(sweep)(n, rank, stream->basis, ld, stream->sweep_state, moments, ridge, coefficients,
                    residual, work))
        return OTD_SAMPLE_OVERFLOWS;
    memcpy(stream->moments, moments, square * sizeof(real));
    memcpy(stream->coefficients, coefficients, rank * sizeof(real));

    /* Step 7 of Algorithm 1 uses the updated basis. */
    NAME(compute_low_rank)(stream, coefficients, low_rank);
    return OTD_SAMPLE_OK;
}
