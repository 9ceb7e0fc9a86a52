/* Decodes Snappy, which is most of the work of a scan. The library of common distributions calls
 * memmove for every few bytes; here the padding of blocks lets each element be one fixed copy. */
#pragma once

#include "base/common.h"

/* False unless the input gives exactly `size` bytes. The padding of a block must follow both. */
bool silt_snappy_decompress(silt_bytes input, char *out, size_t size);
