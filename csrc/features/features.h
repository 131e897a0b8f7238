/* Stage: what the illumination leaves unexplained, which is the sparse part of the decomposition,
 * and its encoding as the classifier's input. */
#ifndef OTD_FEATURES_H
#define OTD_FEATURES_H

#include "illumination/illumination.h"

#define CELL_FEATURES 32
#define FRAME_FEATURES 16
#define MAX_FEATURE 127

typedef enum {
    OTD_CELL_CHANGED = 1,        /* its residuals are large against its noise */
    OTD_CELL_MATCHED = 2,        /* it matches its candidate */
    OTD_CELL_RETURNED = 4,       /* it matches the previous background */
    OTD_CELL_TOO_DARK = 8,       /* for a shadow, by shadowThreshold */
    OTD_CELL_ABOVE_VAR_MAX = 16, /* its residuals exceed any noise that varMax allows */
    OTD_CELL_UNUSUAL = 32        /* its residuals are large enough for it to be classified */
} otd_cell_flag;

/* Estimated from the sample. Variances are in levels squared. */
typedef struct {
    float luma, colour, texture; /* median squared residuals of the background */
    float blur;                  /* median excess texture residual over the cell's variance */
    float added_luma, added_colour, added_texture; /* to each cell's learnt noise variance */
} otd_frame_noise;

/* The planes are valid only in the cells that were measured in this frame. */
typedef struct {
    otd_frame_noise frame_noise;
    uint8_t frame_features[FRAME_FEATURES];
    float *expected;        /* a plane per channel: the background under this illumination */
    float *brightness;      /* its luma */
    otd_residuals residual; /* luma is signed, and 0 in inactive cells; the others are squares */
    float *illumination_variance; /* uncertainty of `expected` */
    uint8_t *flags;               /* otd_cell_flag */
} otd_features;

typedef struct {
    const otd_context *context;
    const otd_aligned_frame *frame;
    const otd_background_model *background;
    const otd_frame_moments *measured;
    const otd_sample *sample;
    const otd_illumination *illumination;
    otd_features *features;
} otd_feature_args;

/* Computes the sample's residuals and flags, the frame's noise and the frame's features. `motion`
 * is the camera's since the last frame in pixels, or negative if registration failed. */
void otd_compute_frame_features(const otd_feature_args *args, float motion);

/* An otd_run_function of otd_feature_args: the moments, residuals and flags of a run. */
void otd_compute_residuals(const void *args, otd_worker *worker, otd_cell_run run);

/* Byte b of quads[q][j] is feature 4 q + b of cell j of a run. */
typedef struct {
    int32_t quads[CELL_FEATURES / 4][MAX_RUN_CELLS];
} otd_cell_features;

typedef struct otd_feature_kernels {
    void (*compute_residuals)(const otd_feature_args *args, otd_span span);
    void (*compute_flags)(const otd_feature_args *args, otd_span span);
    /* Reads the luma residuals of the adjacent cells. */
    void (*encode_cells)(const otd_feature_args *args, otd_span span, otd_cell_features *output);
} otd_feature_kernels;

#endif
