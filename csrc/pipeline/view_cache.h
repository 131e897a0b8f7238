/* Background models of earlier views, for when the camera returns or the lens is uncovered. */
#ifndef OTD_VIEW_CACHE_H
#define OTD_VIEW_CACHE_H

#include "registration/registration.h"

typedef struct {
    int count;
    otd_background_model *scenes[OTD_MAX_VIEWS]; /* most recent first */
} otd_view_cache;

/* Caches a copy of `background`, evicting the oldest if the cache is full. Does nothing if out of
 * memory. */
void otd_cache_view(const otd_context *context, const otd_background_model *background,
                    otd_view_cache *views);

/* Registers the frame against every `step`th view from index `first`. Removes the first that
 * matches from the cache and returns it, with `state.view` set. Ignores args->background. */
otd_background_model *otd_find_cached_view(const otd_registration_args *args, int first, int step,
                                           otd_view_cache *views);

/* Frees the oldest views until `count` remain. */
void otd_limit_views(otd_view_cache *views, int count);

#endif
