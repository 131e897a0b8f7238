/* otd: background subtraction by online tensor decomposition.
 *
 * Create a model, give it each frame with otd_apply, and free it. A model serves one thread at a
 * time; separate models share nothing. No call keeps a pointer to the caller's memory, and a call
 * that fails leaves the model as it was.
 *
 * The structs end in reserved space, which later releases may use. Keep it zero, as otd_image_of
 * and otd_default_settings leave it.
 */
#ifndef OTD_H
#define OTD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Marks what the shared library exports. Only its own build defines OTD_BUILDING_SHARED: callers
 * define nothing, since functions need no dllimport. */
#if !defined(OTD_BUILDING_SHARED)
#define OTD_API
#elif defined(_WIN32)
#define OTD_API __declspec(dllexport)
#else
#define OTD_API __attribute__((visibility("default")))
#endif

#define OTD_VERSION "0.3.0" /* of this header */

#define OTD_MAX_SIDE 32768             /* pixels, for width and for height */
#define OTD_MAX_PIXELS (16384 * 16384) /* width times height */
#define OTD_MAX_CHANNELS 4
#define OTD_MAX_RANK 32
#define OTD_MAX_THREADS 64
#define OTD_MAX_DOWNSCALE 16
#define OTD_MAX_VIEWS 64
#define OTD_MAX_OBJECTS 512
#define OTD_MIN_FRAME_RATE 1e-6f
#define OTD_MAX_FRAME_RATE 1e6f

/* Errors are negative. */
typedef enum {
    OTD_OK = 0,
    OTD_RESTARTED = 1,       /* success, but a frame of another size or type began a new model */
    OTD_ERROR_ARGUMENT = -1, /* a setting out of range, or an image that cannot be used */
    OTD_ERROR_MEMORY = -2,
    OTD_ERROR_TOO_LARGE = -3, /* a frame past OTD_MAX_SIDE or OTD_MAX_PIXELS */
    OTD_ERROR_MISMATCH = -4,  /* an image that does not fit the model or the frame */
    OTD_ERROR_EMPTY = -5,     /* the model has seen no frame */
    OTD_ERROR_CORRUPT = -6,   /* not a saved model, or a truncated or altered one */
    OTD_ERROR_VERSION = -7    /* a model saved by a newer release */
} otd_status;

OTD_API const char *otd_status_text(otd_status status);

/* The version of the library at run time, as "major.minor.patch". */
OTD_API const char *otd_get_version(void);

/* ---- Instruction sets. All give the same masks. ---- */

typedef enum {
    OTD_ISA_BEST = 0,
    OTD_ISA_SCALAR,
    OTD_ISA_SSE41,
    OTD_ISA_AVX2,
    OTD_ISA_NEON,
    OTD_ISA_COUNT
} otd_isa;

OTD_API int otd_isa_available(otd_isa isa); /* in this build, on this CPU */
OTD_API otd_isa otd_isa_best(void);
OTD_API const char *otd_isa_name(otd_isa isa); /* "scalar", "sse4.1", "avx2" or "neon" */

/* ---- Images ---- */

typedef enum { OTD_UINT8 = 0, OTD_UINT16, OTD_FLOAT32 } otd_depth;

typedef enum {
    OTD_PACKED = 0, /* grey, BGR, BGRA or any 1 to 4 channels, laid out as the strides say */
    OTD_NV12,       /* luma, then half-size interleaved U and V */
    OTD_I420        /* luma, then half-size U, then half-size V */
} otd_pixel_format;

/* A view of the caller's pixels. Strides are in bytes and may be negative or, for input, zero.
 * NV12 and I420 frames are uint8, with one channel and a pixel stride of 1; their width and height
 * are those of the luma plane. They must be even, unless `chroma` is given: its size rounds up. */
