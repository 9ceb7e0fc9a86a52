/* Ranks values among those of a sample, so that every column spreads evenly over a curve's axis,
 * whatever its type and however skewed it is. */
#pragma once

#include "column/builder.h"
#include "column/sort_key.h"

/* An even sample of batches, the same on every run. Zero, but for `rows`, is empty. */
typedef struct silt_sampler {
    silt_builder rows;
    uint64_t seen_count; /* Of rows. */
    size_t size;
    unsigned halvings;
    uint64_t next, random;
} silt_sampler;

silt_status silt_sampler_add(silt_sampler *sample, const silt_array *batch, silt_error *err);
static inline void silt_sampler_release(silt_sampler *sample) {
    silt_builder_release(&sample->rows);
}

/* Ranges of values that hold equal shares of the sample. Each is known by its greatest value. */
typedef struct silt_ranking {
    size_t count;          /* A power of two. */
    const uint64_t *words; /* If NULL, `keys` is searched instead. */
    silt_bytes prefix;     /* What the strings start with, which their words leave out. */
    silt_sort_keys keys;
    const uint16_t *ranks; /* Ranges that end alike share the rank of the middle one. */
} silt_ranking;

/* `sample` has at least one row. Release `out->keys`, from zero, after a failure too. */
silt_status silt_ranking_make(const silt_array *sample, unsigned bits, silt_arena *arena,
                              silt_ranking *out, silt_error *err);
/* For at most SILT_CURVE_POINTS values. Nulls come first. */
silt_status silt_rank_values(const silt_ranking *ranking, const silt_array *values, uint16_t *out,
                             silt_error *err);
