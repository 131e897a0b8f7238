/* The C API: checks its arguments, owns the memory, and hands frames to the pipeline. */
#include "api/model.h"

#include <math.h>
#include <stdlib.h>

#include "image/image.h"
#include "platform/cpu.h"
#include "rendering/rendering.h"
#include "dispatch/kernels.h"

#define PIXELS_PER_THREAD 400000 /* less work than this does not repay waking a thread */
#define MAX_AUTOMATIC_THREADS 4  /* beyond this, memory bandwidth is the limit */

otd_status otd_create(const otd_settings *settings, otd_model **created) {
    if (!created) return OTD_ERROR_ARGUMENT;
    *created = NULL;
    otd_model *model = calloc(1, sizeof *model);
    if (!model) return OTD_ERROR_MEMORY;
    model->settings = settings ? *settings : otd_default_settings();
    model->cpu_count = otd_cpu_count();
    model->pool = otd_pool_create();
    otd_clear(model);
    otd_status status = model->pool ? otd_set_settings(model, &model->settings) : OTD_ERROR_MEMORY;
    if (status == OTD_OK)
        *created = model;
    else
        otd_free(model);
    return status;
}

void otd_free(otd_model *model) {
    if (!model) return;
    otd_clear(model);
    otd_pool_free(model->pool);
    free(model->roi.data);
    free(model->workers);
    free(model);
}

static void free_pipeline(otd_pipeline *pipeline) {
    if (!pipeline) return;
    otd_free_background(pipeline->background);
    otd_limit_views(&pipeline->views, 0);
    otd_workspace_free(&pipeline->work);
    free(pipeline->roi.data);
    free(pipeline);
}

static void replace_pipeline(otd_model *model, otd_pipeline *pipeline) {
    free_pipeline(model->pipeline);
    model->pipeline = pipeline;
    model->report.motion = model->report.view = otd_identity();
    model->report.status = OTD_LEARNING;
    model->report.tracks.count = 0;
}

void otd_clear(otd_model *model) {
    replace_pipeline(model, NULL);
    model->report.tracks.last_id = 0;
}

otd_settings otd_get_settings(const otd_model *model) { return model->settings; }

otd_status otd_set_settings(otd_model *model, const otd_settings *settings) {
    if (!settings || !otd_settings_are_valid(settings) || settings->rank != model->settings.rank ||
        settings->pixel_format != model->settings.pixel_format ||
        settings->downscale != model->settings.downscale)
        return OTD_ERROR_ARGUMENT;
    if (!model->kernels || settings->isa != model->settings.isa) {
        const otd_kernels *kernels = otd_get_kernels(settings->isa);
        if (!kernels) return OTD_ERROR_ARGUMENT;
        model->kernels = kernels;
    }
    model->settings = *settings;
    if (model->pipeline) otd_limit_views(&model->pipeline->views, settings->max_views);
    return OTD_OK;
}

/* Cells grow with the frame, so that objects span a like number of them at any resolution. */
otd_grid otd_choose_grid(const otd_settings *settings, const otd_image *format, int shift) {
    const int width = (format->width - 1) / settings->downscale + 1;
    const int height = (format->height - 1) / settings->downscale + 1;
    if (!shift) shift = width * height < 200000 ? 2 : width * height < 5000000 ? 3 : 4;
    return otd_create_grid(width, height, otd_get_channel_count(format, settings->pixel_format),
                           shift);
}

static int get_thread_count(const otd_settings *settings, const otd_image *frame, int cpu_count) {
    if (settings->threads) return settings->threads;
    int allowed = min_int(cpu_count, MAX_AUTOMATIC_THREADS);
    if (settings->thread_limit) allowed = min_int(allowed, settings->thread_limit);
    return clamp_int(frame->width * frame->height / settings->downscale / PIXELS_PER_THREAD, 1,
                     allowed);
}

static size_t get_byte_count(const otd_settings *settings, const otd_grid *grid, int view_count,
                             int converts, int warps, int threads) {
    const uint64_t bytes =
        sizeof(otd_model) + sizeof(otd_pipeline) + (uint64_t)threads * sizeof(otd_worker) +
        (uint64_t)view_count * otd_get_background_layout(grid, settings).arena.used +
        otd_workspace_size(grid, settings, converts, warps);
    return bytes > PTRDIFF_MAX ? 0 : (size_t)bytes;
}

size_t otd_memory_needed(const otd_settings *given, const otd_image *frame) {
    const otd_settings settings = given ? *given : otd_default_settings();
    if (!otd_settings_are_valid(&settings) ||
        otd_check_format(frame, settings.pixel_format) != OTD_OK)
        return 0;
    const otd_grid grid = otd_choose_grid(&settings, frame, 0);
    return get_byte_count(&settings, &grid, 1, frame->depth != OTD_UINT8 || settings.downscale > 1,
                          1, get_thread_count(&settings, frame, otd_cpu_count()));
}

