#include "api/model.h"

void otd_set_overrides(otd_model *model, otd_overrides overrides) { model->overrides = overrides; }

otd_grid otd_get_grid(const otd_model *model) { return model->pipeline->grid; }

otd_status otd_capture_frame(otd_model *model, const otd_image *frame, const otd_image *mask,
                             const otd_capture *capture) {
    if (!model->pipeline) return OTD_ERROR_EMPTY;
    const otd_status status = otd_process_request(
        model,
        (otd_request){.image = frame, .mask = mask, .pixel_features = capture->pixel_features}, 0);
    if (status != OTD_OK) return status;

    const otd_context context = otd_create_context(model, model->pipeline);
    otd_workspace *work = &model->pipeline->work;
    const otd_feature_args args = {.context = &context,
                                   .background = model->pipeline->background,
                                   .measured = &work->measured,
                                   .features = &work->features};
    memcpy(capture->frame_features, work->features.frame_features, FRAME_FEATURES);
    memcpy(capture->view, model->report.view.m, sizeof model->report.view.m);
    for (int n = 0; n < work->gate.runs.count; n++) {
        const otd_cell_run run = work->gate.runs.runs[n];
        const int first = otd_get_first_column(&context.grid, run);
        const int count = min_int(run.cells.end - run.cells.start, context.grid.columns - first);
        otd_cell_features features;
        context.kernels->features->encode_cells(&args, run.cells, &features);
        for (ptrdiff_t j = 0; j < count; j++) {
            const ptrdiff_t cell = (ptrdiff_t)run.row * context.grid.columns + first + j,
                            i = run.cells.start + j;
            capture->cell_states[cell] = 1 + work->measured.is_valid[i];
            for (int q = 0; q < CELL_FEATURES / 4; q++)
                memcpy(capture->cell_features + cell * CELL_FEATURES + 4 * q, &features.quads[q][j],
                       4);
            memcpy(capture->outputs + cell * OTD_OUTPUT_COUNT,
                   work->network.outputs + i * OTD_OUTPUT_COUNT,
                   OTD_OUTPUT_COUNT * sizeof(int16_t));
        }
    }
    return OTD_OK;
}
