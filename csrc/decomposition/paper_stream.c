#include "paper_stream.h"

#include <math.h>
#include <string.h>

/* Video takes 3 to 6 Newton steps; a sample that is nearly all outliers, a few per coefficient. */
#define MAX_NEWTON_STEPS(rank) (50 + 10 * (rank))
#define MAX_LINE_SEARCH_STEPS 60
#define LINE_TOLERANCE 1e-6 /* of the slope at the start of the line */

#define TEMPLATE "decomposition/paper_stream_template.h"
#include "linalg/each_precision.h"
