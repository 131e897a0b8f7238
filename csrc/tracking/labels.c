#include "tracking/labels.h"

#include "image/image.h"

/* The pixels of the frame that a cell's pixels may map to. */
static otd_window get_footprint(const otd_label_args *args, const otd_homography *to_frame,
                                otd_window pixels) {
    otd_window w = {args->width, args->height, 0, 0};
    for (int corner = 0; corner < 4; corner++) {
        const otd_point p =
            otd_map(to_frame, (otd_point){(float)(corner & 1 ? pixels.right : pixels.left) - 0.5f,
                                          (float)(corner & 2 ? pixels.bottom : pixels.top) - 0.5f});
        const int x = (int)clamp(p.x + 1, 0, (float)args->width);
        const int y = (int)clamp(p.y + 1, 0, (float)args->height);
        w = (otd_window){min_int(w.left, x), min_int(w.top, y), max_int(w.right, x),
                         max_int(w.bottom, y)};
    }
    return w;
}

/* `to_grid` is NULL if it is the identity. */
static void paint_cell(const otd_label_args *args, const otd_blob_cell *cell, otd_window footprint,
                       const otd_homography *to_grid, int32_t id) {
    const otd_pixel_masks *masks = args->foreground.masks;
    const uint16_t *words =
        masks->objects + (ptrdiff_t)(cell->y >> args->foreground.grid->shift) * masks->pitch;
    const otd_window source = cell->pixels;
    for (int y = footprint.top; y < footprint.bottom; y++) {
        int32_t *row = (int32_t *)(void *)(args->labels + y * args->row_stride);
        for (int x = footprint.left; x < footprint.right; x++) {
            int u = x, v = y;
            if (to_grid) {
                const otd_point p = otd_map(to_grid, (otd_point){(float)x, (float)y});
                u = (int)clamp(p.x + 1.5f, 0, 2 * OTD_MAX_SIDE) - 1;
                v = (int)clamp(p.y + 1.5f, 0, 2 * OTD_MAX_SIDE) - 1;
                if (u < source.left || u >= source.right || v < source.top || v >= source.bottom)
                    continue;
            }
            if (words[u] >> (v - cell->y) & 1 && (!args->roi->data || *otd_pixel(args->roi, x, y)))
                row[x] = id;
        }
    }
}

void otd_paint_labels(const otd_label_args *args) {
    const otd_label_map *map = args->map;
    for (int y = 0; y < args->height; y++)
        memset(args->labels + y * args->row_stride, 0, (size_t)args->width * sizeof(int32_t));
    if (!args->blobs->count) return;
    const otd_homography to_frame = otd_compose(otd_enlargement(args->downscale), map->view);
    const otd_homography to_grid = otd_invert(to_frame);
    const int is_mapped = !otd_is_identity(&to_frame);
    for (int b = 0; b < args->blobs->count; b++) {
        const otd_blob *blob = args->blobs->blobs + b;
        FOR_BLOB_CELLS (&args->foreground, blob, cell) {
            const int64_t id = map->blob_ids[b] == OTD_SHARED_BLOB
                                   ? map->track_ids[otd_get_owners(map, blob)[cell.index]]
                                   : map->blob_ids[b];
            paint_cell(args, &cell,
                       is_mapped ? get_footprint(args, &to_frame, cell.pixels) : cell.pixels,
                       is_mapped ? &to_grid : NULL, (int32_t)(id & INT32_MAX));
        }
    }
}
