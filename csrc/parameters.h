/* The hand-set constants: name, value, unit and description. The classifier's weights are trained,
 * and the constants that encode its inputs are in features/ and mask/. Levels are 8-bit.
 * Durations in frames are at the default frame rate: see otd_scale_duration. */
#ifndef OTD_PARAMETERS_H
#define OTD_PARAMETERS_H

#ifndef PARAMETER
#define PARAMETER(name, value, unit, description) static const float name = (float)(value);
#endif

/* clang-format off */

/* ---- input/ ---- */
PARAMETER(SCALE_OUTLIER_DISTANCE, 3, "widths of the central 75% of the values",
    "uint16 and float values farther than this from the central 75% are clipped")
PARAMETER(SCALE_HEADROOM, 16, "levels",
    "Headroom at each end of a new value scale, and the overshoot that an existing one tolerates")
PARAMETER(SCALE_MAX_COARSENESS, 4, "ratio",
    "A value scale is replaced when it is this much coarser than the values need")
PARAMETER(SCALE_MAX_NOISE, 16, "levels",
    "A narrow range of values is stretched until adjacent pixels differ by this on average")

/* ---- gating/ ---- */
PARAMETER(GATE_MIN_MARGIN, 0.3, "levels per square root of varMin",
    "The least excess of a tile's peak difference over its mean that activates the tile")
PARAMETER(GATE_DEVIATIONS, 2.5, "mean absolute deviations",
    "Deviations of a tile's peak difference that are added to its activation margin")
PARAMETER(GATE_MAX_MARGIN, 5.5, "levels",
    "Upper bound of what a tile's deviation adds to its activation margin")
PARAMETER(GATE_RATE, 0.03, "per frame",
    "Learning rate of the mean and deviation of a tile's peak difference")
PARAMETER(GATE_CELL_THRESHOLD, 0.15, "multiples of varThreshold",
    "A group of cells is classified if one's residuals, over their noise variances, add up to this")

/* ---- registration/ ---- */
PARAMETER(REGISTRATION_MIN_ACTIVE_FRACTION, 0.1, "fraction of the tiles",
    "A stationary camera is not registered while fewer tiles than this differ from the reference")
PARAMETER(DECORRELATION_QUANTILE, 0.4, "fraction",
    "A frame's decorrelation is this quantile of 1 - correlation^2 over the textured cells")
PARAMETER(TEXTURED_VARIANCE, 38, "levels^2",
    "A cell of this variance has half the full weight in statistics over textured cells")
PARAMETER(REGISTRATION_TRIGGER_RATIO, 1.8, "ratio",
    "A stationary camera is registered when the decorrelation exceeds its usual value by this")
PARAMETER(REGISTRATION_TRIGGER_OFFSET, 0.02, "decorrelation",
    "Added to the decorrelation at which a stationary camera is registered")
PARAMETER(MAX_USUAL_DECORRELATION, 0.3, "decorrelation",
    "Upper bound of the usual decorrelation in the registration trigger")
PARAMETER(DYNAMIC_DECORRELATION, 0.45, "decorrelation",
    "Above this usual decorrelation, as on water, a stationary camera is seldom registered")
PARAMETER(DYNAMIC_REGISTRATION_PERIOD, 8, "frames",
    "Interval between registrations of a stationary camera on a dynamic background")
PARAMETER(MAX_RESIDUAL_DECORRELATION, 0.59, "ratio",
    "A stationary camera has moved only if the warp lowers the decorrelation by this factor")
PARAMETER(PATCH_NOISE, 1, "levels^2",
    "Added to a patch's variance, so that a flat patch correlates with nothing")
PARAMETER(PATCH_RIDGE, 0.02, "fraction of the trace",
    "Regularisation of a patch's structure tensor")
PARAMETER(PATCH_MIN_CORRELATION, 0.75, "correlation",
    "The least correlation at which a patch is matched")
PARAMETER(HOMOGRAPHY_RIDGE, 0.4, "matches",
    "Damping of each Gauss-Newton step of the homography")
