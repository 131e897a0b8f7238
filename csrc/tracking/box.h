/* Axis-aligned boxes, and the moments of a set of pixels. Axis 0 is x, and axis 1 is y. */
#ifndef OTD_BOX_H
#define OTD_BOX_H

#include "image/homography.h"

#define FOR_AXES(axis) for (int axis = 0; axis < 2; axis++)

/* Pixel x spans x to x + 1. */
typedef struct {
    float low[2], high[2];
} otd_box;

/* A set of pixels. It is empty if `area` is 0. */
typedef struct {
    otd_box box;
    float centroid[2], area;
} otd_region;

INLINE float otd_get_side(const otd_box *box, int axis) { return box->high[axis] - box->low[axis]; }

/* `edge` is 0 for the low edge, and 1 for the high one. */
INLINE float otd_get_box_edge(const otd_box *box, int axis, int edge) {
    return edge ? box->high[axis] : box->low[axis];
}

INLINE float otd_get_centre(const otd_box *box, int axis) {
    return (box->low[axis] + box->high[axis]) / 2;
}

INLINE float otd_get_box_area(const otd_box *box) {
    return max_real(otd_get_side(box, 0), 0) * max_real(otd_get_side(box, 1), 0);
}

/* A side is negative if the boxes are disjoint along its axis. */
INLINE otd_box otd_intersect_boxes(const otd_box *a, const otd_box *b) {
    return (otd_box){{max_real(a->low[0], b->low[0]), max_real(a->low[1], b->low[1])},
                     {min_real(a->high[0], b->high[0]), min_real(a->high[1], b->high[1])}};
}

INLINE otd_box otd_unite_boxes(const otd_box *a, const otd_box *b) {
    return (otd_box){{min_real(a->low[0], b->low[0]), min_real(a->low[1], b->low[1])},
                     {max_real(a->high[0], b->high[0]), max_real(a->high[1], b->high[1])}};
}

INLINE float otd_get_overlap(const otd_box *a, const otd_box *b) {
    const otd_box intersection = otd_intersect_boxes(a, b);
    return otd_get_box_area(&intersection);
}

INLINE otd_box otd_pad_box(const otd_box *box, float x, float y) {
    return (otd_box){{box->low[0] - x, box->low[1] - y}, {box->high[0] + x, box->high[1] + y}};
}

/* The displacement between two boxes that no change of size explains: that of the edge which moved
 * less if both edges moved the same way, and otherwise 0. */
INLINE float otd_get_translation(const otd_box *a, const otd_box *b, int axis) {
    const float low = b->low[axis] - a->low[axis], high = b->high[axis] - a->high[axis];
    return max_real(max_real(min_real(low, high), -max_real(low, high)), 0);
}

/* Adds the pixels of `part`, which is not empty, to `region`. */
void otd_merge_regions(otd_region *region, const otd_region *part);

/* Moves the box as its centre moves, and scales it as the plane is scaled there. */
otd_box otd_map_box(const otd_homography *h, const otd_box *box);
otd_region otd_map_region(const otd_homography *h, const otd_region *region);

#endif
