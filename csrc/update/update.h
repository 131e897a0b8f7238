/* Stage: learns from the frame. Active cells update their noise, statistics and candidates in every
 * frame. The rest is learnt in turn: a few rows in each frame, at a rate raised to match. */
#ifndef OTD_UPDATE_H
#define OTD_UPDATE_H

#include "gating/gate.h"
#include "temporal/holds.h"

typedef struct {
    float *weight;     /* the fraction of the frame that a measured cell's background learns */
    float *residual;   /* one row of cells: what the basis learns */
    uint8_t *absorbed; /* 1 if the cell's background becomes what the frame shows */
} otd_update_buffers;

typedef struct {
    const otd_feature_args *features;
    const otd_gate *gate;
    const otd_cell_labels *labels;
    const otd_holds *holds;
    const otd_update_buffers *buffers;
    otd_background_model *background;
} otd_update_args;

void otd_update_background(const otd_update_args *args);

/* Updates only what covers each cell, for a frame that may be a transient fault. */
void otd_update_candidates(const otd_update_args *args);

/* Takes the frame for the background of a model that has learnt nothing. */
void otd_initialize_background(const otd_update_args *args);

/* ---- The steps ---- */

typedef struct {
    int period;      /* frames between two turns of a row: a power of two */
    int phase;       /* selects the rows whose turn it is */
    float rate;      /* per frame, of the reference and the noise */
    float max_count; /* the most observations that slow down a cell's learning */
} otd_update_rates;

static inline int otd_is_row_due(const otd_update_rates *rates, int row) {
    return ((row / TILE_ROWS + rates->phase) & (rates->period - 1)) == 0;
}

/* absorption.c: sets buffers->absorbed for the candidates that become the background. */
void otd_absorb_candidates(const otd_update_args *args);

/* basis.c */
void otd_initialize_basis(const otd_grid *grid, otd_background_model *background);
/* Adds r r' to A, and computes `gain`, which is (A + ridge I)^-1 r. Returns the frame's leverage:
 * the fraction of a residual that L takes up. */
float otd_update_coefficients(const otd_update_args *args, float *gain);
void otd_update_basis(const otd_update_args *args, const otd_update_rates *rates,
                      const float *gain);

/* reference.c */
/* Blends `frames` frames' worth into a row, and copies its absorbed cells. */
void otd_update_reference_row(const otd_update_args *args, const otd_update_rates *rates,
                              otd_worker *worker, int row, int frames);
/* Recomputes the reference's moments from its pixels. */
void otd_refresh_reference(const otd_context *context, otd_background_model *background);

/* update.c: sets the unconditional statistics to what the learnt noise implies. */
void otd_reset_statistics(const otd_grid *grid, otd_background_model *background);

typedef struct otd_update_kernels {
    void (*update_candidates)(const otd_update_args *args, otd_span span);
    /* The weights, noise and statistics of measured cells, which stand for `frames` frames. */
    void (*update_cells)(const otd_update_args *args, const otd_update_rates *rates, float frames,
                         otd_span span);
    /* Q15, for `frames` frames of the reference. */
    void (*compute_blend_rates)(const otd_update_args *args, const otd_update_rates *rates,
                                float frames, otd_span span, int32_t *blend_rates);
    /* Moves `count` cells of the reference towards the frame, each by its Q15 rate. */
    void (*blend)(const otd_pixel_buffer *frame, const otd_pixel_buffer *pixels,
                  const otd_pixel_buffer *fraction, int shift, int count, const int32_t *rates);
    /* The paper's y - e - L r, for one channel. */
    void (*compute_basis_residual)(const otd_update_args *args, int channel, otd_span span,
                                   float *residual);
} otd_update_kernels;

#endif
