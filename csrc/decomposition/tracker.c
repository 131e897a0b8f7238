#include "tracker.h"

#include "linalg/subspace.h"

#define OUTLIER_VOTE 0.5 /* an inlier's is 1 */
#define RETURN_VOTE 5
#define CONSTANT_CHANGE_MISFIT 1000 /* of a sample in which most columns stop being constant */
#define MAX_NOISE_MISFIT 3          /* caps the effect of one corrupt sample on the noise */

/* The means of the weight, and of its product with the squared score, for normal noise. */
#define MEAN_WEIGHT 0.8146
#define MEAN_ENERGY 0.5151

#define TEMPLATE "decomposition/tracker_template.h"
#include "linalg/each_precision.h"
