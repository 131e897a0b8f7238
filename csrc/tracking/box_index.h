/* Finds the boxes near a query box. Each axis is divided into bins, and each bin has the set of the
 * boxes that reach into it. */
#ifndef OTD_BOX_INDEX_H
#define OTD_BOX_INDEX_H

#include "otd.h"
#include "tracking/box.h"

#define INDEX_BINS 32
#define SET_WORDS (OTD_MAX_OBJECTS / 64)

typedef struct {
    uint64_t words[SET_WORDS];
} otd_index_set;

typedef struct {
    float bins_per_pixel[2];
    otd_index_set bins[2][INDEX_BINS];
} otd_box_index;

static inline void otd_clear_index(otd_box_index *index, const otd_grid *grid) {
    *index = (otd_box_index){
        .bins_per_pixel = {INDEX_BINS / (float)grid->width, INDEX_BINS / (float)grid->height}};
}

INLINE int otd_get_bin(const otd_box_index *index, int axis, float position) {
    return (int)clamp(position * index->bins_per_pixel[axis], 0, INDEX_BINS - 1);
}

#define FOR_BINS(index, box, axis, bin)                                                            \
    for (int bin = otd_get_bin(index, axis, (box)->low[axis]),                                     \
             last_ = otd_get_bin(index, axis, (box)->high[axis]);                                  \
         bin <= last_; bin++)

static inline void otd_insert_box(otd_box_index *index, const otd_box *box, int item) {
    FOR_AXES (axis)
        FOR_BINS (index, box, axis, bin)
            index->bins[axis][bin].words[item / 64] |= (uint64_t)1 << item % 64;
}

/* A superset of the items whose boxes touch `box`. */
static inline otd_index_set otd_query_index(const otd_box_index *index, const otd_box *box) {
    otd_index_set sets[2] = {0};
    FOR_AXES (axis)
        FOR_BINS (index, box, axis, bin)
            for (int n = 0; n < SET_WORDS; n++)
                sets[axis].words[n] |= index->bins[axis][bin].words[n];
    for (int n = 0; n < SET_WORDS; n++) sets[0].words[n] &= sets[1].words[n];
    return sets[0];
}

/* Removes the least item from `set` into `item`. Returns 0 if the set is empty. */
INLINE int otd_pop_item(otd_index_set *set, int *item) {
    for (int n = 0; n < SET_WORDS; n++) {
        if (!set->words[n]) continue;
        *item = 64 * n + lowest_bit(set->words[n]);
        set->words[n] &= set->words[n] - 1;
        return 1;
    }
    return 0;
}

#endif
