/* Bilinear sampling, for warping and patch tracking. */

#include "registration/kernels.h"

/* `weight` is Q15. */
INLINE v_int16 v_lerp(v_int16 a, v_int16 b, v_int16 weight) {
    return v_add(a, v_scale(v_sub(b, a), weight));
}

INLINE void translate_block(const uint8_t *from, ptrdiff_t from_stride, int step,
                            otd_point fraction, int bytes, int rows, uint8_t *to,
                            ptrdiff_t stride) {
    const v_int16 weight_x = v_set((int)(fraction.x * INT16_MAX)),
                  weight_y = v_set((int)(fraction.y * INT16_MAX));
    for (int x = 0; x < bytes; x += LANES) {
        const uint8_t *source = from + x;
        v_int16 above = v_lerp(v_load_bytes(source), v_load_bytes(source + step), weight_x);
        for (int y = 0; y < rows; y++) {
            source += from_stride;
            const v_int16 below =
                v_lerp(v_load_bytes(source), v_load_bytes(source + step), weight_x);
            v_store_bytes(to + y * stride + x, v_lerp(above, below, weight_y));
            above = below;
        }
    }
}

static void warp(const otd_plane *plane, const otd_warp *plan, otd_window pixels, uint8_t *to,
                 ptrdiff_t stride) {
    enum {
        PITCH = (WARP_BLOCK + PIXELS_PER_CHUNK + 2) * OTD_MAX_CHANNELS,
        MAX_COORDINATE = 1 << 16
    };
    const otd_plane from = *plane;
    const otd_warp w = *plan;
    const int overrun =
        PIXELS_PER_CHUNK / from.step + 2; /* pixels that the vectors read beyond a block */
    uint8_t clamped[(MAX_CELL_SIDE + 1) * PITCH];
    for (int y = pixels.top; y < pixels.bottom; y += w.block_height)
        for (int x = pixels.left; x < pixels.right; x += w.block_width) {
            const int width = min_int(w.block_width, pixels.right - x),
                      rows = min_int(w.block_height, pixels.bottom - y);
            const otd_point half = {(float)(width - 1) / 2, (float)(rows - 1) / 2};
            const otd_point centre =
                otd_map(&w.source, (otd_point){(float)x + half.x, (float)y + half.y});
            const float rounding = w.sampling == OTD_SAMPLE_NEAREST ? 0.5f : 0;
            const otd_point corner = {
                clamp(centre.x - half.x + rounding, -MAX_COORDINATE, MAX_COORDINATE),
                clamp(centre.y - half.y + rounding, -MAX_COORDINATE, MAX_COORDINATE)};
            const int left = floor_int(corner.x), top = floor_int(corner.y);
            const otd_point fraction = {rounding ? 0 : corner.x - (float)left,
                                        rounding ? 0 : corner.y - (float)top};
            const otd_window read = {left, top, left + width + overrun, top + rows + 1};
            const int is_inside =
                left >= 0 && top >= 0 && read.right <= from.width && read.bottom <= from.height;
            if (!is_inside) otd_copy_clamped(&from, read, clamped, PITCH);
            translate_block(is_inside ? otd_plane_at(&from, left, top) : clamped,
                            is_inside ? from.stride : PITCH, from.step, fraction, width * from.step,
                            rows, to + (y - pixels.top) * stride + (x - pixels.left) * from.step,
                            stride);
        }
}

INLINE void extract_grey_pixels(int channels, const uint8_t *from, int width, uint8_t *to) {
    int x = 0;
    for (v_int16 planes[OTD_MAX_CHANNELS]; x + LANES <= width; x += LANES) {
        v_load_interleaved(from + x * channels, channels, planes);
        v_store_bytes(to + x, planes[channels / 3]);
    }
    for (; x < width; x++) to[x] = from[x * channels + channels / 3];
}

static void extract_grey(const uint8_t *from, int channels, int width, uint8_t *to) {
    WITH_CHANNELS(channels, extract_grey_pixels, from, width, to)
}

/* Sums the lanes of each of `count` vectors. */
INLINE void sum_lanes(const v_int32 *vectors, int count, int32_t *sums) {
    for (int n = 0; n < count; n++) {
        int32_t lanes[LANES / 2];
        w_store(lanes, vectors[n]);
        sums[n] = 0;
        for (int i = 0; i < LANES / 2; i++) sums[n] += lanes[i];
    }
}

static void extract_patch(const uint8_t *from, ptrdiff_t stride, otd_patch *patch) {
    v_int32 sums[9];
    for (int n = 0; n < 9; n++) sums[n] = w_zero();
    for (int y = 0; y < PATCH_HEIGHT; y++)
        for (int x = 0; x < PATCH_WIDTH; x += LANES) {
            const uint8_t *source = from + y * stride + x;
            const v_int16 terms[4] = {
                v_set(1), v_load_bytes(source),
                v_sub(v_load_bytes(source + 1), v_load_bytes(source - 1)),
                v_sub(v_load_bytes(source + stride), v_load_bytes(source - stride))};
            int n = 0;
            UNROLLED
            for (int a = 1; a < 4; a++) {
                v_store(patch->terms[a - 1] + y * PATCH_WIDTH + x, terms[a]);
                UNROLLED
                for (int b = 0; b <= a; b++, n++)
                    sums[n] = w_add_products(sums[n], terms[a], terms[b]);
            }
        }
    sum_lanes(sums, 9, patch->sums);
}

/* Levels are Q2 here, so the sums stay below 2^28. */
static void correlate(const uint8_t *from, ptrdiff_t stride, otd_point fraction,
                      const otd_patch *patch, int32_t result[5]) {
    const v_int16 weight_x = v_set((int)(fraction.x * INT16_MAX)),
                  weight_y = v_set((int)(fraction.y * INT16_MAX));
    v_int32 sums[5];
    for (int n = 0; n < 5; n++) sums[n] = w_zero();
    for (int x = 0; x < PATCH_WIDTH; x += LANES) {
        v_int16 above = v_set(0);
        UNROLLED_FULLY
        for (int y = -1; y < PATCH_HEIGHT; y++) {
            const uint8_t *source = from + (y + 1) * stride + x;
            const v_int16 below = v_lerp(v_shift_left(v_load_bytes(source), 2),
                                         v_shift_left(v_load_bytes(source + 1), 2), weight_x);
            const v_int16 level = v_lerp(above, below, weight_y);
            above = below;
            if (y < 0) continue;
            sums[0] = w_add_products(sums[0], level, v_set(1));
            sums[1] = w_add_products(sums[1], level, level);
            UNROLLED
            for (int n = 0; n < 3; n++)
                sums[2 + n] = w_add_products(sums[2 + n], level,
                                             v_load(patch->terms[n] + y * PATCH_WIDTH + x));
        }
    }
    sum_lanes(sums, 5, result);
}

static const otd_registration_kernels registration_kernels = {warp, extract_grey, extract_patch,
                                                              correlate};
