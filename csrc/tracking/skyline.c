#include "tracking/skyline.h"

#include "image/grid.h"
#include "parameters.h"

/* A figure ends in the middle of a valley between two peaks of the contour. */
int otd_find_figures(const int *depths, int width, int height, int min_width,
                     int ends[MAX_FIGURES]) {
    const int min_prominence = (int)(FIGURE_MIN_PROMINENCE * (float)height) + 1;
    int count = 0, start = 0, peak = 0, valley = 0;
    for (int x = 1; x < width && count < MAX_FIGURES - 1; x++) {
        const int threshold = depths[valley] - min_prominence;
        if (depths[peak] < threshold && depths[x] < threshold) {
            int first = valley;
            while (depths[first - 1] >= threshold) first--;
            const int middle = (first + x) / 2;
            if (middle - start >= min_width && width - middle >= min_width)
                ends[count++] = start = middle;
            peak = valley = x;
        }
        if (depths[x] < depths[peak]) peak = valley = x;
        if (depths[x] > depths[valley]) valley = x;
    }
    if ((float)width > FIGURE_MAX_ASPECT * (float)(height * (count + 1))) count = 0;
    ends[count] = width;
    return count + 1;
}
