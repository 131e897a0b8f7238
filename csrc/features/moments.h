/* Each cell's mean, variance, and covariance with the reference. */
#ifndef OTD_MOMENTS_H
#define OTD_MOMENTS_H

#include "input/aligned_frame.h"

/* Valid only in the cells that were measured in this frame. */
typedef struct {
    otd_moments moments;
    float *covariance;         /* the texture residual under any gain follows from it */
    float *visible;            /* fraction of pixels not hidden; 0 if uninitialised */
    uint8_t *is_valid;         /* 1 if `visible` is above 0 */
    uint8_t *is_uninitialized; /* 1 if it is in view, and has no background yet */
} otd_frame_moments;

typedef struct {
    const otd_context *context;
    const otd_aligned_frame *frame;
    const otd_background_model *background;
    const otd_frame_moments *measured; /* its planes are the output */
} otd_moments_args;

/* An otd_run_function of otd_moments_args. */
void otd_compute_moments(const void *args, otd_worker *worker, otd_cell_run run);

/* Blocks of one row of cells, `width` pixels from the group at cell `first_cell`. */
typedef struct {
    const otd_grid *grid;
    const otd_pixel_buffer *frame, *reference;
    int width, first_cell;
    const otd_moments *reference_moments;
    const otd_moments *moments; /* its planes are the output, in whole groups */
    float *covariance;          /* output; may be NULL */
} otd_moments_job;

typedef struct otd_moments_kernels {
    void (*measure_block)(const otd_moments_job *job);
    /* Derives the flags from `visible`, and sets that to 0 in uninitialised cells. */
    void (*flag_visible)(const otd_frame_moments *measured, const float *observation_count,
                         otd_span span);
} otd_moments_kernels;

#endif
