/* Divides the cells of a shared blob among its tracks, by position and colour. */
#ifndef OTD_PARTITION_H
#define OTD_PARTITION_H

#include "tracking/association.h"

/* Writes each cell's track into the plane `owners`, and each track's cells into its entry of
 * `observations`. */
void otd_partition_blob(const otd_foreground *foreground, const otd_blob *blob, int first_track,
                        const int16_t *next_track, const otd_track *tracks, int16_t *owners,
                        otd_observation *observations);

#endif
