/* Runs the public API on random synthetic cameras, and checks its invariants.
 *
 * Three models process each frame: a baseline, one with other threads, instruction set and strides,
 * and one that is often saved and loaded. Images are unpadded, so that a sanitizer detects any
 * access past them. `check_model FIRST COUNT` runs other seeds. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "otd.h"

#define TRIALS 36
#define TRACKS_FIELD 124 /* of a saved model: docs/reference/model-format.md */
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define RANDOM_CHOICE(array) (array)[random_below(COUNT(array))]
#define CHECK(condition) check(condition, #condition, __LINE__)
#define FOR_PIXELS(image, x, y)                                                                    \
    for (int y = 0; y < (image).height; y++)                                                       \
        for (int x = 0; x < (image).width; x++)

enum { BASELINE, VARIED, RELOADED, MODELS };

static int seed, frame_index;  /* the trial, and its frame */
static int moving_frame_count; /* in which a model followed the camera */
static uint32_t random_state;

static void check(int is_true, const char *condition, int line) {
    if (is_true) return;
    printf("seed %d, frame %d, line %d: not %s\n", seed, frame_index, line, condition);
    exit(1);
}

static uint32_t hash_bits(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x7FEB352Du;
    bits = (bits ^ bits >> 15) * 0x846CA68Bu;
    return bits ^ bits >> 16;
}

static int random_below(int limit) {
    return (int)((uint64_t)hash_bits(random_state++) * (uint32_t)limit >> 32);
}
static int random_between(int low, int high) { return low + random_below(high - low + 1); }
static int is_one_in(int times) { return random_below(times) == 0; }

/* ---- Images ---- */

typedef struct {
    otd_image image;
    uint8_t *memory;
    size_t size;
} buffer;

enum { PADDED = 1, UPSIDE_DOWN = 2, MIRRORED = 4, REVERSED = 8, PLANAR = 16, GAPPED = 32 };
#define ROW_LAYOUTS 4 /* those below this keep a row's values in order */
#define ALL_LAYOUTS 64

/* Filled with 0x55, which no mask holds. */
static buffer allocate_image(int width, int height, int channels, otd_depth depth, int layout) {
    buffer b = {otd_image_of(NULL, width, height, channels, depth, 0), NULL, 0};
    otd_image *image = &b.image;
    const ptrdiff_t value = image->channel_stride;
    if (layout & PLANAR) image->pixel_stride = value;
    if (layout & GAPPED) image->pixel_stride += value;
    image->row_stride = image->pixel_stride * width + (layout & PADDED ? 3 * value : 0);
    if (layout & PLANAR) image->channel_stride = image->row_stride * height;

    ptrdiff_t *strides[] = {&image->row_stride, &image->pixel_stride, &image->channel_stride};
    const int lengths[] = {height, width, channels};
    ptrdiff_t first = 0, size = value;
    for (int axis = 0; axis < 3; axis++) {
        const ptrdiff_t extent = *strides[axis] * (lengths[axis] - 1);
        size += extent;
        if (layout & UPSIDE_DOWN << axis) first += extent, *strides[axis] *= -1;
    }
    b.memory = malloc(b.size = (size_t)size);
    CHECK(b.memory != NULL);
    memset(b.memory, 0x55, b.size);
    image->data = b.memory + first;
    return b;
}

static uint8_t *get_address(const otd_image *image, int x, int y, int channel) {
    return (uint8_t *)image->data + y * image->row_stride + x * image->pixel_stride +
           channel * image->channel_stride;
}

/* YUV frames are allocated with their chroma below the luma. */
static otd_image get_frame_image(const buffer *b, otd_pixel_format format) {
    otd_image frame = b->image;
    if (format != OTD_PACKED) frame.height = frame.height / 3 * 2;
    return frame;
}

typedef struct {
    int x, y, width, height;
} box;

static box create_random_box(int width, int height) {
    box b;
    b.width = random_between(1, width), b.height = random_between(1, height);
    b.x = random_between(0, width - b.width), b.y = random_between(0, height - b.height);
    return b;
}

static int contains_point(box b, int x, int y) {
    return x >= b.x && x < b.x + b.width && y >= b.y && y < b.y + b.height;
}

static buffer create_box_mask(box b, int width, int height) {
    buffer mask = allocate_image(width, height, 1, OTD_UINT8, random_below(ALL_LAYOUTS));
    FOR_PIXELS(mask.image, x, y) * get_address(&mask.image, x, y, 0) =
        contains_point(b, x, y) ? 7 : 0;
    return mask;
}

