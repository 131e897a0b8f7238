/* Reads a background model of format 1, which kept its reference as planes of BGR. */
#include "api/format.h"
#include "image/colour.h"
#include "update/update.h"
#include "parameters.h"

#define ONE (1 << FRACTION_BITS)

/* Format 1 stretched YUV from its limited range. */
static void to_limited_yuv(float *colour) {
    bgr_to_yuv(colour);
    colour[0] = 16 + colour[0] * (219.0f / 255);
    for (int c = 1; c < 3; c++) colour[c] = 128 + (colour[c] - 128) * (224.0f / 255);
}

static void store_level(const otd_reference *reference, int p, int x, int y, int channel,
                        float level) {
    const int fixed = (int)(clamp(level, 0, 255) * ONE + 0.5f) + ONE / 2;
    otd_plane_at(&reference->pixels.plane[p], x, y)[channel] = (uint8_t)(fixed / ONE);
    otd_plane_at(&reference->fraction.plane[p], x, y)[channel] = (uint8_t)(fixed % ONE);
}

/* Rows of int16 in 128ths of a level, one per channel, over whole cells. */
static void read_reference(otd_transfer *t, const otd_grid *grid, const otd_reference *reference) {
    const int width = grid->columns << grid->shift, height = grid->rows << grid->shift;
    const otd_pixel_format format = reference->pixels.format;
    for (int y = 0; y < height && t->mode == OTD_TRANSFER_READ; y++)
        for (int x = 0; x < width; x++) {
            float colour[OTD_MAX_CHANNELS];
            for (int c = 0; c < grid->channels; c++) {
                uint16_t value;
                memcpy(&value,
                       t->bytes + t->at + 2 * (((size_t)y * grid->channels + c) * width + x), 2);
                t->is_valid &= value <= 255 * ONE;
                colour[c] = (float)value / ONE;
            }
            if (format != OTD_PACKED) to_limited_yuv(colour);
            for (int c = 0; c < grid->channels; c++) {
                const int p = min_int(c, otd_plane_count(format) - 1);
                store_level(reference, p, x >> (p > 0), y >> (p > 0), c - p, colour[c]);
            }
        }
    t->at += (uint64_t)width * height * grid->channels * 2;
}

/* A candidate was a colour, and is now a ratio to L r. Whatever stood still then keeps its hold. */
static void convert_cell(const otd_grid *grid, const otd_background_model *background, int i) {
    const otd_basis *basis = &background->basis;
    const otd_candidates *history = &background->history;
    const ptrdiff_t column = (ptrdiff_t)grid->channels * grid->count;
    float expected[OTD_MAX_CHANNELS] = {0}, now[OTD_MAX_CHANNELS], candidate[OTD_MAX_CHANNELS];
    for (int c = 0; c < grid->channels; c++) {
        const ptrdiff_t at = (ptrdiff_t)c * grid->count + i;
        for (int n = 0; n < basis->rank; n++)
            expected[c] += basis->columns[n * column + at] * basis->coefficients[n];
        expected[c] = clamp(expected[c], MEAN_OFFSET, MAX_MEAN);
        now[c] = expected[c] - MEAN_OFFSET, candidate[c] = history->candidate[at] - MEAN_OFFSET;
    }
    if (background->reference.pixels.format != OTD_PACKED) {
        to_limited_yuv(now), yuv_to_bgr(now);
        to_limited_yuv(candidate), yuv_to_bgr(candidate);
    }
    for (int c = 0; c < grid->channels; c++) {
        const ptrdiff_t at = (ptrdiff_t)c * grid->count + i;
        for (int n = 0; n < basis->rank; n++)
            basis->columns[n * column + at] *= (now[c] + MEAN_OFFSET) / expected[c];
        history->candidate[at] =
            clamp((candidate[c] + MEAN_OFFSET) / (now[c] + MEAN_OFFSET), 0, MAX_MEAN);
    }
    if (history->age[i] == 0) return;
    history->ttl_frames[i] = (uint8_t)min_real(1 + history->age[i] / 4, MAX_CANDIDATE_TTL);
    history->displacement_cells[i] = DISPLACEMENT_ARRIVED;
}

void otd_transfer_version_1(otd_transfer *t, const otd_header *header, const otd_context *context,
                            otd_background_model *background) {
    const otd_grid *grid = &context->grid;
    const otd_noise *noise = &background->noise;
    float *planes[] = {background->history.age, noise->observation_count,
                       noise->variance.luma,    noise->variance.colour,
                       noise->variance.texture, background->statistics.unsettled_fraction};
    otd_transfer_basis_moments(t, &background->basis);
    otd_transfer_planes(t, grid, &otd_signed_plane, background->basis.columns,
                        background->basis.rank * grid->channels);
    otd_transfer_planes(t, grid, &otd_positive_plane, background->history.candidate,
                        grid->channels);
    for (size_t n = 0; n < sizeof planes / sizeof *planes; n++)
        otd_transfer_planes(t, grid, &otd_positive_plane, planes[n], 1);
    read_reference(t, grid, &background->reference);
    otd_transfer_planes(t, grid, &otd_byte_plane, background->history.label, 1);
    t->at += (uint64_t)grid->rows * grid->columns; /* the sign of the last frame's change */
    if (t->mode != OTD_TRANSFER_READ) return;

    background->state = (otd_view_state){
        .view = otd_translation(header->version_1.right, header->version_1.down),
        .step = otd_identity(),
        .scale = {header->version_1.black, header->version_1.gain, 0},
        .frames = header->version_1.frames,
        .seeded = header->version_1.seeded,
        .stationary_frames_in_view = header->version_1.frames,
        .consecutive_stationary_frames = 1,
        .hold = header->version_1.hold,
    };
    if (!(t->is_valid &= otd_is_valid_view_state(&background->state, grid))) return;
    for (int row = 0; row < grid->rows; row++)
        for (int column = 0; column < grid->columns; column++)
            convert_cell(grid, background, otd_cell_index(grid, column, row));
    otd_finish_migration(context, background);
}
