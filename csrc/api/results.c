/* The last frame's results, in the caller's pixels. */
#include "api/model.h"

static otd_object export_track(const otd_track *track, int downscale, const otd_image *frame) {
    const otd_region *region = &track->region;
    const float scale = (float)downscale, limit[2] = {(float)frame->width, (float)frame->height};
    int low[2], high[2];
    float centroid[2];
    FOR_AXES (axis) {
        low[axis] = (int)clamp(region->box.low[axis] * scale + 0.5f, 0, limit[axis] - 1);
        high[axis] =
            (int)clamp(region->box.high[axis] * scale + 0.5f, (float)(low[axis] + 1), limit[axis]);
        centroid[axis] =
            clamp(region->centroid[axis] * scale - 0.5f, (float)low[axis], (float)(high[axis] - 1));
    }
    const int width = high[0] - low[0], height = high[1] - low[1];
    return (otd_object){
        .id = track->id,
        .x = low[0],
        .y = low[1],
        .width = width,
        .height = height,
        .area = (int)clamp(region->area * scale * scale, 1, (float)(width * height)),
        .centroid_x = centroid[0],
        .centroid_y = centroid[1],
        .velocity_x = track->filters[0].velocity * scale,
        .velocity_y = track->filters[1].velocity * scale,
        .age = track->age,
        .stopped = (track->flags & OTD_TRACK_STOPPED) != 0,
        .confirmed = (track->flags & OTD_TRACK_CONFIRMED) != 0,
    };
}

int otd_get_objects(const otd_model *model, otd_object *objects, int capacity) {
    const otd_track_list *list = &model->report.tracks;
    int count = 0;
    for (const otd_track *track = list->tracks; track < list->tracks + list->count; track++)
        if (otd_is_reported(track) && count++ < capacity)
            objects[count - 1] =
                export_track(track, model->settings.downscale, &model->pipeline->format);
    return count;
}

otd_status otd_get_labels(const otd_model *model, int32_t *labels, ptrdiff_t row_stride) {
    otd_pipeline *pipeline = model->pipeline;
    if (!pipeline) return OTD_ERROR_EMPTY;
    const ptrdiff_t size = sizeof *labels, row_size = pipeline->format.width * size;
    if (!row_stride) row_stride = row_size;
    if (!labels || row_stride % size || (row_stride < row_size && row_stride > -row_size))
        return OTD_ERROR_ARGUMENT;
    otd_workspace *work = &pipeline->work;
    otd_paint_labels(&(otd_label_args){otd_get_foreground(&pipeline->grid, work), &work->blobs,
                                       &work->label_map, model->settings.downscale,
                                       pipeline->format.width, pipeline->format.height,
                                       &pipeline->roi, (uint8_t *)labels, row_stride});
    return OTD_OK;
}

int otd_get_status(const otd_model *model) { return model->report.status; }

void otd_get_camera_motion(const otd_model *model, double matrix[9]) {
    const otd_homography motion = otd_enlarge(model->report.motion, model->settings.downscale);
    memcpy(matrix, motion.m, sizeof motion.m);
}
