/* Packs the chosen values of a step together, and spreads values out between nulls. */
#pragma once

#include "base/common.h"

/* Pages are decoded so many entries at a time, which keeps the scratch in the nearest cache. */
enum { SILT_STEP = 4096 };

/* A bit for each item of a step, with zeros from the last item to the end of the word after it. */
typedef struct silt_step_bits {
    uint64_t words[SILT_STEP / 64 + 1];
} silt_step_bits;

/* Which of the next `count` items to keep. `bits` only matters if some are kept and some are not.
 */
typedef struct silt_selection {
    size_t count, kept;
    silt_step_bits bits;
} silt_selection;

static inline uint8_t *silt_step_bytes(silt_step_bits *bits) { return (uint8_t *)bits->words; }

/* Those of the `count` bits of `from` whose bit in `mask` is set. */
void silt_bits_extract(const silt_step_bits *from, const silt_step_bits *mask, size_t count,
                       silt_step_bits *out);

/* Copies the kept items, of `width` bytes. `out` may be `items`. */
void silt_compact(const void *items, size_t width, const silt_selection *selection, void *out);

/* Moves the first `present` values of 1, 2, 4, 8 or 16 bytes to the slots whose bit is set, and
 * zeroes the others. */
void silt_spread(void *values, size_t width, size_t present, const uint8_t *validity, size_t slots);
/* The same for `present + 1` offsets, leaving the other slots empty. */
void silt_spread_offsets(int32_t *offsets, size_t present, const uint8_t *validity, size_t slots);
