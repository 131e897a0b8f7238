/* Stage: chooses the mapping from uint16 or float values to 8-bit levels. */
#ifndef OTD_SCALE_H
#define OTD_SCALE_H

#include "input/input.h"

typedef struct {
    otd_scale scale;
    enum {
        OTD_SCALE_KEPT,     /* the reference needs no change */
        OTD_SCALE_EXCEEDED, /* the same, but the frame's values are out of range */
        OTD_SCALE_CHANGED,  /* the reference must be rescaled */
        OTD_SCALE_NEW       /* rescaling would lose too much: reset the model */
    } action;
} otd_scale_choice;

typedef struct {
    const otd_context *context;
    const otd_image *image, *known;
    const otd_image *roi; /* at the frame's size, or NULL */
    const otd_background_model *background;
} otd_scale_args;

otd_scale_choice otd_choose_scale(const otd_scale_args *args);

#endif