PARAMETER(MIN_INLIER_COUNT, 6, "matches",
    "The fewest inliers of an accepted homography")
PARAMETER(SUFFICIENT_INLIER_COUNT, 30, "matches",
    "With this many inliers no further patches are tracked")
PARAMETER(MIN_INLIER_FRACTION, 0.12, "fraction of the patches tried",
    "The least inlier fraction of an accepted homography")
PARAMETER(MIN_INLIER_SPREAD, 0.45, "fraction",
    "The least variance of the inliers' positions, relative to that of all patches")
PARAMETER(CONFIDENT_INLIER_FRACTION, 0.4, "fraction of the patches tried",
    "With this many inliers no other initial guess is tried, and a cached view is accepted")
PARAMETER(STATIONARY_PREFERENCE, 1.5, "ratio",
    "A motion needs this much more inlier weight than a stationary camera to be preferred")
PARAMETER(MIN_MOTION_ERROR_RATIO, 3.6, "ratio",
    "The camera has moved if the error without motion exceeds the fit's error by this factor")
PARAMETER(MIN_MOTION, 0.07, "quarter cells",
    "The smallest root-mean-square displacement that counts as camera motion")
PARAMETER(MAX_VIEW_OFFSET, 5, "cells",
    "The reference is moved beyond this offset from the frame; a cached view is accepted within it")
PARAMETER(MAX_VIEW_STRAIN, 0.04, "pixels per pixel",
    "The reference is resampled beyond this zoom or roll")
PARAMETER(RESAMPLE_STATIONARY_FRAMES, 10, "frames",
    "The reference is resampled once the camera has been stationary for this long")

/* ---- illumination/ ---- */
PARAMETER(CLIP_LEVELS, 8, "levels",
    "A cell mean within this of white counts as clipped")
PARAMETER(OUTLIER_WEIGHT, 0.006, "weight",
    "Weight of a clipped cell, or one at an object of the last frame, in whole-frame estimates")
PARAMETER(INLIER_SIMILARITY, 0.69, "texture similarity",
    "Above this similarity to the reference, a cell at an object regains weight in the solve")
PARAMETER(INLIER_NOISE_RATIO, 3.3, "ratio",
    "A cell has half weight in the solve at a texture residual of this times its noise variance")
PARAMETER(INLIER_VARIANCE_FRACTION, 0.22, "fraction",
    "Fraction of a cell's variance that is added to the texture residual tolerated in the solve")
PARAMETER(CONFIDENT_INLIER_WEIGHT, 0.84, "weight",
    "The mean inlier weight at which the illumination estimate has full confidence")
PARAMETER(MIN_SOLVE_CELLS, 14, "cells",
    "With fewer sampled cells clear of objects, the illumination stays as it was")
PARAMETER(SOLVE_NOISE_FLOOR, 4, "levels^2",
    "Added to each cell's noise variance in the solve")
PARAMETER(ROBUST_QUANTILE, 0.092, "fraction",
    "The quantile of the squared errors that sets the width of the solve's robust weights")
PARAMETER(ROBUST_WIDTH, 55, "ratio",
    "Width of the solve's robust weights, relative to a low quantile of the squared errors")
PARAMETER(COEFFICIENT_RIDGE, 0.00026, "fraction of the total weight",
    "Ridge that draws the coefficients r towards those of the last frame")
PARAMETER(TONE_RIDGE, 0.052, "fraction of the total weight",
    "Ridge that draws the tone curve towards the identity")
PARAMETER(TONE_GAIN_SCALE, 4, "ratio",
    "The tone curve's gain is penalised this much less than its offset and curvature")

/* ---- features/ ---- */
PARAMETER(FRAME_NOISE_RATIO, 8, "ratio",
    "The luma and colour noise of each cell rise by this times the frame's median residual")
PARAMETER(MAX_FRAME_NOISE, 150, "levels^2",
    "Upper bound of the luma and colour noise variance that a whole frame adds to each cell")
