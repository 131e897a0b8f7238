/* Stage: the one pass over every pixel. It marks the tiles that differ from the reference by more
 * than they usually do, or that hold an object. Later stages work on those tiles only. */
#ifndef OTD_GATE_H
#define OTD_GATE_H

#include "features/features.h"

typedef struct {
    float *peak;     /* per tile: the largest mean absolute difference of its blocks, in levels */
    uint8_t *learns; /* per tile: 1 if it holds no object */
    uint8_t *active; /* per cell: 1 if it is active */
    otd_run_list runs;
    int has_peaks;          /* `peak` was measured in this frame */
    float changed_fraction; /* of the window's tiles, whose peak is unusual */
} otd_gate;

typedef struct {
    const otd_context *context;
    const otd_aligned_frame *frame;
    const otd_background_model *background;
    otd_gate *gate;
} otd_gate_args;

void otd_find_active_tiles(const otd_gate_args *args);
void otd_activate_all_tiles(const otd_grid *grid, otd_gate *gate);

/* The second step: deactivates each group of cells whose residuals are within the noise, unless it
 * holds an object or has no background yet. */
void otd_deactivate_quiet_groups(const otd_feature_args *features, otd_gate *gate);

/* Learns the usual peak of each tile that `labels` shows as plain background. */
void otd_update_gate(const otd_grid *grid, const otd_gate *gate, const uint8_t *labels,
                     otd_background_model *background);

#define GATE_BLOCK_BYTES 8
#define GATE_BLOCK_ROWS 4

/* Adjacent tiles of one plane. Of their `rows`, one in `row_step` is read. */
typedef struct {
    const otd_plane *frame, *reference;
    int tile_count, tile_bytes, rows, row_step;
    int is_planar_chroma; /* its blocks are half as wide */
    float *peaks;
} otd_gate_job;

typedef struct otd_gate_kernels {
    /* Raises each tile's peak to the largest mean absolute difference of its blocks. */
    void (*raise_peaks)(const otd_gate_job *job);
} otd_gate_kernels;

#endif
