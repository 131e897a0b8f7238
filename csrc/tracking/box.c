#include "tracking/box.h"

#include <math.h>

#define MAX_COORDINATE 1e6f /* pixels: beyond any frame */
#define MAX_ZOOM 4.0f

void otd_merge_regions(otd_region *region, const otd_region *part) {
    if (region->area == 0) *region = (otd_region){.box = part->box};
    region->box = otd_unite_boxes(&region->box, &part->box);
    region->area += part->area;
    FOR_AXES (axis)
        region->centroid[axis] +=
            (part->centroid[axis] - region->centroid[axis]) * (part->area / region->area);
}

/* The result is finite even on the homography's horizon. */
static void map_point(const otd_homography *h, float x, float y, float mapped[2]) {
    const otd_point point = otd_map(h, (otd_point){x - 0.5f, y - 0.5f});
    mapped[0] = clamp(point.x + 0.5f, -MAX_COORDINATE, MAX_COORDINATE);
    mapped[1] = clamp(point.y + 0.5f, -MAX_COORDINATE, MAX_COORDINATE);
}

static float get_zoom(const otd_homography *h, float x, float y) {
    float left[2], right[2];
    map_point(h, x - 8, y, left), map_point(h, x + 8, y, right);
    return clamp(sqrtf(square(right[0] - left[0]) + square(right[1] - left[1])) / 16, 1 / MAX_ZOOM,
                 MAX_ZOOM);
}

otd_box otd_map_box(const otd_homography *h, const otd_box *box) {
    const float x = otd_get_centre(box, 0), y = otd_get_centre(box, 1), zoom = get_zoom(h, x, y);
    float centre[2];
    otd_box mapped;
    map_point(h, x, y, centre);
    FOR_AXES (axis) {
        const float radius = min_real(zoom * otd_get_side(box, axis) / 2, MAX_COORDINATE);
        mapped.low[axis] = centre[axis] - radius, mapped.high[axis] = centre[axis] + radius;
    }
    return mapped;
}

otd_region otd_map_region(const otd_homography *h, const otd_region *region) {
    const float x = region->centroid[0], y = region->centroid[1];
    otd_region mapped = {.box = otd_map_box(h, &region->box),
                         .area = min_real(region->area * square(get_zoom(h, x, y)), 1e9f)};
    map_point(h, x, y, mapped.centroid);
    return mapped;
}
