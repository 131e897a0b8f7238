/* The saved model: docs/reference/model-format.md. */
#include <math.h>

#include "api/checksum.h"
#include "api/format.h"
#include "image/image.h"

#define VERSION 3

static const uint8_t MAGIC[8] = {0x89, 'O', 'T', 'D', '\r', '\n', 0x1A, '\n'};

_Static_assert(sizeof(otd_view_state) == 208 && sizeof(otd_track) == 208,
               "these are saved as they lie in memory");

#define COPY_SETTINGS(to, from)                                                                    \
    (to).history = (from).history, (to).detect_shadows = (from).detect_shadows,                    \
    (to).shadow_value = (from).shadow_value, (to).hold_frames = (from).hold_frames,                \
    (to).mixtures = (from).mixtures, (to).rank = (from).rank,                                      \
    (to).pixel_format = (otd_pixel_format)(from).pixel_format,                                     \
    (to).var_threshold = (from).var_threshold, (to).shadow_threshold = (from).shadow_threshold,    \
    (to).background_ratio = (from).background_ratio, (to).var_init = (from).var_init,              \
    (to).var_min = (from).var_min, (to).var_max = (from).var_max,                                  \
    (to).var_threshold_gen = (from).var_threshold_gen,                                             \
    (to).complexity_reduction = (from).complexity_reduction

static void transfer_background(otd_transfer *t, const otd_context *context,
                                otd_background_model *background) {
    const otd_grid *grid = &context->grid;
    otd_transfer_bytes(t, &background->state, sizeof background->state);
    otd_transfer_basis_moments(t, &background->basis);
    for (const otd_state_plane *entry = otd_state_planes;
         entry < otd_state_planes + OTD_STATE_PLANE_COUNT; entry++)
        otd_transfer_planes(t, grid, entry, otd_plane_data(entry, background),
                            otd_get_plane_count(entry, background, grid));
    otd_transfer_floats(t, background->gate.mean, otd_get_tile_count(grid), 0, MAX_STATE_VALUE);
    otd_transfer_floats(t, background->gate.deviation, otd_get_tile_count(grid), 0,
                        MAX_STATE_VALUE);
    otd_transfer_reference(t, grid, &background->reference);
    if (t->mode == OTD_TRANSFER_READ &&
        (t->is_valid &= otd_is_valid_view_state(&background->state, grid)))
        otd_refresh_reference(context, background);
}

static int is_valid_track(const otd_track *track, int64_t last_id) {
    float values[(offsetof(otd_track, age) - offsetof(otd_track, region)) / sizeof(float)];
    memcpy(values, (const uint8_t *)track + offsetof(otd_track, region), sizeof values);
    for (size_t n = 0; n < sizeof values / sizeof *values; n++)
        if (!(fabsf(values[n]) <= MAX_STATE_VALUE)) return 0;
    return track->id >= 0 && track->id <= last_id && track->flags < 2 * OTD_TRACK_PUBLISHED &&
           (track->age | track->stationary_frames | track->missed_frames |
            track->occluded_frames) >= 0;
}

static void transfer_result(otd_transfer *t, const otd_header *h, const otd_context *context,
                            otd_frame_result *result) {
    otd_track_list *list = &result->tracks;
    const int count = h->version_2.tracks;
    otd_transfer_bytes(t, &result->motion, sizeof result->motion);
    otd_transfer_bytes(t, &result->view, sizeof result->view);
    otd_transfer_bytes(t, &result->status, sizeof result->status);
    if (h->version == 2)
        otd_transfer_version_2_tracks(t, context, list->tracks, count);
    else
        otd_transfer_bytes(t, list->tracks, (uint64_t)count * sizeof *list->tracks);
    if (t->mode != OTD_TRANSFER_READ) return;
    t->is_valid &= otd_is_plausible(&result->motion, &context->grid) &&
                   otd_is_plausible(&result->view, &context->grid) && result->status >= 0 &&
                   result->status < 2 * OTD_TOO_MANY_OBJECTS;
    for (int n = 0; n < list->count; n++)
        t->is_valid &= is_valid_track(list->tracks + n, list->last_id);
}