typedef struct {
    void *data;
    int width, height, channels;
    otd_depth depth;
    ptrdiff_t row_stride, pixel_stride, channel_stride;
    /* YUV only: the UV plane, or the U and V planes. With NULL they follow the luma, in the layout
     * of OpenCV's arrays. */
    void *chroma[2];
    ptrdiff_t chroma_stride;
    /* Free for the caller, 0 to 255: names the type that the frame was converted from. It counts
     * as part of the frame's type, and is saved with the model. */
    int type_tag;
    int reserved[7];
} otd_image;

/* Describes interleaved pixels. A row_stride of 0 means rows without padding. */
OTD_API otd_image otd_image_of(void *data, int width, int height, int channels, otd_depth depth,
                               ptrdiff_t row_stride);

/* ---- Settings ---- */

typedef struct {
    int history;            /* 500; 1 or more. The automatic rate settles at 1/history */
    float var_threshold;    /* 16; above 0. Higher is less sensitive */
    int detect_shadows;     /* 1. With 0, shadows are 255 */
    int shadow_value;       /* 127; 0 to 255 */
    float shadow_threshold; /* 0.5; 0 to 1. The darkest ratio to the background that is a shadow */
    float background_ratio; /* 0.9; 0 to 1. Lower holds stopped objects longer */
    float var_init;         /* 15; 0 or more. Noise variance assumed at first, in 8-bit levels */
    float var_min;          /* 4; 0 or more. Floor of the noise variance */
    float var_max;          /* 75; 0 or more. Scales the ceiling of the noise variance */
    int hold_frames;        /* -1. How long a stopped object stays; -1 derives it from the rate */
    int max_views; /* 4; up to OTD_MAX_VIEWS. Earlier views that are kept for the camera's return */
    /* Kept for programs written for MOG2. They concern mixtures and have no effect. */
    int mixtures;               /* 5; 1 or more */
    float var_threshold_gen;    /* 9; 0 or more */
    float complexity_reduction; /* 0.05; 0 to 1 */
    /* Fixed once the model is created. */
    int rank;                      /* 1 to OTD_MAX_RANK */
    otd_pixel_format pixel_format; /* OTD_PACKED */
    int downscale; /* 1; up to OTD_MAX_DOWNSCALE. The model sees frames this many times smaller */
    /* These belong to the machine: they never change a mask, and are not saved. */
    int threads;      /* 0; up to OTD_MAX_THREADS. 0 uses more cores where the frame gains by it */
    int thread_limit; /* 0. If positive, the most threads that `threads = 0` may choose */
    otd_isa isa;      /* OTD_ISA_BEST */
    /* 25; OTD_MIN_FRAME_RATE to OTD_MAX_FRAME_RATE, or 0 for the default. Frames per second: scales
     * the internal durations, but not `history` or `hold_frames`. */
    float frame_rate;
    int reserved[13];
} otd_settings;

OTD_API otd_settings otd_default_settings(void);

/* ---- The subtractor ---- */

typedef struct otd_model otd_model;

/* NULL settings are the defaults. The model's memory is allocated on the first frame. */
OTD_API otd_status otd_create(const otd_settings *settings, otd_model **model);
OTD_API void otd_free(otd_model *model); /* accepts NULL */

OTD_API otd_settings otd_get_settings(const otd_model *model);
OTD_API otd_status otd_set_settings(otd_model *model, const otd_settings *settings);

/* Bytes that a model of such frames takes once the camera has moved, without cached views; only the
 * frame's size and type are read. 0 if the frame or the settings cannot be used. */
OTD_API size_t otd_memory_needed(const otd_settings *settings, const otd_image *frame);

/* Bytes that the model takes now: also its region of interest and the earlier views. */
OTD_API size_t otd_memory_used(const otd_model *model);