PARAMETER(NOISE_FLOOR, 0.33, "multiples of varMin",
    "Added to each of a cell's three noise variances")
PARAMETER(ILLUMINATION_UNCERTAINTY, 0.01, "fraction",
    "Noise variance added per squared difference of the expected luma from the reference's")
PARAMETER(CHANGE_THRESHOLD, 0.6, "multiples of varThreshold",
    "A cell has changed if its three residuals, each over its noise variance, add up to this")
PARAMETER(MATCH_THRESHOLD, 2.1, "noise variances",
    "A cell matches its candidate, or the previous background, within this squared distance")

/* ---- classifier/ ---- */
PARAMETER(SETTLED_FRAMES, 12, "frames",
    "Foreground that has been still for this long stays foreground down to RELEASE_LOGIT")
PARAMETER(RELEASE_LOGIT, -3, "logit",
    "Below this, the classifier ends a hold that has not yet lasted IN_PLACE_HOLD_FRAMES")

/* ---- temporal/ ---- */
PARAMETER(ARRIVAL_DISPLACEMENT, 4, "cells",
    "A foreground cell has arrived by moving once it is this far from where its object appeared")
PARAMETER(ARRIVAL_FRACTION, 0.18, "fraction of a region's cells",
    "A region has arrived by moving if this fraction of it has, or keeps changing")
PARAMETER(MIN_ARRIVAL_AREA, 10, "cells",
    "Smaller regions say nothing about a time-lapse, and their cells never arrive for good")
PARAMETER(TIME_LAPSE_FRACTION, 0.34, "fraction of the foreground",
    "If this much is without a predecessor, the video is a time-lapse and all objects have arrived")
PARAMETER(IN_PLACE_HOLD_FRAMES, 45, "frames",
    "Hold of a region that appeared in place; n recurrences divide it by (1 + n)^2")
PARAMETER(STILL_FRAMES, 3, "frames",
    "Age from which a candidate counts as still")

/* ---- update/ ---- */
PARAMETER(BASIS_RIDGE, 16, "levels^2",
    "Ridge of the basis update; lower learns a new illumination sooner")
PARAMETER(REFERENCE_RATE_RATIO, 3, "ratio",
    "The reference and the noise learn at this times the automatic rate")
PARAMETER(REFERENCE_ILLUMINATION_RATE, 0.19, "per frame",
    "Added to the reference's rate per relative difference of the illumination from its own")
PARAMETER(MAX_ACCELERATED_RATE, 0.05, "per frame",
    "Upper bound of a rate that is a multiple of the learning rate")
PARAMETER(NOISE_CLIP, 3.6, "noise variances",
    "A squared residual is clipped at this before the noise variance learns it")
PARAMETER(MOVING_OBSERVATION_COUNT, 17, "frames",
    "The most frames that a background averages while the camera moves, since parallax grows")
PARAMETER(MAX_STALE_FRAMES, 20, "frames",
    "A change that the classifier calls background is absorbed after at most this long")
PARAMETER(UNSETTLED_THRESHOLD, 0.6, "fraction of recent frames",
    "A cell that is foreground without being still for more than this is learnt regardless")
PARAMETER(CANDIDATE_RATE, 0.1, "per frame",
    "Rate at which a candidate follows a slow drift")
PARAMETER(MAX_CONTINUED_STEP, 0.15, "ratio",
    "A new candidate continues the last if their residuals' (difference / sum)^2 is below this")
PARAMETER(MAX_CANDIDATE_TTL, 21, "frames",
    "A candidate survives occlusion for a quarter of its age, up to this")

/* ---- pipeline/scene_change.c ---- */
PARAMETER(BLANK_DEVIATION, 3, "levels",
    "An image whose cell means deviate by less is blank, and a cell within this is unaltered")
PARAMETER(NOISE_FRAME_DEVIATION, 25, "levels",
    "An unrelated frame whose pixels differ from the reference by this is pure noise")
PARAMETER(MIN_TEXTURE_RATIO, 3.7, "noise variances",
    "A cell counts as textured if its variance exceeds this")
