/* Stage: decides for each active cell whether it is foreground, shadow or background, and how much
 * of it may be learnt. */
#ifndef OTD_CLASSIFIER_H
#define OTD_CLASSIFIER_H

#include "classifier/network.h"

#define MAX_PROTECTION 255

/* Every plane is 0 in inactive cells. */
typedef struct {
    uint8_t *label;         /* otd_label */
    uint8_t *is_foreground; /* 1 if the label was OTD_LABEL_FOREGROUND before the holds */
    uint8_t *is_full;    /* 1 if its pixels are so surely foreground that they need no decision */
    uint8_t *score;      /* the foreground logit, from 0 to MAX_FEATURE */
    uint8_t *protection; /* from 0 (learnt in full) to MAX_PROTECTION (not learnt) */
} otd_cell_labels;

typedef struct {
    const otd_feature_args *features;
    const otd_run_list *runs;
    const int16_t *weights;
    otd_network *network;
    const otd_cell_labels *labels;
} otd_classifier_args;

void otd_classify_cells(const otd_classifier_args *args);

typedef struct otd_classifier_kernels {
    /* From the outputs, and the settings that the network does not see: shadowThreshold, varMax. */
    void (*label_cells)(const otd_classifier_args *args, otd_span span);
} otd_classifier_kernels;

#endif
