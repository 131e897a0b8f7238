/* A U-Net over cells, in integers. Its stem is two pointwise layers, and its blocks are a 3x3
 * depthwise and a pointwise convolution. Only active cells are computed, and the activations of all
 * others are 0. A cell of a coarser level is active if any of its 2x2 children is.
 * training/network.py is the same network in PyTorch.
 *
 * Activations are 0 to MAX_FEATURE, and a cell's channels are adjacent in memory. The export bounds
 * each output's weights so that no sum leaves int16. */
#ifndef OTD_NETWORK_H
#define OTD_NETWORK_H

#include "features/features.h"

#define STEM_CHANNELS 48 /* between the stem's layers */
#define FINE_CHANNELS 16 /* of level 0 */
#define COARSE_CHANNELS 32
#define NETWORK_LEVELS 4

/* The outputs of a cell: logits, in units of 1 / LOGIT_ONE. */
typedef enum {
    OTD_OUTPUT_FOREGROUND, /* some of its pixels are foreground */
    OTD_OUTPUT_FULL,       /* all are */
    OTD_OUTPUT_LEARNABLE,  /* no object or shadow is at or near it */
    OTD_OUTPUT_SHADOW,     /* some of its pixels are a cast shadow */
    /* A pixel's foreground logit is linear in its position and its features: mask/pixels.h. */
    OTD_OUTPUT_PIXEL_BIAS,
    OTD_OUTPUT_PIXEL_X,
    OTD_OUTPUT_PIXEL_Y,
    OTD_OUTPUT_PIXEL_WEIGHTS,
    /* Its shadow logit is linear in its signed difference of luma. */
    OTD_OUTPUT_SHADOW_BIAS = OTD_OUTPUT_PIXEL_WEIGHTS + 4,
    OTD_OUTPUT_SHADOW_WEIGHT,
    OTD_OUTPUT_COUNT = 16
} otd_network_output;

#define LOGIT_ONE 32

/* The weights are one array of layers: the stem, each block down from level 1, each block up, and
 * the head. A layer has a bias and a Q15 multiplier for each output, and then its weights. A
 * depthwise layer has a row of channels per tap. A pointwise layer has two rows of int8 pairs for
 * each four inputs: see network.inl. */
#define DEPTHWISE_SIZE(channels) (11 * (channels))
#define POINTWISE_SIZE(inputs, outputs) ((2 + (inputs) / 2) * (outputs))
#define BLOCK_SIZE(inputs, outputs) (DEPTHWISE_SIZE(inputs) + POINTWISE_SIZE(inputs, outputs))
#define INPUT_LAYER_SIZE POINTWISE_SIZE(CELL_FEATURES + FRAME_FEATURES, STEM_CHANNELS)
#define STEM_SIZE (INPUT_LAYER_SIZE + POINTWISE_SIZE(STEM_CHANNELS, FINE_CHANNELS))
#define WEIGHT_COUNT                                                                               \
    (STEM_SIZE + BLOCK_SIZE(FINE_CHANNELS, FINE_CHANNELS) +                                        \
     BLOCK_SIZE(FINE_CHANNELS, COARSE_CHANNELS) +                                                  \
     (2 * NETWORK_LEVELS - 5) * BLOCK_SIZE(COARSE_CHANNELS, COARSE_CHANNELS) +                     \
     BLOCK_SIZE(COARSE_CHANNELS, FINE_CHANNELS) + POINTWISE_SIZE(FINE_CHANNELS, OTD_OUTPUT_COUNT))

extern const int16_t otd_trained_weights[WEIGHT_COUNT];

/* Between frames, `input` and `skip` are 0 everywhere. Level 0 has no `input`, since the stem takes
 * the place of its block down. */
typedef struct {
    otd_grid grid;
    uint8_t *active;
    otd_run_list runs;
    uint8_t *input, *skip; /* of the block down; and its output, which is the block up's input */
} otd_network_level;

typedef struct {
    otd_network_level levels[NETWORK_LEVELS];
    int16_t *outputs; /* OTD_OUTPUT_COUNT per cell; valid in active cells */
} otd_network;

otd_network otd_alloc_network(otd_arena *arena, const otd_grid *grid);

/* Encodes the features of `runs`, and computes their outputs. `consume` is then called for each
 * run, while it is in cache. */
void otd_run_network(const otd_feature_args *features, const otd_run_list *runs,
                     const int16_t *weights, otd_network *network, otd_run_function *consume,
                     const void *consume_args);

/* Pointers are to the first of `count` cells of a row, and strides are in cells. */
typedef struct otd_network_kernels {
    void (*apply_stem)(const int16_t *weights, const uint8_t *frame_features,
                       const otd_cell_features *features, int count, uint8_t *output);
    void (*apply_block)(const int16_t *weights, int input_channels, int output_channels,
                        const uint8_t *input, int stride, int count, uint8_t *output);
    /* The block up of level 0, and the output layer. */
    void (*apply_head)(const int16_t *weights, const uint8_t *input, int stride, int count,
                       int16_t *output);
    /* The rounded mean of the 2x2 children of each cell. */
    void (*pool)(int channels, const uint8_t *children, int stride, int count, uint8_t *parents);
    /* Adds each cell's parent to it. `is_odd` says that the first cell is a right child. */
    void (*add_parents)(int channels, const uint8_t *parents, int is_odd, int count,
                        uint8_t *children);
} otd_network_kernels;

#endif
