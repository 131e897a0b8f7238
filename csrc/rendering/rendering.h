/* The background as an image: the reference, relit by the low-rank part after a change of light. */
#ifndef OTD_RENDERING_H
#define OTD_RENDERING_H

#include "model/background_model.h"
#include "runtime/context.h"

typedef struct {
    const otd_context *context;
    const otd_background_model *background;
    float *means;                    /* scratch: a plane per channel */
    const otd_pixel_buffer *scratch; /* of the grid's size; used only if the view is warped */
    const otd_image *image;          /* its pixels are the output: the current view */
} otd_rendering_args;

void otd_render_background(const otd_rendering_args *args);

typedef struct otd_rendering_kernels {
    void (*reconstruct_means)(const otd_grid *grid, const otd_basis *basis, otd_span span,
                              float *means);
    /* A block of the reference, relit to the given cell means. */
    void (*render_block)(const otd_grid *grid, const otd_reference *reference, const float *means,
                         otd_window pixels, const otd_pixel_buffer *to);
    void (*dequantise)(const uint8_t *levels, int count, otd_depth depth, otd_scale scale,
                       void *to);
} otd_rendering_kernels;

#endif