/* ---- A camera ---- */

typedef struct {
    int width, height, channels;
    otd_depth depth;
    otd_pixel_format format;
    int dx, dy;             /* its shift in pixels */
    int light, noise;       /* 256 is full light */
    double black, white;    /* the values of levels 0 and 255 */
    box object, non_finite; /* `non_finite` applies to float frames */
} synthetic_camera;

static buffer allocate_frame(const synthetic_camera *c, int layout) {
    const int yuv = c->format != OTD_PACKED;
    return allocate_image(c->width, yuv ? c->height / 2 * 3 : c->height, c->channels, c->depth,
                          yuv ? layout % ROW_LAYOUTS : layout);
}

static int compute_level(const synthetic_camera *c, int x, int y, int channel) {
    const uint32_t u = (uint32_t)(x - c->dx + 1000), v = (uint32_t)(y - c->dy + 1000);
    if (y >= c->height) return 120 + (x + y) % 16; /* chroma */
    if (contains_point(c->object, x, y)) return 250 - 80 * channel;
    int level = 40 + 10 * channel +
                (int)(hash_bits(u / 3 << 16 | v / 3) % 64 + hash_bits(u / 11 << 16 | v / 11) % 96);
    if (contains_point(c->object, x, y - c->object.height)) level = level * 2 / 3; /* its shadow */
    level = level * c->light / 256 +
            (int)(hash_bits(u * 7919 + v + random_state) % (uint32_t)(c->noise + 1));
    return level > 255 ? 255 : level;
}

static int is_non_finite(const synthetic_camera *c, int x, int y) {
    return c->depth == OTD_FLOAT32 && contains_point(c->non_finite, x, y);
}

/* Writes the same frame to each buffer. */
static void render_frame(const synthetic_camera *c, const buffer *to, int count) {
    FOR_PIXELS(to->image, x, y)
    for (int channel = 0; channel < c->channels; channel++) {
        const int level = compute_level(c, x, y, channel);
        double value = c->black + (c->white - c->black) * level / 255;
        if (channel == x % c->channels && is_non_finite(c, x, y)) value = y % 2 ? NAN : -INFINITY;
        for (int n = 0; n < count; n++) {
            void *address = get_address(&to[n].image, x, y, channel);
            if (c->depth == OTD_UINT8) *(uint8_t *)address = (uint8_t)level;
            if (c->depth == OTD_UINT16) *(uint16_t *)address = (uint16_t)value;
            if (c->depth == OTD_FLOAT32) *(float *)address = (float)value;
        }
    }
}

static void choose_range(synthetic_camera *c) {
    static const double integer_ranges[][2] = {{0, 255}, {0, 65535}, {7000, 7400}, {65000, 65535}};
    static const double float_ranges[][2] = {{0, 1},          {0, 255},           {-40, 90},
                                             {1e6, 1e6 + 99}, {0, 1e-36},         {0, 1e20},
                                             {0, FLT_MAX},    {-FLT_MAX, FLT_MAX}};
    const double *range =
        c->depth == OTD_UINT16 ? RANDOM_CHOICE(integer_ranges) : RANDOM_CHOICE(float_ranges);
    c->black = range[0], c->white = range[1];
}

/* Returns the trial's frame count. Large frames have larger cells, and are slow to check. */
static int choose_camera(synthetic_camera *c) {
    *c = (synthetic_camera){.light = 256};
    int frames;
    if (seed % TRIALS == 0)
        c->width = random_between(2490, 2510), c->height = random_between(2010, 2020), frames = 3;
    else if (seed % TRIALS < 3)
        c->width = random_between(800, 830), c->height = random_between(251, 270), frames = 8;
    else if (seed % TRIALS < 4)
        c->width = OTD_MAX_SIDE - random_below(20), c->height = random_between(1, 3), frames = 4;
    else if (seed % TRIALS < 10) /* large enough to register */
        c->width = random_between(90, 130), c->height = random_between(66, 80), frames = 125;
    else
        c->width = random_between(1, 40), c->height = random_between(1, 24), frames = 60;
    c->format = is_one_in(4) ? (otd_pixel_format)random_between(OTD_NV12, OTD_I420) : OTD_PACKED;
    if (c->format == OTD_PACKED) {
        c->channels = random_between(1, frames > 3 ? OTD_MAX_CHANNELS : 1);
        c->depth = (otd_depth)random_between(OTD_UINT8, OTD_FLOAT32);
    } else {
        c->channels = 1, c->width += c->width % 2, c->height += c->height % 2;
    }
    c->noise = random_below(5);
    choose_range(c);
    return frames;
}

