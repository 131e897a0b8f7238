/* Stage: how long a still object stays foreground. */
#ifndef OTD_HOLDS_H
#define OTD_HOLDS_H

#include "classifier/classifier.h"
#include "image/components.h"

typedef struct {
    uint8_t *displacement_cells; /* as in otd_candidates; 0 outside the foreground */
    uint8_t *has_moved;          /* 1 in a region that arrived by moving */
    int foreground_count;        /* cells */
    int moving_count;            /* those that are not still */
    int jump_count;              /* those in large regions without a predecessor */
} otd_holds;

typedef struct {
    const otd_context *context;
    const otd_background_model *background;
    const uint8_t *flags;          /* otd_cell_flag */
    otd_components *components;    /* scratch */
    const otd_cell_labels *labels; /* foreground cells may become expired or stale */
    otd_holds *holds;
} otd_hold_args;

void otd_apply_holds(const otd_hold_args *args);

/* Learns how often objects have no predecessor in the last frame, as in a time-lapse. */
void otd_count_jumps(const otd_holds *holds, float rate, otd_view_state *state);

#endif
