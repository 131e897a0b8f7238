/* Stage: converts the caller's frame, of any type, strides and size, to a pixel buffer. */
#ifndef OTD_INPUT_H
#define OTD_INPUT_H

#include "runtime/context.h"
#include "model/background_model.h"

#define MAX_SEGMENT_VALUES 2048 /* of a row, converted at a time */

/* Why a pixel is hidden: excluded from all measurements. */
enum {
    OTD_HIDDEN_OUTSIDE_ROI = 1,
    OTD_HIDDEN_KNOWN_FOREGROUND = 2,
    OTD_HIDDEN_MISSING = 4 /* NaN, infinite or a sensor hole; filled from the left */
};

typedef struct {
    otd_pixel_buffer buffer; /* the caller's own memory, or `converted` */
    otd_plane hidden;        /* OTD_HIDDEN_* flags per pixel of `buffer` */
    int reasons;             /* the union of those flags; if 0, `hidden` is invalid */
    int has_nan;
    otd_pixel_buffer converted;
} otd_input;

typedef struct {
    const otd_context *context;
    const otd_image *image, *known; /* `known` may be NULL */
    otd_scale scale;
    otd_input *input;
} otd_input_args;

/* Whether the frame must be converted before the kernels can read it. */
int otd_needs_converting(const otd_image *image, const otd_settings *settings);

/* Reads the grid's window. */
void otd_read_frame(const otd_input_args *args);

/* Sets OTD_HIDDEN_OUTSIDE_ROI where `roi`, a packed mask of the frame's size, is 0 at the centre of
 * a downscaled pixel. */
void otd_mark_outside(const otd_image *roi, int downscale, otd_input *input);

/* Rows may be of any length. */
typedef struct otd_input_kernels {
    void (*gather)(const otd_image *image, const uint8_t *from, int width, uint8_t *to);
    /* Values to levels. Returns whether one is NaN or infinite. */
    int (*quantise)(const void *from, otd_depth depth, int count, otd_scale scale, uint8_t *to);
    /* `width` means of `factor` x `factor` pixels, from `factor` rows. */
    void (*downscale_row)(const uint8_t *const *rows, int factor, int channels, int width,
                          uint8_t *to);
} otd_input_kernels;

#endif
