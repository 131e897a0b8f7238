/* The label image: each foreground pixel's object id. It is painted only on request. */
#ifndef OTD_LABELS_H
#define OTD_LABELS_H

#include "tracking/blobs.h"
#include "tracking/track.h"

#define OTD_SHARED_BLOB (-1)

/* Which track has which pixels of the last frame's blobs. */
typedef struct {
    otd_homography view;                /* from the blobs' coordinates to the downscaled frame */
    int64_t blob_ids[OTD_MAX_OBJECTS];  /* 0 if it is not reported, or OTD_SHARED_BLOB */
    int64_t track_ids[OTD_MAX_OBJECTS]; /* by the index that a track had before the frame */
    int16_t *owners[2];                 /* planes of such indices, in the cells of shared blobs */
} otd_label_map;

/* Adjacent figures may divide a cell, so they use different planes. */
static inline int16_t *otd_get_owners(const otd_label_map *map, const otd_blob *blob) {
    return map->owners[blob->figure_index % 2];
}

typedef struct {
    otd_foreground foreground;
    const otd_blob_list *blobs;
    const otd_label_map *map;
    int downscale, width, height; /* the last two are the frame's */
    const otd_image *roi;         /* its data may be NULL */
    uint8_t *labels;              /* the output: rows of int32_t */
    ptrdiff_t row_stride;
} otd_label_args;

void otd_paint_labels(const otd_label_args *args);

#endif
