/* The kernels of each instruction set. */
#ifndef OTD_DISPATCH_H
#define OTD_DISPATCH_H

#include "runtime/context.h"

/* NULL if the set is not available. */
const otd_kernels *otd_get_kernels(otd_isa isa);

#endif
