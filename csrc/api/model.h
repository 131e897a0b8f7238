/* The object behind the C API. */
#ifndef OTD_MODEL_H
#define OTD_MODEL_H

#include "api/training.h"
#include "pipeline/pipeline.h"

struct otd_model {
    otd_settings settings;
    const otd_kernels *kernels;
    otd_pipeline *pipeline; /* NULL before the first frame */
    otd_image roi;          /* as it was given, packed; its data is NULL if there is none */
    otd_pool *pool;
    otd_worker *workers;
    int worker_count, cpu_count;
    otd_overrides overrides;
    otd_frame_result report;
};

int otd_settings_are_valid(const otd_settings *settings);

/* The grid for such frames. With a `shift` of 0 the size of its cells follows from theirs. */
otd_grid otd_choose_grid(const otd_settings *settings, const otd_image *format, int shift);

/* With nothing learnt, and the model's region of interest. NULL when out of memory. */
otd_pipeline *otd_create_pipeline(const otd_model *model, const otd_image *format, int shift);

/* What the stages need to work on a pipeline. It has no threads when out of memory. */
otd_context otd_create_context(otd_model *model, const otd_pipeline *pipeline);

/* Checks a request's images, and takes it through the pipeline with the model's overrides. */
otd_status otd_process_request(otd_model *model, otd_request request, double rate);

#endif
