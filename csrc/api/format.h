/* What the versions of the saved model share: docs/reference/model-format.md. */
#ifndef OTD_FORMAT_H
#define OTD_FORMAT_H

#include "api/model.h"

/* Every field is four bytes and aligned, so there is no padding. */
typedef struct {
    uint8_t magic[8];
    uint32_t version, size_low, size_high;
    int32_t history, detect_shadows, shadow_value, hold_frames, mixtures, rank, pixel_format;
    float var_threshold, shadow_threshold, background_ratio, var_init, var_min, var_max;
    float var_threshold_gen, complexity_reduction;
    int32_t roi_width, roi_height;
    int32_t width, height, channels, depth, type_tag, cell_side;
    union {
        struct {
            float black, gain;
            int32_t right, down; /* where the reference lies in the frame */
            uint32_t frames, steady, seeded;
            float decorrelation, speckle, hold;
        } version_1;
        struct {
            int32_t downscale, max_views, views, tracks;
            float frame_rate; /* from version 3 on */
        } version_2;
    };
    uint32_t checksum; /* of the header before it */
} otd_header;

_Static_assert(sizeof(otd_header) == OTD_HEADER_SIZE, "the header is fixed");

/* One walk over the fields measures, writes and reads them. */
typedef struct {
    enum { OTD_TRANSFER_MEASURE, OTD_TRANSFER_WRITE, OTD_TRANSFER_READ } mode;
    uint8_t *bytes;
    uint64_t at;
    int is_valid; /* every value read was in range */
} otd_transfer;

void otd_transfer_bytes(otd_transfer *t, void *values, uint64_t size);
void otd_transfer_floats(otd_transfer *t, float *values, int count, float low, float high);

extern const otd_state_plane otd_signed_plane, otd_positive_plane, otd_byte_plane;

/* The cells of `count` planes, without their guards. */
void otd_transfer_planes(otd_transfer *t, const otd_grid *grid, const otd_state_plane *kind,
                         void *planes, int count);
void otd_transfer_basis_moments(otd_transfer *t, const otd_basis *basis);

void otd_transfer_reference(otd_transfer *t, const otd_grid *grid, const otd_reference *reference);

int otd_is_valid_view_state(const otd_view_state *state, const otd_grid *grid);

/* version_1.c. The background model may have no memory if it is only measured. */
void otd_transfer_version_1(otd_transfer *t, const otd_header *header, const otd_context *context,
                            otd_background_model *background);

/* version_2.c, likewise. */
void otd_transfer_version_2(otd_transfer *t, const otd_context *context,
                            otd_background_model *background);

void otd_transfer_version_2_tracks(otd_transfer *t, const otd_context *context, otd_track *tracks,
                                   int count);

/* Converts the labels and the basis of formats 1 and 2, and derives what they did not save. */
void otd_finish_migration(const otd_context *context, otd_background_model *background);

#endif
