/* Full-range BT.601. Limited-range video loses some contrast, but neither range is clipped. */
#ifndef OTD_COLOUR_H
#define OTD_COLOUR_H

#include "platform/compiler.h"

#define BLUE_FROM_U 1.772f
#define RED_FROM_V 1.402f
#define GREEN_FROM_U (-0.344136f)
#define GREEN_FROM_V (-0.714136f)

INLINE void yuv_to_bgr(float *colour) {
    const float y = colour[0], u = colour[1] - 128, v = colour[2] - 128;
    colour[0] = y + BLUE_FROM_U * u;
    colour[1] = y + (GREEN_FROM_U * u + GREEN_FROM_V * v);
    colour[2] = y + RED_FROM_V * v;
}

INLINE void bgr_to_yuv(float *colour) {
    const float blue = colour[0], red = colour[2];
    colour[0] = 0.114f * blue + 0.587f * colour[1] + 0.299f * red;
    colour[1] = (blue - colour[0]) * (1 / BLUE_FROM_U) + 128;
    colour[2] = (red - colour[0]) * (1 / RED_FROM_V) + 128;
}

#endif
