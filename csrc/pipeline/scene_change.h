/* Whether a frame shows the view that was learnt. */
#ifndef OTD_SCENE_CHANGE_H
#define OTD_SCENE_CHANGE_H

#include "features/features.h"

typedef struct {
    int is_lost;       /* it has nothing of the view, and no object has moved in to cover it */
    int needs_reset;   /* that has lasted, or the view was blank */
    int is_blind;      /* it is blank or pure noise, so nothing can be detected in it */
    int is_sudden;     /* much of it changed from one frame to the next, and is still changed */
    int is_recoloured; /* it has the textures of the reference, in other hues */
} otd_scene_change;

/* `is_followed` says that the camera has moved and that the frame was registered. */
otd_scene_change otd_detect_scene_change(const otd_feature_args *args, int is_followed,
                                         int has_roi);

#endif
