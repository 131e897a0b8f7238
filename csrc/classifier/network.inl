/* The network's layers. */
#include "classifier/network.h"

#define CELLS_PER_STEP 4 /* of a pointwise layer, which share each load of the weights */

/* Scales a sum to the activations' unit. Storing it as bytes clips it at 0. */
INLINE v_int16 activate(v_int16 sum, const int16_t *multipliers) {
    return v_min(v_scale(sum, v_load(multipliers)), v_set(MAX_FEATURE));
}

/* Adds the products of `quad_count` times four inputs to LANES outputs of each of `cell_count`
 * cells. The four inputs are broadcast, so even lanes see the first two and odd lanes the others.
 * The first row of weights is for the lane's own output, and the second for its partner's. */
INLINE void accumulate_quads(int cell_count, int quad_count, int output_count,
                             const int16_t *weights, const uint8_t *input, ptrdiff_t cell_stride,
                             ptrdiff_t quad_stride, v_int16 *sums) {
    v_int16 partner[CELLS_PER_STEP];
    UNROLLED
    for (int n = 0; n < cell_count; n++) partner[n] = v_set(0);
    for (int q = 0; q < quad_count; q++, weights += 2 * output_count, input += quad_stride) {
        const v_int16 own_weights = v_load(weights),
                      partner_weights = v_load(weights + output_count);
        UNROLLED
        for (int n = 0; n < cell_count; n++) {
            const v_int16 quad = v_broadcast_quad(input + n * cell_stride);
            sums[n] = v_add(sums[n], v_multiply_byte_pairs(quad, own_weights));
            partner[n] = v_add(partner[n], v_multiply_byte_pairs(quad, partner_weights));
        }
    }
    UNROLLED
    for (int n = 0; n < cell_count; n++) sums[n] = v_add(sums[n], v_swap_pairs(partner[n]));
}

/* Writes `bytes` through the activation, or else `logits`. Reads whole steps of cells. */
INLINE void apply_pointwise(int input_count, int output_count, const int16_t *layer,
                            const int16_t *bias, const uint8_t *input, ptrdiff_t cell_stride,
                            ptrdiff_t quad_stride, int count, uint8_t *bytes, int16_t *logits) {
    for (int cell = 0; cell < count; cell += CELLS_PER_STEP)
        for (int o = 0; o < output_count; o += LANES) {
            const int16_t *multipliers = layer + output_count + o;
            v_int16 sums[CELLS_PER_STEP];
            UNROLLED
            for (int n = 0; n < CELLS_PER_STEP; n++) sums[n] = v_load(bias + o);
            accumulate_quads(CELLS_PER_STEP, input_count / 4, output_count,
                             layer + 2 * output_count + o, input + cell * cell_stride, cell_stride,
                             quad_stride, sums);
            UNROLLED
            for (int n = 0; n < CELLS_PER_STEP; n++) {
                const int at = (cell + n) * output_count + o;
                if (cell + n >= count) break;
                if (logits)
                    v_store(logits + at, v_scale(sums[n], v_load(multipliers)));
                else
                    v_store_bytes(bytes + at, activate(sums[n], multipliers));
            }
        }
}

/* Each column of the input is loaded once, and added to the sums of the three cells that use it. */
INLINE void apply_depthwise(int channels, const int16_t *layer, const uint8_t *input, int stride,
                            int count, uint8_t *output) {
    for (int c = 0; c < channels; c += LANES) {
        const int16_t *taps = layer + 2 * channels + c;
        v_int16 sums[3] = {v_set(0), v_set(0), v_set(0)}; /* of cells x + 1, x and x - 1 */
        for (int x = -1; x <= count; x++) {
            sums[2] = sums[1], sums[1] = sums[0], sums[0] = v_load(layer + c);
            UNROLLED
            for (int y = 0; y < 3; y++) {
                const v_int16 value = v_load_bytes(input + ((y - 1) * stride + x) * channels + c);
                UNROLLED
                for (int k = 0; k < 3; k++)
                    sums[k] = v_add(sums[k], v_mul(value, v_load(taps + (3 * y + k) * channels)));
            }
            if (x > 0)
                v_store_bytes(output + (x - 1) * channels + c,
                              activate(sums[2], layer + channels + c));
        }
    }
}

