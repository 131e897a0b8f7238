/* Robust fitting of a homography to point matches. */
#ifndef OTD_FIT_H
#define OTD_FIT_H

#include "image/homography.h"

#define MAX_MATCHES 108

typedef struct {
    otd_point from, to; /* in the reference, and in the frame */
    float xx, xy, yy;   /* as in otd_patch_match */
} otd_match;

/* The moments of a set of weighted points. */
typedef struct {
    float weight, x, y, squares;
} otd_point_sums;

static inline void otd_add_point(otd_point_sums *sums, otd_point position, float weight) {
    sums->weight += weight, sums->x += weight * position.x, sums->y += weight * position.y;
    sums->squares += weight * (position.x * position.x + position.y * position.y);
}

typedef struct {
    otd_match matches[MAX_MATCHES];
    int count;
    int attempted_count;      /* patches that were tracked into the frame */
    otd_point_sums positions; /* of those patches */
    float tolerance;          /* the inlier threshold, in pixels */
} otd_matches;

typedef struct {
    otd_homography view;
    int found;             /* the inliers are many and spread over the frame */
    int moved;             /* `view` fits significantly better than `previous_view` */
    float inlier_fraction; /* of the attempted patches */
} otd_motion;

/* `previous_view` holds if the camera has not moved; `guess` is the search's initial estimate. */
otd_motion otd_fit_motion(const otd_matches *matches, const otd_grid *grid,
                          const otd_homography *previous_view, const otd_homography *guess);

#endif
