/* Parquet's hybrid of run lengths and bit packing. Values must fit in `width` bits, at most 24. */
#pragma once

#include "base/buffer.h"

void silt_rle_write(silt_buffer *out, const uint32_t *values, size_t count, unsigned width);
/* `value`, `count` times. */
void silt_rle_write_run(silt_buffer *out, uint32_t value, size_t count, unsigned width);
/* Bit packing alone, padded with zeros to a multiple of eight values. */
void silt_rle_write_packed(silt_buffer *out, const uint32_t *values, size_t count, unsigned width);