size_t otd_memory_used(const otd_model *model) {
    const otd_pipeline *p = model->pipeline;
    if (!p) return 0;
    return get_byte_count(&model->settings, &p->grid, 1 + p->views.count,
                          p->work.conversion != NULL, p->work.warp_block != NULL,
                          model->worker_count) +
           (size_t)p->roi.width * p->roi.height + (size_t)model->roi.width * model->roi.height;
}

/* Uses fewer workers if memory is short; 0 if there is none. */
static int allocate_workers(otd_model *model, const otd_image *frame) {
    int requested = get_thread_count(&model->settings, frame, model->cpu_count);
    otd_worker *more =
        requested > model->worker_count ? calloc((size_t)requested, sizeof *more) : NULL;
    if (more) {
        free(model->workers);
        model->workers = more;
        model->worker_count = requested;
    }
    return min_int(requested, model->worker_count);
}

otd_context otd_create_context(otd_model *model, const otd_pipeline *pipeline) {
    const int threads = allocate_workers(model, &pipeline->format);
    return (otd_context){.grid = pipeline->grid,
                         .settings = &model->settings,
                         .kernels = model->kernels,
                         .pool = model->pool,
                         .workers = model->workers,
                         .threads = threads};
}

/* The cells that hold a pixel of the region of interest, with a margin of one cell. */
static otd_window get_roi_window(const otd_grid *grid, const otd_plane *hidden) {
    otd_window w = {grid->width, grid->height, 0, 0};
    for (int y = 0; y < grid->height; y++)
        for (int x = 0; x < grid->width; x++)
            if (!*otd_plane_at(hidden, x, y))
                w = (otd_window){min_int(w.left, x), min_int(w.top, y), max_int(w.right, x), y};
    if (w.left > w.right) w = (otd_window){0};
    return (otd_window){
        max_int((w.left >> grid->shift) - 1, 0) / CELLS_PER_GROUP * CELLS_PER_GROUP,
        max_int((w.top >> grid->shift) - 1, 0) / TILE_ROWS * TILE_ROWS,
        round_up(min_int((w.right >> grid->shift) + 2, grid->columns), CELLS_PER_GROUP),
        min_int(round_up((w.bottom >> grid->shift) + 2, TILE_ROWS), grid->rows)};
}

/* `roi` is packed, or has no data. Returns 0, with nothing changed, when out of memory. */
static int apply_roi(const otd_settings *settings, const otd_image *roi, otd_pipeline *p) {
    otd_image scaled = {0};
    if (roi->data) {
        if (!otd_workspace_allow_converting(&p->grid, settings, &p->work)) return 0;
        scaled = otd_image_of(otd_resize_mask(roi, p->format.width, p->format.height),
                              p->format.width, p->format.height, 1, OTD_UINT8, 0);
        if (!scaled.data) return 0;
    }
    free(p->roi.data);
    p->roi = scaled;
    otd_mark_outside(roi->data ? &scaled : NULL, settings->downscale, &p->work.input);
    p->roi_window =
        roi->data ? get_roi_window(&p->grid, &p->work.input.hidden) : otd_get_full_window(&p->grid);
    return 1;
}

otd_pipeline *otd_create_pipeline(const otd_model *model, const otd_image *format, int shift) {
    const otd_settings *settings = &model->settings;
    otd_pipeline *p = calloc(1, sizeof *p);
    if (!p) return NULL;
    p->format =
        otd_image_of(NULL, format->width, format->height, format->channels, format->depth, 0);
    p->format.type_tag = format->type_tag;
    p->grid = otd_choose_grid(settings, format, shift);
    p->background = otd_create_background(&p->grid, settings);
    if (p->background && otd_workspace_create(&p->grid, settings, &p->work) &&
        apply_roi(settings, &model->roi, p))
        return p;
    free_pipeline(p);
    return NULL;
}

/* MOG2 holds a stopped object for -ln(ratio) / rate frames. At the automatic rate that is far too
 * short, so the default ratio gives a whole history. */
static otd_learning_schedule get_learning_schedule(const otd_settings *settings,
                                                   const otd_view_state *state, double rate) {
    const double negative_log_background_ratio = -log(max_real(settings->background_ratio, 1e-6f));
    otd_learning_schedule schedule = {.is_automatic = !(rate >= 0),
                                      .has_explicit_hold = rate >= 0 || settings->hold_frames >= 0};
    schedule.rate = schedule.is_automatic ? 1 / (float)settings->history
                    : rate > 0            ? clamp((float)fmin(rate, 1), 1e-12f, 1)
                                          : 0;
    double hold = schedule.is_automatic
                      ? settings->history * negative_log_background_ratio / -log(0.9f)
                      : negative_log_background_ratio / max_real(schedule.rate, 1e-12f);
    if (rate >= 1) hold = settings->history;
    if (rate == 0 && state->frames) hold = state->hold;
    schedule.hold =
        settings->hold_frames >= 0 ? (float)settings->hold_frames : (float)fmax(round(hold), 1);
    return schedule;
}