static void advance_camera(synthetic_camera *c, int frames) {
    static const int lights[] = {0, 30, 180, 256, 256, 600};
    const int event_period = frames > 100 ? 150 : frames / 2;
    if (frame_index == 2 || is_one_in(event_period))
        c->dx = random_between(-20, 20), c->dy = random_between(-12, 12);
    if (frame_index > 2 && is_one_in(event_period)) c->light = RANDOM_CHOICE(lights);
    if (frame_index > 2 && is_one_in(event_period)) choose_range(c);
    if (frame_index == 1 || is_one_in(10)) {
        c->object = create_random_box(c->width, c->height);
        c->object.width /= 2, c->object.height /= 2;
    }
    c->object.x += frame_index / 16 % 2;
    c->non_finite = is_one_in(6) ? create_random_box(c->width, c->height) : (box){0};
    if (is_one_in(2)) c->non_finite.x = 0, c->non_finite.width = c->non_finite.width > 0;
}

/* ---- Models ---- */

static otd_settings choose_settings(const synthetic_camera *c) {
    static const int histories[] = {1, 2, 20, 500, INT32_MAX};
    static const float variances[] = {0, 1e-30f, 1, 16, 400, FLT_MAX};
    otd_settings s = otd_default_settings();
    s.pixel_format = c->format;
    s.detect_shadows = !is_one_in(4), s.shadow_value = random_between(100, 200);
    s.threads = 1;
    if (is_one_in(2)) s.rank = random_between(1, c->width < 50 ? OTD_MAX_RANK : 6);
    if (is_one_in(4))
        s.downscale = is_one_in(2) ? random_between(2, 4) : random_between(2, OTD_MAX_DOWNSCALE);
    if (is_one_in(4)) s.max_views = random_below(3);
    if (is_one_in(4)) s.history = RANDOM_CHOICE(histories);
    if (is_one_in(4)) s.hold_frames = random_below(10);
    if (is_one_in(5)) {
        s.var_threshold = RANDOM_CHOICE(variances) + FLT_MIN, s.var_init = RANDOM_CHOICE(variances);
        s.var_min = RANDOM_CHOICE(variances), s.var_max = RANDOM_CHOICE(variances);
        s.shadow_threshold = (float)random_below(3) / 2,
        s.background_ratio = (float)random_below(3) / 2;
    }
    return s;
}

static void randomize_threads_and_isa(otd_model *model) {
    otd_settings settings = otd_get_settings(model);
    settings.threads = random_between(2, 5);
    do settings.isa = (otd_isa)random_between(OTD_ISA_SCALAR, OTD_ISA_COUNT - 1);
    while (!otd_isa_available(settings.isa));
    CHECK(otd_set_settings(model, &settings) == OTD_OK);
}

static buffer serialize_model(const otd_model *model) {
    buffer saved = allocate_image((int)otd_serialized_size(model), 1, 1, OTD_UINT8, 0);
    CHECK(otd_serialize(model, saved.memory, saved.size) == OTD_OK);
    return saved;
}

/* Returns whether they are equal, and frees b. */
static int compare_and_free(buffer a, buffer b) {
    const int same = a.size == b.size && memcmp(a.memory, b.memory, a.size) == 0;
    free(b.memory);
    return same;
}

/* Without the report on the last frame, and the checksum. */
static buffer learnt_part(const otd_model *model) {
    buffer saved = serialize_model(model);
    int32_t tracks;
    memcpy(&tracks, saved.memory + TRACKS_FIELD, sizeof tracks);
    const size_t start = OTD_HEADER_SIZE + 156 + 208 * (size_t)tracks;
    saved.size -= start + 4;
    memmove(saved.memory, saved.memory + start, saved.size);
    return saved;
}

static buffer get_background(otd_model *model, const synthetic_camera *c) {
    const buffer b = allocate_frame(c, UPSIDE_DOWN | PADDED);
    const otd_image image = get_frame_image(&b, c->format);
    CHECK(otd_get_background(model, &image) == OTD_OK);
    return b;
}

