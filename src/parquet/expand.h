/* Rewrites the values of a page in a rarer encoding as PLAIN ones, so that one decoder serves all.
 * Booleans become a byte each. The input is padded as unpack.h requires. */
#pragma once

#include "base/buffer.h"
#include "parquet/metadata.h"

/* Each appends to `out`, and gives false if the input is malformed or `out` has failed. `most` is
 * the number of the page's entries, which its values cannot exceed. */

bool silt_expand_values(const silt_parquet_element *element, int32_t encoding, silt_bytes input,
                        size_t most, silt_buffer *out);
/* PLAIN byte arrays that hold decimals become 16 big-endian bytes each. */
bool silt_expand_decimals(silt_bytes input, size_t most, silt_buffer *out);
/* BIT_PACKED levels, which start from the highest bit, become one run of the hybrid encoding. */
bool silt_expand_levels(silt_bytes input, unsigned width, size_t count, silt_buffer *out);

/* Sign-extends or trims a big-endian number to 16 bytes; false if it does not fit. */
bool silt_decimal_bytes_widen(silt_bytes stored, uint8_t out[16]);
