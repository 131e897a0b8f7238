/* Stage: which pixels of the labelled cells are foreground or shadow. A pixel's logit is linear in
 * its position in the cell and in its features, with coefficients that the network gives the cell.
 */
#ifndef OTD_PIXELS_H
#define OTD_PIXELS_H

#include "classifier/classifier.h"

/* Compressed differences from the relit reference, up to MAX_FEATURE. */
typedef enum {
    OTD_PIXEL_MAGNITUDE,        /* mean over the channels */
    OTD_PIXEL_LUMA,             /* signed */
    OTD_PIXEL_SMOOTH_MAGNITUDE, /* after a 3x3 binomial filter */
    OTD_PIXEL_SMOOTH_CHROMA,    /* what no gain explains, after the same filter */
    OTD_PIXEL_FEATURE_COUNT
} otd_pixel_feature;

/* The foreground pixels of one cell: their number and their bounding box in the cell. */
typedef struct {
    uint16_t area;
    uint8_t left, top, right, bottom;
} otd_cell_foreground_stats;

typedef struct {
    /* One word per row of cells and column of pixels, with a bit per row of pixels. Only chunks
     * with a covered cell are valid. */
    uint16_t *objects, *shadows;
    int pitch;
    uint8_t *covered;                 /* 1 if the cell is labelled foreground or shadow */
    uint8_t *partial;                 /* 1 if it is covered, and not full or clipped */
    uint8_t *occupied;                /* 1 if it has a foreground pixel */
    otd_cell_foreground_stats *stats; /* valid in occupied cells */
} otd_pixel_masks;

typedef struct {
    const otd_context *context;
    const otd_aligned_frame *frame;
    const otd_reference *reference;
    const float *expected;
    const int16_t *outputs; /* of the network */
    const otd_cell_labels *labels;
    const otd_pixel_masks *masks;
    /* NULL, or for training: OTD_PIXEL_FEATURE_COUNT planes of `pitch` by rows * side values. */
    int8_t *pixel_features;
} otd_pixel_args;

/* An otd_run_function of otd_pixel_args. */
void otd_classify_pixels(const void *args, otd_worker *worker, otd_cell_run run);

typedef struct otd_mask_kernels {
    /* Writes the bits of columns `pixels` of a row of cells. The blocks hold those columns, with
     * BLOCK_MARGIN rows above and below. */
    void (*classify_pixels)(const otd_pixel_args *args, const otd_pixel_buffer *frame,
                            const otd_pixel_buffer *reference, int row, otd_span pixels);
    /* `width` may be any. */
    void (*paint_bits)(const uint16_t *objects, const uint16_t *shadows, int width, int rows,
                       int shadow_value, uint8_t *mask, ptrdiff_t stride);
} otd_mask_kernels;

#define MAX_CLASSIFIED_WIDTH 128 /* pixels per call of classify_pixels */

#endif
