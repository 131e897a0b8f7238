/* What training/ and the ablations need of a model. No part of the public API. */
#ifndef OTD_TRAINING_H
#define OTD_TRAINING_H

#include "classifier/network.h"
#include "mask/pixels.h"

typedef struct {
    const int16_t
        *weights;   /* WEIGHT_COUNT values that outlive their use; NULL is the trained ones */
    int cell_shift; /* log2 of the side of a new model's cells; 0 follows the frame's size */
    int activates_all_tiles;
} otd_overrides;

void otd_set_overrides(otd_model *model, otd_overrides overrides);

/* The grid of a model that has learnt a frame. */
otd_grid otd_get_grid(const otd_model *model);

/* The classifier's input and output for one frame, in the reference's coordinates. The arrays are
 * the caller's, zeroed and in C order. They are written in active cells only. */
typedef struct {
    uint8_t *cell_states;    /* rows, columns: 0 inactive, 1 active but hidden, 2 visible */
    uint8_t *cell_features;  /* rows, columns, CELL_FEATURES */
    uint8_t *frame_features; /* FRAME_FEATURES */
    int16_t *outputs;        /* rows, columns, OTD_OUTPUT_COUNT */
    int8_t *pixel_features;  /* OTD_PIXEL_FEATURE_COUNT, rows * side, width in whole chunks */
    double *view;            /* 9: the homography from the reference to the frame */
} otd_capture;

/* Classifies `frame` at rate 0, as otd_apply does. */
otd_status otd_capture_frame(otd_model *model, const otd_image *frame, const otd_image *mask,
                             const otd_capture *capture);

#endif
