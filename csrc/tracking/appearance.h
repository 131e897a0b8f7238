/* The appearance of an object: its mean colour in each of a few horizontal bands. */
#ifndef OTD_APPEARANCE_H
#define OTD_APPEARANCE_H

#include "otd.h"
#include "parameters.h"
#include "tracking/box.h"

#define COLOUR_BANDS 3

/* A cell mean, in levels. Unused channels are 0. */
typedef struct {
    float channels[OTD_MAX_CHANNELS];
} otd_colour;

typedef struct {
    otd_colour bands[COLOUR_BANDS]; /* from the top down */
} otd_appearance;

INLINE int otd_get_band(const otd_box *box, float y) {
    return (int)clamp(COLOUR_BANDS * (y - box->low[1]) / otd_get_side(box, 1), 0, COLOUR_BANDS - 1);
}

/* From 0 for equal colours towards 1. */
INLINE float otd_compare_colours(const otd_colour *a, const otd_colour *b, int channel_count) {
    float distance = 0;
    for (int c = 0; c < OTD_MAX_CHANNELS; c++) distance += square(a->channels[c] - b->channels[c]);
    return distance / (distance + (float)channel_count * square(TRACK_COLOUR_SCALE));
}

INLINE void otd_blend_colour(otd_colour *colour, const otd_colour *target, float rate) {
    for (int c = 0; c < OTD_MAX_CHANNELS; c++)
        colour->channels[c] += rate * (target->channels[c] - colour->channels[c]);
}

#endif
