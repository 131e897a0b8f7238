/* Compiles every kernel over the primitives already included, as the table named KERNELS. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "image/colour.h"
#include "image/flags.h"
#include "parameters.h"
#include "runtime/context.h"

/* Calls an inline function with the channel count as a constant, so that its loops unroll. */
#define WITH_CHANNELS(channels, function, ...)                                                     \
    switch (channels) {                                                                            \
    case 1:                                                                                        \
        function(1, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    case 2:                                                                                        \
        function(2, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    case 3:                                                                                        \
        function(3, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    default:                                                                                       \
        function(4, __VA_ARGS__);                                                                  \
    }

#define FOR_CHANNELS(c)                                                                            \
    UNROLLED                                                                                       \
    for (int c = 0; c < channels; c++)
#define Q15(fraction) v_set((int)((fraction) * 32768))

/* Each may use those above it. */
#include "simd/derived.inl"
#include "image/grid.inl"
#include "input/input.inl"
#include "image/relighting.inl"
#include "gating/gate.inl"
#include "registration/registration.inl"
#include "features/moments.inl"
#include "features/residuals.inl"
#include "features/features.inl"
#include "classifier/network.inl"
#include "classifier/classifier.inl"
#include "mask/pixels.inl"
#include "update/update.inl"
#include "rendering/rendering.inl"

const otd_kernels KERNELS = {&input_kernels,      &gate_kernels,    &registration_kernels,
                             &moments_kernels,    &feature_kernels, &network_kernels,
                             &classifier_kernels, &mask_kernels,    &update_kernels,
                             &rendering_kernels};
