#include "classifier/classifier.h"

static void label_run(const void *shared, otd_worker *worker, otd_cell_run run) {
    const otd_classifier_args *args = shared;
    (void)worker;
    args->features->context->kernels->classifier->label_cells(args, run.cells);
}

void otd_classify_cells(const otd_classifier_args *args) {
    otd_run_network(args->features, args->runs, args->weights, args->network, label_run, args);
}
