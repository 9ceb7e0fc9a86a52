/* Snappy's format for plain values that share only their ends with others, as random ids, times and
 * amounts do. The library looks for a match at every byte, and on such values spends most of a
 * write to save little; this looks once for each value. Any Snappy decoder reads the result. */
#pragma once

#include "base/common.h"

/* The values of a page. The page is followed by a block's padding. */
typedef struct silt_plain_page {
    silt_bytes bytes;
    size_t values_start; /* After the levels. */
    bool holds_strings;  /* Else numbers of 8 bytes. */
} silt_plain_page;

/* The page up to the end of the value that takes its values to `size` bytes. */
silt_plain_page silt_plain_page_head(silt_plain_page page, size_t size);

/* How much room silt_snappy_by_value may need, in a block. */
static inline size_t silt_snappy_by_value_room(size_t size) { return size + size / 4 + 32; }
/* Gives the compressed size. */
size_t silt_snappy_by_value(silt_plain_page page, char *out);