static void compare_and_reload(otd_model *models[MODELS], const synthetic_camera *c) {
    const buffer saved = serialize_model(models[BASELINE]),
                 background = get_background(models[BASELINE], c);
    CHECK(compare_and_free(saved, serialize_model(models[VARIED])));
    CHECK(compare_and_free(saved, serialize_model(models[RELOADED])));
    CHECK(compare_and_free(background, get_background(models[VARIED], c)));
    if (c->depth == OTD_FLOAT32) FOR_PIXELS(background.image, x, y)
    CHECK(isfinite(*(float *)get_address(&background.image, x, y, 0)) != 0);
    otd_free(models[RELOADED]);
    CHECK(otd_deserialize(saved.memory, saved.size, &models[RELOADED]) == OTD_OK);
    moving_frame_count += (otd_get_status(models[RELOADED]) & OTD_CAMERA_MOVING) != 0;
    free(saved.memory), free(background.memory);
}

static void set_roi(otd_model *model, box roi, const synthetic_camera *c) {
    const buffer mask = create_box_mask(roi, c->width, c->height);
    CHECK(otd_set_roi(model, &mask.image) == OTD_OK);
    free(mask.memory);
}

static buffer apply_frame(otd_model *model, const synthetic_camera *c, const buffer *frame,
                          const otd_image *known, double rate) {
    const buffer mask =
        allocate_image(c->width, c->height, 1, OTD_UINT8, random_below(ROW_LAYOUTS));
    const otd_image image = get_frame_image(frame, c->format);
    CHECK(otd_apply(model, &image, known, rate, &mask.image) == OTD_OK);
    return mask;
}

/* Neither a frame at rate 0 nor a rejected one changes the learnt state. */
static void check_frozen(otd_model *model, const synthetic_camera *c, const buffer *frame) {
    const buffer before = learnt_part(model), mask = apply_frame(model, c, frame, NULL, 0);
    otd_image other = get_frame_image(frame, c->format);
    other.type_tag = 1;
    CHECK(otd_apply(model, &other, NULL, 0, &mask.image) == OTD_ERROR_MISMATCH);
    CHECK(otd_apply(model, &other, NULL, 1, NULL) == OTD_ERROR_ARGUMENT);
    CHECK(compare_and_free(before, learnt_part(model)));
    free(before.memory), free(mask.memory);
}

static void check_masks(const buffer masks[MODELS], const synthetic_camera *c, box roi, box known,
                        int shadow) {
    FOR_PIXELS(*c, x, y) {
        const int value = *get_address(&masks[BASELINE].image, x, y, 0);
        CHECK(value == *get_address(&masks[VARIED].image, x, y, 0));
        CHECK(value == *get_address(&masks[RELOADED].image, x, y, 0));
        if (!contains_point(roi, x, y))
            CHECK(value == 0);
        else if (contains_point(known, x, y) || is_non_finite(c, x, y))
            CHECK(value == 255);
        else
            CHECK(value == 0 || value == shadow || value == 255);
    }
}

/* Each object lies within the frame, ids ascend, and each label is the id of an object. */
static void check_objects(const otd_model *model, const synthetic_camera *c) {
    static otd_object objects[OTD_MAX_OBJECTS];
    const int count = otd_get_objects(model, objects, OTD_MAX_OBJECTS);
    CHECK(count <= OTD_MAX_OBJECTS && count == otd_get_objects(model, NULL, 0));
    for (const otd_object *o = objects; o < objects + count; o++) {
        CHECK(o->x >= 0 && o->y >= 0 && o->x + o->width <= c->width &&
              o->y + o->height <= c->height);
        CHECK(o->area > 0 && o->area <= o->width * o->height && (o == objects || o->id > o[-1].id));
    }
    int32_t *labels = malloc((size_t)c->width * (size_t)c->height * sizeof *labels);
    CHECK(otd_get_labels(model, labels, 0) == OTD_OK);
    for (int i = 0; i < c->width * c->height; i++) {
        int is_listed = labels[i] == 0;
        for (int n = 0; n < count && !is_listed; n++) is_listed = objects[n].id == labels[i];
        CHECK(is_listed);
    }
    free(labels);
}

