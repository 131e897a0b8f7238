/* Sums of absolute differences between the frame and the reference. */
#include "gating/gate.h"

/* Widened bytes fill half a vector, for tiles that are narrower than a whole one. */
INLINE v_int16 sum_block_differences(int is_widened, const uint8_t *current,
                                     ptrdiff_t current_stride, const uint8_t *learnt,
                                     ptrdiff_t learnt_stride, ptrdiff_t prefetch_distance) {
    v_int16 sums = v_set(0);
    UNROLLED_FULLY
    for (int y = 0; y < GATE_BLOCK_ROWS; y++, current += current_stride, learnt += learnt_stride) {
        PREFETCH(current, prefetch_distance);
        sums = is_widened
                   ? v_add_byte_differences(sums, v_load_bytes(current), v_load_bytes(learnt))
                   : v_add_byte_differences(sums, v_load_pairs(current), v_load_pairs(learnt));
    }
    return v_total_byte_differences(sums);
}

INLINE void raise_tile_peaks(int is_widened, const otd_gate_job *job) {
    const otd_plane frame = *job->frame, reference = *job->reference;
    const int rows = job->rows, row_step = job->row_step, tile_bytes = job->tile_bytes;
    const float per_byte = 1 / (float)(GATE_BLOCK_ROWS * GATE_BLOCK_BYTES >> is_widened);
    for (int tile = 0; tile < job->tile_count; tile++) {
        v_int16 peak = v_set(0);
        for (int y = 0; y < rows; y += GATE_BLOCK_ROWS * row_step)
            for (int x = tile * tile_bytes; x < (tile + 1) * tile_bytes;
                 x += 2 * LANES >> is_widened)
                peak = v_max(
                    peak, sum_block_differences(is_widened, frame.data + y * frame.stride + x,
                                                row_step * frame.stride,
                                                reference.data + y * reference.stride + x,
                                                row_step * reference.stride, rows * frame.stride));
        job->peaks[tile] = max_real(job->peaks[tile], (float)v_max_lane(peak) * per_byte);
    }
}

static void raise_peaks(const otd_gate_job *job) {
    if (job->is_planar_chroma)
        raise_tile_peaks(1, job);
    else
        raise_tile_peaks(0, job);
}

static const otd_gate_kernels gate_kernels = {raise_peaks};
