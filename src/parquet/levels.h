/* Turns levels into the validity and offsets of any node above them; see silt_parquet_node. */
#pragma once

#include "parquet/metadata.h"

/* A byte for each entry. `repetition` is empty outside lists, and `definition` where nothing can be
 * null or empty. */
typedef struct silt_entry_levels {
    silt_buffer repetition, definition;
    size_t count;
} silt_entry_levels;

/* A node's slots. Both buffers are blocks. */
typedef struct silt_slots {
    size_t count;
    uint8_t *validity; /* May be NULL if no slot is null. */
    int32_t *offsets;  /* Of a list or map. */
} silt_slots;

/* Sets the bits of the levels that are at least `least`, and clears the rest of the last word.
 * Reads levels up to the next multiple of 64. */
void silt_levels_at_least(const uint8_t *levels, size_t count, uint8_t least, uint64_t *out);

/* False when memory runs out. Release `out` in any case. */
bool silt_slots_find(const silt_entry_levels *levels, const silt_parquet_node *node,
                     silt_slots *out);
void silt_slots_release(silt_slots *slots);
void silt_entry_levels_release(silt_entry_levels *levels);