/* Takes a checked request through the model's pipeline, or through a new one. */
static otd_status run_pipeline(otd_model *model, otd_request request, double rate, int needs_new) {
    otd_pipeline *p = needs_new
                          ? otd_create_pipeline(model, request.image, model->overrides.cell_shift)
                          : model->pipeline;
    otd_context context = p ? otd_create_context(model, p) : (otd_context){0};
    const int converts = request.known || otd_needs_converting(request.image, &model->settings);
    if (!context.threads ||
        (converts && !otd_workspace_allow_converting(&p->grid, &model->settings, &p->work))) {
        if (needs_new) free_pipeline(p);
        return OTD_ERROR_MEMORY;
    }
    if (needs_new) replace_pipeline(model, p);
    if (rate >= 1) p->background->state.frames = 0, otd_limit_views(&p->views, 0);
    context.schedule = get_learning_schedule(&model->settings, &p->background->state, rate);
    request.weights = model->overrides.weights ? model->overrides.weights : otd_trained_weights;
    request.activates_all_tiles = model->overrides.activates_all_tiles;
    otd_process_frame(&context, &request, p, &model->report);
    return OTD_OK;
}

otd_status otd_process_request(otd_model *model, otd_request request, double rate) {
    otd_status status = otd_check_frame(request.image, model->settings.pixel_format);
    if (status == OTD_OK && request.known) status = otd_check_mask(request.known, request.image);
    if (status == OTD_OK && request.mask) status = otd_check_mask(request.mask, request.image);
    if (status != OTD_OK) return status;
    if (request.mask && !otd_is_writable(request.mask)) return OTD_ERROR_ARGUMENT;
    const int differs =
        model->pipeline && !otd_same_format(request.image, &model->pipeline->format);
    if (differs && rate == 0) return OTD_ERROR_MISMATCH;
    status = run_pipeline(model, request, rate, differs || !model->pipeline);
    if (status != OTD_OK || !differs) return status;
    model->report.status |= OTD_NEW_VIEW;
    return OTD_RESTARTED;
}

otd_status otd_apply(otd_model *model, const otd_image *image, const otd_image *known, double rate,
                     const otd_image *mask) {
    return mask ? otd_process_request(
                      model, (otd_request){.image = image, .known = known, .mask = mask}, rate)
                : OTD_ERROR_ARGUMENT;
}

otd_status otd_detect(otd_model *model, const otd_image *image, const otd_image *known,
                      double rate) {
    return otd_process_request(model, (otd_request){.image = image, .known = known}, rate);
}

otd_status otd_set_background(otd_model *model, const otd_image *still) {
    otd_status status = otd_check_frame(still, model->settings.pixel_format);
    if (status == OTD_OK) status = run_pipeline(model, (otd_request){.image = still}, -1, 1);
    if (status == OTD_OK)
        model->pipeline->background->state.seeded = model->pipeline->background->state.resumed = 1;
    return status;
}

otd_status otd_describe(const otd_model *model, otd_image *frame) {
    if (!model->pipeline) return OTD_ERROR_EMPTY;
    *frame = model->pipeline->format;
    return OTD_OK;
}

otd_status otd_get_background(otd_model *model, const otd_image *background) {
    if (!model->pipeline) return OTD_ERROR_EMPTY;
    otd_status status = otd_check_frame(background, model->settings.pixel_format);
    if (status != OTD_OK) return status;
    if (!otd_same_format(background, &model->pipeline->format)) return OTD_ERROR_MISMATCH;
    if (!otd_is_writable(background)) return OTD_ERROR_ARGUMENT;
    const otd_context context = otd_create_context(model, model->pipeline);
    const otd_workspace *work = &model->pipeline->work;
    otd_render_background(&(otd_rendering_args){
        &context, model->pipeline->background, work->features.expected, &work->warped, background});
    return OTD_OK;
}

otd_status otd_set_roi(otd_model *model, const otd_image *roi) {
    otd_image copy = {0};
    if (roi) {
        otd_status status = otd_check_mask(roi, NULL);
        if (status != OTD_OK) return status;
        copy = otd_image_of(otd_resize_mask(roi, roi->width, roi->height), roi->width, roi->height,
                            1, OTD_UINT8, 0);
        if (!copy.data) return OTD_ERROR_MEMORY;
    }
    if (model->pipeline && !apply_roi(&model->settings, &copy, model->pipeline)) {
        free(copy.data);
        return OTD_ERROR_MEMORY;
    }
    free(model->roi.data);
    model->roi = copy;
    return OTD_OK;
}
