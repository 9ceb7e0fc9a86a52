/* Decides on a dictionary. The first values show repeats that lie close together. Repeats far apart
 * show in a sample spread over the chunk: among s of N values drawn from D distinct ones, about
 * s * s / 2D repeat, so s = 8 * sqrt(N) gives 32 * N / D, whatever the size of the chunk. */
#include "parquet/write_dictionary.h"

#include <math.h>

enum {
    HEAD_VALUES = 512,
    MOST_SAMPLED_BYTES = 4 << 20,
    SAMPLE_FACTOR = 8,
    /* Repeats times their size from which the bytes saved outweigh the codes. */
    WORTHWHILE_REPEATED_BYTES = 200,
    /* Repeats from which each distinct value comes at least twice. */
    MANY_REPEATS = 64,
};

typedef struct sample {
    const silt_stored_leaf *leaf;
    size_t count; /* Of the values that `distinct` was given. */
    silt_dictionary distinct;
    silt_dense_values dense;
    silt_buffer positions, codes;
} sample;

static void sample_release(sample *taken) {
    silt_dictionary_release(&taken->distinct);
    silt_dense_release(&taken->dense);
    silt_buffer_release(&taken->positions);
    silt_buffer_release(&taken->codes);
}

static bool add_values(sample *taken, const silt_leaf_values *values) {
    if (values->count == 0) return true;
    uint32_t *codes = silt_scratch_words(&taken->codes, values->count);
    if (!codes || !silt_dense_load(&taken->dense, taken->leaf, values)) return false;
    if (!silt_dictionary_has_room(&taken->distinct, &taken->dense)) return true;
    taken->count += values->count;
    return silt_dictionary_encode(&taken->distinct, silt_dense_width(taken->leaf), &taken->dense,
                                  codes);
}

/* Leaves out nulls, and strings at the end of their buffer, which loading would have to copy along
 * with all that lies between. */
static bool is_sampled(const silt_array *array, size_t row) {
    if (silt_array_is_null(array, row)) return false;
    return !array->offsets ||
           array->offsets[array->length] - array->offsets[row + 1] >= SILT_STRING_SLACK;
}

/* Takes one value from each `stride`, at a varying place so that no period of the data hides. */
static bool take_sample(sample *taken, const silt_parquet_part *parts, size_t part_count,
                        size_t stride, size_t wanted) {
    silt_dictionary_release(&taken->distinct);
    taken->count = 0;
    int32_t *positions = silt_scratch_words(&taken->positions, HEAD_VALUES);
    if (!positions) return false;
    uint64_t noise = 0;
    size_t next = 0, stratum = 0, passed = 0;
    for (size_t i = 0; i < part_count; i++) {
        silt_leaf_values reach = silt_levels_reach(taken->leaf, parts[i]);
        while (next < passed + reach.count) {
            if (taken->count >= wanted || taken->distinct.plain.size > MOST_SAMPLED_BYTES)
                return true;
            silt_leaf_values picked = {.array = reach.array, .positions = positions};
            while (next < passed + reach.count && picked.count < HEAD_VALUES) {
                size_t row = reach.first + next - passed;
                if (is_sampled(reach.array, row)) positions[picked.count++] = (int32_t)row;
                noise = noise * UINT64_C(6364136223846793005) + 1;
                next = ++stratum * stride + ((noise >> 32) * stride >> 32);
            }
            if (!add_values(taken, &picked)) return false;
        }
        passed += reach.count;
    }
    return true;
}

static size_t repeats_in(const sample *taken) { return taken->count - taken->distinct.count; }

static size_t repeated_bytes(const sample *taken) {
    size_t repeats = repeats_in(taken);
    return repeats ? repeats * taken->distinct.plain.size / taken->distinct.count : 0;
}

silt_status silt_dictionary_budget(const silt_stored_leaf *leaf, const silt_parquet_part *parts,
                                   size_t count, size_t *out, silt_error *err) {
    *out = 0;
    if (!silt_dictionary_suits(leaf)) return SILT_OK;
    size_t total = 0, present = 0;
    for (size_t i = 0; i < count; i++) {
        silt_leaf_values reach = silt_levels_reach(leaf, parts[i]);
        const uint8_t *validity = reach.array->validity;
        total += reach.count;
        present += validity ? silt_bitmap_count(validity, reach.first, reach.count) : reach.count;
    }
    if (present == 0) return SILT_OK;

    SCOPED(sample_release) sample taken = {.leaf = leaf};
    TRY_ALLOC(take_sample(&taken, parts, count, 1, HEAD_VALUES));
    if (taken.count == 0 || repeated_bytes(&taken) > 2 * taken.count) *out = SILT_SMALL_DICTIONARY;
    if (present <= HEAD_VALUES || taken.distinct.count * 4 < taken.count) return SILT_OK;

    size_t stride = (size_t)(sqrt((double)present) / SAMPLE_FACTOR);
    TRY_ALLOC(take_sample(&taken, parts, count, stride, total));
    if (repeated_bytes(&taken) >= WORTHWHILE_REPEATED_BYTES) *out = SILT_SMALL_DICTIONARY;
    if (repeats_in(&taken) >= MANY_REPEATS) *out = SILT_LARGE_DICTIONARY;
    return SILT_OK;
}