static void run_trial(void) {
    static const double rates[] = {-1, -1, -1, -1, 1e-30, 0.001, 0.02, 0.3, 0.999};
    random_state = hash_bits((uint32_t)seed);
    synthetic_camera c;
    const int count = choose_camera(&c), has_known_foreground = is_one_in(3),
              has_roi = is_one_in(3);
    const double usual_rate = RANDOM_CHOICE(rates);
    const otd_settings settings = choose_settings(&c);
    const buffer frames[2] = {allocate_frame(&c, 0), allocate_frame(&c, random_below(ALL_LAYOUTS))};
    box roi = {0, 0, c.width, c.height};
    otd_model *models[MODELS];
    for (int m = 0; m < MODELS; m++) CHECK(otd_create(&settings, &models[m]) == OTD_OK);

    for (frame_index = 0; frame_index < count; frame_index++) {
        advance_camera(&c, count);
        render_frame(&c, frames, 2);
        randomize_threads_and_isa(models[VARIED]);
        if (has_roi && (frame_index == seed % 2 || is_one_in(100))) {
            roi = create_random_box(c.width, c.height);
            for (int m = 0; m < MODELS; m++) set_roi(models[m], roi, &c);
        }
        if (is_one_in(300)) {
            const otd_image background_image = get_frame_image(frames, c.format);
            for (int m = 0; m < MODELS; m++)
                CHECK(otd_set_background(models[m], &background_image) == OTD_OK);
        }
        const box known =
            has_known_foreground && is_one_in(2) ? create_random_box(c.width, c.height) : (box){0};
        const buffer known_mask =
            known.width ? create_box_mask(known, c.width, c.height) : (buffer){0};
        const double rate = is_one_in(300) ? 1 : is_one_in(20) ? 0 : usual_rate;
        buffer masks[MODELS];
        for (int m = 0; m < MODELS; m++)
            masks[m] = apply_frame(models[m], &c, &frames[m == VARIED],
                                   known.width ? &known_mask.image : NULL, rate);
        check_masks(masks, &c, roi, known, settings.detect_shadows ? settings.shadow_value : 255);
        check_objects(models[BASELINE], &c);
        for (int m = 0; m < MODELS; m++) free(masks[m].memory);
        free(known_mask.memory);

        const int is_queried = is_one_in(8);
        for (int m = 0; m < MODELS && is_queried; m++) check_frozen(models[m], &c, frames);
        if (is_one_in(8) || frame_index == count - 1) compare_and_reload(models, &c);
    }
    for (int m = 0; m < MODELS; m++) otd_free(models[m]);
    free(frames[0].memory), free(frames[1].memory);
}

/* ---- Particular scenes ---- */

/* Returns the pixels flagged in the next frames of a scene without objects. */
static int count_flagged_pixels(otd_model *model, const synthetic_camera *c, int count) {
    const buffer frame = allocate_frame(c, 0);
    int flagged = 0;
    render_frame(c, &frame, 1);
    for (frame_index = 0; frame_index < count; frame_index++) {
        const buffer mask = apply_frame(model, c, &frame, NULL, -1);
        FOR_PIXELS(*c, x, y) flagged += *get_address(&mask.image, x, y, 0) != 0;
        free(mask.memory);
    }
    free(frame.memory);
    return flagged;
}

static otd_model *create_model_with_roi(box roi, const synthetic_camera *c) {
    otd_model *model;
    CHECK(otd_create(NULL, &model) == OTD_OK);
    set_roi(model, roi, c);
    return model;
}

static void check_small_roi_learns(void) {
    const synthetic_camera c = {.width = 96, .height = 48, .channels = 1, .light = 256};
    otd_model *model = create_model_with_roi((box){40, 20, 4, 4}, &c);
    count_flagged_pixels(model, &c, 40);
    CHECK(!(otd_get_status(model) & OTD_LEARNING));
    otd_free(model);
}

/* Before and after the reference is warped to the new view, at a size that is not whole cells. */
static void check_camera_shift_is_background(box roi, int dx, int dy) {
    synthetic_camera c = {.width = 161, .height = 101, .channels = 1, .light = 256};
    otd_model *model = create_model_with_roi(roi, &c);
    count_flagged_pixels(model, &c, 20);
    c.dx = dx, c.dy = dy;
    double motion[9];
    CHECK(count_flagged_pixels(model, &c, 1) == 0);
    otd_get_camera_motion(model, motion);
    CHECK(fabs(motion[2] - dx) < 0.3 && fabs(motion[5] - dy) < 0.3);
    CHECK(count_flagged_pixels(model, &c, 40) == 0 && otd_get_status(model) == 0);
    otd_free(model);
}

int main(int argc, char **argv) {
    const int first = argc > 2 ? atoi(argv[1]) : 0, count = argc > 2 ? atoi(argv[2]) : TRIALS;
    for (seed = first; seed < first + count; seed++) run_trial();
    if (argc > 2) return 0;
    CHECK(moving_frame_count > 0);
    check_small_roi_learns();
    check_camera_shift_is_background((box){0, 0, 161, 101}, -16, -8);
    check_camera_shift_is_background((box){30, 10, 110, 80}, -16, -8);
    check_camera_shift_is_background((box){30, 10, 110, 80}, 8, 4);
    printf("%d cameras agree across threads, instruction sets, strides and saving\n", count);
    return 0;
}
