/* Scanning planes of byte flags, eight at a time. A plane is padded by at least 8 bytes. */
#ifndef OTD_FLAGS_H
#define OTD_FLAGS_H

#include "image/grid.h"

INLINE uint64_t otd_load_flag_word(const uint8_t *flags) {
    uint64_t word;
    memcpy(&word, flags, sizeof word);
    return word;
}

INLINE void otd_store_flag_word(uint8_t *flags, uint64_t word) {
    memcpy(flags, &word, sizeof word);
}

#define EACH_BYTE(value) ((uint8_t)(value) * UINT64_C(0x0101010101010101))

/* The first index in [from, end) whose flag is not `value`, or else `end`. It reads only the groups
 * of eight that overlap that range, so other threads may write the others. */
INLINE int otd_next_other(const uint8_t *flags, int from, int end, uint8_t value) {
    const uint64_t skipped = EACH_BYTE(value);
    for (; from < end; from = (from | 7) + 1) {
        const uint64_t differences =
            (otd_load_flag_word(flags + (from & ~7)) ^ skipped) >> 8 * (from & 7);
        if (differences) return min_int(from + lowest_bit(differences) / 8, end);
    }
    return end;
}

INLINE int otd_next_flag(const uint8_t *flags, int from, int end) {
    return from < end && flags[from] ? from : otd_next_other(flags, from, end, 0);
}

/* Visits each cell of a span whose flag is not 0. */
#define FOR_FLAGGED(flags, span, i)                                                                \
    for (int i = (span).start; (i = otd_next_flag(flags, i, (span).end)) < (span).end; i++)

/* Advances `pixels` to the next columns of pixels in which every chunk has a flagged cell, among
 * the first `end` flags of a row. The search starts at pixels->end. Returns whether there are any.
 */
static inline int otd_next_chunks(const otd_grid *grid, const uint8_t *flags, int end,
                                  otd_span *pixels) {
    const int per_chunk = PIXELS_PER_CHUNK >> grid->shift;
    int column = otd_next_flag(flags, pixels->end >> grid->shift, end);
    if (column >= end) return 0;
    column -= column & (per_chunk - 1);
    pixels->start = column << grid->shift;
    const uint64_t chunk_mask = ((uint64_t)1 << 8 * per_chunk) - 1;
    while (column < end &&
           otd_load_flag_word(flags + (column & ~7)) >> 8 * (column & 7) & chunk_mask)
        column += per_chunk;
    pixels->end = column << grid->shift;
    return 1;
}

#endif
