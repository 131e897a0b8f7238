/* Splits a blob into upright figures by its upper contour: bodies touch, but heads stay apart. */
#ifndef OTD_SKYLINE_H
#define OTD_SKYLINE_H

#define MAX_FIGURES 8

/* `depths` gives the distance from the blob's top to the first pixel of each of its `width`
 * columns. Writes the columns at which its figures end, the last being `width`, and returns their
 * number. */
int otd_find_figures(const int *depths, int width, int height, int min_width,
                     int ends[MAX_FIGURES]);

#endif
