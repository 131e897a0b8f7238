#include "subspace.h"

#include <math.h>
#include <string.h>

#define TEMPLATE "subspace_template.h"
#include "each_precision.h"