/* Writes the frame's mask (0, the shadow value or 255) and learns from the frame.
 *
 * mask:  uint8, one channel, the frame's size, pixel stride 1. It must not overlap the inputs.
 * known: NULL, or uint8, one channel, the frame's size. Its nonzero pixels come out as 255 and are
 *        not learnt. NaN and infinite pixels are treated likewise.
 * rate:  negative or NaN is automatic, 0 changes nothing in a model that has seen a frame,
 *        and 1 or more restarts it.
 *
 * A frame of another size or type restarts the model and returns OTD_RESTARTED, except at rate 0,
 * where it returns OTD_ERROR_MISMATCH. */
OTD_API otd_status otd_apply(otd_model *model, const otd_image *frame, const otd_image *known,
                             double rate, const otd_image *mask);

/* The same without a mask, for callers that want only the objects. */
OTD_API otd_status otd_detect(otd_model *model, const otd_image *frame, const otd_image *known,
                              double rate);

/* Describes the model's frames, without padding and with data NULL. */
OTD_API otd_status otd_describe(const otd_model *model, otd_image *frame);

/* Fills an image of the frames' size and type whose pixels are interleaved; rows may be padded. */
OTD_API otd_status otd_get_background(otd_model *model, const otd_image *background);

/* Restarts the model from a picture that is trusted to hold no object. */
OTD_API otd_status otd_set_background(otd_model *model, const otd_image *still);

/* Only the nonzero pixels of roi (uint8, one channel) are watched and learnt; NULL lifts it.
 * It is scaled to frames of another size. */
OTD_API otd_status otd_set_roi(otd_model *model, const otd_image *roi);

/* Forgets what was learnt. Settings and region of interest stay. */
OTD_API void otd_clear(otd_model *model);

/* ---- What the last frame held, after otd_apply or otd_detect ---- */

/* In the frame's pixels. */
typedef struct {
    int64_t id; /* from 1; it lasts while the object is followed, and is not used again */
    int x, y, width, height;
    int area;
    float centroid_x, centroid_y;
    float velocity_x, velocity_y; /* per frame, without the camera's own motion */
    int age;                      /* frames since it was first seen */
    int stopped;
    int confirmed; /* it has persisted long enough to count, or to raise an alarm on */
    int reserved[6];
} otd_object;

/* Copies up to `capacity` objects, oldest first, and returns how many there are. */
OTD_API int otd_get_objects(const otd_model *model, otd_object *objects, int capacity);

/* Fills an image of the frames' size with the low 31 bits of each pixel's object id, or 0. Rows are
 * `row_stride` bytes apart, a multiple of 4; 0 means rows without padding. Labels are not saved: a
 * loaded model gives 0 everywhere until its next frame. */
OTD_API otd_status otd_get_labels(const otd_model *model, int32_t *labels, ptrdiff_t row_stride);

enum {
    OTD_LEARNING = 1, /* the model is too young to know the view's noise */
    OTD_LIGHT_CHANGING = 2,
    OTD_CAMERA_MOVING = 4,
    OTD_NEW_VIEW = 8,         /* the model began again, or went back to an earlier view */
    OTD_UNRELIABLE = 16,      /* the lens is covered, the frame is noise, or the motion is lost */
    OTD_TOO_MANY_OBJECTS = 32 /* only the largest OTD_MAX_OBJECTS are kept */
};

/* The flags above that hold. */
OTD_API int otd_get_status(const otd_model *model);

/* The homography, by rows, that takes a point of the frame before to the last frame. */
OTD_API void otd_get_camera_motion(const otd_model *model, double matrix[9]);

/* ---- Keeping a model: docs/reference/model-format.md ---- */

#define OTD_HEADER_SIZE 156

OTD_API size_t otd_serialized_size(const otd_model *model);
OTD_API otd_status otd_serialize(const otd_model *model, void *bytes, size_t size);

/* The size that a saved model claims, from its first OTD_HEADER_SIZE bytes, so that a reader can
 * refuse a file before loading it. */
OTD_API otd_status otd_peek_size(const void *bytes, size_t size, uint64_t *claimed);
OTD_API otd_status otd_deserialize(const void *bytes, size_t size, otd_model **model);

#ifdef __cplusplus
}
#endif
#endif
