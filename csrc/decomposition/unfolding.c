#include "unfolding.h"

#include <math.h>
#include <string.h>

#include "linalg/subspace.h"

/* Some fibres, as a column-major matrix within the tensor. The last mode's fibres are its columns,
 * and any other mode's are its rows. */
typedef struct {
    size_t first, offset; /* the number of the first fibre, and where it starts */
    int count, ld, in_columns;
} fibre_block;

/* Steps from a zeroed block to the first, or from one to the next. Returns 0 past the last. */
static int next_block(otd_unfolding mode, fibre_block *block) {
    const size_t first = block->first + block->count, inner = mode.inner;
    if (first == mode.outer * inner) return 0;
    const size_t remaining = inner == 1 ? mode.outer - first : inner - first % inner;
    block->first = first;
    block->offset = first / inner * inner * mode.size + first % inner;
    block->count = remaining < OTD_BLOCK_FIBRES ? (int)remaining : OTD_BLOCK_FIBRES;
    block->in_columns = inner == 1;
    block->ld = inner == 1 ? mode.size : mode.inner;
    return 1;
}

/* Of the `remaining` entries from `position` on, the number that lie in one column or, if the
 * columns are the innermost axis, in one row. Sets the first one's column. */
static int get_run_length(otd_column_scaling columns, int position, int remaining, size_t *column) {
    const size_t at = columns.first + position;
    *column = at / columns.inner % columns.size;
    const size_t run =
        columns.inner == 1 ? columns.size - *column : columns.inner - at % columns.inner;
    return run < (size_t)remaining ? (int)run : remaining;
}

#define TEMPLATE "decomposition/unfolding_template.h"
#include "linalg/each_precision.h"