/* All that lies between the header and the region of interest. `pipeline` may be NULL. */
static void transfer_body(otd_transfer *t, const otd_header *h, const otd_context *context,
                          otd_pipeline *pipeline, otd_frame_result *result) {
    if (h->version == 1) {
        if (pipeline) otd_transfer_version_1(t, h, context, pipeline->background);
        if (pipeline && t->mode == OTD_TRANSFER_READ)
            result->view = pipeline->background->state.view, result->status = 0;
        return;
    }
    otd_transfer_bytes(t, &result->tracks.last_id, sizeof result->tracks.last_id);
    t->is_valid &= (uint64_t)result->tracks.last_id < INT64_MAX / 2;
    if (!pipeline) return;
    transfer_result(t, h, context, result);
    for (int n = -1; n < h->version_2.views; n++)
        (h->version == 2 ? otd_transfer_version_2 : transfer_background)(
            t, context,
            n < 0 || t->mode == OTD_TRANSFER_MEASURE ? pipeline->background
                                                     : pipeline->views.scenes[n]);
}

static otd_settings get_settings(const otd_header *h) {
    otd_settings settings = otd_default_settings();
    COPY_SETTINGS(settings, *h);
    if (h->version > 1)
        settings.downscale = h->version_2.downscale, settings.max_views = h->version_2.max_views;
    if (h->version > 2) settings.frame_rate = h->version_2.frame_rate;
    return settings;
}

static otd_image get_format(const otd_header *h) {
    return (otd_image){.width = h->width,
                       .height = h->height,
                       .channels = h->channels,
                       .depth = (otd_depth)h->depth,
                       .type_tag = h->type_tag};
}

static uint64_t compute_size(const otd_header *h) {
    otd_transfer t = {OTD_TRANSFER_MEASURE, NULL,
                      sizeof *h + (uint64_t)h->roi_width * (uint64_t)h->roi_height, 1};
    const otd_settings settings = get_settings(h);
    const otd_image format = get_format(h);
    otd_context context = {0};
    static otd_frame_result result; /* too large for the stack. Measuring does not write it */
    otd_background_model layout;
    otd_pipeline pipeline = {.background = &layout};
    if (h->width) {
        context.grid = otd_choose_grid(&settings, &format, highest_bit((uint64_t)h->cell_side));
        layout = otd_get_background_layout(&context.grid, &settings);
    }
    transfer_body(&t, h, &context, h->width ? &pipeline : NULL, &result);
    return t.at + sizeof(uint32_t);
}

static otd_header create_header(const otd_model *model) {
    const otd_pipeline *p = model->pipeline;
    otd_header h = {
        .version = VERSION, .roi_width = model->roi.width, .roi_height = model->roi.height};
    memcpy(h.magic, MAGIC, sizeof MAGIC);
    COPY_SETTINGS(h, model->settings);
    h.version_2.downscale = model->settings.downscale,
    h.version_2.max_views = model->settings.max_views;
    h.version_2.frame_rate = model->settings.frame_rate;
    if (p) {
        h.width = p->format.width, h.height = p->format.height, h.channels = p->format.channels;
        h.depth = p->format.depth, h.type_tag = p->format.type_tag,
        h.cell_side = 1 << p->grid.shift;
        h.version_2.views = p->views.count, h.version_2.tracks = model->report.tracks.count;
    }
    const uint64_t size = compute_size(&h);
    h.size_low = (uint32_t)size, h.size_high = (uint32_t)(size >> 32);
    h.checksum = otd_crc32((const uint8_t *)&h, offsetof(otd_header, checksum));
    return h;
}

static uint64_t get_claimed_size(const otd_header *h) {
    return (uint64_t)h->size_high << 32 | h->size_low;
}

size_t otd_serialized_size(const otd_model *model) {
    const otd_header h = create_header(model);
    return (size_t)get_claimed_size(&h);
}

otd_status otd_serialize(const otd_model *model, void *bytes, size_t size) {
    otd_header h = create_header(model);
    if (!bytes || size < get_claimed_size(&h)) return OTD_ERROR_ARGUMENT;
    const otd_context context = {.grid = model->pipeline ? model->pipeline->grid : (otd_grid){0}};
    otd_transfer t = {OTD_TRANSFER_WRITE, bytes, 0, 1};
    otd_transfer_bytes(&t, &h, sizeof h);
    transfer_body(&t, &h, &context, model->pipeline, (otd_frame_result *)&model->report);
    if (model->roi.data)
        otd_transfer_bytes(&t, model->roi.data, (uint64_t)h.roi_width * h.roi_height);
    uint32_t checksum = otd_crc32(bytes, (size_t)t.at);
    otd_transfer_bytes(&t, &checksum, sizeof checksum);
    return OTD_OK;
}