static void apply_stem(const int16_t *weights, const uint8_t *frame_features,
                       const otd_cell_features *features, int count, uint8_t *output) {
    int16_t bias[STEM_CHANNELS];
    uint8_t hidden[MAX_RUN_CELLS * STEM_CHANNELS];
    for (int o = 0; o < STEM_CHANNELS; o += LANES) {
        v_int16 sum = v_load(weights + o);
        accumulate_quads(1, FRAME_FEATURES / 4, STEM_CHANNELS,
                         weights + POINTWISE_SIZE(CELL_FEATURES, STEM_CHANNELS) + o, frame_features,
                         0, 4, &sum);
        v_store(bias + o, sum);
    }
    apply_pointwise(CELL_FEATURES, STEM_CHANNELS, weights, bias, (const uint8_t *)features->quads,
                    4, sizeof *features->quads, round_up(count, CELLS_PER_STEP), hidden, NULL);
    weights += INPUT_LAYER_SIZE;
    apply_pointwise(STEM_CHANNELS, FINE_CHANNELS, weights, weights, hidden, STEM_CHANNELS, 4, count,
                    output, NULL);
}

INLINE void apply_sized_block(int input_channels, int output_channels, const int16_t *weights,
                              const uint8_t *input, int stride, int count, uint8_t *output) {
    uint8_t filtered[(MAX_RUN_CELLS + CELLS_PER_STEP) * COARSE_CHANNELS];
    const int16_t *pointwise = weights + DEPTHWISE_SIZE(input_channels);
    memset(filtered + count * input_channels, 0, (size_t)(CELLS_PER_STEP * input_channels));
    apply_depthwise(input_channels, weights, input, stride, count, filtered);
    apply_pointwise(input_channels, output_channels, pointwise, pointwise, filtered, input_channels,
                    4, count, output, NULL);
}

static void apply_block(const int16_t *weights, int input_channels, int output_channels,
                        const uint8_t *input, int stride, int count, uint8_t *output) {
    if (input_channels == FINE_CHANNELS)
        apply_sized_block(FINE_CHANNELS, COARSE_CHANNELS, weights, input, stride, count, output);
    else if (output_channels == FINE_CHANNELS)
        apply_sized_block(COARSE_CHANNELS, FINE_CHANNELS, weights, input, stride, count, output);
    else
        apply_sized_block(COARSE_CHANNELS, COARSE_CHANNELS, weights, input, stride, count, output);
}

static void apply_head(const int16_t *weights, const uint8_t *input, int stride, int count,
                       int16_t *output) {
    uint8_t hidden[(MAX_RUN_CELLS + CELLS_PER_STEP) * FINE_CHANNELS];
    memset(hidden + count * FINE_CHANNELS, 0, CELLS_PER_STEP * FINE_CHANNELS);
    apply_sized_block(FINE_CHANNELS, FINE_CHANNELS, weights, input, stride, count, hidden);
    weights += BLOCK_SIZE(FINE_CHANNELS, FINE_CHANNELS);
    apply_pointwise(FINE_CHANNELS, OTD_OUTPUT_COUNT, weights, weights, hidden, FINE_CHANNELS, 4,
                    count, NULL, output);
}

static void pool(int channels, const uint8_t *children, int stride, int count, uint8_t *parents) {
    const ptrdiff_t below = (ptrdiff_t)stride * channels;
    for (int x = 0; x < count; x++)
        for (int c = 0; c < channels; c += LANES) {
            const uint8_t *at = children + 2 * x * channels + c;
            const v_int16 upper = v_add(v_load_bytes(at), v_load_bytes(at + channels));
            const v_int16 lower =
                v_add(v_load_bytes(at + below), v_load_bytes(at + below + channels));
            v_store_bytes(parents + x * channels + c, v_scale(v_add(upper, lower), Q15(0.25)));
        }
}

static void add_parents(int channels, const uint8_t *parents, int is_odd, int count,
                        uint8_t *children) {
    for (int x = 0; x < count; x++, children += channels)
        for (int c = 0; c < channels; c += LANES) {
            const v_int16 parent = v_load_bytes(parents + ((x + is_odd) >> 1) * channels + c);
            v_store_bytes(children + c,
                          v_min(v_add(v_load_bytes(children + c), parent), v_set(MAX_FEATURE)));
        }
}

static const otd_network_kernels network_kernels = {apply_stem, apply_block, apply_head, pool,
                                                    add_parents};
