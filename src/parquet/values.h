/* Collects the values of a leaf that are not null, in the buffers of the array that they become. */
#pragma once

#include "parquet/conversion.h"
#include "parquet/selection.h"

typedef struct silt_chunk_dictionary {
    silt_array *values;
    size_t longest; /* The size of the longest string. */
} silt_chunk_dictionary;

/* Start with `conversion` and `expected`, and the rest zero. */
typedef struct silt_values {
    const silt_conversion *conversion;
    size_t expected; /* About how many slots the array will have. */
    size_t count;
    silt_buffer data, offsets;
    /* Set while `data` holds codes. Setting it at the start asks for a coded array, which comes
     * unless a PLAIN value is appended. */
    const silt_chunk_dictionary *coded;
} silt_values;

/* Room for `count` more values of a fixed width, which do not yet count as appended. */
char *silt_values_reserve(silt_values *values, size_t count);

/* Takes `selection->count` PLAIN values off the front of `input`, and appends those that are kept.
 * The padding of a block must follow the input. */
silt_status silt_values_append_plain(silt_values *values, silt_bytes *input,
                                     const silt_selection *selection, silt_error *err);
/* Fails if a code is not in the dictionary. */
silt_status silt_values_append_codes(silt_values *values, const silt_chunk_dictionary *dictionary,
                                     const uint32_t *codes, size_t count, silt_error *err);

/* Makes the array, with the values in the slots whose bit is set. Takes over `*validity`, a block
 * that may be NULL. */
silt_status silt_values_finish(silt_values *values, uint8_t **validity, size_t slots,
                               silt_array **out, silt_error *err);
void silt_values_release(silt_values *values);
