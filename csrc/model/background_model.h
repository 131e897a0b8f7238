/* All that is learnt of one view. */
#ifndef OTD_BACKGROUND_MODEL_H
#define OTD_BACKGROUND_MODEL_H

#include "image/homography.h"
#include "image/pixel_buffer.h"

/* How uint16 and float values become levels: (value - black) gain. */
typedef struct {
    float black, gain;
    uint32_t holes; /* 1 if the sensor marks invalid pixels with 0 or 65535 */
} otd_scale;

/* Of an image's cells. */
typedef struct {
    float *mean;     /* a plane per channel, with MEAN_OFFSET added */
    float *variance; /* of the pixels about that mean, averaged over the channels */
    float *yuv;      /* the unconverted means of a YUV reference; otherwise NULL */
} otd_moments;

/* The three ways in which a cell can differ from its background. */
typedef struct {
    float *luma, *colour, *texture;
} otd_residuals;

#define DEFAULT_RANK 4
#define FRACTION_BITS 7

/* The background at full size, under the illumination that it was learnt in. */
typedef struct {
    otd_pixel_buffer pixels;   /* rounded */
    otd_pixel_buffer fraction; /* the rounding error, in 128ths of a level, plus a half */
    otd_moments moments;       /* derived from `pixels` */
} otd_reference;

/* The low-rank model of the cell means under any illumination. */
typedef struct {
    int rank;
    float *columns;      /* L: each column is a plane per channel */
    float *moments;      /* A */
    float *coefficients; /* r of the last frame learnt */
} otd_basis;

/* Learnt only where the classifier sees background. */
typedef struct {
    otd_residuals variance;   /* mean square of each residual */
    float *observation_count; /* frames in which the background was visible; 0 if it never was */
} otd_noise;

/* Learnt whatever the classifier decides, except under a still object, so that a wrong decision
 * does not sustain itself. Logarithms are encoded as in features/encoding.h. */
typedef struct {
    otd_residuals mean_log;       /* long-term mean logarithm of each squared residual */
    float *mean_log_temporal;     /* the same for the difference between consecutive frames */
    float *recent_log_temporal;   /* its short-term mean */
    float *low_log_total;         /* a low expectile of the logarithm of the total residual */
    float *median_residual;       /* a plane per channel: running median of mean - expected */
    float *last_residual;         /* a plane per channel: mean - expected when last measured */
    float *last_texture_residual; /* the square root of the texture residual at that time */
    float *unsettled_fraction;    /* of recent frames: the cell was foreground, and not still */
} otd_statistics;

typedef enum {
    OTD_LABEL_BACKGROUND = 0,
    OTD_LABEL_FOREGROUND = 1,
    OTD_LABEL_SHADOW = 2,
    OTD_LABEL_STALE = 4,  /* background that differs from the model: a ghost, or local light */
    OTD_LABEL_EXPIRED = 8 /* foreground that has been still for longer than its hold */
} otd_label;

#define MAX_DISPLACEMENT 200
#define DISPLACEMENT_ARRIVED 255

/* What has recently covered each cell. Colours are ratios to the background, so that they hold
 * under any illumination. */
typedef struct {
    float *candidate;    /* a plane per channel: may become the background; 0 matches anything */
    float *age;          /* frames since the candidate first appeared */
    uint8_t *ttl_frames; /* for which it may still be occluded; 0 if there is no candidate */
    uint8_t *displacement_cells; /* 1 if it appeared here, plus 1 per cell that it moved */
    uint8_t *stale_frames;       /* consecutive frames in which it was classified as background */
    float *recurrence;           /* how many still objects have recently appeared here */
    float *previous_background;  /* a plane per channel: the one before the last absorption */
    float *previous_texture;     /* its standard deviation over its luma */
    float *previous_observation_count; /* decays; at 0 there is no previous background */
    uint8_t *label;                    /* the otd_label of the last frame */
    uint8_t *score;                    /* the classifier's score in the last frame, 0 to 127 */
} otd_candidates;

/* One value per tile, in levels per byte. */
typedef struct {
    float *mean, *deviation; /* of the tile's peak difference from the reference */
} otd_gate_state;

/* Of the view as a whole. Saved as it lies in memory, so it has no padding. */
typedef struct {
    otd_homography view; /* from the reference to the last frame learnt */
    otd_homography step; /* from the frame before that one */
    otd_scale scale;
    uint32_t frames;   /* learnt so far */
    uint32_t seeded;   /* 1 if it was initialised from an image without objects */
    uint32_t resumed;  /* 1 if time has passed unobserved, in which objects may have arrived */
    uint32_t replaced; /* 1 if it was initialised because another view was lost */
    uint32_t sudden;   /* otd_scene_change.is_sudden of the last frame */
    uint32_t stationary_frames_in_view;     /* since the reference was last moved */
    uint32_t consecutive_stationary_frames; /* of the camera */
    uint32_t lost;                          /* consecutive frames that did not show this view */
    uint32_t overflowed;                    /* consecutive frames whose values exceeded the scale */
    float decorrelation;                    /* its usual value for a stationary camera */
    float occupied_frames;                  /* decayed count of the frames with foreground */
    float jump_frames; /* the same, each weighted by its foreground without a predecessor */
    float hold;        /* at the last rate used */
} otd_view_state;

typedef struct {
    otd_view_state state;
    otd_reference reference;
    otd_basis basis;
    otd_noise noise;
    otd_statistics statistics;
    otd_candidates history;
    otd_gate_state gate;
    void *block;     /* to free */
    otd_arena arena; /* holds all the arrays above */
} otd_background_model;

/* One row of the table of planes, which drives allocation, saving and moving. */
typedef struct {
    size_t pointer; /* its offset in otd_background_model */
    enum { OTD_ONE_PLANE, OTD_PLANE_PER_CHANNEL, OTD_PLANE_PER_CHANNEL_AND_RANK } planes;
    int size;        /* of a value: a float or a byte */
    float low, high; /* the range of a saved value */
    int spreads;     /* a cell that comes into view takes its neighbour's value, not 0 */
} otd_state_plane;

#define MAX_STATE_VALUE 1e9f /* no valid value comes near, and its square is still finite */
#define OTD_STATE_PLANE_COUNT 26
extern const otd_state_plane otd_state_planes[OTD_STATE_PLANE_COUNT];

int otd_get_plane_count(const otd_state_plane *entry, const otd_background_model *background,
                        const otd_grid *grid);
uint8_t *otd_plane_data(const otd_state_plane *entry, const otd_background_model *background);

/* A model's dimensions, with no memory. `arena.used` is the size that it needs. */
otd_background_model otd_get_background_layout(const otd_grid *grid, const otd_settings *settings);

/* NULL when out of memory. */
otd_background_model *otd_create_background(const otd_grid *grid, const otd_settings *settings);
void otd_free_background(otd_background_model *background);

/* Leaves every cell uninitialised. */
void otd_clear_background(otd_background_model *background);
void otd_copy_background(const otd_background_model *from, otd_background_model *to);

#endif
