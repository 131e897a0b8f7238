#include "pipeline/view_cache.h"
#include "parameters.h"

void otd_limit_views(otd_view_cache *views, int count) {
    while (views->count > count) otd_free_background(views->scenes[--views->count]);
}

void otd_cache_view(const otd_context *context, const otd_background_model *background,
                    otd_view_cache *views) {
    const int max_views = context->settings->max_views;
    /* A view that is lost right after it was restored would only be restored again. */
    const int is_established =
        (float)background->state.stationary_frames_in_view >= LEARNING_FRAMES &&
        !background->state.resumed;
    if (max_views == 0 || !(is_established || background->state.seeded)) return;
    otd_background_model *copy = views->count == max_views
                                     ? views->scenes[--views->count]
                                     : otd_create_background(&context->grid, context->settings);
    if (!copy) return;
    otd_copy_background(background, copy);
    copy->state.view = copy->state.step = otd_identity();
    memmove(views->scenes + 1, views->scenes, (size_t)views->count++ * sizeof copy);
    views->scenes[0] = copy;
}

otd_background_model *otd_find_cached_view(const otd_registration_args *args, int first, int step,
                                           otd_view_cache *views) {
    const otd_grid *grid = &args->context->grid;
    otd_registration_args attempt = *args;
    for (int n = first; n < views->count; n += step) {
        otd_background_model *background = views->scenes[n];
        attempt.background = background;
        const otd_motion motion = otd_register_frame(&attempt);
        /* Different views can share some edges, so a match needs a high inlier fraction. */
        if (!motion.found || motion.inlier_fraction < CONFIDENT_INLIER_FRACTION ||
            otd_displacement(&motion.view, grid) > MAX_VIEW_OFFSET * (float)(1 << grid->shift))
            continue;
        memmove(views->scenes + n, views->scenes + n + 1,
                (size_t)(--views->count - n) * sizeof background);
        background->state.view = motion.view;
        background->state.resumed = 1;
        background->state.seeded = background->state.lost = background->state.overflowed = 0;
        return background;
    }
    return NULL;
}