static int is_valid_header(const otd_header *h) {
    const otd_settings settings = get_settings(h);
    const otd_image format = get_format(h),
                    roi = {.width = h->roi_width, .height = h->roi_height, .channels = 1};
    if (!otd_settings_are_valid(&settings)) return 0;
    if ((roi.width || roi.height) && otd_check_format(&roi, OTD_PACKED) != OTD_OK) return 0;
    if (!h->width) return 1;
    return otd_check_format(&format, settings.pixel_format) == OTD_OK &&
           (h->cell_side == 4 || h->cell_side == 8 || h->cell_side == 16) &&
           (h->version == 1 || ((uint32_t)h->version_2.views <= (uint32_t)settings.max_views &&
                                (uint32_t)h->version_2.tracks <= OTD_MAX_OBJECTS));
}

/* Reads and checks the header, down to whether the size it claims is the size it describes. */
static otd_status read_header(const void *bytes, size_t size, otd_header *h) {
    if (!bytes || size < sizeof *h) return OTD_ERROR_CORRUPT;
    memcpy(h, bytes, sizeof *h);
    if (memcmp(h->magic, MAGIC, sizeof MAGIC) != 0 || h->version == 0) return OTD_ERROR_CORRUPT;
    if (h->version > VERSION) return OTD_ERROR_VERSION;
    return h->checksum == otd_crc32(bytes, offsetof(otd_header, checksum)) && is_valid_header(h) &&
                   get_claimed_size(h) == compute_size(h)
               ? OTD_OK
               : OTD_ERROR_CORRUPT;
}

otd_status otd_peek_size(const void *bytes, size_t size, uint64_t *claimed) {
    otd_header h;
    const otd_status status = read_header(bytes, size, &h);
    if (status == OTD_OK) *claimed = get_claimed_size(&h);
    return status;
}

static otd_status read_body(otd_model *model, const otd_header *h, const void *bytes) {
    otd_transfer t = {OTD_TRANSFER_READ, (uint8_t *)bytes, sizeof *h, 1};
    otd_context context = {0};
    if (h->width) {
        const otd_image format = get_format(h);
        otd_pipeline *p = model->pipeline =
            otd_create_pipeline(model, &format, highest_bit((uint64_t)h->cell_side));
        if (!p || !(context = otd_create_context(model, p)).threads) return OTD_ERROR_MEMORY;
        for (; h->version > 1 && p->views.count < h->version_2.views; p->views.count++)
            if (!(p->views.scenes[p->views.count] =
                      otd_create_background(&p->grid, &model->settings)))
                return OTD_ERROR_MEMORY;
        model->report.tracks.count = h->version > 1 ? h->version_2.tracks : 0;
    }
    transfer_body(&t, h, &context, model->pipeline, &model->report);
    if (!t.is_valid) return OTD_ERROR_CORRUPT;
    if (model->pipeline && !otd_is_identity(&model->pipeline->background->state.view) &&
        !otd_workspace_allow_warping(&context.grid, &model->settings, &model->pipeline->work))
        return OTD_ERROR_MEMORY;
    if (!h->roi_width) return OTD_OK;
    const otd_image roi =
        otd_image_of(t.bytes + t.at, h->roi_width, h->roi_height, 1, OTD_UINT8, 0);
    return otd_set_roi(model, &roi);
}

otd_status otd_deserialize(const void *bytes, size_t size, otd_model **model) {
    otd_header h;
    uint32_t checksum;
    if (!model) return OTD_ERROR_ARGUMENT;
    *model = NULL;
    otd_status status = read_header(bytes, size, &h);
    if (status != OTD_OK) return status;
    if (get_claimed_size(&h) != size) return OTD_ERROR_CORRUPT;
    memcpy(&checksum, (const uint8_t *)bytes + size - sizeof checksum, sizeof checksum);
    if (checksum != otd_crc32(bytes, size - sizeof checksum)) return OTD_ERROR_CORRUPT;

    const otd_settings settings = get_settings(&h);
    status = otd_create(&settings, model);
    if (status == OTD_OK) status = read_body(*model, &h, bytes);
    if (status != OTD_OK) {
        otd_free(*model);
        *model = NULL;
    }
    return status;
}