PARAMETER(RELATED_CORRELATION, 0.7, "correlation",
    "A frame's cell means, or a cell's pixels, are related to the reference's from this on")
PARAMETER(MIN_RELATED_FRACTION, 0.1, "fraction of the textured cells",
    "A frame is related to the reference if this many cells are")
PARAMETER(NEW_VIEW_FRACTION, 0.85, "fraction of the cells",
    "An unrelated frame shows another view if this many cells are altered")
PARAMETER(MIN_INTACT_FRACTION, 0.02, "fraction of the cells",
    "If this much of a lost view is intact, the rest may be a close object, and the reset waits")
PARAMETER(RECOLOURED_FRACTION, 0.25, "fraction of the textured cells",
    "A frame shows another view if this many cells differ in hue alone")
PARAMETER(LARGE_FRACTION, 0.4, "fraction of the cells",
    "The least extent of a sudden change, of an occlusion of the view, and of continued motion")
PARAMETER(LOST_FRAMES, 3, "frames",
    "The model is reset after this many identical frames of another view")
PARAMETER(ILLUMINATION_CHANGE, 0.01, "relative change per frame",
    "The status says that the light is changing from this on")
PARAMETER(LEARNING_FRAMES, 25, "frames",
    "A model has the status LEARNING for this long, and waits as long for an occlusion to pass")

/* ---- rendering/ ---- */
PARAMETER(MIN_RENDERED_CHANGE, 0.12, "relative difference",
    "The background image follows the illumination from this change on, and fully from twice it")

/* ---- tracking/ ---- */
PARAMETER(FIGURE_MIN_PROMINENCE, 0.1, "blob heights",
    "A blob is split into upright figures at valleys of its upper contour that are this deep")
PARAMETER(FIGURE_MAX_ASPECT, 0.5, "width over height",
    "A blob is split into upright figures only if they are on average no wider than this")
PARAMETER(TRACK_EDGE_NOISE, 0.05, "object sizes",
    "Standard deviation of a measured edge of a box, in the Kalman filter")
PARAMETER(TRACK_ACCELERATION, 0.01, "object sizes per frame^2",
    "Standard deviation of an object's acceleration, in the Kalman filter")
PARAMETER(TRACK_GATE, 3, "standard deviations",
    "The greatest Mahalanobis distance at which a blob may match a predicted track")
PARAMETER(TRACK_MIN_AFFINITY, 0.08, "affinity, 0 to 1",
    "The least agreement of a track and a blob that match; twice this if their boxes are disjoint")
PARAMETER(TRACK_COLOUR_SCALE, 20, "levels",
    "Root-mean-square difference at which the colours of a track and a blob count as half alike")
PARAMETER(TRACK_ADAPTATION_RATE, 0.2, "per frame",
    "Rate at which a track's colours, and its size after an abrupt growth, follow its blob's")
PARAMETER(TRACK_MIN_COVER, 0.4, "fraction of a box",
    "The cover from which a track may merge into a blob, or a blob be a fragment of a track")
PARAMETER(TRACK_MIN_SEPARATION, 0.2, "sides of its box",
    "A fragment must move by this, plus one cell, to become an object of its own")
PARAMETER(TRACK_MIN_SCORE, 112, "classifier score, 0 to 127",
    "A tentative track is reported once a cell of its blob has this score")
PARAMETER(TRACK_CONFIRMATION_FRAMES, 5, "frames",
    "A tentative track is confirmed once it has been observed for this long")
PARAMETER(TRACK_MIN_MERGE_FRAMES, 10, "frames",
    "A track may share a blob with others once it has had one of its own for this long")
PARAMETER(TRACK_MAX_MISSED_FRAMES, 30, "frames",
    "A track that is not observed is deleted after at most this long")
PARAMETER(STOPPED_FRAMES, 15, "frames",
    "An object has stopped once it has not moved for this long")
PARAMETER(STOPPED_DISTANCE, 3, "pixels",
    "An object has moved once it is this far from where it last moved")
/* clang-format on */

#endif
