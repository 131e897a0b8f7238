/* Blobs: the connected components of the foreground pixels, in the reference's coordinates. */
#ifndef OTD_BLOBS_H
#define OTD_BLOBS_H

#include "image/components.h"
#include "mask/pixels.h"
#include "tracking/appearance.h"

/* The part of a component that lies in some columns of pixels. */
typedef struct {
    otd_region region;
    otd_appearance appearance;
    int is_static; /* its cells have kept their colour inside a stopped object */
    int score;     /* the classifier's highest score, 0 to MAX_FEATURE */
    int first_run;
    otd_span columns;
    int figure_index; /* among the blobs of its component. Consecutive ones may divide a cell */
} otd_blob;

typedef struct {
    int count;
    int has_overflowed; /* there were more components, and the largest were kept */
    otd_blob blobs[OTD_MAX_OBJECTS];
    uint8_t *cell_flags; /* a plane of otd_cut and OTD_CELL_STATIC; 0 on entry */
    int *skyline;        /* scratch: a value per column of pixels */
} otd_blob_list;

#define OTD_CELL_STATIC 4

/* What blobs are made of. */
typedef struct {
    const otd_grid *grid;
    const otd_pixel_masks *masks;
    otd_components *components;
    const float *cell_means; /* a plane per channel */
    const uint8_t *scores;
} otd_foreground;

/* Static cells and the others never share a blob. */
void otd_find_blobs(const otd_foreground *foreground, otd_blob_list *list);

/* A blob's pixels in one cell, and the state of an iteration over its cells. */
typedef struct {
    int index, x, y; /* of the cell, and of its first pixel */
    otd_window pixels;
    int area;
    int run_end, next_run;
} otd_blob_cell;

/* Sets `pixels` and `area` for a cell that reaches beyond the blob's columns. */
void otd_clip_cell(const otd_foreground *foreground, otd_span columns, otd_blob_cell *cell);

INLINE int otd_advance_cell(const otd_foreground *foreground, const otd_blob *blob,
                            otd_blob_cell *cell) {
    const otd_grid *grid = foreground->grid;
    do {
        cell->x += 1 << grid->shift;
        if (++cell->index >= cell->run_end) {
            if (cell->next_run == OTD_NO_RUN) return 0;
            const otd_run *run = foreground->components->runs + cell->next_run;
            cell->index = run->start, cell->run_end = run->end, cell->next_run = run->next;
            cell->x = (run->start - grid->first) % grid->stride << grid->shift;
            cell->y = (run->start - grid->first) / grid->stride << grid->shift;
        }
        const otd_cell_foreground_stats stats = foreground->masks->stats[cell->index];
        cell->area = stats.area;
        cell->pixels = (otd_window){cell->x + stats.left, cell->y + stats.top,
                                    cell->x + stats.right, cell->y + stats.bottom};
        if (cell->pixels.right <= blob->columns.start || cell->pixels.left >= blob->columns.end) {
            cell->area = 0;
        } else if (cell->pixels.left < blob->columns.start ||
                   cell->pixels.right > blob->columns.end) {
            otd_blob_cell clipped = *cell; /* so that `cell` can stay in registers */
            otd_clip_cell(foreground, blob->columns, &clipped);
            *cell = clipped;
        }
    } while (!cell->area);
    return 1;
}

#define FOR_BLOB_CELLS(foreground, blob, cell)                                                     \
    for (otd_blob_cell cell = {.next_run = (blob)->first_run};                                     \
         otd_advance_cell(foreground, blob, &cell);)

INLINE otd_colour otd_get_cell_colour(const otd_foreground *foreground, int index) {
    const float *mean = foreground->cell_means + index;
    const ptrdiff_t stride = foreground->grid->count, channels = foreground->grid->channels;
    return (otd_colour){{mean[0], channels > 1 ? mean[stride] : 0,
                         channels > 2 ? mean[2 * stride] : 0, channels > 3 ? mean[3 * stride] : 0}};
}

/* The moments of a region while its cells are added. It starts as zeros. */
typedef struct {
    otd_window pixels;
    int64_t area, twice_x, twice_y;
} otd_region_sums;

INLINE void otd_add_cell(otd_region_sums *sums, const otd_blob_cell *cell) {
    const otd_window a = sums->area ? sums->pixels : cell->pixels, b = cell->pixels;
    sums->pixels = (otd_window){min_int(a.left, b.left), min_int(a.top, b.top),
                                max_int(a.right, b.right), max_int(a.bottom, b.bottom)};
    sums->area += cell->area;
    sums->twice_x += cell->area * (b.left + b.right);
    sums->twice_y += cell->area * (b.top + b.bottom);
}

INLINE otd_region otd_get_region(const otd_region_sums *sums) {
    const otd_window w = sums->pixels;
    const float weight = 0.5f / max_real((float)sums->area, 1);
    return (otd_region){{{(float)w.left, (float)w.top}, {(float)w.right, (float)w.bottom}},
                        {(float)sums->twice_x * weight, (float)sums->twice_y * weight},
                        (float)sums->area};
}

#endif
